//! The mapping table: the plain variables that this thread's open `data` regions name.
//!
//! An entry is *live* while the expansion sees every use of its variable, and *lent* while other code may write,
//! move or free the memory unseen. A lent entry is not found by address, and is ahead on the device only if it went to a
//! marked callee, which has an entry of its own, or to code that writes one element.

use super::advice::RoundTrips;
use super::presence::{Cover, Presence};
use super::{Clause, Label};
use crate::error::Result;
use index::Slot;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

mod binding;
mod index;
#[cfg(test)]
mod model;

pub(super) use binding::{Binding, Memory};

/// How many entries an error lists.
const LISTED: usize = 20;

/// What one clause names.
struct Section {
    /// In bytes; `None` for the whole variable, however long it becomes.
    range: Option<Range<usize>>,
    label: Label,
}

pub(super) struct Entry {
    pub binding: Binding,
    /// One for each open clause, so their number is the structured reference count.
    sections: SmallVec<[Section; 1]>,
    /// The line of the host code that has the variable on loan.
    lent: Option<u32>,
    round_trips: RoundTrips,
    slot: Slot,
}

pub(super) type EntryRef = Rc<RefCell<Entry>>;

impl Entry {
    /// It is in the table, with no clause yet.
    fn new(binding: Binding) -> EntryRef {
        Rc::new_cyclic(|entry| {
            let (slot, round_trips) = (Slot::to(entry), RoundTrips::default());
            slot.add(binding.memory.addresses());
            RefCell::new(Entry { binding, sections: SmallVec::new(), lent: None, round_trips, slot })
        })
    }

    fn mapped_addresses(&self) -> impl Iterator<Item = (Range<usize>, Label)> {
        let Range { start, end } = self.binding.memory.addresses();
        self.sections.iter().map(move |section| match &section.range {
            Some(range) if self.binding.memory.view.is_none() => {
                (end.min(start + range.start)..end.min(start + range.end), section.label)
            }
            _ => (start..end, section.label),
        })
    }

    fn holds(&self, memory: &Memory) -> bool {
        self.binding.memory.holds(memory)
    }

    fn describe(&self) -> String {
        let current = match self.binding.is_ahead() {
            true => "newer on the device",
            false if self.lent.is_some() => "lent to host code",
            false => "current on the host",
        };
        let count = self.sections.len();
        let line = |(addresses, label)| format!("  {label} ({addresses:#x?}): structured count {count}, {current}\n");
        self.mapped_addresses().map(line).collect()
    }

    fn count_round_trip(&self) {
        self.lent.inspect(|&line| self.round_trips.count(Label { line, ..self.sections[0].label }));
    }

    /// Hands the variable to code on `line` that the expansion cannot see.
    ///
    /// # Safety
    ///
    /// As for [`Binding::download`].
    pub unsafe fn lend(&mut self, line: u32) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.binding.download()? };
        self.lent = Some(line);
        if self.binding.invalidate() {
            self.count_round_trip();
        }
        Ok(())
    }

    /// Likewise, to code that can change only `part`.
    ///
    /// # Safety
    ///
    /// As for [`Binding::download_part`].
    pub unsafe fn lend_part(&mut self, part: &Range<usize>, line: u32) -> Result<()> {
        self.lent = Some(line);
        // SAFETY: the caller's promise.
        if unsafe { self.binding.yield_part(part)? } {
            self.count_round_trip();
        }
        Ok(())
    }

    /// Lends the variable, as it stands, to a marked callee. It cannot be one that is lent already, and may have moved.
    pub fn hand_over(&mut self, line: u32) -> bool {
        self.lent.replace(line).is_none()
    }

    /// Nothing that the variable was lent to has touched its host memory.
    pub fn end_loan(&mut self) {
        self.lent = None;
    }

    /// Whether a callee's loops will find the variable by its address, and nothing need be downloaded for them.
    pub fn suffices_for_loops(&self) -> bool {
        self.lent.is_none() && self.binding.is_settled_whole()
    }

    /// Whether the device's copy will outlive the innermost clause.
    pub fn outlives_clause(&self) -> bool {
        self.sections.len() > 1 || !self.binding.is_alone()
    }

    /// The region's own code has borrowed the variable, which ends any loan, and found it at `memory`.
    pub fn reclaim(&mut self, memory: Memory) {
        if self.binding.memory != memory {
            self.slot.remove(self.binding.memory.addresses());
            self.slot.add(memory.addresses());
            self.binding = Binding::new(memory);
        } else if self.lent.is_some() && self.binding.is_alone() && self.binding.is_whole() && !self.binding.is_ahead()
        {
            // The same address may be another allocation by now.
            self.binding.reach_through(memory.start);
        }
        self.lent = None;
    }

    /// A caller's data must stay with a parameter, as only that is watched until the caller has it back.
    pub fn can_exchange(&self, other: &Entry) -> bool {
        self.binding.is_callers == other.binding.is_callers
    }

    /// The two variables are about to be swapped.
    pub fn exchange(&mut self, other: &mut Entry) {
        std::mem::swap(&mut self.binding, &mut other.binding);
        std::mem::swap(&mut self.lent, &mut other.lent);
        self.slot.exchange(&mut other.slot);
    }
}

