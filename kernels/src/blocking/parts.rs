//! Takes apart a launch that writes in several places, as one that sets two opposite walls does.

use super::grid::{Placement, Region, Traced};
use super::stencil::prune;
use crate::footprint::Walk;
use crate::ir::{ExprId, ExprKind};

/// A launch, or some of its work, that writes one point in each iteration.
pub(super) type Part = (Traced, Placement);

/// `place` anchors a launch at its first write.
pub(super) fn split(mut launch: Traced, mut place: impl FnMut(&Traced) -> Option<Placement>) -> Option<Vec<Part>> {
    let mut parts = Vec::new();
    loop {
        let placement = place(&launch)?;
        let writes = launch.walks.iter().filter(|walk| walk.writes).map(|walk| walk.expr);
        let (here, elsewhere): (Vec<_>, Vec<_>) = writes.partition(|write| placement.offsets.contains_key(write));
        if elsewhere.is_empty() {
            parts.push((launch, placement));
            return Some(parts);
        }
        parts.push((launch.without(&elsewhere), placement));
        launch = launch.without(&here);
    }
}

/// Whether no part touches what another writes, so that they may run one after the other.
pub(super) fn are_independent(parts: &[Part], regions: &[Region]) -> bool {
    let touched = |(traced, placement): &Part, walk: &Walk| {
        let offset = placement.offsets.get(&walk.expr);
        (traced.slot(walk.array), offset.map(|offset| regions[placement.region].moved(*offset)))
    };
    let walks =
        || parts.iter().enumerate().flat_map(|(at, part)| part.0.walks.iter().map(move |walk| (at, part, walk)));
    walks().filter(|(_, _, walk)| walk.writes).all(|(writer, part, write)| {
        let (slot, written) = touched(part, write);
        let others = walks().filter(|(at, ..)| *at != writer).map(|(_, part, walk)| touched(part, walk));
        others
            .filter(|(other, _)| *other == slot)
            .all(|(_, region)| written.zip(region).is_some_and(|(written, region)| !written.meets(&region)))
    })
}

impl Traced {
    /// Leaves out these writes, and the reads that only they needed.
    fn without(&self, writes: &[ExprId]) -> Traced {
        let mut rest = self.clone();
        for write in writes {
            rest.kernel.exprs[write.0].kind = ExprKind::Block { statements: Vec::new(), value: None };
        }
        prune(&mut rest.kernel);
        let left = rest.kernel.descendants(rest.kernel.body);
        rest.walks.retain(|walk| left.contains(&walk.expr) && !writes.contains(&walk.expr));
        rest
    }
}
