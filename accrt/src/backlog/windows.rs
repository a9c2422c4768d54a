//! Carries out a sweep: moves each array through its window on the device, and launches the slabs of each tile.

use super::Lent;
use super::scratch::Scratch;
use crate::data::{Buffer, Location, Spacing, eviction, transfers};
use crate::device::{Direction, Transfer};
use crate::error::Result;
use crate::queue::{Launch, Queue};
use accrt_kernels::wavefront::{Step, Sweep};
use std::ops::Range;
use std::sync::Arc;

struct Window {
    /// `None` for an array that the sweep does not use.
    buffer: Option<Arc<Buffer>>,
    /// The bytes of the array that it has.
    held: Range<usize>,
    source: Lent,
    /// Where its bytes go, if they lie in the range, and in any comb.
    targets: Vec<(Lent, Range<usize>, Option<Spacing>)>,
}

impl Window {
    /// # Safety
    ///
    /// The array is lent, and the window has room for the range.
    unsafe fn transfer(
        &self,
        direction: Direction,
        array: Lent,
        comb: Option<&Spacing>,
        range: Range<usize>,
    ) -> Result<()> {
        let Some(buffer) = self.buffer.as_ref().filter(|_| !range.is_empty()) else { return Ok(()) };
        let start = Transfer::dense(direction, array.start, (self.held.start as u64).wrapping_neg(), 0);
        // SAFETY: the caller's promise.
        unsafe { transfers::run(buffer, &mut Spacing::transfers(comb, &start, range), || Some(array.label)) }
    }

    /// Gives back the bytes before `start`, and moves the rest to the front.
    fn advance(&mut self, start: usize) -> Result<()> {
        let Range { start: first, end } = self.held;
        for (array, range, comb) in &self.targets {
            let leaving = range.start.max(first)..range.end.min(start).min(end);
            // SAFETY: the window has those bytes.
            unsafe { self.transfer(Direction::Down, *array, comb.as_ref(), leaving)? };
        }
        if let Some(buffer) = self.buffer.as_ref().filter(|_| start > first) {
            buffer.device.flush()?;
            // The two sides of a copy may not overlap.
            for kept in (start..end).step_by(start - first) {
                let [target, source] = [start, first].map(|origin| buffer.address() + (kept - origin) as u64);
                // SAFETY: both lie in the buffer.
                unsafe { buffer.device.copy(target, source, (start - first).min(end - kept))? };
            }
            buffer.note_use(buffer.device.now());
            buffer.unsettle();
        }
        self.held = start..end.max(start);
        Ok(())
    }

    fn extend(&mut self, end: usize) -> Result<()> {
        // SAFETY: the plan keeps each window within its capacity.
        unsafe { self.transfer(Direction::Up, self.source, None, self.held.end..end) }
            .map_err(|error| error.about(self.source.label))?;
        self.held.end = self.held.end.max(end);
        Ok(())
    }

    fn location(&self) -> Location {
        Location {
            buffer: self.buffer.clone(),
            offset: (self.held.start as u64).wrapping_neg(),
            bytes: self.source.bytes,
            packing: None,
        }
    }
}

/// `launches` has one for each step of the sweep.
pub(super) fn run(
    queue: &Queue,
    sweep: &Sweep,
    (launches, steps): (&[&Launch], &[Step]),
    arrays: &[Lent],
    scratch: Option<Scratch>,
) -> Result<()> {
    let mut windows = Vec::new();
    for ((array, capacity), written) in arrays.iter().zip(&sweep.capacities).zip(&sweep.written) {
        let allocate = || eviction::allocate(queue.device, *capacity, array.label);
        let buffer = (*capacity > 0).then(allocate).transpose()?.map(Arc::new);
        windows.push(Window { buffer, held: 0..0, source: *array, targets: vec![(*array, written.clone(), None)] });
    }
    if let Some(Scratch { from, to, brick, element_bytes, result, is_seen, .. }) = scratch {
        let (written, comb) = (sweep.written[result].clone(), Spacing::of_brick(brick, element_bytes));
        windows[from].source = arrays[to];
        [from, to].into_iter().for_each(|slot| windows[slot].targets.clear());
        windows[result].targets.push((arrays[to], written.clone(), None));
        windows[result].targets.extend(is_seen.then_some((arrays[from], written, Some(comb))));
    }
    for tile in &sweep.tiles {
        windows.iter_mut().zip(&tile.windows).try_for_each(|(window, range)| window.advance(range.start))?;
        windows.iter_mut().zip(&tile.windows).try_for_each(|(window, range)| window.extend(range.end))?;
        for (at, footprints) in &tile.slabs {
            let arrays = steps[*at].slots.iter().map(|slot| windows[*slot].location()).collect();
            queue.submit_deferred(Box::new(Launch {
                footprints: footprints.clone(),
                arrays,
                ..launches[*at].clone()
            }))?;
        }
    }
    windows.iter_mut().try_for_each(|window| window.advance(window.held.end))
}
