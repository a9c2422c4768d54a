//! Writes the check that a call is of the method that a kernel will run. `launch/decoys` in accrt explains it.

use crate::prelude::{is_method_of_numbers, is_standard_method};
use accrt_kernels::methods;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;
use syn::ext::IdentExt;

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

/// The methods that one probe calls, by name and number of arguments.
#[derive(Default)]
pub struct Decoys(BTreeSet<(String, usize)>);

fn of_family(name: &str, arguments: usize, (_, family): Definition) -> Ident {
    format_ident!("the_standard_{name}_of_{family}_{arguments}")
}

/// Those for the pointers and the value on the way to a routine's receiver, and the type that stands for neither.
fn of_routine(name: &str, arguments: usize) -> [Ident; 3] {
    ["pointer", "value", "neither"]
        .map(|step| format_ident!("the_routine_{name}_that_a_trait_hides_{step}_{arguments}"))
}

fn definitions_of(name: &str) -> impl Iterator<Item = Definition> {
    DEFINITIONS.get(name).into_iter().flatten().copied()
}

impl Decoys {
    /// Any of them may turn out to be a routine's.
    pub fn standard_names(&self) -> BTreeSet<&str> {
        self.0.iter().map(|(name, _)| name.as_str()).filter(|name| is_standard_method(name)).collect()
    }

    /// `found` holds the method that is intended, and `receiver` a reference.
    pub fn checks(
        &mut self,
        method: &Ident,
        arguments: usize,
        [found, receiver]: [&Ident; 2],
        span: Span,
    ) -> TokenStream {
        let (name, nevers) = (method.unraw().to_string(), vec![quote_spanned!(span=> loop {}); arguments]);
        let (call, [pointer, value, neither]) =
            (quote_spanned!(span=> #method(#(#nevers),*)), of_routine(&name, arguments));
        // Whatever converts a number is found by its result, which no bound can be asked for.
        let vouching = (is_method_of_numbers(&name) && !name.ends_with("into")).then(|| {
            let code = methods::code(&name);
            quote_spanned! {span=>
                let #found = #found.ask::<#code>().vouched();
                {
                    use __accrt_decoys::{#pointer as _, vouching_traits::*};
                    #found.number.#call;
                }
            }
        });
        let families = definitions_of(&name).map(|definition| {
            let (decoy, family) = (of_family(&name, arguments, definition), Ident::new(definition.1, span));
            quote_spanned! {span=> {
                use __accrt_decoys::#decoy as _;
                __accrt_decoys::is_decoyed(#found.gate::<__accrt_decoys::#family>().receiver(#receiver).#call);
            }}
        });
        let checks = quote_spanned! {span=>
            #found.__excuse();
            #vouching
            #(#families)*
            let __accrt_route = #found.route(#receiver, __accrt_decoys::#neither);
            {
                use __accrt_decoys::#pointer as _;
                __accrt_decoys::is_decoyed(__accrt_route.0.#call);
                __accrt_decoys::is_decoyed(__accrt_route.1.#call);
            }
            {
                use __accrt_decoys::#value as _;
                __accrt_decoys::is_decoyed(__accrt_route.2.#call);
            }
        };
        self.0.insert((name, arguments));
        checks
    }

    /// In a module, lest they be in scope for the real calls.
    pub fn declarations(&self) -> Option<TokenStream> {
        let declare = |(name, arguments): &(String, usize)| {
            let (method, parameters) = (Ident::new_raw(name, Span::call_site()), vec![quote!(_: ()); *arguments]);
            let function = quote!(fn #method(self, #(#parameters),*) -> Decoyed { Decoyed });
            let members = quote!(: ::core::marker::Sized { #function });
            let families = definitions_of(name).map(|definition| {
                let decoy = of_family(name, *arguments, definition);
                let [by, family] = <[_; 2]>::from(definition).map(|word| format_ident!("{word}"));
                quote! {
                    pub trait #decoy<Step> #members
                    impl<Step, T: Precedes<#by<#family>, Step>> #decoy<Step> for T {}
                }
            });
            let [pointer, value, neither] = of_routine(name, *arguments);
            quote! {
                #(#families)*
                pub trait #pointer #members
                impl<T: Pointed> #pointer for T {}
                pub trait #value #members
                impl<T> #value for T {}
                pub struct #neither;
                impl #neither { pub #function }
            }
        };
        let traits = self.0.iter().map(declare);
        (!self.0.is_empty()).then(|| {
            quote! {
                use ::accrt::__private::decoys::{Unmarked as _, Unreached as _};
                mod __accrt_decoys {
                    pub use ::accrt::__private::decoys::*;
                    #(#traits)*
                }
            }
        })
    }
}
