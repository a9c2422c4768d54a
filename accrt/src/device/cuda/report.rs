//! Tells the user how a loop runs on the GPU.

use super::Cuda;
use super::function::Function;
use super::schedule::LEAST_BLOCKED_BYTES;
use crate::error::Result;
use crate::queue::Launch;
use crate::tools::info;
use accrt_kernels::cuda::{Tiling, Variant};
use accrt_kernels::report;
use bytesize::ByteSize;
use cudarc::driver::sys::CUfunction_attribute::{CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, CU_FUNC_ATTRIBUTE_NUM_REGS};

#[cold]
pub(super) fn describe(cuda: &Cuda, function: &Function, launch: &Launch) -> Result<()> {
    let Function { kernel, variant, source, resources, handle, .. } = function;
    if info::mention(kernel.ir.location, &format!("{variant:?}")) > 1 {
        return Ok(());
    }
    cuda.bind()?;
    let (registers, local) =
        (handle.attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)?, handle.attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?);
    let Tiling { grid: [across, down], threads, .. } =
        Tiling::new(kernel, source, &launch.footprints, &launch.values(), *resources);
    let (entry, blocks) = (&source.entry, u64::from(across) * u64::from(down));
    let mut lines = vec![
        source.describe(),
        format!(
            "is the kernel {entry}: {blocks} blocks of {threads} threads, each with {registers} registers and {local} \
             bytes of spills and local arrays"
        ),
    ];
    if *variant == Variant::Checked && launch.footprints.in_bounds {
        lines.push(format!("{}, because an array is not aligned to 16 bytes", report::of_checks(kernel, false)));
    }
    lines.extend(report::of_obstacles(&kernel.ir, !source.faults.is_empty()));
    if function.is_blockable && launch.footprints.bytes < LEAST_BLOCKED_BYTES {
        lines.push(format!("is not blocked while it moves less than {}", ByteSize(LEAST_BLOCKED_BYTES)));
    }
    lines.iter().for_each(|text| info::say(kernel.ir.location, text));
    Ok(())
}
