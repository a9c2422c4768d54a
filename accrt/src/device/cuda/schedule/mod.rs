//! Holds launches back for a moment, and rewrites them into fewer and cheaper ones that leave the same values.
//!
//! ```text
//! launches ── blocking ── copies ── fusion ── tailoring ──→ calls ── replay ──→ the stream
//! ```
//!
//! Whatever else uses the stream flushes first, and so does a timer.

mod background;
mod blocking;
mod copies;
mod fusion;
mod head_start;
mod liveness;
mod origin;
mod pattern;
mod replay;
mod stopwatch;
mod tailoring;
mod timer;
mod timings;
mod tuning;

pub use background::optimize_eagerly;
pub(super) use blocking::LEAST_BYTES as LEAST_BLOCKED_BYTES;

use super::Cuda;
use super::call::Call;
use super::event::Event;
use super::function::Function;
use crate::data::Location;
use crate::error::{Error, Result};
use crate::passes::Pass;
use crate::queue::Launch;
use crate::stats;
use crate::tools::PROFILE;
use crate::tools::profile::Work;
use accrt_kernels::cuda::{Arguments, Mailbox};
use background::is_eager;
use origin::{Origin, Rewrite};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use tailoring::Fittings;

/// The most launches that wait.
const WINDOW: usize = 2 * HORIZON;
/// A full window keeps this many, so that a pass always sees what follows the launches that it is deciding.
const HORIZON: usize = blocking::MAX_LAUNCHES + 16;
/// A kernel is not held back until it has run this often, so a program that repeats nothing is not touched.
const COLD_LAUNCHES: u64 = 2;
/// If the host does work of its own for this long after a launch, an idle GPU had better not wait for the next.
const LINGERING: Duration = Duration::from_micros(25);
/// It must do so this often in a row, since a busy machine stalls any program now and then.
const HABIT: u64 = 2;
/// Reading the clock is a tenth of a launch's cost, so after so many only one in so many is watched for that.
const CLOCKED_LAUNCHES: u64 = 17;
/// Launches that move this much take the GPU far longer than they take to queue.
const PACED_BYTES: u64 = 16 << 20;

pub(super) struct Pending {
    pub launch: Box<Launch>,
    pub function: &'static Function,
    pub mailbox: Mailbox,
}

/// A call on its way to the stream.
struct Ready {
    call: Call,
    /// Kept, so that they are freed only after it.
    arrays: SmallVec<[Location; 4]>,
    /// What it reads and writes, roughly.
    bytes: u64,
    /// Where to say how long it took.
    trial: Option<timings::Trial>,
}

impl Pending {
    fn bytes(&self) -> u64 {
        self.launch.footprints.bytes
    }

    fn alone(&mut self, cuda: &'static Cuda, fittings: &mut Fittings) -> Ready {
        let arrays = std::mem::take(&mut self.launch.arrays);
        fittings.ready(cuda, (self.function, &self.launch.footprints), self.arguments(), arrays, self.bytes())
    }

    /// With no addresses yet.
    fn arguments(&self) -> Arguments<'_> {
        Arguments { values: self.launch.values(), seeds: &self.launch.seeds, addresses: &[], mailbox: self.mailbox }
    }
}

#[derive(Default)]
pub(super) struct Scheduler {
    state: Mutex<State>,
    timer: timer::Timer,
}

#[derive(Default)]
struct State {
    window: Vec<Pending>,
    cycles: blocking::Cycles,
    copies: copies::Copies,
    fusion: fusion::Patterns,
    fittings: Fittings,
    head_start: head_start::HeadStart,
    replay: replay::Replay,
    /// Launches so far.
    received: u64,
    /// The last launch, and when the host went on from it, unless the host has been back since.
    latest: Option<(&'static Function, Instant)>,
    /// The ends of the last windows that were sent while something was compiling.
    paces: VecDeque<Event>,
    /// Their count at the last full window.
    warm_ups: u64,
    /// Launches that counted as done were lost to this, so no array on the device can be trusted again.
    failure: Option<String>,
}

impl Scheduler {
    #[inline(always)]
    pub fn submit(
        &self,
        cuda: &'static Cuda,
        launch: Box<Launch>,
        function: &'static Function,
        mailbox: Mailbox,
    ) -> Result<()> {
        let mut state = self.state.lock();
        // No pass would gain by it, and no launch before it needs to see it.
        let is_beyond_passes = launch.footprints.bytes >= PACED_BYTES
            && !(function.is_fusable || function.is_blockable || launch.footprints.copying.is_some())
            && state.is_idle();
        let (launches, lingered) = (function.launches.load(Relaxed), function.lingered.load(Relaxed));
        let is_cold = launches < COLD_LAUNCHES || !Pass::any_holds_back();
        let is_alone = is_cold && state.is_idle() && state.failure.is_none();
        let is_due = state.head_start.is_due(launch.instance.gives_results);
        state.window.push_mut(Pending { launch, function, mailbox }).launch.note_uses(cuda.marks.now());
        // Its own thread learns that it did not run, so the device stays usable.
        let send = |state: &mut State| state.advance(cuda, 0).inspect_err(|_| _ = state.failure.take_if(|_| is_alone));
        if !Pass::any_holds_back() {
            return send(&mut state);
        }
        state.note_return();
        function.launches.store(launches + 1, Relaxed);
        state.received += 1;
        self.timer.arm(cuda);
        if is_cold || is_beyond_passes || is_due || (lingered >= HABIT && !is_eager() && cuda.is_idle()) {
            send(&mut state)?;
        } else if state.window.len() >= WINDOW {
            state.pace(cuda)?;
            state.advance(cuda, HORIZON)?;
        }
        if lingered > 0 || launches < CLOCKED_LAUNCHES || launches.is_multiple_of(CLOCKED_LAUNCHES) {
            state.latest = Some((function, Instant::now()));
        }
        Ok(())
    }

