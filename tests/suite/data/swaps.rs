//! Swapping mapped variables exchanges their entries.

use super::loops::total;
use super::observe::moving;
use accrt::Array;
use std::mem;

#[accrt::offload]
fn advance(a: &mut Vec<i64>, b: &mut Vec<i64>) {
    use std::mem::swap;
    #[acc(data copy(a, b))]
    for step in 0..101 {
        #[acc(parallel loop)]
        for i in 0..a.len() {
            b[i] = a[i] + 1;
        }
        match step % 5 {
            0 => std::mem::swap(a, b),
            1 => mem::swap(&mut *b, &mut *a),
            2 => swap(a, b),
            3 => ::core::mem::swap::<Vec<i64>>(a, b),
            _ => {
                if step > 0 {
                    swap(a, b);
                }
            }
        }
    }
}

#[test]
fn no_spelling_of_swap_moves_data() {
    let (mut a, mut b) = (vec![5; 100], vec![0; 100]);
    moving(200, 200, || advance(&mut a, &mut b));
    assert_eq!((a, b), (vec![106; 100], vec![105; 100]));
}

#[accrt::offload]
fn advance_slices<'a>(mut a: &'a mut [i64], mut b: &'a mut [i64]) {
    #[acc(data copy(a) create(b))]
    for step in 0..5 {
        #[acc(parallel loop)]
        for i in 0..a.len() {
            b[i] = a[i] + 1;
        }
        if step % 2 == 0 {
            mem::swap(&mut a, &mut b);
        } else {
            (a, b) = (b, a);
        }
    }
}

#[test]
fn swapped_slices_come_back_to_their_owners() {
    let (mut a, mut b) = ([0; 10], [0; 10]);
    moving(10, 20, || advance_slices(&mut a, &mut b));
    assert_eq!((a, b), ([4; 10], [5; 10]));
}

#[test]
#[accrt::offload]
fn rotating_three_time_levels_moves_no_data() {
    let levels = moving(20, 30, || {
        let (mut old, mut now, mut new) = (vec![0_i64; 10], vec![1_i64; 10], vec![0_i64; 10]);
        #[acc(data copy(old, now) create(new))]
        for _ in 0..10 {
            #[acc(parallel loop)]
            for i in 0..10 {
                new[i] = old[i] + now[i];
            }
            (old, now, new) = (now, new, old);
        }
        (old[9], now[9], new[9])
    });
    assert_eq!(levels, (55, 89, 34));
}

#[test]
#[accrt::offload]
fn swapped_arrays_stay_on_the_device() {
    let (mut a, mut b) = (Array::from(vec![0_i64; 10]), Array::<i64>::zeros(10));
    moving(10, 0, || {
        #[acc(data copy(a) create(b))]
        for _ in 0..5 {
            #[acc(parallel loop)]
            for i in 0..a.len() {
                b[i] = a[i] + 1;
            }
            mem::swap(&mut a, &mut b);
        }
    });
    assert_eq!((a[0], b[0]), (5, 4));
}

#[test]
#[accrt::offload]
fn swapping_fixed_arrays_exchanges_their_elements() {
    let (mut a, mut b) = ([0_i64; 10], [0_i64; 10]);
    #[acc(data copy(a, b))]
    for step in 0..5 {
        #[acc(parallel loop)]
        for i in 0..a.len() {
            b[i] = a[i] + 1;
        }
        if step % 2 == 0 {
            mem::swap(&mut a, &mut b);
        } else {
            (a, b) = (b, a);
        }
    }
    assert_eq!((a, b), ([5; 10], [4; 10]));
}

#[test]
#[accrt::offload]
fn a_users_own_swap_sees_and_changes_the_elements() {
    fn swap(a: &mut [i64], b: &mut [i64]) {
        mem::swap(&mut a[0], &mut b[0]);
    }
    let (mut a, mut b) = (vec![0_i64; 2], vec![0_i64; 2]);
    #[acc(data copy(a, b))]
    {
        #[acc(parallel loop)]
        for i in 0..a.len() {
            b[i] = a[i] + 1;
        }
        swap(&mut a, &mut b);
        assert_eq!((total(&a), total(&b)), (1, 1));
    }
}

#[test]
#[accrt::offload]
fn a_users_own_swap_may_take_its_arguments() {
    fn swap<T>(a: T, b: T) -> (T, T) {
        (b, a)
    }
    let (a, b) = (vec![1_i64], vec![2_i64]);
    #[acc(data copy(a, b))]
    {
        let (a, b) = swap(a, b);
        assert_eq!((total(&a), total(&b)), (2, 1));
    }
}

#[test]
#[accrt::offload]
fn a_swap_that_is_configured_away_exchanges_nothing() {
    let (a, mut b) = (vec![0_i64; 2], vec![0_i64; 2]);
    #[acc(data copy(a, b))]
    {
        #[acc(parallel loop)]
        for i in 0..a.len() {
            b[i] = a[i] + 1;
        }
        #[cfg(any())]
        mem::swap(&mut a, &mut b);
        assert_eq!(b, [1, 1]);
    }
}

#[test]
#[accrt::offload]
fn a_swap_reaches_variables_of_other_regions_or_of_none() {
    let (mut a, mut b, mut unmapped) = (vec![0_i64; 2], vec![10_i64; 3], vec![20_i64; 4]);
    #[acc(data copy(a))]
    for _ in 0..2 {
        #[acc(data copy(b))]
        {
            #[acc(parallel loop)]
            for i in 0..a.len() {
                a[i] += 1;
            }
            mem::swap(&mut a, &mut b);
        }
        mem::swap(&mut a, &mut unmapped);
    }
    assert_eq!((a, b, unmapped), (vec![10; 3], vec![21; 4], vec![1; 2]));
}
