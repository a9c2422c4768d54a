//! The grids, and the V-cycle over them.

use super::nas_random::Random;
use accrt::Array;

/// Points `1..=n` along each axis, between ghost points that repeat the far side.
type Grid = Array<f64, 3>;

/// For the centre, the faces, the edges and the corners of a cube of 27 points.
type Weights = [f64; 4];

const OPERATOR: Weights = [-8.0 / 3.0, 0.0, 1.0 / 6.0, 1.0 / 12.0];
const SMOOTHER: Weights = [-3.0 / 8.0, 1.0 / 32.0, -1.0 / 64.0, 0.0];
const RESTRICTION: Weights = [1.0 / 2.0, 1.0 / 4.0, 1.0 / 8.0, 1.0 / 16.0];
const CYCLES: usize = 4;
const CHARGES: usize = 10;

#[accrt::routine]
fn weighted(weights: Weights, a: &Grid, k: usize, j: usize, i: usize) -> f64 {
    let mut sums = [0.0; 4];
    for z in 0..3 {
        for y in 0..3 {
            for x in 0..3 {
                let distance = usize::from(z != 1) + usize::from(y != 1) + usize::from(x != 1);
                sums[distance] += a[[k + z - 1, j + y - 1, i + x - 1]];
            }
        }
    }
    weights.iter().zip(sums).map(|(weight, sum)| weight * sum).sum()
}

#[accrt::offload]
fn fill_ghosts(a: &mut Grid, n: usize) {
    #[acc(parallel loop collapse(2))]
    for k in 1..=n {
        for j in 1..=n {
            a[[k, j, 0]] = a[[k, j, n]];
            a[[k, j, n + 1]] = a[[k, j, 1]];
        }
    }
    #[acc(parallel loop collapse(2))]
    for k in 1..=n {
        for i in 0..n + 2 {
            a[[k, 0, i]] = a[[k, n, i]];
            a[[k, n + 1, i]] = a[[k, 1, i]];
        }
    }
    #[acc(parallel loop collapse(2))]
    for j in 0..n + 2 {
        for i in 0..n + 2 {
            a[[0, j, i]] = a[[n, j, i]];
            a[[n + 1, j, i]] = a[[1, j, i]];
        }
    }
}

pub struct Level {
    n: usize,
    source: Grid,
    pub solution: Grid,
    residual: Grid,
}

#[accrt::offload]
impl Level {
    fn new(n: usize) -> Level {
        let grid = || Array::zeros([n + 2; 3]);
        Level { n, source: grid(), solution: grid(), residual: grid() }
    }

    fn update_residual(&mut self) {
        let n = self.n;
        #[acc(parallel loop collapse(3))]
        for k in 1..=n {
            for j in 1..=n {
                for i in 1..=n {
                    self.residual[[k, j, i]] = self.source[[k, j, i]] - weighted(OPERATOR, &self.solution, k, j, i);
                }
            }
        }
        fill_ghosts(&mut self.residual, n);
    }

    fn smooth(&mut self) {
        let n = self.n;
        #[acc(parallel loop collapse(3))]
        for k in 1..=n {
            for j in 1..=n {
                for i in 1..=n {
                    self.solution[[k, j, i]] += weighted(SMOOTHER, &self.residual, k, j, i);
                }
            }
        }
        fill_ghosts(&mut self.solution, n);
    }

    /// Starts from zero on the problem whose solution corrects `fine`.
    fn restrict(&mut self, fine: &Level) {
        let n = self.n;
        #[acc(parallel loop collapse(3))]
        for k in 1..=n {
            for j in 1..=n {
                for i in 1..=n {
                    let source = weighted(RESTRICTION, &fine.residual, 2 * k, 2 * j, 2 * i);
                    self.source[[k, j, i]] = source;
                    self.residual[[k, j, i]] = source;
                    self.solution[[k, j, i]] = 0.0;
                }
            }
        }
        fill_ghosts(&mut self.residual, n);
    }

    fn correct(&mut self, coarse: &Level) {
        let n = self.n;
        #[acc(parallel loop collapse(3))]
        for k in 1..=n {
            for j in 1..=n {
                for i in 1..=n {
                    // An even point lies on a coarse one, which is then counted twice.
                    let mut sum = 0.0;
                    for z in [k / 2, k.div_ceil(2)] {
                        for y in [j / 2, j.div_ceil(2)] {
                            sum += coarse.solution[[z, y, i / 2]] + coarse.solution[[z, y, i.div_ceil(2)]];
                        }
                    }
                    self.solution[[k, j, i]] += sum / 8.0;
                }
            }
        }
        fill_ghosts(&mut self.solution, n);
    }

    fn rms_residual(&self) -> f64 {
        let n = self.n;
        let mut sum = 0.0;
        #[acc(parallel loop collapse(3) reduction(+: sum))]
        for k in 1..=n {
            for j in 1..=n {
                for i in 1..=n {
                    sum += self.residual[[k, j, i]].powi(2);
                }
            }
        }
        (sum / n.pow(3) as f64).sqrt()
    }
}

fn v_cycle(level: &mut Level, coarser: &mut [Level]) {
    if let [coarse, rest @ ..] = coarser {
        coarse.restrict(level);
        v_cycle(coarse, rest);
        level.correct(coarse);
        level.update_residual();
    }
    level.smooth();
}

/// Puts a charge of 1 on the points with the largest random numbers, and of -1 on those with the smallest.
fn place_charges(level: &mut Level) {
    let (n, mut random) = (level.n, Random::default());
    let mut draws = Vec::from_iter((0..n.pow(3)).map(|at| (random.draw(), at)));
    for charge in [-1.0, 1.0] {
        let (extremes, ..) = draws.select_nth_unstable_by(CHARGES, |a, b| (charge * b.0).total_cmp(&(charge * a.0)));
        for (_, at) in extremes {
            level.source[[*at / (n * n) + 1, *at / n % n + 1, *at % n + 1]] = charge;
        }
    }
}

/// The finest level, with its charges, and the coarser ones.
pub fn levels(n: usize) -> (Level, Vec<Level>) {
    let mut finest = Level::new(n);
    let coarser = Vec::from_iter((1..n.ilog2()).map(|halvings| Level::new(n >> halvings)));
    place_charges(&mut finest);
    (finest, coarser)
}

/// Returns the residual that is left.
pub fn solve(finest: &mut Level, coarser: &mut [Level]) -> f64 {
    finest.update_residual();
    for _ in 0..CYCLES {
        v_cycle(finest, coarser);
        finest.update_residual();
    }
    finest.rms_residual()
}
