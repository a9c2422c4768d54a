//! Host memory that the device has allocated.

use super::budget::Reservation;
use super::{Buffer, Label, eviction};
use crate::device::{Accelerator, HostKind};
use crate::error::{Result, raise};

pub(super) struct HostMemory {
    pub device: &'static dyn Accelerator,
    pub kind: HostKind,
    pub start: *mut u8,
    bytes: usize,
    _reservation: Option<Reservation>,
}

// SAFETY: it only owns the allocation.
unsafe impl Send for HostMemory {}
// SAFETY: as above.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    /// It holds zeros. `bytes` is not zero.
    pub fn new(device: &'static dyn Accelerator, kind: HostKind, bytes: usize, label: Label) -> Result<HostMemory> {
        (kind == HostKind::Managed).then(crate::underway::run_all_backlogs);
        let reserve =
            || Reservation::take(bytes, || eviction::capacity(device))?.ok_or_else(|| Buffer::shortage(bytes, label));
        let _reservation = (kind == HostKind::Managed).then(reserve).transpose()?;
        let start = device.allocate_host(kind, bytes).map_err(|error| error.about(label))?;
        Ok(HostMemory { device, kind, start, bytes, _reservation })
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // Kernels use managed memory in place.
        let finished = if self.kind == HostKind::Managed { self.device.finish_all() } else { Ok(()) };
        // SAFETY: it is this value's own, and nothing uses it any more.
        unsafe { self.device.free_host(self.kind, self.start, self.bytes) };
        finished.unwrap_or_else(raise);
    }
}
