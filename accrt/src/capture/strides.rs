//! Lets directives take a type of array whose elements need not be in row-major order.

use accrt_kernels::layout::MAX_RANK;

#[inline(always)]
pub(crate) fn padded<N: Copy, const D: usize>(numbers: [N; D], padding: N) -> [N; MAX_RANK] {
    const { assert!(D >= 1 && D <= MAX_RANK, "a directive takes arrays of one to four dimensions") };
    std::array::from_fn(|axis| if axis < D { numbers[axis] } else { padding })
}

/// The type has elements of `T` in `D` dimensions, and the brackets hold any further bounds. The first closure gives the
/// start, shape and strides of one. The second makes one in row-major order, which is never dropped.
macro_rules! strided {
    (
        [$($bounds:tt)*] $ty:ty: shared = $shared:expr, owned = $owned:expr,
        |$own:ident| $parts:expr, |$start:ident, $shape:ident| $rebuilt:expr
    ) => {
        const _: () = {
            use accrt_kernels::layout::{Buffer, BufferParts, Layout, Shape, Strides};
            use $crate::capture::{Capture, padded};
            use $crate::data::{Storage, Variable};

            #[inline(always)]
            fn parts<T: $crate::Value, const D: usize>($own: &$ty) -> (*mut T, [usize; D], [isize; D]) where $($bounds)* {
                $parts
            }

            // SAFETY: the macro's user answers for the closures.
            #[diagnostic::do_not_recommend]
            unsafe impl<T: $crate::Value, const D: usize> Variable for $ty where $($bounds)* {
                type Element = T;
                type Kind = $crate::data::Elements<D>;
                const SHARED: bool = $shared;
                const OWNED: bool = $owned;
                const RANK: usize = D;

                #[inline(always)]
                fn storage(&self) -> (Storage<'_>, Shape) {
                    let (start, shape, _) = parts(self);
                    (Storage::Plain(start.cast()), padded(shape, 1))
                }

                #[inline(always)]
                fn strides(&self) -> Option<Strides> {
                    Some(padded(parts(self).2, 0))
                }
            }

            // SAFETY: as above.
            #[diagnostic::do_not_recommend]
            unsafe impl<T: $crate::Value, const D: usize> Capture for $ty where $($bounds)* {
                type __Checked = Self;
                type __Shown = *const Self;
                const HAS_ARRAY: bool = false;

                fn layout() -> Layout {
                    Layout::Buffer(std::sync::Arc::new(Buffer {
                        element: T::layout(),
                        rank: D,
                        is_resident: false,
                        bytes: size_of::<Self>(),
                        parts: |at| {
                            // SAFETY: the caller has one of these there.
                            let (start, shape, _) = parts(unsafe { &*at.cast::<Self>() });
                            BufferParts { shape: padded(shape, 1), start: start.cast() }
                        },
                        // SAFETY: as above.
                        strides: Some(|at| padded(parts(unsafe { &*at.cast::<Self>() }).2, 0)),
                        // SAFETY: as above, and the copy is only ever indexed where the new elements have memory.
                        redirect: |at, start| unsafe {
                            let $start = std::ptr::NonNull::new(start.cast::<T>()).unwrap_or(std::ptr::NonNull::dangling()).as_ptr();
                            let $shape = parts(&*at.cast::<Self>()).1;
                            at.cast::<Self>().write($rebuilt);
                        },
                    }))
                }
            }

            impl<T: $crate::Value, const D: usize> $crate::launch::probe::Standard for $ty where $($bounds)* {}
            impl<T: $crate::Value, const D: usize> $crate::launch::decoys::DefinedOn<$ty> for $crate::launch::decoys::Sizes where $($bounds)* {}
            impl<T: $crate::Value, const D: usize> $crate::launch::decoys::ReachedFrom<$ty> for $crate::launch::decoys::Sizes where $($bounds)* {}
        };
    };
}

pub(crate) use strided;
