//! Runs a loop whose data does not fit on the device as several, each over part of its outermost range.
//!
//! The arrays are brought to the host. Each slab uploads what it touches, and downloads what it writes.

use super::{Execution, Permit};
use crate::data::Homes;
use crate::data::eviction::{self, patiently};
use crate::error::{Error, Result};
use crate::launch::{log, reduce};
use crate::queue::Queue;
use crate::tools::info;
use accrt_kernels::Bits;
use accrt_kernels::footprint::{Footprints, Steps, outermost};
use accrt_kernels::ir::ArrayId;
use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

const MAX_SLABS: u64 = 1 << 16;

impl Execution<'_, '_> {
    pub(super) fn outermost(&self) -> Steps {
        self.loops[outermost(self.loops)]
    }

    /// The footprints of one slab, by its number.
    pub(super) fn slab(&self, whole: &Footprints, at: u64, thickness: u64) -> Footprints {
        let counters = at * thickness..self.outermost().count.min((at + 1) * thickness);
        whole.slab(&self.instance.kernel, &self.gathered.scalars, counters)
    }

    /// Whether slabs give the bits that one launch does, and need only the loop's own arrays.
    pub(super) fn can_be_cut_freely(&self, permit: &Permit) -> bool {
        let ir = &self.instance.kernel.ir;
        // An inner sum's order depends on the variant, which a slab may not share with the whole.
        let is_plain = self.instance.direct_spans.is_some() && !self.is_inspected && self.hand_written.is_none();
        let reduces = !ir.reductions.is_empty() || ir.arrays.iter().any(|array| array.reduction.is_some());
        is_plain && !reduces && !permit.in_order && permit.footprints.in_bounds
    }

    /// `totals` holds the reductions' seeds, and is left with their results. A refusal comes before the first slab.
    #[cold]
    pub(super) fn stream(&self, queue: &Arc<Queue>, totals: &mut [Bits]) -> Result<()> {
        let device = queue.device;
        let (permit, ir) = (self.permit(), &self.instance.kernel.ir);
        let (whole, in_order) = (permit.footprints.clone(), permit.in_order);
        for (operand, array, footprint) in self.uses(&whole).filter(|(operand, ..)| operand.is_device_only()) {
            patiently(device, || operand.make_room(None, device, &footprint, self.label(array)))?;
        }
        let slabs = self.cut(&whole, eviction::room(device)?)?;
        info::report(ir.location, || "runs in slabs, because its data does not fit on the device".to_string());
        if self.starts_backlog(queue, &permit)? {
            return Ok(());
        }

        let mut copies = Vec::new();
        let starts = self.uses(&whole).map(|(operand, array, _)| {
            let start = || operand.for_streaming(self.guards, ir[array].written, &mut copies);
            (!operand.is_device_only()).then(start).transpose()
        });
        let starts: Vec<_> = starts.collect::<Result<_>>()?;
        let (mut homes, mut held) = (Homes(starts.iter().map(|_| None).collect()), vec![0..0; starts.len()]);
        let mut done = 0;
        for footprints in slabs {
            let iterations = done..done + footprints.iterations();
            done = iterations.end;
            // What every slab touches, such as a table, is uploaded once.
            for (at, (operand, _, footprint)) in self.uses(&footprints).enumerate() {
                if mem::replace(&mut held[at], footprint.touched.clone()) != footprint.touched
                    || homes.get(at).is_none()
                {
                    homes.0[at] = starts[at].map(|start| operand.passing_home(start));
                }
            }
            let mut partials = reduce::seeds(&self.instance.reducers, totals);
            patiently(device, || {
                let _rooms = self.make_room(queue, &footprints, &homes)?;
                let permit = Permit { footprints: footprints.clone(), in_order };
                self.submit(queue, permit, iterations.clone(), &homes, &mut partials)
            })?;
            reduce::conclude(&self.instance.reducers, totals, &mut partials);
        }
        Ok(())
    }

    /// The footprints of the fewest slabs that fit in `room`, by halving.
    fn cut(&self, whole: &Footprints, room: usize) -> Result<Vec<Arc<Footprints>>> {
        let count = self.outermost().count;
        let (mut thickness, thinnest) = (count, count.div_ceil(MAX_SLABS));
        loop {
            let slab = |at: u64| {
                let footprints = self.slab(whole, at, thickness);
                let needs = self.needs(&footprints);
                if needs.values().sum::<usize>() <= room { Ok(Arc::new(footprints)) } else { Err(needs) }
            };
            // The last is tried early, as a periodic boundary makes it unlike the rest.
            let last = count.div_ceil(thickness) - 1;
            match slab(last).and_then(|_| (0..=last).map(slab).collect()) {
                Ok(slabs) => return Ok(slabs),
                Err(needs) if thickness == thinnest => return Err(self.refusal(whole, &needs, room)),
                Err(_) => thickness = thickness.div_ceil(2).max(thinnest),
            }
        }
    }

    /// The bytes of each array, other than the device-only ones, which have their memory already.
    fn needs(&self, footprints: &Footprints) -> BTreeMap<ArrayId, usize> {
        let tables = self.gathered.spans.iter().filter(|(_, span)| span.is_empty());
        let mut needs = BTreeMap::from_iter(
            tables.filter_map(|(array, _)| Some((*array, self.gathered.table(*array, |_| 0)?.len()))),
        );
        needs.extend(self.instance.kernel.ir.log().map(|array| (array, log::MIN_BYTES)));
        for (operand, array, footprint) in self.uses(footprints).filter(|(operand, ..)| !operand.is_device_only()) {
            *needs.entry(array).or_default() += operand.passing_bytes(&footprint);
        }
        needs
    }

    fn refusal(&self, whole: &Footprints, needs: &BTreeMap<ArrayId, usize>, room: usize) -> Error {
        let (ir, all) = (&self.instance.kernel.ir, self.needs(whole));
        let line = |(array, bytes): (&ArrayId, &usize)| {
            format!("  `{}`: {bytes} bytes for a slab, of {} for the loop\n", ir[*array].name, all[array])
        };
        Error::TooLarge { location: ir.location.to_string(), room, needs: needs.iter().map(line).collect() }
    }
}
