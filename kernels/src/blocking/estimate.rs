//! Estimates which depths and tiles are fastest, so that only a few need to be compiled and timed.

use super::Run;
use super::grid::{X, Y, Z};
use super::pipeline::{Node, Pipeline, Store, Work};
use super::tile::{Sweep, Tile, WARP, ceil_div};
use std::collections::HashSet;
use std::sync::Arc;

/// The time steps that a pass may do.
const STEPS: [usize; 10] = [1, 2, 3, 4, 5, 6, 8, 10, 12, 16];
const TILES_PER_PIPELINE: usize = 2;
const PASSES_PER_CLUSTER: usize = 6;
/// The first architectures with these features.
const COPIES_ASYNCHRONOUSLY: u32 = 80;
const HAS_CLUSTERS: u32 = 90;
/// A thread has a bit in a word for each of its points.
const MAX_POINTS: i64 = 32;

/// A multiprocessor has four schedulers, each with this many registers for a lane, on every GPU since sm_70.
const SCHEDULERS: i64 = 4;
const LANE_REGISTERS: i64 = 512;
const MAX_THREAD_REGISTERS: i64 = 255;
const WORD_BYTES: i64 = 4;
const MAX_WARPS: i64 = 32;
/// For addresses and the turn. Each node takes about one more, for its mask.
const SPARE_REGISTERS: i64 = 26;
const RESERVED_SHARED_BYTES: i64 = crate::hardware::RESERVED_SHARED_BYTES as i64;
/// What a multiprocessor of a data-centre GPU gets through in a cycle. Timings correct for any other.
const MEMORY_BYTES_PER_CYCLE: f64 = 13.0;
const SHARED_BYTES_PER_CYCLE: f64 = 128.0;
const OPERATIONS_PER_CYCLE: f64 = 64.0;
/// What a thread spends on finding its place, and on each node's masks and addresses.
const SETUP_OPERATIONS: i64 = 150;
const NODE_OPERATIONS: i64 = 3;
/// What memory loses where a row passes from one tile to the next.
const SEAM_BYTES: i64 = 32;

/// What the estimates need to know of the GPU.
#[derive(Clone, Copy)]
pub struct Machine {
    pub multiprocessors: i64,
    /// The most that a block may have.
    pub shared_bytes: i64,
    pub architecture: u32,
}

impl Pipeline {
    /// The bytes that a thread fetches from other threads for the node.
    fn fetched_bytes(&self, node: &Node, tile: Tile) -> i64 {
        let mut fetched = HashSet::new();
        for (tap, point) in node.taps.iter().flat_map(|tap| (0..tile.points()).map(move |point| (tap, point))) {
            let (row, column) = (point / tile.columns + tap.offset[Y], point % tile.columns + tap.offset[X]);
            if !(0..tile.rows).contains(&row) || !(0..tile.columns).contains(&column) {
                fetched.insert((tap.signal, tap.offset[Z], row, column));
            }
        }
        fetched.iter().map(|(signal, ..)| self.element_bytes(*signal)).sum()
    }

    fn registers(&self, tile: Tile) -> i64 {
        let words = |signal| ceil_div(self.element_bytes(signal), WORD_BYTES);
        let kept: i64 = self.live_signals().map(|signal| self.kept(signal) * words(signal)).sum();
        let arriving: i64 = self.loads().filter(|_| tile.ahead == 0).map(|(signal, _)| words(signal)).sum();
        // A node's operands die as its results are made.
        let working = |node: &Node| {
            let results: i64 =
                node.signals.iter().filter(|signal| self.kept(**signal) == 0).map(|signal| words(*signal)).sum();
            results * tile.points() + self.fetched_bytes(node, tile) / WORD_BYTES * 3 / 4
        };
        (kept + arriving) * tile.points()
            + self.nodes.iter().map(working).fold(0, i64::max)
            + SPARE_REGISTERS
            + self.nodes.len() as i64
    }

