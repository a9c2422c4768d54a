//! Reductions: each operator in each of its spellings, and the bits of float sums.

use crate::oracle::{noise, ramp};

const LENGTHS: [usize; 8] = [0, 1, 17, 33, 256, 257, 2049, 5000];

twins! {
    #[allow(clippy::assign_op_pattern)]
    fn arithmetic(values: &[i64]) -> (i64, i64, i64, i128, u8, u64, f64) {
        let (mut sum, mut chain, mut rest, mut product) = (5, -7, 1000, 3_i128);
        let (mut byte, mut hash, mut power) = (250_u8, 3_u64, -0.75);
        #[acc(parallel loop reduction(+: sum, chain, rest, byte) reduction(*: product, hash, power))]
        for i in 0..values.len() {
            let value = values[i];
            sum += value;
            chain = value + chain + 1 - i as i64 * 2;
            for _ in 0..i % 3 {
                rest -= value;
            }
            byte = byte.wrapping_add(value as u8).wrapping_sub(3);
            hash = hash.wrapping_mul(2 * value as u64 + 1);
            if i % 100 == 0 {
                product *= -2;
                power = 2.0 * power;
            }
        }
        (sum, chain, rest, product, byte, hash, power)
    }

    fn extremes(values: &[f64], start: f64) -> ([f64; 6], i8, u128) {
        let [mut a, mut b, mut c, mut d, mut e, mut f] = [start; 6];
        let (mut least, mut most) = (100_i8, 1_u128);
        #[acc(parallel loop reduction(max: a, b, c, most) reduction(min: d, e, f, least))]
        for i in 0..values.len() {
            let value = values[i];
            a = a.max(value);
            if value > b { b = value }
            if c <= f64::from(value as f32) { c = f64::from(value as f32); }
            d = f64::min(value, d);
            if values[i] < e { e = values[i] }
            if f >= value { f = value; }
            least = std::cmp::min(least, (value * 90.0) as i8);
            most = ((value * 3e38) as u128).max(most);
        }
        ([a, b, c, d, e, f], least, most)
    }

    #[allow(clippy::assign_op_pattern)]
    fn logic(values: &[i64], limit: i64, start: bool) -> (u16, i64, u128, [bool; 7]) {
        let (mut and, mut or, mut xor) = (0xfff7_u16, i64::MIN, 1_u128 << 100);
        let [mut all, mut every, mut clean, mut any, mut some, mut found, mut odd] = [start; 7];
        #[acc(parallel loop reduction(&: and) reduction(|: or) reduction(^: xor, odd)
              reduction(&&: all, every, clean) reduction(||: any, some, found))]
        for i in 0..values.len() {
            let value = values[i];
            and &= !(value as u16 & 0x5555);
            or = value << 8 | or;
            xor ^= (value as u128) << (i % 110);
            odd ^= value % 3 == 0;
            all = all && value < limit;
            every &= value < limit;
            any = value == limit || any;
            some |= value == limit;
            if value == limit {
                clean = false;
                found = true;
            }
        }
        (and, or, xor, [all, every, clean, any, some, found, odd])
    }

    fn add_to(total: &mut f64, values: &[f64]) -> f64 {
        #[acc(parallel loop reduction(+: *total))]
        for i in 0..values.len() {
            *total += values[i];
        }
        *total
    }

    fn count_bytes(start: u8, len: usize) -> u8 {
        let mut count = start;
        #[acc(parallel loop reduction(+: count))]
        for i in 0..len {
            count += u8::from(i % 32 == 0);
        }
        count
    }
}

#[test]
fn sums_and_products_start_from_the_variable() {
    for len in LENGTHS {
        assert_agree!(arithmetic(&ramp(len)));
    }
}

#[test]
fn extremes_start_from_the_variable() {
    for (len, start) in LENGTHS.into_iter().zip([0.5, -9.0, 9.0, 0.25].into_iter().cycle()) {
        assert_agree!(extremes(&noise(len), start));
    }
}

#[test]
fn extremes_treat_nan_as_each_spelling_does() {
    let mut values = noise(2100);
    assert_agree!(extremes(&values, f64::NAN));
    values.iter_mut().step_by(3).for_each(|value| *value = f64::NAN);
    assert_agree!(extremes(&values, 0.5));
    assert_agree!(extremes(&[f64::NAN; 40], 0.5));
    assert_agree!(extremes(&[f64::NAN; 40], f64::NAN));
}

#[test]
fn bitwise_and_logical_reductions_start_from_the_variable() {
    for len in LENGTHS {
        for (limit, start) in [(len as i64, true), (len as i64, false), (9999, true), (9999, false)] {
            assert_agree!(logic(&ramp(len), limit, start));
        }
    }
}

#[test]
fn a_float_sum_keeps_zeros_infinities_and_nan() {
    for (start, value) in [(-0.0, -0.0), (0.0, -0.0), (-0.0, 0.0), (1.0, f64::INFINITY), (1.0, f64::NAN), (0.5, 2.0)] {
        assert_agree!(add_to(&mut { start }, &[value; 300]));
    }
}

#[test]
fn an_integer_sum_overflows_as_the_build_says() {
    assert_agree!(count_bytes(5, 250 * 32));
    // The first overflows among the partial results, the second only when they meet the variable.
    for (start, len) in [(0, 300 * 32), (255, 1)] {
        if cfg!(debug_assertions) {
            let message = crate::oracle::panic_of(|| count_bytes(start, len));
            assert_eq!(message.lines().next(), Some("attempt to add with overflow"));
        } else {
            assert_agree!(count_bytes(start, len));
        }
    }
}

#[accrt::offload]
fn sum_part(values: &[f64], offset: usize) -> f64 {
    let total;
    #[acc(data copyin(values))]
    {
        total = add_to(&mut 0.0, &values[offset..]);
    }
    total
}

#[test]
fn a_float_sum_has_the_same_bits_at_any_alignment() {
    let values = noise(5001);
    let sums = [0, 1, 2, 3].map(|offset| sum_part(&[&vec![9.0; offset], &values[..]].concat(), offset).to_bits());
    assert_eq!(sums, [sums[0]; 4]);
}

/// With its inner loop, the host shares this among threads however short it is.
#[accrt::offload]
fn sum_rows(values: &[f64], width: usize) -> f64 {
    let mut sum = 0.0;
    #[acc(parallel loop reduction(+: sum))]
    for row in 0..values.len() / width {
        for column in 0..width {
            sum += values[row * width + column];
        }
    }
    sum
}

#[test]
fn a_float_sum_has_the_same_bits_on_any_number_of_threads() {
    let values = noise(140_000);
    let sums = [1, 2, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| [add_to(&mut 0.0, &values), sum_rows(&values, 50)].map(f64::to_bits))
    });
    assert_eq!(sums, [sums[0]; 3]);
}

#[test]
#[accrt::offload]
fn a_float_sum_is_more_accurate_than_one_in_sequence() {
    const LEN: usize = 100_000;
    let mut sum = 0.0_f32;
    #[acc(parallel loop reduction(+: sum))]
    for _ in 0..LEN {
        sum += 0.1;
    }
    let error = |sum: f32| (f64::from(sum) / (f64::from(0.1_f32) * LEN as f64) - 1.0).abs();
    assert!(error(sum) < 2e-6, "{sum}");
    assert!(error(std::iter::repeat_n(0.1_f32, LEN).sum()) > 1e-4);
}
