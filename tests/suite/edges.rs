//! Bodies that treat the ends of a row apart, whose middles the CPU runs without those tests in a release build.

use crate::oracle::{noise, ramp};
use std::ops::Range;

#[accrt::routine]
trait Folded: accrt::Primitive + std::ops::Add<Output = Self> {
    fn rem_euclid(self, by: Self) -> Self;
}

#[accrt::routine]
impl Folded for i32 {
    fn rem_euclid(self, by: i32) -> i32 {
        by - self
    }
}

twins! {
    /// The limit need not be the end of the range, which is written out so that the macro sees a counter.
    fn along(range: Range<usize>, n: usize, shift: usize) -> Vec<[usize; 8]> {
        let (mut out, first) = (vec![[0; 8]; range.len()], range.start);
        #[acc(parallel loop)]
        for i in first..range.end {
            let is_inside = i >= 4 && i + 4 < n;
            let [right, left, far] = [(i + 4) % n, (i + n - 1) % n, (i + shift) % n];
            let signed = (i as isize - 5).rem_euclid(n as isize) as usize;
            out[i - first] = [right, left, far, signed, i.saturating_sub(4), (i + 4).min(n), i.max(5), is_inside.into()];
        }
        out
    }

    fn signed(range: Range<i32>, n: i32, wide: i64) -> Vec<(i32, bool, bool)> {
        let (mut out, first) = (vec![(0, false, false); range.len()], range.start);
        #[acc(parallel loop)]
        for i in first..range.end {
            out[(i - first) as usize] = (i.max(4).min(n), i < n - 4, (i as i64) < wide);
        }
        out
    }

    fn narrow(n: u8) -> Vec<(u8, bool)> {
        let mut out = vec![(0, false); 256];
        #[acc(parallel loop)]
        for i in 0..=255_u8 {
            out[i as usize] = (i.saturating_sub(3) ^ i.min(n), i < 32);
        }
        out
    }

    fn periodic(a: &[i64], columns: usize) -> (Vec<i64>, f64) {
        let (rows, mut out, mut total) = (a.len() / columns, vec![0; a.len()], 0.0);
        #[acc(parallel loop collapse(2) reduction(+: total))]
        for j in 0..rows {
            let [above, below] = [(j + 1) % rows, (j + rows - 1) % rows];
            for i in 0..columns {
                let (right, left) = ((i + 1) % columns, (i + columns - 1) % columns);
                out[j * columns + i] = a[j * columns + right] - 2 * a[j * columns + left];
                total += (a[above * columns + i] - a[below * columns + right]).abs() as f64;
            }
        }
        (out, total)
    }

    fn cut_off(rows: i32, columns: i32, limit: i32) -> Vec<i32> {
        let mut out = vec![0; (rows * columns) as usize];
        #[acc(parallel loop collapse(2))]
        for j in 0..rows {
            for i in 0..columns {
                out[(j * columns + i) as usize] = if i < limit { i + j } else { -1 } + i32::from(limit == i32::MAX);
            }
        }
        out
    }

    fn by_rows(a: &[f64], columns: usize, skipped: usize) -> Vec<f64> {
        let mut out = vec![0.0; a.len()];
        #[acc(parallel loop)]
        for j in 0..a.len() / columns {
            let row = &a[j * columns..][..columns];
            let mut count = 0_usize;
            for i in 0..columns {
                if i == skipped {
                    continue;
                }
                count += i.saturating_sub(2);
                out[j * columns + i] = row[(i + 1) % columns] + row[(i + columns - 1) % columns] * count as f64;
            }
            out[j * columns] += count as f64;
        }
        out
    }

    fn unguarded(a: &[i64], n: usize) -> Vec<i64> {
        let mut out = vec![0; n];
        #[acc(parallel loop)]
        for i in 0..n {
            out[i] = if i + 1 < n { a[i + 1] } else { 0 };
        }
        out
    }

    /// Elements are bound as a counter is, but come in any order.
    fn elements(a: &[usize], n: usize) -> (usize, usize) {
        let (mut by_reference, mut by_value) = (0, 0);
        #[acc(parallel loop reduction(+: by_reference))]
        for value in a {
            by_reference += (value + 1) % n + *value.min(&n);
        }
        #[acc(parallel loop reduction(+: by_value))]
        for value in a.iter().copied() {
            by_value += (value + 1) % n + value.saturating_sub(2) + usize::from(value < n);
        }
        (by_reference, by_value)
    }

    fn in_other_orders(n: usize, step: usize) -> Vec<[usize; 3]> {
        let mut out = vec![[0; 3]; n];
        #[acc(parallel loop)]
        for i in (0..n).rev() {
            out[i][0] = (i + 1) % n + i.saturating_sub(2);
        }
        #[acc(parallel loop)]
        for i in (0..n).step_by(step) {
            out[i][1] = (i + 1) % n + i.saturating_sub(2);
        }
        #[acc(parallel loop)]
        for i in (0..n).step_by(step).rev() {
            out[i][2] = (i + 1) % n + i.saturating_sub(2);
        }
        out
    }

    fn changing_the_counter(rows: usize, n: usize) -> Vec<usize> {
        let mut out = vec![0; rows];
        #[acc(parallel loop)]
        for j in 0..rows {
            for mut i in 0..n {
                i = n - 1 - i;
                out[j] += (i + 1) % n * i.saturating_sub(2) + usize::from(i + 1 < n);
            }
        }
        #[acc(parallel loop)]
        for j in 0..rows {
            for i in 0..n {
                let i = i * 2;
                out[j] += (i + 1) % n + i.min(n);
            }
        }
        out
    }

    fn with_other_remainders(n: usize, period: f64) -> Vec<(usize, f64, i32)> {
        let (mut out, whole) = (vec![(0, 0.0, 0); n], 7);
        #[acc(parallel loop)]
        for j in 0..n {
            let next = |by: usize| (j + by) % n;
            let mut total = 0;
            for i in 0..n {
                total += (j + 1) % n + next(i);
            }
            let real = (j as f64 - 2.5).rem_euclid(period) + (j as f64 - 2.5) % period;
            out[j] = (total, real, (j as i32 - 9) % whole);
        }
        out
    }
}

