//! What happens around a launch when a tool is on, or the loop prints or is vouched for.
//!
//! A GPU traps in its kernel. The CPU runs the user's Rust, which cannot be made to, so if that has left such a value
//! the launch is run again from its IR, to find the store.

use super::Execution;
use super::comparison::Twin;
use crate::data::Location;
use crate::device::Accelerator;
use crate::error::{OrPanic, Result};
use crate::launch::reduce::Reducer;
use crate::launch::{Instance, Placement, log, reduce};
use crate::queue::{Launch, Queue};
use crate::tools::profile::{self, Work};
use crate::tools::{COMPARE, Compare, INFO, TRAP, info};
use crate::value;
use accrt_kernels::inputs::ArrayInput;
use accrt_kernels::interpret::{Interpreter, Row};
use accrt_kernels::ir::ArrayId;
use accrt_kernels::layout::Layout;
use accrt_kernels::trap::Traps;
use accrt_kernels::{Bits, Type, report};
use std::borrow::Cow;
use std::ops::Range;

pub(super) fn instance_for(instance: &'static Instance, device: Option<&dyn Accelerator>) -> &'static Instance {
    let traps = TRAP.get().filter(|_| device.is_some_and(Accelerator::runs_kernels));
    traps.map_or(instance, |traps| instance.trapping(traps))
}

/// What is kept from before a launch on an accelerator.
pub(super) struct Inspection<'a> {
    /// They keep the placements valid.
    arrays: Vec<Location>,
    placements: Vec<Placement>,
    rerun: Option<(Traps, Interpreter<'a>)>,
    twin: Option<Twin>,
}

/// The part of one operand that a launch writes.
pub(super) struct Output<'a> {
    pub array: ArrayId,
    /// Present in a list of arrays.
    pub row: Option<usize>,
    /// Among the operands.
    pub position: usize,
    pub element: &'a Layout,
}

impl Output<'_> {
    /// As [`Layout::find_map`], through every element.
    pub fn find_map<T>(&self, bytes: &[u8], mut find: impl FnMut(usize, Type) -> Option<T>) -> Option<T> {
        (0..bytes.len()).step_by(self.element.bytes()).find_map(|start| self.element.find_map(bytes, start, &mut find))
    }
}

impl Placement {
    /// # Safety
    ///
    /// It is in host memory, which nothing changes while the result lives. The range is part of what is touched.
    pub(super) unsafe fn bytes<'a>(&self, range: &Range<usize>) -> &'a [u8] {
        // SAFETY: the caller's promise.
        if range.is_empty() { &[] } else { unsafe { std::slice::from_raw_parts(self.at(range.start), range.len()) } }
    }
}

impl Execution<'_, '_> {
    #[cold]
    #[track_caller]
    pub(super) fn run_inspected(
        &self,
        device: Option<&'static dyn Accelerator>,
        declined: bool,
        partials: &mut [Bits],
    ) {
        let (kernel, location) = (&self.instance.kernel, self.instance.kernel.ir.location);
        if INFO.is_on() && info::mention(location, &format!("{:p}", self.instance)) == 1 {
            let permit = self.permit();
            let launch = report::of_launch(kernel, &permit.footprints, &self.values(), permit.in_order);
            report::of_kernel(&kernel.ir).iter().chain(&launch).for_each(|text| info::say(location, text));
        }
        let Some(device) = device else {
            let cause = if declined { "its `if` or `self` clause says so" } else { "that is the device" };
            if INFO.is_on() || COMPARE.is_on() {
                let consequence = if COMPARE.is_on() { ", so it is compared with nothing" } else { "" };
                info::say(location, &format!("runs on the host, because {cause}{consequence}"));
            }
            return self.on_host::<true>(declined, partials);
        };
        info::during(location, || self.on_accelerator(device, self.permit(), partials));
    }

    /// `starts` has each operand's host copy, on which `run` runs the launch.
    #[cold]
    pub(super) fn inspect_on_host(&self, starts: &[*mut u8], partials: &mut [Bits], run: impl FnOnce(&mut [Bits])) {
        let (kernel, footprints) = (&self.instance.kernel, self.permit().footprints);
        let placements = self.placements(&footprints, starts.iter().map(|start| start.expose_provenance() as u64));
        // SAFETY: the operands are borrowed, and the interpreter has its own copy of those that the launch changes.
        let rerun =
            TRAP.get().map(|traps| (traps, unsafe { self.interpreter(&placements, 0..self.iterations, partials) }));
        profile::timed(|| Work::of_loop(&kernel.ir, footprints.traffic(kernel)), || run(partials));
        // SAFETY: the launch is over.
        rerun
            .into_iter()
            .for_each(|(traps, interpreter)| unsafe { self.spring(traps, interpreter, &placements, partials) });
        // SAFETY: the element is in the footprints.
        self.check_totals(&placements, partials, |place, ty| Ok(unsafe { value::load(place, ty) })).or_panic();
    }

