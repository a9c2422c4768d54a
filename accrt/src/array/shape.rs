//! An array's extents, and the memory that they take.

use std::alloc::Layout;

/// The shape of an [`Array`](super::Array): `[usize; D]`, or a `usize` for one dimension.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the shape of this `Array`",
    note = "give a `usize` for one dimension, or an array of them such as `[rows, columns]`, one for each dimension"
)]
pub trait Extents<const D: usize>: Copy + sealed::LaidOutAsArray {}

impl Extents<1> for usize {}

impl<const D: usize> Extents<D> for [usize; D] {}

mod sealed {
    pub trait LaidOutAsArray {}
    impl LaidOutAsArray for usize {}
    impl<const D: usize> LaidOutAsArray for [usize; D] {}
}

/// A `const fn` cannot call a trait's method, so this converts by layout.
pub(crate) const fn extents<const D: usize>(shape: impl Extents<D>) -> [usize; D] {
    const { assert!(D >= 1 && D <= 4, "an `Array` has one to four dimensions") };
    // SAFETY: the trait is sealed, and both of its implementers are laid out as `[usize; D]`.
    unsafe { std::mem::transmute_copy(&shape) }
}

/// Elements of no size can be too many without being too large.
#[track_caller]
pub(super) const fn count(shape: &[usize]) -> usize {
    let (mut len, mut axis) = (1_u128, 0);
    while axis < shape.len() {
        len = len.saturating_mul(shape[axis] as u128);
        axis += 1;
    }
    assert!(len <= usize::MAX as u128, "an `Array` of this shape would have more than `usize::MAX` elements");
    len as usize
}

#[track_caller]
pub(super) const fn layout<T>(shape: &[usize]) -> Layout {
    match Layout::array::<T>(count(shape)) {
        Ok(layout) => layout,
        Err(_) => panic!("an `Array` of this shape would take more than `isize::MAX` bytes"),
    }
}
