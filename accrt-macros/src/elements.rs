//! Lets host code read single elements of a mapped variable without fetching the rest.
//!
//! `a[i]` becomes `a[guard.read_at(i)]`, and so needs no download before its statement. That is done only where it runs
//! once, in this thread, and plainly reads: not in a loop, a closure or a block.

use crate::host_use::{Position, operand_positions, standard_name};
use crate::path::{VariablePath, unwrapped};
use crate::scope::Scope;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Expr, Macro, Token, parse_quote};

const READ_AT: &str = "__accrt_read_at";

/// The subscript as the user wrote it, if `index` has been rewritten.
pub fn fetched(index: &syn::ExprIndex) -> Option<&Expr> {
    match &*index.index {
        Expr::MethodCall(call) if call.method == READ_AT => call.args.first(),
        _ => None,
    }
}

pub fn fetch_singly(scope: &Scope, expr: &mut Expr, position: Position) {
    if position == Position::Mutable || scope.mappings().is_empty() {
        return;
    }
    let read = |expr: &mut Expr| fetch_singly(scope, expr, Position::Value);
    match expr {
        Expr::Index(syn::ExprIndex { expr: array, index, .. }) => {
            read(index);
            match VariablePath::of(array).and_then(|array| scope.sole_guard(&array)) {
                Some(guard) if !matches!(unwrapped(index), Expr::Range(_)) => {
                    let method = quote::format_ident!("{READ_AT}");
                    **index = parse_quote!(#guard.#method(#index));
                }
                _ => read(array),
            }
        }
        Expr::Binary(binary) => {
            let (left, right) = operand_positions(&binary.op);
            fetch_singly(scope, &mut binary.left, left);
            fetch_singly(scope, &mut binary.right, right);
        }
        Expr::Reference(syn::ExprReference { mutability: None, expr, .. })
        | Expr::Assign(syn::ExprAssign { right: expr, .. })
        | Expr::Cast(syn::ExprCast { expr, .. })
        | Expr::Field(syn::ExprField { base: expr, .. })
        | Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Return(syn::ExprReturn { expr: Some(expr), .. })
        | Expr::Try(syn::ExprTry { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. }) => read(expr),
        Expr::Array(syn::ExprArray { elems, .. })
        | Expr::Call(syn::ExprCall { args: elems, .. })
        | Expr::Tuple(syn::ExprTuple { elems, .. }) => elems.iter_mut().for_each(read),
        Expr::MethodCall(call) => {
            // A method may change the place that it is called on, which only its name and type can tell.
            if matches!(
                unwrapped(&call.receiver),
                Expr::Binary(_) | Expr::Cast(_) | Expr::Call(_) | Expr::MethodCall(_)
            ) {
                read(&mut call.receiver);
            }
            call.args.iter_mut().for_each(read);
        }
        Expr::Macro(invocation) => fetch_in_macro(scope, &mut invocation.mac),
        _ => {}
    }
}

pub fn fetch_in_macro(scope: &Scope, invocation: &mut Macro) {
    // `dbg` prints its arguments' text, and the first of `write` is changed.
    let Some(name) = standard_name(invocation).filter(|name| name != "dbg") else { return };
    let Ok(written) = invocation.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) else { return };
    let mut arguments = written.clone();
    for argument in arguments.iter_mut().skip(name.starts_with("write").into()) {
        fetch_singly(scope, argument, Position::Shared);
    }
    if arguments != written {
        invocation.tokens = match (name.ends_with("assert"), written.len()) {
            // An `assert` that has no message makes one of its text.
            (true, 1) => {
                let (condition, message) = (&arguments[0], format!("assertion failed: {}", invocation.tokens));
                quote!(#condition, "{}", #message)
            }
            _ => arguments.into_token_stream(),
        };
    }
}
