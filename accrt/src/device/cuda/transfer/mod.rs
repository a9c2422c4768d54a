//! Copies between host memory and the device.
//!
//! The link reads only pinned memory, and one thread fills that several times slower than the link empties it. So large
//! copies, and those that the host goes on from, are left to [`couriers`], who have streams of their own. The caller
//! makes the rest, on the stream of the launches.

mod couriers;
mod ring;
mod uncached;

use super::Cuda;
use super::host_memory::is_pinned;
use crate::device::{Direction, Moment, Sequel, Ticket, Transfer};
use crate::error::Result;
use parking_lot::Mutex;
use ring::Ring;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A smaller copy is over before the couriers are awake.
const LEAST_SHARED_BYTES: usize = 4 << 20;
/// Pinning the couriers' buffers takes as long as copying about this much without them.
const BYTES_BEFORE_PINNING: usize = 64 << 20;
const OWN_CHUNK_BYTES: usize = 256 << 10;
/// So many small uploads can wait behind a kernel before the host does.
const OWN_SLOTS: usize = 8;

/// What it downloads stays in the caller's cache.
static RING: Mutex<Ring> = Mutex::new(Ring::new(OWN_SLOTS, OWN_CHUNK_BYTES, Transfer::run_on_cpu));

fn is_direct(transfer: &Transfer) -> bool {
    transfer.repeats.is_empty() && is_pinned(transfer.host)
}

/// # Safety
///
/// As for [`crate::device::Accelerator::transfer`].
pub(super) unsafe fn run(cuda: &'static Cuda, transfers: &[Transfer], after: Moment) -> Result<()> {
    static LARGE_BYTES: AtomicUsize = AtomicUsize::new(0);
    cuda.bind()?;
    let bytes = transfers.iter().map(Transfer::bytes).sum();
    // SAFETY: the caller's promise.
    unsafe {
        match transfers {
            [only] if is_direct(only) => ring::link(only, cuda.stream).and_then(|()| cuda.synchronize()),
            _ if bytes < LEAST_SHARED_BYTES || LARGE_BYTES.fetch_add(bytes, Relaxed) + bytes < BYTES_BEFORE_PINNING => {
                run_here(cuda, transfers)
            }
            _ => couriers::start(cuda, transfers, after, Box::new(drop))?.wait(),
        }
    }
}

/// # Safety
///
/// As for [`crate::device::Accelerator::start`].
pub(super) unsafe fn start(
    cuda: &'static Cuda,
    transfers: &[Transfer],
    after: Moment,
    sequel: Sequel,
) -> Result<Ticket> {
    cuda.bind()?;
    // SAFETY: the caller's promise.
    unsafe {
        match transfers {
            [only] if only.direction == Direction::Up && only.bytes() <= OWN_CHUNK_BYTES => {
                run_here(cuda, transfers)?;
                couriers::start(cuda, &[], after, sequel)
            }
            _ => couriers::start(cuda, transfers, after, sequel),
        }
    }
}

/// An upload has left the host's memory when this returns, but may not have arrived.
///
/// # Safety
///
/// As for [`run`], and the context is current.
unsafe fn run_here(cuda: &Cuda, transfers: &[Transfer]) -> Result<()> {
    let mut ring = RING.lock();
    // SAFETY: the caller's promise, as every download lands below.
    let mut send = |chunk: Transfer| unsafe { ring.send(&chunk, || Ok(cuda.stream)) };
    let outcome = transfers.iter().try_for_each(|transfer| transfer.try_each_chunk(OWN_CHUNK_BYTES, &mut send));
    // SAFETY: as above.
    outcome.and(unsafe { ring.land_downloads() })
}
