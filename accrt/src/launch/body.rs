//! Runs a stretch of iterations of the user's own Rust, on one thread, in a form that LLVM vectorises.

use super::Source;
use super::edges::{self, Row, Zone};
use super::phases::{self, Phase};
use super::reduce::Reducer;
use crate::Value;
use crate::capture::Address;
use accrt_kernels::Bits;
use accrt_kernels::cuda::MAX_COLLAPSE;
use accrt_kernels::footprint::Steps;
use accrt_kernels::jamming::Formation;
use std::marker::PhantomData;
use std::ops::Range;

/// Neighbouring iterations add to different accumulators, since a single float one would wait on each addition.
/// They are many, as LLVM vectorises a long loop over them in spite of its bounds checks, and not a short one.
const MAX_LANES: usize = 256;
const LEAST_LANES: usize = 16;
/// Each accumulator must serve iterations of this weight in all, to pay for being merged.
const WEIGHT_OF_A_LANE: u64 = 96;

/// The values of a loop's reduction variables, as `(first, (second, ()))`.
pub trait Partials: Copy + 'static {
    const HAS_FLOAT: bool;

    fn from_bits(bits: &[Bits]) -> Self;
    fn for_each(self, take: &mut impl FnMut(Bits));
    /// For reductions without companions.
    fn combine(self, other: Self, reducers: &[Reducer]) -> Self;
}

impl Partials for () {
    const HAS_FLOAT: bool = false;

    #[inline(always)]
    fn from_bits(_bits: &[Bits]) {}

    #[inline(always)]
    fn for_each(self, _take: &mut impl FnMut(Bits)) {}

    #[inline(always)]
    fn combine(self, _other: (), _reducers: &[Reducer]) {}
}

impl<T: Value, Rest: Partials> Partials for (T, Rest) {
    const HAS_FLOAT: bool =
        T::__TYPE.expect("only a number or a `bool` can be a reduction variable").is_float() || Rest::HAS_FLOAT;

    #[inline(always)]
    fn from_bits(bits: &[Bits]) -> Self {
        (T::__from_bits(bits[0]), Rest::from_bits(&bits[1..]))
    }

    #[inline(always)]
    fn for_each(self, take: &mut impl FnMut(Bits)) {
        take(self.0.__to_bits());
        self.1.for_each(take);
    }

    #[inline(always)]
    fn combine(self, other: Self, reducers: &[Reducer]) -> Self {
        (reducers[0].combine_values(self.0, other.0), self.1.combine(other.1, &reducers[1..]))
    }
}

/// Consecutive iterations of a nest, numbered in the order of the plain loops.
pub(crate) struct Block<'a> {
    pub reducers: &'a [Reducer],
    pub loops: &'a [Steps],
    /// In a nest, the positions at which those start.
    pub corner: &'a [u64; MAX_COLLAPSE],
    pub captures: &'a [Address],
    pub iterations: Range<u64>,
    /// Of one of them.
    pub weight: u64,
    /// No subscript is out of range.
    pub is_proved: bool,
    pub walk: Walk,
}

/// Any but the first needs a launch that is in bounds and has a free order.
#[derive(Clone, Copy)]
pub(crate) enum Walk {
    InOrder,
    /// Iterations go through their inner loop together.
    Together(Formation),
    /// The outermost loop and the innermost trade places. The block is a whole tile of those two.
    Interchanged,
}

impl Block<'_> {
    #[inline(always)]
    fn addresses<const CAPTURES: usize>(&self) -> [Address; CAPTURES] {
        *self.captures.first_chunk().expect("there is an address for each capture")
    }

    /// For each row that it has part of, the positions along the outer loops, and those along the innermost.
    #[inline(always)]
    fn rows<const LOOPS: usize>(&self) -> impl Iterator<Item = ([u64; LOOPS], Range<u64>)> {
        let corner: [u64; LOOPS] = std::array::from_fn(|depth| if LOOPS > 1 { self.corner[depth] } else { 0 });
        let counts: [u64; LOOPS] = std::array::from_fn(|depth| self.loops[depth].count);
        let (mut at, mut left) = (position(counts, self.iterations.start), self.iterations.end - self.iterations.start);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let (len, first) = (left.min(counts[LOOPS - 1] - at[LOOPS - 1]), beyond(corner, at));
                (at, left) = (next_row(counts, at), left - len);
                (len > 0).then_some((first, first[LOOPS - 1]..first[LOOPS - 1] + len))
            },
        )
    }
}

