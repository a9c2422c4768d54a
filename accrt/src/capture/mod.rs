//! Describes, for each type that a loop can take from the function around it, how rustc has laid it out.

mod derived;
mod place;
mod strides;

pub use derived::{Derived, Field, Opaque, Sample, enumeration, member, nominal, record};
pub use place::{Address, Direct, Held, Local, Place, Private, Written, WrittenThrough};
pub(crate) use strides::{padded, strided};

use crate::Value;
use crate::data::flat;
use accrt_kernels::Type;
use accrt_kernels::layout::{Buffer, BufferParts, Enumeration, Layout, Member, Variant};
use std::cmp::Ordering;
use std::marker::PhantomData;
use std::mem::offset_of;
use std::num::FpCategory;
use std::ops::{Range, RangeInclusive};
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

/// A type that a parallel loop can take from the function around it, as a bound for generic code.
///
/// That is any [`Value`], any struct that [derives](derive@crate::Value) it, and references to, boxes of and arrays of
/// those.
///
/// # Safety
///
/// Only the derive may implement it.
#[diagnostic::on_unimplemented(
    message = "a parallel loop cannot use a value of type `{Self}`",
    label = "not a number, an array, or something made of those",
    note = "for a struct or an enum of your own, add `#[derive(accrt::Value)]`"
)]
pub unsafe trait Capture: Sized {
    /// A type of the same layout. Of any other type it is unknown, which keeps rustc from repeating its error at each later use.
    #[doc(hidden)]
    type __Checked: Capture;
    /// Its own bytes hold elements, or an `Array`, so a loop must work on it and not on a copy of it.
    #[doc(hidden)]
    const HAS_ARRAY: bool;
    /// What a debugger finds under the variable's name: `*const Self`, except that a primitive is itself.
    #[doc(hidden)]
    type __Shown;

    /// # Safety
    ///
    /// No thread is changing the variable.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn __show(variable: *const Self) -> Self::__Shown {
        // SAFETY: the two types are the same.
        unsafe { std::mem::transmute_copy(&variable) }
    }

    #[doc(hidden)]
    fn layout() -> Layout;
}

macro_rules! capture {
    ([$($generics:tt)*] $ty:ty, $has_array:expr, $layout:expr) => {
        capture!([$($generics)*] $ty => Self, $has_array, $layout);
    };
    ([$($generics:tt)*] $ty:ty => $checked:ty, $has_array:expr, $layout:expr) => {
        // SAFETY: each layout comes from `offset_of!`, `size_of` or a sample.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($generics)*> Capture for $ty {
            type __Checked = $checked;
            type __Shown = *const Self;
            const HAS_ARRAY: bool = $has_array;

            fn layout() -> Layout {
                $layout
            }
        }
    };
}

macro_rules! value {
    ([$($generics:tt)*] $ty:ty, $zeroable:expr, $sample:expr) => {
        // SAFETY: it is made only of values, and counts as zeroable only where the language says so.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($generics)*> Value for $ty {
            const __ZEROABLE: bool = $zeroable;

            #[allow(clippy::unused_unit)]
            fn __sample() -> Self {
                $sample
            }
        }
    };
}

fn field<T: Capture>(name: &str, offset: usize) -> Member {
    Member { name: name.to_string(), offset, layout: T::layout() }
}

macro_rules! tuples {
    ($(($($part:ident $at:tt)*))*) => {$(
        capture!([$($part: Capture),*] ($($part,)*), false $(|| $part::HAS_ARRAY)*,
            Layout::record("", size_of::<Self>(), vec![$(field::<$part>(stringify!($at), offset_of!(Self, $at))),*]));
        value!([$($part: Value),*] ($($part,)*), true $(&& $part::__ZEROABLE)*, ($($part::__sample(),)*));
    )*};
}

tuples! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8)
}

capture!([T: Capture, const N: usize] [T; N], true, Layout::Array(Arc::new(T::layout()), N));
value!([T: Value, const N: usize] [T; N], T::__ZEROABLE, [T::__sample(); N]);

