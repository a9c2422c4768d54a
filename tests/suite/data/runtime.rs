//! The runtime routines, and the directives that start and stop the device.

use super::loops::{array_total, increment_array};
use super::observe::{assert_panics, moving};
use accrt::{Array, DeviceType, device_properties, device_type, is_present};

#[test]
fn properties_describe_the_device_in_use() {
    let (before, mut a) = (device_properties(), Array::zeros(1000));
    increment_array(&mut a);
    let (after, is_gpu) = (device_properties(), device_type() == DeviceType::Nvidia);
    assert_eq!((&after.name, after.shares_memory), (&accrt::device_name(), device_type() == DeviceType::Host));
    assert_eq!(after.used_memory - before.used_memory, if after.shares_memory { 0 } else { 8000 });
    assert_eq!(after.vendor, is_gpu.then_some("NVIDIA"));
    assert_eq!(after.driver.is_some_and(|driver| driver.starts_with("CUDA 1")), is_gpu);
    assert_eq!(after.memory.zip(after.free_memory).is_some_and(|(all, free)| free + 8000 <= all), is_gpu);
    assert!(accrt::device_num() < accrt::num_devices(device_type()));
}

#[test]
#[accrt::offload]
fn arrays_outlive_a_shutdown() {
    let mut a = Array::device_only(10);
    moving(0, 0, || {
        acc!(init device_num(accrt::device_num()));
        increment_array(&mut a);
        acc!(shutdown);
        assert_eq!(array_total(&a), 10);
    });
}

#[test]
#[accrt::offload]
fn set_cannot_change_the_device_in_use() {
    let on_host = device_type() == DeviceType::Host;
    assert_panics(&["the device is already chosen"], || {
        acc!(set device_type(host) if(!on_host));
        acc!(set device_type(emulate));
    });
}

#[test]
#[accrt::offload]
fn presence_follows_the_clauses_in_force() {
    let (a, rows) = (vec![1_i64; 10], vec![vec![1_i64; 3]; 5]);
    #[acc(data create(a[2..6], rows))]
    {
        assert!(is_present(&a[2..6]) && is_present(&rows) && is_present(&rows[4]));
        assert!(!is_present(&a[1..6]) && !is_present(&a[6..]));
    }
    assert!(!is_present(&a[2..6]) && !is_present(&rows));
}

#[test]
#[accrt::offload]
fn an_error_lists_the_entries_involved_and_only_some_others() {
    let (rows, a) = (vec![vec![1_i64; 3]; 1000], vec![1_i64; 10]);
    #[acc(data create(rows, a[..5]))]
    {
        assert_panics(&["holds:\n  `a` at", "`rows` at", "and 981 more"], || acc!(update self(a)));
    }
}
