//! A parallel loop as typed scalar code. Routines are inlined, and structs, references and iterators are gone.
//!
//! Every subscript is in range by the time it is used: the checks are expressions of their own.

mod queries;

use crate::message::Message;
use crate::operations::Operation;
use crate::printing::Prints;
use crate::reduction::{Reduction, ReductionOperator};
use crate::{Bits, Type};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::Index;

macro_rules! identifiers {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub usize);
    )*};
}

identifiers! {
    /// No expression is used in two places.
    ExprId,
    VariableId,
    ArrayId,
    /// What `break` and `continue` name. An outer label is lower than those inside it.
    Label,
}

impl Label {
    /// The innermost parallel loop: continuing it ends the iteration.
    pub const PARALLEL: Label = Label(0);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    pub file: &'static str,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// One parallel loop nest and everything that it takes from the function around it.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub function: String,
    pub location: Location,
    pub options: Options,
    pub overflow_checks: bool,
    /// The collapsed loops, outermost first.
    pub loops: Vec<ParallelLoop>,
    /// Values that are copied in at each launch, the arrays' lengths and extents among them.
    pub scalars: Vec<VariableId>,
    pub arrays: Vec<Array>,
    pub reductions: Vec<Reduction<VariableId>>,
    pub privates: Vec<Private>,
    /// Present if it may print.
    pub prints: Option<Prints>,
    pub variables: Vec<Variable>,
    pub exprs: Vec<Expr>,
    /// A block that runs before `body` in each iteration, and gives the privates the values from before the loop.
    pub prologue: ExprId,
    pub body: ExprId,
}

/// What the directive asks for, beyond its variables.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub fast_math: bool,
    /// A hint: the threads that share a vector loop, or else a block's.
    pub vector_length: Option<u32>,
    /// Iterations that are not independent run in order, and are not refused.
    pub auto: bool,
}

#[derive(Clone, Debug)]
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

#[derive(Clone, Debug)]
pub struct Array {
    pub name: String,
    pub storage: Storage,
    pub element_bytes: usize,
    /// The element's type, if it is a primitive. Accesses to any other have a [`Field`].
    pub scalar: Option<Type>,
    pub written: bool,
    /// `unsafe(independent(..))` names it.
    pub trusted: bool,
    /// A `reduction` clause names it. Its only accesses are then [`ExprKind::Atomic`] updates whose value is unused.
    pub reduction: Option<ReductionOperator>,
}

#[derive(Clone, Debug)]
pub enum Storage {
    /// The user's, in device memory.
    Device { len: VariableId },
    /// One array in each element of a list, as in a `Vec<Vec<T>>`. Row `r` is at the device address that element `r`
    /// of `table` holds at byte `address`. Footprints number element `i` of that row as `r * longest + i`.
    Rows { table: ArrayId, address: usize, longest: VariableId },
    /// The bytes of a `const`.
    Constant(Vec<u8>),
    /// Primitives that belong to one iteration, from its [`ExprKind::Declare`] on.
    Private { len: usize },
}

impl Storage {
    /// Whether a launch is given its memory, and iterations share it.
    pub fn is_shared(&self) -> bool {
        matches!(self, Storage::Device { .. } | Storage::Rows { .. })
    }
}

/// An outer variable of which each iteration has a copy. No iteration may read what an earlier one would have left.
#[derive(Clone, Debug)]
pub struct Private {
    pub name: String,
    pub variables: Vec<VariableId>,
    pub arrays: Vec<ArrayId>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// Empty for a temporary.
    pub name: String,
    pub ty: Type,
    /// It is the target of an assignment somewhere.
    pub assigned: bool,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    /// `None` where there is no value.
    pub ty: Option<Type>,
    pub location: Location,
}

/// Only a [`ExprKind::Block`] has statements in it, and as a value it is only ever on the right of `And` or `Or`, or
/// the condition of a `While`. So nothing else that gives a value assigns to a variable.
#[derive(Clone, Debug)]
pub enum ExprKind {
    Constant(Bits),
    Read(Place),
    /// An operator or a method; the receiver is the first operand.
    Apply(Operation, Vec<ExprId>),
    /// Whether the operation would panic, were overflow checked.
    Fails(Operation, Vec<ExprId>),
    And(ExprId, ExprId),
    Or(ExprId, ExprId),
    Cast(ExprId),
    /// `value`, a `usize`, after checking that it is less than `limit`, or at most that. In the wording of the panic,
    /// `{1}` stands for the value and `{2}` for the limit.
    Below {
        value: ExprId,
        limit: ExprId,
        inclusive: bool,
        wording: &'static str,
    },
    /// Gives the old value of an element of a shared array. It is only ever the whole value of a `Let`, or a statement.
    Atomic(Element, AtomicAction),
    Let(VariableId, Option<ExprId>),
    Declare(ArrayId),
    /// `value` is evaluated before the subscripts.
    Assign {
        place: Place,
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
        lanes: Option<Lanes>,
        body: ExprId,
    },
    While {
        label: Label,
        condition: ExprId,
        body: ExprId,
    },
    /// A block that `Break` can leave.
    Scope {
        label: Label,
        body: ExprId,
    },
    Break(Label),
    Continue(Label),
    Panic(Message, Vec<ExprId>),
}

