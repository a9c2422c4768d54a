//! Using a few elements moves little more than those, and using them all takes few transfers.

use super::loops::{array_total, increment_array, increment_in_place, total};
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

#[test]
fn writing_an_element_of_an_array_moves_its_block() {
    let mut a = Array::zeros(LEN);
    increment_array(&mut a);
    for round in 1..=40 {
        moving(BLOCK, if round == 1 { BLOCK } else { 0 }, || {
            a[1000] += 1;
            assert_eq!(array_total(&a), LEN as i64 + round);
        });
    }
    moving(LEN as u64, LEN as u64 - BLOCK, || {
        (0..LEN).step_by(2).for_each(|at| a[at] = 0);
        assert_eq!(array_total(&a), LEN as i64 / 2);
    });
    assert_panics(&["the len is 65536 but the index is 65536"], || a[LEN] = 0);
}

#[test]
fn a_write_after_everything_was_read_still_reaches_the_device() {
    let mut a = Array::zeros(LEN);
    increment_array(&mut a);
    assert_eq!(a.iter().sum::<i64>(), LEN as i64);
    (a[0], a[LEN - 1]) = (11, 101);
    assert_eq!(moving(2 * BLOCK, 0, || array_total(&a)), LEN as i64 + 110);
}

#[test]
fn threads_may_read_elements_at_once() {
    let mut a = Array::from_iter(0..LEN as i64);
    increment_array(&mut a);
    let a = &a;
    std::thread::scope(|scope| {
        for first in 0..4 {
            scope.spawn(move || (first..LEN).step_by(509).for_each(|at| assert_eq!(a[at], at as i64 + 1)));
        }
    });
}

#[accrt::offload(callee)]
fn inject_and_step(values: &mut [i64]) {
    values[0] += 10;
    #[acc(call)]
    increment_in_place(values);
}

#[test]
#[accrt::offload]
fn writing_an_element_of_a_mapped_variable_moves_its_block() {
    let (mut a, before) = (vec![0_i64; LEN], accrt::stats());
    #[acc(data copy(a))]
    {
        for _ in 0..40 {
            #[acc(call)]
            increment_in_place(&mut a);
            a[1000] = a[1001] + 5;
            #[acc(call)]
            inject_and_step(&mut a[2000..]);
        }
        #[acc(call)]
        increment_in_place(&mut a);
        assert_moved(before, LEN as u64 + 80 * BLOCK, 80 * BLOCK);
        a[1] = total(&a);
        assert_eq!(total(&a), 2 * a[1] - 41);
    }
    assert_eq!([a[0], a[1000], a[2000], a[2001]], [41, 46, 481, 81]);
}

#[test]
#[accrt::offload]
fn asking_whether_a_variable_is_present_moves_nothing() {
    fn is_present(values: &[i64]) -> bool {
        values[0] == 1
    }
    let (mut a, before) = (vec![0_i64; 10], accrt::stats());
    #[acc(data copy(a))]
    {
        #[acc(call)]
        increment_in_place(&mut a);
        assert!(accrt::is_present(&a) && accrt::is_present(&a[2..]));
        assert_moved(before, 10, 0);
        assert!(is_present(&a));
    }
}

#[test]
#[accrt::offload]
fn elements_are_right_after_a_borrow_a_swap_and_a_move() {
    let (mut a, mut b) = (vec![0_i64; LEN], vec![100_i64; LEN]);
    #[acc(data copy(a, b))]
    {
        #[acc(call)]
        increment_in_place(&mut a);
        let borrowed = &mut a[3];
        a[0] += *borrowed;
        #[acc(call)]
        increment_in_place(&mut a);
        a[1] += 10;
        std::mem::swap(&mut a, &mut b);
        b[LEN - 1] += b[1];
        assert_eq!(total(&b), 2 * LEN as i64 + 23);
        b.resize(2 * LEN, 7);
        b[LEN] += b[0];
        assert!(accrt::is_present(&b));
        #[acc(call)]
        increment_in_place(&mut b);
    }
    assert_eq!([a[1], b[0], b[1], b[LEN - 1], b[LEN]], [100, 4, 13, 15, 11]);
}
