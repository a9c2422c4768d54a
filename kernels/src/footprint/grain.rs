//! Tells which way an inner loop goes through memory, compared with the iterations around it.

use super::affine::{CounterId, Polynomial};
use super::{Access, Accesses};
use crate::ir::{ExprId, Kernel};

/// How far one step of a loop moves an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    Still,
    /// To the next element or the one before.
    Near,
    Far,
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

    /// If each turn of the loop `inner` reads the element after the last turn's, in a launch that is in bounds, gives the
    /// read's pace from one iteration to the next.
    pub(crate) fn steps_along(&self, kernel: &Kernel, inner: ExprId, read: ExprId) -> Option<Pace> {
        let (_, counter) = self.inner_loops.iter().find(|(id, _)| *id == inner)?;
        let access = self.list.iter().find(|access| access.expr == read)?;
        // Counters are in the order of the code, so a later one may change from turn to turn.
        let is_last = access.index.form.slopes.keys().all(|other| other <= counter);
        let advances = access.index.form.slopes.get(counter) == Some(&Polynomial::constant(1));
        (is_last && advances && self.is_exact(&access.index)).then(|| access.pace(kernel.loops.len() - 1))
    }
}
