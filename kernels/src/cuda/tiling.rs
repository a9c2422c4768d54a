//! Shares a loop's iterations among blocks and threads. `loops.cuh` is the other half.
//!
//! A loop with a float sum is tiled from its ranges alone, never from the device, the alignment of its arrays or the
//! variant of its kernel, because the tiling is the order in which the sum is added up.

use super::plan::{Arrangement, Schedule};
use super::splitting::Split;
use super::{Cut, Source, lookahead};
use crate::footprint::{Crossing, Footprints, LaunchValues, Steps, iterations};
use crate::ir::{Kernel, Stride};
use crate::tally::Tally;
use crate::{Bits, TracedKernel};

/// Fits every GPU even at 255 registers a thread, so that a launch never fails for lack of them.
pub(super) const MAX_THREADS: u32 = 256;
/// For light kernels whose blocks each fill and merge copies of an array. The compiler limits their registers to suit.
pub(super) const MAX_TALLYING_THREADS: u32 = 1024;
pub(super) const MAX_REDUCING_BLOCKS: u64 = 4096;
/// For a kernel with an ordered tally, each of whose elements every block must reduce.
pub(super) const MAX_COPYING_BLOCKS: u64 = 1024;
/// However thinly they fill their tiles, this many fit a grid.
pub const MAX_ITERATIONS: u64 = 1 << 46;

pub(super) const WARP: u64 = crate::hardware::WARP as u64;
const MAX_GRID_WIDTH: u64 = i32::MAX as u64;
/// A block's room for tallies, or for staged records. With its reductions' share, it stays under the 48 KiB that need
/// no special request.
pub(super) const MAX_SHARED_BYTES: u64 = 32 << 10;
const RESERVED_SHARED_BYTES: u64 = crate::hardware::RESERVED_SHARED_BYTES as u64;
/// The iterations in a thread's line under [`Schedule::Crossed`].
const CROSSED_DEPTH: u64 = 8;
/// A row of this many iterations can spare a warp for the sake of alignment.
const LONG_ROW: u64 = 1024;
/// What tilings of reductions assume in place of the real ones.
const NOMINAL_RESOURCES: Resources =
    Resources { block_threads: MAX_THREADS, resident_threads: 1 << 16, multiprocessors: 1, shared_bytes: 0 };

/// What the device can do with one compiled kernel, given its registers.
#[derive(Clone, Copy, Debug)]
pub struct Resources {
    /// The block size, a power of two up to [`Source::max_threads`], at which the most threads are resident.
    pub block_threads: u32,
    pub resident_threads: u64,
    pub multiprocessors: u64,
    /// Of each multiprocessor.
    pub shared_bytes: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tiling {
    pub grid: [u32; 2],
    pub threads: u32,
    pub shared_bytes: u32,
    /// How many copies of each tally the shared memory holds.
    copies: u32,
    /// It holds every tally.
    is_roomy: bool,
    /// Idle positions before the innermost loop's first, so that a warp starts at a round value of its variable.
    lead: u64,
    pub(super) tiles: u64,
    /// The rest is for tiled nests, whose innermost loop is x, outermost z, and those between, together, y. In other
    /// schedules every iteration is a row.
    rows: u64,
    tiles_x: u64,
    tiles_y: u64,
    x_bits: u32,
    y_bits: u32,
    /// How far a thread walks along z, finding in the cache what it read at the step before. Under
    /// [`Schedule::Split`], the parts of each iteration.
    pub(super) depth: u64,
}

impl Tiling {
    /// The size of `acc::Space`, without its word for each loop.
    pub(super) const SPACE_WORDS: usize = 10;

    /// No loop may be empty.
    pub fn new(
        kernel: &TracedKernel,
        source: &Source,
        footprints: &Footprints,
        values: &LaunchValues,
        resources: Resources,
    ) -> Tiling {
        let parts = match (source.arrangement.schedule, &footprints.workload) {
            (Schedule::Split(split), Some(workload)) => split.parts(workload),
            _ => 1,
        };
        Tiling::of(&kernel.ir, &source.arrangement, values, resources, None, parts)
    }

