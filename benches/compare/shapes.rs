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
    for columns in [3, 10, 37, 1001, elements / 5] {
        nested(table, elements / columns, columns);
    }
    single_precision(table, (elements as f64).sqrt() as usize);
    boundaries(table, elements.isqrt() - 1);
    types(table, elements - 13);
    for columns in [37, 1009, elements / 1009, elements / 37] {
        orders(table, elements / columns, columns);
        sums(table, elements / columns, columns);
    }
    for columns in [4099, elements.isqrt()] {
        sums(table, columns, columns);
        products(table, columns, columns);
    }
    products(table, elements / 1009, 1009);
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

/// Five-point stencils over a whole grid, whose subscripts or branches see to its edges.
#[accrt::offload]
fn boundaries(table: &mut Table, n: usize) {
    let (x, at) = (cycle(n * n, 7), |j: usize, i: usize| ((j * n + i) % 7) as f64);
    let mut time = |kind: &str, work: &dyn Fn(&mut Array<f64>), expected: &dyn Fn(usize, usize) -> f64| {
        let name = format!("shape five-point {kind}");
        measure(table, (&name, 16 * n * n), Array::zeros(n * n), work, |cell| expected(cell / n, cell % n));
    };
    let around = |j, i, before: &dyn Fn(usize) -> usize, after: &dyn Fn(usize) -> usize| {
        at(j, before(i)) + at(j, after(i)) + at(before(j), i) + at(after(j), i) - at(j, i)
    };
    let wrapped = |j, i| around(j, i, &|k| (k + n - 1) % n, &|k| (k + 1) % n);
    let periodic = |out: &mut Array<f64>| {
        #[acc(parallel loop collapse(2))]
        for j in 0..n {
            for i in 0..n {
                let along = x[j * n + (i + n - 1) % n] + x[j * n + (i + 1) % n];
                out[j * n + i] = along + x[(j + n - 1) % n * n + i] + x[(j + 1) % n * n + i] - x[j * n + i];
            }
        }
    };
    time("periodic", &periodic, &wrapped);

    let by_rows = |out: &mut Array<f64>| {
        #[acc(parallel loop)]
        for j in 0..n {
            let (below, above) = ((j + n - 1) % n, (j + 1) % n);
            for i in 0..n {
                let along = x[j * n + (i + n - 1) % n] + x[j * n + (i + 1) % n];
                out[j * n + i] = along + x[below * n + i] + x[above * n + i] - x[j * n + i];
            }
        }
    };
    time("periodic outer", &by_rows, &wrapped);

    let clamped = |out: &mut Array<f64>| {
        #[acc(parallel loop collapse(2))]
        for j in 0..n {
            for i in 0..n {
                let along = x[j * n + i.saturating_sub(1)] + x[j * n + (i + 1).min(n - 1)];
                out[j * n + i] = along + x[j.saturating_sub(1) * n + i] + x[(j + 1).min(n - 1) * n + i] - x[j * n + i];
            }
        }
    };
    time("clamped", &clamped, &|j, i| around(j, i, &|k| k.saturating_sub(1), &|k| (k + 1).min(n - 1)));

    let guarded = |out: &mut Array<f64>| {
        #[acc(parallel loop collapse(2))]
        for j in 0..n {
            for i in 0..n {
                let (own, is_edge) = (j * n + i, i == 0 || j == 0 || i == n - 1 || j == n - 1);
                out[own] = if is_edge { 0.0 } else { x[own - 1] + x[own + 1] + x[own - n] + x[own + n] - x[own] };
            }
        }
    };
    time("guarded", &guarded, &|j, i| if j.min(i) == 0 || j.max(i) == n - 1 { 0.0 } else { wrapped(j, i) });

    let chosen = |out: &mut Array<f64>| {
        #[acc(parallel loop collapse(2))]
        for j in 0..n {
            for i in 0..n {
                let (left, right) = (if i == 0 { n - 1 } else { i - 1 }, if i == n - 1 { 0 } else { i + 1 });
                let (below, above) = (if j == 0 { n - 1 } else { j - 1 }, if j == n - 1 { 0 } else { j + 1 });
                let along = x[j * n + left] + x[j * n + right];
                out[j * n + i] = along + x[below * n + i] + x[above * n + i] - x[j * n + i];
            }
        }
    };
    time("chosen", &chosen, &wrapped);
}

