//! The lattice Boltzmann step by hand: one rayon loop over rows, each streamed into a buffer and collided from there.

use super::boltzmann::channel::{Channel, DIRECTIONS, OPPOSITE, WEIGHTS};
use rayon::prelude::*;
use std::array::from_fn;

/// Cells that are streamed at a time, few enough to stay in the first cache.
const STRETCH: usize = 128;

pub struct Lattice {
    /// Indexed by direction, row and column. Those of solid cells mean nothing.
    pub populations: Vec<f64>,
    next: Vec<f64>,
    solid: Vec<bool>,
    shape: [usize; 2],
    rate: f64,
    force: f64,
}

impl Lattice {
    pub fn new(initial: &Channel, viscosity: f64, force: f64) -> Lattice {
        let (populations, solid, shape) = (initial.populations.to_vec(), initial.solid.to_vec(), initial.solid.shape());
        Lattice { next: populations.clone(), populations, solid, shape, rate: 1.0 / (3.0 * viscosity + 0.5), force }
    }

    pub fn step(&mut self) {
        let ([ny, nx], mut next) = (self.shape, std::mem::take(&mut self.next));
        let mut planes = next.chunks_mut(ny * nx).map(|plane| plane.chunks_mut(nx));
        let mut planes: [_; 9] = from_fn(|_| planes.next().unwrap());
        let rows = Vec::from_iter((0..ny).map(|_| planes.each_mut().map(|plane| plane.next().unwrap())));
        rows.into_par_iter().enumerate().take(ny - 1).skip(1).for_each(|(y, row)| self.update_row(y, row));
        self.next = std::mem::replace(&mut self.populations, next);
    }

    fn update_row(&self, y: usize, mut row: [&mut [f64]; 9]) {
        let (nx, mut buffer) = (self.shape[1], [[0.0; STRETCH]; 9]);
        for start in (0..nx).step_by(STRETCH) {
            let len = STRETCH.min(nx - start);
            buffer.iter_mut().enumerate().for_each(|(q, arriving)| self.stream(q, y, start, &mut arriving[..len]));
            collide(&mut buffer, len, self.rate, self.force);
            row.iter_mut().zip(&buffer).for_each(|(row, leaving)| row[start..][..len].copy_from_slice(&leaving[..len]));
        }
    }

    /// Gathers what arrives along direction `q` in the cells of row `y` from `start` on.
    fn stream(&self, q: usize, y: usize, start: usize, arriving: &mut [f64]) {
        let ([ny, nx], [dx, dy], len) = (self.shape, DIRECTIONS[q], arriving.len());
        let (from_y, from_x) = (y.wrapping_add_signed(-dy), (start + nx).wrapping_add_signed(-dx) % nx);
        let (from, solid) = (&self.populations[(q * ny + from_y) * nx..][..nx], &self.solid[from_y * nx..][..nx]);
        let bounced = &self.populations[(OPPOSITE[q] * ny + y) * nx + start..][..len];
        let before_wrap = len.min(nx - from_x);
        for (cells, from_x) in [(0..before_wrap, from_x), (before_wrap..len, 0)] {
            let (arriving, solid) = (&mut arriving[cells.clone()], &solid[from_x..][..cells.len()]);
            arriving.copy_from_slice(&from[from_x..][..cells.len()]);
            // A fold vectorises where `any` does not.
            if solid.iter().fold(false, |any, solid| any | solid) {
                let cells = arriving.iter_mut().zip(&bounced[cells]).zip(solid);
                cells.filter(|(_, solid)| **solid).for_each(|((arriving, bounced), _)| *arriving = *bounced);
            }
        }
    }
}

#[allow(clippy::needless_range_loop, reason = "the directions index several tables")]
fn collide(cells: &mut [[f64; STRETCH]; 9], len: usize, rate: f64, force: f64) {
    for x in 0..len.min(STRETCH) {
        let (mut density, mut u, mut v) = (-0.0, -0.0, -0.0);
        for q in 0..9 {
            density += cells[q][x];
            u += DIRECTIONS[q][0] as f64 * cells[q][x];
            v += DIRECTIONS[q][1] as f64 * cells[q][x];
        }
        let (u, v) = (u / density, v / density);
        for q in 0..9 {
            let (dx, dy) = (DIRECTIONS[q][0] as f64, DIRECTIONS[q][1] as f64);
            let along = dx * u + dy * v;
            let equilibrium = WEIGHTS[q] * density * (1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (u * u + v * v));
            cells[q][x] = cells[q][x] + rate * (equilibrium - cells[q][x]) + 3.0 * WEIGHTS[q] * dx * force;
        }
    }
}
