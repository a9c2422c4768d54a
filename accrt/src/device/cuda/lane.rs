//! One host thread's launches on the GPU, and the memory through which they answer.

use super::function::Function;
use super::{Cuda, During};
use crate::device::{Accelerator, Lane};
use crate::error::Result;
use crate::launch::OnCpu;
use crate::queue::Launch;
use accrt_kernels::Bits;
use accrt_kernels::cuda::{self, Arguments, MAX_REDUCTIONS, Parameters, Tiling, Variant};
use accrt_kernels::footprint::LaunchValues;
use accrt_kernels::message::MAX_VALUES;
use cudarc::driver::{result, sys};
use parking_lot::Mutex;
use std::ptr;

/// The size of `acc::Scratch`.
const SCRATCH_BYTES: usize = 24;

/// Mirrors `acc::Report`.
#[repr(C)]
struct Report {
    /// The address of the [`Function`] that faulted, or zero.
    fault_kernel: u64,
    fault_site: u64,
    fault_values: [Bits; MAX_VALUES],
    results: [Bits; MAX_REDUCTIONS],
}

#[derive(Clone, Copy)]
pub(super) struct Mailbox {
    scratch: u64,
    /// Pinned, so the device writes it at the same address.
    report: *mut Report,
    launches: u64,
    /// Faults of launches up to this number have been dealt with.
    reported: u64,
}

// SAFETY: the report is never freed, and the host touches it only under the lane's lock, with the stream idle.
unsafe impl Send for Mailbox {}

pub(super) struct CudaLane {
    cuda: &'static Cuda,
    mailbox: Mutex<Mailbox>,
}

impl CudaLane {
    pub fn open(cuda: &'static Cuda) -> Result<CudaLane> {
        const STEP: &str = "setting up a thread's queue";
        if let Some(mailbox) = cuda.spare_mailboxes.lock().pop() {
            return Ok(CudaLane { cuda, mailbox: Mutex::new(mailbox) });
        }
        cuda.bind()?;
        // SAFETY: each allocation is cleared over its own size.
        let (scratch, report) = unsafe {
            let scratch = result::malloc_sync(SCRATCH_BYTES).during(STEP)?;
            cuda.zero(scratch, SCRATCH_BYTES)?;
            let report = result::malloc_host(size_of::<Report>(), sys::CU_MEMHOSTALLOC_DEVICEMAP).during(STEP)?;
            report.write_bytes(0, size_of::<Report>());
            (scratch, report.cast())
        };
        Ok(CudaLane { cuda, mailbox: Mutex::new(Mailbox { scratch, report, launches: 0, reported: 0 }) })
    }
}

impl Lane for CudaLane {
    fn submit(&self, launch: Launch, _on_cpu: &OnCpu) -> Result<bool> {
        let kernel = &launch.instance.kernel;
        let variant = match launch.in_order {
            true => Variant::InOrder,
            false => {
                launch.instance.compiled.chooser.side_by_side(&launch.footprints, &launch.loops, &launch.addresses)
            }
        };
        self.cuda.bind()?;
        let function: &'static Function = launch.instance.compiled.get(self.cuda, kernel, variant)?;
        let values = LaunchValues { loops: &launch.loops, scalars: &launch.scalars };
        let tiling = Tiling::new(kernel, &function.source, &values, function.resources);

        let mut mailbox = self.mailbox.lock();
        mailbox.launches += 1;
        let arguments = Arguments {
            values,
            seeds: &launch.seeds,
            addresses: &launch.addresses,
            mailbox: cuda::Mailbox {
                scratch: mailbox.scratch,
                partials: self.cuda.partials,
                report: mailbox.report.expose_provenance() as u64,
                kernel: ptr::from_ref(function).expose_provenance() as u64,
                launch: mailbox.launches,
                reported: mailbox.reported,
            },
        };
        // SAFETY: the launch holds buffers for its footprints, and the stream frees them only after it.
        unsafe { function.launch(self.cuda, &tiling, &Parameters::new(kernel, &tiling, &arguments))? };
        Ok(!function.source.faults.is_empty())
    }

    fn finish(&self, clear: bool) -> Result<Option<String>> {
        let mut mailbox = self.mailbox.lock();
        self.cuda.synchronize()?;
        // SAFETY: the lock keeps out new launches, and the earlier ones are over.
        let report = unsafe { &mut *mailbox.report };
        // SAFETY: a kernel reports the address that `submit` gave it, and functions are never dropped.
        let function = unsafe { ptr::with_exposed_provenance::<Function>(report.fault_kernel as usize).as_ref() };
        let fault = function.map(|Function { source, .. }| {
            let site = &source.faults[report.fault_site as usize - 1];
            format!("{}\n  in a parallel loop, at {}", site.message(report.fault_values), site.location)
        });
        if clear {
            (report.fault_kernel, mailbox.reported) = (0, mailbox.launches);
        }
        Ok(fault)
    }

    fn results(&self, results: &mut [Bits]) {
        // SAFETY: only this thread launches on the lane, and it has waited.
        results.copy_from_slice(&unsafe { &*self.mailbox.lock().report }.results[..results.len()]);
    }
}

impl Drop for CudaLane {
    fn drop(&mut self) {
        // The thread has waited on its way out, so nothing is in flight.
        let mailbox = self.mailbox.get_mut();
        // SAFETY: as above.
        unsafe { (*mailbox.report).fault_kernel = 0 };
        self.cuda.spare_mailboxes.lock().push(Mailbox { reported: mailbox.launches, ..*mailbox });
    }
}
