//! The compiler behind [accrt](https://docs.rs/accrt), from a loop's syntax onwards. It has no public
//! interface: its modules are shared only with the other crates of the same release.
//!
//! The macros hand over [`syntax`]. With the types that rustc inferred, [`elaborate`] turns that into the scalar
//! [`ir`]. [`footprint`] works out which elements a launch touches, and [`cuda`] writes it as CUDA C++.
#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[doc(hidden)]
pub mod arithmetic;
#[doc(hidden)]
pub mod blocking;
#[doc(hidden)]
pub mod bundle;
#[doc(hidden)]
pub mod collapsing;
mod conflict;
#[doc(hidden)]
pub mod cuda;
#[doc(hidden)]
pub mod dry_run;
#[doc(hidden)]
pub mod elaborate;
#[doc(hidden)]
pub mod footprint;
#[doc(hidden)]
pub mod fusion;
#[doc(hidden)]
pub mod inputs;
#[doc(hidden)]
pub mod interpret;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod layout;
mod listing;
#[doc(hidden)]
pub mod message;
#[doc(hidden)]
pub mod methods;
#[doc(hidden)]
pub mod operations;
#[doc(hidden)]
pub mod packing;
#[doc(hidden)]
pub mod printing;
#[doc(hidden)]
pub mod reduction;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod syntax;
#[doc(hidden)]
pub mod tally;
#[doc(hidden)]
pub mod trap;
mod types;
#[doc(hidden)]
pub mod wavefront;

#[doc(hidden)]
pub use footprint::TracedKernel;
#[doc(hidden)]
pub use types::{Bits, Type};
