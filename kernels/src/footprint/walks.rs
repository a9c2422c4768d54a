//! How each access moves through its array as the parallel loops advance.

use super::domain::Evaluator;
use super::placement::place;
use super::{Axis, LaunchValues, TracedKernel};
use crate::ir::{ArrayId, ExprId};

/// An access to a shared array that some iteration may make.
pub(crate) struct Walk {
    pub array: ArrayId,
    pub expr: ExprId,
    pub writes: bool,
    /// `None` unless the element follows from the parallel loops alone.
    pub path: Option<Path>,
}

/// The elements `first + Σ slope * t`, over a box that holds every iteration that makes the access.
pub(crate) struct Path {
    pub first: i128,
    /// One for each parallel loop.
    pub axes: Vec<Axis>,
}

pub(crate) fn walks(kernel: &TracedKernel, values: &LaunchValues) -> Vec<Walk> {
    let evaluator = Evaluator::new(kernel, values);
    let shared =
        kernel.accesses.list.iter().enumerate().filter(|(_, access)| kernel.ir[access.array].storage.is_shared());
    let walks = shared.filter_map(|(at, access)| {
        let placed = place(&evaluator, at, values.len(&kernel.ir, access.array))?;
        let lattice = placed.addresses.and_then(|addresses| addresses.lattice(&(0..values.loops.len())));
        let lattice = lattice.filter(|lattice| lattice.sequential.iter().all(|axis| axis.slope == 0));
        let path = lattice.map(|lattice| Path { first: lattice.base, axes: lattice.parallel });
        Some(Walk { array: access.array, expr: access.expr, writes: access.writes, path })
    });
    walks.collect()
}
