//! The array that keeps its device copy.

mod shape;
mod traits;

pub use shape::Extents;
pub(crate) use shape::extents;

use crate::Value;
use crate::capture::Capture;
use crate::data::{Resident, Storage, Variable};
use crate::device::HostKind;
use accrt_kernels::layout::{self as described, Buffer, BufferParts};
use shape::{count, layout};
use std::marker::PhantomData;
use std::ops::Range;
use std::slice;
use std::sync::Arc;

/// An owned, row-major array of one to four dimensions that stays on the device between loops, calls and threads.
///
/// Each side is allocated when it is first used. Host access brings the host copy up to date first, so it is always
/// right, and using a few elements moves little more than those. For many accesses, [`as_slice`](Self::as_slice)
/// and [`as_mut_slice`](Self::as_mut_slice) check only once. It dereferences to that same slice.
///
/// ```
/// use accrt::Array;
///
/// #[accrt::offload]
/// fn fill(table: &mut Array<usize, 2>) {
///     let [rows, columns] = table.shape();
///     #[acc(parallel loop collapse(2))]
///     for j in 0..rows {
///         for i in 0..columns {
///             table[[j, i]] = j * i;
///         }
///     }
/// }
///
/// let mut table = Array::zeros([10, 10]);
/// fill(&mut table);
/// assert_eq!(table[[6, 7]], 42);
/// ```
///
/// [`zeros`](Self::zeros) and [`device_only`](Self::device_only) are `const`, so a global is one behind a lock:
///
/// ```
/// static FIELD: std::sync::Mutex<accrt::Array<f32>> = std::sync::Mutex::new(accrt::Array::zeros(1024));
/// ```
pub struct Array<T, const D: usize = 1> {
    resident: Resident,
    shape: [usize; D],
    element: PhantomData<T>,
}

impl<T: Value, const D: usize> Array<T, D> {
    const ZEROABLE: () = assert!(T::__ZEROABLE, "an enum has no zero; fill the array with `Array::from(vec![..])`");

    /// An array of zeros, or of `false`. The elements must hold no enum.
    #[track_caller]
    pub const fn zeros(shape: impl Extents<D>) -> Self {
        let shape = extents(shape);
        let () = Self::ZEROABLE;
        Array { resident: Resident::zeros(layout::<T>(&shape), false), shape, element: PhantomData }
    }

    /// An array whose elements `element` makes from their indices, on the host and in row-major order.
    ///
    /// ```
    /// let table = accrt::Array::from_fn([2, 3], |[j, i]| 10 * j + i);
    /// assert_eq!(table.as_slice(), [0, 1, 2, 10, 11, 12]);
    /// ```
    #[track_caller]
    pub fn from_fn(shape: impl Extents<D>, mut element: impl FnMut([usize; D]) -> T) -> Self {
        let shape = extents(shape);
        let len = layout::<u8>(&shape).size();
        let mut index = [0; D];
        let elements = (0..len).map(|_| {
            let made = element(index);
            for (position, extent) in index.iter_mut().zip(shape).rev() {
                *position += 1;
                if *position < extent {
                    break;
                }
                *position = 0;
            }
            made
        });
        Array::from_iter(elements).reshape(shape)
    }

    /// An array of zeros that never takes host memory beside a GPU.
    ///
    /// Host code that indexes it panics, on every device. [`to_vec`](Self::to_vec) copies it out.
    #[track_caller]
    pub const fn device_only(shape: impl Extents<D>) -> Self {
        let shape = extents(shape);
        let () = Self::ZEROABLE;
        Array { resident: Resident::zeros(layout::<T>(&shape), true), shape, element: PhantomData }
    }

    /// An array of zeros whose host memory the GPU reaches directly, so that it moves at the speed of the link.
    ///
    /// Making one is slow, and its memory cannot be swapped out. It suits an array that moves again and again.
    ///
    /// # Panics
    ///
    /// If the system will not pin so much.
    #[track_caller]
    pub fn pinned(shape: impl Extents<D>) -> Self {
        Self::special(extents(shape), HostKind::Pinned)
    }

    /// An array of zeros in CUDA's managed memory, which has one address on both sides and moves a page at a time.
    ///
    /// Host code that uses it after a loop waits for the whole device. Where a GPU cannot share managed memory with the
    /// host, as under WSL, it is pinned memory that loops use in place.
    ///
    /// # Panics
    ///
    /// If it is larger than the device's free memory. All of it counts as being there, for as long as it lives.
    #[track_caller]
    pub fn managed(shape: impl Extents<D>) -> Self {
        Self::special(extents(shape), HostKind::Managed)
    }

    #[track_caller]
    fn special(shape: [usize; D], kind: HostKind) -> Self {
        let () = Self::ZEROABLE;
        Array { resident: Resident::special(layout::<T>(&shape), kind), shape, element: PhantomData }
    }

