//! What operations and casts compute, for the analyses that run on the host. Each is Rust's own.
//!
//! Results have nothing above their type's width, and operands must not either.

use crate::operations::Operation;
use crate::{Bits, Type};

/// Takes the receiver and up to two arguments. `None` stands for a panic.
pub type Function = fn(Bits, Bits, Bits) -> Option<Bits>;

trait Primitive: Sized {
    fn of(bits: Bits) -> Self;
    fn bits(self) -> Bits;
}

macro_rules! primitives {
    ($($ty:ty: $of:expr, $bits:expr;)*) => {$(
        impl Primitive for $ty {
            fn of(bits: Bits) -> Self {
                $of(bits)
            }

            fn bits(self) -> Bits {
                $bits(self)
            }
        }
    )*};
    ($($signed:ty, $unsigned:ty);*) => {$(
        primitives! {
            $signed: |bits| bits as $signed, |value| value as $unsigned as Bits;
            $unsigned: |bits| bits as $unsigned, |value| value as Bits;
        }
    )*};
}

primitives!(i8, u8; i16, u16; i32, u32; i64, u64; i128, u128; isize, usize);
primitives! {
    bool: |bits| bits != 0, Bits::from;
    f32: |bits| f32::from_bits(bits as u32), |value: f32| value.to_bits().into();
    f64: |bits| f64::from_bits(bits as u64), |value: f64| value.to_bits().into();
}

/// Returns the function of the arm that matches `$name`, if any. A body may use `?` to panic.
macro_rules! table {
    ($name:expr, $ty:ty, $($pattern:pat => |$a:ident $(, $b:ident: $b_ty:ty $(, $c:ident)?)?| $body:expr,)*) => {
        match $name {
            $($pattern => return Some(|a, _b, _c| {
                let $a = <$ty>::of(a);
                $(let $b = <$b_ty>::of(_b); $(let $c = <$ty>::of(_c);)?)?
                Some($body.bits())
            }),)*
            _ => {}
        }
    };
}

/// The same for methods that are called by their own names.
macro_rules! methods {
    ($name:expr, $ty:ty, [$($unary:ident)*], [$($binary:ident)*]) => {
        $(if $name == stringify!($unary) {
            return Some(|a, _, _| Some(<$ty>::of(a).$unary().bits()));
        })*
        $(if $name == stringify!($binary) {
            return Some(|a, b, _| Some(<$ty>::of(a).$binary(Primitive::of(b)).bits()));
        })*
    };
}

macro_rules! ordered {
    ($name:expr, $ty:ty) => {
        table!($name, $ty,
            "eq" => |a, b: $ty| a.eq(&b), "ne" => |a, b: $ty| a.ne(&b), "lt" => |a, b: $ty| a.lt(&b),
            "le" => |a, b: $ty| a.le(&b), "gt" => |a, b: $ty| a.gt(&b), "ge" => |a, b: $ty| a.ge(&b),
            "clamp" => |a, b: $ty, c| b.le(&c).then(|| a.clamp(b, c))?,
        );
        methods!($name, $ty, [], [min max]);
    };
}

macro_rules! bitwise {
    ($name:expr, $ty:ty) => {
        ordered!($name, $ty);
        table!($name, $ty,
            "bit_and" => |a, b: $ty| a & b, "bit_or" => |a, b: $ty| a | b, "bit_xor" => |a, b: $ty| a ^ b,
            "bit_not" => |a| !a,
        );
    };
}

