//! The problem that `diffusion` solves in one process, and `mpi` in several.
//!
//! The field is a stack of planes of `n` by `n` cells. It starts as a product of sines, which a step only scales. That
//! gives the exact value of every cell.

use std::f64::consts::PI;
use std::ops::Range;

const DT: f64 = 0.1;
/// Half waves along each axis.
const WAVES: [f64; 3] = [1.0, 2.0, 3.0];

/// The next value of a cell that is on no face.
#[accrt::routine]
pub fn stepped(phi: &[f64], at: usize, n: usize) -> f64 {
    let around = phi[at - 1] + phi[at + 1] + phi[at - n] + phi[at + n] + phi[at - n * n] + phi[at + n * n];
    phi[at] + DT * (around - 6.0 * phi[at])
}

/// The cells in `part` of a field of so many `planes`, after `steps`.
pub fn exact_field(planes: usize, n: usize, part: Range<usize>, steps: u32) -> impl Iterator<Item = f64> {
    let axes =
        [(WAVES[0], planes), (WAVES[1], n), (WAVES[2], n)].map(|(waves, len)| (waves * PI / (len - 1) as f64, len));
    let laplacian: f64 = axes.iter().map(|(angle, _)| 2.0 * angle.cos() - 2.0).sum();
    let decay = (1.0 + DT * laplacian).powf(steps.into());
    let [z, y, x] = axes.map(|(angle, len)| Vec::from_iter((0..len).map(|i| (angle * i as f64).sin())));
    (part.start * n * n..part.end * n * n).map(move |at| decay * z[at / (n * n)] * y[at / n % n] * x[at % n])
}

/// A NaN counts as the largest.
pub fn largest_error(field: &[f64], exact: impl Iterator<Item = f64>) -> f64 {
    field.iter().zip(exact).map(|(value, exact)| (value - exact).abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}
