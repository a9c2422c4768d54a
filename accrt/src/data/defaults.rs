//! Asks whether data is present, for the program and for the `default` clause.

use super::parts::arrays;
use super::presence::Presence;
use super::table::{self, Memory};
use super::variable::{Elements, Storage, Variable, memory};
use super::{Clause, Label};
use crate::capture::{Capture, Held};
use crate::error::OrPanic;

/// The plain arrays that a clause on the variable would map.
fn plain_arrays<V: Variable<Element: Capture> + ?Sized>(variable: &V) -> impl Iterator<Item = Memory> {
    let elements = memory(variable);
    let parts = elements.as_ref().filter(|_| V::has_parts()).map(|elements| {
        // SAFETY: those are the variable's elements.
        unsafe { arrays(&V::Element::layout(), elements) }
    });
    elements.filter(|_| parts.is_none()).into_iter().chain(parts.into_iter().flatten())
}

/// Whether clauses that are in force map all of `variable`, as OpenACC's `acc_is_present` says.
///
/// The answer is the same on every device. A plain array, or a slice of one, is present in the thread whose `data`
/// region maps it. An [`Array`](crate::Array) is present while a clause or `enter data` names it.
pub fn is_present<V: Variable<Element: Capture> + ?Sized>(variable: &V) -> bool {
    match variable.storage().0 {
        Storage::Resident(resident) => resident.presence(&resident.bytes()) == Presence::Contained,
        Storage::Plain(_) => {
            plain_arrays(variable).all(|memory| table::lookup(&memory.addresses()) == Presence::Contained)
        }
    }
}

/// Stands for an array that `default(none)` refuses.
pub struct Unlisted;

impl<P: Variable<Element: Capture>> Held<P> {
    /// `default(present)`. Which part the loop uses is not yet known, so any mapped section will do.
    ///
    /// # Safety
    ///
    /// The variable is alive.
    #[track_caller]
    pub unsafe fn require_present(&self, label: Label) {
        // SAFETY: the caller's promise.
        let variable = unsafe { &*self.address().0.cast::<P>() };
        for addresses in plain_arrays(variable).map(|memory| memory.addresses()) {
            if table::lookup(&addresses) == Presence::Absent {
                table::check(Clause::Present, &addresses, label).or_panic();
            }
        }
    }
}

impl<P: Variable<Kind = Elements<STRIDED_RANK>>, const STRIDED_RANK: usize> Held<P> {
    pub fn unlisted(&self) -> Unlisted {
        Unlisted
    }
}

/// What `default` does with anything but an array. The inherent methods, where their bounds hold, hide these.
pub trait NoClause {
    /// # Safety
    ///
    /// None; it is called as its namesake is.
    unsafe fn require_present(&self, _label: Label) {}

    fn unlisted(&self) {}
}

impl<P> NoClause for Held<P> {}
