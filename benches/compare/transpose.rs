//! Transposes a square matrix.

use crate::table::{Table, bandwidth, seconds};
use accrt::Array;

#[accrt::offload]
fn transpose<T: accrt::Value>(a: &Array<T>, b: &mut Array<T>, n: usize) {
    #[acc(parallel loop collapse(2))]
    for j in 0..n {
        for i in 0..n {
            b[i * n + j] = a[j * n + i];
        }
    }
}

fn measure<T: accrt::Value + From<u16> + PartialEq>(table: &mut Table, name: &str, n: usize) {
    if table.wants(name) {
        let value = |at: usize| T::from((at % 65521) as u16);
        let (a, mut b) = (Array::from_iter((0..n * n).map(value)), Array::from(vec![value(0); n * n]));
        let time = seconds(10, || transpose(&a, &mut b, n));
        let right = b.as_slice().iter().enumerate().all(|(at, found)| *found == value(at % n * n + at / n));
        table.add(name, "accrt", bandwidth(2 * size_of::<T>() * n * n, time), right);
    }
}

pub fn run(table: &mut Table) {
    measure::<f32>(table, "transpose f32", 8192);
    measure::<f64>(table, "transpose f64", 8192);
}
