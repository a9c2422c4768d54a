//! Runs a launch on the host as well, on a copy of what the device has, and looks for a difference.

use super::Execution;
use super::inspection::Output;
use crate::device::Accelerator;
use crate::error::Result;
use crate::launch::Placement;
use crate::queue::Launch;
use crate::tools::{Compare, info};
use accrt_kernels::ir::{AtomicAction, ExprKind, Kernel};
use accrt_kernels::{Bits, Type};
use std::cell::LazyCell;
use std::ops::Range;

/// No element is aligned to more.
const ALIGNMENT: usize = 256;

/// A launch's data from before it ran, in host memory.
pub(super) struct Twin {
    compare: Compare,
    /// They point into `_memory`.
    placements: Vec<Placement>,
    _memory: Vec<Vec<u8>>,
    iterations: Range<u64>,
    seeds: Vec<Bits>,
    in_order: bool,
}

/// Why two right runs of the kernel need not agree, or must not both happen.
fn obstacle(ir: &Kernel) -> Option<&'static str> {
    let sees_order = |kind: &ExprKind| match kind {
        ExprKind::Let(_, Some(value)) => matches!(ir[*value].kind, ExprKind::Atomic(..)),
        other => matches!(other, ExprKind::Atomic(_, AtomicAction::Write(_))),
    };
    let order = ir.contains(ir.body, &sees_order).then_some("its results may depend on the order of its atomics");
    ir.prints.as_ref().map(|_| "it prints").or(order)
}

/// The copy's first byte is `lead` bytes into the vector, and is aligned as on the device.
fn download(device: &'static dyn Accelerator, address: u64, range: &Range<usize>) -> Result<(Vec<u8>, usize)> {
    let (mut memory, source) = (vec![0_u8; range.len() + ALIGNMENT], address.wrapping_add(range.start as u64));
    let lead = (source as usize).wrapping_sub(memory.as_ptr().addr()) % ALIGNMENT;
    if !range.is_empty() {
        // SAFETY: the range is part of what a launch touches, and the vector has room for it after any lead.
        unsafe { device.download(memory[lead..].as_mut_ptr(), source, range.len())? };
    }
    Ok((memory, lead))
}

impl Compare {
    /// Rounding errors are taken to grow with `scale`, which is asked for only if the values' own sizes are too small.
    fn agrees(self, ty: Type, pair: [Bits; 2], scale: impl FnOnce() -> f64) -> bool {
        let [Some(first), Some(second)] = pair.map(|bits| ty.float(bits)) else {
            return ty.truncate(pair[0]) == ty.truncate(pair[1]);
        };
        let is_within = |scale: f64| (first - second).abs() <= self.tolerance(ty) * scale;
        match first.is_finite() && second.is_finite() {
            true => is_within(first.abs().max(second.abs())) || is_within(scale()),
            false => first == second || first.is_nan() && second.is_nan(),
        }
    }
}

impl Execution<'_> {
    /// `None` if the launch cannot be compared.
    pub(super) fn twin(
        &self,
        compare: Compare,
        device: &'static dyn Accelerator,
        launch: &Launch,
        on_device: &[Placement],
        iterations: Range<u64>,
    ) -> Result<Option<Twin>> {
        let ir = &self.instance.kernel.ir;
        if let Some(cause) = obstacle(ir) {
            info::say(ir.location, &format!("is not compared with the host, because {cause}"));
            return Ok(None);
        }
        let (mut placements, mut memory) = (Vec::new(), Vec::new());
        for placement in on_device {
            let (mut copy, lead) = download(device, placement.address, &placement.touched)?;
            let address = (copy.as_mut_ptr().expose_provenance() + lead).wrapping_sub(placement.touched.start) as u64;
            placements.push(Placement { address, ..placement.clone() });
            memory.push(copy);
        }
        let (seeds, in_order) = (launch.seeds.to_vec(), launch.in_order);
        Ok(Some(Twin { compare, placements, _memory: memory, iterations, seeds, in_order }))
    }

    /// Panics at the first difference. The launch is over, with these results of its reductions.
    pub(super) fn compare(
        &self,
        twin: Twin,
        device: &'static dyn Accelerator,
        on_device: &[Placement],
        results: &[Bits],
    ) -> Result<()> {
        let (ir, reducers) = (&self.instance.kernel.ir, &self.instance.reducers);
        // SAFETY: the twin owns that memory.
        let before = unsafe { self.interpreter(&twin.placements, twin.iterations.clone(), &twin.seeds) };
        let (magnitudes, mut expected) = (LazyCell::new(|| before.magnitudes()), twin.seeds.clone());
        // SAFETY: the launch is permitted, and the twin has its data.
        unsafe { self.run_shadowed(twin.iterations.clone(), &twin.placements, twin.in_order, &mut expected) };
        let refuse = |place: String, ty: Type, [found, expected]: [Bits; 2]| {
            let (location, found, expected) = (ir.location, ty.format(found), ty.format(expected));
            panic!(
                "the parallel loop at {location} gives {found} for `{place}` on the device, and {expected} on the host"
            )
        };

        for output in self.outputs() {
            let (own, Output { array, row, element, .. }) = (&twin.placements[output.position], &output);
            let (found, lead) = download(device, on_device[output.position].address, &own.written)?;
            // SAFETY: the twin owns that memory, and its run is over.
            let expected = unsafe { own.bytes(&own.written) };
            let scale = LazyCell::new(|| {
                let sums =
                    (0..reducers.len()).filter(|at| reducers[*at].reduction.target.is_some_and(|(to, _)| to == *array));
                sums.map(|at| magnitudes[at]).fold(largest_float(&output, expected), f64::max)
            });
            let difference = output.find_map(expected, |at, ty| {
                let pair = [ty.load(&found[lead + at..])?, ty.load(&expected[at..])?];
                (!twin.compare.agrees(ty, pair, || *scale)).then_some((own.written.start + at, ty, pair))
            });
            if let Some((at, ty, pair)) = difference {
                let subscripts = row.iter().copied().chain([at / element.bytes()]).map(|index| format!("[{index}]"));
                let path = element.path_to(at % element.bytes());
                refuse(format!("{}{}{path}", ir[*array].name, String::from_iter(subscripts)), ty, pair);
            }
        }
        let variables = Vec::from_iter(ir.partials());
        for (position, reducer) in reducers.iter().enumerate().filter(|(_, each)| each.reduction.target.is_none()) {
            for at in reducer.members.clone() {
                let (variable, pair) = (&ir[variables[at]], [results[at], expected[at]]);
                let scale = || if reducer.reduction.operator.is_idempotent() { 0.0 } else { magnitudes[position] };
                if !twin.compare.agrees(variable.ty, pair, scale) {
                    refuse(variable.name.clone(), variable.ty, pair);
                }
            }
        }
        Ok(())
    }
}

fn largest_float(output: &Output, bytes: &[u8]) -> f64 {
    let mut largest = 0.0_f64;
    output.find_map(bytes, |at, ty| {
        largest = largest.max(ty.float(ty.load(&bytes[at..])?).filter(|value| value.is_finite())?.abs());
        None::<()>
    });
    largest
}
