//! Functions called from a region find its data by address, unless they could have changed it.

use super::loops::{increment, present_total, total};
use super::observe::{moving, stderr_of};

#[test]
#[accrt::offload]
fn a_callee_finds_any_part_of_a_shared_slice() {
    let values = Vec::from_iter(0..1000_i64);
    moving(1000, 0, || {
        #[acc(data copyin(values))]
        {
            assert_eq!(present_total(&values), 499_500);
            assert_eq!(present_total(&values[10..20]), 145);
            assert_eq!(total(&values[999..]), 999);
        }
    });
}

fn before_and_after(values: &mut [i64]) -> (i64, i64) {
    let before = present_total(values);
    values[2] = 0;
    (before, present_total(values))
}

#[test]
#[accrt::offload]
fn a_lent_slice_is_present_but_uploaded_afresh_until_it_is_read_again() {
    let mut values = vec![1; 4];
    moving(4 + 4 + 4 + 4, 0, || {
        #[acc(data copy(values))]
        {
            assert_eq!(before_and_after(&mut values), (4, 3));
            assert_eq!(total(&values) + total(&values), 6);
        }
    });
}

#[test]
#[accrt::offload]
fn a_callee_and_its_caller_take_turns_to_write() {
    let mut a = vec![0_i64; 4];
    #[acc(data copy(a))]
    for round in 1..=2 {
        #[acc(parallel loop)]
        for i in 0..a.len() {
            a[i] += 1;
        }
        increment(&mut a[1..]);
        assert_eq!(total(&a), 7 * round);
    }
    assert_eq!(a, [2, 4, 4, 4]);
}

#[test]
#[accrt::offload]
fn another_thread_takes_its_own_copy() {
    let a = vec![1_i64; 4];
    moving(8, 0, || {
        #[acc(data copyin(a))]
        {
            assert_eq!(std::thread::scope(|scope| scope.spawn(|| total(&a)).join().unwrap()), 4);
        }
    });
}

#[test]
#[accrt::offload]
fn memory_freed_in_a_region_is_not_mistaken_for_its_next_tenant() {
    let a = vec![1_i64; 100];
    #[acc(data copyin(a))]
    {
        drop(a);
        let tenant = vec![2; 100];
        assert_eq!(total(&tenant), 200);
    }
}

#[test]
#[accrt::offload]
fn repeated_loans_are_reported_once() {
    let advice = stderr_of(|| {
        let mut field = vec![0_i64; 4];
        #[acc(data copy(field))]
        for _ in 0..20 {
            increment(&mut field);
        }
        assert_eq!(field, [20; 4]);
    });
    assert_eq!(advice.matches(concat!("host code may change `field` at ", file!())).count(), 1, "{advice}");
}
