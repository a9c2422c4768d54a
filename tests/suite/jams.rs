//! Inner loops that the CPU takes several iterations through together, in a release build.

use crate::oracle::{noise, ramp};

#[derive(Clone, Copy, accrt::Value)]
struct Weights([f64; 2]);

#[accrt::routine]
fn weights(at: usize) -> Weights {
    Weights([at as f64, 0.5])
}

twins! {
    fn product(a: &[f32], b: &[f32], inner: usize) -> Vec<f32> {
        let (rows, columns) = (a.len() / inner, b.len() / inner);
        let mut c = vec![2.0; rows * columns];
        #[acc(parallel loop collapse(2))]
        for j in 0..rows {
            for i in 0..columns {
                c[j * columns + i] *= 0.5;
                let mut sum = 0.0;
                for k in 0..inner {
                    sum += a[j * inner + k] * b[k * columns + i];
                }
                c[j * columns + i] += sum;
            }
        }
        c
    }

    fn moments(a: &[f64], n: usize) -> Vec<(f64, [f64; 2], i32)> {
        let mut out = vec![(0.0, [0.0; 2], 0); a.len() / n];
        #[acc(parallel loop)]
        for j in 0..out.len() {
            if j % 7 == 5 {
                continue;
            }
            let row = &a[j * n..][..n];
            let (mut sum, mut higher, mut last): (f64, _, i32) = (row[0], [0.0; 2], -1);
            let own = &mut out[j];
            for i in -3..n as i32 - 3 {
                let value = row[(i + 3) as usize];
                if value < -0.25 {
                    continue;
                }
                sum += value;
                higher = [higher[0] + value * value, higher[1] + value * sum];
                last = i;
            }
            *own = (sum, higher, last);
        }
        out
    }

    fn windows(a: &[f64], len: usize) -> Vec<f64> {
        let mut out = vec![0.0; a.len() - len];
        #[acc(parallel loop)]
        for i in 0..out.len() {
            for k in i..i + len {
                out[i] = 0.9 * out[i] + a[k];
            }
        }
        out
    }

    /// Its variables point to locals, or are too large to set aside.
    fn with_locals(a: &[f64], columns: usize) -> Vec<f64> {
        let mut out = vec![0.0; columns];
        #[acc(parallel loop)]
        for i in 0..columns {
            let temporary = &weights(i);
            let mut sums = [0.0; 5];
            let first = &mut sums[0];
            for j in 0..a.len() / columns {
                *first += a[j * columns + i] * temporary.0[0];
            }
            out[i] = sums[0] + temporary.0[1];
        }
        out
    }

    fn with_awkward_variables(a: &[f64], n: usize) -> Vec<[f64; 3]> {
        let mut out = vec![[0.0; 3]; a.len() / n];
        #[acc(parallel loop)]
        for j in 0..out.len() {
            let mut r#final = 0.0;
            for k in 0..n {
                r#final += a[j * n + k];
            }
            out[j][0] = r#final;
        }
        #[acc(parallel loop)]
        for j in 0..out.len() {
            let mut borrowed = 0.0;
            let mut add = |term: f64| borrowed += term;
            for k in 0..n {
                add(a[j * n + k]);
            }
            out[j][1] = borrowed;
        }
        #[acc(parallel loop)]
        for j in 0..out.len() {
            let mut moved = 0..n;
            let len = moved.count();
            moved = 1..len;
            let mut sum = 0.0;
            for k in moved.start..moved.end {
                sum += a[j * n + k];
            }
            out[j][2] = sum;
        }
        out
    }

    /// Each has a range of its own, which ends the jam while the first is set aside.
    fn shifted_rows(a: &[f64], n: usize) -> Vec<f64> {
        let mut out = vec![1.0; a.len() / n - 1];
        #[acc(parallel loop)]
        for j in 0..out.len() {
            let mut sum = out[j];
            for k in j..j + n {
                sum += a[j * n + k];
            }
            out[j] = sum;
        }
        out
    }

    fn both_ways(a: &[f64], columns: usize, skipped: usize) -> [Vec<f64>; 2] {
        let rows = a.len() / columns;
        let (mut of_rows, mut of_columns) = (vec![1.0; rows], vec![1.0; columns]);
        #[acc(parallel loop)]
        for j in 0..rows {
            if j % 5 == skipped {
                continue;
            }
            for i in 0..columns {
                of_rows[j] = 0.9 * of_rows[j] + a[j * columns + i];
            }
        }
        #[acc(parallel loop)]
        for i in 0..columns {
            if i % 5 == skipped {
                continue;
            }
            for j in 0..rows {
                of_columns[i] = 0.9 * of_columns[i] + a[j * columns + i];
            }
        }
        [of_rows, of_columns]
    }

    fn pulls(points: &[f64]) -> Vec<[f64; 2]> {
        let mut out = vec![[0.0; 2]; points.len() / 2];
        #[acc(parallel loop)]
        for i in 0..out.len() {
            let (mut x, mut y) = (0.0, 0.0);
            for j in 0..points.len() / 2 {
                x += points[2 * j] - points[2 * i];
                y += x * (points[2 * j + 1] - points[2 * i + 1]);
            }
            out[i] = [x, y];
        }
        out
    }

    fn running_totals(rows: usize, columns: usize) -> Vec<i64> {
        let mut a = ramp(rows * columns);
        #[acc(parallel loop)]
        for i in (0..columns).rev() {
            for j in 1..rows {
                a[j * columns + i] += a[(j - 1) * columns + i];
            }
        }
        a
    }
}

#[test]
fn a_matrix_product_has_the_plain_loops_bits() {
    let single = |len| Vec::from_iter(noise(len).iter().map(|value| *value as f32));
    for (rows, inner, columns) in [(3, 17, 5), (2, 40, 4), (5, 60, 301)] {
        assert_agree!(product(&single(rows * inner), &single(inner * columns), inner));
    }
}

#[test]
fn iterations_and_turns_may_be_skipped() {
    assert_agree!(moments(&noise(23 * 37), 37));
    assert_agree!(moments(&noise(1701 * 37), 37));
}

#[test]
fn each_iteration_may_have_a_range_of_its_own() {
    assert_agree!(windows(&noise(90), 20));
}

#[test]
fn variables_may_point_to_locals() {
    assert_agree!(with_locals(&noise(30 * 21), 21));
}

#[test]
fn variables_may_be_borrowed_or_moved_or_have_raw_names() {
    assert_agree!(with_awkward_variables(&noise(40 * 23), 40));
}

#[test]
fn a_turn_may_read_what_the_one_before_wrote() {
    assert_agree!(running_totals(40, 19));
}

#[test]
fn each_turn_of_each_iteration_is_taken_once_and_in_order() {
    for (few, turns) in [(2, 16), (3, 17), (4, 18), (5, 19), (7, 16), (9, 17), (22, 18), (1027, 67)] {
        // No iteration has a remainder of 5.
        for skipped in [0, 3, 5] {
            assert_agree!(both_ways(&noise(few * turns), turns, skipped));
            assert_agree!(both_ways(&noise(few * turns), few, skipped));
        }
    }
}

#[test]
fn an_iteration_that_is_set_aside_ends_though_no_other_can_join_it() {
    assert_agree!(shifted_rows(&noise(12 * 20), 20));
}

#[test]
fn each_turn_may_read_the_iterations_own_record() {
    assert_agree!(pulls(&noise(2 * 39)));
}
