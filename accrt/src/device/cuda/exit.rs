//! Keeps the process from ending while NVRTC is at work.
//!
//! NVRTC does not survive that, and a short program must not wait for it. Its destructors can run before a handler for
//! `atexit`, but not before those of threads. So jobs are stopped when the main thread ends, or the last that has used
//! the device, and start again if another comes.

use crate::queue;
use accrt_toolkit::nvrtc::{IS_STOPPABLE, STOP_COMPILING};
use parking_lot::{Condvar, Mutex};
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

/// Stopping a job delays the end of a thread. With pauses that double, a program of many short threads seldom pays.
const FIRST_PAUSE: Duration = Duration::from_millis(50);

struct Gate {
    users: usize,
    running: usize,
    stops: u64,
}

static GATE: Mutex<Gate> = Mutex::new(Gate { users: 0, running: 0, stops: 0 });
static CHANGED: Condvar = Condvar::new();

/// A thread that uses the device.
struct User {
    is_main: bool,
}

/// Lets jobs run for as long as this thread does.
pub(super) fn enlist_thread() {
    thread_local! {
        static USER: User = User::arrive();
    }
    // It is gone if this thread is ending.
    _ = USER.try_with(|_| ());
}

impl User {
    fn arrive() -> User {
        let mut gate = GATE.lock();
        gate.users += 1;
        STOP_COMPILING.store(false, Relaxed);
        CHANGED.notify_all();
        User { is_main: queue::on_main_thread() }
    }
}

impl Drop for User {
    fn drop(&mut self) {
        let mut gate = GATE.lock();
        gate.users -= 1;
        if gate.users == 0 || self.is_main {
            stop(gate);
        }
    }
}

fn stop(mut gate: parking_lot::MutexGuard<Gate>) {
    gate.stops += 1;
    STOP_COMPILING.store(true, Relaxed);
    CHANGED.wait_while(&mut gate, |gate| gate.running > 0 && STOP_COMPILING.load(Relaxed));
}

extern "C" fn stop_at_exit() {
    stop(GATE.lock());
}

/// Counts itself among the running jobs.
struct Running {
    stops: u64,
}

impl Running {
    fn begin(may_wait: bool) -> Running {
        static AT_EXIT: Once = Once::new();
        // SAFETY: the function lasts as long as the process. It serves where threads that use the device outlive `main`.
        AT_EXIT.call_once(|| unsafe { _ = libc::atexit(stop_at_exit) });
        let mut gate = GATE.lock();
        CHANGED.wait_while(&mut gate, |_| may_wait && STOP_COMPILING.load(Relaxed));
        gate.running += 1;
        Running { stops: gate.stops }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        GATE.lock().running -= 1;
        CHANGED.notify_all();
    }
}

/// For work that a loop is waiting for. It is never stopped, so the end of the process waits for it.
pub(super) fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _running = Running::begin(false);
    work()
}

/// For a thread of its own, whose work starts again if it is stopped.
pub(super) fn until_whole<T>(work: impl Fn() -> T) -> T {
    IS_STOPPABLE.set(true);
    let mut pause = FIRST_PAUSE;
    loop {
        let (running, outcome) = (Running::begin(true), work());
        if running.stops == GATE.lock().stops {
            return outcome;
        }
        drop(running);
        thread::sleep(pause);
        pause *= 2;
    }
}

#[cfg(test)]
pub(super) fn running_jobs() -> usize {
    GATE.lock().running
}
