//! A few loops that between them use all of the device library. `scripts/test-architectures` has the real NVRTC
//! compile what they give the shim's.
#![cfg(feature = "gpu")]

use accrt::{Array, Pass};
use std::{env, fs, mem};

const LEN: usize = 640;
const STEPS: usize = 30;

/// What the kernels must name, for each of the library's parts to be compiled.
const PARTS: [&str; 29] = [
    "acc::Tiled",
    "acc::Crossed",
    "acc::Dealt",
    "acc::InOrder",
    "acc::Fault",
    "acc::deliver",
    "acc::Group",
    "acc::Group<256",
    "acc::Part<1>",
    "acc::Part<32>",
    "acc::look_ahead<true>",
    "acc::look_ahead<false>",
    "acc::Relay<8, 32, false>",
    "acc::Relay<2, 128, false>",
    "acc::Relay<16, 32, true>",
    "acc::Relay<8, 64, true>",
    "acc::Flat",
    "acc::Folds",
    ".hope(",
    "acc::atomic<",
    "acc::atomic_read",
    "acc::atomic_write",
    "acc::atomic_update",
    "acc::Tally",
    "acc::OrderedTally",
    "acc::Piece",
    "acc::exchange",
    "acc::Surroundings",
    "ACC_TAILORED",
];

#[accrt::offload]
fn reduce(values: &[f64], picks: &[u32]) {
    let (mut sum, mut wide, mut most, mut place) = (0.0, 0_u128, 0.0, 0);
    let (mut counts, mut weights) = (vec![0_u32; 8], vec![0.0; 8]);
    #[acc(parallel loop reduction(+: sum, wide, counts, weights) reduction(max: (most, place)))]
    for i in 0..values.len() {
        sum += values[i].sin();
        wide += (i as u128) << 70;
        counts[picks[i] as usize % 8] += 1;
        weights[picks[i] as usize % 8] += values[i];
        if values[i] > most {
            most = values[i];
            place = i;
        }
    }
    assert_eq!((counts.iter().sum::<u32>(), place), (LEN as u32, LEN - 1));
}

#[accrt::offload]
fn update_atomically(picks: &[u32]) {
    let (mut bytes, mut words, mut singles, mut doubles) =
        (vec![0_u8; 4], vec![0_i64; 4], vec![0_f32; 4], vec![0.0; 4]);
    let mut seen = vec![0; picks.len()];
    #[acc(parallel loop)]
    for i in 0..picks.len() {
        let at = picks[i] as usize % 4;
        #[acc(atomic write)]
        bytes[at] = 1;
        #[acc(atomic)]
        words[at] = words[at].max(i as i64);
        #[acc(atomic read)]
        seen[i] = words[at];
        #[acc(atomic)]
        singles[at] += 1.0;
        #[acc(atomic)]
        doubles[at] /= 2.0;
    }
    assert_eq!(singles.iter().sum::<f32>(), LEN as f32);
}

#[accrt::offload]
fn sum_segments(values: &[f64], picks: &[u32], starts: &[usize]) -> Vec<f64> {
    let mut sums = vec![0.0; starts.len() - 1];
    #[acc(parallel loop)]
    for row in 0..sums.len() {
        let mut sum = 0.0;
        #[acc(loop vector reduction(+: sum))]
        for at in starts[row]..starts[row + 1] {
            sum += values[picks[at] as usize];
        }
        sums[row] = sum;
    }
    sums
}

#[accrt::offload]
fn sum_long_rows(rows: &Array<f64, 2>, sums: &mut [f64]) {
    #[acc(parallel loop)]
    for j in 0..sums.len() {
        let mut sum = 0.0;
        #[acc(loop vector reduction(+: sum))]
        for i in 0..rows.shape()[1] {
            sum += rows[[j, i]];
        }
        sums[j] = sum;
    }
}

#[accrt::offload]
fn update_records(records: &mut [[f64; 16]]) {
    #[acc(parallel loop)]
    for i in 0..records.len() {
        for k in 0..16 {
            records[i][k] += 1.0;
        }
    }
}

#[accrt::offload]
fn transpose(from: &Array<f32, 2>, to: &mut Array<f32, 2>) {
    let [rows, columns] = from.shape();
    #[acc(parallel loop collapse(2))]
    for j in 0..rows {
        for i in 0..columns {
            to[[i, j]] = from[[j, i]];
        }
    }
}

#[accrt::offload]
fn accumulate(values: &mut [f64]) {
    #[acc(kernels)]
    for i in 1..values.len() {
        values[i] += values[i - 1];
    }
}

#[accrt::offload]
fn fuse() {
    let [mut sums, mut halves] = [(); 2].map(|()| Array::<f32>::zeros(LEN));
    for _ in 0..STEPS {
        #[acc(parallel loop)]
        for i in 0..LEN {
            sums[i] += 1.0;
        }
        #[acc(parallel loop)]
        for i in 0..LEN {
            halves[i] += 0.5 * sums[i];
        }
    }
    assert_eq!(sums[0], STEPS as f32);
}

