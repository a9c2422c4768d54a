//! Chooses the loops to unroll in full. A private array stays in registers only if every subscript is a constant.

use super::control::Counted;
use crate::Bits;
use crate::ir::{Adaptor, ExprId, ExprKind, Kernel, Place, Range, Storage, VariableId};

const MAX_TURNS: i128 = 64;
/// In expressions. It admits the product of two 6 × 6 matrices.
const MAX_SIZE: usize = 8192;

/// The values that the loop's variable takes, if it is to be unrolled.
pub(super) fn values(ir: &Kernel, Counted { variable, range, body, .. }: Counted) -> Option<Vec<Bits>> {
    let indexes_a_private = |kind: &ExprKind| match kind {
        ExprKind::Read(Place::Element(element)) | ExprKind::Assign { place: Place::Element(element), .. } => {
            matches!(ir[element.array].storage, Storage::Private { .. }) && ir.constant(element.index).is_none()
        }
        _ => false,
    };
    let values = constant_values(ir, variable, range)?;
    (ir.contains(body, &indexes_a_private) && size(ir, body).saturating_mul(values.len()) <= MAX_SIZE).then_some(values)
}

fn constant_values(ir: &Kernel, variable: VariableId, range: &Range) -> Option<Vec<Bits>> {
    let [start, end] = [range.start, range.end].map(|id| ir[variable].ty.integer(ir.constant(id)?));
    let turns = end?.checked_sub(start?)?.checked_add(range.inclusive.into()).filter(|turns| *turns <= MAX_TURNS)?;
    let mut values: Vec<_> = (0..turns).map(|turn| Some((start? + turn) as Bits)).collect::<Option<_>>()?;
    for adaptor in &range.adaptors {
        match adaptor {
            Adaptor::Rev => values.reverse(),
            Adaptor::StepBy(step) => {
                values = values.into_iter().step_by((ir.constant(*step)? as usize).max(1)).collect()
            }
        }
    }
    Some(values)
}

/// The number of expressions, were every short loop unrolled.
fn size(ir: &Kernel, id: ExprId) -> usize {
    let copies = match &ir[id].kind {
        ExprKind::For { variable, range, .. } => constant_values(ir, *variable, range).map_or(1, |values| values.len()),
        _ => 1,
    };
    let inside = ir[id].kind.children().into_iter().fold(1, |sum, child| size(ir, child).saturating_add(sum));
    inside.saturating_mul(copies)
}
