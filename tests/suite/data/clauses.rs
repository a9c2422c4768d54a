//! What each clause moves, and that none changes a result.

use super::loops::total;
use super::observe::{assert_panics, moving};
use std::ops::Range;

/// Defines a function that twice adds one to `a[range]`, in a region with this clause on `a[section]`.
macro_rules! under_clause {
    ($name:ident, $clause:ident) => {
        #[accrt::offload]
        fn $name(a: &mut [i64], section: Range<usize>, range: Range<usize>) {
            #[acc(data $clause(a[section.start..section.end]))]
            for _ in 0..2 {
                #[acc(parallel loop)]
                for i in range.clone() {
                    a[i] += 1;
                }
            }
        }
    };
}

under_clause!(with_copy, copy);
under_clause!(with_copyin, copyin);
under_clause!(with_copyout, copyout);
under_clause!(with_create, create);

type Program = fn(&mut [i64], Range<usize>, Range<usize>);

const CLAUSES: [Program; 4] = [with_copy, with_copyin, with_copyout, with_create];

fn incremented_twice(range: Range<usize>) -> Vec<i64> {
    (0..1000).map(|at| if range.contains(&at) { 7 } else { 5 }).collect()
}

#[test]
fn the_wrong_clause_still_moves_what_loops_need_once() {
    for run in CLAUSES {
        let mut a = vec![5; 1000];
        moving(1000, 1000, || run(&mut a, 0..1000, 0..1000));
        assert_eq!(a, [7; 1000]);
    }
}

#[test]
fn only_copy_and_copyin_upload_what_no_loop_touches() {
    for (run, up) in CLAUSES.into_iter().zip([400, 400, 10, 10]) {
        let mut a = vec![5; 1000];
        moving(up, 10, || run(&mut a, 100..500, 200..210));
        assert_eq!(a, incremented_twice(200..210));
    }
}

#[test]
fn a_loop_may_reach_past_its_section() {
    for run in CLAUSES {
        for range in [0..1000, 0..10, 990..1000, 450..700, 3..401] {
            let mut a = vec![5; 1000];
            run(&mut a, 400..500, range.clone());
            assert_eq!(a, incremented_twice(range));
        }
    }
}

#[test]
fn a_section_past_the_end_is_refused() {
    assert_panics(&["section 2..5 of `a`", "the len is 4"], || with_copy(&mut [0; 4], 2..5, 0..1));
}

#[test]
fn the_interior_of_one_element_is_an_empty_section() {
    let mut a = [5];
    let interior = 1..a.len() - 1;
    moving(0, 0, || with_copy(&mut a, interior.clone(), interior));
    assert_eq!(a, [5]);
}

#[test]
#[accrt::offload]
fn sections_take_every_form_of_range() {
    let (a, b, c, d) = ([1_i64; 10], [1_i64; 10], [1_i64; 10], [1_i64; 10]);
    moving(10 + 3 + 2 + 4, 0, || {
        #[acc(data copyin(a[..], b[..3], c[8..], d[1..=4]))]
        {
            assert_eq!(total(&d[1..5]), 4);
        }
    });
}

#[test]
#[accrt::offload]
fn output_that_is_overwritten_is_never_uploaded() {
    let (a, mut b) = (vec![1_i64; 100], vec![9_i64; 100]);
    moving(100, 100, || {
        #[acc(data copyin(a) copyout(b))]
        {
            #[acc(parallel loop)]
            for i in 0..a.len() {
                b[i] = a[i] + 1;
            }
        }
    });
    assert_eq!(b, [2; 100]);
}

#[test]
#[accrt::offload]
fn skipped_elements_keep_their_values() {
    let skip = [true, false, true, false];
    let (mut out, mut input) = (vec![9.0_f32; 6], vec![1.0_f32; 4]);
    #[acc(parallel loop copyin(skip, input) copyout(out[1..5]))]
    for i in 0..4 {
        if skip[i] {
            continue;
        }
        input[i] *= 2.0;
        out[i + 1] = input[i];
    }
    assert_eq!(out, [9.0, 9.0, 2.0, 9.0, 2.0, 9.0]);
    assert_eq!(input, [1.0, 2.0, 1.0, 2.0]);
}

#[test]
#[accrt::offload]
fn inner_clauses_on_a_mapped_variable_move_nothing() {
    let mut a = vec![0_i64; 100];
    moving(100, 100, || {
        #[acc(data copyin(a) copyout(a))]
        for _ in 0..3 {
            #[acc(data copy(a[10..20]))]
            #[acc(data present(a))]
            {
                #[acc(parallel loop copy(a))]
                for i in 0..a.len() {
                    a[i] += 1;
                }
            }
        }
    });
    assert_eq!(a, [3; 100]);
}

#[test]
#[accrt::offload]
fn a_region_has_the_value_of_its_code() {
    let a = vec![2_i64; 4];
    let sum = {
        #[acc(data copyin(a))]
        match a.len() {
            0 => -1,
            _ => total(&a),
        }
    };
    assert_eq!(sum, 8);
}
