//! Runs the loops that `generator/` wrote, and compares their results and panics with plain Rust's.

#[path = "../suite/oracle/outcome.rs"]
mod outcome;
// A few programs need not use all of it.
#[allow(dead_code)]
mod support;

#[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all)]
mod programs {
    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}

use outcome::outcome;
use std::collections::BTreeMap;
use support::{Output, Row, record};

type Program = fn(&[Row], &[i32], f32, &mut [Output]);

const ROWS: u64 = 64;
const TABLE: [i32; 10] = [3, -1, 4, 1, -5, 9, i32::MAX, 6, i32::MIN, 0];
/// For each program. Each costs a launch.
const MOST_PANICS: usize = 6;

/// An accelerator adds a line to a panic's message, to say where the loop is.
fn run(program: Program, rows: &[Row]) -> Result<Vec<Output>, String> {
    let mut out = Vec::from_iter((0..rows.len() as u64).map(|at| Output { digests: [0; _], record: record(at / 2) }));
    outcome(|| program(rows, &TABLE, 0.3, &mut out)).map_err(|message| message.lines().take(1).collect::<String>())?;
    Ok(out)
}

/// The rows that a program gets through together, and some lists of rows that end in different panics.
fn trials(plain: Program) -> (Vec<Row>, Vec<Vec<Row>>) {
    let (mut passing, mut failing) = (Vec::new(), BTreeMap::new());
    for row in (0..ROWS).map(Row::numbered) {
        passing.push(row);
        if let Err(message) = run(plain, &passing) {
            failing.entry(message.replace(char::is_numeric, "")).or_insert_with(|| passing.clone());
            passing.pop();
        }
    }
    (passing, failing.into_values().take(MOST_PANICS).collect())
}

fn compare(offloaded: Program, plain: Program) {
    const WHERE: &str = concat!("the program is in ", env!("OUT_DIR"), "/programs.rs");
    let (passing, failing) = trials(plain);
    // Of several panics, the first must win.
    let every_row = Vec::from_iter((0..ROWS).map(Row::numbered));
    for rows in [passing, every_row].into_iter().chain(failing) {
        let (found, expected) = (run(offloaded, &rows), run(plain, &rows));
        assert_eq!(found.as_ref().err(), expected.as_ref().err(), "the panics differ; {WHERE}");
        for (i, outputs) in found.iter().flatten().zip(expected.iter().flatten()).enumerate() {
            // The text tells any two floats apart unless both are NaN.
            let [found, expected] = <[_; 2]>::from(outputs).map(|output| format!("{output:x?}"));
            assert_eq!(found, expected, "`out[{i}]` differs, for {:?}; {WHERE}", rows[i]);
        }
    }
}

#[test]
fn the_programs_reach_both_their_ends_and_their_panics() {
    let count = |(passing, failing): (Vec<_>, Vec<_>)| (passing.len(), failing.len());
    let (ends, panics): (Vec<_>, Vec<_>) = programs::PLAIN.iter().copied().map(trials).map(count).unzip();
    let [ends, panics] = [ends, panics].map(|counts| counts.iter().sum::<usize>());
    // A few seeds, as when one is being looked into, prove nothing.
    let is_sample = programs::PLAIN.len() >= 16;
    assert!(
        !is_sample || (panics > 0 && 3 * ends > programs::PLAIN.len() * ROWS as usize),
        "{ends} ends, {panics} panics"
    );
}
