//! Sod's shock tube and its exact solution: a rarefaction, a contact and a shock.

use super::gas::{GAMMA, Gas};
use super::solver::{GHOSTS, Solver};

/// Density and pressure on each side of the diaphragm.
const DENSE: (f64, f64) = (1.0, 1.0);
const THIN: (f64, f64) = (0.125, 0.1);

/// A square of `n` cells a side, with the diaphragm halfway along `axis`.
pub fn tube(n: usize, axis: usize) -> Solver {
    Solver::new(n, |position| {
        let (density, pressure) = if position[axis] < 0.5 { DENSE } else { THIN };
        Gas::at_rest(density, pressure)
    })
}

/// Of the density in a [`tube`] that has run for `time`.
pub fn mean_error(solver: &Solver, axis: usize, time: f64) -> f64 {
    let n = solver.n;
    let exact = Vec::from_iter((0..n).map(|cell| density(((cell as f64 + 0.5) / n as f64 - 0.5) / time)));
    let cells = (0..n).flat_map(|j| (0..n).map(move |i| [i, j]));
    let errors = cells.map(|at| (solver.cells[[at[1] + GHOSTS, at[0] + GHOSTS]].density - exact[at[axis]]).abs());
    errors.sum::<f64>() / (n * n) as f64
}

/// For a scheme of second order the contact smears as the cube root of the cells that it has crossed.
pub fn tolerance(n: usize, time: f64) -> f64 {
    0.427 * (time * n as f64).cbrt() / n as f64
}

/// The density at a distance from the diaphragm of `speed` times the time.
fn density(speed: f64) -> f64 {
    let sound = (GAMMA * DENSE.1 / DENSE.0).sqrt();
    let ratio = (GAMMA - 1.0) / (GAMMA + 1.0);
    let after_fan = |p: f64| 2.0 * sound / (GAMMA - 1.0) * (1.0 - (p / DENSE.1).powf((GAMMA - 1.0) / (2.0 * GAMMA)));
    let after_shock = |p: f64| (p - THIN.1) * ((1.0 - ratio) / (THIN.0 * (p + ratio * THIN.1))).sqrt();

    // Between the waves, the pressure is that at which both leave the gas with one velocity.
    let (mut pressure, mut above) = (THIN.1, DENSE.1);
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = 0.5 * (pressure + above);
        *(if after_shock(middle) < after_fan(middle) { &mut pressure } else { &mut above }) = middle;
    }
    let velocity = after_fan(pressure);
    let shocked = THIN.0 * (pressure + ratio * THIN.1) / (THIN.1 + ratio * pressure);

    if speed < velocity {
        let in_fan = ((1.0 - ratio) * (sound + speed)).clamp(0.0, velocity);
        DENSE.0 * (1.0 - 0.5 * (GAMMA - 1.0) * in_fan / sound).powf(2.0 / (GAMMA - 1.0))
    } else if speed < velocity * shocked / (shocked - THIN.0) {
        shocked
    } else {
        THIN.0
    }
}
