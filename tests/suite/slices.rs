//! A flat loop touches exactly its elements, whatever their size, number and alignment.

use crate::oracle::noise;
use accrt::Value;
use std::fmt::Debug;
use std::ops::{BitXor, Range};

#[accrt::offload]
fn mix<T: Value + BitXor<Output = T>>(out: &mut [T], input: &[T], range: Range<usize>) {
    #[acc(parallel loop)]
    for i in range {
        out[i] = input[i] ^ input[i + 1];
    }
}

/// Inside a region a part of an array keeps its offset on the device, and so its misalignment.
#[accrt::offload]
fn mix_part<T: Value + BitXor<Output = T>>(out: &mut [T], input: &[T], offset: usize, range: Range<usize>) {
    #[acc(data copyin(input))]
    {
        mix(out, &input[offset..], range);
    }
}

fn check<T: Value + BitXor<Output = T> + PartialEq + Debug>(element: fn(u128) -> T) {
    const STRADDLING: [usize; 9] = [1, 31, 33, 255, 256, 257, 511, 1025, 4100];
    let input: Vec<_> = (1..4200_u128).map(|at| element(at.wrapping_mul(u128::MAX / 1021) >> 3)).collect();
    for (turn, len) in STRADDLING.into_iter().enumerate() {
        for (offset, start) in [(0, 0), (0, 1 + 5 * turn), (1 + 2 * turn, 32)] {
            let (range, mut found) = (start..start + len, vec![element(1); offset + start + len + 3]);
            let mut expected = found.clone();
            range.clone().for_each(|i| expected[offset + i] = input[offset + i] ^ input[offset + i + 1]);
            mix_part(&mut found[offset..], &input, offset, range);
            assert!(found == expected, "{len} elements from {start}, in a slice at {offset}");
        }
    }
}

#[test]
fn one_byte_elements_are_written_exactly() {
    check(|bits| bits as u8);
    check(|bits| bits % 3 == 1);
}

#[test]
fn wider_elements_are_written_exactly() {
    check(|bits| bits as i16);
    check(|bits| bits as u32);
    check(|bits| bits as i64);
    check(|bits| bits);
}

twins! {
    fn indexed_by_themselves(len: usize) -> (Vec<usize>, Vec<[usize; 4]>) {
        let (mut links, mut rows) = (Vec::from_iter((1..len).chain([0])), vec![[2, 0, 3, 1]; len]);
        let (chain, table) = (&mut links[..], &mut rows[..]);
        #[acc(serial)]
        {
            chain[chain[chain[0]]] += chain[chain[3]];
        }
        #[acc(parallel loop)]
        for i in 0..len {
            table[i][table[i][i % 4]] = i;
        }
        (links, rows)
    }

    fn mixed_widths(real: &[f64], start: i32, end: i32) -> (Vec<u8>, Vec<i16>, Vec<u128>, u32) {
        let (mut bytes, mut halves, mut wide) = (vec![9_u8; real.len()], vec![-1_i16; real.len()], vec![5; real.len()]);
        let mut count = 0;
        #[acc(parallel loop)]
        for i in start..end {
            let at = i as usize;
            bytes[at] = (real[at] * 300.0) as u8;
            halves[at] = i as i16;
            if real[at] > 0.0 {
                halves[at] ^= bytes[at] as i16;
            }
        }
        #[acc(parallel loop reduction(^: count))]
        for i in start as usize..end as usize {
            count ^= halves[i] as u32;
            if bytes[i] > 100 {
                bytes[i] = 1;
            }
        }
        #[acc(parallel loop)]
        for i in start as usize..end as usize {
            wide[i] <<= bytes[i];
        }
        (bytes, halves, wide, count)
    }
}

#[test]
fn one_loop_may_mix_elements_of_several_widths() {
    for (start, end) in [(0, 3000), (7, 2999), (64, 1100), (45, 46)] {
        assert_agree!(mixed_widths(&noise(3000), start, end));
    }
}

#[test]
fn a_slice_may_be_read_in_its_own_subscript() {
    assert_agree!(indexed_by_themselves(9));
}
