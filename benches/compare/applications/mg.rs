//! The `nas_mg` example, against its published residual.

#[path = "../../../examples/nas_mg/class.rs"]
mod class;
#[path = "../../../examples/nas_mg/solver.rs"]
mod solver;

use super::{Outcome, nas_random, time_solves};
use accrt::Array;
pub use class::Class;

#[accrt::offload]
fn clear(grid: &mut Array<f64, 3>) {
    let [nk, nj, ni] = grid.shape();
    #[acc(parallel loop collapse(3))]
    for k in 0..nk {
        for j in 0..nj {
            for i in 0..ni {
                grid[[k, j, i]] = 0.0;
            }
        }
    }
}

pub fn measure(class: Class) -> Outcome {
    let (n, published) = class.side_and_residual();
    let (seconds, residual) = time_solves(
        &mut solver::levels(n),
        |(finest, _)| clear(&mut finest.solution),
        |(finest, coarser)| solver::solve(finest, coarser),
    );
    (seconds, (residual / published - 1.0).abs() < 1e-8)
}
