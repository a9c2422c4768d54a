//! The `lattice_boltzmann` example and its rayon twin, in a channel with a row of posts along its middle.
//!
//! The flow repeats from post to post, so a channel with one post gives every cell's populations, bit for bit.

#[allow(dead_code, reason = "the populations are checked, not the velocities")]
#[path = "../../../examples/lattice_boltzmann/channel.rs"]
pub mod channel;

use super::boltzmann_rayon::Lattice;
use super::{Outcome, time_solves};
use accrt::Array;
use channel::{Channel, equilibrium};
use rayon::prelude::*;

const VISCOSITY: f64 = 0.1;
const FORCE: f64 = 1e-6;
const SPEED: f64 = 0.05;
/// Cells from one post to the next.
const PERIOD: usize = 16;

fn with_posts(ny: usize, nx: usize) -> Channel {
    let post = |x: f64, y: f64| (y - (ny / 2) as f64).abs() < 4.0 && x % (PERIOD as f64) < 4.0;
    Channel::new([ny, nx], VISCOSITY, FORCE, SPEED, post)
}

#[accrt::offload]
fn reset(populations: &mut Array<f64, 3>) {
    let [_, ny, nx] = populations.shape();
    #[acc(parallel loop collapse(3))]
    for q in 0..9 {
        for y in 0..ny {
            for x in 0..nx {
                populations[[q, y, x]] = equilibrium(q, 1.0, [SPEED, 0.0]);
            }
        }
    }
}

/// Whether each fluid cell of an `n` by `n` channel equals its like in a channel with one post.
fn repeats(wide: &[f64], narrow: &[f64], n: usize) -> bool {
    let solid = with_posts(n, PERIOD).solid.to_vec();
    wide.par_chunks(n).zip(narrow.par_chunks(PERIOD)).enumerate().all(|(row, (wide, narrow))| {
        (0..n).all(|x| solid[row % n * PERIOD + x % PERIOD] || wide[x] == narrow[x % PERIOD])
    })
}

pub fn measure(n: usize, steps: usize) -> Outcome {
    let mut channel = with_posts(n, n);
    let (seconds, ()) = time_solves(
        &mut channel,
        |channel| reset(&mut channel.populations),
        |channel| (0..steps).for_each(|_| channel.step()),
    );
    let mut narrow = Lattice::new(&with_posts(n, PERIOD), VISCOSITY, FORCE);
    (0..steps).for_each(|_| narrow.step());
    (seconds, repeats(channel.populations.as_slice(), &narrow.populations, n))
}

pub fn measure_rayon(n: usize, steps: usize) -> Outcome {
    let initial = with_posts(n, n);
    let mut lattice = Lattice::new(&initial, VISCOSITY, FORCE);
    let (seconds, ()) = time_solves(
        &mut lattice,
        |lattice| lattice.populations.copy_from_slice(initial.populations.as_slice()),
        |lattice| (0..steps).for_each(|_| lattice.step()),
    );
    let mut narrow = with_posts(n, PERIOD);
    (0..steps).for_each(|_| narrow.step());
    (seconds, repeats(&lattice.populations, narrow.populations.as_slice(), n))
}
