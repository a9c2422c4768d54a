//! Shares a pass among blocks and threads, and estimates which way of doing so is fastest.

use super::Run;
use super::grid::{MAX_RADIUS, X, Y, Z};
use super::pipeline::{Pipeline, Work};
use std::fmt;
use std::sync::Arc;

const WARP: i64 = 32;
const VECTOR_BYTES: i64 = 16;
/// A thread has a bit in a word for each of its points.
const MAX_POINTS: i64 = 32;
const MAX_CHUNKS: i64 = 4096;

/// Of each multiprocessor, as on every GPU since sm_70.
const REGISTERS: i64 = 1 << 16;
const MAX_THREAD_REGISTERS: i64 = 255;
/// For addresses, masks and the turn.
const SPARE_REGISTERS: i64 = 36;
/// What a multiprocessor of a data-centre GPU gets through in a cycle. Timings correct for any other.
const MEMORY_BYTES_PER_CYCLE: f64 = 13.0;
const SHARED_BYTES_PER_CYCLE: f64 = 128.0;
const OPERATIONS_PER_CYCLE: f64 = 64.0;

/// What the estimates need to know of the GPU.
#[derive(Clone, Copy)]
pub struct Machine {
    pub multiprocessors: i64,
    /// The most that a block may have.
    pub shared_bytes: i64,
}

/// A thread has a patch of `rows` by `columns` points. A warp's patches lie along x, and a block's warps along y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub columns: i64,
    pub rows: i64,
    pub warps: i64,
    /// The turns in one round of the kernel's loop. Within a round, a plane grows older without being moved.
    pub unrolled: i64,
    /// How many planes ahead of its loads a thread asks for the cache to be filled.
    pub prefetch: i64,
}

/// The rows of a signal that pass between warps, through shared memory.
pub(crate) struct Exchange {
    /// How many of the neighbours' rows a patch needs, below and above itself.
    pub reach: [i64; 2],
    /// A plane is put there at this age, and stays for `planes` turns.
    pub age: i64,
    pub planes: i64,
    /// The unused elements around each line.
    pub gap: i64,
    pub bytes: i64,
    /// What a thread puts there in a turn.
    shown_bytes: i64,
}

/// The blocks of one pass.
pub struct Sweep {
    /// How many there are along each axis.
    pub(crate) blocks: [i64; 3],
    /// The planes that each stores.
    pub(crate) chunk: i64,
    /// The turns that the GPU takes in a row.
    turns: i64,
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}u{}p{}", self.columns, self.rows, self.warps, self.unrolled, self.prefetch)
    }
}

fn ceil_div(number: i64, divisor: i64) -> i64 {
    (number + divisor - 1).div_euclid(divisor)
}

impl Tile {
    pub fn threads(self) -> u32 {
        (self.warps * WARP) as u32
    }

    fn points(self) -> i64 {
        self.columns * self.rows
    }

    fn size(self) -> [i64; 3] {
        [0, self.rows * self.warps, self.columns * WARP]
    }
}

impl Pipeline {
    fn element_bytes(&self, signal: usize) -> i64 {
        self.run.grid.element(self.signals[signal].slot).bytes() as i64
    }

    pub(crate) fn live_signals(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().flat_map(|node| &node.signals).copied()
    }

    /// How many neighbours a thread loads or stores at once. No row of a field ends among them.
    pub(crate) fn vector(&self, tile: Tile) -> i64 {
        let widest = self.live_signals().map(|signal| self.element_bytes(signal)).fold(1, i64::max);
        let lengths = self.run.grid.shapes.iter().map(|shape| shape[X]).chain([tile.columns, VECTOR_BYTES / widest]);
        1 << lengths.fold(0, |bits, length| bits | length).trailing_zeros()
    }

    pub(crate) fn aligned_halo(&self, tile: Tile) -> [[i64; 2]; 3] {
        let (mut halo, vector) = (self.halo(), self.vector(tile));
        halo[X] = halo[X].map(|side| ceil_div(side, vector) * vector);
        halo
    }

