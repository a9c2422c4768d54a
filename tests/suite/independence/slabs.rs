//! Iterations that own part of an array: through routines, sub-slices, rows, fields and lists of arrays.

use crate::oracle::{panic_of, ramp};
use accrt::Array;

#[accrt::routine]
fn flat(j: usize, i: usize, stride: usize) -> usize {
    let mut at = j;
    at *= stride;
    at + i
}

#[accrt::routine]
fn negate(a: &mut [i64], at: usize) {
    a[at] = -a[at];
}

#[accrt::routine]
fn sort_down(part: &mut [i64]) {
    for next in 1..part.len() {
        let mut at = next;
        while at > 0 && part[at - 1] % 5 < part[at] % 5 {
            (part[at - 1], part[at]) = (part[at], part[at - 1]);
            at -= 1;
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, accrt::Value)]
struct Particle {
    position: i64,
    velocity: i64,
    bins: [u8; 3],
}

twins! {
    fn through_routines(a: &mut [i64], ny: usize, nx: usize, stride: usize) {
        #[acc(parallel loop collapse(2))]
        for j in 0..ny {
            for i in 0..nx {
                negate(a, flat(j, i, stride));
            }
        }
    }

    fn chosen_plane(a: &mut [i64], n: usize, flip: bool, gap: usize) {
        #[acc(parallel loop)]
        for i in 1..n {
            let (old, new) = if flip { (gap, 0) } else { (0, gap) };
            a[new + i] = a[old + i - 1];
        }
    }

    fn sorted_slabs(a: &mut [i64], count: usize, stride: usize, len: usize) {
        #[acc(parallel loop)]
        for j in 0..count {
            sort_down(&mut a[j * stride..j * stride + len]);
        }
    }

    fn sorted_segments(a: &mut [i64], starts: &[usize], ends: &[usize]) {
        #[acc(parallel loop)]
        for j in 0..starts.len() {
            sort_down(&mut a[starts[j]..ends[j]]);
        }
    }

    fn butterflies(a: &mut [i64], count: usize, stride: usize) {
        #[acc(parallel loop)]
        for j in 0..count {
            let line = &mut a[j * stride..][..8];
            let mut half = 1;
            while half < 8 {
                for k in 0..8 {
                    if k & half == 0 {
                        (line[k], line[k ^ half]) = (line[k] + line[k ^ half], line[k] - line[k ^ half]);
                    }
                }
                half *= 2;
            }
        }
    }

    fn histograms(a: &mut [i64], keys: &[usize], stride: usize, bins: usize) {
        #[acc(parallel loop)]
        for j in 0..10 {
            for k in 0..keys.len() {
                a[j * stride + (keys[k] + j) % bins] += 1;
            }
        }
    }

    fn row_histograms(keys: &[usize], rows: &[usize]) -> Vec<i64> {
        let mut a = Array::<i64, 2>::zeros([4, 5]);
        #[acc(parallel loop)]
        for j in 0..4 {
            for k in 0..keys.len() {
                a[[if rows.is_empty() { j } else { rows[j] }, keys[k]]] += k as i64;
            }
        }
        a.to_vec()
    }

    fn own_rows(keys: &[usize]) -> Vec<i64> {
        let mut a = Array::<i64, 2>::zeros([4, 5]);
        #[acc(parallel loop)]
        for j in 0..4 {
            for k in 0..keys.len() {
                a[[j, keys[k]]] += k as i64;
            }
        }
        a.to_vec()
    }

    fn attract(len: usize, drags: bool) -> Vec<Particle> {
        let mut a: Vec<_> = ramp(len).into_iter().map(|at| Particle { position: at * at, velocity: at, bins: [0; 3] }).collect();
        #[acc(parallel loop)]
        for i in 0..len {
            for j in 0..len {
                a[i].velocity += a[j].position - a[i].position;
                if drags {
                    a[i].velocity -= a[j].velocity / 2;
                }
            }
            let bin = a[i].velocity.rem_euclid(3) as usize;
            a[i].bins[bin] += 1;
        }
        a
    }

    fn fields(lens: &[usize], shift: usize) -> Vec<Vec<i64>> {
        let mut a: Vec<_> = lens.iter().map(|len| ramp(*len)).collect();
        #[acc(parallel loop)]
        for field in 0..a.len() - shift {
            for i in 1..a[field].len() {
                a[field][i] += a[field + shift][0];
                a[field][0] += 1;
            }
        }
        a
    }
}

#[test]
fn a_routine_may_compute_the_index_and_make_the_write() {
    assert_proved!(through_routines(60, 6, 9, 10));
    assert_refused!(through_routines(60, 6, 9, 8));
}

#[test]
fn the_body_may_choose_its_planes() {
    assert_proved!(chosen_plane(40, 20, false, 20));
    assert_proved!(chosen_plane(40, 20, true, 20));
    assert_refused!(chosen_plane(40, 20, true, 5));
}

#[test]
fn subscripts_inside_a_slab_may_depend_on_what_it_holds() {
    assert_proved!(sorted_slabs(70, 7, 10, 10));
    assert_refused!(sorted_slabs(71, 7, 10, 11));
}

#[test]
fn a_table_may_give_the_bounds_of_such_slabs() {
    assert_accepted!(sorted_segments(30, &[20, 0, 7, 7], &[30, 7, 7, 19]));
    let message = assert_refused!(sorted_segments(30, &[20, 0, 7, 7], &[30, 7, 7, 21]));
    assert!(message.contains("depends on `a`, which the loop writes"), "{message}");
}

#[test]
fn butterflies_stay_inside_their_line() {
    assert_proved!(butterflies(40, 5, 8));
    assert_refused!(butterflies(40, 5, 7));
}

#[test]
fn a_remainder_keeps_a_histogram_inside_its_bins() {
    assert_proved!(histograms(60, &[9, 4, 4, 17, 0], 6, 6));
    assert_refused!(histograms(61, &[0, 1, 2, 3, 4, 5, 6], 6, 7));
}

#[test]
fn any_column_of_an_own_row_may_be_written() {
    assert_eq!(super::dry_runs(|| assert_agree!(own_rows(&[4, 0, 4, 2]))), 0);
    assert_agree!(row_histograms(&[4, 0, 4, 2], &[3, 1, 0, 2]));
    assert!(panic_of(|| row_histograms(&[4, 0], &[3, 1, 0, 1])).contains("(j = 1)"));
}

#[test]
fn one_field_may_be_read_anywhere_while_others_are_written() {
    assert_eq!(super::dry_runs(|| assert_agree!(attract(9, false))), 0);
    assert!(panic_of(|| attract(9, true)).contains("are not independent"));
}

#[test]
fn the_parallel_index_may_choose_among_separate_fields() {
    assert_eq!(super::dry_runs(|| assert_agree!(fields(&[5, 9, 1, 7], 0))), 0);
    assert!(panic_of(|| fields(&[5, 9, 1, 7], 1)).contains("independent"));
}
