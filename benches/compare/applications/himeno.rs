//! The `himeno` example and its rayon twin. The example must leave the twin's pressures, bit for bit.

#[path = "../../../examples/himeno/solver.rs"]
pub mod solver;

use super::{Outcome, himeno_rayon, time_solves};
use solver::{Grid, Problem, THIRD_RESIDUAL, initial_pressure, jacobi};

#[accrt::offload]
fn copy(from: &Grid, to: &mut Grid) {
    let [ni, nj, nk] = from.shape();
    #[acc(parallel loop collapse(3))]
    for i in 0..ni {
        for j in 0..nj {
            for k in 0..nk {
                to[[i, j, k]] = from[[i, j, k]];
            }
        }
    }
}

/// Only the smallest size has a published residual.
fn converges(n: usize, residuals: &[f32]) -> bool {
    residuals[residuals.len() - 1] < residuals[0] && (n != 64 || (residuals[2] / THIRD_RESIDUAL - 1.0).abs() < 1e-4)
}

pub fn measure(n: usize, steps: usize) -> Outcome {
    let shape = [n, n, 2 * n];
    let (problem, initial) = (Problem::new(shape), initial_pressure(shape));
    let mut expected = initial.to_vec();
    let expected_residuals = himeno_rayon::solve(&problem, &mut expected, &mut vec![0.0; initial.len()], steps);

    let mut grids = (Grid::zeros(shape), Grid::zeros(shape));
    let (seconds, residuals) = time_solves(
        &mut grids,
        |(p, _)| copy(&initial, p),
        |(p, next)| Vec::from_iter((0..steps).map(|_| jacobi(&problem, p, next))),
    );
    // The order of a sum in `f32` shows in its fourth digit.
    let sums_agree =
        residuals.iter().zip(expected_residuals).all(|(sum, expected)| (sum / expected - 1.0).abs() < 1e-3);
    (seconds, converges(n, &residuals) && sums_agree && grids.0.as_slice() == expected)
}

pub fn measure_rayon(n: usize, steps: usize) -> Outcome {
    let shape = [n, n, 2 * n];
    let (problem, initial) = (Problem::new(shape), initial_pressure(shape));
    let (seconds, residuals) = time_solves(
        &mut (initial.to_vec(), initial.to_vec()),
        |(p, _)| p.copy_from_slice(initial.as_slice()),
        |(p, next)| himeno_rayon::solve(&problem, p, next, steps),
    );
    (seconds, converges(n, &residuals))
}
