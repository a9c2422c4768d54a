//! `zero`, `always`, `readonly`, `no_create` and `self` change what moves, and no result.

use super::loops::{array_total, increment_array, increment_in_place, present_total, total};
use super::observe::{assert_moved, assert_panics, moving, stderr_of};
use accrt::{Array, is_present};

#[accrt::offload]
fn total_under_zero(plain: &[i64], array: &Array<i64>) -> i64 {
    #[acc(data create(zero: plain) copyout(zero: array))]
    {
        total(plain) + array_total(array)
    }
}

#[test]
fn zeros_are_made_on_the_device_and_other_values_are_kept() {
    assert_eq!(moving(0, 0, || total_under_zero(&[0; 50], &Array::from(vec![0; 50]))), 0);
    assert_eq!(moving(5, 0, || total_under_zero(&[0, 0, 7], &Array::from(vec![0, 1]))), 8);
}

#[test]
fn zero_on_other_values_is_reported_once() {
    let advice = stderr_of(|| (0..3).for_each(|_| assert_eq!(total_under_zero(&[1], &Array::zeros(9)), 1)));
    assert!(advice.starts_with(concat!("accrt: `zero` has no effect on `plain` at ", file!())), "{advice}");
    assert_eq!(advice.lines().count(), 1);
}

#[test]
fn zero_on_values_that_only_the_device_has_is_reported() {
    let advice = stderr_of(|| {
        let mut a = Array::zeros(9);
        increment_array(&mut a);
        assert_eq!(total_under_zero(&[0], &a), 9);
    });
    assert!(advice.starts_with("accrt: `zero` has no effect on `array` at "), "{advice}");
}

#[test]
#[accrt::offload]
fn always_copies_out_under_another_clause() {
    let (mut a, before) = (vec![1_i64; 10], accrt::stats());
    #[acc(data copyin(a))]
    {
        #[acc(data copy(always: a[..4]))]
        {
            #[acc(call)]
            increment_in_place(&mut a);
        }
        assert_moved(before, 10, 4);
    }
    assert_eq!(a, [2; 10]);
}

#[test]
#[accrt::offload]
fn always_saves_an_array_from_a_later_delete() {
    let (mut a, mut b) = (Array::from(vec![1_i64; 4]), Array::from(vec![1_i64; 4]));
    acc!(enter data copyin(a, b, b));
    #[acc(data copyout(always: a))]
    {
        increment_array(&mut a);
        increment_array(&mut b);
    }
    moving(0, 4, || acc!(exit data copyout(always: b)));
    acc!(exit data delete(a, b));
    assert_eq!((a.to_vec(), b.to_vec()), (vec![2; 4], vec![2; 4]));
}

#[test]
#[allow(deprecated)]
#[accrt::offload]
fn a_write_under_readonly_still_comes_back() {
    let mut a = vec![1_i64; 4];
    #[acc(data copyin(always, readonly: a))]
    {
        #[acc(call)]
        increment_in_place(&mut a);
    }
    assert_eq!(a, [2; 4]);
}

#[accrt::offload]
fn twice_without_creating(values: &[i64]) -> (bool, i64) {
    #[acc(data no_create(values))]
    {
        (is_present(values), total(values) + total(values))
    }
}

#[test]
#[accrt::offload]
fn no_create_uses_what_is_mapped_and_maps_nothing() {
    let a = vec![1_i64; 10];
    assert_eq!(moving(20, 0, || twice_without_creating(&a)), (false, 20));
    #[acc(data copyin(a[..6]))]
    {
        assert_eq!(moving(0, 0, || twice_without_creating(&a[..5])), (true, 10));
        assert_panics(&["only partly present"], || twice_without_creating(&a));
        assert_eq!(present_total(&a[..6]), 6);
    }
}

#[accrt::offload]
fn increment_somewhere(a: &mut [i64], condition: bool, on_host: bool) {
    #[acc(parallel loop copy(a) if(condition) self(on_host))]
    for i in 0..a.len() {
        a[i] += 1;
    }
}

#[test]
#[accrt::offload]
fn self_keeps_a_loop_on_the_host() {
    let mut a = [0_i64; 10];
    for (condition, on_host, moved) in [(true, false, 10), (true, true, 0), (false, false, 0), (false, true, 0)] {
        moving(moved, moved, || increment_somewhere(&mut a, condition, on_host));
    }
    moving(0, 0, || {
        #[acc(kernels self copy(a))]
        for i in 0..a.len() {
            a[i] += 1;
        }
    });
    assert_eq!(a, [5; 10]);
}
