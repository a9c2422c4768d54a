//! Each loop fits, but not all the arrays together.

use crate::observe::{assert_panics, moving};
use crate::{increment, total, with_room};
use accrt::Array;
use std::thread;

const LEN: usize = 1000;

fn ones<const N: usize>() -> [Array<i64>; N] {
    std::array::from_fn(|_| Array::from(vec![1; LEN]))
}

#[test]
fn the_least_recently_used_goes_and_costs_nothing_if_it_was_only_read() {
    with_room(3 * LEN, || {
        let [a, b, c, d] = ones();
        moving(4000, 0, || [&a, &b, &c, &a, &d].map(|array| assert_eq!(total(array), 1000)));
        moving(0, 0, || [&c, &a, &d].map(total));
        assert_eq!(moving(1000, 0, || total(&b)), 1000);
    });
}

#[test]
fn what_was_written_comes_down_once_for_loops_and_host_code() {
    with_room(LEN, || {
        let [mut a, mut b] = ones();
        moving(2000, 1000, || [&mut a, &mut b].map(increment));
        moving(1000, 1000, || increment(&mut a));
        moving(0, 0, || assert_eq!((b[7], b.to_vec()), (2, vec![2; LEN])));
        moving(0, 1000, || assert_eq!(a.to_vec(), [3; LEN]));
        // The host has all of `a` now.
        moving(1000, 0, || increment(&mut b));
    });
}

#[test]
fn host_code_may_write_part_of_an_evicted_array() {
    with_room(LEN, || {
        let [mut a, b] = ones();
        increment(&mut a);
        total(&b);
        a[999] = 10;
        assert_eq!(total(&a), 2 * 999 + 10);
    });
}

#[test]
#[accrt::offload]
fn a_region_may_map_more_than_fits() {
    with_room(LEN, || {
        let (mut a, mut b, mut huge) = (vec![1_i64; LEN], vec![5_i64; LEN], vec![0_i64; 10 * LEN]);
        #[acc(data copy(a, b) create(zero: huge))]
        for step in 1..=3 {
            #[acc(parallel loop present(a))]
            for i in 0..LEN {
                a[i] += 1;
            }
            #[acc(parallel loop present(b, huge))]
            for i in 0..LEN {
                b[i] *= 2;
            }
            assert_eq!(a[3], 1 + step);
            std::mem::swap(&mut a, &mut b);
            std::mem::swap(&mut a, &mut b);
        }
        huge.push(0);
        assert_eq!((a, b), (vec![4; LEN], vec![40; LEN]));
    });
}

#[test]
fn a_device_only_array_stays_and_one_too_many_is_refused() {
    with_room(2 * LEN, || {
        let (mut kept, [mut a, b]) = (Array::device_only(LEN), ones());
        increment(&mut kept);
        increment(&mut a);
        moving(1000, 1000, || total(&b));
        let sizes = ["out of device memory: `a`", "needs 8008 bytes", "holds 16000 bytes there, of the 16000"];
        assert_panics(&sizes, || increment(&mut Array::device_only(LEN + 1)));
        // Nothing was evicted in vain.
        moving(0, 0, || assert_eq!((total(&kept), total(&b)), (1000, 1000)));
        assert_eq!(a.to_vec(), [2; LEN]);
    });
}

#[test]
#[accrt::offload]
fn an_array_whose_address_is_lent_stays() {
    with_room(2 * LEN, || {
        let [a, b, c] = ones();
        #[acc(host_data use_device(a))]
        {
            assert_eq!((a.len(), total(&b), total(&c)), (LEN, 1000, 1000));
        }
        moving(0, 0, || total(&a));
    });
}

#[test]
fn threads_take_turns_with_the_memory() {
    with_room(3 * LEN, || {
        let [shared] = ones();
        let work = |len: usize| {
            let mut own = Array::zeros(len);
            for step in 1..=30 {
                increment(&mut own);
                assert_eq!((total(&shared), total(&own)), (1000, step * len as i64));
            }
        };
        thread::scope(|scope| (1..=8).for_each(|number| _ = scope.spawn(move || work(500 * number))));
    });
}

#[test]
fn other_arrays_make_do_with_what_a_managed_one_leaves() {
    with_room(1000, || {
        let (mut managed, mut large) = (Array::managed(900), Array::zeros(500));
        for _ in 0..3 {
            increment(&mut managed);
            increment(&mut large);
        }
        assert_eq!((total(&managed), total(&large)), (2700, 1500));
    });
}
