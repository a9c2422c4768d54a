//! Has the CPU's copy of a body index captured arrays through views, which LLVM keeps in registers.

use super::captures::Captured;
use crate::region::hidden;
use crate::translate::as_capture;
use proc_macro2::Span;
use quote::format_ident;
use std::collections::BTreeSet;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident};

/// A local of each iteration.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct View {
    pub capture: usize,
    /// Present for the `1` of `list[1][i]`.
    pub row: Option<usize>,
    /// Rust allows `a[a[i]] = x` only for slices, so a use in so many subscripts of its own capture has another view.
    depth: usize,
}

impl View {
    pub fn of(capture: usize) -> View {
        View { capture, row: None, depth: 0 }
    }

    pub fn name(self) -> Ident {
        format_ident!("{}_{}", self.of_block(), self.depth, span = Span::mixed_site())
    }

    /// The local of each block of iterations that it is made from.
    pub fn of_block(self) -> Ident {
        hidden(format!("view{}{}", self.capture, self.row.map_or(String::new(), |row| format!("row{row}"))))
    }
}

/// Rewrites the body, and gives the views that it then uses.
pub fn use_in(body: &mut syn::Block, captures: &[Captured]) -> BTreeSet<View> {
    let mut rewriter = Rewriter { captures, open: Vec::new(), used: BTreeSet::new() };
    rewriter.visit_block_mut(body);
    rewriter.used
}

struct Rewriter<'a> {
    captures: &'a [Captured],
    /// The captures whose subscripts are being visited.
    open: Vec<usize>,
    used: BTreeSet<View>,
}

impl Rewriter<'_> {
    /// Returns whether `array` was a capture, and is now its view.
    fn replace(&mut self, array: &mut Expr, row: Option<usize>) -> bool {
        let Some((capture, span)) = as_capture(array).filter(|(at, _)| !self.captures[*at].is_copied()) else {
            return false;
        };
        let view = View { capture, row, depth: self.open.iter().filter(|outer| **outer == capture).count() };
        let name = Ident::new(&view.name().to_string(), span);
        *array = syn::parse_quote_spanned!(array.span()=> (#name));
        self.used.insert(view);
        true
    }

    fn replace_list(&mut self, row: &mut Expr) -> bool {
        let Expr::Index(syn::ExprIndex { expr: list, index, .. }) = row else { return false };
        let Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(position), .. }) = &**index else { return false };
        position.base10_parse().is_ok_and(|position| self.replace(list, Some(position)))
    }
}

impl VisitMut for Rewriter<'_> {
    fn visit_expr_index_mut(&mut self, element: &mut syn::ExprIndex) {
        let (open, root) = (self.open.len(), root_capture(&element.expr));
        if !self.replace(&mut element.expr, None) && !self.replace_list(&mut element.expr) {
            self.visit_expr_mut(&mut element.expr);
        }
        self.open.extend(root);
        self.visit_expr_mut(&mut element.index);
        self.open.truncate(open);
    }
}

/// The capture that a place is part of.
pub fn root_capture(place: &Expr) -> Option<usize> {
    as_capture(place).map(|(at, _)| at).or_else(|| match place {
        Expr::Index(syn::ExprIndex { expr: base, .. })
        | Expr::Field(syn::ExprField { base, .. })
        | Expr::Paren(syn::ExprParen { expr: base, .. }) => root_capture(base),
        _ => None,
    })
}
