//! Loops that many tests share, since each distinct one is a kernel to compile.

use accrt::Array;

#[accrt::offload]
pub fn total(values: &[i64]) -> i64 {
    let mut sum = 0;
    #[acc(parallel loop reduction(+: sum))]
    for i in 0..values.len() {
        sum += values[i];
    }
    sum
}

#[accrt::offload]
pub fn present_total(values: &[i64]) -> i64 {
    #[acc(data present(values))]
    {
        total(values)
    }
}

#[accrt::offload]
pub fn increment(values: &mut [i64]) {
    #[acc(parallel loop)]
    for i in 0..values.len() {
        values[i] += 1;
    }
}

#[accrt::offload]
pub fn increment_array(values: &mut Array<i64>) {
    #[acc(parallel loop)]
    for i in 0..values.len() {
        values[i] += 1;
    }
}

#[accrt::offload]
pub fn array_total(values: &Array<i64>) -> i64 {
    let mut sum = 0;
    #[acc(parallel loop present(values) reduction(+: sum))]
    for i in 0..values.len() {
        sum += values[i];
    }
    sum
}

#[accrt::offload]
pub fn fill_array(values: &mut Array<i64>, range: std::ops::Range<usize>, value: i64) {
    #[acc(parallel loop)]
    for i in range {
        values[i] = value;
    }
}

#[accrt::offload(callee)]
pub fn increment_in_place(values: &mut [i64]) {
    #[acc(parallel loop)]
    for i in 0..values.len() {
        values[i] += 1;
    }
}
