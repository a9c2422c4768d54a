//! Runs a nest that goes against the grain of an array in tiles, which use all of each cache line that they load.

use super::{Job, crew};
use crate::data::Operand;
use crate::launch::Walk;
use accrt_kernels::TracedKernel;
use accrt_kernels::cuda::{self, MAX_COLLAPSE};
use accrt_kernels::footprint::{Crossing, Steps, iterations};
use accrt_kernels::ir::ExprKind;
use smallvec::SmallVec;

/// The iterations in a tile.
const AREA: u64 = 4096;
const SQUARE_SIDE: u64 = AREA.isqrt();
/// Where no array goes with the innermost loop, it had better span only as many rows as the processor can fetch ahead in.
const LONG_SIDE: u64 = AREA / 8;
/// A tile that short loops have cut to less than this costs more to set up than it saves.
const LEAST_AREA: u64 = AREA / 16;
const LEAST_TILES_OF_A_THREAD: u64 = 4;
/// A shorter loop costs more to start than its vectors save.
const LEAST_INTERCHANGED: u64 = 8;

#[derive(Clone, Copy)]
pub(crate) struct Tiles {
    /// The depth of the loop that goes with the grain, and a tile's length in it. The other side is the innermost loop's.
    along: usize,
    length: u64,
    walk: Walk,
}

/// Which of a launch's arrays are views in Fortran's order, or the like.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Turned {
    None,
    Some,
    /// Every array as large as the nest has neighbours along its first axis.
    All,
}

impl Turned {
    pub fn of(operands: &[Operand], iterations: u64) -> Turned {
        let axis = |own: &Operand| own.view.as_ref().and_then(|view| view.turned_axis());
        if operands.iter().all(|own| axis(own).is_none()) {
            Turned::None
        } else if operands.iter().all(|own| axis(own) == Some(0) || (own.len as u64) < iterations) {
            Turned::All
        } else {
            Turned::Some
        }
    }
}

/// Whether nothing shows the order of the iterations, in a launch that is in bounds.
pub(crate) fn has_free_order(kernel @ TracedKernel { ir, .. }: &TracedKernel) -> bool {
    let combines = !ir.reductions.is_empty() || ir.contains(ir.body, &|kind| matches!(kind, ExprKind::Atomic(..)));
    !combines && !cuda::can_fault(kernel)
}

impl Tiles {
    /// `None` if the nest goes with the grain. Its crossing is that of row-major arrays, which a turned view is not.
    pub fn of(crossing: Option<Crossing>, loops: &[Steps], turned: Turned) -> Option<Tiles> {
        let (along, is_turned) = match (crossing, turned) {
            (None, Turned::None) => return None,
            (None, _) => (0, turned == Turned::All),
            (Some(Crossing { is_turned: true, .. }), Turned::Some | Turned::All) => return None,
            (Some(Crossing { across, along, is_turned }), _) => {
                (if across + 1 == loops.len() { along } else { across }, is_turned)
            }
        };
        let (length, walk) = match is_turned {
            true if along == 0 && loops[0].count >= LEAST_INTERCHANGED => (AREA, Walk::Interchanged),
            true => (LONG_SIDE, Walk::InOrder),
            false => (SQUARE_SIDE, Walk::InOrder),
        };
        Some(Tiles { along, length, walk })
    }

    fn side(self, loops: &[Steps], depth: usize) -> u64 {
        let length = self.length.min(loops[self.along].count);
        match depth {
            _ if depth == self.along => length,
            _ if depth + 1 == loops.len() => (AREA / length).min(loops[depth].count),
            _ => 1,
        }
    }

    /// Whether tiles are large enough, and still many enough to occupy every core.
    pub fn suit(self, loops: &[Steps]) -> bool {
        let area: u64 = (0..loops.len()).map(|depth| self.side(loops, depth)).product();
        area >= LEAST_AREA && iterations(loops) / area >= LEAST_TILES_OF_A_THREAD * rayon::current_num_threads() as u64
    }

    /// # Safety
    ///
    /// As for [`super::run`], and the job is a whole launch.
    pub unsafe fn run(self, job: Job) {
        let (innermost, side) = (job.loops.len() - 1, |depth| self.side(job.loops, depth));
        let tiles = |depth: usize| job.loops[depth].count.div_ceil(side(depth));
        // Tiles that follow one another go on along the grain.
        let order = || [self.along].into_iter().chain((0..=innermost).rev().filter(|depth| *depth != self.along));
        crew::share(order().map(tiles).product(), &|mut number| {
            let (mut corner, mut loops) = ([0; MAX_COLLAPSE], SmallVec::<[Steps; MAX_COLLAPSE]>::from_slice(job.loops));
            for depth in order() {
                (corner[depth], number) = (number % tiles(depth) * side(depth), number / tiles(depth));
                loops[depth].count = side(depth).min(loops[depth].count - corner[depth]);
            }
            // SAFETY: the caller's promise, and no two tiles overlap.
            unsafe { Job { loops: &loops, ..job }.run_from(&corner, 0..iterations(&loops), self.walk, &mut []) };
        });
    }
}
