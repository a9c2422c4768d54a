//! `update` moves data early, and never over newer data.

use super::loops::{array_total, increment_array, increment_in_place, total};
use super::observe::{assert_moved, assert_panics, moving};
use accrt::Array;

#[test]
#[accrt::offload]
fn it_moves_the_section_at_once_and_nothing_twice() {
    let (mut a, before) = (vec![1_i64; 100], accrt::stats());
    #[acc(data create(a))]
    {
        acc!(update device(a[..30]));
        assert_moved(before, 30, 0);
        #[acc(call)]
        increment_in_place(&mut a);
        acc!(update self(a[10..20]) async(1));
        acc!(update host(a[15..25]) if(a.len() > 1));
        acc!(update self(a) if(a.is_empty()));
        assert_moved(before, 100, 15);
    }
    assert_moved(before, 100, 100);
    assert_eq!(a, [2; 100]);
}

#[test]
#[accrt::offload]
fn in_the_wrong_direction_it_changes_nothing() {
    let (mut a, mut b) = (vec![1_i64; 4], Array::from(vec![1_i64; 4]));
    #[acc(data copy(a, b))]
    for round in 1..=2 {
        #[acc(call)]
        increment_in_place(&mut a);
        increment_array(&mut b);
        acc!(update device(a, b));
        (a[0], b[0]) = (a[0] + 10, b[0] + 10);
        acc!(update self(a, b));
        assert_eq!((total(&a), array_total(&b)), (4 + 14 * round, 4 + 14 * round));
    }
}

#[test]
#[accrt::offload]
fn absent_data_is_an_error_unless_if_present() {
    let (a, b) = (vec![1_i64; 10], Array::from(vec![1_i64; 10]));
    assert_panics(&["`a` at", "is not present", "add `if_present`"], || acc!(update device(a)));
    moving(0, 0, || acc!(update device(a, b) if_present));
    moving(10, 0, || acc!(update device(b)));
    #[acc(data create(a[..5]))]
    {
        assert_panics(&["only partly present"], || acc!(update self(a) if_present));
        moving(2, 0, || acc!(update device(a[..2], a[6..]) if_present));
    }
}

#[test]
#[accrt::offload]
fn a_device_only_array_cannot_be_brought_to_the_host() {
    let a = Array::<i64>::device_only(4);
    assert_panics(&["device-only array created at"], || acc!(update self(a)));
}

#[derive(accrt::Value)]
struct Pair {
    left: Vec<i64>,
    right: Vec<i64>,
}

#[test]
#[accrt::offload]
fn it_takes_a_struct_or_a_field_of_one() {
    let (mut pair, before) = (Pair { left: vec![1; 10], right: vec![1; 20] }, accrt::stats());
    #[acc(data create(pair))]
    {
        acc!(update device(pair.left));
        assert_moved(before, 10, 0);
        acc!(update device(pair));
        #[acc(parallel loop)]
        for i in 0..20 {
            pair.right[i] += pair.left[i / 2];
        }
        acc!(update self(pair));
        assert_moved(before, 30, 20);
    }
    assert_eq!(pair.right, [2; 20]);
}
