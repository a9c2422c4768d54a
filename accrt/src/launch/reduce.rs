//! Starts and merges the partial results of reductions.

use crate::Value;
use accrt_kernels::ir::{Kernel, VariableId};
use accrt_kernels::operations::Operation;
use accrt_kernels::reduction::{Reduction, ReductionOperator, Tie};
use accrt_kernels::{Bits, Type, arithmetic};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ops::Range;

/// The values of [`Kernel::partials`].
pub(crate) type Values = SmallVec<[Bits; 4]>;

thread_local! {
    /// A bit for each reduction whose companions the running block has set. Its values cannot show that after a tie.
    static WINNERS: Cell<u32> = const { Cell::new(0) };
}

/// An iteration is about to set a companion of the reduction at this position.
#[inline(always)]
pub fn winning<T>(reduction: usize, companion: &mut T) -> &mut T {
    WINNERS.set(WINNERS.get() | 1 << reduction);
    companion
}

pub(crate) fn take_winners() -> u32 {
    WINNERS.take()
}

pub(crate) fn combiner(operation: Operation, ty: Type, checked: bool) -> impl Fn(Bits, Bits) -> Bits + use<> {
    let function = arithmetic::function(operation, ty, checked).expect("every device agrees on a reduction's operator");
    let verb = if operation.name() == "mul" { "multiply" } else { "add" };
    move |first, second| {
        function(ty.truncate(first), ty.truncate(second), 0)
            .unwrap_or_else(|| panic!("attempt to {verb} with overflow"))
    }
}

/// One reduction of a kernel, ready to merge.
pub struct Reducer {
    /// Its variable and then its companions, among the partial results.
    pub members: Range<usize>,
    pub ty: Type,
    pub reduction: Reduction<VariableId>,
    /// With companions, the comparison under which an earlier winner yields to a later one.
    combine: Box<dyn Fn(Bits, Bits) -> Bits + Send + Sync>,
}

impl Reducer {
    pub fn all_of(kernel: &Kernel) -> Vec<Reducer> {
        let mut end = 0;
        let reducer = |reduction: &Reduction<VariableId>| {
            let (ty, members) = (kernel[reduction.variable].ty, end..end + 1 + reduction.companions.len());
            end = members.end;
            let comparison = match (reduction.operator, reduction.tie) {
                (ReductionOperator::Max, Some(Tie::Last)) => "le",
                (ReductionOperator::Max, _) => "lt",
                (_, Some(Tie::Last)) => "ge",
                _ => "gt",
            };
            let operation = if members.len() == 1 { reduction.combiner() } else { Operation::named(comparison) };
            Reducer {
                members,
                ty,
                reduction: reduction.clone(),
                combine: Box::new(combiner(operation, ty, kernel.overflow_checks)),
            }
        };
        kernel.reductions.iter().map(reducer).collect()
    }

    /// What partial results start from. Where meeting a value twice changes nothing, that is the variable's own value,
    /// which also gives a NaN the effect that it has in the plain loop.
    pub fn seed(&self, initial: Bits) -> Bits {
        if self.reduction.operator.is_idempotent() { initial } else { self.reduction.operator.identity(self.ty) }
    }

    /// The variable's new value, given the result of all iterations.
    pub fn conclude(&self, initial: Bits, result: Bits) -> Bits {
        if self.reduction.operator.is_idempotent() { result } else { (self.combine)(initial, result) }
    }

    /// A float sum is done in line, since a short loop would spend most of its time merging lanes.
    #[inline(always)]
    pub(super) fn combine_values<T: Value>(&self, first: T, second: T) -> T {
        let (first, second) = (first.__to_bits(), second.__to_bits());
        T::__from_bits(match (T::__TYPE, self.reduction.operator) {
            (Some(Type::F32), ReductionOperator::Sum) => {
                (f32::__from_bits(first) + f32::__from_bits(second)).__to_bits()
            }
            (Some(Type::F64), ReductionOperator::Sum) => {
                (f64::__from_bits(first) + f64::__from_bits(second)).__to_bits()
            }
            _ => (self.combine)(first, second),
        })
    }
}

/// What the partial results of a launch start from.
#[inline(always)]
pub(super) fn seeds(reducers: &[Reducer], totals: &[Bits]) -> Values {
    let mut partials = Values::new();
    totals.iter().for_each(|total| partials.push(*total));
    reducers.iter().for_each(|reducer| partials[reducer.members.start] = reducer.seed(totals[reducer.members.start]));
    partials
}

/// Takes a launch's results into the variables that it started from.
#[inline]
pub(super) fn conclude(reducers: &[Reducer], totals: &mut [Bits], partials: &mut [Bits]) {
    for reducer in reducers.iter().filter(|reducer| reducer.reduction.target.is_none()) {
        let (members, at) = (reducer.members.clone(), reducer.members.start);
        partials[at] = reducer.conclude(totals[at], partials[at]);
        totals[members.clone()].copy_from_slice(&partials[members]);
    }
}

/// Merges the results of later iterations into `totals`.
pub(crate) fn merge(reducers: &[Reducer], totals: &mut [Bits], later: &[Bits], winners: u32) {
    for (position, Reducer { members, combine, .. }) in reducers.iter().enumerate() {
        let combined = combine(totals[members.start], later[members.start]);
        if members.len() == 1 {
            totals[members.start] = combined;
        } else if winners >> position & 1 == 1 && combined == 1 {
            totals[members.clone()].copy_from_slice(&later[members.clone()]);
        }
    }
}
