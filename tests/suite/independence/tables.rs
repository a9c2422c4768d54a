//! Loops that only a dry run can judge.

use super::permutation;
use crate::oracle::{noise, panic_of, ramp};

twins! {
    fn scatter(a: &mut [i64], target: &[usize]) {
        #[acc(parallel loop)]
        for i in 0..target.len() {
            a[target[i]] -= i as i64;
        }
    }

    fn scatter_and_count(target: &[usize]) -> (Vec<u32>, Vec<u32>) {
        let (mut moved, mut bins) = (vec![0_u32; target.len()], vec![0_u32; 4]);
        #[acc(parallel loop)]
        for i in 0..target.len() {
            moved[target[i]] = i as u32;
            #[acc(atomic)]
            bins[target[i] % 4] += 1;
        }
        (moved, bins)
    }

    fn wavefront(a: &mut [i64], n: usize, cells: &[[u16; 2]]) {
        #[acc(parallel loop)]
        for at in 0..cells.len() {
            let (j, i) = (cells[at][0] as usize, cells[at][1] as usize);
            a[j * n + i] += a[(j - 1) * n + i] * a[j * n + i - 1];
        }
    }

    fn linked_lists(a: &mut [i64], heads: &[i32], next: &[i32]) {
        #[acc(parallel loop)]
        for list in 0..heads.len() {
            let mut at = heads[list];
            while at >= 0 {
                a[at as usize] = list as i64;
                at = next[at as usize];
            }
        }
    }

    fn masked(a: &mut [i64], target: &[usize], weight: &[f64]) {
        #[acc(parallel loop)]
        for i in 0..target.len() {
            if weight[i] > 0.0 {
                a[target[i]] = -1;
            }
        }
    }

    fn behind_own_value(a: &mut [i64], target: &[usize]) {
        #[acc(parallel loop)]
        for i in 0..target.len() {
            if a[i] > 100 {
                continue;
            }
            for k in 0..2 {
                if a[i] % 2 == k {
                    break;
                }
                a[target[i] + k as usize] = -1;
            }
        }
    }

    fn binned(a: &mut [i64], position: &[f64], approximate: bool) {
        #[acc(parallel loop)]
        for i in 0..position.len() {
            if approximate {
                a[position[i].exp() as usize] += 1;
            } else {
                a[(position[i] * 10.0).floor() as usize] += 1;
            }
        }
    }

    fn chased(a: &mut [i64], chases: bool) {
        #[acc(parallel loop)]
        for i in 0..a.len() - 1 {
            if chases {
                let at = a[i] as usize;
                a[at] = 0;
            }
        }
    }
}

#[accrt::offload]
fn tally(a: &mut [i64], bins: &[usize], peeked: usize) {
    #[acc(parallel loop)]
    for i in 0..bins.len() {
        let weight = a[peeked];
        #[acc(atomic)]
        a[bins[i]] += weight;
    }
}

#[accrt::offload]
fn vouched(a: &mut [i64]) {
    #[acc(parallel loop unsafe(independent(a)))]
    for i in 0..4 {
        let at = a[i] as usize + 3;
        a[at] = -1;
    }
}

#[test]
fn a_scatter_needs_distinct_targets() {
    assert_accepted!(scatter(50, &permutation(50)));
    let message = assert_refused!(scatter(8, &[0, 5, 2, 5]));
    for part in ["(i = 1)", "(i = 3)", "`atomic`", "`reduction`", "`private`", "`unsafe(independent(a))`"] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_scatter_and_a_histogram_may_share_a_table() {
    assert_agree!(scatter_and_count(&permutation(50)));
}

#[test]
fn a_target_out_of_range_is_a_fault_and_not_a_race() {
    assert_fail_alike!(scatter(&mut ramp(4), &[0, 9, 9, 1]));
}

#[test]
fn a_wavefront_may_read_the_fronts_before_it() {
    assert_accepted!(wavefront(25, 5, &[[1, 3], [2, 2], [3, 1]]));
    let message = assert_refused!(wavefront(25, 5, &[[1, 3], [3, 2], [3, 1]]));
    assert!(message.contains("iteration (at = 2) writes"), "{message}");
}

#[test]
fn linked_lists_must_not_merge() {
    assert_accepted!(linked_lists(6, &[4, -1, 0], &[5, -1, 1, -1, 2, 3]));
    assert_refused!(linked_lists(6, &[4, -1, 0], &[5, -1, 1, 1, 2, 3]));
}

#[test]
fn floats_are_consulted_when_they_keep_iterations_apart() {
    assert_accepted!(masked(3, &[2, 2, 0], &[-1.0, 1.0, 1.0]));
    assert_refused!(masked(3, &[2, 2, 0], &[1.0, 1.0, 1.0]));
}

#[test]
fn a_verdict_outlives_floats_that_it_did_not_need() {
    let (target, mut weight) = (permutation(33), noise(33));
    assert_eq!(accepted!(masked(33, &target, &weight)), 1);
    weight.reverse();
    assert_eq!(accepted!(masked(33, &target, &weight)), 0);
}

#[test]
fn a_branch_on_written_data_counts_as_taken_both_ways() {
    assert_accepted!(behind_own_value(9, &[7, 3, 5]));
    assert_refused!("may write", behind_own_value(9, &[7, 3, 6]));
}

#[test]
fn an_address_may_come_from_exact_float_arithmetic_only() {
    assert_accepted!(binned(10, &[0.95, 0.11, 0.25], false));
    assert_refused!(binned(10, &[0.95, 0.11, 0.19], false));
    assert_refused!("`exp`", binned(10, &[0.1, 2.0], true));
}

#[test]
fn an_address_may_not_come_from_a_written_array() {
    assert_proved!(chased(9, false));
    assert_refused!("depends on `a`, which the loop writes", chased(9, true));
}

#[test]
fn atomics_collide_with_plain_accesses_only() {
    let mut a = ramp(3);
    tally(&mut a, &[0, 2, 2, 0, 2], 1);
    assert_eq!(a, [5, 2, 9]);
    assert!(panic_of(|| tally(&mut a, &[0, 2, 2, 0, 2], 2)).contains("are not independent"));
}

#[test]
fn an_array_that_is_vouched_for_is_not_checked() {
    let mut a = ramp(8);
    assert_eq!(super::dry_runs(|| vouched(&mut a)), 0);
    assert_eq!(a, [1, 2, 3, 4, -1, -1, -1, -1]);
}
