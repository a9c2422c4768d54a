//! Running totals of what has been moved and run.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Totals for the whole process so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Array data copied to the device.
    pub bytes_to_device: u64,
    /// Array data copied from the device.
    pub bytes_to_host: u64,
    /// Kernels run, on any device. A loop with no iterations runs none.
    pub launches: u64,
    /// Launches whose independence took a dry run on the host, as neither algebra nor an earlier verdict settled it.
    pub dry_runs: u64,
}

pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: usize) {
        self.0.fetch_add(amount as u64, Relaxed);
    }
}

pub(crate) static BYTES_TO_DEVICE: Counter = Counter(AtomicU64::new(0));
pub(crate) static BYTES_TO_HOST: Counter = Counter(AtomicU64::new(0));
pub(crate) static LAUNCHES: Counter = Counter(AtomicU64::new(0));
pub(crate) static DRY_RUNS: Counter = Counter(AtomicU64::new(0));

/// What has been moved and run so far.
pub fn stats() -> Stats {
    let [bytes_to_device, bytes_to_host, launches, dry_runs] =
        [&BYTES_TO_DEVICE, &BYTES_TO_HOST, &LAUNCHES, &DRY_RUNS].map(|counter| counter.0.load(Relaxed));
    Stats { bytes_to_device, bytes_to_host, launches, dry_runs }
}
