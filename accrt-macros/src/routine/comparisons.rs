//! Records which comparisons a type derives. Only an attribute sees the `derive`, and nothing later can tell.

use crate::errors::{Errors, with_help};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Attribute, Generics, Path, Token};

pub fn record(attrs: &[Attribute], ty: &Ident, generics: &Generics, errors: &mut Errors) -> TokenStream {
    let lists = attrs.iter().filter(|attribute| attribute.path().is_ident("derive"));
    let lists = lists.filter_map(|list| list.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated).ok());
    let derived = Vec::from_iter(lists.flatten());
    let found = ["PartialEq", "PartialOrd", "Ord"].map(|name| derived.iter().find(|path| path.is_ident(name)));
    let names = Vec::from_iter(found.iter().flatten());
    if names.is_empty() {
        errors.add(ty, with_help("`routine` has no effect on this type", "put it above a `derive` of `PartialEq`"));
    }
    let [partial_eq, partial_ord, ord] = found.map(|path| path.is_some());
    let (generics, arguments, bounds) = generics.split_for_impl();
    quote! {
        // A name from a glob may not hide another macro, so this is ambiguous unless the user's are the standard ones.
        #[allow(unused_imports)]
        const _: () = {
            use ::core::cmp::*;
            #(use #names as _;)*
        };

        unsafe impl #generics ::accrt::__private::Derived for #ty #arguments #bounds {
            const DERIVES: ::accrt::__private::Derives =
                ::accrt::__private::Derives { partial_eq: #partial_eq, partial_ord: #partial_ord, ord: #ord };
        }
    }
}
