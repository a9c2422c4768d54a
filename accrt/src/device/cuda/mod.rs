//! An NVIDIA GPU, through the driver API. Kernels run in order on one stream.

mod allocator;
mod call;
mod event;
mod exit;
mod function;
mod graph;
mod hand_written;
mod host_memory;
mod lane;
#[cfg(list_kernels)]
mod listing;
mod marks;
mod report;
mod schedule;
mod supply;
mod transfer;

pub(crate) use function::Variants;
#[cfg(list_kernels)]
pub(crate) use listing::list_kernel;
pub use schedule::optimize_eagerly;

use super::{Accelerator, Hardware, HostKind, Lane, Moment, Sequel, Ticket, Transfer};
use crate::error::{Error, Result};
use accrt_kernels::blocking::Machine;
use accrt_kernels::cuda::PARTIALS_BYTES;
use accrt_toolkit::driver::{self, Gpu};
use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{DriverError, result};
use parking_lot::Mutex;

/// The first driver whose graphs can say that a kernel may start before the last has ended.
const GRAPHS_KEEP_OVERLAPS: i32 = 12030;

pub(crate) struct Cuda {
    gpu: Gpu,
    /// Each kernel is scheduled while the one before it drains. `acc::begin` does its part.
    overlaps_launches: bool,
    graphs_keep_overlaps: bool,
    context: sys::CUcontext,
    stream: sys::CUstream,
    marks: marks::Marks,
    allocator: allocator::Allocator,
    /// Where blocks leave their partial results. One kernel runs at a time, so all can share it.
    partials: u64,
    /// Those of threads that have ended. Pinning host memory for a new one is slow.
    spare_mailboxes: Mutex<Vec<lane::Mailbox>>,
    scheduler: schedule::Scheduler,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Cuda {}
// SAFETY: as above.
unsafe impl Sync for Cuda {}

/// Names the step in which the driver failed.
trait During<T> {
    fn during(self, step: &str) -> Result<T>;
}

impl<T> During<T> for std::result::Result<T, DriverError> {
    fn during(self, step: &str) -> Result<T> {
        self.map_err(|error| driver::failure(step, error).into())
    }
}

impl From<accrt_toolkit::Error> for Error {
    fn from(error: accrt_toolkit::Error) -> Error {
        match error {
            accrt_toolkit::Error::Unavailable { cause, mend } => Error::Unavailable { cause, mend },
            accrt_toolkit::Error::Failed(failure) => Error::Device(failure),
        }
    }
}

/// The context must be current.
fn new_stream() -> Result<sys::CUstream> {
    result::stream::create(result::stream::StreamKind::NonBlocking).during("making a stream")
}

/// An atomic on a narrow value swaps the word around it, which must be part of the allocation.
fn in_whole_words(bytes: usize) -> usize {
    bytes.next_multiple_of(size_of::<u32>())
}

impl Cuda {
    pub fn open(number: usize) -> Result<&'static Cuda> {
        let (mut gpu, driver_version) = (Gpu::numbered(number)?, driver::version()?);
        gpu.has_memory_pools &= super::selection::pool_setting()?;
        let cuda = Self::set_up(gpu, number, driver_version).map_err(|error| driver::unusable(number, error))?;
        Ok(Box::leak(Box::new(cuda)))
    }

    /// A GPU is of no use without a way to get kernels for it.
    pub fn open_if_usable(number: usize) -> Result<&'static Cuda> {
        let cuda = Cuda::open(number)?;
        // SAFETY: opening made the context current, and the images are NVRTC's.
        supply::check(cuda.gpu.architecture, |image| unsafe { function::is_loadable(image) }).map(|()| cuda)
    }

    fn set_up(gpu: Gpu, number: usize, driver_version: i32) -> std::result::Result<Cuda, DriverError> {
        // SAFETY: the device came from the driver, and every handle is used after it is made.
        unsafe {
            let context = result::primary_ctx::retain(gpu.device)?;
            result::ctx::set_current(context)?;

            let partials = result::malloc_sync(PARTIALS_BYTES)?;
            let stream = result::stream::create(result::stream::StreamKind::NonBlocking)?;
            result::memset_d8_async(partials, 0, PARTIALS_BYTES, stream)?;

            Ok(Cuda {
                overlaps_launches: supply::kernels_can_overlap(gpu.architecture),
                graphs_keep_overlaps: driver_version >= GRAPHS_KEEP_OVERLAPS,
                allocator: allocator::Allocator::new(&gpu, number)?,
                gpu,
                context,
                stream,
                marks: Default::default(),
                partials,
                spare_mailboxes: Mutex::default(),
                scheduler: Default::default(),
            })
        }
    }

    /// Makes the context current, on a new thread or after another library has changed it.
    fn bind(&self) -> Result<()> {
        // SAFETY: the context is retained for good.
        unsafe { result::ctx::set_current(self.context) }.during("selecting the GPU")
    }

    fn synchronize(&self) -> Result<()> {
        self.bind()?;
        // SAFETY: the stream is never destroyed.
        unsafe { result::stream::synchronize(self.stream) }.during("running queued work")
    }

    /// Whether the stream has finished all that it was given.
    fn is_idle(&self) -> bool {
        // SAFETY: the stream is never destroyed.
        self.bind().is_err() || unsafe { sys::cuStreamQuery(self.stream) } != CUresult::CUDA_ERROR_NOT_READY
    }

    /// Makes the context current, and gives the failure that has broken it, if one has.
    fn check_context(&self) -> Result<()> {
        self.bind()?;
        // SAFETY: the stream is never destroyed.
        match unsafe { sys::cuStreamQuery(self.stream) } {
            CUresult::CUDA_ERROR_NOT_READY => Ok(()),
            status => status.result().during("running queued work"),
        }
    }

    fn machine(&self) -> Machine {
        Machine {
            multiprocessors: self.gpu.multiprocessors.into(),
            shared_bytes: self.gpu.block_shared_bytes.into(),
            architecture: self.gpu.architecture,
        }
    }
}

