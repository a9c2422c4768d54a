//! The guard that a `data` directive, or a loop with data clauses, holds while it lasts.

use crate::activity::Activity;
use std::cell::Cell;

/// Waits when the outermost `data` region ends. Any other may be one time step of many, which a wait would keep from
/// being optimised together, so it waits only to surface a fault. An `async` one never waits.
pub struct Region {
    is_outermost: bool,
    queue: Activity,
}

thread_local! {
    static IS_IN_DATA_REGION: Cell<bool> = const { Cell::new(false) };
}

impl Region {
    pub fn open(is_data: bool, queue: Activity) -> Region {
        Region { is_outermost: is_data && !IS_IN_DATA_REGION.replace(true), queue }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if self.is_outermost {
            IS_IN_DATA_REGION.set(false);
        }
        // Once more, as a `wait` in the region has left the queue idle.
        if !self.queue.enqueue() {
            if self.is_outermost { crate::wait() } else { crate::queue::surface_faults() }
        }
    }
}
