//! Guesses which loops of a `kernels` region stay on the host, and which of a nest can run in parallel. The launch
//! still checks those, and else runs them in order.

use crate::body::macros::prints;
use crate::body::names::{self, Locals};
use crate::path::{VariablePath, compact, mentions};
use crate::scope::bound_names;
use accrt_kernels::cuda::MAX_COLLAPSE;
use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Block, Expr, ExprForLoop, Stmt, parse_quote};

pub fn stays_on_host(source: &ExprForLoop) -> bool {
    repeats_loops(source) || only_prints(source)
}

/// Whether the loop is one of time steps: it holds loops, and either its variable tells none of them what to work on,
/// or it swaps or prints between them, as only the host can.
fn repeats_loops(source: &ExprForLoop) -> bool {
    let body = source.body.to_token_stream();
    let changed = names::handed_over(&source.body, &bound_names(&source.pat));
    let is_outer = |argument: &Expr| {
        let place = if let Expr::Reference(reference) = argument { &reference.expr } else { argument };
        VariablePath::of(place).is_some_and(|path| changed.contains(&path))
    };
    let needs_host = |statement: &Stmt| match statement {
        Stmt::Expr(Expr::Call(call), _) => {
            mentions(call.func.to_token_stream(), "swap") > 0 && call.args.iter().all(is_outer)
        }
        other => prints(other),
    };
    mentions(body.clone(), "for") > 0
        && (bound_names(&source.pat).iter().all(|name| mentions(body.clone(), name) == 0)
            || source.body.stmts.iter().any(needs_host))
}

fn only_prints(source: &ExprForLoop) -> bool {
    prints(&source.body)
        && source.body.stmts.iter().all(|statement| matches!(statement, Stmt::Local(_)) || prints(statement))
        && names::changed(&source.body, &[]).is_empty()
}

/// Gives how many loops to collapse. If that is only the outermost, it may mark one inside to be tried.
pub fn choose_depth(source: &mut ExprForLoop) -> usize {
    let depth = independent_depth(&mut source.clone());
    if depth == 1 {
        try_an_inner_loop(&mut source.body);
    }
    depth
}

/// The one subscript of each array that the loop changes. `None` if it has any other use, or a callee might.
fn written_subscripts(source: &ExprForLoop) -> Option<Vec<TokenStream>> {
    let (bound, mut subscripts, mut is_plain) = (bound_names(&source.pat), Vec::<(VariablePath, Expr)>::new(), true);
    let (changed, whole) = (names::changed(&source.body, &bound), names::assigned(&source.body, &bound));
    names::walk(&mut source.body.clone(), &bound, &mut |expr: &mut Expr, locals: &Locals| {
        let is_array = |path: &VariablePath| !locals.has(path) && changed.contains(path) && !whole.contains(path);
        if let Expr::Index(element) = expr
            && let Some(array) = VariablePath::of(&element.expr).filter(is_array)
        {
            is_plain &= subscripts.iter().all(|(other, at)| *other != array || compact(at) == compact(&element.index));
            subscripts.push((array, (*element.index).clone()));
        }
        true
    });
    let is_indexed = |path: &VariablePath| whole.contains(path) || subscripts.iter().any(|(array, _)| array == path);
    (is_plain && changed.iter().all(is_indexed) && names::handed_over(&source.body, &bound).is_empty())
        .then(|| subscripts.iter().map(|(_, at)| at.to_token_stream()).collect())
}

/// How many loops, from the outermost, each move every element that is written.
fn independent_depth(source: &mut ExprForLoop) -> usize {
    let Some(subscripts) = written_subscripts(source) else { return 1 };
    let (mut counters, mut next) = (Vec::new(), Some(source));
    while let Some(current) = next {
        counters.push(names::derived(&current.body, bound_names(&current.pat)));
        next = only_loop(&mut current.body);
    }
    let moves =
        |names: &&Vec<String>| subscripts.iter().all(|at| names.iter().any(|name| mentions(at.clone(), name) > 0));
    counters.iter().take_while(moves).count().clamp(1, MAX_COLLAPSE)
}

/// The loop that a block holds, after any `let`s.
fn only_loop(block: &mut Block) -> Option<&mut ExprForLoop> {
    match block.stmts.split_last_mut()? {
        (Stmt::Expr(Expr::ForLoop(inner), _), before) if inner.attrs.is_empty() => {
            before.iter().all(|statement| matches!(statement, Stmt::Local(_))).then_some(inner)
        }
        _ => None,
    }
}

/// Whether all its iterations update one place, as in the innermost loop of a matrix product.
fn accumulates(source: &ExprForLoop) -> bool {
    let [Stmt::Expr(Expr::Binary(update), _)] = source.body.stmts.as_slice() else { return false };
    bound_names(&source.pat).iter().all(|name| mentions(update.left.to_token_stream(), name) == 0)
}

/// Lets the innermost loop that has a chance run in parallel too, where that can be proved right.
fn try_an_inner_loop(body: &mut Block) -> bool {
    let Some(inner) = only_loop(body).filter(|inner| !accumulates(inner)) else { return false };
    if !try_an_inner_loop(&mut inner.body) {
        inner.attrs.push(parse_quote!(#[acc(loop auto)]));
    }
    true
}
