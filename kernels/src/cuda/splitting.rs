//! Shares one iteration's reduction among groups in several blocks, where iterations alone would not fill the GPU.
//! `splits.cuh` is the other half.
//!
//! Each group is a *part*. It runs the code before the loop, and its own turns. The last to finish goes on alone.

use super::partial::is_ranked;
use super::tiling::WARP;
use super::{Variant, spreading};
use crate::footprint::Workload;
use crate::ir::{ExprId, Kernel, Lanes};
use crate::{TracedKernel, collapsing, tally};

/// The threads of a launch with several parts for each iteration. Mirrors `acc::MAX_PARTS`.
pub(super) const MAX_THREADS: u64 = 1 << 17;
/// The room for one part's results.
pub(super) const PART_BYTES: usize = 32;
/// A lane does enough to pay for passing its result on.
const LEAST_TURNS: u64 = 32;
/// With fewer warps than this for a row, one block does as well.
const LEAST_WARPS: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Split {
    /// The vector loop.
    inner: ExprId,
    /// Of each part: a warp along a row, and one thread down a column, whose neighbours have the next columns.
    pub lanes: u32,
}

impl Split {
    pub fn of(TracedKernel { ir, accesses, .. }: &TracedKernel) -> Option<Split> {
        let (spread, statements) = (spreading::loops(ir, Variant::Split), collapsing::flattened(ir, ir.body));
        let at = statements.iter().position(|statement| spread.contains(statement))?;
        let suits = spread.len() == 1
            && spreading::can_regroup(ir)
            && tally::find(ir).is_empty()
            && fits(ir, spreading::marking(&ir[statements[at]].kind)?)
            && !statements[..=at].iter().any(|statement| ir.writes_shared(*statement));
        let lanes = if accesses.go_down_columns(ir) { 1 } else { WARP as u32 };
        (suits && (lanes == 1 || spreading::can_widen(ir))).then_some(Split { inner: statements[at], lanes })
    }

    /// For each iteration.
    pub fn parts(self, workload: &Workload) -> u64 {
        let threads = (MAX_THREADS / workload.iterations).min(workload.longest(&[self.inner]) / LEAST_TURNS);
        (threads / u64::from(self.lanes)).max(1)
    }

    pub fn pays(self, workload: &Workload) -> bool {
        self.parts(workload) >= if self.lanes == 1 { 2 } else { LEAST_WARPS }
    }
}

/// Whether the loop has results, and a part has room for them at a word each.
fn fits(ir: &Kernel, Lanes { reductions, .. }: &Lanes) -> bool {
    let members = || reductions.iter().flat_map(|each| each.members());
    let words = members().count() + reductions.iter().filter(|each| is_ranked(each)).count();
    (1..=PART_BYTES / size_of::<u64>()).contains(&words) && members().all(|id| ir[*id].ty.bytes() <= size_of::<u64>())
}