#[accrt::offload]
fn types(table: &mut Table, n: usize) {
    let shorts = Array::from_iter((0..2 * n).map(|i| i as u16));
    let widen = |out: &mut Array<f32>| {
        #[acc(parallel loop)]
        for i in 0..2 * n {
            out[i] = f32::from(shorts[i]) / 4.0;
        }
    };
    measure(table, ("shape u16 to f32", 12 * n), Array::zeros(2 * n), widen, |i| f32::from(i as u16) / 4.0);

    let bytes = Array::from_iter((0..4 * n).map(|i| i as u8));
    let count = |out: &mut Array<usize>| {
        let mut zeros = 0;
        #[acc(parallel loop reduction(+: zeros))]
        for i in 0..4 * n {
            zeros += usize::from(bytes[i] == 0);
        }
        out[0] = zeros;
    };
    measure(table, ("shape count of bytes", 4 * n), Array::zeros(1), count, |_| (4 * n).div_ceil(256));

    let shifted = |out: &mut Array<u8>| {
        #[acc(parallel loop)]
        for i in 0..4 * n - 1 {
            out[i] = bytes[i + 1].wrapping_sub(bytes[i]);
        }
    };
    measure(table, ("shape shifted bytes", 8 * n), Array::zeros(4 * n - 1), shifted, |_| 1);

    let points = Array::from_iter((0..n / 2).map(|i| [(i % 7) as f32, 1.0, 2.0]));
    let turn = |out: &mut Array<[f32; 3]>| {
        #[acc(parallel loop)]
        for i in 0..n / 2 {
            let [x, y, z] = points[i];
            out[i] = [y, z, x];
        }
    };
    measure(table, ("shape f32 triples", 12 * n), Array::zeros(n / 2), turn, |i| [1.0, 2.0, (i % 7) as f32]);
}

/// Nests as they are first written: against the grain, or with only the outer loop marked.
#[accrt::offload]
fn orders(table: &mut Table, rows: usize, columns: usize) {
    let (n, x) = (rows * columns, cycle(rows * columns, 7));
    let mut time = |order: &str, work: &dyn Fn(&mut Array<f64>)| {
        let name = format!("shape {rows}x{columns} {order}");
        measure(table, (&name, 16 * n), Array::zeros(n), work, |at| (at % 7 + at / columns) as f64);
    };
    time("turned", &|out| {
        #[acc(parallel loop collapse(2))]
        for i in 0..columns {
            for j in 0..rows {
                out[j * columns + i] = x[j * columns + i] + j as f64;
            }
        }
    });
    time("outer", &|out| {
        #[acc(parallel loop)]
        for j in 0..rows {
            for i in 0..columns {
                out[j * columns + i] = x[j * columns + i] + j as f64;
            }
        }
    });
}

#[accrt::offload]
fn sums(table: &mut Table, rows: usize, columns: usize) {
    let (n, x) = (rows * columns, cycle(rows * columns, 7));
    let name = |kind: &str| format!("shape {rows}x{columns} {kind}");
    let bytes = |sums: usize| 8 * (n + sums);
    let of_row = |j: usize| (j * columns..(j + 1) * columns).map(|at| (at % 7) as f64).sum();
    let of_column = |i: usize| (i..n).step_by(columns).map(|at| (at % 7) as f64).sum();
    let in_order = |out: &mut Array<f64>| {
        #[acc(parallel loop)]
        for j in 0..rows {
            let mut sum = 0.0;
            for i in 0..columns {
                sum += x[j * columns + i];
            }
            out[j] = sum;
        }
    };
    measure(table, (&name("rows in order"), bytes(rows)), Array::zeros(rows), in_order, of_row);

    let along_rows = |out: &mut Array<f64>| {
        #[acc(parallel loop)]
        for j in 0..rows {
            let mut sum = 0.0;
            #[acc(loop reduction(+: sum))]
            for i in 0..columns {
                sum += x[j * columns + i];
            }
            out[j] = sum;
        }
    };
    measure(table, (&name("rows"), bytes(rows)), Array::zeros(rows), along_rows, of_row);

    let down_columns = |out: &mut Array<f64>| {
        #[acc(parallel loop)]
        for i in 0..columns {
            let mut sum = 0.0;
            #[acc(loop reduction(+: sum))]
            for j in 0..rows {
                sum += x[j * columns + i];
            }
            out[i] = sum;
        }
    };
    measure(table, (&name("columns"), bytes(columns)), Array::zeros(columns), down_columns, of_column);
}

/// A matrix times a vector, and its transpose times one, with no inner directive.
#[accrt::offload]
fn products(table: &mut Table, rows: usize, columns: usize) {
    let a = Array::from_iter((0..rows * columns).map(|at| (at % 7) as f32));
    let x = Array::from_iter((0..rows.max(columns)).map(|at| (at % 3) as f32));
    let (name, bytes) = (|kind: &str| format!("shape {rows}x{columns} f32 {kind}"), 4 * rows * columns);
    let (entries, factors) = (a.to_vec(), x.to_vec());
    let product = |y: &mut Array<f32>| {
        #[acc(parallel loop)]
        for j in 0..rows {
            let mut sum = 0.0;
            for i in 0..columns {
                sum += a[j * columns + i] * x[i];
            }
            y[j] = sum;
        }
    };
    let of_row = |j: usize| (0..columns).map(|i| entries[j * columns + i] * factors[i]).sum();
    measure(table, (&name("product"), bytes), Array::zeros(rows), product, of_row);

    let transposed = |y: &mut Array<f32>| {
        #[acc(parallel loop)]
        for i in 0..columns {
            let mut sum = 0.0;
            for j in 0..rows {
                sum += a[j * columns + i] * x[j];
            }
            y[i] = sum;
        }
    };
    let of_column = |i: usize| (0..rows).map(|j| entries[j * columns + i] * factors[j]).sum();
    measure(table, (&name("transposed product"), bytes), Array::zeros(columns), transposed, of_column);
}
