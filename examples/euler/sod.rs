//! The exact solution of Sod's shock tube: a rarefaction, a contact and a shock.

use crate::gas::GAMMA;

/// Density and pressure on each side of the diaphragm.
pub const DENSE: (f64, f64) = (1.0, 1.0);
pub const THIN: (f64, f64) = (0.125, 0.1);

/// The density at a distance from the diaphragm of `speed` times the time.
pub fn density(speed: f64) -> f64 {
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