pub(crate) trait Body: Sync {
    /// `partials` holds the seeds, and is left with the block's results.
    ///
    /// # Safety
    ///
    /// The loop's iterations are independent, no other thread runs these ones, and the captures lead to its data.
    unsafe fn run(&self, block: &Block, partials: &mut [Bits]);

    fn has_phases(&self) -> bool;

    fn row(&self) -> Row;
}

pub(super) struct Closure<S, F, P, const LOOPS: usize, const CAPTURES: usize> {
    prepare: F,
    types: PhantomData<fn(S, P)>,
}

impl<S: Source, F, G, P, const LOOPS: usize, const CAPTURES: usize> Closure<S, F, P, LOOPS, CAPTURES>
where
    F: Fn([Address; CAPTURES], bool) -> G,
    G: FnMut([u64; LOOPS], P, &mut Phase) -> P,
    P: Partials,
{
    pub fn new(prepare: F) -> Self {
        Closure { prepare, types: PhantomData }
    }

    /// Having FMA speeds up `mul_add` alone: Rust never contracts other arithmetic.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
    fn iterate_with_avx2(&self, block: &Block, partials: &mut [Bits]) {
        self.iterate_fastest(block, partials);
    }

    #[inline(always)]
    fn iterate_fastest(&self, block: &Block, partials: &mut [Bits]) {
        if const { S::HAS_PHASES }
            && let Walk::Together(formation) = block.walk
        {
            return self.iterate_in_phases(block, Some(formation));
        }
        if const { matches!(S::ROW, Row::Inner) } && block.is_proved {
            return self.iterate_in_phases(block, None);
        }
        if const { LOOPS > 1 && size_of::<P>() == 0 && !cfg!(debug_assertions) }
            && let Walk::Interchanged = block.walk
        {
            return self.iterate_interchanged(block);
        }
        if const { matches!(S::ROW, Row::Parallel) } && block.loops[LOOPS - 1].count >= edges::LEAST_ROW {
            return self.iterate_unchecked_if_proved::<true>(block, partials);
        }
        self.iterate_unchecked_if_proved::<false>(block, partials);
    }

    /// LLVM vectorises a single loop in spite of its checks, and seldom a stencil, so only a nest gets a copy without them.
    #[inline(always)]
    fn iterate_unchecked_if_proved<const HAS_EDGES: bool>(&self, block: &Block, partials: &mut [Bits]) {
        if const { LOOPS > 1 && !cfg!(debug_assertions) } && block.is_proved {
            return self.iterate::<HAS_EDGES>(block, true, partials);
        }
        self.iterate::<HAS_EDGES>(block, false, partials);
    }

    #[inline(always)]
    fn iterate_in_phases(&self, block: &Block, formation: Option<Formation>) {
        let mut iteration = (self.prepare)(block.addresses(), true);
        for (mut at, columns) in block.rows::<LOOPS>() {
            phases::run(
                columns,
                formation,
                #[inline(always)]
                |column, phase| {
                    at[LOOPS - 1] = column;
                    iteration(at, P::from_bits(&[]), phase);
                },
            );
        }
    }

    #[inline(always)]
    fn iterate_interchanged(&self, block: &Block) {
        let mut iteration = (self.prepare)(block.addresses(), true);
        let mut at: [u64; LOOPS] = std::array::from_fn(|depth| block.corner[depth]);
        let [rows, columns] = [0, LOOPS - 1].map(|depth| at[depth]..at[depth] + block.loops[depth].count);
        for column in columns {
            for row in rows.clone() {
                (at[0], at[LOOPS - 1]) = (row, column);
                iteration(at, P::from_bits(&[]), &mut Phase::whole());
            }
        }
    }

    /// That of each row.
    #[inline(always)]
    fn middle(block: &Block, seeds: P, iteration: &mut G) -> Range<u64> {
        let Some((at, _)) = block.rows::<LOOPS>().next() else { return 0..0 };
        let mut survey = Phase::whole_in(Zone::Surveyed(0..0));
        iteration(at, seeds, &mut survey);
        survey.zone.middle(at[LOOPS - 1])
    }

    #[inline(always)]
    fn iterate<const HAS_EDGES: bool>(&self, block: &Block, is_proved: bool, partials: &mut [Bits]) {
        // In locals, these are known not to change when an array is written.
        let mut iteration = (self.prepare)(block.addresses(), is_proved);
        let (seeds, len) = (P::from_bits(partials), block.iterations.end - block.iterations.start);
        let row = block.loops[LOOPS - 1].count;
        let width = (len / WEIGHT_OF_A_LANE.div_ceil(block.weight)).min(row).min(MAX_LANES as u64) as usize;
        // Which of several equal values wins depends on their order.
        let has_lanes =
            P::HAS_FLOAT && width >= LEAST_LANES && block.reducers.iter().all(|reducer| reducer.members.len() == 1);

        let (mut total, mut room) = (seeds, None);
        let lanes = if has_lanes { &mut room.insert([seeds; MAX_LANES])[..width] } else { &mut [] };
        let middle = if const { HAS_EDGES } { Self::middle(block, seeds, &mut iteration) } else { 0..0 };
        for (mut at, Range { start, end }) in block.rows::<LOOPS>() {
            if has_lanes {
                for first in (start..end).step_by(width) {
                    edges::in_zones::<HAS_EDGES>(
                        first..end.min(first + width as u64),
                        &middle,
                        #[inline(always)]
                        |columns, zone| {
                            let lanes = &mut lanes[(columns.start - first) as usize..(columns.end - first) as usize];
                            for (column, partial) in (columns.start..).zip(lanes) {
                                at[LOOPS - 1] = column;
                                *partial = iteration(at, *partial, &mut Phase::whole_in(zone.clone()));
                            }
                        },
                    );
                }
            } else {
                edges::in_zones::<HAS_EDGES>(
                    start..end,
                    &middle,
                    #[inline(always)]
                    |columns, zone| {
                        for column in columns {
                            at[LOOPS - 1] = column;
                            total = iteration(at, total, &mut Phase::whole_in(zone.clone()));
                        }
                    },
                );
            }
        }

        let total = lanes.iter().copied().reduce(|total, lane| total.combine(lane, block.reducers)).unwrap_or(total);
        let mut results = partials.iter_mut();
        total.for_each(&mut |bits| results.next().into_iter().for_each(|result| *result = bits));
    }
}

