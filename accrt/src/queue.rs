//! Launches on their way to an accelerator, and the faults on their way back.

use crate::data::Location;
use crate::device::{Accelerator, Lane};
use crate::error::{Error, Result, raise};
use crate::hand_written::Bound;
use crate::launch::{Instance, OnCpu};
use crate::underway;
use accrt_kernels::Bits;
use accrt_kernels::footprint::Footprints;
use once_cell::unsync::OnceCell;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// One run of a kernel. It borrows nothing, so it can outlive the loop statement that made it.
#[derive(Clone)]
pub(crate) struct Launch {
    pub instance: &'static Instance,
    pub scalars: SmallVec<[Bits; 8]>,
    /// What each partial result of a reduction starts from.
    pub seeds: SmallVec<[Bits; 2]>,
    /// The iterations depend on one another, so one thread runs them all.
    pub in_order: bool,
    /// One for each of the kernel's shared arrays, and then the rows of its lists, which tables point to.
    pub arrays: SmallVec<[Location; 4]>,
    pub footprints: Arc<Footprints>,
    /// What a GPU runs in place of the instance's kernel.
    pub hand_written: Option<Box<Bound>>,
}

thread_local! {
    /// Moving a launch, or allocating one, would be much of its cost.
    #[expect(clippy::vec_box, reason = "it is the boxes that are kept")]
    static SPARES: RefCell<Vec<Box<Launch>>> = const { RefCell::new(Vec::new()) };
}

impl Launch {
    /// With no values or arrays yet.
    #[inline(always)]
    pub fn new(instance: &'static Instance, footprints: Arc<Footprints>) -> Box<Launch> {
        let Some(mut launch) = SPARES.try_with(|spares| spares.borrow_mut().pop()).ok().flatten() else {
            let (scalars, seeds, arrays) = Default::default();
            return Box::new(Launch {
                instance,
                scalars,
                seeds,
                in_order: false,
                arrays,
                footprints,
                hand_written: None,
            });
        };
        (launch.instance, launch.footprints) = (instance, footprints);
        launch
    }
}

#[cfg(feature = "gpu")]
impl Launch {
    /// Drops it, and keeps its memory for another.
    #[inline]
    pub fn recycle(mut self: Box<Launch>) {
        const MAX_SPARES: usize = 256;
        self.scalars.clear();
        self.seeds.clear();
        self.arrays.clear();
        let _ = SPARES.try_with(|spares| {
            let spares = &mut *spares.borrow_mut();
            (spares.len() < MAX_SPARES).then(|| spares.push(self))
        });
    }

    /// The device is being given it.
    #[inline]
    pub fn note_uses(&self, now: crate::device::Moment) {
        self.arrays.iter().flat_map(|array| &array.buffer).for_each(|buffer| buffer.note_use(now));
    }

    pub fn values(&self) -> accrt_kernels::footprint::LaunchValues<'_> {
        accrt_kernels::footprint::LaunchValues { loops: &self.footprints.loops, scalars: &self.scalars }
    }
}

/// The launches of one host thread. They run in order, and all threads' launches in the order of their submission.
pub(crate) struct Queue {
    pub device: &'static dyn Accelerator,
    pub runs_kernels: bool,
    lane: Box<dyn Lane>,
    owner: ThreadId,
    /// Something has been submitted since the owner last waited.
    busy: AtomicBool,
    /// One of those launches can fault, which puts the output of all later ones in doubt too.
    may_have_faulted: AtomicBool,
    /// Its owner may have a [backlog](crate::backlog) that has yet to run.
    has_backlog: AtomicBool,
}

struct OwnQueue {
    queue: Arc<Queue>,
    on_main_thread: bool,
}

thread_local! {
    static OWN: OnceCell<OwnQueue> = const { OnceCell::new() };
}

/// Waits until the loops and transfers that this thread has started are finished. `acc!(wait)` does the same.
///
/// No result depends on calling it. It serves for timing, and to surface a loop's panic at a known place.
pub fn wait() {
    underway::reach(None, true).map(drop).unwrap_or_else(raise);
    own_queue().inspect(|queue| queue.settle());
}

/// Runs `work`, and gives its result with the time that it and the loops that it launched took.
///
/// A plain stopwatch misleads, because launches return at once. This waits for earlier loops before it starts.
pub fn time<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    wait();
    let (start, result) = (Instant::now(), work());
    wait();
    (result, start.elapsed())
}

