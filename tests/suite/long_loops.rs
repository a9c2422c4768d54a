//! Inner loops over long rows and columns, which a GPU splits over blocks or reads ahead of.

use crate::oracle::{noise, ramp};
use accrt::Array;

twins! {
    fn column_totals(a: &[i64], columns: usize) -> Vec<i64> {
        let mut totals = ramp(columns);
        #[acc(parallel loop)]
        for i in 0..columns {
            if i == 1 {
                continue;
            }
            let mut sum = totals[i];
            #[acc(loop reduction(+: sum))]
            for j in 0..a.len() / columns {
                sum += a[j * columns + i];
            }
            totals[i] += 3 * sum;
        }
        totals
    }

    fn row_peaks(a: &[f64], columns: usize) -> Vec<(f64, usize, u32)> {
        let mut peaks = vec![(0.0, 0, 0); a.len() / columns];
        #[acc(parallel loop)]
        for j in 0..peaks.len() {
            let (mut most, mut at, mut count) = (-1.0, 0, 7);
            #[acc(loop reduction(max: (most, at)) reduction(+: count))]
            for i in (0..columns).rev() {
                let value = (a[j * columns + i] * 50.0).round();
                if value > most {
                    most = value;
                    at = i;
                }
                count += u32::from(value > 10.0);
            }
            peaks[j] = (most, at, count);
        }
        peaks
    }

    fn gathered_columns(picks: &[usize], columns: usize, table: &[i64]) -> Vec<i64> {
        let mut totals = vec![0; columns];
        #[acc(parallel loop)]
        for i in 0..columns {
            let mut sum = 0;
            #[acc(loop reduction(+: sum))]
            for j in 0..picks.len() / columns {
                sum += table[picks[j * columns + i]];
            }
            totals[i] = sum;
        }
        totals
    }

    fn centred_columns(rows: usize, columns: usize) -> Vec<i64> {
        let mut a = ramp(rows * columns);
        #[acc(parallel loop)]
        for i in 0..columns {
            let mut sum = 0;
            #[acc(loop reduction(+: sum))]
            for j in 0..rows {
                sum += a[j * columns + i];
            }
            #[acc(loop vector)]
            for j in 0..rows {
                a[j * columns + i] -= sum / 5;
            }
        }
        a
    }

    fn totals_of_a_view(rows: usize) -> Vec<(i64, f64)> {
        let whole = Array::from(ramp(7 * rows)).reshape([rows, 7]);
        let (columns, mut totals) = (whole.view([1..rows, 2..5]).transposed(), vec![(0, 0.0); 3]);
        #[acc(parallel loop)]
        for i in 0..3 {
            let mut sum = 0;
            #[acc(loop reduction(+: sum))]
            for j in 0..columns.shape()[1] {
                sum += columns[[i, j]];
            }
            totals[i].0 = sum;
        }
        #[acc(parallel loop)]
        for i in 0..3 {
            for j in 0..columns.shape()[1] {
                totals[i].1 += columns[[i, j]] as f64 / 3.0;
            }
        }
        totals
    }

    fn product_in_order(a: &[f64], x: &[f64]) -> Vec<f64> {
        let mut y = vec![0.0; a.len() / x.len()];
        #[acc(parallel loop)]
        for j in 0..y.len() {
            for i in 0..x.len() {
                y[j] = 0.75 * y[j] + a[j * x.len() + i] * x[i];
            }
        }
        y
    }

    fn transposed_product_in_order(a: &[f64], x: &[f64]) -> Vec<f64> {
        let mut y = vec![0.0; a.len() / x.len()];
        #[acc(parallel loop)]
        for i in 0..y.len() {
            let mut sum = 0.0;
            for j in 0..x.len() {
                sum = 0.75 * sum + a[j * y.len() + i] * x[x.len() - 1 - j];
            }
            y[i] = sum;
        }
        y
    }

    fn product_with_checks(a: &[f64], x: &[f64], rows: usize, columns: usize) -> Vec<f64> {
        let mut y = vec![0.0; rows];
        #[acc(parallel loop)]
        for j in 0..rows {
            let mut sum = 0.0;
            for i in 0..columns {
                sum += a[j * columns + i] * x[i];
            }
            for i in 0..columns {
                sum -= a[j * (a.len() / rows) + i];
            }
            y[j] = sum;
        }
        y
    }

    fn hashes(bytes: &[u8], weights: &[f32], len: i32) -> Vec<(u32, f32)> {
        let mut out = vec![(0, 0.0); bytes.len() / len as usize];
        #[acc(parallel loop)]
        for j in 0..out.len() {
            let (row, mut hash, mut sum) = (&bytes[j * len as usize..][..len as usize], 0_u32, 0.0);
            for byte in row {
                hash = hash.wrapping_mul(31) ^ u32::from(*byte);
            }
            for i in -3..=len - 5 {
                let at = (i + 3) as usize;
                sum += f32::from(row[at + 1]) * weights[at] - f32::from(row[at]);
            }
            out[j] = (hash, sum);
        }
        out
    }
}

