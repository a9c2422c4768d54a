//! Finds the sequential loops in which each thread reads along a row or a column of its own. `lookahead.cuh` is the
//! other half.
//!
//! Left alone, a thread has few loads in flight, and along rows each takes a warp 32 times as long as one that its lanes
//! share. So the thread loads a whole stretch, of a row 16 bytes at a time, while it works on the stretch before. The
//! turns keep their order.

use super::sweeps::in_every_turn;
use super::{Variant, checks, spreading, staging};
use crate::TracedKernel;
use crate::footprint::{Course, Workload};
use crate::ir::{ExprId, ExprKind, Place, Storage};
use std::collections::HashMap;

/// A shorter loop needs its registers more for other threads than for stretches.
const LEAST_TURNS: u64 = 32;
/// So many columns have enough loads in flight as they are.
const AMPLE_COLUMNS: u64 = 1 << 17;
/// A block may be less than a warp, whose loads then take less time and are spread over more multiprocessors.
pub(super) const LEAST_THREADS: u64 = 8;
/// In expressions. The body is unrolled over a stretch.
const MAX_SIZE: usize = 160;
/// Each takes registers for two stretches.
const MAX_READS: usize = 4;

pub(super) struct Reads {
    /// That of the first element.
    pub course: Course,
    pub elements: Vec<ExprId>,
    /// The `let`s of the body that their subscripts may use, which have no effects.
    pub lets: Vec<ExprId>,
}

pub(super) fn find(kernel: &TracedKernel) -> HashMap<ExprId, Reads> {
    let ir = &kernel.ir;
    let reads = |id| Some((id, Reads::of(kernel, id)?));
    let mut found = HashMap::from_iter(ir.descendants(ir.body).into_iter().filter_map(reads));
    let cooperates = || !spreading::loops(ir, Variant::Proved).is_empty() || !staging::find(kernel).is_empty();
    if !found.is_empty() && cooperates() {
        found.clear();
    }
    found
}

/// Whether a launch gains by reading ahead in one of these loops.
pub(super) fn pays(loops: &[(ExprId, Course)], workload: &Workload) -> bool {
    loops.iter().any(|(inner, course)| {
        workload.longest(&[*inner]) >= LEAST_TURNS && (*course == Course::Row || workload.iterations < AMPLE_COLUMNS)
    })
}

impl Reads {
    fn of(TracedKernel { ir, accesses, .. }: &TracedKernel, inner: ExprId) -> Option<Reads> {
        let ExprKind::For { range, body, variable, .. } = &ir[inner].kind else { return None };
        let certain = in_every_turn(ir, *body, MAX_SIZE);
        if certain.is_empty() || !range.adaptors.is_empty() || ir[*variable].assigned {
            return None;
        }
        let (mut changing, mut lets, mut elements) =
            (&ir.declared(*body) | &ir.assigned(*body), Vec::new(), Vec::new());
        for id in certain {
            let is_steady = |root| ir.depends_only_on(root, |variable| !changing.contains(&variable));
            match &ir[id].kind {
                ExprKind::Let(variable, Some(value)) if !ir[*variable].assigned && is_steady(*value) => {
                    changing.remove(variable);
                    lets.push(id);
                }
                ExprKind::Read(Place::Element(element)) if is_steady(element.index) => {
                    let array = &ir[element.array];
                    let is_plain = matches!(array.storage, Storage::Device { .. }) && element.field.is_none();
                    let suits = is_plain && !array.written && array.element_bytes <= size_of::<u64>();
                    elements.extend(accesses.course(ir, inner, id).filter(|_| suits).map(|course| (course, id)));
                }
                _ => {}
            }
        }
        elements.sort();
        let (course, _) = *elements.first()?;
        // The turns after a fault do not happen, so their elements may have no memory.
        let is_whole = || !checks::can_fault(ir, &accesses.provable_checks().collect(), *body);
        (course != Course::Other && elements.len() <= MAX_READS && is_whole()).then(|| Reads {
            course,
            elements: elements.into_iter().map(|(_, id)| id).collect(),
            lets,
        })
    }
}
