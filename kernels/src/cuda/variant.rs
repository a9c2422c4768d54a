//! The forms in which one kernel is compiled, and which of them a launch gets.
//!
//! Several add up an inner sum in different orders. The choice among those follows from the launch's ranges alone.

use super::relaying::Relay;
use super::splitting::Split;
use super::{ALIGNMENT, lookahead, spreading};
use crate::TracedKernel;
use crate::footprint::{Course, Footprints, Workload};
use crate::ir::{ExprId, Kernel};

/// A loop of this length pays for the barriers of a block that shares it.
const LONG_LOOP: u64 = 4096;
/// Too few to fill a GPU with a warp for each.
const FEW_ROWS: u64 = 2048;
/// Lower, since neighbouring columns share sectors, which helps them only within a block.
const FEW_COLUMNS: u64 = 512;
/// Enough to keep a GPU's memory busy with a thread for each.
const MANY_COLUMNS: u64 = 1 << 14;

/// What a launch has been shown to allow. In all but the last two, every provable check holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// The arrays are aligned.
    Proved,
    /// The same, with fewer lanes for each vector loop.
    Folded,
    /// A whole block shares each vector loop.
    Wide,
    /// One thread runs each vector loop.
    Narrow,
    /// Groups in several blocks share the one vector loop.
    Split,
    /// A thread reads its row or column ahead of the loop that uses it.
    Lookahead,
    /// Some threads work out the terms of an iteration's loops for one, which takes them in order.
    Relay,
    /// The same, with more of them.
    ThinRelay,
    Checked,
    /// One thread runs the iterations, in the order of the plain loops.
    InOrder,
}

impl Variant {
    pub const ALL: [Variant; 10] = {
        use Variant::*;
        [Proved, Folded, Wide, Narrow, Split, Lookahead, Relay, ThinRelay, Checked, InOrder]
    };

    pub(super) fn is_proved(self) -> bool {
        !matches!(self, Variant::Checked | Variant::InOrder)
    }

    pub(super) fn is_aligned(self, kernel: &Kernel) -> bool {
        // Whether an `auto` inner loop is shared decides the order of its float sums, which alignment must never do.
        let has_auto = || kernel.contains(kernel.body, &|kind| spreading::marking(kind).is_some_and(|own| own.auto));
        matches!(self, Variant::Proved | Variant::Folded) && !has_auto()
    }
}

/// What decides, for one kernel, which variant a launch gets.
pub struct Chooser {
    needs_alignment: bool,
    can_fold: bool,
    can_widen: bool,
    can_narrow: bool,
    may_run_in_order: bool,
    vector_loops: Vec<ExprId>,
    go_down_columns: bool,
    split: Option<Split>,
    relay: Option<Relay>,
    /// The loops that can be read ahead of.
    lookaheads: Vec<(ExprId, Course)>,
}

impl Chooser {
    pub fn new(kernel: &TracedKernel) -> Chooser {
        let (ir, split) = (&kernel.ir, Split::of(kernel));
        let go_down_columns = kernel.accesses.go_down_columns(ir);
        Chooser {
            needs_alignment: Variant::Proved.is_aligned(ir),
            can_fold: spreading::can_fold(kernel),
            can_widen: spreading::can_widen(ir) && !(go_down_columns && split.is_some()),
            can_narrow: spreading::can_regroup(ir) && go_down_columns && split.is_none(),
            may_run_in_order: ir.options.auto,
            vector_loops: Vec::from_iter(spreading::loops(ir, Variant::Proved)),
            go_down_columns,
            split,
            relay: Relay::of(kernel),
            lookaheads: lookahead::find(kernel).into_iter().map(|(inner, reads)| (inner, reads.course)).collect(),
        }
    }

    /// Those that some launch may need.
    pub fn variants(self) -> impl Iterator<Item = Variant> {
        Variant::ALL.into_iter().filter(move |variant| match variant {
            Variant::Folded => self.can_fold,
            Variant::Wide => self.can_widen,
            Variant::Narrow => self.can_narrow,
            Variant::Split => self.split.is_some(),
            Variant::Lookahead => !self.lookaheads.is_empty(),
            Variant::Relay | Variant::ThinRelay => self.relay.is_some(),
            Variant::InOrder => self.may_run_in_order,
            Variant::Proved | Variant::Checked => true,
        })
    }

    /// For a launch whose iterations are independent. Its arrays lie at these offsets from aligned addresses.
    #[inline]
    pub fn side_by_side(&self, footprints: &Footprints, mut offsets: impl Iterator<Item = u64>) -> Variant {
        let has_inner_loops = !(self.vector_loops.is_empty() && self.lookaheads.is_empty() && self.relay.is_none());
        let workload = footprints.workload.as_ref().filter(|_| has_inner_loops);
        if let Some(variant) = workload.and_then(|workload| self.for_inner_loops(workload)) {
            return variant;
        }
        let is_aligned = !self.needs_alignment || offsets.all(|offset| offset % ALIGNMENT == 0);
        // The segments lie in the longest array.
        let has_short_segments = || {
            let most = footprints.iterations().saturating_mul(spreading::SHORT_SEGMENT);
            footprints.arrays.iter().all(|array| array.touched.len() as u64 <= most)
        };
        match footprints.in_bounds && is_aligned {
            true if self.can_fold && has_short_segments() => Variant::Folded,
            true => Variant::Proved,
            false => Variant::Checked,
        }
    }

    fn for_inner_loops(&self, workload: &Workload) -> Option<Variant> {
        let few = if self.go_down_columns { FEW_COLUMNS } else { FEW_ROWS };
        let needs_blocks = workload.iterations <= few && workload.longest(&self.vector_loops) >= LONG_LOOP;
        let has_many_columns = self.go_down_columns && workload.iterations >= MANY_COLUMNS;
        if self.split.is_some_and(|split| has_many_columns || split.pays(workload)) {
            Some(Variant::Split)
        } else if self.can_narrow && has_many_columns {
            Some(Variant::Narrow)
        } else if self.can_widen && needs_blocks {
            Some(Variant::Wide)
        } else if let Some(relay) = self.relay.as_ref().filter(|relay| relay.pays(workload)) {
            Some(if relay.is_thin(workload) { Variant::ThinRelay } else { Variant::Relay })
        } else {
            lookahead::pays(&self.lookaheads, workload).then_some(Variant::Lookahead)
        }
    }
}
