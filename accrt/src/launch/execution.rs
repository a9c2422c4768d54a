//! Checks one execution of a loop, and runs it on the host or an accelerator. None of it is compiled again for each loop.

use super::gather::Gathered;
use super::row_major::with_row_major;
use super::shadow::{Placement, Shadow};
use super::tracking::Tracked;
use super::verdicts::{Permit, Tables};
use super::{Body, Instance, flat_index, reduce};
use crate::capture::Address;
use crate::data::{Label, Mapped, Operand, Version};
use crate::device::{self, Accelerator, host};
use crate::error::OrPanic;
use crate::hand_written::{Argument, Bound};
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

mod collapsing;
mod comparison;
mod deferring;
mod inspection;
mod offloading;
mod pipelining;
mod sections;
mod slabs;

/// A [`super::Call`], of any size.
pub(super) struct Statement<'a> {
    pub enabled: bool,
    pub loops: &'a [Steps],
    pub captures: &'a [Address],
    pub guards: &'a [&'a Mapped],
    pub hand_written: Option<&'a (crate::Kernel, &'a [Argument])>,
}

struct Execution<'a, 'g> {
    instance: &'static Instance,
    loops: &'g [Steps],
    iterations: u64,
    gathered: &'g Gathered<'a>,
    guards: &'a [&'a Mapped],
    body: &'a dyn Body,
    /// It needs more than to be run: see [`inspection`].
    is_inspected: bool,
    /// Present only if the device will run it.
    hand_written: Option<&'a Bound>,
    /// The one that `body` suits, if this has more parallel loops than were written.
    uncollapsed: Option<&'g Execution<'a, 'g>>,
}

/// # Safety
///
/// As for [`super::launch`].
#[track_caller]
pub(super) unsafe fn run(instance: &'static Instance, statement: &Statement, body: &dyn Body, totals: &mut [Bits]) {
    let accelerator = device::accelerator().filter(|_| statement.enabled);
    // SAFETY: the caller's promise.
    unsafe {
        if tools::any_on() || (instance.needs_inspection && accelerator.is_some()) {
            run_on::<true>(accelerator, inspection::instance_for(instance, accelerator), statement, body, totals);
        } else {
            run_on::<false>(accelerator, instance, statement, body, totals);
        }
    }
}

/// Compiled twice, so that a launch that is not inspected pays nothing for those that are.
///
/// # Safety
///
/// As for [`super::launch`].
#[inline(never)]
#[track_caller]
unsafe fn run_on<const IS_INSPECTED: bool>(
    accelerator: Option<&'static dyn Accelerator>,
    instance: &'static Instance,
    &Statement { enabled, loops, captures, guards, hand_written }: &Statement,
    body: &dyn Body,
    totals: &mut [Bits],
) {
    let ir = &instance.kernel.ir;
    let iterations = accrt_kernels::footprint::iterations(loops);
    if iterations == 0 {
        return;
    }
    assert!(
        iterations <= MAX_ITERATIONS,
        "the parallel loop at {} has more than 2^{} iterations",
        ir.location,
        MAX_ITERATIONS.ilog2()
    );
    #[cfg(feature = "tracing")]
    let _span =
        tracing::debug_span!(target: "accrt", "launch", function = &*ir.function, location = %ir.location, iterations)
            .entered();
    let bound = hand_written.map(|(kernel, arguments)| Box::new(Bound::new(*kernel, arguments, ir).or_panic()));
    let mut gathered = Gathered::new(ir, &instance.inputs, captures);
    // SAFETY: the caller's promise.
    unsafe { gathered.fill(&instance.shared, instance.direct_spans.as_deref()) };
    let execution = Execution {
        instance,
        loops,
        iterations,
        gathered: &gathered,
        guards,
        body,
        is_inspected: IS_INSPECTED,
        hand_written: bound.as_deref().filter(|_| accelerator.is_some_and(Accelerator::runs_kernels)),
        uncollapsed: None,
    };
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
        tracked = Some(Tracked::admit(&instance.kernel, &gathered, &execution.permit().footprints).or_panic());
    }
    match accelerator {
        Some(device) if instance.may_collapse && device.runs_kernels() && bound.is_none() => {
            execution.run_collapsed(device, &mut partials);
        }
        _ if IS_INSPECTED => execution.run_inspected(accelerator, !enabled, &mut partials),
        Some(device) => execution.on_accelerator(device, execution.permit(), &mut partials),
        None => execution.on_host::<false>(!enabled, &mut partials),
    }
    tracked.map_or(Ok(()), Tracked::record).or_panic();
    reduce::conclude(&instance.reducers, totals, &mut partials);
}

/// The user's own Rust, for a device that runs that and not the kernel.
pub(crate) struct OnCpu<'a>(&'a dyn Fn(bool, &mut [Bits]));

impl OnCpu<'_> {
    /// For a device that runs kernels.
    pub const NONE: OnCpu<'static> = OnCpu(&|_, _| unreachable!("the loop statement is over"));

    /// # Safety
    ///
    /// The device's addresses are the host's too.
    pub unsafe fn run(&self, in_order: bool, partials: &mut [Bits]) {
        self.0(in_order, partials);
    }
}

