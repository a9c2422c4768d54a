//! Bytes on their way between the host and a device.

use crate::error::Result;
use smallvec::SmallVec;
use std::ptr;
use std::sync::Arc;

/// Stands for all the work that a device had been given at some time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Up,
    Down,
}

/// The strides are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Repeat {
    pub count: usize,
    pub host: isize,
    pub device: usize,
}

/// Runs of bytes that lie at regular distances on both sides.
#[derive(Clone, Debug)]
pub(crate) struct Transfer {
    pub direction: Direction,
    pub host: *mut u8,
    pub device: u64,
    pub run: usize,
    /// The outermost first.
    pub repeats: SmallVec<[Repeat; 2]>,
}

// SAFETY: it only describes the memory, and whoever carries it out answers for that.
unsafe impl Send for Transfer {}

/// Work that the host has gone on from.
pub(crate) trait Underway: Send + Sync {
    fn wait(&self) -> Result<()>;

    fn is_over(&self) -> bool;

    /// Makes sure that it will end without a wait.
    fn hurry(&self) -> Result<()> {
        self.wait()
    }
}

pub(crate) type Ticket = Arc<dyn Underway>;

/// Is told whether a transfer has succeeded, before anything that waits for it.
pub(crate) type Sequel = Box<dyn FnOnce(bool) + Send>;

impl Transfer {
    pub fn dense(direction: Direction, host: *mut u8, device: u64, bytes: usize) -> Transfer {
        Transfer { direction, host, device, run: bytes, repeats: SmallVec::new() }
    }

    pub fn bytes(&self) -> usize {
        self.repeats.iter().map(|repeat| repeat.count).product::<usize>() * self.run
    }

    /// The same, from the `at`th turn of `repeat` on.
    pub fn advanced(&self, repeat: Repeat, at: usize) -> Transfer {
        let host = self.host.wrapping_offset(repeat.host.wrapping_mul(at as isize));
        Transfer { host, device: self.device.wrapping_add((repeat.device * at) as u64), ..self.clone() }
    }

    /// With the longest runs, and the fewest repeats.
    pub fn simplified(mut self) -> Transfer {
        self.repeats.retain(|repeat| repeat.count > 1);
        while self.repeats.last().is_some_and(|last| (last.host, last.device) == (self.run as isize, self.run)) {
            self.run *= self.repeats.pop().expect("it has been seen").count;
        }
        self
    }

    /// Visits each turn of the repeats before `depth`, as a transfer with the rest.
    pub fn try_each(&self, depth: usize, visit: &mut impl FnMut(Transfer) -> Result<()>) -> Result<()> {
        if depth == 0 {
            return visit(self.clone());
        }
        let mut inner = self.clone();
        let outer = inner.repeats.remove(0);
        (0..outer.count).try_for_each(|at| inner.advanced(outer, at).try_each(depth - 1, visit))
    }

    /// Visits parts of no more than `most` bytes.
    #[cfg(any(feature = "gpu", test))]
    pub fn try_each_chunk(&self, most: usize, mut visit: impl FnMut(Transfer) -> Result<()>) -> Result<()> {
        let inside = |depth: usize| self.repeats[depth + 1..].iter().fold(self.run, |bytes, inner| bytes * inner.count);
        let depth = (0..self.repeats.len()).find(|depth| inside(*depth) <= most);
        let (cut, turns) = match depth {
            Some(depth) => (self.repeats[depth], most / inside(depth)),
            None => (Repeat { count: self.run, host: 1, device: 1 }, most),
        };
        self.try_each(depth.unwrap_or(self.repeats.len()), &mut |part| {
            (0..cut.count).step_by(turns).try_for_each(|first| {
                let mut chunk = part.advanced(cut, first);
                *chunk.repeats.first_mut().map_or(&mut chunk.run, |cut| &mut cut.count) = turns.min(cut.count - first);
                visit(chunk.simplified())
            })
        })
    }

    /// The two legs of a way through `buffer`, where the bytes have no gaps: on the host, and over the link.
    #[cfg(any(feature = "gpu", test))]
    pub fn through(&self, buffer: *mut u8) -> [Transfer; 2] {
        let mut packing = Transfer { device: buffer.expose_provenance() as u64, ..self.clone() };
        let (mut link, mut stride) = (Transfer { host: buffer, ..self.clone() }, self.run);
        for (packed, linked) in packing.repeats.iter_mut().zip(&mut link.repeats).rev() {
            (packed.device, linked.host) = (stride, stride as isize);
            stride *= packed.count;
        }
        [packing, link].map(Transfer::simplified)
    }

    /// Gives the source and the target of each run, where the device's memory is the host's.
    #[inline]
    pub fn for_each_run(&self, mut visit: impl FnMut(*const u8, *mut u8)) {
        let innermost = self.repeats.last().copied().unwrap_or(Repeat { count: 1, host: 0, device: 0 });
        let _ = self.try_each(self.repeats.len().saturating_sub(1), &mut |row| {
            let (mut host, mut device) = (row.host, ptr::with_exposed_provenance_mut::<u8>(row.device as usize));
            for _ in 0..innermost.count {
                if self.direction == Direction::Up {
                    visit(host, device)
                } else {
                    visit(device, host)
                }
                (host, device) = (host.wrapping_offset(innermost.host), device.wrapping_add(innermost.device));
            }
            Ok(())
        });
    }

    /// # Safety
    ///
    /// Both sides are valid host memory, and the target is writable.
    pub unsafe fn run_on_cpu(&self) {
        // SAFETY: the caller's promise. A known size spares a single element a call.
        self.for_each_run(|source, target| unsafe {
            match self.run {
                4 => ptr::copy_nonoverlapping(source, target, 4),
                8 => ptr::copy_nonoverlapping(source, target, 8),
                bytes => ptr::copy_nonoverlapping(source, target, bytes),
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_through_a_buffer_move_what_the_whole_does() {
        let mut host = Vec::from_iter((0..200).map(|at| at as u8));
        let (mut expected, start) = ([0_u8; 200], host.as_mut_ptr().wrapping_add(100));
        let to = |device: &mut [u8]| Transfer {
            repeats: [Repeat { count: 3, host: -40, device: 60 }, Repeat { count: 4, host: 7, device: 9 }].into(),
            ..Transfer::dense(Direction::Up, start, device.as_mut_ptr().expose_provenance() as u64, 5)
        };
        // SAFETY: the runs lie in both arrays.
        unsafe { to(&mut expected).run_on_cpu() };
        assert_eq!((expected[0], expected[5], expected[9], expected[60], expected[151]), (100, 0, 107, 60, 45));
        for most in 1..70 {
            let (mut found, mut buffer) = ([0_u8; 200], vec![0; most]);
            let outcome = to(&mut found).try_each_chunk(most, |chunk| {
                assert!(chunk.bytes() <= most);
                // SAFETY: as above, and the chunk fits the buffer.
                chunk.through(buffer.as_mut_ptr()).iter().for_each(|leg| unsafe { leg.run_on_cpu() });
                Ok(())
            });
            assert!(outcome.is_ok() && found == expected, "chunks of {most}");
        }
    }
}
