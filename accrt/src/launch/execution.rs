//! Checks one execution of a loop, and runs it on the host or an accelerator. All of it is compiled only once.

use super::gather::Gathered;
use super::shadow::{Placement, Shadow};
use super::tracking::Tracked;
use super::verdicts::{Permit, Tables};
use super::{Body, Instance, flat_index, log, reduce};
use crate::capture::Address;
use crate::data::{Home, Label, Location, Mapped, Operand, Staged, Version, budget, eviction};
use crate::device::{self, Accelerator, host};
use crate::error::{Error, OrPanic, Result};
use crate::hand_written::{Argument, Bound};
use crate::queue::{Launch, Queue};
use crate::{stats, tools};
use accrt_kernels::Bits;
use accrt_kernels::cuda::MAX_ITERATIONS;
use accrt_kernels::dry_run::Contents;
use accrt_kernels::footprint::{ArrayFootprint, Footprints, LaunchValues, Steps};
use accrt_kernels::ir::{ArrayId, Storage};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

/// A launch that touches this much takes so long that looking at its arrays twice costs nothing.
const LARGE_BYTES: u64 = 256 << 20;

mod comparison;
mod inspection;
mod slabs;

/// A [`super::Call`], of any size.
pub(super) struct Statement<'a> {
    pub enabled: bool,
    pub loops: &'a [Steps],
    pub captures: &'a [Address],
    pub guards: &'a [&'a Mapped],
    pub hand_written: Option<&'a (crate::Kernel, &'a [Argument])>,
}

struct Execution<'a> {
    instance: &'static Instance,
    loops: &'a [Steps],
    iterations: u64,
    gathered: Gathered<'a>,
    guards: &'a [&'a Mapped],
    body: &'a dyn Body,
    /// It needs more than to be run: see [`inspection`].
    is_inspected: bool,
    /// Present only if the device will run it.
    hand_written: Option<&'a Bound>,
}

/// # Safety
///
/// As for [`super::launch`].
#[track_caller]
pub(super) unsafe fn run(
    instance: &'static Instance,
    &Statement { enabled, loops, captures, guards, hand_written }: &Statement,
    body: &dyn Body,
    totals: &mut [Bits],
) {
    let accelerator = device::accelerator().filter(|_| enabled);
    let is_inspected = tools::any_on() || (instance.needs_inspection && accelerator.is_some());
    let instance = if is_inspected { inspection::instance_for(instance, accelerator) } else { instance };
    let ir = &instance.kernel.ir;
    let iterations = loops.iter().fold(1_u64, |count, steps| count.saturating_mul(steps.count));
    if iterations == 0 {
        return;
    }
    assert!(
        iterations <= MAX_ITERATIONS,
        "the parallel loop at {} has more than 2^{} iterations",
        ir.location,
        MAX_ITERATIONS.ilog2()
    );
    let bound = hand_written.map(|(kernel, arguments)| Box::new(Bound::new(*kernel, arguments, ir).or_panic()));
    let mut execution = Execution {
        instance,
        loops,
        iterations,
        gathered: Gathered::new(ir, &instance.inputs, captures),
        guards,
        body,
        is_inspected,
        hand_written: bound.as_deref().filter(|_| accelerator.is_some_and(Accelerator::runs_kernels)),
    };
    // SAFETY: the caller's promise.
    unsafe { execution.gathered.fill() };
    execution.refuse_aliases();

    let mut partials = reduce::seeds(&instance.reducers, totals);
    for reducer in &instance.reducers {
        if let Some((array, index)) = reducer.reduction.target {
            let len = execution.gathered.operands[execution.gathered.span(array).start].len;
            flat_index([len], [ir.scalar(index, &execution.gathered.scalars) as usize]);
        }
    }
    let mut tracked = None;
    if enabled && execution.gathered.operands.iter().any(|operand| operand.is_tracked()) {
        tracked =
            Some(Tracked::admit(&instance.kernel, &execution.gathered, &execution.permit().footprints).or_panic());
    }
    match accelerator {
        _ if is_inspected => execution.run_inspected(accelerator, !enabled, &mut partials),
        Some(device) => execution.on_accelerator(device, &mut partials),
        None => execution.on_host::<false>(!enabled, &mut partials),
    }
    tracked.map_or(Ok(()), Tracked::record).or_panic();
    reduce::conclude(&instance.reducers, totals, &mut partials);
}

