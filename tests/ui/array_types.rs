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

#[derive(accrt::Value)]
struct Grid(Vec<f64>);

impl std::ops::Index<usize> for Grid {
    type Output = f64;

    fn index(&self, at: usize) -> &f64 {
        &self.0[at + 1]
    }
}

#[accrt::offload]
fn indexes_a_struct(a: &mut [f64], grid: &Grid) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] = grid[i];
    }
}

#[accrt::offload]
fn signed_section(a: &mut [f64], n: i32) {
    #[acc(data copy(a[..n]))]
    {}
}

fn main() {}