/// Waits only if one of this thread's loops may have faulted.
pub(crate) fn surface_faults() {
    doubtful_queue().inspect(|queue| queue.settle());
}

/// This thread's, if one of its loops may have faulted.
pub(crate) fn doubtful_queue() -> Option<Arc<Queue>> {
    own_queue().filter(|queue| queue.may_have_faulted.load(Ordering::Relaxed))
}

/// A thread that is being torn down has none, and has already waited.
fn own_queue() -> Option<Arc<Queue>> {
    OWN.try_with(|own| own.get().map(|own| own.queue.clone())).ok()?
}

pub(crate) fn on_main_thread() -> bool {
    thread::current().name() == Some("main")
}

impl Queue {
    /// Lends this thread's queue.
    #[inline(always)]
    pub fn with_own(
        device: &'static dyn Accelerator,
        work: impl FnOnce(&Arc<Queue>) -> std::result::Result<(), Box<Error>>,
    ) -> std::result::Result<(), Box<Error>> {
        // A loop in another thread-local's destructor gets a queue that lasts only as long as it does.
        let (own, passing) = (OWN.try_with(std::ptr::from_ref).ok(), OnceCell::new());
        // SAFETY: a thread-local that is alive now is not dropped before this call returns.
        let own = own.map_or(&passing, |own| unsafe { &*own });
        work(&own.get_or_try_init(|| Queue::open(device).map_err(Box::new))?.queue)?;
        passing.get().inspect(|passing| passing.queue.settle());
        Ok(())
    }

    #[cold]
    fn open(device: &'static dyn Accelerator) -> Result<OwnQueue> {
        let (lane, owner, runs_kernels) = (device.open_lane()?, thread::current().id(), device.runs_kernels());
        let [busy, may_have_faulted, has_backlog] = [false; 3].map(AtomicBool::new);
        let queue = Queue { device, runs_kernels, lane, owner, busy, may_have_faulted, has_backlog };
        Ok(OwnQueue { queue: Arc::new(queue), on_main_thread: on_main_thread() })
    }

    #[inline]
    pub fn has_backlog(&self) -> bool {
        self.has_backlog.load(Ordering::Relaxed)
    }

    pub fn set_has_backlog(&self, has_backlog: bool) {
        self.has_backlog.store(has_backlog, Ordering::Relaxed);
    }

    pub fn can_defer(&self, launch: &Launch) -> Result<bool> {
        self.lane.can_defer(launch)
    }

    /// Any thread may submit a launch that [could be deferred](Self::can_defer).
    pub fn submit_deferred(&self, launch: Box<Launch>) -> Result<()> {
        self.lane.submit(launch, &OnCpu::NONE).map(drop)
    }

    /// Returns whether this launch, or one before it, may yet turn out to have faulted. Only the owner calls it.
    #[inline(always)]
    pub fn submit(&self, launch: Box<Launch>, on_cpu: &OnCpu) -> Result<bool> {
        let may_fault = self.lane.submit(launch, on_cpu)? || self.may_have_faulted.load(Ordering::Relaxed);
        self.busy.store(true, Ordering::Release);
        self.may_have_faulted.store(may_fault, Ordering::Relaxed);
        Ok(may_fault)
    }

    /// Waits, and panics if a launch has. Only the owner's panic clears the fault, so that it cannot miss one.
    pub fn settle(&self) {
        if !self.busy.load(Ordering::Acquire) {
            return;
        }
        let is_owner = thread::current().id() == self.owner;
        if is_owner {
            self.busy.store(false, Ordering::Release);
            self.may_have_faulted.store(false, Ordering::Relaxed);
        }
        match self.lane.finish(is_owner) {
            Ok(None) => {}
            Ok(Some(fault)) => raise(fault),
            Err(error) => raise(error),
        }
    }

    /// Waits for the last launch, and gives the results of its reductions.
    pub fn results(&self, results: &mut [Bits]) {
        self.settle();
        self.lane.results(results);
    }
}

impl Drop for OwnQueue {
    /// A loop that wrote a `static` can fault with nothing left to wait for it. A panic here would abort.
    fn drop(&mut self) {
        if self.queue.busy.load(Ordering::Acquire)
            && let Some(fault) = self.queue.lane.finish(false).unwrap_or_else(|error| Some(error.to_string()))
        {
            eprintln!("accrt: a parallel loop panicked, and its thread has ended: {fault}");
            if self.on_main_thread {
                std::process::abort();
            }
        }
    }
}
