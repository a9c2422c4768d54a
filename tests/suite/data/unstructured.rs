//! `enter data`, `exit data` and `declare` count as the standard says, and `delete` never leaves stale data.

use super::loops::{array_total, fill_array, increment_array};
use super::observe::{assert_panics, moving};
use accrt::{Array, device_properties, is_present};
use std::sync::Mutex;

const DISCARDED: [&str; 3] = ["discarded by `exit data delete` of `a` at", file!(), "help: write `copyout`"];

#[test]
#[accrt::offload]
fn lifetimes_nest_and_async_work_needs_no_wait() {
    let mut a = Array::from(vec![1_i64, 2]);
    moving(2, 0, || {
        acc!(enter data copyin(a));
        acc!(enter data copyin(a));
        #[acc(parallel loop present(a) async(1))]
        for i in 0..2 {
            a[i] += 10;
        }
        acc!(exit data copyout(a));
        #[acc(parallel loop present(a) async(2))]
        for i in 0..2 {
            a[i] *= 2;
        }
    });
    assert!(is_present(&a));
    moving(0, 2, || acc!(exit data copyout(a)));
    assert!(!is_present(&a));
    assert_eq!(moving(0, 0, || a.to_vec()), [22, 24]);
}

#[test]
#[accrt::offload]
fn finalize_ends_every_entry_and_frees_the_memory() {
    let (mut a, before) = (Array::from(vec![1_i64; 100]), device_properties().used_memory);
    for _ in 0..3 {
        acc!(enter data copyin(a));
    }
    increment_array(&mut a);
    moving(0, 100, || acc!(exit data copyout(a) finalize));
    assert_eq!((is_present(&a), device_properties().used_memory), (false, before));
    assert_eq!(moving(100, 0, || array_total(&a)), 200);
}

#[test]
#[accrt::offload]
fn deleting_what_loops_only_read_loses_nothing() {
    let a = Array::from(vec![3_i64; 10]);
    moving(10, 0, || {
        acc!(enter data copyin(a));
        assert_eq!(array_total(&a), 30);
        acc!(exit data delete(a));
        assert_eq!(a.to_vec(), [3; 10]);
    });
}

#[accrt::offload]
fn written_and_deleted(a: Array<i64>) -> Array<i64> {
    let (mut a, before) = (a, device_properties().used_memory);
    acc!(enter data copyin(a));
    increment_array(&mut a);
    moving(0, 0, || acc!(exit data delete(a)));
    assert_eq!(device_properties().used_memory, before);
    a
}

#[test]
#[accrt::offload]
fn nothing_can_read_discarded_data() {
    let mut a = written_and_deleted(Array::from(vec![1; 10]));
    assert_panics(&[&DISCARDED[..], &["host code needs"]].concat(), || a[3]);
    assert_panics(&DISCARDED, || a.to_vec());
    assert_panics(&DISCARDED, || a[3] += 1);
    assert_panics(&[&DISCARDED[..], &["the loop at", "loops.rs"]].concat(), || array_total(&a));
    acc!(enter data copyin(a));
    acc!(update self(a));
    assert_panics(&DISCARDED, || increment_array(&mut a));
    assert_panics(&DISCARDED, || written_and_deleted(Array::device_only(10)).to_vec());
}

#[test]
fn overwriting_discarded_data_mends_it() {
    let mut a = written_and_deleted(Array::from(vec![1; 10]));
    fill_array(&mut a, 0..4, 7);
    assert_eq!(a[..4], [7; 4]);
    assert_panics(&DISCARDED, || a[4]);
    fill_array(&mut a, 4..10, 7);
    assert_eq!(array_total(&a), 70);
}

#[test]
#[accrt::offload]
fn created_scratch_is_discarded_and_can_be_filled_again() {
    let mut a = Array::zeros(10);
    for round in 1..=2 {
        moving(0, 0, || {
            acc!(enter data create(a));
            fill_array(&mut a, 0..10, round);
            assert_eq!(array_total(&a), 10 * round);
            acc!(exit data delete(a));
        });
        assert_panics(&DISCARDED, || a[0]);
    }
}

