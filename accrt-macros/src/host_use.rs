//! Works out what a piece of host code does with the mapped variables, and the calls that must go before it.

mod finder;

pub use finder::{operand_positions, standard_name};

use crate::path::{VariablePath, mentions};
use crate::region::reclaim;
use crate::scope::{Mapping, Scope};
use crate::swap;
use finder::claims;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use std::slice;
use syn::spanned::Spanned;
use syn::{Expr, Pat, Stmt};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    None,
    /// Single elements are used, each of which is fetched as it is.
    Elements,
    /// A function may look for it in the table, which so must know where it is now.
    Address,
    Read,
    /// Anything else: it may be written, moved or freed.
    Lend,
    /// The function may wait, and be forgotten, after which even what it has borrowed shared may change.
    Suspend,
}

/// One use of a mapped variable, which may depend on its type.
struct Claim {
    usual: Use,
    /// A question for the guard, and the use if the answer is no.
    unless: Option<(TokenStream, Use)>,
}

impl Claim {
    fn may_read_a_slice(&self) -> bool {
        let is_denied = |(question, _): &(TokenStream, Use)| mentions(question.clone(), "has_standard_at") == 0;
        self.usual > Use::None || self.unless.as_ref().is_some_and(is_denied)
    }
}

impl From<Use> for Claim {
    fn from(usual: Use) -> Claim {
        Claim { usual, unless: None }
    }
}

/// How an expression is used by the one around it.
#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    /// An element is copied, but a whole variable is moved or reborrowed.
    Value,
    Shared,
    Mutable,
}

impl Position {
    /// That of an expression which `patterns` are matched against.
    pub fn matched_by<'a>(patterns: impl IntoIterator<Item = &'a Pat>) -> Position {
        let borrows = patterns.into_iter().any(|pattern| mentions(pattern.to_token_stream(), "ref") > 0);
        if borrows { Position::Mutable } else { Position::Value }
    }
}

/// The statements that make it safe to evaluate `expr` on the host.
pub fn prepare(scope: &Scope, expr: &Expr, position: Position) -> Vec<Stmt> {
    scope.note_reads(|parameter| {
        claims(scope, slice::from_ref(parameter), expr, position).iter().flatten().any(Claim::may_read_a_slice)
    });
    if scope.mappings().is_empty() {
        return Vec::new();
    }
    let line = expr.span().start().line as u32;
    if let Some(exchange) = swap::exchange(scope, expr, line) {
        return vec![exchange];
    }
    let claims = claims(scope, scope.mappings(), expr, position);
    let calls = scope.mappings().iter().zip(claims).map(|(mapping, claims)| calls(scope, mapping, &claims, line));
    calls.flatten().map(|call| syn::parse_quote!(#call;)).collect()
}

/// Does what the most demanding claim needs.
fn calls(scope: &Scope, mapping: &Mapping, claims: &[Claim], line: u32) -> Option<TokenStream> {
    let (guard, least) = (&mapping.guard, claims.iter().map(|claim| claim.usual).max()?);
    [Use::Read, Use::Lend].into_iter().filter(|used| *used > least).fold(
        call(scope, mapping, least, line),
        |lesser, used| {
            let doubts = claims.iter().flat_map(|claim| &claim.unless).filter(|(_, otherwise)| *otherwise == used);
            let questions = Vec::from_iter(doubts.map(|(question, _)| question));
            match call(scope, mapping, used, line).filter(|_| !questions.is_empty()) {
                Some(greater) => Some(quote!(if #(#guard.#questions)&&* { #lesser } else { #greater })),
                None => lesser,
            }
        },
    )
}

/// For a directive that names `variable`: what must run first, and an `Option` of the guard that it has already.
pub fn guard_or_release(scope: &Scope, variable: &VariablePath, position: Position) -> (TokenStream, TokenStream) {
    match scope.guard(variable) {
        Some(guard) => {
            scope.note_reads(|parameter| parameter.variable.overlaps(variable));
            (quote!(), quote!(::core::option::Option::Some(&#guard)))
        }
        // Where a macro may have rebound the name, a guard must let go of what may be this same variable.
        None => {
            let release = prepare(scope, &variable.expr, position);
            (quote!(#(#release)*), quote!(::core::option::Option::None))
        }
    }
}

fn call(scope: &Scope, mapping: &Mapping, used: Use, line: u32) -> Option<TokenStream> {
    let Mapping { guard, variable, .. } = mapping;
    match used {
        Use::None => None,
        // An inner clause on the same variable shares its entry, and stands for both.
        _ if scope.is_certain(mapping) && scope.guard(variable) != Some(guard) => None,
        Use::Elements if scope.is_certain(mapping) => None,
        Use::Address if scope.is_certain(mapping) => Some(reclaim(variable, guard)),
        Use::Read if scope.is_certain(mapping) => {
            let reclaim = reclaim(variable, guard);
            Some(quote!({ #guard.read(); #reclaim }))
        }
        Use::Elements | Use::Address | Use::Read | Use::Lend => Some(quote!(#guard.lend(#line))),
        Use::Suspend => Some(quote!(#guard.lend_even_if_shared(#line))),
    }
}
