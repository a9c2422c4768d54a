//! The devices, and the choice of one for the process.

mod control;
#[cfg(feature = "gpu")]
pub(crate) mod cuda;
pub(crate) mod emulate;
pub(crate) mod host;
mod selection;
mod transfer;

pub use control::{DeviceProperties, choose_device, device_properties, init, num_devices, shutdown, shutdown_device};
pub use selection::{DeviceType, device_name, device_num, device_type, set_device};
pub(crate) use selection::{accelerator, flush, in_use};
pub(crate) use transfer::{Direction, Moment, Repeat, Sequel, Ticket, Transfer, Underway};

use crate::error::Result;
use crate::launch::OnCpu;
use crate::queue::Launch;
use accrt_kernels::Bits;
use control::Hardware;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HostKind {
    /// The link reaches it directly.
    Pinned,
    /// Kernels reach it too, at the same address.
    Managed,
}

/// A device with memory of its own. Its operations take effect in the order in which they are called, except that
/// launches may be held back until the next flush, and that a transfer need follow only the moment that it is given.
pub(crate) trait Accelerator: Send + Sync {
    fn name(&self) -> String;

    /// If not, it runs the user's own Rust, and its addresses are the host's too.
    fn runs_kernels(&self) -> bool;

    /// If not, it has only those that were precompiled.
    fn takes_new_kernels(&self) -> bool {
        true
    }

    fn hardware(&self) -> Result<Option<Hardware>>;

    /// `None` if there is no room. `bytes` is not zero, and the address is a multiple of 256. Earlier work may use the
    /// memory until the moment that comes with it.
    fn allocate(&self, bytes: usize) -> Result<Option<(u64, Moment)>>;

    /// # Safety
    ///
    /// The arguments are those of a live allocation, which nothing later uses.
    unsafe fn free(&self, address: u64, bytes: usize);

    /// Gives zeros, aligned like device memory. `bytes` is not zero.
    fn allocate_host(&self, kind: HostKind, bytes: usize) -> Result<*mut u8>;

    /// # Safety
    ///
    /// The arguments are those of a live allocation, which nothing is using or will.
    unsafe fn free_host(&self, kind: HostKind, start: *mut u8, bytes: usize);

    /// The transfers go one way. The host's memory is not used after the call returns.
    ///
    /// # Safety
    ///
    /// Both sides are valid, and no work after that moment uses the device's in a way that would clash.
    unsafe fn transfer(&'static self, transfers: &[Transfer], after: Moment) -> Result<()>;

    /// Likewise, while the host goes on.
    ///
    /// # Safety
    ///
    /// As for `transfer`, until the ticket has been waited for.
    unsafe fn start(&'static self, transfers: &[Transfer], after: Moment, sequel: Sequel) -> Result<Ticket>;

    /// # Safety
    ///
    /// Both ranges are valid.
    unsafe fn upload(&'static self, target: u64, source: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.transfer(&[Transfer::dense(Direction::Up, source.cast_mut(), target, bytes)], self.now()) }
    }

    /// # Safety
    ///
    /// As for `upload`.
    unsafe fn download(&'static self, target: *mut u8, source: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.transfer(&[Transfer::dense(Direction::Down, target, source, bytes)], self.now()) }
    }

    /// # Safety
    ///
    /// The range is valid.
    unsafe fn zero(&self, target: u64, bytes: usize) -> Result<()>;

    /// # Safety
    ///
    /// Both ranges are valid, and they do not overlap.
    unsafe fn copy(&self, target: u64, source: u64, bytes: usize) -> Result<()>;

    fn now(&self) -> Moment;

    /// Flushes, and says whether that work is done. If it `waits`, it is.
    fn reach(&'static self, moment: Moment, waits: bool) -> Result<bool>;

    /// Starts the launches that are being held back. Buffers may trade memory as it does.
    fn flush(&'static self) -> Result<()>;

    /// Flushes, and says whether all of accrt's work is done.
    fn is_finished(&'static self) -> Result<bool>;

    /// Flushes, and waits for all work on the device, that of other libraries too.
    fn finish_all(&'static self) -> Result<()>;

    /// Gives back the memory that is kept for reuse.
    fn release_memory(&'static self) -> Result<()>;

    fn open_lane(&'static self) -> Result<Box<dyn Lane>>;
}

/// Carries one host thread's launches to an accelerator, and their results and faults back.
pub(crate) trait Lane: Send + Sync {
    /// Returns whether the launch may yet turn out to have faulted.
    fn submit(&self, launch: Box<Launch>, on_cpu: &OnCpu) -> Result<bool>;

    /// Whether the launch needs nothing of the loop statement, and cannot fault, so that it could be submitted later.
    fn can_defer(&self, launch: &Launch) -> Result<bool>;

    /// Waits for every launch, and gives the message of the first to fault since a call that had `clear` set.
    fn finish(&self, clear: bool) -> Result<Option<String>>;

    /// The reductions of the last launch, which has finished.
    fn results(&self, results: &mut [Bits]);
}
