//! Shares numbered tasks between the calling thread and whichever of rayon's threads are free.
//!
//! rayon's own iterators would not do, because the program may hold a lock around a loop. A thread of the pool that
//! waits for them takes other work, and any other thread waits for the pool; either may be what needs that lock. Here
//! the caller can finish alone, and waits only for tasks that have begun.

use parking_lot::{Mutex, RwLock};
use rayon::ThreadPool;
use smallvec::SmallVec;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};
use std::{mem, thread};

/// Each thread that starts calls so many more, so that none spends long on waking the rest.
const CALLED_BY_EACH: usize = 2;
/// About what it takes to fall asleep and be woken.
const PATIENCE: Duration = Duration::from_micros(100);

/// The helpers of one calling thread. One that comes too late for a loop may help with the next.
#[derive(Default)]
struct Crew {
    /// Helpers hold the lock while they work.
    work: RwLock<Option<&'static Work<'static>>>,
    /// Those that are working or have yet to come. Counting them keeps a busy pool's queue from growing.
    called: AtomicUsize,
}

struct Work<'a> {
    task: &'a (dyn Fn(u64) + Sync),
    pool: Option<&'a ThreadPool>,
    /// One for each thread to start with. Neighbouring tasks have neighbouring memory.
    stretches: SmallVec<[Stretch; 8]>,
    arrivals: AtomicUsize,
    earliest_failure: AtomicU64,
    failure: Mutex<Option<Box<dyn Send + std::any::Any>>>,
}

/// Aligned so that threads do not contend for a cache line.
#[repr(align(128))]
struct Stretch {
    next: AtomicU64,
    end: u64,
}

/// If tasks panic, the earliest one's panic goes on, as it would from the plain loop. Later tasks may be left out.
pub(super) fn share(tasks: u64, task: &(dyn Fn(u64) + Sync)) {
    share_in(None, tasks, task);
}

/// The same, with helpers from that pool and not the current one. A thread must always name the same.
pub(super) fn share_in(pool: Option<&ThreadPool>, tasks: u64, task: &(dyn Fn(u64) + Sync)) {
    thread_local!(static CREW: Arc<Crew> = Arc::default());
    let threads = tasks.min(rayon::current_num_threads() as u64);
    if threads <= 1 {
        return (0..tasks).for_each(task);
    }
    let start = |thread: u64| tasks * thread / threads;
    let work = Work {
        task,
        pool,
        stretches: (0..threads).map(|own| Stretch { next: start(own).into(), end: start(own + 1) }).collect(),
        arrivals: AtomicUsize::new(1),
        earliest_failure: AtomicU64::new(u64::MAX),
        failure: Mutex::new(None),
    };
    {
        let crew = CREW.try_with(Arc::clone).unwrap_or_default();
        let _dismissal = Dismissal(&crew);
        // SAFETY: helpers use the reference only under the lock, and the dismissal takes it back before `work` dies.
        *crew.work.write() = Some(unsafe { mem::transmute::<&Work, &'static Work<'static>>(&work) });
        crew.call_helpers(&work);
        work.run_from(0);
    }
    if let Some(payload) = work.failure.into_inner() {
        panic::resume_unwind(payload);
    }
}

impl Crew {
    fn call_helpers(self: &Arc<Crew>, work: &Work) {
        let one_more = |called| Some(called + 1).filter(|helpers| *helpers < work.stretches.len());
        for _ in (0..CALLED_BY_EACH).take_while(|_| self.called.fetch_update(Relaxed, Relaxed, one_more).is_ok()) {
            let crew = Arc::clone(self);
            match work.pool {
                Some(pool) => pool.spawn(|| crew.help()),
                None => rayon::spawn(|| crew.help()),
            }
        }
    }

    fn help(self: Arc<Crew>) {
        let current = self.work.read();
        if let Some(work) = *current {
            let arrival = work.arrivals.fetch_add(1, Relaxed);
            if arrival < work.stretches.len() {
                self.call_helpers(work);
                work.run_from(arrival);
            }
        }
        // Under the lock, so that the next loop does not count on this helper.
        self.called.fetch_sub(1, Relaxed);
    }
}

/// Waits for the helpers that are at work.
struct Dismissal<'a>(&'a Crew);

impl Drop for Dismissal<'_> {
    fn drop(&mut self) {
        let started = Instant::now();
        while self.0.work.is_locked() && started.elapsed() < PATIENCE {
            thread::yield_now();
        }
        *self.0.work.write() = None;
    }
}

impl Work<'_> {
    fn run_from(&self, first: usize) {
        let (before, after) = self.stretches.split_at(first);
        for Stretch { next, end } in after.iter().chain(before) {
            let is_wanted = |number| number < *end && number < self.earliest_failure.load(Relaxed);
            while let Ok(number) = next.fetch_update(Relaxed, Relaxed, |number| is_wanted(number).then(|| number + 1)) {
                if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| (self.task)(number))) {
                    let mut failure = self.failure.lock();
                    if number < self.earliest_failure.fetch_min(number, Relaxed) {
                        *failure = Some(payload);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rayon::ThreadPoolBuilder;
    use std::sync::Barrier;

    fn among<T: Send>(threads: usize, test: impl FnOnce() -> T + Send) -> T {
        ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(test)
    }

    #[test]
    fn each_task_runs_once() {
        among(5, || {
            for tasks in (0..70).cycle().take(3000) {
                let runs = Vec::from_iter((0..tasks).map(|_| AtomicUsize::new(0)));
                share(tasks, &|task| _ = runs[task as usize].fetch_add(1, Relaxed));
                assert!(runs.into_iter().all(|count| count.into_inner() == 1));
            }
        });
    }

    #[test]
    fn every_free_thread_comes_each_time() {
        let all_there = Barrier::new(7);
        among(7, || (0..50).for_each(|_| share(7, &|_| _ = all_there.wait())));
    }

    #[test]
    fn the_earliest_panic_goes_on_though_it_comes_last() {
        let fail = |task| {
            thread::sleep(Duration::from_millis(if task == 3 { 50 } else { 0 }));
            if task >= 3 {
                panic::resume_unwind(Box::new(task));
            }
        };
        let payload = among(4, || panic::catch_unwind(|| share(40, &fail))).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&3_u64));
    }
}
