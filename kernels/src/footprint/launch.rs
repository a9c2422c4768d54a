//! What one launch touches, and whether its iterations are independent.

use super::brick::{Brick, Copying};
use super::domain::Evaluator;
use super::independence::{self, Verdict};
use super::placement::{Placed, place};
use super::{Check, Guard, Reach, TracedKernel, walks};
use crate::conflict::Conflict;
use crate::ir::{Adaptor, ArrayId, ExprId, Kernel, Storage, VariableId};
use crate::{Bits, Type};
use std::ops::Range;

/// The values that one parallel loop takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Steps {
    pub first: Bits,
    pub step: i128,
    pub count: u64,
}

impl Steps {
    /// Those of a sequential loop. `None` for a step of zero.
    pub(crate) fn of_range(
        ty: Type,
        [start, end]: [Bits; 2],
        inclusive: bool,
        adaptors: impl Iterator<Item = Adaptor<Bits>>,
    ) -> Option<Steps> {
        let sign = Bits::from(ty.is_signed_integer()) << (ty.width() - 1);
        let distance = (end ^ sign).checked_sub(start ^ sign);
        let (mut first, mut step) = (start, 1_i128);
        let mut count = distance.map_or(0, |distance| distance.saturating_add(inclusive.into()));
        for adaptor in adaptors {
            (first, step, count) = match adaptor {
                Adaptor::Rev => {
                    (first.wrapping_add(count.wrapping_sub(1).wrapping_mul(step as Bits)), step.wrapping_neg(), count)
                }
                Adaptor::StepBy(0) => return None,
                Adaptor::StepBy(by) => (first, step.wrapping_mul(by as i128), count.div_ceil(by)),
            };
        }
        Some(Steps { first, step, count: count.try_into().unwrap_or(u64::MAX) })
    }

    pub fn value(&self, counter: u64) -> Bits {
        self.first.wrapping_add(self.step.wrapping_mul(counter.into()) as Bits)
    }
}

/// Those of a nest of these loops, or the most that can be counted.
#[inline]
pub fn iterations(loops: &[Steps]) -> u64 {
    loops.iter().fold(1, |all, steps| all.saturating_mul(steps.count))
}

/// Everything about a launch that its footprints depend on.
#[derive(Clone, Copy, Debug)]
pub struct LaunchValues<'a> {
    pub loops: &'a [Steps],
    pub scalars: &'a [Bits],
}

impl LaunchValues<'_> {
    /// Each loop's counter, in the iteration that has this number in the plain order.
    pub(crate) fn counters(&self, iteration: u64) -> impl Iterator<Item = u64> {
        let inside = |depth: usize| iterations(&self.loops[depth + 1..]);
        self.loops.iter().enumerate().map(move |(depth, steps)| iteration / inside(depth) % steps.count)
    }

    pub(crate) fn usize(&self, kernel: &Kernel, scalar: VariableId) -> usize {
        let at = kernel.scalars.iter().position(|each| *each == scalar);
        self.scalars[at.expect("lengths and subscripts of the launch are scalars")] as usize
    }

    /// The number of elements, as footprints count them.
    pub(crate) fn len(&self, kernel: &Kernel, array: ArrayId) -> usize {
        match &kernel[array].storage {
            Storage::Device { len } => self.usize(kernel, *len),
            Storage::Rows { table, longest, .. } => {
                self.len(kernel, *table).saturating_mul(self.usize(kernel, *longest))
            }
            Storage::Constant(bytes) => bytes.len() / kernel[array].element_bytes.max(1),
            Storage::Private { len } => *len,
        }
    }
}

/// The positions of the scalars that say how long the arrays are.
pub(crate) fn length_scalars(kernel: &Kernel) -> impl Iterator<Item = usize> {
    kernel.arrays.iter().filter_map(|array| match array.storage {
        Storage::Device { len } | Storage::Rows { longest: len, .. } => kernel.scalars.iter().position(|id| *id == len),
        Storage::Constant(_) | Storage::Private { .. } => None,
    })
}

/// Ranges of one array's elements. Element `i` of row `r` of a list of arrays counts as `r * longest + i`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ArrayFootprint {
    /// Nothing outside this is read or written.
    pub touched: Range<usize>,
    /// Nothing outside this is written.
    pub written: Range<usize>,
    /// All of this is written, and the old values play no part.
    pub overwritten: Range<usize>,
    /// Likewise, for a part that may have gaps.
    pub filled: Option<Brick>,
    /// Nothing is touched but what is filled.
    pub is_confined: bool,
    pub reach: Option<Reach>,
}

