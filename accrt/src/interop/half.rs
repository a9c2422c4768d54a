//! `f16` and `bf16`. As in the half crate, arithmetic is done in `f32`, and rounded to the nearest or else even.

use super::{description, operators};
use crate::capture::Capture;
use crate::launch::decoys::{OnRoutine, on_routine};
use crate::launch::probe::{Describe, never};
use crate::{Value, routine};
use accrt_kernels::layout::Layout;
use half::{bf16, f16};

/// What kernels take either type for, since its own field is private.
#[derive(Clone, Copy, Value)]
struct Half<const IS_BRAIN: bool>(u16);

/// Between the biases of the exponents of `f32` and `f16`, in place.
const REBIAS: u32 = (127 - 15) << 23;
const LEAST_NORMAL: u32 = REBIAS + (1 << 23);
const BEYOND_FINITE: u32 = REBIAS + (31 << 23);
const INFINITY: u32 = f32::INFINITY.to_bits();

/// Drops the low bits.
#[routine]
fn round(bits: u32, dropped: u32) -> u32 {
    let half = 1_u32.wrapping_shl(dropped) >> 1;
    bits.wrapping_add(half.wrapping_sub(1)).wrapping_add(bits.wrapping_shr(dropped) & 1).wrapping_shr(dropped)
}

#[routine]
fn narrow<const IS_BRAIN: bool>(value: f32) -> Half<IS_BRAIN> {
    let bits = value.abs().to_bits();
    let magnitude = match () {
        () if value.is_nan() => 0x7fff,
        () if IS_BRAIN => round(bits, 16),
        () if bits >= BEYOND_FINITE => 0x7c00,
        // Beside a half, an `f32` has the spacing of the subnormals.
        () if bits < LEAST_NORMAL => (value.abs() + 0.5).to_bits().wrapping_sub(0.5_f32.to_bits()),
        () => round(bits.wrapping_sub(REBIAS), 13),
    };
    Half((value.to_bits() >> 16 & 0x8000 | magnitude) as u16)
}

#[routine]
fn widen<const IS_BRAIN: bool>(value: Half<IS_BRAIN>) -> f32 {
    let bits = value.0 as u32 & 0x7fff;
    let magnitude = match bits {
        _ if IS_BRAIN => bits << 16,
        0x7c00.. => INFINITY | bits << 13,
        ..0x400 => (bits as f32 * (1.0 / 16_777_216.0)).to_bits(),
        _ => (bits << 13).wrapping_add(REBIAS),
    };
    f32::from_bits((value.0 as u32 & 0x8000) << 16 | magnitude)
}

/// Routines that only kernels run.
macro_rules! routines {
    ($($name:ident($($operand:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[routine]
        #[allow(dead_code, clippy::unused_unit)]
        fn $name<const B: bool>($($operand: $ty),*) -> $result {
            $body
        }
    )*};
}

routines! {
    widen_twice(value: Half<B>) -> f64 = widen(value) as f64;
    wrap(bits: u16) -> Half<B> = Half(bits);
    unwrap(value: Half<B>) -> u16 = value.0;
    negated(value: Half<B>) -> Half<B> = Half(value.0 ^ 0x8000);
    plus(left: Half<B>, right: Half<B>) -> Half<B> = narrow(widen(left) + widen(right));
    minus(left: Half<B>, right: Half<B>) -> Half<B> = narrow(widen(left) - widen(right));
    times(left: Half<B>, right: Half<B>) -> Half<B> = narrow(widen(left) * widen(right));
    over(left: Half<B>, right: Half<B>) -> Half<B> = narrow(widen(left) / widen(right));
    add(place: &mut Half<B>, right: Half<B>) -> () = *place = plus(*place, right);
    subtract(place: &mut Half<B>, right: Half<B>) -> () = *place = minus(*place, right);
    multiply(place: &mut Half<B>, right: Half<B>) -> () = *place = times(*place, right);
    divide(place: &mut Half<B>, right: Half<B>) -> () = *place = over(*place, right);
}

pub trait HalfRoutines: Sized {
    fn from_f32_is_not_an_accrt_routine(value: f32) -> (Self, impl Describe);
    fn from_bits_is_not_an_accrt_routine(bits: u16) -> (Self, impl Describe);
    fn to_f32_is_not_an_accrt_routine(self) -> (f32, OnRoutine<Self, impl Describe>);
    fn to_f64_is_not_an_accrt_routine(self) -> (f64, OnRoutine<Self, impl Describe>);
    fn to_bits_is_not_supported_in_kernels(&self) -> OnRoutine<Self, impl Describe>;
}

macro_rules! describer {
    ($routine:ident, $is_brain:ident) => {
        || description(|| $routine::this_is_not_an_accrt_routine::<$is_brain>(never()))
    };
}

macro_rules! halves {
    ($($ty:ty: $is_brain:literal),*) => {$(const _: () = {
        const B: bool = $is_brain;

        // SAFETY: it is a transparent `u16`.
        #[diagnostic::do_not_recommend]
        unsafe impl Capture for $ty {
            type __Checked = Self;
            type __Shown = *const Self;
            const HAS_ARRAY: bool = false;

            fn layout() -> Layout {
                Half::<B>::layout()
            }
        }

        // SAFETY: as above.
        #[diagnostic::do_not_recommend]
        unsafe impl Value for $ty {
            const __ZEROABLE: bool = true;

            fn __sample() -> Self {
                Self::ZERO
            }
        }

        impl HalfRoutines for $ty {
            fn from_f32_is_not_an_accrt_routine(_: f32) -> (Self, impl Describe) {
                (never(), describer!(narrow, B))
            }

            fn from_bits_is_not_an_accrt_routine(_: u16) -> (Self, impl Describe) {
                (never(), describer!(wrap, B))
            }

            fn to_f32_is_not_an_accrt_routine(self) -> (f32, OnRoutine<Self, impl Describe>) {
                (never(), on_routine(describer!(widen, B)))
            }

            fn to_f64_is_not_an_accrt_routine(self) -> (f64, OnRoutine<Self, impl Describe>) {
                (never(), on_routine(describer!(widen_twice, B)))
            }

            fn to_bits_is_not_supported_in_kernels(&self) -> OnRoutine<Self, impl Describe> {
                on_routine(describer!(unwrap, B))
            }
        }

        operators! {
            []
            2: $ty, $ty => plus::<B>(_, _);
            3: $ty, $ty => add::<B>(_, _);
            4: $ty, $ty => minus::<B>(_, _);
            5: $ty, $ty => subtract::<B>(_, _);
            6: $ty, $ty => times::<B>(_, _);
            7: $ty, $ty => multiply::<B>(_, _);
            8: $ty, $ty => over::<B>(_, _);
            9: $ty, $ty => divide::<B>(_, _);
            22: $ty, $ty => negated::<B>(_);
        }
    };)*};
}

halves!(f16: false, bf16: true);