    /// The launch's data is on the device. If it is to be compared, no other is being held back.
    #[cold]
    pub(super) fn begin_inspection(
        &self,
        device: &'static dyn Accelerator,
        launch: &Launch,
        placements: Vec<Placement>,
        iterations: Range<u64>,
        compare: Option<Compare>,
    ) -> Result<Inspection<'_>> {
        // SAFETY: it is called only for a device whose memory is the host's, and the inspection keeps the buffers.
        let interpreter = || unsafe { self.interpreter(&placements, iterations.clone(), &launch.seeds) };
        let is_vouched_for = self.instance.kernel.ir.arrays.iter().any(|array| array.trusted && array.written);
        if is_vouched_for && !device.runs_kernels() && !launch.in_order {
            interpreter().first_race().map_or(Ok(()), Err).or_panic();
        }
        let rerun = TRAP.get().filter(|_| !device.runs_kernels()).map(|traps| (traps, interpreter()));
        let twin = compare.map(|compare| self.twin(compare, device, launch, &placements, iterations));
        Ok(Inspection { arrays: launch.arrays.to_vec(), rerun, twin: twin.transpose()?.flatten(), placements })
    }

    /// The launch has been submitted.
    #[cold]
    pub(super) fn end_inspection(&self, queue: &Queue, inspection: Inspection) -> Result<()> {
        let (ir, Inspection { arrays, placements, rerun, twin }) = (&self.instance.kernel.ir, inspection);
        let log = ir.log().and_then(|log| arrays[ir.shared_position(log)].buffer.as_ref());
        log.map_or(Ok(()), |log| log::write_out(ir, log))?;
        if TRAP.is_on() || twin.is_some() {
            let mut results = reduce::Values::from_iter(ir.partials().map(|_| 0));
            queue.results(&mut results);
            // SAFETY: the launch is over, and `arrays` has its buffers.
            rerun
                .into_iter()
                .for_each(|(traps, interpreter)| unsafe { self.spring(traps, interpreter, &placements, &results) });
            self.check_totals(&placements, &results, |place, ty| {
                let mut bits: Bits = 0;
                // SAFETY: the element is in the footprints, and no type is wider than `Bits`.
                unsafe { queue.device.download((&raw mut bits).cast(), place.expose_provenance() as u64, ty.bytes()) }
                    .map(|()| bits)
            })?;
            twin.map_or(Ok(()), |twin| self.compare(twin, queue.device, &placements, &results))?;
        }
        Ok(())
    }

    pub(super) fn outputs(&self) -> impl Iterator<Item = Output<'_>> {
        let arrays = self.gathered.spans.iter().zip(&self.instance.inputs.arrays);
        let written = arrays.filter(|((array, _), _)| self.instance.kernel.ir[*array].written);
        written.flat_map(|((array, span), (_, input))| {
            span.clone().filter_map(move |position| {
                let (elements, row) = match input {
                    ArrayInput::Direct(elements) => (elements, None),
                    ArrayInput::Rows { row, .. } => (row, Some(position - span.start)),
                    ArrayInput::Table { .. } | ArrayInput::Log => return None,
                };
                Some(Output { array: *array, row, position, element: elements.element() })
            })
        })
    }

    /// It copies what the launch writes, and borrows the rest.
    ///
    /// # Safety
    ///
    /// The placements are in host memory. Those that the launch only reads stay as they are while the result lives.
    pub(super) unsafe fn interpreter(
        &self,
        placements: &[Placement],
        iterations: Range<u64>,
        seeds: &[Bits],
    ) -> Interpreter<'_> {
        let kernel = &self.instance.kernel.ir;
        let mut memory = vec![Vec::new(); kernel.arrays.len()];
        for (array, span) in self.gathered.spans.iter() {
            let table = self.gathered.table(*array, |_| 0).map(|table| Row { offset: 0, bytes: table.into() });
            let rows = placements[span.clone()].iter().map(|placement| {
                // SAFETY: the caller's promise.
                let bytes = unsafe { placement.bytes(&placement.touched) };
                let bytes = if kernel[*array].written { Cow::Owned(bytes.into()) } else { Cow::Borrowed(bytes) };
                Row { offset: placement.touched.start, bytes }
            });
            memory[array.0].extend(rows.chain(table));
        }
        Interpreter { kernel, values: self.values(), seeds: seeds.into(), iterations, memory }
    }

    /// Panics if the launch, of which `before` has the inputs, has stored a value that is trapped.
    ///
    /// # Safety
    ///
    /// The placements are in host memory, and the launch is over.
    unsafe fn spring(&self, traps: Traps, before: Interpreter, placements: &[Placement], results: &[Bits]) {
        let has_one = |output: Output| {
            let placement = &placements[output.position];
            // SAFETY: the caller's promise.
            let bytes = unsafe { placement.bytes(&placement.written) };
            output.find_map(bytes, |at, ty| traps.catch(ty, ty.load(&bytes[at..])?)).is_some()
        };
        let mut sums = self.sums();
        if self.outputs().any(has_one) || sums.any(|sum| traps.catch(sum.ty, results[sum.members.start]).is_some()) {
            let kernel = &self.instance.trapping(traps).kernel.ir;
            if let Some((location, message)) = (Interpreter { kernel, ..before }).first_panic() {
                panic!("{message}\n  in a parallel loop, at {location}");
            }
        }
    }

    /// And products.
    fn sums(&self) -> impl Iterator<Item = &Reducer> {
        self.instance.reducers.iter().filter(|reducer| reducer.reduction.operator.is_order_sensitive(reducer.ty))
    }

    /// Partial sums may each be sound, and overflow or cancel only as they are merged. `load` reads an operand's memory.
    fn check_totals(
        &self,
        placements: &[Placement],
        results: &[Bits],
        load: impl Fn(*mut u8, Type) -> Result<Bits>,
    ) -> Result<()> {
        let ir = &self.instance.kernel.ir;
        for (Reducer { reduction, ty, members, .. }, traps) in self.sums().zip(TRAP.get().into_iter().cycle()) {
            let total = reduction.target.map_or(Ok(results[members.start]), |(array, index)| {
                let at = ir.scalar(index, &self.gathered.scalars) as usize * ty.bytes();
                load(placements[self.gathered.span(array).start].at(at), *ty)
            })?;
            if let Some(what) = traps.catch(*ty, total) {
                let name = &ir[reduction.variable].name;
                panic!(
                    "merging the partial results leaves {what} in `{name}`\n  in a parallel loop, at {}",
                    ir.location
                );
            }
        }
        Ok(())
    }
}
