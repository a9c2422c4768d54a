//! Copies between ordinary host memory and the device.
//!
//! The link reads only pinned memory, and the driver fills its own from one thread, which is several times slower than
//! the link. So a large copy is cut into chunks that several threads pass through pinned buffers.

use super::host_memory::is_pinned;
use super::{Cuda, During};
use crate::error::Result;
use cudarc::driver::{result, sys};
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, mpsc};
use std::{ptr, thread};

const CHUNK_BYTES: usize = 1 << 20;
const MAX_THREADS: usize = 12;
/// A smaller copy is over before the threads are awake.
const LEAST_BYTES: usize = 4 << 20;
/// Pinning the buffers takes as long as copying about this much without them.
const BYTES_BEFORE_PINNING: usize = 64 << 20;

/// Not the global pool, whose threads may be the ones that are waiting for a copy.
static THREADS: LazyLock<ThreadPool> = LazyLock::new(|| {
    let count = thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
    let builder = ThreadPoolBuilder::new().num_threads(count).thread_name(|_| "accrt transfer".to_string());
    builder.build().expect("threads can be started")
});

thread_local! {
    /// One is filled or emptied while the other's chunk is on the link.
    static SLOTS: RefCell<Vec<Slot>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Up,
    Down,
}

#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub direction: Direction,
    pub host: *mut u8,
    pub device: u64,
    pub bytes: usize,
}

// SAFETY: each thread has chunks of its own, and the memory's owner waits for them all.
unsafe impl Send for Transfer {}
// SAFETY: as above.
unsafe impl Sync for Transfer {}

/// A pinned buffer. It lasts as long as the process.
struct Slot {
    buffer: *mut u8,
    stream: sys::CUstream,
    in_flight: Option<Range<usize>>,
}

impl Transfer {
    /// Follows the work on the stream, and is over when this returns.
    ///
    /// # Safety
    ///
    /// Both sides are valid for `bytes`, and the target is writable.
    pub unsafe fn run(self, cuda: &'static Cuda) -> Result<()> {
        static LARGE_BYTES: AtomicUsize = AtomicUsize::new(0);
        cuda.bind()?;
        if self.bytes < LEAST_BYTES
            || is_pinned(self.host)
            || LARGE_BYTES.fetch_add(self.bytes, Relaxed) + self.bytes < BYTES_BEFORE_PINNING
        {
            // SAFETY: the caller's promise.
            return unsafe { self.start(cuda.stream) }.and_then(|()| cuda.synchronize());
        }
        cuda.synchronize()?;
        let (taken, (sender, outcomes)) = (Arc::new(AtomicUsize::new(0)), mpsc::channel());
        // A scope would let a rayon thread take up other work here, with an array's lock held.
        THREADS.spawn_broadcast(move |_| {
            // SAFETY: the caller's promise, as this waits for every thread.
            let outcome = SLOTS.with_borrow_mut(|slots| unsafe { self.share(cuda, &taken, slots) });
            sender.send(outcome).expect("the caller is waiting");
        });
        Vec::from_iter(outcomes.iter().take(THREADS.current_num_threads())).into_iter().collect()
    }

    fn step(self) -> &'static str {
        if self.direction == Direction::Up { "uploading" } else { "downloading" }
    }

    unsafe fn start(self, stream: sys::CUstream) -> Result<()> {
        let Transfer { direction, host, device, bytes } = self;
        // SAFETY: the caller's promise.
        let status = unsafe {
            match direction {
                Direction::Up => sys::cuMemcpyHtoDAsync_v2(device, host.cast(), bytes, stream),
                Direction::Down => sys::cuMemcpyDtoHAsync_v2(host.cast(), device, bytes, stream),
            }
        };
        status.result().during(self.step())
    }

    /// Moves chunks until none is left to take.
    unsafe fn share(self, cuda: &Cuda, taken: &AtomicUsize, slots: &mut Vec<Slot>) -> Result<()> {
        cuda.bind()?;
        while slots.len() < 2 {
            slots.push(Slot::new()?);
        }
        let mut starts =
            std::iter::repeat_with(|| taken.fetch_add(CHUNK_BYTES, Relaxed)).take_while(|start| *start < self.bytes);
        // SAFETY: the caller's promise, and no other thread has these chunks.
        unsafe {
            let outcome = starts.try_for_each(|start| {
                slots[0].send(self, start..self.bytes.min(start + CHUNK_BYTES))?;
                slots.swap(0, 1);
                slots[0].land(self)
            });
            slots.iter_mut().map(|slot| slot.land(self)).fold(outcome, Result::and)
        }
    }
}

impl Slot {
    fn new() -> Result<Slot> {
        const STEP: &str = "pinning memory for transfers";
        let stream = result::stream::create(result::stream::StreamKind::NonBlocking).during(STEP)?;
        // SAFETY: the context is current.
        let buffer = unsafe { result::malloc_host(CHUNK_BYTES, 0) }.during(STEP)?;
        Ok(Slot { buffer: buffer.cast(), stream, in_flight: None })
    }

    unsafe fn send(&mut self, whole: Transfer, chunk: Range<usize>) -> Result<()> {
        let part =
            Transfer { host: self.buffer, device: whole.device + chunk.start as u64, bytes: chunk.len(), ..whole };
        // SAFETY: the chunk lies in the transfer, and fits the buffer, which is idle.
        unsafe {
            if whole.direction == Direction::Up {
                ptr::copy_nonoverlapping(whole.host.add(chunk.start), self.buffer, chunk.len());
            }
            part.start(self.stream).map(|()| self.in_flight = Some(chunk))
        }
    }

    unsafe fn land(&mut self, whole: Transfer) -> Result<()> {
        let Some(chunk) = self.in_flight.take() else { return Ok(()) };
        // SAFETY: the stream is never destroyed, and the chunk is the one that `send` was given.
        unsafe {
            result::stream::synchronize(self.stream).during(whole.step())?;
            if whole.direction == Direction::Down {
                ptr::copy_nonoverlapping(self.buffer, whole.host.add(chunk.start), chunk.len());
            }
        }
        Ok(())
    }
}
