//! The host device beside hand-written rayon, and beside the plain loop where that is tiny.

use crate::loops::{self, DT};
use crate::table::{Table, bandwidth, seconds};
use accrt::Array;
use rayon::prelude::*;
use std::hint::black_box;

const EXPONENT: u32 = 25;
const SIDE: usize = 256;
const REPEATS: u32 = 10;

pub fn run(table: &mut Table, with_peers: bool) {
    if with_peers {
        rayon_streams(table);
        rayon_diffusion(table);
    }
    loops::streams(table, EXPONENT, REPEATS);
    loops::diffusion(table, SIDE, REPEATS);
    tiny(table);
}

fn rayon_streams(table: &mut Table) {
    const CHUNK: usize = 1 << 14;
    let [triad_name, dot_name] = ["triad", "dot"].map(|name| format!("{name} 2^{EXPONENT}"));
    if !table.wants(&triad_name) && !table.wants(&dot_name) {
        return;
    }
    let n = 1 << EXPONENT;
    let (mut a, b, c, mut sum) = (vec![0.0; n], loops::cycle(n, 7).to_vec(), loops::cycle(n, 11).to_vec(), 0.0);
    let time = seconds(REPEATS, || a.par_iter_mut().zip(&b).zip(&c).for_each(|((a, b), c)| *a = b + 0.5 * c));
    let right = a.iter().enumerate().all(|(i, a)| *a == loops::triad_result(i));
    table.add(&triad_name, "rayon", bandwidth(24 * n, time), right);

    let dot_in_lanes = |(a, b): (&[f64], &[f64])| {
        let mut lanes = [0.0; 16];
        for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
            (0..16).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
        }
        lanes.iter().sum::<f64>()
    };
    let time = seconds(REPEATS, || sum = a.par_chunks(CHUNK).zip(b.par_chunks(CHUNK)).map(dot_in_lanes).sum());
    table.add(&dot_name, "rayon, 16 accumulators", bandwidth(16 * n, time), sum == loops::dot_result(n));
}

fn rayon_step(phi: &[f64], next: &mut [f64], n: usize) {
    next.par_chunks_mut(n * n).enumerate().take(n - 1).skip(1).for_each(|(k, plane)| {
        for j in 1..n - 1 {
            let (at, out) = ((k * n + j) * n + 1, &mut plane[j * n + 1..][..n - 2]);
            let [centre, west, east, south, north, down, up] =
                [at, at - 1, at + 1, at - n, at + n, at - n * n, at + n * n].map(|start| &phi[start..][..n - 2]);
            for i in 0..n - 2 {
                out[i] = centre[i] + DT * (west[i] + east[i] + south[i] + north[i] + down[i] + up[i] - 6.0 * centre[i]);
            }
        }
    });
}

fn rayon_diffusion(table: &mut Table) {
    let name = format!("diffusion {SIDE}^3");
    if table.wants(&name) {
        let (mut phi, mut next, mut steps) = (loops::sine_field(SIDE).to_vec(), vec![0.0; SIDE.pow(3)], 0);
        let time = seconds(REPEATS, || {
            rayon_step(&phi, &mut next, black_box(SIDE));
            std::mem::swap(&mut phi, &mut next);
            steps += 1;
        });
        table.add(&name, "rayon: swap", (time * 1e3, "ms/step"), loops::has_diffused(&Array::from(phi), SIDE, steps));
    }
}

/// Defines a function twice: as plain Rust, and with its directive.
macro_rules! both_ways {
    ($plain:ident, $offloaded:ident, |$x:ident, $y:ident, $sum:ident| #[$directive:meta] $($body:tt)*) => {
        #[inline(never)]
        #[allow(unused_mut, clippy::needless_range_loop)]
        fn $plain($x: &[f64], $y: &mut [f64], mut $sum: f64) -> f64 {
            $($body)*
            $sum
        }

        #[inline(never)]
        #[allow(unused_mut)]
        #[accrt::offload]
        fn $offloaded($x: &[f64], $y: &mut [f64], mut $sum: f64) -> f64 {
            #[$directive]
            $($body)*
            $sum
        }
    };
}

both_ways!(plain_scale, scale, |x, y, sum| #[acc(parallel loop)]
for i in 0..x.len() {
    y[i] = 2.0 * x[i] + sum;
});
both_ways!(plain_butterfly, butterfly, |x, y, sum| #[acc(parallel loop)]
for i in 0..x.len() / 2 {
    y[2 * i] = x[2 * i] + x[2 * i + 1];
    y[2 * i + 1] = x[2 * i] - x[2 * i + 1];
});
both_ways!(plain_dot, dot, |x, y, sum| #[acc(parallel loop reduction(+: sum))]
for i in 0..x.len() {
    sum += x[i] * y[i];
});

fn tiny(table: &mut Table) {
    type Loop = fn(&[f64], &mut [f64], f64) -> f64;
    let pairs: [(_, Loop, Loop); 3] =
        [("scale 100", plain_scale, scale), ("butterfly 100", plain_butterfly, butterfly), ("dot 100", plain_dot, dot)];
    let x = Vec::from_iter((0..100).map(f64::from));
    for (name, plain, offloaded) in pairs {
        let [(plain_time, expected), (time, result)] = [plain, offloaded].map(|function| {
            let (mut y, mut sum) = (vec![1.0; x.len()], 0.0);
            (seconds(100_000, || sum = function(black_box(&x), black_box(&mut y), 1.0)), (y, sum))
        });
        table.add(name, "plain loop", (plain_time * 1e6, "us/call"), result == expected);
        table.add(name, "accrt", (time * 1e6, "us/call"), result == expected);
    }
}
