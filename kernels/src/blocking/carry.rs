//! Lets a box stencil work on each plane when it arrives, and carry the partial results to the turns that need them.
//!
//! A thread then fetches its neighbours' values once, and not once for each plane of the box. Every operation keeps its
//! operands, so no bit changes.

use super::grid::{Z, intern};
use super::pipeline::{Pipeline, Signal, Tap, Work};
use super::stencil::{Input, Output, Stencil};
use super::terms::{Head, Terms, Value};
use crate::Type;
use crate::ir::{ExprId, ExprKind, Place, VariableId};
use std::collections::HashMap;

struct Rewriter<'a> {
    terms: &'a Terms,
    /// Its outputs are the original's, and then one for each carried term.
    stencil: Stencil,
    statements: Vec<ExprId>,
    computed: HashMap<Value, VariableId>,
    carried: Vec<usize>,
    /// For each input that an earlier turn gave, the position of that output.
    recalled: Vec<Option<usize>>,
}

impl Pipeline {
    /// `None` if no stencil has anything to gain.
    pub(super) fn carrying(&self) -> Option<Pipeline> {
        let mut pipeline = self.clone();
        for node in &mut pipeline.nodes {
            let Work::Apply { stencil: at } = node.work else { continue };
            let beside = || node.taps.iter().filter(|tap| tap.offset[1..] != [0, 0]);
            let is_box = beside()
                .any(|tap| beside().any(|other| tap.signal == other.signal && tap.offset[Z] != other.offset[Z]));
            let original = &self.run.stencils[at];
            let Some(terms) = is_box.then(|| Terms::of(original)).flatten() else { continue };
            let Rewriter { stencil, recalled, .. } = Rewriter::run(original, &terms);

            for carry in &stencil.outputs[original.outputs.len()..] {
                node.signals.push(pipeline.signals.len());
                pipeline
                    .signals
                    .push(Signal { ty: stencil.kernel[carry.variable].ty, ..self.signals[node.signals[0]] });
            }
            // A stencil takes all of a field from one signal.
            let olds = original.outputs.iter().filter(|output| output.needs_old).map(|output| output.slot);
            let slots = original.inputs.iter().map(|input| input.slot).chain(olds);
            let fields = HashMap::<_, _>::from_iter(slots.zip(node.taps.iter().map(|tap| tap.signal)));
            let tap = |(input, output): (&Input, Option<usize>)| Tap {
                signal: output.map_or_else(|| fields[&input.slot], |output| node.signals[output]),
                offset: input.offset,
            };
            node.taps = stencil.inputs.iter().zip(recalled).map(tap).collect();
            pipeline.rewritten.insert(at, stencil);
        }
        (pipeline.signals.len() > self.signals.len()).then_some(pipeline)
    }
}

impl<'a> Rewriter<'a> {
    fn run(original: &Stencil, terms: &'a Terms) -> Rewriter<'a> {
        let stencil = Stencil { inputs: Vec::new(), ..original.clone() };
        let (statements, computed, carried, recalled) = Default::default();
        let mut rewriter = Rewriter { terms, stencil, statements, computed, carried, recalled };
        let mut at = 0;
        while let Some(output) = rewriter.stencil.outputs.get_mut(at) {
            output.needs_old = false;
            let place = Place::Variable(output.variable);
            let carried = || Value { term: rewriter.carried[at - terms.outputs.len()], age: 0 };
            let value = rewriter.read(terms.outputs.get(at).copied().unwrap_or_else(carried));
            rewriter.state(ExprKind::Assign { place, value });
            at += 1;
        }
        let body = ExprKind::Block { statements: std::mem::take(&mut rewriter.statements), value: None };
        rewriter.stencil.kernel.body = rewriter.push(body, None);
        rewriter
    }

    fn push(&mut self, kind: ExprKind, ty: Option<Type>) -> ExprId {
        let kernel = &mut self.stencil.kernel;
        kernel.push(kind, ty, kernel.location)
    }

    fn state(&mut self, kind: ExprKind) {
        let statement = self.push(kind, None);
        self.statements.push(statement);
    }

    fn read(&mut self, mut value: Value) -> ExprId {
        let term = &self.terms.all[value.term];
        // The emitter must see that a divisor is not zero.
        if let Head::Constant(bits) = term.head {
            return self.push(ExprKind::Constant(bits), Some(term.ty));
        }
        value.age *= i64::from(!term.is_steady);
        let variable = self.computed.get(&value).copied().unwrap_or_else(|| self.compute(value));
        self.computed.insert(value, variable);
        self.push(ExprKind::Read(Place::Variable(variable)), Some(term.ty))
    }

    fn compute(&mut self, Value { term: at, age }: Value) -> VariableId {
        let (term, slot) = (&self.terms.all[at], self.stencil.outputs[0].slot);
        let variable = self.stencil.kernel.declare("", term.ty, false);
        let mut kind = match term.head {
            Head::Variable(variable) => return variable,
            Head::Field { slot, offset: [z, y, x] } => {
                return self.take(Input { variable, slot, offset: [z - age, y, x] }, None);
            }
            // Less than this is as cheap to work out again.
            _ if age > 0 && term.reach > 1 => {
                let output = self.terms.outputs.len() + intern(&mut self.carried, at);
                if output == self.stencil.outputs.len() {
                    let variable = self.stencil.kernel.declare("", term.ty, true);
                    self.stencil.outputs.push(Output { variable, slot, needs_old: false });
                }
                return self.take(Input { variable, slot, offset: [-age, 0, 0] }, Some(output));
            }
            Head::Constant(_) => unreachable!("a constant is written where it is used"),
            Head::Apply(operation) => ExprKind::Apply(operation, vec![ExprId::default(); term.operands.len()]),
            Head::Cast => ExprKind::Cast(ExprId::default()),
            Head::Like(id) => self.stencil.kernel[id].kind.clone(),
        };
        for (child, operand) in kind.children_mut().into_iter().zip(&term.operands) {
            *child = self.read(Value { age: age + operand.age, ..*operand });
        }
        let value = self.push(kind, Some(term.ty));
        self.state(ExprKind::Let(variable, Some(value)));
        variable
    }

    fn take(&mut self, input: Input, output: Option<usize>) -> VariableId {
        self.stencil.inputs.push(input);
        self.recalled.push(output);
        input.variable
    }
}
