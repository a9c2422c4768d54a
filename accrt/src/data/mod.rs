//! Where each array's data is, and moving it to where it is needed.
//!
//! A [`mirror::Mirror`] is the one state machine: it knows which bytes of a host allocation are current on the
//! device, and which only there. An `Array` owns one through [`Resident`]. A plain variable has one for as long as a
//! `data` region maps it, in the thread's [`table`], or else for the length of one loop.

mod buffer;
mod loans;
mod mirror;
mod operand;
mod parts;
mod ranges;
mod region;
mod resident;
mod round_trips;
mod table;
mod variable;

pub(crate) use buffer::{Buffer, Location};
pub use loans::{RootType, Unshared};
pub(crate) use mirror::Version;
pub(crate) use operand::{Operand, Staged};
pub use region::{Mapped, Region, is_std_swap, rows};
pub(crate) use resident::Resident;
pub use table::Clause;
pub(crate) use variable::flat;
pub use variable::{Elements, Fields, Storage, Variable, whole};

use std::fmt;

/// A variable, and the place in the source where a directive met it.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub name: &'static str,
    pub file: &'static str,
    pub line: u32,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` at {}:{}", self.name, self.file, self.line)
    }
}
