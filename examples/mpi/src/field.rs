//! A stack of planes that stays on the device.

use crate::diffusion::stepped;
use accrt::Array;

pub struct Field {
    pub phi: Array<f64>,
    next: Array<f64>,
    n: usize,
}

#[accrt::offload]
impl Field {
    pub fn new(values: Vec<f64>, n: usize) -> Field {
        let (next, phi) = (Array::zeros(values.len()), Array::from(values));
        acc!(enter data copyin(phi) create(zero: next));
        Field { phi, next, n }
    }

    /// The faces keep their values. Every step has the same bounds, so accrt can block them in time.
    pub fn advance(&mut self, steps: usize) {
        let (phi, next, n) = (&mut self.phi, &mut self.next, self.n);
        let planes = phi.len() / (n * n);
        for _ in 0..steps {
            #[acc(parallel loop collapse(3))]
            for k in 1..planes - 1 {
                for j in 1..n - 1 {
                    for i in 1..n - 1 {
                        let at = (k * n + j) * n + i;
                        next[at] = stepped(phi, at, n);
                    }
                }
            }
            #[acc(parallel loop collapse(3))]
            for k in 1..planes - 1 {
                for j in 1..n - 1 {
                    for i in 1..n - 1 {
                        let at = (k * n + j) * n + i;
                        phi[at] = next[at];
                    }
                }
            }
        }
    }
}

/// Copies `len` cells within the device.
#[accrt::offload]
pub fn copy(from: &Array<f64>, from_start: usize, to: &mut Array<f64>, to_start: usize, len: usize) {
    #[acc(parallel loop)]
    for i in 0..len {
        to[to_start + i] = from[from_start + i];
    }
}
