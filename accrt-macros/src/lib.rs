//! The procedural macros of [accrt](https://docs.rs/accrt), which re-exports them.
//!
//! `function` walks a function and hands each directive to three stages: parsing (`directive`, `nest`), checking while
//! translating to syntax that the runtime reads (`body`, `translate`), and an expansion that cannot fail (`kernel`,
//! `region`, `standalone`). `routine` takes a function through the same translation.
#![forbid(unsafe_code)]

mod body;
mod callee;
mod compute;
mod depth;
mod derive;
mod directive;
mod elements;
mod errors;
mod fragments;
mod function;
mod host_data;
mod host_use;
mod hygiene;
mod items;
mod kernel;
mod kernels_region;
mod marked_call;
mod nest;
mod path;
mod prelude;
mod region;
mod routine;
mod scope;
mod showing;
mod standalone;
mod stray;
mod suspension;
mod swap;
mod translate;

use errors::{Errors, with_help};
use proc_macro::TokenStream;
use proc_macro2::Span;
use quote::ToTokens;

/// Runs an attribute on its item. `refusal` is the error for any arguments.
fn attribute(
    refusal: &str,
    arguments: TokenStream,
    item: TokenStream,
    expand: impl FnOnce(syn::Item, &mut Errors) -> proc_macro2::TokenStream,
) -> TokenStream {
    let mut errors = Errors::default();
    if !arguments.is_empty() {
        errors.add(proc_macro2::TokenStream::from(arguments), refusal);
    }
    let mut output = match depth::parse_item(item.clone().into()) {
        Ok(Some(item)) => expand(item, &mut errors),
        // rustc reports a syntax error better.
        Ok(None) => item.into(),
        Err(too_deep) => too_deep.into_compile_error(),
    };
    output.extend(errors.into_tokens());
    output.into()
}

/// Expands the `#[acc(..)]` attributes and `acc!(..)` statements in a function, a method or an `impl` block.
///
/// The manual's page on directives lists them all. With `callee`, a call that is marked `#[acc(call)]` leaves the
/// function's `&mut [T]` arguments on the device; that takes a free function, or a method of an inherent `impl`.
#[proc_macro_attribute]
pub fn offload(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let is_callee = arguments.to_string() == "callee";
    let others = if is_callee { TokenStream::new() } else { arguments };
    attribute("`offload` takes only `callee`", others, item, |item, errors| match item {
        syn::Item::Fn(function) if is_callee => callee::expand(function, errors),
        syn::Item::Fn(mut function) => {
            function::expand(&mut function, false, errors);
            function.into_token_stream()
        }
        syn::Item::Impl(mut block) if !is_callee => {
            function::expand_methods(&mut block, errors);
            block.into_token_stream()
        }
        mut other => {
            let problem = "`offload` goes on a function or a method that has a body, or without `callee` on an `impl`";
            errors.add_at(Span::call_site(), with_help(problem, "put it on each one that holds a directive"));
            stray::forget_in_item(&mut other);
            other.into_token_stream()
        }
    })
}

/// Lets parallel loops, and other routines, call a function or the methods of an `impl` block.
///
/// It stays an ordinary function too. It may be generic, and be used from other crates. On an `impl` of `Add`, `Index`
/// or another operator, it lets loops use that operator. On a trait, and on each `impl` of it, it lets generic code
/// call the trait's methods. On a struct or an enum, above its `derive`, it lets loops use the derived comparisons.
#[proc_macro_attribute]
pub fn routine(arguments: TokenStream, item: TokenStream) -> TokenStream {
    // accrt's own, for the functions of another crate.
    let stands_in = arguments.to_string() == "__standing_in";
    let others = if stands_in { TokenStream::new() } else { arguments };
    attribute("`routine` takes no arguments", others, item, |item, errors| routine::expand(item, stands_in, errors))
}

/// Lets parallel loops use a struct or an enum.
///
/// One that is `Copy` and holds only values can be an element of an array. A struct that holds arrays can be handed to
/// routines by reference.
#[proc_macro_derive(Value)]
pub fn derive_value(item: TokenStream) -> TokenStream {
    derive::expand(&syn::parse_macro_input!(item)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The bytes of the standard methods' syntax.
#[doc(hidden)]
#[proc_macro]
pub fn prelude(_: TokenStream) -> TokenStream {
    prelude::expand().into()
}
