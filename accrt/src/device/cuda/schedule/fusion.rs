//! Learns which runs of launches can be one kernel, and recognises them when they come again.

use super::background::{Job, is_eager};
use super::pattern::{Key, Member, Slots};
use super::{Cuda, Fittings, Pending, Ready};
use crate::device::cuda::function::{self, Function};
use crate::tools::info;
use accrt_kernels::Bits;
use accrt_kernels::cuda::{Source, Variant};
use accrt_kernels::fusion::{self, Fusion};
use smallvec::SmallVec;
use std::collections::HashMap;
use std::ptr;

const MAX_STAGES: usize = 16;
/// A run is studied when it has been met this often. A large one counts once more for each `BYTES_PER_HEAT`.
const HOT: u64 = 64;
const BYTES_PER_HEAT: u64 = 16 << 20;
/// A launch that moves more than this gains nothing from a neighbour that shares no array with it.
const LAUNCH_BOUND_BYTES: u64 = 16 << 20;
/// Limits on what is remembered. Kernels are never unloaded.
const MAX_KERNELS: usize = 1024;
const MAX_STARTS: usize = 4096;
const MAX_PATTERNS_PER_START: usize = 8;

struct Pattern {
    members: Vec<Member>,
    /// `None` if the members, of which there are then two, must stay apart.
    fused: Option<(&'static Fusion, &'static Function)>,
    /// Nothing followed the members when they were studied.
    was_cut_short: bool,
}

impl Pattern {
    #[inline]
    fn begins(&self, launches: &[Pending]) -> bool {
        Slots::default().recognise(&self.members, launches) == self.members.len()
    }
}

/// The patterns that start with one launch, the longest first.
#[derive(Default)]
struct Start {
    heat: u64,
    patterns: Vec<Pattern>,
}

#[derive(Default)]
pub(super) struct Patterns {
    starts: HashMap<Key, Start>,
    job: Option<(Key, Job<Pattern>)>,
    kernels: usize,
}

/// A launch that comes round again ends a run, so that a run is one time step and no repeated work can vanish.
fn may_follow(run: &[Pending], next: &Pending) -> bool {
    let repeats = |earlier: &Pending| {
        ptr::eq(earlier.function, next.function)
            && earlier
                .launch
                .arrays
                .iter()
                .zip(&next.launch.arrays)
                .all(|(own, other)| own.overlaps(other) || own.buffer.is_none())
    };
    next.function.is_fusable
        && next.launch.footprints.loops == run[0].launch.footprints.loops
        && run.len() < MAX_STAGES
        && !run.iter().any(repeats)
}

impl Patterns {
    /// If the launches start with a run that has a kernel, gives its length and its call.
    pub fn apply(
        &mut self,
        cuda: &'static Cuda,
        launches: &mut [Pending],
        fittings: &mut Fittings,
    ) -> Option<(usize, Ready)> {
        let can_grow = |len: usize| launches.get(len).is_some_and(|next| may_follow(&launches[..len], next));
        if !launches[0].function.is_fusable || !can_grow(1) {
            return None;
        }
        self.collect();
        if self.starts.len() >= MAX_STARTS {
            self.starts.retain(|_, start| start.patterns.iter().any(|pattern| pattern.fused.is_some()));
        }
        let start = self.starts.entry(launches[0].key()).or_default();
        let found = start.patterns.iter().find(|pattern| pattern.begins(launches));
        let fused = found.and_then(|pattern| Some((pattern.members.len(), pattern.fused?)));
        if found.is_none_or(|pattern| pattern.was_cut_short && can_grow(pattern.members.len())) {
            start.heat += if is_eager() { HOT } else { 1 + launches[0].bytes() / BYTES_PER_HEAT };
            if start.heat >= HOT
                && self.job.is_none()
                && self.kernels < MAX_KERNELS
                && start.patterns.len() < MAX_PATTERNS_PER_START
            {
                start.heat = 0;
                let run = Run::of(launches, self.room(launches));
                self.job = run.map(|run| (launches[0].key(), Job::start(move || run.study(cuda))));
            }
        }
        fused.map(|(len, fused)| (len, call(cuda, fused, &mut launches[..len], fittings)))
    }

    /// How many launches come before a fused run that a kernel of the greatest length would cut in two. If it did, the
    /// rest of that run would need a kernel in turn, and a long cycle would hardly ever settle.
    fn room(&self, launches: &[Pending]) -> usize {
        let is_cut = |at: &usize| {
            let mut patterns = self.starts.get(&launches[*at].key()).into_iter().flat_map(|start| &start.patterns);
            let found = patterns.find(|pattern| pattern.begins(&launches[*at..]));
            found.is_some_and(|pattern| pattern.fused.is_some() && at + pattern.members.len() > MAX_STAGES)
        };
        (1..MAX_STAGES.min(launches.len())).find(is_cut).unwrap_or(MAX_STAGES)
    }

