//! Lets a call be given `&a` with no download, if the function leaves that parameter to its loops.
//!
//! `f(&a)` becomes `guard.show_to(f)(&a)`, and a function starts by saying which parameters it spares.

use crate::directive::split_section;
use crate::errors::Unlinted;
use crate::fragments::ungrouped;
use crate::path::{VariablePath, mentions, unwrapped};
use crate::scope::Scope;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Expr, FnArg, GenericParam, Pat, Type, parse_quote};

const SHOW_TO: &str = "__accrt_show_to";

/// Any other attribute may be a macro that adds code afterwards, as `tracing::instrument` prints the arguments.
const INERT_ATTRIBUTES: [&str; 15] = [
    "allow",
    "cfg",
    "clippy",
    "cold",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "forbid",
    "inline",
    "must_use",
    "rustfmt",
    "track_caller",
    "unsafe",
    "warn",
];

/// The parameters that are `name: &[T]`, or if `mutable` `name: &mut [T]`, with their positions after any receiver.
pub fn slice_parameters(signature: &syn::Signature, mutable: bool) -> Vec<(usize, VariablePath)> {
    let typed = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    });
    let slice = |(position, typed): (usize, &syn::PatType)| match (&*typed.pat, ungrouped(&typed.ty)) {
        (Pat::Ident(syn::PatIdent { ident, by_ref: None, subpat: None, .. }), Type::Reference(reference))
            if reference.mutability.is_some() == mutable && matches!(ungrouped(&reference.elem), Type::Slice(_)) =>
        {
            Some((position, VariablePath::of(&parse_quote!(#ident))?))
        }
        _ => None,
    };
    typed.enumerate().take(u64::BITS as usize).filter_map(slice).collect()
}

/// Has the scope note any use of the function's shared slices by host code.
pub fn watch_parameters(syn::ItemFn { attrs, sig: signature, .. }: &syn::ItemFn, scope: &mut Scope) {
    let is_inert =
        |attribute: &syn::Attribute| INERT_ATTRIBUTES.iter().any(|name| attribute.path().segments[0].ident == name);
    // A position must be the same in every configuration, and a method's is not known to its callers.
    let is_plain = |input: &FnArg| matches!(input, FnArg::Typed(typed) if typed.attrs.is_empty());
    if signature.asyncness.is_none() && signature.inputs.iter().all(is_plain) && attrs.iter().all(is_inert) {
        slice_parameters(signature, false).into_iter().for_each(|(position, slice)| scope.watch(position, slice));
    }
}

/// The statement that starts a function, once all of it has been walked.
///
/// It names the function, which nothing in an `impl` or a block can do by the same words. A macro cannot tell where it is,
/// and a namesake in the module might need other generic arguments, so only a function that starts a line answers.
pub fn answer(syn::ItemFn { vis, sig: signature, .. }: &syn::ItemFn, scope: &Scope) -> Option<TokenStream> {
    let spared = scope.unread().fold(0_u64, |bits, (position, _)| bits | 1 << position);
    let (written, name) = (quote!(#vis #signature), &signature.ident);
    let starts_a_line = written.clone().into_iter().next()?.span().start().column == 0;
    let types_and_constants = signature.generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. }) => Some((quote!(#ident: ?::core::marker::Sized), ident)),
        GenericParam::Const(syn::ConstParam { ident, ty, .. }) => Some((quote!(const #ident: #ty), ident)),
        GenericParam::Lifetime(_) => None,
    });
    let (parameters, arguments): (Vec<_>, Vec<_>) = types_and_constants.unzip();
    let can_be_named = mentions(written.clone(), "impl") + mentions(written, "cfg") == 0;
    let unraw = name.unraw().to_string();
    let path = quote!(::core::concat!(::core::module_path!(), "::", #unraw));
    (spared != 0 && starts_a_line && can_be_named).then(|| {
        quote! {
            #Unlinted
            let () = {
                // In case the module has none.
                fn #name<#(#parameters),*>() {}
                {
                    use self::*;
                    ::accrt::__private::spares(#spared, #path, &#name::<#(#arguments),*>, || ());
                }
            };
        }
    })
}

/// The variable that an argument borrows, with the range of a section.
pub fn borrowed(argument: &Expr) -> Option<(VariablePath, Option<&Expr>)> {
    match unwrapped(argument) {
        Expr::Reference(syn::ExprReference { mutability: None, expr, .. }) => split_section(expr),
        _ => None,
    }
}

/// Rewrites a call of a function by its name, and gives the positions of the arguments that are thereby prepared for.
pub fn show_arguments(scope: &Scope, call: &mut syn::ExprCall) -> Vec<usize> {
    let Expr::Path(function) = &*call.func else { return Vec::new() };
    // A constructor would no longer extend the lives of temporaries, and a variable would be moved.
    let is_lower =
        function.path.segments.last().is_some_and(|last| !last.ident.to_string().contains(char::is_uppercase));
    let is_local = VariablePath::of(&call.func).is_some_and(|path| scope.is_bound(&path));
    if !is_lower || is_local || call.args.iter().any(|argument| argument.to_token_stream().to_string().starts_with('#'))
    {
        return Vec::new();
    }
    let mut shown = Vec::new();
    for (position, argument) in call.args.iter().enumerate() {
        let Some((variable, _)) = borrowed(argument) else { continue };
        // Other code among the arguments might download it while an earlier one is borrowed.
        let is_harmless = |other: &Expr| {
            let rest = borrowed(other).map_or(other.to_token_stream(), |(_, range)| range.to_token_stream());
            variable.root_name().is_some_and(|name| mentions(rest, &name) == 0)
        };
        if let Some(guard) = scope.sole_guard(&variable).filter(|_| call.args.iter().all(is_harmless)) {
            let (method, function, at) = (format_ident!("{SHOW_TO}"), &call.func, position as u32);
            *call.func = parse_quote!(#guard.#method(#function, #at));
            shown.push(position);
        }
    }
    shown
}

/// The function as it was written, in that part of a call that may have been rewritten.
pub fn callee(function: &mut Expr) -> &mut Expr {
    let is_shown = matches!(function, Expr::MethodCall(showing) if showing.method == SHOW_TO);
    match (is_shown, function) {
        (true, Expr::MethodCall(showing)) => callee(&mut showing.args[0]),
        (_, function) => function,
    }
}

/// The same positions, in a call that may have been rewritten.
pub fn shown(call: &syn::ExprCall) -> Vec<usize> {
    let (mut function, mut positions) = (&*call.func, Vec::new());
    while let Expr::MethodCall(showing) = function
        && showing.method == SHOW_TO
        && let Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(position), .. }) = &showing.args[1]
    {
        positions.extend(position.base10_parse::<usize>());
        function = &showing.args[0];
    }
    positions
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spares_under(attribute: TokenStream) -> bool {
        let mut scope = Scope::default();
        watch_parameters(&parse_quote!(#attribute fn total(values: &[i64]) {}), &mut scope);
        scope.unread().next().is_some()
    }

    #[test]
    fn a_macro_that_runs_later_may_read_the_parameters() {
        assert!(spares_under(quote!(#[inline] #[doc = "Adds."])));
        assert!(!spares_under(quote!(#[inline] #[tracing::instrument])));
    }
}