    pub(crate) fn exchange(&self, signal: usize, tile: Tile) -> Option<Exchange> {
        let uses = self.uses(signal).filter(|(_, offset)| offset[Y] != 0);
        let (youngest, oldest) = (uses.clone().map(|(age, _)| age).min()?, uses.clone().map(|(age, _)| age).max()?);
        let reach = [-1, 1].map(|side| uses.clone().map(|(_, offset)| side * offset[Y]).fold(0, i64::max));
        let (age, lines) = ((youngest - 1).max(0), (reach[0] + reach[1]).min(tile.rows) * tile.columns);
        let (planes, gap) = (oldest - age + 1, ceil_div(reach[0].max(reach[1]), tile.rows) * WARP + MAX_RADIUS);
        let [bytes, shown_bytes] =
            [gap + planes * lines * (tile.warps * WARP + gap), lines].map(|len| len * self.element_bytes(signal));
        Some(Exchange { reach, age, planes, gap, bytes, shown_bytes })
    }

    pub fn shared_bytes(&self, tile: Tile) -> i64 {
        self.live_signals().filter_map(|signal| self.exchange(signal, tile)).map(|exchange| exchange.bytes).sum()
    }

    /// `resident` blocks fit on the GPU at once. `None` if the halo leaves nothing of the tile.
    pub fn sweep(&self, tile: Tile, resident: i64) -> Option<Sweep> {
        let (extent, halo) = (self.run.grid.extent, self.aligned_halo(tile));
        // At the grid's edge, a tile's rim is right.
        let across = |axis: usize| {
            let (size, rim) = (tile.size()[axis], halo[axis][0] + halo[axis][1]);
            (size > rim).then(|| ceil_div(extent[axis] - rim, size - rim).max(1))
        };
        let (down, along) = (across(Y)?, across(X)?);
        let sweep = |chunks| {
            let chunk = ceil_div(extent[Z], chunks);
            let blocks = [ceil_div(extent[Z], chunk), down, along];
            let turns = ceil_div(blocks.iter().product(), resident) * (chunk + halo[Z][0] + halo[Z][1]);
            Sweep { blocks, chunk, turns }
        };
        (1..=extent[Z].min(MAX_CHUNKS)).map(sweep).min_by_key(|sweep| sweep.turns)
    }

    fn registers(&self, tile: Tile) -> i64 {
        let words = |signal| self.element_bytes(signal) / 4;
        let kept: i64 = self.live_signals().map(|signal| self.kept(signal) * words(signal)).sum();
        let loads = self.nodes.iter().filter(|node| matches!(node.work, Work::Load { .. }));
        let busiest =
            self.nodes.iter().map(|node| node.signals.iter().map(|signal| words(*signal)).sum()).fold(0, i64::max);
        (kept + loads.map(|load| words(load.signals[0])).sum::<i64>() + busiest * 3 / 2) * tile.points()
            + SPARE_REGISTERS
    }

    /// What a thread fetches from other threads in a turn, and puts there for them.
    fn exchanged_bytes(&self, tile: Tile) -> i64 {
        let mut bytes = 0;
        for node in &self.nodes {
            let mut fetched = std::collections::HashSet::new();
            for (tap, point) in node.taps.iter().flat_map(|tap| (0..tile.points()).map(move |point| (tap, point))) {
                let (row, column) = (point / tile.columns + tap.offset[Y], point % tile.columns + tap.offset[X]);
                let is_own = (0..tile.rows).contains(&row) && (0..tile.columns).contains(&column);
                if !is_own && fetched.insert((tap.signal, tap.offset[Z], row, column)) {
                    bytes += self.element_bytes(tap.signal);
                }
            }
        }
        let put =
            self.live_signals().filter_map(|signal| self.exchange(signal, tile)).map(|exchange| exchange.shown_bytes);
        bytes + put.sum::<i64>()
    }

