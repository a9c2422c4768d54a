//! Arrays and views of one to four dimensions, in any order. Those that are copied on writing are left out.

use crate::Value;
use crate::capture::strided;
use crate::launch::items::{Flat, Items};
use crate::launch::unravel;
use ndarray::{Array, ArrayView, ArrayViewMut, Dim, Dimension, NdIndex};
use std::array::from_fn;

type Rank<const D: usize> = Dim<[usize; D]>;

fn dimension<const D: usize>(shape: [usize; D]) -> Rank<D>
where
    Rank<D>: Dimension,
{
    let mut dimension = Rank::<D>::zeros(D);
    (0..D).for_each(|axis| dimension[axis] = shape[axis]);
    dimension
}

// SAFETY: it gives the offset of subscripts that are in bounds.
unsafe impl<const D: usize> NdIndex<Rank<D>> for Flat<usize>
where
    Rank<D>: Dimension,
{
    fn index_checked(&self, shape: &Rank<D>, strides: &Rank<D>) -> Option<isize> {
        (self.0 < shape.size())
            .then(|| dimension(unravel(from_fn(|axis| shape[axis]), self.0)))?
            .index_checked(shape, strides)
    }

    fn index_unchecked(&self, _strides: &Rank<D>) -> isize {
        unreachable!("an expansion checks its subscripts")
    }
}

macro_rules! arrays {
    ($($ty:ty: shared = $shared:expr, owned = $owned:expr, |$start:ident, $shape:ident| $rebuilt:expr;)*) => {$(
        strided! {
            [Rank<D>: Dimension] $ty: shared = $shared, owned = $owned,
            |own| (own.as_ptr().cast_mut(), from_fn(|axis| own.shape()[axis]), from_fn(|axis| own.strides()[axis])),
            |$start, $shape| $rebuilt
        }

        impl<T: Value, const D: usize> Items for &$ty where Rank<D>: Dimension {
            type Item<'b> = &'b T where Self: 'b;

            fn count(&self) -> usize {
                self.len()
            }

            fn item(&mut self, at: usize) -> &T {
                &self[Flat(at)]
            }
        }
    )*};
}

arrays! {
    ArrayView<'_, T, Rank<D>>: shared = true, owned = false, |start, shape| ArrayView::from_shape_ptr(dimension(shape), start);
    ArrayViewMut<'_, T, Rank<D>>: shared = false, owned = false, |start, shape| ArrayViewMut::from_shape_ptr(dimension(shape), start);
    Array<T, Rank<D>>: shared = false, owned = true, |start, shape| {
        let len = shape.iter().product();
        Array::from_shape_vec_unchecked(dimension(shape), Vec::from_raw_parts(start, len, len))
    };
}
