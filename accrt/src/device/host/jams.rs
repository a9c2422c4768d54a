//! Shares out a loop whose neighbouring iterations go through their inner loop together.

use super::{Job, TASKS_OF_A_THREAD, WEIGHT_WORTH_SHARING, crew};
use crate::launch::Walk;
use crate::launch::phases::{FEW_JAMMED, MAX_JAMMED};
use accrt_kernels::cuda::MAX_COLLAPSE;
use accrt_kernels::jamming::Formation;

/// A cache line of `f64`s.
const LEAST_WIDTH: u64 = 8;
/// That of a light turn.
const WEIGHT_OF_A_TURN: u64 = 4;

#[derive(Clone, Copy)]
pub(crate) struct Jams {
    pub formation: Formation,
    /// Of the inner loop.
    pub turns: u64,
}

impl Jams {
    /// # Safety
    ///
    /// As for [`super::run`], and the launch has a free order.
    pub unsafe fn run(self, job: Job) {
        let is_short = job.count.saturating_mul(self.turns) < WEIGHT_WORTH_SHARING / WEIGHT_OF_A_TURN;
        let threads = if is_short { 1 } else { rayon::current_num_threads() as u64 };
        let length = if self.formation == Formation::Few {
            let together = job.count.div_ceil(threads).min(FEW_JAMMED as u64);
            job.count.div_ceil(TASKS_OF_A_THREAD * threads).next_multiple_of(together)
        } else {
            let tasks = job.count.div_ceil(MAX_JAMMED as u64).next_multiple_of(threads);
            job.count.div_ceil(tasks).next_multiple_of(LEAST_WIDTH)
        };
        // SAFETY: the caller's promise, and no two tasks overlap.
        let run = |iterations| unsafe {
            job.run_from(&[0; MAX_COLLAPSE], iterations, Walk::Together(self.formation), &mut [])
        };
        if is_short {
            return run(0..job.count);
        }
        crew::share(job.count.div_ceil(length), &|task| run(task * length..job.count.min((task + 1) * length)));
    }
}
