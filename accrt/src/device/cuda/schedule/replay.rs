//! Sends calls to the stream: as a graph, where the same kernels have come on the same arrays before.

use super::background::is_eager;
use super::origin::Origin;
use super::stopwatch::Stopwatch;
use super::{Cuda, Ready};
use crate::data::Location;
use crate::device::cuda::graph::Graph;
use crate::error::Result;
use crate::passes::Pass;
use crate::stats;
use crate::tools::PROFILE;
use std::collections::HashMap;

/// The most calls in a graph. Launching one costs less than launching one kernel.
const BATCH: usize = 64;
/// A kernel that moves more than this takes far longer than launching it does.
const LAUNCH_BOUND_BYTES: u64 = 128 << 20;
/// Making a graph costs as much as launching its kernels a few times.
const SIGHTINGS: u32 = 4;
/// Where there are more batches than are remembered, graphs are forgotten before they pay. So each call that is recorded
/// adds to a debt, which replays pay off quickly and plain launches slowly, and beyond a limit nothing is recorded.
const DEBT_OF_RECORDING: usize = 256;
const PAID_BY_REPLAY: usize = 32;
const PAID_BY_LAUNCH: usize = 1;
const MAX_DEBT: usize = 32 * BATCH * DEBT_OF_RECORDING;
const MAX_REMEMBERED: usize = 512;

enum Batch {
    Seen(u32),
    Recorded(Graph),
    /// The driver would not make a graph of it.
    Refused,
}

#[derive(Default)]
pub(super) struct Replay {
    waiting: Vec<Ready>,
    /// For each of those, a hash of its kernel and addresses. Its other parameters can be changed in a graph.
    signatures: Vec<u64>,
    origins: Vec<Option<Box<Origin>>>,
    pub stopwatch: Stopwatch,
    batches: HashMap<Vec<u64>, Batch>,
    debt: usize,
    /// Calls so far.
    pub submitted: u64,
}

/// Where a batch ends, so that the same batches come again. With a short period, what is left starts as this did.
/// Otherwise it starts at a landmark, the least signature nearby, which each round of a long cycle finds again.
fn end_of_batch(signatures: &[u64]) -> usize {
    let len = signatures.len();
    match (1..=len * 3 / 4).find(|period| signatures.starts_with(&signatures[*period..])) {
        Some(period) => len / period * period,
        None => (len / 2..len).min_by_key(|at| signatures[*at]).unwrap_or(len),
    }
}

/// Spares the graphs, unless they leave too little room for anything new.
fn forget(batches: &mut HashMap<Vec<u64>, Batch>) {
    batches.retain(|_, batch| !matches!(batch, Batch::Seen(_)));
    if batches.len() > MAX_REMEMBERED / 2 {
        batches.clear();
    }
}

impl Replay {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    #[inline]
    pub fn push(&mut self, ready: Ready, origin: Option<Box<Origin>>) {
        let mix = |hash: u64, word: u64| (hash.rotate_left(26) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let kernel = ready.call.handle.0.addr() as u64;
        self.signatures.push(ready.arrays.iter().map(|array| array.address()).fold(kernel, mix));
        self.waiting.push(ready);
        self.origins.push(origin);
    }

    pub fn abandon(&mut self) {
        self.waiting.clear();
        self.signatures.clear();
        self.origins.clear();
    }

    /// Keeps the arrays from being freed before the calls that wait.
    pub fn keep(&mut self, arrays: &[Location]) {
        self.waiting.last_mut().into_iter().for_each(|ready| ready.arrays.extend(arrays.iter().cloned()));
    }

    /// Unless `all`, small calls wait until there is a batch of them. The context must be current.
    pub fn submit(&mut self, cuda: &Cuda, all: bool) -> Result<()> {
        // The kernels of a graph cannot be timed apart.
        if !Pass::Replay.is_on() || PROFILE.is_on() {
            return self.send(cuda, self.waiting.len(), false);
        }
        if self.waiting.last().is_some_and(|ready| ready.bytes > LAUNCH_BOUND_BYTES || ready.trial.is_some()) {
            self.send(cuda, self.waiting.len(), false)?;
        }
        while self.waiting.len() >= BATCH {
            self.send(cuda, end_of_batch(&self.signatures[..BATCH]), true)?;
        }
        if all { self.send(cuda, self.waiting.len(), true) } else { Ok(()) }
    }

    fn send(&mut self, cuda: &Cuda, count: usize, may_replay: bool) -> Result<()> {
        let calls = self.waiting[..count].iter().map(|ready| &ready.call);
        let mut graph = None;
        if may_replay && count > 0 {
            let key = &self.signatures[..count];
            if !self.batches.contains_key(key) {
                if self.batches.len() == MAX_REMEMBERED {
                    forget(&mut self.batches);
                }
                self.batches.insert(key.to_vec(), Batch::Seen(0));
            }
            let batch = self.batches.get_mut(key).expect("it has been put there");
            match batch {
                Batch::Seen(times) if (*times + 1 < SIGHTINGS || self.debt > MAX_DEBT) && !is_eager() => {
                    *times = times.saturating_add(1)
                }
                Batch::Seen(_) => {
                    stats::WARM_UPS.add(1);
                    self.debt += DEBT_OF_RECORDING * count;
                    *batch = Graph::record(cuda, calls.clone()).map_or(Batch::Refused, Batch::Recorded);
                }
                Batch::Recorded(_) | Batch::Refused => {}
            }
            if let Batch::Recorded(recorded) = batch {
                graph = recorded.suits(calls.clone()).then_some(recorded);
            }
        }
        self.debt = self.debt.saturating_sub(count * if graph.is_some() { PAID_BY_REPLAY } else { PAID_BY_LAUNCH });
        stats::LAUNCHES.add(count);
        stats::REPLAYED.add(if graph.is_some() { count } else { 0 });
        let origins = self.origins.drain(..count);
        // SAFETY: each call holds its buffers, and the stream frees them only after it.
        let outcome = unsafe {
            match graph {
                Some(graph) => {
                    origins.flatten().for_each(|origin| origin.report("is replayed as part of a graph"));
                    graph.launch(cuda, calls)
                }
                None => self.waiting[..count].iter_mut().zip(origins).try_for_each(|(ready, origin)| {
                    let (launch, trial) = (|| ready.call.launch(cuda, cuda.stream), ready.trial.take());
                    let launch = || trial.map_or_else(launch, |own| own.time(cuda, || launch().map(|()| 1)).map(drop));
                    match origin.and_then(|origin| origin.work) {
                        Some(work) => self.stopwatch.time(cuda, work, launch),
                        None => launch(),
                    }
                }),
            }
        };
        self.submitted += count as u64;
        self.waiting.drain(..count);
        self.signatures.drain(..count);
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::{BATCH, end_of_batch};
    use std::collections::HashSet;

    fn batch(start: usize, period: usize) -> Vec<u64> {
        Vec::from_iter((start..start + BATCH).map(|at| ((at % period) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)))
    }

    #[test]
    fn a_batch_ends_where_the_pattern_starts_again() {
        assert_eq!([1, 2, 5, 40].map(|period| end_of_batch(&batch(0, period))), [64, 64, 60, 40]);
    }

    #[test]
    fn a_long_cycle_has_few_batches() {
        for period in [61, 101, 1009, 10_007] {
            let next = |start: &usize| Some((start + end_of_batch(&batch(*start, period))) % period);
            let starts = HashSet::<usize>::from_iter(std::iter::successors(Some(0), next).take(10_000));
            assert!(starts.len() <= 4 + period / 24, "{} for {period}", starts.len());
        }
    }
}
