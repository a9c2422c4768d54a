//! Rewrites the CPU's copy of a body so that it can be set aside at its inner loop. `launch/phases.rs` in accrt explains it.

use super::views::root_capture;
use crate::path::{mentions, unwrapped};
use crate::region::hidden;
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use std::collections::BTreeSet;
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprForLoop, Pat, RangeLimits, Stmt};

/// The runtime has room for as many.
const MAX_KEPT: usize = 8;

/// A variable that is declared before the loop.
struct Kept {
    name: Ident,
    is_mutable: bool,
    /// It refers to part of a capture, which outlives every phase.
    is_element: bool,
}

/// `None` unless the body has one `for` over a plain range, which nothing leaves early, and simple `let`s before it.
/// `original` is the same body before it was given views.
pub fn of(body: &Block, original: &Block) -> Option<Block> {
    let is_loop = |statement: &Stmt| matches!(statement, Stmt::Expr(Expr::ForLoop(_), _));
    let at = body.stmts.iter().position(is_loop)?;
    let (before, [Stmt::Expr(Expr::ForLoop(inner), _), after @ ..]) = body.stmts.split_at(at) else { return None };
    let range @ Expr::Range(syn::ExprRange { start: Some(_), limits: RangeLimits::HalfOpen(_), end: Some(_), .. }) =
        unwrapped(&inner.expr)
    else {
        return None;
    };
    if after.iter().any(|statement| is_loop(statement) || !matches!(statement, Stmt::Local(_) | Stmt::Expr(..)))
        || may_be_left(inner)
    {
        return None;
    }
    let ([phase, turns], mut kept) = (["phase", "turns"].map(hidden), Vec::new());
    let prologue = before.iter().zip(&original.stmts).map(|statements| match statements {
        (Stmt::Local(local), Stmt::Local(original)) if local.attrs.is_empty() => {
            let (mut local, known) = (local.clone(), kept.len());
            let init = local.init.as_mut().filter(|init| init.diverge.is_none())?;
            keep(&local.pat, &mut init.expr, &original.init.as_ref()?.expr, &mut kept)?;
            let note = |(number, Kept { name, is_element, .. }): (usize, &Kept)| quote!(unsafe { #phase.first(#number, #is_element, &#name) };);
            let notes = kept.iter().enumerate().skip(known).map(note);
            Some(quote!(#local #(#notes)*))
        }
        (statement @ Stmt::Expr(..), _) => Some(quote!(if #phase.starts() { #statement })),
        _ => None,
    });
    let prologue: TokenStream = prologue.collect::<Option<_>>()?;
    let has_namesakes = BTreeSet::from_iter(kept.iter().map(|own| own.name.unraw())).len() < kept.len();
    // Last first, as one may borrow an earlier one.
    let changed = kept.iter().enumerate().rev().filter(|(_, own)| own.is_mutable);
    // Beyond its `let`, a mention might move it or lend it, and then it could not be set aside.
    let is_used_early = |(_, own): (_, &Kept)| mentions(quote!(#(#before)* #range), &own.name.to_string()) > 1;
    if kept.len() > MAX_KEPT || has_namesakes || changed.clone().any(is_used_early) {
        return None;
    }
    let ExprForLoop { attrs, label, pat, body: turn, .. } = inner;
    let changed = changed.map(|(number, Kept { name, .. })| quote!(unsafe { #phase.keep(#number, &#name) };));
    Some(syn::parse_quote!({
        #prologue
        #(#attrs)* #label for #pat in (if #phase.starts() { let #turns = #range; #phase.open(#turns) } else { #phase.resume() }) #turn
        if #phase.ends() { #(#after)* } else { #(#changed)* }
    }))
}

/// Has each variable of a `let` take its value from the phase, and lists it.
fn keep(pattern: &Pat, value: &mut Expr, original: &Expr, kept: &mut Vec<Kept>) -> Option<()> {
    match (pattern, &mut *value, original) {
        (Pat::Type(typed), ..) => keep(&typed.pat, value, original, kept),
        (Pat::Tuple(names), Expr::Tuple(values), Expr::Tuple(originals)) if names.elems.len() == values.elems.len() => {
            let mut parts = names.elems.iter().zip(&mut values.elems).zip(&originals.elems);
            parts.try_for_each(|((name, value), original)| keep(name, value, original, kept))
        }
        (Pat::Ident(syn::PatIdent { ident, by_ref: None, subpat: None, mutability, .. }), ..) => {
            let is_element = mutability.is_none()
                && matches!(original, Expr::Reference(reference) if root_capture(&reference.expr).is_some());
            let (phase, number) = (hidden("phase"), kept.len());
            kept.push(Kept { name: ident.clone(), is_mutable: mutability.is_some(), is_element });
            *value = syn::parse_quote!(if #phase.starts() { (#value) } else { unsafe { #phase.kept(#number) } });
            Some(())
        }
        _ => None,
    }
}

/// Whether a jump in it may do more than end the turn.
fn may_be_left(inner: &ExprForLoop) -> bool {
    struct Finder(bool);

    impl VisitMut for Finder {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            self.0 |= matches!(expr, Expr::Break(_) | Expr::Continue(syn::ExprContinue { label: Some(_), .. }));
            visit_mut::visit_expr_mut(self, expr);
        }
    }

    let mut finder = Finder(false);
    finder.visit_block_mut(&mut inner.body.clone());
    finder.0
}
