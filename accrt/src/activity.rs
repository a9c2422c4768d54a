//! OpenACC's activity queues, which `async` and `wait` name.
//!
//! A device runs all work in the order in which it is given, so no queue ever has to wait for another. A queue's number
//! decides only whether the host has anything to wait for.

use crate::device;
use crate::error::OrPanic;
use std::cell::Cell;
use std::fmt::Display;

/// In place of a queue's number: this thread's [default queue](default_async). OpenACC's `acc_async_noval`.
pub const ASYNC_NOVAL: i32 = -1;
/// In place of a queue's number: no queue, as if there were no `async`. OpenACC's `acc_async_sync`.
pub const ASYNC_SYNC: i32 = -2;

thread_local! {
    static DEFAULT: Cell<i32> = const { Cell::new(0) };
    /// A bit for each queue that may have unfinished work. Numbers that differ by 64 share one.
    static BUSY: Cell<u64> = const { Cell::new(0) };
}

/// An integer of any type that numbers a queue: from 0 to `i32::MAX`, or [`ASYNC_NOVAL`] or [`ASYNC_SYNC`].
#[diagnostic::on_unimplemented(message = "a queue is named by an integer, and not by a `{Self}`")]
pub trait QueueNumber: TryInto<i32> + Copy + Display {}

macro_rules! queue_numbers {
    ($($integer:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl QueueNumber for $integer {}
    )*};
}

queue_numbers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

/// One of this thread's queues, or none.
#[derive(Clone, Copy)]
pub struct Activity(Option<i32>);

impl Activity {
    pub const SYNC: Activity = Activity(None);

    #[track_caller]
    pub fn numbered(queue: impl QueueNumber) -> Activity {
        match queue.try_into() {
            Ok(ASYNC_SYNC) => Activity::SYNC,
            Ok(ASYNC_NOVAL) => Activity(Some(default_async())),
            Ok(number @ 0..) => Activity(Some(number)),
            _ => panic!("there is no queue {queue}\nhelp: queues are numbered from 0 to {}", i32::MAX),
        }
    }

    fn bit(self) -> u64 {
        self.0.map_or(0, |number| 1 << (number as u32 % u64::BITS))
    }

    fn is_busy(self) -> bool {
        BUSY.get() & self.bit() != 0
    }

    /// A directive is about to put work on this queue, after what is on the others.
    pub fn after(self, _others: &[Activity]) -> Activity {
        self.enqueue();
        self
    }

    /// Notes that this queue has work. Returns whether the host goes on.
    pub(crate) fn enqueue(self) -> bool {
        BUSY.set(BUSY.get() | self.bit());
        self.0.is_some()
    }

    /// The `wait` directive: this queue, or else the host, waits for the others. With no others, it waits for all.
    pub fn wait_for(self, others: &[Activity]) {
        if !self.enqueue() && (others.is_empty() || others.iter().any(|queue| queue.is_busy())) {
            BUSY.set(0);
            crate::wait();
        }
    }
}

/// Waits for what this thread has put on a queue, as `acc!(wait(queue))` and OpenACC's `acc_wait` do.
#[track_caller]
pub fn wait_queue(queue: impl QueueNumber) {
    Activity::SYNC.wait_for(&[Activity::numbered(queue)]);
}

/// Waits for one of the queues, and gives its position. Those that are [`ASYNC_SYNC`] are passed over.
#[track_caller]
pub fn wait_any(queues: &[impl QueueNumber]) -> Option<usize> {
    let mut named = Vec::new();
    for (at, queue) in queues.iter().enumerate() {
        named.extend(Some((at, Activity::numbered(*queue))).filter(|(_, queue)| queue.0.is_some()));
    }
    let (at, queue) = named.into_iter().min_by_key(|(_, queue)| queue.is_busy())?;
    Activity::SYNC.wait_for(&[queue]);
    Some(at)
}

/// Whether what this thread has put on a queue is finished. It does not wait.
#[track_caller]
pub fn async_test(queue: impl QueueNumber) -> bool {
    !Activity::numbered(queue).is_busy() || async_test_all()
}

/// Whether the device has finished all that it was given. It does not wait.
pub fn async_test_all() -> bool {
    let is_finished = device::in_use().is_none_or(|device| device.is_finished().or_panic());
    if is_finished {
        // A loop's panic surfaces here, as it would at the `wait` that the program now has no need of.
        Activity::SYNC.wait_for(&[]);
    }
    is_finished
}

/// The queue of this thread's `async` clauses that have no number. At first it is 0.
pub fn default_async() -> i32 {
    DEFAULT.get()
}

/// Changes [`default_async`], as `acc!(set default_async(queue))` does.
///
/// # Panics
///
/// If `queue` is not the number of a queue.
#[track_caller]
pub fn set_default_async(queue: impl QueueNumber) {
    DEFAULT.set(Activity::numbered(queue).0.expect("`ASYNC_SYNC` is no queue, so it cannot be the default one"));
}
