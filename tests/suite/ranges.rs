//! The values that a `for` takes, in parallel and in sequence.

use std::ops::{Range, RangeInclusive};

/// Squaring makes a sum depend on which values were met, not just on their mean.
const SALT: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;

macro_rules! for_each_integer {
    ($($module:ident: $ty:ty),*) => {$(
        mod $module {
            use super::SALT;

            twins! {
                fn ascending(start: $ty, end: $ty) -> (u32, u128) {
                    let (mut count, mut digest) = (0, 0_u128);
                    #[acc(parallel loop reduction(+: count, digest))]
                    for i in start..end {
                        count += 1;
                        digest = digest.wrapping_add((i as u128 ^ SALT).wrapping_pow(2));
                    }
                    (count, digest)
                }

                fn descending(first: $ty, last: $ty, step: usize) -> (u32, u128) {
                    let (mut count, mut digest) = (0, 0_u128);
                    #[acc(parallel loop reduction(+: count, digest))]
                    for i in (first..=last).rev().step_by(step) {
                        count += 1;
                        digest = digest.wrapping_add((i as u128 ^ SALT).wrapping_pow(2));
                    }
                    (count, digest)
                }

                fn sequential(first: $ty, last: $ty, step: usize) -> Vec<u128> {
                    let mut out = vec![0; 4];
                    #[acc(parallel loop)]
                    for i in 0..4 {
                        let mut digest = 1_u128;
                        if i == 0 {
                            for k in (first..=last).step_by(step) {
                                digest = digest.wrapping_mul(SALT) ^ k as u128;
                            }
                        } else if i == 1 {
                            for k in (first..last).rev().step_by(step).step_by(2) {
                                digest = digest.wrapping_mul(SALT) ^ k as u128;
                            }
                        } else if i == 2 && step == 1 {
                            for k in first..last {
                                digest = digest.wrapping_mul(SALT) ^ k as u128;
                            }
                        } else if step == 1 {
                            for k in (first..=last).rev() {
                                digest = digest.wrapping_mul(SALT) ^ k as u128;
                            }
                        }
                        out[i] = digest;
                    }
                    out
                }
            }

            #[test]
            fn ranges_reach_the_limits_of_their_type() {
                let (min, max) = (<$ty>::MIN, <$ty>::MAX);
                let middle = min / 2 + max / 2;
                let short = [(min, min + 70), (max - 70, max), (middle - 37, middle + 40), (max, max), (min, min)];
                for (first, last) in short.into_iter().chain([(9, 3), (max, min)]) {
                    assert_agree!(ascending(first, last));
                    for step in [1, 7, 300, usize::MAX / 2] {
                        assert_agree!(descending(first, last, step));
                        assert_agree!(sequential(first, last, step));
                    }
                }
            }

            #[test]
            fn long_steps_cross_the_widest_range() {
                // No `usize` step crosses all of a 128-bit type in good time.
                let spare = <$ty>::BITS.saturating_sub(66);
                let (first, last) = (<$ty>::MIN >> spare, <$ty>::MAX >> spare);
                let step = usize::try_from(last.abs_diff(first) / 5).unwrap();
                assert_agree!(descending(first, last, step));
                assert_agree!(sequential(first, last, step));
            }
        }
    )*};
}

for_each_integer!(of_i8: i8, of_i16: i16, of_i32: i32, of_i64: i64, of_i128: i128, of_isize: isize);
for_each_integer!(of_u8: u8, of_u16: u16, of_u32: u32, of_u64: u64, of_u128: u128, of_usize: usize);

twins! {
    fn adapted(start: usize, end: usize, step: usize) -> Vec<usize> {
        let mut marks = vec![0; 120];
        #[acc(parallel loop)]
        for i in (start..end).rev() {
            marks[i] += 1;
        }
        #[acc(parallel loop)]
        for i in (start..end).step_by(step).rev() {
            marks[i] += 2;
        }
        #[acc(parallel loop)]
        for i in (start..end).rev().step_by(step).rev().step_by(2) {
            marks[i] += 4;
        }
        #[acc(parallel loop)]
        for i in (start..end).rev().rev() {
            marks[i] += 8;
        }
        marks
    }

    fn held(open: Range<i32>, closed: RangeInclusive<u8>) -> Vec<i32> {
        let mut out = vec![0; 256];
        #[acc(parallel loop)]
        for i in open {
            out[(i + 50) as usize] = i;
        }
        #[acc(parallel loop)]
        for byte in closed {
            out[byte as usize] += 1000;
        }
        out
    }

    fn inner_adaptors(step: usize) -> Vec<i64> {
        let mut out = vec![0; 20];
        #[acc(parallel loop)]
        for i in 0..20 {
            let mut digest = 0_i64;
            for k in (-3..i as i32).step_by(step).rev() {
                digest = digest.wrapping_mul(31).wrapping_add(k.into());
            }
            for mut k in 0..i {
                k *= 3;
                digest ^= k as i64;
            }
            out[i] = digest;
        }
        out
    }
}

#[test]
fn adaptors_apply_in_their_order() {
    for (start, end, step) in [(0, 120, 1), (3, 100, 7), (5, 6, 4), (33, 97, 32), (8, 8, 2), (9, 2, 3)] {
        assert_agree!(adapted(start, end, step));
        assert_agree!(inner_adaptors(step));
    }
}

#[test]
fn a_range_may_be_held_in_a_variable() {
    assert_agree!(held(-50..41, 0..=255));
    assert_agree!(held(7..7, 255..=255));
}

#[test]
fn an_exhausted_inclusive_range_is_empty() {
    let mut spent = 5..=5;
    spent.next();
    assert_agree!(held(0..1, spent.clone()));
}

#[test]
fn a_step_of_zero_panics() {
    assert_eq!(crate::oracle::panic_of(|| adapted(0, 9, 0)), crate::oracle::panic_of(|| adapted::plain(0, 9, 0)));
    assert_fail_alike!(inner_adaptors(0));
}

twins! {
    fn memberships(values: &[f64]) -> Vec<[bool; 3]> {
        let mut out = vec![[false; 3]; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            let value = values[i];
            out[i] = [(0.0..1.0).contains(&value), (-1.0..=value).contains(&0.5), (value..).contains(&0.0)];
        }
        out
    }
}

#[test]
fn ranges_of_floats_contain_what_rusts_do() {
    assert_agree!(memberships(&[-0.0, 0.5, 1.0, -2.0, f64::NAN]));
}
