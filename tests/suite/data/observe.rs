//! Watches transfers and panics.

use accrt::DeviceType;
use std::panic::{self, AssertUnwindSafe};

/// Runs `work`, which must move exactly this many 8-byte elements each way, or none on the host device.
#[track_caller]
pub fn moving<T>(up: u64, down: u64, work: impl FnOnce() -> T) -> T {
    let before = accrt::stats();
    let result = work();
    let after = accrt::stats();
    let moved = (after.bytes_to_device - before.bytes_to_device, after.bytes_to_host - before.bytes_to_host);
    let expected = if accrt::device_type() == DeviceType::Host { (0, 0) } else { (8 * up, 8 * down) };
    assert_eq!(moved, expected, "bytes to the device and to the host");
    result
}

/// Runs `work`, which must panic with a message that holds each of `parts`.
#[track_caller]
pub fn assert_panics<T>(parts: &[&str], work: impl FnOnce() -> T) {
    let Err(payload) = panic::catch_unwind(AssertUnwindSafe(work)) else { panic!("no panic with {parts:?}") };
    let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied()).unwrap();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in {message:?}");
    }
}
