//! Loops in a program that has its own uses for rayon's pool.

use crate::emulate;
use rayon::prelude::*;
use std::sync::{Barrier, Mutex, mpsc};
use std::time::Duration;

/// Enough for a loop to be shared among threads.
const LEN: usize = 100_000;

twins! {
    fn task(table: &[i64], number: i64) -> (i64, i64) {
        let (mut own, mut sum) = (vec![number; LEN], 0);
        #[acc(data copy(own) copyin(table))]
        for _ in 0..2 {
            #[acc(parallel loop reduction(+: sum))]
            for i in 0..LEN {
                own[i] += table[i % 7];
                sum += own[i];
            }
        }
        (sum, own[LEN - 1])
    }
}

#[test]
fn tasks_keep_their_results_apart() {
    emulate();
    let (table, pool) = ([3, 1, 4, 1, 5, 9, 2], rayon::ThreadPoolBuilder::new().num_threads(6).build().unwrap());
    let found: Vec<_> = pool.install(|| (0..24).into_par_iter().map(|number| task(&table, number)).collect());
    assert_eq!(found, Vec::from_iter((0..24).map(|number| task::plain(&table, number))));
}

twins! {
    fn add_to(field: &mut [i64], number: i64, prints: bool) {
        #[acc(parallel loop)]
        for i in 0..field.len() {
            field[i] += (number + i as i64) % 7;
        }
        #[acc(parallel loop)]
        for i in 0..field.len() {
            field[i] ^= 1;
            if prints && i == 0 {
                print!("");
            }
        }
    }
}

/// A deadlock fails the test, where it would otherwise hold up all of them.
fn within_two_minutes<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, result) = mpsc::channel();
    std::thread::spawn(move || sender.send(work()));
    result.recv_timeout(Duration::from_secs(120)).expect("it ends")
}

#[test]
fn tasks_may_hold_a_lock_around_a_loop() {
    let add_all = |add: fn(&mut [i64], i64, bool)| {
        let (field, pool) = (Mutex::new(vec![0; LEN]), rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap());
        for _ in 0..4 {
            pool.install(|| (0..16).into_par_iter().for_each(|_| add(&mut field.lock().unwrap(), 3, true)));
        }
        field.into_inner().unwrap()
    };
    emulate();
    assert_eq!(within_two_minutes(move || add_all(add_to)), add_all(add_to::plain));
}

#[test]
fn a_loop_ends_while_the_whole_pool_waits_for_its_lock() {
    emulate();
    let found = within_two_minutes(|| {
        let (field, all_there) = (Mutex::new(vec![0; LEN]), Barrier::new(rayon::current_num_threads() + 1));
        rayon::in_place_scope(|scope| {
            let mut held = field.lock().unwrap();
            scope.spawn_broadcast(|_, _| drop((all_there.wait(), field.lock())));
            all_there.wait();
            add_to(&mut held, 3, true);
        });
        field.into_inner().unwrap()
    });
    let mut expected = vec![0; LEN];
    add_to::plain(&mut expected, 3, true);
    assert_eq!(found, expected);
}

#[test]
fn a_task_that_holds_stderr_is_not_called_to_help_with_prints() {
    #[accrt::offload]
    fn mutter(count: usize) {
        #[acc(parallel loop)]
        for _ in 0..count {
            eprint!("");
        }
    }
    // The harness takes the texts before they reach `stderr`, unless it is told not to.
    if std::env::var_os("RUST_TEST_NOCAPTURE").is_none() {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let again =
            again.arg("a_task_that_holds_stderr").envs([("RUST_TEST_NOCAPTURE", "1"), ("RAYON_NUM_THREADS", "2")]);
        let output = again.output().unwrap();
        return assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed"));
    }
    emulate();
    let both = std::sync::Arc::new(Barrier::new(3));
    let other = both.clone();
    rayon::spawn(move || {
        let _held = std::io::stderr().lock();
        rayon::join(|| other.wait(), || (other.wait(), std::thread::sleep(Duration::from_millis(500))));
    });
    both.wait();
    within_two_minutes(|| mutter(1_000_000));
}
