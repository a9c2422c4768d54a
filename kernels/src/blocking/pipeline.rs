//! Follows each value from the launch that makes it to those that use it, and schedules them along z.

use super::Run;
use super::grid::{Point, Region, X, Y, Z};
use super::stencil::Stencil;
use crate::Bits;
use crate::Type;
use crate::footprint::LaunchValues;
use std::collections::HashMap;
use std::sync::Arc;

/// A version of a field, or a partial result for one. At turn `t` of a sweep, its plane `t - lag` is made.
#[derive(Clone, Copy)]
pub(crate) struct Signal {
    pub slot: usize,
    pub ty: Type,
    pub lag: i64,
    /// For each axis, how far below and above what a block stores it is needed.
    pub margin: [[i64; 2]; 3],
}

/// A signal's value, at this distance from the point that is being computed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Tap {
    pub signal: usize,
    pub offset: Point,
}

#[derive(Clone, Copy)]
pub(crate) enum Work {
    /// From memory, except in the region, where the pass writes before it reads.
    Load { except: Option<usize> },
    /// Its taps are the stencil's inputs, and then the old values that its outputs need.
    Apply { stencil: usize },
    /// The first tap inside the region, and the second outside it.
    Merge { region: usize },
}

#[derive(Clone)]
pub(crate) struct Node {
    pub work: Work,
    pub taps: Vec<Tap>,
    pub signals: Vec<usize>,
}

/// The last version of a field that the pass writes.
#[derive(Clone)]
pub struct Store {
    pub slot: usize,
    pub(crate) signal: usize,
    /// If no block reads the field's old values in this region, nor writes outside it. Otherwise the whole field must
    /// go to other memory.
    pub(crate) in_place: Option<usize>,
}

/// The first launches of a run, as one pass.
#[derive(Clone)]
pub struct Pipeline {
    pub(crate) run: Arc<Run>,
    pub launches: usize,
    /// How many of the run's stencils those are.
    pub(super) stencils: usize,
    pub(crate) signals: Vec<Signal>,
    /// Each comes after those that it taps.
    pub(crate) nodes: Vec<Node>,
    pub stores: Vec<Store>,
    /// Stencils that stand in for the run's, by position.
    pub(super) rewritten: HashMap<usize, Stencil>,
}

impl Store {
    pub fn is_in_place(&self) -> bool {
        self.in_place.is_some()
    }
}

/// What a field holds so far.
#[derive(Clone, Copy)]
struct Version {
    signal: usize,
    /// The last region written, with the signal that gives its values. Reading that spares a merge.
    latest: Option<(usize, usize)>,
}

fn centre(signal: usize) -> Tap {
    Tap { signal, offset: [0; 3] }
}

impl Pipeline {
    /// `None` if no launch reads a neighbour that another wrote, or if one's work would be dropped.
    pub fn of(run: &Arc<Run>, launches: usize) -> Option<Pipeline> {
        let stencils = run.beginning(launches)?;
        let mut pipeline = Pipeline {
            run: run.clone(),
            launches,
            stencils: stencils.len(),
            signals: Vec::new(),
            nodes: Vec::new(),
            stores: Vec::new(),
            rewritten: HashMap::new(),
        };
        let mut versions = vec![None; run.grid.arrays.len()];
        (0..stencils.len()).for_each(|stencil| pipeline.add(stencil, &mut versions));
        for slot in (0..versions.len()).filter(|slot| stencils.iter().any(|each| each.writes(*slot))) {
            let in_place = pipeline.scratch_region(slot);
            let signal =
                pipeline.read(slot, in_place.map(|region| run.grid.regions[region]).into_iter(), &mut versions);
            pipeline.stores.push(Store { slot, signal, in_place });
        }
        pipeline.drop_unused()?;
        pipeline.schedule();
        pipeline.share_merged_planes();
        pipeline.schedule();
        pipeline.reload_borders();
        pipeline.drop_unused()?;
        pipeline.schedule();
        pipeline.find_margins();
        let is_computed =
            |signal| pipeline.nodes.iter().any(|node| node.signals.contains(&signal) && !node.taps.is_empty());
        let taps = || pipeline.nodes.iter().flat_map(|node| &node.taps);
        taps().any(|tap| tap.offset != [0; 3] && is_computed(tap.signal)).then_some(pipeline)
    }