#[derive(Clone, Debug)]
pub struct Footprints {
    /// Those of every launch that has these footprints.
    pub loops: Vec<Steps>,
    /// By [`ArrayId`], and empty for an array that is not shared.
    pub arrays: Vec<ArrayFootprint>,
    /// Every provable check passes, and every `auto` vector loop has independent iterations.
    pub in_bounds: bool,
    /// A dry run must decide whether the launch may go ahead.
    pub unproved: bool,
    pub copying: Option<Copying>,
    /// In all the ranges that are touched.
    pub bytes: u64,
    /// Those that the kernel's collapsible loop has as a parallel one, if it is as long in every iteration.
    pub inner_steps: Option<Steps>,
    /// Present if it is in bounds. A slab has the whole launch's, as this decides the order of inner sums.
    pub(crate) workload: Option<Workload>,
    pub(crate) doubts: Vec<Doubt>,
}

/// How a launch's work is divided between its parallel loops and its inner ones.
#[derive(Clone, Debug)]
pub(crate) struct Workload {
    pub iterations: u64,
    /// Of the inner loops that are as long in every iteration, before any `step_by`.
    lengths: Vec<(ExprId, i128)>,
}

impl Workload {
    /// The length of the longest of these loops, or zero if none has one.
    pub fn longest(&self, loops: &[ExprId]) -> u64 {
        let lengths = self.lengths.iter().filter(|(id, _)| loops.contains(id));
        lengths.map(|(_, length)| (*length).clamp(0, u64::MAX.into()) as u64).max().unwrap_or(0)
    }
}

/// An array that two iterations of some loop may collide on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Doubt {
    pub array: ArrayId,
    /// `None` for the parallel loops.
    pub vector_loop: Option<ExprId>,
}

impl Footprints {
    /// Fails if iterations certainly collide. An `auto` loop is left to the dry run, since it runs either way.
    pub fn of(traced: &TracedKernel, values: &LaunchValues) -> Result<Footprints, Box<Conflict>> {
        let (kernel, accesses, evaluator) = (&traced.ir, &traced.accesses, Evaluator::new(traced, values));
        let mut in_bounds = accesses.checks.iter().all(|check| passes(&evaluator, check));
        for (inner, variable) in accesses.vector_loops.iter().filter_map(|inner| Some((inner, inner.carried?))) {
            if !inner.auto {
                return Err(Conflict::carried(kernel, inner.expr, variable));
            }
            in_bounds = false;
        }
        let mut positions = vec![Vec::new(); kernel.arrays.len()];
        for (position, access) in accesses.list.iter().enumerate() {
            if kernel[access.array].storage.is_shared() || !accesses.vector_loops.is_empty() {
                positions[access.array.0].push(position);
            }
        }
        let (mut arrays, mut doubts) = (Vec::new(), Vec::new());
        for (array, positions) in (0..).map(ArrayId).zip(positions) {
            let (len, shared) = (values.len(kernel, array), kernel[array].storage.is_shared());
            let placed: Vec<_> = positions.into_iter().filter_map(|at| place(&evaluator, at, len)).collect();
            arrays.push(if shared { ArrayFootprint::of(traced, array, &placed) } else { ArrayFootprint::default() });
            if kernel[array].trusted {
                continue;
            }
            if shared && values.loops.iter().any(|steps| steps.count > 1) {
                match independence::judge(placed.iter(), Some(0..values.loops.len())) {
                    Verdict::Independent => {}
                    Verdict::Collide(exprs, counters) if !kernel.options.auto => {
                        let iterations = counters.map(|counters| {
                            Conflict::iteration(kernel, values, counters.into_iter().map(|counter| counter as u64))
                        });
                        let doubt = Doubt { array, vector_loop: None };
                        return Err(Conflict::collision(kernel, doubt, exprs, iterations, true));
                    }
                    _ => doubts.push(Doubt { array, vector_loop: None }),
                }
            }
            for inner in accesses.vector_loops.iter().filter(|inner| !inner.declared.contains(&array)) {
                let inside = placed.iter().filter(|each| inner.accesses.contains(&each.position));
                // The dry run words any refusal, since a collision here may be between runs that never happen.
                match independence::judge(inside, inner.counter.map(|counter| counter..counter + 1)) {
                    Verdict::Independent => {}
                    _ if inner.auto => in_bounds = false,
                    _ => doubts.push(Doubt { array, vector_loop: Some(inner.expr) }),
                }
            }
        }
        // A reduction is merged into its element even if no iteration runs.
        for (array, index) in kernel.reductions.iter().filter_map(|reduction| reduction.target) {
            let (at, len) = (values.usize(kernel, index), values.len(kernel, array));
            arrays[array.0].include(&(at.min(len)..at.saturating_add(1).min(len)), true);
        }
        let (unproved, copying) = (!doubts.is_empty() || !kernel.privates.is_empty(), Copying::of(&evaluator, values));
        let bytes = arrays
            .iter()
            .zip(&kernel.arrays)
            .map(|(footprint, array)| footprint.touched.len().saturating_mul(array.element_bytes) as u64);
        let lengths = Vec::from_iter(walks::lengths(&evaluator));
        let inner_steps = traced.collapsible.and_then(|inner| {
            let (_, length) = lengths.iter().find(|(id, _)| *id == inner)?;
            crate::collapsing::steps(kernel, inner, *length)
        });
        Ok(Footprints {
            inner_steps,
            workload: in_bounds.then(|| Workload { iterations: iterations(values.loops), lengths }),
            loops: values.loops.into(),
            bytes: bytes.fold(0, u64::saturating_add),
            arrays,
            in_bounds,
            unproved,
            copying,
            doubts,
        })
    }

