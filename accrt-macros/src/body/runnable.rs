//! Turns a prepared body back into Rust that runs.

use super::{INNER_LOOP, format, macros, sugar};
use crate::translate::standard_function;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, parse_quote};

pub struct Runnable;

impl VisitMut for Runnable {
    fn visit_attributes_mut(&mut self, attrs: &mut Vec<Attribute>) {
        attrs.retain(|attribute| !attribute.path().is_ident(INNER_LOOP));
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Some(formatted) = format::Formatted::of(expr) {
            *expr = formatted.to_rust();
        } else if let Some(function) = sugar::as_function(expr) {
            *expr = function.clone();
        } else if macros::is_debug_assertions(expr) {
            *expr = parse_quote!(::core::cfg!(debug_assertions));
        } else if let Expr::Call(call) = expr
            && standard_function(&call.func).is_some_and(|name| name == "array_from_fn")
            && let Some(Expr::Closure(element)) = call.args.first_mut()
            && let Expr::Path(function) = &mut *call.func
            && function.path.segments.iter().all(|segment| segment.arguments.is_none())
        {
            element.attrs.push(parse_quote!(#[inline(always)]));
            *function = parse_quote!(::accrt::__private::written_out);
        }
    }
}
