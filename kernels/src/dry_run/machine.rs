//! Runs a program for each iteration in turn.
//!
//! Where a branch goes both ways and one side jumps, that path is parked until the other reaches its target. Paths
//! share one set of slots, since any variable on which they could differ is unknown and so is not computed.

use super::Contents;
use super::privates::{Defined, Privates};
use super::program::{Address, Cells, Flow, Loop, Program, Slot, Step};
use super::shadow::Collision;
use super::watch::Watch;
use crate::conflict::Conflict;
use crate::footprint::{Doubt, LaunchValues, Steps};
use crate::ir::{Adaptor, ArrayId, ExprId, Kernel, Label, Storage};
use crate::types::load;
use crate::{Bits, arithmetic};
use std::collections::BTreeMap;
use std::ops::Range;

/// Off the real path a `while` may never end, so it gets no more iterations than this.
const PATIENCE: u64 = 1 << 24;

struct Machine<'a> {
    kernel: &'a Kernel,
    program: &'a Program,
    doubts: &'a [Doubt],
    values: &'a LaunchValues<'a>,
    /// The rows of each array.
    memory: Vec<Vec<&'a [u8]>>,
    slots: Vec<Bits>,
    watches: Vec<Watch>,
    privates: Privates,
    parked: Vec<(Flow, Defined)>,
    /// Some access may have been recorded that the real run does not make.
    has_guessed: bool,
    conflict: Option<Box<Conflict>>,
}

pub(super) fn run(
    kernel: &Kernel,
    program: &Program,
    doubts: &[Doubt],
    values: &LaunchValues,
    contents: &BTreeMap<ArrayId, Contents>,
) -> Result<(), Box<Conflict>> {
    let rows = |array: ArrayId| match &kernel[array].storage {
        Storage::Constant(bytes) => vec![bytes.as_slice()],
        _ => contents.get(&array).into_iter().flatten().map(|row| &**row).collect(),
    };
    let accesses = Vec::from_iter(program.accesses.iter().map(|(access, _)| *access));
    let mut machine = Machine {
        kernel,
        program,
        doubts,
        values,
        memory: (0..kernel.arrays.len()).map(ArrayId).map(rows).collect(),
        slots: program.slots.clone(),
        watches: doubts.iter().map(|doubt| Watch::new(kernel, &accesses, values, doubt.array)).collect(),
        privates: Privates::new(program.private_cells),
        parked: Vec::new(),
        has_guessed: false,
        conflict: None,
    };
    for &(position, slot) in &program.scalars {
        machine.slots[slot] = kernel[kernel.scalars[position]].ty.truncate(values.scalars[position]);
    }
    machine.iterate(0);
    machine.settle(0..doubts.len());
    machine.conflict.map_or(Ok(()), Err)
}

