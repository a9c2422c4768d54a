//! Applies, in order, the rewrites that make the CPU's copy of a body faster.

use super::captures::Captured;
use super::edges::Edges;
use super::remainders::{self, Shortened};
use super::{Kernel, phases};
use crate::nest::Nest;
use crate::path::mentions;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use std::collections::BTreeSet;
use syn::{Block, Expr, ExprForLoop, Stmt};

/// What the rewritten body can do, and what it needs.
pub struct Forms {
    pub has_phases: bool,
    /// A variant of accrt's `Row`.
    pub row: TokenStream,
    periods: BTreeSet<usize>,
}

pub fn speed_up(body: &mut Block, nest: &Nest, kernel: &Kernel) -> Forms {
    let (shortened, periods) = remainders::shortened(body, &nest.headers, &kernel.captures)
        .map_or_else(Default::default, |Shortened { body, periods }| (Some(body), periods));
    // Each phase makes the counters and the copies of captures anew.
    let is_changed = nest.headers.iter().any(|header| mentions(header.pattern.to_token_stream(), "mut") > 0);
    let mut in_phases = phases::of(shortened.as_ref().unwrap_or(body), &kernel.body)
        .filter(|_| !is_changed && !kernel.captures.iter().any(Captured::is_copied));
    let inner_edges =
        inner_loop(&mut kernel.body.clone()).and_then(|inner| Edges::of_inner_loop(inner, &kernel.captures));
    let (has_phases, innermost) = (in_phases.is_some(), nest.headers.last().expect("a nest has a loop"));
    let (faster, row) = if let Some((edges, inner)) = inner_edges.zip(in_phases.as_mut().and_then(inner_loop)) {
        inner.body = edges.around(&inner.body);
        (in_phases, quote!(Inner))
    } else if let Some(edges) = Edges::of_parallel_loop(innermost, &kernel.body, &kernel.captures) {
        (Some(edges.around(in_phases.or(shortened).as_ref().unwrap_or(body))), quote!(Parallel))
    } else {
        (in_phases.or(shortened), quote!(Uniform))
    };
    if let Some(faster) = faster {
        // A debugger should step through the user's own code.
        *body = syn::parse_quote!({ #[cfg(debug_assertions)] #body #[cfg(not(debug_assertions))] #faster });
    }
    Forms { has_phases, row, periods }
}

fn inner_loop(body: &mut Block) -> Option<&mut ExprForLoop> {
    body.stmts.iter_mut().find_map(|own| if let Stmt::Expr(Expr::ForLoop(inner), _) = own { Some(inner) } else { None })
}

impl Forms {
    /// The statements for a block of iterations, after those that make the `local` of each capture.
    pub fn per_block(&self, local: impl Fn(usize) -> Ident) -> TokenStream {
        let (names, locals): (Vec<_>, Vec<_>) =
            self.periods.iter().map(|period| (remainders::reciprocal(*period), local(*period))).unzip();
        quote!(#(let #names = ::accrt::__private::Reciprocal::of(#locals.get());)*)
    }
}
