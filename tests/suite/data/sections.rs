//! Sections in several dimensions move only what they name, and never change a result.

use super::observe::{assert_panics, moving};
use crate::oracle::ramp;
use accrt::Array;

type Record = [[i64; 8]; 6];

fn records(count: usize) -> Vec<Record> {
    Vec::from_iter((0..count).map(|at| std::array::from_fn(|j| std::array::from_fn(|i| (48 * at + 8 * j + i) as i64))))
}

twins! {
    fn change_a_batch_of_one() -> Vec<i64> {
        let mut a = Array::from(ramp(36)).reshape([1, 6, 6]);
        acc!(enter data copyin(a[[.., 2..4, 2..4]]));
        #[acc(parallel loop collapse(2))]
        for j in 0..6 {
            for i in 2..4 {
                a[[0, j, i]] += 100;
            }
        }
        a.to_vec()
    }

    /// The loop changes `rows` of each record, whatever the clause names.
    fn change_records(count: usize, rows: std::ops::Range<usize>, is_mapped: bool) -> Vec<Record> {
        let mut a = records(count);
        #[acc(data copy(a[..][1..4]) if(is_mapped))]
        for _ in 0..1 + usize::from(is_mapped) {
            #[acc(parallel loop)]
            for at in 0..count {
                for j in rows.start..rows.end {
                    for i in 0..8 {
                        a[at][j][i] += a[at][j][7 - i] / 2;
                    }
                }
            }
        }
        a
    }

    fn change_box(reach: usize) -> (i64, Vec<i64>) {
        let mut a = Array::from(ramp(5 * 6 * 7)).reshape([5, 6, 7]);
        acc!(enter data copyin(a[[1..4, 2..4, 3..6]]));
        for end in [6, reach] {
            #[acc(parallel loop collapse(3))]
            for k in 1..4 {
                for j in 2..4 {
                    for i in 3..end {
                        a[[k, j, i]] *= -3;
                    }
                }
            }
        }
        acc!(exit data copyout(a[[1..4, 2..4, 3..6]]));
        a[[2, 2, 2]] = 5;
        let mut sum = 0;
        #[acc(parallel loop reduction(+: sum) if(reach != 6))]
        for value in a.iter() {
            sum += value;
        }
        (sum, a.to_vec())
    }
}

#[test]
fn half_of_each_record_moves() {
    moving(24 * 10, 24 * 10, || assert_agree!(change_records(10, 1..4, true)));
}

#[test]
fn a_box_moves_without_the_rest_of_its_planes() {
    moving(18, 18, || assert_agree!(change_box(6)));
}

#[test]
fn a_loop_may_reach_past_a_section() {
    assert_agree!(change_records(10, 0..2, true));
    assert_agree!(change_records(10, 3..5, true));
    assert_agree!(change_box(7));
    assert_agree!(change_a_batch_of_one());
}

#[test]
fn a_large_array_needs_no_clause_for_that() {
    for count in [1000, 60_000] {
        let found = moving(24 * count as u64, 24 * count as u64, || change_records(count, 3..6, false));
        assert!(found == change_records::plain(count, 3..6, false));
    }
}

#[test]
#[accrt::offload]
fn a_section_that_does_not_fit_is_refused() {
    let a = records(2);
    assert_panics(&["the section 0..9 of `a`", "the len is 8"], || acc!(update device(a[[.., .., 0..9]]) if_present));
    assert_panics(&["has 4 dimensions, and the array has 3"], || acc!(update device(a[..][..][..][..]) if_present));
}