impl Machine<'_> {
    fn iterate(&mut self, depth: usize) {
        let Some(&slot) = self.program.counters.get(depth) else {
            for (watch, _) in self.watches.iter_mut().zip(self.doubts).filter(|(_, doubt)| doubt.vector_loop.is_none())
            {
                watch.shadow.next_iteration();
            }
            self.privates.next_iteration();
            self.parked.clear();
            self.run(&self.program.steps);
            return;
        };
        let (steps, mask) = (self.values.loops[depth], self.kernel[self.kernel.loops[depth].variable].ty.truncate(!0));
        for counter in 0..steps.count {
            self.slots[slot] = steps.value(counter) & mask;
            self.iterate(depth + 1);
            if self.conflict.is_some() {
                break;
            }
        }
    }

    fn usize(&self, slot: Slot) -> usize {
        self.slots[slot] as usize
    }

    fn address(&self, Address { row, index, part }: Address) -> [usize; 3] {
        [row, index, part].map(|slot| self.usize(slot))
    }

    fn run(&mut self, steps: &[Step]) -> Flow {
        self.try_run(steps).unwrap_or(Flow::Stop)
    }

    /// `None` for a fault or a conflict.
    fn try_run(&mut self, steps: &[Step]) -> Option<Flow> {
        for step in steps {
            let (to, value) = match *step {
                Step::Copy(to, from) => (to, self.slots[from]),
                Step::Add(to, a, b) => (to, self.usize(a).wrapping_add(self.usize(b)) as Bits),
                Step::Subtract(to, a, b) => (to, self.usize(a).wrapping_sub(self.usize(b)) as Bits),
                Step::Multiply(to, a, b) => (to, self.usize(a).wrapping_mul(self.usize(b)) as Bits),
                Step::Apply(to, function, [a, b, c]) => (to, function(self.slots[a], self.slots[b], self.slots[c])?),
                Step::Fails(to, function, [a, b, c]) => {
                    (to, function(self.slots[a], self.slots[b], self.slots[c]).is_none().into())
                }
                Step::Cast(to, value, from, ty) => (to, arithmetic::cast(self.slots[value], from, ty)),
                Step::Load { to, array, address, inside, element_bytes, bytes } => {
                    let row = self.memory[array.0].get(self.usize(address.row))?;
                    let element = row.get(self.usize(address.index).checked_mul(element_bytes)?..)?;
                    (to, load(element.get(self.usize(address.part).wrapping_add(self.usize(inside))..)?, bytes)?)
                }
                Step::Get { to, ref array, index } => (to, self.slots[array.clone().nth(self.usize(index))?]),
                Step::Put { from, ref array, index } => (array.clone().nth(self.usize(index))?, self.slots[from]),
                Step::Below { value, limit, inclusive } => {
                    let (value, limit) = (self.usize(value), self.usize(limit));
                    (value < limit || inclusive && value == limit).then_some(())?;
                    continue;
                }
                Step::Touch { doubt, address, kind, access } => {
                    let place = self.watches[doubt].place(self.address(address))?;
                    match self.watches[doubt].shadow.touch(place, kind, access) {
                        Ok(()) => continue,
                        Err(collision) => return self.refuse(self.collision(doubt, collision)),
                    }
                }
                _ => match self.control(step)? {
                    Flow::Next => continue,
                    jump => return Some(jump),
                },
            };
            self.slots[to] = value;
        }
        Some(Flow::Next)
    }

    #[inline(never)]
    fn control(&mut self, step: &Step) -> Option<Flow> {
        let flow = match step {
            Step::Branch(condition, then, otherwise) => match self.slots[*condition] {
                0 => self.run(otherwise),
                1 => self.run(then),
                _ => self.fork(then, otherwise),
            },
            Step::For(counted) => self.count(counted)?,
            Step::Repeat { expr, label, body } => self.repeat(*expr, *label, body)?,
            Step::Once(label, body) => {
                let flow = self.lap(*label, body);
                self.land(flow, Flow::Break(*label))
            }
            Step::Jump(flow) => *flow,
            &Step::Sweep { doubt, span, kind, access } => {
                self.has_guessed = true;
                let span = span.map(|address| self.address(address));
                match self.watches[doubt].sweep(span, kind, access) {
                    Ok(true) => Flow::Next,
                    Ok(false) => self.refuse(self.unforeseeable(doubt, access)?)?,
                    Err(collision) => self.refuse(self.collision(doubt, collision))?,
                }
            }
            Step::Unforeseeable { doubt, access } => self.refuse(self.unforeseeable(*doubt, *access)?)?,
            Step::ReadPrivate(cells, read) => self.use_private(cells, |privates, cells| privates.read(cells, *read))?,
            Step::WritePrivate(cells) => self.use_private(cells, Privates::write)?,
            _ => unreachable!("other steps are run in line"),
        };
        self.conflict.is_none().then_some(flow)
    }

    #[cold]
    fn refuse(&mut self, conflict: Box<Conflict>) -> Option<Flow> {
        self.conflict.get_or_insert(conflict);
        None
    }

    fn settle(&mut self, doubts: impl Iterator<Item = usize>) {
        for doubt in doubts {
            if let Err(collision) = self.watches[doubt].shadow.settle() {
                self.refuse(self.collision(doubt, collision));
            }
        }
    }

    fn use_private(
        &mut self,
        cells: &Cells,
        apply: impl FnOnce(&mut Privates, Range<usize>) -> Option<ExprId>,
    ) -> Option<Flow> {
        let reached = match cells.index {
            Some(index) => cells.all.clone().nth(self.usize(index)).map(|cell| cell..cell + 1)?,
            None => cells.all.clone(),
        };
        match apply(&mut self.privates, reached) {
            Some(read) => self.refuse(Conflict::stale_private(self.kernel, &self.kernel.privates[cells.private], read)),
            None => Some(Flow::Next),
        }
    }

    fn fork(&mut self, first: &[Step], second: &[Step]) -> Flow {
        self.has_guessed = true;
        let before = self.privates.defined.clone();
        let first = self.run(first);
        let after_first = std::mem::replace(&mut self.privates.defined, before);
        let second = self.run(second);
        if first == Flow::Next {
            return self.join(second, after_first);
        }
        self.park(first, after_first);
        second
    }

    fn park(&mut self, flow: Flow, defined: Defined) {
        match self.parked.iter_mut().find(|(parked, _)| *parked == flow) {
            Some((_, earlier)) => earlier.meet(&defined),
            None => self.parked.push((flow, defined)),
        }
    }

    /// Goes on along `other`, a path that has got here, whatever became of the current one.
    fn join(&mut self, current: Flow, other: Defined) -> Flow {
        if current == Flow::Next {
            self.privates.defined.meet(&other);
        } else {
            let defined = std::mem::replace(&mut self.privates.defined, other);
            self.park(current, defined);
        }
        Flow::Next
    }

    /// Arrives at the place to which `target` jumps.
    fn land(&mut self, flow: Flow, target: Flow) -> Flow {
        let flow = if flow == target { Flow::Next } else { flow };
        match self.parked.iter().position(|(parked, _)| *parked == target) {
            Some(at) => {
                let (_, other) = self.parked.swap_remove(at);
                self.join(flow, other)
            }
            None => flow,
        }
    }

    fn lap(&mut self, label: Label, body: &[Step]) -> Flow {
        let flow = self.run(body);
        self.land(flow, Flow::Continue(label))
    }

    fn repeat(&mut self, expr: ExprId, label: Label, body: &[Step]) -> Option<Flow> {
        for _ in 0..if self.program.is_exact { u64::MAX } else { PATIENCE } {
            match self.lap(label, body) {
                Flow::Next if self.conflict.is_none() => {}
                flow => return Some(self.land(flow, Flow::Break(label))),
            }
        }
        self.refuse(Conflict::endless(self.kernel, expr))
    }

    fn count(&mut self, counted: &Loop) -> Option<Flow> {
        let (steps, mask) = (self.steps(counted)?, counted.ty.truncate(!0));
        for &doubt in &counted.doubts {
            self.watches[doubt].steps = steps;
            self.watches[doubt].shadow.start_run();
        }
        let mut flow = Flow::Next;
        for counter in 0..if counted.is_invariant { steps.count.min(1) } else { steps.count } {
            self.slots[counted.variable] = steps.value(counter) & mask;
            counted.doubts.iter().for_each(|doubt| self.watches[*doubt].shadow.next_iteration());
            flow = self.lap(counted.label, &counted.body);
            if flow != Flow::Next || self.conflict.is_some() {
                break;
            }
        }
        self.settle(counted.doubts.iter().copied());
        Some(self.land(flow, Flow::Break(counted.label)))
    }

    fn steps(&self, Loop { ty, bounds, inclusive, adaptors, .. }: &Loop) -> Option<Steps> {
        let adaptors = adaptors.iter().map(|adaptor| match *adaptor {
            Adaptor::Rev => Adaptor::Rev,
            Adaptor::StepBy(by) => Adaptor::StepBy(self.slots[by]),
        });
        Steps::of_range(*ty, bounds.map(|bound| self.slots[bound]), *inclusive, adaptors)
    }

    /// `None` if the access's place is known.
    fn unforeseeable(&self, doubt: usize, access: usize) -> Option<Box<Conflict>> {
        let (access, reason) = self.program.accesses[access];
        Some(Conflict::unforeseeable(self.kernel, self.doubts[doubt], access, &reason?.describe(self.kernel)))
    }

    #[cold]
    fn collision(&self, doubt: usize, sides: Collision) -> Box<Conflict> {
        if let Some(conflict) = sides.iter().find_map(|side| self.unforeseeable(doubt, side.access)) {
            return conflict;
        }
        let uses = sides.map(|side| (self.program.accesses[side.access].0, side.iteration));
        self.watches[doubt].conflict(self.kernel, self.values, self.doubts[doubt], uses, !self.has_guessed)
    }
}