macro_rules! integer {
    ($name:expr, $checked:expr, $ty:ty) => {
        if $checked {
            table!($name, $ty,
                "add" => |a, b: $ty| a.checked_add(b)?, "sub" => |a, b: $ty| a.checked_sub(b)?,
                "mul" => |a, b: $ty| a.checked_mul(b)?, "pow" => |a, b: u32| a.checked_pow(b)?,
                "shl" => |a, b: u128| a.checked_shl(b.try_into().ok()?)?,
                "shr" => |a, b: u128| a.checked_shr(b.try_into().ok()?)?,
                "neg" => |a| a.checked_neg()?,
            );
        }
        bitwise!($name, $ty);
        table!($name, $ty,
            "add" | "wrapping_add" | "wrapping_add_signed" => |a, b: $ty| a.wrapping_add(b),
            "sub" | "wrapping_sub" => |a, b: $ty| a.wrapping_sub(b),
            "mul" | "wrapping_mul" => |a, b: $ty| a.wrapping_mul(b),
            "pow" | "wrapping_pow" => |a, b: u32| a.wrapping_pow(b),
            "shl" | "wrapping_shl" => |a, b: u32| a.wrapping_shl(b),
            "shr" | "wrapping_shr" => |a, b: u32| a.wrapping_shr(b),
            "neg" | "wrapping_neg" => |a| a.wrapping_neg(),
            "div" => |a, b: $ty| a.checked_div(b)?, "div_euclid" => |a, b: $ty| a.checked_div_euclid(b)?,
            "rem" => |a, b: $ty| a.checked_rem(b)?, "rem_euclid" => |a, b: $ty| a.checked_rem_euclid(b)?,
            "ilog2" => |a| a.checked_ilog2()?, "ilog10" => |a| a.checked_ilog10()?,
        );
        methods!($name, $ty,
            [count_ones count_zeros leading_zeros leading_ones trailing_zeros trailing_ones swap_bytes reverse_bits],
            [abs_diff saturating_add saturating_sub saturating_mul rotate_left rotate_right]);
    };
}

macro_rules! signed {
    ($name:expr, $checked:expr, $ty:ty) => {{
        integer!($name, $checked, $ty);
        table!($name, $ty,
            "isqrt" => |a| a.checked_isqrt()?,
        );
        if $name == "abs" && $checked {
            return Some(|a, _, _| Some(<$ty>::of(a).checked_abs()?.bits()));
        }
        table!($name, $ty, "abs" | "wrapping_abs" => |a| a.wrapping_abs(),);
        methods!($name, $ty, [signum is_positive is_negative unsigned_abs], []);
    }};
}

macro_rules! unsigned {
    ($name:expr, $checked:expr, $ty:ty) => {{
        integer!($name, $checked, $ty);
        if $checked {
            table!($name, $ty, "next_power_of_two" => |a| a.checked_next_power_of_two()?,);
        }
        table!($name, $ty,
            "next_power_of_two" => |a| a.checked_next_power_of_two().unwrap_or(0),
            "div_ceil" => |a, b: $ty| (b != 0).then(|| a.div_ceil(b))?,
            "from_bits" => |a| a,
        );
        methods!($name, $ty, [isqrt is_power_of_two], [is_multiple_of]);
    }};
}

// `to_bits`, `copysign` and the tests of sign are left out: they tell NaNs or zeros apart, and devices may differ there.
macro_rules! float {
    ($name:expr, $ty:ty) => {{
        ordered!($name, $ty);
        table!($name, $ty,
            "add" => |a, b: $ty| a + b, "sub" => |a, b: $ty| a - b, "mul" => |a, b: $ty| a * b,
            "div" => |a, b: $ty| a / b, "rem" => |a, b: $ty| a % b, "neg" => |a| -a,
            "mul_add" => |a, b: $ty, c| a.mul_add(b, c),
        );
        methods!($name, $ty,
            [abs signum floor ceil round round_ties_even trunc fract recip sqrt to_degrees to_radians is_nan
                is_infinite is_finite is_normal is_subnormal],
            [div_euclid rem_euclid powi]);
    }};
}

