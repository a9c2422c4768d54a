//! Classifies a range against the clauses that are in force, and words the refusal of one that does not fit them.

use super::Label;
use super::ranges::{contains, overlap};
use crate::error::Error;
use rangemap::RangeSet;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Presence {
    Absent,
    Contained,
    Partly,
}

/// Gathers the mapped ranges that bear on a wanted one.
pub(super) struct Cover<'a> {
    wanted: &'a Range<usize>,
    is_whole: bool,
    parts: RangeSet<usize>,
    clashes: bool,
}

impl<'a> Cover<'a> {
    pub fn of(wanted: &'a Range<usize>) -> Cover<'a> {
        Cover { wanted, is_whole: wanted.is_empty(), parts: RangeSet::new(), clashes: false }
    }

    /// A range that is not `certain` can vouch for data, but proves no clash.
    pub fn add(&mut self, mapped: Range<usize>, certain: bool) {
        self.is_whole |= contains(&mapped, self.wanted);
        if !self.is_whole && overlap(&mapped, self.wanted).is_some() {
            self.clashes |= certain;
            self.parts.insert(mapped);
        }
    }

    pub fn presence(&self) -> Presence {
        match () {
            () if self.is_whole || self.parts.gaps(self.wanted).next().is_none() => Presence::Contained,
            () if self.clashes => Presence::Partly,
            () => Presence::Absent,
        }
    }
}

impl Presence {
    /// Refuses data that is partly present, and absent data if there is a mend for that. `describe` gives the range
    /// that was wanted and the entries that were searched.
    pub fn check(
        self,
        label: Label,
        mend_for_absence: Option<&'static str>,
        describe: impl FnOnce() -> (String, String),
    ) -> Result<(), Error> {
        let (state, mend) = match (self, mend_for_absence) {
            (Presence::Partly, _) => {
                ("only partly present", "map all of it where it is first mapped, or name less of it here")
            }
            (Presence::Absent, Some(mend)) => ("not present", mend),
            _ => return Ok(()),
        };
        let (range, table) = describe();
        Err(Error::Mapping { problem: format!("{label} ({range}) is {state}"), table, mend })
    }
}
