//! The Rust of a loop or a routine, as the macros hand it over. What only rustc knows is left to numbered slots.

use crate::Type;
use crate::ir::{Options, Stride};
use crate::layout::Layout;
use crate::message::Message;
use crate::operations::Operation;
use crate::printing::Stream;
use crate::reduction::{Reduction, ReductionOperator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The standard library's methods that kernels can call, beyond the scalar ones of `operations.rs`.
///
/// rustc never compiles this. It is Rust without types, which the macros translate and the elaborator inlines; the
/// user's own call has been type-checked against the real method. An `impl` names the kind of its receiver. Free
/// functions are intrinsics, in `elaborate/calls.rs`. A literal takes the type of the operand before it, or else
/// `usize`. A method whose result type only rustc knows gets a zero of that type as its last argument. One that
/// the standard library lacks is marked `#[doc(hidden)]`.
pub const PRELUDE: &str = concat!(
    include_str!("prelude/numbers.rs"),
    include_str!("prelude/overflow.rs"),
    include_str!("prelude/conversions.rs"),
    include_str!("prelude/values.rs"),
    include_str!("prelude/slices.rs"),
    include_str!("prelude/iterators.rs"),
);

/// A position in the list of what rustc supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot(pub usize);

/// What rustc supplies for one [`Slot`].
#[derive(Clone, Debug)]
pub enum Inferred {
    /// An operator or method is the standard library's, or a type has no layout that matters.
    Nothing,
    Type(Layout),
    /// With zeros for padding. The bytes are missing while the macro checks a loop without types.
    Constant(Layout, Option<Vec<u8>>),
    /// What should be a constant gave two values.
    Varying,
    Routine(fn() -> Routine),
    /// The full name of a function that is no routine, though it hides one.
    Namesake(&'static str),
    /// `index`, and `index_mut` if that is a routine too.
    Indexing(fn() -> Routine, Option<fn() -> Routine>),
}

/// One instance of a routine.
pub struct Routine {
    /// A [`Function`].
    pub syntax: &'static [u8],
    /// `None` for one of accrt's own, whose code is credited to the line that calls it.
    pub file: Option<&'static str>,
    pub slots: Vec<Inferred>,
}

pub fn to_bytes(syntax: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(syntax).expect("syntax holds only plain data")
}

pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).expect("accrt and accrt-macros are of one version")
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// The functions of [`PRELUDE`], by the kind of their receiver and then by name.
pub type Prelude = BTreeMap<String, BTreeMap<String, Function>>;

#[derive(Debug, Serialize, Deserialize)]
pub struct Loop {
    pub function: String,
    pub at: Position,
    pub options: Options,
    /// Outermost first.
    pub headers: Vec<Header>,
    pub captures: Vec<Capture>,
    /// By position among the captures.
    pub reductions: Vec<Reduction<usize>>,
    pub body: Node,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Header {
    pub pattern: Pattern,
    pub ty: Slot,
    pub stride: Stride,
    pub literal_count: Option<u128>,
}

/// A variable or field of the function around a loop.
#[derive(Debug, Serialize, Deserialize)]
pub struct Capture {
    pub name: String,
    pub ty: Slot,
    pub role: Role,
    /// A `data` region has mapped it, or a part of it.
    pub mapped: bool,
    /// `unsafe(independent(..))` names it.
    pub trusted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Its arrays may be written, and the rest is only read.
    Plain,
    /// All iterations write the one copy: atomically, or one after another.
    Shared,
    /// It is `Shared` if the loop, which may run in order, turns out to change it through a reference. Else it is plain.
    Changeable,
    Private,
    /// The variable of a reduction, or a companion.
    Partial,
    /// It stands for one element of another capture, whose subscript is in a third.
    PartialOfElement {
        array: usize,
        index: usize,
    },
    ReducedArray(ReductionOperator),
}

/// A routine, a closure, or the body of a `for`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    /// How the first parameter is taken, if it is `self`.
    pub receiver: Option<Passing>,
    pub parameters: Vec<Pattern>,
    pub body: Node,
}

impl Function {
    /// `|value| value as T`, with `T` in the first slot.
    pub fn conversion() -> Function {
        Function::of_one_step("conversion", ["value"], |[value]| Kind::Cast(value, TypeSource::Inferred(Slot(0))))
    }

    /// Gives the constant in its one slot.
    pub fn constant() -> Function {
        Function::of_one_step("constant", [], |[]| Kind::Constant(Slot(0)))
    }

    /// `|first, second| first.method(second)`, with these parameters.
    pub fn calling<const N: usize>(method: &str, parameters: [&str; N]) -> Function {
        let name = method.to_string();
        let call = |operands: [Node; N]| Kind::Method { name, arguments: operands.into(), routine: None, result: None };
        Function::of_one_step(method, parameters, call)
    }

    fn of_one_step<const N: usize>(
        name: &str,
        parameters: [&str; N],
        step: impl FnOnce([Node; N]) -> Kind,
    ) -> Function {
        let (node, passing) = (|kind| Node { kind: Box::new(kind), at: Position::default() }, Passing::Value);
        let bind = |name: &str| Pattern::Bind { name: name.to_string(), passing, mutable: false, inner: None };
        let body = node(step(parameters.map(|name| node(Kind::Local(name.to_string())))));
        Function { name: name.to_string(), receiver: Some(passing), parameters: parameters.map(bind).into(), body }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Passing {
    Value,
    Shared,
    Mutable,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Node {
    pub kind: Box<Kind>,
    pub at: Position,
}

pub type LabelName = Option<String>;

#[derive(Debug, Serialize, Deserialize)]
pub enum Kind {
    Literal(Literal),
    Constant(Slot),
    Local(String),
    Capture(usize),
    Field(Node, String),
    /// The slot has the user's `index` and `index_mut`, if those are routines.
    Index(Node, Node, Option<Slot>),
    Reference {
        place: Node,
        mutable: bool,
    },
    Deref(Node),
    /// A place that is overwritten whole through a reference, or that reference. The slot has a type if the place holds
    /// a pointer.
    Overwritten(Node, Slot),
    /// The slot has the routine, if the operands are the user's types.
    Operator(Operation, Vec<Node>, Option<Slot>),
    Assign {
        place: Node,
        value: Node,
    },
    Update {
        place: Node,
        operation: Operation,
        value: Node,
        /// The first has the user's routine. The second has a type if both operands are written as primitives.
        slots: Option<[Slot; 2]>,
    },
    /// Code that the plain loop evaluates more or less often. It may change only reduction variables.
    WithoutEffects(Node),
    /// Gives the old value.
    Atomic(Node, Atomic),
    And(Node, Node),
    Or(Node, Node),
    Cast(Node, TypeSource),
    Array(Vec<Node>),
    Repeat(Node, Slot),
    /// A struct, a variant or a tuple, by the last name of its path. The prelude's, ranges and tuples have no slot.
    Construct {
        name: String,
        ty: Option<Slot>,
        fields: Vec<(String, Node)>,
        base: Option<Node>,
    },
    /// The receiver is the first argument. `routine` holds the user's method, if it is one.
    Method {
        name: String,
        arguments: Vec<Node>,
        routine: Option<Slot>,
        result: Option<Slot>,
    },
    Routine(Slot, Vec<Node>),
    /// A routine as a value.
    Function(Slot),
    /// A function that the prelude calls, and the elaborator itself implements.
    Intrinsic(String, Vec<Node>),
    Closure {
        function: Arc<Function>,
        moves: bool,
    },
    Call(Node, Vec<Node>),
    Let {
        pattern: Pattern,
        value: Option<Node>,
        otherwise: Option<Node>,
    },
    /// `let pattern = value`, as a condition.
    Matches(Pattern, Node),
    Block {
        label: LabelName,
        statements: Vec<Node>,
        value: Option<Node>,
    },
    If {
        condition: Node,
        then: Node,
        otherwise: Option<Node>,
    },
    Match(Node, Vec<Arm>),
    /// `loop` has no condition.
    While {
        label: LabelName,
        condition: Option<Node>,
        body: Node,
    },
    For {
        label: LabelName,
        values: Node,
        body: Arc<Function>,
        lanes: Option<Lanes>,
    },
    Break(LabelName, Option<Node>),
    Continue(LabelName),
    Return(Option<Node>),
    Panic(Message, Vec<Node>),
    Print(Stream, Message, Vec<Node>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Literal {
    Bool(bool),
    Integer {
        magnitude: u128,
        negative: bool,
        ty: TypeSource,
    },
    /// Kept as text, since rounding to `f32` by way of `f64` can give another value.
    Float(String, TypeSource),
    /// Only in the prelude.
    Text(String),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum TypeSource {
    Written(Type),
    Inferred(Slot),
    /// A literal that is cast to the type in this slot, which it takes if it can.
    CastTo(Slot),
    /// A literal of the prelude. It takes the type of the operand before it, or else `usize`.
    Adaptive,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Atomic {
    Read,
    Write(Node),
    Update { operation: Operation, value: Node, reversed: bool },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Node>,
    pub body: Node,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Lanes {
    pub reductions: Vec<Reduction<Node>>,
    pub auto: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Pattern {
    Wild,
    Bind {
        name: String,
        passing: Passing,
        mutable: bool,
        inner: Option<Box<Pattern>>,
    },
    /// A literal or a constant.
    Equals(Node),
    Range {
        start: Option<Node>,
        end: Option<Node>,
        inclusive: bool,
    },
    Reference(Box<Pattern>),
    /// A variant or a struct without fields, going by the case of its letters.
    Unit(String),
    /// A struct, a variant or a tuple. A field after `..` in a tuple is named `-1` for the last, and so on.
    Fields {
        name: String,
        fields: Vec<(String, Pattern)>,
    },
    Slice {
        before: Vec<Pattern>,
        rest: Option<Box<Pattern>>,
        after: Vec<Pattern>,
    },
    Or(Vec<Pattern>),
}
