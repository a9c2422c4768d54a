//! The benchmark's sizes.

use clap::ValueEnum;

#[derive(Clone, Copy, ValueEnum)]
pub enum Class {
    S,
    W,
    A,
}

impl Class {
    /// Points along a side, and the final residual that NASA gives.
    pub fn side_and_residual(self) -> (usize, f64) {
        match self {
            Class::S => (32, 5.307707005734e-5),
            Class::W => (128, 6.467329375339e-6),
            Class::A => (256, 2.433365309069e-6),
        }
    }
}
