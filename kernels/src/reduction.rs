//! Reductions, as the source states them and as kernels carry them out.

use crate::ir::{ArrayId, VariableId};
use crate::operations::Operation;
use crate::{Bits, Type};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reduction<Variable> {
    pub variable: Variable,
    pub operator: ReductionOperator,
    /// The loop updates it with `wrapping_add` or `wrapping_mul`, so partial results wrap too.
    pub wrapping: bool,
    /// Present if the loop updates it as `if x > s { s = x }`, which ignores a NaN `x` and keeps a NaN `s`.
    pub tie: Option<Tie>,
    /// Set in that same `if`, so they end with the values from the winning iteration, such as its index.
    pub companions: Vec<Variable>,
    /// The element that the result is merged into, on the device. The variable is then only its partial result.
    #[serde(skip)]
    pub target: Option<(ArrayId, VariableId)>,
}

/// Which of several iterations with the best value wins: the first under `>`, the last under `>=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tie {
    First,
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReductionOperator {
    Sum,
    Product,
    Max,
    Min,
    BitAnd,
    BitOr,
    BitXor,
    All,
    Any,
}

impl ReductionOperator {
    pub const ALL: [Self; 9] =
        [Self::Sum, Self::Product, Self::Max, Self::Min, Self::BitAnd, Self::BitOr, Self::BitXor, Self::All, Self::Any];

    /// As written in a `reduction` clause.
    pub fn symbol(self) -> &'static str {
        ["+", "*", "max", "min", "&", "|", "^", "&&", "||"][self as usize]
    }

    pub fn operation(self, wrapping: bool) -> Operation {
        use ReductionOperator::*;
        Operation::named(match self {
            Sum if wrapping => "wrapping_add",
            Product if wrapping => "wrapping_mul",
            Sum => "add",
            Product => "mul",
            Max => "max",
            Min => "min",
            BitAnd | All => "bit_and",
            BitOr | Any => "bit_or",
            BitXor => "bit_xor",
        })
    }

    /// Whether meeting a value twice changes nothing, so that every partial result can start from the variable's own.
    pub fn is_idempotent(self) -> bool {
        !matches!(self, Self::Sum | Self::Product | Self::BitXor)
    }

    /// Whether the result depends on the order in which values are met.
    pub fn is_order_sensitive(self, ty: Type) -> bool {
        ty.is_float() && !self.is_idempotent()
    }

    /// The value that changes no other. For floats that is `-0.0` in a sum, and NaN in `min` and `max`.
    pub fn identity(self, ty: Type) -> Bits {
        let float = |value: f64| if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits().into() };
        let (ones, sign) = (ty.truncate(Bits::MAX), Bits::from(ty.is_signed_integer()) << (ty.width() - 1));
        match self {
            Self::Sum if ty.is_float() => float(-0.0),
            Self::Product if ty.is_float() => float(1.0),
            Self::Max | Self::Min if ty.is_float() => float(f64::NAN),
            Self::Min | Self::BitAnd | Self::All if ty == Type::Bool => 1,
            Self::Sum | Self::BitOr | Self::BitXor | Self::Any => 0,
            Self::Product => 1,
            Self::Max => sign,
            Self::Min => ones ^ sign,
            Self::BitAnd | Self::All => ones,
        }
    }
}

impl<Variable> Reduction<Variable> {
    /// Its variable, and then the companions.
    pub fn members(&self) -> impl Iterator<Item = &Variable> {
        [&self.variable].into_iter().chain(&self.companions)
    }

    /// What merges two partial results.
    pub fn combiner(&self) -> Operation {
        self.operator.operation(self.wrapping)
    }
}
