//! Shares a loop among the CPU's cores.
//!
//! A loop is cut into blocks by its number of iterations alone, and their partial results are merged in order. So a
//! float sum has the same bits on any number of threads.

use crate::launch::{Block, Body, Instance, RawView, merge};
use accrt_kernels::Bits;
use accrt_kernels::footprint::Steps;
use parking_lot::Mutex;
use rayon::prelude::*;
use smallvec::SmallVec;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

const MAX_BLOCKS: u64 = 1024;
/// The shortest block of a loop without inner loops. Others may be costly enough to share one iteration at a time.
const MIN_FLAT_BLOCK: u64 = 2048;
/// Waking the pool takes some 15 µs, so loops shorter than these stay on the calling thread.
const WEIGHT_WORTH_SHARING: u64 = 250_000;
const TIME_WORTH_SHARING: Duration = Duration::from_micros(40);

type Partials = SmallVec<[Bits; 4]>;

/// Runs every iteration. `partials` holds the reductions' seeds, and is left with their results.
///
/// # Safety
///
/// The iterations are independent, and the views are valid over the loop's footprints.
pub(crate) unsafe fn run(
    instance: &Instance,
    body: &dyn Body,
    loops: &[Steps],
    views: &[RawView],
    partials: &mut [Bits],
) {
    let iterations: u64 = loops.iter().map(|steps| steps.count).product();
    let is_short = instance.weight.map(|weight| weight.saturating_mul(iterations) < WEIGHT_WORTH_SHARING);
    let shortest = if instance.weight.is_some() { MIN_FLAT_BLOCK } else { 1 };
    if iterations <= shortest || (is_short == Some(true) && partials.is_empty()) {
        // SAFETY: the caller's promise.
        return unsafe {
            body.run(&Block { kernel: &instance.kernel, loops, views, iterations: 0..iterations }, partials)
        };
    }

    let block_length = iterations.div_ceil(MAX_BLOCKS).next_multiple_of(shortest);
    let seeds = Partials::from_slice(partials);
    let blocks = Blocks { instance, body, loops, views, iterations, block_length, seeds };
    let all = 0..iterations.div_ceil(block_length);
    match is_short {
        Some(true) => blocks.run_here(all, partials),
        Some(false) => blocks.share(all, partials),
        None => blocks.run_by_the_clock(all, partials),
    }
}

struct Blocks<'a> {
    instance: &'a Instance,
    body: &'a dyn Body,
    loops: &'a [Steps],
    views: &'a [RawView],
    iterations: u64,
    block_length: u64,
    seeds: Partials,
}

impl Blocks<'_> {
    fn run_as_one(&self, blocks: Range<u64>) -> Partials {
        let iterations = blocks.start * self.block_length..self.iterations.min(blocks.end * self.block_length);
        let block = Block { kernel: &self.instance.kernel, loops: self.loops, views: self.views, iterations };
        let mut partials = self.seeds.clone();
        // SAFETY: promised to `run`, and each block is run once.
        unsafe { self.body.run(&block, &mut partials) };
        partials
    }

    fn run_here(&self, blocks: Range<u64>, totals: &mut [Bits]) {
        if totals.is_empty() {
            self.run_as_one(blocks);
        } else {
            blocks.for_each(|block| merge(&self.instance.kernel, totals, &self.run_as_one(block..block + 1)));
        }
    }

    /// If blocks panic, the earliest one's panic goes on, as it would from the plain loop.
    fn share(&self, blocks: Range<u64>, totals: &mut [Bits]) {
        let failure = Mutex::new(None);
        let earliest_failure = std::sync::atomic::AtomicU64::new(u64::MAX);
        let attempt = |block: u64| {
            if block > earliest_failure.load(Relaxed) {
                return Partials::new();
            }
            panic::catch_unwind(AssertUnwindSafe(|| self.run_as_one(block..block + 1))).unwrap_or_else(|payload| {
                let mut failure = failure.lock();
                if block < earliest_failure.fetch_min(block, Relaxed) {
                    *failure = Some(payload);
                }
                Partials::new()
            })
        };
        let blocks = (blocks.start as usize..blocks.end as usize).into_par_iter().map(|block| attempt(block as u64));
        let mut results = Vec::new();
        if totals.is_empty() {
            blocks.for_each(drop)
        } else {
            blocks.collect_into_vec(&mut results)
        }
        if let Some(payload) = failure.into_inner() {
            panic::resume_unwind(payload);
        }
        results.iter().for_each(|partials| merge(&self.instance.kernel, totals, partials));
    }

    /// For a loop of unknown cost. If it was short last time, it starts here, and is shared once it proves long.
    fn run_by_the_clock(&self, mut blocks: Range<u64>, totals: &mut [Bits]) {
        let (started, ran_long) = (Instant::now(), self.instance.ran_long.load(Relaxed));
        while !ran_long && !blocks.is_empty() && (blocks.start == 0 || started.elapsed() < TIME_WORTH_SHARING) {
            let end = blocks.end.min(4 * blocks.start + 1);
            self.run_here(blocks.start..end, totals);
            blocks.start = end;
        }
        if !blocks.is_empty() {
            self.share(blocks, totals);
            self.instance.ran_long.store(started.elapsed() > 2 * TIME_WORTH_SHARING, Relaxed);
        }
    }
}
