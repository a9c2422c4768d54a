//! Plain slices outside any region, which travel at each loop, and a pinned array that is made to.

use crate::table::{Table, bandwidth, seconds};
use accrt::Array;

#[accrt::offload]
fn total(values: &[f64]) -> f64 {
    let mut sum = 0.0;
    #[acc(parallel loop reduction(+: sum))]
    for i in 0..values.len() {
        sum += values[i];
    }
    sum
}

#[accrt::offload]
fn number(values: &mut [f64]) {
    #[acc(parallel loop)]
    for i in 0..values.len() {
        values[i] = i as f64;
    }
}

#[accrt::offload]
fn negate(input: &[f64], output: &mut [f64]) {
    #[acc(parallel loop)]
    for i in 0..input.len() {
        output[i] = -input[i];
    }
}

#[accrt::offload]
fn largest(values: &Array<f64>) -> f64 {
    let mut most = 0.0_f64;
    #[acc(parallel loop reduction(max: most))]
    for i in 0..values.len() {
        most = most.max(values[i]);
    }
    most
}

#[accrt::offload]
fn renumber(values: &mut Array<f64>) {
    #[acc(parallel loop)]
    for i in 0..values.len() {
        values[i] = i as f64;
    }
}

pub fn run(table: &mut Table) {
    for megabytes in [38, 192] {
        let [up, down, both] = ["upload", "download", "in-out"].map(|name| format!("{name} {megabytes}MB"));
        if ![&up, &down, &both].iter().any(|name| table.wants(name)) {
            continue;
        }
        let (bytes, len) = (megabytes * 1_000_000, megabytes * 1_000_000 / size_of::<f64>());
        let (input, mut output, mut sum) = (Vec::from_iter((0..len).map(|i| i as f64)), vec![0.0; len], 0.0);
        let time = seconds(1, || sum = total(&input));
        table.add(&up, "accrt", bandwidth(bytes, time), sum == (len * (len - 1) / 2) as f64);
        let time = seconds(1, || number(&mut output));
        table.add(&down, "accrt", bandwidth(bytes, time), output == input);
        let mut pinned = Array::pinned(len);
        pinned.copy_from_slice(&input);
        let time = seconds(1, || {
            // Only the host's copy is left.
            pinned.as_mut_slice();
            sum = largest(&pinned);
        });
        table.add(&up, "accrt: pinned", bandwidth(bytes, time), sum == (len - 1) as f64);
        let time = seconds(1, || {
            renumber(&mut pinned);
            pinned.as_slice();
        });
        table.add(&down, "accrt: pinned", bandwidth(bytes, time), *pinned == input);
        let time = seconds(1, || negate(&input, &mut output));
        table.add(&both, "accrt", (time * 1e3, "ms"), output.iter().zip(&input).all(|(out, own)| *out == -own));
    }
}
