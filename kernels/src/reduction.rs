//! Reductions, as the source states them and as kernels carry them out.

use crate::ir::{ArrayId, VariableId};
use crate::operations::Operation;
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
}

impl<Variable> Reduction<Variable> {
    /// What merges two partial results.
    pub fn combiner(&self) -> Operation {
        use ReductionOperator::*;
        Operation::named(match self.operator {
            Sum if self.wrapping => "wrapping_add",
            Product if self.wrapping => "wrapping_mul",
            Sum => "add",
            Product => "mul",
            Max => "max",
            Min => "min",
            BitAnd | All => "bit_and",
            BitOr | Any => "bit_or",
            BitXor => "bit_xor",
        })
    }
}
