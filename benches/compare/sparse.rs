//! Indirect access: a CSR matrix times a vector, and a scatter through a table that does not change.

use crate::loops::{cycle, scramble};
use crate::table::{Table, bandwidth, seconds};
use accrt::Array;

pub fn run(table: &mut Table) {
    csr(table, "csr 2^23x8", 1 << 23, 8);
    csr(table, "csr 2^21x32", 1 << 21, 32);
    csr(table, "csr 2^18x256", 1 << 18, 256);
    scatter(table, "scatter 2^24", 1 << 24);
}

struct Csr {
    starts: Array<u32>,
    columns: Array<u32>,
    values: Array<f64>,
}

impl Csr {
    /// Rows hold from half to one and a half times `mean` entries, near the diagonal.
    fn banded(rows: usize, mean: usize) -> Csr {
        let (mut starts, mut columns) = (vec![0], Vec::new());
        for row in 0..rows {
            for entry in 0..mean / 2 + scramble(row) % (mean + 1) {
                columns.push(((row + 3 * entry + scramble(columns.len()) % 3) % rows) as u32);
            }
            starts.push(columns.len() as u32);
        }
        Csr { values: cycle(columns.len(), 5), starts: starts.into(), columns: columns.into() }
    }

    #[accrt::offload]
    fn multiply(&self, x: &Array<f64>, y: &mut Array<f64>) {
        #[acc(parallel loop)]
        for row in 0..y.len() {
            let mut sum = 0.0;
            #[acc(loop vector reduction(+: sum))]
            for k in self.starts[row] as usize..self.starts[row + 1] as usize {
                sum += self.values[k] * x[self.columns[k] as usize];
            }
            y[row] = sum;
        }
    }
}

fn csr(table: &mut Table, name: &str, rows: usize, mean: usize) {
    if table.wants(name) {
        let (matrix, x, mut y) = (Csr::banded(rows, mean), cycle(rows, 7), Array::zeros(rows));
        let time = seconds(10, || matrix.multiply(&x, &mut y));
        let (starts, columns) = (matrix.starts.as_slice(), matrix.columns.as_slice());
        let product =
            |row: usize| (starts[row]..starts[row + 1]).map(|k| k % 5 * (columns[k as usize] % 7)).sum::<u32>();
        let right = y.as_slice().iter().enumerate().all(|(row, y)| *y == f64::from(product(row)));
        table.add(name, "accrt", bandwidth(12 * columns.len() + 20 * rows, time), right);
    }
}

#[accrt::offload]
fn scatter_checked(to: &Array<u32>, x: &Array<f64>, y: &mut Array<f64>) {
    #[acc(parallel loop)]
    for i in 0..x.len() {
        y[to[i] as usize] = x[i];
    }
}

/// `to` must be a permutation.
#[accrt::offload]
fn scatter_trusted(to: &Array<u32>, x: &Array<f64>, y: &mut Array<f64>) {
    #[acc(parallel loop unsafe(independent(y)))]
    for i in 0..x.len() {
        y[to[i] as usize] = x[i];
    }
}

/// The table shuffles each stretch of 256, as a renumbering of a mesh might.
fn scatter(table: &mut Table, name: &str, n: usize) {
    type Scatter = fn(&Array<u32>, &Array<f64>, &mut Array<f64>);
    if table.wants(name) {
        let (to, x) = (Array::from_iter((0..n).map(|i| (i ^ (scramble(i / 256) % 256)) as u32)), cycle(n, 7));
        let forms: [(_, Scatter); 2] = [("accrt", scatter_checked), ("accrt: unsafe(independent)", scatter_trusted)];
        for (variant, scatter) in forms {
            let mut y = Array::zeros(n);
            let time = seconds(50, || scatter(&to, &x, &mut y));
            let y = y.as_slice();
            let right = to.as_slice().iter().enumerate().all(|(i, to)| y[*to as usize] == (i % 7) as f64);
            table.add(name, variant, bandwidth(20 * n, time), right);
        }
    }
}
