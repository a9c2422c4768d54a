//! Refuses attribute macros that would expand after `routine`, as a kernel would not run what they make of the function.

use super::conditions;
use crate::errors::with_help;
use crate::path::compact;
use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Attribute, ImplItem, Item, ItemImpl, ItemTrait, Meta, Token, TraitItem};

/// rustc's own, which no import can hide, and the tools whose attributes it ignores.
const INERT: [&str; 24] = [
    "allow",
    "automatically_derived",
    "cfg",
    "clippy",
    "cold",
    "coverage",
    "deny",
    "deprecated",
    "diagnostic",
    "doc",
    "expect",
    "export_name",
    "forbid",
    "inline",
    "instruction_set",
    "link_section",
    "must_use",
    "no_mangle",
    "rust_analyzer",
    "rustfmt",
    "target_feature",
    "track_caller",
    "unsafe",
    "warn",
];

/// Items that fail to compile wherever such a macro applies.
pub fn refusals(item: &Item) -> TokenStream {
    let of_item = |attrs| of_all(attrs, "put it above `#[accrt::routine]`");
    let of_method = |attrs| of_all(attrs, "remove it, or keep a method that has it out of `routine`'s block");
    match item {
        Item::Fn(function) => of_item(&function.attrs),
        Item::Impl(ItemImpl { attrs, items, .. }) => {
            let methods = items.iter().map(|item| if let ImplItem::Fn(own) = item { &own.attrs[..] } else { &[] });
            methods.map(of_method).chain([of_item(attrs)]).collect()
        }
        Item::Trait(ItemTrait { attrs, items, .. }) => {
            let methods = items.iter().map(|item| if let TraitItem::Fn(own) = item { &own.attrs[..] } else { &[] });
            methods.map(of_method).chain([of_item(attrs)]).collect()
        }
        _ => TokenStream::new(),
    }
}

fn of_all(attrs: &[Attribute], mend: &str) -> TokenStream {
    under(conditions(attrs), attrs.iter().map(|attribute| refusal(&attribute.meta, mend)).collect())
}

fn under(conditions: TokenStream, refusals: TokenStream) -> TokenStream {
    if refusals.is_empty() { refusals } else { quote!(#conditions const _: () = { #refusals };) }
}

fn refusal(meta: &Meta, mend: &str) -> TokenStream {
    if let Meta::List(list) = meta
        && list.path.is_ident("cfg_attr")
    {
        let mut parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).into_iter().flatten();
        let condition = parts.next();
        return under(quote!(#[cfg(#condition)]), parts.map(|part| refusal(&part, mend)).collect());
    }
    if INERT.iter().any(|name| meta.path().segments[0].ident == name) {
        return TokenStream::new();
    }
    let problem = format!("`{}` may change this routine, which a kernel would not see", compact(meta.path()));
    syn::Error::new_spanned(meta.path(), with_help(problem, mend)).into_compile_error()
}
