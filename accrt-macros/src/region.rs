//! Expands data clauses into the guards that hold their variables mapped.

use crate::directive::{DataItem, Directive};
use crate::host_use::{self, Position};
use crate::path::{VariablePath, mentions};
use crate::scope::Scope;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::Ident;
use syn::spanned::Spanned;

/// A local of the expansion, which the user's code cannot name.
pub fn hidden(name: impl std::fmt::Display) -> Ident {
    Ident::new(&format!("__accrt_{name}"), Span::mixed_site())
}

/// The same, with rustc's errors about it shown at `span`.
pub fn hidden_at(name: &str, span: Span) -> Ident {
    Ident::new(&format!("__accrt_{name}"), span)
}

/// Locals of the expansion, one for each argument of a call.
pub fn hidden_arguments(count: usize) -> Vec<Ident> {
    Vec::from_iter((0..count).map(|at| hidden(format!("argument{at}"))))
}

/// `usage` of `value`, with rustc's errors about it shown at `span` alone.
pub fn used_at(span: Span, value: impl ToTokens, usage: impl FnOnce(Ident) -> TokenStream) -> TokenStream {
    let name = hidden_at("value", span);
    let usage = usage(name.clone());
    quote_spanned!(span=> match #value { #name => #usage })
}

/// Binds a borrow of the variable, with errors placed at its clause. Gives the statement and the local.
pub fn borrow(variable: &VariablePath) -> (TokenStream, Ident) {
    let (expr, span) = (&variable.expr, Span::mixed_site().located_at(variable.expr.span()));
    let borrowed = Ident::new("__accrt_variable", span);
    (quote_spanned!(span=> let #borrowed = &#expr;), borrowed)
}

/// A block that ends any loan of a mapped variable.
pub fn reclaim(variable: &VariablePath, guard: &Ident) -> TokenStream {
    let (borrow, borrowed) = borrow(variable);
    quote!({ #borrow unsafe { #guard.reclaim(#borrowed) } })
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
    scope.unlisted = directive.unlisted.or(scope.unlisted);
    // All before the first guard, whose drop on the way out of a branch would keep its loans alive there.
    output.extend(directive.data.iter().zip(scope.mapping_count()..).map(|(item, at)| type_root(item, at)));
    for item in &directive.data {
        let named_again = surroundings.is_none_or(|surroundings| is_named_again(item, scope, surroundings));
        output.extend(enter(directive, item, scope, named_again));
    }
    output
}

/// Takes the type of the variable's root, and finds whether it is reached [indirectly](is_indirect).
fn type_root(DataItem { variable, .. }: &DataItem, at: usize) -> TokenStream {
    let (root, test) = (take_type(&variable.root, &hidden(format!("root{at}")), true), is_indirect(variable));
    let is_indirect = hidden(format!("is_indirect{at}"));
    quote!(#root let #is_indirect = #test;)
}

/// An expression for whether a `Deref` of the user's may lead from the variable's root to its field.
pub fn is_indirect(variable: &VariablePath) -> TokenStream {
    let waypoint = hidden("waypoint");
    let derefs = variable.waypoints().filter(|_| variable.has_fields()).map(|place| {
        let typed = take_type(place, &waypoint, false);
        quote!({
            #[allow(unused_imports)]
            use ::accrt::__private::NoPointer as _;
            #typed
            #waypoint.__accrt_target().__accrt_target().__accrt_target().__accrt_derefs()
        })
    });
    quote!(false #(|| #derefs)*)
}

/// The borrow is in a branch that diverges, so that it cannot clash with a borrow of one of the place's fields. Unless
/// `with_lifetimes`, it is never reached, and so a field may even have been moved.
fn take_type(place: &impl ToTokens, typed: &Ident, with_lifetimes: bool) -> TokenStream {
    let (borrow, stop) = (quote_spanned!(place.span()=> &#place), quote!(::core::unreachable!();));
    let (before, after) = if with_lifetimes { (None, Some(stop)) } else { (Some(stop), None) };
    quote! {
        let #typed = ::accrt::__private::RootType::unknown();
        #[allow(unreachable_code)]
        if false {
            #before
            #typed.is_that_of(#borrow);
            #after
        }
    }
}

fn is_named_again(item: &DataItem, scope: &Scope, surroundings: &Surroundings) -> bool {
    let name = item.variable.root_name().filter(|_| item.variable.is_bare());
    name.zip(scope.future(&item.variable)).is_none_or(|(name, future)| {
        let later: usize =
            future.iter().chain([surroundings.local_macros]).map(|code| mentions(code.clone(), &name)).sum();
        later > mentions(surroundings.region.clone(), &name)
    })
}

pub fn label(variable: &VariablePath) -> TokenStream {
    let (name, line) = (variable.to_string(), variable.expr.span().start().line as u32);
    quote!(::accrt::__private::Label { name: #name, file: ::core::file!(), line: #line })
}

/// The local that holds the queue of a directive with `async`.
pub fn queue() -> Ident {
    hidden("queue")
}

/// What must run before the item's section is evaluated, and its `Request`, which must be bound by `let`.
pub fn request(directive: &Directive, item: &DataItem, scope: &Scope) -> (TokenStream, TokenStream) {
    let DataItem { clause, variable, section, if_present, zero, always } = item;
    let prepare = section.iter().flat_map(|range| host_use::prepare(scope, range, Position::Value));
    let is_async =
        directive.control.queue.as_ref().map(|_| queue()).map_or(quote!(false), |queue| quote!(#queue.is_async()));
    let (clause, label) = (format_ident!("{clause}"), label(variable));
    let request = quote!(::accrt::__private::Request {
        clause: ::accrt::__private::Clause::#clause,
        section: &[#(::accrt::__private::rows(#section)),*],
        label: #label,
        if_present: #if_present,
        zero: #zero,
        always: #always,
        is_async: #is_async,
    });
    (quote!(#(#prepare)*), request)
}

fn enter(directive: &Directive, item: &DataItem, scope: &mut Scope, named_again: bool) -> TokenStream {
    let [guard, root, is_indirect, loans, asked] = ["guard", "root", "is_indirect", "loans", "request"]
        .map(|role| hidden(format!("{role}{}", scope.mapping_count())));
    let (variable, enabled) = (&item.variable, hidden("enabled"));
    // Nothing runs under an update, so nothing can write the variable there.
    let position = if item.clause.starts_with("Update") { Position::Shared } else { Position::Value };
    let is_passed_on = ["Present", "Copyin"].contains(&item.clause)
        && !scope.mappings().iter().any(|mapping| mapping.variable.root_name() == variable.root_name())
        && scope.unread().any(|(_, parameter)| parameter.variable == *variable);
    let (release, outer) = match is_passed_on {
        true => (quote!(), quote!(::core::option::Option::None)),
        false => host_use::guard_or_release(scope, variable, position),
    };
    let ((prepare, request), (mut borrow, borrowed)) = (request(directive, item, scope), borrow(variable));
    if item.clause == "Deviceptr" {
        borrow.extend(quote!(::accrt::__private::only_array(#borrowed);));
    }
    let lasts = (variable.is_constant() && !scope.is_certainly_variable(variable)).then(|| {
        let root = &variable.root;
        quote!(&& ::accrt::__private::outlives_its_use(&#root, &#root))
    });
    scope.map(variable.clone(), guard.clone());
    quote! {
        #prepare
        #release
        let #loans = #root.loans();
        let #guard = if #enabled #lasts {
            #[allow(unused_imports)]
            use ::accrt::__private::Unshared as _;
            let #asked = #request;
            #borrow
            unsafe { ::accrt::__private::Mapped::enter(#borrowed, #outer, #asked, #loans.is_shared(), #named_again) }
        } else {
            ::accrt::__private::Mapped::inactive(#outer)
        }
        .behind_deref(#is_indirect);
    }
}
