//! Expands a checked parallel loop into a launch.

use crate::host_use::{self, Position};
use crate::lower::{Capture, Lowered, SlotSource};
use crate::nest::{Header, Nest};
use crate::path::VariablePath;
use crate::region::hidden;
use crate::scope::Scope;
use accrt_kernels::ir::{Adaptor, Stride};
use proc_macro2::{Literal, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident};

pub fn slot(at: usize) -> Ident {
    hidden(format!("slot{at}"))
}

fn element(slot: usize) -> Ident {
    hidden(format!("element{slot}"))
}

fn range(depth: usize) -> Ident {
    hidden(format!("range{depth}"))
}

/// Follows the directive's clauses, which leave the value of its `if` in a local.
pub fn launch(nest: &Nest, lowered: Lowered, scope: &Scope) -> TokenStream {
    let ranges = nest.headers.iter().enumerate().map(|(depth, header)| evaluate_range(depth, header, scope));
    let steps = (0..nest.headers.len()).map(range);
    let probe = probe(nest, &lowered);
    let slots = bind_slots(&lowered);
    let tree = slot_tree(&(0..lowered.slots.len()).map(slot).collect::<Vec<_>>());

    let scalars = lowered.scalars.iter().enumerate().map(|(at, capture)| read_scalar(at, capture));
    let bits = (0..lowered.scalars.len()).map(|at| hidden(format!("bits{at}")));
    let (prepare, operands): (Vec<_>, Vec<_>) =
        (0..lowered.arrays.len()).map(|at| operand(&lowered, at, scope)).unzip();
    let reduced: Vec<_> = lowered.reductions.iter().map(|variable| &variable.expr).collect();
    let totals: Vec<_> = (0..reduced.len()).map(|at| hidden(format!("total{at}"))).collect();
    let (initial, results) = (list(&reduced), list(&totals));

    let iteration = iteration(nest, &lowered, scope);
    let source = source(&lowered);
    let [enabled, call, body] = ["enabled", "call", "body"].map(hidden);
    quote! {
        #(#ranges)*
        #probe
        #[allow(unused_imports)]
        use ::accrt::__private::NotReference as _;
        #(#scalars)*
        #slots
        #(#prepare)*
        let #body = ::accrt::__private::iteration(#initial, #iteration);
        let #call = ::accrt::__private::Call {
            enabled: #enabled,
            loops: [#(#steps.steps()),*],
            scalars: &[#(#bits),*],
            arrays: [#(#operands),*],
        };
        let #results = unsafe { ::accrt::__private::launch((#source, #tree), #call, #body) };
        #(#reduced = #totals;)*
    }
}

/// `(a, (b, ()))`
fn list(items: &[impl quote::ToTokens]) -> TokenStream {
    items.iter().rev().fold(quote!(()), |rest, item| quote!((#item, #rest)))
}

/// Balanced, since a long list would meet rustc's recursion limit.
fn slot_tree(slots: &[Ident]) -> TokenStream {
    match slots {
        [] => quote!(()),
        [only] => quote!(#only),
        _ => {
            let (left, right) = slots.split_at(slots.len() / 2);
            let (left, right) = (slot_tree(left), slot_tree(right));
            quote!((#left, #right))
        }
    }
}

fn evaluate_range(depth: usize, header: &Header, scope: &Scope) -> TokenStream {
    let (name, ends) = (range(depth), &header.range);
    let prepare = host_use::prepare(scope, &header.values, Position::Value);
    let adaptors = header.adaptors.iter().map(|adaptor| match adaptor {
        Adaptor::Rev => quote!(.rev()),
        Adaptor::StepBy(step) => quote_spanned!(step.span()=> .step_by(#step)),
    });
    let mut sequence = quote!(::accrt::__private::Sequence::over(#ends) #(#adaptors)*);
    if let Some(outer) = depth.checked_sub(1).map(range) {
        // The plain loop would not evaluate it, and `1..n - 1` may overflow.
        sequence = quote!(if #outer.is_empty() { ::accrt::__private::Sequence::empty() } else { #sequence });
    }
    quote!(#(#prepare)* let #name = #sequence;)
}

/// The nest around `body`, with each loop run once, at `position(depth)`.
fn nest_once(nest: &Nest, body: &Block, position: impl Fn(usize) -> TokenStream) -> TokenStream {
    nest.headers.iter().enumerate().rev().fold(quote!(#body), |inner, (depth, header)| {
        let (Header { label, pattern, .. }, range, position) = (header, range(depth), position(depth));
        let step = match header.stride() {
            Stride::Up => quote!(::core::option::Option::Some(1)),
            Stride::Down => quote!(::core::option::Option::Some(-1)),
            Stride::Any => quote!(::core::option::Option::None),
        };
        let inner = if depth + 1 == nest.headers.len() { inner } else { quote!({ #inner }) };
        quote!(#label for #pattern in #range.at(#position, #step) #inner)
    })
}

/// The copy of the loop that never runs. It uses the user's own variables, so rustc infers and borrows as it would.
fn probe(nest: &Nest, lowered: &Lowered) -> TokenStream {
    let tags = lowered.slots.iter().enumerate().filter(|(_, source)| matches!(source, SlotSource::Tag));
    let tags = tags.map(|(at, _)| slot(at));
    let body = nest_once(nest, &lowered.probe, |_| quote!(0));
    let subtracted =
        lowered.subtracted.iter().map(|VariablePath { expr, .. }| quote!(::accrt::__private::subtractable(#expr);));
    quote! {
        #(let #tags = ::accrt::__private::Typed::unknown();)*
        if false {
            #body
            #(#subtracted)*
        }
    }
}

/// At the span of its slot, so that rustc reports a wrong type once.
fn read_scalar(at: usize, capture: &Capture) -> TokenStream {
    let (value, [scalar, bits]) = (capture.value(), ["scalar", "bits"].map(|role| hidden(format!("{role}{at}"))));
    let read = quote_spanned!(value.span()=> ::accrt::__private::with_bits(&#value));
    quote!(let (#scalar, #bits) = #read;)
}

fn bind_slots(lowered: &Lowered) -> TokenStream {
    let bind = |(at, source): (usize, &SlotSource)| {
        let value = match source {
            SlotSource::Tag => return None,
            SlotSource::Counter(depth) => {
                let range = range(*depth);
                quote!(#range.item())
            }
            SlotSource::Value(expr) => quote_spanned!(expr.span()=> ::accrt::__private::type_of(&#expr)),
            SlotSource::Elements(expr) => {
                let (element, name) = (element(at), slot(at));
                let both = quote_spanned!(expr.span()=> ::accrt::__private::Operand::element(&#expr));
                return Some(quote!(let (#element, #name) = #both;));
            }
            SlotSource::Constant(path) => {
                quote_spanned!(path.span()=> ::accrt::__private::constant(|| const { #path }))
            }
        };
        let name = slot(at);
        Some(quote!(let #name = #value;))
    };
    lowered.slots.iter().enumerate().filter_map(bind).collect()
}

/// The statements that must come first, and the operand.
fn operand(lowered: &Lowered, at: usize, scope: &Scope) -> (TokenStream, TokenStream) {
    let variable = &lowered.arrays[at];
    let expr = &variable.expr;
    let operand = match lowered.kernel.arrays[at].written {
        true => {
            let method = Ident::new("__accrt_write", expr.span());
            quote!({
                use ::accrt::__private::Writable as _;
                (#expr).#method()
            })
        }
        false => quote_spanned!(expr.span()=> ::accrt::__private::Operand::read(&#expr)),
    };
    let (prepare, guard) = host_use::guard_or_release(scope, variable);
    let borrowed = hidden("operand");
    (prepare, quote!({ let #borrowed = #operand; unsafe { #borrowed.detach(#guard) } }))
}

/// The closure that the host and the emulated device run.
fn iteration(nest: &Nest, lowered: &Lowered, scope: &Scope) -> TokenStream {
    let mut body = lowered.body.clone();
    Localise(lowered).visit_block_mut(&mut body);
    let [raw, at] = ["views", "at"].map(hidden);
    let views = lowered.kernel.arrays.iter().enumerate().map(|(index, array)| {
        let (name, element, rank) = (view(lowered, index), element(array.element.0), array.rank);
        quote!(let mut #name = unsafe { ::accrt::__private::View::<_, #rank>::new(#raw[#index], #element) };)
    });
    // A variable that is a reference is shadowed by its number, since the closure may borrow nothing.
    let copies = lowered.scalars.iter().enumerate().filter_map(|(at, capture)| {
        let (path, scalar) = (capture.path(), hidden(format!("scalar{at}")));
        let name = path.root.path.get_ident().filter(|name| *name != "self" && scope.is_bound(path))?;
        (capture.is(path) && !path.has_fields()).then(|| quote!(let #name = #scalar;))
    });
    let partials: Vec<_> = (0..lowered.reductions.len()).map(|at| partial(&lowered.reductions[at], at)).collect();
    let (pattern, result) = (list(&partials.iter().map(|name| quote!(mut #name)).collect::<Vec<_>>()), list(&partials));
    let once = nest_once(nest, &body, |depth| quote!(#at[#depth]));
    let (arrays, loops) = (lowered.arrays.len(), nest.headers.len());
    quote! {
        #[inline(always)]
        #[allow(unused, clippy::all, clippy::pedantic)]
        move |#raw: [::accrt::__private::RawView; #arrays], #at: [::core::primitive::u64; #loops], #pattern| {
            #(#copies)*
            #(#views)*
            #once
            #result
        }
    }
}

/// With the hygiene of the user's own name, so that rustc's errors in the two copies of the body are equal, and merge.
fn view(lowered: &Lowered, at: usize) -> Ident {
    Ident::new(&format!("__accrt_array{at}"), lowered.arrays[at].root.span())
}

/// A plain variable keeps its name in the closure, where a debugger shows it.
fn partial(variable: &VariablePath, at: usize) -> Ident {
    match variable.root.path.get_ident() {
        Some(name) if variable.is_bare() => name.clone(),
        _ => hidden(format!("partial{at}")),
    }
}

/// Replaces arrays by views, and fields and lengths by the copies that the closure holds.
struct Localise<'a>(&'a Lowered);

impl VisitMut for Localise<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let local = |name: Ident, like: &Expr| -> Expr {
            let name = Ident::new(&name.to_string(), name.span().located_at(like.span()));
            syn::parse_quote!(#name)
        };
        if let Some(capture) = Capture::of(expr).filter(|capture| !capture.is_bare()) {
            let reduced = self.0.reductions.iter().position(|variable| capture.is(variable));
            let name = match (reduced, self.0.scalars.iter().position(|scalar| *scalar == capture)) {
                (Some(at), _) => partial(&self.0.reductions[at], at),
                (None, at) => hidden(format!("scalar{}", at.expect("lowering captured it"))),
            };
            *expr = local(name, expr);
        } else if let Expr::Index(element) = expr {
            let array = self.0.arrays.iter().position(|array| Some(array) == VariablePath::of(&element.expr).as_ref());
            *element.expr = local(view(self.0, array.expect("lowering captured it")), &element.expr);
            self.visit_expr_mut(&mut element.index);
        } else {
            visit_mut::visit_expr_mut(self, expr);
        }
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
}

/// A value of a type that carries the IR.
fn source(lowered: &Lowered) -> TokenStream {
    let ir = Literal::byte_string(&lowered.kernel.to_bytes());
    quote!({
        struct Loop;
        impl ::accrt::__private::Source for Loop {
            const IR: &'static [::core::primitive::u8] = #ir;
            const FILE: &'static ::core::primitive::str = ::core::file!();
            const OVERFLOW_CHECKS: ::core::primitive::bool = ::core::cfg!(debug_assertions);

            fn instances() -> &'static ::accrt::__private::Instances {
                static INSTANCES: ::accrt::__private::Instances = ::accrt::__private::Instances::new();
                &INSTANCES
            }
        }
        Loop
    })
}
