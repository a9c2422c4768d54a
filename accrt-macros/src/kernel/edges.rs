//! Finds the bodies that treat the edges of a row apart. `launch/edges.rs` in accrt explains why.

use super::captures::{Captured, reference};
use crate::nest::Header;
use crate::path::{terms, unwrapped};
use crate::region::hidden;
use crate::translate::as_capture;
use accrt_kernels::ir::Stride;
use accrt_kernels::syntax::Role;
use proc_macro2::{Ident, Span};
use std::collections::BTreeSet;
use syn::visit::{self, Visit};
use syn::{BinOp, Block, Expr, ExprBinary, ExprForLoop, Pat, parse_quote};

const BOUNDING_METHODS: [&str; 6] = ["min", "max", "clamp", "saturating_sub", "checked_sub", "rem_euclid"];

/// A loop's counter, and the captures that it meets.
pub struct Edges {
    counter: Ident,
    limits: BTreeSet<usize>,
}

impl Edges {
    pub fn of_parallel_loop(innermost: &Header, body: &Block, captures: &[Captured]) -> Option<Edges> {
        Edges::find(&innermost.pattern, body, captures).filter(|_| innermost.stride() == Stride::Up)
    }

    /// For a loop that has phases. Unless it ends near a limit, its tests are about something else.
    pub fn of_inner_loop(inner: &ExprForLoop, captures: &[Captured]) -> Option<Edges> {
        let Expr::Range(syn::ExprRange { end: Some(end), .. }) = unwrapped(&inner.expr) else { return None };
        let edges = Edges::find(&inner.pat, &inner.body, captures)?;
        terms(end).into_iter().filter_map(as_capture).any(|(at, _)| edges.limits.contains(&at)).then_some(edges)
    }

    fn find(counter: &Pat, body: &Block, captures: &[Captured]) -> Option<Edges> {
        let Pat::Ident(syn::PatIdent { ident, by_ref: None, .. }) = counter else { return None };
        let mut finder = Finder { followers: vec![ident.clone()], has_edges: false, limits: BTreeSet::new() };
        finder.visit_block(body);
        finder.limits.retain(|at| captures[*at].role == Role::Plain);
        finder.has_edges.then(|| Edges { counter: ident.clone(), limits: finder.limits })
    }

    pub fn around(&self, body: &Block) -> Block {
        let (counter, phase) = (&self.counter, hidden("phase"));
        let limits = self.limits.iter().map(|at| reference(*at, Span::call_site()));
        parse_quote!({
            unsafe {
                #phase.zone.start(#counter);
                #(#phase.zone.keep_below(#counter, &*#limits);)*
            }
            if #phase.zone.runs() #body
        })
    }
}

/// It goes by names and ignores scopes, since a wrong guess costs only speed.
struct Finder {
    /// The counter, and the variables that go up with it.
    followers: Vec<Ident>,
    has_edges: bool,
    limits: BTreeSet<usize>,
}

impl Finder {
    fn follows(&self, expr: &Expr) -> bool {
        let is_follower =
            |term: &&Expr| matches!(term, Expr::Path(name) if self.followers.iter().any(|own| name.path.is_ident(own)));
        terms(expr).iter().any(is_follower)
    }

    fn note_meeting<'a>(&mut self, operands: impl IntoIterator<Item = &'a Expr>) {
        let (following, others): (Vec<_>, Vec<_>) = operands.into_iter().partition(|operand| self.follows(operand));
        let others = Vec::from_iter(others.into_iter().flat_map(terms));
        let is_fixed = |term: &&Expr| matches!(term, Expr::Lit(_) | Expr::Path(_)) || as_capture(term).is_some();
        if following.len() == 1 && others.iter().all(is_fixed) {
            self.has_edges = true;
            self.limits.extend(others.into_iter().filter_map(as_capture).map(|(at, _)| at));
        }
    }

    fn note_binding(&mut self, pattern: &Pat, value: &Expr) {
        match (pattern, unwrapped(value)) {
            (Pat::Type(typed), _) => self.note_binding(&typed.pat, value),
            (Pat::Tuple(names), Expr::Tuple(values)) => {
                names.elems.iter().zip(&values.elems).for_each(|(name, value)| self.note_binding(name, value))
            }
            (Pat::Ident(name), _) if self.follows(value) => self.followers.push(name.ident.clone()),
            _ => {}
        }
    }
}

impl<'a> Visit<'a> for Finder {
    fn visit_local(&mut self, local: &'a syn::Local) {
        visit::visit_local(self, local);
        local.init.iter().for_each(|init| self.note_binding(&local.pat, &init.expr));
    }

    fn visit_expr_binary(&mut self, binary: &'a ExprBinary) {
        use BinOp::*;
        match binary.op {
            Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_) => self.note_meeting([&*binary.left, &*binary.right]),
            Rem(_) if super::remainders::is_periodic(&binary.left, &binary.right) => {
                self.note_meeting([&*binary.left, &*binary.right])
            }
            _ => {}
        }
        visit::visit_expr_binary(self, binary);
    }

    fn visit_expr_method_call(&mut self, call: &'a syn::ExprMethodCall) {
        if BOUNDING_METHODS.iter().any(|name| call.method == name) {
            self.note_meeting([&*call.receiver].into_iter().chain(&call.args));
        }
        visit::visit_expr_method_call(self, call);
    }
}
