//! How much device memory accrt may take, and how much it has.

use crate::error::Result;
use crate::settings::setting;
use bytesize::ByteSize;
use once_cell::sync::OnceCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);
/// The environment has been read, or overridden.
static IS_SET: OnceCell<()> = OnceCell::new();
static HELD: AtomicUsize = AtomicUsize::new(0);

/// Limits the bytes that arrays take on the device, in place of `ACCRT_DEVICE_MEMORY`. Gives the limit that there was.
///
/// `None` leaves only the device's own limit. Arrays make way when memory is next allocated.
pub fn set_device_memory(bytes: Option<usize>) -> Option<usize> {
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
    LIMIT.load(Relaxed)
}

/// In all live buffers.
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