#[inline(always)]
fn position<const LOOPS: usize>(counts: [u64; LOOPS], mut iteration: u64) -> [u64; LOOPS] {
    let mut at = [0; LOOPS];
    for depth in (1..LOOPS).rev() {
        (at[depth], iteration) = (iteration % counts[depth], iteration / counts[depth]);
    }
    at[0] = iteration;
    at
}

#[inline(always)]
fn beyond<const LOOPS: usize>(corner: [u64; LOOPS], at: [u64; LOOPS]) -> [u64; LOOPS] {
    std::array::from_fn(|depth| corner[depth] + at[depth])
}

#[inline(always)]
fn next_row<const LOOPS: usize>(counts: [u64; LOOPS], mut at: [u64; LOOPS]) -> [u64; LOOPS] {
    at[LOOPS - 1] = 0;
    for depth in (0..LOOPS - 1).rev() {
        at[depth] += 1;
        if at[depth] < counts[depth] {
            break;
        }
        at[depth] = 0;
    }
    at
}

#[cfg(target_arch = "x86_64")]
static HAS_AVX2: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
    use std::is_x86_feature_detected as has;
    has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")
});

impl<S: Source, F, G, P, const LOOPS: usize, const CAPTURES: usize> Body for Closure<S, F, P, LOOPS, CAPTURES>
where
    F: Fn([Address; CAPTURES], bool) -> G + Sync,
    G: FnMut([u64; LOOPS], P, &mut Phase) -> P,
    P: Partials,
{
    fn has_phases(&self) -> bool {
        S::HAS_PHASES
    }

    fn row(&self) -> Row {
        S::ROW
    }

    unsafe fn run(&self, block: &Block, partials: &mut [Bits]) {
        #[cfg(target_arch = "x86_64")]
        match *HAS_AVX2 {
            // SAFETY: the processor has those features.
            true => unsafe { self.iterate_with_avx2(block, partials) },
            false => self.iterate::<false>(block, false, partials),
        }
        #[cfg(not(target_arch = "x86_64"))]
        self.iterate_fastest(block, partials);
    }
}
