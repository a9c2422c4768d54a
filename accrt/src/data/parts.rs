//! The entries of a variable that holds several arrays, such as a struct or a `Vec<Vec<T>>`.

use super::table::{self, Binding, EntryRef, Memory};
use super::variable::view_of;
use super::{Clause, Label};
use crate::error::Result;
use accrt_kernels::layout::Layout;

pub(super) struct Parts {
    /// Of one element of the variable.
    layout: Layout,
    label: Label,
    /// In the order of their addresses.
    entries: Vec<(Memory, EntryRef)>,
    is_lent: bool,
}

fn order(memory: &Memory) -> (usize, usize) {
    (memory.start.addr(), memory.bytes)
}

/// Adds the arrays that `len` values at `start` point to. An `Array` looks after itself, and a fixed array that lies in
/// a value is moved as loops need it.
///
/// # Safety
///
/// The values are there.
unsafe fn add_arrays(layout: &Layout, start: *mut u8, len: usize, found: &mut Vec<Memory>) {
    if layout.primitives().is_some() {
        return;
    }
    for at in (0..len).map(|at| start.wrapping_add(at * layout.bytes())) {
        // SAFETY: the layout is true.
        unsafe {
            match layout {
                Layout::Record(record) => {
                    record.members.iter().for_each(|member| add_arrays(&member.layout, at.add(member.offset), 1, found))
                }
                Layout::Array(element, len) => add_arrays(element, at, *len, found),
                Layout::Pointer(target) => add_arrays(target, at.cast::<*mut u8>().read(), 1, found),
                Layout::Buffer(buffer) if !buffer.is_resident => {
                    let parts = (buffer.parts)(at);
                    let (len, view) = (parts.shape.iter().product::<usize>(), view_of(buffer, at));
                    let memory = Memory { start: parts.start, bytes: len * buffer.element.bytes(), view };
                    found.extend((memory.bytes > 0 && buffer.element.primitives().is_some()).then_some(memory));
                    add_arrays(&buffer.element, parts.start, len, found);
                }
                _ => {}
            }
        }
    }
}

/// In the order of their addresses.
///
/// # Safety
///
/// `elements` holds values of the layout.
pub(super) unsafe fn arrays(layout: &Layout, elements: &Memory) -> Vec<Memory> {
    let mut found = Vec::new();
    // SAFETY: the caller's promise.
    unsafe { add_arrays(layout, elements.start, elements.bytes / layout.bytes().max(1), &mut found) };
    found.sort_by_key(order);
    found
}

impl Parts {
    pub fn new(layout: Layout, label: Label) -> Parts {
        Parts { layout, label, entries: Vec::new(), is_lent: false }
    }

    pub fn entries(&self) -> impl Iterator<Item = &(Memory, EntryRef)> {
        self.entries.iter()
    }

    /// # Safety
    ///
    /// `elements` holds values of the layout.
    pub unsafe fn enter(&mut self, elements: &Memory, clause: Clause) -> Result<()> {
        // SAFETY: the caller's promise.
        for memory in unsafe { arrays(&self.layout, elements) } {
            self.entries.push((memory.clone(), table::enter(None, memory, clause, None, self.label)?));
        }
        Ok(())
    }

    /// Gives the entries, which have left the table with the host up to date.
    ///
    /// # Safety
    ///
    /// As for [`table::exit`].
    pub unsafe fn exit(&mut self) -> Result<Vec<EntryRef>> {
        // SAFETY: the caller's promise.
        let exits = self.entries.drain(..).rev().map(|(_, entry)| unsafe { table::exit(&entry, true) }.map(|_| entry));
        // All must leave the table, even if one fails.
        Vec::from_iter(exits).into_iter().collect()
    }

    pub fn mark_lent(&mut self) {
        self.is_lent = true;
    }

    /// Ends any loan, during which arrays may have come and gone.
    ///
    /// # Safety
    ///
    /// As for [`Self::enter`].
    pub unsafe fn reclaim(&mut self, elements: &Memory) -> Result<()> {
        if !std::mem::take(&mut self.is_lent) {
            return Ok(());
        }
        // SAFETY: the caller's promise, and lent entries have nothing to download.
        unsafe {
            if arrays(&self.layout, elements).iter().eq(self.entries.iter().map(|(memory, _)| memory)) {
                self.entries.iter().for_each(|(memory, entry)| entry.borrow_mut().reclaim(memory.clone()));
                return Ok(());
            }
            self.exit()?;
            self.enter(elements, Clause::Create)
        }
    }

    pub fn binding(&self, memory: &Memory) -> Option<Binding> {
        let from = self.entries.partition_point(|(own, _)| order(own) < order(memory));
        let mut alike = self.entries[from..].iter().take_while(|(own, _)| order(own) == order(memory));
        alike.find(|(own, _)| own == memory).map(|(_, entry)| entry.borrow().binding.clone())
    }
}