    pub(super) fn of(
        ir: &Kernel,
        arrangement: &Arrangement,
        values: &LaunchValues,
        resources: Resources,
        cut: Option<Cut>,
        parts: u64,
    ) -> Tiling {
        let copies = arrangement.tallies.iter().any(|tally| tally.is_ordered);
        let reduces = copies || !ir.reductions.is_empty();
        let resources =
            if reduces { Resources { block_threads: arrangement.max_threads, ..NOMINAL_RESOURCES } } else { resources };
        let iterations = iterations(values.loops);
        let rounded = |hint: u32| 1 << hint.clamp(WARP as u32, MAX_THREADS.min(arrangement.max_threads)).ilog2();
        let hint = cut.map(|cut| cut.threads).or(ir.options.vector_length.filter(|_| !reduces).map(rounded));
        let fills_the_device = cut.is_some() || iterations >= 2 * resources.resident_threads;
        let is_thin = arrangement.looks_ahead && arrangement.schedule == Schedule::Dealt { lanes: 1 };
        let least_threads = if is_thin { lookahead::LEAST_THREADS } else { WARP };
        // A few heavy iterations would otherwise crowd onto a few multiprocessors.
        let spread_thinly = |threads: u64| match (threads / resources.multiprocessors).next_power_of_two() {
            _ if reduces => resources.block_threads,
            share => share.clamp(least_threads, resources.block_threads.into()) as u32,
        };
        let mut tiling =
            Tiling { threads: 1, copies: 1, is_roomy: true, tiles: 1, rows: iterations, ..Tiling::default() };
        match arrangement.schedule {
            Schedule::InOrder => {}
            Schedule::Dealt { lanes } | Schedule::Split(Split { lanes, .. }) => {
                let usual = || spread_thinly(iterations * parts * u64::from(lanes)).max(lanes);
                (tiling.threads, tiling.depth) = (cut.map_or_else(usual, |cut| cut.threads), parts);
                tiling.tiles = (iterations * parts).div_ceil((tiling.threads / lanes).into());
            }
            Schedule::Relayed(crew) => {
                (tiling.threads, tiling.tiles) = (crew.threads(), iterations.div_ceil(crew.iterations.into()));
            }
            Schedule::Flat { rounds } => {
                tiling.threads = hint.unwrap_or(resources.block_threads);
                tiling.tiles = iterations.div_ceil(u64::from(tiling.threads) * rounds);
            }
            Schedule::Crossed(crossing) => {
                tiling.threads = hint.unwrap_or(resources.block_threads);
                tiling.cross(crossing, values.loops, if fills_the_device { CROSSED_DEPTH } else { 1 });
            }
            Schedule::Staged => {
                tiling.threads = hint.unwrap_or_else(|| spread_thinly(iterations));
                tiling.tile(ir, values.loops, 1, 1, None);
            }
            Schedule::Tiled { width, rounds } => {
                tiling.threads = match hint {
                    Some(hint) => hint,
                    None if width * rounds == 1 => spread_thinly(iterations),
                    None => resources.block_threads,
                };
                tiling.tile(
                    ir,
                    values.loops,
                    width * rounds,
                    if fills_the_device { rounds } else { 1 },
                    cut.and_then(|cut| cut.width),
                );
            }
        }
        if reduces || !arrangement.tallies.is_empty() {
            // Each block pays for combining its results, so there are few, and each does several tiles.
            let most = match (copies, reduces) {
                (true, _) => MAX_COPYING_BLOCKS,
                (_, true) => MAX_REDUCING_BLOCKS,
                _ => resources.resident_threads.div_ceil(tiling.threads.into()),
            };
            let mut blocks = tiling.tiles.min(most);
            tiling.make_room(ir, &arrangement.tallies, values, iterations / blocks);
            if !reduces {
                let resident = resources.shared_bytes / (u64::from(tiling.shared_bytes) + RESERVED_SHARED_BYTES);
                blocks = blocks.min(resident.max(1) * resources.multiprocessors);
            }
            tiling.grid = [blocks as u32, 1];
        } else {
            let across = tiling.tiles.min(MAX_GRID_WIDTH);
            tiling.grid = [across as u32, tiling.tiles.div_ceil(across) as u32];
        }
        tiling
    }

    /// A thread does `unrolled` iterations of a single loop, or up to `depth` of a nest, whose tiles may be given a `width`.
    fn tile(&mut self, ir: &Kernel, loops: &[Steps], unrolled: u64, depth: u64, width: Option<u64>) {
        let (innermost, outer) = loops.split_last().expect("a kernel has a loop");
        let ascends = ir.loops[outer.len()].stride == Stride::Up;
        let lead = innermost.first as u64 % WARP;
        let adds_no_warp = (lead + innermost.count).div_ceil(WARP) == innermost.count.div_ceil(WARP);
        let is_cheap = innermost.count >= LONG_ROW || (innermost.count >= 2 * WARP && adds_no_warp);
        self.lead = if ascends && (outer.is_empty() || is_cheap) { lead } else { 0 };
        let columns = self.lead + innermost.count;
        match outer.split_first() {
            None => self.tiles = columns.div_ceil(u64::from(self.threads) * unrolled),
            Some((planes, middle)) => {
                self.rows = iterations(middle);
                self.tile_nest(columns, planes.count, depth, width);
            }
        }
    }

