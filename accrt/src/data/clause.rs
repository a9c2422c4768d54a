//! What a data clause asks of one variable.

use super::Label;
use super::mirror::Demand;
use std::ops::{Bound, Range, RangeBounds};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clause {
    Copy,
    Copyin,
    Copyout,
    Create,
    Delete,
    Present,
    Deviceptr,
    UpdateDevice,
    UpdateHost,
    UseDevice,
}

impl Clause {
    pub(super) fn uploads(self) -> bool {
        matches!(self, Clause::Copy | Clause::Copyin | Clause::UpdateDevice)
    }

    /// What the clause wants on entry. Results never depend on it: loops ask for whatever else they need.
    pub(super) fn demand(self, section: Range<usize>) -> Option<Demand> {
        let data = match self {
            _ if section.is_empty() => return None,
            _ if self.uploads() => section.clone(),
            Clause::Copyout | Clause::Create => 0..0,
            _ => return None,
        };
        Some(Demand { room: section, data, overwritten: 0..0, writes: false })
    }

    /// What to do about absent data, if the clause refuses that.
    pub(super) fn mend_for_absence(self) -> Option<&'static str> {
        match self {
            Clause::Present => Some("map it in a `data` region around this code, or use `copy` in place of `present`"),
            Clause::UpdateDevice | Clause::UpdateHost | Clause::UseDevice => {
                Some("map it in a `data` region around this code, or add `if_present`")
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Request {
    pub clause: Clause,
    pub rows: Option<Rows>,
    pub label: Label,
    /// The clause does nothing to absent data. That makes `no_create` of `present`.
    pub if_present: bool,
    /// The host is expected to hold zeros, which the device can make for itself.
    pub zero: bool,
    /// The section comes back when the clause ends, even if another keeps it mapped.
    pub always: bool,
}

impl Request {
    /// In bytes, of a variable with `len` rows; `None` if the clause names all of it.
    #[track_caller]
    pub(super) fn section(&self, len: usize, row_bytes: usize) -> Option<Range<usize>> {
        let Range { start, end } = resolve(self.rows?, len);
        let label = self.label;
        assert!(start.max(end) <= len, "the section {start}..{end} of {label} is out of range: the len is {len}");
        // `a[1..n - 1]` is reversed for one element, and then as empty as the loop over it.
        Some(start * row_bytes..end.max(start) * row_bytes)
    }
}

/// The bounds of a section, along the outermost dimension.
pub type Rows = (Bound<usize>, Bound<usize>);

#[diagnostic::on_unimplemented(
    message = "the bounds of a section must be of type `usize`",
    label = "this is a `{Self}`",
    note = "convert them with `as usize`"
)]
pub trait Section {
    fn rows(self) -> Rows;
}

#[diagnostic::do_not_recommend]
impl<R: RangeBounds<usize>> Section for R {
    fn rows(self) -> Rows {
        (self.start_bound().cloned(), self.end_bound().cloned())
    }
}

pub fn rows(range: impl Section) -> Rows {
    range.rows()
}

/// The result may be reversed, or reach past `len`.
#[inline]
pub(crate) fn resolve((start, end): Rows, len: usize) -> Range<usize> {
    let start = match start {
        Bound::Included(start) => start,
        Bound::Excluded(before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match end {
        Bound::Included(last) => last.saturating_add(1),
        Bound::Excluded(end) => end,
        Bound::Unbounded => len,
    };
    start..end
}
