//! Integers that are the same in every iteration of a launch.

use super::affine::Polynomial;
use super::{LaunchValues, TracedKernel};
use crate::ir::{ExprId, ExprKind, Kernel};
use crate::{Bits, arithmetic};

#[derive(Debug)]
pub(super) enum Uniform {
    /// By position among the kernel's scalars.
    Scalar(usize),
    /// The first value of a parallel loop.
    First(usize),
    Step(usize),
    /// A cast, or an operation that polynomials lack, applied to earlier uniforms.
    Derived(ExprId, Vec<Polynomial>),
}

/// The value of each uniform, or `None` where it is not a whole number that can be followed.
pub(super) fn evaluate(kernel: &TracedKernel, values: &LaunchValues) -> Vec<Option<i128>> {
    let ir = &kernel.ir;
    let mut known = Vec::with_capacity(kernel.accesses.uniforms.len());
    for uniform in &kernel.accesses.uniforms {
        known.push(match uniform {
            Uniform::Scalar(at) => ir[ir.scalars[*at]].ty.integer(values.scalars[*at]),
            Uniform::First(at) => ir[ir.loops[*at].variable].ty.integer(values.loops[*at].first),
            Uniform::Step(at) => Some(values.loops[*at].step),
            Uniform::Derived(id, operands) => derive(ir, *id, operands, &known),
        });
    }
    known
}

fn derive(kernel: &Kernel, id: ExprId, operands: &[Polynomial], known: &[Option<i128>]) -> Option<i128> {
    let exprs = kernel[id].kind.children();
    let mut bits = [0; 3];
    for ((bits, operand), expr) in bits.iter_mut().zip(operands).zip(&exprs) {
        *bits = kernel.type_of(*expr).truncate(operand.evaluate(known)? as Bits);
    }
    let (receiver, ty, [a, b, c]) = (kernel.type_of(exprs[0]), kernel.type_of(id), bits);
    ty.integer(match kernel[id].kind {
        ExprKind::Apply(operation, _) => arithmetic::function(operation, receiver, false)?(a, b, c)?,
        _ => arithmetic::cast(a, receiver, ty),
    })
}
