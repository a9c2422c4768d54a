//! The compiler behind [accrt](https://docs.rs/accrt), from a loop's syntax onwards. Not a stable interface.
#![forbid(unsafe_code)]

mod arithmetic;
pub mod bundle;
mod conflict;
pub mod cuda;
pub mod dry_run;
pub mod footprint;
pub mod ir;
pub mod message;
pub mod operations;
mod print;
pub mod reduction;
mod types;

pub use footprint::TracedKernel;
pub use types::{Bits, Type};
