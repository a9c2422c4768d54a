//! Borrowed parts of arrays, in several dimensions.

use crate::array::extents;
use crate::capture::strided;
use crate::launch::strided_index;
use crate::{Array, Extents, Value};
use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};

/// Elements of a slice or an [`Array`] that lie at regular distances, indexed from zero as `view[[j, i]]`.
///
/// Loops and clauses take it as they take a slice. The device holds only the view's own elements, with no gaps.
///
/// ```
/// #[accrt::offload]
/// fn clear(mut part: accrt::ViewMut<f64, 2>) {
///     let [rows, columns] = part.shape();
///     #[acc(parallel loop collapse(2))]
///     for j in 0..rows {
///         for i in 0..columns {
///             part[[j, i]] = 0.0;
///         }
///     }
/// }
///
/// let mut table = vec![1.0; 6];
/// clear(accrt::ViewMut::new(&mut table, [2, 3]).section([0..2, 1..3]));
/// assert_eq!(table, [1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
/// ```
pub struct View<'a, T, const D: usize = 1>(Elements<T, D>, PhantomData<&'a [T]>);

/// A [`View`] whose elements can be changed.
pub struct ViewMut<'a, T, const D: usize = 1>(Elements<T, D>, PhantomData<&'a mut [T]>);

#[derive(Clone, Copy)]
struct Elements<T, const D: usize> {
    start: *mut T,
    shape: [usize; D],
    strides: [isize; D],
}

// SAFETY: the view around it says how they are borrowed.
unsafe impl<T: Value, const D: usize> Send for Elements<T, D> {}
// SAFETY: as above.
unsafe impl<T: Value, const D: usize> Sync for Elements<T, D> {}

impl<T, const D: usize> Elements<T, D> {
    fn row_major(start: *mut T, shape: [usize; D]) -> Self {
        let stride =
            |axis: usize| shape[axis + 1..].iter().fold(1_usize, |len, extent| len.wrapping_mul(*extent)) as isize;
        Elements { start, shape, strides: std::array::from_fn(stride) }
    }

    #[track_caller]
    fn of_slice(values: *mut [T], shape: [usize; D]) -> Self {
        let fits = shape.iter().fold(1_usize, |len, extent| len.saturating_mul(*extent)) == values.len();
        assert!(fits, "{} elements cannot take the shape {shape:?}", values.len());
        Elements::row_major(values.cast(), shape)
    }

    #[track_caller]
    fn section(mut self, ranges: [Range<usize>; D]) -> Self {
        for (axis, Range { start, end }) in ranges.into_iter().enumerate() {
            let len = self.shape[axis];
            assert!(
                start <= end && end <= len,
                "the section {start}..{end} is out of range on axis {axis}: the len is {len}"
            );
            self.shape[axis] = end - start;
            self.start = self.start.wrapping_offset(self.strides[axis].wrapping_mul(start as isize));
        }
        self
    }

    #[inline(always)]
    #[track_caller]
    fn at(&self, subscripts: [usize; D]) -> *mut T {
        self.start.wrapping_offset(strided_index(self.shape, self.strides, subscripts))
    }
}

impl<'a, T: Value, const D: usize> View<'a, T, D> {
    /// All of `values`, in row-major order.
    ///
    /// # Panics
    ///
    /// If the shape has another number of elements.
    #[track_caller]
    pub fn new(values: &'a [T], shape: impl Extents<D>) -> Self {
        View(Elements::of_slice(std::ptr::from_ref(values).cast_mut(), extents(shape)), PhantomData)
    }
}

impl<'a, T: Value, const D: usize> ViewMut<'a, T, D> {
    /// As [`View::new`].
    #[track_caller]
    pub fn new(values: &'a mut [T], shape: impl Extents<D>) -> Self {
        ViewMut(Elements::of_slice(values, extents(shape)), PhantomData)
    }
}

impl<T: Value, const D: usize> Array<T, D> {
    /// These elements of the host's copy, which is brought up to date.
    #[track_caller]
    pub fn view(&self, ranges: [Range<usize>; D]) -> View<'_, T, D> {
        View::new(self, self.shape()).section(ranges)
    }

    /// Likewise. As after [`as_mut_slice`](Self::as_mut_slice), the device's copy of the array is dropped.
    #[track_caller]
    pub fn view_mut(&mut self, ranges: [Range<usize>; D]) -> ViewMut<'_, T, D> {
        let shape = self.shape();
        ViewMut::new(self, shape).section(ranges)
    }
}

impl<T: Value, const D: usize> Clone for View<'_, T, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Value, const D: usize> Copy for View<'_, T, D> {}

macro_rules! views {
    ($($view:ident: shared = $shared:expr),*) => {$(
        impl<T: Value, const D: usize> $view<'_, T, D> {
            /// The part with these subscripts.
            ///
            /// # Panics
            ///
            /// If a range is reversed or out of bounds.
            #[track_caller]
            pub fn section(self, ranges: [Range<usize>; D]) -> Self {
                $view(self.0.section(ranges), PhantomData)
            }

            /// The same elements with their subscripts in reverse order, as Fortran has them.
            pub fn transposed(mut self) -> Self {
                self.0.shape.reverse();
                self.0.strides.reverse();
                self
            }

            /// The extent of each dimension, outermost first.
            pub fn shape(&self) -> [usize; D] {
                self.0.shape
            }

            /// The number of elements in all dimensions together.
            pub fn len(&self) -> usize {
                self.0.shape.iter().fold(1, |len, extent| len.wrapping_mul(*extent))
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }
        }

        impl<T: Value, const D: usize> Index<[usize; D]> for $view<'_, T, D> {
            type Output = T;

            #[inline]
            fn index(&self, subscripts: [usize; D]) -> &T {
                // SAFETY: it is one of the view's elements.
                unsafe { &*self.0.at(subscripts) }
            }
        }

        impl<T: Value> Index<usize> for $view<'_, T> {
            type Output = T;

            #[inline]
            fn index(&self, at: usize) -> &T {
                &self[[at]]
            }
        }

        strided! {
            [] $view<'_, T, D>: shared = $shared, owned = false,
            |own| (own.0.start, own.0.shape, own.0.strides),
            |start, shape| $view(Elements::row_major(start, shape), PhantomData)
        }
    )*};
}

views!(View: shared = true, ViewMut: shared = false);

impl<T: Value, const D: usize> IndexMut<[usize; D]> for ViewMut<'_, T, D> {
    #[inline]
    fn index_mut(&mut self, subscripts: [usize; D]) -> &mut T {
        // SAFETY: it is one of the view's elements, which it has borrowed mutably.
        unsafe { &mut *self.0.at(subscripts) }
    }
}

impl<T: Value> IndexMut<usize> for ViewMut<'_, T> {
    #[inline]
    fn index_mut(&mut self, at: usize) -> &mut T {
        &mut self[[at]]
    }
}
