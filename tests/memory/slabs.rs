//! One loop's data does not fit.

use crate::observe::{assert_panics, moving};
use crate::oracle::{noise, ramp};
use crate::{increment, total, with_room};
use accrt::Array;

const ROOM: usize = 1000;

twins! {
    fn diffuse(n: usize, steps: usize) -> Vec<f64> {
        let mut phi = noise(n * n * n);
        let mut next = vec![0.0; phi.len()];
        #[acc(data copy(phi) create(next))]
        for _ in 0..steps {
            #[acc(parallel loop collapse(3))]
            for k in 1..n - 1 {
                for j in 1..n - 1 {
                    for i in 1..n - 1 {
                        let at = (k * n + j) * n + i;
                        let around = phi[at - 1] + phi[at + 1] + phi[at - n] + phi[at + n];
                        next[at] = 0.1 * (around + phi[at - n * n] + phi[at + n * n]) + 0.4 * phi[at];
                    }
                }
            }
            std::mem::swap(&mut phi, &mut next);
        }
        phi
    }

    fn backwards_in_strides(half: i32) -> Vec<i64> {
        let mut a = ramp(2 * half as usize);
        #[acc(parallel loop)]
        for i in (-half..half).rev().step_by(3) {
            a[(i + half) as usize] *= i as i64;
        }
        a
    }

    fn by_iterators(len: usize) -> Vec<i64> {
        let (input, mut output) = (ramp(len + 1), vec![0; 2 * len]);
        #[acc(parallel loop)]
        for (at, (pair, two)) in output.chunks_exact_mut(2).zip(input.windows(2)).enumerate() {
            (pair[0], pair[1]) = (two[0] * two[1], at as i64);
        }
        output
    }

    fn reduce(len: usize) -> (i64, i64, usize, [i64; 4], Vec<i64>) {
        let a = Vec::from_iter(ramp(len).into_iter().map(|x| x * 37 % 1001));
        let (mut sum, mut best, mut first, mut bins, mut totals) = (5, -1, 0, [0; 4], vec![1, 2]);
        #[acc(parallel loop reduction(+: sum, bins, totals[1]) reduction(max: (best, first)))]
        for i in 0..len {
            sum += a[i];
            totals[1] += 2 * a[i];
            bins[a[i] as usize % 4] += 1;
            if a[i] > best {
                best = a[i];
                first = i;
            }
        }
        (sum, best, first, bins, totals)
    }

    fn running_sum(len: usize) -> Vec<i64> {
        let mut a = ramp(len);
        #[acc(parallel loop auto)]
        for i in 1..len {
            a[i] += a[i - 1];
        }
        a
    }

    fn sum_of_rows(count: usize, len: usize) -> Vec<Vec<i64>> {
        let mut rows = vec![ramp(len); count];
        #[acc(parallel loop collapse(2))]
        for j in 0..count {
            for i in 0..len {
                rows[j][i] += j as i64;
            }
        }
        rows
    }

    /// Its rows are long enough to be split over blocks, or to have their terms relayed.
    fn totals_of_long_rows(count: usize, len: usize) -> Vec<[i64; 2]> {
        let (a, mut totals) = (ramp(count * len), vec![[0; 2]; count]);
        #[acc(parallel loop)]
        for j in 0..count {
            let mut sum = 0;
            #[acc(loop reduction(+: sum))]
            for i in 0..len {
                sum += a[j * len + i];
            }
            totals[j][0] = sum;
        }
        #[acc(parallel loop)]
        for j in 0..count {
            let mut hash = 0_i64;
            for i in 0..len {
                hash = hash.rotate_left(1) ^ a[j * len + i];
            }
            totals[j][1] = hash;
        }
        totals
    }
}

#[accrt::offload]
fn look_up(table: &[i64], a: &mut [i64]) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] = table[a[i] as usize];
    }
}

#[test]
fn a_stencil_has_the_same_bits() {
    with_room(2 * ROOM, || assert_agree!(diffuse(17, 3)));
}

