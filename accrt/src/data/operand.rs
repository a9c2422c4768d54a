//! An array as one launch uses it.

use super::home::{Home, Keeper};
use super::mirror::{Demand, Version};
use super::ranges::overlap;
use super::table::{self, Binding, Memory};
use super::variable::Storage;
use super::{Label, Location, Mapped, Resident, Spacing};
use crate::device::{Accelerator, Ticket};
use crate::error::Result;
use crate::launch::Placement;
use crate::queue::Queue;
use accrt_kernels::footprint::ArrayFootprint;
use accrt_kernels::hardware::ALLOCATION_ALIGNMENT;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

/// It stands for a borrow of the array, a mutable one if the loop writes it.
#[derive(Clone)]
pub(crate) struct Operand<'a> {
    pub storage: Storage<'a>,
    pub len: usize,
    pub element_bytes: usize,
    /// Present if its elements are not in row-major order on the host.
    pub view: Option<Arc<Spacing>>,
    /// So it does no harm for parts of an element to be left behind.
    pub has_only_numbers: bool,
}

/// What one launch does to an array, in bytes.
pub(crate) struct LoopUse {
    pub(super) demand: Demand,
    pub(super) written: Range<usize>,
    pub(super) is_read: bool,
    pub(super) label: Label,
}

fn guarded(guards: &[&Mapped], memory: &Memory) -> Option<Binding> {
    guards.iter().find_map(|guard| guard.binding(memory))
}

fn binding(guards: &[&Mapped], memory: &Memory) -> Option<(Binding, Keeper)> {
    guarded(guards, memory)
        .map(|binding| (binding, Keeper::Guard))
        .or_else(|| Some((table::find(memory)?, Keeper::Table)))
}

