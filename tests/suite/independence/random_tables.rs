//! Random subscripts, bounds and jumps that come from tables, against brute force.
//!
//! The loop is a small interpreter, so one kernel serves every case.

use crate::oracle::{outcome, ramp};
use proptest::collection::vec;
use proptest::prelude::*;
use std::cell::Cell;

const LEN: usize = 200;
const TABLE: usize = 12;

#[derive(Clone, Debug)]
struct Case {
    rows: usize,
    starts: Vec<usize>,
    ends: Vec<usize>,
    table: Vec<i32>,
    weights: Vec<f32>,
    /// How the inner loop's range, the write's subscript and the read's are made, and which jump there is.
    modes: [u8; 4],
    stride: usize,
    modulus: usize,
}

#[accrt::routine]
fn subscript(mode: u8, j: usize, k: usize, table: &[i32], stride: usize, modulus: usize) -> usize {
    match mode {
        0 => j * stride + k,
        1 => table[k] as usize,
        2 => table[j] as usize + k,
        3 => j * stride + table[k] as usize % modulus,
        4 => (table[table[k] as usize % TABLE] - j as i32) as usize,
        5 => (j * stride + k) % (modulus * 9),
        6 => (j * stride) ^ k,
        _ => (table[j] as u8).wrapping_mul(stride as u8) as usize / 2,
    }
}

/// The row's range, as `start`, `end` and `step`. It is run downwards.
#[accrt::routine]
fn range(mode: u8, j: usize, starts: &[usize], ends: &[usize]) -> (usize, usize, usize) {
    match mode {
        0 => (0, 2, 1),
        1 => (starts[j], ends[j], 1),
        2 => (j % 2, ends[j] / 2, 2),
        _ => (j, j + 1, 1),
    }
}

twins! {
    fn run(a: &mut [i64], case: &Case) {
        let Case { rows, modes: [ranging, writing, reading, jumping], stride, modulus, .. } = *case;
        let (starts, ends, table, weights) = (&case.starts[..], &case.ends[..], &case.table[..], &case.weights[..]);
        #[acc(parallel loop)]
        for j in 0..rows {
            let (start, end, step) = range(ranging, j, starts, ends);
            for k in (start..end).rev().step_by(step) {
                if jumping == 1 && table[k] % 3 == 0 {
                    break;
                }
                if jumping == 2 && weights[k] < weights[j] {
                    continue;
                }
                let old = a[subscript(reading, j, k, table, stride, modulus)];
                if jumping == 3 && old % 4 == 0 {
                    break;
                }
                a[subscript(writing, j, k, table, stride, modulus)] = old + 1001;
            }
        }
    }
}

impl Case {
    /// Whether two rows meet, if no jump on the array's own values is taken.
    fn may_race(&self) -> bool {
        let [ranging, writing, reading, jumping] = self.modes;
        let mut accesses = Vec::new();
        for j in 0..self.rows {
            let (start, end, step) = range(ranging, j, &self.starts, &self.ends);
            let steps = (start..end).rev().step_by(step).take_while(|k| jumping != 1 || self.table[*k] % 3 != 0);
            let steps = steps.filter(|k| jumping != 2 || self.weights[*k] >= self.weights[j]);
            let uses = steps.flat_map(|k| [(k, reading, false), (k, writing, true)]);
            let element = |k, mode| subscript(mode, j, k, &self.table, self.stride, self.modulus);
            accesses.extend(uses.map(|(k, mode, writes)| (element(k, mode), j, writes)).take_while(|at| at.0 < LEN));
        }
        accesses.iter().any(|write| write.2 && accesses.iter().any(|other| other.0 == write.0 && other.1 != write.1))
    }
}

fn cases() -> impl Strategy<Value = Case> {
    let tables = (vec(0..TABLE, 5), vec(0..4_usize, 5), vec(0..LEN as i32 + 2, TABLE), vec(-1.0..1.0_f32, TABLE));
    (1..=5_usize, tables, (0..4_u8, 0..8_u8, 0..8_u8, 0..4_u8), 0..20_usize, 1..12_usize).prop_map(
        |(rows, (starts, lens, table, weights), modes, stride, modulus)| {
            let ends = starts.iter().zip(lens).map(|(start, len)| TABLE.min(start + len)).collect();
            Case { rows, starts, ends, table, weights, modes: modes.into(), stride, modulus }
        },
    )
}

#[test]
fn verdicts_and_results_agree_with_brute_force() {
    let (accepted, refused) = (Cell::new(0), Cell::new(0));
    let check = |case: Case| {
        let (mut found, mut expected) = (ramp(LEN), ramp(LEN));
        let plain = outcome(|| run::plain(&mut expected, &case));
        let result = outcome(|| run(&mut found, &case));
        let is_refused = result.as_ref().is_err_and(|message| message.contains("independent"));
        prop_assert_eq!(is_refused, case.may_race(), "{:?}", result);
        match result {
            Err(_) if is_refused => prop_assert_eq!(found, ramp(LEN)),
            Err(message) => prop_assert_eq!(message.lines().next(), plain.as_ref().err().map(String::as_str)),
            Ok(()) => prop_assert_eq!((Ok(()), found), (plain, expected)),
        }
        if is_refused { &refused } else { &accepted }.update(|count| count + 1);
        Ok(())
    };
    super::seeded_runner().run(&cases(), check).unwrap();
    assert!(accepted.get() > 300 && refused.get() > 100, "{accepted:?} accepted, {refused:?} refused");
}
