//! Which elements each iteration touches.
//!
//! [`Accesses::trace`] describes every subscript, once, as an affine function of the loop counters whose
//! coefficients are polynomials in run-time values. Some verdicts follow from that form alone, so the macro can give
//! them. [`Footprints::of`] fills in one launch's values, and gives the rest: whether iterations are independent,
//! whether subscripts stay in bounds, and what must be on the device.

mod affine;
mod collision;
mod domain;
mod launch;
mod streams;
mod symbolic;
mod trace;
mod uniform;

pub use launch::{ArrayFootprint, Conflict, Footprints, LaunchValues, MAX_RANK, Shape, Steps, hull};
pub(crate) use streams::Stream;
pub use symbolic::Objection;

use crate::ir::{ArrayId, ExprId};
use affine::{Affine, CounterId, Polynomial};
use uniform::Uniform;

/// Every array access of a kernel, in symbolic form.
#[derive(Debug, Default)]
pub struct Accesses {
    list: Vec<Access>,
    uniforms: Vec<Uniform>,
    /// A scope's parent comes before it. The first is the whole iteration space.
    scopes: Vec<Scope>,
    /// The parallel loops' counters come first, and count iterations from zero.
    counters: usize,
}

#[derive(Debug)]
struct Access {
    array: ArrayId,
    /// The read, or the assignment.
    expr: ExprId,
    reads: bool,
    writes: bool,
    /// `None` if any of them is not affine.
    subscripts: Option<Vec<Integer>>,
    scope: ScopeId,
}

/// An integer expression. Its value equals `form`, modulo the size of its type, wherever the provisos hold.
#[derive(Clone, Debug)]
struct Integer {
    form: Affine,
    provisos: Vec<Proviso>,
}

/// The condition that `form`, which stands for `expr`, stays within the range of its type.
#[derive(Clone, Debug, PartialEq)]
struct Proviso {
    form: Affine,
    expr: ExprId,
    /// Only a cast depends on it. Wrapping at 64 bits is then harmless, since subscripts wrap there too.
    for_cast: bool,
}

type ScopeId = usize;

/// The part of its parent's iteration space that reaches some piece of code.
#[derive(Debug)]
struct Scope {
    parent: ScopeId,
    constraint: Constraint,
}

#[derive(Debug)]
enum Constraint {
    Everything,
    /// An unknown subset.
    Opaque,
    /// Where the integer, which is a difference of two exact values, is as the relation says.
    Holds(Integer, Relation),
    /// A sequential loop over `0..length.div_ceil(step)`, where both are the same in every iteration.
    Counts {
        counter: CounterId,
        length: Integer,
        step: Polynomial,
    },
    /// A sequential loop somewhere in `start..end`, which vary from one iteration to another.
    Between {
        counter: CounterId,
        start: Integer,
        end: Integer,
    },
}

/// How a value compares with zero.
#[derive(Clone, Copy, Debug)]
enum Relation {
    AtLeastZero,
    Zero,
    NotZero,
}