    fn collect(&mut self) {
        let Some((pattern, (key, _))) =
            self.job.as_mut().and_then(|(_, job)| job.poll()).and_then(|pattern| Some((pattern, self.job.take()?)))
        else {
            return;
        };
        self.kernels += usize::from(pattern.fused.is_some());
        let patterns = &mut self.starts.entry(key).or_default().patterns;
        // Of two that are as long, the later knows more.
        patterns.insert(patterns.partition_point(|known| known.members.len() > pattern.members.len()), pattern);
    }
}

fn call(
    cuda: &'static Cuda,
    (fusion, function): (&Fusion, &'static Function),
    run: &mut [Pending],
    fittings: &mut Fittings,
) -> Ready {
    let bytes = run.iter().map(Pending::bytes).sum();
    let scalars: SmallVec<[Bits; 32]> =
        fusion.scalars.iter().map(|(stage, at)| run[*stage].launch.scalars[*at]).collect();
    let arrays: SmallVec<_> =
        fusion.arrays.iter().map(|(stage, at)| std::mem::take(&mut run[*stage].launch.arrays[*at])).collect();
    let last = &run[run.len() - 1];
    let mut arguments = last.arguments();
    arguments.values.scalars = &scalars;
    fittings.ready(cuda, (function, &last.launch.footprints), arguments, arrays, bytes)
}

/// Launches that might be fused.
struct Run {
    members: Vec<Member>,
    /// How many of the members are worth fusing.
    promising: usize,
    /// How many come before another kernel's run.
    room: usize,
    was_cut_short: bool,
}

impl Run {
    fn of(launches: &[Pending], room: usize) -> Option<Run> {
        let (mut members, mut promising, mut slots) = (Vec::new(), 0, Slots::default());
        for (at, pending) in
            launches.iter().enumerate().take_while(|(at, next)| *at == 0 || may_follow(&launches[..*at], next))
        {
            let known = slots.0.len();
            let Some(member) = slots.describe(pending) else { break };
            let pays = at == 0
                || pending.bytes() <= LAUNCH_BOUND_BYTES
                || member.slots.iter().any(|slot| usize::from(*slot) < known);
            promising += usize::from(pays && promising == at);
            members.push(member);
        }
        // A run that ends of itself is better kept whole.
        let room = if members.len() == MAX_STAGES { room } else { MAX_STAGES };
        (members.len() > 1).then(|| Run { was_cut_short: members.len() == launches.len(), members, promising, room })
    }

    /// Finds and compiles the longest beginning that can be fused.
    fn study(&self, cuda: &Cuda) -> Pattern {
        let stages = Vec::from_iter(self.members.iter().map(Member::stage));
        let fuse = |len: usize| {
            let [last, next] = [len - 2, len - 1].map(|at| stages[at].kernel.ir.location);
            let fusion = if len > self.promising {
                Err("they are large, and share no array")
            } else if len > self.room {
                Err("it begins another fused kernel")
            } else {
                fusion::fuse(&stages[..len])
            };
            fusion.inspect_err(|cause| info::report(next, || format!("is not fused with {last}, because {cause}"))).ok()
        };
        let mut fusions = Vec::from_iter((2..=stages.len()).map_while(|len| Some((len, fuse(len)?))));
        // A float sum must be added up as its own kernel would.
        fusions.retain(|(len, fusion)| {
            let last = self.members[len - 1].function;
            last.kernel.ir.reductions.is_empty()
                || Source::emit(&fusion.kernel, Variant::Proved).reduces_like(&last.source, &last.kernel.ir)
        });
        let loaded = fusions.pop().and_then(|(len, fusion)| {
            // Without a compiler, the loops run as they are. That is found out before anything is kept for good.
            let source =
                Some(Source::emit(&fusion.kernel, Variant::Proved)).filter(|source| source.faults.is_empty())?;
            function::load(cuda, &source, "loading a kernel").ok()?;
            let fusion: &Fusion = Box::leak(Box::new(fusion));
            let function = Function::load(cuda, &fusion.kernel, Variant::Proved).ok()?;
            Some((len, (fusion, &*Box::leak(Box::new(function)))))
        });
        let len = loaded.map_or(2, |(len, _)| len);
        let was_cut_short = self.was_cut_short && loaded.is_some() && len == self.members.len();
        Pattern { members: self.members[..len].to_vec(), fused: loaded.map(|(_, fused)| fused), was_cut_short }
    }
}