#[derive(Clone, Debug)]
pub enum Place {
    Variable(VariableId),
    Element(Element),
}

#[derive(Clone, Debug)]
pub struct Element {
    pub array: ArrayId,
    /// Present for [`Storage::Rows`].
    pub row: Option<ExprId>,
    pub index: ExprId,
    pub field: Option<Field>,
}

/// A primitive inside an element, at `part + inside` bytes. Accesses overlap only if their `part`s are equal, which
/// is why all of an enum is one part.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub part: ExprId,
    pub inside: ExprId,
}

#[derive(Clone, Copy, Debug)]
pub enum AtomicAction {
    Read,
    Write(ExprId),
    /// Stores `old op value`, or `value op old` if reversed. It never panics: where overflow is checked, the operation
    /// is repeated on the old value afterwards.
    Update {
        operation: Operation,
        value: ExprId,
        reversed: bool,
    },
}

/// The range of a sequential `for`.
#[derive(Clone, Debug)]
pub struct Range {
    pub start: ExprId,
    pub end: ExprId,
    pub inclusive: bool,
    /// In the order in which they apply. No step is zero.
    pub adaptors: Vec<Adaptor<ExprId>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Adaptor<Step> {
    Rev,
    StepBy(Step),
}

/// Marks an inner loop whose iterations may run side by side. Running them in order is always right too.
#[derive(Clone, Debug)]
pub struct Lanes {
    /// Into variables of the enclosing iteration. The loop may also update the kernel's own reductions.
    pub reductions: Vec<Reduction<VariableId>>,
    /// The user only asked for it to be tried, so iterations that are not independent are not refused.
    pub auto: bool,
}

impl<Step> Adaptor<Step> {
    pub fn map<Other>(&self, convert: impl FnOnce(&Step) -> Other) -> Adaptor<Other> {
        match self {
            Adaptor::Rev => Adaptor::Rev,
            Adaptor::StepBy(step) => Adaptor::StepBy(convert(step)),
        }
    }
}

impl AtomicAction {
    pub fn value(self) -> Option<ExprId> {
        match self {
            AtomicAction::Read => None,
            AtomicAction::Write(value) | AtomicAction::Update { value, .. } => Some(value),
        }
    }
}

impl Element {
    /// The subscripts that decide which accesses overlap.
    pub fn address(&self) -> impl DoubleEndedIterator<Item = ExprId> + use<> {
        self.row.into_iter().chain([self.index]).chain(self.field.map(|field| field.part))
    }

    fn subscripts(&mut self) -> impl Iterator<Item = &mut ExprId> {
        let field = self.field.iter_mut().flat_map(|field| [&mut field.part, &mut field.inside]);
        self.row.iter_mut().chain([&mut self.index]).chain(field)
    }
}

impl Place {
    fn subscripts(&mut self) -> Vec<&mut ExprId> {
        match self {
            Place::Variable(_) => Vec::new(),
            Place::Element(element) => element.subscripts().collect(),
        }
    }
}

impl ExprKind {
    /// The expressions directly inside this one, in the order of evaluation.
    pub fn children(&self) -> Vec<ExprId> {
        match self {
            ExprKind::Block { statements, value } => statements.iter().chain(value).copied().collect(),
            ExprKind::Panic(_, values) => values.clone(),
            other => other.clone().children_mut().into_iter().map(|child| *child).collect(),
        }
    }

    pub fn children_mut(&mut self) -> Vec<&mut ExprId> {
        use ExprKind::*;
        match self {
            Constant(_) | Declare(_) | Break(_) | Continue(_) => Vec::new(),
            Read(place) => place.subscripts(),
            Apply(_, operands) | Fails(_, operands) | Panic(_, operands) => operands.iter_mut().collect(),
            And(left, right) | Or(left, right) | Below { value: left, limit: right, .. } => vec![left, right],
            Cast(only) | Scope { body: only, .. } => vec![only],
            Atomic(element, AtomicAction::Read) => element.subscripts().collect(),
            Atomic(element, AtomicAction::Write(value) | AtomicAction::Update { value, .. }) => {
                [value].into_iter().chain(element.subscripts()).collect()
            }
            Let(_, value) => value.iter_mut().collect(),
            Assign { place, value } => [value].into_iter().chain(place.subscripts()).collect(),
            Block { statements, value } => statements.iter_mut().chain(value).collect(),
            If { condition, then, otherwise } => [condition, then].into_iter().chain(otherwise).collect(),
            For { range, body, .. } => {
                let steps = range.adaptors.iter_mut().filter_map(|adaptor| match adaptor {
                    Adaptor::Rev => None,
                    Adaptor::StepBy(step) => Some(step),
                });
                [&mut range.start, &mut range.end].into_iter().chain(steps).chain([body]).collect()
            }
            While { condition, body, .. } => vec![condition, body],
        }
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

index_by!(ExprId => exprs: Expr, VariableId => variables: Variable, ArrayId => arrays: Array);
