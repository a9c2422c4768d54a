//! Recognises code that only swaps mapped variables, whose entries can then change places without moving data.

use crate::path::{VariablePath, unwrapped};
use crate::region::hidden;
use crate::scope::Scope;
use syn::punctuated::Punctuated;
use syn::{Expr, ExprAssign, ExprCall, Ident, Stmt, Token, parse_quote};

/// What must go before `expr`, if that is `swap(&mut a, &mut b)`, `(a, b) = (b, a)` or a longer such permutation.
pub fn exchange(scope: &Scope, expr: &Expr, line: u32) -> Option<Stmt> {
    // An attribute may be a `cfg` that removes the swap.
    match expr {
        Expr::Group(inner) if inner.attrs.is_empty() => exchange(scope, &inner.expr, line),
        Expr::Call(call) if call.attrs.is_empty() => call_of_swap(scope, call, line),
        Expr::Assign(assign) if assign.attrs.is_empty() => permutation(scope, assign, line),
        _ => None,
    }
}

/// `None` unless each item is a different mapped variable, and no other clause would miss the swap.
fn guards<'a>(scope: &'a Scope, items: &Punctuated<Expr, Token![,]>) -> Option<Vec<&'a Ident>> {
    let variable = |item: &Expr| match unwrapped(item) {
        Expr::Reference(reference) => VariablePath::of(&reference.expr),
        other => VariablePath::of(other),
    };
    let variables: Vec<_> = items.iter().map(variable).collect::<Option<_>>()?;
    // A clause on a struct that holds them all keeps the same arrays.
    let is_unaffected = |other: &VariablePath| {
        variables.iter().all(|own| other.holds(own)) || variables.iter().all(|own| own == other || !own.overlaps(other))
    };
    scope.mappings().iter().all(|mapping| is_unaffected(&mapping.variable)).then_some(())?;
    let guards: Vec<_> = variables.iter().map(|variable| scope.guard(variable)).collect::<Option<_>>()?;
    (0..guards.len()).all(|at| !guards[..at].contains(&guards[at])).then_some(guards)
}

fn call_of_swap(scope: &Scope, call: &ExprCall, line: u32) -> Option<Stmt> {
    let Expr::Path(function) = &*call.func else { return None };
    function.path.segments.last().filter(|last| last.ident == "swap" && function.attrs.is_empty())?;
    let [first, second] = guards(scope, &call.args)?[..] else { return None };
    let (named, arguments) = (hidden("swap"), &call.args);
    // The call that never runs gives a generic function its type arguments. It diverges, in case it moves them.
    Some(parse_quote!({
        let #named = #function;
        if false {
            let _ = #named(#arguments);
            ::core::unreachable!();
        }
        #first.exchange(&#second, ::accrt::__private::is_std_swap(&#named), #line);
    }))
}

fn permutation(scope: &Scope, assign: &ExprAssign, line: u32) -> Option<Stmt> {
    let (Expr::Tuple(left), Expr::Tuple(right)) = (&*assign.left, &*assign.right) else { return None };
    let places =
        guards(scope, &left.elems).filter(|_| left.attrs.is_empty() && left.elems.len() == right.elems.len())?;
    let mut held: Vec<_> = left.elems.iter().collect();
    let mut exchanges = Vec::<Stmt>::new();
    for (at, wanted) in right.elems.iter().enumerate() {
        let from = at + held[at..].iter().position(|value| *value == wanted)?;
        if from != at {
            held.swap(at, from);
            let (first, second) = (places[at], places[from]);
            exchanges.push(parse_quote!(#first.exchange(&#second, true, #line);));
        }
    }
    Some(parse_quote!({ #(#exchanges)* }))
}
