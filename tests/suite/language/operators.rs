//! Comparisons of values that are not numbers, and subscripts of the user's types.

use crate::oracle::panic_of;
use std::cmp::Ordering;
use std::ops::{Index, IndexMut};

#[accrt::routine]
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, accrt::Value)]
enum Level {
    High = 5,
    Low = -2,
}

#[accrt::routine]
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, accrt::Value)]
enum Event {
    Idle,
    Hit { time: f64, level: Level },
    Escaped([u8; 2], Option<bool>),
}

#[accrt::routine]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, accrt::Value)]
struct Rank(usize, bool);

/// Ordered for a heap that gives the least first.
#[accrt::routine]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, accrt::Value)]
struct Cost(usize);

#[allow(clippy::derive_ord_xor_partial_ord)]
impl Ord for Cost {
    fn cmp(&self, other: &Cost) -> Ordering {
        other.0.cmp(&self.0)
    }
}

/// Counts its mutable borrows, which shows which of its two `impl`s a subscript calls.
#[derive(Clone, Copy, Debug, accrt::Value)]
struct Watched {
    cells: [[i64; 2]; 2],
    borrows: u32,
}

#[accrt::routine]
impl Index<Level> for Watched {
    type Output = [i64; 2];

    fn index(&self, level: Level) -> &[i64; 2] {
        &self.cells[usize::from(level == Level::High)]
    }
}

#[accrt::routine]
impl IndexMut<Level> for Watched {
    fn index_mut(&mut self, level: Level) -> &mut [i64; 2] {
        self.borrows += 1;
        &mut self.cells[usize::from(level == Level::High)]
    }
}

#[derive(accrt::Value)]
struct Ring(Vec<i64>);

#[accrt::routine]
impl Index<usize> for Ring {
    type Output = i64;

    fn index(&self, at: usize) -> &i64 {
        &self.0[at % self.0.len()]
    }
}

#[accrt::routine]
impl IndexMut<usize> for Ring {
    fn index_mut(&mut self, at: usize) -> &mut i64 {
        let len = self.0.len();
        &mut self.0[at % len]
    }
}

impl Index<bool> for Ring {
    type Output = i64;

    fn index(&self, _: bool) -> &i64 {
        &self.0[0]
    }
}

twins! {
    fn compared(events: &[Event]) -> Vec<[bool; 8]> {
        let mut results = vec![[false; 8]; events.len().pow(2)];
        #[acc(parallel loop)]
        for (at, result) in results.iter_mut().enumerate() {
            let (i, j) = (at / events.len(), at % events.len());
            let (a, b, made) = (events[i], &events[j], Event::Hit { level: Level::High, time: 0.5 });
            *result = [a == *b, a != *b, a < *b, &a >= b, made <= a, (i / 3, a) > (j / 3, *b), events[i..] < events[j..], Some(i) <= j.checked_sub(1)];
        }
        results
    }

    fn greatest_pairs(len: usize) -> Vec<Option<(usize, usize)>> {
        let mut results = vec![None; len];
        #[acc(parallel loop)]
        for i in 0..len {
            results[i] = (0..i).map(|k| (k * k % 5, i - k)).max();
        }
        results
    }

    fn greatest_ranks(len: usize) -> Vec<(Option<Rank>, bool)> {
        let mut results = vec![(None, false); len];
        #[acc(parallel loop)]
        for i in 0..len {
            let is_cheap = [Cost(i)].partial_cmp(&[Cost(3)]) == Some(Ordering::Less);
            results[i] = ((0..i).map(|k| Rank(k * k % 5, k % 2 == 0)).max(), is_cheap);
        }
        results
    }

    fn watched(len: usize) -> Vec<Watched> {
        let mut all = vec![Watched { cells: [[1, 2], [3, 4]], borrows: 0 }; len];
        #[acc(parallel loop)]
        for (i, own) in all.iter_mut().enumerate() {
            own[Level::Low][i % 2] = own[Level::High].iter().sum();
            own[Level::High].reverse();
            let [ref mut first, _] = own[Level::High];
            *first += 10;
        }
        all
    }

    fn rotated(len: usize, count: usize) -> Vec<i64> {
        let (from, mut to) = (&Ring((0..len as i64).collect()), Ring(vec![0; len]));
        #[acc(parallel loop)]
        for i in 0..count {
            to[i + 2] = from[i] - from[0];
        }
        to.0
    }

    fn optional_outputs(mut extra: Option<&mut [i64]>) -> Option<Vec<i64>> {
        #[acc(parallel loop)]
        for i in 0..3 {
            if let Some(extra) = &mut extra {
                extra[i + 1] += i as i64;
            }
        }
        extra.map(|extra| extra.to_vec())
    }
}

#[test]
fn derived_comparisons_go_by_variant_and_then_by_field() {
    let hit = |time, level| Event::Hit { time, level };
    let (high, low, escaped) = (Level::High, Level::Low, Event::Escaped);
    let hits = [hit(0.5, low), hit(0.5, high), hit(0.25, high), hit(f64::NAN, low)];
    let others = [Event::Idle, escaped([1, 2], None), escaped([1, 2], Some(false)), escaped([1, 0], Some(true))];
    assert_agree!(compared(&[hits, others].concat()));
}

#[test]
fn tuples_have_a_maximum() {
    assert_agree!(greatest_pairs(9));
}

#[test]
fn a_derived_ord_gives_a_maximum() {
    assert_agree!(greatest_ranks(9));
}

#[test]
fn an_ord_of_the_users_is_not_taken_for_the_derived_partial_ord() {
    #[accrt::offload]
    fn greatest(costs: &[[Cost; 2]], is_nested: bool) {
        let mut out = [0];
        if is_nested {
            #[acc(parallel loop)]
            for i in 0..1 {
                out[i] = costs[i].cmp(&costs[0]) as i8 as usize;
            }
        } else {
            #[acc(parallel loop)]
            for i in 0..1 {
                out[i] = costs[i].iter().max().unwrap().0;
            }
        }
    }
    for is_nested in [false, true] {
        let message = panic_of(|| greatest(&[[Cost(1), Cost(2)]], is_nested));
        assert!(
            message.starts_with("`cmp` on `suite::language::operators::Cost` is not known to be derived"),
            "{message}"
        );
    }
}

#[test]
fn a_subscript_calls_index_mut_where_rust_does() {
    assert_agree!(watched(3));
}

#[test]
fn a_race_through_a_subscript_of_the_users_is_refused() {
    assert_agree!(rotated(7, 7));
    assert!(panic_of(|| rotated(7, 8)).contains("are not independent"));
}

#[test]
fn an_index_that_is_no_routine_is_refused() {
    #[accrt::offload]
    fn read(ring: &Ring, values: &mut [i64]) {
        #[acc(parallel loop)]
        for value in values {
            *value = ring[true];
        }
    }
    assert!(panic_of(|| read(&Ring(vec![1]), &mut [0])).contains("mark its `impl` of `Index`"));
}

#[test]
fn a_slice_from_outside_may_be_optional() {
    assert_agree!(optional_outputs(Some(&mut [1, 2, 3, 4, 5])));
    assert_agree!(optional_outputs(None));
}