    /// Has `run` put the launch's one kernel on the stream, after all that is waiting.
    pub fn run_alone(
        &self,
        cuda: &'static Cuda,
        launch: &Launch,
        work: impl FnOnce() -> Work,
        run: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let mut state = self.state.lock();
        state.note_return();
        state.advance(cuda, 0).and_then(|()| cuda.bind())?;
        stats::LAUNCHES.add(1);
        launch.note_uses(cuda.marks.now());
        if PROFILE.is_on() { state.replay.stopwatch.time(cuda, work(), run) } else { run() }
    }

    /// Gives the profile every call so far.
    #[inline]
    pub fn collect_timings(&self, cuda: &Cuda) -> Result<()> {
        if PROFILE.is_on() { cuda.bind().and_then(|()| self.state.lock().replay.stopwatch.finish()) } else { Ok(()) }
    }

    /// Puts all that is waiting on the stream.
    pub fn flush(&self, cuda: &'static Cuda) -> Result<()> {
        let mut state = self.state.lock();
        state.note_return();
        state.advance(cuda, 0)
    }
}

impl State {
    fn is_idle(&self) -> bool {
        self.window.is_empty() && self.replay.is_empty()
    }

    #[inline]
    fn note_return(&mut self) {
        if let Some((function, left)) = self.latest.take() {
            let times = if left.elapsed() > LINGERING { function.lingered.load(Relaxed) + 1 } else { 0 };
            function.lingered.store(times, Relaxed);
        }
    }

    /// The host could queue minutes of plain kernels while a better one compiles. It is kept two windows ahead.
    fn pace(&mut self, cuda: &Cuda) -> Result<()> {
        let warm_ups = stats::WARM_UPS.get();
        let is_warming = std::mem::replace(&mut self.warm_ups, warm_ups) != warm_ups || stats::COMPILING.get() > 0;
        if !is_warming || self.window.iter().all(|pending| pending.bytes() < PACED_BYTES) {
            self.paces.clear();
            return Ok(());
        }
        cuda.bind()?;
        self.paces.push_back(Event::now(cuda)?);
        let earlier = self.paces.len() - 1;
        self.paces.drain(..earlier).try_for_each(|event| event.wait())
    }

    /// Goes on until no more than `kept` launches are left. With none, no call is left either.
    fn advance(&mut self, cuda: &'static Cuda, kept: usize) -> Result<()> {
        if !self.is_idle() && self.failure.is_none() {
            self.failure = self.send(cuda, kept).err().map(|error| error.to_string());
        }
        if kept == 0 {
            self.cycles.release_spares();
        }
        let Some(failure) = &self.failure else { return Ok(()) };
        self.window.clear();
        self.replay.abandon();
        Err(Error::Device(failure.clone()))
    }

    fn send(&mut self, cuda: &'static Cuda, kept: usize) -> Result<()> {
        cuda.bind()?;
        let mut done = 0;
        while self.window.len() - done > kept {
            self.block(cuda, &mut done)?;
            self.replay.submit(cuda, false)?;
        }
        self.window.drain(..done).for_each(|pending| pending.launch.recycle());
        self.replay.submit(cuda, kept == 0)
    }

    /// Turns the launch at `at`, and perhaps some after it, into calls, and moves `at` past them.
    fn block(&mut self, cuda: &'static Cuda, at: &mut usize) -> Result<()> {
        let turn = Pass::Blocking.is_on().then(|| self.cycles.turn(cuda, &self.window[*at..])).flatten();
        let Some(blocking::Turn { launches, pass, trial }) = turn else {
            *at += self.rewrite(cuda, *at);
            return Ok(());
        };
        let (first, sent_before) = (*at, trial.as_ref().map_or(Ok(()), |_| self.replay.submit(cuda, true)));
        let run = |state: &mut State| {
            match pass {
                Some(pass) => {
                    stats::BLOCKED.add(launches);
                    state.head_start.note(&state.window[first..first + launches], true);
                    state.replay.push(pass, Origin::of(&state.window[first..first + launches], Rewrite::Blocked));
                    *at += launches;
                }
                None => {
                    while *at < first + launches {
                        *at += state.rewrite(cuda, *at);
                    }
                }
            }
            *at - first
        };
        match trial {
            Some(trial) => trial
                .time(cuda, || Ok(run(self)).and_then(|count| self.replay.submit(cuda, true).map(|()| count)))
                .and(sent_before),
            None => Ok(_ = run(self)),
        }
    }

    /// Likewise with the passes that make at most one call. Gives how many launches that was.
    fn rewrite(&mut self, cuda: &'static Cuda, at: usize) -> usize {
        let launches = &mut self.window[at..];
        if Pass::Copies.is_on()
            && let Some(exchange) = self.copies.remove(cuda, launches)
        {
            let origin = Origin::of(&launches[..1], Rewrite::Swapped);
            if let Some(exchange) = exchange {
                self.replay.push(exchange, origin);
            }
            // Calls that wait may use the memory that these have now.
            self.replay.keep(&launches[0].launch.arrays);
            self.head_start.note(&launches[..1], true);
            return 1;
        }
        let fused = Pass::Fusion.is_on().then(|| {
            let joinable = self.cycles.before_next_pass(launches);
            self.fusion.apply(cuda, &mut launches[..joinable], &mut self.fittings)
        });
        let (count, ready) = fused.flatten().unwrap_or_else(|| (1, launches[0].alone(cuda, &mut self.fittings)));
        self.replay.push(ready, Origin::of(&launches[..count], if count > 1 { Rewrite::Fused } else { Rewrite::None }));
        self.head_start.note(&launches[..count], count > 1);
        count
    }
}
