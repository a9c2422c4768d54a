//! Gives a GPU the inner loops of a nest as parallel loops too, where the launch proves them independent.

use super::Execution;
use crate::device::Accelerator;
use crate::launch::Instance;
use accrt_kernels::Bits;
use accrt_kernels::collapsing::LEAST_TURNS;
use accrt_kernels::cuda::{MAX_COLLAPSE, MAX_ITERATIONS};
use accrt_kernels::footprint::{LaunchValues, Steps};
use smallvec::SmallVec;

type Loops = SmallVec<[Steps; MAX_COLLAPSE]>;

impl Execution<'_, '_> {
    /// For a device that runs kernels. What is refused, and how, is still decided by the loop as it is written.
    #[inline(never)]
    #[track_caller]
    pub(super) fn run_collapsed(&self, device: &'static dyn Accelerator, partials: &mut [Bits]) {
        let (mut instance, mut loops) = (self.instance, Loops::from_slice(self.loops));
        let (permit, mut iterations) = (self.permit(), self.iterations);
        // With one iteration, a slab would be part of it, which the host cannot run for a comparison.
        let mut inner = permit.footprints.inner_steps.filter(|_| !permit.in_order && iterations > 1);
        while let Some(steps) = inner.filter(|steps| (LEAST_TURNS..=MAX_ITERATIONS / iterations).contains(&steps.count))
            && let Some(deeper) = instance.collapsed(iterations)
        {
            loops.push(steps);
            let Some(next) = self.prove(deeper, &loops) else { break };
            (instance, iterations, inner) = (deeper, iterations * steps.count, next);
        }
        let loops = &loops[..instance.kernel.ir.loops.len()];
        let collapsed = Execution { instance, loops, iterations, uncollapsed: Some(self), ..*self };
        match self.is_inspected {
            true => collapsed.run_inspected(Some(device), false, partials),
            false if loops.len() == self.loops.len() => self.on_accelerator(device, permit, partials),
            false => collapsed.on_accelerator(device, collapsed.permit(), partials),
        }
    }

    /// If algebra shows the loops to be independent, gives the steps of any further one.
    fn prove(&self, Instance { kernel, verdicts, .. }: &Instance, loops: &[Steps]) -> Option<Option<Steps>> {
        let footprints = verdicts.footprints(kernel, &LaunchValues { loops, ..self.values() }).ok()?;
        (!footprints.unproved).then_some(footprints.inner_steps)
    }
}
