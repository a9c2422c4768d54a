//! The part of a mirror that has device memory, and how it grows.

use super::{Demand, Mirror};
use crate::data::eviction::{self, Tenancy};
use crate::data::ranges::contains;
use crate::data::{Buffer, Label, Location, Spacing};
use crate::device::Accelerator;
use crate::error::Result;
use accrt_kernels::hardware::ALLOCATION_ALIGNMENT;
use std::ops::Range;
use std::sync::{Arc, Weak};

pub(super) struct Window {
    pub tenancy: Arc<Tenancy>,
    /// The tenancy's, until it is evicted.
    pub buffer: Weak<Buffer>,
    range: Range<usize>,
    /// Where in the buffer byte zero is. It wraps if that lies before the window.
    pub origin: u64,
    /// Accrt did not allocate it, so positions are addresses.
    pub is_wrapped: bool,
}

impl Window {
    pub fn wrapping(device: &'static dyn Accelerator, address: u64, bytes: usize) -> Window {
        let buffer = Buffer::foreign(device);
        let (tenancy, buffer) = (Tenancy::new(&buffer, true, false), Arc::downgrade(&buffer));
        Window { tenancy, buffer, range: 0..bytes, origin: address, is_wrapped: true }
    }

    #[inline]
    pub fn has_room_for(&self, room: &Range<usize>) -> bool {
        contains(&self.range, room)
    }
}

impl Mirror {
    pub fn has_window(&self) -> bool {
        self.window.is_some()
    }

    /// Whether the device has memory for some of the allocation, but not all.
    pub fn is_partial(&self) -> bool {
        self.window.as_ref().is_some_and(|window| window.range.len() < self.bytes)
    }

    pub fn has_room_for(&self, room: &Range<usize>) -> bool {
        self.window.as_ref().is_some_and(|window| window.has_room_for(room))
    }

    pub fn is_packed(&self) -> bool {
        self.packing().is_some()
    }

    /// It does not change while there is a window.
    #[inline]
    fn packing(&self) -> Option<&Arc<Spacing>> {
        self.spacing.as_ref().filter(|spacing| spacing.is_packed())
    }

    fn kept_before(&self, byte: usize) -> usize {
        Spacing::kept_before(self.packing().map(|packing| &**packing), byte)
    }

    /// Where in the window's buffer these bytes start, and how many of them it keeps.
    pub(super) fn place(&self, window: &Window, range: &Range<usize>) -> (u64, usize) {
        let [start, end] = [range.start, range.end].map(|byte| self.kept_before(byte));
        (window.origin.wrapping_add(start as u64), end - start)
    }

    /// There is a window, which has this buffer.
    #[inline]
    pub(super) fn locate(&self, buffer: Arc<Buffer>, writes: bool) -> Location {
        let window = self.window.as_ref().expect("it has a buffer");
        window.tenancy.note_use(writes);
        Location { buffer: Some(buffer), offset: window.origin, bytes: self.bytes, packing: self.packing().cloned() }
    }

    /// Replaces the window by one that also holds `room`. It at least doubles, so that creeping growth stays linear.
    ///
    /// # Safety
    ///
    /// As for [`Self::stage`].
    pub(super) unsafe fn widen(
        &mut self,
        device: &'static dyn Accelerator,
        host: *mut u8,
        Demand { room, writes, .. }: &Demand,
        label: Label,
    ) -> Result<Location> {
        let old = self.window.as_ref().map_or(room.clone(), |window| window.range.clone());
        let start =
            if room.start < old.start { room.start.min(old.start.saturating_sub(old.len())) } else { old.start };
        let end = if room.end > old.end { room.end.max(old.end + old.len()).min(self.bytes) } else { old.end };
        // So that an element is as aligned in the window as in a copy of the whole array.
        let range = start - start % ALLOCATION_ALIGNMENT..end;
        let [first, last] = [range.start, range.end].map(|byte| self.kept_before(byte));
        let origin = (first as u64).wrapping_neg();
        let buffer = match self.carry_over(device, origin, last - first, label)? {
            Some(buffer) => buffer,
            None => {
                // SAFETY: the caller's promise.
                unsafe { self.withdraw(host)? };
                self.window = None;
                (!self.may_be_evicted).then(crate::underway::run_all_backlogs);
                eviction::allocate(device, (last - first).max(1), label)?
            }
        };
        let buffer = Arc::new(buffer);
        let tenancy = Tenancy::new(&buffer, *writes || !self.ahead.is_empty(), self.may_be_evicted);
        self.window = Some(Window { tenancy, buffer: Arc::downgrade(&buffer), range, origin, is_wrapped: false });
        Ok(self.locate(buffer, *writes))
    }

    /// A larger buffer with the window's data in it, if it has any and the device has room for both.
    fn carry_over(
        &mut self,
        device: &'static dyn Accelerator,
        origin: u64,
        bytes: usize,
        label: Label,
    ) -> Result<Option<Buffer>> {
        self.land(|_| true)?;
        let window = self.window.as_ref().filter(|_| !self.current.is_empty());
        let Some((window, old)) = window.and_then(|window| Some((window, window.buffer.upgrade()?))) else {
            return Ok(None);
        };
        let Some(new) = Buffer::allocate(device, bytes, label)? else { return Ok(None) };
        // The address may change as earlier launches start.
        device.flush()?;
        let (position, len) = self.place(window, &window.range);
        let target = new.address().wrapping_add(position.wrapping_sub(window.origin).wrapping_add(origin));
        // SAFETY: the new window holds all of the old.
        unsafe { device.copy(target, old.address().wrapping_add(position), len)? };
        [&new, &*old].iter().for_each(|buffer| buffer.note_use(device.now()));
        Ok(Some(new))
    }
}
