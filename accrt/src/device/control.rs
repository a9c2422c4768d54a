//! Starts and stops the device, and says what it is.

use super::selection::{self, DeviceType, accelerator, device_name};
use crate::data::budget::held_bytes;
use crate::error::OrPanic;
use crate::queue::Queue;

/// What OpenACC's `acc_get_property` and `acc_get_property_string` give, for the device in use.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceProperties {
    /// As [`device_name`] gives it.
    pub name: String,
    /// The maker of a GPU.
    pub vendor: Option<&'static str>,
    /// The newest CUDA that a GPU's driver runs, such as `CUDA 13.0`.
    pub driver: Option<String>,
    /// A GPU's memory, in bytes.
    pub memory: Option<usize>,
    /// How much of that no program holds. What accrt keeps for reuse counts as held, until [`shutdown`].
    pub free_memory: Option<usize>,
    /// The bytes of device memory that this program's arrays have at present.
    pub used_memory: usize,
    /// Whether loops work on the host's own memory.
    pub shares_memory: bool,
}

/// What a device that is not the CPU reports of itself.
pub(crate) struct Hardware {
    pub vendor: &'static str,
    pub driver: String,
    pub memory: usize,
    pub free_memory: usize,
}

/// Describes the device that loops run on.
///
/// # Panics
///
/// As [`device_type`](crate::device_type) does.
pub fn device_properties() -> DeviceProperties {
    selection::flush();
    let hardware = accelerator().and_then(|device| device.hardware().or_panic());
    DeviceProperties {
        name: device_name(),
        vendor: hardware.as_ref().map(|hardware| hardware.vendor),
        memory: hardware.as_ref().map(|hardware| hardware.memory),
        free_memory: hardware.as_ref().map(|hardware| hardware.free_memory),
        driver: hardware.map(|hardware| hardware.driver),
        used_memory: held_bytes(),
        shares_memory: accelerator().is_none(),
    }
}

/// How many devices of a kind this program could use. Asking chooses none.
pub fn num_devices(kind: DeviceType) -> usize {
    match kind {
        DeviceType::Host | DeviceType::Emulate => 1,
        #[cfg(feature = "gpu")]
        DeviceType::Nvidia => accrt_toolkit::driver::count_gpus().unwrap_or(0),
        #[cfg(not(feature = "gpu"))]
        DeviceType::Nvidia => 0,
    }
}

/// Opens the device now, so that the first loop does not pay for it. `acc!(init)` does the same.
///
/// # Panics
///
/// As [`device_type`](crate::device_type) does.
#[track_caller]
pub fn init() {
    if let Some(device) = accelerator() {
        Queue::with_own(device, |_| Ok(())).or_panic();
    }
}

/// Waits, and gives back the device memory that no array holds. `acc!(shutdown)` does the same.
///
/// Arrays keep their data, and the device can be used again.
#[track_caller]
pub fn shutdown() {
    crate::wait();
    if let Some(device) = selection::in_use() {
        device.release_memory().or_panic();
    }
}

/// The `device_type` and `device_num` clauses of `init` and `set`.
#[track_caller]
pub fn choose_device(kind: Option<DeviceType>, number: Option<usize>) {
    selection::choose(kind, number).or_panic();
}

/// `shutdown`, with those clauses.
#[track_caller]
pub fn shutdown_device(kind: Option<DeviceType>, number: Option<usize>) {
    if selection::is_chosen(kind, number) {
        shutdown();
    }
}
