//! One host thread's launches on the GPU, and the memory through which they answer.

use super::exit::enlist_thread;
use super::function::Function;
use super::{Cuda, During, hand_written, report};
use crate::device::{Accelerator, Lane};
use crate::error::Result;
use crate::launch::{Instance, OnCpu};
use crate::passes::Pass;
use crate::queue::Launch;
use crate::tools::INFO;
use accrt_kernels::cuda::{self, MAX_REDUCTIONS, Variant};
use accrt_kernels::ir::Kernel;
use accrt_kernels::message::MAX_VALUES;
use accrt_kernels::{Bits, Type};
use cudarc::driver::{result, sys};
use parking_lot::Mutex;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// The size of `acc::Scratch`.
const SCRATCH_BYTES: usize = 24;
const LONGEST_WATCH: Duration = Duration::from_millis(1);

/// Mirrors `acc::Report`.
#[repr(C)]
struct Report {
    /// The address of the [`Function`] that faulted, or zero.
    fault_kernel: u64,
    fault_site: u64,
    fault_values: [Bits; MAX_VALUES],
    results: [Letter; MAX_REDUCTIONS],
}

/// Mirrors `acc::Letter`: each word has 32 bits of a result, with a mark above them. Eight bytes take only two words.
#[repr(transparent)]
struct Letter([AtomicU64; 4]);

impl Letter {
    fn has_come(&self, ty: Type) -> bool {
        self.0[..ty.bytes().max(8) / 4].iter().all(|word| word.load(Ordering::Acquire) >> 32 != 0)
    }

    fn bits(&self) -> Bits {
        self.0.iter().rfold(0, |bits, word| bits << 32 | Bits::from(word.load(Ordering::Relaxed) as u32))
    }

    fn clear(&self) {
        self.0.iter().for_each(|word| word.store(0, Ordering::Relaxed));
    }
}

#[derive(Clone, Copy)]
pub(super) struct Mailbox {
    scratch: u64,
    /// Pinned, so the device writes it at the same address.
    report: *mut Report,
    launches: u64,
    /// Faults of launches up to this number have been dealt with.
    reported: u64,
    outstanding: Outstanding,
}

/// The launches since the last wait.
#[derive(Clone, Copy)]
enum Outstanding {
    /// None of them gives results.
    Silent,
    /// Only the last does. So all is done, and every fault is reported, when they arrive.
    Results(&'static Kernel),
    Other,
}

// SAFETY: the report is never freed, and the host touches it only under the lane's lock. While kernels run, it uses
// only the letters, which are atomic.
unsafe impl Send for Mailbox {}

impl Mailbox {
    fn letters(&self) -> &[Letter] {
        // SAFETY: the report is never freed, and the device writes these words whole.
        unsafe { &(*self.report).results }
    }

