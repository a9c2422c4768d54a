//! What stands for an array inside a loop's body on the host and the emulated device.

use super::probe::Typed;
use accrt_kernels::footprint::Shape;
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy)]
pub struct RawView {
    /// Element zero. On the emulated device only the elements in the loop's footprint have memory.
    pub(crate) start: *mut u8,
    pub(crate) shape: Shape,
}

// SAFETY: only `View::new` gives access to the elements, and its caller answers for races.
unsafe impl Send for RawView {}
// SAFETY: as above.
unsafe impl Sync for RawView {}

pub struct View<T, const D: usize> {
    start: *mut T,
    shape: [usize; D],
}

impl<T, const D: usize> View<T, D> {
    /// # Safety
    ///
    /// The array has this type and rank. The view is used only as the loop's IR says, for one iteration, which is
    /// independent of the others.
    #[inline(always)]
    pub unsafe fn new(raw: RawView, _element: Typed<T>) -> Self {
        View { start: raw.start.cast(), shape: *raw.shape.first_chunk().expect("no array has a higher rank") }
    }
}

/// The row-major position of an element. Panics if a subscript is out of bounds.
#[inline(always)]
#[track_caller]
pub(crate) fn flat_index<const D: usize>(shape: [usize; D], subscripts: [usize; D]) -> usize {
    let (mut flat, mut axis) = (0, 0);
    while axis < D {
        if subscripts[axis] >= shape[axis] {
            out_of_bounds(subscripts[axis], shape[axis], (D > 1).then_some(axis));
        }
        flat = flat * shape[axis] + subscripts[axis];
        axis += 1;
    }
    flat
}

#[cold]
#[track_caller]
fn out_of_bounds(index: usize, len: usize, axis: Option<usize>) -> ! {
    let on_axis = axis.map(|axis| format!(" on axis {axis}")).unwrap_or_default();
    panic!("index out of bounds: the len is {len} but the index is {index}{on_axis}")
}

impl<T, const D: usize> Index<[usize; D]> for View<T, D> {
    type Output = T;

    #[inline(always)]
    fn index(&self, subscripts: [usize; D]) -> &T {
        // SAFETY: the element is in bounds, so in the footprint, and no other iteration writes it.
        unsafe { &*self.start.wrapping_add(flat_index(self.shape, subscripts)) }
    }
}

impl<T, const D: usize> IndexMut<[usize; D]> for View<T, D> {
    #[inline(always)]
    fn index_mut(&mut self, subscripts: [usize; D]) -> &mut T {
        // SAFETY: the element is in bounds, so in the footprint, and no other iteration uses it.
        unsafe { &mut *self.start.wrapping_add(flat_index(self.shape, subscripts)) }
    }
}

impl<T> Index<usize> for View<T, 1> {
    type Output = T;

    #[inline(always)]
    fn index(&self, at: usize) -> &T {
        &self[[at]]
    }
}

impl<T> IndexMut<usize> for View<T, 1> {
    #[inline(always)]
    fn index_mut(&mut self, at: usize) -> &mut T {
        &mut self[[at]]
    }
}
