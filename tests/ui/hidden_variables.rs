#![allow(non_snake_case, unused_variables)]

const SLOT: usize = 0;

#[accrt::offload]
fn stress(out: &mut [f64], E: f64) {
    #[acc(parallel loop)]
    for i in 0..out.len() {
        use std::f64::consts::*;
        out[i] = E * PI;
    }
}

#[accrt::routine]
fn scaled(x: f64, SCALE: f64) -> f64 {
    const SCALE: f64 = 2.0;
    x * SCALE
}

#[accrt::offload]
fn count(totals: &mut [u32]) {
    #[acc(parallel loop reduction(+: totals[SLOT]))]
    for _ in 0..10 {
        const SLOT: usize = 1;
        totals[SLOT] += 1;
    }
}

fn main() {}