    /// A [device-only](Self::device_only) array over memory that other code has allocated, for OpenACC's `deviceptr`.
    ///
    /// Loops use that memory in place. Making the array and dropping it each wait for all work on the device.
    ///
    /// # Safety
    ///
    /// `start` points to that many valid elements on the device in use, which for the host and the emulated device
    /// means ordinary memory. Until the array is dropped, which it must be, nothing else uses or frees them.
    #[track_caller]
    pub unsafe fn from_device_ptr(start: *mut T, shape: impl Extents<D>) -> Self {
        let shape = extents(shape);
        let () = Self::ZEROABLE;
        // SAFETY: the caller's promise.
        Array { resident: unsafe { Resident::wrap(start.cast(), layout::<T>(&shape)) }, shape, element: PhantomData }
    }

    /// The same elements in another shape. Nothing is copied.
    ///
    /// # Panics
    ///
    /// If the number of elements differs.
    #[track_caller]
    pub fn reshape<const E: usize>(self, shape: impl Extents<E>) -> Array<T, E> {
        let shape = extents(shape);
        let fits = count(&shape) == self.len();
        assert!(fits, "an `Array` of shape {:?} cannot take the shape {shape:?}", self.shape);
        Array { resident: self.resident, shape, element: PhantomData }
    }

    /// A copy of the elements, in row-major order.
    #[track_caller]
    pub fn to_vec(&self) -> Vec<T> {
        if !self.resident.is_device_only() {
            return self.as_slice().to_vec();
        }
        // SAFETY: the elements of a device-only array can be zero.
        let mut copy: Vec<T> = unsafe { Box::new_zeroed_slice(self.len()).assume_init() }.into_vec();
        // SAFETY: `copy` is zeroed, and of the array's size and type.
        unsafe { self.resident.export(copy.as_mut_ptr().cast()) };
        copy
    }

    /// The elements, in row-major order.
    ///
    /// # Panics
    ///
    /// If the array is device-only.
    #[track_caller]
    pub fn as_slice(&self) -> &[T] {
        // SAFETY: the host copy is current, and only a loop that holds `&mut self` can make it stale.
        unsafe { slice::from_raw_parts(self.resident.readable().cast(), self.len()) }
    }

    /// The elements, in row-major order. The next loop that uses the array uploads what it needs again.
    ///
    /// # Panics
    ///
    /// If the array is device-only.
    #[track_caller]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: the host copy is current, and `&mut self` excludes every other use of it.
        unsafe { slice::from_raw_parts_mut(self.resident.writable().cast(), self.len()) }
    }

    /// Fetches little more than these elements, which are in bounds.
    #[inline]
    #[track_caller]
    fn part(&self, Range { start, end }: Range<usize>) -> &[T] {
        let host = self.resident.readable_in(|| start * size_of::<T>()..end * size_of::<T>());
        // SAFETY: they are current on the host, and only a loop that holds `&mut self` can make them stale.
        unsafe { slice::from_raw_parts(host.cast::<T>().add(start), end - start) }
    }

    /// Moves little more than this element, which is in bounds.
    #[inline]
    #[track_caller]
    fn element_mut(&mut self, at: usize) -> &mut T {
        let host = self.resident.writable_in(|| at * size_of::<T>()..(at + 1) * size_of::<T>());
        // SAFETY: it is current on the host, and `&mut self` excludes every other use of it.
        unsafe { &mut *host.cast::<T>().add(at) }
    }
}

impl<T, const D: usize> Array<T, D> {
    /// The extent of each dimension, outermost first.
    pub const fn shape(&self) -> [usize; D] {
        self.shape
    }

    /// The number of elements in all dimensions together.
    pub fn len(&self) -> usize {
        self.shape.iter().fold(1, |len, extent| len.wrapping_mul(*extent))
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[cfg(feature = "cudarc")]
    pub(crate) fn owner(&mut self) -> &mut Option<Box<dyn std::any::Any + Send + Sync>> {
        &mut self.resident.owner
    }

    pub(crate) fn resident(&self) -> &Resident {
        &self.resident
    }
}

// SAFETY: the functions are true to `Variable::storage`.
#[diagnostic::do_not_recommend]
unsafe impl<T: Value, const D: usize> Capture for Array<T, D> {
    type __Checked = Self;
    type __Shown = *const Self;
    const HAS_ARRAY: bool = true;

    fn layout() -> described::Layout {
        described::Layout::Buffer(Arc::new(Buffer {
            element: T::layout(),
            rank: D,
            is_resident: true,
            strides: None,
            bytes: size_of::<Self>(),
            // SAFETY: the caller has an array there.
            parts: |at| match unsafe { &*at.cast::<Self>() }.storage() {
                (Storage::Resident(resident), shape) => {
                    BufferParts { shape, start: std::ptr::from_ref(resident).cast_mut().cast() }
                }
                (Storage::Plain(_), _) => unreachable!("an `Array` is resident"),
            },
            // SAFETY: as above.
            redirect: |at, start| unsafe { &mut *at.cast::<Self>() }.resident.redirect(start),
        }))
    }
}
