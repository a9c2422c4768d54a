//! `host_data use_device` lends device memory out, and `deviceptr` takes such memory in.

use super::loops::{array_total, fill_array, increment_array, increment_in_place, total};
use super::observe::{assert_panics, moving};
use accrt::Array;

/// Stands for a library that takes device pointers.
#[accrt::offload]
unsafe fn foreign_increment(start: *mut i64, len: usize) {
    let mut values = unsafe { Array::from_device_ptr(start, len) };
    #[acc(data deviceptr(values))]
    {
        increment_array(&mut values);
    }
}

unsafe fn foreign_total(start: *const i64, len: usize) -> i64 {
    array_total(&unsafe { Array::from_device_ptr(start.cast_mut(), len) })
}

#[test]
#[accrt::offload]
fn a_library_takes_its_turn_with_no_copy() {
    let mut a = vec![0_i64; 100];
    moving(100, 100, || {
        #[acc(data create(a))]
        for round in 1..=2 {
            #[acc(call)]
            increment_in_place(&mut a);
            #[acc(host_data use_device(a))]
            unsafe {
                foreign_increment(a.as_mut_ptr().wrapping_add(1), a.len() - 1);
            }
            #[acc(host_data use_device(a))]
            {
                assert_eq!(unsafe { foreign_total(a.as_ptr(), a.len()) }, 199 * round);
            }
        }
    });
    assert_eq!(a[..2], [2, 4]);
}

#[test]
#[accrt::offload]
fn an_array_needs_no_region_and_one_that_is_only_read_stays_current() {
    let (mut a, b, empty) = (Array::device_only(10), Array::from(vec![2_i64; 10]), Array::<i64>::zeros(0));
    moving(10, 0, || {
        #[acc(host_data use_device(a, b, empty))]
        unsafe {
            foreign_increment(a.as_mut_ptr(), a.len());
            assert_eq!(foreign_total(b.as_ptr(), b.len()) + foreign_total(empty.as_ptr(), 0), 20);
            assert!(empty.is_empty());
        }
        assert_eq!((array_total(&a), b[0]), (10, 2));
    });
}

#[test]
#[accrt::offload]
fn an_unknown_macro_in_the_block_loses_no_write() {
    macro_rules! unknown {
        () => {};
    }
    let mut a = vec![0_i64; 4];
    #[acc(data copy(a))]
    {
        #[acc(host_data use_device(a))]
        {
            unknown!();
            unsafe { foreign_increment(a.as_mut_ptr(), 4) };
        }
        assert_eq!(total(&a), 4);
    }
}

#[test]
#[accrt::offload]
fn a_clause_that_does_nothing_gives_the_hosts_address() {
    let (mut a, absent) = (vec![0_i64; 4], vec![0_i64; 4]);
    let host = absent.as_ptr();
    #[acc(host_data use_device(absent) if_present)]
    {
        assert_eq!(absent.as_ptr(), host);
    }
    assert_panics(&["`absent` at", "is not present", "add `if_present`"], || {
        #[acc(host_data use_device(absent))]
        {
            absent.len()
        }
    });
    #[acc(data copy(a))]
    {
        #[acc(call)]
        increment_in_place(&mut a);
        #[acc(host_data use_device(a) if(a.is_empty()))]
        unsafe {
            *a.as_mut_ptr() += 10;
        }
        assert_eq!(total(&a), 14);
    }
}

/// The optimiser would remove this copy from arrays of accrt's own, by exchanging their memory.
#[test]
#[accrt::offload]
fn foreign_memory_is_written_where_it_is() {
    const LEN: usize = 1000;
    let (mut owner, mut source) = (Array::<i64>::zeros(LEN), Array::zeros(LEN));
    #[acc(host_data use_device(owner))]
    {
        let mut target = unsafe { Array::from_device_ptr(owner.as_mut_ptr(), LEN) };
        for round in 1..=9 {
            fill_array(&mut source, 0..LEN, round);
            #[acc(parallel loop deviceptr(target))]
            for i in 0..LEN {
                target[i] = source[i];
            }
        }
        fill_array(&mut source, 0..LEN, 0);
    }
    assert_eq!(owner.to_vec(), [9; LEN]);
}

#[test]
#[accrt::offload]
fn deviceptr_refuses_host_memory_and_bad_pointers() {
    let a = Array::<i64>::zeros(4);
    assert_panics(&["`a` at", "is in `deviceptr`", "`Array::from_device_ptr`"], || {
        #[acc(data deviceptr(a))]
        {}
    });
    assert_panics(&["is null"], || unsafe { foreign_increment(std::ptr::null_mut(), 4) });
}
