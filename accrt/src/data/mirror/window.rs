//! The part of a mirror that has device memory, and how it grows.

use super::{Demand, Mirror};
use crate::data::eviction::{self, Tenancy};
use crate::data::{Buffer, Label, Location, Spacing};
use crate::device::Accelerator;
use crate::error::Result;
use std::ops::Range;
use std::sync::{Arc, Weak};

/// A window starts at a multiple of this, so that an element is as aligned in it as in a copy of the whole array.
pub(crate) const WINDOW_ALIGNMENT: usize = 256;

pub(super) struct Window {
    pub tenancy: Arc<Tenancy>,
    /// The tenancy's, until it is evicted.
    pub buffer: Weak<Buffer>,
    range: Range<usize>,
    /// Where in the buffer byte zero is. It wraps if that lies before the window.
    pub origin: u64,
    packing: Option<Arc<Spacing>>,
    /// Accrt did not allocate it, so positions are addresses.
    pub is_wrapped: bool,
}

impl Window {
    pub fn wrapping(device: &'static dyn Accelerator, address: u64, bytes: usize) -> Window {
        let buffer = Buffer::foreign(device);
        let (tenancy, buffer) = (Tenancy::new(&buffer, true, false), Arc::downgrade(&buffer));
        Window { tenancy, buffer, range: 0..bytes, origin: address, packing: None, is_wrapped: true }
    }

    #[inline]
    pub fn has_room_for(&self, room: &Range<usize>) -> bool {
        self.range.start <= room.start && room.end <= self.range.end
    }

    /// Where in the buffer these bytes start, and how many of them it keeps.
    pub fn place(&self, range: &Range<usize>) -> (u64, usize) {
        let [start, end] = [range.start, range.end].map(|byte| Spacing::kept_before(self.packing.as_deref(), byte));
        (self.origin.wrapping_add(start as u64), end - start)
    }

    #[inline]
    pub fn locate(&self, buffer: Arc<Buffer>, bytes: usize, writes: bool) -> Location {
        self.tenancy.note_use(writes);
        Location { buffer: Some(buffer), offset: self.origin, bytes, packing: self.packing.clone() }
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
        self.spacing.as_ref().is_some_and(|spacing| spacing.is_packed())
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
        let (range, packing) =
            (start - start % WINDOW_ALIGNMENT..end, self.spacing.clone().filter(|_| self.is_packed()));
        let [first, last] = [range.start, range.end].map(|byte| Spacing::kept_before(packing.as_deref(), byte));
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
        let window = Window { tenancy, buffer: Arc::downgrade(&buffer), range, origin, packing, is_wrapped: false };
        Ok(self.window.insert(window).locate(buffer, self.bytes, *writes))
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
        let (position, len) = window.place(&window.range);
        let target = new.address().wrapping_add(position.wrapping_sub(window.origin).wrapping_add(origin));
        // SAFETY: the new window holds all of the old.
        unsafe { device.copy(target, old.address().wrapping_add(position), len)? };
        [&new, &*old].iter().for_each(|buffer| buffer.note_use(device.now()));
        Ok(Some(new))
    }
}