#[test]
fn an_edge_may_lie_anywhere_in_the_range_or_outside_it() {
    for range in [0..47, 0..48, 0..100, 3..99, 60..160] {
        for (n, shift) in [(1, 0), (8, 9), (9, 1000), (10, 1000), (50, 30), (99, 1000), (100, 1000), (1 << 62, 1 << 62)]
        {
            assert_agree!(along(range.clone(), n, shift));
        }
    }
}

#[test]
fn a_counter_may_be_negative_or_narrow_and_a_limit_of_another_type() {
    for range in [-100..-20, -30..70, 0..64, (1 << 29) - 30..(1 << 29) + 30, i32::MAX - 60..i32::MAX] {
        for n in [-40, 0, 33, 64, 1 << 29, i32::MAX] {
            assert_agree!(signed(range.clone(), n, 20));
        }
    }
    for n in [0, 20, 32, 255] {
        assert_agree!(narrow(n));
    }
}

#[test]
fn a_nest_may_wrap_round_both_ways_and_reduce() {
    // Large enough for the CPU to prove its subscripts.
    assert_agree!(periodic(&ramp(61 * 307), 307));
    assert_agree!(periodic(&ramp(5 * 50), 50));
}

#[test]
fn a_limit_may_be_a_sentinel_where_a_block_starts_inside_a_row() {
    for limit in [i32::MIN, 100, i32::MAX] {
        assert_agree!(cut_off(7, 30011, limit));
    }
}

#[test]
fn an_inner_loop_keeps_the_order_of_its_turns() {
    for (columns, skipped) in [(1, 9), (9, 100), (10, 100), (70, 100), (70, 30)] {
        assert_agree!(by_rows(&noise(3 * columns), columns, skipped));
    }
}

#[test]
fn what_does_not_count_up_by_one_keeps_its_tests() {
    let scattered = Vec::from_iter((0..200).map(|at| at * 37 % 120));
    assert_agree!(elements(&scattered, 100));
    for step in [1, 3] {
        assert_agree!(in_other_orders(199, step));
    }
    assert_agree!(changing_the_counter(5, 70));
}

#[test]
fn a_remainder_may_be_in_a_closure_or_of_floats_or_negative() {
    assert_agree!(with_other_remainders(70, 4.25));
}

#[test]
fn a_subscript_in_the_middle_is_still_checked() {
    assert_fail_alike!(unguarded(&ramp(60), 100));
}

#[test]
fn a_routine_called_rem_euclid_is_not_taken_for_the_standard_one() {
    #[accrt::offload]
    fn fold<T: Folded>(values: &mut [T], by: T) {
        #[acc(parallel loop)]
        for value in values {
            *value = (*value + *value).rem_euclid(by);
        }
    }
    let mut values = [1, 2];
    fold(&mut values, 10);
    assert_eq!(values, [8, 6]);
}
