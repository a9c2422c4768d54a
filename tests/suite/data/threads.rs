//! Any number of host threads offload at once.

use super::loops::{array_total, fill_array, increment_array, increment_in_place, present_total};
use super::observe::assert_panics;
use accrt::Array;
use std::sync::Barrier;
use std::thread;

const THREADS: usize = 48;
const ROUNDS: i64 = 10;

#[accrt::offload]
fn work(number: usize, shared: &Array<i64>, table: &[i64]) {
    let (mut plain, mut own) = (vec![number as i64; 10 + number], Array::zeros(600));
    acc!(enter data copyin(shared) create(own));
    #[acc(data copy(plain) copyin(table))]
    for round in 1..=ROUNDS {
        #[acc(call)]
        increment_in_place(&mut plain);
        increment_array(&mut own);
        assert_eq!((plain[number], own[599]), (number as i64 + round, round));
        assert_eq!((array_total(shared), shared[number * 40], present_total(table)), (2000, 1, 6));
        // Each fault must reach the thread that made it, and no other.
        if round as usize == number {
            assert_panics(&[&format!("the len is {number} but")], || {
                fill_array(&mut Array::zeros(number), 0..number + 1, 0);
            });
        }
    }
    acc!(exit data delete(shared) copyout(own));
    assert_eq!((plain, own.to_vec()), (vec![number as i64 + ROUNDS; 10 + number], vec![ROUNDS; 600]));
}

#[test]
fn threads_keep_their_data_and_their_faults_apart() {
    let (before, start) = (accrt::device_properties().used_memory, Barrier::new(THREADS));
    let mut shared = Array::zeros(2000);
    increment_array(&mut shared);
    thread::scope(|scope| {
        for number in 0..THREADS {
            let (start, shared) = (&start, &shared);
            scope.spawn(move || {
                start.wait();
                work(number, shared, &[1, 2, 3]);
            });
        }
    });
    assert!(!accrt::is_present(&shared));
    drop(shared);
    assert_eq!(accrt::device_properties().used_memory, before);
}

#[test]
fn a_thread_locals_destructor_may_run_loops() {
    #[accrt::offload]
    fn total(mut values: Vec<i64>) -> i64 {
        let mut sum = 0;
        #[acc(data copy(values))]
        for _ in 0..2 {
            #[acc(parallel loop reduction(+: sum))]
            for i in 0..values.len() {
                values[i] += 1;
                sum += values[i];
            }
        }
        sum
    }
    struct Last(std::sync::mpsc::Sender<i64>);
    impl Drop for Last {
        fn drop(&mut self) {
            self.0.send(total(vec![1; 10])).unwrap();
        }
    }
    thread_local! {
        static LAST: std::cell::Cell<Option<Last>> = const { std::cell::Cell::new(None) };
    }
    let (sender, receiver) = std::sync::mpsc::channel();
    let work = || (LAST.set(Some(Last(sender))), total(vec![0; 10])).1;
    assert_eq!((std::thread::spawn(work).join().unwrap(), receiver.recv()), (30, Ok(50)));
}
