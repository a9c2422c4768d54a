//! The Rust types that loops compute with.

use crate::capture::Capture;
use accrt_kernels::layout::Layout;
use accrt_kernels::{Bits, Type};

/// A type that a parallel loop can keep in variables and arrays.
///
/// Primitive numbers and `bool` are values, and so are tuples, fixed arrays and `Option`s of values. For a `Copy`
/// struct or enum of your own, [derive](derive@crate::Value) it.
///
/// # Safety
///
/// Only the derive may implement it.
#[diagnostic::on_unimplemented(
    message = "a parallel loop cannot use a value of type `{Self}`",
    label = "not a number, a `bool`, or something made only of those",
    note = "for a struct or an enum of your own, add `#[derive(Clone, Copy, accrt::Value)]`"
)]
pub unsafe trait Value: Capture + Copy + Send + Sync + 'static {
    /// All zero bytes make a value of it.
    #[doc(hidden)]
    const __ZEROABLE: bool;
    /// Present for a primitive, which alone has the two conversions.
    #[doc(hidden)]
    const __TYPE: Option<Type> = None;

    #[doc(hidden)]
    fn __sample() -> Self;

    #[doc(hidden)]
    fn __to_bits(self) -> Bits {
        unreachable!("only a primitive has bits")
    }

    #[doc(hidden)]
    fn __from_bits(_bits: Bits) -> Self {
        unreachable!("only a primitive has bits")
    }
}

macro_rules! primitives {
    ($($rust:ident: $ty:ident),* => |$value:ident| $to_bits:expr, |$bits:ident| $from_bits:expr) => {$(
        #[diagnostic::do_not_recommend]
        impl Primitive for $rust {}

        impl crate::launch::operators::BuiltIn for $rust {}

        // SAFETY: that is its layout.
        #[diagnostic::do_not_recommend]
        unsafe impl Capture for $rust {
            type __Checked = Self;
            type __Shown = Self;
            const HAS_ARRAY: bool = false;

            #[inline(always)]
            unsafe fn __show(variable: *const Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { variable.read() }
            }

            fn layout() -> Layout {
                Layout::Scalar(Type::$ty)
            }
        }

        // SAFETY: it is a primitive, and zero is one of its values.
        #[diagnostic::do_not_recommend]
        unsafe impl Value for $rust {
            const __ZEROABLE: bool = true;
            const __TYPE: Option<Type> = Some(Type::$ty);

            fn __sample() -> Self {
                Self::default()
            }

            #[inline(always)]
            fn __to_bits(self) -> Bits {
                let $value = self;
                $to_bits
            }

            #[inline(always)]
            fn __from_bits($bits: Bits) -> Self {
                $from_bits
            }
        }
    )*};
}

primitives!(i8: I8, i16: I16, i32: I32, i64: I64, i128: I128, isize: Isize => |value| value as Bits, |bits| bits as Self);
primitives!(u8: U8, u16: U16, u32: U32, u64: U64, u128: U128, usize: Usize => |value| value as Bits, |bits| bits as Self);
primitives!(f32: F32, f64: F64 => |value| value.to_bits().into(), |bits| Self::from_bits(bits as _));
primitives!(bool: Bool => |value| value.into(), |bits| bits & 1 == 1);

/// A primitive number or `bool`. As a bound beside those of other crates, it lets generic loops call a number's methods.
#[diagnostic::on_unimplemented(
    message = "`atomic` works only on numbers and `bool`s",
    label = "this is of type `{Self}`",
    note = "update each field on its own"
)]
pub trait Primitive: Value + crate::launch::probe::Standard {}

pub trait Integer: Value + PartialOrd {}

#[diagnostic::on_unimplemented(
    message = "a `+` reduction can subtract only from floats and signed integers",
    label = "this is of type `{Self}`",
    note = "each partial result starts at zero; add the amounts up, and subtract the total after the loop"
)]
pub trait Subtractable {}

macro_rules! members {
    ($class:ident: $($rust:ident)*) => { $(#[diagnostic::do_not_recommend] impl $class for $rust {})* };
}

members!(Integer: i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);
members!(Subtractable: f32 f64 i8 i16 i32 i64 i128 isize);

pub fn subtractable(_variable: impl Subtractable) {}

/// # Safety
///
/// `place` holds a value of the type.
#[inline]
pub(crate) unsafe fn load(place: *const u8, ty: Type) -> Bits {
    // SAFETY: the caller's promise.
    unsafe {
        match ty.bytes() {
            1 => place.read().into(),
            2 => place.cast::<u16>().read().into(),
            4 => place.cast::<u32>().read().into(),
            8 => place.cast::<u64>().read().into(),
            _ => place.cast::<u128>().read(),
        }
    }
}

/// # Safety
///
/// `place` has room for a value of the type, and no other thread is using it.
pub(crate) unsafe fn store(place: *mut u8, ty: Type, bits: Bits) {
    // SAFETY: the caller's promise.
    unsafe {
        match ty.bytes() {
            1 => place.write(bits as u8),
            2 => place.cast::<u16>().write(bits as u16),
            4 => place.cast::<u32>().write(bits as u32),
            8 => place.cast::<u64>().write(bits as u64),
            _ => place.cast::<u128>().write(bits),
        }
    }
}
