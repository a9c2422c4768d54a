//! Other crates' types give what they give without directives, on the device that `ACC_DEVICE_TYPE` chooses.

#[macro_use]
#[allow(dead_code, unused_macros)]
#[path = "../../../tests/suite/oracle.rs"]
mod oracle;
#[allow(dead_code)]
#[path = "../../../tests/suite/data/observe.rs"]
mod observe;

mod arrays;
#[cfg(feature = "gpu")]
mod cuda;
mod numbers;
mod random;
mod records;
