//! Symmetric second-order tensors.

use std::ops::{Add, AddAssign, Mul, Sub};

/// In the order xx, yy, zz, yz, zx, xy.
#[derive(Clone, Copy, Debug, Default, PartialEq, accrt::Value)]
pub struct Tensor(pub [f64; 6]);

#[accrt::routine]
impl Tensor {
    pub fn spherical(value: f64) -> Tensor {
        Tensor([value, value, value, 0.0, 0.0, 0.0])
    }

    pub fn trace(self) -> f64 {
        self.0[0] + self.0[1] + self.0[2]
    }

    pub fn deviator(self) -> Tensor {
        self - Tensor::spherical(self.trace() / 3.0)
    }

    /// The double contraction, in which each shear component counts twice.
    pub fn dot(self, other: Tensor) -> f64 {
        let product = |k: usize| self.0[k] * other.0[k];
        (0..3).map(product).sum::<f64>() + 2.0 * (3..6).map(product).sum::<f64>()
    }

    /// The von Mises norm of a deviator.
    pub fn equivalent(self) -> f64 {
        (1.5 * self.dot(self)).sqrt()
    }
}

#[accrt::routine]
impl AddAssign for Tensor {
    fn add_assign(&mut self, other: Tensor) {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            *own += other;
        }
    }
}

#[accrt::routine]
impl Add for Tensor {
    type Output = Tensor;

    fn add(mut self, other: Tensor) -> Tensor {
        self += other;
        self
    }
}

#[accrt::routine]
impl Sub for Tensor {
    type Output = Tensor;

    fn sub(self, other: Tensor) -> Tensor {
        Tensor(std::array::from_fn(|k| self.0[k] - other.0[k]))
    }
}

#[accrt::routine]
impl Mul<Tensor> for f64 {
    type Output = Tensor;

    fn mul(self, tensor: Tensor) -> Tensor {
        Tensor(tensor.0.map(|component| self * component))
    }
}
