//! An allocation on the device.

use super::Label;
use crate::device::Accelerator;
use crate::error::{Error, Result};
use parking_lot::Mutex;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// How many allocations an out-of-memory error lists.
const LISTED: usize = 10;

/// Every live buffer of every thread, by device address.
static ALLOCATIONS: Mutex<BTreeMap<u64, (Label, usize)>> = Mutex::new(BTreeMap::new());

pub(crate) struct Buffer {
    pub device: &'static dyn Accelerator,
    pub address: u64,
    bytes: usize,
}

impl Buffer {
    pub fn allocate(device: &'static dyn Accelerator, bytes: usize, label: Label) -> Result<Buffer> {
        let Some(address) = device.allocate(bytes)? else {
            return Err(Error::OutOfMemory { wanted: label.to_string(), bytes, allocations: describe_allocations() });
        };
        ALLOCATIONS.lock().insert(address, (label, bytes));
        Ok(Buffer { device, address, bytes })
    }

    pub fn holding(device: &'static dyn Accelerator, contents: &[u8], label: Label) -> Result<Buffer> {
        let buffer = Buffer::allocate(device, contents.len(), label)?;
        // SAFETY: both are of that size.
        unsafe { device.upload(buffer.address, contents.as_ptr(), contents.len()) }.map(|()| buffer)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        ALLOCATIONS.lock().remove(&self.address);
        // SAFETY: the allocation is this buffer's own, and every launch that uses it has been submitted.
        unsafe { self.device.free(self.address, self.bytes) };
    }
}

/// How many live buffers were allocated for variables of this name.
#[cfg(test)]
pub(super) fn count_named(name: &str) -> usize {
    ALLOCATIONS.lock().values().filter(|(label, _)| label.name == name).count()
}

fn describe_allocations() -> String {
    let mut allocations: Vec<_> = ALLOCATIONS.lock().values().copied().collect();
    allocations.sort_by_key(|(_, bytes)| Reverse(*bytes));
    let total: usize = allocations.iter().map(|(_, bytes)| bytes).sum();
    let largest = allocations.iter().take(LISTED).map(|(label, bytes)| format!("  {label}: {bytes} bytes\n"));
    format!("accrt holds {total} bytes there (allocations: {})\n{}", allocations.len(), largest.collect::<String>())
}
