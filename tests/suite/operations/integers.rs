//! The operators and methods of integers.

/// Stands for `None`, and marks an overflow. No row gives it as a number.
const MARK: u128 = 0x5eed_1234_5678_9abc_def0_1357_9bdf_2469;

macro_rules! integers {
    ($ty:ident, |$a:ident, $b:ident, $c:ident, $n:ident, $result:ident|
        numbers { $($numbers:tt)* } options { $($options:tt)* } pairs { $($pairs:tt)* }
    ) => {
        numbers! { $ty => u128, |$a, $b, $c, $n, $result|
            $result => {
                shl: $a << $n, shr: $a >> $b, bit_and: $a & $b, bit_or: $a | $b, bit_xor: $a ^ $b, bit_not: !$a,
                min($b), max($b), cmp(&$b), pow($n), abs_diff($b), ilog($b), ilog2(), ilog10(), isqrt(),
                wrapping_add($b), wrapping_sub($b), wrapping_mul($b), wrapping_div($b), wrapping_rem($b),
                wrapping_div_euclid($b), wrapping_rem_euclid($b), wrapping_neg(), wrapping_pow($n),
                wrapping_shl($n), wrapping_shr($n), unbounded_shl($n), unbounded_shr($n),
                strict_add($b), strict_sub($b), strict_mul($b), strict_div($b), strict_rem($b),
                strict_div_euclid($b), strict_rem_euclid($b), strict_neg(), strict_pow($n),
                strict_shl($n), strict_shr($n),
                saturating_add($b), saturating_sub($b), saturating_mul($b), saturating_div($b), saturating_pow($n),
                count_ones(), count_zeros(), leading_zeros(), leading_ones(), trailing_zeros(), trailing_ones(),
                rotate_left($n), rotate_right($n), swap_bytes(), reverse_bits(),
                to_le(), to_be(), from_le: $ty::from_le($a), from_be: $ty::from_be($a),
                min_value: $ty::min_value(), max_value: $ty::max_value(),
                try_into: u8::try_from($a).unwrap(),
                $($numbers)*
            }
            match $result { Some(value) => value as u128, None => super::MARK } => {
                checked_add($b), checked_sub($b), checked_mul($b), checked_div($b), checked_rem($b),
                checked_div_euclid($b), checked_rem_euclid($b), checked_neg(), checked_pow($n),
                checked_shl($n), checked_shr($n), checked_ilog($b), checked_ilog2(), checked_ilog10(),
                try_into: i8::try_from($a).ok(), try_into: u32::try_from($a).ok(), try_into: i64::try_from($a).ok(),
                try_into: i128::try_from($a).ok(), try_into: u128::try_from($a).ok(),
                try_into: bool::try_from($a as i64).ok(),
                $($options)*
            }
            $result.0 as u128 ^ super::MARK.wrapping_mul($result.1 as u128) => {
                overflowing_add($b), overflowing_sub($b), overflowing_mul($b), overflowing_div($b), overflowing_rem($b),
                overflowing_div_euclid($b), overflowing_rem_euclid($b), overflowing_neg(), overflowing_pow($n),
                overflowing_shl($n), overflowing_shr($n),
                $($pairs)*
            }
        }

        #[test]
        fn operations_match_rust() {
            let (min, max, root) = ($ty::MIN, $ty::MAX, $ty::MAX.isqrt());
            let edges = [min, 0, 1, 2, 7, 100, root, root + 1, !root, max / 2 + 1, max / 3, max, !1, !0];
            TABLE.check(&edges, |_, found, expected| found == expected);
        }
    };
}

macro_rules! signed_and_unsigned {
    ($($of_signed:ident: $signed:ident, $of_unsigned:ident: $unsigned:ident;)*) => {$(
        pub mod $of_signed {
            integers! { $signed, |a, b, c, n, result|
                numbers {
                    neg: -a, abs(), signum(), is_positive(), is_negative(), unsigned_abs(), cast_unsigned(),
                    wrapping_abs(), strict_abs(), saturating_abs(), saturating_neg(),
                    wrapping_add_unsigned(b as $unsigned), wrapping_sub_unsigned(b as $unsigned),
                    strict_add_unsigned(b as $unsigned), strict_sub_unsigned(b as $unsigned),
                    saturating_add_unsigned(b as $unsigned), saturating_sub_unsigned(b as $unsigned),
                }
                options {
                    checked_abs(), checked_isqrt(),
                    checked_add_unsigned(b as $unsigned), checked_sub_unsigned(b as $unsigned),
                }
                pairs {
                    overflowing_abs(), overflowing_add_unsigned(b as $unsigned), overflowing_sub_unsigned(b as $unsigned),
                }
            }
        }

        pub mod $of_unsigned {
            integers! { $unsigned, |a, b, c, n, result|
                numbers {
                    div_ceil(b), is_multiple_of(b), next_multiple_of(b), is_power_of_two(), next_power_of_two(),
                    cast_signed(), wrapping_add_signed(b as $signed), wrapping_sub_signed(b as $signed),
                    strict_add_signed(b as $signed), strict_sub_signed(b as $signed),
                    saturating_add_signed(b as $signed), saturating_sub_signed(b as $signed),
                }
                options {
                    checked_next_multiple_of(b), checked_next_power_of_two(), checked_signed_diff(b),
                    checked_add_signed(b as $signed), checked_sub_signed(b as $signed),
                }
                pairs {
                    overflowing_add_signed(b as $signed), overflowing_sub_signed(b as $signed),
                    carrying_add(b, false), carrying_add(b, true), borrowing_sub(b, false), borrowing_sub(b, true),
                    carrying_mul(b, c), carrying_mul_add(b, c, a), carrying_mul_add(b, !0, !0),
                }
            }
        }
    )*};
}

signed_and_unsigned! {
    of_i8: i8, of_u8: u8;
    of_i16: i16, of_u16: u16;
    of_i32: i32, of_u32: u32;
    of_i64: i64, of_u64: u64;
    of_i128: i128, of_u128: u128;
    of_isize: isize, of_usize: usize;
}

pub mod of_ascii {
    table! { u8 => u8, |a, b, c, n, result|
        result => {
            is_ascii(), is_ascii_uppercase(), is_ascii_lowercase(), is_ascii_digit(), is_ascii_graphic(),
            is_ascii_control(), is_ascii_whitespace(), is_ascii_hexdigit(), is_ascii_alphabetic(),
            is_ascii_alphanumeric(), is_ascii_punctuation(), to_ascii_uppercase(), to_ascii_lowercase(),
            eq_ignore_ascii_case(&b),
            make_ascii_uppercase: { let mut own = a; own.make_ascii_uppercase(); own },
            make_ascii_lowercase: { let mut own = [b, a]; own[1].make_ascii_lowercase(); own[1] },
        }
    }

    #[test]
    fn operations_match_rust() {
        TABLE.check(b"\0\x08\t\n\x0b\x0c\r\x1f !/09:@AFGZ[`afgz{~\x7f\x80\xe1", |_, found, expected| found == expected);
    }
}
