//! Writes a loop's prints from the thread that launched it, which may be holding the lock of `stdout`.

use accrt_kernels::printing::Stream;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::cell::RefCell;
use std::fmt::Arguments;
use std::panic::{self, AssertUnwindSafe};
use std::sync::LazyLock;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

/// How many texts may wait before a worker does.
const BACKLOG: usize = 1024;

#[derive(Clone)]
pub(crate) struct Relay(SyncSender<(Stream, String)>);

thread_local! {
    static RELAY: RefCell<Option<Relay>> = const { RefCell::new(None) };
}

/// What `print!` and its kin become in a loop or a routine.
pub fn print(stream: Stream, text: Arguments) {
    match (RELAY.try_with(|relay| relay.borrow().clone()).ok().flatten(), stream) {
        (Some(Relay(sender)), _) => sender.send((stream, text.to_string())).expect("the loop's thread is listening"),
        (None, Stream::Output) => print!("{text}"),
        (None, Stream::Error) => eprint!("{text}"),
    }
}

impl Relay {
    /// Runs `work` on a new thread, while this one writes what comes through the relay.
    pub fn serve(work: impl FnOnce(&Relay) + Send) {
        let (sender, texts) = mpsc::sync_channel(BACKLOG);
        thread::scope(|scope| {
            let worker = scope.spawn(|| work(&Relay(sender)));
            texts.into_iter().for_each(|(stream, text)| print(stream, format_args!("{text}")));
            worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        });
    }

    /// The threads that may use a relay. One of the program's pool could hold the lock that the texts are waiting for.
    pub fn pool() -> &'static ThreadPool {
        static POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
            ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build().expect("threads can be started")
        });
        &POOL
    }

    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        RELAY.set(Some(self.clone()));
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        RELAY.take();
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}
