//! Tells the user, once for each place, when a clause is not having the effect that it was written for.

use super::Label;
use parking_lot::Mutex;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::fmt;

/// Round trips of one variable, in one region, after which the user is told.
const TOLERATED: u32 = 4;

fn advise(label: Label, advice: fmt::Arguments) {
    static ADVISED: Mutex<BTreeSet<(&str, u32, &str)>> = Mutex::new(BTreeSet::new());
    if ADVISED.lock().insert((label.file, label.line, label.name)) {
        eprintln!("accrt: {advice}");
    }
}

pub(super) fn zero_has_no_effect(label: Label) {
    advise(
        label,
        format_args!(
            "`zero` has no effect on {label}, which is not known to hold only zeros; \
             a directive changes no value, so set them to zero in a loop"
        ),
    );
}

#[derive(Default)]
pub(super) struct RoundTrips(Cell<u32>);

impl RoundTrips {
    /// `label` has the line of the host code that caused this one.
    pub fn count(&self, label: Label) {
        self.0.set(self.0.get().saturating_add(1));
        if self.0.get() == TOLERATED {
            advise(
                label,
                format_args!(
                    "host code may change {label}, so each time it travels to the host and back; pass it by `&`, \
                     mark the call `#[acc(call)]`, change it in a parallel loop of this region, \
                     or make it an `accrt::Array`"
                ),
            );
        }
    }
}
