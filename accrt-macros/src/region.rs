//! Expands data clauses into the guards that hold their variables mapped.

use crate::directive::{DataItem, Directive};
use crate::host_use::{self, Position};
use crate::path::mentions;
use crate::scope::Scope;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::Ident;
use syn::spanned::Spanned;

/// A local of the expansion, which the user's code cannot name.
pub fn hidden(name: impl std::fmt::Display) -> Ident {
    Ident::new(&format!("__accrt_{name}"), Span::mixed_site())
}

/// The region's own tokens, and the `macro_rules` of its function, which can name a variable from afar.
pub struct Surroundings<'a> {
    pub region: TokenStream,
    pub local_macros: &'a TokenStream,
}

/// Evaluates the `if` clause into the local `enabled`, opens the data clauses, and records them in `scope`.
///
/// Without `surroundings`, every variable is brought up to date at the end.
pub fn open(directive: &Directive, scope: &mut Scope, surroundings: Option<&Surroundings>) -> TokenStream {
    let enabled = hidden("enabled");
    let mut output = match &directive.condition {
        Some(condition) => {
            let prepare = host_use::prepare(scope, condition, Position::Value);
            quote!(#(#prepare)* let #enabled: bool = #condition;)
        }
        None => quote!(let #enabled = true;),
    };
    for item in &directive.data {
        let named_again = surroundings.is_none_or(|surroundings| is_named_again(item, scope, surroundings));
        output.extend(enter(item, scope, named_again));
    }
    output
}

fn is_named_again(item: &DataItem, scope: &Scope, surroundings: &Surroundings) -> bool {
    let name = item.variable.root_name().filter(|_| item.variable.is_bare());
    name.zip(scope.future(&item.variable)).is_none_or(|(name, future)| {
        let later: usize =
            future.iter().chain([surroundings.local_macros]).map(|code| mentions(code.clone(), &name)).sum();
        later > mentions(surroundings.region.clone(), &name)
    })
}

fn enter(item: &DataItem, scope: &mut Scope, named_again: bool) -> TokenStream {
    let DataItem { clause, variable, section } = item;
    let [guard, loans, request] =
        ["guard", "loans", "request"].map(|role| hidden(format!("{role}{}", scope.mapping_count())));
    let (expr, root, name, enabled) = (&variable.expr, &variable.root, variable.to_string(), hidden("enabled"));
    let line = expr.span().start().line as u32;
    let clause = clause.to_string();
    let clause = format_ident!("{}{}", clause[..1].to_uppercase(), &clause[1..]);
    let (release, outer) = host_use::guard_or_release(scope, variable);
    let (prepare, section) = match section {
        Some(range) => (
            host_use::prepare(scope, range, Position::Value),
            quote!(::core::option::Option::Some(::accrt::__private::rows(#range))),
        ),
        None => (Vec::new(), quote!(::core::option::Option::None)),
    };
    let borrowed = Ident::new("__accrt_variable", Span::mixed_site().located_at(expr.span()));
    scope.map(variable.clone(), guard.clone());
    quote! {
        #(#prepare)*
        #release
        let #loans = ::accrt::__private::Loans::of(&#root);
        let #guard = if #enabled {
            #[allow(unused_imports)]
            use ::accrt::__private::Unshared as _;
            let #request = (
                ::accrt::__private::Clause::#clause,
                #section,
                ::accrt::__private::Label { name: #name, file: ::core::file!(), line: #line },
            );
            let #borrowed = &#expr;
            unsafe { ::accrt::__private::Mapped::enter(#borrowed, #outer, #request, #loans.is_shared(), #named_again) }
        } else {
            ::accrt::__private::Mapped::inactive(#outer)
        };
    }
}