/// `None` where devices need not agree on the result. Overflow wraps, unless it is `checked`.
pub fn function(operation: Operation, receiver: Type, checked: bool) -> Option<Function> {
    let name = operation.name();
    match receiver {
        Type::Bool => {
            bitwise!(name, bool);
        }
        Type::I8 => signed!(name, checked, i8),
        Type::I16 => signed!(name, checked, i16),
        Type::I32 => signed!(name, checked, i32),
        Type::I64 => signed!(name, checked, i64),
        Type::I128 => signed!(name, checked, i128),
        Type::Isize => signed!(name, checked, isize),
        Type::U8 => unsigned!(name, checked, u8),
        Type::U16 => unsigned!(name, checked, u16),
        Type::U32 => unsigned!(name, checked, u32),
        Type::U64 => unsigned!(name, checked, u64),
        Type::U128 => unsigned!(name, checked, u128),
        Type::Usize => unsigned!(name, checked, usize),
        Type::F32 => float!(name, f32),
        Type::F64 => float!(name, f64),
    }
    None
}

macro_rules! unportable {
    ($name:expr, $ty:ty) => {{
        methods!($name, $ty,
            [to_bits is_sign_positive is_sign_negative exp exp2 exp_m1 ln ln_1p log2 log10 cbrt sin cos tan asin acos
                atan sinh cosh tanh asinh acosh atanh],
            [copysign powf log hypot atan2]);
    }};
}

/// Like [`function`], with the host's answer where devices need not agree.
pub(crate) fn on_host(operation: Operation, receiver: Type, checked: bool) -> Option<Function> {
    match receiver {
        Type::F32 => unportable!(operation.name(), f32),
        Type::F64 => unportable!(operation.name(), f64),
        _ => {}
    }
    function(operation, receiver, checked)
}

/// `bits as to`
pub(crate) fn cast(bits: Bits, from: Type, to: Type) -> Bits {
    let spare = 128 - to.width();
    macro_rules! convert {
        ($value:expr, $to_integer:expr) => {
            match to {
                Type::F32 => ($value as f32).bits(),
                Type::F64 => ($value as f64).bits(),
                _ => to.truncate($to_integer),
            }
        };
    }
    let saturate = |value: f64| match to.is_signed_integer() {
        true => (value as i128).clamp(i128::MIN >> spare, i128::MAX >> spare) as Bits,
        false => (value as u128).min(u128::MAX >> spare),
    };
    match (from, from.integer(bits)) {
        (Type::F32, _) => convert!(f32::of(bits), saturate(f32::of(bits).into())),
        (Type::F64, _) => convert!(f64::of(bits), saturate(f64::of(bits))),
        (_, Some(value)) => convert!(value, value as Bits),
        (_, None) => convert!(bits, bits),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operation_on_which_devices_agree_is_followed() {
        let is_followed =
            |operation| [Type::I32, Type::U64, Type::F64].iter().any(|ty| function(operation, *ty, false).is_some());
        let left_out = Operation::all().filter(|operation| is_followed(*operation) == operation.is_approximate());
        let names: Vec<_> = left_out.map(Operation::name).collect();
        assert_eq!(names, ["copysign", "to_bits", "is_sign_positive", "is_sign_negative"]);
    }

    #[test]
    fn the_host_has_every_operation() {
        for operation in Operation::all() {
            let mut types = [Type::I32, Type::U64, Type::F64].into_iter();
            assert!(types.any(|ty| on_host(operation, ty, false).is_some()), "{}", operation.name());
        }
    }

    #[test]
    fn casts_are_rusts() {
        macro_rules! compare {
            ($($from:ident)*; $targets:tt) => { $(compare!($from $targets);)* };
            ($from:ident [$($to:ident)*]) => {
                for value in [0.0, -1.0, 200.7, -129.5, 3e9, -1e19, 16777217.0, 1e39, f64::NAN].map(|each| each as $from) {
                    let named = |name| Type::named(name).unwrap();
                    $(assert_eq!(
                        cast(value.bits(), named(stringify!($from)), named(stringify!($to))),
                        (value as $to).bits(),
                        "{value} as {}", stringify!($to)
                    );)*
                }
            };
        }
        compare!(i8 u8 i32 u64 i128 u128 f32 f64; [i8 u16 i32 usize i128 u128 f32 f64]);
    }
}
