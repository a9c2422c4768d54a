//! Expands `#[routine]`: the function stays, and gains a companion that describes it to the loops that call it.

use crate::body::{self, Runnable, names};
use crate::errors::{Errors, with_help};
use crate::fragments::Parenthesise;
use crate::path::{compact, unwrapped};
use crate::prelude::is_standard_method;
use crate::stray::{Forget, Strays, first_directive};
use crate::translate::{Translator, companion, lookup, operator_code};
use accrt_kernels::syntax::{self, Function, Passing, Pattern};
use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, FnArg, ImplItem, Item, ItemFn, ItemImpl, ReturnType, Signature, Type, Visibility, parse_quote};

pub fn expand(mut item: Item, errors: &mut Errors) -> TokenStream {
    Parenthesise.visit_item_mut(&mut item);
    let companions = match &mut item {
        Item::Fn(function) if function.sig.receiver().is_none() => free_function(function, errors),
        Item::Impl(block) => impl_block(block, errors),
        other => {
            let problem = "`routine` goes on a function or an `impl` block";
            errors.add_at(Span::call_site(), with_help(problem, "for a method, put it on the `impl` around it"));
            crate::stray::forget_in_item(other);
            TokenStream::new()
        }
    };
    quote!(#item #companions)
}

fn free_function(function: &mut ItemFn, errors: &mut Errors) -> TokenStream {
    let ItemFn { attrs, vis, sig, block } = function;
    let conditions: Vec<_> = attrs.iter().filter(|attribute| attribute.path().is_ident("cfg")).collect();
    let (name, description) = (sig.ident.clone(), Description::of(sig, true, block, errors));
    let method = description.companion(&companion("this", Span::call_site()), &parse_quote!(pub));
    quote! {
        #(#conditions)*
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #vis enum #name {}

        #(#conditions)*
        impl #name { #method }
    }
}

fn impl_block(block: &mut ItemImpl, errors: &mut Errors) -> TokenStream {
    let named_trait = block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last()).cloned();
    let operator = named_trait.as_ref().and_then(|last| operator_code(&last.ident.to_string()));
    let associated_types = Vec::from_iter(block.items.iter().filter_map(|member| match member {
        ImplItem::Type(alias) => Some((format!("Self::{}", alias.ident), alias.ty.clone())),
        _ => None,
    }));
    let mut members = TokenStream::new();
    for member in &mut block.items {
        let ImplItem::Fn(method) = member else { continue };
        // The companions are outside the trait's `impl`, where its types have no short names.
        let mut signature = method.sig.clone();
        Substitute(&associated_types).visit_signature_mut(&mut signature);
        let description = Description::of(&signature, false, &mut method.block, errors);
        let conditions = method.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        let (name, conditions) = (method.sig.ident.unraw().to_string(), quote!(#(#conditions)*));
        if operator.is_some() {
            let closure = &description.closure;
            members.extend(quote!(#conditions fn describe() -> ::accrt::__private::Routine { (#closure)() }));
            continue;
        }
        let visibility = if named_trait.is_some() { &parse_quote!(pub) } else { &method.vis };
        members.extend([conditions.clone(), description.companion(&companion(&name, Span::call_site()), visibility)]);
        if is_standard_method(&name) && method.sig.receiver().is_some() {
            members.extend([conditions, description.lookup(&name, visibility, errors)]);
        }
    }
    let ((generics, _, bounds), ty) = (block.generics.split_for_impl(), &block.self_ty);
    let implemented = operator.zip(named_trait).map(|(code, last)| {
        let right = match &last.arguments {
            syn::PathArguments::AngleBracketed(arguments) => arguments.args.to_token_stream(),
            _ => quote!(#ty),
        };
        quote!(::accrt::__private::Operator<#code, #right> for)
    });
    quote!(impl #generics #implemented #ty #bounds { #members })
}

struct Substitute<'a>(&'a [(String, Type)]);

impl VisitMut for Substitute<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match self.0.iter().find(|(name, _)| *name == compact(&ty)) {
            Some((_, meaning)) => *ty = meaning.clone(),
            None => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// Gives each `impl Trait` parameter a name, since a closure's parameters cannot be spelt that way.
struct NameAnonymous<'a>(&'a mut syn::Generics);

impl VisitMut for NameAnonymous<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::ImplTrait(anonymous) = ty {
            let (name, bounds) = (format_ident!("Anonymous{}", self.0.params.len()), &anonymous.bounds);
            self.0.params.push(parse_quote!(#name: #bounds));
            *ty = parse_quote!(#name);
        }
    }
}

/// Also turns `block` into its probe.
pub fn translate(signature: &Signature, block: &mut Block, translator: &mut Translator) -> Function {
    let receiver = signature.receiver().map(|receiver| match &*receiver.ty {
        Type::Reference(reference) if reference.mutability.is_some() => Passing::Mutable,
        Type::Reference(_) => Passing::Shared,
        _ => Passing::Value,
    });
    let parameters = signature.inputs.iter().map(|input| match input {
        FnArg::Receiver(own) => {
            let mutable = own.reference.is_none() && own.mutability.is_some();
            Pattern::Bind { name: "self".to_string(), passing: Passing::Value, mutable, inner: None }
        }
        FnArg::Typed(typed) => translator.pattern(&typed.pat, false),
    });
    let parameters = parameters.collect();
    Function {
        name: signature.ident.unraw().to_string(),
        receiver,
        parameters,
        has_effects: true,
        body: translator.block(block),
    }
}

/// What a companion is made from.
struct Description {
    signature: Signature,
    result: TokenStream,
    /// It captures nothing, so its type alone is enough to describe the routine.
    closure: TokenStream,
}

impl Description {
    /// Leaves `block` ready to run on the host.
    fn of(signature: &Signature, is_free: bool, block: &mut Block, errors: &mut Errors) -> Description {
        let errors_before = errors.count();
        refuse_unsupported(signature, errors);
        let mut prepared = block.clone();
        let inner = body::prepare_routine(signature, &mut prepared, errors);
        refuse_recursion(signature, is_free, &mut prepared, errors);
        Strays(errors).visit_block_mut(&mut prepared);
        if first_directive(block.to_token_stream()).is_some()
            || crate::path::mentions(block.to_token_stream(), "acc") > 0
        {
            let mut runnable = prepared.clone();
            Runnable.visit_block_mut(&mut runnable);
            let warnings = errors.take_warnings();
            *block = parse_quote!({ #warnings #[allow(unused_braces, unused_parens, clippy::all)] #runnable });
        }
        Forget.visit_block_mut(block);

        let mut signature = signature.clone();
        signature.inputs.iter_mut().for_each(|input| NameAnonymous(&mut signature.generics).visit_fn_arg_mut(input));
        let result = match &signature.output {
            ReturnType::Type(_, ty) if !is_opaque(ty) && !matches!(**ty, Type::Never(_)) => ty.to_token_stream(),
            _ => quote!(()),
        };
        let parameters = signature.inputs.iter().map(|input| match input {
            FnArg::Receiver(syn::Receiver { ty, self_token, .. }) => {
                quote::quote_spanned!(self_token.span=> __accrt_self: #ty)
            }
            FnArg::Typed(syn::PatType { pat, ty, .. }) => quote!(#pat: #ty),
        });

        let mut translator = Translator::new(inner.loops, errors);
        let syntax = Literal::byte_string(&syntax::to_bytes(&translate(&signature, &mut prepared, &mut translator)));
        let probe = translator.probe(quote!(let _ = |#(#parameters),*| -> #result { let () = loop {}; #prepared };));
        let slots = translator.slot_tree();
        // After an error the companion is still there, so that callers draw no further errors.
        let closure = match errors.count() == errors_before {
            true => quote!(|| { #probe ::accrt::__private::routine(#syntax, ::core::file!(), #slots) }),
            false => quote!(|| -> ::accrt::__private::Routine { loop {} }),
        };
        Description { signature, result, closure }
    }

    fn companion(&self, name: &syn::Ident, visibility: &Visibility) -> TokenStream {
        let ((generics, _, bounds), result, closure) =
            (self.signature.generics.split_for_impl(), &self.result, &self.closure);
        let parameters = self.signature.inputs.iter().map(|input| match input {
            FnArg::Receiver(syn::Receiver { ty, self_token, .. }) => quote!(#self_token: #ty),
            FnArg::Typed(typed) => {
                let ty = &typed.ty;
                quote!(_: #ty)
            }
        });
        quote! {
            #[doc(hidden)]
            #[allow(warnings, clippy::all, clippy::pedantic)]
            #visibility fn #name #generics(#(#parameters),*) -> (#result, impl ::accrt::__private::Describe) #bounds {
                (::accrt::__private::never(), #closure)
            }
        }
    }

    fn lookup(&self, name: &str, visibility: &Visibility, errors: &mut Errors) -> TokenStream {
        let generics = &self.signature.generics;
        if generics.type_params().next().is_some() || generics.const_params().next().is_some() {
            let problem = format!("a generic routine cannot be called `{name}`, as a standard method is");
            errors.add(&self.signature.ident, with_help(problem, "rename it"));
            return TokenStream::new();
        }
        let (name, (generics, _, bounds), closure) =
            (lookup(name, Span::call_site()), generics.split_for_impl(), &self.closure);
        quote! {
            #[doc(hidden)]
            #[allow(warnings, clippy::all, clippy::pedantic)]
            #visibility fn #name #generics(&self) -> ::accrt::__private::Called<impl ::accrt::__private::Describe> #bounds {
                ::accrt::__private::Called::new(#closure)
            }
        }
    }
}

fn is_opaque(ty: &Type) -> bool {
    crate::path::mentions(ty.to_token_stream(), "impl") > 0
}

fn refuse_unsupported(signature: &Signature, errors: &mut Errors) {
    if let Some(keyword) =
        signature.asyncness.map(|word| word.into_token_stream()).or(signature.unsafety.map(ToTokens::into_token_stream))
    {
        errors.add(&keyword, with_help(format!("a routine cannot be `{keyword}`"), "make it an ordinary function"));
    }
    if let ReturnType::Type(_, ty) = &signature.output
        && is_opaque(ty)
    {
        errors.add(ty, with_help("a routine cannot return `impl Trait`", "take a closure, and call it on each item"));
    }
}

/// A longer cycle shows only when the routines are inlined, and is refused then.
fn refuse_recursion(signature: &Signature, is_free: bool, body: &mut Block, errors: &mut Errors) {
    let name = signature.ident.to_string();
    names::walk(body, &[], &mut |expr: &mut Expr, _: &names::Locals| {
        let is_own = match &*expr {
            Expr::Call(call) if matches!(*call.func, Expr::Path(_)) => {
                compact(&call.func).split("::<").next()
                    == Some(&if is_free { name.clone() } else { format!("Self::{name}") })
            }
            Expr::MethodCall(call) => call.method == name && compact(unwrapped(&call.receiver)) == "self",
            _ => false,
        };
        if is_own {
            errors.add(
                &*expr,
                with_help(format!("a routine cannot be recursive, and `{name}` calls itself"), "write it as a loop"),
            );
        }
        true
    });
}
