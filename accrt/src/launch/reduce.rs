//! Starts and merges the partial results of reductions.

use crate::Value;
use accrt_kernels::ir::ReductionOperator::{self, *};
use accrt_kernels::{Bits, Type, TypedKernel};

/// Replaces each variable's value by what its partial results start from. Where meeting a value twice changes
/// nothing, that is the value itself, which also gives a NaN the effect that it has in the plain loop.
pub(super) fn turn_into_seeds(kernel: &TypedKernel, values: &mut [Bits]) {
    for (value, reduction) in values.iter_mut().zip(&kernel.ir.reductions) {
        *value = match (reduction.operator, kernel.variable_type(reduction.variable)) {
            (Sum, Type::F32) => (-0.0_f32).__to_bits(),
            (Sum, Type::F64) => (-0.0_f64).__to_bits(),
            (Product, Type::F32) => 1.0_f32.__to_bits(),
            (Product, Type::F64) => 1.0_f64.__to_bits(),
            (Sum | BitXor, _) => 0,
            (Product, _) => 1,
            (Max | Min | BitAnd | BitOr | All | Any, _) => *value,
        };
    }
}

macro_rules! float {
    ($ty:ty, $operator:expr, $a:expr, $b:expr) => {{
        let (a, b) = (<$ty>::__from_bits($a), <$ty>::__from_bits($b));
        let merged = match $operator {
            Sum => a + b,
            Product => a * b,
            Max => a.max(b),
            _ => a.min(b),
        };
        Some(merged.__to_bits())
    }};
}

/// `None` on overflow.
macro_rules! integer {
    ($ty:ty, $operator:expr, $a:expr, $b:expr) => {{
        let (a, b) = (<$ty>::__from_bits($a), <$ty>::__from_bits($b));
        let merged = match $operator {
            Sum => a.checked_add(b),
            Product => a.checked_mul(b),
            Max => Some(a.max(b)),
            _ => Some(a.min(b)),
        };
        merged.map(Value::__to_bits)
    }};
}

fn checked(operator: ReductionOperator, ty: Type, a: Bits, b: Bits) -> Option<Bits> {
    match (operator, ty) {
        (BitAnd | All, _) => Some(a & b),
        (BitOr | Any, _) => Some(a | b),
        (BitXor, _) => Some(a ^ b),
        (_, Type::F32) => float!(f32, operator, a, b),
        (_, Type::F64) => float!(f64, operator, a, b),
        (_, Type::U128) => integer!(u128, operator, a, b),
        _ => {
            let merged = integer!(i128, operator, ty.integer(a)? as Bits, ty.integer(b)? as Bits)?;
            (ty.integer(merged) == Some(merged as i128)).then_some(merged)
        }
    }
}

/// Merges `partials` into `totals`.
#[track_caller]
pub(crate) fn merge(kernel: &TypedKernel, totals: &mut [Bits], partials: &[Bits]) {
    for ((total, &partial), reduction) in totals.iter_mut().zip(partials).zip(&kernel.ir.reductions) {
        let must_fit = kernel.overflow_checks && !reduction.wrapping;
        *total = match checked(reduction.operator, kernel.variable_type(reduction.variable), *total, partial) {
            Some(merged) => merged,
            None if reduction.operator == Sum && must_fit => panic!("attempt to add with overflow"),
            None if reduction.operator == Sum => total.wrapping_add(partial),
            None if must_fit => panic!("attempt to multiply with overflow"),
            None => total.wrapping_mul(partial),
        };
    }
}
