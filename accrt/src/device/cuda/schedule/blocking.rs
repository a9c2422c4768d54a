//! Finds the time steps of a stencil code in the window, and runs several of them as one pass over memory.

use super::background::{Job, is_eager};
use super::liveness::is_overwritten;
use super::pattern::{Key, Member, Slots};
use super::tuning::{Candidate, Choice, Tuner};
use super::{Cuda, Pending, Ready};
use crate::data::{Buffer, Location};
use accrt_kernels::blocking::{self, Run};
use accrt_kernels::cuda::Operands;
use accrt_kernels::footprint::{Brick, LaunchValues};
use std::collections::HashMap;
use std::sync::Arc;

/// The most launches in a step, and in a pass.
const MAX_PERIOD: usize = 12;
pub(super) const MAX_LAUNCHES: usize = 48;
/// A kernel that moves less than this is over sooner than it can be launched, and is better replayed.
const LEAST_BYTES: u64 = 16 << 20;
/// A launch is studied when it has started this many steps.
const HOT: u32 = 4;
const MAX_CYCLES_PER_START: usize = 4;
const MAX_STARTS: usize = 256;

/// A time step that has been seen to repeat.
struct Cycle {
    members: Vec<Member>,
    /// How many launches of it were in the window.
    seen: usize,
    period: usize,
    /// `None` if it cannot be blocked.
    blocked: Option<(Arc<Run>, Tuner)>,
}

#[derive(Default)]
struct Start {
    heat: u32,
    cycles: Vec<Cycle>,
    job: Option<Job<Cycle>>,
}

#[derive(Default)]
pub(super) struct Cycles {
    starts: HashMap<Key, Start>,
    /// Memory for the fields that a pass cannot update in place. Each trades with its field.
    spares: Vec<Arc<Buffer>>,
}

/// What to do with the first launches of the window.
pub(super) struct Turn {
    pub launches: usize,
    /// `None` to leave them to the other passes.
    pub pass: Option<Ready>,
    /// Where to say how long they took.
    pub trial: Option<super::tuning::Trial>,
}

fn is_large(pending: &Pending) -> bool {
    pending.function.is_blockable && (pending.bytes() >= LEAST_BYTES || is_eager())
}

/// The period with which the launches repeat for longest, and for how many launches they do.
fn repetition(launches: &[Pending]) -> Option<(usize, usize)> {
    let launches =
        &launches[..launches.iter().take(MAX_LAUNCHES).take_while(|next| next.function.is_blockable).count()];
    let repeated = |period: usize| {
        period + launches.iter().zip(&launches[period..]).take_while(|(first, next)| first.is_like(next)).count()
    };
    let periods = (1..=MAX_PERIOD.min(launches.len() / 2)).rev().map(|period| (period, repeated(period)));
    periods.filter(|(period, len)| *len >= 2 * period).max_by_key(|(_, len)| *len)
}

impl Cycles {
    pub fn turn(&mut self, cuda: &'static Cuda, launches: &[Pending]) -> Option<Turn> {
        if launches.len() < 2 || !is_large(&launches[0]) {
            return None;
        }
        if self.starts.len() >= MAX_STARTS {
            self.starts
                .retain(|_, start| start.job.is_some() || start.cycles.iter().any(|cycle| cycle.blocked.is_some()));
        }
        let start = self.starts.entry(launches[0].key()).or_default();
        let (at, recognised, slots) = start.find(cuda, launches)?;
        let Cycle { period, blocked, .. } = &mut start.cycles[at];
        let (run, tuner) = blocked.as_mut()?;
        let is_whole = |array: &Location| {
            array.offset == 0 && array.buffer.as_ref().is_some_and(|buffer| buffer.bytes == array.bytes)
        };
        if !slots.0.iter().enumerate().all(|(slot, array)| !run.is_field(slot) || is_whole(array)) {
            return None;
        }
        match tuner.choose(cuda, recognised, launches.len() - *period)? {
            Choice::Plain { launches, trial } => Some(Turn { launches, pass: None, trial: Some(trial) }),
            Choice::Blocked { candidate, trial } => {
                let count = candidate.pipeline.launches;
                let pass = pass(candidate, launches, &slots, &mut self.spares);
                // Finding that there is no room waits for the GPU, so it is not tried again.
                blocked.take_if(|_| pass.is_none());
                Some(Turn { launches: count, pass: Some(pass?), trial })
            }
        }
    }

    pub fn release_spares(&mut self) {
        self.spares.clear();
    }
}

