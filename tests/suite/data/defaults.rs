//! `default(present)` refuses an array that nothing has mapped. `tests/ui` has the refusals of `default(none)`.

use super::observe::{assert_panics, moving};
use accrt::Array;

const WEIGHTS: [i64; 2] = [1, 10];

#[accrt::offload]
fn weigh(values: &[i64], offsets: &Array<i64>, len: usize, enabled: bool) -> i64 {
    let mut sum = 0;
    #[acc(parallel loop default(present) reduction(+: sum) if(enabled))]
    for i in 0..len {
        sum += values[i] * WEIGHTS[i % 2] + offsets[i] + len as i64;
    }
    sum
}

#[test]
#[accrt::offload]
fn default_present_asks_only_plain_arrays_to_be_mapped() {
    let (a, offsets) = (vec![1_i64; 4], Array::zeros(4));
    assert_panics(&["`values` at", file!(), "is not present"], || weigh(&a, &offsets, 4, true));
    assert_eq!(weigh(&a, &offsets, 4, false), 38);
    #[acc(data copyin(a[..2]))]
    {
        assert_eq!(weigh(&a, &offsets, 2, true), 15);
    }
}

#[test]
#[accrt::offload]
fn a_region_hands_its_default_to_the_loops_inside() {
    let (mut a, b) = (vec![0_i64; 4], vec![1_i64; 4]);
    assert_panics(&["`b` at", "is not present", "`a` at"], || {
        #[acc(data default(present) copy(a))]
        #[acc(parallel loop)]
        for i in 0..4 {
            a[i] = b[i];
        }
    });
    assert_eq!(a, [0; 4]);
}

#[test]
#[accrt::offload]
fn default_none_accepts_every_kind_of_clause_and_asks_nothing_of_numbers() {
    let (mut out, input, table) = (vec![0_i64; 4], vec![2_i64; 4], Array::from(vec![3_i64; 4]));
    let (mut bins, mut scratch, scale) = ([0_i64; 2], [0_i64; 2], 2);
    acc!(declare copyin(table));
    moving(4 + 2, 4 + 2, || {
        #[acc(data copyin(input))]
        #[acc(parallel loop default(none) copyout(out) reduction(+: bins) private(scratch))]
        for i in 0..4 {
            scratch[i % 2] = input[i] * scale;
            out[i] = scratch[i % 2] + table[i] + WEIGHTS[0];
            bins[i % 2] += 1;
        }
    });
    assert_eq!((out, bins), (vec![8; 4], [2, 2]));
}
