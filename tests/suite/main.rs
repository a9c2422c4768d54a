//! The one suite that runs on every device. `ACC_DEVICE_TYPE` chooses which.
//!
//! Its oracle is the same code without directives. CI also runs it on a slow simulation of the GPU, where each loop
//! costs a compilation, so loops are few and short.
// The expansion must not trip lints that a user denies.
#![deny(unused, nonstandard_style)]

#[macro_use]
mod oracle;

mod array_reductions;
mod atomics;
mod captures;
mod casts;
mod collapsing;
mod control_flow;
mod data;
mod edges;
mod expressions;
mod faults;
mod hints;
mod independence;
mod jams;
mod language;
mod long_loops;
mod miscompilations;
mod nests;
mod operations;
mod pressure;
mod ranges;
mod records;
mod reductions;
mod relays;
mod scale;
mod slices;
mod subscripts;
mod vector_loops;
mod winners;