impl Accelerator for Cuda {
    fn name(&self) -> String {
        self.gpu.name.clone()
    }

    fn runs_kernels(&self) -> bool {
        true
    }

    fn takes_new_kernels(&self) -> bool {
        supply::compiler(self.gpu.architecture).is_ok()
    }

    fn hardware(&self) -> Result<Option<Hardware>> {
        self.bind()?;
        let (free_memory, memory) = result::mem_get_info().during("asking for its memory")?;
        Ok(Some(Hardware { vendor: "NVIDIA", driver: driver::release(driver::version()?), memory, free_memory }))
    }

    fn allocate(&self, bytes: usize) -> Result<Option<(u64, Moment)>> {
        self.bind()?;
        self.allocator.allocate(self, in_whole_words(bytes))
    }

    unsafe fn free(&self, address: u64, bytes: usize) {
        // This fails only if the context is broken, which the next wait reports, or if the process is exiting.
        // SAFETY: the caller's promise.
        let _ = self.bind().and_then(|()| unsafe { self.allocator.free(self, address, bytes) });
    }

    fn allocate_host(&self, kind: HostKind, bytes: usize) -> Result<*mut u8> {
        host_memory::allocate(self, kind, in_whole_words(bytes))
    }

    unsafe fn free_host(&self, kind: HostKind, start: *mut u8, bytes: usize) {
        // SAFETY: the caller's promise.
        unsafe { host_memory::free(self, kind, start, in_whole_words(bytes)) };
    }

    unsafe fn transfer(&'static self, transfers: &[Transfer], after: Moment) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { transfer::run(self, transfers, after) }
    }

    unsafe fn start(&'static self, transfers: &[Transfer], after: Moment, sequel: Sequel) -> Result<Ticket> {
        // SAFETY: the caller's promise.
        unsafe { transfer::start(self, transfers, after, sequel) }
    }

    unsafe fn zero(&self, target: u64, bytes: usize) -> Result<()> {
        self.bind()?;
        // SAFETY: the caller's promise.
        unsafe { result::memset_d8_async(target, 0, bytes, self.stream) }.during("clearing memory")
    }

    unsafe fn copy(&self, target: u64, source: u64, bytes: usize) -> Result<()> {
        self.bind()?;
        // SAFETY: the caller's promise.
        unsafe { result::memcpy_dtod_async(target, source, bytes, self.stream) }.during("copying")
    }

    fn now(&self) -> Moment {
        self.marks.now()
    }

    fn reach(&'static self, moment: Moment, waits: bool) -> Result<bool> {
        self.bind()?;
        if moment == self.now() {
            self.marks.set(self)?;
        }
        self.marks.find(moment).map_or(Ok(true), |event| if waits { event.wait().map(|()| true) } else { Ok(false) })
    }

    fn flush(&'static self) -> Result<()> {
        self.scheduler.flush(self)
    }

    fn is_finished(&'static self) -> Result<bool> {
        self.flush().map(|()| self.is_idle())
    }

    fn finish_all(&'static self) -> Result<()> {
        // Callers free memory afterwards, so even a failure must not cut the wait short.
        let flushed = self.flush();
        self.bind()?;
        let _no_recording = graph::RECORDING.lock();
        flushed.and(result::ctx::synchronize().during("waiting for the device"))
    }

    fn release_memory(&'static self) -> Result<()> {
        self.flush().and_then(|()| self.allocator.trim(self))
    }

    fn open_lane(&'static self) -> Result<Box<dyn Lane>> {
        Ok(Box::new(lane::CudaLane::open(self)?))
    }
}
