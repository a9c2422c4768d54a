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
        totals[SLOT] += 1;
        {
            const SLOT: usize = 1;
            totals[SLOT] += 1;
        }
    }
}

#[accrt::routine]
fn pick(k: usize) -> usize {
    let N = 30;
    {
        const N: usize = 2;
        match k {
            N => N,
            _ => 0,
        }
    }
}

mod fast {
    pub fn abs(x: i64) -> i64 {
        x
    }
}

#[accrt::routine]
fn magnitude(x: i64) -> i64 {
    use fast as i64;
    i64::abs(x)
}

#[accrt::offload]
fn scratch(out: &mut [i64], start: Option<i64>) {
    let Some(mut S) = start else { return };
    #[acc(parallel loop private(S))]
    for i in 0..out.len() {
        S = 1;
        out[i] = S;
        {
            const S: i64 = 50;
            out[i] += S;
        }
    }
}

fn main() {}
