//! Shares a loop's iterations among blocks and threads. `loops.cuh` is the other half.
//!
//! A loop with reductions is tiled from its ranges alone, never from the device, the alignment of its arrays or the
//! variant of its kernel, because the tiling is the order in which a float sum is added up.

use super::{ALIGNMENT, Source};
use crate::TypedKernel;
use crate::footprint::{Steps, Stream};
use crate::ir::Stride;

/// Fits every GPU even at 255 registers a thread, so that a launch never fails for lack of them.
pub const MAX_THREADS: u32 = 256;
pub const MAX_REDUCING_BLOCKS: u64 = 4096;
/// However thinly they fill their tiles, this many fit a grid.
pub const MAX_ITERATIONS: u64 = 1 << 46;

const WARP: u64 = 32;
const MAX_GRID_WIDTH: u64 = i32::MAX as u64;
/// Iterations heavier than this keep the memory system busy without being unrolled.
const HEAVY_WEIGHT: u64 = 128;
/// A nest's iterations lighter than this are unrolled twice as far.
const LIGHT_WEIGHT: u64 = 48;
/// What tilings of reductions assume in place of the real ones.
const NOMINAL_RESOURCES: Resources =
    Resources { block_threads: MAX_THREADS, resident_threads: 1 << 16, multiprocessors: 1 };

/// How many iterations a thread has in flight: `rounds` runs of `width` neighbours.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unrolling {
    pub width: u64,
    pub rounds: u64,
}

impl Unrolling {
    pub fn choose(kernel: &TypedKernel, streams: &[Stream]) -> Unrolling {
        let ir = &kernel.ir;
        if ir.has_inner_loop() || ir.weight() > HEAVY_WEIGHT {
            return Unrolling { width: 1, rounds: 1 };
        }
        if ir.loops.len() > 1 {
            return Unrolling { width: 1, rounds: if ir.weight() < LIGHT_WEIGHT { 8 } else { 4 } };
        }
        if ir.reductions.iter().any(|reduction| kernel.is_order_sensitive(reduction)) {
            return Unrolling { width: 2, rounds: 4 };
        }
        match streams.iter().map(|stream| kernel.element_type(stream.array).bytes() as u64).max() {
            Some(widest) if widest < ALIGNMENT => {
                Unrolling { width: ALIGNMENT / widest, rounds: if ir.reductions.is_empty() { 1 } else { 4 } }
            }
            _ => Unrolling { width: 1, rounds: 4 },
        }
    }
}

/// What the device can do with one compiled kernel, given its registers.
#[derive(Clone, Copy, Debug)]
pub struct Resources {
    /// The block size, a power of two up to [`MAX_THREADS`], at which the most threads are resident.
    pub block_threads: u32,
    pub resident_threads: u64,
    pub multiprocessors: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tiling {
    pub grid: [u32; 2],
    pub threads: u32,
    /// Idle positions before the innermost loop's first, so that a warp starts at a round value of its variable.
    pub(super) lead: u64,
    tiles: u64,
    /// The rest is for nests, whose innermost loop is x, outermost z, and those between, together, y.
    rows: u64,
    tiles_x: u64,
    tiles_y: u64,
    x_bits: u32,
    y_bits: u32,
    /// How far a thread walks along z, finding in the cache what it read at the step before.
    depth: u64,
}

impl Tiling {
    /// No loop may be empty.
    pub fn new(kernel: &TypedKernel, source: &Source, loops: &[Steps], resources: Resources) -> Tiling {
        let reduces = !kernel.ir.reductions.is_empty();
        let resources = if reduces { NOMINAL_RESOURCES } else { resources };
        let Unrolling { width, rounds } = source.unrolling;
        let (innermost, outer) = loops.split_last().expect("a kernel has a loop");
        let ascends = kernel.ir.loops[outer.len()].stride == Stride::Up;
        let aligns = ascends && (outer.is_empty() || innermost.count >= 2 * WARP);
        let lead = if aligns { innermost.first as u64 % WARP } else { 0 };
        let columns = lead + innermost.count;
        let iterations: u64 = loops.iter().map(|steps| steps.count).product();
        let mut threads = u64::from(resources.block_threads);
        if !reduces && width * rounds == 1 {
            // A few heavy iterations would otherwise crowd onto a few multiprocessors.
            threads = (iterations / resources.multiprocessors).next_power_of_two().clamp(WARP, threads);
        }
        let mut tiling = Tiling { threads: threads as u32, lead, ..Tiling::default() };
        match outer.split_first() {
            None => tiling.tiles = columns.div_ceil(threads * width * rounds),
            Some((planes, middle)) => {
                tiling.rows = middle.iter().map(|steps| steps.count).product();
                let fills_the_device = iterations >= 2 * resources.resident_threads;
                tiling.tile_nest(columns, planes.count, if fills_the_device { rounds } else { 1 });
            }
        }
        let across = tiling.tiles.min(if reduces { MAX_REDUCING_BLOCKS } else { MAX_GRID_WIDTH });
        tiling.grid = [across as u32, if reduces { 1 } else { tiling.tiles.div_ceil(across) as u32 }];
        tiling
    }

    fn tile_nest(&mut self, columns: u64, planes: u64, depth: u64) {
        let threads = u64::from(self.threads);
        let across = tile_side(columns, if self.rows > 1 { threads.min(2 * WARP) } else { threads }, WARP);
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

    /// Mirrors `acc::Space`.
    pub(super) fn space(&self, loops: &[Steps]) -> impl Iterator<Item = u64> {
        let Tiling { lead, tiles, rows, tiles_x, tiles_y, x_bits, y_bits, depth, .. } = *self;
        let [per_x, per_y] = [tiles_x, tiles_y].map(|divisor| u64::MAX / divisor.max(1));
        let bits = u64::from(x_bits) | u64::from(y_bits) << 32;
        let fields = [lead, tiles, rows, tiles_x, per_x, tiles_y, per_y, depth, bits];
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
