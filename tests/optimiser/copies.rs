//! Copies that become trades of memory.

use crate::{contents, fields, with};
use accrt::{Array, Pass};

const STEPS: u64 = 12;

twins! {
    fn average(from: &Array<f64>, to: &mut Array<f64>, n: usize, margin: usize) {
        #[acc(parallel loop collapse(2))]
        for j in margin..n - margin {
            for i in margin..n - margin {
                to[j * n + i] = 0.5 * (from[j * n + i] + from[(n - 1 - i) * n + j]) + 1.0;
            }
        }
    }

    fn copy(from: &Array<f64>, to: &mut Array<f64>, n: usize, margin: usize) {
        #[acc(parallel loop collapse(2))]
        for j in margin..n - margin {
            for i in margin..n - margin {
                to[j * n + i] = from[j * n + i];
            }
        }
    }
}

type Loop = fn(&Array<f64>, &mut Array<f64>, usize, usize);

/// Gives the kernels that `program` runs, after checking it against the plain loops.
fn launches_of<const N: usize>(program: impl Fn(Loop, Loop, &mut [Array<f64>; N])) -> u64 {
    let (mut found, mut expected) = (fields(N_SIDE * N_SIDE), fields(N_SIDE * N_SIDE));
    program(average::plain, copy::plain, &mut expected);
    let stats = with(&[Pass::Copies], || program(average, copy, &mut found));
    crate::oracle::assert_identical(contents(found), contents(expected));
    stats.launches
}

const N_SIDE: usize = 37;

fn iterate(computed: usize, copied: usize) -> u64 {
    launches_of(|average, copy, [phi, next]| {
        for _ in 0..STEPS {
            average(phi, next, N_SIDE, computed);
            copy(next, phi, N_SIDE, copied);
        }
    })
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn whole_copies_vanish_but_for_the_first_few_and_the_last() {
    assert!(iterate(0, 0) <= STEPS + 3);
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn each_array_keeps_its_border() {
    for (computed, copied) in [(1, 1), (3, 3), (0, 2)] {
        assert!(iterate(computed, copied) >= STEPS);
    }
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_source_that_is_only_partly_overwritten_is_copied() {
    assert_eq!(iterate(2, 0), 2 * STEPS);
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn three_levels_rotate() {
    let launches = launches_of(|average, copy, [old, now, new]| {
        for _ in 0..STEPS {
            average(old, new, N_SIDE, 0);
            copy(now, old, N_SIDE, 0);
            copy(new, now, N_SIDE, 0);
        }
    });
    assert!(launches <= STEPS + 6, "{launches}");
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_target_may_be_dropped_while_earlier_loops_wait() {
    let (mut found, mut expected) = (fields::<2>(N_SIDE * N_SIDE), fields::<2>(N_SIDE * N_SIDE));
    let program = |average: Loop, copy: Loop, [phi, next]: &mut [Array<f64>; 2]| {
        for _ in 0..STEPS {
            let mut snapshot = Array::zeros(N_SIDE * N_SIDE);
            copy(phi, &mut snapshot, N_SIDE, 0);
            average(&snapshot, next, N_SIDE, 0);
            copy(next, &mut snapshot, N_SIDE, 0);
            average(&snapshot, phi, N_SIDE, 0);
            drop(snapshot);
            average(phi, next, N_SIDE, 0);
        }
    };
    program(average::plain, copy::plain, &mut expected);
    with(&[Pass::Copies, Pass::Replay], || program(average, copy, &mut found));
    crate::oracle::assert_identical(contents(found), contents(expected));
}
