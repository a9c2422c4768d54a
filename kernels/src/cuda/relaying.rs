//! Shares the work of sequential loops whose turns must keep their order. `relays.cuh` is the other half.
//!
//! Most of such a turn, like the loads and the product in `sum += a[k] * x[k]`, needs nothing from the turn before. Many
//! *makers* work out those *terms* side by side. One *taker* runs the rest of the iteration, which is *bound* to it.

mod division;

use super::spreading;
use super::tiling::WARP;
use crate::footprint::{Course, Workload};
use crate::{TracedKernel, tally};
pub(super) use division::{Division, Relayed};

/// Fewer do not pay for starting a block.
const LEAST_TURNS: u64 = 256;
/// A taker that does no more in a turn keeps up with the memory.
const LIGHT_WEIGHT: u64 = 6;
/// So few leave most of the device idle unless each has more makers.
const FEW_ITERATIONS: u64 = 2048;

/// How a block is made up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Crew {
    pub iterations: u32,
    /// For each.
    pub makers: u32,
    pub goes_down_columns: bool,
}

impl Crew {
    pub fn threads(self) -> u32 {
        self.iterations * self.makers + WARP as u32
    }
}

pub(super) struct Relay {
    pub division: Division,
    course: Course,
    /// Beyond this, a thread for each iteration does as well.
    most_iterations: u64,
}

impl Relay {
    pub fn of(kernel @ TracedKernel { ir, accesses, .. }: &TracedKernel) -> Option<Relay> {
        let is_marked = ir.contains(ir.body, &|kind| spreading::marking(kind).is_some());
        if is_marked || !ir.reductions.is_empty() || !tally::find(ir).is_empty() {
            return None;
        }
        let division = Division::of(kernel)?;
        let Division { loops, made, .. } = &division;
        let inside = |relayed: &Relayed| {
            let inner = relayed.at;
            let terms = relayed.terms.iter().map(|(term, _)| *term);
            let roots = ir.descendants(inner).into_iter().filter(|id| made.contains(id)).chain(terms);
            Vec::from_iter(roots.flat_map(|root| ir.descendants(root)).map(|id| (inner, id)))
        };
        let reads = loops.iter().flat_map(inside).filter_map(|(inner, id)| {
            let (_, ty) = ir.accessed(id)?;
            Some((accesses.course(ir, inner, id)?, ty.bytes()))
        });
        let (course, bytes) = reads.min().unwrap_or((Course::Other, 0));
        let most_iterations = match course {
            _ if loops.iter().any(|relayed| relayed.taking > LIGHT_WEIGHT) => 1 << 12,
            // A maker loads one element at a time.
            Course::Row if bytes >= size_of::<f32>() => u64::MAX,
            // The rows of a nest mostly share their columns, which a warp then finds in its cache.
            Course::Column if ir.loops.len() > 1 => 1 << 13,
            _ => 1 << 15,
        };
        Some(Relay { division, course, most_iterations })
    }

    pub fn pays(&self, workload: &Workload) -> bool {
        // Threads that are many anyway lose more by a short loop.
        let least = if workload.iterations > 1 << 14 { 2 * LEAST_TURNS } else { LEAST_TURNS };
        workload.iterations <= self.most_iterations && self.longest(workload) >= least
    }

    /// Whether a launch has work for a thin crew, which has fewer iterations and more makers for each.
    pub fn is_thin(&self, workload: &Workload) -> bool {
        workload.iterations <= FEW_ITERATIONS && self.longest(workload) >= 16 * LEAST_TURNS
    }

    fn longest(&self, workload: &Workload) -> u64 {
        self.division.loops.iter().map(|relayed| workload.longest(&[relayed.at])).max().unwrap_or(0)
    }

    pub fn crew(&self, is_thin: bool) -> Crew {
        let goes_down_columns = self.course == Course::Column;
        // Neighbouring columns must fill a sector.
        let (iterations, makers) = match (goes_down_columns, is_thin) {
            (false, false) => (8, 32),
            (false, true) => (2, 128),
            (true, false) => (16, 32),
            (true, true) => (8, 64),
        };
        Crew { iterations, makers, goes_down_columns }
    }
}