capture!([T: ?Sized] PhantomData<T>, false, Layout::record("", 0, Vec::new()));
value!([T: ?Sized + Send + Sync + 'static] PhantomData<T>, true, PhantomData);

capture!([T: Value] Option<T>, T::HAS_ARRAY, {
    let some = Some(T::__sample());
    let members = some.iter().map(|inner| member("0", &some, inner)).collect();
    let none = Sample { name: "None", discriminant: 0, members: Vec::new(), value: None };
    enumeration("Option".into(), vec![none, Sample { name: "Some", discriminant: 1, members, value: some }], Some(|a, b| a.is_some() == b.is_some()))
});
value!([T: Value] Option<T>, false, None);

capture!([T: Capture] Option<&[T]>, false, optional_slice(<&[T]>::layout()));
capture!([T: Capture] Option<&mut [T]>, false, optional_slice(<&mut [T]>::layout()));

/// `None` has a null pointer, which is the word of an empty slice that is not zero.
fn optional_slice(slice: Layout) -> Layout {
    // SAFETY: a slice is two words.
    let words = unsafe { std::mem::transmute::<&[u8], [usize; 2]>(&[]) };
    let key = Some((if words[0] == 0 { size_of::<usize>() } else { 0 }, Type::Usize));
    let bytes = slice.bytes();
    let variant = |name, discriminant, key, members| Variant {
        name,
        discriminant,
        key,
        fields: Some(Layout::record("", bytes, members)),
    };
    let inner = Member { name: "0".to_string(), offset: 0, layout: slice };
    let variants = vec![variant("None", 0, Some(0), Vec::new()), variant("Some", 1, None, vec![inner])];
    Layout::Enum(Arc::new(Enumeration { nominal: "Option".into(), bytes, key, variants, compares_plainly: true }))
}

macro_rules! plain_enums {
    ($($ty:ident: $first:ident $($variant:ident)*;)*) => {$(
        capture!([] $ty, false, {
            let sample = |(name, value): (_, $ty)| Sample { name, discriminant: value as i128, members: Vec::new(), value };
            let variants = [(stringify!($first), $ty::$first) $(, (stringify!($variant), $ty::$variant))*];
            enumeration(stringify!($ty).into(), variants.map(sample).into(), Some($ty::eq))
        });
        value!([] $ty, false, $ty::$first);
    )*};
}

plain_enums! {
    Ordering: Less Equal Greater;
    FpCategory: Nan Infinite Zero Subnormal Normal;
}

capture!([T: Value] Range<T>, T::HAS_ARRAY, {
    let members = vec![field::<T>("start", offset_of!(Self, start)), field::<T>("end", offset_of!(Self, end))];
    Layout::record("Range", size_of::<Self>(), members)
});
capture!([T: Value] RangeInclusive<T>, T::HAS_ARRAY, {
    let sample = T::__sample()..=T::__sample();
    let members = vec![member("start", &sample, sample.start()), member("end", &sample, sample.end())];
    Layout::record("RangeInclusive", size_of::<Self>(), members)
});

capture!([T: Capture] &T => Box<T::__Checked>, false, Layout::Pointer(Arc::new(T::layout())));
capture!([T: Capture] &mut T => Box<T::__Checked>, false, Layout::Pointer(Arc::new(T::layout())));
capture!([T: Capture] Box<T>, false, Layout::Pointer(Arc::new(T::layout())));

/// Each row gives the elements of `own` without borrowing them, and makes another of the type from such a pointer.
macro_rules! buffers {
    ($($ty:ty => $checked:ty: |$own:ident| $elements:expr, |$slice:ident| $rebuilt:expr;)*) => {$(
        capture!([T: Capture] $ty => $checked, false, Layout::Buffer(Arc::new(Buffer {
            element: T::layout(),
            rank: 1,
            is_resident: false,
            strides: None,
            bytes: size_of::<Self>(),
            parts: |at| {
                let $own = at.cast::<Self>();
                // SAFETY: the caller has one of these there.
                let elements: *const [T] = unsafe { $elements };
                BufferParts { shape: flat(elements.len()), start: elements.cast_mut().cast() }
            },
            redirect: |at, start| {
                let ($own, start) = (at.cast::<Self>(), ptr::NonNull::new(start.cast()).unwrap_or(ptr::NonNull::<T>::dangling()));
                // SAFETY: as above, and the copy is only ever indexed where the new elements have memory.
                unsafe {
                    let elements: *const [T] = $elements;
                    let $slice = ptr::slice_from_raw_parts_mut(start.as_ptr(), elements.len());
                    $own.cast::<Self>().write($rebuilt);
                }
            },
        })));
    )*};
}

buffers! {
    &[T] => Box<[T::__Checked]>: |own| *own, |slice| &*slice;
    &mut [T] => Box<[T::__Checked]>: |own| own.cast::<*const [T]>().read(), |slice| &mut *slice;
    Box<[T]> => Self: |own| own.cast::<*const [T]>().read(), |slice| Box::from_raw(slice);
    Vec<T> => Vec<T::__Checked>: |own| ptr::slice_from_raw_parts((*own).as_ptr(), (*own).len()), |slice| Vec::from_raw_parts(slice.cast(), slice.len(), slice.len());
    Rc<[T]> => Self: |own| Rc::as_ptr(&*own), |slice| Rc::from_raw(slice);
    Arc<[T]> => Self: |own| Arc::as_ptr(&*own), |slice| Arc::from_raw(slice);
}
