//! What stands for an array that a loop's body indexes, on the host and the emulated device.

mod rows;

pub use rows::NoRows;

use super::items::Flat;
use crate::data::{Elements, Fields, Storage, Variable};
use accrt_kernels::layout::{Shape, Strides};
use std::ops::{
    Deref, DerefMut, Index, IndexMut, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

/// The loop as written has shown that its subscripts suit the array. `R` is as for [`Elements`].
pub struct Subscripted<T, const R: usize> {
    /// Element zero. On the emulated device only the elements in the loop's footprint have memory.
    start: *mut T,
    shape: Shape,
    strides: Strides,
    /// Every subscript of the launch is in range. It is a constant once the body has been inlined.
    is_proved: bool,
}

impl<T, const R: usize> Clone for Subscripted<T, R> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const R: usize> Copy for Subscripted<T, R> {}

/// How a kind of variable is indexed.
pub trait Viewed {
    type View<T>: Copy;

    fn view<T>(start: *mut T, shape: Shape, strides: Strides, is_proved: bool) -> Self::View<T>;
}

impl<const R: usize> Viewed for Elements<R> {
    type View<T> = Subscripted<T, R>;

    #[inline(always)]
    fn view<T>(start: *mut T, shape: Shape, strides: Strides, is_proved: bool) -> Subscripted<T, R> {
        Subscripted { start, shape, strides, is_proved }
    }
}

impl Viewed for Fields {
    type View<T> = OwnIndex;

    #[inline(always)]
    fn view<T>(_start: *mut T, _shape: Shape, _strides: Strides, _is_proved: bool) -> OwnIndex {
        OwnIndex
    }
}

/// # Safety
///
/// The view is used only as the loop's IR says, for independent iterations of a launch that has readied the array.
/// If it `is_proved`, no subscript is out of range.
#[inline(always)]
pub unsafe fn view<V: Variable<Kind: Viewed>>(variable: &V, is_proved: bool) -> <V::Kind as Viewed>::View<V::Element> {
    let strides = variable.strides().unwrap_or_default();
    match variable.storage() {
        (Storage::Plain(start), shape) => V::Kind::view(start.cast(), shape, strides, is_proved),
        (Storage::Resident(resident), shape) => V::Kind::view(resident.start().cast(), shape, strides, is_proved),
    }
}

/// A struct is indexed by its own `impl`.
#[derive(Clone, Copy)]
pub struct OwnIndex;

pub struct Indexable<V>(*mut V);

impl OwnIndex {
    /// # Safety
    ///
    /// The variable is alive during the iteration that uses the result, and the loop as written may borrow it so.
    #[inline(always)]
    pub unsafe fn of<V>(self, variable: *mut V) -> Indexable<V> {
        Indexable(variable)
    }
}

impl<V> Indexable<V> {
    /// For a debugger.
    #[inline(always)]
    pub fn shown(&self) -> *const V {
        self.0
    }
}

impl<V> Deref for Indexable<V> {
    type Target = V;

    #[inline(always)]
    fn deref(&self) -> &V {
        // SAFETY: promised to `of`.
        unsafe { &*self.0 }
    }
}

impl<V> DerefMut for Indexable<V> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut V {
        // SAFETY: promised to `of`.
        unsafe { &mut *self.0 }
    }
}

impl<T, const R: usize> Subscripted<T, R> {
    /// What one iteration indexes.
    ///
    /// # Safety
    ///
    /// As for [`OwnIndex::of`], whose call the expansion cannot tell from this one.
    #[inline(always)]
    pub unsafe fn of<V>(self, _variable: *mut V) -> Self {
        self
    }

    /// For a debugger, which can index a pointer.
    #[inline(always)]
    pub fn shown(&self) -> *const T {
        self.start
    }

    #[inline(always)]
    #[track_caller]
    fn element<const D: usize>(&self, subscripts: [usize; D]) -> *mut T {
        let flat = position(first(&self.shape), subscripts, self.is_proved);
        match R {
            0 => self.start.wrapping_add(flat),
            _ => self.start.wrapping_offset(distance(first(&self.strides), subscripts)),
        }
    }

    #[inline(always)]
    #[track_caller]
    fn in_order(&self, at: usize) -> *mut T {
        let at = position([self.len()], [at], self.is_proved);
        if R == 0 { self.start.wrapping_add(at) } else { self.element(unravel::<R>(first(&self.shape), at)) }
    }

    #[inline(always)]
    fn elements(&self) -> *mut [T] {
        std::ptr::slice_from_raw_parts_mut(self.start, self.len())
    }

    #[inline(always)]
    fn len(&self) -> usize {
        let [first, second, third, fourth] = self.shape;
        first.wrapping_mul(second).wrapping_mul(third).wrapping_mul(fourth)
    }
}

