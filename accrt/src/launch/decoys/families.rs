//! The decoys for standard methods. Each takes the last receiver before the method's own, for one family of types.

use super::{Intended, Unconcerned};
use crate::launch::probe::{Standard, never};
use crate::{Array, Float, Primitive, View, ViewMut};
use std::cmp::Ordering;
use std::marker::PhantomData;
use std::ops::{Deref, Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};

/// Says that the standard methods of a family of types are defined on `S`.
pub trait DefinedOn<S: ?Sized> {}

/// Says that a call on an `S` leads to those.
pub trait ReachedFrom<S: ?Sized> {}

macro_rules! families {
    ($($family:ident: $([$($generics:tt)*] $ty:ty),* $(=> $([$($more:tt)*] $start:ty),*)?;)*) => {$(
        pub enum $family {}
        $(impl<$($generics)*> DefinedOn<$ty> for $family {})*
        families!(@reached $family: $([$($generics)*] $ty),* $(=> $([$($more)*] $start),*)?);
    )*};
    (@reached $family:ident: $([$($generics:tt)*] $ty:ty),*) => { $(impl<$($generics)*> ReachedFrom<$ty> for $family {})* };
    (@reached $family:ident: $([$($generics:tt)*] $ty:ty),* => $($starts:tt)*) => { families!(@reached $family: $($starts)*); };
}

families! {
    Slices: [T] [T] => [T] [T], [T] Vec<T>, [T, const N: usize] [T; N], [T, const D: usize] Array<T, D>;
    Sizes: [T] [T], [T] Vec<T>, [T, const D: usize] Array<T, D> => [T] [T], [T] Vec<T>, [T, const N: usize] [T; N], [T, const D: usize] Array<T, D>;
    Containers: [T] Vec<T>, [T, const N: usize] [T; N], [T, const D: usize] Array<T, D>;
    FixedArrays: [T, const N: usize] [T; N];
    Numbers: [T: Primitive] T;
    Floats: [T: Float] T;
    Ordered: [T: Ord] T => [T: Primitive + Ord] T;
    Comparable: [T: PartialOrd] T => [T: Primitive + PartialOrd] T;
    Options: [T] Option<T>;
    Results: [T, E] Result<T, E>;
    Orderings: [] Ordering;
    Ranges: [T] Range<T>, [T] RangeInclusive<T>, [T] RangeFrom<T>, [T] RangeTo<T>, [T] RangeToInclusive<T>;
    Iterators: [T: Iterator] T;
    Counted: [T: ExactSizeIterator] T => [T: Iterator] T;
    // The rest lack methods that kernels have for their kin, so any that is found is some trait's.
    Unshaped: => [T] [T], [T] Vec<T>, [T, const N: usize] [T; N];
    Shaped: => [T, const D: usize] Array<T, D>, [T, const D: usize] View<'_, T, D>, [T, const D: usize] ViewMut<'_, T, D>;
    Unfixed: => [T] [T], [T] Vec<T>, [T, const D: usize] Array<T, D>;
    Borrowed: => [T] [T];
    Unordered: => [T: Float] T;
    Anything: => [T: Standard + ?Sized] T;
}

/// The standard method has this receiver.
pub trait Takes<Receiver: ?Sized> {}

pub struct ByValue<Family>(Family);
pub struct ByRef<Family>(Family);
pub struct ByMut<Family>(Family);

impl<F: DefinedOn<S>, S> Takes<S> for ByValue<F> {}
impl<F: DefinedOn<S>, S: ?Sized> Takes<&S> for ByRef<F> {}
impl<F: DefinedOn<S>, S: ?Sized> Takes<&mut S> for ByMut<F> {}

/// The receiver that rustc tries just before one that `Method` takes. `Step` only keeps the `impl`s apart.
pub trait Precedes<Method, Step> {}

impl<M: Takes<P::Target>, P: Deref> Precedes<M, [(); 0]> for &mut P {}
impl<'a, M: Takes<&'a S>, S: 'a> Precedes<M, [&'a (); 1]> for S {}
impl<'a, M: Takes<&'a mut S>, S: ?Sized> Precedes<M, [(); 2]> for &'a S {}
impl<'a, M: Takes<&'a [T]>, T: 'a, P: Deref<Target = [T]>> Precedes<M, [(); 3]> for &'a mut P {}
impl<'a, M: Takes<&'a [T]>, T, const N: usize> Precedes<M, [(); 4]> for &'a mut [T; N] {}
impl<M> Precedes<M, [(); 5]> for Unconcerned {}

/// Stands before the receiver, so that some type precedes even one that the standard method takes as it is.
pub struct Approach<V: ?Sized>(PhantomData<V>);

impl<V: ?Sized> Deref for Approach<V> {
    type Target = V;

    fn deref(&self) -> &V {
        never()
    }
}

/// Has an inherent `receiver`, which hides [`Unreached`]'s, if the family's methods can be called on an `S`.
pub struct Gate<Family, S: ?Sized>(PhantomData<Family>, PhantomData<S>);

impl<F: ReachedFrom<S>, S: ?Sized> Gate<F, S> {
    pub fn receiver<V: ?Sized>(self, _receiver: &V) -> Approach<V> {
        never()
    }
}

pub trait Unreached: Sized {
    fn receiver<V: ?Sized>(self, _receiver: &V) -> Unconcerned {
        Unconcerned
    }
}

impl<F, S: ?Sized> Unreached for Gate<F, S> {}

impl<S: ?Sized, Route, Kind, Number> Intended<S, Route, Kind, Number> {
    pub fn gate<F>(&self) -> Gate<F, S> {
        never()
    }
}
