//! Compiles what a pass needs on other threads, while launches go on without it.

use crate::device::cuda::exit;
use crate::launch::COMPILER_STACK_BYTES;
use crate::stats::{COMPILING, WARM_UPS};
use accrt_toolkit::nvrtc::STOP_COMPILING;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};

/// How many one pass may have running.
pub(super) static PARALLEL_JOBS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2)));

static IS_EAGER: AtomicBool = AtomicBool::new(false);

/// For tests: every pass applies as soon as it can, whether or not that pays, and nothing depends on the clock.
pub fn optimize_eagerly() {
    IS_EAGER.store(true, Relaxed);
}

pub(super) fn is_eager() -> bool {
    IS_EAGER.load(Relaxed)
}

/// Counts itself among the jobs that have not ended, however it ends.
struct Unfinished;

impl Unfinished {
    fn begin() -> Unfinished {
        WARM_UPS.add(1);
        COMPILING.add(1);
        Unfinished
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        COMPILING.take_one();
    }
}

/// The program needs no job. If one cannot start, or panics, it never has an outcome.
pub(super) struct Job<T>(Option<JoinHandle<T>>);

impl<T: Send + 'static> Job<T> {
    /// For work that uses NVRTC, the driver or the disk. It starts again if it is stopped.
    pub fn start(work: impl Fn() -> T + Send + 'static) -> Job<T> {
        Job::think(move || exit::until_whole(work))
    }

    /// For work that the end of the process may cut short, and so never waits for.
    pub fn think(work: impl FnOnce() -> T + Send + 'static) -> Job<T> {
        let unfinished = Unfinished::begin();
        let run = move || {
            let _unfinished = unfinished;
            work()
        };
        let thread = thread::Builder::new().name("accrt optimiser".to_string()).stack_size(COMPILER_STACK_BYTES);
        Job(thread.spawn(run).ok())
    }

    /// Gives the outcome once.
    pub fn poll(&mut self) -> Option<T> {
        let may_wait = is_eager() && !STOP_COMPILING.load(Relaxed);
        match self.0.take_if(|thread| may_wait || thread.is_finished())?.join() {
            Err(payload) if is_eager() => std::panic::resume_unwind(payload),
            outcome => outcome.ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_panics_is_over_and_spares_the_program() {
        exit::enlist_thread();
        let mut job = Job::<()>::start(|| panic!("a fault in a pass"));
        while job.0.is_some() {
            assert_eq!(job.poll(), None);
            thread::yield_now();
        }
        assert_eq!((COMPILING.get(), exit::running_jobs()), (0, 0));
    }
}
