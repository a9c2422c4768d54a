//! The benchmark's coefficients, and its Jacobi step.

use accrt::Array;

pub type Grid = Array<f32, 3>;

pub const OMEGA: f32 = 0.8;

/// The original's third residual at 64×64×128, with its sum taken in `f64`. A sequential sum in `f32` is 0.25% lower.
pub const THIRD_RESIDUAL: f32 = 3.296794e-3;

pub struct Problem {
    /// Of the next point along each axis.
    pub ahead: [Grid; 3],
    /// Of the point before.
    pub behind: [Grid; 3],
    /// Of the mixed derivatives.
    pub across: [Grid; 3],
    pub inverse_diagonal: Grid,
    pub source: Grid,
    /// 1 in the fluid, 0 in a solid.
    pub fluid: Grid,
}

impl Problem {
    pub fn new(shape: [usize; 3]) -> Problem {
        let filled = |value| Grid::from_fn(shape, |_| value);
        Problem {
            ahead: [1.0; 3].map(filled),
            behind: [1.0; 3].map(filled),
            across: [0.0; 3].map(filled),
            inverse_diagonal: filled(1.0 / 6.0),
            source: filled(0.0),
            fluid: filled(1.0),
        }
    }
}

pub fn initial_pressure(shape: [usize; 3]) -> Grid {
    let last = shape[0] - 1;
    Grid::from_fn(shape, |[i, _, _]| (i * i) as f32 / (last * last) as f32)
}

/// Returns the sum of the squared residuals before the step.
#[accrt::offload]
pub fn jacobi(problem: &Problem, p: &mut Grid, next: &mut Grid) -> f32 {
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
