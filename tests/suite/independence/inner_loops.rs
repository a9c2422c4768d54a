//! The iterations of an inner loop must be independent too, unless it is `auto`.

use super::{dry_runs, permutation};
use crate::oracle::{panic_of, ramp};

#[accrt::offload]
fn shifted(a: &mut [i64], count: usize, from: usize) {
    #[acc(parallel loop gang)]
    for row in a.chunks_exact_mut(8) {
        assert!(count <= row.len());
        #[acc(loop vector)]
        for i in 0..count {
            row[i] = row[i + from];
        }
    }
}

#[accrt::offload]
fn shuffled(a: &mut [i64], target: &[usize]) {
    #[acc(parallel loop gang)]
    for j in 0..3 {
        let mut row = [0; 8];
        #[acc(loop vector)]
        for i in 0..8 {
            row[target[i]] = a[j * 8 + i];
        }
        #[acc(loop vector)]
        for i in 0..8 {
            a[j * 8 + i] = row[i];
        }
    }
}

#[accrt::offload]
fn running_rows(a: &mut [i64]) {
    #[acc(parallel loop gang)]
    for j in 0..2 {
        #[acc(loop auto)]
        for i in 1..70 {
            a[j * 70 + i] += a[j * 70 + i - 1];
        }
    }
}

#[accrt::offload]
fn tried(a: &mut [i64], target: &[usize]) {
    #[acc(parallel loop auto)]
    for i in 0..target.len() {
        a[target[i]] = a[target[i]] * 2 + i as i64;
    }
}

#[test]
fn lanes_are_compared_within_one_run_of_their_loop() {
    let mut a = ramp(24);
    assert_eq!(dry_runs(|| shifted(&mut a, 4, 4)), 0);
    assert_eq!(a[8..16], [13, 14, 15, 16, 13, 14, 15, 16]);
    let message = assert_refused!("inner loop", shifted(24, 4, 3));
    assert!(message.contains("(i = 3) writes") && message.contains("(i = 0)"), "{message}");
}

#[test]
fn lanes_may_scatter_into_their_iterations_array_without_meeting() {
    let mut a = ramp(24);
    shuffled(&mut a, &permutation(8));
    assert_eq!(a[16..], [20, 19, 18, 17, 24, 23, 22, 21]);
    assert!(panic_of(|| shuffled(&mut a, &[0, 1, 2, 3, 4, 5, 6, 2])).contains("`row`"));
}

#[test]
fn an_auto_inner_loop_with_a_dependence_runs_in_order() {
    let mut a = vec![1; 140];
    running_rows(&mut a);
    assert_eq!(a, [ramp(70), ramp(70)].concat());
}

#[test]
fn an_auto_loop_that_collides_runs_in_order() {
    let target: Vec<_> = (0..100).map(|at| at % 4).collect();
    let (mut found, mut expected) = (ramp(4), ramp(4));
    tried(&mut found, &target);
    target.iter().zip(0..).for_each(|(at, i)| expected[*at] = expected[*at] * 2 + i);
    assert_eq!(found, expected);
}
