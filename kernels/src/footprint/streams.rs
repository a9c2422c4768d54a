//! Finds the arrays that a single ascending loop walks through element by element.

use super::affine::{Affine, Polynomial};
use super::uniform::Uniform;
use super::{Access, Accesses};
use crate::ir::{ArrayId, ExprId, Kernel, Storage, Stride};

/// An array of which every iteration `i` uses element `i`, so that neighbouring iterations can share a wide access.
#[derive(Debug)]
pub struct Stream {
    pub array: ArrayId,
    /// Those at `i`. An array that is only read may have others.
    pub accesses: Vec<ExprId>,
    /// The old values matter, because they are read or some iteration may keep its own.
    pub loads: bool,
}

impl Accesses {
    /// The variable of the parallel loop, if there is only one and it counts up.
    pub(super) fn ascending_variable(&self, kernel: &Kernel) -> Option<Affine> {
        let first = self.uniforms.iter().position(|uniform| matches!(uniform, Uniform::First(0)))?;
        let ascends = matches!(kernel.loops.as_slice(), [only] if only.stride == Stride::Up);
        Affine::counter(0).plus(&Polynomial::uniform(first).into()).filter(|_| ascends)
    }

    /// Empty unless every array that is written, other than atomically, is one. They hold where a launch is in bounds.
    pub fn streams(&self, kernel: &Kernel) -> Vec<Stream> {
        let Some(variable) = self.ascending_variable(kernel) else { return Vec::new() };
        let is_own = |Access { index, atomic, .. }: &Access| !atomic && index.form == variable && self.is_exact(index);
        let mut streams = Vec::new();
        for array in kernel.shared_arrays() {
            let is_plain = matches!(kernel[array].storage, Storage::Device { .. }) && kernel[array].scalar.is_some();
            let (own, others): (Vec<_>, Vec<_>) = self.of(array).partition(|access| is_plain && is_own(access));
            let always = || own.iter().filter(|access| access.scope == 0);
            if always().next().is_some() && (others.is_empty() || !kernel[array].written) {
                let is_set_first = own[0].scope == 0 && !own[0].reads;
                let loads =
                    !is_set_first && (own.iter().any(|access| access.reads) || !always().any(|access| access.writes));
                streams.push(Stream { array, accesses: own.iter().map(|access| access.expr).collect(), loads });
            } else if self.of(array).any(|access| access.writes && !access.atomic) {
                return Vec::new();
            }
        }
        streams
    }
}
