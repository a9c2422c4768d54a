//! Collects diagnostics, so that one compilation reports them all.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use std::fmt::Display;

/// The attribute for a copy of the user's code, whose original gets the lints. `warnings` leaves out those that are denied.
pub struct Unlinted;

impl ToTokens for Unlinted {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(quote::quote!(#[allow(warnings, unused, nonstandard_style, deprecated_in_future, clippy::all, clippy::pedantic)]));
    }
}

#[derive(Default)]
pub struct Errors {
    errors: Vec<syn::Error>,
    /// Code that makes rustc warn.
    warnings: TokenStream,
}

impl Errors {
    pub fn push(&mut self, error: syn::Error) {
        self.errors.push(error);
    }

    pub fn add(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.push(syn::Error::new_spanned(tokens, message));
    }

    pub fn add_at(&mut self, span: Span, message: impl Display) {
        self.push(syn::Error::new(span, message));
    }

    /// Stable Rust lets a macro warn only by using something deprecated.
    pub fn warn(&mut self, span: Span, message: &str) {
        let name = syn::Ident::new("accrt", span);
        self.warnings.extend(quote::quote!({ #[deprecated(note = #message)] #[allow(non_camel_case_types)] struct accrt; let _ = #name; }));
    }

    /// Makes `unsafe_code` see the user's own `unsafe`.
    pub fn note_unsafe(&mut self, span: Span) {
        self.warnings.extend(
            quote::quote_spanned!(span=> #[allow(unused_unsafe, clippy::undocumented_unsafe_blocks)] unsafe {}),
        );
    }

    /// They go into the function that the directives are in, so that its lint levels apply.
    pub fn put_warnings_in(&mut self, body: &mut syn::Block) {
        let warnings = std::mem::take(&mut self.warnings);
        if !warnings.is_empty() {
            body.stmts.insert(0, syn::parse_quote!({ #warnings };));
        }
    }

    pub fn count(&self) -> usize {
        self.errors.len()
    }

    pub fn into_tokens(self) -> TokenStream {
        self.errors.into_iter().map(syn::Error::into_compile_error).collect()
    }
}

/// A message with its mend. Stable Rust gives macros no separate `help` lines.
pub fn with_help(problem: impl Display, mend: impl Display) -> String {
    format!("{problem}\nhelp: {mend}")
}
