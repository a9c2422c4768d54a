//! Runs random programs against the table on the emulated device, and against plain vectors.

use super::{Binding, Clause, EntryRef, Memory, enter, exit, find, index};
use crate::data::mirror::Demand;
use crate::data::{Label, Request, buffer, clause};
use crate::device::Accelerator;
use crate::device::emulate::Emulate;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::ops::Range;

const LABEL: Label = Label { name: "modelled", file: file!(), line: 0 };
const VARIABLES: usize = 3;
/// Several window alignments long, so that windows have to widen.
const MAX_LEN: usize = 1200;

/// Two positions, in eighths of the variable's length at the time. Being few, they often coincide.
#[derive(Clone, Copy, Debug)]
struct Part(usize, usize);

impl Part {
    fn of(self, len: usize) -> Range<usize> {
        self.0.min(self.1) * len / 8..self.0.max(self.1) * len / 8
    }
}

#[derive(Clone, Debug)]
enum Step {
    Enter(Clause, Option<Part>),
    /// Closes the latest clause, whichever variable it is on.
    Exit,
    LoopReads(Part),
    LoopUpdates(Part),
    LoopOverwrites(Part, u8),
    /// A callee is given `&variable[part]`.
    CalleeReads(Part),
    /// A callee is given `&mut variable[part]`, and alternates loops with host writes.
    CalleeUpdates(Part),
    HostReads,
    HostWrites(Part, u8),
    Reallocate(usize),
    Exchange(usize),
}

fn step() -> impl Strategy<Value = Step> {
    use Clause::*;
    let part = || (0..=8_usize, 0..=8_usize).prop_map(|(a, b)| Part(a, b));
    let clause = proptest::sample::select(vec![Copy, Copyin, Copyout, Create, Present]);
    prop_oneof![
        4 => (clause, proptest::option::of(part())).prop_map(|(clause, part)| Step::Enter(clause, part)),
        2 => Just(Step::Exit),
        2 => part().prop_map(Step::LoopReads),
        3 => part().prop_map(Step::LoopUpdates),
        2 => (part(), any::<u8>()).prop_map(|(part, value)| Step::LoopOverwrites(part, value)),
        1 => part().prop_map(Step::CalleeReads),
        1 => part().prop_map(Step::CalleeUpdates),
        1 => Just(Step::HostReads),
        1 => (part(), any::<u8>()).prop_map(|(part, value)| Step::HostWrites(part, value)),
        1 => (0..MAX_LEN).prop_map(Step::Reallocate),
        2 => (0..VARIABLES).prop_map(Step::Exchange),
    ]
}

fn memory(values: &mut [u8]) -> Memory {
    Memory::dense(values.as_mut_ptr(), values.len())
}

fn increment(values: &mut [u8]) {
    values.iter_mut().for_each(|value| *value = value.wrapping_add(1));
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Update,
    Overwrite(u8),
}

/// Does to `range` what a launch does, and checks what the device holds against `model`, which it keeps in step.
fn run_loop(entry: Option<&EntryRef>, memory: Memory, model: &mut [u8], range: Range<usize>, access: Access) {
    entry.inspect(|entry| entry.borrow_mut().reclaim(memory.clone()));
    if range.is_empty() {
        return;
    }
    let guarded = entry.map(|entry| entry.borrow().binding.clone());
    let binding = guarded.or_else(|| find(&memory)).unwrap_or_else(|| Binding::new(memory.clone()));
    let overwritten = if matches!(access, Access::Overwrite(_)) { range.clone() } else { 0..0 };
    let demand = Demand { room: range.clone(), data: range.clone(), overwritten, writes: true, ..Demand::default() };
    // SAFETY: the variable is alive, and host writes follow a loan.
    let location = unsafe { binding.stage(&Emulate, demand, LABEL) }.unwrap();
    let (address, model) = (location.address().wrapping_add(range.start as u64), &mut model[range.clone()]);
    let mut on_device = vec![0; range.len()];
    // SAFETY: the window holds the range.
    unsafe { Emulate.download(on_device.as_mut_ptr(), address, range.len()) }.unwrap();
    match access {
        Access::Overwrite(value) => model.fill(value),
        _ => assert!(on_device == model, "the device is stale in {range:?}"),
    }
    match access {
        Access::Read => return,
        Access::Update => increment(model),
        Access::Overwrite(_) => {}
    }
    // SAFETY: as above.
    unsafe { Emulate.upload(address, model.as_ptr(), range.len()) }.unwrap();
    binding.mark_written(memory.start, &range, None);
    if entry.is_none() {
        // SAFETY: nothing has used the variable since.
        unsafe { binding.download() }.unwrap();
    }
}

struct OpenClause {
    variable: usize,
    entry: EntryRef,
    section: Option<Range<usize>>,
}

struct Program {
    host: [Vec<u8>; VARIABLES],
    model: [Vec<u8>; VARIABLES],
    open: Vec<OpenClause>,
}

impl Program {
    fn entry(&self, at: usize) -> Option<EntryRef> {
        self.open.iter().find(|clause| clause.variable == at).map(|clause| clause.entry.clone())
    }

    fn read(&mut self, at: usize) {
        if let Some(entry) = self.entry(at) {
            // SAFETY: nothing has used the variable since a loop wrote it.
            unsafe { entry.borrow().binding.download() }.unwrap();
            entry.borrow_mut().reclaim(memory(&mut self.host[at]));
        }
        assert!(self.host[at] == self.model[at], "the host is stale");
    }

