//! Work on an array's host memory that goes on after the statement that began it.
//!
//! Whatever would clash with a flight first *lands* it, by waiting for it and recording what it has done.

use super::{Demand, Mirror};
use crate::data::ranges::overlap;
use crate::device::Ticket;
use crate::error::{Result, raise};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cargo {
    Upload,
    Download,
    /// After it the device's copy is freed.
    LastDownload,
    /// Launches that will take the array to the device in slabs, and bring it back.
    Backlog,
}

pub(super) struct Flight {
    pub range: Range<usize>,
    pub cargo: Cargo,
    pub ticket: Ticket,
}

impl Flight {
    pub fn meets(&self, part: &Range<usize>) -> bool {
        overlap(&self.range, part).is_some()
    }

    /// One that is over keeps launches from their shortcut.
    pub fn is_in_the_way(&self, demand: &Demand) -> bool {
        self.ticket.is_over()
            || match self.cargo {
                Cargo::Upload => !demand.is_async && self.meets(&demand.data),
                Cargo::Download => demand.writes && self.meets(&demand.data),
                Cargo::LastDownload | Cargo::Backlog => true,
            }
    }
}

impl Mirror {
    /// A transfer that has failed is no error here, as the data then moves when it is needed.
    pub(super) fn land(&mut self, is_due: impl Fn(&Flight) -> bool) -> Result<()> {
        while let Some(at) = self.flights.iter().position(&is_due) {
            let Flight { range, cargo, ticket } = self.flights.remove(at);
            match (cargo, ticket.wait()) {
                (Cargo::Backlog, outcome) => outcome?,
                (Cargo::Upload, Err(_)) => self.current.remove(&range),
                (Cargo::Download, Ok(())) => self.catch_up(&range),
                (Cargo::LastDownload, Ok(())) => {
                    self.catch_up(&range);
                    self.release();
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Nothing writes the host's memory after this.
    pub fn land_writers(&mut self) -> Result<()> {
        self.land(|flight| flight.cargo != Cargo::Upload)
    }

    /// Nothing uses the host's memory after this.
    pub fn land_all(&mut self) {
        self.land(|_| true).unwrap_or_else(raise);
    }

    /// Starts to bring `part` up to date on the host. The `last` download takes all that is ahead.
    ///
    /// # Safety
    ///
    /// As for [`Self::download`], until the flight has landed.
    pub unsafe fn start_download(&mut self, host: *mut u8, part: Range<usize>, last: bool) -> Result<()> {
        let range = if last { 0..self.bytes } else { part };
        self.land(|flight| flight.cargo != Cargo::Upload && flight.meets(&range))?;
        let mut downloads = self.downloads(&range, host, self.spacing.as_deref());
        let Some(window) = self.window.as_ref().filter(|_| !downloads.is_empty()) else { return Ok(()) };
        // SAFETY: the caller's promise.
        let ticket = unsafe { window.tenancy.start_reading(&mut downloads, last)? };
        let cargo = if last { Cargo::LastDownload } else { Cargo::Download };
        self.flights.extend(ticket.map(|ticket| Flight { range, cargo, ticket }));
        Ok(())
    }

    /// Whether the device has anything outside `part` that the host lacks.
    pub fn is_ahead_beyond(&self, part: &Range<usize>) -> bool {
        [0..part.start, part.end..self.bytes]
            .iter()
            .any(|rest| !rest.is_empty() && self.ahead.within(rest).next().is_some())
    }

    pub fn is_lent_to(&self, backlog: &Ticket) -> bool {
        self.flights.iter().any(|flight| Arc::ptr_eq(&flight.ticket, backlog))
    }

    /// Leaves the host's memory to a backlog, which has one more launch on it.
    ///
    /// # Safety
    ///
    /// As for [`Self::download`].
    pub unsafe fn lend_to(&mut self, backlog: &Ticket, host: *mut u8, writes: bool) -> Result<()> {
        if !self.is_lent_to(backlog) {
            // SAFETY: the caller's promise.
            unsafe { self.download(host)? };
            self.release();
            self.take_suspect().inspect(|queue| queue.settle());
            self.flights.push(Flight { range: 0..self.bytes, cargo: Cargo::Backlog, ticket: backlog.clone() });
        }
        writes.then(|| self.mark_changed());
        Ok(())
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        self.land_all();
    }
}
