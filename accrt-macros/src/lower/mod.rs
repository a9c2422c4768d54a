//! Checks a parallel loop and lowers it to IR. The same walk tags the copy from which rustc infers the types.

mod assertions;
mod capture;
mod collapse;
mod control;
mod hygiene;
mod reduction;
mod value;

pub use capture::Capture;

use crate::directive::Directive;
use crate::errors::{Errors, with_help};
use crate::nest::{Header, Nest};
use crate::path::VariablePath;
use crate::scope::Scope;
use accrt_kernels::cuda::{MAX_ARRAYS, MAX_REDUCTIONS, MAX_SCALARS};
use accrt_kernels::footprint::{Accesses, Objection};
use accrt_kernels::ir::{ExprId, ExprKind, Kernel, Label, ParallelLoop, Reduction, Slot, Variable, VariableId};
use proc_macro2::Span;
use quote::ToTokens;
use std::collections::HashMap;
use std::fmt::Display;
use syn::{Block, Expr};

/// Takes the place of an expression that was refused.
const STAND_IN: ExprKind = ExprKind::Block { statements: Vec::new(), value: None };

pub struct Lowered {
    pub kernel: Kernel,
    /// The body, with `assert!` and its like spelt as `if` and `panic!`.
    pub body: Block,
    /// The same with its tags.
    pub probe: Block,
    pub slots: Vec<SlotSource>,
    /// These three are in the kernel's order.
    pub scalars: Vec<Capture>,
    pub arrays: Vec<VariablePath>,
    pub reductions: Vec<VariablePath>,
    /// The reduction variables that the loop subtracts from.
    pub subtracted: Vec<VariablePath>,
}

/// Where the expansion gets a slot's type from.
pub enum SlotSource {
    Tag,
    Counter(usize),
    Value(Expr),
    Elements(Expr),
    Constant(Expr),
}

/// The first and last tokens of an expression, which is as much of a span as stable Rust can keep.
#[derive(Clone, Copy)]
struct Extent(Span, Span);

impl Extent {
    fn of(tokens: impl ToTokens) -> Extent {
        let mut spans = tokens.into_token_stream().into_iter().map(|token| token.span());
        let first = spans.next().unwrap_or_else(Span::call_site);
        Extent(first, spans.last().unwrap_or(first))
    }

    fn error(self, message: impl Display) -> syn::Error {
        let ends = [self.0, self.1].map(|span| syn::Ident::new("_", span));
        syn::Error::new_spanned(quote::quote!(#(#ends)*), message)
    }
}

struct Lowerer<'a> {
    out: Lowered,
    outside: &'a Scope,
    errors: &'a mut Errors,
    /// One for each expression of the kernel.
    extents: Vec<Extent>,
    /// The variables bound inside the loop that are in scope, innermost last.
    locals: Vec<VariableId>,
    /// The loops around the current expression, innermost last. Collapsed loops but the innermost have no label.
    loops: Vec<(Option<syn::Lifetime>, Option<Label>)>,
    labels: usize,
    /// Casts to one type share a slot, and so do uses of one constant, so that equal expressions print alike.
    shared_slots: HashMap<String, Slot>,
}

/// `None` if anything is refused.
pub fn lower(
    function: &str,
    directive: &Directive,
    nest: &Nest,
    outside: &Scope,
    errors: &mut Errors,
) -> Option<Lowered> {
    let errors_before = errors.count();
    let mut body = nest.body.clone();
    assertions::spell_out(&mut body);
    let mut lowerer = Lowerer::new(function, directive.span, &body, outside, errors);
    lowerer.declare_reductions(directive);
    nest.headers.iter().enumerate().for_each(|(depth, header)| lowerer.declare_loop(nest, depth, header));
    lowerer.out.kernel.body = lowerer.body(&mut body);
    body.stmts.splice(..0, hygiene::checks(nest, &lowerer.out.body, outside));
    lowerer.out.probe = body;
    lowerer.check_collapse(nest);
    lowerer.check_limits(directive.span);
    // What follows would draw false conclusions from the stand-ins for refused expressions.
    if lowerer.errors.count() == errors_before {
        lowerer.check_reductions();
        lowerer.check_independence();
    }
    (lowerer.errors.count() == errors_before).then_some(lowerer.out)
}

impl<'a> Lowerer<'a> {
    fn new(function: &str, span: Span, body: &Block, outside: &'a Scope, errors: &'a mut Errors) -> Self {
        let out = Lowered {
            kernel: Kernel { function: function.to_string(), line: span.start().line as u32, ..Kernel::default() },
            body: body.clone(),
            probe: Block { brace_token: body.brace_token, stmts: Vec::new() },
            slots: Vec::new(),
            scalars: Vec::new(),
            arrays: Vec::new(),
            reductions: Vec::new(),
            subtracted: Vec::new(),
        };
        let shared_slots = HashMap::new();
        Lowerer { out, outside, errors, extents: vec![], locals: vec![], loops: vec![], labels: 0, shared_slots }
    }

