//! Makes a kernel for one size of problem. With its ranges and extents known, the compiler turns most subscripts into
//! constant offsets, and sees which loads a thread's iterations share.

use super::plan::{Plan, Schedule, has_ordered_reduction};
use super::text::{self, Names};
use super::tiling::{MAX_THREADS, WARP};
use super::{Resources, Source, Tiling, Variant};
use crate::footprint::{LaunchValues, Measures, iterations};
use crate::ir::Kernel;
use crate::{Bits, TracedKernel};

/// Fewer threads than this are over too soon for their arrangement to matter.
const THREADS_WORTH_TUNING: u64 = 1 << 16;
/// Tiles are a power of two wide, so a row shorter than this may leave many of their threads idle.
const NARROW_ROW: u64 = 4 * WARP;

/// One way to share out a tailored kernel's iterations. All give the same values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    pub(super) threads: u32,
    /// The iterations that a thread has in flight, or the turns that a lane has.
    pub(super) rounds: u64,
    /// Of a nest's tiles.
    pub(super) width: Option<u64>,
    /// A nest has no tiles, and neighbouring threads go on from the end of one row to the start of the next.
    pub(super) is_flat: bool,
    /// The blocks that must fit a multiprocessor, which limits their registers.
    pub(super) resident: Option<u32>,
}

pub(super) struct Fixed<'a> {
    measures: &'a Measures,
    tiling: Tiling,
    pub cut: Cut,
}

/// Only tallies are tiled by scalars.
fn ranges(measures: &Measures) -> LaunchValues<'_> {
    LaunchValues { loops: &measures.loops, scalars: &[] }
}

impl Source {
    /// A single loop has no extents to multiply by, and streams as fast as memory allows.
    pub fn gains_by_tailoring(&self, kernel: &Kernel, variant: Variant) -> bool {
        let has_choices = match self.arrangement.schedule {
            Schedule::Tiled { .. } => kernel.loops.len() > 1,
            Schedule::Dealt { lanes } => lanes > 1,
            Schedule::Flat { .. }
            | Schedule::Split(_)
            | Schedule::Relayed(_)
            | Schedule::Crossed(_)
            | Schedule::Staged
            | Schedule::InOrder => false,
        };
        has_choices && variant == Variant::Proved && self.arrangement.tallies.is_empty() && kernel.prints.is_none()
    }

    /// Those worth timing. The first is the most like this kernel's own.
    pub fn cuts(&self, kernel: &TracedKernel, measures: &Measures, resources: Resources) -> Vec<Cut> {
        let (ir, usual) =
            (&kernel.ir, Tiling::of(&kernel.ir, &self.arrangement, &ranges(measures), resources, None, 1));
        let (lanes, rounds) = match self.arrangement.schedule {
            Schedule::Dealt { lanes } => (lanes.into(), 3),
            _ => (1, usual.depth),
        };
        let own = Cut { threads: usual.threads, rounds, width: None, is_flat: false, resident: None };
        let mut cuts = vec![own];
        if iterations(&measures.loops) * lanes < THREADS_WORTH_TUNING {
            return cuts;
        }
        let limited = |rounds, least| Cut { threads: MAX_THREADS, rounds, resident: Some(least), ..own };
        let narrow = |threads, rounds| Cut { threads, rounds, width: Some(WARP), ..own };
        let reduces = !ir.reductions.is_empty();
        cuts.extend(match (lanes, has_ordered_reduction(ir)) {
            (2.., _) if reduces => vec![Cut { rounds: 4, ..own }],
            (2.., _) => [2, 3, 4].map(|rounds| Cut { threads: 2 * MAX_THREADS, rounds, ..own }).into(),
            // The tiling is the order of the sum.
            (_, true) => vec![limited(rounds, 2), limited(rounds, 4)],
            // A block's reduction needs all of its warps.
            _ => vec![
                narrow(if reduces { MAX_THREADS } else { MAX_THREADS / 2 }, 1),
                narrow(MAX_THREADS, 4),
                limited(1, 4),
                limited(2, 3),
                limited(4, 4),
                limited(4, 2),
                limited(8, 3),
            ],
        });
        let row = measures.loops[measures.loops.len() - 1].count;
        if lanes == 1 && !has_ordered_reduction(ir) && row < NARROW_ROW && !row.is_power_of_two() {
            cuts.push(Cut { threads: MAX_THREADS, rounds: 4, is_flat: true, ..own });
        }
        cuts
    }

    /// It has this kernel's parameters and faults. `None` if it would have too many blocks.
    pub fn tailored(
        &self,
        kernel: &TracedKernel,
        measures: &Measures,
        cut: Cut,
        resources: Resources,
    ) -> Option<(Source, Tiling)> {
        let plan = Plan::new(kernel, Variant::Proved, Some(cut));
        let tiling = Tiling::of(&kernel.ir, &plan.arrangement(), &ranges(measures), resources, Some(cut), 1);
        let source = Source::planned(kernel, plan, Some(&Fixed { measures, tiling, cut }));
        (tiling.tiles <= i32::MAX as u64 && source.faults.len() == self.faults.len()).then_some((source, tiling))
    }
}

impl Fixed<'_> {
    /// For the device-side library.
    pub fn definitions(&self) -> String {
        format!("#define ACC_TAILORED\n#define ACC_ROUNDS {}\n", self.cut.rounds)
    }

    /// Statements that give parameters the values that they have anyway.
    pub fn assignments(&self, ir: &Kernel, names: &Names) -> Vec<String> {
        let Fixed { measures: Measures { loops, scalars }, tiling, .. } = self;
        let words = Vec::from_iter(tiling.space(loops).map(|word| format!("{word}ull")));
        let mut lines = vec![
            format!("const u64 measures[] = {{{}}};", words.join(", ")),
            "memcpy(&space, measures, sizeof space);".to_string(),
            "__builtin_assume(threadIdx.x < space.threads);".to_string(),
        ];
        for (depth, parallel) in ir.loops.iter().enumerate() {
            let (ty, name) = (ir[parallel.variable].ty, names.variable(parallel.variable));
            let [origin, step] =
                [tiling.origin(loops, depth), loops[depth].step as Bits].map(|bits| text::constant(ty, bits));
            lines.push(format!("{name}origin = {origin}, {name}step = {step};"));
        }
        let assignment = |(at, bits): &(usize, Bits)| {
            format!("{} = {};", names.variable(ir.scalars[*at]), text::constant(ir[ir.scalars[*at]].ty, *bits))
        };
        lines.into_iter().chain(scalars.iter().map(assignment)).collect()
    }
}
