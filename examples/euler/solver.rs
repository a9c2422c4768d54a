//! The cells of the square, and their step in time.

use super::gas::{Gas, face_flux};
use accrt::Array;

/// Layers of ghost cells on each side.
pub const GHOSTS: usize = 2;
const COURANT: f64 = 0.8;

pub struct Solver {
    pub n: usize,
    pub cells: Array<Gas, 2>,
    /// The cells as they were when the step began.
    start: Array<Gas, 2>,
    /// Into each cell, along x and along y.
    fluxes: [Array<Gas, 2>; 2],
}

#[accrt::offload]
impl Solver {
    pub fn new(n: usize, initial: impl Fn([f64; 2]) -> Gas) -> Solver {
        let shape = [n + 2 * GHOSTS; 2];
        let centre = |cell: usize| (cell as f64 - GHOSTS as f64 + 0.5) / n as f64;
        let cells = Array::from_fn(shape, |[j, i]| initial([centre(i), centre(j)]));
        Solver { n, cells, start: Array::zeros(shape), fluxes: [Array::zeros(shape), Array::zeros(shape)] }
    }

    /// Keeps the cells for the second stage, and returns the longest stable step.
    fn begin_step(&mut self) -> f64 {
        let mut fastest = 0.0_f64;
        #[acc(parallel loop collapse(2) reduction(max: fastest))]
        for j in GHOSTS..self.n + GHOSTS {
            for i in GHOSTS..self.n + GHOSTS {
                let gas = self.cells[[j, i]];
                self.start[[j, i]] = gas;
                fastest = fastest.max(gas.velocity(0).abs() + gas.velocity(1).abs() + 2.0 * gas.sound_speed());
            }
        }
        COURANT / (fastest * self.n as f64)
    }

    /// Lets waves leave.
    fn fill_ghosts(&mut self) {
        let (first, last) = (GHOSTS, self.n + GHOSTS - 1);
        #[acc(parallel loop collapse(2))]
        for along in first..=last {
            for layer in 1..=GHOSTS {
                self.cells[[along, first - layer]] = self.cells[[along, first]];
                self.cells[[along, last + layer]] = self.cells[[along, last]];
                self.cells[[first - layer, along]] = self.cells[[first, along]];
                self.cells[[last + layer, along]] = self.cells[[last, along]];
            }
        }
    }

    fn find_fluxes(&mut self) {
        #[acc(parallel loop collapse(2))]
        for j in GHOSTS..=self.n + GHOSTS {
            for i in GHOSTS..=self.n + GHOSTS {
                self.fluxes[0][[j, i]] = face_flux([i - 2, i - 1, i, i + 1].map(|i| self.cells[[j, i]]), 0);
                self.fluxes[1][[j, i]] = face_flux([j - 2, j - 1, j, j + 1].map(|j| self.cells[[j, i]]), 1);
            }
        }
    }

    /// Takes an Euler step, and mixes the fraction `back` of the step's start into the result.
    fn advance(&mut self, dt: f64, back: f64) {
        let [along_x, along_y] = &self.fluxes;
        #[acc(parallel loop collapse(2))]
        for j in GHOSTS..self.n + GHOSTS {
            for i in GHOSTS..self.n + GHOSTS {
                let inflow = along_x[[j, i]] - along_x[[j, i + 1]] + along_y[[j, i]] - along_y[[j + 1, i]];
                let stepped = self.cells[[j, i]] + inflow * (dt * self.n as f64);
                self.cells[[j, i]] = stepped * (1.0 - back) + self.start[[j, i]] * back;
            }
        }
    }

    /// By Heun's method. Returns the time that it took the gas on by, which is at most `longest`.
    pub fn step(&mut self, longest: f64) -> f64 {
        let dt = self.begin_step().min(longest);
        for back in [0.0, 0.5] {
            self.fill_ghosts();
            self.find_fluxes();
            self.advance(dt, back);
        }
        dt
    }
}
