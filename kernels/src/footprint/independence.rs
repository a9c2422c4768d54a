//! Compares the accesses to one array, pair by pair.

use super::VectorLoop;
use super::collision::{self, Outcome};
use super::placement::Placed;
use crate::ir::ExprId;
use std::collections::BTreeSet;

pub(super) enum Verdict {
    Independent,
    Unproved,
    /// A write and another access, with the parallel counters of the iterations that make them.
    Collide([ExprId; 2], [Vec<i128>; 2]),
}

/// The pairs, with a write first, that two iterations may not make to one place.
fn pairs<'a>(placed: impl Iterator<Item = &'a Placed<'a>>) -> impl Iterator<Item = [&'a Placed<'a>; 2]> {
    // Inlined routines repeat the same access many times over.
    let mut seen = BTreeSet::new();
    let mut distinct: Vec<_> =
        placed.filter(|each| seen.insert((&each.addresses, each.access.writes, each.access.atomic))).collect();
    distinct.sort_by_key(|each| !each.access.writes);
    let (count, writes) = (distinct.len(), distinct.partition_point(|each| each.access.writes));
    (0..writes)
        .flat_map(move |first| (first..count).map(move |second| [first, second]))
        .map(move |pair| pair.map(|at| distinct[at]))
        .filter(|[write, other]| write.access.excludes(other.access))
}

/// For the iterations of the parallel loops, of which there are `depth`.
pub(super) fn of_iterations(placed: &[Placed], depth: usize) -> Verdict {
    let mut verdict = Verdict::Independent;
    for pair in pairs(placed.iter()) {
        let lattices = pair.map(|side| side.addresses.as_ref()?.lattice(&(0..depth)));
        let exact = pair.iter().all(|side| side.addresses.as_ref().is_some_and(|addresses| addresses.exact));
        match if let [Some(write), Some(other)] = &lattices { Some(collision::find(write, other)) } else { None } {
            Some(Outcome::Disjoint) => {}
            Some(Outcome::Collide(counters)) if exact => {
                return Verdict::Collide(pair.map(|side| side.access.expr), counters);
            }
            _ => verdict = Verdict::Unproved,
        }
    }
    verdict
}

/// Whether the iterations of any one run of `inner` are proved independent.
pub(super) fn of_lanes(placed: &[Placed], inner: &VectorLoop) -> bool {
    let are_disjoint = |[write, other]: [&Placed; 2]| {
        let counter = inner.counter?;
        let sides = write.addresses.as_ref()?.sharing(other.addresses.as_ref()?, counter);
        let [write, other] = sides.map(|side| side.lattice(&(counter..counter + 1)));
        Some(collision::find(&write?, &other?) == Outcome::Disjoint)
    };
    pairs(placed.iter().filter(|each| inner.accesses.contains(&each.position)))
        .all(|pair| are_disjoint(pair) == Some(true))
}
