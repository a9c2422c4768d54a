//! The one table of operators and number methods. `numbers.cuh` implements each row under the same name.

use crate::Type;
use serde::{Deserialize, Serialize};

/// A row of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Operation(usize);

/// The types that have a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receiver {
    Float,
    Integer,
    Signed,
    Unsigned,
    /// Floats and signed integers.
    Negatable,
    /// `u8`
    Byte,
    Bool,
    /// All of these, and `bool`.
    Any,
}

impl Receiver {
    /// Those that a type is one of.
    pub fn all_of(ty: Type) -> impl Iterator<Item = Receiver> {
        let is_signed = ty.is_signed_integer();
        let tests = [
            (Float, ty.is_float()),
            (Integer, ty.is_integer()),
            (Signed, is_signed),
            (Unsigned, ty.is_integer() && !is_signed),
            (Negatable, ty.is_float() || is_signed),
            (Byte, ty == Type::U8),
            (Bool, ty == Type::Bool),
            (Any, true),
        ];
        tests.into_iter().filter_map(|(receiver, holds)| holds.then_some(receiver))
    }

    /// That of its `impl` in the prelude.
    pub fn name(self) -> &'static str {
        match self {
            Float => "Float",
            Integer => "Integer",
            Signed => "Signed",
            Unsigned => "Unsigned",
            Negatable => "Negatable",
            Byte => "Byte",
            Bool => "Bool",
            Any => "Number",
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Output {
    Same,
    Unsigned,
    /// The float whose bits the operand holds.
    Float,
    Fixed(Type),
}

/// A way in which an operation panics.
#[derive(Debug, PartialEq, Eq)]
pub struct Failure {
    /// The predicate in `numbers.cuh` that detects it, given the same operands.
    pub test: &'static str,
    /// Rust's wording. `{1}` and `{2}` stand for those operands.
    pub message: &'static str,
    when: When,
}

#[derive(Debug, PartialEq, Eq)]
enum When {
    Integer,
    SignedInteger,
    Float,
    Bool,
    OverflowChecks,
}

struct Row {
    name: &'static str,
    /// Present for an operator, which is not a method.
    symbol: Option<&'static str>,
    receiver: Receiver,
    operands: usize,
    output: Output,
    failures: &'static [Failure],
    weight: u64,
}

const fn method(name: &'static str, receiver: Receiver, operands: usize) -> Row {
    Row { name, symbol: None, receiver, operands, output: Output::Same, failures: &[], weight: 1 }
}

const fn operator(name: &'static str, symbol: &'static str, operands: usize) -> Row {
    Row { symbol: Some(symbol), ..method(name, Any, operands) }
}

const fn comparison(name: &'static str, symbol: &'static str) -> Row {
    operator(name, symbol, 2).gives(BOOL)
}

/// A function of the maths library, whose last bits may differ from one device to another.
const fn transcendental(name: &'static str, operands: usize) -> Row {
    method(name, Float, operands).weighs(TRANSCENDENTAL)
}

impl Row {
    const fn gives(self, output: Output) -> Row {
        Row { output, ..self }
    }

    const fn fails(self, failures: &'static [Failure]) -> Row {
        Row { failures, ..self }
    }

    const fn weighs(self, weight: u64) -> Row {
        Row { weight, ..self }
    }
}

const fn failure(when: When, test: &'static str, message: &'static str) -> Failure {
    Failure { test, message, when }
}

const fn overflow(test: &'static str, message: &'static str) -> Failure {
    failure(When::OverflowChecks, test, message)
}

use Receiver::{Any, Bool, Byte, Float, Integer, Negatable, Signed, Unsigned};

const BOOL: Output = Output::Fixed(Type::Bool);
const U32: Output = Output::Fixed(Type::U32);
const DIVISION: u64 = 8;
const TRANSCENDENTAL: u64 = 40;

const DIVIDE: &[Failure] = &[
    failure(When::Integer, "divisor_is_zero", "attempt to divide by zero"),
    failure(When::SignedInteger, "div_overflows", "attempt to divide with overflow"),
];
const REMAINDER: &[Failure] = &[
    failure(When::Integer, "divisor_is_zero", "attempt to calculate the remainder with a divisor of zero"),
    failure(When::SignedInteger, "div_overflows", "attempt to calculate the remainder with overflow"),
];
const NEGATE: &[Failure] = &[overflow("neg_overflows", "attempt to negate with overflow")];
const LOGARITHM: &[Failure] =
    &[failure(When::Integer, "is_not_positive", "argument of integer logarithm must be positive")];
const CLAMP: &[Failure] = &[
    failure(When::Integer, "bounds_are_crossed", "min > max. min = {1}, max = {2}"),
    failure(When::Float, "bounds_are_crossed", "min > max, or either was NaN. min = {1}, max = {2}"),
    failure(When::Bool, "bounds_are_crossed", "assertion failed: min <= max"),
];

static TABLE: &[Row] = &[
    operator("add", "+", 2).fails(&[overflow("add_overflows", "attempt to add with overflow")]),
    operator("sub", "-", 2).fails(&[overflow("sub_overflows", "attempt to subtract with overflow")]),
    operator("mul", "*", 2).fails(&[overflow("mul_overflows", "attempt to multiply with overflow")]),
    operator("div", "/", 2).fails(DIVIDE).weighs(DIVISION),
    operator("rem", "%", 2).fails(REMAINDER).weighs(DIVISION),
    operator("shl", "<<", 2).fails(&[overflow("shift_overflows", "attempt to shift left with overflow")]),
    operator("shr", ">>", 2).fails(&[overflow("shift_overflows", "attempt to shift right with overflow")]),
    operator("bit_and", "&", 2),
    operator("bit_or", "|", 2),
    operator("bit_xor", "^", 2),
    operator("neg", "-", 1).fails(NEGATE),
    operator("bit_not", "!", 1),
    comparison("eq", "=="),
    comparison("ne", "!="),
    comparison("lt", "<"),
    comparison("le", "<="),
    comparison("gt", ">"),
    comparison("ge", ">="),
    method("min", Any, 2),
    method("max", Any, 2),
    method("clamp", Any, 3).fails(CLAMP),
    method("div_euclid", Any, 2).fails(DIVIDE).weighs(DIVISION),
    method("rem_euclid", Any, 2).fails(REMAINDER).weighs(DIVISION),
    method("abs", Negatable, 1).fails(NEGATE),
    method("signum", Negatable, 1),
    method("floor", Float, 1),
    method("ceil", Float, 1),
    method("round", Float, 1),
    method("round_ties_even", Float, 1),
    method("trunc", Float, 1),
    method("fract", Float, 1),
    method("copysign", Float, 2),
    method("mul_add", Float, 3),
    method("recip", Float, 1).weighs(DIVISION),
    method("sqrt", Float, 1).weighs(DIVISION),
    method("powi", Float, 2).weighs(DIVISION),
    method("to_degrees", Float, 1),
    method("to_radians", Float, 1),
    method("to_bits", Float, 1).gives(Output::Unsigned),
    method("from_bits", Unsigned, 1).gives(Output::Float),
    method("is_nan", Float, 1).gives(BOOL),
    method("is_infinite", Float, 1).gives(BOOL),
    method("is_finite", Float, 1).gives(BOOL),
    method("is_normal", Float, 1).gives(BOOL),
    method("is_subnormal", Float, 1).gives(BOOL),
    method("is_sign_positive", Float, 1).gives(BOOL),
    method("is_sign_negative", Float, 1).gives(BOOL),
    transcendental("powf", 2),
    transcendental("exp", 1),
    transcendental("exp2", 1),
    transcendental("exp_m1", 1),
    transcendental("ln", 1),
    transcendental("ln_1p", 1),
    transcendental("log", 2),
    transcendental("log2", 1),
    transcendental("log10", 1),
    transcendental("cbrt", 1),
    transcendental("hypot", 2),
    transcendental("sin", 1),
    transcendental("cos", 1),
    transcendental("tan", 1),
    transcendental("asin", 1),
    transcendental("acos", 1),
    transcendental("atan", 1),
    transcendental("atan2", 2),
    transcendental("sinh", 1),
    transcendental("cosh", 1),
    transcendental("tanh", 1),
    transcendental("asinh", 1),
    transcendental("acosh", 1),
    transcendental("atanh", 1),
    method("pow", Integer, 2).fails(&[overflow("pow_overflows", "attempt to multiply with overflow")]).weighs(DIVISION),
    method("abs_diff", Integer, 2).gives(Output::Unsigned),
    method("wrapping_add", Integer, 2),
    method("wrapping_sub", Integer, 2),
    method("wrapping_mul", Integer, 2),
    method("wrapping_neg", Integer, 1),
    method("wrapping_pow", Integer, 2).weighs(DIVISION),
    method("wrapping_shl", Integer, 2),
    method("wrapping_shr", Integer, 2),
    method("saturating_add", Integer, 2),
    method("saturating_sub", Integer, 2),
    method("saturating_mul", Integer, 2),
    method("count_ones", Integer, 1).gives(U32),
    method("count_zeros", Integer, 1).gives(U32),
    method("leading_zeros", Integer, 1).gives(U32),
    method("leading_ones", Integer, 1).gives(U32),
    method("trailing_zeros", Integer, 1).gives(U32),
    method("trailing_ones", Integer, 1).gives(U32),
    method("rotate_left", Integer, 2),
    method("rotate_right", Integer, 2),
    method("swap_bytes", Integer, 1),
    method("reverse_bits", Integer, 1),
    method("ilog2", Integer, 1).gives(U32).fails(LOGARITHM),
    method("ilog10", Integer, 1).gives(U32).fails(LOGARITHM).weighs(DIVISION),
    method("isqrt", Integer, 1)
        .fails(&[failure(When::SignedInteger, "is_negative", "argument of integer square root cannot be negative")])
        .weighs(DIVISION),
    method("is_positive", Signed, 1).gives(BOOL),
    method("is_negative", Signed, 1).gives(BOOL),
    method("unsigned_abs", Signed, 1).gives(Output::Unsigned),
    method("wrapping_abs", Signed, 1),
    method("div_ceil", Unsigned, 2).fails(DIVIDE).weighs(DIVISION),
    method("is_multiple_of", Unsigned, 2).gives(BOOL).weighs(DIVISION),
    method("is_power_of_two", Unsigned, 1).gives(BOOL),
    method("next_power_of_two", Unsigned, 1).fails(&[overflow("next_power_overflows", "attempt to add with overflow")]),
    method("wrapping_add_signed", Unsigned, 2),
];

impl Operation {
    fn find(test: impl Fn(&Row) -> bool) -> Option<Operation> {
        TABLE.iter().position(test).map(Operation)
    }

    pub fn named(name: &str) -> Operation {
        Self::find(|row| row.name == name).expect("the operation is in the table")
    }

    /// `operands` counts the receiver.
    pub fn method(name: &str, operands: usize) -> Option<Operation> {
        Self::find(|row| row.symbol.is_none() && row.name == name && row.operands == operands)
    }

    pub fn operator(symbol: &str, operands: usize) -> Option<Operation> {
        Self::find(|row| row.symbol == Some(symbol) && row.operands == operands)
    }

    pub fn all() -> impl Iterator<Item = Operation> {
        (0..TABLE.len()).map(Operation)
    }

    fn row(self) -> &'static Row {
        &TABLE[self.0]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn symbol(self) -> Option<&'static str> {
        self.row().symbol
    }

    pub fn receiver(self) -> Receiver {
        self.row().receiver
    }

    pub(crate) fn weight(self) -> u64 {
        self.row().weight
    }

    /// Whether the last bits of the result depend on the device's maths library.
    pub fn is_approximate(self) -> bool {
        self.row().weight == TRANSCENDENTAL
    }

    pub(crate) fn output(self, receiver: Type) -> Type {
        match self.row().output {
            Output::Same => receiver,
            Output::Unsigned => receiver.unsigned(),
            Output::Float if receiver.bytes() == 4 => Type::F32,
            Output::Float => Type::F64,
            Output::Fixed(ty) => ty,
        }
    }

    pub(crate) fn failures(self, receiver: Type, overflow_checks: bool) -> impl Iterator<Item = &'static Failure> {
        self.row().failures.iter().filter(move |failure| match failure.when {
            When::Integer => receiver.is_integer(),
            When::SignedInteger => receiver.is_signed_integer(),
            When::Float => receiver.is_float(),
            When::Bool => receiver == Type::Bool,
            When::OverflowChecks => overflow_checks && receiver.is_integer(),
        })
    }
}
