//! Expands the directives that host code writes as `acc!(..)`, and the queues that any directive names.

use crate::directive::{Control, DataItem, Directive, Kind};
use crate::host_use::{self, Position};
use crate::region::{self, borrow, hidden, used_at};
use crate::scope::Scope;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Expr;
use syn::spanned::Spanned;

/// The value of an expression in a clause, which is host code like any other.
fn evaluate(scope: &Scope, expr: &Expr) -> TokenStream {
    let prepare = host_use::prepare(scope, expr, Position::Value);
    quote!({ #(#prepare)* #expr })
}

fn call_with(scope: &Scope, function: impl FnOnce(Span) -> TokenStream, argument: &Expr) -> TokenStream {
    let span = argument.span();
    let function = function(span);
    used_at(span, evaluate(scope, argument), |value| quote_spanned!(span=> #function(#value)))
}

/// The directive's own queue, and those that it waits for.
fn queues(Control { queue, awaited, .. }: &Control, scope: &Scope) -> (TokenStream, TokenStream) {
    let numbered =
        |queue| call_with(scope, |span| quote_spanned!(span=> ::accrt::__private::Activity::numbered), queue);
    let awaited = awaited.iter().map(numbered);
    (queue.as_ref().map_or(quote!(::accrt::__private::Activity::SYNC), numbered), quote!(&[#(#awaited),*]))
}

/// Hands the `async` and `wait` clauses to the runtime. The statement binds [`region::queue`].
pub fn enqueue(directive: &Directive, scope: &Scope) -> Option<TokenStream> {
    let (own, awaited) = queues(&directive.control, scope);
    let (Control { queue, awaited: others, .. }, local) = (&directive.control, region::queue());
    (queue.is_some() || !others.is_empty()).then(|| quote!(let #local = (#own).after(#awaited);))
}

/// The statements of a directive that stands alone.
pub fn expand(directive: &Directive, scope: &mut Scope) -> Vec<TokenStream> {
    match directive.kind {
        Kind::Declare => directive.data.iter().map(|item| declare(directive, item, scope)).collect(),
        _ => vec![execute(directive, scope)],
    }
}

/// Its local keeps the clause in force to the end of the block.
fn declare(directive: &Directive, item: &DataItem, scope: &mut Scope) -> TokenStream {
    let (claim, call) = (hidden("declared"), on_array(directive, item, scope, quote!(declare), quote!()));
    scope.declare(item.variable.clone());
    quote!(let #claim = #call;)
}

/// Calls the runtime's `function` with the item's `Array` and its request.
fn on_array(
    directive: &Directive,
    item: &DataItem,
    scope: &Scope,
    function: TokenStream,
    more: TokenStream,
) -> TokenStream {
    let (prepare, request) = region::request(directive, item, scope);
    let ((borrow, borrowed), name) = (borrow(&item.variable), hidden("request"));
    quote!({ #prepare let #name = #request; #borrow ::accrt::__private::#function(#borrowed, #name, #more) })
}

fn execute(directive: &Directive, scope: &mut Scope) -> TokenStream {
    let Directive { control, finalize, .. } = directive;
    let enqueue = enqueue(directive, scope);
    let each_array = |function: TokenStream, more: TokenStream| {
        let calls = directive.data.iter().map(|item| on_array(directive, item, scope, function.clone(), more.clone()));
        quote!(#enqueue #(#calls;)*)
    };
    let work = match directive.kind {
        Kind::EnterData => each_array(quote!(enter_data), quote!()),
        Kind::ExitData => each_array(quote!(exit_data), quote!(#finalize)),
        // Its clauses do their work as they open and close.
        Kind::Update => {
            let (mark, unconditional) = (scope.mark(), Directive { condition: None, ..directive.clone() });
            let clauses = region::open(&unconditional, scope, None);
            scope.restore(mark);
            quote!(#enqueue #clauses)
        }
        Kind::Wait => {
            let (own, awaited) = queues(control, scope);
            quote!((#own).wait_for(#awaited);)
        }
        _ => device_control(directive.kind, control, scope),
    };
    match &directive.condition {
        Some(condition) => {
            let (enabled, condition) = (hidden("enabled"), evaluate(scope, condition));
            quote!({ let #enabled: bool = #condition; if #enabled { #work } };)
        }
        None => quote!({ #work };),
    }
}

/// `init`, `shutdown` and `set`.
fn device_control(kind: Kind, control: &Control, scope: &Scope) -> TokenStream {
    let option = |value: Option<TokenStream>| {
        value.map_or(quote!(::core::option::Option::None), |value| quote!(::core::option::Option::Some(#value)))
    };
    let device_type = option(control.device_type.as_ref().map(|variant| quote!(::accrt::DeviceType::#variant)));
    let device_num = option(control.device_num.as_ref().map(|number| evaluate(scope, number)));
    let names_device = control.device_type.is_some() || control.device_num.is_some();
    let choose = names_device.then(|| quote!(::accrt::__private::choose_device(#device_type, #device_num);));
    match kind {
        Kind::Init => quote!(#choose ::accrt::init();),
        Kind::Shutdown => quote!(::accrt::__private::shutdown_device(#device_type, #device_num);),
        _ => {
            let set = |queue| call_with(scope, |span| quote_spanned!(span=> ::accrt::set_default_async), queue);
            let queue = control.default_async.iter().map(set);
            quote!(#choose #(#queue;)*)
        }
    }
}