#[test]
fn columns_of_any_length_are_summed() {
    for (rows, columns) in [(34_000, 3), (1057, 37), (70, 300), (3, 16_400)] {
        assert_agree!(column_totals(&ramp(rows * columns), columns));
    }
}

#[test]
fn so_are_those_of_a_view() {
    assert_agree!(totals_of_a_view(17_000));
}

#[test]
fn the_parts_of_a_long_row_keep_the_first_winner() {
    assert_agree!(row_peaks(&noise(2 * 35_001), 35_001));
}

#[test]
fn the_earliest_fault_in_a_long_column_is_reported_and_the_next_launch_is_right() {
    let mut picks = Vec::from_iter((0..3 * 2000).map(|at| at % 9));
    let good = picks.clone();
    for (row, column, pick) in [(5, 2, 20), (1900, 1, 21), (700, 1, 22), (701, 1, 23)] {
        picks[3 * row + column] = pick;
    }
    assert_fail_alike!(gathered_columns(&picks, 3, &ramp(9)));
    assert_agree!(gathered_columns(&good, 3, &ramp(9)));
}

#[test]
fn a_split_sum_overflows_as_the_build_says() {
    let (picks, table) = (vec![0; 2 * 4000], [i64::MAX / 3000]);
    match cfg!(debug_assertions) {
        true => assert_fail_alike!(gathered_columns(&picks, 2, &table)),
        false => assert_agree!(gathered_columns(&picks, 2, &table)),
    }
    assert_agree!(gathered_columns(&picks, 2, &[1]));
}

#[test]
fn a_split_float_sum_is_the_same_in_every_run_and_at_any_alignment() {
    #[accrt::offload]
    fn sums(a: &[f64]) -> [f64; 2] {
        let mut sums = [0.0; 2];
        #[acc(parallel loop)]
        for i in 0..2 {
            let mut sum = 0.0;
            #[acc(loop reduction(+: sum))]
            for j in 0..a.len() / 2 {
                sum += a[2 * j + i];
            }
            sums[i] = sum;
        }
        sums
    }
    let (values, plain) = (noise(9000), |a: &[f64]| a.iter().step_by(2).sum::<f64>());
    let first = sums(&values);
    assert_eq!([sums(&values), sums(&[&[0.0], &values[..]].concat()[1..])], [first; 2]);
    assert!((first[0] - plain(&values)).abs() < 1e-9);
}

#[test]
fn many_columns_with_several_loops_each_get_a_thread() {
    assert_agree!(centred_columns(3, 16_400));
}

#[test]
fn rows_and_columns_that_are_read_ahead_keep_their_order() {
    for len in [32, 33, 35, 67, 301] {
        assert_agree!(product_in_order(&noise(5 * len), &noise(len)));
        assert_agree!(transposed_product_in_order(&noise(11 * len), &noise(len)));
        assert_agree!(product_with_checks(&noise(5 * len), &noise(len), 5, len));
        let (bytes, weights) = (Vec::from_iter((0..7 * len).map(|at| (at * 13) as u8)), vec![0.3; len]);
        assert_agree!(hashes(&bytes, &weights, len as i32));
    }
}
