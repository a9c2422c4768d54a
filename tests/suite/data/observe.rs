//! Watches transfers and panics.

use accrt::{DeviceType, Stats};
use std::panic::{self, AssertUnwindSafe};
use std::process::{self, Command};
use std::{env, thread};

/// Runs `work`, which must move exactly this many 8-byte elements each way, or none on the host device.
#[track_caller]
pub fn moving<T>(up: u64, down: u64, work: impl FnOnce() -> T) -> T {
    let before = accrt::stats();
    let result = work();
    assert_moved(before, up, down);
    result
}

/// Likewise, of all that has run since `before`.
#[track_caller]
pub fn assert_moved(before: Stats, up: u64, down: u64) {
    let after = accrt::stats();
    let moved = (after.bytes_to_device - before.bytes_to_device, after.bytes_to_host - before.bytes_to_host);
    let expected = if accrt::device_type() == DeviceType::Host { (0, 0) } else { (8 * up, 8 * down) };
    assert_eq!(moved, expected, "bytes to the device and to the host");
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

/// Gives what `work` prints on stderr on the emulated device, by running the calling test again in another process.
pub fn stderr_of(work: impl FnOnce()) -> String {
    const CHILD: &str = "ACCRT_TEST_CHILD";
    if env::var_os(CHILD).is_some() {
        work();
        process::exit(0);
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args([thread::current().name().unwrap(), "--exact", "--nocapture"]);
    let output = child.env(CHILD, "1").env("ACC_DEVICE_TYPE", "emulate").output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{stderr}");
    stderr
}
