//! Shares a pass among blocks and threads.

use super::grid::{MAX_RADIUS, X, Y, Z};
use super::pipeline::Pipeline;

pub(super) const WARP: i64 = crate::hardware::WARP as i64;
const VECTOR_BYTES: i64 = 16;
const SECTOR_BYTES: i64 = crate::hardware::SECTOR_BYTES as i64;
const MAX_CHUNKS: i64 = 4096;

/// A thread has a patch of `rows` by `columns` points. A warp's patches lie along x, and a block's warps along y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub columns: i64,
    pub rows: i64,
    pub warps: i64,
    /// The blocks that lie side by side along y as one tile, and read each other's shared memory.
    pub cluster: i64,
    /// The blocks that must fit on a multiprocessor, which limits their registers.
    pub resident: i64,
    /// The turns in one round of the kernel's loop. Within a round, a plane grows older without being moved.
    pub unrolled: i64,
    /// How many planes of each field are on their way to shared memory. With none, one is on its way to registers.
    pub ahead: i64,
}

/// How tiles cover the grid.
pub(crate) struct Cut {
    /// How many neighbours a thread loads or stores at once. No row of a field ends among them.
    pub vector: i64,
    /// How far before its row the first tile starts, so that the middles meet where sectors do.
    pub shift: i64,
    pub halo: [[i64; 2]; 3],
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
    pub shown_bytes: i64,
}

/// The tiles of one pass.
pub struct Sweep {
    /// How many there are along each axis.
    pub(crate) blocks: [i64; 3],
    /// The planes that each stores.
    pub(crate) chunk: i64,
    /// The turns that the GPU takes in a row.
    pub(super) turns: i64,
}

pub(super) fn ceil_div(number: i64, divisor: i64) -> i64 {
    (number + divisor - 1).div_euclid(divisor)
}

impl Tile {
    pub fn threads(self) -> u32 {
        (self.warps * WARP) as u32
    }

    pub(super) fn points(self) -> i64 {
        self.columns * self.rows
    }

    fn size(self) -> [i64; 3] {
        [0, self.rows * self.warps * self.cluster, self.columns * WARP]
    }

    /// The planes in shared memory for one load.
    pub(crate) fn slots(self, is_border: bool) -> i64 {
        if is_border { self.ahead.min(1) } else { self.ahead }
    }

    /// How many turns early it starts.
    pub(crate) fn lead(self, is_border: bool) -> i64 {
        self.slots(is_border).max(1)
    }
}

impl Pipeline {
    pub(super) fn element_bytes(&self, signal: usize) -> i64 {
        self.signals[signal].ty.bytes() as i64
    }

    pub(crate) fn cut(&self, tile: Tile) -> Cut {
        let (grid, mut halo) = (&self.run.grid, self.halo());
        let widest =
            self.live_signals().map(|signal| grid.element(self.signals[signal].slot).bytes()).fold(1, usize::max);
        let divisor = |most: i64| 1 << grid.shapes.iter().fold(most, |bits, shape| bits | shape[X]).trailing_zeros();
        let (vector, sector) =
            (divisor(tile.columns | (VECTOR_BYTES / widest as i64)), divisor(SECTOR_BYTES / widest as i64));
        let below = ceil_div(halo[X][0], vector) * vector;
        halo[X] = [below, ceil_div(below + halo[X][1], sector) * sector - below];
        Cut { vector, shift: below % sector, halo }
    }

    pub(crate) fn exchange(&self, signal: usize, tile: Tile) -> Option<Exchange> {
        let uses = self.uses(signal).filter(|(_, offset)| offset[Y] != 0);
        let (youngest, oldest) = (uses.clone().map(|(age, _)| age).min()?, uses.clone().map(|(age, _)| age).max()?);
        let reach = [-1, 1].map(|side| uses.clone().map(|(_, offset)| side * offset[Y]).fold(0, i64::max));
        let (age, lines) = ((youngest - 1).max(0), (reach[0] + reach[1]).min(tile.rows) * tile.columns);
        let (planes, gap) =
            (oldest - age + 1, ceil_div(reach[0].max(reach[1]), tile.rows) * tile.cluster.min(2) * WARP + MAX_RADIUS);
        let [bytes, shown_bytes] =
            [gap + planes * lines * (tile.warps * WARP + gap), lines].map(|len| len * self.element_bytes(signal));
        Some(Exchange { reach, age, planes, gap, bytes, shown_bytes })
    }

    pub(crate) fn inbox_bytes(&self, signal: usize, except: Option<usize>, tile: Tile) -> i64 {
        tile.slots(except.is_some()) * tile.points() * tile.warps * WARP * self.element_bytes(signal)
    }

    pub fn shared_bytes(&self, tile: Tile) -> i64 {
        let exchanges = self.live_signals().filter_map(|signal| Some(self.exchange(signal, tile)?.bytes));
        exchanges.chain(self.loads().map(|(signal, except)| self.inbox_bytes(signal, except, tile))).sum()
    }

    /// `resident` tiles fit on the GPU at once. `None` if the halo leaves nothing of the tile.
    pub fn sweep(&self, tile: Tile, resident: i64) -> Option<Sweep> {
        let (extent, Cut { shift, halo, .. }) = (self.run.grid.extent, self.cut(tile));
        // At the grid's edge, a tile's rim is right.
        let across = |axis: usize, shift: i64| {
            let (size, rim) = (tile.size()[axis], halo[axis][0] + halo[axis][1]);
            (size > rim).then(|| ceil_div(extent[axis] + shift - rim, size - rim).max(1))
        };
        let (down, along) = (across(Y, 0)?, across(X, shift)?);
        let sweep = |chunks| {
            let chunk = ceil_div(extent[Z], chunks);
            let blocks = [ceil_div(extent[Z], chunk), down, along];
            let turns = ceil_div(blocks.iter().product(), resident) * (chunk + halo[Z][0] + halo[Z][1]);
            Sweep { blocks, chunk, turns }
        };
        (1..=extent[Z].min(MAX_CHUNKS)).map(sweep).min_by_key(|sweep| sweep.turns)
    }
}
