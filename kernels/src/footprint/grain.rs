//! Tells which way an inner loop goes through memory, compared with the iterations around it.

use super::affine::{CounterId, Polynomial};
use super::{Access, Accesses};
use crate::ir::{ExprId, Kernel};
use std::collections::HashSet;

/// The most elements of a record that a processor's vectors can be cheaply picked from, as those of a position.
const SMALL_RECORD: i128 = 4;

/// How far one step of a loop moves an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pace {
    Still,
    /// To the next element or the one before.
    Near,
    Far,
}

/// Where a read goes from one turn of an inner loop to the next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Course {
    /// To the next element, far from the next iteration's.
    Row,
    /// Far, with the next iteration's beside it.
    Column,
    Other,
}

impl Access {
    pub(super) fn pace(&self, counter: CounterId) -> Pace {
        match self.index.form.slopes.get(&counter) {
            None => Pace::Still,
            Some(slope) if [1, -1].map(Polynomial::constant).contains(slope) => Pace::Near,
            Some(_) => Pace::Far,
        }
    }
}

impl Accesses {
    /// Whether the vector loops go down columns, so that it is neighbouring iterations that share sectors.
    pub(crate) fn go_down_columns(&self, kernel: &Kernel) -> bool {
        let paces = self.vector_loops.iter().flat_map(|inner| {
            let shared = self.list[inner.accesses.clone()].iter().filter(|each| kernel[each.array].storage.is_shared());
            shared.filter_map(|access| Some([inner.counter?, kernel.loops.len() - 1].map(|own| access.pace(own))))
        });
        let has = |wanted| paces.clone().any(|paces| paces == wanted);
        has([Pace::Far, Pace::Near]) && !has([Pace::Near, Pace::Far])
    }

    /// Whether each access among these expressions of the loop `inner` is at or beside that of the iteration before.
    pub(crate) fn go_side_by_side(&self, kernel: &Kernel, inner: ExprId, exprs: &[ExprId]) -> bool {
        let (exprs, parallel) = (HashSet::<_>::from_iter(exprs), kernel.loops.len() - 1);
        let is_in_own_record = |access: &Access| {
            let step = access.index.form.slopes.get(&parallel).and_then(Polynomial::as_constant);
            step.is_some_and(|step| step.abs() <= SMALL_RECORD) && self.stands_still(inner, access.expr)
        };
        let mut inside =
            self.list.iter().filter(|each| exprs.contains(&each.expr) && kernel[each.array].storage.is_shared());
        inside.all(|access| {
            self.is_exact(&access.index) && (access.pace(parallel) != Pace::Far || is_in_own_record(access))
        })
    }

    /// Whether every turn of the loop `inner` makes this access at the same element.
    pub(crate) fn stands_still(&self, inner: ExprId, access: ExprId) -> bool {
        let found =
            self.inner_loops.iter().find(|(id, _)| *id == inner).zip(self.list.iter().find(|each| each.expr == access));
        found.is_some_and(|((_, counter), access)| access.pace(*counter) == Pace::Still)
    }

    /// The way that a read in the loop `inner` goes, in a launch that is in bounds.
    pub(crate) fn course(&self, kernel: &Kernel, inner: ExprId, read: ExprId) -> Option<Course> {
        let (_, counter) = self.inner_loops.iter().find(|(id, _)| *id == inner)?;
        let access = self.list.iter().find(|access| access.expr == read)?;
        // Counters are in the order of the code, so a later one may change from turn to turn.
        let is_followed = access.index.form.slopes.keys().all(|other| other <= counter) && self.is_exact(&access.index);
        let advances = access.index.form.slopes.get(counter) == Some(&Polynomial::constant(1));
        is_followed.then(|| match [*counter, kernel.loops.len() - 1].map(|own| access.pace(own)) {
            [Pace::Still, _] => None,
            [_, Pace::Far] if advances => Some(Course::Row),
            [Pace::Far, Pace::Near] => Some(Course::Column),
            _ => Some(Course::Other),
        })?
    }
}
