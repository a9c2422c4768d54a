//! `host_data use_device`: lends an array's device memory to code that accrt cannot see.

use super::variable::{Storage, Variable};
use super::{Home, Label, Mapped, Operand};
use crate::device::{self, Accelerator};
use crate::error::{OrPanic, raise};
use crate::{Array, Value};
use accrt_kernels::footprint::ArrayFootprint;
use std::marker::PhantomData;
use std::ptr::{self, NonNull};

/// A borrow of an array that reaches none of its elements, so that they can still be downloaded.
pub struct Borrowed<'a, T, const MUTABLE: bool>(Operand<'a>, PhantomData<T>);

fn borrowed<T, const MUTABLE: bool>(storage: Storage<'_>, len: usize) -> Borrowed<'_, T, MUTABLE> {
    Borrowed(Operand { storage, len, element_bytes: size_of::<T>(), ..Operand::NONE }, PhantomData)
}

/// Methods, so that rustc finds the array behind any pointer or guard. Its "not found" shows their names.
pub trait UseDevice<T> {
    fn use_device_takes_an_array_of_values(&self) -> Borrowed<'_, T, false>;

    fn use_device_takes_a_mutable_array_of_values(&mut self) -> Borrowed<'_, T, true>;
}

impl<T: Value> UseDevice<T> for [T] {
    fn use_device_takes_an_array_of_values(&self) -> Borrowed<'_, T, false> {
        borrowed(self.storage().0, self.len())
    }

    fn use_device_takes_a_mutable_array_of_values(&mut self) -> Borrowed<'_, T, true> {
        borrowed(Storage::Plain(self.as_mut_ptr().cast()), self.len())
    }
}

impl<T: Value, const D: usize> UseDevice<T> for Array<T, D> {
    fn use_device_takes_an_array_of_values(&self) -> Borrowed<'_, T, false> {
        borrowed(self.storage().0, self.len())
    }

    fn use_device_takes_a_mutable_array_of_values(&mut self) -> Borrowed<'_, T, true> {
        borrowed(Storage::Resident(Array::resident(self)), self.len())
    }
}

/// What an array's name stands for inside `host_data use_device`: the address of its elements on the device.
///
/// They are current there, and the address holds until the block ends. On the host device it is the host's own.
pub struct DeviceSlice<'a, T, const MUTABLE: bool> {
    start: NonNull<T>,
    len: usize,
    _loan: Option<Loan<'a>>,
}

impl<T, const MUTABLE: bool> DeviceSlice<'_, T, MUTABLE> {
    /// The address of the first element. Nothing may write through it.
    pub fn as_ptr(&self) -> *const T {
        self.start.as_ptr()
    }

    /// Whether the address is one on a GPU.
    #[cfg(feature = "cudarc")]
    pub(crate) fn is_on_gpu(&self) -> bool {
        self._loan.as_ref().is_some_and(|loan| loan.device.runs_kernels())
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl<T> DeviceSlice<'_, T, true> {
    /// The address of the first element. A block that calls this is taken to write all of the array.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.start.as_ptr()
    }

    /// Itself, for a library that takes it whole. A block that calls this too is taken to write all of the array.
    pub fn for_writing(&mut self) -> &mut Self {
        self
    }
}

/// Device memory in other hands. The optimiser moves only what launches write, and the borrow keeps those away.
struct Loan<'a> {
    device: &'static dyn Accelerator,
    guard: &'a Mapped,
    /// Present if the array is written.
    written: Option<(Operand<'a>, Option<Home>)>,
    _memory: super::Location,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.guard.end_loan();
        self.written.iter().for_each(|(operand, home)| operand.mark_written(home.as_ref(), &(0..operand.len), None));
        // The borrower may have queued its work on a stream of its own.
        self.device.finish_all().unwrap_or_else(raise);
    }
}

/// # Safety
///
/// `guard` is that of the `use_device` clause on the borrowed variable.
#[track_caller]
pub unsafe fn use_device<'a, T, const MUTABLE: bool>(
    Borrowed(operand, _): Borrowed<'a, T, MUTABLE>,
    guard: &'a Mapped,
    label: Label,
) -> DeviceSlice<'a, T, MUTABLE> {
    let len = operand.len;
    let footprint =
        ArrayFootprint { touched: 0..len, written: 0..if MUTABLE { len } else { 0 }, ..ArrayFootprint::default() };
    let used = operand.used(&footprint, false, label);
    operand.admit(&used).or_panic();
    crate::wait();
    let (start, _loan) = match device::accelerator().filter(|_| guard.is_in_force()) {
        Some(device) => {
            let home = operand.home(&[guard]);
            let location = operand.stage(home.as_ref(), device, &footprint, label, false).or_panic();
            device.finish_all().or_panic();
            let start = ptr::with_exposed_provenance_mut(location.address() as usize);
            let written = (MUTABLE && len > 0).then(|| (operand.clone(), home));
            (start, Some(Loan { device, guard, written, _memory: location }))
        }
        None => {
            if MUTABLE {
                guard.lend(label.line)
            } else {
                guard.read()
            };
            (operand.on_host(&[], MUTABLE, !guard.is_in_force()), None)
        }
    };
    operand.record(&used).or_panic();
    DeviceSlice { start: NonNull::new(start.cast()).unwrap_or(NonNull::dangling()), len, _loan }
}
