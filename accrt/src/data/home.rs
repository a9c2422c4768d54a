//! The mirror that a plain array has for the length of one launch, and who keeps it.

use super::table::Binding;
use super::variable::Storage;
use super::{Mapped, Operand};
use crate::error::Result;
use smallvec::SmallVec;
use std::ops::Range;

/// What holds a plain operand's mirror.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keeper {
    /// It lasts for one launch.
    None,
    /// A region of some caller.
    Table,
    /// A region around the loop, which will bring the data back.
    Guard,
}

/// A plain operand's mirror.
#[derive(Clone)]
pub(crate) struct Home {
    pub(super) binding: Binding,
    pub(super) start: *mut u8,
    pub(super) keeper: Keeper,
}

impl Home {
    pub fn is_guarded(&self) -> bool {
        self.keeper == Keeper::Guard
    }

    /// The variable is not used after this.
    pub fn land_all(&self) {
        self.binding.land_all();
    }

    /// Copies back what has been written.
    ///
    /// # Safety
    ///
    /// The variable is borrowed mutably.
    pub unsafe fn write_back(&self) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.binding.download_at_last() }
    }

    /// Starts to copy back these bytes.
    ///
    /// # Safety
    ///
    /// As for [`Self::write_back`], until that has been called or the home is dropped.
    pub unsafe fn start_writing_back(&self, part: &Range<usize>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.binding.start_download(part) }
    }
}

/// The home of each of a launch's operands. It is empty, which is quick, if all are `Array`s.
#[derive(Default)]
pub(crate) struct Homes(pub SmallVec<[Option<Home>; 4]>);

impl Homes {
    #[inline(always)]
    pub fn find(&mut self, operands: &[Operand], guards: &[&Mapped]) {
        if operands.iter().any(|operand| matches!(operand.storage, Storage::Plain(_))) {
            operands.iter().for_each(|operand| self.0.push(operand.home(guards)));
        }
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> Option<&Home> {
        self.0.get(at)?.as_ref()
    }
}
