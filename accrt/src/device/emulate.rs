//! A device with separate memory, on the CPU. Like a GPU, it reports a loop's panic only when the host waits.

use super::{Accelerator, Direction, Hardware, HostKind, Lane, Moment, Sequel, Ticket, Transfer, Underway};
use crate::error::{Error, Result};
use crate::launch::OnCpu;
use crate::queue::Launch;
use crate::tools::profile::{self, Work};
use accrt_kernels::Bits;
use parking_lot::Mutex;
use std::alloc::{self, Layout};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

/// Fills new memory, so that data which was never uploaded reads as NaN and not, by luck, as zero.
const POISON: u8 = 0xff;

pub(crate) struct Emulate;

thread_local! {
    /// This thread's allocations and transfers since [`inject_failures`].
    static STEPS: Cell<usize> = const { Cell::new(0) };
    static FAILING: RefCell<Range<usize>> = const { RefCell::new(0..0) };
}

/// For tests: makes these of this thread's next allocations and transfers fail. Gives their number since the last call.
pub fn inject_failures(steps: Range<usize>) -> usize {
    FAILING.set(steps);
    STEPS.replace(0)
}

fn begin(step: &str) -> Result<()> {
    let number = STEPS.replace(STEPS.get() + 1);
    let fails = FAILING.with_borrow(|failing| failing.contains(&number));
    if fails { Err(Error::Device(format!("the emulated device failed while {step}"))) } else { Ok(()) }
}

fn begin_transfer(transfers: &[Transfer]) -> Result<()> {
    begin(if transfers.iter().all(|each| each.direction == Direction::Up) { "uploading" } else { "downloading" })
}

/// Transfers that are made as late as they may be, so that whatever fails to wait for them goes wrong.
struct Late {
    work: Mutex<Option<(Vec<Transfer>, Sequel)>>,
    fails: bool,
}

impl Underway for Late {
    fn wait(&self) -> Result<()> {
        if let Some((transfers, sequel)) = self.work.lock().take() {
            // SAFETY: promised to `start`.
            transfers.iter().filter(|_| !self.fails).for_each(|transfer| unsafe { transfer.run_on_cpu() });
            sequel(!self.fails);
        }
        if self.fails { Err(Error::Device("the emulated device failed in a transfer".to_string())) } else { Ok(()) }
    }

    fn is_over(&self) -> bool {
        self.work.lock().is_none()
    }
}

fn layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes, 256).ok()
}

fn pointer(address: u64) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

impl Accelerator for Emulate {
    fn name(&self) -> String {
        "emulated device".to_string()
    }

    fn runs_kernels(&self) -> bool {
        false
    }

    fn hardware(&self) -> Result<Option<Hardware>> {
        Ok(None)
    }

    fn allocate(&self, bytes: usize) -> Result<Option<(u64, Moment)>> {
        begin("allocating")?;
        // SAFETY: the size is not zero.
        let memory = layout(bytes).map(|layout| unsafe { alloc::alloc(layout) }).filter(|memory| !memory.is_null());
        // SAFETY: the allocation is of this size.
        memory.inspect(|memory| unsafe { memory.write_bytes(POISON, bytes) });
        Ok(memory.map(|memory| (memory.expose_provenance() as u64, self.now())))
    }

    unsafe fn free(&self, address: u64, bytes: usize) {
        // SAFETY: the caller's promise.
        unsafe { alloc::dealloc(pointer(address), layout(bytes).expect("it was allocated so")) };
    }

    fn allocate_host(&self, _kind: HostKind, bytes: usize) -> Result<*mut u8> {
        let shortage = || Error::Device(format!("the host has no room for {bytes} bytes"));
        let start = self.allocate(bytes)?.map(|(address, _)| pointer(address)).ok_or_else(shortage)?;
        // SAFETY: the allocation is of this size.
        unsafe { start.write_bytes(0, bytes) };
        Ok(start)
    }

    unsafe fn free_host(&self, _kind: HostKind, start: *mut u8, bytes: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.free(start.expose_provenance() as u64, bytes) };
    }

    unsafe fn transfer(&'static self, transfers: &[Transfer], _after: Moment) -> Result<()> {
        // SAFETY: the caller's promise.
        begin_transfer(transfers).map(|()| transfers.iter().for_each(|transfer| unsafe { transfer.run_on_cpu() }))
    }

    unsafe fn start(&'static self, transfers: &[Transfer], _after: Moment, sequel: Sequel) -> Result<Ticket> {
        Ok(Arc::new(Late {
            fails: begin_transfer(transfers).is_err(),
            work: Mutex::new(Some((transfers.into(), sequel))),
        }))
    }

    unsafe fn zero(&self, target: u64, bytes: usize) -> Result<()> {
        begin("clearing memory")?;
        // SAFETY: the caller's promise.
        unsafe { pointer(target).write_bytes(0, bytes) };
        Ok(())
    }

    unsafe fn copy(&self, target: u64, source: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        begin("copying").map(|()| unsafe { pointer(target).copy_from_nonoverlapping(pointer(source), bytes) })
    }

    fn now(&self) -> Moment {
        Moment::default()
    }

    fn reach(&'static self, _moment: Moment, _waits: bool) -> Result<bool> {
        Ok(true)
    }

    fn flush(&'static self) -> Result<()> {
        Ok(())
    }

    fn is_finished(&'static self) -> Result<bool> {
        Ok(true)
    }

    fn finish_all(&'static self) -> Result<()> {
        Ok(())
    }

    fn release_memory(&'static self) -> Result<()> {
        Ok(())
    }

    fn open_lane(&'static self) -> Result<Box<dyn Lane>> {
        Ok(Box::<EmulatedLane>::default())
    }
}

#[derive(Default)]
struct EmulatedLane {
    fault: Mutex<Option<String>>,
    results: Mutex<Vec<Bits>>,
}

impl Lane for EmulatedLane {
    fn submit(&self, launch: Box<Launch>, on_cpu: &OnCpu) -> Result<bool> {
        crate::stats::LAUNCHES.add(1);
        let mut partials = launch.seeds.to_vec();
        // SAFETY: this device's memory is the host's.
        let run = || unsafe { on_cpu.run(launch.in_order, &mut partials) };
        let kernel = &launch.instance.kernel;
        let work = || Work::of_loop(&kernel.ir, launch.footprints.traffic(kernel));
        if let Err(payload) = profile::timed(work, || panic::catch_unwind(AssertUnwindSafe(run))) {
            let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
            let (message, location) = (text.unwrap_or("explicit panic"), kernel.ir.location);
            self.fault.lock().get_or_insert(format!("{message}\n  in the parallel loop at {location}"));
        }
        *self.results.lock() = partials;
        Ok(self.fault.lock().is_some())
    }

    fn can_defer(&self, _launch: &Launch) -> Result<bool> {
        Ok(false)
    }

    fn finish(&self, clear: bool) -> Result<Option<String>> {
        let mut fault = self.fault.lock();
        Ok(if clear { fault.take() } else { fault.clone() })
    }

    fn results(&self, results: &mut [Bits]) {
        results.copy_from_slice(&self.results.lock());
    }
}
