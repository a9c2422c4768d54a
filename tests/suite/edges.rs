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
    /// The limit need not be the end of the range.
    fn along(range: Range<usize>, n: usize, shift: usize) -> Vec<[usize; 8]> {
        let (mut out, first) = (vec![[0; 8]; range.len()], range.start);
        #[acc(parallel loop)]
        for i in range {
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
        for i in range {
            out[(i - first) as usize] = (i.max(4).min(n), i < n - 4, (i as i64) < wide);
        }
        out
    }

    fn narrow(n: u8) -> Vec<(u8, bool)> {
        let mut out = vec![(0, false); 256];
        #[acc(parallel loop)]
        for i in 0..=255_u8 {
            out[i as usize] = (i.saturating_sub(3).min(n), i < 32);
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
fn an_inner_loop_keeps_the_order_of_its_turns() {
    for (columns, skipped) in [(1, 9), (9, 100), (10, 100), (70, 100), (70, 30)] {
        assert_agree!(by_rows(&noise(3 * columns), columns, skipped));
    }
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
