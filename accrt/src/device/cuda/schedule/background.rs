//! Compiles what a pass needs on other threads, while launches go on without it.

use super::super::nvrtc::STOP_COMPILING;
use crate::launch::COMPILER_STACK_BYTES;
use crate::stats::{COMPILING, WARM_UPS};
use parking_lot::{Condvar, Mutex};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};

static IS_EAGER: AtomicBool = AtomicBool::new(false);

/// For tests: every pass applies as soon as it can, whether or not that pays, and nothing depends on the clock.
pub fn optimize_eagerly() {
    IS_EAGER.store(true, Relaxed);
}

pub(super) fn is_eager() -> bool {
    IS_EAGER.load(Relaxed)
}

/// NVRTC does not survive the end of the process, and a short program must not wait for it. So jobs are stopped when
/// the last thread that has used the device ends, and start again if another comes.
struct Gate {
    users: usize,
    running: usize,
    stops: u64,
}

static GATE: Mutex<Gate> = Mutex::new(Gate { users: 0, running: 0, stops: 0 });
static CHANGED: Condvar = Condvar::new();

/// A thread that uses the device.
pub(in super::super) struct User(());

impl User {
    pub fn arrive() -> User {
        let mut gate = GATE.lock();
        gate.users += 1;
        STOP_COMPILING.store(false, Relaxed);
        CHANGED.notify_all();
        User(())
    }
}

impl Drop for User {
    fn drop(&mut self) {
        let mut gate = GATE.lock();
        gate.users -= 1;
        if gate.users == 0 {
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
    fn begin() -> Running {
        let mut gate = GATE.lock();
        CHANGED.wait_while(&mut gate, |_| STOP_COMPILING.load(Relaxed));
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

pub(super) struct Job<T>(Option<JoinHandle<T>>);

impl<T: Send + 'static> Job<T> {
    pub fn start(work: impl Fn() -> T + Send + 'static) -> Job<T> {
        static AT_EXIT: Once = Once::new();
        // SAFETY: the function lasts as long as the process. It serves where threads that use the device outlive `main`.
        AT_EXIT.call_once(|| unsafe { _ = libc::atexit(stop_at_exit) });
        WARM_UPS.add(1);
        COMPILING.add(1);
        let until_whole = move || {
            loop {
                let (running, outcome) = (Running::begin(), work());
                if running.stops == GATE.lock().stops {
                    COMPILING.take_one();
                    return outcome;
                }
            }
        };
        let thread = thread::Builder::new().name("accrt optimiser".to_string()).stack_size(COMPILER_STACK_BYTES);
        Job(Some(thread.spawn(until_whole).expect("a thread can be started")))
    }

    /// Gives the outcome once.
    pub fn poll(&mut self) -> Option<T> {
        let thread = self.0.take_if(|thread| thread.is_finished() || is_eager())?;
        Some(thread.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload)))
    }
}
