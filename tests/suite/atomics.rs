//! Atomic reads, writes, updates and captures. Each test's result is the same in any order.

use crate::oracle::{noise, ramp};

macro_rules! integer_updates {
    ($($name:ident: $ty:ty),*) => {
        twins! {$(
            fn $name(n: usize) -> Vec<$ty> {
                let mut cells: Vec<$ty> = vec![3, 3, 3, 100, 3, !0, 0, 0, 5, 120, 9];
                #[acc(parallel loop)]
                for i in 0..n {
                    let value = (i as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) as $ty;
                    #[acc(atomic)]
                    cells[0] = cells[0].wrapping_add(value);
                    #[acc(atomic)]
                    cells[1] = cells[1].wrapping_sub(value);
                    #[acc(atomic)]
                    cells[2] = cells[2].wrapping_mul(value | 1);
                    #[acc(atomic)]
                    cells[3] = cells[3].min(value);
                    #[acc(atomic update)]
                    cells[4] = value.max(cells[4]);
                    #[acc(atomic)]
                    cells[5] &= value | 0x55;
                    #[acc(atomic)]
                    cells[6] |= value & 0x55;
                    #[acc(atomic)]
                    cells[7] ^= value;
                    #[acc(atomic)]
                    cells[8] = 7 - cells[8];
                    if i < 3 {
                        #[acc(atomic)]
                        cells[9] /= 2;
                    }
                    #[acc(atomic write)]
                    cells[10] = 11;
                }
                cells
            }
        )*}

        #[test]
        fn integers_of_every_width_take_every_update() {
            $(assert_agree!($name(1001));)*
        }
    };
}

integer_updates!(on_u8: u8, on_i16: i16, on_i32: i32, on_u64: u64);

twins! {
    fn float_updates(values: &[f64], start: f64) -> (Vec<f64>, Vec<f32>) {
        let (mut wide, mut narrow) = (vec![start; 4], vec![start as f32; 2]);
        #[acc(parallel loop)]
        for i in 0..values.len() {
            #[acc(atomic)]
            wide[0] += (i % 5) as f64;
            #[acc(atomic)]
            wide[1] *= if i % 2 == 0 { 0.5 } else { -2.0 };
            #[acc(atomic)]
            wide[2] = wide[2].max(values[i]);
            #[acc(atomic)]
            wide[3] = wide[3].min(values[i]);
            #[acc(atomic)]
            narrow[0] -= (i % 5) as f32;
            #[acc(atomic)]
            narrow[1] = narrow[1].max(values[i] as f32);
        }
        (wide, narrow)
    }

    fn tiny_sums(n: usize, bins: usize) -> Vec<f32> {
        let mut sums = vec![0.0; bins];
        #[acc(parallel loop)]
        for i in 0..n {
            #[acc(atomic)]
            sums[i % 3] += f32::from_bits(i as u32 % 7);
        }
        sums.truncate(3);
        sums
    }

    fn tickets(n: usize) -> (Vec<u32>, Vec<u16>, u32) {
        let (mut before, mut after, mut next, mut small) = (vec![0; n], vec![0; n], 10_u32, vec![0_u16; 3]);
        #[acc(parallel loop)]
        for i in 0..n {
            let (old, new);
            #[acc(atomic capture)]
            {
                old = next;
                next += 2;
            }
            #[acc(atomic capture)]
            {
                small[1] += 1;
                new = small[1];
            }
            (before[i], after[i]) = (old, new);
        }
        before.sort_unstable();
        after.sort_unstable();
        (before, after, next)
    }

    fn exchanges(n: usize) -> Vec<f64> {
        let (mut seen, mut cell) = (vec![0.0; n], vec![-1.0]);
        #[acc(parallel loop)]
        for i in 0..n {
            let old;
            #[acc(atomic capture)]
            {
                old = cell[0];
                cell[0] = i as f64;
            }
            seen[i] = old;
        }
        seen.extend(cell);
        seen.sort_by(f64::total_cmp);
        seen
    }

    fn flags(n: usize) -> (Vec<bool>, Vec<bool>) {
        let (mut raised, mut seen) = (vec![false; 7], vec![false; n]);
        #[acc(parallel loop)]
        for i in 0..n {
            #[acc(atomic write)]
            raised[i % 3 * 2] = true;
            #[acc(atomic read)]
            let flag = raised[i % 3 * 2];
            seen[i] = flag;
        }
        (raised, seen)
    }

    fn histograms(values: &[i64], bins: usize) -> (Vec<i64>, Vec<u8>) {
        let (mut sums, mut most) = (vec![1_i64; bins], vec![0_u8; 5]);
        #[acc(parallel loop)]
        for i in 0..values.len() {
            #[acc(atomic)]
            sums[values[i] as usize % 300] = sums[values[i] as usize % 300].wrapping_add((values[i] - 2000) << 29);
            #[acc(atomic)]
            most[i % 5] = most[i % 5].max((i % 251) as u8);
        }
        (sums, most)
    }

    fn count_bytes(bytes: &[u8], bins: usize) -> Vec<u32> {
        let mut counts = vec![0_u32; bins];
        #[acc(parallel loop)]
        for i in 0..bytes.len() {
            #[acc(atomic)]
            counts[bytes[i] as usize] += 1;
        }
        counts
    }

    fn divide_by(divisor: i32) -> Vec<i32> {
        let mut cell = vec![1 << 20];
        #[acc(parallel loop)]
        for _ in 0..5 {
            #[acc(atomic)]
            cell[0] /= divisor;
        }
        cell
    }
}

#[test]
fn float_updates_treat_nan_as_rust_does() {
    let mut values = noise(100);
    values[40] = f64::NAN;
    [0.5, f64::NAN].into_iter().for_each(|start| assert_agree!(float_updates(&values, start)));
}

#[test]
fn a_float_sum_keeps_subnormals() {
    [3, 100_000].into_iter().for_each(|bins| assert_agree!(tiny_sums(500, bins)));
}

#[test]
fn captures_hand_out_each_value_once() {
    assert_agree!(tickets(5000));
    assert_agree!(exchanges(5000));
}

#[test]
fn a_read_sees_the_same_iterations_write() {
    assert_agree!(flags(100));
}

#[test]
fn histograms_are_right_with_few_bins_or_many() {
    for (len, bins) in [(10, 300), (9000, 300), (9000, 50_000)] {
        assert_agree!(histograms(&ramp(len), bins));
    }
    let bytes = Vec::from_iter((0..70_000).map(|at| (at * 7 % 253) as u8));
    assert_agree!(count_bytes(&bytes, 256));
    assert_fail_alike!(count_bytes(&bytes, 250));
}

#[test]
fn an_atomic_division_by_zero_panics() {
    assert_agree!(divide_by(2));
    assert_fail_alike!(divide_by(0));
}
