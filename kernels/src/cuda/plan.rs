//! Decides, before any code is written, how one variant of a kernel uses its threads and memory.

use super::relaying::{Crew, Division, Relay};
use super::splitting::Split;
use super::staging::{self, Stage};
use super::tiling::{MAX_TALLYING_THREADS, MAX_THREADS};
use super::{ALIGNMENT, Cut, Variant, guarding, lookahead, partial, spreading, sweeps};
use crate::TracedKernel;
use crate::footprint::{Crossing, Stream};
use crate::ir::{ArrayId, ExprId, Kernel};
use crate::tally::{self, Tally};
use std::collections::{HashMap, HashSet};

/// Iterations heavier than this keep the memory system busy without being unrolled.
const HEAVY_WEIGHT: u64 = 128;
/// A nest's iterations lighter than this are unrolled twice as far.
const LIGHT_WEIGHT: u64 = 48;

#[derive(Default)]
pub(super) struct Plan {
    pub schedule: Schedule,
    /// Checks that the launch has made already.
    pub proved: HashSet<ExprId>,
    /// Element zero of each array is at a multiple of [`ALIGNMENT`].
    pub is_aligned: bool,
    /// Arrays whose elements at the loop variable are in registers.
    pub streams: Vec<Stream>,
    /// Arrays whose records at the loop variable are in shared memory.
    pub stages: Vec<Stage>,
    /// The inner loops that a group's lanes share.
    pub spread: HashSet<ExprId>,
    pub sweeps: HashMap<ExprId, Vec<ArrayId>>,
    /// The reads that each of these loops makes ahead of its turns.
    pub lookaheads: HashMap<ExprId, lookahead::Reads>,
    pub relay: Option<Division>,
    pub tallies: Vec<Tally>,
    pub max_threads: u32,
    /// A thread first runs the iterations that it has in flight with a hopeful guard.
    pub is_guarded: bool,
    pub is_folded: bool,
}

/// What a launch must know of a plan.
#[derive(Debug)]
pub(super) struct Arrangement {
    pub schedule: Schedule,
    pub tallies: Vec<Tally>,
    pub looks_ahead: bool,
    pub max_threads: u32,
}

/// Which iterations a thread does. `loops.cuh` has a type for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Schedule {
    /// A thread has in flight `rounds` runs of `width` neighbours.
    Tiled { width: u64, rounds: u64 },
    /// A thread has in flight `rounds` iterations of a nest, which are dealt out by their number in the plain order.
    Flat { rounds: u64 },
    /// A warp covers a patch of two loops, so that it uses whole sectors of the arrays that run along either.
    Crossed(Crossing),
    /// Iterations are dealt out by their number in the plain order, each to a group of `lanes` threads.
    Dealt { lanes: u32 },
    /// Likewise, each to several groups.
    Split(Split),
    /// Likewise, each to some threads that work out the terms of its loops, and one that takes them in order.
    Relayed(Crew),
    /// A thread does one iteration, and its warp moves their records through shared memory.
    Staged,
    #[default]
    InOrder,
}

impl Plan {
    pub fn new(kernel: &TracedKernel, variant: Variant, cut: Option<Cut>) -> Plan {
        let ir = &kernel.ir;
        let (is_proved, is_folded) = (variant.is_proved(), variant == Variant::Folded);
        let is_aligned = variant.is_aligned(ir);
        let mut streams =
            if is_aligned && light_weight(ir).is_some() { kernel.accesses.streams(ir) } else { Vec::new() };
        let spread = spreading::loops(ir, variant);
        let mut tallies = if variant == Variant::InOrder { Vec::new() } else { tally::find(ir) };
        let ordered = tallies.iter_mut().filter(|tally| tally.is_ordered);
        ordered.skip(partial::MAX_COPIED).for_each(|tally| tally.is_ordered = false);
        // Tallies need the shared memory, and smaller blocks would add up a float sum differently.
        let may_stage = is_aligned && spread.is_empty() && tallies.is_empty() && !has_ordered_reduction(ir);
        let stages = if may_stage { staging::find(kernel) } else { Vec::new() };
        let relay = matches!(variant, Variant::Relay | Variant::ThinRelay).then(|| Relay::of(kernel)).flatten();
        let schedule = match variant {
            _ if let Some(relay) = &relay => Schedule::Relayed(relay.crew(variant == Variant::ThinRelay)),
            Variant::InOrder => Schedule::InOrder,
            Variant::Folded => Schedule::Dealt { lanes: spreading::lanes(ir, &spread) / spreading::FOLDS },
            Variant::Wide => Schedule::Dealt { lanes: MAX_THREADS },
            Variant::Split => Schedule::Split(Split::of(kernel).expect("the variant was chosen")),
            Variant::Lookahead if ir.reductions.is_empty() && tallies.is_empty() => Schedule::Dealt { lanes: 1 },
            _ if !spread.is_empty() => Schedule::Dealt { lanes: spreading::lanes(ir, &spread) },
            _ if !stages.is_empty() => Schedule::Staged,
            _ => Schedule::for_single_threads(kernel, &streams, &tallies),
        };
        let schedule = match (schedule, cut) {
            (Schedule::Tiled { .. }, Some(Cut { rounds, is_flat: true, .. })) => Schedule::Flat { rounds },
            (Schedule::Tiled { width, .. }, Some(Cut { rounds, .. })) => Schedule::Tiled { width, rounds },
            _ => schedule,
        };
        streams.retain(|_| schedule.width() > 1);
        let proved = kernel.accesses.provable_checks().filter(|_| is_proved).collect();
        let has_several_in_flight = matches!(schedule, Schedule::Tiled { width, rounds } if width * rounds > 1);
        let is_guarded = has_several_in_flight && ir.privates.is_empty() && guarding::suits(ir, ir.body, &proved);
        let only_tallies =
            ir.reductions.is_empty() && !tallies.is_empty() && tallies.iter().all(|tally| !tally.is_ordered);
        let max_threads = match schedule {
            Schedule::Relayed(crew) => crew.threads(),
            Schedule::Staged => staging::max_threads(&stages),
            // A block lasts as long as its longest inner loop, so small ones waste less.
            Schedule::Dealt { lanes: lanes @ 2.. } if ir.reductions.is_empty() && tallies.is_empty() => {
                lanes.max(MAX_THREADS / 2)
            }
            _ if has_several_in_flight && only_tallies => MAX_TALLYING_THREADS,
            _ => MAX_THREADS,
        };
        Plan {
            sweeps: sweeps::find(ir),
            lookaheads: if variant == Variant::Lookahead { lookahead::find(kernel) } else { HashMap::new() },
            relay: relay.map(|relay| relay.division),
            stages,
            max_threads: cut.map_or(max_threads, |cut| cut.threads),
            is_guarded,
            is_folded,
            schedule,
            proved,
            is_aligned,
            streams,
            spread,
            tallies,
        }
    }