    fn tile_nest(&mut self, columns: u64, planes: u64, depth: u64, width: Option<u64>) {
        let threads = u64::from(self.threads);
        let widest = width.unwrap_or(if self.rows > 1 { 2 * WARP } else { threads });
        let across = tile_side(columns, widest.min(threads), WARP);
        let down = tile_side(self.rows, threads / across, 1);
        // With few rows or planes to stack, the threads are better spent along x.
        let across = across.max(tile_side(
            columns,
            threads / (down * planes.div_ceil(depth)).next_power_of_two().min(threads),
            WARP,
        ));
        let layers = threads / (across * down);
        (self.x_bits, self.y_bits) = (across.ilog2(), down.ilog2());
        (self.tiles_x, self.tiles_y) = (columns.div_ceil(across), self.rows.div_ceil(down));
        // Walking along z would part the neighbours in a warp that spans several planes.
        self.depth = if across * down < WARP { 1 } else { depth };
        self.tiles = self.tiles_x * self.tiles_y * planes.div_ceil(layers * self.depth);
    }

    /// Here x is the loop across and y the loop along. The others only multiply the tiles.
    fn cross(&mut self, Crossing { across, along, is_turned }: Crossing, loops: &[Steps], depth: u64) {
        let (threads, columns, lines) =
            (u64::from(self.threads), loops[across].count, loops[along].count.div_ceil(depth));
        let high = lines.next_power_of_two().min((threads / WARP).max(4));
        let wide = match is_turned {
            true => tile_side(columns, threads, WARP),
            false => columns.next_power_of_two().min(threads / high),
        };
        (self.x_bits, self.y_bits, self.depth) = (wide.ilog2(), (threads / wide).ilog2(), depth);
        (self.tiles_x, self.tiles_y) = (columns.div_ceil(wide), lines.div_ceil(threads / wide));
        self.tiles = self.tiles_x * self.tiles_y * (self.rows / columns / loops[along].count);
    }

    /// Gives shared memory to the tallies that a block is likely to update more often than it takes to merge them.
    fn make_room(&mut self, ir: &Kernel, tallies: &[Tally], values: &LaunchValues, block_iterations: u64) {
        let updates =
            if tallies.is_empty() || ir.weight().is_some() { block_iterations } else { block_iterations * WARP };
        let (mut elements, mut bytes) = (0, 0);
        for tally in tallies {
            let len = ir.scalar(tally.len, values.scalars) as u64;
            let size = (len * ir[tally.array].element_bytes as u64).next_multiple_of(size_of::<u64>() as u64);
            if len <= updates && bytes + size <= MAX_SHARED_BYTES {
                (elements, bytes) = (elements + len, bytes + size);
            } else {
                self.is_roomy = false;
            }
        }
        // Further copies only spare the lanes some collisions, so they must cost far less.
        let copies = (MAX_SHARED_BYTES / bytes.max(1)).min(updates / (16 * elements).max(1));
        self.copies = 1 << copies.clamp(1, WARP).ilog2();
        self.shared_bytes = bytes as u32 * self.copies;
    }

    /// The value of a loop's variable at position zero.
    pub(super) fn origin(&self, loops: &[Steps], depth: usize) -> Bits {
        loops[depth].first.wrapping_sub(if depth + 1 == loops.len() { self.lead.into() } else { 0 })
    }

    /// Mirrors `acc::Space`.
    pub(super) fn space(&self, loops: &[Steps]) -> impl Iterator<Item = u64> {
        let Tiling {
            threads,
            shared_bytes,
            copies,
            is_roomy,
            lead,
            tiles,
            rows,
            tiles_x,
            tiles_y,
            x_bits,
            y_bits,
            depth,
            ..
        } = *self;
        let [per_x, per_y] = [tiles_x, tiles_y].map(|divisor| u64::MAX / divisor.max(1));
        let [room, depth, bits] =
            [(shared_bytes, copies | u32::from(is_roomy) << 16), (depth as u32, threads), (x_bits, y_bits)]
                .map(|(low, high)| u64::from(low) | u64::from(high) << 32);
        let fields: [u64; Self::SPACE_WORDS] = [room, lead, tiles, rows, tiles_x, per_x, tiles_y, per_y, depth, bits];
        let ends =
            loops.iter().enumerate().map(move |(at, steps)| steps.count + lead * u64::from(at + 1 == loops.len()));
        fields.into_iter().chain(ends)
    }
}

/// The largest power of two, up to `most`, that pads `extent` by under an eighth; `least` is never halved.
fn tile_side(extent: u64, most: u64, least: u64) -> u64 {
    let mut side = most.min(extent.next_power_of_two());
    while side > least && extent.next_multiple_of(side) - extent > extent / 8 {
        side /= 2;
    }
    side
}
