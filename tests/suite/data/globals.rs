//! Arrays in `static`s and `const`s.

use super::loops::{array_total, increment_array};
use super::observe::moving;
use accrt::Array;
use std::sync::{LazyLock, Mutex, OnceLock, RwLock};

#[test]
fn a_global_of_fixed_size_stays_on_the_device_between_locks() {
    static FIELD: Mutex<Array<i64>> = Mutex::new(Array::zeros(100));
    moving(0, 0, || {
        (0..3).for_each(|_| increment_array(&mut FIELD.lock().unwrap()));
        assert_eq!(array_total(&FIELD.lock().unwrap()), 300);
    });
}

#[test]
#[accrt::offload]
fn a_global_sized_at_run_time_works_through_its_guards() {
    static FIELD: OnceLock<RwLock<Array<i64>>> = OnceLock::new();
    let lock = FIELD.get_or_init(|| RwLock::new(Array::from(vec![1; 50])));
    moving(50, 50, || {
        let mut field = lock.write().unwrap();
        #[acc(parallel loop present(field))]
        for i in 0..field.len() {
            field[i] += 1;
        }
        drop(field);
        assert_eq!(lock.read().unwrap()[49], 2);
    });
}

#[test]
#[accrt::offload]
fn a_plain_global_is_current_when_its_region_ends() {
    static FIELD: Mutex<[i64; 8]> = Mutex::new([0; 8]);
    moving(8, 8, || {
        let mut field = FIELD.lock().unwrap();
        #[acc(data create(field))]
        for _ in 0..2 {
            #[acc(parallel loop)]
            for i in 0..field.len() {
                field[i] += 1;
            }
        }
    });
    assert_eq!(*FIELD.lock().unwrap(), [2; 8]);
}

#[test]
#[accrt::offload]
fn read_only_tables_need_no_lock() {
    const UNITS: [i64; 3] = [1, 2, 3];
    static TENS: [i64; 3] = [10, 20, 30];
    static HUNDREDS: LazyLock<Vec<i64>> = LazyLock::new(|| vec![100, 200, 300]);
    let mut sums = [0; 3];
    #[acc(data copyin(UNITS, TENS, HUNDREDS))]
    #[acc(parallel loop)]
    for i in 0..UNITS.len() {
        sums[i] = UNITS[i] + TENS[i] + HUNDREDS[i];
    }
    assert_eq!(sums, [111, 222, 333]);
}