impl Start {
    /// The cycle that the launches start with, how many of them follow it, and their arrays.
    fn find<'a>(&mut self, cuda: &'static Cuda, launches: &'a [Pending]) -> Option<(usize, usize, Slots<'a>)> {
        if let Some(cycle) = self.job.as_mut().and_then(Job::poll) {
            self.job = None;
            self.cycles.insert(0, cycle);
        }
        let recognise = |(at, cycle): (usize, &Cycle)| {
            let recognised = Slots::default().recognise(&cycle.members, launches);
            (recognised >= (2 * cycle.period).min(launches.len())).then_some((at, recognised))
        };
        let found = self.cycles.iter().enumerate().find_map(recognise);
        // A cycle that was studied at the end of a window may allow deeper passes than were seen.
        let is_outgrown = |(at, recognised): (usize, usize)| {
            let Cycle { members, seen, .. } = &self.cycles[at];
            recognised == members.len()
                && 2 * seen <= MAX_LAUNCHES
                && repetition(launches).is_some_and(|(_, len)| len >= 2 * seen)
        };
        if found.is_none_or(is_outgrown) && self.job.is_none() && self.cycles.len() < MAX_CYCLES_PER_START {
            self.heat += 1;
            if self.heat >= HOT || is_eager() {
                (self.heat, self.job) = (0, study(cuda, launches));
            }
        }
        let ((at, recognised), mut slots) = (found?, Slots::default());
        slots.recognise(&self.cycles[at].members[..recognised], launches);
        Some((at, recognised, slots))
    }
}

fn study(cuda: &'static Cuda, launches: &[Pending]) -> Option<Job<Cycle>> {
    let ((period, len), mut slots) = (repetition(launches)?, Slots::default());
    let members: Vec<_> =
        launches[..len / period * period].iter().map(|pending| slots.describe(pending)).collect::<Option<_>>()?;
    // A pass starts where the program's own step does. Starting anywhere would need a kernel for each place.
    let first =
        launches[..period].iter().filter(|pending| is_large(pending)).map(|pending| pending.function.serial).min();
    (first == Some(launches[0].function.serial)).then(|| {
        Job::start(move || {
            let run = Run::of(&Vec::from_iter(members.iter().map(Member::stage))).map(Arc::new);
            let blocked = run.and_then(|run| {
                Some((run.clone(), Tuner::new(cuda, blocking::shortlist(&run, period, cuda.machine()), period)?))
            });
            // It takes no more than this to know a cycle that must be left alone.
            let kept = if blocked.is_some() { members.len() } else { 2 * period };
            Cycle { members: members[..kept].to_vec(), seen: members.len(), period, blocked }
        })
    })
}

/// Whether nothing will read what the launches write to the array.
fn is_dead(array: &Location, launches: &[Pending], later: &[Pending]) -> bool {
    launches.iter().all(|Pending { launch, function, .. }| {
        let ir = &function.kernel.ir;
        let iterations: u64 = launch.footprints.loops.iter().map(|steps| steps.count).product();
        ir.shared_arrays().zip(&launch.arrays).filter(|(id, used)| ir[*id].written && used.shares_buffer(array)).all(
            |(id, _)| {
                // Each iteration writes one element of it.
                let footprint = &launch.footprints.arrays[id.0];
                let written = footprint
                    .filled
                    .filter(|filled| filled.elements() == iterations)
                    .unwrap_or(Brick::of_range(&footprint.written));
                is_overwritten(array, &written, ir[id].element_bytes, later)
            },
        )
    })
}

/// Trades the memory of the fields that move. `None`, with nothing changed, if the device has no room for them.
fn pass(candidate: &Candidate, window: &[Pending], slots: &Slots, spares: &mut Vec<Arc<Buffer>>) -> Option<Ready> {
    let (launches, later) = window.split_at(candidate.pipeline.launches);
    let (mut outputs, mut trades) = (Vec::new(), Vec::<(&Buffer, Arc<Buffer>)>::new());
    for store in &candidate.pipeline.stores {
        let array = slots.0[store.slot];
        outputs.push(match array.buffer.as_deref().filter(|_| !is_dead(array, launches, later)) {
            None => 0,
            Some(own) if store.is_in_place() => own.address(),
            Some(own) => {
                let is_free = |spare: &Arc<Buffer>| {
                    spare.bytes == own.bytes && !trades.iter().any(|(_, taken)| Arc::ptr_eq(taken, spare))
                };
                if !spares.iter().any(is_free) {
                    spares.push(Arc::new(own.spare()?));
                }
                let spare = spares.iter().find(|spare| is_free(spare))?.clone();
                trades.push((own, spare.clone()));
                spare.address()
            }
        });
    }
    let inputs = Vec::from_iter(slots.0.iter().map(|array| array.address()));
    let values = Vec::from_iter(
        launches
            .iter()
            .map(|pending| LaunchValues { loops: &pending.launch.footprints.loops, scalars: &pending.launch.scalars }),
    );
    let call = candidate.call(&Operands { launches: &values, inputs: &inputs, outputs: &outputs });
    trades.iter().for_each(|(own, spare)| Buffer::trade(own, spare));
    let spares = trades.into_iter().map(|(_, spare)| Location { bytes: spare.bytes, buffer: Some(spare), offset: 0 });
    let arrays = slots.0.iter().copied().cloned().chain(spares).collect();
    Some(Ready { call, arrays, bytes: launches.iter().map(Pending::bytes).sum() })
}
