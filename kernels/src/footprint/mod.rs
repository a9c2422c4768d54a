//! Which elements each iteration touches.
//!
//! [`Accesses::trace`] describes every subscript, once, as an affine function of the loop counters whose
//! coefficients are polynomials in run-time values. Some verdicts follow from that form alone, so the macro can give
//! them. [`Footprints::of`] fills in one launch's values, and gives the rest: whether iterations are independent,
//! whether subscripts stay in bounds, and what must be on the device.

mod affine;
mod brick;
mod collision;
mod crossing;
mod deciders;
mod domain;
mod grain;
mod independence;
mod launch;
mod monotone;
mod placement;
mod reach;
mod records;
mod streams;
mod symbolic;
mod targets;
mod trace;
mod uniform;
mod value;
mod walks;

pub use crate::conflict::Conflict;
pub use brick::{Brick, Copying};
pub(crate) use collision::Axis;
pub use crossing::Crossing;
pub use deciders::{Deciders, Measures};
pub(crate) use grain::Course;
pub use launch::{ArrayFootprint, Footprints, LaunchValues, Steps, hull, iterations, outermost};
pub(crate) use launch::{Doubt, Workload, length_scalars};
pub use reach::Reach;
pub use records::{RecordAccess, Records};
pub use streams::Stream;
pub use symbolic::Objection;
pub use targets::check_targets;
pub(crate) use walks::{Path, Walk, inner_lengths, walks};

use crate::ir::{ArrayId, ExprId, Kernel, VariableId};
use crate::{Type, collapsing};
use affine::{Affine, CounterId, Polynomial};
use grain::Pace;
use monotone::Monotone;
use std::ops::Range;
use uniform::Uniform;

/// A kernel with the analysis that all its launches share.
#[derive(Debug)]
pub struct TracedKernel {
    pub ir: Kernel,
    pub accesses: Accesses,
    /// An inner loop that may be [collapsed](collapsing).
    pub collapsible: Option<ExprId>,
}

impl TracedKernel {
    pub fn new(ir: Kernel) -> TracedKernel {
        TracedKernel { accesses: Accesses::trace(&ir), collapsible: collapsing::candidate(&ir), ir }
    }
}

/// Every array access of a kernel, in symbolic form.
#[derive(Debug, Default)]
pub struct Accesses {
    list: Vec<Access>,
    /// The checks that a launch can make beforehand, in the order of their guards.
    checks: Vec<Check>,
    guards: Vec<Guard>,
    /// The inner loops whose ranges can be followed.
    inner_loops: Vec<(ExprId, CounterId)>,
    vector_loops: Vec<VectorLoop>,
    uniforms: Vec<Uniform>,
    /// The positions of the scalars that give the arrays' lengths.
    lengths: Vec<usize>,
    /// A scope's parent comes before it. The first is the whole iteration space.
    scopes: Vec<Scope>,
    /// The parallel loops' counters come first, and count iterations from zero. The rest are in the order of the code.
    counters: usize,
}

impl Accesses {
    pub fn reads(&self, array: ArrayId) -> bool {
        self.list.iter().any(|access| access.array == array && access.reads)
    }

    /// Whether the access at this position reads what its own iteration has stored.
    fn reads_own_store(&self, position: usize) -> bool {
        let read = &self.list[position];
        self.list[..position].iter().any(|store| {
            (store.array, store.reads, &store.index.form, &store.part.form)
                == (read.array, false, &read.index.form, &read.part.form)
                && self.enclosing(read.scope).any(|scope| scope == store.scope)
        })
    }
}

#[derive(Debug)]
struct Access {
    array: ArrayId,
    /// The read, the assignment or the atomic.
    expr: ExprId,
    reads: bool,
    writes: bool,
    atomic: bool,
    index: Integer,
    /// Zero in an array of primitives.
    part: Integer,
    scope: ScopeId,
}

impl Access {
    /// Whether two iterations may not make these accesses to one place.
    fn excludes(&self, other: &Access) -> bool {
        (self.writes || other.writes) && !(self.atomic && other.atomic)
    }
}

#[derive(Debug)]
struct Check {
    /// A `Below`, or an operation that panics at some values of an operand, as a division does.
    expr: ExprId,
    guard: GuardId,
    scope: ScopeId,
}

type GuardId = usize;

/// Something that is known about an integer wherever it is used.
#[derive(Debug)]
enum Guard {
    /// It has passed a check against `end`, where that can be followed.
    Passed { value: Integer, end: Option<Integer> },
    /// Nothing is known but that it lies in `0..end`, so a counter of its own stands for it.
    Bounded { counter: CounterId, end: Integer },
    /// Likewise, for a result whose range follows from those of its operands.
    Ranged { counter: CounterId, result: Monotone },
}

/// An inner loop whose iterations may run side by side.
#[derive(Debug)]
struct VectorLoop {
    expr: ExprId,
    auto: bool,
    /// `None` if its range cannot be followed.
    counter: Option<CounterId>,
    /// The positions of the accesses inside it.
    accesses: Range<usize>,
    /// The arrays of which each of its iterations has its own.
    declared: Vec<ArrayId>,
    /// An outer variable that it assigns to, other than by a reduction.
    carried: Option<VariableId>,
}

/// An integer expression. Its value equals `form`, modulo the size of its type, wherever the provisos hold.
#[derive(Clone, Debug, Default, PartialEq)]
struct Integer {
    form: Affine,
    provisos: Vec<Proviso>,
    /// In ascending order.
    guards: Vec<GuardId>,
}

/// The condition that `form` stays within the range of `ty`.
#[derive(Clone, Debug, PartialEq)]
struct Proviso {
    form: Affine,
    ty: Type,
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
    /// The code follows a jump.
    Nothing,
    /// An unknown subset.
    Opaque,
    /// Where the integer, which is a difference of two exact values, is as the relation says.
    Holds(Integer, Relation),
    /// Some of the points where this is even, as for one colour of a chessboard. Wrapping does not change that.
    Even(Affine),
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
