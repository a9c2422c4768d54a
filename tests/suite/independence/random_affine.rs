//! Random loops against brute force: a race is never accepted, and what is accepted gives the plain loop's result.
//!
//! On a device with its own memory, the second also shows that the right ranges were transferred.

use crate::oracle::{outcome, ramp};
use proptest::prelude::*;
use std::cell::Cell;

const LEN: usize = 120;

/// The subscript `base + j * per_row + i * per_column + k * per_step`.
#[derive(Clone, Copy, Debug)]
struct Subscript {
    base: i32,
    per_row: i32,
    per_column: i32,
    per_step: i32,
}

#[derive(Clone, Copy, Debug)]
struct Loop {
    rows: i32,
    columns: (i32, i32, usize),
    inner: (i32, usize),
    /// The write happens where `j * guard.0 + i * guard.1 + k >= guard.2`, and `i != skipped`.
    guard: (i32, i32, i32),
    skipped: i32,
    reads: bool,
    write: Subscript,
    read: Subscript,
}

twins! {
    fn run(a: &mut [i64], input: &[i64], shape: Loop) {
        let Loop { rows, columns, inner, guard, skipped, reads, write, read } = shape;
        #[acc(parallel loop collapse(2))]
        for j in 0..rows {
            for i in (columns.0..columns.1).rev().step_by(columns.2) {
                if i == skipped {
                    continue;
                }
                for k in (0..inner.0).step_by(inner.1) {
                    let from = (read.base + j * read.per_row + i * read.per_column + k * read.per_step) as usize;
                    let to = (write.base + j * write.per_row + i * write.per_column + k * write.per_step) as usize;
                    if j * guard.0 + i * guard.1 + k >= guard.2 {
                        a[to] = if reads { a[from] + 1000 } else { -input[from] };
                    }
                }
            }
        }
    }
}

impl Loop {
    /// Each access in bounds, as its element, its iteration, and whether it writes.
    fn accesses(&self) -> Vec<(i32, [i32; 2], bool)> {
        let Loop { rows, columns, inner, guard, skipped, reads, write, read } = *self;
        let mut accesses = Vec::new();
        for j in 0..rows {
            for i in (columns.0..columns.1).rev().step_by(columns.2).filter(|i| *i != skipped) {
                for k in (0..inner.0).step_by(inner.1).filter(|k| j * guard.0 + i * guard.1 + k >= guard.2) {
                    let element = |at: Subscript| at.base + j * at.per_row + i * at.per_column + k * at.per_step;
                    accesses.push((element(write), [j, i], true));
                    accesses.extend(reads.then(|| (element(read), [j, i], false)));
                }
            }
        }
        accesses.retain(|access| (0..LEN as i32).contains(&access.0));
        accesses
    }

    fn races(&self) -> bool {
        let all = self.accesses();
        all.iter().any(|write| write.2 && all.iter().any(|other| other.0 == write.0 && other.1 != write.1))
    }
}

fn loops() -> impl Strategy<Value = Loop> {
    let subscript = || {
        (25..95, -16..=16, -4..=4, -2..=2).prop_map(|(base, per_row, per_column, per_step)| Subscript {
            base,
            per_row,
            per_column,
            per_step,
        })
    };
    let ranges = (1..4, (-3..2, 0..6, 1..3_usize), (1..4, 1..3_usize));
    let guards = ((-2..=2, -2..=2, prop_oneof![Just(-99), -3..4]), -6..12, any::<bool>());
    (ranges, guards, subscript(), subscript()).prop_map(
        |((rows, columns, inner), (guard, skipped, reads), write, read)| Loop {
            rows,
            columns,
            inner,
            guard,
            skipped,
            reads,
            write,
            read,
        },
    )
}

#[test]
fn verdicts_and_results_agree_with_brute_force() {
    let (accepted, refused) = (Cell::new(0), Cell::new(0));
    let check = |shape: Loop| {
        let (input, mut found, mut expected) = (ramp(LEN), ramp(LEN), ramp(LEN));
        let plain = outcome(|| run::plain(&mut expected, &input, shape));
        match outcome(|| run(&mut found, &input, shape)) {
            Err(message) if message.contains("independent") => {
                refused.set(refused.get() + 1);
                prop_assert_eq!(found, ramp(LEN));
                prop_assert!(shape.races() || plain.is_err(), "{}", message);
            }
            Err(message) => prop_assert_eq!(message.lines().next(), plain.as_ref().err().map(String::as_str)),
            Ok(()) => {
                accepted.set(accepted.get() + 1);
                prop_assert!(!shape.races() && plain.is_ok());
                prop_assert_eq!(found, expected);
            }
        }
        Ok(())
    };
    super::seeded_runner().run(&loops(), check).unwrap();
    assert!(accepted.get() > 300 && refused.get() > 100, "{accepted:?} accepted, {refused:?} refused");
}
