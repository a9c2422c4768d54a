//! Blocking in time: several steps of a stencil code in one pass over memory.
//!
//! ```text
//! launches ── collapse ── unroll ── parts ── Grid ── Stencil ──→ Run ── Pipeline ── Tile ──→ CUDA
//! ```
//!
//! Footprints place every launch on one grid. A block of threads takes a tile of it, and streams along z. Each
//! launch trails the one before by as many planes as it reaches ahead, so what passes between them stays in registers.
//! A tile's rim goes wrong, a little further in with each launch, so tiles overlap and only their middles are stored.

mod carry;
mod collapse;
mod estimate;
pub(crate) mod grid;
mod parts;
pub(crate) mod pipeline;
pub(crate) mod stencil;
mod terms;
mod thrift;
mod tile;
mod unroll;

pub use estimate::{Machine, shortlist};
pub use pipeline::Pipeline;
pub(crate) use tile::Cut;
pub use tile::{Sweep, Tile};

use crate::footprint::{Deciders, Footprints, LaunchValues, Steps, walks};
use crate::fusion::Stage;
use crate::ir::ExprKind;
use crate::{Bits, TracedKernel};
use grid::{Grid, Traced};
use stencil::Stencil;

/// Launches that all work point by point on one grid. It serves any that have the same kernels, slots and footprints,
/// and that it [allows](Run::allows).
pub struct Run {
    pub(crate) grid: Grid,
    pub(crate) stencils: Vec<Stencil>,
    launches: Vec<Launch>,
}

struct Launch {
    /// Its own, and then the inner loops that were collapsed with them.
    loops: Vec<Steps>,
    /// By position, the scalars that decide its accesses only once its inner loops are written out.
    assumed: Vec<(usize, Bits)>,
}

/// Why it can be part of no run.
pub fn obstacle(kernel: &crate::ir::Kernel) -> Option<&'static str> {
    // In another order, a float sum would have other bits.
    let reduces_in_lanes =
        |kind: &ExprKind| matches!(kind, ExprKind::For { lanes: Some(lanes), .. } if !lanes.reductions.is_empty());
    let reduces = !kernel.reductions.is_empty() || kernel.contains(kernel.body, &reduces_in_lanes);
    crate::fusion::obstacle_to_joining(kernel)
        .or(reduces.then_some("it has a reduction"))
        .or((kernel.loops.len() > collapse::MAX_LOOPS).then_some("it has too many loops for a grid"))
}

impl Run {
    /// `None` unless each write of a launch reads what the run writes only nearby. None can fault.
    pub fn of(stages: &[Stage]) -> Option<Run> {
        let (traced, launches) =
            stages.iter().enumerate().map(|(at, stage)| trace(at, stage)).collect::<Option<_>>()?;
        let (grid, parts) = Grid::of(traced)?;
        let stencils = parts.into_iter().map(|(traced, placed)| Stencil::of(traced, placed, &grid));
        Some(Run { stencils: stencils.collect(), grid, launches })
    }

    /// The stencils of its first launches, if it has so many.
    pub(crate) fn beginning(&self, launches: usize) -> Option<&[Stencil]> {
        let count = self.stencils.partition_point(|stencil| stencil.launch < launches);
        (launches <= self.launches.len()).then(|| &self.stencils[..count])
    }

    /// Whether a launch with these scalars may take this place in the run.
    pub fn allows(&self, launch: usize, scalars: &[Bits]) -> bool {
        self.launches[launch].assumed.iter().all(|(at, value)| scalars[*at] == *value)
    }

    /// Whether the array with this number is held in registers, which needs all of it on the device.
    pub fn is_field(&self, slot: usize) -> bool {
        self.grid.arrays[slot].shape.is_some()
    }
}

fn trace(at: usize, stage: &Stage) -> Option<(Traced, Launch)> {
    let mut loops = stage.loops.to_vec();
    let nest = collapse::collapsed(&stage.kernel.ir, &mut loops, stage.scalars);
    let values = LaunchValues { loops: &loops, scalars: stage.scalars };
    let kernel = TracedKernel::new(unroll::unrolled(&nest, &values)?);
    let is_independent = |footprints: &Footprints| loops.len() == stage.loops.len() || !footprints.unproved;
    let is_copy = Footprints::of(&kernel, &values).ok().filter(is_independent)?.copying.is_some();
    let lens = kernel.ir.shared_arrays().map(|array| values.len(&kernel.ir, array)).collect();
    let (counts, slots) = (loops.iter().map(|steps| steps.count.into()).collect(), stage.slots.into());
    let (walks, assumed) = (walks(&kernel, &values), assumptions(stage, &kernel));
    Some((Traced { launch: at, walks, kernel: kernel.ir, counts, slots, lens, is_copy }, Launch { loops, assumed }))
}

/// In `for k in 0..3 { if mask >> k & 1 == 1 { .. } }`, footprints ignore `mask`, but it decides each turn's accesses.
fn assumptions(launch: &Stage, unrolled: &TracedKernel) -> Vec<(usize, Bits)> {
    let ir = &launch.kernel.ir;
    if !ir.contains(ir.body, &|kind| matches!(kind, ExprKind::For { .. })) {
        return Vec::new();
    }
    let (known, Deciders { scalars, tested, .. }) = (Deciders::of(launch.kernel).scalars, Deciders::of(unrolled));
    scalars.into_iter().chain(tested).filter(|at| !known.contains(at)).map(|at| (at, launch.scalars[at])).collect()
}
