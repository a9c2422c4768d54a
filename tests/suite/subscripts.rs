//! Subscripts that are proved in range from less than an affine form, and those that only just fail to be.

use crate::oracle::{noise, ramp};
use accrt::Array;

twins! {
    fn wrapped(values: &[i64], modulus: isize, shift: isize) -> Vec<i64> {
        let mut out = vec![0; 10];
        #[acc(parallel loop)]
        for i in 0..10 {
            out[i] = values[(i as isize + shift).rem_euclid(modulus) as usize];
        }
        out
    }

    fn divided_and_clamped(values: &[i64], divisor: usize, low: i32, high: i32) -> Vec<i64> {
        let mut out = vec![0; 10];
        #[acc(parallel loop)]
        for i in 0..10_usize {
            out[i] = values[i.div_ceil(divisor)] * 100 + values[(i as i32 - 2).clamp(low, high) as usize];
        }
        out
    }

    fn clamped_and_wrapped(values: &[i64], low: usize, high: usize) -> Vec<i64> {
        let mut out = vec![0; 10];
        #[acc(parallel loop)]
        for i in 0..10_usize {
            out[i] = values[i.clamp(low, high) % 4];
        }
        out
    }

    fn by_a_table(values: &[i64], count: usize) -> Vec<i64> {
        const LEAPS: [usize; 4] = [0, 3, 1, 7];
        let mut out = vec![0; count];
        #[acc(parallel loop)]
        for i in 0..count {
            for turn in (0..4).rev() {
                if values[i] == 2 {
                    continue;
                }
                if values[i] == 3 && turn == 1 {
                    break;
                }
                out[i] = 10 * out[i] + values[i + LEAPS[turn]];
            }
        }
        out
    }

    /// Large enough for the CPU to drop the checks that it can prove.
    fn from_listed_grids(shapes: [[usize; 2]; 2], listed: usize) -> Vec<f64> {
        let grid = |shape: [usize; 2]| Array::from(noise(shape[0] * shape[1])).reshape(shape);
        let (grids, mut sums) = (Vec::from_iter(shapes.map(grid).into_iter().take(listed)), [grid([300, 300])]);
        let fixed = shapes.map(grid);
        #[acc(parallel loop collapse(2))]
        for j in 0..300 {
            for i in 1..300 {
                sums[0][[j, i]] += fixed[0][[j, i - 1]] * fixed[1][[j, i]];
            }
        }
        #[acc(parallel loop)]
        for j in 0..300 {
            sums[0][[j, 0]] = grids[0][[j, 1]] - grids[1][[j, 0]];
        }
        sums[0].to_vec()
    }
}

#[test]
fn a_remainder_is_in_range_just_if_its_modulus_is() {
    assert_agree!(wrapped(&ramp(7), 7, -3));
    assert_agree!(wrapped(&ramp(7), -7, -3));
    assert_agree!(wrapped(&ramp(10), 1000, 0));
    assert_fail_alike!(wrapped(&ramp(7), 8, -3));
    assert_fail_alike!(wrapped(&ramp(7), 0, -3));
    assert_fail_alike!(wrapped(&ramp(7), -1, isize::MIN));
}

#[test]
fn quotients_and_clamps_are_in_range_just_if_their_ends_are() {
    assert_agree!(divided_and_clamped(&ramp(6), 2, 0, 5));
    assert_fail_alike!(divided_and_clamped(&ramp(5), 2, 0, 4));
    assert_fail_alike!(divided_and_clamped(&ramp(6), 0, 0, 5));
    assert_fail_alike!(divided_and_clamped(&ramp(6), 2, 0, 6));
    assert_fail_alike!(divided_and_clamped(&ramp(6), 2, -1, 5));
    assert_fail_alike!(divided_and_clamped(&ramp(6), 2, 3, 2));
}

#[test]
fn a_short_loop_over_a_table_keeps_its_jumps_and_its_faults() {
    assert_agree!(by_a_table(&ramp(12), 5));
    assert_fail_alike!(by_a_table(&ramp(12), 6));
}

#[test]
fn each_row_of_a_list_has_its_own_bounds() {
    assert_agree!(from_listed_grids([[300, 299], [301, 302]], 2));
    assert_fail_alike!(from_listed_grids([[300, 298], [300, 300]], 2));
    assert_fail_alike!(from_listed_grids([[300, 300], [299, 300]], 2));
    assert_fail_alike!(from_listed_grids([[300, 300], [300, 300]], 1));
}

#[test]
fn the_ends_of_a_clamp_may_be_furthest_apart() {
    assert_agree!(clamped_and_wrapped(&ramp(4), 2, usize::MAX));
    assert_fail_alike!(clamped_and_wrapped(&ramp(4), usize::MAX, 2));
}

#[test]
fn a_remainder_is_right_however_many_periods_away_and_in_any_type() {
    twins! {
        fn remainders(period: usize, shift: usize) -> Vec<(usize, i32, f64, usize, u32)> {
            let (mut out, untyped) = (vec![(0, 0, 0.0, 0, 0); 40], 7);
            #[acc(parallel loop)]
            for i in 0..40_usize {
                let next = |at| (at + 1) % untyped;
                let (signed, real) = ((i as i32 - 9) % period as i32, (i as f64 + 0.5) % period as f64);
                out[i] = ((i + shift) % period, signed, real, next(i), ((i + 2) % period).count_ones());
            }
            out
        }

        fn wrapped_round(period: usize) -> Vec<usize> {
            let mut out = vec![0; 4];
            #[acc(parallel loop)]
            for i in 0..4 {
                out[i] = (i + 1) % period;
            }
            out
        }
    }
    for (period, shift) in [(1, 0), (13, 0), (13, 12), (40, 39), (usize::MAX - 9, usize::MAX - 40)] {
        assert_agree!(remainders(period, shift));
    }
    assert_fail_alike!(wrapped_round(0));
}
