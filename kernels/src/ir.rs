//! A parallel loop as a tree of expressions, with names resolved and types still to come from rustc.

use crate::Type;
use crate::operations::Operation;
use serde::{Deserialize, Serialize};
use std::ops::Index;

macro_rules! identifiers {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub usize);
    )*};
}

identifiers! {
    ExprId,
    VariableId,
    ArrayId,
    /// A loop that `break` and `continue` can name.
    Label,
    /// A position in the list of types and constants that rustc supplies.
    Slot,
}

impl Label {
    /// The innermost parallel loop: continuing it ends the iteration.
    pub const PARALLEL: Label = Label(0);
}

/// One parallel loop nest and everything that it takes from the function around it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Kernel {
    pub function: String,
    pub line: u32,
    /// The collapsed loops, outermost first.
    pub loops: Vec<ParallelLoop>,
    /// Values that are copied in at each launch.
    pub scalars: Vec<VariableId>,
    pub arrays: Vec<ArrayParameter>,
    pub reductions: Vec<Reduction>,
    pub variables: Vec<Variable>,
    /// Operands come before the expressions that use them.
    pub exprs: Vec<Expr>,
    pub body: ExprId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ParallelLoop {
    pub variable: VariableId,
    pub stride: Stride,
    /// The number of iterations, where the source spells it out.
    pub literal_count: Option<u128>,
}

/// What the source says about the distance between a loop's successive values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stride {
    Up,
    Down,
    Any,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArrayParameter {
    pub name: String,
    pub element: Slot,
    pub rank: usize,
    pub written: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Reduction {
    pub variable: VariableId,
    pub operator: ReductionOperator,
    /// The loop updates it with `wrapping_add` or `wrapping_mul`, so partial results wrap too.
    pub wrapping: bool,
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

impl Reduction {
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    /// Absent for a local, which takes the type of its first value.
    pub ty: Option<Slot>,
    /// It is the target of an assignment somewhere in the loop.
    pub assigned: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expr {
    pub kind: ExprKind,
    pub line: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ExprKind {
    Literal(Literal, LiteralType),
    /// A named constant, whose value rustc supplies.
    Constant(String, Slot),
    Read(Place),
    /// An operator or a method; the receiver is the first operand.
    Apply(Operation, Vec<ExprId>),
    And(ExprId, ExprId),
    Or(ExprId, ExprId),
    Cast(ExprId, Slot),
    Let(VariableId, Option<ExprId>),
    /// `place = value` or `place op= value`. As in Rust, `value` is evaluated before the subscripts.
    Assign {
        place: Place,
        operation: Option<Operation>,
        value: ExprId,
    },
    Block {
        statements: Vec<ExprId>,
        value: Option<ExprId>,
    },
    If {
        condition: ExprId,
        then: ExprId,
        otherwise: Option<ExprId>,
    },
    For {
        label: Label,
        variable: VariableId,
        range: Range,
        body: ExprId,
    },
    While {
        label: Label,
        condition: ExprId,
        body: ExprId,
    },
    Break(Label),
    Continue(Label),
    Panic(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Literal {
    Bool(bool),
    Integer {
        magnitude: u128,
        negative: bool,
    },
    /// Kept as text, since rounding to `f32` by way of `f64` can give another value.
    Float(String),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum LiteralType {
    Written(Type),
    Inferred(Slot),
    /// The operand of a cast to the type in this slot, which the literal takes if it can.
    CastTo(Slot),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Place {
    Variable(VariableId),
    Element(ArrayId, Vec<ExprId>),
}

/// The range of a sequential `for`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Range {
    pub start: ExprId,
    pub end: ExprId,
    pub inclusive: bool,
    /// In the order in which they apply.
    pub adaptors: Vec<Adaptor<ExprId>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Adaptor<Step> {
    Rev,
    StepBy(Step),
}

impl Place {
    fn subscripts(&self) -> &[ExprId] {
        match self {
            Place::Variable(_) => &[],
            Place::Element(_, subscripts) => subscripts,
        }
    }
}

impl ExprKind {
    /// The expressions directly inside this one, in the order of evaluation.
    pub fn children(&self) -> Vec<ExprId> {
        use ExprKind::*;
        match self {
            Literal(..) | Constant(..) | Break(_) | Continue(_) | Panic(_) => Vec::new(),
            Read(place) => place.subscripts().to_vec(),
            Apply(_, operands) => operands.clone(),
            And(left, right) | Or(left, right) => vec![*left, *right],
            Cast(value, _) => vec![*value],
            Let(_, value) => value.iter().copied().collect(),
            Assign { place, value, .. } => [value].into_iter().chain(place.subscripts()).copied().collect(),
            Block { statements, value } => statements.iter().chain(value).copied().collect(),
            If { condition, then, otherwise } => [condition, then].into_iter().chain(otherwise).copied().collect(),
            For { range, body, .. } => {
                let steps = range.adaptors.iter().filter_map(|adaptor| match adaptor {
                    Adaptor::Rev => None,
                    Adaptor::StepBy(step) => Some(*step),
                });
                [range.start, range.end].into_iter().chain(steps).chain([*body]).collect()
            }
            While { condition, body, .. } => vec![*condition, *body],
        }
    }
}

impl Kernel {
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("a kernel holds only plain data")
    }

    pub fn from_bytes(bytes: &[u8]) -> Kernel {
        postcard::from_bytes(bytes).expect("accrt and accrt-macros are of one version")
    }

    pub fn push(&mut self, kind: ExprKind, line: u32) -> ExprId {
        self.exprs.push(Expr { kind, line });
        ExprId(self.exprs.len() - 1)
    }

    /// Whether `test` holds for `root` or anything inside it.
    pub fn contains(&self, root: ExprId, test: &impl Fn(&ExprKind) -> bool) -> bool {
        let kind = &self[root].kind;
        test(kind) || kind.children().into_iter().any(|child| self.contains(child, test))
    }

    pub fn has_inner_loop(&self) -> bool {
        self.exprs.iter().any(|expr| matches!(expr.kind, ExprKind::For { .. } | ExprKind::While { .. }))
    }

    /// A rough count of the machine instructions in one iteration, with inner loops counted once.
    pub fn weight(&self) -> u64 {
        let weight = |expr: &Expr| match &expr.kind {
            ExprKind::Apply(operation, _) => operation.weight(),
            ExprKind::Read(Place::Element(..)) | ExprKind::Assign { .. } | ExprKind::If { .. } => 1,
            _ => 0,
        };
        self.exprs.iter().map(weight).sum::<u64>().max(1)
    }
}

macro_rules! index_by {
    ($($id:ident => $field:ident: $item:ident),*) => {$(
        impl Index<$id> for Kernel {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0]
            }
        }
    )*};
}

index_by!(ExprId => exprs: Expr, VariableId => variables: Variable, ArrayId => arrays: ArrayParameter);