    fn lend(&mut self, at: usize) {
        // SAFETY: as above.
        self.entry(at).inspect(|entry| unsafe { entry.borrow_mut().lend(0) }.unwrap());
        assert!(self.host[at] == self.model[at], "the host is stale");
    }

    /// Whether the clause must be accepted; `None` if the old addresses of a lent variable may vouch for it.
    fn must_accept(&self, at: usize, clause: Clause, range: Range<usize>) -> Option<bool> {
        let own = || self.open.iter().filter(|open| open.variable == at);
        let is_mapped = |byte: &usize| own().any(|open| open.section.as_ref().is_none_or(|part| part.contains(byte)));
        let mapped = range.clone().filter(is_mapped).count();
        let accepted = mapped == range.len() || (mapped == 0 && clause != Clause::Present);
        let others_lent = self.open.iter().any(|open| open.variable != at && open.entry.borrow().lent.is_some());
        (accepted || !others_lent).then_some(accepted)
    }

    fn enter(&mut self, at: usize, clause: Clause, section: Option<Range<usize>>) {
        let range = section.clone().unwrap_or(0..self.host[at].len());
        let expected = self.must_accept(at, clause, range.clone());
        let outcome = enter(self.entry(at).as_ref(), memory(&mut self.host[at]), clause, section.clone(), LABEL);
        assert!(expected.is_none_or(|accepted| accepted == outcome.is_ok()), "wrong verdict: {:?}", outcome.err());
        let Ok(entry) = outcome else { return };
        let request = Request {
            clause,
            section: &[],
            label: LABEL,
            if_present: false,
            zero: false,
            always: false,
            is_async: at % 2 == 1,
        };
        if let Some(demand) = request.demand(&clause::Part { rows: range, comb: None }) {
            // SAFETY: the entry has just been made or reclaimed.
            unsafe { entry.borrow().binding.stage(&Emulate, demand, LABEL) }.unwrap();
        }
        self.open.push(OpenClause { variable: at, entry, section });
    }

    fn exit(&mut self) {
        let Some(OpenClause { variable, entry, .. }) = self.open.pop() else { return };
        // SAFETY: nothing has used the variable since a loop wrote it.
        let was_last = unsafe { exit(&entry, true) }.unwrap();
        assert_eq!(was_last, self.entry(variable).is_none());
        assert!(!was_last || self.host[variable] == self.model[variable], "the host is stale after its region");
    }

    fn own_loop(&mut self, at: usize, range: Range<usize>, access: Access) {
        run_loop(self.entry(at).as_ref(), memory(&mut self.host[at]), &mut self.model[at], range, access);
    }

    fn callee_loop(&mut self, at: usize, part: Range<usize>, access: Access) {
        let whole = 0..part.len();
        run_loop(None, memory(&mut self.host[at][part.clone()]), &mut self.model[at][part], whole, access);
    }

    fn run(&mut self, at: usize, step: Step) {
        let len = self.host[at].len();
        match step {
            Step::Enter(clause, part) => self.enter(at, clause, part.map(|part| part.of(len))),
            Step::Exit => self.exit(),
            Step::LoopReads(part) => self.own_loop(at, part.of(len), Access::Read),
            Step::LoopUpdates(part) => self.own_loop(at, part.of(len), Access::Update),
            Step::LoopOverwrites(part, value) => self.own_loop(at, part.of(len), Access::Overwrite(value)),
            Step::CalleeReads(part) => {
                self.read(at);
                self.callee_loop(at, part.of(len), Access::Read);
            }
            Step::CalleeUpdates(part) => {
                self.lend(at);
                for _ in 0..2 {
                    self.callee_loop(at, part.of(len), Access::Update);
                    [&mut self.host, &mut self.model]
                        .into_iter()
                        .for_each(|side| increment(&mut side[at][part.of(len)]));
                }
            }
            Step::HostReads => self.read(at),
            Step::HostWrites(part, value) => {
                self.lend(at);
                [&mut self.host, &mut self.model].into_iter().for_each(|side| side[at][part.of(len)].fill(value));
            }
            Step::Reallocate(len) => {
                self.lend(at);
                // Freed first, so that the allocator may hand out the same address again.
                self.host[at] = Vec::new();
                self.host[at] = pattern(len, len);
                self.model[at] = pattern(len, len);
            }
            Step::Exchange(other) if other == at => {}
            Step::Exchange(other) => {
                match self.entry(at).zip(self.entry(other)) {
                    Some((first, second)) => first.borrow_mut().exchange(&mut second.borrow_mut()),
                    None => [at, other].into_iter().for_each(|at| self.lend(at)),
                }
                self.host.swap(at, other);
                self.model.swap(at, other);
            }
        }
    }
}

fn pattern(len: usize, salt: usize) -> Vec<u8> {
    (0..len).map(|at| ((at + salt) % 251) as u8).collect()
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn neither_side_is_ever_stale_and_no_buffer_leaks(
        lens in proptest::array::uniform3(0..MAX_LEN),
        steps in proptest::collection::vec((0..VARIABLES, step()), 0..80),
    ) {
        // A case that failed has left its entries behind.
        index::take();
        let model: [_; VARIABLES] = std::array::from_fn(|at| pattern(lens[at], at));
        let mut program = Program { host: model.clone(), model, open: Vec::new() };
        steps.into_iter().for_each(|(at, step)| program.run(at, step));
        while !program.open.is_empty() {
            program.exit();
        }
        prop_assert!(program.host == program.model);
        prop_assert!(index::take().is_empty());
        prop_assert_eq!(buffer::count_named(LABEL.name), 0);
    }
}