impl<'a> Operand<'a> {
    pub const NONE: Operand<'a> = Operand {
        storage: Storage::Plain(std::ptr::null_mut()),
        len: 0,
        element_bytes: 0,
        view: None,
        has_only_numbers: false,
    };

    pub fn bytes(&self) -> usize {
        self.len * self.element_bytes
    }

    fn memory(&self, start: *mut u8) -> Memory {
        Memory { start, bytes: self.bytes(), view: self.view.clone() }
    }

    #[inline(always)]
    pub fn in_bytes(&self, elements: &Range<usize>) -> Range<usize> {
        elements.start * self.element_bytes..elements.end * self.element_bytes
    }

    /// Whether a loop that indexed the array itself would be taken for host code, and be refused or recorded as that.
    pub fn checks_host_code(&self) -> bool {
        matches!(self.storage, Storage::Resident(resident) if resident.is_device_only() || resident.is_tracked())
    }

    #[inline]
    fn tracked(&self) -> Option<&'a Resident> {
        match self.storage {
            Storage::Resident(resident) if resident.is_tracked() => Some(resident),
            _ => None,
        }
    }

    /// Whether [`Self::admit`] and [`Self::record`] do anything.
    #[inline]
    pub fn is_tracked(&self) -> bool {
        self.tracked().is_some()
    }

    #[inline]
    pub fn used(&self, footprint: &ArrayFootprint, is_read: bool, label: Label) -> LoopUse {
        let bytes = |range| self.in_bytes(range);
        let touched = bytes(&footprint.touched);
        let (overwritten, writes) = (bytes(&footprint.overwritten), !footprint.written.is_empty());
        let demand = Demand { room: touched.clone(), data: touched, overwritten, writes, ..Demand::default() };
        LoopUse { demand, written: bytes(&footprint.written), is_read, label }
    }

    /// Refuses a use of discarded data.
    pub fn admit(&self, used: &LoopUse) -> Result<()> {
        self.tracked().map_or(Ok(()), |resident| resident.admit(used))
    }

    pub fn record(&self, used: &LoopUse) -> Result<()> {
        self.tracked().map_or(Ok(()), |resident| resident.record(used))
    }

    /// Whether two paths, one of them through a `Deref`, lead to the same elements.
    #[inline]
    pub fn overlaps(&self, other: &Operand) -> bool {
        match (self.storage, other.storage) {
            (Storage::Resident(own), Storage::Resident(other)) => std::ptr::eq(own, other),
            (Storage::Plain(own_start), Storage::Plain(other_start)) => {
                let (own, other) = (self.memory(own_start).addresses(), other.memory(other_start).addresses());
                overlap(&own, &other).is_some()
            }
            _ => false,
        }
    }

    /// `None` if the table does not see changes to it.
    pub fn version(&self, guards: &[&Mapped]) -> Option<Version> {
        match self.storage {
            Storage::Resident(resident) => Some(resident.version()),
            Storage::Plain(start) => binding(guards, &self.memory(start)).map(|(binding, _)| binding.version()),
        }
    }

    /// The current bytes, of an array that the loop does not write.
    pub fn contents(&self, guards: &[&Mapped]) -> Result<Cow<'a, [u8]>> {
        match self.storage {
            Storage::Resident(resident) => Ok(resident.contents()),
            // SAFETY: this operand borrows the elements.
            Storage::Plain(start) => unsafe {
                let memory = self.memory(start);
                binding(guards, &memory).map_or_else(|| Ok(memory.contents()), |(binding, _)| binding.contents(&memory))
            },
        }
    }

    /// The host copy, up to date. `declined` says that the loop's `if` clause keeps it from the device.
    #[inline(always)]
    #[track_caller]
    pub fn on_host(&self, guards: &[&Mapped], written: bool, declined: bool) -> *mut u8 {
        match self.storage {
            Storage::Resident(resident) if declined => resident.for_host_code(written),
            Storage::Resident(resident) => resident.on_host(written),
            Storage::Plain(start) => {
                if let Some(binding) = (declined || written).then(|| guarded(guards, &self.memory(start))).flatten() {
                    // SAFETY: the guard has seen every use of the variable.
                    unsafe { binding.read() };
                    written.then(|| binding.invalidate());
                }
                start
            }
        }
    }

    pub fn is_device_only(&self) -> bool {
        matches!(self.storage, Storage::Resident(resident) if resident.is_device_only())
    }

    /// `None` for an `Array`, which has its own mirror.
    #[inline(always)]
    pub fn home(&self, guards: &[&Mapped]) -> Option<Home> {
        let Storage::Plain(start) = self.storage else { return None };
        let bound = binding(guards, &self.memory(start));
        Some(bound.map_or_else(|| self.passing_home(start), |(binding, keeper)| Home { binding, start, keeper }))
    }

    /// A new mirror of the host copy at `start`, which is current.
    pub fn passing_home(&self, start: *mut u8) -> Home {
        Home { binding: Binding::new(self.memory(start)), start, keeper: Keeper::None }
    }

    /// The host copy, up to date, for a loop that takes it to the device in slabs.
    ///
    /// Where that is a copy of its own, it is kept in `copies`.
    pub fn for_streaming(&self, guards: &[&Mapped], written: bool, copies: &mut Vec<Vec<u8>>) -> Result<*mut u8> {
        if !written && self.home(guards).is_some_and(|home| home.binding.is_stale_for_good()) {
            return Ok(copies.push_mut(self.contents(guards)?.into_owned()).as_mut_ptr());
        }
        Ok(self.on_host(guards, written, matches!(self.storage, Storage::Plain(_))))
    }

    #[inline(always)]
    fn resident(&self) -> &'a Resident {
        let Storage::Resident(resident) = self.storage else { unreachable!("a plain array is given a home") };
        resident
    }

    /// With nothing in it yet.
    fn demand(&self, home: Option<&Home>, footprint: &ArrayFootprint) -> Demand {
        let (room, reach) = (self.in_bytes(&footprint.touched), footprint.reach.as_ref());
        let may_comb = self.has_only_numbers && home.is_some_and(|home| home.keeper == Keeper::None);
        let comb = reach.filter(|_| may_comb).and_then(|reach| Spacing::around(reach, room.len(), self.bytes()));
        Demand { room, reach: reach.map(|reach| (reach.clone(), 0)), comb, ..Demand::default() }
    }

    fn meet(
        &self,
        home: Option<&Home>,
        device: &'static dyn Accelerator,
        demand: Demand,
        label: Label,
    ) -> Result<Location> {
        match home {
            _ if demand.room.is_empty() => Ok(Location::default()),
            None => self.resident().stage(device, demand, false, label),
            // SAFETY: this operand borrows the variable, and the binding is new or of a live entry.
            Some(home) => unsafe { home.binding.stage(device, demand, label) },
        }
    }

    /// Gives it the device memory for this footprint, which it keeps for as long as the result lives.
    pub fn make_room(
        &self,
        home: Option<&Home>,
        device: &'static dyn Accelerator,
        footprint: &ArrayFootprint,
        label: Label,
    ) -> Result<Location> {
        self.meet(home, device, self.demand(home, footprint), label)
    }

    /// If the device has what a launch with this footprint needs, says where. That is quickest in place.
    #[inline(always)]
    pub fn is_ready(&self, home: Option<&Home>, footprint: &ArrayFootprint, location: &mut Location) -> bool {
        let (touched, writes) = (self.in_bytes(&footprint.touched), !footprint.written.is_empty());
        match home {
            _ if touched.is_empty() => true,
            None => self.resident().is_ready(&touched, writes, location),
            Some(home) => home.binding.is_ready(&touched, writes, location),
        }
    }

    /// Puts on the device what a launch with this footprint needs, or if it `is_async` starts to.
    #[inline(never)]
    pub fn stage(
        &self,
        home: Option<&Home>,
        device: &'static dyn Accelerator,
        footprint: &ArrayFootprint,
        label: Label,
        is_async: bool,
    ) -> Result<Location> {
        let (Demand { reach, comb, .. }, used) = (self.demand(home, footprint), self.used(footprint, true, label));
        self.meet(home, device, Demand { reach, comb, is_async, ..used.demand }, label)
    }

    /// Its address holds only while no launch is being held back.
    pub fn placement(&self, address: u64, footprint: &ArrayFootprint) -> Placement {
        let bytes = |range: &Range<usize>| if range.is_empty() { 0..0 } else { self.in_bytes(range) };
        Placement { address, touched: bytes(&footprint.touched), written: bytes(&footprint.written) }
    }

    /// The device memory that a [passing home](Self::passing_home) takes for this footprint.
    pub fn passing_bytes(&self, ArrayFootprint { touched, .. }: &ArrayFootprint) -> usize {
        let lead = touched.start * self.element_bytes % ALLOCATION_ALIGNMENT;
        if touched.is_empty() { 0 } else { lead + touched.len() * self.element_bytes }
    }

    /// Records that a launch has been submitted which writes these elements.
    #[inline(always)]
    pub fn mark_written(&self, home: Option<&Home>, elements: &Range<usize>, suspect: Option<&Arc<Queue>>) {
        match home {
            None => self.resident().mark_written(self.in_bytes(elements), suspect),
            Some(home) => home.binding.mark_written(home.start, &self.in_bytes(elements), suspect),
        }
    }

    pub fn is_lent_to(&self, home: Option<&Home>, backlog: &Ticket) -> bool {
        home.map_or_else(|| self.resident().is_lent_to(backlog), |home| home.binding.is_lent_to(backlog))
    }

    /// Whether its host copy outlives the loop statement, with every later use of it seen.
    pub fn can_be_lent(&self, home: Option<&Home>, written: bool) -> bool {
        match home {
            None => self.resident().is_ordinary(),
            Some(home) if home.binding.is_stale_for_good() => false,
            Some(home) => self.view.is_none() && (home.is_guarded() || (home.keeper == Keeper::Table && !written)),
        }
    }

    /// Gives the host copy, which [can be lent](Self::can_be_lent), to the backlog.
    pub fn lend_to(&self, home: Option<&Home>, backlog: &Ticket, written: bool) -> Result<*mut u8> {
        match home {
            None => self.resident().lend_to(backlog, written),
            // SAFETY: the guard has seen every use of the variable, and will land the flight.
            Some(home) => unsafe { home.binding.lend_to(backlog, written.then_some(home.start)) }.map(|()| home.start),
        }
    }
}
