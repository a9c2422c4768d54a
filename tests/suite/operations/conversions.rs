//! `try_from` and `try_into`, and what can be done with their `Result`s.

use crate::oracle::ramp;

twins! {
    fn narrowed(values: &[i64]) -> Vec<[i16; 5]> {
        let mut out = vec![[0; 5]; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            let inferred: i16 = values[i].try_into().unwrap_or(-1);
            let matched = if let Ok(small) = i8::try_from(values[i]) { small.into() } else { 999 };
            let byte = u8::try_from(values[i]);
            let tests = [byte.is_ok(), byte.is_err(), byte.is_ok_and(|byte| byte > 7)];
            let halved = byte.map(|byte| byte / 2).unwrap_or_else(|_| 200);
            let count = tests.iter().fold(0, |bits, test| 2 * bits + i16::from(*test));
            out[i] = [inferred, matched, count, halved.into(), byte.map_or(-5, i16::from)];
        }
        out
    }

    fn words(bytes: &[u8], width: usize) -> Vec<(u32, f32)> {
        let mut out = vec![(0, 0.0); bytes.len() / 4];
        #[acc(parallel loop)]
        for i in 0..out.len() {
            let word = u32::from_be_bytes(bytes[4 * i..][..width].try_into().unwrap());
            out[i] = (word, <[u8; 4]>::try_from(&bytes[4 * i..][..4]).map_or(0.0, f32::from_le_bytes));
        }
        out
    }
}

#[test]
fn results_can_be_matched_and_mapped() {
    assert_agree!(narrowed(&[0, 7, 8, -1, 127, 128, -129, 255, 256, 32768, i64::MIN]));
}

#[test]
fn a_slice_becomes_an_array_only_of_its_own_length() {
    let bytes: Vec<_> = ramp(40).iter().map(|at| (at * 37) as u8).collect();
    assert_agree!(words(&bytes, 4));
    assert_fail_alike!(words(&bytes, 3));
}
