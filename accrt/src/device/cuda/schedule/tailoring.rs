//! Gives a kernel that keeps coming with the same sizes a version that is compiled for them, in its fastest cut.

use super::background::{Job, PARALLEL_JOBS, is_eager};
use super::pattern::Key;
use super::timings::Trial;
use super::{Call, Cuda, Ready};
use crate::data::Location;
use crate::device::cuda::function::{self, Function, Handle};
use crate::device::cuda::supply;
use crate::passes::Pass;
use crate::stats::{COMPILING, TAILORED, WARM_UPS};
use crate::tools::info;
use accrt_kernels::bundle::SourceHash;
use accrt_kernels::cuda::{Arguments, Cut, Tiling};
use accrt_kernels::footprint::{Deciders, Footprints, Measures};
use accrt_toolkit::cache;
use smallvec::SmallVec;
use std::collections::HashMap;
use std::sync::Arc;

/// A kernel is tailored when it has run this often with the same sizes.
const HOT: u32 = 12;
/// Limits on what is remembered. Kernels are never unloaded.
const MAX_TAILORED: usize = 256;
const MAX_REMEMBERED: usize = 4096;

type Timings = super::timings::Timings<3>;
type Loaded = (Handle, Tiling);

enum Fitting {
    Cold(u32),
    Measuring(Job<Tailor>),
    Trying(Box<Tailor>),
    /// `None` if the plain kernel is to be used.
    Done(Option<(Measures, Loaded)>),
}

struct Candidate {
    cut: Cut,
    loaded: Loaded,
    timings: Timings,
}

struct Tailor {
    measures: Measures,
    waiting: Vec<Cut>,
    compiling: Vec<(Cut, Job<Option<Loaded>>)>,
    loaded: Vec<Candidate>,
    /// Present if they are to be timed: the plain kernel's timings, and where the cache keeps the outcome.
    contest: Option<(Timings, SourceHash)>,
}

#[derive(Default)]
pub(super) struct Fittings {
    all: HashMap<Key, Fitting>,
    tailored: usize,
}

impl Fittings {
    /// The call that runs `function` on the arrays, at the addresses that they have now.
    #[inline]
    pub fn ready(
        &mut self,
        cuda: &'static Cuda,
        (function, footprints): (&'static Function, &Arc<Footprints>),
        arguments: Arguments,
        arrays: SmallVec<[Location; 4]>,
        bytes: u64,
    ) -> Ready {
        let addresses: SmallVec<[u64; 16]> = arrays.iter().map(Location::address).collect();
        let arguments = Arguments { addresses: &addresses, ..arguments };
        let (loaded, trial) = match function.is_tailorable && Pass::Tailoring.is_on() {
            true => self.choose(cuda, function, Key(function, footprints.clone()), &arguments),
            false => (None, None),
        };
        TAILORED.add(loaded.is_some().into());
        Ready { call: Call::of(function, footprints, loaded, &arguments), arrays, bytes, trial }
    }

    fn choose(
        &mut self,
        cuda: &'static Cuda,
        function: &'static Function,
        key: Key,
        Arguments { values, .. }: &Arguments,
    ) -> (Option<Loaded>, Option<Trial>) {
        if self.all.len() >= MAX_REMEMBERED {
            self.all.retain(|_, fitting| !matches!(fitting, Fitting::Cold(_)));
        }
        let fitting = self.all.entry(key).or_insert(Fitting::Cold(0));
        if let Fitting::Cold(heat) = fitting {
            *heat = heat.saturating_add(1);
            if *heat >= HOT && has_room_for_a_job() && self.tailored < MAX_TAILORED {
                let measures = Measures::new(values, &Deciders::of(function.kernel).scalars);
                let serial = self.tailored;
                self.tailored += 1;
                *fitting =
                    Fitting::Measuring(Job::start(move || Tailor::new(cuda, function, measures.clone(), serial)));
            }
        }
        if let Fitting::Measuring(job) = fitting
            && let Some(tailor) = job.poll()
        {
            *fitting = Fitting::Trying(Box::new(tailor));
        }
        if let Fitting::Trying(tailor) = fitting
            && let Some(best) = tailor.progress(cuda, function)
        {
            *fitting = Fitting::Done(best.map(|best| (tailor.measures.clone(), best)));
        }
        match fitting {
            Fitting::Trying(tailor) if tailor.measures.fit(values) => tailor.next_trial(),
            Fitting::Done(Some((measures, loaded))) if measures.fit(values) => (Some(*loaded), None),
            _ => (None, None),
        }
    }
}

fn has_room_for_a_job() -> bool {
    is_eager() || COMPILING.get() < *PARALLEL_JOBS as u64
}

/// For the cache. `None` stands for the plain kernel.
fn name(cut: Option<Cut>) -> Vec<u8> {
    format!("{cut:?}").into()
}

impl Tailor {
    fn new(cuda: &Cuda, function: &Function, measures: Measures, serial: usize) -> Tailor {
        let Function { kernel, source, resources, .. } = function;
        let (mut waiting, mut contest) = (source.cuts(kernel, &measures, *resources), None);
        if is_eager() {
            // Each takes a second to compile, so tests get the cuts in turn.
            waiting = vec![waiting[serial % waiting.len()]];
        } else if waiting.len() > 1 && Pass::Tuning.is_on() {
            let mut key = blake3::Hasher::new();
            key.update(cuda.gpu.name.as_bytes()).update(&supply::hash(source));
            let key = key.update(format!("{measures:?}{waiting:?}").as_bytes()).finalize().into();
            match supply::stored(&key, cuda.gpu.architecture).next() {
                Some(winner) => waiting.retain(|cut| name(Some(*cut)) == *winner),
                None => contest = Some((Timings::default(), key)),
            }
        } else {
            waiting.truncate(1);
        }
        Tailor { measures, waiting, compiling: Vec::new(), loaded: Vec::new(), contest }
    }

