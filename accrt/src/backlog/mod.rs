//! Launches whose data does not fit on the device, saved up so that many can run on each part of it.
//!
//! Their arrays lie on the host, lent to the backlog. It runs when it is full, at a wait, or when anything else uses one
//! of them.

mod scratch;
mod windows;

use crate::data::{Buffer, Label, eviction};
use crate::device::Underway;
use crate::error::{Error, Result};
use crate::queue::{Launch, Queue};
use accrt_kernels::wavefront::{Planner, Slot, Step};
use parking_lot::Mutex;
use scratch::Scratch;
use std::sync::{Arc, OnceLock};

const MAX_LAUNCHES: usize = 4096;

/// An array in host memory.
#[derive(Clone, Copy)]
pub(crate) struct Lent {
    pub start: *mut u8,
    pub bytes: usize,
    pub label: Label,
}

// SAFETY: its owner waits for the backlog before it uses the memory, on whichever thread that runs.
unsafe impl Send for Lent {}

struct Saved {
    /// With no arrays.
    launch: Box<Launch>,
    slots: Vec<usize>,
}

#[derive(Default)]
struct Work {
    launches: Vec<Saved>,
    arrays: Vec<Lent>,
}

pub(crate) struct Backlog {
    /// Both are taken when it runs.
    work: Mutex<Option<(Work, Arc<Queue>)>>,
    /// Set when it has run.
    failure: OnceLock<Option<String>>,
}

impl Saved {
    fn step(&self) -> Step<'_> {
        let Launch { instance, footprints, scalars, .. } = &*self.launch;
        Step { kernel: &instance.kernel, footprints, scalars, slots: self.slots.clone() }
    }
}

impl Work {
    /// Changes nothing, and returns false, if the launch cannot be one of these.
    fn add(&mut self, launch: Box<Launch>, arrays: &[Lent], room: usize) -> bool {
        let (mut all, mut slots) = (self.arrays.clone(), Vec::new());
        for array in arrays {
            let overlaps = |own: &Lent| {
                own.start < array.start.wrapping_add(array.bytes) && array.start < own.start.wrapping_add(own.bytes)
            };
            slots.push(all.iter().position(overlaps).unwrap_or(all.len()));
            match all.get(slots[slots.len() - 1]) {
                Some(own) if (own.start, own.bytes) != (array.start, array.bytes) => return false,
                Some(_) => {}
                None => all.push(*array),
            }
        }
        let saved = Saved { launch, slots };
        let is_known = |own: &Saved| Arc::ptr_eq(&own.launch.footprints, &saved.launch.footprints);
        let can_sweep = self.launches.iter().rev().any(is_known)
            || Planner::default().sweep(&[saved.step()], &apart(&all), room).is_some();
        if can_sweep {
            self.arrays = all;
            self.launches.push(saved);
        }
        can_sweep
    }

    fn run(&self, queue: &Queue) -> Result<()> {
        /// Each takes all the memory that it can.
        static SWEEPING: Mutex<()> = Mutex::new(());
        let (_turn, mut planner, mut rest) = (SWEEPING.lock(), Planner::default(), &self.launches[..]);
        let mut most = rest.len();
        while !rest.is_empty() {
            rest = &rest[eviction::patiently(queue.device, || self.sweep(queue, &mut planner, rest, &mut most))?..];
        }
        Ok(())
    }

    /// Runs up to `most` of the launches, which it lowers if that is too many, and gives their number.
    fn sweep(&self, queue: &Queue, planner: &mut Planner, launches: &[Saved], most: &mut usize) -> Result<usize> {
        let (mut room, mut count, mut shortage) = (eviction::room(queue.device)?, launches.len().min(*most), None);
        loop {
            let scratch = Scratch::find(launches, count, &self.arrays);
            let (taken, mut slots) =
                (&launches[..scratch.map_or(count, |scratch| scratch.launches)], apart(&self.arrays));
            let (launches, steps): (Vec<_>, Vec<_>) = match scratch {
                Some(scratch) => scratch.rewrite(taken, &mut slots).unzip(),
                None => taken.iter().map(|saved| (&*saved.launch, saved.step())).unzip(),
            };
            match planner.sweep(&steps, &slots, room) {
                Some(sweep) => match windows::run(queue, &sweep, (&launches, &steps), &self.arrays, scratch) {
                    // Other launches are using some of it. Nothing has been done yet.
                    Err(error @ Error::OutOfMemory { .. }) => (room, shortage) = (room / 2, Some(error)),
                    outcome => return outcome.map(|()| taken.len()),
                },
                None if count > 1 => {
                    count = count.div_ceil(2);
                    *most = if shortage.is_none() { count } else { *most };
                }
                None => {
                    let Lent { bytes, label, .. } = self.arrays[taken[0].slots[0]];
                    return Err(shortage.unwrap_or_else(|| Buffer::shortage(bytes, label)));
                }
            }
        }
    }
}

fn apart(arrays: &[Lent]) -> Vec<Slot> {
    arrays.iter().zip(0..).map(|(array, track)| Slot { bytes: array.bytes, track }).collect()
}

impl Backlog {
    pub fn new(queue: &Arc<Queue>) -> Backlog {
        Backlog { work: Mutex::new(Some((Work::default(), queue.clone()))), failure: OnceLock::new() }
    }

    pub fn has_run(&self) -> bool {
        self.failure.get().is_some()
    }

    /// Returns false if it has run, or the launch cannot be part of it.
    ///
    /// # Safety
    ///
    /// The launch [can be deferred](Queue::can_defer), and these are its arrays, which are current and lent to this.
    pub unsafe fn add(&self, launch: Box<Launch>, arrays: &[Lent], room: usize) -> bool {
        let mut work = self.work.lock();
        work.as_mut().is_some_and(|(work, _)| work.launches.len() < MAX_LAUNCHES && work.add(launch, arrays, room))
    }
}

impl Underway for Backlog {
    /// Whoever uses any of its arrays is told of a failure.
    fn wait(&self) -> Result<()> {
        let failure = self.failure.get_or_init(|| {
            let (work, queue) = self.work.lock().take().filter(|(work, _)| !work.launches.is_empty())?;
            work.run(&queue)
                .err()
                .map(|error| format!("{error}\n  loops that were running in slabs are left partly done"))
        });
        failure.clone().map(Error::Device).map_or(Ok(()), Err)
    }

    /// One that has failed is kept for its own thread's next wait.
    fn is_over(&self) -> bool {
        self.failure.get().is_some_and(Option::is_none)
    }
}
