//! A panic in a loop: its wording, which iteration's it is, and when it surfaces.

use crate::oracle::{assert_fails_with, outcome, panic_of, ramp};
use accrt::Array;

twins! {
    fn gather(values: &[i64], indexes: &[usize]) -> Vec<i64> {
        let mut out = vec![0; indexes.len()];
        #[acc(parallel loop)]
        for i in 0..indexes.len() {
            out[i] = values[indexes[i]];
        }
        out
    }

    fn shifted_copy(values: &[i64], len: usize, count: usize, shift: usize) -> Vec<i64> {
        let mut out = vec![0; len];
        #[acc(parallel loop)]
        for i in (0..count).rev() {
            out[i] = values[i + shift];
        }
        out
    }

    fn sum_table(table: &Array<i64, 2>, rows: usize, columns: usize) -> i64 {
        let mut sum = 0;
        #[acc(parallel loop collapse(2) reduction(+: sum))]
        for j in 0..rows {
            for i in 0..columns {
                sum += table[[j, i]];
            }
        }
        sum
    }

    fn explicit(values: &[i64], which: u8) {
        #[acc(parallel loop)]
        for i in 0..values.len() {
            assert!(which != 0 || values[i].pow(2) < -(-50_i64));
            assert!(which != 1 || i < 7, "a \"quoted\" {{1}} and é");
            if i == 9 {
                if which == 2 { panic!() }
                if which == 3 { panic!("stop") }
                if which == 4 { unreachable!() }
                if which == 5 { unreachable!("odd") }
            }
        }
    }

    fn accumulate(start: i32, step: i32) -> Vec<i32> {
        let mut out = vec![start; 40];
        #[acc(parallel loop)]
        for i in 0..40 {
            out[i] += step * i as i32;
        }
        out
    }

    fn guarded(values: &[i64], enabled: bool, divisor: usize) -> Vec<i64> {
        let mut out = vec![0; 50];
        #[acc(parallel loop)]
        for i in 0..60 {
            if i >= out.len() {
                continue;
            }
            let left = if i > 0 && i <= values.len() { values[i - 1] } else { 0 };
            let odd = if i * i < values.len() { values[i] } else { 0 };
            let far = if enabled { values[i + 1000] } else { 0 };
            let share = if divisor != 0 { values[100 / divisor] } else { 0 };
            out[i] = left + odd + far + share;
        }
        out
    }
}

#[test]
fn a_subscript_out_of_bounds_panics_in_the_words_of_rust() {
    assert_fail_alike!(gather(&ramp(5), &[0, 4, 5]));
    assert_fail_alike!(gather(&[], &[usize::MAX]));
    assert_fail_alike!(shifted_copy(&ramp(70), 70, 70, 1));
    assert_fail_alike!(shifted_copy(&ramp(70), 69, 70, 0));
    assert_fail_alike!(shifted_copy(&ramp(70), 70, 70, 1 << 40));
}

#[test]
fn the_value_is_evaluated_before_the_place_that_takes_it() {
    assert_fail_alike!(shifted_copy(&ramp(10), 20, 30, 0));
}

#[test]
fn each_axis_has_its_own_bounds() {
    let table = Array::from(ramp(35)).reshape([5, 7]);
    assert_fail_alike!(sum_table(&table, 6, 7));
    assert_fail_alike!(sum_table(&table, 2, 8));
    assert_fail_alike!(sum_table(&table, 40, 70));
}

#[test]
fn assertions_and_panics_keep_their_messages() {
    for which in 0..6 {
        assert_fail_alike!(explicit(&ramp(12), which));
    }
    assert_agree!(explicit(&ramp(12), 6));
}

#[test]
fn the_earliest_iteration_wins() {
    for first in [0, 31, 1500, 4000] {
        let indexes: Vec<_> = (0..5000).map(|i| if i >= first && (i - first) % 37 == 0 { i + 5 } else { 0 }).collect();
        assert_fail_alike!(gather(&ramp(5), &indexes));
    }
}

#[test]
fn the_device_stays_usable_after_a_fault() {
    let table = Array::from(ramp(600)).reshape([2, 300]);
    for _ in 0..2 {
        assert_fail_alike!(sum_table(&table, 3, 300));
        assert_agree!(sum_table(&table, 2, 300));
    }
}

#[test]
fn overflow_checks_follow_debug_assertions() {
    if cfg!(debug_assertions) {
        assert_fail_alike!(accumulate(i32::MAX - 20, 1));
        assert_fail_alike!(accumulate(0, i32::MAX / 30));
    } else {
        assert_agree!(accumulate(i32::MAX - 20, 1));
        assert_agree!(accumulate(0, i32::MAX / 30));
    }
}

#[test]
fn a_guarded_subscript_is_never_refused() {
    assert_agree!(guarded(&ramp(30), false, 0));
    assert_agree!(guarded(&ramp(30), false, 4));
    assert_agree!(guarded(&[], false, 0));
    assert_fail_alike!(guarded(&ramp(30), true, 0));
}

#[accrt::offload]
fn divide(out: &mut Array<i32>, divisor: i32) {
    #[acc(parallel loop)]
    for i in 0..out.len() {
        out[i] = i as i32 / divisor;
    }
}

#[test]
fn a_fault_surfaces_once_and_no_later_than_a_wait() {
    let mut out = Array::zeros(40);
    assert_fails_with("attempt to divide by zero", || {
        divide(&mut out, 0);
        accrt::wait();
    });
    assert_eq!(outcome(accrt::wait), Ok(()));
    divide(&mut out, 2);
    assert_eq!(out[39], 19);
}

#[test]
fn a_fault_surfaces_no_later_than_the_use_or_drop_of_its_output() {
    assert_fails_with("attempt to divide by zero", || divide(&mut Array::zeros(40), 0));
    let mut out = Array::zeros(40);
    assert_fails_with("attempt to divide by zero", || {
        divide(&mut out, 0);
        out[0]
    });
}

#[test]
fn a_later_loop_does_not_hide_an_earlier_fault() {
    assert_fails_with("attempt to divide by zero", || {
        let mut out = Array::zeros(40);
        divide(&mut out, 0);
        gather(&[], &[3])
    });
}

#[accrt::offload]
fn mark_even(flags: &mut [bool], divisor: usize) {
    #[acc(parallel loop)]
    for i in 0..flags.len() {
        flags[i] = (i / divisor).is_multiple_of(2);
    }
}

#[test]
fn a_faulted_loop_leaves_valid_bools() {
    let mut flags = [false; 64];
    assert!(panic_of(|| mark_even(&mut flags, 0)).starts_with("attempt to divide by zero"));
    // SAFETY: a `bool` is one initialised byte.
    let bytes = unsafe { (&raw const flags).cast::<[u8; 64]>().read_volatile() };
    assert!(bytes.iter().all(|byte| *byte <= 1), "{bytes:?}");
}
