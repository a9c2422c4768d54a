//! The bound for code that is generic over `f32` and `f64`.

use crate::Value;
use crate::launch::decoys::vouchers::{AsStandard, vouchers};
use crate::launch::decoys::{OnRoutine, on_routine};
use crate::launch::probe::{Describe, calling, conversion, never};
use crate::value::{Primitive, Subtractable};
use std::fmt::{Debug, Display, LowerExp};
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign};

macro_rules! float {
    (
        limits: $($limit:ident)*;
        constants: $($constant:ident)*;
        $(fn($($parameter:ident: $ty:ty),*) -> $output:ty: $($method:ident)*;)*
    ) => {
        float! { @expand [$($limit)*] [$($constant)*] $({($($parameter: $ty),*) -> $output: $($method)*})* }
    };
    (@expand $limits:tt $constants:tt $($group:tt)*) => {
        /// `f32` or `f64`, for routines and loops that are generic over their precision.
        ///
        /// ```
        /// #[accrt::routine]
        /// fn gaussian<T: accrt::Float>(x: T) -> T {
        ///     (T::from_f64(-0.5) * x * x).exp() / (T::from_f64(2.0) * T::PI).sqrt()
        /// }
        /// ```
        pub trait Float:
            Value + Primitive + Subtractable + Default + PartialOrd + Debug + Display + LowerExp
            + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Rem<Output = Self>
            + Neg<Output = Self> + AddAssign + SubAssign + MulAssign + DivAssign + RemAssign
            + Sum + Product + for<'a> Sum<&'a Self> + for<'a> Product<&'a Self>
        {
            /// `0.0`
            const ZERO: Self;
            /// `1.0`
            const ONE: Self;
            float!(@constants $limits);
            float!(@constants $constants);
            $(float!(@declare $group);)*

            /// `value as Self`
            fn from_f64(value: f64) -> Self;
            /// `value as Self`
            fn from_usize(value: usize) -> Self;
            /// `self as f64`
            fn to_f64(self) -> f64;

            #[doc(hidden)]
            fn from_f64_is_not_an_accrt_routine(value: f64) -> (Self, impl Describe) {
                (Self::from_f64(value), conversion::<Self>)
            }

            #[doc(hidden)]
            fn from_usize_is_not_an_accrt_routine(value: usize) -> (Self, impl Describe) {
                (Self::from_usize(value), conversion::<Self>)
            }

            #[doc(hidden)]
            fn to_f64_is_not_an_accrt_routine(self) -> (f64, OnRoutine<Self, impl Describe>) {
                (self.to_f64(), on_routine(conversion::<f64>))
            }
        }

        $(float!(@vouch $group);)*
        float!(@implement f32 $limits $constants $($group)*);
        float!(@implement f64 $limits $constants $($group)*);
    };
    (@constants [$($name:ident)*]) => {$(
        #[doc = concat!("The standard library's `", stringify!($name), "`.")]
        const $name: Self;
    )*};
    (@declare {$parameters:tt -> $output:ty: $($method:ident)*}) => {$(float!(@signature $method $parameters $output);)*};
    (@vouch {$parameters:tt -> $output:ty: $($method:ident)*}) => { vouchers!(1 Float => AsStandard<T>: $($method)*;); };
    (@signature $method:ident ($($parameter:ident: $ty:ty),*) $output:ty) => {
        #[doc = concat!("As [`f64::", stringify!($method), "`].")]
        fn $method(self $(, $parameter: $ty)*) -> $output;

        pastey::paste! {
            #[doc(hidden)]
            fn [<$method _is_not_an_accrt_routine>](_: Self $(, _: $ty)*) -> ($output, impl Describe) {
                (never(), calling!($method, value $(, $parameter)*))
            }
        }
    };
    (@implement $rust:ident [$($limit:ident)*] [$($constant:ident)*] $({$parameters:tt -> $output:ty: $($method:ident)*})*) => {
        impl Float for $rust {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            $(const $limit: Self = $rust::$limit;)*
            $(const $constant: Self = std::$rust::consts::$constant;)*
            $($(float!(@forward $method $parameters $output);)*)*

            #[inline]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline]
            fn from_usize(value: usize) -> Self {
                value as Self
            }

            #[inline]
            fn to_f64(self) -> f64 {
                self.into()
            }
        }
    };
    (@forward $method:ident ($($parameter:ident: $ty:ty),*) $output:ty) => {
        #[inline]
        fn $method(self $(, $parameter: $ty)*) -> $output {
            self.$method($($parameter),*)
        }
    };
}

float! {
    limits: EPSILON INFINITY NEG_INFINITY NAN MIN MIN_POSITIVE MAX;
    constants: PI TAU E SQRT_2 LN_2 LN_10;
    fn() -> Self: abs signum floor ceil round round_ties_even trunc fract recip sqrt cbrt exp exp2 exp_m1 ln ln_1p log2
        log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh to_degrees to_radians next_up next_down;
    fn() -> (Self, Self): sin_cos;
    fn() -> bool: is_nan is_infinite is_finite is_normal is_subnormal is_sign_positive is_sign_negative;
    fn(other: Self) -> Self: min max copysign powf log hypot atan2 div_euclid rem_euclid midpoint;
    fn(exponent: i32) -> Self: powi;
    fn(factor: Self, addend: Self) -> Self: mul_add;
    fn(min: Self, max: Self) -> Self: clamp;
}
