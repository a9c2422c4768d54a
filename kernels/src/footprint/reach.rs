//! Which bytes of each row or record a launch can touch.

use super::placement::Placed;
use crate::ir::Kernel;
use std::ops::Range;
use std::sync::Arc;

/// Holds every byte of one array that a launch touches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reach(Arc<[Trail]>);

/// `width` bytes at each `first + Σ stride * t`, for `t` in `0..=last`.
#[derive(Debug, PartialEq, Eq)]
struct Trail {
    first: i128,
    width: i128,
    /// Each stride, with its `last`.
    steps: Vec<[i128; 2]>,
}

impl Trail {
    fn of(kernel: &Kernel, placed: &Placed) -> Option<Trail> {
        let ((element, ty), array) = (kernel.accessed(placed.access.expr)?, &kernel[placed.access.array]);
        let inside = element.field.map_or(Some(0), |field| kernel.constant(field.inside))?;
        let lattice = placed.addresses.as_ref()?.lattice(&(0..0))?;
        let scale = if array.scalar.is_some() { array.element_bytes as i128 } else { 1 };
        let least = lattice.base + lattice.sequential.iter().map(|axis| axis.slope.min(0) * axis.last).sum::<i128>();
        let steps = lattice.sequential.iter().filter(|axis| axis.slope != 0);
        Some(Trail {
            first: least * scale + inside as i128,
            width: ty.bytes() as i128,
            steps: steps.map(|axis| [axis.slope.abs() * scale, axis.last]).collect(),
        })
    }
}

impl Reach {
    pub(super) fn of(kernel: &Kernel, placed: &[Placed]) -> Option<Reach> {
        placed.iter().map(|placed| Trail::of(kernel, placed)).collect::<Option<_>>().map(Reach)
    }

    /// It holds no more bytes than this.
    pub fn most_bytes(&self) -> usize {
        let bytes =
            |trail: &Trail| trail.steps.iter().fold(trail.width, |bytes, [_, last]| bytes.saturating_mul(last + 1));
        self.0.iter().map(bytes).fold(0, i128::saturating_add).try_into().unwrap_or(usize::MAX)
    }

    /// The distances at which it repeats.
    pub fn strides(&self) -> impl Iterator<Item = usize> {
        self.0.iter().take(1).flat_map(|trail| &trail.steps).filter_map(|[stride, _]| (*stride).try_into().ok())
    }

    /// Where it lies within each `period` bytes, if the array starts at `offset`. `None` if it crosses their ends.
    pub fn teeth(&self, offset: usize, period: usize) -> Option<Range<usize>> {
        let period = period as i128;
        self.0.iter().try_fold(0..0, |teeth, Trail { first, width, steps }| {
            let start = (first + offset as i128).rem_euclid(period);
            let within = steps.iter().filter(|[stride, _]| stride % period != 0).map(|[stride, last]| stride * last);
            let end = start + width + within.sum::<i128>();
            (end <= period).then(|| super::hull(&teeth, &(start as usize..end as usize)))
        })
    }
}