    /// Gives the fastest, once that is known.
    fn progress(&mut self, cuda: &'static Cuda, function: &'static Function) -> Option<Option<Loaded>> {
        WARM_UPS.add(1);
        while let Some(cut) = self.waiting.pop_if(|_| has_room_for_a_job()) {
            let (Function { kernel, source, resources, .. }, measures) = (function, self.measures.clone());
            // Without a compiler, the loop runs as it is.
            let load = move || {
                let (source, tiling) = source.tailored(kernel, &measures, cut, *resources)?;
                Some((function::load(cuda, &source, "loading a kernel").ok()?, tiling))
            };
            self.compiling.push((cut, Job::start(load)));
        }
        self.compiling.retain_mut(|(cut, job)| {
            let candidate = |loaded| Candidate { cut: *cut, loaded, timings: Timings::default() };
            job.poll().map(|loaded| self.loaded.extend(loaded.map(candidate))).is_none()
        });
        if !(self.waiting.is_empty() && self.compiling.is_empty()) {
            return None;
        }
        if let Some((plain, key)) = self.contest.as_mut().filter(|_| !self.loaded.is_empty()) {
            self.loaded.iter_mut().for_each(|candidate| candidate.timings.collect());
            plain.collect();
            if !plain.is_complete() || !self.loaded.iter().all(|candidate| candidate.timings.is_complete()) {
                return None;
            }
            self.loaded.retain(|candidate| candidate.timings.best() <= plain.best());
            self.loaded.sort_by(|first, second| first.timings.best().total_cmp(&second.timings.best()));
            let (key, winner) = (*key, name(self.loaded.first().map(|best| best.cut)));
            Job::start(move || cache::write(&key, cuda.gpu.architecture, &winner));
        }
        let best = self.loaded.first().map(|best| best.loaded);
        best.inspect(|_| info::report(function.kernel.ir.location, || "is tailored to its sizes".to_string()));
        Some(best)
    }

    /// They are timed together once all are loaded, when the cores are quiet.
    fn next_trial(&mut self) -> (Option<Loaded>, Option<Trial>) {
        let is_ready = self.waiting.is_empty() && self.compiling.is_empty();
        let Some((plain, _)) = self.contest.as_mut().filter(|_| is_ready) else { return (None, None) };
        let untried = self.loaded.iter_mut().find_map(|candidate| Some((candidate.loaded, candidate.timings.start()?)));
        untried.map_or_else(|| (None, plain.start()), |(loaded, trial)| (Some(loaded), Some(trial)))
    }
}
