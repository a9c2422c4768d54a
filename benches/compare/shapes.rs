//! Loops of awkward shapes. They have no peer: each should come near the triad's bandwidth.
//!
//! The bytes counted are each input once and each output once.

use crate::loops::cycle;
use crate::table::{Table, bandwidth, seconds};
use accrt::Array;

const REPEATS: u32 = 5;

/// Times `work`, which leaves `expected(i)` in each element of `out`.
fn measure<T: accrt::Value + PartialEq>(
    table: &mut Table,
    (name, bytes): (&str, usize),
    mut out: Array<T>,
    work: impl Fn(&mut Array<T>),
    expected: impl Fn(usize) -> T,
) {
    if table.wants(name) {
        let time = seconds(REPEATS, || work(&mut out));
        let right = out.as_slice().iter().enumerate().all(|(i, value)| *value == expected(i));
        table.add(name, "accrt", bandwidth(bytes, time), right);
    }
}

pub fn run(table: &mut Table, elements: usize) {
    if !table.wants_any("shape") {
        return;
    }
    flat(table, elements - 13);
    for columns in [3, 37, 1001, elements / 5] {
        nested(table, elements / columns, columns);
    }
    single_precision(table, (elements as f64).sqrt() as usize);
    row_sums(table, elements / 256, 256);
}

#[accrt::offload]
fn flat(table: &mut Table, n: usize) {
    let (x, at) = (cycle(n, 7), |i: usize| (i % 7) as f64);
    let three_point = |out: &mut Array<f64>| {
        #[acc(parallel loop)]
        for i in 1..n - 1 {
            out[i] = x[i - 1] + x[i] + x[i + 1];
        }
    };
    let expected = |i| if i == 0 || i == n - 1 { 0.0 } else { at(i - 1) + at(i) + at(i + 1) };
    measure(table, ("shape three-point", 16 * n), Array::zeros(n), three_point, expected);

    let reversed = |out: &mut Array<f64>| {
        #[acc(parallel loop)]
        for i in 0..n {
            out[n - 1 - i] = x[i];
        }
    };
    measure(table, ("shape reversal", 16 * n), Array::zeros(n), reversed, |i| at(n - 1 - i));

    let periodic = |out: &mut Array<f64>| {
        #[acc(parallel loop)]
        for i in 0..n {
            out[i] = x[(i + 1) % n] - x[i];
        }
    };
    measure(table, ("shape periodic", 16 * n), Array::zeros(n), periodic, |i| at((i + 1) % n) - at(i));

    let picks = Array::from_iter((0..n).map(|i| (i ^ 5).min(n - 1) as u32));
    let gather = |out: &mut Array<f64>| {
        #[acc(parallel loop)]
        for i in 0..n {
            out[i] = x[picks[i] as usize];
        }
    };
    measure(table, ("shape near gather", 20 * n), Array::zeros(n), gather, |i| at((i ^ 5).min(n - 1)));

    let bytes = Array::from_iter((0..4 * n).map(|i| i as u8));
    let brighten = |out: &mut Array<u8>| {
        #[acc(parallel loop)]
        for i in 0..4 * n {
            out[i] = bytes[i].saturating_add(9);
        }
    };
    measure(table, ("shape bytes", 8 * n), Array::zeros(4 * n), brighten, |i| (i as u8).saturating_add(9));
}

#[accrt::offload]
fn nested(table: &mut Table, rows: usize, columns: usize) {
    let (n, x) = (rows * columns, cycle(rows * columns, 7));
    let scale = |out: &mut Array<f64>| {
        #[acc(parallel loop collapse(2))]
        for j in 0..rows {
            for i in 0..columns {
                out[j * columns + i] = x[j * columns + i] + j as f64;
            }
        }
    };
    let name = format!("shape {rows}x{columns}");
    measure(table, (&name, 16 * n), Array::zeros(n), scale, |at| (at % 7 + at / columns) as f64);
}

#[accrt::offload]
fn single_precision(table: &mut Table, n: usize) {
    let x = Array::from_iter((0..n * n).map(|at| (at % 7) as f32));
    let five_point = |out: &mut Array<f32>| {
        #[acc(parallel loop collapse(2))]
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                let at = j * n + i;
                out[at] = x[at - 1] + x[at + 1] + x[at - n] + x[at + n] - x[at];
            }
        }
    };
    let inside = |at: usize| [at / n, at % n].iter().all(|index| (1..n - 1).contains(index));
    let expected = |at| if inside(at) { x[at - 1] + x[at + 1] + x[at - n] + x[at + n] - x[at] } else { 0.0 };
    measure(table, ("shape five-point f32", 8 * n * n), Array::zeros(n * n), five_point, expected);
}

#[accrt::offload]
fn row_sums(table: &mut Table, rows: usize, columns: usize) {
    let (n, x) = (rows * columns, cycle(rows * columns, 7));
    let along_rows = |out: &mut Array<f64>| {
        #[acc(parallel loop)]
        for j in 0..rows {
            let mut sum = 0.0;
            for i in 0..columns {
                sum += x[j * columns + i];
            }
            out[j] = sum;
        }
    };
    let expected = |j: usize| (j * columns..(j + 1) * columns).map(|at| (at % 7) as f64).sum();
    measure(table, ("shape row sums", 8 * n), Array::zeros(rows), along_rows, expected);
}
