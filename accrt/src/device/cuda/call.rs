//! One run of a loaded kernel, in the driver's terms.

use super::function::{Function, Handle};
use super::{Cuda, During};
use crate::error::Result;
use accrt_kernels::cuda::{Arguments, Parameters, Tiling};
use accrt_kernels::footprint::Footprints;
use cudarc::driver::sys;
use smallvec::SmallVec;
use std::ffi::c_void;
use std::ptr;

#[derive(Clone, PartialEq)]
pub(super) struct Call {
    pub handle: Handle,
    grid: [u32; 2],
    threads: u32,
    shared_bytes: u32,
    parameters: Parameters,
}

impl Call {
    pub fn new(handle: Handle, (tiling, parameters): (Tiling, Parameters)) -> Call {
        Call { handle, grid: tiling.grid, threads: tiling.threads, shared_bytes: tiling.shared_bytes, parameters }
    }

    /// Of the function, or of a version that is `tailored` to these values.
    #[inline]
    pub fn of(
        Function { kernel, source, resources, handle, .. }: &Function,
        footprints: &Footprints,
        tailored: Option<(Handle, Tiling)>,
        arguments: &Arguments,
    ) -> Call {
        let own = || (*handle, Tiling::new(kernel, source, footprints, &arguments.values, *resources));
        let (handle, tiling) = tailored.unwrap_or_else(own);
        Call::new(handle, (tiling, Parameters::new(kernel, &tiling, arguments)))
    }

    fn pointers(&self) -> SmallVec<[*mut c_void; 32]> {
        self.parameters.pointers().map(|word| word.cast_mut().cast()).collect()
    }

    /// # Safety
    ///
    /// The context is current, and the addresses are valid over the kernel's footprints whenever `stream` runs it.
    pub unsafe fn launch(&self, cuda: &Cuda, stream: sys::CUstream) -> Result<()> {
        // Any other stream is recording a graph.
        let overlaps = cuda.overlaps_launches && (stream == cuda.stream || cuda.graphs_keep_overlaps);
        let mut overlap = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
        };
        let config = sys::CUlaunchConfig {
            gridDimX: self.grid[0],
            gridDimY: self.grid[1],
            gridDimZ: 1,
            blockDimX: self.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: self.shared_bytes,
            hStream: stream,
            attrs: &mut overlap,
            numAttrs: overlaps.into(),
        };
        // SAFETY: the caller's promise.
        let status =
            unsafe { sys::cuLaunchKernelEx(&config, self.handle.0, self.pointers().as_mut_ptr(), ptr::null_mut()) };
        status.result().during("launching a loop")
    }

    /// Makes a graph's node do this from its next launch on.
    ///
    /// # Safety
    ///
    /// The node is of this kernel, in the graph that `executable` was made from.
    pub unsafe fn replace(&self, executable: sys::CUgraphExec, node: sys::CUgraphNode) -> Result<()> {
        let mut pointers = self.pointers();
        let parameters = sys::CUDA_KERNEL_NODE_PARAMS {
            func: self.handle.0,
            gridDimX: self.grid[0],
            gridDimY: self.grid[1],
            gridDimZ: 1,
            blockDimX: self.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: self.shared_bytes,
            kernelParams: pointers.as_mut_ptr(),
            extra: ptr::null_mut(),
            kern: ptr::null_mut(),
            ctx: ptr::null_mut(),
        };
        // SAFETY: the caller's promise.
        unsafe { sys::cuGraphExecKernelNodeSetParams_v2(executable, node, &parameters) }
            .result()
            .during("updating a graph")
    }
}