/// The user's own Rust, for a device that runs that and not the kernel.
pub(crate) struct OnCpu<'a>(&'a dyn Fn(bool, &mut [Bits]));

impl OnCpu<'_> {
    /// # Safety
    ///
    /// The device's addresses are the host's too.
    pub unsafe fn run(&self, in_order: bool, partials: &mut [Bits]) {
        self.0(in_order, partials);
    }
}

impl Tables for Execution<'_> {
    fn version(&self, array: ArrayId) -> Option<Version> {
        let is_direct = matches!(self.instance.kernel.ir[array].storage, Storage::Device { .. });
        self.gathered.operands[self.gathered.span(array)].first().filter(|_| is_direct)?.version(self.guards)
    }

    fn contents(&self, array: ArrayId) -> Contents<'_> {
        let rows =
            self.gathered.operands[self.gathered.span(array)].iter().map(|row| row.contents(self.guards).or_panic());
        self.gathered.table(array, |_| 0).map_or_else(|| rows.collect(), |table| vec![table.into()])
    }
}

impl<'a> Execution<'a> {
    /// Footprints are compared only within one array.
    #[track_caller]
    fn refuse_aliases(&self) {
        let (ir, Gathered { operands, spans, .. }) = (&self.instance.kernel.ir, &self.gathered);
        for (at, (array, span)) in spans.iter().enumerate().filter(|(_, (_, span))| !span.is_empty()) {
            for (other, others) in spans[..at].iter().filter(|(_, span)| !span.is_empty()) {
                if operands[span.start].overlaps(&operands[others.start]) && (ir[*array].written || ir[*other].written)
                {
                    let [written, alias] =
                        if ir[*other].written { [other, array] } else { [array, other] }.map(|id| &ir[*id].name);
                    panic!(
                        "the parallel loop at {} writes `{written}` and also reaches it as `{alias}`\nhelp: use one name for it",
                        ir.location
                    );
                }
            }
        }
    }

