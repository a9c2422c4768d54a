//! Host code in a region keeps in step with the device when the variables are of the user's types.

use crate::oracle::ramp;
use std::mem;

#[derive(Debug, accrt::Value)]
struct Field {
    now: Vec<i64>,
    len: usize,
    time: f64,
}

impl Field {
    fn of(len: usize) -> Field {
        Field { now: ramp(len), len, time: 0.0 }
    }

    fn is_empty(&self) -> bool {
        self.now.iter().all(|value| *value == 0)
    }

    fn first(&mut self, value: i64) {
        self.now[0] = value;
    }
}

#[derive(Clone, Copy, Debug, accrt::Value)]
struct Walker {
    x: i64,
}

impl Walker {
    fn abs(&mut self) {
        self.x = self.x.abs();
    }
}

twins! {
    fn methods_with_standard_names() -> (bool, Field, Vec<Walker>) {
        let (mut field, mut walkers, was_empty) = (Field::of(4), vec![Walker { x: 1 }; 4], std::cell::Cell::new(false));
        #[acc(data copy(field, walkers))]
        for step in 0..2 {
            #[acc(parallel loop)]
            for i in 0..4 {
                field.now[i] *= step;
                walkers[i].x -= 5;
            }
            if step == 0 {
                was_empty.set(field.is_empty());
                field.first(9);
                walkers[1].abs();
            }
        }
        (was_empty.get(), field, walkers)
    }

    fn swapped_under_a_clause_on_a_field() -> [Field; 2] {
        let (mut first, mut second) = (Field::of(4), Field::of(5));
        #[acc(data copy(first.now))]
        {
            #[acc(data copy(first, second))]
            for _ in 0..3 {
                #[acc(parallel loop)]
                for i in 0..4 {
                    first.now[i] += 1;
                    second.now[i] *= 3;
                }
                mem::swap(&mut first, &mut second);
            }
        }
        [first, second]
    }

    fn stepped(field: &mut Field, walkers: &mut [Walker]) -> i64 {
        let mut distance = 0;
        #[acc(data copy(field, walkers))]
        while field.time < 5.0 {
            #[acc(parallel loop)]
            for i in 0..field.len.min(field.now.len()) {
                field.now[i] += walkers[i].x + field.time as i64;
            }
            field.time += 1.0;
            distance += walkers[0].x.abs();
        }
        distance + field.now[0]
    }
}

#[test]
fn a_method_of_the_users_may_do_anything_whatever_its_name() {
    assert_agree!(methods_with_standard_names());
}

#[test]
fn a_swap_reaches_every_clause_that_it_concerns() {
    assert_agree!(swapped_under_a_clause_on_a_field());
}

#[test]
fn the_numbers_and_sizes_in_a_mapped_struct_cost_no_transfer() {
    let before = accrt::stats();
    assert_agree!(stepped(&mut Field::of(100), &mut [Walker { x: -2 }; 100]));
    let after = accrt::stats();
    assert!(after.bytes_to_device - before.bytes_to_device <= 2 * 800);
    assert!(after.bytes_to_host - before.bytes_to_host <= 800);
}
