//! The methods of num-traits that are a primitive's own, and routines for the functions that it lacks.

use super::description;
use crate::launch::decoys::vouchers::{AsStandard, vouchers};
use crate::launch::decoys::{Intended, OnRoutine, Taken, Unconcerned, on_routine};
use crate::launch::probe::{Describe, Nothing, Of, Routine, conversion, never};
use crate::{Primitive, routine};
use accrt_kernels::syntax::{self, Function, Inferred};
use num_traits::{AsPrimitive, Bounded, Float, Num};
use std::sync::LazyLock;

/// The method takes `&self`, where the number's own takes `self`.
type Borrowing<T> = Intended<Unconcerned, Taken<&'static T>, Nothing, &'static T>;

macro_rules! vouching {
    ($($rank:literal $bound:ident => $method:ty: $($name:ident)*;)*) => {
        pub mod vouching_traits {
            pub use num_traits::{$($bound as _),*};
        }

        vouchers!($($rank num_traits::$bound => $method: $($name)*;)*);
    };
}

vouching! {
    3 Float => AsStandard<T>: abs abs_sub acos acosh asin asinh atan atan2 atanh cbrt ceil clamp classify copysign cos cosh
        exp exp2 exp_m1 floor fract hypot is_finite is_infinite is_nan is_normal is_sign_negative is_sign_positive
        is_subnormal ln ln_1p log log10 log2 max min mul_add powf powi recip round signum sin sin_cos sinh sqrt tan tanh
        to_degrees to_radians trunc;
    3 PrimInt => AsStandard<T>: count_ones count_zeros leading_ones leading_zeros pow reverse_bits rotate_left rotate_right
        swap_bytes to_be to_le trailing_ones trailing_zeros;
    3 Saturating => AsStandard<T>: saturating_add saturating_sub;
    4 Signed => Borrowing<T>: abs is_negative is_positive signum;
    4 Euclid => Borrowing<T>: div_euclid rem_euclid;
    4 CheckedAdd => Borrowing<T>: checked_add;
    4 CheckedSub => Borrowing<T>: checked_sub;
    4 CheckedMul => Borrowing<T>: checked_mul;
    4 CheckedDiv => Borrowing<T>: checked_div;
    4 WrappingAdd => Borrowing<T>: wrapping_add;
    4 WrappingSub => Borrowing<T>: wrapping_sub;
    4 WrappingMul => Borrowing<T>: wrapping_mul;
    4 WrappingNeg => Borrowing<T>: wrapping_neg;
}

fn constant<T: Primitive>(value: T) -> Routine {
    static SYNTAX: LazyLock<Vec<u8>> = LazyLock::new(|| syntax::to_bytes(&Function::constant()));
    let bytes = value.__to_bits().to_le_bytes()[..size_of::<T>()].to_vec();
    Routine { syntax: &SYNTAX, file: None, slots: vec![Inferred::Constant(T::layout(), Some(bytes))] }
}

macro_rules! constants {
    ($($function:ident)*) => {$(pastey::paste! {
        fn [<$function _is_not_an_accrt_routine>]() -> (Self, impl Describe) {
            (never(), Of(Self::$function, || constant(Self::$function())))
        }
    })*};
}

pub trait NumRoutines: Primitive + Num {
    constants!(zero one);
}

pub trait BoundedRoutines: Primitive + Bounded {
    constants!(min_value max_value);
}

pub trait FloatRoutines: Primitive + Float {
    constants!(epsilon infinity neg_infinity nan min_positive_value);

    /// A float can be made from any number.
    fn from_is_not_an_accrt_routine<N: Primitive>(_: N) -> (Option<Self>, impl Describe) {
        (never(), || description(|| some_cast::this_is_not_an_accrt_routine::<N, Self>(never())))
    }
}

pub trait CastRoutines<To: Primitive>: Primitive + AsPrimitive<To> {
    #[allow(non_snake_case, reason = "it is that of `as_`")]
    fn as__is_not_an_accrt_routine(self) -> (To, OnRoutine<Self, impl Describe>) {
        (never(), on_routine(conversion::<To>))
    }
}

impl<T: Primitive + Num> NumRoutines for T {}
impl<T: Primitive + Bounded> BoundedRoutines for T {}
impl<T: Primitive + Float> FloatRoutines for T {}
impl<T: Primitive + AsPrimitive<To>, To: Primitive> CastRoutines<To> for T {}

/// Stands for `as`, which generic code cannot write.
trait Cast: Primitive {
    fn cast<N>(_: N) -> Self {
        unreachable!("only kernels run it")
    }

    fn cast_is_not_an_accrt_routine<N>(_: N) -> (Self, impl Describe) {
        (never(), conversion::<Self>)
    }
}

impl<T: Primitive> Cast for T {}

#[routine]
#[allow(dead_code, reason = "only kernels run it")]
fn some_cast<N: Primitive, T: Primitive>(number: N) -> Option<T> {
    Some(T::cast(number))
}
