//! Routines, callees and types that the suite uses from another crate.
#![forbid(unsafe_code)]

use accrt::Float;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq, accrt::Value)]
pub struct Vector<T> {
    pub x: T,
    pub y: T,
    z: T,
}

#[accrt::routine]
impl<T: Float> Vector<T> {
    pub fn new(x: T, y: T, z: T) -> Self {
        Vector { x, y, z }
    }

    pub fn dot(&self, other: Self) -> T {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    /// Named as a standard method is.
    pub fn abs(self) -> T {
        self.dot(self).sqrt()
    }

    pub fn normalise(&mut self) {
        *self = *self / self.abs();
    }
}

#[accrt::routine]
impl<T: Float> Add for Vector<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self::new(self.x + other.x, self.y + other.y, self.z + other.z)
    }
}

#[accrt::routine]
impl<T: Float> Sub<&Vector<T>> for &Vector<T> {
    type Output = Vector<T>;

    fn sub(self, other: &Vector<T>) -> Vector<T> {
        *self + -*other
    }
}

#[accrt::routine]
impl<T: Float> Neg for Vector<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Vector { x: -self.x, y: -self.y, z: -self.z }
    }
}

#[accrt::routine]
impl<T: Float> Div<T> for Vector<T> {
    type Output = Self;

    fn div(self, divisor: T) -> Self {
        Self::new(self.x / divisor, self.y / divisor, self.z / divisor)
    }
}

#[accrt::routine]
impl Mul<Vector<f64>> for f64 {
    type Output = Vector<f64>;

    fn mul(self, vector: Vector<f64>) -> Vector<f64> {
        Vector::new(self * vector.x, self * vector.y, self * vector.z)
    }
}

#[accrt::routine]
impl<T: Float> AddAssign for Vector<T> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

pub mod polynomials {
    const LEAST: f64 = -1e3;

    #[accrt::routine]
    fn step<T: accrt::Float>(total: T, x: T, coefficient: T) -> T {
        (total * x + coefficient).max(T::from_f64(LEAST))
    }

    #[accrt::routine]
    pub fn horner<T: accrt::Float, const N: usize>(coefficients: &[T; N], x: T) -> T {
        assert!(x.is_finite(), "cannot evaluate at {x}");
        (0..N).rev().fold(T::ZERO, |total, at| step(total, x, coefficients[at]))
    }
}

#[accrt::offload(callee)]
pub fn negate<T: Float>(values: &mut [T]) {
    #[acc(parallel loop)]
    for i in 0..values.len() {
        values[i] = -values[i];
    }
}

/// A dependency of accrt's that compared numbers with a type of its own would keep this from compiling.
pub fn adds_up(values: &[f64], total: f64) -> bool {
    total == values.iter().sum() && values.len() != Default::default()
}
