//! The compiler behind [accrt](https://docs.rs/accrt), from a loop's syntax onwards. It has no public
//! interface: its modules are shared only with the other crates of the same release.
//!
//! The macros hand over [`syntax`]. With the types that rustc inferred, [`elaborate`] turns that into the scalar
//! [`ir`]. [`footprint`] works out which elements a launch touches, and [`cuda`] writes it as CUDA C++.
#![forbid(unsafe_code)]
#![doc(hidden)]

pub mod arithmetic;
pub mod blocking;
pub mod bundle;
pub mod collapsing;
mod conflict;
pub mod cuda;
pub mod dry_run;
pub mod elaborate;
pub mod footprint;
pub mod fusion;
pub mod hardware;
pub mod inputs;
pub mod interpret;
pub mod ir;
pub mod jamming;
pub mod layout;
mod listing;
pub mod message;
pub mod methods;
pub mod operations;
pub mod packing;
pub mod printing;
pub mod reduction;
pub mod report;
pub mod syntax;
pub mod tally;
pub mod trap;
mod types;
pub mod wavefront;

pub use footprint::TracedKernel;
pub use types::{Bits, Type};
