//! How much device memory accrt may take, and how much it has.

use crate::error::Result;
use crate::settings::setting;
use bytesize::ByteSize;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);
/// The environment has been read, or overridden.
static IS_SET: OnceCell<()> = OnceCell::new();
static HELD: AtomicUsize = AtomicUsize::new(0);
/// The part of that which is in managed arrays.
static RESERVED: Mutex<usize> = Mutex::new(0);
/// What the device had before the first of those. The driver would give out their memory again, and a GPU can hang
/// when it is oversubscribed.
static CEILING: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Limits the bytes that arrays take on the device, in place of `ACCRT_DEVICE_MEMORY`. Gives the limit that there was.
///
/// `None` leaves only the device's own limit. Arrays make way when memory is next allocated.
pub fn set_device_memory(bytes: Option<usize>) -> Option<usize> {
    crate::underway::run_all_backlogs();
    // A bad value does not matter, as it is being replaced.
    let _ = read_setting();
    IS_SET.get_or_init(|| ());
    Some(LIMIT.swap(bytes.unwrap_or(usize::MAX), Relaxed)).filter(|before| *before != usize::MAX)
}

/// A bad value is an error on every device, so that a laptop finds it.
pub(crate) fn read_setting() -> Result<()> {
    let parse = |text: &str| usize::try_from(text.parse::<ByteSize>().ok()?.as_u64()).ok();
    let read = || setting("ACCRT_DEVICE_MEMORY", "give a size, such as `4GiB`, `500MB` or a number of bytes", parse);
    IS_SET.get_or_try_init(|| read().map(|bytes| LIMIT.store(bytes.unwrap_or(usize::MAX), Relaxed))).copied()
}

#[inline]
pub(crate) fn limit() -> usize {
    LIMIT.load(Relaxed).min(CEILING.load(Relaxed))
}

/// In all live buffers and managed arrays.
pub(crate) fn held_bytes() -> usize {
    HELD.load(Relaxed)
}

/// Bytes that count against the limit.
pub(super) struct Share(usize);

impl Share {
    pub fn take(bytes: usize) -> Option<Share> {
        let add = |held: usize| held.checked_add(bytes).filter(|total| *total <= limit());
        HELD.fetch_update(Relaxed, Relaxed, add).ok().map(|_| Share(bytes))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        HELD.fetch_sub(self.0, Relaxed);
    }
}

/// The share of a managed array, wherever its pages are at present.
pub(super) struct Reservation(Share);

impl Reservation {
    /// `capacity` gives the most that accrt could hold.
    pub fn take(bytes: usize, capacity: impl FnOnce() -> Result<usize>) -> Result<Option<Reservation>> {
        let mut reserved = RESERVED.lock();
        let ceiling = if *reserved == 0 { capacity()? } else { CEILING.load(Relaxed) };
        let share = Share::take(bytes).filter(|_| held_bytes() <= ceiling);
        if share.is_some() {
            *reserved += bytes;
            CEILING.store(ceiling, Relaxed);
        }
        Ok(share.map(Reservation))
    }

    pub fn total_bytes() -> usize {
        *RESERVED.lock()
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut reserved = RESERVED.lock();
        *reserved -= self.0.0;
        if *reserved == 0 {
            CEILING.store(usize::MAX, Relaxed);
        }
    }
}
