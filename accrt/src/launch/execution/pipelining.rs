//! Runs a loop whose data must come and go in slabs, so that uploads, kernels and downloads overlap.

use super::{Execution, Permit};
use crate::data::Homes;
use crate::error::Result;
use crate::queue::Queue;
use crate::tools;
use accrt_kernels::footprint::Footprints;
use std::sync::Arc;

/// Of output. A slab must take the link longer than it takes the host to send it on its way.
const SLAB_BYTES: usize = 3 << 20;
const LEAST_SLABS: usize = 4;
const MAX_SLABS: usize = 64;

impl Execution<'_, '_> {
    /// The bytes that the loop statement must bring back.
    fn output_bytes(&self, footprints: &Footprints, homes: &Homes) -> usize {
        let uses =
            self.uses(footprints).enumerate().filter(|(at, _)| homes.get(*at).is_some_and(|home| !home.is_guarded()));
        uses.map(|(_, (operand, _, footprint))| footprint.written.len() * operand.element_bytes).sum()
    }

    /// The footprints of the slabs, if there is much to bring back and each has its own part of that.
    pub(super) fn pipeline(&self, permit: &Permit, homes: &Homes) -> Option<Vec<Arc<Footprints>>> {
        let bytes = self.output_bytes(&permit.footprints, homes);
        let slabs = (bytes / SLAB_BYTES).min(MAX_SLABS);
        if slabs < LEAST_SLABS || !self.can_be_cut_freely(permit) || tools::any_on() {
            return None;
        }
        let thickness = self.outermost().count.div_ceil(slabs as u64);
        let slabs = Vec::from_iter(
            (0..self.outermost().count.div_ceil(thickness))
                .map(|at| Arc::new(self.slab(&permit.footprints, at, thickness))),
        );
        let total: usize = slabs.iter().map(|slab| self.output_bytes(slab, homes)).sum();
        (slabs.len() > 1 && total <= bytes).then_some(slabs)
    }

    /// Every operand has room for all of the loop.
    pub(super) fn submit_in_turn(&self, queue: &Arc<Queue>, slabs: &[Arc<Footprints>], homes: &Homes) -> Result<()> {
        let (mut done, mut outputs) = (0, Vec::new());
        let mut run = || {
            for (at, (operand, array, footprint)) in slabs.iter().flat_map(|slab| self.uses(slab).enumerate()) {
                operand.stage(homes.get(at), queue.device, &footprint, self.label(array), true)?;
            }
            slabs.iter().try_for_each(|slab| {
                let (iterations, mut written) = (done..done + slab.iterations(), Default::default());
                done = iterations.end;
                let permit = Permit { footprints: slab.clone(), in_order: false };
                self.start(queue, permit, iterations, homes, &[], &mut written)?;
                written.into_iter().try_for_each(|(at, elements)| {
                    outputs.extend((!outputs.contains(&at)).then_some(at));
                    let bytes = self.gathered.operands[at].in_bytes(&elements);
                    let home = homes.get(at).filter(|home| !home.is_guarded());
                    // SAFETY: the operand borrows the variable mutably until it has been written back, below.
                    home.map_or(Ok(()), |home| unsafe { home.start_writing_back(&bytes) })
                })
            })
        };
        let outcome = run();
        let written_back = self.write_back(homes, outputs.into_iter());
        homes.0.iter().flatten().filter(|home| !home.is_guarded()).for_each(|home| home.land_all());
        outcome.and(written_back).map(|_| queue.settle())
    }
}
