//! Puts a loop's data on an accelerator, and its launch on the queue.

use super::sections::Sections;
use super::{Execution, OnCpu, Permit};
use crate::data::{Home, Homes, Location, budget, eviction};
use crate::device::Accelerator;
use crate::error::{Error, OrPanic, Result};
use crate::launch::{Placement, log};
use crate::queue::{Launch, Queue};
use crate::tools;
use accrt_kernels::Bits;
use accrt_kernels::footprint::Footprints;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

/// A launch that touches this much takes so long that looking at its arrays twice costs nothing.
const LARGE_BYTES: u64 = 8 << 20;

/// The position of each operand that a launch writes, with those elements.
type Written = SmallVec<[(usize, Range<usize>); 2]>;

impl Execution<'_, '_> {
    #[track_caller]
    pub(super) fn on_accelerator(&self, device: &'static dyn Accelerator, permit: Permit, partials: &mut [Bits]) {
        // An error is large, and copying its room costs a small launch dearly.
        Queue::with_own(device, |queue| self.offload(queue, permit, partials).map_err(Box::new)).or_panic();
    }

    #[inline(always)]
    fn offload(&self, queue: &Arc<Queue>, permit: Permit, partials: &mut [Bits]) -> Result<()> {
        let mut homes = Homes::default();
        homes.find(&self.gathered.operands, self.guards);
        if queue.has_backlog() && self.joins_backlog(queue, &permit, &homes)? {
            return Ok(());
        }
        let outcome = match permit.footprints.bytes < LARGE_BYTES.min(budget::limit() as u64 / 2) {
            true => self.submit(queue, permit, 0..self.iterations, &homes, partials),
            false => self.submit_large(queue, permit, &homes, partials),
        };
        match outcome {
            Ok(()) => Ok(()),
            Err(Error::OutOfMemory { .. }) if self.hand_written.is_none() => {
                drop(homes);
                self.stream(queue, partials)
            }
            Err(error) => Err(error),
        }
    }

    /// Uploads nothing until every operand has room.
    #[inline(never)]
    fn submit_large(&self, queue: &Arc<Queue>, permit: Permit, homes: &Homes, partials: &mut [Bits]) -> Result<()> {
        let _rooms = self.make_room(queue, &permit.footprints, homes)?;
        match self.pipeline(&permit, homes) {
            Some(slabs) => self.submit_in_turn(queue, &slabs, homes),
            None => self.submit(queue, permit, 0..self.iterations, homes, partials),
        }
    }

    /// The operands keep their memory for as long as the result lives.
    pub(super) fn make_room(&self, queue: &Queue, footprints: &Footprints, homes: &Homes) -> Result<Vec<Location>> {
        let uses = self.uses(footprints).enumerate();
        uses.map(|(at, (operand, array, own))| operand.make_room(homes.get(at), queue.device, &own, self.label(array)))
            .collect()
    }

    /// With no arrays yet.
    #[inline(always)]
    pub(super) fn launch(&self, Permit { footprints, in_order }: Permit, seeds: &[Bits]) -> Box<Launch> {
        let mut launch = Launch::new(self.instance, footprints);
        (launch.in_order, launch.hand_written) = (in_order, self.hand_written.cloned().map(Box::new));
        // So few are copied sooner than `memcpy` can be called.
        self.gathered.scalars.iter().for_each(|scalar| launch.scalars.push(*scalar));
        seeds.iter().for_each(|seed| launch.seeds.push(*seed));
        launch
    }

    /// Runs the `iterations` that the permit is for. If memory runs out, nothing has been launched.
    #[inline(always)]
    pub(super) fn submit(
        &self,
        queue: &Arc<Queue>,
        permit: Permit,
        iterations: Range<u64>,
        homes: &Homes,
        partials: &mut [Bits],
    ) -> Result<()> {
        let mut written = Written::new();
        let may_fault = self.start(queue, permit, iterations, homes, partials, &mut written)?;
        let host_has_output = self.write_back(homes, written.iter().map(|(at, _)| *at))?;
        let will_surface = || written.iter().any(|(at, _)| homes.get(*at).is_none_or(Home::is_guarded));
        if self.instance.gives_results {
            queue.results(partials);
        } else if host_has_output || (may_fault && !will_surface()) {
            queue.settle();
        }
        Ok(())
    }

    /// Copies back those of the written operands that no region guards. Returns whether there are any.
    #[inline(always)]
    pub(super) fn write_back(&self, homes: &Homes, written: impl Iterator<Item = usize>) -> Result<bool> {
        let mut unguarded = written.filter_map(|at| homes.get(at)).filter(|home| !home.is_guarded());
        // SAFETY: the operand still borrows the variable mutably.
        unguarded.try_fold(false, |_, home| unsafe { home.write_back() }.map(|()| true))
    }

