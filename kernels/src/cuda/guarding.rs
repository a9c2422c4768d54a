//! Chooses the code whose checks are first made without branches. `guards.cuh` is the other half.

use super::checks;
use crate::ir::{Element, ExprId, ExprKind, Kernel, Place, Storage, VariableId};
use std::collections::HashSet;

/// Whether `body` has checks, and is sure to fail one again when it is repeated after a hopeful run that did.
pub(super) fn suits(ir: &Kernel, body: ExprId, proved: &HashSet<ExprId>) -> bool {
    let is_plain =
        |element: &Element| element.field.is_none() && matches!(ir[element.array].storage, Storage::Device { .. });
    let is_repeatable = |id: &ExprId| match &ir[*id].kind {
        ExprKind::Read(Place::Element(element)) => is_plain(element) && !ir[element.array].written,
        ExprKind::Assign { place: Place::Element(element), .. } => is_plain(element),
        // Past a failed check, the operands may be anything.
        ExprKind::Apply(..) => checks::failures(ir, proved, *id).is_empty(),
        ExprKind::Constant(_) | ExprKind::Read(_) | ExprKind::Cast(_) | ExprKind::Below { .. } => true,
        ExprKind::Let(..) | ExprKind::Assign { .. } | ExprKind::Block { .. } => true,
        _ => false,
    };
    let all = ir.descendants(body);
    all.iter().all(is_repeatable)
        && all.iter().any(|id| matches!(ir[*id].kind, ExprKind::Below { .. }) && !proved.contains(id))
}

/// The checks of `counter` itself against a value of the launch, each with that value. The loop's ends decide them.
pub(super) fn counter_checks(ir: &Kernel, counter: VariableId, body: ExprId) -> Vec<(ExprId, VariableId)> {
    let variable = |id: ExprId| match ir[id].kind {
        ExprKind::Read(Place::Variable(variable)) if !ir[variable].assigned => Some(variable),
        _ => None,
    };
    let check = |id: ExprId| match ir[id].kind {
        ExprKind::Below { value, limit, .. } if variable(value) == Some(counter) => {
            Some((id, variable(limit).filter(|limit| ir.scalars.contains(limit))?))
        }
        _ => None,
    };
    ir.descendants(body).into_iter().filter_map(check).collect()
}
