//! Expands `#[acc(call)]`, which hands mapped variables to a callee as they are, on the device.

use crate::callee::{companion, receiver_companion};
use crate::directive::split_section;
use crate::errors::{Unlinted, with_help};
use crate::path::{VariablePath, mentions, unwrapped};
use crate::region::{self, hidden, used_at};
use crate::scope::Scope;
use crate::showing;
use crate::stray::Forget;
use crate::translate::{is_associated, redirect_to_companion};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use std::mem;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Error, Expr, Ident, Result, Stmt, Token, parse_quote};

/// A mapped variable that is an argument.
struct Handed {
    /// Among the parameters after any receiver.
    position: usize,
    argument: Expr,
    variable: VariablePath,
    guard: Ident,
}

/// A call whose mapped arguments have been taken out, so that the rest can be prepared for as any host code is.
pub struct MarkedCall {
    handed: Vec<Handed>,
    written: Expr,
    line: u32,
}

/// The call that is a statement's value, or is assigned in it, and the operands to its left that are more than names.
fn call_in(statement: &mut Stmt) -> Option<(&mut Expr, TokenStream)> {
    let mut expr = match statement {
        Stmt::Local(local) => &mut *local.init.as_mut()?.expr,
        Stmt::Expr(expr, _) => expr,
        _ => return None,
    };
    let mut operands = TokenStream::new();
    loop {
        expr = match expr {
            Expr::Call(_) | Expr::MethodCall(_) => return Some((expr, operands)),
            Expr::Assign(syn::ExprAssign { left, right, .. }) | Expr::Binary(syn::ExprBinary { left, right, .. }) => {
                operands.extend(VariablePath::of(left).is_none().then(|| left.to_token_stream()));
                right
            }
            Expr::Try(attempt) => &mut attempt.expr,
            _ => return None,
        };
    }
}

fn arguments(call: &mut Expr) -> &mut Punctuated<Expr, Token![,]> {
    match call {
        Expr::Call(syn::ExprCall { args, .. }) | Expr::MethodCall(syn::ExprMethodCall { args, .. }) => args,
        _ => unreachable!("`call_in` gives only calls"),
    }
}

/// How many of the arguments are `self`. Of a type's functions, only a method can be a `callee`.
fn receivers(call: &Expr) -> usize {
    let Expr::Call(call) = call else { return 0 };
    matches!(&*call.func, Expr::Path(function) if is_associated(function) && !call.args.is_empty()).into()
}

/// The variable that an argument may borrow mutably, with the range of a section.
fn borrowed(argument: &Expr) -> Option<(VariablePath, Option<&Expr>)> {
    match unwrapped(argument) {
        Expr::Reference(reference) => reference.mutability.and(split_section(&reference.expr)),
        other => VariablePath::of(other).map(|variable| (variable, None)),
    }
}

fn refuse_unnamed(call: &syn::ExprCall, scope: &Scope) -> Result<()> {
    let is_local = VariablePath::of(&call.func).is_some_and(|path| scope.is_bound(&path));
    match &*call.func {
        Expr::Path(_) if !is_local => Ok(()),
        other => {
            let mend = "call an `#[accrt::offload(callee)]` function or method by its name";
            Err(Error::new_spanned(other, with_help("this call cannot be marked", mend)))
        }
    }
}

impl MarkedCall {
    pub fn take_from(statement: &mut Stmt, span: Span, scope: &Scope) -> Result<MarkedCall> {
        let Some((call, operands)) = call_in(statement) else { return Err(misplaced(span)) };
        let written = call.clone();
        if let Expr::Call(call) = call {
            refuse_unnamed(call, scope)?;
        }
        if let Some(unsure) = arguments(call).iter().find(|each| each.to_token_stream().to_string().starts_with('#')) {
            return Err(Error::new_spanned(unsure, "an argument of a marked call cannot have attributes"));
        }
        let mut handed = Vec::new();
        for (position, argument) in arguments(call).iter_mut().skip(receivers(&written)).enumerate() {
            if let Some((variable, range)) = borrowed(argument)
                && let Some(guard) = scope.sole_guard(&variable).cloned()
                // The left side of an assignment is evaluated after the call, with no download in between.
                && variable.root_name().is_some_and(|name| mentions(operands.clone(), &name) == 0)
            {
                let rest = range.cloned().unwrap_or(parse_quote!(()));
                handed.push(Handed { position, argument: mem::replace(argument, rest), variable, guard });
            }
        }
        Ok(MarkedCall { handed, written, line: span.start().line as u32 })
    }

