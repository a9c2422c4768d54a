//! The kinds of variable that directives take as arrays.

use super::table::Memory;
use super::{Resident, Spacing};
use crate::Array;
use crate::capture::Capture;
use accrt_kernels::layout::{Buffer, MAX_RANK, Shape, Strides};
use std::borrow::Cow;
use std::cell::{Ref, RefMut};
use std::rc::Rc;
use std::sync::{Arc, LazyLock, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

#[derive(Clone, Copy)]
pub enum Storage<'a> {
    Plain(*mut u8),
    Resident(&'a Resident),
}

impl Storage<'_> {
    /// Also gives the number of elements.
    ///
    /// # Safety
    ///
    /// That buffer is at the address, for as long as the result lives.
    #[inline]
    pub(crate) unsafe fn of(buffer: &Buffer, address: *const u8) -> (Self, usize) {
        // SAFETY: the caller's promise.
        unsafe {
            let parts = (buffer.parts)(address);
            let storage =
                if buffer.is_resident { Storage::Resident(&*parts.start.cast()) } else { Storage::Plain(parts.start) };
            (storage, parts.shape.iter().fold(1, |len, extent| len.wrapping_mul(*extent)))
        }
    }
}

/// # Safety
///
/// That buffer is at the address.
#[inline(always)]
pub(crate) unsafe fn view_of(buffer: &Buffer, address: *const u8) -> Option<Arc<Spacing>> {
    let strides = buffer.strides?;
    // SAFETY: the caller's promise.
    unsafe { Spacing::of_view(buffer.element.bytes(), &(buffer.parts)(address).shape, &strides(address)) }
}

pub trait Kind {
    const IS_ARRAY: bool;
}

/// An array. One that may have gaps gives its rank.
pub struct Elements<const STRIDED_RANK: usize = 0>;
/// A struct, which is its own one element.
pub struct Fields;

impl<const STRIDED_RANK: usize> Kind for Elements<STRIDED_RANK> {
    const IS_ARRAY: bool = true;
}

impl Kind for Fields {
    const IS_ARRAY: bool = false;
}

pub fn whole<T>(record: &T) -> (Storage<'_>, Shape) {
    std::slice::from_ref(record).storage()
}

/// A closed list of types, and not everything that derefs to a slice: a user's wrapper may index in its own way.
///
/// # Safety
///
/// The storage and the constants are true.
#[diagnostic::on_unimplemented(
    message = "a directive cannot use `{Self}` as an array",
    label = "not a `Vec`, slice, array or `accrt::Array`, or a struct that derives `accrt::Value`",
    note = "bind the slice or `Array` inside it to a variable first; single numbers need no clause"
)]
pub unsafe trait Variable {
    type Element;
    type Kind: Kind;
    /// The elements are behind a shared reference, so nothing can change them while the borrow lasts.
    const SHARED: bool = false;
    /// The elements are a fixed-size array, so swapping the variable may move them.
    const INLINE: bool = false;
    /// The elements die with the variable.
    const OWNED: bool = false;
    const RANK: usize = 1;

    fn storage(&self) -> (Storage<'_>, Shape);

    /// Present if the elements need not be in row-major order.
    #[inline(always)]
    fn strides(&self) -> Option<Strides> {
        None
    }

    /// Whether a clause on it maps the arrays that it points to, and not its own elements.
    fn has_parts() -> bool
    where
        Self::Element: Capture,
    {
        !Self::Kind::IS_ARRAY || Self::Element::layout().primitives().is_none()
    }
}

#[diagnostic::on_unimplemented(
    message = "this clause takes an `accrt::Array`, and not a `{Self}`",
    label = "nothing would see this change, move or die while it is on the device",
    note = "make it one with `Array::from(vec)`, or map it in a `data` region"
)]
pub trait ArrayVariable: Variable {}

#[diagnostic::do_not_recommend]
impl<T, const D: usize> ArrayVariable for Array<T, D> {}

