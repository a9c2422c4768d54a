//! Random loops, swaps and host code, over mapped variables and `Array`s, with a random amount of device memory.

use crate::oracle::ramp;
use crate::with_room;
use accrt::Array;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::mem::swap;

const LEN: usize = 1500;

twins! {
    fn run(steps: &[(u8, usize, usize)]) -> (Vec<i64>, [Vec<i64>; 4]) {
        let (mut a, mut b, mut seen) = (ramp(LEN), vec![0_i64; LEN], Vec::new());
        let (mut c, mut d) = (Array::from(ramp(LEN)), Array::<i64>::zeros(LEN));
        #[acc(data copy(a) create(b[..100]))]
        for &(kind, at, other) in steps {
            let (start, end) = (at.min(other), at.max(other));
            match kind {
                0 => {
                    #[acc(parallel loop)]
                    for i in start..end {
                        b[i] = (a[i] + 3 * a[i + 1]) % 1009;
                    }
                }
                1 => {
                    #[acc(parallel loop)]
                    for i in start..end {
                        d[i] = (d[i] + c[i] + b[i]) % 1009;
                    }
                }
                2 => {
                    #[acc(parallel loop)]
                    for i in (start..end).rev() {
                        a[i] = d[LEN - 1 - i];
                    }
                }
                3 => {
                    let mut sum = 0;
                    #[acc(parallel loop reduction(+: sum))]
                    for i in start..end {
                        sum += c[i];
                    }
                    seen.push(sum);
                }
                4 => swap(&mut a, &mut b),
                5 => swap(&mut c, &mut d),
                6 => {
                    let value = a[at];
                    seen.extend([value, d[other]]);
                }
                7 => b[at] = 5,
                8 => d[at] = 6,
                9 => a.rotate_left(at),
                10 => {
                    acc!(update device(b[..end.min(100)], c));
                }
                _ => {
                    acc!(update self(a, d));
                }
            }
        }
        (seen, [a, b, c.to_vec(), d.to_vec()])
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_amount_of_memory_changes_no_value(
        room in 200..4 * LEN,
        steps in prop::collection::vec((prop_oneof![0..4_u8, 0..12_u8], 0..LEN, 0..LEN), 0..30),
    ) {
        with_room(room, || assert_agree!(run(&steps)));
    }
}
