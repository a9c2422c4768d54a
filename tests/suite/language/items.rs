//! A body's own `const`, `use` and `type` items mean what they do in plain Rust.
#![allow(non_upper_case_globals)]

const WEIGHTS: [i64; 3] = [10, 20, 30];
const STEP: i64 = 100;
const k_B: i64 = 1000;
static TABLE: [i64; 40] = [7; 40];

const SLOT: usize = 0;

#[allow(dead_code, reason = "a clause names it")]
const fn slot() -> usize {
    0
}

#[derive(Clone, Copy, accrt::Value)]
enum Wall {
    None,
    Hard,
}

/// As a logger's macro would be, it is handed names and binds none.
macro_rules! note {
    ($($name:ident),*) => {};
}

use note as info;

mod gauss {
    pub const WEIGHTS: [i64; 3] = [1, 2, 3];
    pub const k_B: i64 = 5;
    pub const SLOT: usize = 1;
    pub const pair: (i64, i64) = (3, 4);

    pub const fn slot() -> usize {
        2
    }
    pub static TABLE: [i64; 40] = [9; 40];
}

mod simpson {
    pub const WEIGHTS: [i64; 3] = [4, 5, 6];
}

mod out {
    pub const OFFSET: i64 = 8;
}

struct Rule<const ORDER: i64>;

impl<const ORDER: i64> Rule<ORDER> {
    const NODES: [i64; 3] = [ORDER, 2 * ORDER, 3 * ORDER];
}

type Chosen = Rule<1>;

