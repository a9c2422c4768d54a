//! Every kind of variable stays on the device for the length of a region.

use super::loops::total;
use super::observe::moving;
use accrt::Array;
use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::{Arc, Mutex};

macro_rules! stays_mapped {
    ($($name:ident: $a:ident = $pattern:pat = $value:expr;)*) => {$(
        #[test]
        #[accrt::offload]
        fn $name() {
            let $pattern = $value;
            moving(10, 10, || {
                #[acc(data copy($a))]
                for _ in 0..3 {
                    #[acc(parallel loop)]
for i in 0..$a.len() { $a[i] += 1; }
                }
                assert_eq!(($a[0], $a[9]), (4, 4));
            });
        }
    )*};
}

stays_mapped! {
    a_vec_stays_mapped: a = mut a = vec![1_i64; 10];
    a_boxed_slice_stays_mapped: a = mut a = Box::<[i64]>::from([1; 10]);
    a_fixed_array_stays_mapped: a = mut a = [1_i64; 10];
    a_mutable_slice_stays_mapped: a = a = &mut [1_i64; 12][1..11];
    a_borrowed_vec_stays_mapped: a = a = &mut vec![1_i64; 10];
    an_array_stays_mapped: a = mut a = Array::from(vec![1_i64; 10]);
}

#[test]
#[accrt::offload]
fn shared_variables_are_uploaded_once() {
    let (slice, counted, cow) = (&[1_i64; 10][..], Arc::<[i64]>::from([2; 10]), Cow::from(vec![3_i64; 10]));
    moving(30, 0, || {
        #[acc(data copyin(slice, counted, cow))]
        for _ in 0..3 {
            assert_eq!(total(slice) + total(&counted) + total(&cow), 60);
        }
    });
}

struct Grid {
    now: Vec<i64>,
    history: (Vec<i64>, usize),
}

impl Grid {
    fn first(&self) -> i64 {
        self.now[0]
    }

    /// Has the name of a method that looks at no elements.
    fn len(&mut self) -> usize {
        self.now[1] = 100;
        self.now.len()
    }

    #[accrt::offload]
    fn advance(&mut self, use_methods: bool) {
        #[acc(data copy(self.now))]
        for _ in 0..3 {
            #[acc(parallel loop)]
            for i in 0..self.now.len() {
                self.now[i] += 1;
            }
            self.history.1 += 1;
            if use_methods {
                let first = self.first();
                self.history.0.push(first);
                assert_eq!(self.len(), 4);
            }
        }
    }
}

fn grid() -> Grid {
    Grid { now: vec![0; 4], history: (Vec::new(), 0) }
}

#[test]
fn using_another_field_moves_nothing() {
    let mut grid = grid();
    moving(4, 4, || grid.advance(false));
    assert_eq!((grid.now, grid.history.1), (vec![3; 4], 3));
}

#[test]
fn methods_of_the_owner_see_and_change_a_mapped_field() {
    let mut grid = grid();
    grid.advance(true);
    assert_eq!((grid.now, grid.history.0), (vec![3, 100, 3, 3], vec![1, 2, 3]));
}

#[test]
#[accrt::offload]
fn a_field_is_mapped_while_its_sibling_is_borrowed() {
    let mut grid = Grid { now: vec![1; 4], history: (vec![0; 4], 0) };
    let next = &mut grid.history.0;
    #[acc(data copyout(next) copyin(grid.now))]
    {
        #[acc(parallel loop)]
        for i in 0..grid.now.len() {
            next[i] = grid.now[i] + 1;
        }
    }
    for entry in &mut grid.history.0 {
        #[acc(data copyin(grid.now))]
        {
            *entry += total(&grid.now);
        }
    }
    assert_eq!(grid.history.0, [6; 4]);
}

#[test]
#[accrt::offload]
fn two_fields_behind_one_guard_serve_one_loop() {
    let shared = Mutex::new(Grid { now: vec![1; 4], history: (vec![0; 4], 0) });
    let mut grid = shared.lock().unwrap();
    #[acc(data copyin(grid.now) copyout(grid.history.0))]
    {
        #[acc(parallel loop)]
        for i in 0..grid.now.len() {
            grid.history.0[i] = grid.now[i] + 1;
        }
        drop(grid);
        assert_eq!(shared.lock().unwrap().history.0, [2; 4]);
    }
}

#[test]
#[accrt::offload]
fn a_cell_is_current_once_its_borrow_is_dropped() {
    let cell = RefCell::new(vec![0_i64; 4]);
    let mut a = cell.borrow_mut();
    #[acc(data copy(a))]
    {
        #[acc(parallel loop)]
        for i in 0..a.len() {
            a[i] += 1;
        }
        drop(a);
        cell.borrow_mut()[0] = 7;
        assert_eq!(total(&cell.borrow()), 10);
    }
}

#[test]
#[accrt::offload]
fn empty_variables_share_an_address_without_clashing() {
    let (a, b, c) = (Vec::<i64>::new(), Vec::<i64>::new(), Array::<i64, 2>::zeros([3, 0]));
    moving(0, 0, || {
        #[acc(data copy(a, c) present(b))]
        {
            assert_eq!(total(&a) + total(&b), 0);
        }
    });
}
