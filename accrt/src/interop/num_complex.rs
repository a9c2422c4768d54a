//! `Complex<f32>` and `Complex<f64>`. Each formula rounds as num-complex's own does.

use super::operators;
use crate::capture::{Capture, nominal, record};
use crate::{Float, Value, routine};
use accrt_kernels::layout::{Derives, Layout};
use num_complex::Complex;
use std::mem::offset_of;

// SAFETY: the offsets are rustc's.
#[diagnostic::do_not_recommend]
unsafe impl<T: Float> Capture for Complex<T> {
    type __Checked = Self;
    type __Shown = *const Self;
    const HAS_ARRAY: bool = false;

    fn layout() -> Layout {
        let parts = [("re", offset_of!(Self, re)), ("im", offset_of!(Self, im))];
        let nominal = nominal::<Self>(Derives { partial_eq: true, ..Derives::NOTHING }, false);
        record::<Self>(nominal, &parts.map(|(name, offset)| (name, offset, Some(T::layout()))))
    }
}

// SAFETY: it is two floats.
#[diagnostic::do_not_recommend]
unsafe impl<T: Float> Value for Complex<T> {
    const __ZEROABLE: bool = true;

    fn __sample() -> Self {
        Complex { re: T::ZERO, im: T::ZERO }
    }
}

#[routine(__standing_in)]
pub trait ComplexRoutines<T>: Sized {
    fn new(re: T, im: T) -> Self;
    fn i() -> Self;
    fn cis(phase: T) -> Self;
    fn from_polar(radius: T, phase: T) -> Self;
    fn to_polar(self) -> (T, T);
    fn conj(&self) -> Self;
    fn inv(&self) -> Self;
    fn scale(&self, factor: T) -> Self;
    fn unscale(&self, divisor: T) -> Self;
    fn norm_sqr(&self) -> T;
    fn norm(self) -> T;
    fn arg(self) -> T;
    fn exp(self) -> Self;
    fn ln(self) -> Self;
}

#[routine(__standing_in)]
impl<T: Float> ComplexRoutines<T> for Complex<T> {
    fn new(re: T, im: T) -> Self {
        Complex { re, im }
    }

    fn i() -> Self {
        Complex { re: T::ZERO, im: T::ONE }
    }

    fn cis(phase: T) -> Self {
        Complex { re: phase.cos(), im: phase.sin() }
    }

    fn from_polar(radius: T, phase: T) -> Self {
        Complex { re: radius * phase.cos(), im: radius * phase.sin() }
    }

    fn to_polar(self) -> (T, T) {
        (self.re.hypot(self.im), self.im.atan2(self.re))
    }

    fn conj(&self) -> Self {
        Complex { re: self.re, im: -self.im }
    }

    fn inv(&self) -> Self {
        over_real(Complex { re: self.re, im: -self.im }, square(*self))
    }

    fn scale(&self, factor: T) -> Self {
        times_real(*self, factor)
    }

    fn unscale(&self, divisor: T) -> Self {
        over_real(*self, divisor)
    }

    fn norm_sqr(&self) -> T {
        square(*self)
    }

    fn norm(self) -> T {
        self.re.hypot(self.im)
    }

    fn arg(self) -> T {
        self.im.atan2(self.re)
    }

    fn exp(self) -> Self {
        let Complex { re, im } = self;
        match (re.is_finite(), im.is_finite()) {
            (false, false) if re < T::ZERO => Complex { re: T::ZERO, im: T::ZERO },
            (false, false) if re > T::ZERO => Complex { re, im: T::NAN },
            (false, true) if im == T::ZERO && re != T::NEG_INFINITY => self,
            _ => Complex { re: re.exp() * im.cos(), im: re.exp() * im.sin() },
        }
    }

    fn ln(self) -> Self {
        Complex { re: self.re.hypot(self.im).ln(), im: self.im.atan2(self.re) }
    }
}

#[routine]
fn square<T: Float>(z: Complex<T>) -> T {
    z.re * z.re + z.im * z.im
}

/// Each row gives a routine for the operator, and one for its assignment.
macro_rules! arithmetic {
    ($($code:literal $name:ident, $assigning:literal $update:ident: |$z:ident, $w:ident: $right:ty| $result:expr;)*) => {$(
        #[routine]
        fn $name<T: Float>($z: Complex<T>, $w: $right) -> Complex<T> {
            $result
        }

        #[routine]
        #[allow(dead_code, reason = "only kernels run it")]
        fn $update<T: Float>(place: &mut Complex<T>, operand: $right) {
            *place = $name(*place, operand);
        }

        operators! { [T: Float] $code: Complex<T>, $right => $name::<T>(_, _); $assigning: Complex<T>, $right => $update::<T>(_, _); }
    )*};
}

arithmetic! {
    2 plus, 3 add: |z, w: Complex<T>| Complex { re: z.re + w.re, im: z.im + w.im };
    4 minus, 5 subtract: |z, w: Complex<T>| Complex { re: z.re - w.re, im: z.im - w.im };
    6 times, 7 multiply: |z, w: Complex<T>| Complex { re: z.re * w.re - z.im * w.im, im: z.re * w.im + z.im * w.re };
    8 over, 9 divide: |z, w: Complex<T>| over_real(Complex { re: z.re * w.re + z.im * w.im, im: z.im * w.re - z.re * w.im }, square(w));
    2 plus_real, 3 add_real: |z, x: T| Complex { re: z.re + x, im: z.im };
    4 minus_real, 5 subtract_real: |z, x: T| Complex { re: z.re - x, im: z.im };
    6 times_real, 7 multiply_by_real: |z, x: T| Complex { re: z.re * x, im: z.im * x };
    8 over_real, 9 divide_by_real: |z, x: T| Complex { re: z.re / x, im: z.im / x };
}

macro_rules! others {
    ($($code:literal $name:ident: $left:ty, |$($operand:ident: $ty:ty),*| $result:expr;)*) => {$(
        #[routine]
        #[allow(dead_code, reason = "only kernels run it")]
        fn $name<T: Float>($($operand: $ty),*) -> Complex<T> {
            $result
        }

        operators! { [T: Float] $code: $left, Complex<T> => $name::<T>($($operand),*); }
    )*};
}

others! {
    22 negated: Complex<T>, |z: Complex<T>| Complex { re: -z.re, im: -z.im };
    2 real_plus: T, |x: T, z: Complex<T>| plus_real(z, x);
    4 real_minus: T, |x: T, z: Complex<T>| Complex { re: x - z.re, im: T::ZERO - z.im };
    6 real_times: T, |x: T, z: Complex<T>| times_real(z, x);
    8 real_over: T, |x: T, z: Complex<T>| Complex { re: x * z.re / square(z), im: T::ZERO - x * z.im / square(z) };
}
