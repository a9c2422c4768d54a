//! A pinned buffer through which one chunk at a time crosses the link.

use crate::device::cuda::During;
use crate::device::cuda::event::Event;
use crate::device::{Direction, Transfer};
use crate::error::Result;
use cudarc::driver::{result, sys};

/// What the driver takes as the distance between rows.
const MAX_PITCH: usize = i32::MAX as usize;

/// It lasts as long as the process. Its methods need the context to be current.
pub(super) struct Slot {
    bytes: usize,
    /// Pinned on first use.
    buffer: *mut u8,
    stream: sys::CUstream,
    crossed: Event,
    is_in_flight: bool,
    /// The last leg of a download.
    unpacking: Option<Transfer>,
}

// SAFETY: it owns its buffer, and the driver's handles may be used from any thread.
unsafe impl Send for Slot {}

impl Slot {
    pub fn new(bytes: usize, stream: sys::CUstream) -> Result<Slot> {
        Ok(Slot {
            bytes,
            buffer: std::ptr::null_mut(),
            stream,
            crossed: Event::untimed()?,
            is_in_flight: false,
            unpacking: None,
        })
    }

    pub fn has_download(&self) -> bool {
        self.unpacking.is_some()
    }

    pub fn is_busy(&self) -> bool {
        self.has_download() || (self.is_in_flight && !self.crossed.is_passed())
    }

    /// # Safety
    ///
    /// The slot has landed, and the chunk is valid until it does again. It fits the slot, unless it is pinned.
    pub unsafe fn send(&mut self, chunk: &Transfer) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            if chunk.bytes() > self.bytes {
                link(chunk, self.stream)?;
            } else {
                if self.buffer.is_null() {
                    self.buffer = result::malloc_host(self.bytes, 0).during("pinning memory for transfers")?.cast();
                }
                let [packing, crossing] = chunk.through(self.buffer);
                if chunk.direction == Direction::Up {
                    packing.run_on_cpu();
                }
                link(&crossing, self.stream)?;
                self.unpacking = Some(packing).filter(|_| chunk.direction == Direction::Down);
            }
        }
        self.is_in_flight = true;
        self.crossed.record(self.stream).inspect_err(|_| self.unpacking = None)
    }

    /// # Safety
    ///
    /// As promised to [`Self::send`].
    pub unsafe fn land(&mut self) -> Result<()> {
        let unpacking = self.unpacking.take();
        if std::mem::take(&mut self.is_in_flight) {
            self.crossed.wait()?;
        }
        // SAFETY: the caller's promise.
        unpacking.inspect(|unpacking| unsafe { unpacking.run_on_cpu() });
        Ok(())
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
