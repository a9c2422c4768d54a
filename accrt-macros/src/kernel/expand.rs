//! Expands a checked parallel loop into a launch.
//!
//! The body appears three times. As written, it never runs, and gives rustc the user's own types, borrows and lints.
//! The probe never runs either. The third copy is the closure that the host and the emulated device run.

use super::Kernel;
use super::captures::{Captured, reference};
use super::forms::{self, Forms};
use super::views::{self, View};
use crate::body::Runnable;
use crate::errors::Unlinted;
use crate::host_use::{self, Position};
use crate::nest::{Header, Nest};
use crate::path::mentions;
use crate::region::{hidden, is_indirect, reclaim, used_at};
use crate::scope::Scope;
use crate::stray::Forget;
use crate::translate::{as_capture, slot_name};
use accrt_kernels::ir::{Adaptor, Stride};
use accrt_kernels::syntax::{self, Role};
use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use std::collections::BTreeSet;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident};

fn numbered(role: &str, at: usize) -> Ident {
    hidden(format!("{role}{at}"))
}

/// Follows the directive's clauses, which leave the value of its `if` in a local.
pub fn launch(mut written: Expr, nest: &Nest, kernel: &Kernel, scope: &Scope) -> TokenStream {
    Forget.visit_expr_mut(&mut written);
    let Kernel { syntax, captures, probe, .. } = kernel;
    let ranges = nest.headers.iter().zip(&syntax.headers).enumerate().map(|(depth, (header, described))| {
        let (evaluate, slot, range) =
            (evaluate_range(depth, header, scope), slot_name(described.ty), numbered("range", depth));
        quote!(#evaluate let #slot = #range.item();)
    });
    let steps = (0..nest.headers.len()).map(|depth| numbered("range", depth));
    let holds =
        captures.iter().enumerate().map(|(at, captured)| hold(at, captured, slot_name(syntax.captures[at].ty), scope));
    let held = (0..captures.len()).map(|at| numbered("held", at));
    let defaults = super::defaults::check(captures, |at| numbered("held", at), scope);
    let (reclaim, guards) = guards(captures, scope);
    let written_fields = kernel.written_fields.iter().map(|field| &field.expr);

    let partials = partials(syntax);
    let initial = partials.iter().map(|at| match captures[*at].element {
        Some(_) => {
            let typed = numbered("typed", *at);
            quote!(#typed.sample())
        }
        None => captures[*at].path.expr.to_token_stream(),
    });
    let totals: Vec<_> = partials.iter().map(|at| numbered("total", *at)).collect();
    let stores = partials.iter().zip(&totals).map(|(at, total)| match &captures[*at] {
        Captured { element: Some(_), .. } => quote!(let _ = #total;),
        Captured { path, .. } => {
            let place = &path.expr;
            quote!(#place = #total;)
        }
    });
    let (iteration, forms) = iteration(nest, kernel, scope);
    let (initial, results, source) = (list(&Vec::from_iter(initial)), list(&totals), source(syntax, forms));
    // Lest rustc say that the values are never read.
    let assigned = captures
        .iter()
        .filter(|captured| !matches!(captured.role, Role::Plain | Role::Changeable) && captured.element.is_none())
        .map(|captured| &captured.path.expr);
    let [enabled, call, body, seeds, slots] = ["enabled", "call", "body", "seeds", "slots"].map(hidden);
    let (clause, described) = (hidden("hand_written"), hidden("source"));
    let refusals = captures.iter().enumerate().filter(|(_, captured)| kernel.may_skip_deref_mut(captured)).map(
        |(at, Captured { path, declarations, .. })| {
            let (is_indirect, name) =
                (scope.outside_closures(path, declarations.around(is_indirect(path))), path.to_string());
            quote!(if #is_indirect { ::accrt::__private::refuse_if_written((&#described, #slots), #at, #name) })
        },
    );
    let (evaluate_clause, hand_written) = match &kernel.hand_written {
        Some(written) => (written.evaluate(&clause, scope), quote!(::core::option::Option::Some(&#clause))),
        None => (TokenStream::new(), quote!(::core::option::Option::None)),
    };
    quote! {
        // It diverges so that what it moves, such as a range, is still there afterwards.
        #[allow(unreachable_code, clippy::needless_range_loop, clippy::manual_memcpy)]
        if false {
            #written
            #(let _ = &#assigned;)*
            ::core::unreachable!();
        }
        #(#ranges)*
        #evaluate_clause
        #[allow(unused_imports)]
        use ::accrt::__private::{Direct as _, Written as _, WrittenThrough as _};
        #((#written_fields).__accrt_reach_mutably();)*
        #reclaim
        #(#holds)*
        #defaults
        let #slots = #probe;
        let #described = #source;
        #(#refusals)*
        let #seeds = #initial;
        let #body = ::accrt::__private::per_block(#iteration);
        let #call = ::accrt::__private::Call {
            enabled: #enabled,
            loops: [#(#steps.steps()),*],
            captures: [#(#held.address()),*],
            guards: &[#(&#guards),*],
            hand_written: #hand_written,
        };
        let #results = unsafe { ::accrt::__private::launch((#described, #slots), #call, #seeds, #body) };
        #(#stores)*
    }
}

/// The captures that are partial results, in the kernel's order.
fn partials(syntax: &syntax::Loop) -> Vec<usize> {
    syntax.reductions.iter().flat_map(|reduction| reduction.members()).copied().collect()
}

/// `(a, (b, ()))`
fn list(items: &[impl ToTokens]) -> TokenStream {
    items.iter().rev().fold(quote!(()), |rest, item| quote!((#item, #rest)))
}

fn evaluate_range(depth: usize, header: &Header, scope: &Scope) -> TokenStream {
    let (name, ends, locals) = (numbered("range", depth), &header.range, &header.locals);
    let prepare = host_use::prepare(scope, &header.values, Position::Value);
    let adaptors = header.adaptors.iter().map(|adaptor| match adaptor {
        Adaptor::Rev => quote!(.rev()),
        Adaptor::StepBy(step) => quote_spanned!(step.span()=> .step_by(#step)),
    });
    let mut sequence = quote!(::accrt::__private::Sequence::over(#ends) #(#adaptors)*);
    if let Some(outer) = depth.checked_sub(1).map(|outer| numbered("range", outer)) {
        // The plain loop would not evaluate it, and `1..n - 1` may overflow.
        sequence = quote!(if #outer.is_empty() { ::accrt::__private::Sequence::empty() } else { #sequence });
    }
    quote!(#(#prepare)* #(let #locals;)* #[allow(unused_parens)] let #name = #sequence;)
}

/// Takes a capture's address and type, without borrowing it: the loop as written has shown what it may do.
fn hold(at: usize, captured: &Captured, slot: Ident, scope: &Scope) -> TokenStream {
    let (held, typed, place, span) =
        (numbered("held", at), numbered("typed", at), &captured.path.expr, captured.path.expr.span());
    let address = match &captured.initial {
        Some(subscript) => {
            let prepare = host_use::prepare(scope, subscript, Position::Value);
            let subscript = captured.declarations.around(subscript.to_token_stream());
            quote!(#(#prepare)* let #place: ::core::primitive::usize = #subscript; let #held = &raw const #place;)
        }
        None => {
            let borrow = if captured.may_be_constant { quote!(&) } else { quote!(&raw const) };
            let address = captured.declarations.around(quote!(#borrow #place));
            quote!(let #held = #address;)
        }
    };
    let method = Ident::new(if captured.element.is_some() { "element" } else { "typed" }, span);
    let checked = used_at(span, &typed, |typed| quote_spanned!(span=> ::accrt::__private::checked(#typed)));
    quote!(#address let #held = unsafe { ::accrt::__private::Place::new(#held).hold() }; let #typed = #held.#method(); let #slot = #checked;)
}

/// Ends the loans of the mapped variables that the loop captures, and gives their guards.
fn guards(captures: &[Captured], scope: &Scope) -> (TokenStream, Vec<Ident>) {
    let (mut statements, mut guards) = (TokenStream::new(), Vec::new());
    for mapping in scope.mappings().iter().filter(|mapping| scope.is_visible(mapping)) {
        let (guard, variable) = (&mapping.guard, &mapping.variable);
        let line = variable.expr.span().start().line as u32;
        if !captures.iter().any(|captured| captured.path.overlaps(variable)) {
            // A device finds the variable by address under any path, and the host does not.
            if captures.iter().any(|captured| captured.path.shares_root(variable)) {
                let enabled = hidden("enabled");
                statements.extend(quote!(if !#enabled && !#guard.has_one_path() { #guard.lend(#line) }));
            }
            continue;
        }
        if !scope.is_certain(mapping)
            || captures.iter().any(|captured| captured.role == Role::Private && captured.path.holds(variable))
        {
            // A macro may have rebound the name, or the host is about to copy the variable.
            statements.extend(quote!(#guard.lend(#line);));
            scope.note_reads(|parameter| parameter.variable.overlaps(variable));
        } else if scope.guard(variable) == Some(guard) {
            statements.extend(reclaim(variable, guard));
            guards.push(guard.clone());
        }
    }
    (statements, guards)
}

/// The nest around `body`, with each loop run once, at `position(depth)`.
pub fn nest_once(nest: &Nest, body: &Block, position: impl Fn(usize) -> TokenStream) -> TokenStream {
    nest.headers.iter().enumerate().rev().fold(quote!(#body), |inner, (depth, header)| {
        let (Header { label, pattern, .. }, range, position) = (header, numbered("range", depth), position(depth));
        let step = match header.stride() {
            Stride::Up => quote!(::core::option::Option::Some(1)),
            Stride::Down => quote!(::core::option::Option::Some(-1)),
            Stride::Any => quote!(::core::option::Option::None),
        };
        let inner = if depth + 1 == nest.headers.len() { inner } else { quote!({ #inner }) };
        quote!(#label for #pattern in #range.at(#position, #step) #inner)
    })
}

pub fn probe_bindings(captures: &[Captured]) -> TokenStream {
    let bind = |at| {
        let (name, typed) = (reference(at, Span::call_site()), numbered("typed", at));
        quote!(let #name = #typed.place();)
    };
    (0..captures.len()).map(bind).collect()
}

/// A closure that loads the captures once for a block of iterations, and gives the closure for one iteration.
fn iteration(nest: &Nest, kernel: &Kernel, scope: &Scope) -> (TokenStream, Forms) {
    let mut body = kernel.body.clone();
    let views = views::use_in(&mut body, &kernel.captures);
    MarkWinners(&kernel.syntax).visit_block_mut(&mut body);
    LendToClosures(kernel.captures.len()).visit_block_mut(&mut body);
    Runnable.visit_block_mut(&mut body);
    let forms = forms::speed_up(&mut body, nest, kernel);
    let [addresses, is_proved, at, seeds, phase] = ["addresses", "is_proved", "at", "seeds", "phase"].map(hidden);
    let (mut per_block, mut per_iteration) = (TokenStream::new(), TokenStream::new());
    for (position, captured) in kernel.captures.iter().enumerate() {
        let [local, typed, partial] = ["local", "typed", "partial"].map(|role| numbered(role, position));
        let (name, in_place) =
            (reference(position, Span::call_site()), matches!(captured.role, Role::Shared | Role::Changeable));
        if matches!(captured.role, Role::Partial | Role::PartialOfElement { .. }) {
            per_iteration.extend(quote!(let #name = &mut #partial;));
            continue;
        }
        let (slot, span) = (slot_name(kernel.syntax.captures[position].ty), captured.path.expr.span());
        per_block.extend(quote!(let mut #local = unsafe { ::accrt::__private::Local::<_, _, #in_place>::new((#typed, #slot), #addresses[#position]) };));
        per_iteration.extend(quote!(let #name = #local.get();));
        if captured.role == Role::Private {
            let copy =
                used_at(span, &name, |original| quote_spanned!(span=> ::accrt::__private::Private::copy(#original)));
            per_iteration.extend(quote!(let #name = &mut #copy;));
        } else if captured.rank.is_some() {
            let of = used_at(
                span,
                quote!(#local.get()),
                |variable| quote_spanned!(span=> ::accrt::__private::view(#variable, #is_proved)),
            );
            let whole = View::of(position).of_block();
            per_block.extend(quote!(let #whole = unsafe { #of };));
            let used = views.iter().copied().filter(|view| view.capture == position);
            for view in BTreeSet::from_iter(used.chain([View::of(position)])) {
                let (own, of_block) = (view.name(), view.of_block());
                per_block.extend(view.row.map(
                    |row| quote!(let #of_block = unsafe { use ::accrt::__private::NoRows as _; #whole.row(#row) };),
                ));
                per_iteration.extend(quote!(let mut #own = unsafe { #of_block.of(&raw mut *#name) };));
            }
        }
    }
    per_block.extend(forms.per_block(|position| numbered("local", position)));
    per_iteration.extend((0..kernel.captures.len()).filter_map(|position| for_debuggers(position, kernel, scope)));
    let partials: Vec<_> = partials(&kernel.syntax).into_iter().map(|at| numbered("partial", at)).collect();
    let (pattern, result) = (list(&Vec::from_iter(partials.iter().map(|name| quote!(mut #name)))), list(&partials));
    let (once, captures, loops) =
        (nest_once(nest, &body, |depth| quote!(#at[#depth])), kernel.captures.len(), nest.headers.len());
    let closure = quote! {
        #[inline(always)]
        #Unlinted
        move |#addresses: [::accrt::__private::Address; #captures], #is_proved: ::core::primitive::bool| {
            #per_block
            ::accrt::__private::per_iteration(#seeds, #[inline(always)] move |#at: [::core::primitive::u64; #loops], #pattern, #phase: &mut ::accrt::__private::Phase| {
                #per_iteration
                #once
                #result
            })
        }
    };
    (closure, forms)
}

/// A local under the capture's own name, which the body does not see. `self.dt` becomes `self__dt`,
/// which unlike `self_dt` is no likely name for a constant that it would clash with.
fn for_debuggers(position: usize, kernel: &Kernel, scope: &Scope) -> Option<TokenStream> {
    let captured = Some(&kernel.captures[position]).filter(|captured| scope.is_certainly_variable(&captured.path))?;
    let name = captured.path.to_string().replace('.', "__").replace(['*', '(', ')'], "");
    let mut name: Ident = syn::parse_str(&name).or_else(|_| syn::parse_str(&format!("{name}_"))).ok()?;
    name.set_span(Span::mixed_site());
    let (variable, view) = (reference(position, Span::call_site()), View::of(position).name());
    let slot = slot_name(kernel.syntax.captures[position].ty);
    let value = match captured.role {
        _ if captured.rank.is_some() && !captured.is_copied() => quote!(#view.shown()),
        Role::Plain => quote!(unsafe { ::accrt::__private::shown(#slot, &raw const *#variable) }),
        _ => quote!(&raw const *#variable),
    };
    Some(quote!(#[cfg(debug_assertions)] let #name = #value;))
}

/// Each of this many captures is reached through a `&mut`, which a `move` closure would take for good.
struct LendToClosures(usize);

impl VisitMut for LendToClosures {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if matches!(expr, Expr::Closure(closure) if closure.capture.is_some()) {
            let names = (0..self.0).map(|at| reference(at, Span::call_site()));
            let used: Vec<_> = names.filter(|name| mentions(expr.to_token_stream(), &name.to_string()) > 0).collect();
            *expr = syn::parse_quote!({ #(let #used = &*#used;)* #expr });
        }
    }
}

/// Lets the host tell a block that tied, and so wins under `>=`, from one that never set the companions.
struct MarkWinners<'a>(&'a syntax::Loop);

impl VisitMut for MarkWinners<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let is_companion =
            |at| self.0.reductions.iter().position(|reduction| reduction.companions.first() == Some(&at));
        match as_capture(expr).and_then(|(at, _)| is_companion(at)) {
            Some(reduction) => *expr = syn::parse_quote!((*::accrt::__private::winning(#reduction, &mut #expr))),
            None => visit_mut::visit_expr_mut(self, expr),
        }
    }
}

/// A value of a type that carries the syntax.
fn source(syntax: &syntax::Loop, Forms { has_phases, row, .. }: Forms) -> TokenStream {
    let bytes = Literal::byte_string(&syntax::to_bytes(syntax));
    quote!({
        struct Loop;
        impl ::accrt::__private::Source for Loop {
            const SYNTAX: &'static [::core::primitive::u8] = #bytes;
            const FILE: &'static ::core::primitive::str = ::core::file!();
            const OVERFLOW_CHECKS: ::core::primitive::bool = ::core::cfg!(debug_assertions);
            const HAS_PHASES: ::core::primitive::bool = #has_phases && !::core::cfg!(debug_assertions);
            const ROW: ::accrt::__private::Row =
                if ::core::cfg!(debug_assertions) { ::accrt::__private::Row::Uniform } else { ::accrt::__private::Row::#row };

            fn instances() -> &'static ::accrt::__private::Instances {
                static INSTANCES: ::accrt::__private::Instances = ::accrt::__private::Instances::new();
                &INSTANCES
            }
        }
        Loop
    })
}
