//! The device's copy of one host allocation. All ranges are in bytes from the start of that allocation.

use super::ranges::Ranges;
use super::{Buffer, Label, Location};
use crate::device::Accelerator;
use crate::error::{Error, Result};
use crate::queue::Queue;
use crate::stats;
use accrt_kernels::footprint::hull;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A window starts at a multiple of this, so that an element is as aligned in it as in a copy of the whole array.
const WINDOW_ALIGNMENT: usize = 256;

/// Host code that uses a few elements moves the blocks of this size that they are in.
const BLOCK_BYTES: usize = 4096;
/// After this many such uses the host is taken to be going through the array, and moves the rest at once.
const SPARSE_USES: u32 = 32;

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
    /// Of parts, by host code, since a launch last wrote here or took up what the host wrote.
    sparse_uses: u32,
    /// The part that host code wrote last.
    last_written: Range<usize>,
}

/// The part of the allocation that has device memory.
#[derive(Clone)]
pub(super) struct Window {
    pub buffer: Arc<Buffer>,
    range: Range<usize>,
    /// Where in the buffer it starts.
    offset: u64,
}

impl Window {
    /// Of the array that has these bytes, which the window need not hold.
    #[inline]
    pub fn locate(&self, bytes: Range<usize>) -> Location {
        Location {
            buffer: Some(self.buffer.clone()),
            offset: (self.offset + bytes.start as u64).wrapping_sub(self.range.start as u64),
            bytes: bytes.len(),
        }
    }

    /// The device address of a byte, once every earlier launch has been started.
    fn address(&self, offset: usize) -> Result<u64> {
        self.buffer.device.flush().map(|()| self.buffer.address() + self.offset + (offset - self.range.start) as u64)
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

impl Demand {
    /// What must be current.
    #[inline]
    pub fn needed(&self) -> [Range<usize>; 2] {
        let Demand { data, overwritten, .. } = self;
        match overwritten.is_empty() {
            true => [data.clone(), 0..0],
            false => [data.start..overwritten.start, overwritten.end..data.end],
        }
    }
}

impl Mirror {
    pub const fn new(bytes: usize) -> Mirror {
        Mirror {
            bytes,
            window: None,
            current: Ranges::new(),
            ahead: Ranges::new(),
            suspect: None,
            serial: None,
            sparse_uses: 0,
            last_written: 0..0,
        }
    }

    /// Takes the memory at `address`, which accrt did not allocate, for the only copy.
    pub fn wrap(&mut self, device: &'static dyn Accelerator, address: u64) {
        self.window = Some(Window { buffer: Buffer::foreign(device), range: 0..self.bytes, offset: address });
        self.mark_written(0..self.bytes, None);
    }

    /// The window, if it meets `demand` as it is.
    #[inline]
    pub fn ready(&self, demand: &Demand) -> Option<&Window> {
        let has_room =
            |window: &&Window| window.range.start <= demand.room.start && demand.room.end <= window.range.end;
        self.window.as_ref().filter(has_room).filter(|_| self.current.surely_holds(&demand.data))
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
        for range in demand.needed() {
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

    /// If the host shows that `section` is all zeros, has the device make those that it lacks, and returns true.
    ///
    /// # Safety
    ///
    /// As for [`Self::stage`]. The elements have no padding, and with a device the window holds the section.
    pub unsafe fn make_zeros(
        &mut self,
        device: Option<&'static dyn Accelerator>,
        host: *mut u8,
        section: Range<usize>,
        label: Label,
    ) -> Result<bool> {
        // SAFETY: the caller's promise.
        let bytes = || unsafe { std::slice::from_raw_parts(host.add(section.start), section.len()) };
        let has_zeros = self.ahead.within(&section).next().is_none()
            && (host.is_null() || bytes().iter().fold(0, |bits, byte| bits | byte) == 0);
        if let Some(device) = device.filter(|_| has_zeros) {
            let demand = Demand { room: section.clone(), data: section, overwritten: 0..0 };
            // SAFETY: the window need not widen, so the host is not used.
            unsafe { self.stage(device, std::ptr::null_mut(), &demand, label) }.map_err(|error| error.moving(label))?;
        }
        Ok(has_zeros)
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
        Ok(self.window.insert(Window { buffer, range, offset: 0 }).clone())
    }

    /// Records that a submitted launch writes within `range`, all of which it was given or overwrites.
    #[inline]
    pub fn mark_written(&mut self, range: Range<usize>, suspect: Option<&Arc<Queue>>) {
        self.mark_changed();
        self.sparse_uses = 0;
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
            let (buffer, source) = (&window.buffer, window.address(range.start)?);
            // SAFETY: the window holds whatever is ahead.
            let outcome = unsafe { buffer.device.download(target.add(range.start - part.start), source, range.len()) };
            outcome.map_err(|error| buffer.label().into_iter().fold(error, Error::moving))?;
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
        unsafe { self.download_part(host, &(0..self.bytes)) }
    }

    /// # Safety
    ///
    /// As for [`Self::download`].
    pub unsafe fn download_part(&mut self, host: *mut u8, part: &Range<usize>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.copy_out(part.clone(), host.wrapping_add(part.start))? };
        self.ahead.remove(part);
        Ok(())
    }

    /// What to download for host code that is about to read `part`.
    pub fn around(&mut self, part: &Range<usize>) -> Range<usize> {
        self.sparse_uses = self.sparse_uses.saturating_add(1);
        match self.sparse_uses {
            ..=SPARSE_USES => {
                part.start - part.start % BLOCK_BYTES..part.end.next_multiple_of(BLOCK_BYTES).min(self.bytes)
            }
            _ => 0..self.bytes,
        }
    }

    /// What to download and invalidate for host code that is about to write `part`.
    pub fn around_write(&mut self, part: &Range<usize>) -> Range<usize> {
        if self.current.first_gap(&self.last_written).is_none() {
            self.sparse_uses = 0;
        }
        self.last_written = if self.current.is_empty() { 0..self.bytes } else { self.around(part) };
        self.last_written.clone()
    }

    /// Nothing will read `part` before it is overwritten.
    pub fn discard(&mut self, part: &Range<usize>) {
        self.mark_changed();
        self.current.remove(part);
        self.ahead.remove(part);
    }

    /// Frees the device's copy, which is not ahead.
    pub fn release(&mut self) {
        (self.window, self.current) = (None, Ranges::new());
    }

    /// The host, which is up to date, may now change anything. Returns whether the device thereby loses any data.
    pub fn invalidate(&mut self) -> bool {
        self.invalidate_part(&(0..self.bytes))
    }

    /// The host, which is up to date in `part`, may now change that. Returns whether the device had no other data.
    pub fn invalidate_part(&mut self, part: &Range<usize>) -> bool {
        debug_assert!(self.ahead.within(part).next().is_none());
        let had_data = !self.current.is_empty();
        self.discard(part);
        had_data && self.current.is_empty()
    }

    /// The queue that must be settled before anyone trusts what was downloaded.
    pub fn take_suspect(&mut self) -> Option<Arc<Queue>> {
        self.suspect.take()
    }
}
