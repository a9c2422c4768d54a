//! Integers that are the same in every iteration of a launch.

use super::LaunchValues;
use super::affine::Polynomial;
use crate::ir::{ExprId, ExprKind};
use crate::operations::Operation;
use crate::{Bits, TypedKernel};

#[derive(Debug)]
pub(super) enum Uniform {
    /// By position among the kernel's scalars.
    Scalar(usize),
    Constant(ExprId),
    /// The first value of a parallel loop.
    First(usize),
    Step(usize),
    /// A cast, or an operation that polynomials lack, applied to earlier uniforms.
    Derived(ExprId, Vec<Polynomial>),
}

type Arithmetic = fn(i128, i128) -> Option<i128>;

/// The exact meaning of the binary operations that are followed. The result is then wrapped to its type.
fn arithmetic(operation: Operation) -> Option<Arithmetic> {
    Some(match operation.name() {
        "div" => i128::checked_div,
        "rem" => i128::checked_rem,
        "div_euclid" => i128::checked_div_euclid,
        "rem_euclid" => i128::checked_rem_euclid,
        "div_ceil" => |left, right| left.checked_add(right - 1)?.checked_div(right),
        "min" => |left, right| Some(left.min(right)),
        "max" => |left, right| Some(left.max(right)),
        "pow" => |left, right| left.checked_pow(right.try_into().ok()?),
        "shl" => |left, right| left.checked_shl(right.try_into().ok()?),
        "shr" => |left, right| left.checked_shr(right.try_into().ok()?),
        "bit_and" => |left, right| Some(left & right),
        "bit_or" => |left, right| Some(left | right),
        "bit_xor" => |left, right| Some(left ^ right),
        _ => return None,
    })
}

pub(super) fn is_followed(operation: Operation) -> bool {
    arithmetic(operation).is_some()
}

/// The value of each uniform, or `None` where it is not a whole number that can be followed.
pub(super) fn evaluate(kernel: &TypedKernel, values: &LaunchValues) -> Vec<Option<i128>> {
    let mut known = Vec::with_capacity(kernel.accesses.uniforms.len());
    for uniform in &kernel.accesses.uniforms {
        known.push(match uniform {
            Uniform::Scalar(at) => kernel.variable_type(kernel.ir.scalars[*at]).integer(values.scalars[*at]),
            Uniform::Constant(id) => kernel.constant(*id).and_then(|bits| kernel.type_of(*id).integer(bits)),
            Uniform::First(at) => kernel.variable_type(kernel.ir.loops[*at].variable).integer(values.loops[*at].first),
            Uniform::Step(at) => Some(values.loops[*at].step),
            Uniform::Derived(id, operands) => derive(kernel, *id, operands, &known),
        });
    }
    known
}

fn derive(kernel: &TypedKernel, id: ExprId, operands: &[Polynomial], known: &[Option<i128>]) -> Option<i128> {
    let operand = |at: usize, expr: ExprId| kernel.type_of(expr).integer(operands[at].evaluate(known)? as Bits);
    let ty = kernel.type_of(id);
    let exact = match &kernel.ir[id].kind {
        ExprKind::Cast(value, _) => operand(0, *value)?,
        ExprKind::Apply(operation, exprs) => {
            let (left, mut right) = (operand(0, exprs[0])?, operand(1, exprs[1])?);
            if matches!(operation.name(), "shl" | "shr") {
                right &= i128::from(ty.width() - 1);
            }
            arithmetic(*operation)?(left, right)?
        }
        _ => unreachable!("only casts and operations are derived"),
    };
    ty.integer(exact as Bits)
}
