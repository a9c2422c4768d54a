//! Starts and merges the partial results of reductions.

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
pub(crate) struct Reducer {
    /// Its variable and then its companions, among the partial results.
    pub members: Range<usize>,
    pub ty: Type,
    pub reduction: Reduction<VariableId>,
    merger: Merger,
}

enum Merger {
    Combine(Box<dyn Fn(Bits, Bits) -> Bits + Send + Sync>),
    /// The comparison under which a later winner replaces an earlier one.
    Compete(Box<dyn Fn(Bits, Bits) -> Bits + Send + Sync>),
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
            let merger = match reduction.companions.is_empty() {
                true => Merger::Combine(Box::new(combiner(reduction.combiner(), ty, kernel.overflow_checks))),
                false => Merger::Compete(Box::new(combiner(Operation::named(comparison), ty, false))),
            };
            Reducer { members, ty, reduction: reduction.clone(), merger }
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
        match &self.merger {
            Merger::Combine(combine) if !self.reduction.operator.is_idempotent() => combine(initial, result),
            _ => result,
        }
    }
}

/// Merges the results of later iterations into `totals`.
pub(crate) fn merge(reducers: &[Reducer], totals: &mut [Bits], later: &[Bits], winners: u32) {
    for (position, Reducer { members, merger, .. }) in reducers.iter().enumerate() {
        let at = members.start;
        match merger {
            Merger::Combine(combine) => totals[at] = combine(totals[at], later[at]),
            Merger::Compete(yields) if winners >> position & 1 == 1 && yields(totals[at], later[at]) == 1 => {
                totals[members.clone()].copy_from_slice(&later[members.clone()]);
            }
            Merger::Compete(_) => {}
        }
    }
}
