//! Keeps the element that a reduction goes into from every other use, in the cases that are no collision.
//!
//! The element changes only after the last iteration, so running them in order does not mend such a use.

use super::domain::Evaluator;
use super::placement::place;
use super::{LaunchValues, TracedKernel};
use crate::conflict::Conflict;

pub fn check_targets(traced: &TracedKernel, values: &LaunchValues, in_order: bool) -> Result<(), Box<Conflict>> {
    let kernel = &traced.ir;
    let targets = || {
        let all = kernel.reductions.iter().filter_map(|reduction| reduction.target);
        all.map(|(array, index)| (array, values.usize(kernel, index)))
    };
    for (array, at) in targets() {
        let uses = if in_order || values.loops.iter().all(|steps| steps.count <= 1) {
            let (evaluator, len) = (Evaluator::new(traced, values), values.len(kernel, array));
            let own = traced.accesses.list.iter().enumerate().filter(|(_, access)| access.array == array);
            let placed = own.filter_map(|(position, _)| place(&evaluator, position, len));
            placed.filter(|placed| placed.elements.contains(&at)).count()
        } else {
            targets().filter(|other| *other == (array, at)).count()
        };
        if uses > 1 {
            return Err(Conflict::shared_target(kernel, &kernel[array].name, at));
        }
    }
    Ok(())
}
