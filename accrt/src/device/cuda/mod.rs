//! An NVIDIA GPU, through the driver API. Everything runs in order on one stream.

mod cache;
mod call;
mod event;
mod function;
mod graph;
mod lane;
#[cfg(list_kernels)]
mod listing;
mod nvrtc;
mod schedule;
mod supply;
mod transfer;

pub(crate) use function::Variants;
#[cfg(list_kernels)]
pub(crate) use listing::list_kernel;
pub use schedule::optimize_eagerly;

use super::{Accelerator, Hardware, Lane};
use crate::error::{Error, Result};
use accrt_kernels::blocking::Machine;
use accrt_kernels::cuda::PARTIALS_BYTES;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{DriverError, result};
use parking_lot::Mutex;
use std::ptr;
use transfer::{Direction, Transfer};

const OLDEST_DRIVER: i32 = 12000;
const OLDEST_ARCHITECTURE: u32 = 70;

pub(crate) struct Cuda {
    name: String,
    /// The compute capability: 90 for `sm_90`.
    architecture: u32,
    multiprocessors: u32,
    /// Of each multiprocessor.
    shared_bytes: u32,
    /// The most of that for which one block can ask.
    block_shared_bytes: u32,
    context: sys::CUcontext,
    stream: sys::CUstream,
    /// Accrt's own, so that keeping freed memory in it changes nothing for other libraries.
    pool: sys::CUmemoryPool,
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
        self.map_err(|error| Error::Device(format!("CUDA failed while {step}: {}", describe(error))))
    }
}

fn describe(error: DriverError) -> String {
    format!("{} ({:?})", error.error_string().map(|text| text.to_string_lossy()).unwrap_or_default(), error.0)
}

fn unavailable(cause: impl Into<String>, mend: &'static str) -> Error {
    Error::Unavailable { cause: cause.into(), mend }
}

/// The newest CUDA that the driver runs, as 13000 for 13.0.
fn driver_version() -> Result<i32> {
    // SAFETY: loading the driver runs only its own initialisers.
    if !unsafe { sys::is_culib_present() } {
        return Err(unavailable(
            "the NVIDIA driver (libcuda) was not found",
            "install it, or set ACC_DEVICE_TYPE=host",
        ));
    }
    let mut version = 0;
    // SAFETY: the driver is present, and the pointer is valid.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().during("asking for its version")?;
    Ok(version)
}

fn release(version: i32) -> String {
    format!("CUDA {}.{}", version / 1000, version % 1000 / 10)
}

pub(super) fn count_devices() -> Result<usize> {
    const CHECK: &str = "check `nvidia-smi` and CUDA_VISIBLE_DEVICES, or set ACC_DEVICE_TYPE=host";
    let version = driver_version()?;
    let count = match result::init().and_then(|()| result::device::get_count()) {
        Ok(0) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
            return Err(unavailable("no NVIDIA GPU was found", CHECK));
        }
        Err(error) => return Err(unavailable(format!("the NVIDIA driver did not start: {}", describe(error)), CHECK)),
        Ok(count) => count,
    };
    if version < OLDEST_DRIVER {
        let cause = format!("the NVIDIA driver supports only {}", release(version));
        return Err(unavailable(cause, "update it to one for CUDA 12 or later"));
    }
    Ok(count as usize)
}

fn find_device(number: usize) -> Result<sys::CUdevice> {
    let count = count_devices()?;
    if number >= count {
        let cause = format!("there is no GPU number {number}, as the driver sees {count}");
        return Err(unavailable(cause, "set ACC_DEVICE_NUM to a smaller number; they count from 0"));
    }
    result::device::get(number as i32).during("opening the GPU")
}

