//! Finds the nests that walk through some array against its grain, as a transposition does.

use super::{Access, Accesses, Pace};
use crate::ir::Kernel;

/// Two of a nest's loops, by their depths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crossing {
    /// Its successive iterations write neighbouring elements, or read them if nothing is written so.
    pub across: usize,
    /// Its successive iterations use neighbouring elements of another array, if those of any loop do.
    pub along: usize,
    /// None do, so the nest only has its loops in the wrong order.
    pub is_turned: bool,
}

impl Accesses {
    /// `None` if the innermost loop goes with the grain of every array.
    pub fn crossing(&self, kernel: &Kernel) -> Option<Crossing> {
        let innermost = kernel.loops.len() - 1;
        let grain = |access: &Access| {
            let moves = kernel[access.array].storage.is_shared() && access.pace(innermost) != Pace::Still;
            (0..=innermost).rfind(|depth| access.pace(*depth) == Pace::Near).filter(|_| moves)
        };
        let writes_first = self.list.iter().filter(|access| access.writes).chain(&self.list);
        let mut grains = writes_first.filter_map(grain);
        let across = grains.next()?;
        let other = grains.find(|other| *other != across);
        let along = other.unwrap_or(innermost);
        (across != along).then_some(Crossing { across, along, is_turned: other.is_none() })
    }
}
