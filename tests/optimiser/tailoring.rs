//! Kernels that are compiled for the sizes that they keep meeting.

use crate::oracle::{assert_identical, panic_of};
use crate::{contents, fields, with};
use accrt::{Array, Pass};

const STEPS: u64 = 30;

twins! {
    /// Each shape comes with two shifts, and each step with another weight.
    fn blends(shape: [usize; 3]) -> [Vec<f64>; 2] {
        let [nk, nj, ni] = shape;
        let [mut from, mut to] = fields(nk * nj * ni).map(|field| field.reshape(shape));
        for step in 0..2 * STEPS as usize {
            let (shift, weight) = (1 + step % 2, 1.0 / (step + 2) as f64);
            #[acc(parallel loop collapse(3))]
            for k in 1..nk - 1 {
                for j in (0..nj).rev() {
                    for i in (0..ni).step_by(2) {
                        to[[k, j, i]] += weight * (from[[k - 1, j / 2, i]] - from[[k + 1, j, (i + shift) % ni]]);
                    }
                }
            }
            std::mem::swap(&mut from, &mut to);
        }
        contents([from, to])
    }

    fn narrow_peak(rows: usize) -> (f64, [Vec<f64>; 1]) {
        let ([mut field], mut peak) = (fields(rows * 11).map(|field| field.reshape([rows, 11])), 0.0_f64);
        for _ in 0..STEPS / 2 {
            #[acc(parallel loop collapse(2) reduction(max: peak))]
            for j in 0..rows {
                for i in 1..11 {
                    field[[j, i]] += (j % 5 + i) as f64;
                    peak = peak.max(field[[j, i]]);
                }
            }
        }
        (peak, contents([field]))
    }
}

#[accrt::offload]
fn row_sums(values: &Array<f64>, picks: &Array<u32>, sums: &mut Array<f64>) {
    let length = picks.len() / sums.len();
    #[acc(parallel loop)]
    for row in 0..sums.len() {
        let mut sum = 0.0;
        #[acc(loop reduction(+: sum))]
        for at in row * length..(row + 1) * length {
            sum += values[picks[at] as usize];
        }
        sums[row] = sum;
    }
}

#[accrt::offload]
fn squares(field: &Array<f64, 2>) -> f64 {
    let ([nj, ni], mut sum) = (field.shape(), 0.0);
    #[acc(parallel loop collapse(2) reduction(+: sum))]
    for j in 0..nj {
        for i in 1..ni {
            sum += field[[j, i]] * field[[j, i - 1]];
        }
    }
    sum
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn each_size_has_a_kernel_of_its_own() {
    for shape in [[5, 3, 7], [37, 33, 131], [19, 61, 130], [69, 9, 259]] {
        let stats = with(&[Pass::Tailoring], || assert_agree!(blends(shape)));
        assert!(stats.tailored > STEPS, "{stats:?}");
    }
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn every_cut_of_a_narrow_nest_gives_the_same() {
    // Successive sizes get the nine cuts in turn.
    let stats = with(&[Pass::Tailoring], || (6600..6609).for_each(|rows| assert_agree!(narrow_peak(rows))));
    assert!(stats.tailored >= 9, "{stats:?}");
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn float_sums_keep_their_bits() {
    let [field] = fields(301 * 449).map(|field| field.reshape([301, 449]));
    let ([values], picks) = (fields(1000), Array::from_iter((0..2100 * 70).map(|at| at * 7 % 1000)));
    let (mut sums, mut seen) = (Array::zeros(2100), Vec::new());
    let stats = with(&[Pass::Tailoring], || {
        for _ in 0..STEPS {
            row_sums(&values, &picks, &mut sums);
            seen.push((squares(&field), sums.to_vec()));
        }
    });
    assert!((STEPS..2 * STEPS).contains(&stats.tailored), "{stats:?}");
    seen.iter().for_each(|later| assert_identical(later, &seen[0]));
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_tailored_kernel_reports_its_earliest_fault() {
    let ([values], mut picks, mut sums) = (fields(10), Array::zeros(4000), Array::zeros(100));
    let stats = with(&[Pass::Tailoring], || {
        (0..STEPS).for_each(|_| row_sums(&values, &picks, &mut sums));
        (picks[1234], picks[3000]) = (12, 11);
        let message = panic_of(|| (row_sums(&values, &picks, &mut sums), accrt::wait()));
        assert!(message.starts_with("index out of bounds: the len is 10 but the index is 12"), "{message}");
    });
    assert!(stats.tailored > STEPS / 2, "{stats:?}");
}
