//! Shares a loop among the CPU's cores.
//!
//! A loop is cut into blocks by its number of iterations alone, and their partial results are merged in order. So a
//! float sum has the same bits on any number of threads.

mod crew;
mod jams;
mod tiles;

pub(crate) use jams::Jams;
pub(crate) use tiles::{Tiles, Turned, has_free_order};

use crate::capture::Address;
use crate::launch::copies::{self, Copied, MAX_COPYING_BLOCKS, Original};
use crate::launch::output::Relay;
use crate::launch::reduce::{self, Values};
use crate::launch::{Block, Body, Instance, Walk};
use crate::value::{load, store};
use accrt_kernels::Bits;
use accrt_kernels::cuda::MAX_COLLAPSE;
use accrt_kernels::footprint::Steps;
use accrt_kernels::ir::ArrayId;
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

const MAX_BLOCKS: u64 = 1024;
/// Enough to even out their work. Blocks that leave nothing to be merged run together to make so many.
const TASKS_OF_A_THREAD: u64 = 32;
/// The shortest block of a light loop. Heavier ones have shorter blocks, down to one iteration.
const MIN_FLAT_BLOCK: u64 = 2048;
const LIGHT_WEIGHT: u64 = 32;
/// Waking the pool takes some 15 µs, so loops shorter than these stay on the calling thread.
pub(crate) const WEIGHT_WORTH_SHARING: u64 = 250_000;
const TIME_WORTH_SHARING: Duration = Duration::from_micros(40);

#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub instance: &'a Instance,
    pub body: &'a dyn Body,
    pub loops: &'a [Steps],
    /// Which of their iterations to run.
    pub first: u64,
    pub count: u64,
    pub captures: &'a [Address],
    pub in_order: bool,
    /// No subscript is out of range.
    pub is_proved: bool,
    /// Present only for a whole launch.
    pub tiles: Option<Tiles>,
    /// Present only for a launch that is in bounds, and has a free order.
    pub jams: Option<Jams>,
}

/// Gives an array's element zero, and the range of its bytes that are there.
type Places<'a> = &'a dyn Fn(ArrayId) -> (*mut u8, Range<usize>);

/// Runs the job's iterations. `partials` holds the reductions' seeds, and is left with their results.
///
/// # Safety
///
/// The launch is permitted, and the captures and `place` lead to its data.
#[inline]
pub(crate) unsafe fn run(job: Job, scalars: &[Bits], place: Places, partials: &mut [Bits]) {
    let ir = &job.instance.kernel.ir;
    let targets = job.instance.reducers.iter().filter_map(|reducer| {
        let (array, index) = reducer.reduction.target?;
        Some((reducer, place(array).0.wrapping_add(ir.scalar(index, scalars) as usize * reducer.ty.bytes())))
    });
    for (reducer, element) in targets.clone() {
        // SAFETY: the element has been checked to exist, and is in the footprints.
        partials[reducer.members.start] = reducer.seed(unsafe { load(element, reducer.ty) });
    }
    // SAFETY: the caller's promise.
    unsafe { run_blocks(job, scalars, place, partials) };
    for (reducer, element) in targets {
        // SAFETY: as above.
        unsafe {
            store(element, reducer.ty, reducer.conclude(load(element, reducer.ty), partials[reducer.members.start]))
        };
    }
}

/// # Safety
///
/// As for [`run`].
#[inline]
unsafe fn run_blocks(job: Job, scalars: &[Bits], place: Places, partials: &mut [Bits]) {
    let Job { instance, count: iterations, .. } = job;
    let is_short = instance.weight.map(|weight| weight.saturating_mul(iterations) < WEIGHT_WORTH_SHARING);
    let shortest = match instance.weight {
        Some(weight) => (MIN_FLAT_BLOCK * LIGHT_WEIGHT / weight).clamp(1, MIN_FLAT_BLOCK).next_power_of_two(),
        None => 1,
    };
    if job.in_order || iterations <= shortest || (is_short == Some(true) && partials.is_empty()) {
        // SAFETY: the caller's promise.
        return unsafe { job.run(0..iterations, partials) };
    }

    if let Some(jams) = job.jams {
        // SAFETY: the caller's promise.
        return unsafe { jams.run(job) };
    }
    if let Some(tiles) = job.tiles.filter(|tiles| tiles.suit(job.loops)) {
        // SAFETY: the caller's promise.
        return unsafe { tiles.run(job) };
    }

    let original = |tally: &accrt_kernels::tally::Tally| {
        let length = iterations / MAX_COPYING_BLOCKS;
        let most = instance.weight.map_or(u64::MAX, |weight| weight.saturating_mul(length));
        Original::new(&instance.kernel.ir, *tally, place(tally.array), scalars, length..=most)
    };
    let originals = Vec::from_iter(instance.tallies.iter().filter_map(original));
    let block_length = iterations
        .div_ceil(if originals.is_empty() { MAX_BLOCKS } else { MAX_COPYING_BLOCKS })
        .next_multiple_of(shortest);
    // Part of a row costs as much to set up as all of it.
    let row = job.loops[job.loops.len() - 1].count;
    let block_length = if row < block_length { block_length.next_multiple_of(row) } else { block_length };
    let blocks = Blocks { job, block_length, seeds: Values::from_slice(partials), originals };
    let all = 0..iterations.div_ceil(block_length);
    match is_short {
        Some(true) => blocks.run_here(all, partials),
        Some(false) => blocks.share(all, partials),
        None => blocks.run_by_the_clock(all, partials),
    }
}

