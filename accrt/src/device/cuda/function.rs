//! A kernel loaded on the GPU.

use super::{Cuda, During, supply};
use crate::error::Result;
use crate::tools::profile::{self, Work};
use accrt_kernels::bundle::SourceHash;
use accrt_kernels::cuda::{Chooser, Resources, Source, Variant};
use accrt_kernels::{TracedKernel, blocking, fusion};
use cudarc::driver::{result, sys};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// The variants of one kernel, each loaded when it is first needed.
pub(crate) struct Variants {
    pub(super) chooser: Chooser,
    functions: [OnceCell<Function>; Variant::ALL.len()],
}

impl Variants {
    pub fn new(kernel: &TracedKernel) -> Variants {
        Variants { chooser: Chooser::new(kernel), functions: Default::default() }
    }

    pub(super) fn get(&self, cuda: &Cuda, kernel: &'static TracedKernel, variant: Variant) -> Result<&Function> {
        self.functions[variant as usize].get_or_try_init(|| Function::load(cuda, kernel, variant))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Handle(pub sys::CUfunction);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    pub fn attribute(self, attribute: sys::CUfunction_attribute) -> Result<i32> {
        // SAFETY: the function is loaded.
        unsafe { result::function::get_function_attribute(self.0, attribute) }.during("describing a kernel")
    }

    fn allow_shared_memory(self, bytes: i32) -> Result<()> {
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is loaded.
        unsafe { result::function::set_function_attribute(self.0, limit, bytes) }.during("loading a kernel")
    }

    /// As much as a block can have beside its fixed arrays.
    pub fn allow_all_shared_memory(self, cuda: &Cuda) -> Result<()> {
        let fixed = self.attribute(sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        self.allow_shared_memory(cuda.gpu.block_shared_bytes as i32 - fixed)
    }

    /// Allows the kernel this much shared memory, and gives how many of its tiles the GPU can hold at once.
    pub fn resident_tiles(self, cuda: &Cuda, tile: blocking::Tile, shared_bytes: usize) -> Result<u32> {
        const STEP: &str = "loading a kernel";
        self.allow_shared_memory(shared_bytes as i32)?;
        // SAFETY: the function is loaded, and a configuration of zeros has no attributes.
        unsafe {
            if tile.cluster == 1 {
                let blocks =
                    result::occupancy::max_active_block_per_multiprocessor(self.0, tile.threads() as i32, shared_bytes);
                return blocks.during(STEP).map(|blocks| blocks as u32 * cuda.gpu.multiprocessors);
            }
            let (mut config, mut clusters) = (std::mem::zeroed::<sys::CUlaunchConfig>(), 0);
            (config.gridDimX, config.gridDimY, config.gridDimZ) = (tile.cluster as u32, 1, 1);
            (config.blockDimX, config.blockDimY, config.blockDimZ) = (tile.threads(), 1, 1);
            config.sharedMemBytes = shared_bytes as u32;
            sys::cuOccupancyMaxActiveClusters(&mut clusters, self.0, &config).result().during(STEP)?;
            Ok(clusters as u32)
        }
    }
}

pub(super) struct Function {
    pub kernel: &'static TracedKernel,
    pub variant: Variant,
    pub source: Source,
    pub resources: Resources,
    pub handle: Handle,
    pub is_fusable: bool,
    pub is_blockable: bool,
    pub is_tailorable: bool,
    /// Kernels are numbered in the order of their first launches.
    pub serial: u32,
    pub launches: AtomicU64,
    /// After so many of its latest launches, the host did work of its own for a while.
    pub lingered: AtomicU64,
}

/// A module is never unloaded, and a pass asks for the same one whenever a loop's bounds change, so each is loaded
/// only once. `step` is for errors.
pub(super) fn load(cuda: &Cuda, source: &Source, step: &str) -> Result<Handle> {
    static LOADED: Mutex<BTreeMap<SourceHash, Arc<OnceCell<Handle>>>> = Mutex::new(BTreeMap::new());
    // A broken context refuses every image, which would be taken for a lack of one.
    cuda.check_context()?;
    let handle = LOADED.lock().entry(supply::hash(source)).or_default().clone();
    // SAFETY: the images are NVRTC's, and the cache checks that they are whole.
    let load =
        || supply::load(source, cuda.gpu.architecture, |image| unsafe { load_image(image, &source.entry, step) });
    handle.get_or_try_init(load).copied()
}

/// # Safety
///
/// The context is current, and the bytes are a whole cubin, or PTX.
unsafe fn load_module(image: &[u8]) -> std::result::Result<sys::CUmodule, cudarc::driver::DriverError> {
    // The driver reads a cubin's ELF headers in place, and PTX up to a zero.
    let mut words = vec![0_u64; image.len() / size_of::<u64>() + 1];
    // SAFETY: the caller's promise, and the copy fits.
    unsafe {
        words.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(image.as_ptr(), image.len());
        result::module::load_data(words.as_ptr().cast())
    }
}

/// The module stays loaded for good.
///
/// # Safety
///
/// As for [`load_module`].
pub(super) unsafe fn load_image(image: &[u8], entry: &str, step: &str) -> Result<Handle> {
    // SAFETY: the caller's promise.
    let load = || unsafe { load_module(image) };
    let module = profile::timed(|| Work::preparation("loading kernels".to_string()), load).during(step)?;
    let entry = CString::new(entry).expect("it is an identifier");
    // SAFETY: the module is loaded.
    unsafe { result::module::get_function(module, entry) }.during(step).map(Handle)
}

/// # Safety
///
/// As for [`load_module`].
pub(super) unsafe fn is_loadable(image: &[u8]) -> bool {
    // SAFETY: the caller's promise, and nothing uses the module.
    unsafe { load_module(image).and_then(|module| result::module::unload(module)) }.is_ok()
}

impl Function {
    pub fn load(cuda: &Cuda, kernel: &'static TracedKernel, variant: Variant) -> Result<Function> {
        static LOADED: AtomicU32 = AtomicU32::new(0);
        let source = Source::emit(kernel, variant);
        let step = format!("loading the kernel of the loop at {}", kernel.ir.location);
        let handle = load(cuda, &source, &step)?;
        let resources = resources(cuda, handle.0, source.max_threads()).during(&step)?;
        // Of two faults, the earlier loop's must win, and a fault must not keep an earlier loop from finishing.
        let may_join = variant == Variant::Proved && source.faults.is_empty();
        Ok(Function {
            is_fusable: may_join && source.is_tiled() && fusion::obstacle(&kernel.ir).is_none(),
            is_blockable: may_join && blocking::obstacle(&kernel.ir).is_none(),
            is_tailorable: source.gains_by_tailoring(&kernel.ir, variant),
            serial: LOADED.fetch_add(1, Relaxed),
            launches: AtomicU64::new(0),
            lingered: AtomicU64::new(0),
            kernel,
            variant,
            source,
            resources,
            handle,
        })
    }
}

/// Finds the block size at which the kernel's registers allow the most threads, and the largest among equals.
fn resources(
    cuda: &Cuda,
    function: sys::CUfunction,
    most: u32,
) -> std::result::Result<Resources, cudarc::driver::DriverError> {
    let mut best = Resources {
        block_threads: most,
        resident_threads: 1,
        multiprocessors: cuda.gpu.multiprocessors.into(),
        shared_bytes: cuda.gpu.shared_bytes.into(),
    };
    for block_threads in [most, most / 2, most / 4] {
        // SAFETY: the function is loaded.
        let blocks =
            unsafe { result::occupancy::max_active_block_per_multiprocessor(function, block_threads as i32, 0)? };
        let resident_threads = u64::from(blocks as u32 * block_threads * cuda.gpu.multiprocessors);
        if resident_threads > best.resident_threads + best.resident_threads / 8 {
            best = Resources { block_threads, resident_threads, ..best };
        }
    }
    Ok(best)
}