    /// The driver learns of a kernel's end microseconds later than this. Only it can tell of a failure, though.
    fn await_results(&self) -> bool {
        let (Outstanding::Results(kernel), start) = (self.outstanding, Instant::now()) else { return false };
        while !kernel.partials().zip(self.letters()).all(|(variable, letter)| letter.has_come(kernel[variable].ty)) {
            if start.elapsed() > LONGEST_WATCH {
                return false;
            }
            std::hint::spin_loop();
        }
        true
    }
}

pub(super) struct CudaLane {
    cuda: &'static Cuda,
    mailbox: Mutex<Mailbox>,
    /// What a launch is given that neither faults nor gives results. A graph is cheapest when nothing in it changes.
    silent: cuda::Mailbox,
    /// No outstanding launch gives results, so such a one need not take the lock.
    is_silent: AtomicBool,
}

impl CudaLane {
    pub fn open(cuda: &'static Cuda) -> Result<CudaLane> {
        const STEP: &str = "setting up a thread's queue";
        enlist_thread();
        if let Some(mailbox) = cuda.spare_mailboxes.lock().pop() {
            return Ok(CudaLane::new(cuda, mailbox));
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
        let mailbox = Mailbox { scratch, report, launches: 0, reported: 0, outstanding: Outstanding::Silent };
        Ok(CudaLane::new(cuda, mailbox))
    }

    fn new(cuda: &'static Cuda, mailbox: Mailbox) -> CudaLane {
        let (scratch, report) = (mailbox.scratch, mailbox.report.expose_provenance() as u64);
        let silent = cuda::Mailbox { scratch, partials: cuda.partials, report, kernel: 0, launch: 0, reported: 0 };
        CudaLane { cuda, mailbox: Mutex::new(mailbox), silent, is_silent: false.into() }
    }

    #[inline]
    fn function(&self, launch: &Launch) -> Result<&'static Function> {
        let Instance { kernel, compiled, .. } = launch.instance;
        // Every buffer is aligned.
        let (footprints, offsets) = (&launch.footprints, launch.arrays.iter().map(|array| array.offset));
        let variant = match launch.in_order {
            true => Variant::InOrder,
            false => compiled.chooser.side_by_side(footprints, offsets),
        };
        compiled.get(self.cuda, kernel, variant)
    }
}

impl Lane for CudaLane {
    fn submit(&self, launch: Box<Launch>, _on_cpu: &OnCpu) -> Result<bool> {
        if let Some(bound) = &launch.hand_written {
            let mut own = self.mailbox.lock();
            own.outstanding = Outstanding::Other;
            return hand_written::launch(self.cuda, bound, &launch).map(|()| false);
        }
        let function = self.function(&launch)?;
        if INFO.is_on() {
            report::describe(self.cuda, function, &launch)?;
        }
        let (may_fault, gives_results) = (!function.source.faults.is_empty(), launch.instance.gives_results);
        let (mut mailbox, mut _lock) = (self.silent, None);
        if may_fault || gives_results || !self.is_silent.load(Ordering::Relaxed) {
            let own = _lock.insert(self.mailbox.lock());
            own.launches += 1;
            let kernel = &function.kernel.ir;
            own.letters()[..launch.seeds.len()].iter().filter(|_| gives_results).for_each(Letter::clear);
            own.outstanding = match own.outstanding {
                Outstanding::Silent if !gives_results => Outstanding::Silent,
                // An overflow in combining the results is reported after them.
                Outstanding::Silent if !(may_fault && kernel.overflow_checks) => Outstanding::Results(kernel),
                _ => Outstanding::Other,
            };
            self.is_silent.store(matches!(own.outstanding, Outstanding::Silent), Ordering::Relaxed);
            if may_fault {
                let kernel = ptr::from_ref(function).expose_provenance() as u64;
                mailbox = cuda::Mailbox { kernel, launch: own.launches, reported: own.reported, ..mailbox };
            }
        }
        self.cuda.scheduler.submit(self.cuda, launch, function, mailbox).map(|()| may_fault)
    }

    fn can_defer(&self, launch: &Launch) -> Result<bool> {
        self.function(launch).map(|function| function.source.faults.is_empty())
    }

    fn finish(&self, clear: bool) -> Result<Option<String>> {
        let mut mailbox = self.mailbox.lock();
        self.cuda.flush()?;
        if !(Pass::Reductions.is_on() && mailbox.await_results()) {
            self.cuda.synchronize()?;
        }
        self.cuda.scheduler.collect_timings(self.cuda)?;
        mailbox.outstanding = Outstanding::Silent;
        self.is_silent.store(true, Ordering::Relaxed);
        // SAFETY: the lock keeps out new launches that write it, and the earlier ones are over.
        let report = unsafe { &mut *mailbox.report };
        // SAFETY: a kernel reports the address that `submit` gave it, and functions are never dropped.
        let function = unsafe { ptr::with_exposed_provenance::<Function>(report.fault_kernel as usize).as_ref() };
        let fault = function.map(|Function { source, .. }| {
            let site = &source.faults[report.fault_site as usize - 1];
            format!("{}\n  in a parallel loop, at {}", site.message(report.fault_values), site.location)
        });
        match fault {
            Some(_) if clear => (report.fault_kernel, mailbox.reported) = (0, mailbox.launches),
            Some(_) => {}
            // The numbers are free again, and a graph whose launches have the same as last time needs no update.
            None => mailbox.launches = mailbox.reported,
        }
        Ok(fault)
    }

    fn results(&self, results: &mut [Bits]) {
        results.iter_mut().zip(self.mailbox.lock().letters()).for_each(|(result, letter)| *result = letter.bits());
    }
}

impl Drop for CudaLane {
    fn drop(&mut self) {
        // The thread has waited on its way out, so nothing is in flight unless the device has failed for good.
        let mailbox = self.mailbox.get_mut();
        // SAFETY: as above.
        unsafe { (*mailbox.report).fault_kernel = 0 };
        self.cuda.spare_mailboxes.lock().push(Mailbox { reported: mailbox.launches, ..*mailbox });
    }
}
