//! The lattice, and its step of streaming and collision.

use accrt::Array;

pub const DIRECTIONS: [[isize; 2]; 9] = [[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]];
pub const OPPOSITE: [usize; 9] = [0, 3, 4, 1, 2, 7, 8, 5, 6];
pub const WEIGHTS: [f64; 9] =
    [4.0 / 9.0, 1.0 / 9.0, 1.0 / 9.0, 1.0 / 9.0, 1.0 / 9.0, 1.0 / 36.0, 1.0 / 36.0, 1.0 / 36.0, 1.0 / 36.0];

#[accrt::routine]
pub fn equilibrium(q: usize, density: f64, [u, v]: [f64; 2]) -> f64 {
    let along = DIRECTIONS[q][0] as f64 * u + DIRECTIONS[q][1] as f64 * v;
    WEIGHTS[q] * density * (1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (u * u + v * v))
}

/// Density and velocity.
#[accrt::routine]
fn moments(populations: [f64; 9]) -> (f64, [f64; 2]) {
    let density: f64 = populations.iter().sum();
    let momentum = |axis: usize| (0..9).map(|q| DIRECTIONS[q][axis] as f64 * populations[q]).sum::<f64>();
    (density, [momentum(0) / density, momentum(1) / density])
}

pub struct Channel {
    /// After collision, indexed by direction, row and column.
    pub populations: Array<f64, 3>,
    next: Array<f64, 3>,
    pub solid: Array<bool, 2>,
    viscosity: f64,
    force: f64,
}

impl Channel {
    pub fn new(
        shape: [usize; 2],
        viscosity: f64,
        force: f64,
        speed: f64,
        obstacle: impl Fn(f64, f64) -> bool,
    ) -> Channel {
        let [ny, nx] = shape;
        Channel {
            populations: Array::from_fn([9, ny, nx], |[q, _, _]| equilibrium(q, 1.0, [speed, 0.0])),
            next: Array::zeros([9, ny, nx]),
            solid: Array::from_fn(shape, |[y, x]| y == 0 || y == ny - 1 || obstacle(x as f64, y as f64)),
            viscosity,
            force,
        }
    }

    #[accrt::offload]
    pub fn step(&mut self) {
        let [ny, nx] = self.solid.shape();
        let rate = 1.0 / (3.0 * self.viscosity + 0.5);
        #[acc(parallel loop collapse(2))]
        for y in 1..ny - 1 {
            for x in 0..nx {
                if self.solid[[y, x]] {
                    continue;
                }
                let arriving: [f64; 9] = std::array::from_fn(|q| {
                    let [dx, dy] = DIRECTIONS[q];
                    let from_x = (x as isize - dx).rem_euclid(nx as isize) as usize;
                    let from_y = (y as isize - dy) as usize;
                    if self.solid[[from_y, from_x]] {
                        self.populations[[OPPOSITE[q], y, x]]
                    } else {
                        self.populations[[q, from_y, from_x]]
                    }
                });
                let (density, velocity) = moments(arriving);
                for q in 0..9 {
                    let push = 3.0 * WEIGHTS[q] * DIRECTIONS[q][0] as f64 * self.force;
                    self.next[[q, y, x]] =
                        arriving[q] + rate * (equilibrium(q, density, velocity) - arriving[q]) + push;
                }
            }
        }
        std::mem::swap(&mut self.populations, &mut self.next);
    }

    /// Halfway through the force's push, which is what the method is accurate for.
    pub fn velocity(&self, y: usize, x: usize) -> [f64; 2] {
        if self.solid[[y, x]] {
            return [0.0; 2];
        }
        let (_, [u, v]) = moments(std::array::from_fn(|q| self.populations[[q, y, x]]));
        [u - 0.5 * self.force, v]
    }
}