#[test]
fn any_range_or_iterator_is_cut() {
    with_room(ROOM, || {
        assert_agree!(backwards_in_strides(2002));
        assert_agree!(by_iterators(3001));
        assert_agree!(sum_of_rows(20, 300));
    });
}

#[test]
fn long_rows_are_shared_within_each_slab() {
    with_room(80 * ROOM, || assert_agree!(totals_of_long_rows(7, 17_001)));
}

#[test]
fn reductions_and_loops_in_order_carry_on_from_slab_to_slab() {
    with_room(ROOM, || {
        assert_agree!(reduce(5000));
        assert_agree!(running_sum(5000));
    });
}

#[test]
fn each_element_travels_once_and_so_does_a_table() {
    with_room(ROOM, || {
        let (table, mut a) = (ramp(500), vec![7; 4096]);
        moving(500 + 4096, 4096, || look_up(&table, &mut a));
        assert_eq!(a, [8; 4096]);
    });
}

#[test]
fn an_array_that_stops_fitting_keeps_what_loops_wrote() {
    with_room(10 * ROOM, || {
        let mut a = Array::zeros(4096);
        increment(&mut a);
        accrt::set_device_memory(Some(8 * ROOM));
        total(&Array::from(vec![1]));
        increment(&mut a);
        assert_eq!(total(&a), 2 * 4096);
        accrt::set_device_memory(None);
        increment(&mut a);
        assert_eq!(moving(0, 0, || total(&a)), 3 * 4096);
    });
}

#[test]
#[accrt::offload]
fn a_device_only_array_stays_while_others_pass_by() {
    with_room(4096 + ROOM, || {
        let (input, mut kept) = (vec![3; 4096], Array::device_only(4096));
        moving(4096, 0, || {
            #[acc(parallel loop)]
            for i in 0..4096 {
                kept[i] = input[i];
            }
        });
        assert_eq!(total(&kept), 3 * 4096);
    });
}

#[test]
fn a_gather_from_what_does_not_fit_is_refused_with_the_sizes() {
    with_room(ROOM, || {
        let (table, mut a) = (ramp(2000), vec![7; 4096]);
        let sizes = ["cannot be cut into slabs that fit in 8000 bytes", "`table`: 16000 bytes for a slab", file!()];
        moving(0, 0, || assert_panics(&sizes, || look_up(&table, &mut a)));
        assert_eq!(a, [7; 4096]);
    });
}

#[test]
#[accrt::offload]
fn a_last_slab_that_does_not_fit_is_refused_before_the_first_runs() {
    with_room(ROOM, || {
        let (input, mut a) = (ramp(4096), vec![7; 4096]);
        assert_panics(&["cannot be cut", "`input`: 32768 bytes for a slab"], || {
            #[acc(parallel loop)]
            for i in 0..4096 {
                a[i] += input[i] + if i == 4095 { input[0] } else { 0 };
            }
        });
        assert_eq!(a, [7; 4096]);
    });
}

#[test]
fn a_fault_in_a_slab_is_the_plain_loops() {
    with_room(ROOM, || {
        let mut a = vec![7; 4096];
        (a[3000], a[4000]) = (600, 700);
        assert_panics(&["the len is 500 but the index is 600"], || look_up(&ramp(500), &mut a));
    });
}

#[accrt::offload]
fn add_each(sums: &mut [i64], terms: &[i64]) {
    #[acc(parallel loop)]
    for i in 0..sums.len() {
        sums[i] += terms[i % terms.len()];
    }
}

#[test]
#[accrt::offload]
fn a_slice_that_was_not_downloaded_for_a_callee_is_current_in_its_slabs() {
    with_room(ROOM, || {
        let (mut terms, mut sums) = (vec![0_i64; 100], vec![0; 3 * ROOM]);
        #[acc(data copy(terms))]
        for _ in 0..4 {
            #[acc(parallel loop)]
            for i in 0..terms.len() {
                terms[i] += 1;
            }
            add_each(&mut sums, &terms);
        }
        assert_eq!(sums, [1 + 2 + 3 + 4; 3 * ROOM]);
    });
}
