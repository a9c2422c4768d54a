//! Writes out short inner loops, so that a sum over neighbours has one access for each.

use crate::footprint::{LaunchValues, inner_lengths};
use crate::ir::{Adaptor, ExprId, ExprKind, Kernel, Label, Place, Range, VariableId};
use crate::operations::Operation;
use crate::{Bits, TracedKernel};
use std::collections::HashMap;

/// The side of a box of radius 4.
pub(super) const MAX_TURNS: i128 = 9;
const MAX_EXPRESSIONS: usize = 4096;

/// `None` if a loop has no such bound, or the body grows too large. It serves launches that have the same footprints.
pub(super) fn unrolled(original: &TracedKernel, values: &LaunchValues) -> Option<Kernel> {
    let (ir, lengths) = (&original.ir, inner_lengths(original, values));
    let mut unroller = Unroller { ir, lengths, kernel: Kernel { exprs: Vec::new(), ..ir.clone() } };
    (unroller.kernel.prologue, unroller.kernel.body) = (unroller.copy(ir.prologue)?, unroller.copy(ir.body)?);
    Some(unroller.kernel)
}

struct Unroller<'a> {
    ir: &'a Kernel,
    lengths: HashMap<ExprId, i128>,
    kernel: Kernel,
}

/// Each loop becomes a scope to break out of, around one for each turn.
fn whole(label: Label) -> Label {
    Label(2 * label.0)
}

fn turn(label: Label) -> Label {
    Label(2 * label.0 + 1)
}

impl Unroller<'_> {
    fn copy(&mut self, id: ExprId) -> Option<ExprId> {
        let mut kind = match self.ir[id].kind.clone() {
            ExprKind::For { label, variable, range, body, .. } => {
                let offsets = self.offsets(id, &range)?;
                return self.write_out(label, variable, range.start, offsets, body);
            }
            ExprKind::While { .. } => return None,
            ExprKind::Continue(label) if label != Label::PARALLEL => ExprKind::Break(turn(label)),
            ExprKind::Break(label) => ExprKind::Break(whole(label)),
            ExprKind::Scope { label, body } => ExprKind::Scope { label: whole(label), body },
            other => other,
        };
        for child in kind.children_mut() {
            *child = self.copy(*child)?;
        }
        (self.kernel.exprs.len() < MAX_EXPRESSIONS)
            .then(|| self.kernel.push(kind, self.ir[id].ty, self.ir[id].location))
    }

    /// How far from the range's start each turn's value is.
    fn offsets(&self, id: ExprId, range: &Range) -> Option<Vec<Bits>> {
        let length = self.lengths.get(&id).filter(|length| **length <= MAX_TURNS)?;
        let mut offsets = Vec::from_iter(0..length.max(&0).unsigned_abs());
        for adaptor in &range.adaptors {
            match adaptor {
                Adaptor::Rev => offsets.reverse(),
                Adaptor::StepBy(step) => {
                    offsets = offsets.into_iter().step_by(self.ir.constant(*step)? as usize).collect()
                }
            }
        }
        Some(offsets)
    }

    fn write_out(
        &mut self,
        label: Label,
        variable: VariableId,
        start: ExprId,
        offsets: Vec<Bits>,
        body: ExprId,
    ) -> Option<ExprId> {
        let (ty, location, start) = (self.ir[variable].ty, self.ir[body].location, self.copy(start)?);
        let origin = self.kernel.declare("", ty, false);
        let mut turns = vec![self.kernel.push(ExprKind::Let(origin, Some(start)), None, location)];
        for offset in offsets {
            let (body, kernel) = (self.copy(body)?, &mut self.kernel);
            let operands = [ExprKind::Read(Place::Variable(origin)), ExprKind::Constant(offset)];
            let operands = operands.map(|operand| kernel.push(operand, Some(ty), location)).to_vec();
            let value = kernel.push(ExprKind::Apply(Operation::named("wrapping_add"), operands), Some(ty), location);
            let statements = vec![kernel.push(ExprKind::Let(variable, Some(value)), None, location), body];
            turns.push(self.scope(turn(label), statements));
        }
        Some(self.scope(whole(label), turns))
    }

    fn scope(&mut self, label: Label, statements: Vec<ExprId>) -> ExprId {
        let body = self.kernel.push(ExprKind::Block { statements, value: None }, None, self.ir.location);
        self.kernel.push(ExprKind::Scope { label, body }, None, self.ir.location)
    }
}
