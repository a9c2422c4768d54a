//! Stencil codes, with the optimiser off and on, beside the time that one pass a step takes at the triad's bandwidth.

use crate::loops::{DT, scramble};
use crate::table::{Table, seconds, with_passes};
use accrt::{Array, Pass};
use std::mem::swap;

const STEPS: u32 = 240;
/// No depth of blocking divides it.
const CHECKED_STEPS: u32 = 43;

struct Workload<const D: usize, const N: usize> {
    name: &'static str,
    shape: [usize; D],
    /// The arrays that one pass reads, and those that it writes. Zero where the peers are the reference.
    streams: usize,
    step: fn(&mut [Array<f64, D>; N]),
}

pub fn run(table: &mut Table) {
    for (name, n) in [("diffusion 512^3", 512), ("diffusion 768^3", 768), ("diffusion 301^3", 301)] {
        Workload { name, shape: [n; 3], streams: if n == 301 { 2 } else { 0 }, step: diffuse_and_copy }.time(table);
    }
    capped(table, "diffusion 768^3", 768);
    for (name, n) in [("heat 8192^2", 8192), ("heat 1501^2", 1501)] {
        Workload { name, shape: [n; 2], streams: 2, step: heat }.time(table);
    }
    Workload { name: "gray-scott 8192^2", shape: [8192; 2], streams: 4, step: gray_scott }.time(table);
    Workload { name: "fdtd 8192^2", shape: [8192; 2], streams: 6, step: maxwell }.time(table);
    Workload { name: "wave 512^3", shape: [512; 3], streams: 3, step: wave }.time(table);
    Workload { name: "smoother 512^3", shape: [512; 3], streams: 2, step: smooth }.time(table);
    Workload { name: "conduction 512^3", shape: [512; 3], streams: 3, step: conduct }.time(table);
    Workload { name: "advection 2^26", shape: [1 << 26], streams: 2, step: advect }.time(table);
}

/// From the host's memory and back to it, with less device memory than the two arrays take.
fn capped(table: &mut Table, name: &str, n: usize) {
    const STEPS: u32 = 500;
    if table.wants(name) {
        let run = |limit| {
            let mut fields = [0, 1].map(|seed| Array::from(noise(n * n * n, seed).to_vec()).reshape([n; 3]));
            let usual = accrt::set_device_memory(limit);
            let ((), time) = accrt::time(|| (0..STEPS).for_each(|_| diffuse_and_copy(&mut fields)));
            accrt::set_device_memory(usual);
            (time, fields.map(|field| fingerprint(field.reshape(n * n * n))))
        };
        let ((time, found), (_, expected)) = (run(Some(4 << 30)), run(None));
        table.add(name, "accrt: in 4 GiB", ((time / STEPS).as_secs_f64() * 1e3, "ms/step"), found == expected);
    }
}

#[accrt::offload]
fn noise(len: usize, seed: usize) -> Array<f64> {
    let mut values = Array::device_only(len);
    #[acc(parallel loop)]
    for at in 0..len {
        values[at] = scramble(at + seed * len) as f64 / (1_u64 << 33) as f64;
    }
    values
}

#[accrt::offload]
fn fingerprint(values: Array<f64>) -> u64 {
    let mut bits = 0;
    #[acc(parallel loop reduction(^: bits))]
    for at in 0..values.len() {
        bits ^= values[at].to_bits().wrapping_mul(2 * scramble(at) as u64 + 1);
    }
    bits
}

impl<const D: usize, const N: usize> Workload<D, N> {
    fn time(&self, table: &mut Table) {
        if !table.wants(self.name) {
            return;
        }
        let len = self.shape.iter().product();
        let fresh = || std::array::from_fn(|seed| noise(len, seed).reshape(self.shape));
        let measure = |steps| {
            let mut fields = fresh();
            let time = seconds(steps, || (self.step)(&mut fields));
            fields = fresh();
            (0..CHECKED_STEPS).for_each(|_| (self.step)(&mut fields));
            ((time * 1e3, "ms/step"), fields.map(|field| fingerprint(field.reshape(len))))
        };
        let ((plain, expected), (time, found)) =
            (with_passes(&[], || measure(8)), with_passes(Pass::ALL, || measure(STEPS)));
        if let Some(bandwidth) = table.best("triad 2^27").filter(|_| self.streams > 0) {
            let time = (self.streams * len * size_of::<f64>()) as f64 / bandwidth / 1e6;
            table.add(self.name, "ideal: one pass a step", (time, "ms/step"), true);
        }
        table.add(self.name, "accrt: no passes", plain, found == expected);
        table.add(self.name, "accrt", time, found == expected);
    }
}

#[accrt::offload]
fn diffuse_and_copy([phi, next]: &mut [Array<f64, 3>; 2]) {
    let n = phi.shape()[0];
    #[acc(parallel loop collapse(3))]
    for k in 1..n - 1 {
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                let in_plane = phi[[k, j, i - 1]] + phi[[k, j, i + 1]] + phi[[k, j - 1, i]] + phi[[k, j + 1, i]];
                let around = in_plane + phi[[k - 1, j, i]] + phi[[k + 1, j, i]];
                next[[k, j, i]] = phi[[k, j, i]] + DT * (around - 6.0 * phi[[k, j, i]]);
            }
        }
    }
    #[acc(parallel loop collapse(3))]
    for k in 1..n - 1 {
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                phi[[k, j, i]] = next[[k, j, i]];
            }
        }
    }
}

