//! The functions of num-traits that have no namesake among a primitive's own.

use super::description;
use crate::launch::probe::{Describe, Routine, conversion, never};
use crate::{Primitive, routine};
use accrt_kernels::syntax::{self, Function, Inferred};
use num_traits::{AsPrimitive, Bounded, Float, Num};
use std::sync::LazyLock;

fn constant<T: Primitive>(value: T) -> Routine {
    static SYNTAX: LazyLock<Vec<u8>> = LazyLock::new(|| syntax::to_bytes(&Function::constant()));
    let bytes = value.__to_bits().to_le_bytes()[..size_of::<T>()].to_vec();
    Routine { syntax: &SYNTAX, file: None, slots: vec![Inferred::Constant(T::layout(), Some(bytes))] }
}

macro_rules! constants {
    ($($companion:ident: $value:expr),*) => {$(
        fn $companion() -> (Self, impl Describe) {
            (never(), || constant($value))
        }
    )*};
}

pub trait NumRoutines: Primitive + Num {
    constants!(zero_is_not_an_accrt_routine: Self::zero(), one_is_not_an_accrt_routine: Self::one());
}

pub trait BoundedRoutines: Primitive + Bounded {
    constants!(min_value_is_not_an_accrt_routine: Self::min_value(), max_value_is_not_an_accrt_routine: Self::max_value());
}

pub trait FloatRoutines: Primitive + Float {
    constants! {
        epsilon_is_not_an_accrt_routine: Self::epsilon(),
        infinity_is_not_an_accrt_routine: Self::infinity(),
        neg_infinity_is_not_an_accrt_routine: Self::neg_infinity(),
        nan_is_not_an_accrt_routine: Self::nan(),
        min_positive_value_is_not_an_accrt_routine: Self::min_positive_value()
    }

    /// A float can be made from any number.
    fn from_is_not_an_accrt_routine<N: Primitive>(_: N) -> (Option<Self>, impl Describe) {
        (never(), || description(|| some_cast::this_is_not_an_accrt_routine::<N, Self>(never())))
    }
}

pub trait CastRoutines<To: Primitive>: Primitive + AsPrimitive<To> {
    #[allow(non_snake_case, reason = "it is that of `as_`")]
    fn as__is_not_an_accrt_routine(self) -> (To, impl Describe) {
        (never(), conversion::<To>)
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
