//! An array as one launch uses it.

use super::mirror::{Demand, Window};
use super::table::{self, Binding, Memory};
use super::variable::{Storage, Variable, flat};
use super::{Buffer, Label, Mapped, Resident};
use crate::device::Accelerator;
use crate::error::Result;
use crate::launch::probe::Typed;
use crate::queue::Queue;
use crate::{Array, Value};
use accrt_kernels::Type;
use accrt_kernels::footprint::{ArrayFootprint, Shape};
use std::ops::Range;
use std::sync::Arc;

/// It stands for a borrow of the variable, a mutable one if the loop writes it.
pub struct Operand<'a> {
    storage: Storage<'a>,
    pub(crate) shape: Shape,
    element: Type,
    mapped: Option<&'a Mapped>,
}

type ElementType<T> = (Typed<T>, Typed<<T as Value>::__Checked>);

/// Called with method syntax, so that a `&mut [T]` need not be in a `mut` variable.
///
/// The bound is on the method, so that a wrong element type gives the same error as elsewhere, and is reported once.
pub trait Writable<T> {
    fn __accrt_write(&mut self) -> Operand<'_>
    where
        T: Value;
}

impl<T> Writable<T> for [T] {
    #[inline]
    fn __accrt_write(&mut self) -> Operand<'_>
    where
        T: Value,
    {
        let shape = flat(self.len());
        Operand { storage: Storage::Plain(self.as_mut_ptr().cast()), shape, element: T::TYPE, mapped: None }
    }
}

impl<T, const D: usize> Writable<T> for Array<T, D> {
    #[inline]
    fn __accrt_write(&mut self) -> Operand<'_>
    where
        T: Value,
    {
        Operand::read(self)
    }
}

impl<'a> Operand<'a> {
    /// The element type for the body, which needs it at once, and for the slot, which must not repeat an error.
    #[inline]
    pub fn element<V: Variable<Element: Value> + ?Sized>(_variable: &V) -> ElementType<V::Element> {
        (Typed::unknown(), Typed::unknown())
    }

    #[inline]
    pub fn read<V: Variable<Element: Value> + ?Sized>(variable: &'a V) -> Operand<'a> {
        let (storage, shape) = variable.storage();
        Operand { storage, shape, element: V::Element::TYPE, mapped: None }
    }

    /// Ends the borrow, since a loop may name several fields behind one lock guard, which lends only one at a time.
    ///
    /// # Safety
    ///
    /// Nothing but the launch uses the variable while the result lives. `mapped` is that variable's guard.
    #[inline]
    pub unsafe fn detach<'b>(self, mapped: Option<&'b Mapped>) -> Operand<'b> {
        // SAFETY: the caller's promise.
        let storage = unsafe { std::mem::transmute::<Storage<'a>, Storage<'b>>(self.storage) };
        Operand { storage, shape: self.shape, element: self.element, mapped }
    }

    /// Whether two paths, one of them through a `Deref`, lead to the same elements.
    #[inline]
    pub(crate) fn overlaps(&self, other: &Operand) -> bool {
        match (self.storage, other.storage) {
            (Storage::Resident(own), Storage::Resident(other)) => std::ptr::eq(own, other),
            (Storage::Plain(own_start), Storage::Plain(other_start)) => {
                let (own, other) = (self.memory(own_start).addresses(), other.memory(other_start).addresses());
                own.start.max(other.start) < own.end.min(other.end)
            }
            _ => false,
        }
    }

    fn memory(&self, start: *mut u8) -> Memory {
        Memory { start, bytes: self.shape[0] * self.element.bytes() }
    }

    /// The host copy, up to date. `declined` says that the loop's `if` clause keeps it from the device.
    #[inline]
    #[track_caller]
    pub(crate) fn on_host(&self, written: bool, declined: bool, line: u32) -> *mut u8 {
        match self.storage {
            Storage::Resident(resident) if declined && resident.is_device_only() => resident.refuse_host_access(),
            Storage::Resident(resident) => resident.on_host(written),
            Storage::Plain(start) => {
                if let Some(mapped) = self.mapped {
                    match (declined, written) {
                        (true, true) => mapped.lend(line),
                        (true, false) => mapped.read(),
                        (false, _) => {}
                    }
                    mapped.bind(self.memory(start));
                }
                start
            }
        }
    }

    /// Puts on the device what a launch with this footprint needs.
    pub(crate) fn stage(
        &self,
        device: &'static dyn Accelerator,
        footprint: &ArrayFootprint,
        label: Label,
    ) -> Result<Staged<'a>> {
        let bytes = |range: &Range<usize>| range.start * self.element.bytes()..range.end * self.element.bytes();
        // If the loop faults, whatever the buffer held comes back, and only for numbers is that a valid value.
        let overwritten = if self.element == Type::Bool { 0..0 } else { bytes(&footprint.overwritten) };
        let demand = Demand { room: bytes(&footprint.touched), data: bytes(&footprint.touched), overwritten };
        let written = bytes(&footprint.written);
        let staged = |window: Window, address, home| Staged { buffer: Some(window.buffer), address, written, home };
        match self.storage {
            _ if demand.room.is_empty() => Ok(Staged { buffer: None, address: 0, written: 0..0, home: Home::Nowhere }),
            Storage::Resident(resident) => {
                let window = resident.stage(device, demand, label)?;
                let address = window.address(0);
                Ok(staged(window, address, Home::Resident(resident)))
            }
            Storage::Plain(start) => {
                let memory = self.memory(start);
                let guarded = self.mapped.and_then(|mapped| mapped.bind(memory));
                let is_guarded = guarded.is_some();
                let binding = guarded.or_else(|| table::find(memory)).unwrap_or_else(|| Binding::new(memory));
                // SAFETY: this operand borrows the variable, and the binding is new or of a live entry.
                let (window, address) = unsafe { binding.stage(device, &demand, label)? };
                Ok(staged(window, address, Home::Plain { binding, start, is_guarded }))
            }
        }
    }
}

/// An operand whose data is on the device.
pub(crate) struct Staged<'a> {
    pub buffer: Option<Arc<Buffer>>,
    /// Of element zero.
    pub address: u64,
    written: Range<usize>,
    home: Home<'a>,
}

enum Home<'a> {
    Nowhere,
    Resident(&'a Resident),
    Plain { binding: Binding, start: *mut u8, is_guarded: bool },
}

impl Staged<'_> {
    /// Records the writes of a launch that has been submitted. Returns whether some later use will check `suspect`.
    pub fn mark_written(&self, suspect: Option<&Arc<Queue>>) -> bool {
        match &self.home {
            _ if self.written.is_empty() => false,
            Home::Nowhere => false,
            Home::Resident(resident) => {
                resident.mark_written(self.written.clone(), suspect);
                true
            }
            Home::Plain { binding, start, is_guarded } => {
                binding.mark_written(*start, &self.written, suspect);
                *is_guarded
            }
        }
    }

    /// Copies back a plain variable that no region guards. Returns whether it did.
    pub fn write_back(&self) -> Result<bool> {
        match &self.home {
            Home::Plain { binding, is_guarded: false, .. } if !self.written.is_empty() => {
                // SAFETY: the operand still borrows the variable mutably.
                unsafe { binding.download() }.map(|()| true)
            }
            _ => Ok(false),
        }
    }
}