#[diagnostic::do_not_recommend]
impl<V: ArrayVariable, F: FnOnce() -> V> ArrayVariable for LazyLock<V, F> {}

/// `None` for an `Array`.
#[inline]
pub(super) fn memory<V: Variable + ?Sized>(variable: &V) -> Option<Memory> {
    match variable.storage() {
        (Storage::Plain(start), shape) => {
            let view =
                variable.strides().and_then(|strides| Spacing::of_view(size_of::<V::Element>(), &shape, &strides));
            Some(Memory { start, bytes: shape[0] * row_bytes::<V>(shape), view })
        }
        (Storage::Resident(_), _) => None,
    }
}

/// Of one step of the outermost index.
pub(super) fn row_bytes<V: Variable + ?Sized>(shape: Shape) -> usize {
    shape[1..].iter().fold(size_of::<V::Element>(), |bytes, extent| bytes.wrapping_mul(*extent))
}

pub(crate) fn flat(len: usize) -> Shape {
    let mut shape = [1; MAX_RANK];
    shape[0] = len;
    shape
}

// SAFETY: those are its elements.
unsafe impl<T> Variable for [T] {
    type Element = T;
    type Kind = Elements;
    const OWNED: bool = true;

    #[inline]
    fn storage(&self) -> (Storage<'_>, Shape) {
        (Storage::Plain(self.as_ptr().cast_mut().cast()), flat(self.len()))
    }
}

// SAFETY: those are its elements.
unsafe impl<T, const N: usize> Variable for [T; N] {
    type Element = T;
    type Kind = Elements;
    const INLINE: bool = true;
    const OWNED: bool = true;

    #[inline]
    fn storage(&self) -> (Storage<'_>, Shape) {
        self.as_slice().storage()
    }
}

// SAFETY: those are its elements.
unsafe impl<T> Variable for Vec<T> {
    type Element = T;
    type Kind = Elements;
    const OWNED: bool = true;

    #[inline]
    fn storage(&self) -> (Storage<'_>, Shape) {
        (Storage::Plain(self.as_ptr().cast_mut().cast()), flat(self.len()))
    }
}

// SAFETY: those are its elements.
unsafe impl<T, const D: usize> Variable for Array<T, D> {
    type Element = T;
    type Kind = Elements;
    const RANK: usize = D;

    #[inline]
    fn storage(&self) -> (Storage<'_>, Shape) {
        let mut shape = [1; MAX_RANK];
        shape[..D].copy_from_slice(&self.shape());
        (Storage::Resident(self.resident()), shape)
    }
}

macro_rules! pointers {
    ($($pointer:ty $(where V: $bound:path)?: shared = $shared:expr, owned = $owned:expr;)*) => {$(
        // SAFETY: as for its target.
        #[diagnostic::do_not_recommend]
        unsafe impl<V: Variable + ?Sized $(+ $bound)?> Variable for $pointer {
            type Element = V::Element;
            type Kind = V::Kind;
            const SHARED: bool = $shared;
            const INLINE: bool = V::INLINE;
            const OWNED: bool = $owned;
            const RANK: usize = V::RANK;

            #[inline(always)]
            fn strides(&self) -> Option<Strides> {
                (**self).strides()
            }

            #[inline]
            fn storage(&self) -> (Storage<'_>, Shape) {
                (**self).storage()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<V: ArrayVariable + ?Sized $(+ $bound)?> ArrayVariable for $pointer {}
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

// SAFETY: as for its target.
unsafe impl<V: Variable, F: FnOnce() -> V> Variable for LazyLock<V, F> {
    type Kind = V::Kind;
    type Element = V::Element;
    const INLINE: bool = V::INLINE;
    const RANK: usize = V::RANK;

    fn strides(&self) -> Option<Strides> {
        (**self).strides()
    }

    fn storage(&self) -> (Storage<'_>, Shape) {
        (**self).storage()
    }
}
