//! Every operator and number method, against plain Rust: its values, and the wording of its panics.

use crate::oracle::{assert_fails_with, outcome};
use accrt_kernels::operations::{Operation, Receiver};
use std::fmt::Debug;

/// For shifts, rotations and exponents.
const COUNTS: [u32; 13] = [0, 1, 2, 3, 7, 8, 15, 31, 32, 63, 64, 127, 128];

/// One row applied to operands `a`, `b` and `c`, and a count `n`.
type Case<T> = (usize, [T; 3], u32);

struct Table<T, Output> {
    rows: &'static [&'static str],
    plain: fn(Case<T>) -> Output,
    offloaded: fn(&[Case<T>]) -> Vec<Output>,
}

/// One kernel holds all the rows, and each iteration picks one.
macro_rules! table {
    ($ty:ty => $output:ty, |$a:ident, $b:ident, $c:ident, $n:ident| $($row:ident: $value:expr,)*) => {
        #[allow(unused_variables, unused_assignments, clippy::unnecessary_cast)]
        pub const TABLE: super::Table<$ty, $output> = {
            fn plain((row, [$a, $b, $c], $n): super::Case<$ty>) -> $output {
                $(if TABLE.rows[row] == stringify!($row) {
                    return ($value) as $output;
                })*
                unreachable!()
            }

            #[accrt::offload]
            fn offloaded(cases: &[super::Case<$ty>]) -> Vec<$output> {
                let (rows, counts): (Vec<_>, Vec<_>) = cases.iter().map(|case| (case.0, case.2)).unzip();
                let operands: Vec<_> = cases.iter().flat_map(|case| case.1).collect();
                let mut out = vec![<$output>::default(); cases.len()];
                #[acc(parallel loop)]
                for i in 0..out.len() {
                    let ($a, $b, $c, $n) = (operands[3 * i], operands[3 * i + 1], operands[3 * i + 2], counts[i]);
                    let mut row = rows[i];
                    $(if row == 0 {
                        out[i] = ($value) as $output;
                    }
                    row = row.wrapping_sub(1);)*
                }
                out
            }

            super::Table { rows: &[$(stringify!($row)),*], plain, offloaded }
        };
    };
}

