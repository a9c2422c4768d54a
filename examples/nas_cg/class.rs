//! The benchmark's sizes.

use clap::ValueEnum;

#[derive(Clone, Copy, ValueEnum)]
pub enum Class {
    S,
    W,
    A,
    B,
}

pub struct Problem {
    pub n: usize,
    pub nonzeros: usize,
    pub iterations: usize,
    pub shift: f64,
    /// The eigenvalue that NASA gives.
    pub published: f64,
}

impl Class {
    pub fn problem(self) -> Problem {
        let (n, nonzeros, iterations, shift, published) = match self {
            Class::S => (1_400, 7, 15, 10.0, 8.5971775078648),
            Class::W => (7_000, 8, 15, 12.0, 10.362595087124),
            Class::A => (14_000, 11, 15, 20.0, 17.130235054029),
            Class::B => (75_000, 13, 75, 60.0, 22.712745482631),
        };
        Problem { n, nonzeros, iterations, shift, published }
    }
}
