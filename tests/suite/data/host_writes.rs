//! Loops in a region see what host code did to the variable.

use super::loops::{increment, total};

trait InPlace {
    /// Has the name of a method of numbers, which only reads.
    fn abs(&mut self);
}

impl InPlace for Vec<i64> {
    fn abs(&mut self) {
        self.iter_mut().for_each(|value| *value = i64::abs(*value));
    }
}

macro_rules! set {
    ($place:expr, $value:expr) => {
        $place = $value
    };
}

/// Defines the program twice, so that the one whose directives are deleted is the oracle of the other.
macro_rules! with_and_without_directives {
    ($a:ident, $($write:expr;)*) => {
        #[accrt::offload]
        fn offloaded(mut $a: Vec<i64>) -> Vec<Vec<i64>> {
            let mut history = Vec::new();
            #[acc(data copy($a))]
            for step in 0..2 * [$(stringify!($write)),*].len() {
                #[acc(parallel loop)]
for i in 0..$a.len() { $a[i] += 1; }
                let mut turn = 0..;
                $(if turn.next() == Some(step / 2) && step % 2 == 0 { $write; })*
                if step % 2 == 1 {
                    history.push($a.clone());
                }
            }
            history
        }

        fn plain(mut $a: Vec<i64>) -> Vec<Vec<i64>> {
            let mut history = Vec::new();
            $(
                $a.iter_mut().for_each(|value| *value += 1);
                $write;
                $a.iter_mut().for_each(|value| *value += 1);
                history.push($a.clone());
            )*
            history
        }
    };
}

with_and_without_directives! {
    a,
    a[0] = -50;
    a[1] *= 3;
    a.abs();
    (a[0], a[2]) = (a[2], a[0]);
    a[1..3].fill(7);
    a.swap(0, 1);
    for value in &mut a { *value *= 2 };
    while a[0] < 100 { a[0] += 30 };
    if let [ref mut first, ..] = a[..] { *first = 1 };
    if let Some(last) = a.last_mut() { *last = 2 };
    match std::mem::replace(&mut a[0], 5) { _ if total(&a) > 0 => a[1] = 0, _ => a[1] = 1 };
    (0..2).for_each(|at| a[at] -= 4);
    { let view = &mut a[2..]; increment(view); view[0] = 9 };
    assert!(a.pop().is_some());
    set!(a[0], 11);
    a.push(3);
    a.extend(0..5000);
    a.truncate(4);
    a = vec![8; 4];
    a = a.iter().map(|value| value * 2).collect();
    a = std::cmp::Ord::max(a, vec![0]);
    a = a.max(vec![0]);
    { let taken = std::mem::take(&mut a); a = taken[1..].to_vec() };
    { let moved = a; a = moved.into_iter().rev().collect() };
    a = std::thread::spawn(move || { a[0] = 6; a }).join().unwrap();
    a.clear();
    a.resize(3, 1);
}

#[test]
fn every_kind_of_write_gives_what_plain_rust_does() {
    for (turn, (offloaded, plain)) in offloaded(vec![1, 2, 3, 4]).iter().zip(plain(vec![1, 2, 3, 4])).enumerate() {
        assert!(*offloaded == plain, "write {turn} gives {offloaded:?}, not {plain:?}");
    }
}

#[test]
#[accrt::offload]
fn reads_swaps_and_writes_interleave() {
    let (mut a, mut b) = (vec![0_i64; 100], vec![0_i64; 100]);
    #[acc(data copy(a, b))]
    for round in 1..=3 {
        #[acc(parallel loop)]
        for i in 0..a.len() {
            b[i] = a[i] + 1;
        }
        std::mem::swap(&mut a, &mut b);
        assert_eq!(a[99], round, "{a:?}");
        a[0] += 10;
    }
    assert_eq!((a[0], a[1], b[0], b[1]), (33, 3, 22, 2));
}

#[test]
#[accrt::offload]
fn loops_in_a_closure_or_on_a_reborrow_take_turns_with_the_regions_own() {
    let mut a = vec![0_i64; 4];
    #[acc(data copy(a))]
    for _ in 0..2 {
        #[acc(parallel loop)]
        for i in 0..a.len() {
            a[i] += 1;
        }
        (0..2).for_each(|_| {
            #[acc(parallel loop)]
            for i in 0..a.len() {
                a[i] += 1;
            }
            a[0] = 0;
        });
        let a = &mut a[2..];
        #[acc(parallel loop)]
        for i in 0..a.len() {
            a[i] += 1;
        }
    }
    assert_eq!(a, [0, 6, 8, 8]);
}

#[test]
#[accrt::offload]
fn a_shared_slice_may_be_pointed_elsewhere() {
    let (first, second) = ([1_i64; 4], [2_i64; 4]);
    let mut a = &first[..];
    #[acc(data copyin(a))]
    {
        assert_eq!(total(a), 4);
        a = &second;
        assert_eq!(total(a), 8);
    }
}
