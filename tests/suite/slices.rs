//! A flat loop touches exactly its elements, whatever their size, number and alignment.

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
