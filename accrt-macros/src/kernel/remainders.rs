//! Spares the CPU's copy of a body the divisions of its periodic subscripts. `launch/remainder.rs` in accrt has the ways.

use super::captures::Captured;
use crate::nest::Header;
use crate::path::{compact, terms, unwrapped};
use crate::region::hidden;
use crate::scope::bound_names;
use crate::translate::as_capture;
use accrt_kernels::syntax::Role;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote_spanned;
use std::collections::BTreeSet;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Block, Expr, ExprBinary};

pub struct Shortened {
    pub body: Block,
    /// The captures of which it needs the [`reciprocal`].
    pub periods: BTreeSet<usize>,
}

/// `None` if the body has none.
pub fn shortened(body: &Block, headers: &[Header], captures: &[Captured]) -> Option<Shortened> {
    let counters = headers.iter().map(|header| bound_names(&header.pattern)).collect();
    let (mut body, mut rewriter) =
        (body.clone(), Rewriter { captures, counters, periods: BTreeSet::new(), has_changed: false });
    rewriter.visit_block_mut(&mut body);
    rewriter.has_changed.then_some(Shortened { body, periods: rewriter.periods })
}

/// A local of each block of iterations.
pub fn reciprocal(capture: usize) -> Ident {
    hidden(format!("reciprocal{capture}"))
}

/// Only a sum or a difference is likely to be near its period, and the compiler does better with a constant divisor.
pub fn is_periodic(dividend: &Expr, divisor: &Expr) -> bool {
    let may_vary = match unwrapped(divisor) {
        Expr::Lit(_) => false,
        Expr::Path(name) => name.path.get_ident().is_some_and(|name| name.to_string().contains(char::is_lowercase)),
        _ => true,
    };
    may_vary && matches!(unwrapped(dividend), Expr::Binary(ExprBinary { op: BinOp::Add(_) | BinOp::Sub(_), .. }))
}

struct Rewriter<'a> {
    captures: &'a [Captured],
    /// Those of each loop around what is being visited, outermost first.
    counters: Vec<Vec<String>>,
    periods: BTreeSet<usize>,
    has_changed: bool,
}

impl Rewriter<'_> {
    /// A guess, by names, that it is the same in each turn of the innermost loop.
    fn stands_still(&self, dividend: &Expr) -> bool {
        let outer = &self.counters[..self.counters.len() - 1];
        terms(dividend).into_iter().all(|term| {
            matches!(term, Expr::Lit(_)) || as_capture(term).is_some() || outer.concat().contains(&compact(term))
        })
    }

    /// What is tried before `left % right`, in terms of the locals that hold the two.
    fn attempt(&mut self, [left, right]: [&Expr; 2], [dividend, divisor]: [&Ident; 2], span: Span) -> TokenStream {
        if let Some((period, _)) = as_capture(right)
            && self.captures[period].role == Role::Plain
            && self.stands_still(left)
        {
            self.periods.insert(period);
            let reciprocal = reciprocal(period);
            return quote_spanned!(span=> #reciprocal.remainder(&#dividend));
        }
        let has_period = terms(left).into_iter().any(|term| compact(term) == compact(unwrapped(right)));
        quote_spanned!(span=> ::accrt::__private::without_dividing::<#has_period, _, _, _>(&#dividend, &#divisor))
    }

    fn shorten(&mut self, expr: &Expr) -> Option<Expr> {
        let (left, right, span) = match expr {
            Expr::Binary(ExprBinary { left, op: op @ BinOp::Rem(_), right, .. }) => (&**left, &**right, op.span()),
            Expr::MethodCall(call) if call.method == "rem_euclid" && call.args.len() == 1 => {
                (&*call.receiver, &call.args[0], call.method.span())
            }
            _ => return None,
        };
        if !is_periodic(left, right) {
            return None;
        }
        // With the user's span, a panic gives the user's line.
        let [dividend, divisor, rest] =
            ["__accrt_dividend", "__accrt_divisor", "__accrt_rest"].map(|name| Ident::new(name, left.span()));
        let (attempt, division) = match expr {
            Expr::MethodCall(syn::ExprMethodCall { method, .. }) => (
                quote_spanned! {span=> ({
                    use ::accrt::__private::NotBuiltIn as _;
                    ::accrt::__private::Euclidean(&#dividend).without_dividing(&#divisor)
                })},
                quote_spanned!(span=> #dividend.#method(#divisor)),
            ),
            _ => {
                (self.attempt([left, right], [&dividend, &divisor], span), quote_spanned!(span=> #dividend % #divisor))
            }
        };
        Some(syn::parse_quote_spanned!(span=> (match (#left, #right) {
            (#dividend, #divisor) => match #attempt {
                ::core::option::Option::None => #division,
                ::core::option::Option::Some(#rest) => #rest,
            }
        })))
    }
}

impl VisitMut for Rewriter<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Const(_) => {}
            Expr::Repeat(repeat) => self.visit_expr_mut(&mut repeat.expr),
            Expr::ForLoop(inner) => {
                self.visit_expr_mut(&mut inner.expr);
                self.counters.push(bound_names(&inner.pat));
                self.visit_block_mut(&mut inner.body);
                self.counters.pop();
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        if let Some(shortened) = self.shorten(expr) {
            (*expr, self.has_changed) = (shortened, true);
        }
    }

    fn visit_type_mut(&mut self, _type: &mut syn::Type) {}

    fn visit_generic_argument_mut(&mut self, _argument: &mut syn::GenericArgument) {}

    fn visit_item_mut(&mut self, _item: &mut syn::Item) {}
}
