//! Finds the arrays that a single ascending loop walks through element by element.

use super::affine::{Affine, Polynomial};
use super::uniform::Uniform;
use super::{Access, Accesses};
use crate::ir::{ArrayId, ExprId, Kernel, Stride};

/// An array of which every iteration `i` uses element `i`, so that neighbouring iterations can share a wide access.
#[derive(Debug)]
pub(crate) struct Stream {
    pub array: ArrayId,
    /// Those at `i`. An array that is only read may have others.
    pub accesses: Vec<ExprId>,
    /// The old values matter, because they are read or some iteration may keep its own.
    pub loads: bool,
}

impl Accesses {
    /// Empty unless every written array is one.
    pub(crate) fn streams(&self, kernel: &Kernel) -> Vec<Stream> {
        let first = self.uniforms.iter().position(|uniform| matches!(uniform, Uniform::First(0)));
        let variable = first.and_then(|first| Affine::counter(0).plus(&Polynomial::uniform(first).into()));
        if !matches!(kernel.loops.as_slice(), [only] if only.stride == Stride::Up) {
            return Vec::new();
        }
        let is_own = |access: &&Access| matches!(access.subscripts.as_deref(), Some([at]) if Some(&at.form) == variable.as_ref());
        let mut streams = Vec::new();
        for array in (0..kernel.arrays.len()).map(ArrayId) {
            let (own, others): (Vec<_>, Vec<_>) =
                self.list.iter().filter(|access| access.array == array).partition(is_own);
            let always = || own.iter().filter(|access| access.scope == 0);
            if always().next().is_some() && (others.is_empty() || !kernel[array].written) {
                let loads = own.iter().any(|access| access.reads) || !always().any(|access| access.writes);
                streams.push(Stream { array, accesses: own.iter().map(|access| access.expr).collect(), loads });
            } else if kernel[array].written {
                return Vec::new();
            }
        }
        streams
    }
}
