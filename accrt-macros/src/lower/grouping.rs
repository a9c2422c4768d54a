//! Puts real parentheses around a `macro_rules` argument.
//!
//! Its invisible ones mean nothing to rustc once a procedural macro has rebuilt them: with `i + 1` for `$e`, `$e * 3`
//! would become `i + 1 * 3`.

use proc_macro2::Span;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, parse_quote_spanned};

pub struct Parenthesise;

impl VisitMut for Parenthesise {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Group(syn::ExprGroup { attrs, group_token, expr: inner }) = expr
            && matches!(**inner, Expr::Binary(_) | Expr::Cast(_) | Expr::Range(_) | Expr::Unary(_))
        {
            // Marked as the macro's own, so that `unused_parens` leaves them alone.
            let span = Span::mixed_site().located_at(group_token.span);
            *expr = parse_quote_spanned!(span=> #(#attrs)* (#inner));
        }
    }
}
