//! The Rust types that loops compute with.

use accrt_kernels::{Bits, Type};

/// A type that a parallel loop can use: a primitive number or `bool`.
#[diagnostic::on_unimplemented(
    message = "a parallel loop cannot use a value of type `{Self}`",
    label = "not a number or a `bool`",
    note = "copy what the loop needs into variables of those types before it"
)]
pub trait Value: Copy + Default + Send + Sync + 'static + sealed::Sealed {
    /// `Self`. Of any other type it is unknown, which keeps rustc from repeating its error at each later use.
    #[doc(hidden)]
    type __Checked: Value;
    #[doc(hidden)]
    const TYPE: Type;
    #[doc(hidden)]
    fn __to_bits(self) -> Bits;
    #[doc(hidden)]
    fn __from_bits(bits: Bits) -> Self;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! values {
    ($($rust:ident: $ty:ident),* => |$value:ident| $to_bits:expr, |$bits:ident| $from_bits:expr) => {$(
        impl sealed::Sealed for $rust {}
        impl Primitive for $rust {}
        #[diagnostic::do_not_recommend]
        impl Value for $rust {
            type __Checked = Self;
            const TYPE: Type = Type::$ty;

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

values!(i8: I8, i16: I16, i32: I32, i64: I64, i128: I128, isize: Isize => |value| value as Bits, |bits| bits as Self);
values!(u8: U8, u16: U16, u32: U32, u64: U64, u128: U128, usize: Usize => |value| value as Bits, |bits| bits as Self);
values!(f32: F32, f64: F64 => |value| value.to_bits().into(), |bits| Self::from_bits(bits as _));
values!(bool: Bool => |value| value.into(), |bits| bits & 1 == 1);

/// Each class of receivers is a trait and a function that passes its argument through. The expansion wraps a method's
/// receiver in one, which proves that the method is the standard library's and not some trait's of the same name.
macro_rules! receivers {
    ($($function:ident: $class:ident, $message:literal, $note:literal: $($rust:ident)*;)*) => {$(
        #[diagnostic::on_unimplemented(message = $message, label = "this is of type `{Self}`", note = $note)]
        pub trait $class: Copy {}
        $(#[diagnostic::do_not_recommend] impl $class for $rust {})*

        /// Returns its argument.
        pub fn $function<T: $class>(receiver: T) -> T {
            receiver
        }
    )*};
}

receivers! {
    primitive: Primitive, "in a parallel loop, this method is supported only on primitive numbers",
        "methods of generic types and of traits are not supported":;
    float: Float, "in a parallel loop, this method is supported only on `f32` and `f64`",
        "methods of generic types and of traits are not supported": f32 f64;
    integer: Integer, "in a parallel loop, this is supported only on primitive integers",
        "methods of generic types and of traits are not supported": i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize;
    signed: Signed, "in a parallel loop, this method is supported only on signed integers",
        "methods of generic types and of traits are not supported": i8 i16 i32 i64 i128 isize;
    unsigned: Unsigned, "in a parallel loop, this method is supported only on unsigned integers",
        "methods of generic types and of traits are not supported": u8 u16 u32 u64 u128 usize;
    negatable: Negatable, "in a parallel loop, this method is supported only on floats and signed integers",
        "methods of generic types and of traits are not supported": f32 f64 i8 i16 i32 i64 i128 isize;
    subtractable: Subtractable, "a `+` reduction can subtract only from floats and signed integers",
        "each partial result starts at zero; add the amounts up, and subtract the total after the loop":
        f32 f64 i8 i16 i32 i64 i128 isize;
}
