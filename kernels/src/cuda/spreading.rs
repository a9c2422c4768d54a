//! Chooses the marked inner loops that a group of lanes shares. `groups.cuh` is the other half.

use super::tiling::WARP;
use super::{Variant, guarding};
use crate::ir::{ExprId, ExprKind, Kernel, Label, Lanes, Place, VariableId};
use crate::{TracedKernel, tally};
use std::collections::HashSet;

/// For ranges that an array delimits, such as the rows of a sparse matrix. Most are too short to occupy a warp.
const SEGMENT_LANES: u32 = 8;

/// Mirrors `acc::FOLDS`.
pub(super) const FOLDS: u32 = 2;
/// The longest mean segment for which a folded group is the faster.
pub(super) const SHORT_SEGMENT: u64 = 40;

/// Whether half of the lanes can do a group's work with the same results, which suits short segments.
pub(super) fn can_fold(kernel: &TracedKernel) -> bool {
    let (ir, spread) = (&kernel.ir, loops(&kernel.ir, Variant::Proved));
    let proved = kernel.accesses.provable_checks().collect();
    let is_guarded =
        |id: &ExprId| matches!(ir[*id].kind, ExprKind::For { body, .. } if guarding::suits(ir, body, &proved));
    can_regroup(ir) && are_segments(ir, &spread) && spread.iter().all(is_guarded)
}

/// Whether a launch with few iterations may give each a block.
pub(super) fn can_widen(ir: &Kernel) -> bool {
    can_regroup(ir) && !are_segments(ir, &loops(ir, Variant::Wide)) && tally::find(ir).is_empty()
}

/// Whether it has vector loops, and a launch may choose how many threads share them.
pub(super) fn can_regroup(ir: &Kernel) -> bool {
    // The kernel's own float reductions depend on how iterations are dealt out.
    let is_free = ir.reductions.is_empty() && ir.arrays.iter().all(|array| array.reduction.is_none());
    is_free && ir.options.vector_length.is_none() && !loops(ir, Variant::Proved).is_empty()
}

/// The threads in a group that shares the loops in `spread`: a power of two up to a warp.
pub(super) fn lanes(ir: &Kernel, spread: &HashSet<ExprId>) -> u32 {
    let usual = || if are_segments(ir, spread) { SEGMENT_LANES } else { WARP as u32 };
    1 << ir.options.vector_length.unwrap_or_else(usual).clamp(1, WARP as u32).ilog2()
}

fn are_segments(ir: &Kernel, spread: &HashSet<ExprId>) -> bool {
    let mut loaded = HashSet::new();
    let is_loaded = |root, loaded: &HashSet<VariableId>| {
        ir.contains(root, &|kind| match kind {
            ExprKind::Read(Place::Variable(variable)) => loaded.contains(variable),
            other => matches!(other, ExprKind::Read(_)),
        })
    };
    ir.descendants(ir.body).into_iter().all(|id| match &ir[id].kind {
        ExprKind::Let(variable, Some(value)) if is_loaded(*value, &loaded) => {
            loaded.insert(*variable);
            true
        }
        ExprKind::For { range, .. } if spread.contains(&id) => is_loaded(range.end, &loaded),
        _ => true,
    })
}

pub(super) fn marking(kind: &ExprKind) -> Option<&Lanes> {
    if let ExprKind::For { lanes, .. } = kind { lanes.as_ref() } else { None }
}

/// The outermost marked loops that can be spread.
pub(super) fn loops(ir: &Kernel, variant: Variant) -> HashSet<ExprId> {
    let mut spread = HashSet::new();
    let is_alone = matches!(variant, Variant::InOrder | Variant::Narrow)
        || ir.options.vector_length.is_some_and(|length| length < 2);
    let mut pending = if is_alone { Vec::new() } else { vec![ir.body] };
    while let Some(id) = pending.pop() {
        match &ir[id].kind {
            ExprKind::For { label, variable, lanes: Some(lanes), body, .. }
                if (variant.is_proved() || !lanes.auto) && is_self_contained(ir, *label, *variable, lanes, *body) =>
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
    let reduced = lanes.reductions.iter().flat_map(|each| each.members()).copied();
    ir.is_self_contained(label, reduced.chain([counter]), body)
}
