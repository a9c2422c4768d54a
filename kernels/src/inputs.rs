//! Where a launch finds a kernel's scalars and arrays among the variables that the loop captured.

use crate::Type;
use crate::ir::ArrayId;
use crate::layout::{Buffer, Enumeration, Layout};
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// One for each of the kernel's scalars.
    pub scalars: Vec<(usize, ScalarInput)>,
    /// One for each of the kernel's shared arrays.
    pub arrays: Vec<(usize, ArrayInput)>,
}

/// From a capture, whose position goes with it, or from an element of a list.
pub type Path = Vec<Step>;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Offset(usize),
    /// To a target of this many bytes.
    Follow(usize),
    /// The way ends here unless the enum is of this variant. A scalar beyond is then zero.
    Variant(Arc<Enumeration>, usize),
}

#[derive(Clone, Debug)]
pub enum ScalarInput {
    Value(Path, Type),
    /// The position of the variant that is there.
    Variant(Path, Arc<Enumeration>),
    Extent(Path, Arc<Buffer>, usize),
    /// The number of elements in all dimensions.
    Len(Elements),
    /// The same, of the direct array at this position among the shared ones, which a launch has found already.
    SharedLen(usize),
    /// The greatest `Len` among the elements of a list.
    Longest {
        list: Elements,
        stride: usize,
        row: Elements,
    },
    /// The greatest length of [`ArrayInput::Log`]. No capture has it.
    LogLen,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Elements {
    Buffer(Path, Arc<Buffer>),
    /// A fixed array, or a shared variable as an array of one.
    Inline {
        path: Path,
        len: usize,
        element: Layout,
    },
}

impl Elements {
    pub fn path(&self) -> &[Step] {
        let (Elements::Buffer(path, _) | Elements::Inline { path, .. }) = self;
        path
    }

    pub fn element(&self) -> &Layout {
        match self {
            Elements::Buffer(_, buffer) => &buffer.element,
            Elements::Inline { element, .. } => element,
        }
    }
}

#[derive(Clone, Debug)]
pub enum ArrayInput {
    Direct(Elements),
    Rows {
        list: Elements,
        stride: usize,
        row: Elements,
    },
    /// Made at each launch, with a record for each element of the list. Each column has its offset in that.
    Table {
        list: Elements,
        stride: usize,
        columns: Vec<(usize, Column)>,
    },
    /// Made at each launch, for what the kernel prints. No capture has it.
    Log,
}

#[derive(Clone, Debug)]
pub enum Column {
    Scalar(ScalarInput),
    Address(ArrayId),
}