#[accrt::routine]
fn laplacian(u: &Array<f64, 2>, j: usize, i: usize) -> f64 {
    u[[j, i - 1]] + u[[j, i + 1]] + u[[j - 1, i]] + u[[j + 1, i]] - 4.0 * u[[j, i]]
}

#[accrt::offload]
fn heat([u, next]: &mut [Array<f64, 2>; 2]) {
    let [ny, nx] = u.shape();
    #[acc(parallel loop collapse(2))]
    for j in 1..ny - 1 {
        for i in 1..nx - 1 {
            next[[j, i]] = u[[j, i]] + DT * laplacian(u, j, i);
        }
    }
    swap(u, next);
}

#[accrt::offload]
fn gray_scott([u, v, next_u, next_v]: &mut [Array<f64, 2>; 4]) {
    let ([ny, nx], feed, kill) = (u.shape(), 0.035, 0.065);
    #[acc(parallel loop collapse(2))]
    for j in 1..ny - 1 {
        for i in 1..nx - 1 {
            let (a, b) = (u[[j, i]], v[[j, i]]);
            let reaction = a * b * b;
            next_u[[j, i]] = a + 0.16 * laplacian(u, j, i) - reaction + feed * (1.0 - a);
            next_v[[j, i]] = b + 0.08 * laplacian(v, j, i) + reaction - (feed + kill) * b;
        }
    }
    swap(u, next_u);
    swap(v, next_v);
}

#[accrt::offload]
fn maxwell([ez, hx, hy]: &mut [Array<f64, 2>; 3]) {
    let [ny, nx] = ez.shape();
    #[acc(parallel loop collapse(2))]
    for j in 0..ny - 1 {
        for i in 0..nx - 1 {
            hx[[j, i]] -= 0.5 * (ez[[j + 1, i]] - ez[[j, i]]);
            hy[[j, i]] += 0.5 * (ez[[j, i + 1]] - ez[[j, i]]);
        }
    }
    #[acc(parallel loop collapse(2))]
    for j in 1..ny - 1 {
        for i in 1..nx - 1 {
            ez[[j, i]] += 0.5 * (hy[[j, i]] - hy[[j, i - 1]] - hx[[j, i]] + hx[[j - 1, i]]);
        }
    }
}

#[accrt::offload]
fn wave([old, u, new]: &mut [Array<f64, 3>; 3]) {
    let n = u.shape()[0];
    #[acc(parallel loop collapse(3))]
    for k in 2..n - 2 {
        for j in 2..n - 2 {
            for i in 2..n - 2 {
                let ring = |r: usize| {
                    let in_plane = u[[k, j, i - r]] + u[[k, j, i + r]] + u[[k, j - r, i]] + u[[k, j + r, i]];
                    in_plane + u[[k - r, j, i]] + u[[k + r, j, i]]
                };
                let laplacian = -7.5 * u[[k, j, i]] + 4.0 / 3.0 * ring(1) - 1.0 / 12.0 * ring(2);
                new[[k, j, i]] = 2.0 * u[[k, j, i]] - old[[k, j, i]] + DT * laplacian;
            }
        }
    }
    swap(old, u);
    swap(u, new);
}

#[accrt::offload]
fn smooth([u, next]: &mut [Array<f64, 3>; 2]) {
    let (n, weights) = (u.shape()[0], [1.0 / 8.0, 1.0 / 16.0, 1.0 / 32.0, 1.0 / 64.0]);
    #[acc(parallel loop collapse(3))]
    for k in 1..n - 1 {
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                let sides = |k| u[[k, j, i - 1]] + u[[k, j, i + 1]] + u[[k, j - 1, i]] + u[[k, j + 1, i]];
                let diagonals =
                    |k| u[[k, j - 1, i - 1]] + u[[k, j - 1, i + 1]] + u[[k, j + 1, i - 1]] + u[[k, j + 1, i + 1]];
                let faces = sides(k) + u[[k - 1, j, i]] + u[[k + 1, j, i]];
                let edges = diagonals(k) + sides(k - 1) + sides(k + 1);
                let corners = diagonals(k - 1) + diagonals(k + 1);
                next[[k, j, i]] =
                    weights[0] * u[[k, j, i]] + weights[1] * faces + weights[2] * edges + weights[3] * corners;
            }
        }
    }
    swap(u, next);
}

#[accrt::offload]
fn conduct([u, next, kappa]: &mut [Array<f64, 3>; 3]) {
    let n = u.shape()[0];
    #[acc(parallel loop collapse(3))]
    for k in 1..n - 1 {
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                let flux = |z, y, x| (kappa[[k, j, i]] + kappa[[z, y, x]]) * (u[[z, y, x]] - u[[k, j, i]]);
                let in_plane = flux(k, j, i - 1) + flux(k, j, i + 1) + flux(k, j - 1, i) + flux(k, j + 1, i);
                next[[k, j, i]] = u[[k, j, i]] + 0.5 * DT * (in_plane + flux(k - 1, j, i) + flux(k + 1, j, i));
            }
        }
    }
    swap(u, next);
}

#[accrt::offload]
fn advect([u, next]: &mut [Array<f64>; 2]) {
    #[acc(parallel loop)]
    for i in 1..u.len() - 1 {
        next[i] = u[i] - 0.25 * (u[i + 1] - u[i - 1]) + 0.125 * (u[i + 1] - 2.0 * u[i] + u[i - 1]);
    }
    swap(u, next);
}
