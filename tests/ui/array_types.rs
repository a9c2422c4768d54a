//! Variables that are not arrays of numbers.

use std::collections::VecDeque;

#[accrt::offload]
fn scalar_in_a_clause(n: usize) {
    #[acc(data copyin(n))]
    {
        println!("{n}");
    }
}

#[accrt::offload]
fn reads_a_deque(a: &mut [f64], queue: &VecDeque<f64>) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] = queue[i];
    }
}

#[accrt::offload]
fn signed_section(a: &mut [f64], n: i32) {
    #[acc(data copy(a[..n]))]
    {}
}

fn main() {}