/// How the open clauses cover some host addresses.
pub(super) fn lookup(addresses: &Range<usize>) -> Presence {
    let mut cover = Cover::of(addresses);
    index::for_each(addresses, |entry| {
        let entry = entry.borrow();
        // A lent variable may have moved, so its old addresses prove no clash. Nor do a view's.
        let is_certain = entry.lent.is_none() && entry.binding.memory.view.is_none();
        entry.mapped_addresses().for_each(|(mapped, _)| cover.add(mapped, is_certain));
    });
    cover.presence()
}

/// The mirror of a live variable that holds all of `memory`.
pub(super) fn find(memory: &Memory) -> Option<Binding> {
    index::find_map(&memory.first_byte(), |entry| {
        let entry = entry.borrow();
        (entry.lent.is_none() && entry.holds(memory))
            .then(|| Binding { is_borrowed: true, ..entry.binding.part(memory.clone()) })
    })
}

/// `memory` is getting a device copy of its own, which is a round trip if a region has lent it out.
fn count_detour(memory: &Memory) {
    index::for_each(&memory.first_byte(), |entry| {
        Some(entry.borrow()).filter(|entry| entry.holds(memory)).inspect(|entry| entry.count_round_trip());
    });
}

/// Opens a clause on `memory`, or on a section of it. `outer` is the entry of an open clause on the same variable.
pub(super) fn enter(
    outer: Option<&EntryRef>,
    memory: Memory,
    clause: Clause,
    range: Option<Range<usize>>,
    label: Label,
) -> Result<EntryRef> {
    outer.inspect(|entry| entry.borrow_mut().reclaim(memory.clone()));
    check(clause, &memory.addresses_of(range.clone()), label)?;
    let entry = outer.cloned().unwrap_or_else(|| Entry::new(find(&memory).unwrap_or_else(|| Binding::new(memory))));
    entry.borrow_mut().sections.push(Section { range, label });
    Ok(entry)
}

/// Opens an entry for a marked callee's parameter, which is `memory`, within the variable that `caller` handed over.
pub(super) fn adopt(caller: &EntryRef, memory: Memory, label: Label) -> EntryRef {
    let caller = caller.borrow();
    // An empty section need not lie in its array.
    let binding = if caller.holds(&memory) {
        let binding = Binding { is_callers: true, ..caller.binding.part(memory.clone()) };
        // While the callee runs, nothing but its parameter may reach those elements.
        binding.reach_through(memory.start);
        binding
    } else {
        Binding::new(memory)
    };
    let entry = Entry::new(binding);
    entry.borrow_mut().sections.push(Section { range: None, label });
    entry
}

pub(super) fn check(clause: Clause, addresses: &Range<usize>, label: Label) -> Result<()> {
    lookup(addresses).check(label, clause.mend_for_absence(), || (format!("{addresses:#x?}"), describe(addresses)))
}

/// Closes the entry's innermost clause, and returns whether that was the last on its variable. The last brings the host
/// up to date, if that is `wanted`.
///
/// # Safety
///
/// As for [`Binding::download`].
pub(super) unsafe fn exit(entry: &EntryRef, wanted: bool) -> Result<bool> {
    entry.borrow_mut().sections.pop();
    if !entry.borrow().sections.is_empty() {
        return Ok(false);
    }
    let Entry { binding, slot, .. } = &*entry.borrow();
    slot.remove(binding.memory.addresses());
    if !binding.is_callers && binding.is_alone() {
        binding.land_all();
    }
    if wanted && !binding.is_callers {
        // SAFETY: the caller's promise.
        unsafe { binding.download_at_last()? };
    }
    Ok(!binding.is_callers)
}

/// The entries at `addresses` come first.
fn describe(addresses: &Range<usize>) -> String {
    let (mut seen, mut lines) = (HashSet::new(), String::new());
    for addresses in [addresses, &(0..usize::MAX)] {
        index::for_each(addresses, |entry| {
            if seen.insert(Rc::as_ptr(entry)) && seen.len() <= LISTED {
                lines += &entry.borrow().describe();
            }
        });
    }
    match seen.len() {
        0 => "this thread's mapping table is empty\n".to_string(),
        1..=LISTED => format!("this thread's mapping table holds:\n{lines}"),
        count => format!("this thread's mapping table holds:\n{lines}  and {} more\n", count - LISTED),
    }
}
