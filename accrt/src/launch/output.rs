//! Writes a loop's prints from the thread that launched it, which may be holding the lock of `stdout`.

use accrt_kernels::printing::Stream;
use std::cell::RefCell;
use std::fmt::Arguments;
use std::sync::mpsc::{self, SyncSender};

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
    /// Runs `work` in rayon's pool, while this thread, which is not of the pool, writes what comes through the relay.
    pub fn serve(work: impl FnOnce(&Relay) + Send) {
        let (sender, texts) = mpsc::sync_channel(BACKLOG);
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| work(&Relay(sender)));
            texts.into_iter().for_each(|(stream, text)| print(stream, format_args!("{text}")));
        });
    }

    /// `work` does not unwind.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let (_, outcome) = (RELAY.replace(Some(self.clone())), work());
        RELAY.take();
        outcome
    }
}
