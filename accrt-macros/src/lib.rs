//! The procedural macros of [accrt](https://docs.rs/accrt), which re-exports them.
//!
//! `function` walks a function and hands each directive to three stages: parsing (`directive`, `nest`),
//! checking while lowering to IR (`lower`), and an expansion that cannot fail (`expand`, `region`).
#![forbid(unsafe_code)]

mod directive;
mod errors;
mod expand;
mod fragments;
mod function;
mod host_use;
mod lower;
mod nest;
mod path;
mod region;
mod scope;
mod stray;
mod swap;

use proc_macro::TokenStream;
use quote::ToTokens;

/// Expands the `#[acc(..)]` attributes and `acc!(..)` statements in a function or method.
///
/// | Directive | Goes on | Clauses |
/// |---|---|---|
/// | `#[acc(parallel loop ..)]` | a `for` loop over a range | `collapse(n)`, `reduction(op: x)`, `if(c)`, `independent`, and the data clauses |
/// | `#[acc(data ..)]` | a block, a loop or an `if` | `copy`, `copyin`, `copyout`, `create`, `present`, `if(c)` |
/// | `acc!(wait)` | a line of its own | |
#[proc_macro_attribute]
pub fn offload(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = errors::Errors::default();
    if !arguments.is_empty() {
        errors.add(proc_macro2::TokenStream::from(arguments), "`offload` takes no arguments");
    }
    let mut output = match syn::parse(item.clone()) {
        Ok(syn::Item::Fn(mut function)) => {
            function::expand(&mut function, &mut errors);
            function.into_token_stream()
        }
        Ok(mut other) => {
            let problem = "`offload` goes on a function or a method that has a body";
            let message = errors::with_help(problem, "put it on each one that holds a directive");
            errors.add_at(proc_macro2::Span::call_site(), message);
            stray::forget_in_item(&mut other);
            other.into_token_stream()
        }
        // rustc reports the syntax error better.
        Err(_) => item.into(),
    };
    output.extend(errors.into_tokens());
    output.into()
}
