//! The loops that are timed on every device, as a scientist would write them, and the data that they run on.

use crate::table::{Table, bandwidth, seconds};
use accrt::Array;
use std::f64::consts::PI;

pub const DT: f64 = 0.1;

/// The same as `scramble` in the peers, so that both sides run on the same data.
#[accrt::routine]
pub fn scramble(number: usize) -> usize {
    let bits = (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((bits ^ (bits >> 31)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as usize
}

/// Small whole numbers, so that sums of products are exact in any order.
#[accrt::offload]
pub fn cycle(len: usize, period: usize) -> Array<f64> {
    let mut values = Array::zeros(len);
    #[acc(parallel loop)]
    for i in 0..len {
        values[i] = (i % period) as f64;
    }
    values
}

#[accrt::offload]
pub fn triad(a: &mut Array<f64>, b: &Array<f64>, c: &Array<f64>, scale: f64) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] = b[i] + scale * c[i];
    }
}

#[accrt::offload]
pub fn dot(a: &Array<f64>, b: &Array<f64>) -> f64 {
    let mut sum = 0.0;
    #[acc(parallel loop reduction(+: sum))]
    for i in 0..a.len() {
        sum += a[i] * b[i];
    }
    sum
}

/// The value of `a[i]` after `triad(a, cycle(7), cycle(11), 0.5)`.
pub fn triad_result(i: usize) -> f64 {
    (i % 7) as f64 + 0.5 * (i % 11) as f64
}

pub fn dot_result(len: usize) -> f64 {
    (0..len).map(|i| triad_result(i) * (i % 7) as f64).sum()
}

pub fn streams(table: &mut Table, exponent: u32, repeats: u32) {
    let [triad_name, dot_name] = ["triad", "dot"].map(|name| format!("{name} 2^{exponent}"));
    if table.wants(&triad_name) || table.wants(&dot_name) {
        let n = 1 << exponent;
        let (mut a, b, c, mut sum) = (Array::zeros(n), cycle(n, 7), cycle(n, 11), 0.0);
        let triad_time = seconds(repeats, || triad(&mut a, &b, &c, 0.5));
        let dot_time = seconds(repeats, || sum = dot(&a, &b));
        let right = a.as_slice().iter().enumerate().all(|(i, a)| *a == triad_result(i));
        table.add(&triad_name, "accrt", bandwidth(24 * n, triad_time), right);
        table.add(&dot_name, "accrt", bandwidth(16 * n, dot_time), sum == dot_result(n));
    }
}

/// A product of sines, which a step of diffusion only scales.
#[accrt::offload]
pub fn sine_field(n: usize) -> Array<f64> {
    let wave = Vec::from_iter((0..n).map(|i| (PI * i as f64 / (n - 1) as f64).sin()));
    let mut field = Array::zeros(n * n * n);
    #[acc(parallel loop)]
    for at in 0..n * n * n {
        field[at] = wave[at / (n * n)] * wave[at / n % n] * wave[at % n];
    }
    field
}

#[accrt::offload]
pub fn has_diffused(phi: &Array<f64>, n: usize, steps: i32) -> bool {
    let (initial, scale) = (sine_field(n), (1.0 + DT * 6.0 * ((PI / (n - 1) as f64).cos() - 1.0)).powi(steps));
    let mut right = true;
    #[acc(parallel loop reduction(&&: right))]
    for at in 0..phi.len() {
        right &= (phi[at] - scale * initial[at]).abs() < 1e-12;
    }
    right
}

#[accrt::offload]
fn diffuse_flat(phi: &Array<f64>, next: &mut Array<f64>, n: usize) {
    #[acc(parallel loop collapse(3))]
    for k in 1..n - 1 {
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                let at = (k * n + j) * n + i;
                let around = phi[at - 1] + phi[at + 1] + phi[at - n] + phi[at + n] + phi[at - n * n] + phi[at + n * n];
                next[at] = phi[at] + DT * (around - 6.0 * phi[at]);
            }
        }
    }
}

#[accrt::offload]
fn diffuse_by_axes(phi: &Array<f64, 3>, next: &mut Array<f64, 3>, n: usize) {
    #[acc(parallel loop collapse(3))]
    for k in 1..n - 1 {
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                let around = phi[[k, j, i - 1]]
                    + phi[[k, j, i + 1]]
                    + phi[[k, j - 1, i]]
                    + phi[[k, j + 1, i]]
                    + phi[[k - 1, j, i]]
                    + phi[[k + 1, j, i]];
                next[[k, j, i]] = phi[[k, j, i]] + DT * (around - 6.0 * phi[[k, j, i]]);
            }
        }
    }
}

pub fn diffusion(table: &mut Table, n: usize, repeats: u32) {
    fn time<const D: usize>(n: usize, shape: [usize; D], repeats: u32, step: Step<D>) -> (f64, bool) {
        let (mut phi, mut next, mut steps) = (sine_field(n).reshape(shape), Array::zeros(shape), 0);
        let time = seconds(repeats, || {
            step(&phi, &mut next, n);
            std::mem::swap(&mut phi, &mut next);
            steps += 1;
        });
        (time, has_diffused(&phi.reshape(n * n * n), n, steps))
    }
    type Step<const D: usize> = fn(&Array<f64, D>, &mut Array<f64, D>, usize);

    let name = format!("diffusion {n}^3");
    if table.wants(&name) {
        let flat = ("accrt: a pass a step, a[at]", time(n, [n * n * n], repeats, diffuse_flat));
        let by_axes = ("accrt: a pass a step, a[[k, j, i]]", time(n, [n; 3], repeats, diffuse_by_axes));
        for (variant, (time, right)) in [flat, by_axes] {
            table.add(&name, variant, (time * 1e3, "ms/step"), right);
        }
    }
}
