//! The mapping table: the plain variables that this thread's open `data` regions name.
//!
//! An entry is *live* while the expansion sees every use of its variable, and *lent* while other code may write,
//! move or free the memory unseen. A lent entry is never ahead on the device, and is not found by address.

use super::mirror::{Demand, Mirror, Version};
use super::round_trips::RoundTrips;
use super::{Label, Location};
use crate::device::Accelerator;
use crate::error::{Error, OrPanic, Result};
use crate::queue::Queue;
use rangemap::RangeSet;
use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

#[cfg(test)]
mod model;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clause {
    Copy,
    Copyin,
    Copyout,
    Create,
    Present,
}

impl Clause {
    /// What the clause wants on entry. Results never depend on it: loops ask for whatever else they need.
    pub(super) fn demand(self, section: Range<usize>) -> Option<Demand> {
        let data = match self {
            _ if section.is_empty() => return None,
            Clause::Present => return None,
            Clause::Copy | Clause::Copyin => section.clone(),
            Clause::Copyout | Clause::Create => 0..0,
        };
        Some(Demand { room: section, data, overwritten: 0..0 })
    }
}

/// The elements of a plain variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Memory {
    pub start: *mut u8,
    pub bytes: usize,
}

impl Memory {
    pub fn addresses(self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.bytes
    }
}

fn contains(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Plain memory and its mirror. Entries share one when a callee maps part of what its caller has mapped.
pub(super) struct Mirrored {
    /// Once a loop has written, the pointer comes from that loop's `&mut`, so that downloads may use it.
    memory: Memory,
    mirror: Mirror,
}

/// A variable's place in a [`Mirrored`].
#[derive(Clone)]
pub(super) struct Binding {
    shared: Rc<RefCell<Mirrored>>,
    memory: Memory,
}

impl Binding {
    pub fn new(memory: Memory) -> Binding {
        Binding { shared: Rc::new(RefCell::new(Mirrored { memory, mirror: Mirror::new(memory.bytes) })), memory }
    }

    fn offset(&self) -> usize {
        self.memory.start.addr() - self.shared.borrow().memory.start.addr()
    }

    fn shift(&self, range: &Range<usize>) -> Range<usize> {
        range.start + self.offset()..range.end + self.offset()
    }

    /// Meets `demand`.
    ///
    /// # Safety
    ///
    /// The variable is alive, and has not been written since the binding was last invalidated.
    pub unsafe fn stage(&self, device: &'static dyn Accelerator, demand: &Demand, label: Label) -> Result<Location> {
        let [room, data, overwritten] =
            [&demand.room, &demand.data, &demand.overwritten].map(|range| self.shift(range));
        let offset = self.offset();
        if !self.shared.borrow().mirror.has_window() {
            count_detour(self.memory);
        }
        let Mirrored { memory, mirror } = &mut *self.shared.borrow_mut();
        // SAFETY: the caller's promise, and the invariant of `Mirrored::memory`.
        let window = unsafe { mirror.stage(device, memory.start, &Demand { room, data, overwritten }, label)? };
        Ok(window.locate(offset..offset + self.memory.bytes))
    }

    /// `start` is the variable's, from the `&mut` of the launch.
    pub fn mark_written(&self, start: *mut u8, range: &Range<usize>, suspect: Option<&Arc<Queue>>) {
        let (range, offset) = (self.shift(range), self.offset());
        let mut shared = self.shared.borrow_mut();
        shared.memory.start = start.wrapping_sub(offset);
        shared.mirror.mark_written(range, suspect);
    }

    /// # Safety
    ///
    /// If a loop has written the variable since the last download, nothing has used it since.
    pub unsafe fn download(&self) -> Result<()> {
        let Mirrored { memory, mirror } = &mut *self.shared.borrow_mut();
        // SAFETY: the pointer from that loop's `&mut` is still good.
        unsafe { mirror.download(memory.start) }
    }

    /// Brings the host up to date, and panics if a loop that wrote the variable has.
    ///
    /// # Safety
    ///
    /// As for [`Self::download`].
    pub unsafe fn read(&self) {
        // SAFETY: the caller's promise.
        unsafe { self.download() }.or_panic();
        self.settle();
    }

    /// A loop on the host, which is up to date, is about to write the variable.
    pub fn invalidate(&self) {
        self.shared.borrow_mut().mirror.invalidate();
    }

    pub fn is_of(&self, memory: Memory) -> bool {
        self.memory == memory
    }

    /// It means something only while the entry is live.
    pub fn version(&self) -> Version {
        let offset = self.offset();
        self.shared.borrow_mut().mirror.version(offset)
    }

    /// The variable's current bytes, given the host's. Those are borrowed, so a download may not go into them.
    pub fn contents<'a>(&self, host: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let mut bytes = Cow::from(host);
        if self.shared.borrow().mirror.is_ahead() {
            // SAFETY: the copy is as large as that part.
            unsafe { self.shared.borrow().mirror.copy_out(self.shift(&(0..host.len())), bytes.to_mut().as_mut_ptr())? };
        }
        self.settle();
        Ok(bytes)
    }

    /// Panics if a loop that wrote the variable has.
    pub fn settle(&self) {
        let suspect = self.shared.borrow_mut().mirror.take_suspect();
        suspect.inspect(|queue| queue.settle());
    }
}

