//! Reading a few elements fetches little more than those, and reading them all takes few transfers.

use super::loops::{increment_array, increment_in_place};
use super::observe::{assert_moved, assert_panics, moving};
use accrt::Array;

const LEN: usize = 1 << 16;
/// The elements in a block of 4 KiB.
const BLOCK: u64 = 512;

#[test]
fn an_element_or_a_range_of_an_array_fetches_its_blocks() {
    let mut a = Array::from_iter(0..LEN as i64);
    for round in 1..=2 {
        increment_array(&mut a);
        assert_eq!(moving(0, BLOCK, || (a[LEN - 1], a[LEN - 2])), (65_535 + round, 65_534 + round));
        assert_eq!(moving(0, 2 * BLOCK, || &a[511..=512]), [511 + round, 512 + round]);
    }
    let table = a.reshape([256, 256]);
    assert_eq!(moving(0, BLOCK, || table[[100, 1]]), 25_603);
    assert_eq!(moving(0, LEN as u64 - 4 * BLOCK, || table.to_vec()), Vec::from_iter(2..LEN as i64 + 2));
}

#[test]
fn going_through_an_array_soon_fetches_all_of_it() {
    let mut a = Array::zeros(LEN);
    increment_array(&mut a);
    let sum_of = |count: usize| (0..count).map(|at| a[at * BLOCK as usize]).sum::<i64>();
    assert_eq!(moving(0, LEN as u64, || sum_of(33)), 33);
    assert_eq!(moving(0, 0, || sum_of(128)), 128);
}

#[test]
fn a_subscript_out_of_range_panics_as_a_slices_does() {
    let a = Array::<i64>::zeros(4);
    assert_panics(&["the len is 4 but the index is 4"], || a[4]);
    assert_panics(&["range end index 5 out of range for slice of length 4"], || a[2..5].len());
}

#[test]
#[allow(clippy::needless_range_loop)]
#[accrt::offload]
fn an_element_of_a_mapped_variable_fetches_its_block() {
    let (mut a, before) = (Vec::from_iter(0..LEN as i64), accrt::stats());
    #[acc(data copy(a))]
    {
        let mut rounds = 0;
        while a[0] < 2 {
            #[acc(call)]
            increment_in_place(&mut a);
            rounds += 1;
            let last = a[a.len() - 1];
            assert_eq!((last, a[a[1] as usize + 1000]), (65_535 + rounds, 1001 + 2 * rounds));
            assert!((a[2000] - 2000).abs() == rounds);
        }
        assert_moved(before, LEN as u64, 2 * 4 * BLOCK);
        let (part, mut sum) = (3000..3002, 0);
        assert_eq!(a[part], [3002, 3003]);
        for at in 0..a.len() {
            sum += a[at] - at as i64;
        }
        assert_eq!(sum, 2 * LEN as i64);
    }
    assert_moved(before, LEN as u64, 4 * BLOCK + LEN as u64);
}

#[test]
#[accrt::offload]
fn panics_about_an_element_keep_their_words() {
    for (at, words) in [(0, "assertion failed: a[at] == 0"), (usize::MAX, "the len is 4 but the index is 18446")] {
        assert_panics(&[words], || {
            let mut a = vec![0_i64; 4];
            #[acc(data copy(a))]
            {
                #[acc(call)]
                increment_in_place(&mut a);
                assert!(a[at] == 0);
            }
        });
    }
}