    /// The cycles for each launch. `None` if the tile does not fit.
    fn estimate(&self, tile: Tile, machine: Machine) -> Option<f64> {
        let (threads, registers) = (i64::from(tile.threads()), self.registers(tile));
        let blocks =
            (REGISTERS / (registers * threads)).min(machine.shared_bytes / self.shared_bytes(tile).max(1)).min(WARP);
        let fits = blocks > 0 && registers <= MAX_THREAD_REGISTERS && tile.points() <= MAX_POINTS;
        let sweep = fits.then(|| self.sweep(tile, blocks * machine.multiprocessors))??;
        let thread_turns = (sweep.turns * blocks * threads) as f64;
        let (computed, useful) = (
            thread_turns * tile.points() as f64,
            self.run.grid.extent.iter().product::<i64>() as f64 / machine.multiprocessors as f64,
        );

        let (mut operations, mut loaded) = (0, 0);
        for node in &self.nodes {
            match node.work {
                Work::Load { except: None } => loaded += self.element_bytes(node.signals[0]),
                Work::Apply { stencil } => operations += self.run.stencils[stencil].kernel.weight()?,
                Work::Load { .. } | Work::Merge { .. } => operations += 1,
            }
        }
        // Scratch arrays are seldom needed afterwards, and the cache serves about half of the halos.
        let stored =
            self.stores.iter().filter(|store| !store.is_in_place()).map(|store| self.element_bytes(store.signal));
        let traffic =
            loaded as f64 * (computed + useful) / 2.0 + stored.sum::<i64>().max(loaded.min(4)) as f64 * useful;
        let times = [
            traffic / MEMORY_BYTES_PER_CYCLE,
            computed * operations as f64 / OPERATIONS_PER_CYCLE,
            thread_turns * self.exchanged_bytes(tile) as f64 / SHARED_BYTES_PER_CYCLE,
        ];
        // They overlap the better, the more warps there are.
        let (longest, exposed) = (times.into_iter().fold(0.0, f64::max), (3.0 / (blocks * tile.warps) as f64).min(1.0));
        Some((longest + exposed * (times.iter().sum::<f64>() - longest)) / self.launches as f64)
    }

    /// Each tile that fits, with its estimate, the fastest first.
    fn tiles(&self, machine: Machine) -> Vec<(Tile, f64)> {
        let extent = self.run.grid.extent;
        let (warps, rows): (&[i64], _) = if extent[Y] == 1 { (&[1], 1) } else { (&[4, 8, 12, 16], 12) };
        let unrolled = if extent[Z] == 1 { 1 } else { 2 };
        let mut tiles = Vec::new();
        for (columns, warps) in
            [1, 2, 4, 8].into_iter().flat_map(|columns| warps.iter().map(move |warps| (columns, *warps)))
        {
            let each = (1..=rows).map(|rows| Tile { columns, rows, warps, unrolled, prefetch: 0 });
            tiles.extend(each.filter_map(|tile| Some((tile, self.estimate(tile, machine)?))));
        }
        tiles.sort_by(|first, second| first.1.total_cmp(&second.1));
        tiles
    }
}

/// The passes that are worth timing, the likeliest first, for a run that repeats every `period` launches.
pub fn shortlist(run: &Arc<Run>, period: usize, machine: Machine) -> Vec<(Arc<Pipeline>, Tile)> {
    let mut all = Vec::new();
    for launches in [1, 2, 3, 4, 5, 6, 8, 10, 12, 16].map(|steps| steps * period) {
        let Some(pipeline) =
            (launches <= run.stencils.len()).then(|| Pipeline::of(run, launches)).flatten().map(Arc::new)
        else {
            continue;
        };
        let mut families = std::collections::HashSet::new();
        let tiles = pipeline.tiles(machine).into_iter().filter(|(tile, _)| families.insert((tile.columns, tile.warps)));
        all.extend(tiles.take(knob("PER", 2)).map(|(tile, cycles)| (pipeline.clone(), tile, cycles)));
    }
    all.sort_by(|first, second| first.2.total_cmp(&second.2));
    all.truncate(knob("MOST", 8));
    if knob("UNROLLS", 0) > 0 && run.grid.extent[Z] > 1 {
        let plain = all.clone();
        all.iter_mut().for_each(|each| each.1.prefetch = 2);
        for (pipeline, tile, cycles) in plain.into_iter().step_by(2).take(knob("UNROLLS", 0)) {
            all.extend(
                [(2, 0), (1, 2), (3, 2), (2, 6)]
                    .map(|(unrolled, prefetch)| (pipeline.clone(), Tile { unrolled, prefetch, ..tile }, cycles)),
            );
        }
    }
    for (pipeline, tile, cycles) in all.iter().filter(|_| knob("LOG", 0) > 0) {
        eprintln!("est {} {tile} regs {} ms {:.4}", pipeline.launches, pipeline.registers(*tile), cycles / 1.755e6);
        if let Ok(dir) = std::env::var("DUMP") {
            let source = crate::cuda::Source::blocked(pipeline, *tile).unwrap();
            std::fs::write(format!("{dir}/{}_{tile}.cu", source.entry), source.text).unwrap();
        }
    }
    all.into_iter().map(|(pipeline, tile, _)| (pipeline, tile)).collect()
}

fn knob(name: &str, usual: usize) -> usize {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}
