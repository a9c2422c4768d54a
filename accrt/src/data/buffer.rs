//! An allocation on the device.

use super::Label;
use super::budget::{self, Share};
use crate::device::{Accelerator, Direction, Moment};
use crate::error::{Error, Result};
use parking_lot::Mutex;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// How many allocations an out-of-memory error lists.
const LISTED: usize = 10;

/// Every live buffer of every thread, by its serial number.
static ALLOCATIONS: Mutex<BTreeMap<u64, (Label, usize)>> = Mutex::new(BTreeMap::new());

pub(crate) struct Buffer {
    pub device: &'static dyn Accelerator,
    /// It changes only as the device starts launches that use the buffer.
    address: AtomicU64,
    pub bytes: usize,
    serial: u64,
    /// The moment of the last work that uses it.
    last_use: AtomicU64,
    /// Later work than this touches only what is current in it.
    settled: AtomicU64,
    /// Each keeps its address from changing.
    loans: AtomicUsize,
    _share: Option<Share>,
}

/// A transfer's hold on a buffer.
pub(super) struct Loan(Arc<Buffer>);

impl Loan {
    pub fn new(buffer: Arc<Buffer>) -> Loan {
        buffer.loans.fetch_add(1, Relaxed);
        Loan(buffer)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.0.loans.fetch_sub(1, Relaxed);
    }
}

impl Buffer {
    fn new(
        device: &'static dyn Accelerator,
        (address, free): (u64, Moment),
        bytes: usize,
        serial: u64,
        _share: Option<Share>,
    ) -> Buffer {
        let (last_use, settled) = (free.0.into(), free.0.into());
        Buffer { device, address: address.into(), bytes, serial, last_use, settled, loans: 0.into(), _share }
    }

    /// `None` if there is no room.
    pub fn allocate(device: &'static dyn Accelerator, bytes: usize, label: Label) -> Result<Option<Buffer>> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let Some(share) = Share::take(bytes) else { return Ok(None) };
        let Some(memory) = device.allocate(bytes)? else { return Ok(None) };
        let serial = MADE.fetch_add(1, Relaxed);
        ALLOCATIONS.lock().insert(serial, (label, bytes));
        Ok(Some(Buffer::new(device, memory, bytes, serial, Some(share))))
    }

    /// As much memory again, for the optimiser to trade with.
    #[cfg(feature = "gpu")]
    pub fn spare(&self) -> Option<Buffer> {
        Buffer::allocate(self.device, self.bytes, self.label()?).ok()?
    }

    /// The error for want of room.
    pub fn shortage(bytes: usize, label: Label) -> Error {
        Error::OutOfMemory { wanted: label.to_string(), bytes, allocations: describe_allocations() }
    }

    /// Stands for all the memory that accrt did not allocate. It starts at zero, so an offset in it is an address.
    ///
    /// The optimiser trades only whole buffers with others of their size, and so never this one.
    pub fn foreign(device: &'static dyn Accelerator) -> Arc<Buffer> {
        static BUFFER: OnceLock<Arc<Buffer>> = OnceLock::new();
        BUFFER.get_or_init(|| Arc::new(Buffer::new(device, (0, device.now()), 0, u64::MAX, None))).clone()
    }

    /// Of the variable that it was allocated for.
    pub fn label(&self) -> Option<Label> {
        ALLOCATIONS.lock().get(&self.serial).map(|(label, _)| *label)
    }

    #[inline]
    pub fn address(&self) -> u64 {
        self.address.load(Relaxed)
    }

    #[inline]
    pub fn note_use(&self, now: Moment) {
        // A thread that was held up must not move it back.
        if self.last_use.load(Relaxed) < now.0 {
            self.last_use.fetch_max(now.0, Relaxed);
        }
    }

    /// Some of it is no longer current, though work that is queued may still use that part.
    pub fn unsettle(&self) {
        self.settled.store(self.last_use.load(Relaxed), Relaxed);
    }

    /// What a download must follow, or an upload to a part that is not current.
    pub(super) fn free_for(&self, direction: Direction) -> Moment {
        Moment(if direction == Direction::Up { &self.settled } else { &self.last_use }.load(Relaxed))
    }

    #[cfg(feature = "gpu")]
    pub fn can_trade(&self) -> bool {
        self.loans.load(Relaxed) == 0
    }

    /// Gives each the other's memory.
    #[cfg(feature = "gpu")]
    pub fn trade(first: &Buffer, second: &Buffer) {
        assert_eq!(first.bytes, second.bytes);
        first.address.store(second.address.swap(first.address(), Relaxed), Relaxed);
        for buffer in [first, second] {
            buffer.note_use(buffer.device.now());
            buffer.unsettle();
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        ALLOCATIONS.lock().remove(&self.serial);
        // SAFETY: the allocation is this buffer's own, and every launch that uses it has been started.
        unsafe { self.device.free(self.address(), self.bytes) };
    }
}

/// Where an array is on the device.
#[derive(Clone, Default)]
pub(crate) struct Location {
    /// `None` if the launch touches none of it.
    pub buffer: Option<Arc<Buffer>>,
    /// Of element zero, which may lie before the buffer, so it wraps.
    pub offset: u64,
    pub bytes: usize,
    /// Present if only this comb's teeth are there, one after another.
    pub packing: Option<Arc<super::Spacing>>,
}

impl Location {
    /// Of all of the buffer.
    pub fn of(buffer: Buffer) -> Location {
        Location { bytes: buffer.bytes, buffer: Some(Arc::new(buffer)), ..Location::default() }
    }

    #[inline]
    pub fn address(&self) -> u64 {
        self.buffer.as_ref().map_or(0, |buffer| buffer.address().wrapping_add(self.offset))
    }
}

#[cfg(feature = "gpu")]
impl Location {
    /// From the start of the buffer.
    pub fn extent(&self) -> std::ops::Range<i64> {
        self.offset as i64..self.offset as i64 + self.bytes as i64
    }

    pub fn shares_buffer(&self, other: &Location) -> bool {
        self.buffer.as_ref().zip(other.buffer.as_ref()).is_some_and(|(own, other)| Arc::ptr_eq(own, other))
    }

    pub fn overlaps(&self, other: &Location) -> bool {
        self.shares_buffer(other)
            && self.extent().start < other.extent().end
            && other.extent().start < self.extent().end
    }
}

/// How many live buffers were allocated for variables of this name.
#[cfg(test)]
pub(super) fn count_named(name: &str) -> usize {
    ALLOCATIONS.lock().values().filter(|(label, _)| label.name == name).count()
}

fn describe_allocations() -> String {
    let mut allocations: Vec<_> = ALLOCATIONS.lock().values().copied().collect();
    allocations.sort_by_key(|(_, bytes)| Reverse(*bytes));
    let (total, limit) = match budget::limit() {
        usize::MAX => (budget::held_bytes(), String::new()),
        limit => (budget::held_bytes(), format!(", of the {limit} that it may")),
    };
    let largest = allocations.iter().take(LISTED).map(|(label, bytes)| format!("  {label}: {bytes} bytes\n"));
    format!(
        "accrt holds {total} bytes there{limit} (allocations: {})\n{}",
        allocations.len(),
        largest.collect::<String>()
    )
}
