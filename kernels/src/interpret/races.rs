//! Watches the arrays that the user has vouched for, as a dry run does the others.

use super::Interpreter;
use crate::conflict::Conflict;
use crate::dry_run::{Collision, Use, Watch};
use crate::footprint::{Doubt, LaunchValues, Steps};
use crate::ir::{ArrayId, ExprId, ExprKind, Kernel};

type Verdict = Result<(), Box<Conflict>>;

/// One for each such array and each loop whose iterations may run side by side.
#[derive(Default)]
pub(super) struct Races<'a>(Vec<Watcher<'a>>);

struct Watcher<'a> {
    kernel: &'a Kernel,
    values: LaunchValues<'a>,
    doubt: Doubt,
    /// In ascending order, those inside the loop.
    accesses: Vec<ExprId>,
    /// The number of its first iteration.
    first: u64,
    watch: Watch,
}

impl Watcher<'_> {
    fn refuse(&self, sides: Collision) -> Box<Conflict> {
        let uses = sides.map(|side| (self.accesses[side.access], self.first + side.iteration));
        let conflict = self.watch.conflict(self.kernel, &self.values, self.doubt, uses, true);
        conflict.despite_vouching(&self.kernel[self.doubt.array].name)
    }
}

/// A loop is named by its expression, and the parallel loops by `None`.
impl<'a> Races<'a> {
    pub fn new(&Interpreter { kernel, values, ref iterations, .. }: &Interpreter<'a>) -> Races<'a> {
        let has_lanes = |id: &ExprId| matches!(kernel[*id].kind, ExprKind::For { lanes: Some(_), .. });
        let mut watchers = Vec::new();
        for vector_loop in kernel.descendants(kernel.body).into_iter().filter(has_lanes).map(Some).chain([None]) {
            for array in kernel.shared_arrays().filter(|array| kernel[*array].trusted && kernel[*array].written) {
                let mut accesses = kernel.descendants(vector_loop.unwrap_or(kernel.body));
                accesses.retain(|id| kernel.accessed(*id).is_some_and(|(element, _)| element.array == array));
                accesses.sort();
                let (watch, doubt) = (Watch::new(kernel, &accesses, &values, array), Doubt { array, vector_loop });
                let first = if vector_loop.is_none() { iterations.start } else { 0 };
                watchers.push(Watcher { kernel, values, doubt, accesses, first, watch });
            }
        }
        Races(watchers)
    }

    fn of(&mut self, which: Option<ExprId>) -> impl Iterator<Item = &mut Watcher<'a>> {
        self.0.iter_mut().filter(move |watcher| watcher.doubt.vector_loop == which)
    }

    pub fn start_run(&mut self, inner: ExprId, steps: Steps) {
        for Watcher { watch, .. } in self.of(Some(inner)) {
            watch.steps = steps;
            watch.shadow.start_run();
        }
    }

    pub fn next_iteration(&mut self, which: Option<ExprId>) {
        self.of(which).for_each(|watcher| watcher.watch.shadow.next_iteration());
    }

    pub fn record(&mut self, access: ExprId, array: ArrayId, address: [usize; 3], kind: Use) -> Verdict {
        for watcher in self.0.iter_mut().filter(|watcher| watcher.doubt.array == array) {
            if let Some((at, place)) = watcher.accesses.binary_search(&access).ok().zip(watcher.watch.place(address)) {
                watcher.watch.shadow.touch(place, kind, at).map_err(|sides| watcher.refuse(sides))?;
            }
        }
        Ok(())
    }

    /// The loop has ended.
    pub fn settle(&mut self, which: Option<ExprId>) -> Verdict {
        self.of(which).try_for_each(|watcher| watcher.watch.shadow.settle().map_err(|sides| watcher.refuse(sides)))
    }
}