    pub(super) fn push(&mut self, work: Work, taps: Vec<Tap>, slots: impl IntoIterator<Item = usize>) -> usize {
        let first = self.signals.len();
        let signal = |slot| Signal { slot, ty: self.run.grid.element(slot), lag: 0, margin: [[0; 2]; 3] };
        self.signals.extend(slots.into_iter().map(signal));
        self.nodes.push(Node { work, taps, signals: (first..self.signals.len()).collect() });
        first
    }

    /// The region that the pass overwrites before it looks at the field, if it writes nothing beyond that.
    fn scratch_region(&self, slot: usize) -> Option<usize> {
        let (stencils, regions) = (&self.run.stencils[..self.stencils], &self.run.grid.regions);
        let first = stencils.iter().find(|stencil| stencil.writes(slot) || stencil.reads(slot))?;
        let mut writers = stencils.iter().filter(|stencil| stencil.writes(slot));
        (!first.reads(slot) && writers.all(|writer| regions[first.region].holds(&regions[writer.region])))
            .then_some(first.region)
    }

    /// A signal that has the field's values in these regions, or everywhere if there are none.
    fn read(&mut self, slot: usize, regions: impl Iterator<Item = Region>, versions: &mut [Option<Version>]) -> usize {
        let load = Work::Load { except: self.scratch_region(slot) };
        let Version { signal, latest } = *versions[slot]
            .get_or_insert_with(|| Version { signal: self.push(load, Vec::new(), [slot]), latest: None });
        let mut regions = regions.peekable();
        let suffices = |(written, _): &(usize, _)| {
            regions.peek().is_some() && regions.all(|region| self.run.grid.regions[*written].holds(&region))
        };
        latest.filter(suffices).map_or(signal, |(_, signal)| signal)
    }

    fn add(&mut self, at: usize, versions: &mut [Option<Version>]) {
        let run = self.run.clone();
        let (stencil, region) = (&run.stencils[at], run.grid.regions[run.stencils[at].region]);
        let olds = stencil.outputs.iter().filter(|output| output.needs_old).map(|output| (output.slot, [0; 3]));
        let reads = Vec::from_iter(stencil.inputs.iter().map(|input| (input.slot, input.offset)).chain(olds));
        let mut tap = |&(slot, offset): &(usize, Point)| {
            let regions = reads.iter().filter(|read| read.0 == slot).map(|read| region.moved(read.1));
            Tap { signal: self.read(slot, regions, versions), offset }
        };
        let taps = Vec::from_iter(reads.iter().map(&mut tap));
        let slots = stencil.outputs.iter().map(|output| output.slot);
        let first = match taps[..] {
            [Tap { signal, offset: [0, 0, 0] }] if stencil.is_copy => signal,
            _ => self.push(Work::Apply { stencil: at }, taps, slots.clone()),
        };
        for (slot, new) in slots.zip(first..) {
            let signal = if region.holds(&Region::of_shape(run.grid.shape(slot))) {
                new
            } else {
                let old = self.read(slot, std::iter::empty(), versions);
                self.push(Work::Merge { region: stencil.region }, vec![centre(new), centre(old)], [slot])
            };
            versions[slot] = Some(Version { signal, latest: Some((stencil.region, new)) });
        }
    }

    fn drop_unused(&mut self) -> Option<()> {
        let mut is_used = vec![false; self.signals.len()];
        self.stores.iter().for_each(|store| is_used[store.signal] = true);
        for at in (0..self.nodes.len()).rev() {
            match &self.nodes[at] {
                Node { signals, taps, .. } if signals.iter().any(|signal| is_used[*signal]) => {
                    taps.iter().for_each(|tap| is_used[tap.signal] = true);
                }
                Node { work: Work::Apply { .. }, .. } => return None,
                _ => drop(self.nodes.remove(at)),
            }
        }
        Some(())
    }