    fn push(&mut self, kind: ExprKind, extent: Extent) -> ExprId {
        self.extents.push(extent);
        self.out.kernel.push(kind, extent.0.start().line as u32)
    }

    /// Reports an expression, and gives a stand-in for it.
    fn refuse(&mut self, extent: Extent, problem: impl Display, mend: impl Display) -> ExprKind {
        self.errors.push(extent.error(with_help(problem, mend)));
        STAND_IN
    }

    fn slot(&mut self, source: SlotSource) -> Slot {
        self.out.slots.push(source);
        Slot(self.out.slots.len() - 1)
    }

    fn variable(&mut self, name: String, ty: Option<Slot>) -> VariableId {
        self.out.kernel.variables.push(Variable { name, ty, assigned: false });
        VariableId(self.out.kernel.variables.len() - 1)
    }

    fn declare_reductions(&mut self, directive: &Directive) {
        for (operator, path) in &directive.reductions {
            let ty = self.slot(SlotSource::Value(path.expr.clone()));
            let variable = self.variable(path.to_string(), Some(ty));
            self.out.kernel.reductions.push(Reduction { variable, operator: *operator, wrapping: false });
            self.out.reductions.push(path.clone());
        }
    }

    fn declare_loop(&mut self, nest: &Nest, depth: usize, header: &Header) {
        let ty = self.slot(SlotSource::Counter(depth));
        let variable = self.declare(&header.pattern, Some(ty));
        self.bind(variable);
        let parallel = ParallelLoop { variable, stride: header.stride(), literal_count: header.literal_count() };
        self.out.kernel.loops.push(parallel);
        let label = (depth + 1 == nest.headers.len()).then_some(Label::PARALLEL);
        self.loops.push((header.label.as_ref().map(|label| label.name.clone()), label));
    }

    fn check_limits(&mut self, span: Span) {
        let Lowered { scalars, arrays, reductions, .. } = &self.out;
        let counts = [
            ("outer numbers", scalars.len(), MAX_SCALARS),
            ("arrays", arrays.len(), MAX_ARRAYS),
            ("reductions", reductions.len(), MAX_REDUCTIONS),
        ];
        for (what, count, most) in counts.into_iter().filter(|(_, count, most)| count > most) {
            let problem = format!("this loop uses {count} {what}, and the limit is {most}");
            self.errors.add_at(span, with_help(problem, "split it into several loops"));
        }
    }

    fn check_independence(&mut self) {
        let kernel = &self.out.kernel;
        for objection in Accesses::trace(kernel).objections(kernel) {
            let (access, problem, mend) = match objection {
                Objection::NotAffine { array, access } => (
                    access,
                    format!("cannot prove that no other iteration writes this element of `{}`", kernel[array].name),
                    "subscript an array that the loop writes with sums and multiples of loop variables, such as `j * n + i`",
                ),
                Objection::SameElement { array, access, depth } => (
                    access,
                    format!(
                        "every iteration over `{}` writes the same element of `{}`",
                        kernel[kernel.loops[depth].variable].name, kernel[array].name
                    ),
                    "use a `reduction` into a variable, or run that loop in sequence",
                ),
                Objection::Neighbour { array, access } => (
                    access,
                    format!(
                        "each iteration uses an element of `{}` that the iteration next to it writes",
                        kernel[array].name
                    ),
                    "write to a second array, and swap the two after the loop",
                ),
            };
            self.errors.push(self.extents[access.0].error(with_help(problem, mend)));
        }
    }
}
