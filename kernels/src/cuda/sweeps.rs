//! Finds the inner loops in which every thread reads the same elements in turn, as in an all-pairs sum.
//!
//! All of a multiprocessor's warps would wait together for each new sector, so they first load a whole stretch.

use crate::ir::{ArrayId, ExprId, ExprKind, Kernel, Place, Storage, VariableId};
use std::collections::{HashMap, HashSet};

/// Keeps a stretch well within the cache.
const MAX_ELEMENT_BYTES: usize = 64;
/// In expressions. A sweep is unrolled far.
const MAX_SIZE: usize = 256;

/// Each such loop, with the arrays of which every turn reads the element at the loop's variable.
pub(super) fn find(ir: &Kernel) -> HashMap<ExprId, Vec<ArrayId>> {
    let mut uniform: HashSet<_> = ir.scalars.iter().copied().filter(|scalar| !ir[*scalar].assigned).collect();
    let mut sweeps = HashMap::new();
    for id in ir.descendants(ir.body) {
        let is_uniform = |root| ir.depends_only_on(root, |variable| uniform.contains(&variable));
        match &ir[id].kind {
            ExprKind::Let(variable, Some(value)) if !ir[*variable].assigned && is_uniform(*value) => {
                uniform.insert(*variable);
            }
            ExprKind::For { variable, range, body, .. } if is_uniform(range.start) && is_uniform(range.end) => {
                let is_short = ir.constant(range.end).is_some_and(|end| end < MAX_SIZE as u128);
                let arrays = if is_short { Vec::new() } else { swept(ir, *variable, *body) };
                sweeps.extend((!arrays.is_empty()).then_some((id, arrays)));
            }
            _ => {}
        }
    }
    sweeps
}

fn swept(ir: &Kernel, counter: VariableId, body: ExprId) -> Vec<ArrayId> {
    let (mut counters, mut arrays) = (HashSet::from([counter]), Vec::new());
    for id in in_every_turn(ir, body, MAX_SIZE) {
        match &ir[id].kind {
            ExprKind::Let(variable, Some(value)) if !ir[*variable].assigned && is_among(ir, *value, &counters) => {
                counters.insert(*variable);
            }
            ExprKind::Read(Place::Element(element)) if is_among(ir, element.index, &counters) => {
                let array = &ir[element.array];
                let suits = matches!(array.storage, Storage::Device { .. }) && array.element_bytes <= MAX_ELEMENT_BYTES;
                arrays.extend((suits && !array.written && !arrays.contains(&element.array)).then_some(element.array));
            }
            _ => {}
        }
    }
    arrays
}

/// What every turn of a loop evaluates, parents first. An element that is read only sometimes may have no memory on the
/// device. It is empty if the body loops, jumps or has over `most` expressions.
pub(super) fn in_every_turn(ir: &Kernel, body: ExprId, most: usize) -> Vec<ExprId> {
    use ExprKind::*;
    let all = ir.descendants(body);
    let loops_or_jumps = |id: &ExprId| matches!(ir[*id].kind, For { .. } | While { .. } | Break(_) | Continue(_));
    let (mut found, mut pending) = (Vec::new(), vec![body]);
    pending.retain(|_| all.len() <= most && !all.iter().any(loops_or_jumps));
    while let Some(id) = pending.pop() {
        found.push(id);
        match &ir[id].kind {
            If { condition: first, .. } | And(first, _) | Or(first, _) => pending.push(*first),
            other => pending.extend(other.children().into_iter().rev()),
        }
    }
    found
}

fn is_among(ir: &Kernel, id: ExprId, variables: &HashSet<VariableId>) -> bool {
    match ir[id].kind {
        ExprKind::Below { value, .. } => is_among(ir, value, variables),
        ExprKind::Read(Place::Variable(variable)) => variables.contains(&variable),
        _ => false,
    }
}
