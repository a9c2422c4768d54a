//! The work of all threads that goes on beside the host and the launches, so that it can be waited for.

use crate::device::Ticket;
use crate::error::Result;
use parking_lot::Mutex;
use std::sync::Arc;
use std::thread::{self, ThreadId};

struct Entry {
    ticket: Ticket,
    thread: ThreadId,
    /// A bit for each activity queue that has it.
    queues: u64,
    /// It only moves data ahead of need, and if it fails the data moves when it is needed.
    is_transfer: bool,
}

static ENTRIES: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

pub(crate) fn add(ticket: &Ticket, is_transfer: bool) {
    let (ticket, thread, queues) = (ticket.clone(), thread::current().id(), crate::activity::latest());
    let mut entries = ENTRIES.lock();
    // Only now and then, so that the cost stays linear.
    if entries.len() == entries.capacity() {
        entries.retain(|entry| !entry.ticket.is_over());
    }
    entries.push(Entry { ticket, thread, queues, is_transfer });
}

/// Of this thread, on one of the queues or else on any.
fn is_on(queues: Option<u64>) -> impl Fn(&Entry) -> bool {
    move |entry| entry.thread == thread::current().id() && queues.is_none_or(|queues| entry.queues & queues != 0)
}

/// What is on one of the queues `from` is on those of `to` as well.
pub(crate) fn hand_on(from: u64, to: u64) {
    ENTRIES.lock().iter_mut().filter(|entry| is_on(Some(from))(entry)).for_each(|entry| entry.queues |= to);
}

/// Returns whether all that is `wanted` is over.
fn visit(wanted: impl Fn(&Entry) -> bool, visit: impl Fn(&Ticket) -> Result<()>) -> Result<bool> {
    let copy = |entry: &Entry| (entry.ticket.clone(), entry.is_transfer);
    let tickets = Vec::from_iter(ENTRIES.lock().iter().filter(|entry| wanted(entry)).map(copy));
    for (ticket, is_transfer) in &tickets {
        if let Err(error) = visit(ticket)
            && !is_transfer
        {
            ENTRIES.lock().retain(|entry| !Arc::ptr_eq(&entry.ticket, ticket));
            return Err(error);
        }
    }
    if !tickets.is_empty() {
        ENTRIES.lock().retain(|entry| !entry.ticket.is_over());
    }
    Ok(tickets.iter().all(|(ticket, _)| ticket.is_over()))
}

/// Says whether this thread's work on these queues, or with `None` all of it, is over. If it `waits`, it is.
pub(crate) fn reach(queues: Option<u64>, waits: bool) -> Result<bool> {
    visit(is_on(queues), |ticket| if waits { ticket.wait() } else { ticket.hurry() })
}

/// Each holds device memory until it is over.
pub(crate) fn finish_all_transfers() -> Result<()> {
    visit(|entry| entry.is_transfer, |ticket| ticket.wait()).map(drop)
}

/// Before the memory that they were counting on is taken for good. A failure is left for their own threads to find.
pub(crate) fn run_all_backlogs() {
    let _ = visit(|entry| !entry.is_transfer, |ticket| ticket.wait().or(Ok(())));
}
