//! Loads and launches a kernel that the user has written. The optimiser knows nothing of it, so it runs alone.

use super::function::{self, Handle};
use super::{Cuda, During};
use crate::error::{Error, Result};
use crate::hand_written::{Bound, Code, Kernel};
use crate::queue::Launch;
use crate::tools::info;
use crate::tools::profile::Work;
use accrt_kernels::cuda::{Parameter, Source};
use cudarc::driver::{result, sys};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::LazyLock;

/// The address and length of the code, the name, and the parameters.
type Key = (usize, usize, &'static str, Vec<Parameter>);

pub(super) fn launch(cuda: &'static Cuda, bound: &Bound, launch: &Launch) -> Result<()> {
    let (Bound { kernel, parameters, values }, traced) = (bound, &launch.instance.kernel);
    let Kernel { name, grid, block, shared_bytes, .. } = *kernel;
    let run = |handle: Handle| {
        let value = |(parameter, value): (&Parameter, &u128)| match parameter {
            Parameter::Number(_) => *value,
            Parameter::Array { .. } => launch.arrays[*value as usize].address().into(),
        };
        let mut values = Vec::from_iter(parameters.iter().zip(values).map(value));
        let mut pointers = Vec::from_iter(values.iter_mut().map(|value| (&raw mut *value).cast::<c_void>()));
        let [grid, block] = [grid, block].map(|sides| sides.map(|side| side as u32).into());
        // SAFETY: the parameters' sizes have been checked, and the user has vouched for the rest.
        unsafe { result::launch_kernel(handle.0, grid, block, shared_bytes as u32, cuda.stream, &mut pointers) }
            .during(&format!("launching {grid:?} blocks of {block:?} threads, with {shared_bytes} bytes shared"))
    };
    info::report(traced.ir.location, || format!("runs as the hand-written kernel {name}"));
    let work = || Work::of_loop(&traced.ir, launch.footprints.traffic(traced));
    let outcome = loaded(cuda, kernel, parameters)
        .and_then(|handle| cuda.scheduler.run_alone(cuda, launch, work, || run(handle)));
    outcome.map_err(|error| error.about(format_args!("the kernel `{name}` of the loop at {}", traced.ir.location)))
}

fn loaded(cuda: &Cuda, kernel: &Kernel, parameters: &[Parameter]) -> Result<Handle> {
    static LOADED: LazyLock<Mutex<HashMap<Key, Handle>>> = LazyLock::new(Mutex::default);
    const STEP: &str = "loading it, which must be for this GPU and `extern \"C\"`";
    let bytes = match kernel.code {
        Code::Source(text) | Code::Ptx(text) => text.as_bytes(),
        Code::Cubin(bytes) => bytes,
    };
    let (key, mut loaded) = ((bytes.as_ptr().addr(), bytes.len(), kernel.name, parameters.to_vec()), LOADED.lock());
    if let Some(handle) = loaded.get(&key) {
        return Ok(*handle);
    }
    cuda.bind()?;
    let handle = match kernel.code {
        Code::Source(text) => function::load(cuda, &Source::hand_written(kernel.name, text, parameters), STEP)?,
        // SAFETY: the user has vouched for the code.
        _ => unsafe { function::load_image(bytes, kernel.name, STEP) }
            .and_then(|handle| check_sizes(handle, parameters))?,
    };
    handle.allow_all_shared_memory(cuda)?;
    loaded.insert(key, handle);
    Ok(handle)
}

/// Compiled code keeps no more of its signature than that.
fn check_sizes(handle: Handle, parameters: &[Parameter]) -> Result<Handle> {
    type Ask = unsafe extern "C" fn(sys::CUfunction, usize, *mut usize, *mut usize) -> sys::CUresult;
    // SAFETY: that is its signature. cudarc binds it only in a build for CUDA 12.4 or later.
    let ask = *unsafe { sys::culib().get::<Ask>("cuFuncGetParamInfo") }.map_err(|_| Error::Unavailable {
        cause: "this driver cannot tell the parameters of a compiled kernel".to_string(),
        mend: "update it to one for CUDA 12.4 or later, or give the kernel's source",
    })?;
    let size_of_parameter = |at: usize| {
        let (mut offset, mut bytes) = (0, 0);
        // SAFETY: the function is loaded, and the pointers are valid.
        unsafe { ask(handle.0, at, &mut offset, &mut bytes) }.result().ok().map(|()| bytes)
    };
    let found = Vec::from_iter((0..).map_while(size_of_parameter));
    let wanted = Vec::from_iter(parameters.iter().map(|parameter| parameter.bytes()));
    let mismatch =
        || Error::Device(format!("the clause passes arguments of {wanted:?} bytes, to parameters of {found:?}"));
    (found == wanted).then_some(handle).ok_or_else(mismatch)
}
