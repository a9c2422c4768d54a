//! Tells when the CPU gains by taking neighbouring iterations through their inner loop together, a turn at a time.

use crate::TracedKernel;
use crate::footprint::{Course, Footprints};
use crate::ir::{ExprId, ExprKind, Place};

/// Fewer do not pay for setting the iterations' variables aside.
const LEAST_TURNS: u64 = 16;

#[derive(Clone, Copy, Debug)]
pub struct Jam {
    inner: ExprId,
    pub formation: Formation,
}

/// How the iterations go together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Formation {
    /// They only hide the time for which each addition waits for the last.
    Few,
    /// Neighbouring iterations use neighbouring elements, so they can be vectorised.
    Many,
    /// Likewise, and no store moves from turn to turn, so four turns at a time can be too.
    ManyInFours,
}

impl Jam {
    pub fn of(TracedKernel { ir, accesses, .. }: &TracedKernel) -> Option<Jam> {
        let mut long_loops = ir.in_sequence(ir.body).into_iter().filter(|id| ir.is_long_loop(*id));
        let inner = long_loops.next().filter(|_| long_loops.next().is_none())?;
        let (own, all) = (ir.declared(inner), ir.descendants(inner));
        // The compiler vectorises any other along its turns.
        let carries_a_float = all.iter().any(|id| match &ir[*id].kind {
            ExprKind::Assign { place: Place::Variable(variable), .. } => {
                ir[*variable].ty.is_float() && !own.contains(variable)
            }
            ExprKind::Assign { value, .. } => ir.type_of(*value).is_float() && accesses.stands_still(inner, *id),
            _ => false,
        });
        let is_wide = accesses.go_side_by_side(ir, inner, &all);
        let has_columns = || all.iter().any(|id| accesses.course(ir, inner, *id) == Some(Course::Column));
        let moves = |id: &ExprId| {
            matches!(&ir[*id].kind, ExprKind::Assign { place: Place::Element(element), .. }
                if ir[element.array].storage.is_shared() && !accesses.stands_still(inner, *id))
        };
        let formation = match is_wide {
            false => Formation::Few,
            true if all.iter().any(moves) => Formation::Many,
            true => Formation::ManyInFours,
        };
        (carries_a_float || (is_wide && has_columns())).then_some(Jam { inner, formation })
    }

    /// The length of the inner loop, if the launch is in bounds and would gain.
    pub fn turns(self, footprints: &Footprints) -> Option<u64> {
        Some(footprints.workload.as_ref()?.longest(&[self.inner])).filter(|turns| *turns >= LEAST_TURNS)
    }
}
