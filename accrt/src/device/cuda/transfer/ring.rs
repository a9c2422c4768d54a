//! Pinned buffers, through which chunks cross the link in turn.

use super::uncached::copy_past_cache;
use crate::device::cuda::During;
use crate::device::cuda::event::Event;
use crate::device::{Direction, Transfer};
use crate::error::Result;
use cudarc::driver::{result, sys};
use std::collections::VecDeque;

/// What the driver takes as the distance between rows.
const MAX_PITCH: usize = i32::MAX as usize;

/// It lasts as long as the process. Its methods need the context to be current.
pub(super) struct Ring {
    len: usize,
    slot_bytes: usize,
    unpack: unsafe fn(&Transfer),
    /// Made on first use. The one that was used last comes first.
    slots: VecDeque<Slot>,
}

struct Slot {
    buffer: *mut u8,
    stream: sys::CUstream,
    crossed: Event,
    is_in_flight: bool,
    /// The last leg of a download.
    unpacking: Option<Transfer>,
}

// SAFETY: it owns its buffer, and the driver's handles may be used from any thread.
unsafe impl Send for Slot {}

impl Ring {
    pub const fn new(len: usize, slot_bytes: usize, unpack: unsafe fn(&Transfer)) -> Ring {
        Ring { len, slot_bytes, unpack, slots: VecDeque::new() }
    }

    fn pin(&self, stream: impl Fn() -> Result<sys::CUstream>) -> Result<VecDeque<Slot>> {
        // These come first, as the memory is never freed.
        let handles: Vec<_> = (0..self.len).map(|_| Ok((stream()?, Event::untimed()?))).collect::<Result<_>>()?;
        // SAFETY: the context is current.
        let start =
            unsafe { result::malloc_host(self.len * self.slot_bytes, 0) }.during("pinning memory for transfers")?;
        let slot = |(at, (stream, crossed))| {
            let buffer = start.cast::<u8>().wrapping_add(at * self.slot_bytes);
            Slot { buffer, stream, crossed, is_in_flight: false, unpacking: None }
        };
        Ok(handles.into_iter().enumerate().map(slot).collect())
    }

    /// Lands the oldest slot, and uses it. `stream` gives each its own.
    ///
    /// # Safety
    ///
    /// The chunk is valid until it has landed, or if it is an upload through a slot, during the call. It fits a slot,
    /// unless it is pinned.
    pub unsafe fn send(&mut self, chunk: &Transfer, stream: impl Fn() -> Result<sys::CUstream>) -> Result<()> {
        if self.slots.is_empty() {
            self.slots = self.pin(stream)?;
        }
        self.slots.rotate_right(1);
        // SAFETY: the caller's promise.
        unsafe {
            self.land(0)?;
            let slot = &mut self.slots[0];
            let (packing, crossing) = match chunk.through(slot.buffer) {
                [packing, crossing] if chunk.bytes() <= self.slot_bytes => (Some(packing), crossing),
                _ => (None, chunk.clone()),
            };
            let (packing, unpacking) = if chunk.direction == Direction::Up { (packing, None) } else { (None, packing) };
            packing.inspect(|packing| copy_past_cache(packing));
            link(&crossing, slot.stream).and_then(|()| slot.crossed.record(slot.stream))?;
            (slot.is_in_flight, slot.unpacking) = (true, unpacking);
        }
        Ok(())
    }

    /// Finishes the chunk that was sent this many before the last.
    ///
    /// # Safety
    ///
    /// As promised to [`Self::send`].
    pub unsafe fn land(&mut self, age: usize) -> Result<()> {
        let Slot { crossed, is_in_flight, unpacking, .. } = &mut self.slots[age];
        let unpacking = unpacking.take();
        std::mem::take(is_in_flight).then(|| crossed.wait()).transpose()?;
        // SAFETY: the caller's promise.
        unpacking.inspect(|unpacking| unsafe { (self.unpack)(unpacking) });
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Self::land`].
    pub unsafe fn land_downloads(&mut self) -> Result<()> {
        let len = self.slots.len();
        // SAFETY: the caller's promise.
        let land = |age| if self.slots[age].unpacking.is_some() { unsafe { self.land(age) } } else { Ok(()) };
        (0..len).rev().map(land).fold(Ok(()), Result::and)
    }
}

/// Puts the transfer on the stream.
///
/// # Safety
///
/// Its host side is pinned, and both sides are valid until the stream has passed it.
pub(super) unsafe fn link(transfer: &Transfer, stream: sys::CUstream) -> Result<()> {
    // The driver takes one repeat at a time, so it gets the longest.
    let mut transfer = transfer.clone();
    transfer.repeats.sort_by_key(|repeat| (repeat.device <= MAX_PITCH, repeat.count));
    let rows = transfer.repeats.last().copied().filter(|rows| rows.device <= MAX_PITCH);
    transfer.try_each(transfer.repeats.len() - usize::from(rows.is_some()), &mut |part| {
        let Transfer { direction, host, device, run, .. } = part;
        // SAFETY: the caller's promise.
        let status = unsafe {
            match (rows, direction) {
                (None, Direction::Up) => sys::cuMemcpyHtoDAsync_v2(device, host.cast(), run, stream),
                (None, Direction::Down) => sys::cuMemcpyDtoHAsync_v2(host.cast(), device, run, stream),
                (Some(rows), _) => {
                    let on_host = (sys::CUmemorytype::CU_MEMORYTYPE_HOST, rows.host as usize);
                    let on_device = (sys::CUmemorytype::CU_MEMORYTYPE_DEVICE, rows.device);
                    let (source, target) =
                        if direction == Direction::Up { (on_host, on_device) } else { (on_device, on_host) };
                    // Each side's type says which of its addresses counts.
                    let copy = sys::CUDA_MEMCPY2D {
                        srcXInBytes: 0,
                        srcY: 0,
                        srcMemoryType: source.0,
                        srcHost: host.cast(),
                        srcDevice: device,
                        srcArray: std::ptr::null_mut(),
                        srcPitch: source.1,
                        dstXInBytes: 0,
                        dstY: 0,
                        dstMemoryType: target.0,
                        dstHost: host.cast(),
                        dstDevice: device,
                        dstArray: std::ptr::null_mut(),
                        dstPitch: target.1,
                        WidthInBytes: run,
                        Height: rows.count,
                    };
                    sys::cuMemcpy2DAsync_v2(&copy, stream)
                }
            }
        };
        status.result().during(if direction == Direction::Up { "uploading" } else { "downloading" })
    })
}
