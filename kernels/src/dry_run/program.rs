//! The compact form in which a dry run executes a slice: steps over a file of numbered slots.

use super::Unknown;
use super::shadow::Use;
use crate::arithmetic::Function;
use crate::ir::{Adaptor, ArrayId, ExprId, Label};
use crate::{Bits, Type};
use std::ops::Range;

/// No slot has anything above its type's width.
pub(super) type Slot = usize;

/// A `bool` that is not known.
pub(super) const MAYBE: Bits = 2;
/// The slots that always hold zero and [`MAYBE`].
pub(super) const ZERO: Slot = 0;
pub(super) const UNKNOWN: Slot = 1;

#[derive(Default)]
pub(super) struct Program {
    pub steps: Vec<Step>,
    /// What the slots start with.
    pub slots: Vec<Bits>,
    /// The slot of each parallel loop's variable. Empty if one iteration stands for all.
    pub counters: Vec<Slot>,
    /// Positions among the kernel's scalars, with their slots.
    pub scalars: Vec<(usize, Slot)>,
    /// The shared arrays that it loads from.
    pub arrays: Vec<ArrayId>,
    /// The accesses that [`Step::Touch`] and [`Step::Sweep`] number, with why the place of each is not known.
    pub accesses: Vec<(ExprId, Option<Unknown>)>,
    /// How many primitives the private variables hold.
    pub private_cells: usize,
    /// It follows just the path that the real run does, so more knowledge would change nothing.
    pub is_exact: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Address {
    pub row: Slot,
    pub index: Slot,
    pub part: Slot,
}

/// The primitives of a private variable that an access may reach: one of `all`, where there is an index.
pub(super) struct Cells {
    pub private: usize,
    pub all: Range<usize>,
    pub index: Option<Slot>,
}

/// How a run of steps ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Next,
    Break(Label),
    Continue(Label),
    /// The real run would panic here, or the dry run has its answer.
    Stop,
}

pub(super) struct Loop {
    pub label: Label,
    pub variable: Slot,
    pub ty: Type,
    pub bounds: [Slot; 2],
    pub inclusive: bool,
    pub adaptors: Vec<Adaptor<Slot>>,
    /// The doubts about its own iterations.
    pub doubts: Vec<usize>,
    /// Every iteration does the same.
    pub is_invariant: bool,
    pub body: Vec<Step>,
}

/// The first slot of a step that gives a value is where it goes.
pub(super) enum Step {
    Copy(Slot, Slot),
    /// Wrapping arithmetic on `usize`s is most of any slice, so it is spared a call.
    Add(Slot, Slot, Slot),
    Subtract(Slot, Slot, Slot),
    Multiply(Slot, Slot, Slot),
    Apply(Slot, Function, [Slot; 3]),
    Fails(Slot, Function, [Slot; 3]),
    Cast(Slot, Slot, Type, Type),
    Below {
        value: Slot,
        limit: Slot,
        inclusive: bool,
    },
    Load {
        to: Slot,
        array: ArrayId,
        address: Address,
        inside: Slot,
        element_bytes: usize,
        bytes: usize,
    },
    /// A private array lies in consecutive slots.
    Get {
        to: Slot,
        array: Range<Slot>,
        index: Slot,
    },
    Put {
        from: Slot,
        array: Range<Slot>,
        index: Slot,
    },
    Branch(Slot, Vec<Step>, Vec<Step>),
    For(Box<Loop>),
    /// Runs until it is left.
    Repeat {
        expr: ExprId,
        label: Label,
        body: Vec<Step>,
    },
    /// A labelled block, or one iteration that stands for all those of a loop.
    Once(Label, Vec<Step>),
    Jump(Flow),
    Touch {
        doubt: usize,
        address: Address,
        kind: Use,
        access: usize,
    },
    /// Stands for an access to some place from the first address to the second.
    Sweep {
        doubt: usize,
        span: [Address; 2],
        kind: Use,
        access: usize,
    },
    Unforeseeable {
        doubt: usize,
        access: usize,
    },
    ReadPrivate(Cells, ExprId),
    WritePrivate(Cells),
}
