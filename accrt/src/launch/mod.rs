//! Takes one execution of a loop statement from its captured variables to a device.

mod aligned;
pub mod atomic;
mod body;
pub(crate) mod copies;
pub mod decoys;
mod edges;
mod execution;
mod from_fn;
mod gather;
mod instance;
pub mod items;
mod log;
pub mod lookalikes;
pub mod operators;
pub mod output;
pub mod phases;
pub mod probe;
pub(crate) mod reduce;
mod remainder;
mod row_major;
mod sequence;
mod shadow;
mod tracking;
mod verdicts;
mod view;

pub(crate) use body::{Block, Body, Walk};
pub use edges::Row;
pub(crate) use execution::OnCpu;
pub use from_fn::written_out;
#[cfg(feature = "gpu")]
pub(crate) use instance::COMPILER_STACK_BYTES;
#[cfg(list_kernels)]
pub(crate) use instance::Describe;
pub(crate) use instance::Instance;
pub use instance::{Instances, Source};
pub use remainder::{Euclidean, NotBuiltIn, Reciprocal, without_dividing};
pub use sequence::Sequence;
pub(crate) use shadow::Placement;
#[cfg(feature = "ndarray")]
pub(crate) use view::unravel;
pub use view::{NoRows, view};
pub(crate) use view::{flat_index, strided_index};

use crate::capture::Address;
use crate::data::{Label, Mapped};
use crate::hand_written::Argument;
use accrt_kernels::footprint::Steps;
use accrt_kernels::ir::{ArrayId, Kernel};
use body::{Closure, Partials};
use phases::Phase;
use probe::Slots;

/// What one execution of a loop takes from the function around it.
pub struct Call<'a, const LOOPS: usize, const CAPTURES: usize> {
    /// The value of the `if` clause.
    pub enabled: bool,
    pub loops: [Steps; LOOPS],
    pub captures: [Address; CAPTURES],
    /// Those of the mapped variables among the captures.
    pub guards: &'a [&'a Mapped],
    pub hand_written: Option<&'a (crate::Kernel, &'a [Argument])>,
}

fn label(kernel: &'static Kernel, array: ArrayId) -> Label {
    Label { name: &kernel[array].name, file: kernel.location.file, line: kernel.location.line }
}

/// For a captured field that is reached through a `Deref` of the user's, and that the source does not plainly change.
/// Nothing has run the `DerefMut` that the plain loop would, which may copy on write.
#[cold]
#[track_caller]
pub fn refuse_if_written<S: Source, T: Slots>(_kernel: (&S, T), capture: usize, name: &str) {
    let Instance { kernel, inputs, .. } = Instance::of::<S, T>();
    let mut arrays = kernel.ir.shared_arrays().zip(&inputs.arrays);
    assert!(
        !arrays.any(|(array, (own, _))| *own == capture && kernel.ir[array].written),
        "a kernel cannot run the `DerefMut` on the way to `{name}`, which it changes through a call or a pattern\n  \
         in a parallel loop, at {}\nhelp: bind `&mut {name}` before the loop",
        kernel.ir.location
    );
}

/// Combines the `if` and `self` clauses.
#[inline(always)]
pub fn offloads(condition: bool, on_host: bool) -> bool {
    condition && !on_host
}

/// Only in an argument can a closure have attributes.
#[inline(always)]
pub fn per_block<F>(prepare: F) -> F {
    prepare
}

/// Gives the closure's last parameter the type of the reduction variables.
#[inline(always)]
pub fn per_iteration<P, F: FnMut([u64; LOOPS], P, &mut Phase) -> P, const LOOPS: usize>(
    _reductions: P,
    iteration: F,
) -> F {
    iteration
}

/// Runs a loop, and returns the new values of its reduction variables.
///
/// # Safety
///
/// `prepare` gives a closure that does what the syntax of `S` says, with the types in `T`, and `call` matches both.
/// That code could borrow the captures as it needs to. `prepare` is told whether every subscript is proved in range.
#[inline]
#[track_caller]
pub unsafe fn launch<S, T, P, F, G, const LOOPS: usize, const CAPTURES: usize>(
    _kernel: (S, T),
    call: Call<LOOPS, CAPTURES>,
    reductions: P,
    prepare: F,
) -> P
where
    S: Source,
    T: Slots,
    P: Partials,
    F: Fn([Address; CAPTURES], bool) -> G + Sync,
    G: FnMut([u64; LOOPS], P, &mut Phase) -> P,
{
    let mut totals = reduce::Values::new();
    reductions.for_each(&mut |bits| totals.push(bits));
    let Call { enabled, loops, captures, guards, hand_written } = &call;
    let statement = execution::Statement { enabled: *enabled, loops, captures, guards, hand_written: *hand_written };
    // SAFETY: the caller's promise.
    unsafe { execution::run(Instance::of::<S, T>(), &statement, &Closure::<S, _, _, _, _>::new(prepare), &mut totals) };
    P::from_bits(&totals)
}
