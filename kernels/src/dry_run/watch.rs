//! The state of one doubt: numbers the places in its array, and records their use.

use super::shadow::{Collision, Shadow, Use};
use crate::conflict::Conflict;
use crate::footprint::{Doubt, LaunchValues, Steps};
use crate::ir::{ArrayId, ExprId, ExprKind, Kernel, Storage};

/// A row, an index in it, and a part of that element.
type Address = [usize; 3];

/// Slabs that iterations own add up to one array. Ranges that add up to this many are shared, and would take too long.
const MAX_COVERINGS: usize = 8;

/// The history of an access whose place is only known to lie in some range.
#[derive(Clone, Default)]
struct Sweeps {
    /// With its tick.
    last: Option<(u64, [Address; 2])>,
    /// In this run of the loop.
    elements: usize,
}

pub(crate) struct Watch {
    pub shadow: Shadow,
    /// Of a vector loop's current run.
    pub steps: Steps,
    len: usize,
    row_len: usize,
    /// Each element has this many places. No two parts are closer than the size of the smallest primitive used.
    places: usize,
    part_shift: u32,
    sweeps: Vec<Sweeps>,
}

impl Watch {
    pub fn new(kernel: &Kernel, accesses: &[ExprId], values: &LaunchValues, array: ArrayId) -> Watch {
        let accessed = |access: &ExprId| kernel.accessed(*access).filter(|(element, _)| element.array == array);
        let smallest = accesses.iter().filter_map(accessed).map(|(_, ty)| ty.bytes()).min().unwrap_or(1);
        let len = values.len(kernel, array);
        let row_len = match kernel[array].storage {
            Storage::Rows { longest, .. } => values.usize(kernel, longest),
            _ => len,
        };
        Watch {
            shadow: Shadow::default(),
            steps: Steps { first: 0, step: 0, count: 0 },
            len,
            row_len,
            places: kernel[array].element_bytes.div_ceil(smallest),
            part_shift: smallest.ilog2(),
            sweeps: vec![Sweeps::default(); accesses.len()],
        }
    }

    /// `None` if it is out of range.
    #[inline]
    pub fn place(&self, [row, index, part]: Address) -> Option<usize> {
        let element = row.checked_mul(self.row_len)?.checked_add(index)?;
        (index < self.row_len && element < self.len).then(|| element * self.places + (part >> self.part_shift))
    }

    /// Each use is an access, and the number of its iteration in this run. The first is a write.
    pub fn conflict(
        &self,
        kernel: &Kernel,
        values: &LaunchValues,
        doubt: Doubt,
        uses: [(ExprId, u64); 2],
        is_certain: bool,
    ) -> Box<Conflict> {
        let describe = |(_, iteration): (_, u64)| match doubt.vector_loop.map(|inner| &kernel[inner].kind) {
            Some(ExprKind::For { variable, .. }) => Conflict::setting(kernel, *variable, self.steps.value(iteration)),
            _ => Conflict::iteration(kernel, values, values.counters(iteration)),
        };
        Conflict::collision(kernel, doubt, uses.map(|(access, _)| access), uses.map(describe), is_certain)
    }

    /// Records a use of every place in `span`. Returns whether the spans are still small enough to follow.
    pub fn sweep(&mut self, span: [Address; 2], kind: Use, access: usize) -> Result<bool, Collision> {
        let [[row, first, first_part], [_, last, last_part]] = span;
        let (sweeps, now) = (&mut self.sweeps[access], Some((self.shadow.tick(), span)));
        if std::mem::replace(&mut sweeps.last, now) == now {
            return Ok(true);
        }
        let earlier = if self.shadow.iteration() == 0 { 0 } else { sweeps.elements };
        sweeps.elements = earlier.saturating_add(last - first).saturating_add(1);
        // A greatest value that saturated may have wrapped around instead.
        if last == usize::MAX || last_part == usize::MAX || sweeps.elements / MAX_COVERINGS > self.len {
            return Ok(false);
        }
        let parts = (last_part >> self.part_shift) - (first_part >> self.part_shift);
        for index in first..=last {
            let Some(place) = self.place([row, index, first_part]) else { break };
            (place..=place + parts).try_for_each(|place| self.shadow.touch(place, kind, access))?;
        }
        Ok(true)
    }
}
