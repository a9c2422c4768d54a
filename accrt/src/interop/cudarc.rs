//! Lends arrays to cudarc's libraries, and takes its allocations as arrays.

use crate::error::OrPanic;
use crate::{Array, DeviceSlice, DeviceType, Value};
use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{self, CudaContext, CudaSlice, CudaStream, DevicePtr, DevicePtrMut, SyncOnDrop};
use std::sync::{Arc, LazyLock};

/// `host_data` waits for the whole device on its way in and out, so no stream has anything to be told.
fn address<'a, T, const MUTABLE: bool>(slice: &DeviceSlice<T, MUTABLE>) -> (CUdeviceptr, SyncOnDrop<'a>) {
    assert!(slice.is_on_gpu(), "cudarc was given an array that is not on a GPU\nhelp: set ACC_DEVICE_TYPE=nvidia");
    (slice.as_ptr().expose_provenance() as CUdeviceptr, SyncOnDrop::Sync(None))
}

impl<T, const MUTABLE: bool> driver::DeviceSlice<T> for DeviceSlice<'_, T, MUTABLE> {
    fn len(&self) -> usize {
        DeviceSlice::len(self)
    }

    fn stream(&self) -> &Arc<CudaStream> {
        static STREAM: LazyLock<Arc<CudaStream>> =
            LazyLock::new(|| CudaContext::new(crate::device_num()).or_panic().default_stream());
        &STREAM
    }
}

impl<T, const MUTABLE: bool> DevicePtr<T> for DeviceSlice<'_, T, MUTABLE> {
    fn device_ptr<'a>(&'a self, _stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        address(self)
    }
}

impl<T> DevicePtrMut<T> for DeviceSlice<'_, T, true> {
    fn device_ptr_mut<'a>(&'a mut self, _stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        address(self)
    }
}

impl<T: Value> From<CudaSlice<T>> for Array<T> {
    /// A [device-only](Array::device_only) array that owns the slice, and uses its memory in place.
    ///
    /// # Panics
    ///
    /// Unless loops run on the slice's GPU.
    #[track_caller]
    fn from(slice: CudaSlice<T>) -> Self {
        let is_here = crate::device_type() == DeviceType::Nvidia && crate::device_num() == slice.ordinal();
        assert!(is_here, "the `CudaSlice` is on GPU {}, and loops run on {}", slice.ordinal(), crate::device_name());
        let start = std::ptr::with_exposed_provenance_mut(slice.device_ptr(slice.stream()).0 as usize);
        // SAFETY: the array keeps the slice for as long as it uses the memory.
        let mut array = unsafe { Array::from_device_ptr(start, slice.len()) };
        *array.owner() = Some(Box::new(slice));
        array
    }
}

impl<T: Value, const D: usize> TryFrom<Array<T, D>> for CudaSlice<T> {
    type Error = Array<T, D>;

    /// Gives back the slice that the array was made from, with all its loops finished.
    fn try_from(mut array: Array<T, D>) -> Result<Self, Self::Error> {
        let Some(slice) = array.owner().take() else { return Err(array) };
        drop(array);
        Ok(*slice.downcast().expect("an array keeps its type of element"))
    }
}