    pub fn hands_nothing(&self) -> bool {
        self.handed.is_empty()
    }

    /// Goes before what prepares for the rest, so that a variable is handed over only if that has not lent it.
    pub fn reclaim(&self) -> Vec<Stmt> {
        let reclaim = |Handed { variable, guard, .. }: &Handed| {
            let reclaim = region::reclaim(variable, guard);
            parse_quote!(#reclaim;)
        };
        self.handed.iter().map(reclaim).collect()
    }

    /// Puts the arguments back, and turns the call into one to the callee's companion.
    pub fn finish(self, statement: &mut Stmt) {
        let MarkedCall { handed, mut written, line } = self;
        let (call, _) = call_in(statement).expect("preparing leaves the call in place");
        let (list, receivers) = (arguments(call), receivers(&written));
        let pairs = handed.iter().map(|Handed { position, guard, .. }| quote!((#position, &#guard)));
        let handover = parse_quote!(unsafe { ::accrt::__private::Handover::new(&[#(#pairs),*], #line) });
        handed.into_iter().for_each(|handed| list[receivers + handed.position] = handed.argument);
        list.insert(receivers, handover);
        Forget.visit_expr_mut(&mut written);
        let (attrs, check) = match (&mut *call, written) {
            (Expr::MethodCall(call), Expr::MethodCall(written)) => {
                call.method = companion(&call.method.unraw().to_string(), call.method.span());
                (mem::take(&mut call.attrs), Some(check_method(&written)))
            }
            (Expr::Call(syn::ExprCall { attrs, func, .. }), Expr::Call(written)) => {
                let Expr::Path(function) = showing::callee(func) else { unreachable!("any other has been refused") };
                let span = function.path.segments.last().expect("a path has a name").ident.span();
                // After a type's name, an inherent method beats any trait's, so that needs no check.
                let check = redirect_to_companion(function, companion, span).map(|import| {
                    let check = check_function(written, &function.path.segments[0].ident);
                    quote!(#[allow(unused_imports)] #import #check)
                });
                (mem::take(attrs), check)
            }
            _ => unreachable!("`call_in` gives only calls"),
        };
        *call = parse_quote!(#(#attrs)* { #check #call });
    }
}

/// A trait's method of the same name, which rustc would prefer to the callee, is ambiguous with the one made here.
fn check_method(syn::ExprMethodCall { receiver, method, paren_token, .. }: &syn::ExprMethodCall) -> TokenStream {
    let (span, way) = (receiver.span(), receiver_companion(method));
    // With the spans of the call, so that rustc shows that.
    let (tried, parentheses) = (Ident::new("__accrt_tried", span), quote_spanned!(paren_token.span.join()=> ()));
    let earlier = used_at(
        span,
        quote!(&(#receiver)),
        |own| quote_spanned!(span=> ::accrt::__private::receivers::earlier(#own, #own.#way())),
    );
    let calls = (0..4)
        .map(|index| syn::Index { index, span })
        .map(|at| quote_spanned!(span=> #tried.#at.#method #parentheses;));
    quote! {
        #Unlinted
        if false {
            let #tried = #earlier;
            {
                trait MarkedCallMustNameItsType: ::core::marker::Sized {
                    fn #method(self) {}
                }
                impl<T> MarkedCallMustNameItsType for T {}
                #(#calls)*
            }
            ::core::unreachable!();
        }
    }
}

/// The call that never runs gives a generic function its type arguments. It diverges, in case it moves them.
fn check_function(written: syn::ExprCall, callee: &Ident) -> TokenStream {
    let (named, syn::ExprCall { func, args, .. }) = (hidden("callee"), written);
    quote! {
        let #named = #func;
        #[allow(unreachable_code)]
        if false {
            let _ = #named(#args);
            ::core::unreachable!();
        }
        #callee::check(&#named);
    }
}

pub fn misplaced(span: Span) -> Error {
    let mend = "write it as `f(..);`, `let x = f(..);` or `x = f(..);`";
    Error::new(span, with_help("`call` goes on a statement that makes one call", mend))
}