impl Cuda {
    pub fn open(number: usize) -> Result<&'static Cuda> {
        let device = find_device(number)?;
        let cuda = Self::set_up(device, number).map_err(|error| {
            unavailable(
                format!("GPU {number} cannot be used: {}", describe(error)),
                "check `nvidia-smi` for other users",
            )
        })?;
        if cuda.architecture < OLDEST_ARCHITECTURE {
            let cause = format!("the {} is sm_{}", cuda.name, cuda.architecture);
            return Err(unavailable(cause, "use a GPU of sm_70 or later, or set ACC_DEVICE_TYPE=host"));
        }
        Ok(Box::leak(Box::new(cuda)))
    }

    /// A GPU is of no use without a way to get kernels for it.
    pub fn open_if_usable(number: usize) -> Result<&'static Cuda> {
        let cuda = Cuda::open(number)?;
        supply::check(cuda.architecture).map(|()| cuda)
    }

    fn set_up(device: sys::CUdevice, number: usize) -> std::result::Result<Cuda, DriverError> {
        // SAFETY: `device` came from the driver, every handle is used after it is made, and all zeros is a valid
        // `CUmemPoolProps`.
        unsafe {
            let attribute = |attribute| result::device::get_attribute(device, attribute).map(|value| value as u32);
            let context = result::primary_ctx::retain(device)?;
            result::ctx::set_current(context)?;

            let mut properties: sys::CUmemPoolProps = std::mem::zeroed();
            properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            properties.location.id = number as i32;
            let mut pool = ptr::null_mut();
            sys::cuMemPoolCreate(&mut pool, &properties).result()?;
            let mut keep_everything = u64::MAX;
            let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            sys::cuMemPoolSetAttribute(pool, threshold, (&raw mut keep_everything).cast()).result()?;

            Ok(Cuda {
                name: result::device::get_name(device)?,
                architecture: 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                    + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
                multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
                shared_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
                block_shared_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
                context,
                stream: result::stream::create(result::stream::StreamKind::NonBlocking)?,
                pool,
                partials: result::malloc_sync(PARTIALS_BYTES)?,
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

    fn machine(&self) -> Machine {
        Machine {
            multiprocessors: self.multiprocessors.into(),
            shared_bytes: self.block_shared_bytes.into(),
            architecture: self.architecture,
        }
    }

    fn trim_pool(&self) -> Result<()> {
        self.synchronize()?;
        // SAFETY: the pool is live.
        unsafe { sys::cuMemPoolTrimTo(self.pool, 0) }.result().during("releasing memory")
    }

    fn allocate_from_pool(&self, bytes: usize) -> Result<Option<u64>> {
        let mut address = 0;
        // SAFETY: the handles are live, and the pointer is valid.
        match unsafe { sys::cuMemAllocFromPoolAsync(&mut address, bytes, self.pool, self.stream) } {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Ok(None),
            status => status.result().during("allocating memory").map(|()| Some(address)),
        }
    }
}

impl Accelerator for Cuda {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn hardware(&self) -> Result<Option<Hardware>> {
        self.bind()?;
        let (free_memory, memory) = result::mem_get_info().during("asking for its memory")?;
        Ok(Some(Hardware { vendor: "NVIDIA", driver: release(driver_version()?), memory, free_memory }))
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        self.bind()?;
        if let Some(address) = self.allocate_from_pool(bytes)? {
            return Ok(Some(address));
        }
        // Memory that queued work has yet to free, or that the pool holds in pieces, may be enough.
        self.trim_pool()?;
        self.allocate_from_pool(bytes)
    }

    unsafe fn free(&self, address: u64, _bytes: usize) {
        // This fails only if the context is broken, which the next wait reports, or if the process is exiting.
        // SAFETY: the caller's promise; the stream frees it after the work that is already queued.
        let _ = self.bind().map(|()| unsafe { result::free_async(address, self.stream) });
    }

    unsafe fn upload(&'static self, target: u64, source: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { Transfer { direction: Direction::Up, host: source.cast_mut(), device: target, bytes }.run(self) }
    }

    unsafe fn download(&'static self, target: *mut u8, source: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { Transfer { direction: Direction::Down, host: target, device: source, bytes }.run(self) }
    }

    unsafe fn zero(&self, target: u64, bytes: usize) -> Result<()> {
        self.bind()?;
        // SAFETY: the caller's promise.
        unsafe { result::memset_d8_async(target, 0, bytes, self.stream) }.during("clearing memory")
    }

    fn flush(&'static self) -> Result<()> {
        self.scheduler.flush(self)
    }

    fn is_finished(&'static self) -> Result<bool> {
        self.flush().map(|()| self.is_idle())
    }

    fn finish_all(&'static self) -> Result<()> {
        self.flush()?;
        self.bind()?;
        let _no_recording = graph::RECORDING.lock();
        result::ctx::synchronize().during("waiting for the device")
    }

    fn release_memory(&'static self) -> Result<()> {
        self.flush().and_then(|()| self.trim_pool())
    }

    fn open_lane(&'static self) -> Result<Box<dyn Lane>> {
        Ok(Box::new(lane::CudaLane::open(self)?))
    }
}
