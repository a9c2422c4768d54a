//! Blocking in time: several steps of a stencil code in one pass over memory.
//!
//! ```text
//! launches ── unroll ── Grid ── Stencil ──→ Run ── Pipeline ── Tile ──→ CUDA
//! ```
//!
//! Footprints place every launch on one [`grid`]. A block of threads takes a tile of it, and streams along z. Each
//! launch trails the one before by as many planes as it reaches ahead, so what passes between them stays in registers.
//! A tile's rim goes wrong, a little further in with each launch, so tiles overlap and only their middles are stored.

mod carry;
mod estimate;
pub(crate) mod grid;
pub(crate) mod pipeline;
pub(crate) mod stencil;
mod terms;
mod tile;
mod unroll;

pub use estimate::{Machine, shortlist};
pub use pipeline::Pipeline;
pub(crate) use tile::Cut;
pub use tile::{Sweep, Tile};

use crate::TracedKernel;
use crate::footprint::{Footprints, LaunchValues, walks};
use crate::fusion::Stage;
use grid::{Grid, Traced};
use stencil::Stencil;

/// Launches that all work point by point on one grid. It serves any that have the same kernels, slots and footprints.
pub struct Run {
    pub(crate) grid: Grid,
    pub(crate) stencils: Vec<Stencil>,
}

pub fn can_block(kernel: &crate::ir::Kernel) -> bool {
    kernel.reductions.is_empty() && kernel.loops.len() <= 3 && crate::fusion::is_self_contained(kernel)
}

impl Run {
    /// `None` unless each launch writes one point, and reads what the run writes only nearby. None can fault.
    pub fn of(launches: &[Stage]) -> Option<Run> {
        let trace = |launch: &Stage| {
            let kernel = TracedKernel::new(unroll::unrolled(&launch.kernel.ir)?);
            let values = LaunchValues { loops: launch.loops, scalars: launch.scalars };
            let lens = kernel.ir.shared_arrays().map(|array| values.len(&kernel.ir, array)).collect();
            let is_copy = Footprints::of(&kernel, &values).ok()?.copying.is_some();
            let (counts, slots) = (launch.loops.iter().map(|steps| steps.count.into()).collect(), launch.slots.into());
            Some(Traced { walks: walks(&kernel, &values), kernel: kernel.ir, counts, slots, lens, is_copy })
        };
        let traced: Vec<_> = launches.iter().map(trace).collect::<Option<_>>()?;
        let (grid, placements) = Grid::of(&traced)?;
        let stencils = traced.into_iter().zip(placements).map(|(traced, placed)| Stencil::of(traced, placed, &grid));
        Some(Run { stencils: stencils.collect(), grid })
    }

    /// Whether the array with this number is held in registers, which needs all of it on the device.
    pub fn is_field(&self, slot: usize) -> bool {
        self.grid.arrays[slot].shape.is_some()
    }
}
