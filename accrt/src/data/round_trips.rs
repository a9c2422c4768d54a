//! Tells the user when host code keeps undoing the work of a `data` region.

use super::Label;
use parking_lot::Mutex;
use std::cell::Cell;
use std::collections::BTreeSet;

/// Round trips of one variable, in one region, after which the user is told.
const TOLERATED: u32 = 4;

#[derive(Default)]
pub(super) struct RoundTrips(Cell<u32>);

impl RoundTrips {
    /// `label` has the line of the host code that caused this one.
    pub fn count(&self, label: Label) {
        static ADVISED: Mutex<BTreeSet<(&str, u32, &str)>> = Mutex::new(BTreeSet::new());
        self.0.set(self.0.get().saturating_add(1));
        if self.0.get() == TOLERATED && ADVISED.lock().insert((label.file, label.line, label.name)) {
            eprintln!(
                "accrt: host code may change {label}, so each time it travels to the host and back; \
                 pass it by `&`, change it in a parallel loop of this region, or make it an `accrt::Array`"
            );
        }
    }
}
