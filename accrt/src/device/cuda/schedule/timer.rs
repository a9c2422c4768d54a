//! Starts work that nothing has asked for within a millisecond or two.

use super::Cuda;
use super::background::is_eager;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, Thread};
use std::time::Duration;

/// Work waits for at most two of these, outside a burst.
const TICK: Duration = Duration::from_micros(400);
/// So many launches in a tick fill a batch of fused kernels within a few more. Cutting it short would spoil its graph.
const BURST: u64 = 256;
/// Waking the thread would cost a launch microseconds, so it keeps ticking this many times after the last.
const IDLE_TICKS: u32 = 250;

#[derive(Default)]
pub(super) struct Timer {
    thread: OnceLock<Thread>,
    /// Changed only under the scheduler's lock.
    is_armed: AtomicBool,
}

impl Timer {
    /// The caller holds the scheduler's lock.
    #[inline]
    pub fn arm(&self, cuda: &'static Cuda) {
        if !self.is_armed.load(Relaxed) && !is_eager() {
            self.is_armed.store(true, Relaxed);
            let spawn = || thread::Builder::new().name("accrt timer".to_string()).spawn(move || run(cuda));
            self.thread.get_or_init(|| spawn().expect("a thread can be started").thread().clone()).unpark();
        }
    }
}

fn run(cuda: &'static Cuda) -> ! {
    let (scheduler, mut received, mut submitted, mut was_waiting, mut idle_ticks) = (&cuda.scheduler, 0, 0, false, 0);
    loop {
        thread::sleep(TICK);
        let mut state = scheduler.state.lock();
        let (is_quiet, is_in_burst) = (state.received == received, state.received - received >= BURST);
        // While launches keep coming, holding them back costs nothing until the GPU runs out of work.
        if was_waiting && state.replay.submitted == submitted && (is_quiet || (!is_in_burst && cuda.is_idle())) {
            // A failure is kept, for every thread that uses the device.
            _ = state.advance(cuda, 0);
        }
        (received, submitted, was_waiting) = (state.received, state.replay.submitted, !state.is_idle());
        idle_ticks = if is_quiet && !was_waiting { idle_ticks + 1 } else { 0 };
        if idle_ticks >= IDLE_TICKS {
            scheduler.timer.is_armed.store(false, Relaxed);
            drop(state);
            thread::park();
        }
    }
}