twins! {
    fn constants() -> [[i64; 4]; 3] {
        let mut out = [[0; 4]; 3];
        #[acc(parallel loop)]
        for i in 0..3 {
            out[i][0] = WEIGHTS[i] + k_B;
            {
                out[i][1] = WEIGHTS[i] + k_B;
                const WEIGHTS: [i64; 3] = [-1, -2, -3];
                const k_B: i64 = 2;
                if i > 0 {
                    const WEIGHTS: [i64; 3] = [k_B, 3 * k_B, STEP];
                    const OWN: [i64; 2] = [WEIGHTS[1], 1];
                    out[i][2] = WEIGHTS.iter().sum::<i64>() + OWN[i - 1];
                }
            }
            out[i][3] = WEIGHTS[2 - i];
        }
        out
    }

    fn imports() -> [[i64; 6]; 3] {
        let mut out = [[0; 6]; 3];
        #[acc(data copyin(TABLE))]
        #[acc(parallel loop)]
        for i in 0..3 {
            // A module does not hide a variable.
            use self::{gauss as rule, out};
            out[i][0] = rule::WEIGHTS[i] + TABLE[i] + out::OFFSET;
            {
                use rule::{TABLE, WEIGHTS, k_B};
                out[i][1] = WEIGHTS[i] + TABLE[i] * k_B;
            }
            {
                use simpson as rule;
                out[i][2] = rule::WEIGHTS[i];
            }
            {
                use gauss::*;
                out[i][3] = WEIGHTS[i] + TABLE[i] * k_B;
            }
            {
                use simpson::*;
                out[i][4] = WEIGHTS[i] + TABLE[i] * k_B;
            }
            out[i][5] = WEIGHTS[i];
        }
        out
    }

    fn types() -> [[i64; 3]; 3] {
        let mut out = [[0; 3]; 3];
        #[acc(parallel loop)]
        for i in 0..3 {
            out[i][0] = Chosen::NODES[i] + Rule::<STEP>::NODES[i];
            {
                type Chosen = Rule<5>;
                const STEP: i64 = 7;
                out[i][1] = Chosen::NODES[i];
                out[i][2] = Rule::<STEP>::NODES[i];
            }
        }
        out
    }

    fn beside_the_headers() -> ([i64; 3], [i64; 9]) {
        let (mut zipped, mut collapsed) = ([0; 3], [0; 9]);
        #[acc(parallel loop)]
        for (own, weight) in zipped.iter_mut().zip(WEIGHTS.iter()) {
            use gauss::WEIGHTS;
            *own = weight + WEIGHTS[1];
        }
        #[acc(parallel loop collapse(2))]
        for i in 0..3 {
            let row = STEP * i as i64;
            for j in 0..3 {
                const STEP: i64 = 3;
                collapsed[3 * i + j] = row + STEP * j as i64;
            }
        }
        (zipped, collapsed)
    }

    fn subscripts() -> [i64; 4] {
        let mut sums = [0; 4];
        #[acc(parallel loop reduction(+: sums[SLOT]))]
        for i in 0..4 {
            use gauss::*;
            sums[SLOT] += i * pair.1;
        }
        #[acc(parallel loop reduction(+: sums[slot()]))]
        for i in 0..5 {
            use gauss::slot;
            sums[slot()] += i;
        }
        #[acc(parallel loop reduction(+: sums[SLOT]))]
        for i in 0..6 {
            use std::f64::consts::*;
            sums[SLOT] += i * PI as i64;
        }
        sums
    }

    fn named_by_the_host(choice: Option<i64>) -> ([Option<i64>; 3], [i64; 3]) {
        let (mut options, mut out) = ([Some(1); 3], [0; 3]);
        match choice {
            None => {
                #[acc(parallel loop)]
                for i in 0..3 {
                    options[i] = None;
                }
            }
            Some(STEP) => {
                note!(WEIGHTS);
                #[acc(parallel loop)]
                for i in 0..3 {
                    use std::f64::consts::*;
                    out[i] = WEIGHTS.iter().sum::<i64>() * STEP + std::cmp::max(STEP, WEIGHTS[i] * E as i64);
                }
            }
            #[allow(non_snake_case)]
            Some(N) => {
                let Some(mut A) = Some(vec![N; 3]) else { unreachable!() };
                #[acc(data copy(A))]
                #[acc(parallel loop copy(A))]
                for i in 0..3 {
                    A[i] += N * i as i64;
                }
                out.copy_from_slice(&A);
            }
        }
        (options, out)
    }

    #[allow(non_snake_case)]
    fn in_capitals(values: Option<&mut [i64]>, at: usize) -> ([i64; 3], [i64; 2]) {
        let (Some(A), mut sums) = (values, [0; 2]) else { unreachable!() };
        info!(WEIGHTS);
        #[acc(parallel loop reduction(+: sums[at]))]
        for i in 0..3 {
            A[i] = WEIGHTS.into_iter().sum();
            sums[at] += *dbg!(&(A[i] + 1));
            if i > 0 {
                use std::f64::consts::*;
                A[i] += PI as i64;
                sums[at] += 10;
            }
        }
        ([A[0], A[1], A[2]], sums)
    }

    fn own_none(wall: Wall, values: &[i64]) -> [i64; 3] {
        let mut out = [0; 3];
        #[acc(parallel loop)]
        for i in 0..3 {
            use Wall::*;
            out[i] = match wall {
                None => -1,
                Hard => *values.get(i).expect("it is long enough"),
            };
        }
        out
    }

    fn variables_under_a_glob(scale: f64) -> (f64, f64) {
        let (mut sums, mut largest, at) = ([0.0; 2], 0.0_f64, 1);
        #[acc(parallel loop reduction(+: sums[at]) reduction(max: largest))]
        for i in 0..2 {
            use std::f64::consts::*;
            let turn = i as f64 * PI;
            if i > 0 {
                #[allow(unused_imports)]
                use std::mem::*;
                let swap = turn * scale;
                sums[at] += swap;
            }
            largest = largest.max(turn + E);
        }
        (sums[1], largest)
    }
}

#[test]
fn a_constant_hides_an_outer_one_throughout_its_block() {
    assert_agree!(constants());
}

#[test]
fn an_import_hides_an_outer_table() {
    assert_agree!(imports());
}

#[test]
fn a_table_is_found_through_the_bodys_own_types() {
    assert_agree!(types());
}

#[test]
fn items_do_not_reach_what_comes_before_the_body() {
    assert_agree!(beside_the_headers());
}

#[test]
fn a_glob_leaves_variables_alone() {
    assert_agree!(variables_under_a_glob(3.0));
}

#[test]
fn a_reduced_element_is_the_one_that_the_body_means() {
    assert_agree!(subscripts());
}

#[test]
fn a_constant_that_the_host_matched_or_handed_to_a_macro_is_still_one() {
    for choice in [None, Some(STEP), Some(3)] {
        assert_agree!(named_by_the_host(choice));
    }
}

#[test]
fn a_variant_may_be_called_none() {
    for wall in [Wall::None, Wall::Hard] {
        assert_agree!(own_none(wall, &[4, 5, 6]));
    }
}

#[test]
fn a_variable_in_capitals_is_one_variable_under_a_glob() {
    assert_agree!(in_capitals(Some(&mut [0; 3]), 1));
}
