//! `min` and `max` with the values from the iteration that won, which must be the plain loop's winner.

use crate::oracle::noise;

twins! {
    fn first_and_last(values: &[f64], start: f64) -> (f64, usize, f64, i32, bool) {
        let (mut most, mut first, mut least, mut last, mut is_odd) = (start, usize::MAX, start, 0, false);
        #[acc(parallel loop reduction(max: (most, first)) reduction(min: (least, last, is_odd)))]
        for i in 0..values.len() {
            if values[i] > most {
                most = values[i];
                first = i;
            }
            if values[i] <= least {
                least = values[i];
                last = i as i32 % 5000;
                is_odd = i % 2 == 1;
            }
        }
        (most, first, least, last, is_odd)
    }

    fn in_a_nest(values: &[f64], n: usize) -> (f64, usize, usize) {
        let (mut most, mut row, mut column) = (f64::MIN, 0, 0);
        #[acc(parallel loop collapse(2) reduction(max: (most, row, column)))]
        for j in (0..values.len() / n).rev() {
            for i in 0..n {
                if values[j * n + i] >= most {
                    most = values[j * n + i];
                    row = j;
                    column = i;
                }
            }
        }
        (most, row, column)
    }

    fn across_lanes(values: &[f64], n: usize) -> (f64, usize) {
        let (mut least, mut at) = (f64::MAX, 0);
        #[acc(parallel loop reduction(min: (least, at)))]
        for j in 0..values.len() / n {
            #[acc(loop vector)]
            for i in 0..n {
                if values[j * n + i] < least {
                    least = values[j * n + i];
                    at = j * n + i;
                }
            }
        }
        (least, at)
    }
}

/// Few distinct values, so that the extremes come many times.
fn with_ties(len: usize) -> Vec<f64> {
    noise(len).into_iter().map(|value| (value * 50.4).round()).collect()
}

#[test]
fn the_comparison_decides_which_of_equals_wins() {
    for (len, start) in [(0, 0.0), (20, 0.0), (9000, 0.0), (9000, 50.0), (9000, -50.0), (9000, -99.0), (300, f64::NAN)]
    {
        assert_agree!(first_and_last(&with_ties(len), start));
    }
}

#[test]
fn nans_never_win_and_zeros_keep_their_signs() {
    assert_agree!(first_and_last(&[f64::NAN, -0.0, 0.0, f64::NAN].repeat(1000), -1.0));
    assert_agree!(first_and_last(&[f64::NAN, -0.0, 0.0, f64::NAN].repeat(1000), 1.0));
}

#[test]
fn a_late_winner_counts_though_it_leaves_the_starting_values() {
    let mut values = vec![1.0; 300_001];
    (values[3], values[300_000]) = (0.0, 0.0);
    assert_agree!(first_and_last(&values, 0.0));
}

#[test]
fn nests_and_vector_loops_keep_the_plain_order() {
    assert_agree!(in_a_nest(&with_ties(9000), 90));
    assert_agree!(across_lanes(&with_ties(9000), 90));
}
