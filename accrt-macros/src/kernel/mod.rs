//! Takes a parallel loop through checking and translation to the expansion that launches it.

mod captures;
mod check;
mod defaults;
mod edges;
mod expand;
mod forms;
mod phases;
mod remainders;
mod views;

pub use expand::launch;

use crate::body::{self, names, updates};
use crate::directive::{Directive, HandWritten, ReductionItem, Schedule};
use crate::errors::{Errors, with_help};
use crate::nest::Nest;
use crate::path::{VariablePath, compact};
use crate::scope::{Scope, bound_names};
use crate::stray::Strays;
use crate::translate::{SlotSource, Translator, Usage, position};
use accrt_kernels::cuda::MAX_REDUCTIONS;
use accrt_kernels::ir::Options;
use accrt_kernels::reduction::{Reduction, ReductionOperator};
use accrt_kernels::syntax::{self, Role, Slot};
use captures::{Captured, Captures};
use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr};

/// A loop that has passed its checks.
pub struct Kernel {
    syntax: syntax::Loop,
    captures: Vec<Captured>,
    /// The fields of outer variables that the body plainly changes in place.
    written_fields: Vec<VariablePath>,
    /// The body in terms of the captures.
    body: Block,
    /// Gives the slots.
    probe: TokenStream,
    hand_written: Option<HandWritten>,
}

impl Kernel {
    /// Whether it is a field, for which the expansion does not run any `DerefMut` on the way.
    fn may_skip_deref_mut(&self, captured: &Captured) -> bool {
        captured.is_in_place()
            && captured.path.has_fields()
            && !self.written_fields.iter().any(|written| captured.path.holds(written))
    }
}

/// Why a loop became no kernel.
pub enum Failure {
    /// Errors have been reported.
    Refused,
    /// It was only to be tried in parallel, and each iteration needs this variable from the one before.
    Carries(String),
}

