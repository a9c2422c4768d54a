//! What a data clause asks of one variable.

use super::mirror::Demand;
use super::variable::{Variable, row_bytes};
use super::{Label, Spacing};
use crate::capture::Capture;
use crate::device;
use crate::tools::COMPARE;
use accrt_kernels::layout::{Layout, Shape};
use std::iter::once;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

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
pub struct Request<'a> {
    pub clause: Clause,
    /// The outermost dimension first. Those that are left out are whole.
    pub section: &'a [Rows],
    pub label: Label,
    /// The clause does nothing to absent data. That makes `no_create` of `present`.
    pub if_present: bool,
    /// The host is expected to hold zeros, which the device can make for itself.
    pub zero: bool,
    /// The section comes back when the clause ends, even if another keeps it mapped.
    pub always: bool,
    pub is_async: bool,
}

/// What a clause names of a variable.
#[derive(Clone)]
pub(super) struct Part {
    /// The bytes of its rows.
    pub rows: Range<usize>,
    /// Present if it leaves out some of each.
    pub comb: Option<Arc<Spacing>>,
}

impl Part {
    pub fn whole(bytes: usize) -> Part {
        Part { rows: 0..bytes, comb: None }
    }
}

impl Request<'_> {
    /// The dimensions of a section are the variable's own, and then those of the fixed arrays that are its elements.
    #[track_caller]
    pub(super) fn part<V: Variable<Element: Capture> + ?Sized>(&self, shape: Shape) -> Part {
        let (row_bytes, label) = (row_bytes::<V>(shape), self.label);
        let pick = |(bounds, len): (&Rows, &usize)| {
            let Range { start, end } = resolve(*bounds, *len);
            assert!(start.max(end) <= *len, "the section {start}..{end} of {label} is out of range: the len is {len}");
            // `a[1..n - 1]` is reversed for one element, and then as empty as the loop over it.
            start..end.max(start)
        };
        let rows = self.section.first().map_or(0..shape[0], |bounds| pick((bounds, &shape[0])));
        let mut part = Part { rows: rows.start * row_bytes..rows.end * row_bytes, comb: None };
        if self.section.len() > 1 && !V::has_parts() {
            let (mut extents, mut element) = (shape[..V::RANK].to_vec(), V::Element::layout());
            while let Layout::Array(inner, len) = element {
                extents.push(len);
                element = (*inner).clone();
            }
            let (given, most) = (self.section.len(), extents.len());
            assert!(given <= most, "the section of {label} has {given} dimensions, and the array has {most}");
            let inner = self.section[1..].iter().chain(std::iter::repeat(&(Bound::Unbounded, Bound::Unbounded)));
            let picks = once(0..shape[0]).chain(inner.zip(&extents[1..]).map(pick));
            let dimensions = Vec::from_iter(extents.iter().copied().zip(picks));
            if dimensions.iter().any(|(_, picked)| picked.is_empty()) {
                part.rows.end = part.rows.start;
            }
            let can_pack = !COMPARE.is_on() && device::accelerator().is_some_and(|device| device.takes_new_kernels());
            let comb = Spacing::of_section(element.bytes(), &dimensions);
            part.comb = comb.map(|comb| if can_pack { comb.packed() } else { comb });
        }
        part
    }

    /// What the clause wants on entry. Results never depend on it: loops ask for whatever else they need.
    pub(super) fn demand(&self, Part { rows, comb }: &Part) -> Option<Demand> {
        let data = match self.clause {
            _ if rows.is_empty() => return None,
            clause if clause.uploads() => rows.clone(),
            Clause::Copyout | Clause::Create => 0..0,
            _ => return None,
        };
        Some(Demand { room: rows.clone(), data, comb: comb.clone(), is_async: self.is_async, ..Demand::default() })
    }
}

/// The bounds of a section, along one dimension.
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
