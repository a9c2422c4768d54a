//! OpenACC-style directives for stable Rust.
//!
//! Put `#[acc(parallel loop)]` on an ordinary loop, in a function marked [`offload`]. It runs on an NVIDIA GPU with
//! the `gpu` feature, and on all CPU cores without. Directives never change what a program computes: a loop that
//! cannot run in parallel is refused, and host code never sees stale data.
//!
//! ```
//! #[accrt::offload]
//! fn norm(values: &[f64]) -> f64 {
//!     let mut sum = 0.0;
//!     #[acc(parallel loop reduction(+: sum))]
//!     for i in 0..values.len() {
//!         sum += values[i] * values[i];
//!     }
//!     sum.sqrt()
//! }
//!
//! assert_eq!(norm(&[3.0, 4.0]), 5.0);
//! ```
//!
//! Plain slices and `Vec`s are copied to the device and back as each loop needs. A `#[acc(data copy(..))]` region
//! keeps them there across several loops, and an [`Array`] stays there for as long as it lives.
#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

// For the routines that it has of its own.
extern crate self as accrt;

#[allow(missing_docs, reason = "public only for the expansion")]
mod activity;
mod array;
mod backlog;
#[allow(missing_docs, reason = "public only for the expansion")]
mod capture;
#[allow(missing_docs, reason = "public only for the expansion")]
mod data;
mod device;
mod error;
mod float;
#[allow(missing_docs, reason = "partly public only for the expansion")]
mod hand_written;
#[allow(missing_docs, reason = "public only for the expansion")]
mod interop;
#[allow(missing_docs, reason = "public only for the expansion")]
mod launch;
mod passes;
mod queue;
#[cfg(feature = "random")]
pub mod random;
mod settings;
mod stats;
mod tools;
mod underway;
#[allow(missing_docs, reason = "public only for the expansion")]
mod value;
mod view;

pub use accrt_macros::{Value, offload, routine};
pub use activity::{
    ASYNC_NOVAL, ASYNC_SYNC, QueueNumber, async_test, async_test_all, default_async, set_default_async, wait_any,
    wait_queue,
};
pub use array::{Array, Extents};
pub use capture::Capture;
pub use data::budget::set_device_memory;
pub use data::{DeviceSlice, is_present};
pub use device::{
    DeviceProperties, DeviceType, device_name, device_num, device_properties, device_type, init, num_devices,
    set_device, shutdown,
};
pub use error::Error;
pub use float::Float;
pub use hand_written::Kernel;
pub use passes::{Pass, set_optimize};
pub use queue::{time, wait};
pub use stats::{Stats, stats};
pub use tools::{Compare, Profile, Trap, set_compare, set_info, set_profile, set_trap};
pub use value::{Primitive, Value};
pub use view::{View, ViewMut};

/// Compiles and runs the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/data.md")]
#[doc = include_str!("../../docs/directives.md")]
#[doc = include_str!("../../docs/from-fortran.md")]
#[doc = include_str!("../../docs/hand-written.md")]
#[doc = include_str!("../../docs/loops.md")]
#[doc = include_str!("../../docs/mpi.md")]
#[doc = include_str!("../../docs/openacc.md")]
#[doc = include_str!("../../docs/tools.md")]
#[doc = include_str!("../../docs/tutorial.md")]
struct Manual;

/// A directive that stands alone, such as `acc!(wait)`. It has meaning only in a function marked [`offload`].
#[macro_export]
macro_rules! acc {
    ($($directive:tt)*) => {
        ::core::compile_error!("`acc!` needs `#[accrt::offload]` on the function around it")
    };
}

/// What the expansion of [`offload`] calls. Not a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::activity::Activity;
    pub use crate::capture::{
        Address, Derived, Direct, Field, Local, Opaque, Place, Private, Sample, Written, WrittenThrough, enumeration,
        member, nominal, record,
    };
    pub use crate::data::{
        Clause, Fields, Handover, Label, Mapped, NoClause, NoPointer, Region, Request, RootType, Storage, Unshared,
        UseDevice, Variable, check_callee, declare, enter_data, exit_data, is_std_swap, only_array, outlives_its_use,
        receivers, rows, spares, use_device, whole,
    };
    #[cfg(feature = "gpu")]
    pub use crate::device::cuda::optimize_eagerly;
    pub use crate::device::emulate::inject_failures;
    pub use crate::device::{choose_device, shutdown_device};
    pub use crate::hand_written::{Argument, Number};
    pub use crate::interop::companions;
    pub use crate::launch::atomic::*;
    pub use crate::launch::decoys;
    pub use crate::launch::items::*;
    pub use crate::launch::lookalikes::*;
    pub use crate::launch::operators::{Operator, routine_in};
    pub use crate::launch::output::print;
    pub use crate::launch::phases::Phase;
    pub use crate::launch::probe::*;
    pub use crate::launch::reduce::winning;
    pub use crate::launch::{
        Call, Euclidean, Instances, NoRows, NotBuiltIn, Reciprocal, Row, Sequence, Source, launch, offloads, per_block,
        per_iteration, refuse_if_written, view, without_dividing, written_out,
    };
    pub use crate::value::subtractable;
    pub use accrt_kernels::layout::{Derives, Layout, Shape};
    pub use accrt_kernels::printing::Stream;

    /// The probe's stand-in for `cfg!(debug_assertions)`.
    pub const DEBUG_ASSERTIONS: bool = true;
}
