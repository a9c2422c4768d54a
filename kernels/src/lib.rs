//! The compiler behind [accrt](https://docs.rs/accrt), from a loop's IR onwards. Not a stable interface.
//!
//! The macros build an untyped [`ir::Kernel`]. At run time it meets the types that rustc inferred and becomes a
//! [`TypedKernel`]. [`footprint`] works out which elements a launch touches, and [`cuda`] writes it as CUDA C++.
#![forbid(unsafe_code)]

pub mod bundle;
pub mod cuda;
pub mod footprint;
pub mod ir;
pub mod operations;
mod print;
mod types;
mod typing;

pub use types::{Bits, Type};
pub use typing::{Inferred, TypedKernel};
