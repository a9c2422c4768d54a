//! A kernel loaded on the GPU.

use super::{Cuda, During, supply};
use crate::error::Result;
use accrt_kernels::TracedKernel;
use accrt_kernels::cuda::{Chooser, Parameters, Resources, Source, Tiling, Variant};
use cudarc::driver::{result, sys};
use once_cell::sync::OnceCell;
use smallvec::SmallVec;
use std::ffi::{CString, c_void};
use std::ptr;

/// From this architecture on, a kernel can be scheduled while the one before it drains. `acc::begin` does its part.
const OVERLAPS_LAUNCHES: u32 = 90;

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

pub(super) struct Function {
    pub kernel: &'static TracedKernel,
    pub source: Source,
    pub resources: Resources,
    handle: sys::CUfunction,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Function {
    fn load(cuda: &Cuda, kernel: &'static TracedKernel, variant: Variant) -> Result<Function> {
        let source = Source::emit(kernel, variant);
        let step = format!("loading the kernel of the loop at {}", kernel.ir.location);
        let module = supply::load(&source, cuda.architecture, |cubin| {
            // SAFETY: the bytes are a whole cubin. The module stays loaded for good.
            unsafe { result::module::load_data(cubin.as_ptr().cast()) }.during(&step)
        })?;
        let entry = CString::new(source.entry.as_str()).expect("it is an identifier");
        // SAFETY: the module is loaded.
        let handle = unsafe { result::module::get_function(module, entry) }.during(&step)?;
        let resources = resources(cuda, handle, source.max_threads).during(&step)?;
        Ok(Function { kernel, source, resources, handle })
    }

    /// # Safety
    ///
    /// The context is current, `tiling` and `parameters` are for this function, and the addresses in them are valid
    /// over the launch's footprints.
    pub unsafe fn launch(&self, cuda: &Cuda, tiling: &Tiling, parameters: &Parameters) -> Result<()> {
        let mut pointers: SmallVec<[*mut c_void; 32]> =
            parameters.pointers().map(|word| word.cast_mut().cast()).collect();
        let mut overlap = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
        };
        let config = sys::CUlaunchConfig {
            gridDimX: tiling.grid[0],
            gridDimY: tiling.grid[1],
            gridDimZ: 1,
            blockDimX: tiling.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: tiling.shared_bytes,
            hStream: cuda.stream,
            attrs: &mut overlap,
            numAttrs: (cuda.architecture >= OVERLAPS_LAUNCHES).into(),
        };
        // SAFETY: the caller's promise.
        let status = unsafe { sys::cuLaunchKernelEx(&config, self.handle, pointers.as_mut_ptr(), ptr::null_mut()) };
        status
            .result()
            .or_else(|error| Err(error).during(&format!("launching the loop at {}", self.kernel.ir.location)))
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
        multiprocessors: cuda.multiprocessors.into(),
        shared_bytes: cuda.shared_bytes.into(),
    };
    for block_threads in [most, most / 2, most / 4] {
        // SAFETY: the function is loaded.
        let blocks =
            unsafe { result::occupancy::max_active_block_per_multiprocessor(function, block_threads as i32, 0)? };
        let resident_threads = u64::from(blocks as u32 * block_threads * cuda.multiprocessors);
        if resident_threads > best.resident_threads + best.resident_threads / 8 {
            best = Resources { block_threads, resident_threads, ..best };
        }
    }
    Ok(best)
}