/// With `serial`, the nest is one iteration, which may write whatever it likes.
pub fn translate(
    function: &str,
    directive: &Directive,
    nest: &Nest,
    serial: bool,
    scope: &Scope,
    errors: &mut Errors,
) -> Result<Kernel, Failure> {
    let errors_before = errors.count();
    let mut body = nest.body.clone();
    let counters: Vec<_> = nest.headers.iter().flat_map(|header| bound_names(&header.pattern)).collect();
    let is_outer = |name: &str| {
        syn::parse_str(name).ok().and_then(|name| VariablePath::of(&name)).is_some_and(|path| scope.is_bound(&path))
    };
    let inner = body::prepare(&mut body, &counters, &is_outer, errors);
    Strays(errors).visit_block_mut(&mut body);
    let hygiene = crate::hygiene::checks(nest, &body, scope);

    let directives = || [directive].into_iter().chain(&nest.directives);
    let mut items: Vec<ReductionItem> = Vec::new();
    for item in directives().flat_map(|directive| &directive.reductions).chain(&inner.reductions) {
        if items.iter().all(|known| compact(&known.target) != compact(&item.target)) && !serial {
            items.push(item.clone());
        }
    }
    let privates: Vec<_> = directives()
        .flat_map(|directive| &directive.privates)
        .chain(&inner.privates)
        .filter(|_| !serial)
        .cloned()
        .collect();
    let trusted: Vec<_> =
        directives().flat_map(|directive| &directive.trusted).chain(&inner.trusted).cloned().collect();
    let auto = directive.schedule == Schedule::Auto;

    let mut shared = Vec::new();
    for path in names::assigned(&body, &counters) {
        let is_reduced = items.iter().any(|item| item.variable == path || item.companions.contains(&path));
        match () {
            () if is_reduced || privates.iter().any(|private| private.holds(&path)) => {}
            () if serial => shared.push(path),
            () if auto => items.push(find_reduction(&path, &body).ok_or(Failure::Carries(path.to_string()))?),
            () => errors.add(&path.expr, body::updated_by_every_iteration(&path)),
        }
    }
    if items.iter().map(|item| 1 + item.companions.len()).sum::<usize>() > MAX_REDUCTIONS {
        let problem = format!("this loop has more than {MAX_REDUCTIONS} reduction variables");
        errors.add_at(directive.span, with_help(problem, "reduce into an array, or split it into several loops"));
    }

    let changeable = if serial || auto { names::handed_over(&body, &counters) } else { Vec::new() };
    let varying = [names::changed(&body, &counters), changeable.clone()].concat();
    for item in
        items.iter().filter(|item| item.element().is_some_and(|subscript| names::reads_any(subscript, &varying)))
    {
        if auto {
            return Err(Failure::Carries(compact(&item.target)));
        }
        let problem = format!("the loop changes which element `{}` is", compact(&item.target));
        errors.add(&item.target, with_help(problem, format!("reduce into all of `{}`", item.variable)));
    }

    let mut captures = Captures::new(scope, counters);
    let mut subtracted = Vec::new();
    let reductions = reductions(&items, &mut body, &mut captures, &mut subtracted, errors);
    for private in privates {
        captures.add(private, Role::Private);
    }
    let changed = names::changed(&body, &captures.counters);
    let captures = captures.localise(&mut body, [&shared, &changeable], &trusted, errors);

    let is_in_place = |path: &VariablePath| captures.iter().any(|each| each.is_in_place() && each.path.holds(path));
    let written_fields = Vec::from_iter(changed.into_iter().filter(|path| path.has_fields() && is_in_place(path)));

    let hand_written = directive.hand_written.clone();
    if let Some((clause, total)) = hand_written.as_ref().zip(captures.iter().find(|each| each.role == Role::Partial)) {
        let problem = format!("a hand-written kernel has no way to give back `{}`", total.path);
        errors.add_at(clause.span, with_help(problem, "reduce into an element, as in `reduction(+: totals[0])`"));
    }

    let mut translator = Translator::new(inner.loops, errors);
    translator.captured = captures.iter().map(|captured| captured.variables.clone()).collect();
    let headers = nest.headers.iter().map(|header| {
        translator.enter_parallel_loop(header.label.as_ref(), !serial);
        let (pattern, ty) = (translator.pattern(&header.pattern, Usage::Binding), translator.slot(SlotSource::Given));
        syntax::Header { pattern, ty, stride: header.stride(), literal_count: header.literal_count() }
    });
    let headers = headers.collect();
    let described = captures.iter().map(|captured| captured.describe(translator.slot(SlotSource::Given))).collect();
    let mut probe = body.clone();
    let vector_length = directives().find_map(|directive| directive.vector_length).or(inner.vector_length);
    let syntax = syntax::Loop {
        function: function.to_string(),
        at: position(directive.span),
        options: Options { fast_math: directive.fast_math, vector_length, auto },
        headers,
        captures: described,
        reductions,
        body: translator.block(&mut probe),
    };
    let bindings = expand::probe_bindings(&captures);
    let once = expand::nest_once(nest, &probe, |_| quote!(0));
    let probe =
        translator.probe(quote!(#bindings #once #(::accrt::__private::subtractable(#subtracted);)* #(#hygiene)*));
    let (sources, elements) = (translator.slots.sources, translator.elements);
    // What follows would draw false conclusions from the stand-ins for refused expressions.
    if errors.count() == errors_before && !auto {
        check::refuse_what_is_certain(&syntax, &captures, &sources, &elements, errors);
    }
    if errors.count() == errors_before {
        Ok(Kernel { syntax, captures, written_fields, body, probe, hand_written })
    } else {
        Err(Failure::Refused)
    }
}

/// The reduction that a variable's updates amount to, if any.
fn find_reduction(variable: &VariablePath, body: &Block) -> Option<ReductionItem> {
    let item = |operator| ReductionItem {
        operator,
        target: variable.expr.clone(),
        variable: variable.clone(),
        companions: Vec::new(),
    };
    ReductionOperator::ALL
        .into_iter()
        .map(item)
        .find(|item| updates::of_local(item, body, &[]).is_ok_and(|(_, subtracts)| !subtracts))
}

/// Checks each item's updates, and makes captures for its variables.
fn reductions(
    items: &[ReductionItem],
    body: &mut Block,
    captures: &mut Captures,
    subtracted: &mut Vec<Expr>,
    errors: &mut Errors,
) -> Vec<Reduction<usize>> {
    let mut reductions = Vec::new();
    for item in items {
        let checked = if item.element().is_none() && captures.is_indexed(&item.variable, body) {
            updates::of_array(item, body)
                .map(|()| _ = captures.add(item.variable.undereferenced(), Role::ReducedArray(item.operator)))
        } else {
            updates::of_local(item, body, &captures.counters).map(
                |(Reduction { operator, wrapping, tie, .. }, subtracts)| {
                    updates::mark_conditional(item, body);
                    subtracted.extend(subtracts.then(|| item.target.clone()));
                    let declarations = item
                        .element()
                        .filter(|subscript| !captures.is_of_variables(subscript))
                        .and_then(|_| updates::declarations(item, body).map_err(|error| errors.push(error)).ok());
                    let variable = captures.add_reduced(item, declarations.unwrap_or_default());
                    let companions = item
                        .companions
                        .iter()
                        .map(|companion| captures.add(companion.clone(), Role::Partial))
                        .collect();
                    reductions.push(Reduction { variable, operator, wrapping, tie, companions, target: None });
                },
            )
        };
        checked.unwrap_or_else(|error| errors.push(error));
    }
    reductions
}

impl Captured {
    fn describe(&self, ty: Slot) -> syntax::Capture {
        syntax::Capture { name: self.name(), ty, role: self.role, mapped: self.mapped, trusted: self.trusted }
    }
}