impl<T: Copy + Debug, Output: Copy + Debug> Table<T, Output> {
    fn check(&self, edges: &[T], matches: impl Fn(Operation, Output, Output) -> bool) {
        let (mut cases, mut expected) = (Vec::new(), Vec::new());
        for row in 0..self.rows.len() {
            let mut failures = Vec::new();
            for (x, y) in (0..edges.len()).flat_map(|x| (0..edges.len()).map(move |y| (x, y))) {
                let case = (row, [edges[x], edges[y], edges[(3 * x + y + 1) % edges.len()]], COUNTS[y % COUNTS.len()]);
                match outcome(|| (self.plain)(case)) {
                    Ok(value) => {
                        cases.push(case);
                        expected.push(value);
                    }
                    Err(message) => failures.push((case, message)),
                }
            }
            // Each failure costs a launch, so only a spread of them is tried.
            for (case, message) in failures.iter().step_by(failures.len() / 4 + 1).chain(failures.last()) {
                println!("{} of {case:?}", self.rows[row]);
                assert_fails_with(message, || (self.offloaded)(&[*case]));
            }
        }
        let wrong: Vec<_> = (cases.iter().zip((self.offloaded)(&cases)).zip(expected))
            .filter(|((case, found), expected)| !matches(Operation::named(self.rows[case.0]), *found, *expected))
            .map(|((case, found), expected)| format!("{} of {case:?}: {found:?}, not {expected:?}", self.rows[case.0]))
            .collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}

macro_rules! numbers {
    ($ty:ty => $output:ty, |$a:ident, $b:ident, $c:ident, $n:ident| $($more:tt)*) => {
        table! { $ty => $output, |$a, $b, $c, $n|
            add: $a + $b, sub: $a - $b, mul: $a * $b, div: $a / $b, rem: $a % $b,
            eq: u8::from($a == $b), ne: u8::from($a != $b), lt: u8::from($a < $b), le: u8::from($a <= $b),
            gt: u8::from($a > $b), ge: u8::from($a >= $b),
            clamp: $a.clamp($b, $c), div_euclid: $a.div_euclid($b), rem_euclid: $a.rem_euclid($b),
            $($more)*
        }
    };
}

macro_rules! integers {
    ($ty:ty, |$a:ident, $b:ident, $n:ident| $($more:tt)*) => {
        numbers! { $ty => u128, |$a, $b, c, $n|
            shl: $a << $n, shr: $a >> $b, bit_and: $a & $b, bit_or: $a | $b, bit_xor: $a ^ $b, bit_not: !$a,
            min: $a.min($b), max: $a.max($b), pow: $a.pow($n), abs_diff: $a.abs_diff($b),
            wrapping_add: $a.wrapping_add($b), wrapping_sub: $a.wrapping_sub($b), wrapping_mul: $a.wrapping_mul($b),
            wrapping_neg: $a.wrapping_neg(), wrapping_pow: $a.wrapping_pow($n),
            wrapping_shl: $a.wrapping_shl($n), wrapping_shr: $a.wrapping_shr($n),
            saturating_add: $a.saturating_add($b), saturating_sub: $a.saturating_sub($b),
            saturating_mul: $a.saturating_mul($b),
            count_ones: $a.count_ones(), count_zeros: $a.count_zeros(),
            leading_zeros: $a.leading_zeros(), leading_ones: $a.leading_ones(),
            trailing_zeros: $a.trailing_zeros(), trailing_ones: $a.trailing_ones(),
            rotate_left: $a.rotate_left($n), rotate_right: $a.rotate_right($n),
            swap_bytes: $a.swap_bytes(), reverse_bits: $a.reverse_bits(),
            ilog2: $a.ilog2(), ilog10: $a.ilog10(), isqrt: $a.isqrt(),
            $($more)*
        }

        #[test]
        fn operations_match_rust() {
            let (min, max, root) = (<$ty>::MIN, <$ty>::MAX, <$ty>::MAX.isqrt());
            let edges = [min, 0, 1, 2, 7, 100, root, root + 1, !root, max / 2 + 1, max / 3, max, !1, !0];
            TABLE.check(&edges, |_, found, expected| found == expected);
        }
    };
}

macro_rules! signed_and_unsigned {
    ($($of_signed:ident: $signed:ty, $of_unsigned:ident: $unsigned:ty;)*) => {$(
        mod $of_signed {
            integers! { $signed, |a, b, n|
                neg: -a, abs: a.abs(), signum: a.signum(), is_positive: a.is_positive(), is_negative: a.is_negative(),
                unsigned_abs: a.unsigned_abs(), wrapping_abs: a.wrapping_abs(),
            }
        }

        mod $of_unsigned {
            integers! { $unsigned, |a, b, n|
                div_ceil: a.div_ceil(b), is_multiple_of: a.is_multiple_of(b), is_power_of_two: a.is_power_of_two(),
                next_power_of_two: a.next_power_of_two(), wrapping_add_signed: a.wrapping_add_signed(b as $signed),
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

macro_rules! floats {
    ($($module:ident: $ty:ident),*) => {$(
        mod $module {
            // Adding zero hides the sign of a zero, which `min` and `max` leave open.
            numbers! { $ty => $ty, |a, b, c, n|
                neg: -a, min: a.min(b) + 0.0, max: a.max(b) + 0.0, abs: a.abs(), signum: a.signum(),
                floor: a.floor(), ceil: a.ceil(), round: a.round(), round_ties_even: a.round_ties_even(),
                trunc: a.trunc(), fract: a.fract(), copysign: a.copysign(b), mul_add: a.mul_add(b, c),
                recip: a.recip(), sqrt: a.sqrt(), powi: a.powi(n as i32 - 8),
                to_degrees: a.to_degrees(), to_radians: a.to_radians(),
                to_bits: a.to_bits() % 65521, from_bits: $ty::from_bits(a.to_bits() >> 1),
                is_nan: u8::from(a.is_nan()), is_infinite: u8::from(a.is_infinite()),
                is_finite: u8::from(a.is_finite()), is_normal: u8::from(a.is_normal()),
                is_subnormal: u8::from(a.is_subnormal()),
                is_sign_positive: u8::from(a.is_sign_positive()), is_sign_negative: u8::from(a.is_sign_negative()),
                powf: a.powf(b), exp: a.exp(), exp2: a.exp2(), exp_m1: a.exp_m1(), ln: a.ln(), ln_1p: a.ln_1p(),
                log: a.log(b), log2: a.log2(), log10: a.log10(), cbrt: a.cbrt(), hypot: a.hypot(b),
                sin: a.sin(), cos: a.cos(), tan: a.tan(), asin: a.asin(), acos: a.acos(), atan: a.atan(),
                atan2: a.atan2(b), sinh: a.sinh(), cosh: a.cosh(), tanh: a.tanh(),
                asinh: a.asinh(), acosh: a.acosh(), atanh: a.atanh(),
            }

            #[test]
            fn operations_match_rust() {
                const ULPS: $ty = 8.0 * $ty::EPSILON;
                let ordinary = [0.0, -0.0, 1.0, -1.0, 0.1, -0.999, 1.001, (0.5 as $ty).next_down(), 2.5, -3.5, 1e10];
                let extreme = [$ty::MIN_POSITIVE / 8.0, $ty::MAX, $ty::INFINITY, $ty::NEG_INFINITY, $ty::NAN];
                TABLE.check(&[&ordinary[..], &extreme].concat(), |operation, found, expected| {
                    let is_near = (found - expected).abs() <= ULPS * expected.abs().max($ty::MIN_POSITIVE);
                    found.to_bits() == expected.to_bits()
                        || (found.is_nan() && expected.is_nan())
                        || (operation.is_approximate() && expected.is_finite() && is_near)
                });
            }
        }
    )*};
}

floats!(of_f32: f32, of_f64: f64);

#[allow(clippy::bool_comparison)]
mod of_bool {
    table! { bool => u8, |a, b, c, n|
        bit_and: a & b, bit_or: a | b, bit_xor: a ^ b, bit_not: !a, min: a.min(b), max: a.max(b),
        eq: a == b, ne: a != b, lt: a < b, le: a <= b, gt: a > b, ge: a >= b,
    }

    #[test]
    fn operations_match_rust() {
        TABLE.check(&[false, true], |_, found, expected| found == expected);
    }
}

#[test]
fn every_operation_is_tested_on_every_kind_of_number_that_has_it() {
    let (float, signed, unsigned) = (of_f64::TABLE.rows, of_i32::TABLE.rows, of_u32::TABLE.rows);
    for operation in Operation::all() {
        let tables = match (operation.name(), operation.receiver()) {
            ("from_bits", _) | (_, Receiver::Float) => vec![float],
            ("neg", _) | (_, Receiver::Negatable) => vec![float, signed],
            ("shl" | "shr" | "bit_and" | "bit_or" | "bit_xor" | "bit_not", _) | (_, Receiver::Integer) => {
                vec![signed, unsigned]
            }
            (_, Receiver::Signed) => vec![signed],
            (_, Receiver::Unsigned) => vec![unsigned],
            (_, Receiver::Any) => vec![float, signed, unsigned],
        };
        assert!(tables.iter().all(|rows| rows.contains(&operation.name())), "`{}` has no test", operation.name());
    }
}
