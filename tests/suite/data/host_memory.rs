//! Pinned and managed arrays.

use super::loops::{array_total, fill_array, increment_array};
use super::observe::{assert_panics, moving};
use accrt::{Array, DeviceType};

/// Large enough to be staged if it were not pinned.
const LEN: usize = 1 << 20;

fn take_turns(mut array: Array<i64>) {
    increment_array(&mut array);
    array[3] += 10;
    increment_array(&mut array);
    assert_eq!((array[3], array[LEN - 1], array_total(&array)), (12, 2, 2 * LEN as i64 + 10));
    array.as_mut_slice().fill(7);
    fill_array(&mut array, 1..3, 0);
    assert_eq!(array[..4], [7, 0, 0, 7]);
}

#[test]
fn a_pinned_array_moves_like_any_other() {
    take_turns(Array::pinned(LEN));
    let mut array = Array::pinned(1000);
    moving(1000, 0, || (0..3).for_each(|_| increment_array(&mut array)));
    assert_eq!(moving(0, 1000, || array.to_vec()), [3; 1000]);
}

#[test]
fn a_managed_array_is_never_copied() {
    moving(0, 0, || take_turns(Array::managed(LEN)));
    assert!(Array::<i64, 2>::managed([0, 5]).to_vec().is_empty());
}

#[test]
#[accrt::offload]
fn the_host_writes_a_managed_array_only_after_the_loops_that_read_it() {
    let (mut terms, mut sums) = (Array::<i64>::managed(100), Array::<i64>::zeros(100));
    for step in 1..=20 {
        terms.as_mut_slice().fill(step);
        for _ in 0..5 {
            #[acc(parallel loop)]
            for i in 0..100 {
                sums[i] = sums[i].wrapping_add(terms[i]);
            }
        }
    }
    drop(terms);
    assert_eq!(sums.to_vec(), [5 * 210; 100]);
}

#[test]
#[accrt::offload]
fn a_managed_array_outlasts_its_clauses() {
    let mut array = Array::managed(100);
    acc!(enter data copyin(array));
    increment_array(&mut array);
    acc!(exit data copyout(array));
    moving(0, 0, || increment_array(&mut array));
    assert_eq!(array.to_vec(), [2; 100]);
}

#[test]
fn a_managed_array_takes_its_room_on_the_device_for_good() {
    let (device, before) = (accrt::device_properties(), accrt::set_device_memory(None));
    // The limit stands in for a device's own.
    let room = device.memory.unwrap_or(1 << 20);
    accrt::set_device_memory(device.memory.is_none().then_some(device.used_memory + room));
    let array = Array::<u8>::managed(1000);
    if accrt::device_type() != DeviceType::Host {
        assert_eq!(accrt::device_properties().used_memory, device.used_memory + 1000);
        assert_panics(&["out of device memory: `Array::managed` at tests/suite/"], || Array::<u8>::managed(room));
    }
    drop(array);
    assert_eq!(accrt::device_properties().used_memory, device.used_memory);
    accrt::set_device_memory(before);
}
