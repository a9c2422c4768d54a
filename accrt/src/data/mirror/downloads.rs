//! Brings the host's side of a mirror up to date.

use super::Mirror;
use super::flights::Cargo;
use crate::data::spacing::{Spacing, Transfers};
use crate::device::Direction;
use crate::error::Result;
use std::ops::Range;

/// Host code that uses a few elements moves the blocks of this size that they are in.
const BLOCK_BYTES: usize = 4096;
/// After this many such uses the host is taken to be going through the array, and moves the rest at once.
const SPARSE_USES: u32 = 32;

impl Mirror {
    /// Whether the host's copy may be stale.
    pub fn is_ahead(&self) -> bool {
        !self.ahead.is_empty() || self.flights.iter().any(|flight| flight.cargo == Cargo::Backlog)
    }

    /// Copies out what only the device has of `part`, in row-major order.
    ///
    /// # Safety
    ///
    /// `target` is as large as `part`, and writable where the device is ahead.
    pub unsafe fn copy_out(&mut self, part: Range<usize>, target: *mut u8) -> Result<()> {
        self.land_writers()?;
        // SAFETY: the caller's promise.
        unsafe {
            self.read(&part, target.wrapping_sub(part.start), self.spacing.as_deref().filter(|own| own.is_comb()))
        }
    }

    /// What brings `part` of the host up to date.
    pub(super) fn downloads(&self, part: &Range<usize>, host: *mut u8, spacing: Option<&Spacing>) -> Transfers {
        self.ahead.within(part).flat_map(|range| self.transfers(Direction::Down, host, spacing, range)).collect()
    }

    unsafe fn read(&self, part: &Range<usize>, host: *mut u8, spacing: Option<&Spacing>) -> Result<()> {
        let Some(window) = self.window.as_ref().filter(|_| !self.ahead.is_empty()) else { return Ok(()) };
        let mut downloads = self.downloads(part, host, spacing);
        // SAFETY: the window holds whatever is ahead.
        if downloads.is_empty() { Ok(()) } else { unsafe { window.tenancy.read(&mut downloads) } }
    }

    /// Brings the host up to date.
    ///
    /// # Safety
    ///
    /// `host` is the host allocation, writable where the device is ahead.
    pub unsafe fn download(&mut self, host: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.download_part(host, &(0..self.bytes)) }
    }

    /// # Safety
    ///
    /// As for [`Self::download`].
    pub unsafe fn download_part(&mut self, host: *mut u8, part: &Range<usize>) -> Result<()> {
        self.land(|flight| flight.cargo != Cargo::Upload && flight.meets(part))?;
        // SAFETY: the caller's promise.
        unsafe { self.read(part, host, self.spacing.as_deref())? };
        self.catch_up(part);
        Ok(())
    }

    pub(super) fn catch_up(&mut self, part: &Range<usize>) {
        if !self.ahead.is_empty() {
            self.ahead.remove(part);
            self.window.iter().filter(|_| self.ahead.is_empty()).for_each(|window| window.tenancy.mark_clean());
        }
    }

    /// What to download for host code that is about to read `part`.
    pub fn around(&mut self, part: &Range<usize>) -> Range<usize> {
        self.sparse_uses = self.sparse_uses.saturating_add(1);
        match self.sparse_uses {
            ..=SPARSE_USES => {
                part.start - part.start % BLOCK_BYTES..part.end.next_multiple_of(BLOCK_BYTES).min(self.bytes)
            }
            _ => 0..self.bytes,
        }
    }

    /// What to download and invalidate for host code that is about to write `part`.
    pub fn around_write(&mut self, part: &Range<usize>) -> Range<usize> {
        if self.current.first_gap(&self.last_written).is_none() {
            self.sparse_uses = 0;
        }
        self.last_written = if self.current.is_empty() { 0..self.bytes } else { self.around(part) };
        self.last_written.clone()
    }
}
