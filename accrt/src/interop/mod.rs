//! Lets directives take the types of other crates. Each is behind the feature of that crate's name.
//!
//! A kernel cannot call another crate's method, so it is given a routine that computes the same.

#[cfg(feature = "cudarc")]
mod cudarc;
#[cfg(feature = "half")]
mod half;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "num-complex")]
mod num_complex;
#[cfg(feature = "num-traits")]
mod num_traits;
#[cfg(feature = "serde")]
mod serde;

#[cfg(feature = "num-traits")]
pub(crate) use num_traits::vouching_traits;

/// The traits through which every probe finds those routines.
pub mod companions {
    #[cfg(feature = "half")]
    pub use super::half::HalfRoutines as _;
    #[cfg(feature = "num-complex")]
    pub use super::num_complex::ComplexRoutines as _;
    #[cfg(feature = "num-traits")]
    pub use super::num_traits::{BoundedRoutines as _, CastRoutines as _, FloatRoutines as _, NumRoutines as _};
    // Another trait's `as_` then ties with it.
    #[cfg(feature = "num-traits")]
    pub use num_traits::AsPrimitive as _;
}

/// Makes each routine an operator's. The number is that of `operator_code` in the macros.
#[cfg(any(feature = "half", feature = "num-complex"))]
macro_rules! operators {
    ($generics:tt $($code:literal: $left:ty, $right:ty => $routine:ident$(::<$argument:ty>)?($($operand:tt),*);)*) => {
        $(operators!(@one $generics $code, $left, $right, $routine::this_is_not_an_accrt_routine$(::<$argument>)?, $($operand)*);)*
    };
    (@one [$($generics:tt)*] $code:literal, $left:ty, $right:ty, $companion:expr, $($operand:tt)*) => {
        impl<$($generics)*> $crate::launch::operators::Operator<$code, $right> for $left {
            fn describe() -> $crate::launch::probe::Routine {
                $crate::interop::description(|| $companion($(operators!(@operand $operand)),*))
            }
        }
    };
    (@operand $operand:tt) => { $crate::launch::probe::never() };
}

#[cfg(any(feature = "half", feature = "num-complex"))]
use operators;

/// That of the companion that `call` would call.
#[cfg(any(feature = "half", feature = "num-complex", feature = "num-traits"))]
fn description<R, D: crate::launch::probe::Describe>(_call: impl Fn() -> (R, D)) -> crate::launch::probe::Routine {
    D::routine()
}
