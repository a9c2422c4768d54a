//! Finds the arrays that a kernel only accumulates into, so that it can do so in copies. `tallies.cuh` is the other half.

use super::MAX_REDUCTIONS;
use crate::ir::{ArrayId, AtomicAction, ExprId, ExprKind, Kernel, Storage, VariableId};
use crate::reduction::ReductionOperator;
use std::collections::{BTreeMap, HashSet};

/// The most arrays of which each thread has a copy.
pub(super) const MAX_COPIED: usize = 8;
/// The room for the blocks' results for one of them: 64 `f64` from each of [`MAX_COPYING_BLOCKS`].
pub(super) const SLOTS_PER_COPY: usize = 4;
pub(super) const MAX_COPYING_BLOCKS: u64 = 1024;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tally {
    pub array: ArrayId,
    pub len: VariableId,
    pub operator: ReductionOperator,
    /// Present if each thread has a copy while the array is short, which fixes the order of a float reduction.
    pub slot: Option<usize>,
}

impl Tally {
    pub fn is_copied(&self) -> bool {
        self.slot.is_some()
    }
}

/// An atomic update that commutes with others of its kind.
#[derive(Clone, Copy)]
pub(super) struct Commuting {
    pub operator: ReductionOperator,
    /// It subtracts, which is to add the negation.
    pub negates: bool,
}

impl Commuting {
    pub fn of(action: AtomicAction) -> Option<Commuting> {
        let AtomicAction::Update { operation, reversed, .. } = action else { return None };
        let name = operation.name().trim_start_matches("wrapping_");
        let operator = match name {
            "add" => ReductionOperator::Sum,
            "sub" if !reversed => ReductionOperator::Sum,
            "mul" => ReductionOperator::Product,
            "max" => ReductionOperator::Max,
            "min" => ReductionOperator::Min,
            "bit_and" => ReductionOperator::BitAnd,
            "bit_or" => ReductionOperator::BitOr,
            "bit_xor" => ReductionOperator::BitXor,
            _ => return None,
        };
        Some(Commuting { operator, negates: name == "sub" })
    }
}

pub(super) fn find(ir: &Kernel) -> Vec<Tally> {
    let mut slots = (0..MAX_COPIED).map(|copy| MAX_REDUCTIONS + copy * SLOTS_PER_COPY);
    let tally = |(array, operator): (ArrayId, Option<ReductionOperator>)| {
        let (&Storage::Device { len }, operator, ty) = (&ir[array].storage, operator?, ir[array].scalar?) else {
            return None;
        };
        let needs_order = ir[array].reduction.is_some() && operator.is_order_sensitive(ty);
        Some(Tally { array, len, operator, slot: needs_order.then(|| slots.next()).flatten() })
    };
    sole_operators(ir).into_iter().filter_map(tally).collect()
}

/// For each array, the operator of its accesses if all are updates by the same one, and their old values unused.
fn sole_operators(ir: &Kernel) -> BTreeMap<ArrayId, Option<ReductionOperator>> {
    let targets = ir.reductions.iter().filter_map(|reduction| reduction.target);
    let mut operators: BTreeMap<_, _> = targets.map(|(array, _)| (array, None)).collect();
    let mut captured = HashSet::<ExprId>::new();
    for id in ir.roots().flat_map(|root| ir.descendants(root)) {
        let operator = match ir[id].kind {
            ExprKind::Let(_, value) => {
                captured.extend(value);
                None
            }
            ExprKind::Atomic(_, action) if !captured.contains(&id) => Commuting::of(action).map(|update| update.operator),
            _ => None,
        };
        let Some((element, _)) = ir.accessed(id) else { continue };
        let sole = operators.entry(element.array).or_insert(operator);
        *sole = sole.filter(|_| *sole == operator);
    }
    operators
}