    pub fn iterations(&self) -> u64 {
        iterations(&self.loops)
    }

    /// Those of the launch's part in which the [outermost](outermost) loop's counter lies in `counters`.
    pub fn slab(&self, traced: &TracedKernel, scalars: &[Bits], counters: Range<u64>) -> Footprints {
        let mut loops = self.loops.clone();
        let steps = &mut loops[outermost(&self.loops)];
        *steps = Steps { first: steps.value(counters.start), count: counters.end - counters.start, ..*steps };
        let slab = Footprints::of(traced, &LaunchValues { loops: &loops, scalars });
        let slab = slab.expect("the whole launch is permitted");
        Footprints { workload: self.workload.clone().filter(|_| slab.in_bounds), ..slab }
    }

    /// The same, for a launch that must run even if it only copies.
    pub fn without_copying(&self) -> Footprints {
        Footprints { copying: None, ..self.clone() }
    }

    /// The bytes that a launch reads and writes, if it does so once for each element that it may touch.
    pub fn traffic(&self, TracedKernel { ir, accesses, .. }: &TracedKernel) -> u64 {
        let bytes = |array: ArrayId| {
            let ArrayFootprint { touched, written, reach, .. } = &self.arrays[array.0];
            let most = reach.as_ref().map_or(usize::MAX, Reach::most_bytes);
            let read = if accesses.reads(array) { touched.len() } else { 0 };
            [read, written.len()].iter().map(|len| (len * ir[array].element_bytes).min(most) as u64).sum::<u64>()
        };
        ir.shared_arrays().filter(|array| Some(*array) != ir.log()).map(bytes).sum()
    }
}

fn passes(evaluator: &Evaluator, check: &Check) -> bool {
    let Guard::Passed { value, end: Some(end) } = &evaluator.kernel.accesses.guards[check.guard] else {
        unreachable!("both sides of a provable check are followed")
    };
    let domain = evaluator.domains[check.scope].clone().and_then(|domain| evaluator.guarded(domain, &value.guards));
    let Some(domain) = &domain else { return true };
    let is_never_negative = |margin| domain.range(margin).is_some_and(|range| range.low >= 0);
    evaluator.margins(value, end, domain).as_ref().is_some_and(|margins| margins.iter().all(is_never_negative))
}

impl ArrayFootprint {
    fn of(
        TracedKernel { ir: kernel, accesses, .. }: &TracedKernel,
        array: ArrayId,
        placed: &[Placed],
    ) -> ArrayFootprint {
        // Equal forms name one element only if neither wraps round.
        let is_followed = placed.iter().all(|placed| placed.addresses.is_some());
        let reads_old =
            |placed: &Placed| placed.access.reads && !(is_followed && accesses.reads_own_store(placed.position));
        // A fault leaves some elements unwritten, and only a number is valid whatever fresh device memory holds.
        let may_skip_upload = matches!(kernel[array].storage, Storage::Device { .. })
            && kernel[array].scalar.is_some_and(|ty| ty != Type::Bool)
            && !placed.iter().any(reads_old);
        let mut footprint = ArrayFootprint::default();
        for Placed { access, elements, addresses, .. } in placed {
            footprint.include(elements, access.writes);
            let lattice = || addresses.as_ref().filter(|addresses| addresses.exact)?.lattice(&(0..0));
            if may_skip_upload
                && elements.len() > footprint.overwritten.len()
                && lattice().is_some_and(|lattice| lattice.is_dense())
            {
                footprint.overwritten = elements.clone();
            }
        }
        footprint.filled = placed.iter().filter(|_| may_skip_upload).filter_map(Brick::of).max_by_key(Brick::elements);
        footprint.is_confined =
            footprint.filled.is_some() && placed.iter().all(|own| Brick::of(own) == footprint.filled);
        footprint.reach = Reach::of(kernel, placed);
        footprint
    }

    /// The part in one row of a list, which starts at `first` and has `len` elements.
    pub fn of_row(&self, first: usize, len: usize) -> ArrayFootprint {
        let own =
            |range: &Range<usize>| range.start.saturating_sub(first).min(len)..range.end.saturating_sub(first).min(len);
        ArrayFootprint { touched: own(&self.touched), written: own(&self.written), ..ArrayFootprint::default() }
    }

    fn include(&mut self, elements: &Range<usize>, written: bool) {
        self.touched = hull(&self.touched, elements);
        if written {
            self.written = hull(&self.written, elements);
        }
    }
}

/// The first loop that has several iterations. Slabs along any other would change the order of ties and faults.
pub fn outermost(loops: &[Steps]) -> usize {
    loops.iter().position(|steps| steps.count > 1).unwrap_or(0)
}

/// The smallest range that holds both.
pub fn hull(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}