    /// Computes each plane as soon as it can be, and loads each as late.
    fn schedule(&mut self) {
        for node in &self.nodes {
            let lag = node.taps.iter().map(|tap| self.signals[tap.signal].lag + tap.offset[Z]).fold(0, i64::max);
            node.signals.iter().for_each(|signal| self.signals[*signal].lag = lag);
        }
        for load in self.nodes.iter().filter(|node| matches!(node.work, Work::Load { .. })).map(|node| node.signals[0])
        {
            self.signals[load].lag = self.uses(load).map(|(age, _)| age).min().unwrap_or(0);
        }
    }

    fn find_margins(&mut self) {
        for node in self.nodes.iter().rev() {
            for (made, tap) in node.signals.iter().flat_map(|made| node.taps.iter().map(move |tap| (made, tap))) {
                let needed = self.signals[*made].margin;
                for (axis, [below, above]) in self.signals[tap.signal].margin.iter_mut().enumerate() {
                    *below = (needed[axis][0] - tap.offset[axis]).max(*below);
                    *above = (needed[axis][1] + tap.offset[axis]).max(*above);
                }
            }
        }
    }

    pub(crate) fn stencil(&self, at: usize) -> &Stencil {
        self.rewritten.get(&at).unwrap_or(&self.run.stencils[at])
    }

    /// The values for each of its stencils, given the scalars of each launch.
    pub fn values<'a>(&'a self, scalars: impl Fn(usize) -> &'a [Bits]) -> Vec<LaunchValues<'a>> {
        let launches = self.run.stencils[..self.stencils].iter().map(|stencil| stencil.launch);
        launches.map(|at| LaunchValues { loops: &self.run.launches[at].loops, scalars: scalars(at) }).collect()
    }

    /// The most elements of one array that a launch can write.
    pub fn most_written(&self, launch: usize) -> u64 {
        let points = self.run.stencils.iter().filter(|stencil| stencil.launch == launch).count() as u64;
        self.run.launches[launch].loops.iter().fold(points, |most, steps| most.saturating_mul(steps.count))
    }

    pub fn extent(&self) -> [i64; 3] {
        self.run.grid.extent
    }

    pub(crate) fn lag(&self, node: &Node) -> i64 {
        self.signals[node.signals[0]].lag
    }

    /// How many turns ago the plane was made that the node taps.
    pub(crate) fn age(&self, node: &Node, tap: &Tap) -> i64 {
        self.lag(node) - tap.offset[Z] - self.signals[tap.signal].lag
    }

    /// The age and offset of each tap of a signal.
    pub(crate) fn uses(&self, signal: usize) -> impl Iterator<Item = (i64, Point)> + Clone {
        let taps = self.nodes.iter().flat_map(|node| node.taps.iter().map(move |tap| (node, tap)));
        taps.filter(move |(_, tap)| tap.signal == signal).map(|(node, tap)| (self.age(node, tap), tap.offset))
    }

    /// How many of its planes a thread keeps from one turn to the next.
    pub(crate) fn kept(&self, signal: usize) -> i64 {
        self.uses(signal).map(|(age, _)| age).fold(0, i64::max)
    }

    /// For each axis, how far a tile must reach below and above what it stores. Along z, that is in turns.
    pub(crate) fn halo(&self) -> [[i64; 2]; 3] {
        let most = |axis: usize, side: usize| {
            let delay = |signal: &Signal| if axis == Z { [-signal.lag, signal.lag][side] } else { 0 };
            let signals = self.live_signals().map(|signal| &self.signals[signal]);
            signals.map(|signal| signal.margin[axis][side] + delay(signal)).fold(0, i64::max)
        };
        [Z, Y, X].map(|axis| [most(axis, 0), most(axis, 1)])
    }

    /// Each signal that comes from memory, with the region that it leaves out.
    pub(crate) fn loads(&self) -> impl Iterator<Item = (usize, Option<usize>)> {
        self.nodes.iter().filter_map(|node| {
            if let Work::Load { except } = node.work { Some((node.signals[0], except)) } else { None }
        })
    }

    pub(crate) fn live_signals(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().flat_map(|node| &node.signals).copied()
    }
}
