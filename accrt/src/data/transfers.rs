//! Moves an array's bytes, and accounts for them.

use super::buffer::Loan;
use super::{Buffer, Label};
use crate::device::{Direction, Ticket, Transfer};
use crate::error::Result;
use crate::tools::profile::{self, Category, Work};
use crate::tools::{self, PROFILE, info};
use crate::{stats, underway};
use std::sync::Arc;

/// Turns positions in the buffer into addresses, which hold only when no launch is being held back.
fn place(buffer: &Buffer, transfers: &mut [Transfer]) -> Result<()> {
    buffer.device.flush()?;
    transfers.iter_mut().for_each(|transfer| transfer.device = transfer.device.wrapping_add(buffer.address()));
    Ok(())
}

/// The transfers go one way, and have positions in the buffer for addresses. An error in a download names the array.
///
/// # Safety
///
/// Both sides are valid, and the target of an upload is not current.
pub(crate) unsafe fn run(buffer: &Buffer, transfers: &mut [Transfer], label: impl Fn() -> Option<Label>) -> Result<()> {
    let Some(direction) = transfers.first().map(|first| first.direction) else { return Ok(()) };
    place(buffer, transfers)?;
    // SAFETY: the caller's promise.
    let run = || unsafe { buffer.device.transfer(transfers, buffer.free_for(direction)) };
    observed(buffer, transfers, &label, run).map_err(|error| match direction {
        Direction::Up => error,
        Direction::Down => label().into_iter().fold(error, crate::Error::about),
    })
}

/// Likewise, while the host goes on. `then` runs if they succeed.
///
/// # Safety
///
/// As for [`run`], until the ticket has been waited for.
pub(super) unsafe fn start(
    buffer: Arc<Buffer>,
    transfers: &mut [Transfer],
    label: impl Fn() -> Option<Label>,
    then: impl FnOnce() + Send + 'static,
) -> Result<Ticket> {
    place(&buffer, transfers)?;
    let after = buffer.free_for(transfers.first().map_or(Direction::Up, |first| first.direction));
    let loan = Loan::new(buffer.clone());
    let sequel = move |has_succeeded: bool| {
        has_succeeded.then(then);
        drop(loan);
    };
    observed(&buffer, transfers, label, || {
        // SAFETY: the caller's promise.
        let ticket = unsafe { buffer.device.start(transfers, after, Box::new(sequel))? };
        // A profile times one thing at a time.
        let _ = PROFILE.is_on().then(|| ticket.wait());
        underway::add(&ticket, true);
        Ok(ticket)
    })
}

fn observed<T>(
    buffer: &Buffer,
    transfers: &[Transfer],
    label: impl Fn() -> Option<Label>,
    transfer: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (bytes, is_upload) =
        (transfers.iter().map(Transfer::bytes).sum(), transfers.iter().all(|each| each.direction == Direction::Up));
    #[cfg(feature = "tracing")]
    let _span = {
        let direction = if is_upload { "upload" } else { "download" };
        tracing::debug_span!(target: "accrt", "transfer", direction, array = label().map(|label| label.name), bytes)
            .entered()
    };
    let outcome = match tools::any_on().then(label).flatten() {
        None => transfer()?,
        Some(label @ Label { name, file, line }) => {
            info::transfer(is_upload, label, bytes);
            // The transfer would wait for earlier loops, in time that is not its own.
            let finish = || PROFILE.is_on().then(|| buffer.device.finish_all()).transpose();
            finish()?;
            let name = format!("{file}:{line} `{name}` to the {}", if is_upload { "device" } else { "host" });
            let work = || Work { category: Category::Transfers, name, bytes: bytes as u64 };
            profile::timed(work, || transfer().and_then(|outcome| finish().map(|_| outcome)))?
        }
    };
    if is_upload {
        buffer.note_use(buffer.device.now());
    }
    if is_upload { &stats::BYTES_TO_DEVICE } else { &stats::BYTES_TO_HOST }.add(bytes);
    Ok(outcome)
}
