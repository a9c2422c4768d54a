//! Compares the accesses to one array, pair by pair.

use super::affine::CounterId;
use super::collision::{self, Axis, Outcome};
use super::placement::{Addresses, Placed};
use crate::ir::ExprId;
use std::collections::BTreeSet;
use std::ops::Range;

/// Enough for a chessboard in four dimensions.
const MAX_COLOURED: usize = 4;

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

/// Compares iterations that differ in the `parallel` counters, or else in colour, and agree on all counters before.
fn compare([write, other]: [&Addresses; 2], parallel: &Range<CounterId>, colours: [usize; 2]) -> Outcome {
    let [Some(mut write), Some(mut other)] = write.sharing(other, parallel.start).map(|side| side.lattice(parallel))
    else {
        return Outcome::Undecided;
    };
    for (lattice, colour) in [&mut write, &mut other].into_iter().zip(colours) {
        lattice.parallel.push(Axis { slope: 0, origin: colour as i128, last: 0 });
    }
    collision::find(&write, &other)
}

/// Whether accesses are kept apart by parity: tries each way in which the counters concerned can be odd or even.
fn differ_in_colour(sides: [&Addresses; 2], parallel: &Range<CounterId>) -> bool {
    let counters = Vec::from_iter(sides.iter().flat_map(|side| side.coloured()).collect::<BTreeSet<_>>());
    if !(1..=MAX_COLOURED).contains(&counters.len()) {
        return false;
    }
    // A colour has a bit for each counter, so the lowest are those that both sides share.
    let before = |end: CounterId| (1 << counters.partition_point(|counter| *counter < end)) - 1;
    let [firsts, seconds] = sides.map(|side| {
        let parity = |colour: usize, counter| Some((colour >> counters.binary_search(&counter).ok()?) as i128 & 1);
        let part = |colour| Some((colour, side.of_colour(|counter| parity(colour, counter))?));
        Vec::from_iter((0..1 << counters.len()).filter_map(part))
    });
    firsts.iter().all(|(own, first)| {
        seconds.iter().filter(|(other, _)| (own ^ other) & before(parallel.start) == 0).all(|(other, second)| {
            compare([first, second], parallel, [own, other].map(|colour| colour & before(parallel.end)))
                == Outcome::Disjoint
        })
    })
}

/// For iterations that differ in the `parallel` counters, and agree on all those before.
pub(super) fn judge<'a>(placed: impl Iterator<Item = &'a Placed<'a>>, parallel: Option<Range<CounterId>>) -> Verdict {
    let mut verdict = Verdict::Independent;
    for pair in pairs(placed) {
        let ([Some(write), Some(other)], Some(parallel)) = (pair.map(|side| side.addresses.as_ref()), &parallel) else {
            verdict = Verdict::Unproved;
            continue;
        };
        match compare([write, other], parallel, [0; 2]) {
            Outcome::Disjoint => {}
            Outcome::Collide(counters) if write.exact && other.exact => {
                return Verdict::Collide(pair.map(|side| side.access.expr), counters);
            }
            _ if differ_in_colour([write, other], parallel) => {}
            _ => verdict = Verdict::Unproved,
        }
    }
    verdict
}
