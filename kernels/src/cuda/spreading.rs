//! Chooses the marked inner loops that a group of lanes shares. `groups.cuh` is the other half.

use super::Variant;
use super::tiling::WARP;
use crate::ir::{ExprId, ExprKind, Kernel, Label, Lanes, Place, VariableId};
use std::collections::HashSet;

/// The threads in a group: a power of two up to a warp.
pub(super) fn lanes(ir: &Kernel) -> u32 {
    1 << ir.options.vector_length.unwrap_or(u32::MAX).clamp(1, WARP as u32).ilog2()
}

pub(super) fn marking(kind: &ExprKind) -> Option<&Lanes> {
    if let ExprKind::For { lanes, .. } = kind { lanes.as_ref() } else { None }
}

/// The outermost marked loops that can be spread.
pub(super) fn loops(ir: &Kernel, variant: Variant) -> HashSet<ExprId> {
    let mut spread = HashSet::new();
    let mut pending = if variant == Variant::InOrder || lanes(ir) == 1 { Vec::new() } else { vec![ir.body] };
    while let Some(id) = pending.pop() {
        match &ir[id].kind {
            ExprKind::For { label, variable, lanes: Some(lanes), body, .. }
                if (variant == Variant::Proved || !lanes.auto)
                    && is_self_contained(ir, *label, *variable, lanes, *body) =>
            {
                spread.insert(id);
            }
            other => pending.extend(other.children()),
        }
    }
    spread
}

/// Each lane has its own copy of the enclosing iteration's variables, and all must leave the loop with the same.
fn is_self_contained(ir: &Kernel, label: Label, counter: VariableId, lanes: &Lanes, body: ExprId) -> bool {
    let reduced = lanes.reductions.iter().flat_map(|each| each.companions.iter().chain([&each.variable])).copied();
    let mut variables: HashSet<_> = reduced.chain(ir.partials()).chain([counter]).collect();
    let mut arrays: HashSet<_> = ir.shared_arrays().collect();
    // A declaration comes before its uses.
    ir.descendants(body).into_iter().all(|id| match &ir[id].kind {
        ExprKind::Let(variable, _) | ExprKind::For { variable, .. } => {
            variables.insert(*variable);
            true
        }
        ExprKind::Declare(array) => {
            arrays.insert(*array);
            true
        }
        ExprKind::Assign { place: Place::Variable(variable), .. } => variables.contains(variable),
        ExprKind::Assign { place: Place::Element(element), .. } | ExprKind::Atomic(element, _) => {
            arrays.contains(&element.array)
        }
        ExprKind::Break(target) => *target > label,
        ExprKind::Continue(target) => *target >= label,
        _ => true,
    })
}