/// Not a loop, since LLVM carries no range of a variable past one until it is too late to drop the tests for edges.
macro_rules! for_each_axis {
    ($axis:ident < $rank:ident, $body:block) => {
        const { assert!($rank <= 4) };
        for_each_axis!($axis < $rank, $body, 0 1 2 3);
    };
    ($axis:ident < $rank:ident, $body:block, $($number:literal)*) => {$(
        if const { $number < $rank } {
            let $axis = $number % $rank;
            $body
        }
    )*};
}

/// The row-major position of an element. Panics if a subscript is out of bounds.
#[inline(always)]
#[track_caller]
pub(crate) fn flat_index<const D: usize>(shape: [usize; D], subscripts: [usize; D]) -> usize {
    position(shape, subscripts, false)
}

#[inline(always)]
#[track_caller]
fn position<const D: usize>(shape: [usize; D], subscripts: [usize; D], is_proved: bool) -> usize {
    let mut flat = 0;
    for_each_axis!(axis < D, {
        if !is_proved && subscripts[axis] >= shape[axis] {
            out_of_bounds(subscripts[axis], shape[axis], (D > 1).then_some(axis));
        }
        flat = flat * shape[axis] + subscripts[axis];
    });
    flat
}

/// The distance of an element from the first. Panics likewise.
#[inline(always)]
#[track_caller]
pub(crate) fn strided_index<const D: usize>(shape: [usize; D], strides: [isize; D], subscripts: [usize; D]) -> isize {
    flat_index(shape, subscripts);
    distance(strides, subscripts)
}

#[inline(always)]
fn distance<const D: usize>(strides: [isize; D], subscripts: [usize; D]) -> isize {
    let mut distance = 0;
    for_each_axis!(axis < D, { distance += subscripts[axis] as isize * strides[axis] });
    distance
}

/// The subscripts at a row-major position.
#[inline(always)]
pub(crate) fn unravel<const D: usize>(shape: [usize; D], mut at: usize) -> [usize; D] {
    let mut subscripts = [0; D];
    for axis in (0..D).rev() {
        (subscripts[axis], at) = if axis == 0 { (at, 0) } else { (at % shape[axis], at / shape[axis]) };
    }
    subscripts
}

#[inline(always)]
fn first<N: Copy, const D: usize>(numbers: &[N]) -> [N; D] {
    *numbers.first_chunk().expect("no array has a higher rank")
}

#[cold]
#[track_caller]
fn out_of_bounds(index: usize, len: usize, axis: Option<usize>) -> ! {
    let on_axis = axis.map(|axis| format!(" on axis {axis}")).unwrap_or_default();
    panic!("index out of bounds: the len is {len} but the index is {index}{on_axis}")
}

macro_rules! index {
    ($([$($generics:tt)*] $($subscript:ty),* => $output:ty, |$view:ident, $at:ident| $place:expr;)*) => {$(
        index!(@each [$($generics)*] {$output, |$view, $at| $place} $($subscript),*);
    )*};
    (@each $generics:tt $rest:tt $($subscript:ty),*) => {$(index!(@one $generics $subscript, $rest);)*};
    (@one [$($generics:tt)*] $subscript:ty, {$output:ty, |$view:ident, $at:ident| $place:expr}) => {
        impl<$($generics)*, const R: usize> Index<$subscript> for Subscripted<T, R> {
            type Output = $output;

            #[inline(always)]
            fn index(&self, $at: $subscript) -> &$output {
                let $view = self;
                // SAFETY: it is in bounds, and whatever the iteration reads of it no other iteration writes.
                unsafe { &$place }
            }
        }

        impl<$($generics)*, const R: usize> IndexMut<$subscript> for Subscripted<T, R> {
            #[inline(always)]
            fn index_mut(&mut self, $at: $subscript) -> &mut $output {
                let $view = self;
                // SAFETY: it is in bounds, and whatever the iteration writes of it no other iteration uses.
                unsafe { &mut $place }
            }
        }
    };
}

index! {
    [T] usize => T, |view, at| *view.element([at]);
    [T] Flat<usize> => T, |view, at| *view.in_order(at.0);
    [T] (usize, usize), (usize, usize, usize), (usize, usize, usize, usize) => T, |view, at| *view.element(at.into());
    [T] Flat<Range<usize>> => [T], |view, part| (&mut *view.elements())[part.0];
    [T, const D: usize] [usize; D] => T, |view, subscripts| *view.element(subscripts);
    [T] Range<usize>, RangeInclusive<usize>, RangeFrom<usize>, RangeTo<usize>, RangeToInclusive<usize>, RangeFull
        => [T], |view, part| (&mut *view.elements())[part];
}
