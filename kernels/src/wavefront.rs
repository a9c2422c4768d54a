//! Plans many launches over arrays that do not fit on the device, so that each array crosses the link only once.
//!
//! A window on each array moves from its start to its end. In each position, a *tile*, every launch runs as far along its
//! outermost loop as it can without leaving the windows or touching what an earlier launch has yet to. So each launch
//! of a time loop trails the one before it, and the windows must be deep enough for all of them.

use crate::footprint::{ArrayFootprint, Footprints, hull, outermost};
use crate::hardware::ALLOCATION_ALIGNMENT;
use crate::ir::ArrayId;
use crate::{Bits, TracedKernel};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// An outermost loop is cut into no more than this many units.
const MAX_UNITS: u64 = 4096;
/// Windows are found to so many parts of their arrays.
const SHARES: usize = 1 << 16;
/// Windows that advance by less than one part in this many of their depth are too slow.
const SLOWEST: usize = 16;

/// One launch. It is in bounds, and may be cut anywhere.
pub struct Step<'a> {
    pub kernel: &'a TracedKernel,
    pub footprints: &'a Arc<Footprints>,
    pub scalars: &'a [Bits],
    /// The number of each of its shared arrays.
    pub slots: Vec<usize>,
}

pub struct Slot {
    pub bytes: usize,
    /// The slot whose window it shares, which is usually itself.
    pub track: usize,
}

/// Ranges are in bytes, and lists that have one for each array are by slot.
pub struct Sweep {
    pub capacities: Vec<usize>,
    pub written: Vec<Range<usize>>,
    pub tiles: Vec<Tile>,
}

pub struct Tile {
    /// Neither end of a window ever moves back.
    pub windows: Vec<Range<usize>>,
    /// The position of each step that advances, with its slab.
    pub slabs: Vec<(usize, Arc<Footprints>)>,
}

/// Remembers the footprints of slabs, which all the steps of a time loop share.
#[derive(Default)]
pub struct Planner(HashMap<(*const Footprints, Range<u64>), Arc<Footprints>>);

impl Step<'_> {
    fn count(&self) -> u64 {
        self.footprints.loops[outermost(&self.footprints.loops)].count
    }

    fn units(&self) -> u64 {
        self.count().div_ceil(self.count().div_ceil(MAX_UNITS))
    }

    /// Each slot that a slab uses, with the bytes that it touches and writes.
    fn uses<'a>(&'a self, slab: &'a Footprints) -> impl Iterator<Item = (usize, [Range<usize>; 2])> {
        let bytes = |array: ArrayId| {
            let (ArrayFootprint { touched, written, .. }, size) =
                (&slab.arrays[array.0], self.kernel.ir[array].element_bytes);
            [touched, written].map(|range| range.start * size..range.end * size)
        };
        let all = self.slots.iter().copied().zip(self.kernel.ir.shared_arrays().map(bytes));
        all.filter(|(_, [touched, _])| !touched.is_empty())
    }
}

/// Where the work that is left starts in one array.
#[derive(Clone, Copy)]
struct Front {
    touched: usize,
    written: usize,
}

const FINISHED: Front = Front { touched: usize::MAX, written: usize::MAX };

impl Planner {
    /// The steps' footprints must outlive the planner. `None` if the steps cannot all be done in one sweep.
    pub fn sweep(&mut self, steps: &[Step], slots: &[Slot], room: usize) -> Option<Sweep> {
        let (capacities, share) = self.capacities(steps, slots, room)?;
        let (mut done, mut tiles) = (vec![0; steps.len()], Vec::<Tile>::new());
        while steps.iter().zip(&done).any(|(step, done)| *done < step.units()) {
            let tile = self.tile(steps, slots, &capacities, &mut done, tiles.last());
            tiles.push(Some(tile).filter(|tile| !tile.slabs.is_empty() && tiles.len() <= SLOWEST * SHARES / share)?);
        }
        let mut written = vec![0..0; slots.len()];
        for (slot, [_, range]) in steps.iter().flat_map(|step| step.uses(step.footprints)) {
            written[slot] = hull(&written[slot], &range);
        }
        Some(Sweep { capacities, written, tiles })
    }

    fn slab(&mut self, step: &Step, units: Range<u64>) -> Arc<Footprints> {
        let make = || {
            let [start, end] =
                [units.start, units.end].map(|unit| step.count().min(unit * step.count().div_ceil(MAX_UNITS)));
            Arc::new(step.footprints.slab(step.kernel, step.scalars, start..end))
        };
        self.0.entry((Arc::as_ptr(step.footprints), units.clone())).or_insert_with(make).clone()
    }

