//! `async` and `wait` give the plain program's results, with or without the waits.

use super::loops::{fill_array, increment_in_place};
use super::observe::assert_panics;
use accrt::{ASYNC_NOVAL, ASYNC_SYNC, Array};

#[test]
#[accrt::offload]
fn work_on_any_queue_sees_all_earlier_work() {
    let (mut a, mut b) = (vec![1_i64; 8], vec![0_i64; 8]);
    #[acc(data copyin(a) copyout(b) async)]
    for queue in 0..3_usize {
        #[acc(call)]
        increment_in_place(&mut a);
        #[acc(parallel loop async(queue) wait(queue + 1, 70_u8))]
        for i in 0..8 {
            b[i] += a[i];
        }
        acc!(wait(queue) async(b[0]));
        assert_eq!(b[7], [2, 5, 9][queue]);
    }
    acc!(wait(queues: 0, 1) if(a.len() > 1));
    assert_eq!((a, b), (vec![4; 8], vec![9; 8]));
}

#[accrt::offload]
fn overrun(a: &mut Array<i64>, queue: i32) {
    #[acc(data present(a) async(queue))]
    {
        // The queue has work again after this.
        acc!(wait);
        fill_array(a, 0..5, 1);
    }
}

#[test]
#[accrt::offload]
fn a_fault_surfaces_at_a_wait_for_its_queue() {
    const FAULT: [&str; 1] = ["the len is 4 but the index is 4"];
    let mut a = Array::zeros(4);
    assert_panics(&FAULT, || overrun(&mut a, ASYNC_SYNC));
    if accrt::device_type() == accrt::DeviceType::Host {
        return;
    }
    overrun(&mut a, 3);
    acc!(wait(4));
    acc!(wait(3) async(5));
    assert_panics(&FAULT, || acc!(wait(5)));

    acc!(set default_async(7));
    overrun(&mut a, ASYNC_NOVAL);
    assert_eq!((accrt::default_async(), accrt::wait_any(&[7, ASYNC_SYNC, 8])), (7, Some(2)));
    assert_panics(&FAULT, || accrt::wait_queue(7));
    accrt::set_default_async(0);

    overrun(&mut a, 1);
    assert_panics(&FAULT, || while !accrt::async_test(1) {});
}

#[test]
#[accrt::offload]
fn a_queue_is_finished_after_a_wait() {
    let mut a = Array::zeros(4);
    #[acc(data present(a) async(2))]
    {
        fill_array(&mut a, 0..4, 1);
    }
    assert_eq!(accrt::wait_any(&[ASYNC_SYNC, 2]), Some(1));
    assert!(accrt::async_test(2) && accrt::async_test_all());
    assert_eq!(accrt::wait_any(&[ASYNC_SYNC]), None);
}

#[test]
#[accrt::offload]
fn a_number_that_names_no_queue_is_refused() {
    assert_panics(&["there is no queue -3", "help: queues are numbered from 0"], || acc!(wait(-3)));
    assert_panics(&["there is no queue 4294967296"], || accrt::async_test(1_u64 << 32));
    assert_panics(&["cannot be the default"], || accrt::set_default_async(ASYNC_SYNC));
}