/// What one clause names.
struct Section {
    /// In bytes; `None` for the whole variable, however long it becomes.
    range: Option<Range<usize>>,
    label: Label,
}

pub(super) struct Entry {
    pub binding: Binding,
    /// One for each open clause, so their number is the structured reference count.
    sections: Vec<Section>,
    /// The line of the host code that has the variable on loan.
    lent: Option<u32>,
    round_trips: RoundTrips,
}

pub(super) type EntryRef = Rc<RefCell<Entry>>;

thread_local! {
    static TABLE: RefCell<Vec<EntryRef>> = const { RefCell::new(Vec::new()) };
}

impl Entry {
    fn mapped_addresses(&self) -> impl Iterator<Item = (Range<usize>, Label)> {
        let Range { start, end } = self.binding.memory.addresses();
        self.sections.iter().map(move |section| match &section.range {
            Some(range) => (end.min(start + range.start)..end.min(start + range.end), section.label),
            None => (start..end, section.label),
        })
    }

    fn holds(&self, memory: Memory) -> bool {
        contains(&self.binding.memory.addresses(), &memory.addresses())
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
        if self.binding.shared.borrow_mut().mirror.invalidate() {
            self.count_round_trip();
        }
        Ok(())
    }

    /// The region's own code has borrowed the variable, which ends any loan, and found it at `memory`.
    pub fn reclaim(&mut self, memory: Memory) {
        if self.binding.memory != memory {
            self.binding = Binding::new(memory);
        } else if self.lent.is_some() && Rc::strong_count(&self.binding.shared) == 1 && self.binding.offset() == 0 {
            // The same address may be another allocation by now.
            self.binding.shared.borrow_mut().memory.start = memory.start;
        }
        self.lent = None;
    }

