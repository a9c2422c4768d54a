//! Memory that is traded, or launches that wait, while something else has a use for the same arrays.

use crate::{contents, fields, oracle, with};
use accrt::{Array, Pass};
use std::mem::swap;
use std::thread;

const STEPS: usize = 14;
const N: usize = 150;

twins! {
    fn smooth(from: &Array<f64>, to: &mut Array<f64>) {
        #[acc(parallel loop)]
        for i in 1..from.len() - 1 {
            to[i] = 0.5 * from[i - 1] + 0.4 * from[i + 1];
        }
    }

    fn copy_interior(from: &Array<f64>, to: &mut Array<f64>) {
        #[acc(parallel loop)]
        for i in 1..from.len() - 1 {
            to[i] = from[i];
        }
    }

    fn blend(first: &Array<f64>, second: &Array<f64>, to: &mut Array<f64>) {
        #[acc(parallel loop)]
        for i in 1..to.len() - 1 {
            to[i] = 0.5 * (first[i - 1] + second[i + 1]);
        }
    }

    fn add_up(rows: &[Array<f64>], total: &mut Array<f64>) {
        #[acc(parallel loop)]
        for i in 0..total.len() {
            for row in rows {
                total[i] += row[i];
            }
        }
    }

    fn in_sections(split: usize) -> [Vec<f64>; 2] {
        let [mut u, mut v] = contents(fields(N));
        #[acc(data copy(u[..split], v[..split]))]
        for step in 0..2 * STEPS {
            let end = if step < STEPS { split } else { N };
            #[acc(parallel loop)]
            for i in 1..end - 1 {
                v[i] = 0.5 * u[i - 1] + 0.4 * u[i + 1];
            }
            #[acc(parallel loop)]
            for i in 1..end - 1 {
                u[i] = v[i];
            }
        }
        [u, v]
    }

    fn growing() -> [Vec<f64>; 2] {
        let [mut u, mut v] = contents(fields(N));
        #[acc(data copy(u, v))]
        for step in 1..=2 * STEPS {
            #[acc(parallel loop)]
            for i in 1..u.len() - 1 {
                v[i] = 0.5 * u[i - 1] + 0.4 * u[i + 1];
            }
            swap(&mut u, &mut v);
            if step == STEPS {
                u.resize(2 * N, 1.0);
                v.resize(2 * N, 2.0);
            }
        }
        [u, v]
    }
}

struct Loops {
    smooth: fn(&Array<f64>, &mut Array<f64>),
    copy_interior: fn(&Array<f64>, &mut Array<f64>),
    blend: fn(&Array<f64>, &Array<f64>, &mut Array<f64>),
    add_up: fn(&[Array<f64>], &mut Array<f64>),
}

impl Loops {
    fn relax(&self, [u, next]: &mut [Array<f64>; 2]) {
        for _ in 0..STEPS {
            (self.smooth)(u, next);
            (self.copy_interior)(next, u);
        }
    }
}

/// Under copy removal, and then under blocking.
fn assert_agrees<T: std::fmt::Debug>(program: impl Fn(&Loops) -> T) {
    let expected = program(&Loops {
        smooth: smooth::plain,
        copy_interior: copy_interior::plain,
        blend: blend::plain,
        add_up: add_up::plain,
    });
    let run = || oracle::assert_identical(&program(&Loops { smooth, copy_interior, blend, add_up }), &expected);
    with(&[Pass::Copies, Pass::Fusion, Pass::Replay], run);
    assert!(with(Pass::ALL, run).blocked > 0);
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_table_of_rows_sees_them_where_they_are_now() {
    assert_agrees(|loops| {
        let (mut rows, mut total) = (fields(N), Array::zeros(N));
        for _ in 0..3 {
            loops.relax(&mut rows);
            (loops.add_up)(&rows, &mut total);
        }
        (contents(rows), total.to_vec())
    });
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn an_array_may_come_under_two_names_and_then_under_one() {
    assert_agrees(|loops| {
        let [mut u, mut v, other] = fields(N);
        for step in 0..3 * STEPS {
            (loops.blend)(&u, if step / STEPS == 1 { &other } else { &u }, &mut v);
            swap(&mut u, &mut v);
        }
        contents([u, v, other])
    });
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn threads_may_share_an_input_and_hand_on_their_arrays() {
    assert_agrees(|loops| {
        let mut shared = fields(N);
        loops.relax(&mut shared);
        let work = |rounds| {
            let mut own = fields(N);
            for _ in 0..rounds {
                (loops.copy_interior)(&shared[0], &mut own[0]);
                loops.relax(&mut own);
            }
            (shared[1].to_vec(), own)
        };
        let results = thread::scope(|scope| {
            [1, 2, 3].map(|rounds| scope.spawn(move || work(rounds))).map(|worker| worker.join().unwrap())
        });
        results.map(|(seen, mut arrays)| {
            loops.relax(&mut arrays);
            (seen, contents(arrays))
        })
    });
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_panic_on_the_host_loses_no_step() {
    assert_agrees(|loops| {
        let mut arrays = fields(N);
        oracle::panic_of(|| {
            loops.relax(&mut arrays);
            let [mut scratch] = fields(N);
            (loops.smooth)(&arrays[0], &mut scratch);
            (loops.copy_interior)(&scratch, &mut arrays[1]);
            panic!("the step failed")
        });
        contents(arrays)
    });
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn arrays_may_outgrow_their_device_memory_between_steps() {
    let stats = with(Pass::ALL, || {
        assert_agree!(in_sections(N / 3));
        assert_agree!(growing());
    });
    assert!(stats.blocked > 0);
}
