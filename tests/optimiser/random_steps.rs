//! Random time steps of loops, swaps and copies, with the host looking and writing in between.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` give a longer or another search.

use crate::{contents, fields, with};
use accrt::{Array, Pass};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

const ARRAYS: usize = 3;

type Field = Array<f64, 3>;

#[derive(Clone, Copy, Debug)]
enum Action {
    Star,
    Skew,
    Accumulate,
    CopyInterior,
    CopyAll,
    Walls,
    Swap,
}

#[derive(Clone, Debug)]
struct Program {
    shape: [usize; 3],
    /// Each with its source and its target.
    step: Vec<(Action, usize, usize)>,
    steps: usize,
    /// After these actions, the host reads an array, or else writes to it.
    visits: Vec<(usize, usize, bool)>,
}

twins! {
    fn act(action: Action, from: &mut Field, to: &mut Field, time: f64) {
        let [nz, ny, nx] = to.shape();
        match action {
            Action::Star => {
                #[acc(parallel loop collapse(3))]
                for k in 1..nz - 1 {
                    for j in 1..ny - 1 {
                        for i in 1..nx - 1 {
                            let across = from[[k, j, i - 1]] - from[[k, j + 1, i]] + from[[k, j - 1, i]];
                            to[[k, j, i]] = 0.2 * (across + from[[k - 1, j, i]] + from[[k + 1, j, i]]) + time;
                        }
                    }
                }
            }
            Action::Skew => {
                #[acc(parallel loop collapse(3))]
                for k in 0..nz - 2 {
                    for j in 1..ny {
                        for i in 0..nx - 1 {
                            to[[k, j, i]] = 0.5 * (to[[k, j, i]] - from[[k + 2, j - 1, i + 1]]);
                        }
                    }
                }
            }
            Action::Accumulate => {
                #[acc(parallel loop collapse(3))]
                for k in 1..nz - 1 {
                    for j in 1..ny - 1 {
                        for i in 1..nx - 1 {
                            to[[k, j, i]] += 0.25 * from[[k, j, i]];
                        }
                    }
                }
            }
            Action::CopyInterior | Action::CopyAll => {
                let margin = usize::from(matches!(action, Action::CopyInterior));
                #[acc(parallel loop collapse(3))]
                for k in margin..nz - margin {
                    for j in margin..ny - margin {
                        for i in margin..nx - margin {
                            to[[k, j, i]] = from[[k, j, i]];
                        }
                    }
                }
            }
            Action::Walls => {
                #[acc(parallel loop collapse(2))]
                for k in 0..nz {
                    for j in 1..ny {
                        to[[k, j, 0]] = to[[k, j, 1]] + time;
                        to[[k, j, nx - 1]] = from[[k, j - 1, nx - 2]];
                    }
                }
            }
            Action::Swap => std::mem::swap(from, to),
        }
    }
}

impl Program {
    /// Gives all that the host saw.
    fn run(&self, act: fn(Action, &mut Field, &mut Field, f64)) -> Vec<Vec<f64>> {
        let mut arrays = fields::<ARRAYS>(self.shape.iter().product()).map(|field| field.reshape(self.shape));
        let mut seen = Vec::new();
        for (at, (action, from, to)) in self.step.iter().cycle().take(self.steps * self.step.len()).enumerate() {
            let [from, to] = arrays.get_disjoint_mut([*from, *to]).unwrap();
            act(*action, from, to, at as f64);
            for (_, array, reads) in self.visits.iter().filter(|visit| visit.0 == at) {
                if *reads { seen.push(arrays[*array].to_vec()) } else { arrays[*array][[1, 1, 0]] = 7.0 }
            }
        }
        seen.extend(contents(arrays));
        seen
    }
}

fn programs() -> impl Strategy<Value = Program> {
    use Action::*;
    let action = prop::sample::select(vec![Star, Star, Skew, Accumulate, CopyInterior, CopyAll, Walls, Swap]);
    let applied = (action, 0..ARRAYS, 1..ARRAYS).prop_map(|(action, from, on)| (action, from, (from + on) % ARRAYS));
    let visits = prop::collection::vec((0..120_usize, 0..ARRAYS, any::<bool>()), 0..4);
    ([3..12_usize, 3..45, 3..80], prop::collection::vec(applied, 2..6), 20..50_usize, visits)
        .prop_map(|(shape, step, steps, visits)| Program { shape, step, steps, visits })
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn every_array_is_as_the_plain_program_leaves_it() {
    let mut config = ProptestConfig { failure_persistence: None, max_shrink_iters: 20, ..ProptestConfig::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        (config.cases, config.rng_seed) = (10, RngSeed::Fixed(1));
    }
    let blocked = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(&programs(), |program| {
        let expected = program.run(act::plain);
        for passes in [&[][..], &[Pass::Copies, Pass::Fusion, Pass::Replay], Pass::ALL] {
            let stats = with(passes, || crate::oracle::assert_identical(&program.run(act), &expected));
            blocked.set(blocked.get() + stats.blocked);
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(blocked.get() > 0);
}
