//! OpenACC's activity queues, which `async` and `wait` name.
//!
//! Kernels run in the order in which they are given, and a transfer follows those that use its data, so no queue ever has
//! to wait for another. A queue's number decides only what the host waits for.

use crate::device::{self, Moment};
use crate::error::OrPanic;
use crate::{queue, underway};
use std::cell::Cell;
use std::fmt::Display;

/// Numbers that differ by this many share a queue.
const QUEUES: usize = u64::BITS as usize;

/// In place of a queue's number: this thread's [default queue](default_async). OpenACC's `acc_async_noval`.
pub const ASYNC_NOVAL: i32 = -1;
/// In place of a queue's number: no queue, as if there were no `async`. OpenACC's `acc_async_sync`.
pub const ASYNC_SYNC: i32 = -2;

thread_local! {
    static DEFAULT: Cell<i32> = const { Cell::new(0) };
    /// A bit for each queue that may have unfinished work.
    static BUSY: Cell<u64> = const { Cell::new(0) };
    /// The bit of the queue that was last given work. All that the device has been given since counts as that queue's.
    static LATEST: Cell<u64> = const { Cell::new(0) };
    /// When each of the others stopped being the latest.
    static ENDS: [Cell<Moment>; QUEUES] = const { [const { Cell::new(Moment(0)) }; QUEUES] };
}

pub(crate) fn latest() -> u64 {
    LATEST.get()
}

fn set_latest(bit: u64) {
    let before = LATEST.replace(bit);
    if let Some(device) = device::in_use().filter(|_| before != bit && before != 0) {
        ENDS.with(|ends| ends[before.trailing_zeros() as usize].set(device.now()));
    }
}

fn bits(queues: &[Activity]) -> u64 {
    queues.iter().fold(0, |bits, queue| bits | queue.bit())
}

/// Says whether the work on these queues, or with `None` all work, is over. If it `waits`, it is. It raises their faults.
fn reach(queues: Option<u64>, waits: bool) -> bool {
    // Only a wait for everything finds a fault.
    let queues = queues.filter(|queues| BUSY.get() & !queues != 0 && queue::doubtful_queue().is_none());
    let has_passed = |device: &'static dyn device::Accelerator| match queues {
        None => Ok(waits || device.is_finished()?),
        Some(queues) => {
            set_latest(LATEST.get() & !queues);
            let own = (0..QUEUES).filter(|at| queues >> at & 1 == 1);
            device.reach(ENDS.with(|ends| own.map(|at| ends[at].get()).max().unwrap_or_default()), waits)
        }
    };
    let is_over = underway::reach(queues, waits).or_panic() && device::in_use().map_or(Ok(true), has_passed).or_panic();
    if is_over {
        BUSY.set(queues.map_or(0, |queues| BUSY.get() & !queues));
        queues.is_none().then(crate::wait);
    }
    is_over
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

    pub fn is_async(self) -> bool {
        self.0.is_some()
    }

    /// A directive is about to put work on this queue, after what is on the others.
    pub fn after(self, others: &[Activity]) -> Activity {
        if self.enqueue() && !others.is_empty() {
            underway::hand_on(bits(others), self.bit());
        }
        self
    }

    /// Notes that this queue has work. Returns whether the host goes on.
    pub(crate) fn enqueue(self) -> bool {
        if self.is_async() {
            BUSY.set(BUSY.get() | self.bit());
            set_latest(self.bit());
        }
        self.is_async()
    }

    /// The `wait` directive: this queue, or else the host, waits for the others. With no others, it waits for all.
    pub fn wait_for(self, others: &[Activity]) {
        let queues = Some(bits(others) & BUSY.get()).filter(|_| !others.is_empty());
        if self.enqueue() {
            underway::hand_on(queues.unwrap_or(u64::MAX), self.bit());
        } else if queues != Some(0) {
            reach(queues, true);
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
    let idle = named.iter().find(|(_, queue)| !queue.is_busy());
    let (at, queue) =
        *idle.or_else(|| named.iter().find(|(_, queue)| reach(Some(queue.bit()), false))).or(named.first())?;
    Activity::SYNC.wait_for(&[queue]);
    Some(at)
}

/// Whether what this thread has put on a queue is finished. It does not wait.
#[track_caller]
pub fn async_test(queue: impl QueueNumber) -> bool {
    let queue = Activity::numbered(queue);
    !queue.is_busy() || reach(Some(queue.bit()), false)
}

/// Whether the device has finished all that it was given. It does not wait.
pub fn async_test_all() -> bool {
    reach(None, false)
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
