//! Runs a loop whose data does not fit on the device as several, each over part of its outermost range.
//!
//! The arrays are brought to the host. Each slab uploads what it touches, and downloads what it writes.

use super::{Execution, Permit, log, reduce};
use crate::data::{Home, eviction};
use crate::device::Accelerator;
use crate::error::{Error, Result};
use crate::queue::Queue;
use crate::stats::LAUNCHES;
use crate::tools::info;
use accrt_kernels::Bits;
use accrt_kernels::footprint::{ArrayFootprint, Footprints, LaunchValues, Steps};
use accrt_kernels::ir::ArrayId;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{mem, thread};

const MAX_SLABS: u64 = 1 << 16;
/// How long to wait for memory that other threads are using, if none of them launches anything.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(1);

/// Tries again for as long as the memory that is wanted may come free.
fn patiently<T>(device: &'static dyn Accelerator, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let (mut launches, mut start) = (LAUNCHES.get(), Instant::now());
    loop {
        match attempt() {
            Err(Error::OutOfMemory { bytes, .. }) if start.elapsed() < PATIENCE && bytes <= eviction::room(device)? => {
                thread::sleep(PAUSE);
                if mem::replace(&mut launches, LAUNCHES.get()) != launches {
                    start = Instant::now();
                }
            }
            outcome => return outcome,
        }
    }
}

impl Execution<'_> {
    /// `totals` holds the reductions' seeds, and is left with their results. A refusal comes before the first slab.
    #[cold]
    pub(super) fn stream(&self, queue: &Arc<Queue>, totals: &mut [Bits]) -> Result<()> {
        let device = queue.device;
        let (Permit { footprints: whole, in_order }, ir) = (self.permit(), &self.instance.kernel.ir);
        for (operand, array, footprint) in self.uses(&whole).filter(|(operand, ..)| operand.is_device_only()) {
            patiently(device, || operand.make_room(&operand.home(&[]), device, &footprint, self.label(array)))?;
        }
        let slabs = self.cut(&whole, eviction::room(device)?)?;
        info::report(ir.location, || "runs in slabs, because its data does not fit on the device".to_string());

        let starts = Vec::from_iter(self.uses(&whole).map(|(operand, array, _)| {
            (!operand.is_device_only()).then(|| operand.for_streaming(self.guards, ir[array].written))
        }));
        let mut homes: Vec<Option<(ArrayFootprint, Home)>> = vec![None; starts.len()];
        let mut done = 0;
        for footprints in slabs {
            let iterations = done..done + footprints.loops.iter().map(|steps| steps.count).product::<u64>();
            done = iterations.end;
            // What every slab touches, such as a table, is uploaded once.
            for (((operand, _, footprint), start), kept) in self.uses(&footprints).zip(&starts).zip(&mut homes) {
                if kept.as_ref().is_none_or(|(before, _)| before.touched != footprint.touched) {
                    let home = start.map_or_else(|| operand.home(&[]), |start| operand.passing_home(start));
                    *kept = Some((footprint.into_owned(), home));
                }
            }
            let home = |at: usize, _: &_| homes[at].as_ref().expect("each has been given one").1.clone();
            let mut partials = reduce::seeds(&self.instance.reducers, totals);
            patiently(device, || {
                let permit = Permit { footprints: footprints.clone(), in_order };
                self.submit_if_it_fits(queue, permit, iterations.clone(), home, &mut partials)
            })?;
            reduce::conclude(&self.instance.reducers, totals, &mut partials);
        }
        Ok(())
    }

    /// The footprints of the fewest slabs that fit in `room`, by halving.
    fn cut(&self, whole: &Footprints, room: usize) -> Result<Vec<Arc<Footprints>>> {
        // Slabs along any other loop would change the order of ties, faults and a loop that runs in order.
        let axis = self.loops.iter().position(|steps| steps.count > 1).unwrap_or(0);
        let count = self.loops.get(axis).map_or(1, |steps| steps.count);
        let (mut thickness, thinnest) = (count, count.div_ceil(MAX_SLABS));
        loop {
            let slab = |at: u64| {
                let (mut loops, first) = (self.loops.to_vec(), at * thickness);
                if let Some(steps) = loops.get_mut(axis) {
                    *steps = Steps { first: steps.value(first), count: thickness.min(count - first), ..*steps };
                }
                let values = LaunchValues { loops: &loops, scalars: &self.gathered.scalars };
                let footprints = Footprints::of(&self.instance.kernel, &values).expect("the whole loop is permitted");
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
