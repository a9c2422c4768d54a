//! The Himeno benchmark of RIKEN: Jacobi steps for the pressure of an incompressible flow, with a 19-point stencil and
//! a coefficient array for each term. At the default size the third residual is checked against the benchmark's own.

use accrt::Array;
use clap::Parser;

#[derive(Parser)]
struct Arguments {
    /// Points along the two short sides; the long one has twice as many
    #[arg(default_value_t = 64, value_parser = clap::value_parser!(u16).range(3..))]
    size: u16,
    /// Jacobi steps
    #[arg(default_value_t = 50, value_parser = clap::value_parser!(u32).range(3..))]
    steps: u32,
}

type Grid = Array<f32, 3>;

const OMEGA: f32 = 0.8;

/// The original's third residual at 64×64×128, with its sum taken in `f64`. A sequential sum in `f32` is 0.25% lower.
const THIRD_RESIDUAL: f32 = 3.296794e-3;

struct Problem {
    /// Of the next point along each axis.
    ahead: [Grid; 3],
    /// Of the point before.
    behind: [Grid; 3],
    /// Of the mixed derivatives.
    across: [Grid; 3],
    inverse_diagonal: Grid,
    source: Grid,
    /// 1 in the fluid, 0 in a solid.
    fluid: Grid,
}

/// Returns the sum of the squared residuals before the step.
#[accrt::offload]
fn jacobi(problem: &Problem, p: &mut Grid, next: &mut Grid) -> f32 {
    let Problem { ahead, behind, across, inverse_diagonal, source, fluid } = problem;
    let [ni, nj, nk] = p.shape();
    let mut squares = 0.0;
    #[acc(parallel loop collapse(3) reduction(+: squares))]
    for i in 1..ni - 1 {
        for j in 1..nj - 1 {
            for k in 1..nk - 1 {
                let at = [i, j, k];
                let sum = ahead[0][at] * p[[i + 1, j, k]]
                    + ahead[1][at] * p[[i, j + 1, k]]
                    + ahead[2][at] * p[[i, j, k + 1]]
                    + across[0][at]
                        * (p[[i + 1, j + 1, k]] - p[[i + 1, j - 1, k]] - p[[i - 1, j + 1, k]] + p[[i - 1, j - 1, k]])
                    + across[1][at]
                        * (p[[i, j + 1, k + 1]] - p[[i, j - 1, k + 1]] - p[[i, j + 1, k - 1]] + p[[i, j - 1, k - 1]])
                    + across[2][at]
                        * (p[[i + 1, j, k + 1]] - p[[i - 1, j, k + 1]] - p[[i + 1, j, k - 1]] + p[[i - 1, j, k - 1]])
                    + behind[0][at] * p[[i - 1, j, k]]
                    + behind[1][at] * p[[i, j - 1, k]]
                    + behind[2][at] * p[[i, j, k - 1]]
                    + source[at];
                let residual = (sum * inverse_diagonal[at] - p[at]) * fluid[at];
                squares += residual * residual;
                next[at] = p[at] + OMEGA * residual;
            }
        }
    }
    #[acc(parallel loop collapse(3))]
    for i in 1..ni - 1 {
        for j in 1..nj - 1 {
            for k in 1..nk - 1 {
                p[[i, j, k]] = next[[i, j, k]];
            }
        }
    }
    squares
}

fn main() {
    let Arguments { size, steps } = Arguments::parse();
    let n = usize::from(size);
    let shape = [n, n, 2 * n];
    println!("{n}×{n}×{} points on {}", 2 * n, accrt::device_name());
    let filled = |value| Grid::from_fn(shape, |_| value);
    let problem = Problem {
        ahead: [1.0; 3].map(filled),
        behind: [1.0; 3].map(filled),
        across: [0.0; 3].map(filled),
        inverse_diagonal: filled(1.0 / 6.0),
        source: filled(0.0),
        fluid: filled(1.0),
    };
    let mut p = Grid::from_fn(shape, |[i, _, _]| (i * i) as f32 / ((n - 1) * (n - 1)) as f32);
    let mut next = Grid::zeros(shape);

    let (residuals, time) = accrt::time(|| Vec::from_iter((0..steps).map(|_| jacobi(&problem, &mut p, &mut next))));
    let (third, last) = (residuals[2], residuals[residuals.len() - 1]);
    println!("residual {third:e} at step 3 and {last:e} at step {steps}, in {:.3} s", time.as_secs_f64());
    assert!(last < residuals[0], "the steps do not converge");
    if n == 64 {
        assert!((third / THIRD_RESIDUAL - 1.0).abs() < 1e-4, "the third residual should be {THIRD_RESIDUAL:e}");
    }
}
