//! Writes out short inner loops, so that a sum over neighbours has one access for each.

use crate::ir::{Adaptor, ExprId, ExprKind, Kernel, Label, Place, Range, VariableId};
use crate::operations::Operation;
use std::collections::HashMap;

/// The side of a box of radius 4.
const MAX_TURNS: i128 = 9;
const MAX_EXPRESSIONS: usize = 4096;

/// `None` if a loop that has no such bound is left, or the body grows too large.
pub(super) fn unrolled(ir: &Kernel) -> Option<Kernel> {
    let definitions = ir.descendants(ir.body).into_iter().filter_map(|id| match ir[id].kind {
        ExprKind::Let(variable, Some(value)) if !ir[variable].assigned => Some((variable, value)),
        _ => None,
    });
    let mut unroller =
        Unroller { ir, definitions: definitions.collect(), kernel: Kernel { exprs: Vec::new(), ..ir.clone() } };
    (unroller.kernel.prologue, unroller.kernel.body) = (unroller.copy(ir.prologue)?, unroller.copy(ir.body)?);
    Some(unroller.kernel)
}

struct Unroller<'a> {
    ir: &'a Kernel,
    definitions: HashMap<VariableId, ExprId>,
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
            ExprKind::For { label, variable, range, body, .. } => return self.write_out(label, variable, &range, body),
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

    fn write_out(&mut self, label: Label, variable: VariableId, range: &Range, body: ExprId) -> Option<ExprId> {
        let ((base, start), (other, end)) = (self.split(range.start)?, self.split(range.end)?);
        let count = end.checked_sub(start)?.checked_add(range.inclusive.into())?;
        let mut offsets = (base == other && count <= MAX_TURNS).then(|| Vec::from_iter(0..count))?;
        for adaptor in &range.adaptors {
            match adaptor {
                Adaptor::Rev => offsets.reverse(),
                Adaptor::StepBy(step) => {
                    offsets = offsets.into_iter().step_by(self.ir.constant(*step)? as usize).collect()
                }
            }
        }
        let (ty, location, mut turns) = (self.ir[variable].ty, self.ir[body].location, Vec::new());
        for offset in offsets {
            let (body, kernel) = (self.copy(body)?, &mut self.kernel);
            let mut value =
                kernel.push(ExprKind::Constant(ty.truncate((start + offset).unsigned_abs())), Some(ty), location);
            let origin = base.map_or(ExprKind::Constant(0), |base| ExprKind::Read(Place::Variable(base)));
            let operands = vec![kernel.push(origin, Some(ty), location), value];
            let operation = Operation::named(if start + offset < 0 { "wrapping_sub" } else { "wrapping_add" });
            value = kernel.push(ExprKind::Apply(operation, operands), Some(ty), location);
            let statements = vec![kernel.push(ExprKind::Let(variable, Some(value)), None, location), body];
            turns.push(self.scope(turn(label), statements));
        }
        Some(self.scope(whole(label), turns))
    }

    fn scope(&mut self, label: Label, statements: Vec<ExprId>) -> ExprId {
        let body = self.kernel.push(ExprKind::Block { statements, value: None }, None, self.ir.location);
        self.kernel.push(ExprKind::Scope { label, body }, None, self.ir.location)
    }

    /// An integer as a constant, or as a variable that never changes and a constant.
    fn split(&self, id: ExprId) -> Option<(Option<VariableId>, i128)> {
        match &self.ir[id].kind {
            ExprKind::Constant(bits) => Some((None, self.ir.type_of(id).integer(*bits)?)),
            ExprKind::Read(Place::Variable(variable)) if !self.ir[*variable].assigned => {
                self.definitions.get(variable).and_then(|value| self.split(*value)).or(Some((Some(*variable), 0)))
            }
            ExprKind::Apply(operation, operands) if matches!(operation.symbol(), Some("+" | "-")) => {
                let ((base, left), (None, right)) = (self.split(operands[0])?, self.split(*operands.get(1)?)?) else {
                    return None;
                };
                Some((
                    base,
                    if operation.symbol() == Some("+") { left.checked_add(right)? } else { left.checked_sub(right)? },
                ))
            }
            _ => None,
        }
    }
}
