//! An array as one launch uses it.

use super::mirror::{Demand, Version, WINDOW_ALIGNMENT};
use super::table::{self, Binding, Memory};
use super::variable::Storage;
use super::{Label, Location, Mapped, Resident};
use crate::device::Accelerator;
use crate::error::Result;
use crate::launch::Placement;
use crate::queue::Queue;
use accrt_kernels::footprint::ArrayFootprint;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

/// It stands for a borrow of the array, a mutable one if the loop writes it.
pub(crate) struct Operand<'a> {
    pub storage: Storage<'a>,
    pub len: usize,
    pub element_bytes: usize,
}

/// What one launch does to an array, in bytes.
pub(crate) struct LoopUse {
    pub(super) demand: Demand,
    pub(super) written: Range<usize>,
    pub(super) is_read: bool,
    pub(super) label: Label,
}

fn guarded(guards: &[&Mapped], memory: Memory) -> Option<Binding> {
    guards.iter().find_map(|guard| guard.binding(memory))
}

/// Also says whether a guard maps it, and so will bring it back.
fn binding(guards: &[&Mapped], memory: Memory) -> Option<(Binding, bool)> {
    guarded(guards, memory).map(|binding| (binding, true)).or_else(|| Some((table::find(memory)?, false)))
}

impl<'a> Operand<'a> {
    pub fn bytes(&self) -> usize {
        self.len * self.element_bytes
    }

    fn memory(&self, start: *mut u8) -> Memory {
        Memory { start, bytes: self.bytes() }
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
        let bytes = |range: &Range<usize>| range.start * self.element_bytes..range.end * self.element_bytes;
        let touched = bytes(&footprint.touched);
        let (overwritten, writes) = (bytes(&footprint.overwritten), !footprint.written.is_empty());
        let demand = Demand { room: touched.clone(), data: touched, overwritten, writes };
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
                own.start.max(other.start) < own.end.min(other.end)
            }
            _ => false,
        }
    }

    /// `None` if the table does not see changes to it.
    pub fn version(&self, guards: &[&Mapped]) -> Option<Version> {
        match self.storage {
            Storage::Resident(resident) => Some(resident.version()),
            Storage::Plain(start) => binding(guards, self.memory(start)).map(|(binding, _)| binding.version()),
        }
    }

    /// The current bytes, of an array that the loop does not write.
    pub fn contents(&self, guards: &[&Mapped]) -> Result<Cow<'a, [u8]>> {
        match self.storage {
            Storage::Resident(resident) => Ok(resident.contents()),
            Storage::Plain(start) => {
                // SAFETY: this operand borrows the elements.
                let host = unsafe { std::slice::from_raw_parts(start, self.bytes()) };
                binding(guards, self.memory(start)).map_or(Ok(host.into()), |(binding, _)| binding.contents(host))
            }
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
                if let Some(binding) = (declined || written).then(|| guarded(guards, self.memory(start))).flatten() {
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

    #[inline(always)]
    pub fn home(&self, guards: &[&Mapped]) -> Home<'a> {
        Home(match self.storage {
            Storage::Resident(resident) => Owner::Resident(resident),
            Storage::Plain(start) => {
                let memory = self.memory(start);
                let (binding, is_guarded) = binding(guards, memory).unwrap_or_else(|| (Binding::new(memory), false));
                Owner::Plain { binding, start, is_guarded }
            }
        })
    }

    /// A new mirror of the host copy at `start`, which [`Self::for_streaming`] gave. It keeps nothing from the host.
    pub fn passing_home(&self, start: *mut u8) -> Home<'a> {
        Home(Owner::Plain { binding: Binding::new(self.memory(start)), start, is_guarded: false })
    }

    /// The host copy, up to date, for a loop that takes it to the device in slabs.
    pub fn for_streaming(&self, guards: &[&Mapped], written: bool) -> *mut u8 {
        self.on_host(guards, written, matches!(self.storage, Storage::Plain(_)))
    }

    #[inline(always)]
    fn meet(&self, home: &Home, device: &'static dyn Accelerator, demand: Demand, label: Label) -> Result<Location> {
        match &home.0 {
            _ if demand.room.is_empty() => Ok(Location::default()),
            Owner::Resident(resident) => {
                resident.ready(&demand).map_or_else(|| resident.stage(device, demand, label), Ok)
            }
            // SAFETY: this operand borrows the variable, and the binding is new or of a live entry.
            Owner::Plain { binding, .. } => unsafe { binding.stage(device, &demand, label) },
        }
    }

    /// Gives it the device memory for this footprint, which it keeps for as long as the result lives.
    pub fn make_room(
        &self,
        home: &Home,
        device: &'static dyn Accelerator,
        footprint: &ArrayFootprint,
        label: Label,
    ) -> Result<Location> {
        let room = self.used(footprint, true, label).demand.room;
        self.meet(home, device, Demand { room, data: 0..0, overwritten: 0..0, writes: false }, label)
    }

    /// Puts on the device what a launch with this footprint needs. `home` is this operand's.
    #[inline(always)]
    pub fn stage(
        &self,
        home: Home<'a>,
        device: &'static dyn Accelerator,
        footprint: &ArrayFootprint,
        label: Label,
    ) -> Result<(Location, Staged<'a>)> {
        let LoopUse { demand, written, .. } = self.used(footprint, true, label);
        let touched = demand.room.clone();
        let location = self.meet(&home, device, demand, label)?;
        let or_nothing = |range: Range<usize>| if range.is_empty() { 0..0 } else { range };
        let placement =
            Placement { address: location.address(), touched: or_nothing(touched), written: or_nothing(written) };
        Ok((location, Staged { placement, owner: home.0 }))
    }

    /// The device memory that a [passing home](Self::passing_home) takes for this footprint.
    pub fn passing_bytes(&self, ArrayFootprint { touched, .. }: &ArrayFootprint) -> usize {
        let lead = touched.start * self.element_bytes % WINDOW_ALIGNMENT;
        if touched.is_empty() { 0 } else { lead + touched.len() * self.element_bytes }
    }
}

/// What has an operand's mirror.
#[derive(Clone)]
pub(crate) struct Home<'a>(Owner<'a>);

/// An operand whose data is on the device.
pub(crate) struct Staged<'a> {
    /// Its address holds only while no launch is being held back.
    pub placement: Placement,
    owner: Owner<'a>,
}

#[derive(Clone)]
enum Owner<'a> {
    Resident(&'a Resident),
    Plain { binding: Binding, start: *mut u8, is_guarded: bool },
}

impl Staged<'_> {
    /// Records the writes of a launch that has been submitted. Returns whether some later use will check `suspect`.
    #[inline]
    pub fn mark_written(&self, suspect: Option<&Arc<Queue>>) -> bool {
        let written = &self.placement.written;
        match &self.owner {
            _ if written.is_empty() => false,
            Owner::Resident(resident) => {
                resident.mark_written(written.clone(), suspect);
                true
            }
            Owner::Plain { binding, start, is_guarded } => {
                binding.mark_written(*start, written, suspect);
                *is_guarded
            }
        }
    }

    /// Copies back a plain variable that no region guards. Returns whether it did.
    #[inline]
    pub fn write_back(&self) -> Result<bool> {
        match &self.owner {
            Owner::Plain { binding, is_guarded: false, .. } if !self.placement.written.is_empty() => {
                // SAFETY: the operand still borrows the variable mutably.
                unsafe { binding.download_at_last() }.map(|()| true)
            }
            _ => Ok(false),
        }
    }
}
