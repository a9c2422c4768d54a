//! The number of items of a parallel loop's iterator, and the item at a position.

use super::sequence::{IntegerRange, Sequence};
use crate::Array;
use crate::value::{Integer, Value};
use std::ops::{Index, IndexMut, Range, RangeFrom, RangeInclusive};
use std::slice::SliceIndex;

#[diagnostic::on_unimplemented(
    message = "a parallel loop cannot run over `{Self}`",
    label = "not a range of integers, an array or a slice",
    note = "write the iterator in the loop's own `for`, so that accrt can see what it is made of"
)]
pub trait Items {
    type Item<'b>
    where
        Self: 'b;

    fn count(&self) -> usize;

    fn item(&mut self, at: usize) -> Self::Item<'_>;
}

#[inline(always)]
pub fn count(values: &impl Items) -> usize {
    values.count()
}

#[inline(always)]
pub fn item<I: Items>(values: &mut I, at: usize) -> I::Item<'_> {
    values.item(at)
}

fn count_of<T: Value>(range: impl IntegerRange<Item = T>) -> usize {
    Sequence::over(range).steps().count.try_into().unwrap_or(usize::MAX)
}

macro_rules! ranges {
    ($($ty:ident: |$own:ident| $start:expr, $count:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Integer> Items for $ty<T> {
            type Item<'b> = T where Self: 'b;

            #[inline(always)]
            fn count(&self) -> usize {
                let $own = self;
                $count($own.clone())
            }

            #[inline(always)]
            fn item(&mut self, at: usize) -> T {
                let $own = self;
                T::__from_bits($start.__to_bits().wrapping_add(at as _))
            }
        }
    )*};
}

ranges! {
    Range: |own| own.start, count_of;
    RangeInclusive: |own| own.start(), count_of;
    RangeFrom: |own| own.start, |_| usize::MAX;
}

macro_rules! arrays {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Items for &$ty {
            type Item<'b> = &'b T where Self: 'b;

            #[inline(always)]
            fn count(&self) -> usize {
                self.len()
            }

            #[inline(always)]
            fn item(&mut self, at: usize) -> &T {
                let elements: &[T] = *self;
                &elements[at]
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Items for &mut $ty {
            type Item<'b> = &'b mut T where Self: 'b;

            #[inline(always)]
            fn count(&self) -> usize {
                self.len()
            }

            #[inline(always)]
            fn item(&mut self, at: usize) -> &mut T {
                let elements: &mut [T] = *self;
                &mut elements[at]
            }
        }
    )*};
}

arrays! {
    [T] [T];
    [T] Vec<T>;
    [T, const N: usize] [T; N];
    [T: Value, const D: usize] Array<T, D>;
}

macro_rules! owners {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Items for $ty {
            type Item<'b> = T where Self: 'b;

            #[inline(always)]
            fn count(&self) -> usize {
                self.len()
            }

            #[inline(always)]
            fn item(&mut self, at: usize) -> T {
                self[at]
            }
        }
    )*};
}

owners! {
    [T: Copy] Vec<T>;
    [T: Copy, const N: usize] [T; N];
}

/// A subscript in the order of `iter`. It suits an `Array` of any rank, and no type that may have an `iter` of its own.
#[derive(Debug)]
pub struct Flat<I>(pub(crate) I);

#[inline(always)]
pub fn flat<I>(subscript: I) -> Flat<I> {
    Flat(subscript)
}

macro_rules! flat {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<I: SliceIndex<[T]>, $($generics)*> Index<Flat<I>> for $ty {
            type Output = I::Output;

            #[inline(always)]
            fn index(&self, at: Flat<I>) -> &I::Output {
                <[T]>::index(self, at.0)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<I: SliceIndex<[T]>, $($generics)*> IndexMut<Flat<I>> for $ty {
            #[inline(always)]
            fn index_mut(&mut self, at: Flat<I>) -> &mut I::Output {
                <[T]>::index_mut(self, at.0)
            }
        }
    )*};
}

flat! {
    [T] [T];
    [T] Vec<T>;
    [T: Value, const D: usize] Array<T, D>;
}

/// A slice that takes no memory, so that the standard library does the counting, and the panicking.
fn units(len: usize) -> &'static [()] {
    // SAFETY: any number of units can be anywhere.
    unsafe { std::slice::from_raw_parts(std::ptr::dangling(), len) }
}

#[track_caller]
pub fn count_part(len: usize, part: impl SliceIndex<[()], Output = [()]>) -> usize {
    units(len)[part].len()
}

#[track_caller]
pub fn count_steps(len: usize, step: usize) -> usize {
    units(len).iter().step_by(step).len()
}

#[track_caller]
pub fn count_chunks(len: usize, size: usize) -> usize {
    units(len).chunks(size).len()
}

#[track_caller]
pub fn count_chunks_exact(len: usize, size: usize) -> usize {
    units(len).chunks_exact(size).len()
}

#[track_caller]
pub fn count_windows(len: usize, size: usize) -> usize {
    units(len).windows(size).len()
}