impl Job<'_> {
    /// # Safety
    ///
    /// As for [`run`], and nothing else runs these iterations.
    #[inline]
    unsafe fn run(&self, iterations: Range<u64>, partials: &mut [Bits]) {
        // SAFETY: the caller's promise.
        unsafe { self.run_from(&[0; MAX_COLLAPSE], iterations, Walk::InOrder, partials) };
    }

    /// # Safety
    ///
    /// As for that. The loops are the part of the launch's that starts at `corner`.
    #[inline]
    unsafe fn run_from(&self, corner: &[u64; MAX_COLLAPSE], iterations: Range<u64>, walk: Walk, partials: &mut [Bits]) {
        let iterations = self.first + iterations.start..self.first + iterations.end;
        let Job { instance, loops, captures, is_proved, .. } = *self;
        let weight = instance.weight.unwrap_or(LIGHT_WEIGHT);
        let block =
            Block { reducers: &instance.reducers, loops, corner, captures, iterations, weight, is_proved, walk };
        // SAFETY: the caller's promise.
        unsafe { self.body.run(&block, partials) };
    }
}

struct Blocks<'a> {
    job: Job<'a>,
    block_length: u64,
    seeds: Values,
    /// The arrays of which each block has a copy.
    originals: Vec<Original>,
}

/// What a block leaves to be merged.
#[derive(Default)]
struct Outcome {
    partials: Values,
    winners: u32,
    copies: Vec<Copied>,
}

impl Blocks<'_> {
    fn has_outcomes(&self) -> bool {
        !self.seeds.is_empty() || !self.originals.is_empty()
    }

    fn run_as_one(&self, blocks: Range<u64>) -> Outcome {
        let iterations = blocks.start * self.block_length..self.job.count.min(blocks.end * self.block_length);
        let (mut partials, copies) =
            (self.seeds.clone(), Vec::from_iter(self.originals.iter().copied().map(Copied::new)));
        reduce::take_winners();
        // SAFETY: promised to `run`, and each block is run once.
        copies::divert(&copies, || unsafe { self.job.run(iterations, &mut partials) });
        Outcome { partials, winners: reduce::take_winners(), copies }
    }

    fn merge(&self, totals: &mut [Bits], outcome: &Outcome) {
        reduce::merge(&self.job.instance.reducers, totals, &outcome.partials, outcome.winners);
        // SAFETY: no block is running, and what one updated is in the footprints.
        outcome.copies.iter().for_each(|copied| unsafe { copied.merge() });
    }

    fn run_here(&self, blocks: Range<u64>, totals: &mut [Bits]) {
        if self.has_outcomes() {
            blocks.for_each(|block| self.merge(totals, &self.run_as_one(block..block + 1)));
        } else {
            self.run_as_one(blocks);
        }
    }

    fn share(&self, blocks: Range<u64>, totals: &mut [Bits]) {
        if self.job.instance.kernel.ir.prints.is_none() {
            self.share_through(None, blocks, totals);
        } else if rayon::current_num_threads() == 1 || rayon::current_thread_index().is_some() {
            // A relay has threads of its own, and the program may have chosen which to use.
            self.run_here(blocks, totals);
        } else {
            Relay::serve(|relay| self.share_through(Some(relay), blocks, totals));
        }
    }

    fn share_through(&self, relay: Option<&Relay>, blocks: Range<u64>, totals: &mut [Bits]) {
        let run = |first: u64, count: u64| {
            let run = || self.run_as_one(blocks.start + first..blocks.start + first + count);
            relay.map_or_else(run, |relay| relay.during(run))
        };
        let (count, pool) = (blocks.end - blocks.start, relay.map(|_| Relay::pool()));
        if self.has_outcomes() {
            let outcomes = Vec::from_iter((0..count).map(|_| Mutex::default()));
            crew::share_in(pool, count, &|block| *outcomes[block as usize].lock() = run(block, 1));
            outcomes.into_iter().for_each(|outcome| self.merge(totals, &outcome.into_inner()));
        } else {
            let together = count.div_ceil(TASKS_OF_A_THREAD * rayon::current_num_threads() as u64);
            crew::share_in(pool, count.div_ceil(together), &|task| drop(run(task * together, together)));
        }
    }

    /// For a loop of unknown cost. If it was short last time, it starts here, and is shared once it proves long.
    fn run_by_the_clock(&self, mut blocks: Range<u64>, totals: &mut [Bits]) {
        let (started, ran_long) = (Instant::now(), self.job.instance.ran_long.load(Relaxed));
        while !ran_long && !blocks.is_empty() && (blocks.start == 0 || started.elapsed() < TIME_WORTH_SHARING) {
            let end = blocks.end.min(4 * blocks.start + 1);
            self.run_here(blocks.start..end, totals);
            blocks.start = end;
        }
        if !blocks.is_empty() {
            self.share(blocks, totals);
            self.job.instance.ran_long.store(started.elapsed() > 2 * TIME_WORTH_SHARING, Relaxed);
        }
    }
}
