//! Where each array's data is, and moving it to where it is needed.
//!
//! A [`mirror::Mirror`] is the one state machine: it knows which bytes of a host allocation are current on the
//! device, and which only there. An `Array` owns one through [`Resident`]. A plain variable has one for as long as a
//! `data` region maps it, in the thread's [`table`], or else for the length of one loop. The table counts the clauses
//! on plain variables, and an `Array` carries its counts with it, in [`lifetimes`]. A mirror may lose its device memory
//! to [`eviction`], and its [`spacing`] says how the bytes of a view or a section lie.

mod advice;
pub(crate) mod budget;
mod buffer;
mod clause;
mod defaults;
mod derefs;
pub(crate) mod eviction;
mod handover;
mod home;
mod host_memory;
mod lifetimes;
mod loans;
mod mapped;
mod mirror;
mod operand;
mod parts;
mod presence;
mod ranges;
pub mod receivers;
mod region;
mod resident;
mod showing;
mod spacing;
mod table;
pub(crate) mod transfers;
mod unstructured;
mod use_device;
mod variable;
mod zeros;

pub(crate) use buffer::{Buffer, Location};
pub(crate) use clause::resolve;
pub use clause::{Clause, Request, rows};
pub use defaults::{NoClause, is_present};
pub use derefs::NoPointer;
pub use handover::{Handover, check_callee};
pub(crate) use home::{Home, Homes};
pub use loans::{RootType, Unshared};
pub use mapped::{Mapped, is_std_swap, outlives_its_use};
pub(crate) use mirror::Version;
pub(crate) use operand::{LoopUse, Operand};
pub use region::Region;
pub(crate) use resident::Resident;
pub use showing::spares;
pub use spacing::Spacing;
pub use unstructured::{declare, enter_data, exit_data, only_array};
pub use use_device::{DeviceSlice, UseDevice, use_device};
pub use variable::{Elements, Fields, Storage, Variable, whole};
pub(crate) use variable::{flat, view_of};

use std::fmt;

/// A variable, and the place in the source where a directive met it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
