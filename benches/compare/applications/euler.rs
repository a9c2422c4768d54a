//! The first steps of the `euler` example's shock tube, against its exact solution.

#[path = "../../../examples/euler/gas.rs"]
mod gas;
#[path = "../../../examples/euler/sod.rs"]
mod sod;
#[path = "../../../examples/euler/solver.rs"]
mod solver;

use super::{Outcome, time_solves};
use accrt::Array;
use gas::Gas;

#[accrt::offload]
fn copy(from: &Array<Gas, 2>, to: &mut Array<Gas, 2>) {
    let [nj, ni] = from.shape();
    #[acc(parallel loop collapse(2))]
    for j in 0..nj {
        for i in 0..ni {
            to[[j, i]] = from[[j, i]];
        }
    }
}

pub fn measure(n: usize, steps: usize) -> Outcome {
    let mut solver = sod::tube(n, 0);
    let initial = solver.cells.clone();
    let (seconds, time) = time_solves(
        &mut solver,
        |solver| copy(&initial, &mut solver.cells),
        |solver| (0..steps).map(|_| solver.step(f64::INFINITY)).sum(),
    );
    (seconds, sod::mean_error(&solver, 0, time) < sod::tolerance(n, time))
}