#[test]
#[accrt::offload]
fn delete_takes_only_what_the_host_has_not_seen() {
    let mut a = Array::from(vec![1_i64; 2000]);
    fill_array(&mut a, 0..10, 2);
    acc!(enter data copyin(a));
    fill_array(&mut a, 1500..2000, 3);
    assert_eq!(a[0], 2);
    fill_array(&mut a, 10..30, 4);
    acc!(update self(a[10..20]));
    acc!(exit data delete(a));
    assert_eq!((a[9], a[19], a[30], a[1999]), (2, 4, 1, 3));
    assert_panics(&DISCARDED, || a[20]);
}

#[test]
#[accrt::offload]
fn delete_does_nothing_without_a_dynamic_count_or_under_a_region() {
    let mut a = Array::from(vec![1_i64; 4]);
    increment_array(&mut a);
    acc!(exit data delete(a));
    #[acc(data copy(a))]
    {
        acc!(enter data copyin(a));
        increment_array(&mut a);
        acc!(exit data delete(a) finalize);
        assert!(is_present(&a));
    }
    assert!(!is_present(&a));
    assert_eq!(a.to_vec(), [3; 4]);
}

#[test]
#[accrt::offload]
fn scratch_that_a_loop_fills_with_gaps_can_be_used_again() {
    let mut a = Array::from(vec![5_i64; 8]);
    for round in 0..2 {
        acc!(enter data copyin(a));
        #[acc(parallel loop)]
        for i in 0..4 {
            a[2 * i] = round;
        }
        acc!(exit data delete(a));
    }
    assert_eq!(a.to_vec(), [1, 5, 1, 5, 1, 5, 1, 5]);
}

#[test]
#[accrt::offload]
fn sections_have_counts_of_their_own_and_may_not_overlap_in_part() {
    let a = Array::from(vec![1_i64; 20]).reshape([10, 2]);
    moving(2 * 4 + 2 * 2, 0, || {
        acc!(enter data copyin(a[..4], a[8..]));
        acc!(enter data copyin(a[1..3]));
    });
    let parts = ["`a` at", "(3..6) is only partly present", "(0..4): dynamic count 2", "(8..10): dynamic count 1"];
    assert_panics(&parts, || acc!(enter data create(a[3..6])));
    assert_panics(&["(0..10) is only partly present"], || acc!(exit data delete(a)));
    assert_panics(&["section 0..11 of `a`"], || acc!(enter data create(a[..11])));
    assert!(!is_present(&a));
    acc!(enter data create(a[4..8]));
    assert!(is_present(&a));
}

#[test]
#[accrt::offload]
fn a_false_condition_leaves_the_counts_alone() {
    let a = Array::from(vec![1_i64; 4]);
    moving(0, 0, || acc!(enter data copyin(a) if(a.is_empty())));
    assert!(!is_present(&a));
    acc!(enter data create(a));
    acc!(exit data delete(a) if(a.is_empty()));
    assert!(is_present(&a));
}

#[test]
#[accrt::offload]
fn counts_travel_with_the_array() {
    static FIELD: Mutex<Array<i64>> = Mutex::new(Array::zeros(4));
    let mut field = FIELD.lock().unwrap();
    acc!(enter data create(field));
    let mut moved = std::mem::take(&mut *field);
    std::thread::spawn(move || {
        assert!(is_present(&moved));
        increment_array(&mut moved);
        moving(0, 4, || acc!(exit data copyout(moved)));
        assert_eq!((is_present(&moved), moved[3]), (false, 1));
    })
    .join()
    .unwrap();
}

#[test]
#[accrt::offload]
fn declare_lasts_to_the_end_of_its_block() {
    let (a, b) = (Array::from(vec![1_i64; 4]), Array::<i64>::zeros(4));
    moving(4, 0, || {
        acc!(declare copyin(a) device_resident(b));
        assert!(is_present(&a) && is_present(&b));
    });
    assert!(!is_present(&a) && !is_present(&b));
}
