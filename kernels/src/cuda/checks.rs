//! Tells which checks are left for a kernel to make.

use crate::ir::{ExprId, ExprKind, Kernel};
use crate::operations::Failure;
use std::collections::HashSet;

/// The ways in which the operation at `id` may still panic.
pub(super) fn failures(ir: &Kernel, proved: &HashSet<ExprId>, id: ExprId) -> Vec<&'static Failure> {
    let ExprKind::Apply(operation, operands) = &ir[id].kind else { return Vec::new() };
    let ty = ir.type_of(operands[0]);
    let divisor = operands.get(1).and_then(|id| ty.integer(ir.constant(*id)?));
    let is_harmless = |test| matches!(test, "divisor_is_zero" | "div_overflows") && divisor.is_some_and(|by| by > 0);
    let all = operation.failures(ty, ir.overflow_checks);
    all.filter(|failure| !is_harmless(failure.test) && !proved.contains(&id)).collect()
}

pub(super) fn can_fault(ir: &Kernel, proved: &HashSet<ExprId>, root: ExprId) -> bool {
    ir.descendants(root).into_iter().any(|id| match ir[id].kind {
        ExprKind::Panic(..) => true,
        ExprKind::Below { .. } => !proved.contains(&id),
        _ => !failures(ir, proved, id).is_empty(),
    })
}
