//! The kinds of variable that directives take as arrays.

use super::Resident;
use crate::Array;
use accrt_kernels::footprint::{MAX_RANK, Shape};
use std::borrow::Cow;
use std::cell::{Ref, RefMut};
use std::rc::Rc;
use std::sync::{Arc, LazyLock, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

#[derive(Clone, Copy)]
pub enum Storage<'a> {
    Plain(*mut u8),
    Resident(&'a Resident),
}

/// A closed list of types, and not everything that derefs to a slice: a user's wrapper may index in its own way.
#[diagnostic::on_unimplemented(
    message = "a directive cannot use `{Self}` as an array",
    label = "not a `Vec`, slice, array or `accrt::Array`",
    note = "bind the slice or `Array` inside it to a variable first; single numbers need no clause"
)]
pub trait Variable {
    type Element;
    /// The elements are behind a shared reference, so nothing can change them while the borrow lasts.
    const SHARED: bool = false;
    /// The elements are a fixed-size array, so swapping the variable may move them.
    const INLINE: bool = false;
    /// The elements die with the variable.
    const OWNED: bool = false;

    fn storage(&self) -> (Storage<'_>, Shape);
}

pub(super) fn flat(len: usize) -> Shape {
    let mut shape = [1; MAX_RANK];
    shape[0] = len;
    shape
}

impl<T> Variable for [T] {
    type Element = T;
    const OWNED: bool = true;

    #[inline]
    fn storage(&self) -> (Storage<'_>, Shape) {
        (Storage::Plain(self.as_ptr().cast_mut().cast()), flat(self.len()))
    }
}

impl<T, const N: usize> Variable for [T; N] {
    type Element = T;
    const INLINE: bool = true;
    const OWNED: bool = true;

    #[inline]
    fn storage(&self) -> (Storage<'_>, Shape) {
        self.as_slice().storage()
    }
}

impl<T> Variable for Vec<T> {
    type Element = T;
    const OWNED: bool = true;

    #[inline]
    fn storage(&self) -> (Storage<'_>, Shape) {
        (Storage::Plain(self.as_ptr().cast_mut().cast()), flat(self.len()))
    }
}

impl<T, const D: usize> Variable for Array<T, D> {
    type Element = T;

    #[inline]
    fn storage(&self) -> (Storage<'_>, Shape) {
        let mut shape = [1; MAX_RANK];
        shape[..D].copy_from_slice(&self.shape());
        (Storage::Resident(self.resident()), shape)
    }
}

macro_rules! pointers {
    ($($pointer:ty $(where V: $bound:path)?: shared = $shared:expr, owned = $owned:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<V: Variable + ?Sized $(+ $bound)?> Variable for $pointer {
            type Element = V::Element;
            const SHARED: bool = $shared;
            const INLINE: bool = V::INLINE;
            const OWNED: bool = $owned;

            #[inline]
            fn storage(&self) -> (Storage<'_>, Shape) {
                (**self).storage()
            }
        }
    )*};
}

// The borrow in a `Ref` or a read guard ends when that is dropped, so they do not count as shared.
pointers! {
    &V: shared = true, owned = false;
    &mut V: shared = V::SHARED, owned = false;
    Box<V>: shared = V::SHARED, owned = V::OWNED;
    Rc<V>: shared = V::SHARED, owned = false;
    Arc<V>: shared = V::SHARED, owned = false;
    Ref<'_, V>: shared = V::SHARED, owned = false;
    RefMut<'_, V>: shared = V::SHARED, owned = false;
    MutexGuard<'_, V>: shared = V::SHARED, owned = false;
    RwLockReadGuard<'_, V>: shared = V::SHARED, owned = false;
    RwLockWriteGuard<'_, V>: shared = V::SHARED, owned = false;
    Cow<'_, V> where V: ToOwned: shared = false, owned = false;
}

impl<V: Variable, F: FnOnce() -> V> Variable for LazyLock<V, F> {
    type Element = V::Element;
    const INLINE: bool = V::INLINE;

    fn storage(&self) -> (Storage<'_>, Shape) {
        (**self).storage()
    }
}

/// `variable.len()`, as a loop's body uses it.
#[inline]
pub fn len<V: Variable + ?Sized>(variable: &V) -> usize {
    variable.storage().1.iter().fold(1, |len, extent| len.wrapping_mul(*extent))
}

/// `variable.shape()`, padded with ones.
#[inline]
pub fn shape<V: Variable + ?Sized>(variable: &V) -> Shape {
    variable.storage().1
}