    #[inline]
    fn values(&self) -> LaunchValues<'_> {
        LaunchValues { loops: self.loops, scalars: &self.gathered.scalars }
    }

    #[track_caller]
    fn permit(&self) -> Permit {
        self.instance.verdicts.permit(&self.instance.kernel, &self.values(), self).or_panic()
    }

    /// `declined` says that the loop's `if` clause keeps it from the device.
    #[inline(always)]
    #[track_caller]
    fn on_host<const IS_INSPECTED: bool>(&self, declined: bool, partials: &mut [Bits]) {
        let (ir, Gathered { operands, spans, .. }) = (&self.instance.kernel.ir, &self.gathered);
        let in_order = !self.instance.always_independent && self.permit().in_order;
        let mut starts = SmallVec::<[*mut u8; 8]>::new();
        for (array, span) in spans {
            for operand in &operands[span.clone()] {
                starts.push(operand.on_host(self.guards, ir[*array].written, declined));
            }
        }
        stats::LAUNCHES.add(1);
        // SAFETY: the launch is permitted, and the host's copies are current.
        let run = |partials: &mut [Bits]| unsafe { self.run_on_host_copies(&starts, in_order, partials) };
        if IS_INSPECTED { self.inspect_on_host(&starts, partials, run) } else { run(partials) }
    }

    /// # Safety
    ///
    /// The launch is permitted, and `starts` has each operand's host copy, which is current.
    #[inline(always)]
    unsafe fn run_on_host_copies(&self, starts: &[*mut u8], in_order: bool, partials: &mut [Bits]) {
        let (ir, Gathered { operands, spans, captures, .. }) = (&self.instance.kernel.ir, &self.gathered);
        if !operands.iter().any(|operand| operand.checks_host_code()) {
            // SAFETY: the caller's promise.
            return unsafe { self.run_with(0..self.iterations, captures, starts, in_order, partials) };
        }
        // Code that knows no better than to index such an array must be given one that allows it.
        let written = spans.iter().flat_map(|(array, span)| span.clone().map(|_| ir[*array].written));
        let placements =
            Vec::from_iter(operands.iter().zip(starts).zip(written).map(|((operand, start), written)| Placement {
                address: start.expose_provenance() as u64,
                touched: 0..operand.bytes(),
                written: 0..if written { operand.bytes() } else { 0 },
            }));
        // SAFETY: as above.
        unsafe { self.run_shadowed(0..self.iterations, &placements, in_order, partials) };
    }

    /// # Safety
    ///
    /// The launch is permitted, and the placements hold its data.
    unsafe fn run_shadowed(
        &self,
        iterations: Range<u64>,
        placements: &[Placement],
        in_order: bool,
        partials: &mut [Bits],
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            let shadow = Shadow::new(&self.gathered, &self.instance.capture_bytes, placements);
            self.run_with(iterations, &shadow.captures, &shadow.starts, in_order, partials);
        }
    }

    /// # Safety
    ///
    /// The launch is permitted, and `captures` lead to its data, each operand's at its entry in `starts`.
    #[inline]
    unsafe fn run_with(
        &self,
        iterations: Range<u64>,
        captures: &[Address],
        starts: &[*mut u8],
        in_order: bool,
        partials: &mut [Bits],
    ) {
        let Execution { instance, loops, body, ref gathered, .. } = *self;
        let start = &|array| starts[gathered.span(array).start];
        // SAFETY: the caller's promise.
        unsafe {
            host::run(
                host::Job {
                    instance,
                    body,
                    loops,
                    first: iterations.start,
                    count: iterations.end - iterations.start,
                    captures,
                    in_order,
                },
                &gathered.scalars,
                start,
                partials,
            )
        };
    }

    fn label(&self, array: ArrayId) -> Label {
        super::label(&self.instance.kernel.ir, array)
    }

    /// Turns the operands' locations into a launch's: one for each array, with its tables made, and then the rows.
    #[cold]
    fn tabulate(&self, device: &'static dyn Accelerator, launch: &mut Launch) -> Result<()> {
        let (ir, Launch { arrays: locations, scalars, .. }) = (&self.instance.kernel.ir, launch);
        let (operands, mut rows) = (std::mem::take(locations), Vec::new());
        for (array, span) in &self.gathered.spans {
            let table = span.is_empty().then(|| self.gathered.table(*array, |at| operands[at].address())).flatten();
            let mut own = operands[span.clone()].iter().cloned();
            locations.push(match table.filter(|table| !table.is_empty()) {
                Some(table) => {
                    let buffer = eviction::upload(device, &table, self.label(*array))?;
                    Location { buffer: Some(Arc::new(buffer)), offset: 0, bytes: table.len() }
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

    #[track_caller]
    fn on_accelerator(&self, device: &'static dyn Accelerator, partials: &mut [Bits]) {
        let permit = self.permit();
        let home = |_, operand: &Operand<'a>| operand.home(self.guards);
        let run = |queue: &Arc<Queue>| {
            let outcome = match permit.footprints.bytes < LARGE_BYTES.min(budget::limit() as u64 / 2) {
                true => self.submit(queue, permit, 0..self.iterations, home, partials),
                false => self.submit_if_it_fits(queue, permit, 0..self.iterations, home, partials),
            };
            match outcome {
                Err(Error::OutOfMemory { .. }) if self.hand_written.is_none() => self.stream(queue, partials),
                outcome => outcome,
            }
        };
        Queue::with_own(device, run).flatten().or_panic();
    }

    /// Each operand with its array, and its part of these footprints.
    fn uses<'f>(
        &'f self,
        footprints: &'f Footprints,
    ) -> impl Iterator<Item = (&'f Operand<'a>, ArrayId, Cow<'f, ArrayFootprint>)> {
        let gathered = &self.gathered;
        gathered.spans.iter().flat_map(move |(array, span)| {
            let rows = gathered.operands[span.clone()].iter().enumerate();
            rows.map(move |(row, operand)| (operand, *array, gathered.footprint(&footprints.arrays, *array, row)))
        })
    }

    /// Uploads nothing until every operand has room.
    #[inline(never)]
    fn submit_if_it_fits(
        &self,
        queue: &Arc<Queue>,
        permit: Permit,
        iterations: Range<u64>,
        home: impl Fn(usize, &Operand<'a>) -> Home<'a>,
        partials: &mut [Bits],
    ) -> Result<()> {
        let mut rooms = Vec::new();
        for (at, (operand, array, footprint)) in self.uses(&permit.footprints).enumerate() {
            let home = home(at, operand);
            rooms.push((operand.make_room(&home, queue.device, &footprint, self.label(array))?, home));
        }
        self.submit(queue, permit, iterations, |at, _| rooms[at].1.clone(), partials)
    }

    /// Runs the `iterations` that the permit is for. `home` is given each operand with its position.
    /// If memory runs out, nothing has been launched.
    fn submit(
        &self,
        queue: &Arc<Queue>,
        permit: Permit,
        iterations: Range<u64>,
        home: impl Fn(usize, &Operand<'a>) -> Home<'a>,
        partials: &mut [Bits],
    ) -> Result<()> {
        let (Permit { footprints, in_order }, Gathered { scalars, operands, spans, .. }) = (permit, &self.gathered);
        let device = queue.device;
        let (has_lists, mut staged) = (spans.iter().any(|(_, span)| span.len() != 1), SmallVec::<[Staged; 4]>::new());
        let compare = if self.is_inspected { tools::COMPARE.get() } else { None };
        // A table holds addresses, and a comparison uses them.
        if has_lists || compare.is_some() {
            device.flush()?;
        }
        let mut launch = Launch {
            instance: self.instance,
            scalars: SmallVec::new(),
            seeds: SmallVec::new(),
            in_order,
            arrays: SmallVec::new(),
            footprints,
            hand_written: self.hand_written.cloned().map(Box::new),
        };
        scalars.iter().for_each(|scalar| launch.scalars.push(*scalar));
        partials.iter().for_each(|seed| launch.seeds.push(*seed));
        for (array, span) in spans {
            for (row, operand) in operands[span.clone()].iter().enumerate() {
                let footprint = self.gathered.footprint(&launch.footprints.arrays, *array, row);
                let (location, operand) =
                    operand.stage(home(span.start + row, operand), device, &footprint, self.label(*array))?;
                launch.arrays.push(location);
                staged.push(operand);
            }
        }
        if has_lists {
            self.tabulate(device, &mut launch)?;
        }
        let placements = || Vec::from_iter(staged.iter().map(|staged| staged.placement.clone()));
        let inspection = match self.is_inspected {
            true => {
                Some(Box::new(self.begin_inspection(device, &launch, placements(), iterations.clone(), compare)?))
            }
            false => None,
        };
        let on_cpu = |in_order, partials: &mut [Bits]| {
            // SAFETY: promised to `OnCpu::run`, and the launch holds the buffers.
            unsafe { self.run_shadowed(iterations.clone(), &placements(), in_order, partials) };
        };
        let suspect = queue.submit(launch, &OnCpu(&on_cpu))?.then_some(queue);

        let mut fault_will_surface = false;
        staged.iter().for_each(|operand| fault_will_surface |= operand.mark_written(suspect));
        inspection.map_or(Ok(()), |inspection| self.end_inspection(queue, *inspection))?;
        let mut host_has_output = false;
        for operand in &staged {
            host_has_output |= operand.write_back()?;
        }
        if self.instance.reducers.iter().any(|reducer| reducer.reduction.target.is_none()) {
            queue.results(partials);
        } else if host_has_output || (suspect.is_some() && !fault_will_surface) {
            queue.settle();
        }
        Ok(())
    }
}
