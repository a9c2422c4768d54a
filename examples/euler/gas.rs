//! An ideal gas in two dimensions, and its flux across a face.

use std::ops::{Add, Mul, Sub};

pub const GAMMA: f64 = 1.4;

/// What a unit of volume holds, or what crosses a unit of area in a unit of time.
#[derive(Clone, Copy, Default, accrt::Value)]
pub struct Gas {
    pub density: f64,
    pub momentum: [f64; 2],
    pub energy: f64,
}

#[accrt::routine]
impl Gas {
    pub fn at_rest(density: f64, pressure: f64) -> Gas {
        Gas { density, momentum: [0.0; 2], energy: pressure / (GAMMA - 1.0) }
    }

    fn combine(self, other: Gas, by: impl Fn(f64, f64) -> f64) -> Gas {
        Gas {
            density: by(self.density, other.density),
            momentum: [0, 1].map(|axis| by(self.momentum[axis], other.momentum[axis])),
            energy: by(self.energy, other.energy),
        }
    }

    pub fn velocity(self, axis: usize) -> f64 {
        self.momentum[axis] / self.density
    }

    fn pressure(self) -> f64 {
        let [x, y] = self.momentum;
        (GAMMA - 1.0) * (self.energy - 0.5 * (x * x + y * y) / self.density)
    }

    pub fn sound_speed(self) -> f64 {
        (GAMMA * self.pressure() / self.density).sqrt()
    }

    fn flux(self, axis: usize) -> Gas {
        let mut flux = self * self.velocity(axis);
        flux.momentum[axis] += self.pressure();
        flux.energy += self.pressure() * self.velocity(axis);
        flux
    }
}

#[accrt::routine]
impl Add for Gas {
    type Output = Gas;
    fn add(self, other: Gas) -> Gas {
        self.combine(other, |a, b| a + b)
    }
}

#[accrt::routine]
impl Sub for Gas {
    type Output = Gas;
    fn sub(self, other: Gas) -> Gas {
        self.combine(other, |a, b| a - b)
    }
}

#[accrt::routine]
impl Mul<f64> for Gas {
    type Output = Gas;
    fn mul(self, factor: f64) -> Gas {
        self.combine(self, |a, _| a * factor)
    }
}

#[accrt::routine]
fn minmod(a: f64, b: f64) -> f64 {
    if a * b <= 0.0 { 0.0 } else { a.abs().min(b.abs()).copysign(a) }
}

/// The HLL flux between the middle two of four cells in a row, each taken to the face along its limited slope.
#[accrt::routine]
pub fn face_flux([a, b, c, d]: [Gas; 4], axis: usize) -> Gas {
    let left = b + (b - a).combine(c - b, minmod) * 0.5;
    let right = c - (c - b).combine(d - c, minmod) * 0.5;
    let signal = |gas: Gas, sign: f64| gas.velocity(axis) + sign * gas.sound_speed();
    let slowest = signal(left, -1.0).min(signal(right, -1.0)).min(0.0);
    let fastest = signal(left, 1.0).max(signal(right, 1.0)).max(0.0);
    let mixed = left.flux(axis) * fastest - right.flux(axis) * slowest + (right - left) * (slowest * fastest);
    mixed * (fastest - slowest).recip()
}
