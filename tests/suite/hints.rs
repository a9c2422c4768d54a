//! What changes how a loop runs and not what it computes, and `fast_math`, which may do both.

use crate::oracle::{noise, ramp};

macro_rules! with_vector_lengths {
    ($($name:ident: $length:literal),*) => {
        twins! {$(
            #[allow(deprecated, reason = "some of these hints have no effect")]
            fn $name(values: &[i64], n: usize) -> (Vec<i64>, Vec<i64>) {
                let (mut doubled, mut sums) = (vec![0; values.len()], vec![0; values.len() / n]);
                #[acc(parallel loop vector_length($length))]
                for i in 0..values.len() {
                    doubled[i] = 2 * values[i];
                }
                #[acc(parallel loop vector_length($length))]
                for row in 0..sums.len() {
                    let mut sum = 0;
                    #[acc(loop vector reduction(+: sum))]
                    for i in 0..n {
                        sum += values[row * n + i];
                    }
                    sums[row] = sum;
                }
                (doubled, sums)
            }
        )*}

        #[test]
        fn no_vector_length_makes_a_launch_fail() {
            $(assert_agree!($name(&ramp(3000), 30));)*
        }
    };
}

with_vector_lengths!(single: 1, odd: 7, huge: 100_000);

twins! {
    fn fast(values: &[f64]) -> Vec<f32> {
        let mut out = vec![0.0; values.len()];
        #[acc(parallel loop fast_math)]
        for i in 0..values.len() {
            let x = values[i] as f32;
            out[i] = (x * x + 2.0).sqrt() / (3.0 + x.sin());
        }
        out
    }

    fn transposed(values: &[i64], [planes, rows, columns]: [usize; 3]) -> (Vec<i64>, Vec<i64>) {
        let (mut scattered, mut gathered) = (vec![0; values.len()], vec![0; rows * columns]);
        #[acc(parallel loop collapse(3))]
        for k in 0..planes {
            for j in 0..rows {
                for i in 0..columns {
                    scattered[(i * rows + j) * planes + k] = values[(k * rows + j) * columns + i];
                }
            }
        }
        #[acc(parallel loop collapse(2))]
        for j in 0..rows {
            for i in 0..columns {
                gathered[j * columns + i] = values[i * rows + j];
            }
        }
        (scattered, gathered)
    }

    fn all_pairs(values: &[f64], first: usize, end: usize) -> Vec<f64> {
        let mut out = vec![0.0; 40];
        #[acc(parallel loop)]
        for i in 0..out.len() {
            let mut sum = 0.0;
            for j in first..end {
                sum += values[j] / (i + j + 1) as f64;
            }
            out[i] = sum;
        }
        out
    }

    fn running_sums(values: &[f64]) -> (Vec<f64>, f64) {
        let (mut sums, mut total) = (values.to_vec(), 0.5);
        #[acc(parallel loop auto reduction(+: total))]
        for i in 1..sums.len() {
            sums[i] += sums[i - 1];
            total += sums[i].round();
        }
        (sums, total)
    }
}

#[test]
fn fast_math_stays_close() {
    let values = noise(1000);
    let pairs = fast(&values).into_iter().zip(fast::plain(&values));
    assert!(pairs.map(|(fast, plain)| (fast / plain - 1.0).abs()).all(|error| error < 1e-5));
}

#[test]
fn transpositions_of_any_shape_move_every_element() {
    for shape in [[1, 1, 1], [3, 2, 1500], [1500, 2, 3], [67, 3, 45], [1, 70, 130], [2, 2000, 3]] {
        assert_agree!(transposed(&ramp(shape.iter().product()), shape));
    }
}

#[test]
fn a_sweep_over_a_shared_array_takes_every_element_in_order() {
    for (first, end) in [(5, 2), (0, 1), (0, 256), (33, 700)] {
        assert_agree!(all_pairs(&noise(700), first, end));
    }
    assert_fail_alike!(all_pairs(&noise(700), 0, 701));
}

#[test]
fn a_dependent_auto_loop_runs_in_the_plain_order() {
    assert_agree!(running_sums(&noise(5000)));
}
