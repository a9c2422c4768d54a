//! Takes one execution of a loop statement from its captured values to a device.

mod body;
mod instance;
pub mod probe;
mod reduce;
mod sequence;
mod view;

pub(crate) use body::{Block, Body};
#[cfg(list_kernels)]
pub(crate) use instance::Describe;
pub(crate) use instance::Instance;
pub use instance::{Instances, Source};
pub(crate) use reduce::merge;
pub use sequence::Sequence;
pub(crate) use view::flat_index;
pub use view::{RawView, View};

use crate::data::{Label, Operand};
use crate::device::{self, Accelerator, host};
use crate::error::{OrPanic, Result};
use crate::queue::{Launch, Queue};
use crate::stats;
use accrt_kernels::Bits;
use accrt_kernels::cuda::MAX_ITERATIONS;
use accrt_kernels::footprint::{LaunchValues, Shape, Steps};
use body::{Closure, Partials};
use probe::Slots;
use smallvec::SmallVec;

/// What one execution of a loop takes from the function around it, in the order of the kernel's IR.
pub struct Call<'a, const LOOPS: usize, const ARRAYS: usize> {
    /// The value of the `if` clause.
    pub enabled: bool,
    pub loops: [Steps; LOOPS],
    pub scalars: &'a [Bits],
    pub arrays: [Operand<'a>; ARRAYS],
}

/// Pairs the reduction variables' values with the closure for one iteration, whose parameter thereby gets its type.
#[inline(always)]
pub fn iteration<P, F, const LOOPS: usize, const ARRAYS: usize>(reductions: P, iteration: F) -> (P, F)
where
    F: Fn([RawView; ARRAYS], [u64; LOOPS], P) -> P,
{
    (reductions, iteration)
}

/// Runs a loop, and returns the new values of its reduction variables.
///
/// # Safety
///
/// `iteration` does what the IR of `S` says, with the types in `T`, and `call` matches both. It writes only the arrays
/// that the IR marks as written, whose operands come from [`Writable`](crate::data::Writable).
#[inline]
#[track_caller]
pub unsafe fn launch<S, T, P, F, const LOOPS: usize, const ARRAYS: usize>(
    _kernel: (S, T),
    call: Call<LOOPS, ARRAYS>,
    (reductions, iteration): (P, F),
) -> P
where
    S: Source,
    T: Slots,
    P: Partials,
    F: Fn([RawView; ARRAYS], [u64; LOOPS], P) -> P + Copy + Send + Sync + 'static,
{
    let mut totals = SmallVec::<[Bits; 4]>::new();
    reductions.for_each(&mut |bits| totals.push(bits));
    let shapes: [Shape; ARRAYS] = std::array::from_fn(|at| call.arrays[at].shape);
    let execution = Execution {
        instance: Instance::of::<S, T>(),
        values: LaunchValues { loops: &call.loops, scalars: call.scalars, shapes: &shapes },
        arrays: &call.arrays,
        body: &Closure::new(iteration),
    };
    execution.run(call.enabled, &mut totals);
    P::from_bits(&totals)
}

/// A [`Call`] without its type parameters, so that everything from here on is compiled once.
struct Execution<'a> {
    instance: &'static Instance,
    values: LaunchValues<'a>,
    arrays: &'a [Operand<'a>],
    body: &'a dyn Body,
}

impl Execution<'_> {
    #[track_caller]
    fn run(&self, enabled: bool, totals: &mut [Bits]) {
        let accelerator = device::accelerator().filter(|_| enabled);
        let kernel = &self.instance.kernel;
        let iterations = self.values.loops.iter().fold(1_u64, |count, steps| count.saturating_mul(steps.count));
        if iterations == 0 {
            return;
        }
        let (file, line) = (kernel.file, kernel.ir.line);
        assert!(
            iterations <= MAX_ITERATIONS,
            "the parallel loop at {file}:{line} has more than 2^{} iterations",
            MAX_ITERATIONS.ilog2()
        );
        self.refuse_aliases();
        let mut partials = SmallVec::<[Bits; 4]>::from_slice(totals);
        reduce::turn_into_seeds(kernel, &mut partials);
        match accelerator {
            Some(device) => self.on_accelerator(device, &mut partials),
            None => self.on_host(!enabled, &mut partials),
        }
        merge(kernel, totals, &partials);
    }

    /// Footprints are compared only within one array.
    #[track_caller]
    fn refuse_aliases(&self) {
        let kernel = &self.instance.kernel;
        let named = || self.arrays.iter().zip(&kernel.ir.arrays).enumerate();
        for (at, (operand, written)) in named().filter(|(_, (_, array))| array.written) {
            if let Some((_, (_, other))) =
                named().find(|(other_at, (other, _))| *other_at != at && operand.overlaps(other))
            {
                panic!(
                    "the parallel loop at {}:{} writes `{}` and also reaches it as `{}`\nhelp: use one name for it",
                    kernel.file, kernel.ir.line, written.name, other.name
                );
            }
        }
    }

    #[track_caller]
    fn on_host(&self, declined: bool, partials: &mut [Bits]) {
        let ir = &self.instance.kernel.ir;
        if !self.instance.always_independent {
            self.instance.footprints(&self.values).or_panic();
        }
        let mut views = SmallVec::<[RawView; 8]>::new();
        for (operand, array) in self.arrays.iter().zip(&ir.arrays) {
            views.push(RawView { start: operand.on_host(array.written, declined, ir.line), shape: operand.shape });
        }
        stats::LAUNCHES.add(1);
        // SAFETY: the iterations are independent, and the operands borrow the arrays.
        unsafe { host::run(self.instance, self.body, self.values.loops, &views, partials) };
    }

    #[track_caller]
    fn on_accelerator(&self, device: &'static dyn Accelerator, partials: &mut [Bits]) {
        let kernel = &self.instance.kernel;
        let footprints = self.instance.footprints(&self.values).or_panic();
        let stage = |at: usize| {
            let label = Label { name: &kernel.ir.arrays[at].name, file: kernel.file, line: kernel.ir.line };
            self.arrays[at].stage(device, &footprints.arrays[at], label)
        };
        let mut staged = (0..self.arrays.len()).map(stage).collect::<Result<SmallVec<[_; 4]>>>().or_panic();

        let queue = Queue::own(device).or_panic();
        let launch = Launch {
            instance: self.instance,
            body: self.body.boxed(),
            loops: self.values.loops.into(),
            scalars: self.values.scalars.into(),
            seeds: (&*partials).into(),
            shapes: self.values.shapes.into(),
            addresses: staged.iter().map(|array| array.address).collect(),
            footprints,
            _buffers: staged.iter_mut().filter_map(|array| array.buffer.take()).collect(),
        };
        let suspect = queue.submit(launch).or_panic().then_some(&queue);

        let mut fault_will_surface = false;
        staged.iter().for_each(|array| fault_will_surface |= array.mark_written(suspect));
        let mut host_has_output = false;
        for array in &staged {
            host_has_output |= array.write_back().or_panic();
        }
        if !partials.is_empty() {
            queue.results(partials);
        } else if host_has_output || (suspect.is_some() && !fault_will_surface) {
            queue.settle();
        }
    }
}
