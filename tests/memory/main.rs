//! Problems that are larger than the device: on the emulated one, unless `ACC_DEVICE_TYPE` is `nvidia`.

#[macro_use]
#[allow(dead_code, unused_macros)]
#[path = "../suite/oracle.rs"]
mod oracle;
#[allow(dead_code)]
#[path = "../suite/data/observe.rs"]
mod observe;

mod eviction;
mod random_programs;
mod sections;
mod slabs;
mod sweeps;

use accrt::{Array, DeviceType};

/// Runs `work` with room on the device for this many 8-byte elements, none of which it may leave taken.
fn with_room(elements: usize, work: impl FnOnce()) {
    if std::env::var("ACC_DEVICE_TYPE").as_deref() != Ok("nvidia") {
        accrt::set_device(DeviceType::Emulate, 0).unwrap();
    }
    accrt::set_device_memory(Some(8 * elements));
    work();
    assert_eq!(accrt::device_properties().used_memory, 0);
}

#[accrt::offload]
fn increment(a: &mut Array<i64>) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] += 1;
    }
}

#[accrt::offload]
fn total(a: &Array<i64>) -> i64 {
    let mut sum = 0;
    #[acc(parallel loop reduction(+: sum))]
    for i in 0..a.len() {
        sum += a[i];
    }
    sum
}