    /// The tile with as many resident blocks as fit, if one does.
    fn fit(&self, tile: Tile, machine: Machine) -> Option<Tile> {
        let registers =
            (tile.points() <= MAX_POINTS).then(|| self.registers(tile)).filter(|used| *used <= MAX_THREAD_REGISTERS)?;
        let warps = (LANE_REGISTERS / (ceil_div(registers, 8) * 8) * SCHEDULERS).min(MAX_WARPS);
        let by_memory =
            (machine.shared_bytes + RESERVED_SHARED_BYTES) / (self.shared_bytes(tile) + RESERVED_SHARED_BYTES);
        // Only a block's outermost warps read the next block's rows.
        let reaches =
            self.live_signals().filter_map(|signal| self.exchange(signal, tile)).flat_map(|exchange| exchange.reach);
        let is_joined = tile.cluster == 1 || reaches.max().is_some_and(|reach| reach <= tile.rows);
        Some(Tile { resident: by_memory.min(warps / tile.warps), ..tile }).filter(|tile| is_joined && tile.resident > 0)
    }

    /// The bytes that cross the memory bus. The cache is not counted on for halos, as blocks drift apart.
    fn traffic(&self, sweep: &Sweep) -> f64 {
        let moved = |signal: usize, margin: [[i64; 2]; 3]| {
            let along =
                |axis: usize| self.extent()[axis] + (sweep.blocks[axis] - 1) * (margin[axis][0] + margin[axis][1]);
            let row = along(X) * self.element_bytes(signal) + (sweep.blocks[X] - 1) * SEAM_BYTES;
            along(Z) as f64 * along(Y) as f64 * row as f64
        };
        let loaded = self.loads().map(|(signal, except)| {
            let source = &self.signals[signal];
            moved(signal, source.margin) * except.map_or(1.0, |region| self.share_outside(region, source.slot))
        });
        let is_needed = |store: &&Store| {
            let mut later = self.run.stencils[self.stencils..].iter();
            let next = later.find(|stencil| stencil.reads(store.slot) || stencil.writes(store.slot));
            next.map_or(!store.is_in_place(), |stencil| stencil.reads(store.slot))
        };
        loaded.chain(self.stores.iter().filter(is_needed).map(|store| moved(store.signal, [[0; 2]; 3]))).sum()
    }

    /// The cycles that memory, arithmetic and exchange would each take for a launch.
    fn times(&self, tile: Tile, machine: Machine) -> Option<[f64; 3]> {
        // A cluster lies within one group of multiprocessors, so large ones leave some idle.
        let usable = if tile.cluster > 2 { machine.multiprocessors * 15 / 16 } else { machine.multiprocessors };
        let sweep = self.sweep(tile, (tile.resident * usable / tile.cluster).max(1))?;
        let thread_turns = (sweep.turns * tile.resident * tile.warps * WARP) as f64;

        let (mut operations, mut exchanged) = (SETUP_OPERATIONS / sweep.chunk, 0);
        for node in &self.nodes {
            let each =
                if let Work::Apply { stencil } = node.work { self.stencil(stencil).kernel.weight()? } else { 1 };
            operations += each as i64 * tile.points() + NODE_OPERATIONS;
            exchanged += self.fetched_bytes(node, tile);
        }
        exchanged +=
            self.live_signals().filter_map(|signal| Some(self.exchange(signal, tile)?.shown_bytes)).sum::<i64>();
        let cycles = [
            self.traffic(&sweep) / machine.multiprocessors as f64 / MEMORY_BYTES_PER_CYCLE,
            thread_turns * operations as f64 / OPERATIONS_PER_CYCLE,
            thread_turns * exchanged as f64 / SHARED_BYTES_PER_CYCLE,
        ];
        Some(cycles.map(|cycles| cycles / self.launches as f64))
    }

    /// The cycles for each launch.
    fn estimate(&self, tile: Tile, machine: Machine) -> Option<f64> {
        let times = self.times(tile, machine)?;
        // They overlap the better, the more warps there are.
        let exposed = (3.0 / (tile.resident * tile.warps) as f64).clamp(0.25, 1.0);
        let longest = times.into_iter().fold(0.0, f64::max);
        Some(longest + exposed * (times.iter().sum::<f64>() - longest))
    }

