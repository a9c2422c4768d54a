//! Tracks the primitives in private variables, to find one that is read before it is written.

use crate::ir::ExprId;
use std::ops::Range;

/// The cells that the current iteration is sure to have written, on one path through it.
#[derive(Clone)]
pub(super) struct Defined(Vec<bool>);

impl Defined {
    /// What is sure where two paths meet.
    pub fn meet(&mut self, other: &Defined) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own &= other);
    }
}

pub(super) struct Privates {
    pub defined: Defined,
    /// By any iteration so far.
    written: Vec<bool>,
    /// A read, by any iteration so far, of a value that it had not written.
    exposed: Vec<Option<ExprId>>,
}

/// Both uses give the offending read, once a cell has been both exposed and written.
impl Privates {
    pub fn new(cells: usize) -> Privates {
        Privates { defined: Defined(vec![false; cells]), written: vec![false; cells], exposed: vec![None; cells] }
    }

    pub fn next_iteration(&mut self) {
        self.defined.0.fill(false);
    }

    /// Reads one of `cells`.
    pub fn read(&mut self, cells: Range<usize>, read: ExprId) -> Option<ExprId> {
        let mut undefined = cells.filter(|cell| !self.defined.0[*cell]);
        undefined.find_map(|cell| Some(*self.exposed[cell].insert(read)).filter(|_| self.written[cell]))
    }

    /// Writes one of `cells`.
    pub fn write(&mut self, cells: Range<usize>) -> Option<ExprId> {
        if cells.len() == 1 {
            self.defined.0[cells.start] = true;
        }
        self.written[cells.clone()].fill(true);
        self.exposed[cells].iter().find_map(|read| *read)
    }
}