    /// The two variables are about to be swapped.
    pub fn exchange(&mut self, other: &mut Entry) {
        std::mem::swap(&mut self.binding, &mut other.binding);
        std::mem::swap(&mut self.lent, &mut other.lent);
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Presence {
    Absent,
    Contained,
    Partly,
}

/// How the open clauses cover some host addresses.
fn lookup(addresses: &Range<usize>) -> Presence {
    let (mut covered, mut overlaps) = (RangeSet::new(), false);
    TABLE.with_borrow(|table| {
        for entry in table.iter().rev().map(|entry| entry.borrow()) {
            for (mapped, _) in entry.mapped_addresses() {
                if contains(&mapped, addresses) {
                    return Presence::Contained;
                }
                if mapped.start.max(addresses.start) < mapped.end.min(addresses.end) {
                    // A lent variable may have moved, so its old addresses prove no clash.
                    overlaps |= entry.lent.is_none();
                    covered.insert(mapped);
                }
            }
        }
        match covered.gaps(addresses).next() {
            None => Presence::Contained,
            Some(_) if overlaps => Presence::Partly,
            Some(_) => Presence::Absent,
        }
    })
}

/// The mirror of a live variable that holds all of `memory`.
pub(super) fn find(memory: Memory) -> Option<Binding> {
    let holds = |entry: &Entry| entry.lent.is_none() && entry.holds(memory);
    TABLE.with_borrow(|table| {
        let entry = table.iter().rev().map(|entry| entry.borrow()).find(|entry| holds(entry))?;
        Some(Binding { shared: entry.binding.shared.clone(), memory })
    })
}

/// `memory` is getting a device copy of its own, which is a round trip if a region has lent it out.
fn count_detour(memory: Memory) {
    TABLE.with_borrow(|table| {
        let entries = table.iter().map(|entry| entry.borrow());
        entries.filter(|entry| entry.holds(memory)).for_each(|entry| entry.count_round_trip());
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
    outer.inspect(|entry| entry.borrow_mut().reclaim(memory));
    let Range { start, end } = range.clone().unwrap_or(0..memory.bytes);
    let addresses = memory.start.addr() + start..memory.start.addr() + end;
    // Empty slices share one dangling address, and need no device memory.
    if !addresses.is_empty() {
        check(clause, &addresses, label)?;
    }
    let entry = outer.cloned().unwrap_or_else(|| {
        let binding = find(memory).unwrap_or_else(|| Binding::new(memory));
        let entry = Rc::new(RefCell::new(Entry {
            binding,
            sections: Vec::new(),
            lent: None,
            round_trips: RoundTrips::default(),
        }));
        TABLE.with_borrow_mut(|table| table.push(entry.clone()));
        entry
    });
    entry.borrow_mut().sections.push(Section { range, label });
    Ok(entry)
}

fn check(clause: Clause, addresses: &Range<usize>, label: Label) -> Result<()> {
    let (state, mend) = match lookup(addresses) {
        Presence::Partly => ("only partly present", "map all of it in the outer region, or name less of it here"),
        Presence::Absent if clause == Clause::Present => {
            ("not present", "map it in a `data` region around this code, or use `copy` in place of `present`")
        }
        Presence::Absent | Presence::Contained => return Ok(()),
    };
    Err(Error::Mapping { problem: format!("{label} ({addresses:#x?}) is {state}"), table: describe(), mend })
}

/// Closes the entry's innermost clause, and returns whether that was its last. The last brings the host up to date,
/// if that is `wanted`.
///
/// # Safety
///
/// As for [`Binding::download`].
pub(super) unsafe fn exit(entry: &EntryRef, wanted: bool) -> Result<bool> {
    entry.borrow_mut().sections.pop();
    if !entry.borrow().sections.is_empty() {
        return Ok(false);
    }
    TABLE.with_borrow_mut(|table| {
        table.iter().rposition(|other| Rc::ptr_eq(other, entry)).map(|at| table.remove(at));
    });
    let binding = &entry.borrow().binding;
    if wanted {
        // SAFETY: the caller's promise.
        unsafe { binding.download()? };
    }
    Ok(true)
}

fn describe() -> String {
    let describe_entry = |entry: &EntryRef| {
        let entry = entry.borrow();
        let current = match entry.binding.shared.borrow().mirror.is_ahead() {
            _ if entry.lent.is_some() => "lent to host code",
            true => "newer on the device",
            false => "current on the host",
        };
        let count = entry.sections.len();
        let lines = entry
            .mapped_addresses()
            .map(|(addresses, label)| format!("  {label} ({addresses:#x?}): structured count {count}, {current}\n"));
        lines.collect::<String>()
    };
    match TABLE.with_borrow(|table| table.iter().map(describe_entry).collect::<String>()) {
        entries if entries.is_empty() => "this thread's mapping table is empty\n".to_string(),
        entries => format!("this thread's mapping table holds:\n{entries}"),
    }
}
