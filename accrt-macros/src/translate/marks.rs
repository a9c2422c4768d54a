//! Writes the check that no method of a type's own hides a trait's routine. `decoys/marks.rs` in accrt explains it.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ItemTrait, Meta, Token, TraitItem, TraitItemFn, parse_quote};

/// The `cfg` under which the attribute deprecates its item.
fn deprecation(attribute: &Attribute) -> Option<TokenStream> {
    if attribute.path().is_ident("deprecated") {
        return Some(quote!(all()));
    }
    let list = attribute.meta.require_list().ok().filter(|list| list.path.is_ident("cfg_attr"))?;
    let mut parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()?.into_iter();
    let condition = parts.next()?;
    parts.any(|part| part.path().is_ident("deprecated")).then(|| condition.into_token_stream())
}

/// A method can be deprecated only once, and rustdoc would show the mark.
pub fn mark(definition: &mut ItemTrait) {
    let note = "not really: this is how accrt tells a trait's routine from its namesakes";
    for member in &mut definition.items {
        if let TraitItem::Fn(TraitItemFn { attrs, sig, .. }) = member
            && sig.receiver().is_some()
        {
            let own = Vec::from_iter(attrs.iter().filter_map(deprecation));
            attrs.push(parse_quote!(#[cfg_attr(not(any(doc, #(#own),*)), deprecated(since = "TBD", note = #note))]));
        }
    }
}

/// The attributes for the code that calls `method`.
pub fn expectation(method: &Ident, span: Span) -> TokenStream {
    let reason = format!(
        "the type's own `{}` hides the trait's routine, or that is deprecated: put `#[accrt::routine]` on the type's \
         `impl` too, or call the routine by its path",
        method.unraw()
    );
    quote_spanned!(span=> #[deny(unfulfilled_lint_expectations)] #[expect(deprecated_in_future, reason = #reason)])
}

/// Keeps an argument of that call out of the check.
pub fn set_aside(argument: &Expr, span: Span) -> TokenStream {
    let (aside, argument) =
        (quote!(#[allow(unfulfilled_lint_expectations, deprecated_in_future)]), argument.to_token_stream());
    match argument.clone().into_iter().next() {
        // An attribute may not stand inside parentheses.
        Some(TokenTree::Punct(first)) if first.as_char() == '#' => quote!(#aside #argument),
        _ => quote_spanned!(span=> #aside (#argument)),
    }
}