impl Tables for Execution<'_, '_> {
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

impl<'a> Execution<'a, '_> {
    /// Footprints are compared only within one array.
    #[track_caller]
    fn refuse_aliases(&self) {
        let (ir, operands, spans) = (&self.instance.kernel.ir, &self.gathered.operands[..], &self.gathered.spans[..]);
        let outputs =
            spans.iter().zip(&self.instance.shared).filter(|((_, span), own)| own.is_written && !span.is_empty());
        for ((array, span), _) in outputs {
            for (other, others) in spans.iter().filter(|(other, span)| other != array && !span.is_empty()) {
                if operands[span.start].overlaps(&operands[others.start]) {
                    let [written, alias] = [array, other].map(|id| &ir[*id].name);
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
        let (ir, Gathered { operands, spans, .. }) = (&self.instance.kernel.ir, self.gathered);
        let in_order = !self.instance.always_independent && self.permit().in_order;
        let mut starts = SmallVec::<[*mut u8; 8]>::new();
        for (array, span) in spans.iter() {
            for operand in &operands[span.clone()] {
                starts.push(operand.on_host(self.guards, ir[*array].written, declined));
            }
        }
        stats::LAUNCHES.add(1);
        if IS_INSPECTED || operands.iter().any(|operand| operand.checks_host_code() || operand.view.is_some()) {
            // SAFETY: the launch is permitted, and the host's copies are current.
            return unsafe { self.on_host_with_care(&starts, IS_INSPECTED, in_order, partials) };
        }
        // SAFETY: as above.
        unsafe { self.run_with(0..self.iterations, self.gathered.captures, (&starts, &[]), in_order, partials) };
    }

    /// # Safety
    ///
    /// The launch is permitted, and `starts` has each operand's host copy, which is current.
    #[inline(never)]
    unsafe fn on_host_with_care(&self, starts: &[*mut u8], is_inspected: bool, in_order: bool, partials: &mut [Bits]) {
        let (ir, Gathered { operands, spans, captures, .. }) = (&self.instance.kernel.ir, self.gathered);
        let written = || spans.iter().flat_map(|(array, span)| span.clone().map(|_| ir[*array].written));
        let merges = !self.instance.tallies.is_empty()
            || self.instance.reducers.iter().any(|own| own.reduction.target.is_some());
        let has_views = operands.iter().any(|operand| operand.view.is_some());
        // Code that knows no better than to index an array that checks host code must be given one that allows it.
        let is_shadowed =
            operands.iter().any(|operand| operand.checks_host_code()) || (has_views && (is_inspected || merges));
        let mut run_on = |starts: &[*mut u8]| {
            let place = |((operand, start), written): ((&Operand, &*mut u8), bool)| Placement {
                address: start.expose_provenance() as u64,
                touched: 0..operand.bytes(),
                written: 0..if written { operand.bytes() } else { 0 },
            };
            // SAFETY: the caller's promise.
            let run = |partials: &mut [Bits]| unsafe {
                if is_shadowed {
                    let placements = Vec::from_iter(operands.iter().zip(starts).zip(written()).map(place));
                    self.run_shadowed(0..self.iterations, &placements, in_order, partials);
                } else {
                    self.run_with(0..self.iterations, captures, (starts, &[]), in_order, partials);
                }
            };
            if is_inspected { self.inspect_on_host(starts, partials, run) } else { run(partials) }
        };
        // SAFETY: the caller's promise.
        if is_shadowed { unsafe { with_row_major(operands, starts, written(), run_on) } } else { run_on(starts) }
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
            let shadow = Shadow::new(self.gathered, &self.instance.capture_bytes, placements);
            self.run_with(iterations, &shadow.captures, (&shadow.starts, placements), in_order, partials);
        }
    }

    /// # Safety
    ///
    /// The launch is permitted, and `captures` lead to its data, each operand's at its entry in `starts`. All of
    /// an operand is there unless it has a placement.
    #[inline]
    unsafe fn run_with(
        &self,
        iterations: Range<u64>,
        captures: &[Address],
        (starts, placements): (&[*mut u8], &[Placement]),
        in_order: bool,
        partials: &mut [Bits],
    ) {
        let Execution { instance, loops, body, gathered, .. } = *self;
        let place = &|array| {
            let operand = gathered.span(array).start;
            (starts[operand], placements.get(operand).map_or(0..usize::MAX, |own| own.touched.clone()))
        };
        let gains_by_proof = (loops.len() > 1 && self.is_worth_proving()) || body.row() == super::Row::Inner;
        let is_proved = gains_by_proof && self.proved().is_some();
        let jams = || {
            let jam = instance.jam()?;
            Some(host::Jams { formation: jam.formation, turns: jam.turns(&*self.proved()?)? })
        };
        let tiles = || instance.tiles(loops, host::Turned::of(&gathered.operands, self.iterations));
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
                    is_proved,
                    jams: body.has_phases().then(jams).flatten(),
                    tiles: (is_proved && iterations == (0..self.iterations)).then(tiles).flatten(),
                },
                &gathered.scalars,
                place,
                partials,
            )
        };
    }

    #[inline]
    fn is_worth_proving(&self) -> bool {
        self.instance.weight.unwrap_or(1).saturating_mul(self.iterations) >= host::WEIGHT_WORTH_SHARING
    }

    /// The footprints, if no subscript is out of range.
    fn proved(&self) -> Option<Arc<Footprints>> {
        let Instance { kernel, verdicts, keeps_checks, .. } = self.instance;
        verdicts.footprints(kernel, &self.values()).ok().filter(|footprints| footprints.in_bounds && !keeps_checks)
    }

    fn label(&self, array: ArrayId) -> Label {
        super::label(&self.instance.kernel.ir, array)
    }

    /// Each operand with its array, and its part of these footprints.
    fn uses<'f>(
        &'f self,
        footprints: &'f Footprints,
    ) -> impl Iterator<Item = (&'f Operand<'a>, ArrayId, Cow<'f, ArrayFootprint>)> {
        let gathered = self.gathered;
        gathered.spans.iter().flat_map(move |(array, span)| {
            let rows = gathered.operands[span.clone()].iter().enumerate();
            rows.map(move |(row, operand)| (operand, *array, gathered.footprint(&footprints.arrays, *array, row)))
        })
    }
}
