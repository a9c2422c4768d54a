//! The standard library's traits, through which host code uses an [`Array`] as it would a `Vec`.

use super::Array;
use crate::Value;
use crate::data::{Resident, resolve, rows};
use crate::launch::flat_index;
use std::marker::PhantomData;
use std::ops::{
    Deref, DerefMut, Index, IndexMut, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};
use std::{fmt, slice};

impl<T: Value, const D: usize> Deref for Array<T, D> {
    type Target = [T];

    #[inline]
    #[track_caller]
    fn deref(&self) -> &[T] {
        self.as_slice()
    }
}

impl<T: Value, const D: usize> DerefMut for Array<T, D> {
    #[inline]
    #[track_caller]
    fn deref_mut(&mut self) -> &mut [T] {
        self.as_mut_slice()
    }
}

impl<'a, T: Value, const D: usize> IntoIterator for &'a Array<T, D> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T: Value, const D: usize> IntoIterator for &'a mut Array<T, D> {
    type Item = &'a mut T;
    type IntoIter = slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<T: Value> From<Vec<T>> for Array<T> {
    /// Takes over the vector's memory as the host copy.
    #[track_caller]
    fn from(values: Vec<T>) -> Self {
        Array { shape: [values.len()], resident: Resident::adopt(values.into_boxed_slice()), element: PhantomData }
    }
}

impl<T: Value> FromIterator<T> for Array<T> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Array::from(Vec::from_iter(values))
    }
}

impl<T: Value, const D: usize> Default for Array<T, D> {
    /// An array with no elements.
    #[track_caller]
    fn default() -> Self {
        Array::from(Vec::new()).reshape([0; D])
    }
}

impl<T: Value, const D: usize> Clone for Array<T, D> {
    /// Copies by way of the host, so it panics for a device-only array.
    #[track_caller]
    fn clone(&self) -> Self {
        Array::from(self.as_slice().to_vec()).reshape(self.shape)
    }
}

impl<T: Value + PartialEq, const D: usize> PartialEq for Array<T, D> {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape && self.as_slice() == other.as_slice()
    }
}

impl<T: Value + fmt::Debug, const D: usize> fmt::Debug for Array<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Array");
        fields.field("shape", &self.shape);
        match self.resident.is_device_only() {
            true => fields.finish_non_exhaustive(),
            false => fields.field("values", &self.as_slice()).finish(),
        }
    }
}

impl<T: Value, const D: usize> Index<[usize; D]> for Array<T, D> {
    type Output = T;

    #[inline]
    fn index(&self, subscripts: [usize; D]) -> &T {
        let at = flat_index(self.shape, subscripts);
        &self.part(at..at + 1)[0]
    }
}

impl<T: Value, const D: usize> IndexMut<[usize; D]> for Array<T, D> {
    #[inline]
    fn index_mut(&mut self, subscripts: [usize; D]) -> &mut T {
        self.element_mut(flat_index(self.shape, subscripts))
    }
}

impl<T: Value> Index<usize> for Array<T> {
    type Output = T;

    #[inline]
    fn index(&self, at: usize) -> &T {
        &self[[at]]
    }
}

impl<T: Value> IndexMut<usize> for Array<T> {
    #[inline]
    fn index_mut(&mut self, at: usize) -> &mut T {
        &mut self[[at]]
    }
}

macro_rules! index_as_a_slice {
    ($($subscript:ty),*) => {$(
        impl<T: Value> Index<$subscript> for Array<T> {
            type Output = [T];

            #[inline]
            fn index(&self, at: $subscript) -> &[T] {
                match resolve(rows(at.clone()), self.len()) {
                    part if part.start <= part.end && part.end <= self.len() => self.part(part),
                    // For the slice's own panic.
                    _ => &self.as_slice()[at],
                }
            }
        }

        impl<T: Value> IndexMut<$subscript> for Array<T> {
            #[inline]
            fn index_mut(&mut self, at: $subscript) -> &mut [T] {
                &mut self.as_mut_slice()[at]
            }
        }
    )*};
}

index_as_a_slice!(
    Range<usize>,
    RangeInclusive<usize>,
    RangeFrom<usize>,
    RangeTo<usize>,
    RangeToInclusive<usize>,
    RangeFull
);
