//! Literals, names, grouping and the order of evaluation mean what they do in Rust.

use crate::oracle::{noise, ramp};

twins! {
    #[allow(clippy::unnecessary_cast, clippy::excessive_precision)]
    fn literals(seed: u8) -> (Vec<i128>, Vec<f64>) {
        let (mut whole, mut real) = (vec![0; 12], vec![0.0; 8]);
        #[acc(parallel loop)]
        for _ in 0..1 {
            let (late, defaulted) = (200, 1 << 30);
            whole[0] = seed.wrapping_add(late).into();
            whole[1] = i32::wrapping_mul(defaulted, 6).into();
            whole[2] = 3_000_000_000 as u64 as i128;
            whole[3] = !0 as u16 as i128;
            whole[4] = { 5_000_000_000 } as i64 as i128;
            whole[5] = (1 << 31) as u64 as i128;
            whole[6] = -128_i8 as i128 + b'a' as i128 + 0x7f + 0o17 + 0b11;
            whole[7] = -170_141_183_460_469_231_731_687_303_715_884_105_728;
            whole[8] = -9_223_372_036_854_775_808_i64 as i128;
            whole[9] = 0xffff_ffff_ffff_ffff_ffff_u128 as i128;
            whole[10] = -2_147_483_648_i32 as i128;
            whole[11] = 300.7 as u8 as i128;
            let (single, third) = (0.1, 1.0 / 3.0);
            real[0] = f64::from(single * seed as f32);
            real[1] = third;
            // By way of `f64` this would round to 1.
            real[2] = 1.000_000_059_604_644_775_390_625_1 as f32 as f64;
            real[3] = 16_777_217_f32 as f64;
            real[4] = -0.0;
            real[5] = 5e-324;
            real[6] = 1e-45_f32 as f64;
            real[7] = 7 as f64 / 2. - -1e3;
        }
        (whole, real)
    }

    #[allow(clippy::needless_late_init)]
    fn shadowing(x: i64) -> Vec<i64> {
        let mut out = ramp(40);
        #[acc(parallel loop)]
        for i in 0..out.len() {
            let before = x;
            let x = x + out[i];
            let (x, before) = (before, x);
            let x = {
                let x = x as f32 / 4.0;
                let i = i + 1;
                x * i as f32
            };
            let sign;
            let _unset: u8;
            if x > 9.0 { sign = 1 } else { sign = -1 }
            out[i] = sign * (x as i64 + before);
        }
        out
    }

    #[allow(non_snake_case)]
    fn awkward_names(double: &[f64], r#return: f64, Δt: f64) -> Vec<f64> {
        let mut class = vec![0.0; double.len()];
        #[acc(parallel loop)]
        for int in 0..double.len() {
            let (threadIdx, at, fault, space, t1) = (double[int], 2.0, 3.0, 5.0, 7.0);
            let (φ, u03c6, _x, x_, x, double_extent0) = (threadIdx * Δt, 11.0, 13.0, 17.0, 19.0, 23.0);
            class[int] = (φ + at) / fault - space * t1 + r#return + u03c6 * _x / x_ - x * double_extent0;
        }
        class
    }

    fn grouping(values: &[f64]) -> (Vec<f64>, Vec<u64>) {
        let (mut real, mut whole) = (vec![0.0; values.len()], vec![0; values.len()]);
        #[acc(parallel loop)]
        for i in 2..values.len() {
            let (a, b, c) = (values[i - 2], values[i - 1], values[i]);
            real[i] = a - (b - c) + (a + (b + c)) * (a * (b * c)) / (a / (b / c)) - -(a - b) * c + (a * b + c);
            let (p, q, r) = (a.to_bits() >> 44, b.to_bits() >> 50 | 1, i as u64);
            let chosen = (p < q || a < b) && (b < c) == (p & 1 == r & 1) || !(q > r && a > c);
            whole[i] = ((p | q) & r ^ (p + q)) + p * (q / r) + p / (q * r) % (q % r + 1) + u64::from(chosen);
        }
        (real, whole)
    }

    #[allow(unused_assignments, unused_parens)]
    fn side_effects(len: usize) -> Vec<i64> {
        let (mut out, table) = (ramp(2 * len), ramp(8));
        #[acc(parallel loop)]
        for i in 0..len {
            let (mut x, mut at) = (i as i64, 1);
            let mut y = x + { x += 10; x } * { x *= 2; x } - x;
            x += { x = 5; y };
            y += table[at] + table[{ at += 2; at }] * table[at];
            y += x.clamp({ x -= 40; x }, { x += 45; x });
            if (i % 2 == 0 && { y += 100; y > 400 }) || { y -= 7; i % 3 == 0 } {
                y = -y;
            }
            for k in x % 3..({ x = 6; x }) {
                x += 1;
                y += k;
            }
            out[2 * i] += out[2 * i + 1] + { out[2 * i + 1] = y; out[2 * i] = 3; x };
            out[{ y += 1; 2 * i + 1 }] += y;
        }
        out
    }

    fn paths(values: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            let bounded = std::cmp::max(i / 2, core::cmp::min(i, 7)) as u8;
            let narrowed: f32 = values[i] as _;
            out[i] = f64::abs(values[i]) + <f64>::from(bounded) * f64::from(narrowed) + f64::from(i > 4);
        }
        out
    }
}

macro_rules! tripling {
    ($name:ident, |$i:ident| $term:expr) => {
        #[accrt::offload]
        fn $name() -> Vec<usize> {
            let mut out = vec![0; 4];
            #[acc(parallel loop)]
            for $i in 0..4 {
                out[$i] = $term * 3;
            }
            out
        }
    };
}

tripling!(tripled_sum, |i| i + 1);

#[test]
fn literals_take_the_types_that_rustc_gives_them() {
    assert_agree!(literals(99));
}

#[test]
fn a_name_means_its_latest_binding() {
    assert_agree!(shadowing(3));
}

#[test]
fn names_may_be_cpp_keywords_or_not_ascii() {
    assert_agree!(awkward_names(&noise(40), 0.5, 1e-3));
}

#[test]
fn operators_group_as_written_and_never_fuse() {
    assert_agree!(grouping(&noise(300)));
}

#[test]
fn a_macro_argument_stays_one_operand() {
    assert_eq!(tripled_sum(), [3, 6, 9, 12]);
}

#[test]
fn side_effects_happen_in_the_order_of_rust() {
    assert_agree!(side_effects(40));
}

#[test]
fn methods_may_be_called_by_path() {
    assert_agree!(paths(&noise(20)));
}
