//! Himeno's steps by hand: one rayon loop for each of the example's, over rows that vectorise.

use super::himeno::solver::{Grid, OMEGA, Problem};
use rayon::prelude::*;

const LANES: usize = 16;

/// Returns the sum of the squared residuals before each step.
pub fn solve(problem: &Problem, p: &mut [f32], next: &mut [f32], steps: usize) -> Vec<f32> {
    let [ni, nj, nk] = problem.fluid.shape();
    let step = |_| {
        let planes = next.par_chunks_mut(nj * nk).enumerate().take(ni - 1).skip(1);
        let squares: f64 = planes.map(|(i, plane)| relax_plane(problem, p, i, plane)).sum();
        p.par_chunks_mut(nj * nk).zip(next.par_chunks(nj * nk)).take(ni - 1).skip(1).for_each(|(to, from)| {
            (1..nj - 1)
                .map(|j| j * nk + 1..(j + 1) * nk - 1)
                .for_each(|row| to[row.clone()].copy_from_slice(&from[row]));
        });
        squares as f32
    };
    (0..steps).map(step).collect()
}

fn relax_plane(problem: &Problem, p: &[f32], i: usize, next: &mut [f32]) -> f64 {
    let [_, nj, nk] = problem.fluid.shape();
    // A sum inside the row's loop would keep it from vectorising. The padding stays zero.
    let mut residuals = vec![0.0; (nk - 2).next_multiple_of(LANES)];
    let mut squares = 0.0;
    for j in 1..nj - 1 {
        relax_row(problem, p, (i * nj + j) * nk + 1, &mut next[j * nk + 1..][..nk - 2], &mut residuals);
        let mut lanes = [0.0; LANES];
        for chunk in residuals.as_chunks::<LANES>().0 {
            (0..LANES).for_each(|lane| lanes[lane] += chunk[lane] * chunk[lane]);
        }
        squares += f64::from(lanes.iter().sum::<f32>());
    }
    squares
}

/// Kept apart, so that the compiler knows that the outputs overlap no input.
#[inline(never)]
fn relax_row<'a>(problem: &'a Problem, p: &[f32], start: usize, next: &mut [f32], residuals: &mut [f32]) {
    let ([_, nj, nk], len) = (problem.fluid.shape(), next.len());
    let row = |grid: &'a Grid| &grid.as_slice()[start..][..len];
    let rows = |[a, b, c]: &'a [Grid; 3]| [row(a), row(b), row(c)];
    let (ahead, behind, across) = (rows(&problem.ahead), rows(&problem.behind), rows(&problem.across));
    let (inverse_diagonal, source, fluid) = (row(&problem.inverse_diagonal), row(&problem.source), row(&problem.fluid));
    // Each starts one point early, so that `k + 1` is level with `k` of the others.
    let around = |middle: usize| {
        [&p[middle - nk - 1..][..len + 2], &p[middle - 1..][..len + 2], &p[middle + nk - 1..][..len + 2]]
    };
    let (below, level, above) = (around(start - nj * nk), around(start), around(start + nj * nk));
    let residuals = &mut residuals[..len];
    for k in 0..len {
        let sum = ahead[0][k] * above[1][k + 1]
            + ahead[1][k] * level[2][k + 1]
            + ahead[2][k] * level[1][k + 2]
            + across[0][k] * (above[2][k + 1] - above[0][k + 1] - below[2][k + 1] + below[0][k + 1])
            + across[1][k] * (level[2][k + 2] - level[0][k + 2] - level[2][k] + level[0][k])
            + across[2][k] * (above[1][k + 2] - below[1][k + 2] - above[1][k] + below[1][k])
            + behind[0][k] * below[1][k + 1]
            + behind[1][k] * level[0][k + 1]
            + behind[2][k] * level[1][k]
            + source[k];
        residuals[k] = (sum * inverse_diagonal[k] - level[1][k + 1]) * fluid[k];
        next[k] = level[1][k + 1] + OMEGA * residuals[k];
    }
}
