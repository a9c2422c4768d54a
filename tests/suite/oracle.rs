//! Compares a function with the same function without its directives.

#[path = "oracle/outcome.rs"]
mod outcome;

pub use outcome::outcome;
use std::fmt::Debug;

/// Defines each function as `name`, offloaded, and as `name::plain`.
macro_rules! twins {
    ($($(#[$meta:meta])* fn $name:ident $parameters:tt $(-> $output:ty)? { $($body:tt)* })*) => {$(
        $(#[$meta])*
        #[accrt::offload]
        fn $name $parameters $(-> $output)? { $($body)* }

        $(#[$meta])*
        #[allow(clippy::needless_range_loop, clippy::manual_memcpy, unused_imports)]
        mod $name {
            use super::*;

            #[undirected::undirected]
            pub fn plain $parameters $(-> $output)? { $($body)* }
        }
    )*};
}

/// Asserts that twins return the same. The arguments are evaluated once for each.
macro_rules! assert_agree {
    ($name:ident($($argument:expr),*)) => {
        $crate::oracle::assert_identical($name($($argument),*), $name::plain($($argument),*))
    };
}

/// Asserts that twins both panic, in the same words.
macro_rules! assert_fail_alike {
    ($name:ident($($argument:expr),*)) => {
        $crate::oracle::assert_fails_with(
            &$crate::oracle::panic_of(|| $name::plain($($argument),*)),
            || $name($($argument),*),
        )
    };
}

/// Compares as `{:?}` prints, which tells any two floats apart unless both are NaN.
#[track_caller]
pub fn assert_identical<T: Debug>(found: T, expected: T) {
    let (found, expected) = (format!("{found:?}"), format!("{expected:?}"));
    let difference = found.split(", ").zip(expected.split(", ")).enumerate().find(|(_, (own, other))| own != other);
    if let Some((at, (found, expected))) = difference {
        panic!("value {at} is {found}, but the plain loop gives {expected}");
    }
    assert_eq!(found, expected);
}

#[track_caller]
pub fn panic_of<T>(run: impl FnOnce() -> T) -> String {
    outcome(run).err().expect("it should have panicked")
}

/// An accelerator's panic is raised elsewhere, so it adds a line that says where the loop is.
#[track_caller]
pub fn assert_fails_with<T>(expected: &str, run: impl FnOnce() -> T) {
    let message = panic_of(run);
    if accrt::device_type() == accrt::DeviceType::Host {
        return assert_eq!(message, expected);
    }
    let (wording, place) = message.rsplit_once('\n').unwrap_or((&message, ""));
    assert_eq!(wording, expected);
    assert!(place.contains("tests/suite/"), "{message:?} names no place");
}

/// Numbers in `-1.0..1.0` that use every bit of their precision, the same in each run.
pub fn noise(len: usize) -> Vec<f64> {
    let scramble = |at: u64| at.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (1..=len as u64).map(|at| scramble(at) as i64 as f64 / i64::MAX as f64).collect()
}

/// `1, 2, 3` and so on.
pub fn ramp(len: usize) -> Vec<i64> {
    (1..=len as i64).collect()
}
