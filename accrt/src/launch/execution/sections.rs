//! Runs a launch on sections that lie packed on the device.
//!
//! A GPU gets a kernel that knows where their elements are. The user's own Rust cannot, so it gets a copy with the gaps.

use super::Execution;
use crate::data::{Home, Location, Operand};
use crate::device::{Accelerator, Direction};
use crate::error::Result;
use crate::launch::Placement;
use crate::launch::aligned::AlignedCopy;
use crate::queue::Launch;
use crate::tools;
use accrt_kernels::Bits;
use accrt_kernels::footprint::ArrayFootprint;
use accrt_kernels::ir::ArrayId;
use accrt_kernels::packing::Packing;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

/// The packed arrays of one launch.
#[derive(Default)]
pub(super) struct Sections {
    packings: Vec<Packing>,
    scalars: Vec<Bits>,
    copies: Vec<Spread>,
}

/// A copy of what a launch touches, with the gaps.
struct Spread {
    packed: Location,
    placement: Placement,
    _memory: AlignedCopy,
}

impl Spread {
    /// # Safety
    ///
    /// The device's memory is the host's, and the range is part of what is touched.
    unsafe fn transfer(&self, direction: Direction, range: &Range<usize>) {
        let packed = ptr::with_exposed_provenance_mut(self.packed.address() as usize);
        let comb = self.packed.packing.as_ref().expect("it is packed");
        // SAFETY: the caller's promise.
        unsafe { comb.run_on_cpu(direction, self.placement.at(0), packed, range.clone()) };
    }
}

impl Execution<'_, '_> {
    /// Adds a packed operand to the sections. If the launch cannot take it so, it is unpacked for good.
    #[cold]
    pub(super) fn take_packed(
        &self,
        device: &'static dyn Accelerator,
        (operand, home, array): (&Operand, Option<&Home>, ArrayId),
        footprint: &ArrayFootprint,
        location: &mut Location,
        sections: &mut Sections,
    ) -> Result<()> {
        let is_plain = self.instance.direct_spans.is_some() && self.hand_written.is_none() && !tools::COMPARE.is_on();
        let comb = location.packing.as_ref().filter(|_| is_plain && self.instance.allows_packing(array));
        if let Some((packing, scalars)) =
            comb.and_then(|comb| Packing::of(&self.instance.kernel.ir, array, &comb.cuts()))
        {
            sections.packings.push(packing);
            sections.scalars.extend(scalars);
        } else {
            *location = Location::default();
            let anywhere = ArrayFootprint { reach: None, ..footprint.clone() };
            *location = operand.stage(home, device, &anywhere, self.label(array), false)?;
        }
        Ok(())
    }
}

impl Sections {
    /// For a device that runs kernels.
    #[cold]
    pub fn change_kernel(&self, launch: &mut Launch) {
        launch.instance = launch.instance.packed(&self.packings);
        launch.scalars.extend_from_slice(&self.scalars);
        if launch.footprints.copying.is_some() {
            launch.footprints = Arc::new(launch.footprints.without_copying());
        }
    }

    /// # Safety
    ///
    /// The device's memory is the host's. There is a location and a placement for each operand.
    #[cold]
    pub unsafe fn spread(&mut self, locations: &[Location], placements: &mut [Placement]) {
        for (packed, placement) in locations.iter().zip(placements).filter(|(own, _)| own.packing.is_some()) {
            let memory = AlignedCopy::of(&placement.touched);
            placement.address = memory.address();
            let copy =
                self.copies.push_mut(Spread { packed: packed.clone(), placement: placement.clone(), _memory: memory });
            // SAFETY: the caller's promise.
            unsafe { copy.transfer(Direction::Down, &placement.touched) };
        }
    }

    /// Packs what the launch has written to the copies.
    #[cold]
    pub fn gather(&self) {
        // SAFETY: promised to `spread`.
        self.copies.iter().for_each(|copy| unsafe { copy.transfer(Direction::Up, &copy.placement.written) });
    }
}