    /// Each window is the same share of its array, or else as deep as one unit of a step needs. Also gives that share.
    fn capacities(&mut self, steps: &[Step], slots: &[Slot], room: usize) -> Option<(Vec<usize>, usize)> {
        let mut least = vec![None; slots.len()];
        for step in steps {
            for unit in [0, step.units() / 2, step.units() - 1] {
                for (slot, [touched, _]) in step.uses(&self.slab(step, unit..unit + 1)) {
                    least[slots[slot].track] = least[slots[slot].track].max(Some(touched.len() + ALLOCATION_ALIGNMENT));
                }
            }
            step.uses(step.footprints)
                .for_each(|(slot, _)| _ = least[slots[slot].track].get_or_insert(ALLOCATION_ALIGNMENT));
        }
        let at = |share: usize| {
            let depth = |slot: &Slot| {
                Some(least[slot.track]?.max((slot.bytes as u128 * share as u128 / SHARES as u128) as usize))
            };
            Vec::from_iter(slots.iter().map(|slot| depth(slot).map_or(0, |depth| depth.min(slot.bytes))))
        };
        let share = last_that(0..SHARES as u64, |share| at(share as usize).iter().sum::<usize>() <= room) as usize;
        (share > 0).then(|| (at(share), share))
    }

    fn hold_back(&mut self, fronts: &mut [Front], step: &Step, done: u64) {
        if done < step.units() {
            for (slot, [touched, written]) in step.uses(&self.slab(step, done..step.units())) {
                let front = &mut fronts[slot];
                front.touched = front.touched.min(touched.start);
                front.written = if written.is_empty() { front.written } else { front.written.min(written.start) };
            }
        }
    }

    fn tile(
        &mut self,
        steps: &[Step],
        slots: &[Slot],
        capacities: &[usize],
        done: &mut [u64],
        last: Option<&Tile>,
    ) -> Tile {
        let mut fronts = vec![FINISHED; slots.len()];
        steps.iter().zip(&*done).for_each(|(step, done)| self.hold_back(&mut fronts, step, *done));
        let mut windows = Vec::from_iter(slots.iter().enumerate().map(|(at, slot)| {
            let sharing = slots.iter().zip(&fronts).filter(|(other, _)| other.track == slot.track);
            let first = sharing.map(|(_, front)| front.touched).fold(usize::MAX, usize::min);
            let before = last.map_or(0..0, |tile| tile.windows[at].clone());
            let start = (first.min(slot.bytes) / ALLOCATION_ALIGNMENT * ALLOCATION_ALIGNMENT).max(before.start);
            if first == usize::MAX { before.end..before.end } else { start..before.end.max(start) }
        }));
        let mut slabs = Vec::new();
        fronts.fill(FINISHED);
        for (at, (step, done)) in steps.iter().zip(done).enumerate() {
            // What it has done already meets these conditions too, and beginnings recur from step to step.
            let may_reach = |end: u64| {
                step.uses(&self.slab(step, 0..end)).all(|(slot, [touched, written])| {
                    touched.end <= fronts[slot].written.min(windows[slot].start + capacities[slot])
                        && (written.is_empty() || written.end <= fronts[slot].touched)
                })
            };
            let end = last_that(*done..step.units(), may_reach);
            if end > *done {
                let slab = self.slab(step, std::mem::replace(done, end)..end);
                for (used, [touched, _]) in step.uses(&slab) {
                    let sharing = slots.iter().zip(&mut windows).filter(|(other, _)| other.track == slots[used].track);
                    sharing.for_each(|(_, window)| window.end = window.end.max(touched.end));
                }
                slabs.push((at, slab));
            }
            self.hold_back(&mut fronts, step, *done);
        }
        // A slab is traced apart from the beginning and the rest that were tested.
        let is_inside = |(slot, [touched, _]): (usize, [Range<usize>; 2])| {
            windows[slot].start <= touched.start && windows[slot].len() <= capacities[slot]
        };
        if !slabs.iter().all(|(at, slab)| slab.in_bounds && steps[*at].uses(slab).all(is_inside)) {
            slabs.clear();
        }
        Tile { windows, slabs }
    }
}

/// The greatest of `start + 1..=end` that holds, or else `start`. If one holds, so do those before it.
fn last_that(Range { mut start, mut end }: Range<u64>, mut holds: impl FnMut(u64) -> bool) -> u64 {
    while start < end {
        let middle = end - (end - start) / 2;
        if holds(middle) { start = middle } else { end = middle - 1 }
    }
    start
}
