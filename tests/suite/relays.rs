//! Long inner loops whose turns keep their order, and whose terms a GPU works out with other threads.

use crate::oracle::{noise, ramp};

#[accrt::routine]
fn dot(first: &[f32], second: &[f32]) -> f32 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}

twins! {
    fn products(a: &[f32], x: &[f32]) -> (Vec<f32>, Vec<f32>) {
        let (n, rows) = (x.len(), a.len() / x.len());
        let (mut y, mut transposed) = (vec![0.0; rows], vec![1.5; rows]);
        #[acc(parallel loop)]
        for j in 0..rows {
            y[j] = dot(&a[j * n..][..n], x);
        }
        #[acc(parallel loop)]
        for i in 0..rows {
            transposed[i] *= 3.0;
            for j in (0..n).rev() {
                transposed[i] += a[j * rows + i] * x[j];
            }
        }
        (y, transposed)
    }

    fn forces(points: &[[f64; 3]], count: usize) -> Vec<[f64; 3]> {
        let mut forces = vec![[0.0; 3]; count];
        #[acc(parallel loop)]
        for i in 0..count {
            let mut force = [0.0; 3];
            for j in 0..points.len() {
                if j == i {
                    continue;
                }
                let apart: [f64; 3] = std::array::from_fn(|axis| points[j][axis] - points[i][axis]);
                let square = apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2];
                let strength = if square < 0.1 { 1.0 } else { 1.0 / (square * square.sqrt()) };
                force = [force[0] + strength * apart[0], force[1] + strength * apart[1], force[2] + strength * apart[2]];
            }
            forces[i] = force;
        }
        forces
    }

    /// The second loop needs the first one's result, and is shorter in each row.
    fn spreads(a: &[f64], n: usize) -> Vec<(f64, usize)> {
        let mut out = vec![(-1.0, 0); a.len() / n];
        #[acc(parallel loop)]
        for j in 0..out.len() {
            if j % 5 == 2 {
                out[j].1 = 7;
                continue;
            }
            let mut sum = 0.0;
            for i in 0..n {
                sum += a[j * n + i];
            }
            let (mean, mut most, mut at) = (sum / n as f64, 0.0, 0);
            for i in 29 * j..n {
                let distance = (a[j * n + i] - mean).abs();
                if distance > most {
                    (most, at) = (distance, i);
                }
            }
            out[j] = (most, at);
        }
        out
    }

    fn filtered(a: &[f64], n: usize) -> Vec<f64> {
        let mut out = vec![0.0; a.len()];
        #[acc(parallel loop)]
        for j in 0..a.len() / n {
            let mut state = 0.5;
            for i in 0..n {
                let mut input = a[j * n + i];
                if i > 0 {
                    input -= a[j * n + i - 1];
                    state *= 0.9;
                }
                input += state;
                state = input.min(2.0);
                out[j * n + i] = state;
            }
        }
        out
    }

    fn looked_up(a: &[i64], n: usize, before: &[usize], after: &[usize]) -> Vec<i64> {
        let mut out = vec![0; before.len()];
        #[acc(parallel loop)]
        for j in 0..out.len() {
            let (salt, mut hash) = (a[before[j]], 0_i64);
            for i in 0..n {
                hash = hash.rotate_left(3) ^ a[j * n + i] ^ salt;
            }
            out[j] = hash ^ a[after[j]];
        }
        out
    }
}

#[test]
fn products_of_any_length_have_the_plain_loops_bits() {
    for (rows, len) in [(19, 256), (9, 257), (17, 511), (1, 1000), (9, 4099)] {
        let single = |len| Vec::from_iter(noise(len).iter().map(|value| *value as f32));
        assert_agree!(products(&single(rows * len), &single(len)));
    }
}

#[test]
fn a_turn_may_have_several_terms_or_be_skipped() {
    let points = Vec::from_iter(noise(3 * 301).chunks(3).map(|point| [point[0], point[1], point[2]]));
    assert_agree!(forces(&points, 11));
}

#[test]
fn iterations_may_end_early_and_their_later_loops_differ_in_length() {
    assert_agree!(spreads(&noise(13 * 300), 300));
}

#[test]
fn what_depends_on_the_turn_before_stays_in_order() {
    assert_agree!(filtered(&noise(3 * 270), 270));
}

#[test]
fn the_earliest_fault_before_or_after_the_loop_is_reported() {
    let (a, good) = (ramp(10 * 260), [5; 10]);
    let bad = |at: usize, index| std::array::from_fn::<_, 10, _>(|j| if j >= at { index + j } else { 5 });
    assert_fail_alike!(looked_up(&a, 260, &bad(3, 9000), &bad(4, 7000)));
    assert_fail_alike!(looked_up(&a, 260, &bad(3, 9000), &bad(2, 7000)));
    assert_agree!(looked_up(&a, 260, &good, &good));
}