/// The subscripts wrap, since a loop that checks for overflow is left alone.
#[accrt::offload]
fn diffuse(copies_back: bool) {
    let [nk, nj, ni] = [9, 41, 70];
    let [mut old, mut new] = [(); 2].map(|()| Array::<f64, 3>::zeros([nk, nj, ni]));
    for _ in 0..STEPS {
        #[acc(parallel loop collapse(3))]
        for k in 1..nk - 1 {
            for j in 1..nj - 1 {
                for i in 1..ni - 1 {
                    let below = old[[k.wrapping_sub(1), j, i]] + old[[k, j.wrapping_sub(1), i]];
                    let above = old[[k.wrapping_add(1), j, i]] + old[[k, j.wrapping_add(1), i]];
                    new[[k, j, i]] = below + above + old[[k, j, i.wrapping_sub(1)]] + 1.0;
                }
            }
        }
        if copies_back {
            #[acc(parallel loop collapse(3))]
            for k in 1..nk - 1 {
                for j in 1..nj - 1 {
                    for i in 1..ni - 1 {
                        old[[k, j, i]] = new[[k, j, i]];
                    }
                }
            }
        } else {
            mem::swap(&mut old, &mut new);
        }
    }
    assert!(old[[1, 1, 1]] > 0.0);
}

#[accrt::offload]
fn multiply(matrix: &Array<f64, 2>, counts: &[u8], weights: &[f32]) {
    let (n, mut out) = (counts.len(), vec![0.0; counts.len()]);
    #[acc(parallel loop)]
    for j in 0..n {
        for i in 0..n {
            out[j] += matrix[[j, i]] * f64::from(counts[i]) * f64::from(weights[i]);
        }
    }
    #[acc(parallel loop)]
    for i in 0..n {
        for j in 0..n {
            out[i] += matrix[[j, i]];
        }
    }
    #[acc(parallel loop)]
    for i in 0..n {
        let mut sum = 0.0;
        #[acc(loop reduction(+: sum))]
        for j in 0..n {
            sum += matrix[[j, i]];
        }
        out[i] = sum;
    }
}

#[accrt::offload]
fn sum_in_order(wide: &Array<f64, 2>, tall: &Array<f32, 2>) {
    let ([few, many], mut out) = (wide.shape(), [0.0; 3]);
    #[acc(parallel loop)]
    for j in 0..few {
        for i in 0..many {
            if i != j {
                out[j] += wide[[j, i]];
            }
        }
    }
    #[acc(parallel loop)]
    for i in 0..few {
        for j in 0..many {
            out[i] += f64::from(tall[[j, i]]);
        }
    }
}

#[accrt::offload]
fn count_up(field: &mut Array<f32, 2>) {
    let [rows, columns] = field.shape();
    for _ in 0..STEPS / 2 {
        #[acc(parallel loop collapse(2))]
        for j in 0..rows {
            for i in 0..columns {
                field[[j, i]] += 1.0;
            }
        }
    }
}

#[test]
#[ignore = "needs scripts/test-architectures"]
fn every_part_is_used() {
    let mut values = Vec::from_iter((0..LEN).map(|at| at as f64));
    let picks = Vec::from_iter((0..LEN as u32).rev());
    reduce(&values, &picks);
    update_atomically(&picks);
    sum_segments(&values, &picks, &[0, LEN]);
    sum_segments(&values, &picks, &Vec::from_iter((0..=LEN).step_by(2)));
    sum_long_rows(&Array::zeros([2, 5000]), &mut [0.0; 2]);
    sum_long_rows(&Array::zeros([2, 20_000]), &mut [0.0; 2]);
    multiply(&Array::zeros([70, 70]), &[1; 70], &[1.0; 70]);
    [300, 4100].into_iter().for_each(|len| sum_in_order(&Array::zeros([3, len]), &Array::zeros([len, 3])));
    update_records(&mut vec![[0.0; 16]; LEN]);
    transpose(&Array::zeros([40, 70]), &mut Array::zeros([70, 40]));
    accumulate(&mut values);

    accrt::__private::optimize_eagerly();
    accrt::set_optimize(&[Pass::Fusion]);
    let launches = accrt::stats().launches;
    fuse();
    assert!(accrt::stats().launches - launches < 2 * STEPS as u64, "nothing was fused");
    accrt::set_optimize(&[Pass::Copies]);
    diffuse(true);
    accrt::set_optimize(&[Pass::Tailoring]);
    diffuse(false);
    // Successive sizes get the cuts in turn.
    (6600..6609).for_each(|rows| count_up(&mut Array::zeros([rows, 10])));
    accrt::set_optimize(&[Pass::Blocking]);
    diffuse(false);

    let sources = fs::read_to_string(env::var("SHIM_SOURCE_LOG").unwrap()).unwrap();
    let clusters = (env::var("SHIM_ARCHITECTURE").unwrap() == "90").then_some("__cluster_dims__");
    let unused = Vec::from_iter(PARTS.into_iter().chain(clusters).filter(|part| !sources.contains(part)));
    assert_eq!(unused, [""; 0]);
}
