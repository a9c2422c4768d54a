//! The device's copy of one host allocation. All ranges are in bytes from the start of that allocation.

use super::ranges::Ranges;
use super::{Buffer, Label, Location};
use crate::device::Accelerator;
use crate::error::Result;
use crate::queue::Queue;
use crate::stats;
use accrt_kernels::footprint::hull;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A window starts at a multiple of this, so that an element is as aligned in it as in a copy of the whole array.
const WINDOW_ALIGNMENT: usize = 256;

/// Names the contents of some memory. No other memory ever has the same, nor does this once it may have changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Version {
    serial: u64,
    offset: usize,
}

pub(super) struct Mirror {
    bytes: usize,
    window: Option<Window>,
    /// Up to date on the device.
    current: Ranges,
    /// The part of `current` that is stale on the host.
    ahead: Ranges,
    /// The queue of a launch that wrote here and may have faulted.
    suspect: Option<Arc<Queue>>,
    /// Drawn when a version is asked for, so that most writes need not share a counter.
    serial: Option<u64>,
}

/// The part of the allocation that has device memory.
#[derive(Clone)]
pub(super) struct Window {
    pub buffer: Arc<Buffer>,
    range: Range<usize>,
}

impl Window {
    /// Of the array that has these bytes, which the window need not hold.
    pub fn locate(self, bytes: Range<usize>) -> Location {
        Location {
            buffer: Some(self.buffer),
            offset: (bytes.start as u64).wrapping_sub(self.range.start as u64),
            bytes: bytes.len(),
        }
    }

    /// The device address of a byte, once every earlier launch has been started.
    fn address(&self, offset: usize) -> Result<u64> {
        self.buffer.device.flush().map(|()| self.buffer.address() + (offset - self.range.start) as u64)
    }
}

/// What a launch or a clause wants of the device's copy.
#[derive(Clone, Debug)]
pub(super) struct Demand {
    /// Must have device memory.
    pub room: Range<usize>,
    /// Must be current there, apart from `overwritten`.
    pub data: Range<usize>,
    pub overwritten: Range<usize>,
}

impl Mirror {
    pub const fn new(bytes: usize) -> Mirror {
        Mirror { bytes, window: None, current: Ranges::new(), ahead: Ranges::new(), suspect: None, serial: None }
    }

    /// Meets `demand`, whose room must not be empty. A null `host` stands for zeros.
    ///
    /// # Safety
    ///
    /// `host` is null and the room is the whole allocation, or it is the host allocation, readable where the device
    /// lacks data and writable where the device is ahead.
    pub unsafe fn stage(
        &mut self,
        device: &'static dyn Accelerator,
        host: *mut u8,
        demand: &Demand,
        label: Label,
    ) -> Result<Window> {
        let window = match &self.window {
            Some(window) if hull(&window.range, &demand.room) == window.range => window.clone(),
            // SAFETY: the caller's promise.
            _ => unsafe { self.widen(device, host, &demand.room, label)? },
        };
        let Demand { data, overwritten, .. } = demand;
        let needed = match overwritten.is_empty() {
            true => [data.clone(), 0..0],
            false => [data.start..overwritten.start, overwritten.end..data.end],
        };
        for range in needed {
            while let Some(gap) = self.current.first_gap(&range) {
                if host.is_null() {
                    // SAFETY: the window holds the gap.
                    unsafe { device.zero(window.address(gap.start)?, gap.len())? };
                } else {
                    // SAFETY: the window and the host allocation both hold the gap.
                    unsafe { device.upload(window.address(gap.start)?, host.add(gap.start), gap.len())? };
                    stats::BYTES_TO_DEVICE.add(gap.len());
                }
                self.current.insert(&gap);
            }
        }
        Ok(window)
    }

    /// Replaces the window by one that also holds `room`. It at least doubles, so that creeping growth stays linear.
    ///
    /// # Safety
    ///
    /// As for [`Self::stage`].
    unsafe fn widen(
        &mut self,
        device: &'static dyn Accelerator,
        host: *mut u8,
        room: &Range<usize>,
        label: Label,
    ) -> Result<Window> {
        // SAFETY: a window that is not the whole allocation has a host side.
        unsafe { self.download(host)? };
        self.current = Ranges::new();
        let old = self.window.take().map_or(room.clone(), |window| window.range);
        let start =
            if room.start < old.start { room.start.min(old.start.saturating_sub(old.len())) } else { old.start };
        let end = if room.end > old.end { room.end.max(old.end + old.len()).min(self.bytes) } else { old.end };
        let range = start - start % WINDOW_ALIGNMENT..end;
        let buffer = Arc::new(Buffer::allocate(device, range.len(), label)?);
        Ok(self.window.insert(Window { buffer, range }).clone())
    }

    /// Records that a submitted launch writes within `range`, all of which it was given or overwrites.
    pub fn mark_written(&mut self, range: Range<usize>, suspect: Option<&Arc<Queue>>) {
        self.mark_changed();
        self.current.insert(&range);
        self.ahead.insert(&range);
        if let Some(queue) = suspect {
            self.suspect = Some(queue.clone());
        }
    }

    /// Ends the current version.
    fn mark_changed(&mut self) {
        self.serial = None;
    }

    /// Of the bytes from `offset` on.
    pub fn version(&mut self, offset: usize) -> Version {
        static DRAWN: AtomicU64 = AtomicU64::new(0);
        Version { serial: *self.serial.get_or_insert_with(|| DRAWN.fetch_add(1, Ordering::Relaxed)), offset }
    }

    pub fn has_window(&self) -> bool {
        self.window.is_some()
    }

    pub fn is_ahead(&self) -> bool {
        !self.ahead.is_empty()
    }

    /// Copies out what only the device has of `part`.
    ///
    /// # Safety
    ///
    /// `target` is as large as `part`, and writable where the device is ahead.
    pub unsafe fn copy_out(&self, part: Range<usize>, target: *mut u8) -> Result<()> {
        let Some(window) = &self.window else { return Ok(()) };
        for range in self.ahead.within(&part) {
            // SAFETY: the window holds whatever is ahead.
            unsafe {
                window.buffer.device.download(
                    target.add(range.start - part.start),
                    window.address(range.start)?,
                    range.len(),
                )?
            };
            stats::BYTES_TO_HOST.add(range.len());
        }
        Ok(())
    }

    /// Brings the host up to date.
    ///
    /// # Safety
    ///
    /// `host` is the host allocation, writable where the device is ahead.
    pub unsafe fn download(&mut self, host: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.copy_out(0..self.bytes, host)? };
        self.ahead = Ranges::new();
        Ok(())
    }

    /// The host, which is up to date, may now change anything. Returns whether the device thereby loses any data.
    pub fn invalidate(&mut self) -> bool {
        debug_assert!(!self.is_ahead());
        self.mark_changed();
        !std::mem::take(&mut self.current).is_empty()
    }

    /// The queue that must be settled before anyone trusts what was downloaded.
    pub fn take_suspect(&mut self) -> Option<Arc<Queue>> {
        self.suspect.take()
    }
}