    /// For a body that is called as a function.
    pub fn for_one_iteration() -> Plan {
        Plan { schedule: Schedule::Tiled { width: 1, rounds: 1 }, max_threads: MAX_THREADS, ..Plan::default() }
    }

    pub fn arrangement(&self) -> Arrangement {
        let Plan { schedule, max_threads, .. } = *self;
        Arrangement { schedule, tallies: self.tallies.clone(), looks_ahead: !self.lookaheads.is_empty(), max_threads }
    }

    pub fn has_groups(&self) -> bool {
        !self.spread.is_empty()
    }

    /// Each lane has many turns of a shared loop, and the device has few threads to hide their loads.
    pub fn has_long_shares(&self) -> bool {
        matches!(self.schedule, Schedule::Dealt { lanes: MAX_THREADS } | Schedule::Split(_))
    }

    pub fn stage(&self, access: ExprId) -> Option<&Stage> {
        self.stages.iter().find(|stage| stage.accesses.contains(&access))
    }

    pub fn tally(&self, array: ArrayId) -> Option<&Tally> {
        self.tallies.iter().find(|tally| tally.array == array)
    }
}

pub(super) fn has_ordered_reduction(ir: &Kernel) -> bool {
    ir.reductions.iter().any(|each| each.operator.is_order_sensitive(ir[each.variable].ty))
}

fn light_weight(ir: &Kernel) -> Option<u64> {
    ir.weight().filter(|weight| *weight <= HEAVY_WEIGHT)
}

impl Schedule {
    fn for_single_threads(kernel: &TracedKernel, streams: &[Stream], tallies: &[Tally]) -> Schedule {
        let ir = &kernel.ir;
        let tiled = |width, rounds| Schedule::Tiled { width, rounds };
        let is_nest = ir.loops.len() > 1;
        // A thread finds its own winner with the user's comparison, so it must meet its iterations in order.
        if is_nest && ir.reductions.iter().any(partial::is_ranked) {
            return Schedule::Dealt { lanes: 1 };
        }
        // A sum's tiling cannot be tuned, and a block's share of it must pay for combining the threads' results.
        let heavy_rounds = if is_nest && has_ordered_reduction(ir) && ir.weight().is_some() { 4 } else { 1 };
        let Some(weight) = light_weight(ir) else { return tiled(1, heavy_rounds) };
        if is_nest {
            let with_the_grain = tiled(1, if weight < LIGHT_WEIGHT { 8 } else { 4 });
            return kernel.accesses.crossing(ir).map_or(with_the_grain, Schedule::Crossed);
        }
        if has_ordered_reduction(ir) || tallies.iter().any(|tally| tally.is_ordered) {
            return tiled(2, 4);
        }
        match streams.iter().map(|stream| ir[stream.array].element_bytes as u64).max() {
            Some(widest) if widest < ALIGNMENT => {
                tiled(ALIGNMENT / widest, if ir.reductions.is_empty() && tallies.is_empty() { 1 } else { 4 })
            }
            _ => tiled(1, 4),
        }
    }

    pub fn width(self) -> u64 {
        if let Schedule::Tiled { width, .. } = self { width } else { 1 }
    }
}
