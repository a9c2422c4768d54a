//! Tells the arrays that are under `enter data` what a loop does to them.

use super::gather::Gathered;
use crate::data::{LoopUse, Operand};
use crate::error::Result;
use accrt_kernels::footprint::{Footprints, TracedKernel};
use smallvec::SmallVec;

pub(super) struct Tracked<'a>(SmallVec<[(&'a Operand<'a>, LoopUse); 4]>);

impl<'a> Tracked<'a> {
    /// Refuses a loop that needs discarded data.
    pub fn admit(kernel: &'static TracedKernel, gathered: &'a Gathered, footprints: &Footprints) -> Result<Self> {
        let mut uses = SmallVec::new();
        for (array, span) in gathered.spans.iter() {
            let (is_read, label) = (kernel.accesses.reads(*array), super::label(&kernel.ir, *array));
            for (row, operand) in gathered.operands[span.clone()].iter().enumerate().filter(|(_, own)| own.is_tracked())
            {
                let used = operand.used(&gathered.footprint(&footprints.arrays, *array, row), is_read, label);
                operand.admit(&used)?;
                uses.push((operand, used));
            }
        }
        Ok(Tracked(uses))
    }

    /// The loop has been launched.
    pub fn record(self) -> Result<()> {
        self.0.iter().try_for_each(|(operand, used)| operand.record(used))
    }
}
