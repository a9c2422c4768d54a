//! Applies the `default` clause to what a loop captures. rustc tells which of those are arrays.

use super::captures::Captured;
use crate::directive::Unlisted;
use crate::region::{hidden, label};
use crate::scope::Scope;
use accrt_kernels::syntax::Role;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::Ident;
use syn::spanned::Spanned;

/// `held` names the local that holds the capture at a position.
pub fn check(captures: &[Captured], held: impl Fn(usize) -> Ident, scope: &Scope) -> Option<TokenStream> {
    let (unlisted, enabled) = (scope.unlisted?, hidden("enabled"));
    // `private` and `reduction` are clauses too.
    let has_clause = |captured: &Captured| {
        let is_reduced = |other: &Captured| other.is_copied() || matches!(other.role, Role::ReducedArray(_));
        scope.is_listed(&captured.path) || captures.iter().any(|other| other.path == captured.path && is_reduced(other))
    };
    let others = captures.iter().enumerate().filter(|(_, captured)| !captured.is_constant && !has_clause(captured));
    let checks = others.map(|(at, Captured { path, .. })| {
        let (held, label) = (held(at), label(path));
        match unlisted {
            Unlisted::Present => quote!(if #enabled { unsafe { #held.require_present(#label) } }),
            Unlisted::Refused => {
                let message = format!("`default(none)` needs a data clause for `{path}`");
                let note = format!("add `copy({path})`, `present({path})` or the like to the directive");
                let verdict = quote_spanned!(path.expr.span()=> let _: &dyn Listed = &__accrt_verdict;);
                let name = Ident::new("__accrt_verdict", path.expr.span());
                quote!({
                    #[diagnostic::on_unimplemented(message = #message, label = "no clause names this", note = #note)]
                    trait Listed {}
                    #[diagnostic::do_not_recommend]
                    impl Listed for () {}
                    let #name = #held.unlisted();
                    #verdict
                })
            }
        }
    });
    Some(
        quote!(#[allow(unused_imports, clippy::let_unit_value)] { use ::accrt::__private::NoClause as _; #(#checks)* }),
    )
}
