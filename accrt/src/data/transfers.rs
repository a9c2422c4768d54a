//! Moves an array's bytes, and accounts for them.

use super::Label;
use crate::device::Accelerator;
use crate::error::Result;
use crate::stats;
use crate::tools::profile::{self, Category, Work};
use crate::tools::{self, PROFILE, info};

/// # Safety
///
/// As for [`Accelerator::upload`].
pub(super) unsafe fn upload(
    device: &'static dyn Accelerator,
    target: u64,
    source: *const u8,
    bytes: usize,
    label: Label,
) -> Result<()> {
    // SAFETY: the caller's promise.
    observed(device, true, bytes, || Some(label), || unsafe { device.upload(target, source, bytes) })
        .map(|()| stats::BYTES_TO_DEVICE.add(bytes))
}

/// An error names the array.
///
/// # Safety
///
/// As for [`Accelerator::download`].
pub(super) unsafe fn download(
    device: &'static dyn Accelerator,
    target: *mut u8,
    source: u64,
    bytes: usize,
    label: impl Fn() -> Option<Label>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    observed(device, false, bytes, &label, || unsafe { device.download(target, source, bytes) })
        .map(|()| stats::BYTES_TO_HOST.add(bytes))
        .map_err(|error| label().into_iter().fold(error, crate::Error::about))
}

fn observed(
    device: &'static dyn Accelerator,
    is_upload: bool,
    bytes: usize,
    label: impl FnOnce() -> Option<Label>,
    transfer: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let Some(label) = tools::any_on().then(label).flatten() else { return transfer() };
    info::transfer(is_upload, label, bytes);
    // The transfer would wait for earlier loops, in time that is not its own.
    if PROFILE.is_on() {
        device.finish_all()?;
    }
    let Label { name, file, line } = label;
    let name = format!("{file}:{line} `{name}` to the {}", if is_upload { "device" } else { "host" });
    profile::timed(|| Work { category: Category::Transfers, name, bytes: bytes as u64 }, transfer)
}
