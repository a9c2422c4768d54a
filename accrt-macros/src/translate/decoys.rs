//! Writes the check that a method with a standard name is the standard one. `decoys.rs` in accrt explains it.

use accrt_kernels::methods;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

/// How a standard method takes its receiver, and the family of types that has it. Both are named as accrt's types are.
type Definition = (&'static str, &'static str);

/// It has none if rustc tries that receiver first of all, so that another method could only be ambiguous.
fn definitions(receiver: &str, name: &str) -> &'static [Definition] {
    match (receiver, name) {
        (_, "into" | "try_into" | "into_iter") => &[],
        // These are functions in Rust.
        _ if ["from_", "mem_", "array_"].iter().any(|start| name.starts_with(start)) => &[("ByValue", "Anything")],
        ("Slice", "len" | "is_empty") => &[("ByRef", "Sizes")],
        ("Slice", "shape") => &[("ByRef", "Sizes"), ("ByRef", "Unshaped")],
        ("Slice", "dim" | "nrows" | "ncols") => &[("ByRef", "Sizes"), ("ByRef", "Unshaped"), ("ByRef", "Shaped")],
        ("Slice", "as_slice") => &[("ByRef", "Containers"), ("ByRef", "Borrowed")],
        ("Slice", "as_mut_slice") => &[("ByMut", "Containers"), ("ByMut", "Borrowed")],
        ("Slice", "map") => &[("ByValue", "FixedArrays"), ("ByValue", "Unfixed")],
        ("Slice", "swap" | "fill" | "reverse" | "copy_from_slice") => &[("ByMut", "Slices")],
        ("Slice", _) if name.ends_with("_mut") => &[("ByMut", "Slices")],
        ("Slice", _) => &[("ByRef", "Slices")],
        ("Option", "is_some" | "is_none" | "as_ref") => &[("ByRef", "Options")],
        ("Option", "as_mut" | "take" | "replace") => &[("ByMut", "Options")],
        ("Option", _) => &[("ByValue", "Options")],
        ("Result", "is_ok" | "is_err") => &[("ByRef", "Results")],
        ("Result", _) => &[("ByValue", "Results")],
        ("Ordering", _) => &[("ByValue", "Orderings")],
        (_, "contains" | "is_empty") => &[("ByRef", "Ranges")],
        (_, "all" | "any" | "find" | "find_map" | "next" | "nth" | "position") => &[("ByMut", "Iterators")],
        (_, "len") => &[("ByRef", "Counted")],
        ("Iterator" | "Indexed" | "Pushed" | "Rev" | "StepBy", _) | (_, "rev" | "step_by") => &[],
        (_, "min" | "max" | "clamp") => &[("ByValue", "Floats"), ("ByValue", "Ordered")],
        (_, "cmp") => &[("ByRef", "Comparable"), ("ByRef", "Unordered")],
        (_, "eq" | "ne" | "lt" | "le" | "gt" | "ge" | "partial_cmp") => &[("ByRef", "Comparable")],
        ("Byte", _) if name.starts_with("make_") => &[("ByMut", "Numbers")],
        ("Byte", _) | (_, "total_cmp") => &[("ByRef", "Numbers")],
        _ => &[("ByValue", "Numbers")],
    }
}

static DEFINITIONS: LazyLock<HashMap<&str, BTreeSet<Definition>>> = LazyLock::new(|| {
    let mut all = HashMap::<_, BTreeSet<_>>::new();
    for method in methods::all() {
        all.entry(method.name).or_default().extend(definitions(method.receiver, method.name));
    }
    all
});

/// Those that one probe uses, by name and number of arguments.
#[derive(Default)]
pub struct Decoys(BTreeSet<(String, usize)>);

fn decoy(name: &str, arguments: usize, (_, family): Definition) -> Ident {
    format_ident!("the_standard_{name}_of_{family}_{arguments}")
}

impl Decoys {
    /// `found` holds what the method's lookup gave, and `receiver` a reference.
    pub fn check(&mut self, name: &str, arguments: usize, [found, receiver]: [&Ident; 2], span: Span) -> TokenStream {
        self.0.insert((name.to_string(), arguments));
        let (method, nevers) = (Ident::new(name, span), vec![quote!(::accrt::__private::never()); arguments]);
        let check = |definition: &Definition| {
            let (decoy, family) = (decoy(name, arguments, *definition), Ident::new(definition.1, span));
            quote_spanned! {span=> {
                use __accrt_decoys::#decoy as _;
                let __accrt_approach = #found.gate::<::accrt::__private::decoys::#family>().receiver(#receiver);
                ::accrt::__private::decoys::is_decoyed(__accrt_approach.#method(#(#nevers),*));
            }}
        };
        DEFINITIONS[name].iter().map(check).collect()
    }

    /// In a module, lest they be in scope for the real calls.
    pub fn declarations(&self) -> Option<TokenStream> {
        let declare = |(name, arguments): &(String, usize)| {
            let (method, parameters) = (format_ident!("{name}"), vec![quote!(_: ()); *arguments]);
            let one = |definition: &Definition| {
                let (decoy, [by, family]) = (
                    decoy(name, *arguments, *definition),
                    <[_; 2]>::from(*definition).map(|word| format_ident!("{word}")),
                );
                quote! {
                    pub trait #decoy<Step>: ::core::marker::Sized {
                        fn #method(self, #(#parameters),*) -> Decoyed { Decoyed }
                    }
                    impl<Step, T: Precedes<#by<#family>, Step>> #decoy<Step> for T {}
                }
            };
            TokenStream::from_iter(DEFINITIONS[&**name].iter().map(one))
        };
        let traits = self.0.iter().map(declare);
        (!self.0.is_empty()).then(|| {
            quote! {
                use ::accrt::__private::decoys::Unreached as _;
                mod __accrt_decoys {
                    use ::accrt::__private::decoys::*;
                    #(#traits)*
                }
            }
        })
    }
}