    /// Each tile that fits, with its estimate, the fastest first.
    fn tiles(&self, machine: Machine, cluster: i64) -> Vec<(Tile, f64)> {
        let [has_planes, has_rows] = [Z, Y].map(|axis| self.extent()[axis] > 1);
        let (warps, most_rows): (&[i64], _) = if has_rows { (&[4, 8, 12, 16], 12) } else { (&[1], 1) };
        // A row is a short turn, which hides less of a load's delay.
        let ahead = if !has_planes || machine.architecture < COPIES_ASYNCHRONOUSLY {
            0
        } else if has_rows {
            1
        } else {
            2
        };
        // Given two turns that fetch the same values, the compiler keeps them in registers that are not there.
        let refetches = self.live_signals().any(|signal| {
            let ages = self.uses(signal).filter(|(_, offset)| offset[1..] != [0, 0]).map(|(age, _)| age);
            ages.clone().min() != ages.max()
        });
        let unrolled = if has_planes && !refetches { 2 } else { 1 };
        let mut tiles = Vec::new();
        for (columns, &warps) in
            [1, 2, 4, 8, 16].into_iter().flat_map(|columns| warps.iter().map(move |warps| (columns, warps)))
        {
            let each = (1..=most_rows).map(|rows| Tile { columns, rows, warps, cluster, resident: 0, unrolled, ahead });
            let fitting = each.filter_map(|tile| self.fit(tile, machine));
            tiles.extend(fitting.filter_map(|tile| Some((tile, self.estimate(tile, machine)?))));
        }
        tiles.sort_by(|first, second| first.1.total_cmp(&second.1));
        tiles
    }

    /// Tiles of the same size, whose differences no estimate can weigh.
    pub fn variants(&self, tile: Tile, machine: Machine) -> Vec<Tile> {
        let unrolled = [1, 2, 3].map(|unrolled| Tile { unrolled, ..tile });
        let ahead = [0, 2 * tile.ahead].map(|ahead| Tile { ahead, ..tile });
        let all = unrolled.into_iter().chain(ahead).filter(|other| *other != tile && self.extent()[Z] > 1);
        all.filter_map(|other| self.fit(other, machine)).collect()
    }
}

/// The passes that are worth timing, the likeliest first, for a run that repeats every `period` launches.
pub fn shortlist(run: &Arc<Run>, period: usize, machine: Machine) -> Vec<(Arc<Pipeline>, Tile)> {
    let depths = STEPS.into_iter().map(|steps| steps * period);
    let plain = depths.filter_map(|launches| Pipeline::of(run, launches));
    let pipelines = Vec::from_iter(plain.flat_map(|plain| plain.carrying().into_iter().chain([plain])).map(Arc::new));
    let best_with = |cluster: i64| {
        let mut best = Vec::new();
        for pipeline in &pipelines {
            let mut families = HashSet::new();
            let tiles = pipeline.tiles(machine, cluster).into_iter();
            let unlike = tiles.filter(|(tile, _)| families.insert((tile.columns, tile.warps))).take(TILES_PER_PIPELINE);
            best.extend(unlike.map(|(tile, cycles)| (pipeline.clone(), tile, cycles)));
        }
        best.sort_by(|first, second| first.2.total_cmp(&second.2));
        best.into_iter().take(PASSES_PER_CLUSTER).enumerate()
    };
    // Estimates say little of what a cluster's barriers cost, so each size gets its turn.
    let clusters: &[i64] = if machine.architecture >= HAS_CLUSTERS { &[1, 2, 4] } else { &[1] };
    let mut all = Vec::from_iter(clusters.iter().copied().flat_map(best_with));
    all.sort_by_key(|(rank, _)| *rank);
    all.into_iter().map(|(_, (pipeline, tile, _))| (pipeline, tile)).collect()
}
