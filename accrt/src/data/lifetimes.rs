//! An `Array`'s reference counts, and the data that `exit data delete` takes from it. All ranges are in bytes.
//!
//! Nothing here depends on what has really been copied, so every device refuses the same programs.

use super::clause::Clause;
use super::presence::{Cover, Presence};
use super::ranges::Ranges;
use super::ranges::{contains, overlap};
use super::{Label, LoopUse};
use crate::error::{Error, Result};
use parking_lot::Mutex;
use rangemap::RangeMap;
use std::ops::Range;
use std::sync::Arc;

/// What `enter data` has mapped.
struct Entered {
    range: Range<usize>,
    label: Label,
    /// The dynamic reference count, which is not zero.
    count: usize,
}

#[derive(Default)]
pub(super) struct Lifetimes {
    /// One for each open clause, so their number is the structured reference count.
    structured: Vec<(Range<usize>, Label)>,
    /// They do not overlap.
    dynamic: Vec<Entered>,
    /// Copied in or overwritten since `enter data`. Only this is ever discarded: a loop that fills part of some scratch
    /// cannot show that it needs nothing of the rest, and must be able to run again.
    defined: Ranges,
    /// The part of that which loops have written since host code last looked.
    unseen: Ranges,
    /// With the `delete` that took it.
    discarded: RangeMap<usize, Label>,
}

/// What ending a dynamic lifetime asks of the storage.
pub(super) struct Exit {
    pub discarded: Vec<Range<usize>>,
    pub is_unmapped: bool,
}

impl Lifetimes {
    /// Whether loops must report what they do.
    pub fn is_tracked(&self) -> bool {
        !self.dynamic.is_empty() || self.is_watched()
    }

    /// Whether host code must report what it does.
    pub fn is_watched(&self) -> bool {
        !self.unseen.is_empty() || !self.discarded.is_empty()
    }

    pub fn presence(&self, range: &Range<usize>) -> Presence {
        let mut cover = Cover::of(range);
        self.structured.iter().for_each(|(mapped, _)| cover.add(mapped.clone(), true));
        self.dynamic.iter().for_each(|entered| cover.add(entered.range.clone(), true));
        cover.presence()
    }

    /// The position of the dynamic lifetime that `range` is in. As in a plain variable, it may not be half in one.
    fn entered(&self, range: &Range<usize>, label: Label, row_bytes: usize) -> Result<Option<usize>> {
        let found = self.dynamic.iter().position(|entered| overlap(&entered.range, range).is_some());
        let presence = match found {
            None => Presence::Absent,
            Some(at) if contains(&self.dynamic[at].range, range) => Presence::Contained,
            Some(_) => Presence::Partly,
        };
        let rows = |range: &Range<usize>| format!("{}..{}", range.start / row_bytes, range.end / row_bytes);
        presence.check(label, None, || (rows(range), self.describe(rows))).map(|()| found)
    }

    fn describe(&self, rows: impl Fn(&Range<usize>) -> String) -> String {
        let count = self.structured.len();
        let structured = self.structured.iter().map(|(range, label)| (range, label, "structured", count));
        let dynamic = self.dynamic.iter().map(|Entered { range, label, count }| (range, label, "dynamic", *count));
        let line = |(range, label, kind, count)| format!("  {label} ({}): {kind} count {count}\n", rows(range));
        format!("this array is mapped as:\n{}", dynamic.chain(structured).map(line).collect::<String>())
    }

    /// `range` is not empty.
    pub fn enter(&mut self, clause: Clause, range: &Range<usize>, label: Label, row_bytes: usize) -> Result<()> {
        match self.entered(range, label, row_bytes)? {
            Some(at) => self.dynamic[at].count += 1,
            None => self.dynamic.push(Entered { range: range.clone(), label, count: 1 }),
        }
        if clause.uploads() {
            self.defined.insert(range);
        }
        Ok(())
    }

    /// `None` while a count keeps `range` mapped, and if `enter data` has not mapped it.
    pub fn exit(
        &mut self,
        (clause, finalize): (Clause, bool),
        range: &Range<usize>,
        label: Label,
        row_bytes: usize,
    ) -> Result<Option<Exit>> {
        let Some(at) = self.entered(range, label, row_bytes)? else { return Ok(None) };
        self.dynamic[at].count = if finalize { 0 } else { self.dynamic[at].count - 1 };
        if self.dynamic[at].count > 0 {
            return Ok(None);
        }
        let ended = self.dynamic.remove(at).range;
        let is_kept = self.structured.iter().any(|(mapped, _)| overlap(mapped, &ended).is_some());
        let discarded = Vec::from_iter(self.unseen.within(range).filter(|_| clause == Clause::Delete && !is_kept));
        discarded.iter().for_each(|part| self.discarded.insert(part.clone(), label));
        self.unseen.remove(&ended);
        self.defined.remove(&ended);
        let is_unmapped = self.dynamic.is_empty() && self.structured.is_empty();
        Ok((!is_kept).then_some(Exit { discarded, is_unmapped }))
    }

    /// The program has asked for `range` on the host, so no `delete` takes it.
    pub fn mark_seen(&mut self, range: &Range<usize>) {
        self.unseen.remove(range);
    }

    /// `reader` is about to use `range`.
    pub fn refuse_discarded(&self, range: &Range<usize>, reader: impl FnOnce() -> String) -> Result<()> {
        match self.discarded.overlapping(range).next().filter(|_| !range.is_empty()) {
            Some((_, deleted)) => Err(Error::Discarded { reader: reader(), deleted: deleted.to_string() }),
            None => Ok(()),
        }
    }

    pub fn admit(&self, used: &LoopUse) -> Result<()> {
        let reader = || format!("the loop at {}:{}", used.label.file, used.label.line);
        used.demand.needed().iter().try_for_each(|range| self.refuse_discarded(range, reader))
    }

    /// The loop has been launched.
    pub fn record(&mut self, used: &LoopUse) {
        let LoopUse { demand, written, is_read, .. } = used;
        if !demand.overwritten.is_empty() {
            self.discarded.remove(demand.overwritten.clone());
        }
        if !is_read && *written != demand.overwritten {
            self.defined.remove(written);
            self.unseen.remove(written);
        }
        for entered in &self.dynamic {
            overlap(&entered.range, &demand.overwritten).inspect(|part| self.defined.insert(part));
        }
        self.defined.within(written).for_each(|part| self.unseen.insert(&part));
    }
}

/// An open clause on an `Array`, which may be moved or dropped before the clause ends.
pub struct Claim {
    lifetimes: Arc<Mutex<Lifetimes>>,
    range: Range<usize>,
    label: Label,
    copies_out: bool,
}

impl Claim {
    pub(super) fn new(lifetimes: &Arc<Mutex<Lifetimes>>, range: Range<usize>, label: Label, copies_out: bool) -> Claim {
        lifetimes.lock().structured.push((range.clone(), label));
        Claim { lifetimes: lifetimes.clone(), range, label, copies_out }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut lifetimes = self.lifetimes.lock();
        let own = lifetimes.structured.iter().rposition(|(range, label)| *range == self.range && *label == self.label);
        lifetimes.structured.remove(own.expect("a claim stays until it is dropped"));
        if self.copies_out {
            lifetimes.mark_seen(&self.range);
        }
    }
}
