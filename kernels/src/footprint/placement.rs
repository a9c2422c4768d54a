//! An access with one launch's values filled in.

use super::Access;
use super::affine::CounterId;
use super::collision::{Axis, Lattice};
use super::domain::{Evaluator, Interval, Linear};
use std::ops::Range;

/// An access that may run, cut down to the part that passes its checks.
pub(super) struct Placed<'a> {
    pub access: &'a Access,
    /// Its position among the kernel's accesses.
    pub position: usize,
    pub elements: Range<usize>,
    /// `None` where algebra loses track, as when a subscript wraps around.
    pub addresses: Option<Addresses>,
}

/// The places `offset + Σ slope * counter`, in bytes, or in elements if those are primitives.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Addresses {
    offset: i128,
    /// Those with a slope, and those of the parallel and vector loops around the access.
    terms: Vec<Term>,
    /// The access is made only where each of these sums of a constant and some counters is even.
    even: Vec<(i128, Vec<CounterId>)>,
    /// The access is made for every combination of the counters.
    pub exact: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    counter: CounterId,
    slope: i128,
    values: Interval,
}

/// `None` if the access never runs. `len` is its array's.
pub(super) fn place<'a>(evaluator: &Evaluator<'a>, position: usize, len: usize) -> Option<Placed<'a>> {
    let (kernel, accesses) = (&evaluator.kernel.ir, &evaluator.kernel.accesses);
    let access = &accesses.list[position];
    let domain = evaluator.guarded(evaluator.domains[access.scope].clone()?, &access.index.guards)?;
    let domain = evaluator.guarded(domain, &access.part.guards)?;
    let Some((index, range)) = evaluator.subscript(&access.index, &domain) else {
        return Some(Placed { access, position, elements: 0..len, addresses: None });
    };
    let elements = range.low.clamp(0, len as i128) as usize..(range.high + 1).clamp(0, len as i128) as usize;
    let addresses = || {
        let array = &kernel[access.array];
        let scale = if array.scalar.is_some() { 1 } else { array.element_bytes as i128 };
        let flat = index.scaled_plus(scale, &evaluator.subscript(&access.part, &domain)?.0)?;
        domain.range(&flat).filter(Interval::is_moderate)?;
        let is_parallel = |counter| {
            counter < kernel.loops.len() || accesses.vector_loops.iter().any(|inner| inner.counter == Some(counter))
        };
        let terms = flat.slopes.iter().zip(&domain.counters).enumerate().filter_map(|(counter, (&slope, values))| {
            Some(Term { counter, slope, values: (*values)? }).filter(|_| slope != 0 || is_parallel(counter))
        });
        // A box that sticks out of the array holds iterations that fault first.
        let exact = domain.exact && range.low >= 0 && range.high < len as i128;
        let odd_terms = |sum: &Linear| sum.terms().filter(|term| term.1 % 2 != 0).map(|term| term.0).collect();
        let even = domain.even.iter().map(|sum| (sum.offset & 1, odd_terms(sum))).collect();
        Some(Addresses { offset: flat.offset, terms: terms.collect(), even, exact })
    };
    Some(Placed { access, position, elements, addresses: addresses() })
}

impl Addresses {
    /// With the counters in `parallel` telling iterations apart. `None` if the range of one of them is unknown.
    pub fn lattice(&self, parallel: &Range<CounterId>) -> Option<Lattice> {
        let mut lattice = Lattice { base: self.offset, parallel: Vec::new(), sequential: Vec::new() };
        for &Term { counter, slope, values: Interval { low, high } } in &self.terms {
            lattice.base = lattice.base.checked_add(slope.checked_mul(low)?)?;
            let axis = Axis { slope: if low == high { 0 } else { slope }, origin: low, last: high.checked_sub(low)? };
            if parallel.contains(&counter) { &mut lattice.parallel } else { &mut lattice.sequential }.push(axis);
        }
        (lattice.parallel.len() == parallel.len()).then_some(lattice)
    }

    /// The counters whose parities matter.
    pub fn coloured(&self) -> impl Iterator<Item = CounterId> {
        self.even.iter().flat_map(|(_, counters)| counters).copied()
    }

    /// The part where each counter has the parity, if any, that is given; such counters are then halved. `None` if
    /// there is none.
    pub fn of_colour(&self, parity: impl Fn(CounterId) -> Option<i128>) -> Option<Addresses> {
        let is_even = |(offset, counters): &(i128, Vec<_>)| {
            (offset + counters.iter().filter_map(|counter| parity(*counter)).sum::<i128>()) % 2 == 0
        };
        let mut part = self.even.iter().all(is_even).then(|| self.clone())?;
        for term in &mut part.terms {
            let Some(parity) = parity(term.counter) else { continue };
            let values = Interval { low: (term.values.low - parity + 1) >> 1, high: (term.values.high - parity) >> 1 };
            part.offset += term.slope * parity;
            *term = (values.low <= values.high).then_some(Term { slope: 2 * term.slope, values, ..*term })?;
        }
        Some(part)
    }

    /// Both sides, for iterations that agree on all counters before `first`. Only the first then has terms in those.
    pub fn sharing(&self, other: &Addresses, first: CounterId) -> [Addresses; 2] {
        let (mut own, mut other) = (self.clone(), other.clone());
        for shared in other.terms.extract_if(.., |term| term.counter < first) {
            match own.terms.iter_mut().find(|term| term.counter == shared.counter) {
                Some(term) => term.slope -= shared.slope,
                None => own.terms.push(Term { slope: -shared.slope, ..shared }),
            }
        }
        [own, other]
    }
}
