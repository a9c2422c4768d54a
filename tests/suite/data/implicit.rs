//! Plain variables that no clause names travel for one loop, over the range that it touches.

use super::loops::{increment, total};
use super::observe::{assert_panics, moving};

#[test]
fn an_input_only_goes_up() {
    assert_eq!(moving(100, 0, || total(&[3; 100])), 300);
}

#[test]
fn each_loop_makes_its_own_round_trip() {
    let mut a = [0; 100];
    moving(200, 200, || (0..2).for_each(|_| increment(&mut a)));
    assert_eq!(a, [2; 100]);
}

#[test]
#[accrt::offload]
fn only_the_footprint_moves() {
    let (a, mut b) = (Vec::from_iter(0..1000_i64), vec![-1; 1000]);
    moving(102, 100, || {
        #[acc(parallel loop)]
        for i in 500..600 {
            b[i] = a[i - 1] + a[i + 1];
        }
    });
    assert_eq!((b[499], b[500], b[599], b[600]), (-1, 1000, 1198, -1));
}

#[test]
#[accrt::offload]
fn a_strided_write_keeps_the_gaps() {
    let mut a = [7_i64; 6];
    moving(5, 5, || {
        #[acc(parallel loop)]
        for i in 0..3 {
            a[2 * i] = 0;
        }
    });
    assert_eq!(a, [0, 7, 0, 7, 0, 7]);
}

#[accrt::offload]
fn gather(source: &[i64], picks: &[usize]) -> Vec<i64> {
    let mut out = vec![0; picks.len()];
    #[acc(parallel loop)]
    for i in 0..picks.len() {
        out[i] = source[picks[i]];
    }
    out
}

#[test]
fn a_gather_uploads_its_whole_source() {
    assert_eq!(moving(4 + 2, 2, || gather(&[5, 6, 7, 8], &[3, 1])), [8, 6]);
}

#[test]
fn a_gather_out_of_bounds_panics_and_leaves_the_device_usable() {
    assert_panics(&["index out of bounds: the len is 4 but the index is 17"], || gather(&[1; 4], &[0, 17, 2]));
    assert_eq!(gather(&[5, 6], &[1]), [6]);
}

#[accrt::offload]
fn largest(values: &[f64], mut best: f64) -> f64 {
    #[acc(parallel loop copyin(values) reduction(max: best))]
    for i in 0..values.len() {
        best = best.max(values[i]);
    }
    best
}

#[test]
fn a_reduction_starts_from_its_variable_and_is_not_array_data() {
    assert_eq!(moving(3, 0, || largest(&[-3.0, -1.0, -2.0], -10.0)), -1.0);
    assert_eq!(largest(&[-3.0, -1.0, -2.0], 5.0), 5.0);
    assert_eq!(moving(0, 0, || largest(&[], -7.0)), -7.0);
}

#[test]
fn threads_work_on_parts_of_one_slice() {
    let mut a = [0; 400];
    moving(400, 400, || {
        std::thread::scope(|scope| {
            for part in a.chunks_mut(100) {
                scope.spawn(|| increment(part));
            }
        });
    });
    assert_eq!(a, [1; 400]);
}

#[test]
#[accrt::offload]
fn a_small_nested_table_travels_with_the_launch() {
    const OFFSETS: [[i64; 2]; 3] = [[1, 2], [3, 4], [5, 6]];
    let (turns, mut a) = ([([[7_i64; 2]; 2], 1_i64), ([[8; 2]; 2], 2)], vec![0; 6]);
    moving(0, 6, || {
        #[acc(parallel loop)]
        for i in 0..6 {
            a[i] = OFFSETS[i / 2][i % 2] + turns[i % 2].0[i / 3][1] * turns[i % 2].1;
        }
    });
    assert_eq!(a, [8, 18, 10, 20, 12, 22]);
}

#[test]
#[accrt::offload]
fn arrays_that_constants_choose_from_a_list_move_separately() {
    let mut fields = [vec![1_i64; 100], vec![2; 50], vec![3; 1000]];
    moving(10, 10, || {
        #[acc(parallel loop)]
        for i in 0..10 {
            fields[1][i] = fields[0][2 * 20 + i] + i as i64;
        }
    });
    assert_eq!((fields[1][9], fields[1][10]), (10, 2));
}
