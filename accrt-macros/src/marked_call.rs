//! Expands `#[acc(call)]`, which hands mapped variables to a callee as they are, on the device.

use crate::callee::companion;
use crate::directive::split_section;
use crate::errors::with_help;
use crate::path::{VariablePath, mentions, unwrapped};
use crate::region::{self, hidden};
use crate::scope::Scope;
use crate::stray::Forget;
use crate::translate::{is_associated, redirect_to_companion};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{Error, Expr, Ident, Result, Stmt, Token, parse_quote};

/// A mapped variable that is an argument.
struct Handed {
    position: usize,
    argument: Expr,
    variable: VariablePath,
    guard: Ident,
}

/// A call whose mapped arguments have been taken out, so that the rest can be prepared for as any host code is.
pub struct MarkedCall {
    handed: Vec<Handed>,
    /// The call as written, if it is to a function.
    written: Option<syn::ExprCall>,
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
        Expr::Path(function) if !is_local && !is_associated(function) => Ok(()),
        other => {
            let mend = "call an `#[accrt::offload(callee)]` function by its name, or such a method with a dot";
            Err(Error::new_spanned(other, with_help("this call cannot be marked", mend)))
        }
    }
}

impl MarkedCall {
    pub fn take_from(statement: &mut Stmt, span: Span, scope: &Scope) -> Result<MarkedCall> {
        let Some((call, operands)) = call_in(statement) else { return Err(misplaced(span)) };
        let written = if let Expr::Call(call) = call { Some(call.clone()) } else { None };
        written.iter().try_for_each(|call| refuse_unnamed(call, scope))?;
        if let Some(unsure) = arguments(call).iter().find(|each| each.to_token_stream().to_string().starts_with('#')) {
            return Err(Error::new_spanned(unsure, "an argument of a marked call cannot have attributes"));
        }
        let mut handed = Vec::new();
        for (position, argument) in arguments(call).iter_mut().enumerate() {
            if let Some((variable, range)) = borrowed(argument)
                && let Some(guard) = scope.sole_guard(&variable).cloned()
                // The left side of an assignment is evaluated after the call, with no download in between.
                && variable.root_name().is_some_and(|name| mentions(operands.clone(), &name) == 0)
            {
                let rest = range.cloned().unwrap_or(parse_quote!(()));
                handed.push(Handed { position, argument: std::mem::replace(argument, rest), variable, guard });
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
        let ((call, _), line) = (call_in(statement).expect("preparing leaves the call in place"), self.line);
        let pairs = self.handed.iter().map(|Handed { position, guard, .. }| quote!((#position, &#guard)));
        let handover = parse_quote!(unsafe { ::accrt::__private::Handover::new(&[#(#pairs),*], #line) });
        let list = arguments(call);
        self.handed.into_iter().for_each(|handed| list[handed.position] = handed.argument);
        list.insert(0, handover);
        match (&mut *call, self.written) {
            (Expr::MethodCall(call), _) => {
                call.method = companion(&call.method.unraw().to_string(), call.method.span())
            }
            (Expr::Call(syn::ExprCall { func, .. }), Some(written)) => {
                let Expr::Path(function) = &mut **func else { unreachable!("any other has been refused") };
                let span = function.path.segments.last().expect("a path has a name").ident.span();
                let import = redirect_to_companion(function, companion, span);
                let check = check_callee(written, &function.path.segments[0].ident);
                *call = parse_quote!({ #[allow(unused_imports)] #import #check #call });
            }
            _ => unreachable!("`call_in` gives only calls"),
        }
    }
}

/// The call that never runs gives a generic function its type arguments. It diverges, in case it moves them.
fn check_callee(mut written: syn::ExprCall, callee: &Ident) -> TokenStream {
    Forget.visit_expr_call_mut(&mut written);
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