    /// Submits the launch, and records what it writes. Returns whether it, or one before it, may turn out to have faulted.
    pub(super) fn start(
        &self,
        queue: &Arc<Queue>,
        permit: Permit,
        iterations: Range<u64>,
        homes: &Homes,
        seeds: &[Bits],
        written: &mut Written,
    ) -> Result<bool> {
        let (device, operands) = (queue.device, &self.gathered.operands[..]);
        let compare = if self.is_inspected { tools::COMPARE.get() } else { None };
        // A table holds addresses, and a comparison uses them.
        if self.instance.direct_spans.is_none() || compare.is_some() {
            device.flush()?;
        }
        let mut launch = self.launch(permit, seeds);
        let (Launch { footprints, arrays, .. }, mut sections) = (&mut *launch, None::<Box<Sections>>);
        for (array, span) in self.gathered.spans.iter() {
            for at in span.clone() {
                let (operand, home) = (&operands[at], homes.get(at));
                let footprint = &*self.gathered.footprint(&footprints.arrays, *array, at - span.start);
                arrays.push(Location::default());
                let location = &mut arrays[at];
                if !operand.is_ready(home, footprint, location) {
                    *location = operand.stage(home, device, footprint, self.label(*array), false)?;
                    if location.packing.is_some() {
                        let sections = sections.get_or_insert_default();
                        self.take_packed(device, (operand, home, *array), footprint, location, sections)?;
                    }
                }
                if !footprint.written.is_empty() {
                    written.push((at, footprint.written.clone()));
                }
            }
        }
        let (mut placements, mut inspection) = (Vec::new(), None);
        if self.is_inspected || !queue.runs_kernels {
            placements = self.placements(&launch.footprints, launch.arrays.iter().map(Location::address));
        }
        match sections.as_mut().filter(|_| launch.arrays.iter().any(|array| array.packing.is_some())) {
            Some(sections) if queue.runs_kernels => sections.change_kernel(&mut launch),
            // SAFETY: a device that runs no kernels has the host's memory.
            Some(sections) => unsafe { sections.spread(&launch.arrays, &mut placements) },
            None => {}
        }
        if self.instance.direct_spans.is_none() {
            self.tabulate(device, &mut launch)?;
        }
        if self.is_inspected {
            inspection = Some(Box::new(self.begin_inspection(
                device,
                &launch,
                placements.clone(),
                iterations.clone(),
                compare,
            )?));
        }
        let on_cpu = |in_order, partials: &mut [Bits]| {
            // SAFETY: promised to `OnCpu::run`, and the launch holds the buffers.
            unsafe { self.run_shadowed(iterations.clone(), &placements, in_order, partials) };
        };
        let suspect = queue.submit(launch, &OnCpu(&on_cpu))?.then_some(queue);
        sections.iter().for_each(|sections| sections.gather());
        written.iter().for_each(|(at, elements)| operands[*at].mark_written(homes.get(*at), elements, suspect));
        inspection.map_or(Ok(()), |inspection| self.end_inspection(queue, *inspection))?;
        Ok(suspect.is_some())
    }

    /// `addresses` has that of each operand's element zero.
    pub(super) fn placements(&self, footprints: &Footprints, addresses: impl Iterator<Item = u64>) -> Vec<Placement> {
        self.uses(footprints)
            .zip(addresses)
            .map(|((operand, _, own), address)| operand.placement(address, &own))
            .collect()
    }

    /// Turns the operands' locations into a launch's: one for each array, with its tables made, and then the rows.
    #[cold]
    fn tabulate(&self, device: &'static dyn Accelerator, launch: &mut Launch) -> Result<()> {
        let (ir, Launch { arrays: locations, scalars, .. }) = (&self.instance.kernel.ir, launch);
        let (operands, mut rows) = (std::mem::take(locations), Vec::new());
        for (array, span) in self.gathered.spans.iter() {
            let table = span.is_empty().then(|| self.gathered.table(*array, |at| operands[at].address())).flatten();
            let mut own = operands[span.clone()].iter().cloned();
            locations.push(match table.filter(|table| !table.is_empty()) {
                Some(table) => {
                    let buffer = eviction::upload(device, &table, self.label(*array))?;
                    Location::of(buffer)
                }
                None if ir.log() == Some(*array) && device.runs_kernels() => {
                    let location = log::allocate(device, self.label(*array))?;
                    log::note_len(ir, *array, location.bytes, scalars);
                    location
                }
                None => own.next().unwrap_or_default(),
            });
            rows.extend(own);
        }
        locations.extend(rows);
        Ok(())
    }
}
