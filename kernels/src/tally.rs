//! Finds the arrays that a kernel only accumulates into, so that it can do so in copies.

use crate::Type;
use crate::ir::{ArrayId, AtomicAction, ExprId, ExprKind, Kernel, Storage, VariableId};
use crate::reduction::ReductionOperator;
use std::collections::{BTreeMap, HashSet};

/// The longest array whose float reduction has a fixed order. Mirrors `acc::SHORT`.
pub const SHORT: u64 = 64;

#[derive(Clone, Copy, Debug)]
pub struct Tally {
    pub array: ArrayId,
    pub len: VariableId,
    pub ty: Type,
    pub operator: ReductionOperator,
    /// It is a float reduction, whose bits must be the same in every run while it is [`SHORT`].
    pub is_ordered: bool,
}

/// An atomic update that commutes with others of its kind.
#[derive(Clone, Copy)]
pub(crate) struct Commuting {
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

pub fn find(ir: &Kernel) -> Vec<Tally> {
    let tally = |(array, operator): (ArrayId, Option<ReductionOperator>)| {
        let (&Storage::Device { len }, operator, ty) = (&ir[array].storage, operator?, ir[array].scalar?) else {
            return None;
        };
        let is_ordered = ir[array].reduction.is_some() && operator.is_order_sensitive(ty);
        Some(Tally { array, len, ty, operator, is_ordered })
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
            ExprKind::Atomic(_, action) if !captured.contains(&id) => {
                Commuting::of(action).map(|update| update.operator)
            }
            _ => None,
        };
        let Some((element, _)) = ir.accessed(id) else { continue };
        let sole = operators.entry(element.array).or_insert(operator);
        *sole = sole.filter(|_| *sole == operator);
    }
    operators
}
