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

    fn jacobi(n: usize) -> (Vec<f32>, Vec<f32>, Vec<f32>) {
        let (mut a, mut next, mut errors) = (vec![0.0_f32; n * n], vec![7.0; n * n], Vec::new());
        a[..n].fill(1.0);
        #[acc(data copy(a) create(next))]
        while errors.len() < STEPS as usize {
            let mut error = 0.0_f32;
            #[acc(parallel loop collapse(2) reduction(max: error))]
            for j in 1..n - 1 {
                for i in 1..n - 1 {
                    let at = j * n + i;
                    next[at] = 0.25 * (a[at - 1] + a[at + 1] + a[at - n] + a[at + n]);
                    error = error.max((next[at] - a[at]).abs());
                }
            }
            #[acc(parallel loop)]
            for j in 1..n - 1 {
                for i in 1..n - 1 {
                    a[j * n + i] = next[j * n + i];
                }
            }
            errors.push(error);
        }
        (a, next, errors)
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

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_solver_may_test_for_convergence_in_each_step() {
    assert_eq!(with(Pass::ALL, || assert_agree!(jacobi(N_SIDE))).launches, 2 * STEPS);
}
