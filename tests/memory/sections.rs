//! A section takes device memory only for what it names, and loops find their elements there.

use crate::with_room;
use accrt::Array;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::ops::Range;

const PLENTY: usize = 1 << 20;
const SHAPE: [usize; 3] = [9, 12, 20];

type Record = [[i64; 8]; 6];

/// Give or take the alignment of its start.
#[track_caller]
fn assert_holds(elements: usize) {
    let used = accrt::device_properties().used_memory;
    let expected = 8 * elements..8 * elements + 256;
    assert!(expected.contains(&used), "{used} bytes are in use, for {elements} elements");
}

fn grid() -> Array<i64, 3> {
    Array::from_fn(SHAPE, |[k, j, i]| (10_000 * k + 100 * j + i) as i64)
}

fn records(count: usize) -> Vec<Record> {
    Vec::from_iter((0..count).map(|at| std::array::from_fn(|j| std::array::from_fn(|i| (48 * at + 8 * j + i) as i64))))
}

/// Gives the sum of the new values.
#[accrt::offload]
fn change_box(a: &mut Array<i64, 3>, [planes, rows, columns]: [Range<usize>; 3], is_offloaded: bool) -> i64 {
    let (last, mut sum) = (rows.end - 1, 0);
    #[acc(parallel loop collapse(2) reduction(+: sum) if(is_offloaded))]
    for k in planes.start..planes.end {
        for i in columns.start..columns.end {
            for j in rows.start..rows.end {
                a[[k, j, i]] = 3 * a[[k, j, i]] - a[[k, last, i]] + 1;
                sum += a[[k, j, i]];
            }
        }
    }
    sum
}

#[accrt::offload]
fn check_boxes(named: [Range<usize>; 3], reached: [Range<usize>; 3]) {
    let (mut a, mut plain, [planes, rows, columns]) = (grid(), grid(), named.clone());
    acc!(enter data copyin(a[[planes.start..planes.end, rows.start..rows.end, columns.start..columns.end]]));
    assert_eq!(change_box(&mut a, named.clone(), true), change_box(&mut plain, named.clone(), false));
    if 4 * rows.len() * columns.len() <= 3 * SHAPE[1] * SHAPE[2] {
        assert_holds(planes.len() * rows.len() * columns.len());
    }
    assert_eq!(change_box(&mut a, reached.clone(), true), change_box(&mut plain, reached, false));
    assert_eq!(a.to_vec(), plain.to_vec());
}

fn ranges(len: usize) -> impl Strategy<Value = Range<usize>> {
    (0..len, 0..len).prop_map(|(one, other)| one.min(other)..one.max(other) + 1)
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_box_takes_only_its_own_memory_until_a_loop_leaves_it(named in SHAPE.map(ranges), reached in SHAPE.map(ranges), is_deeper: bool) {
        let [planes, ..] = reached.clone();
        let reached = if is_deeper { [planes, named[1].clone(), named[2].clone()] } else { reached };
        with_room(PLENTY, || check_boxes(named, reached));
    }
}

#[test]
#[accrt::offload]
fn a_section_grows_without_moving_what_it_has() {
    with_room(PLENTY, || {
        let mut a = grid();
        acc!(enter data copyin(a[4..5]));
        assert_holds(240);
        change_box(&mut a, [4..5, 0..12, 0..20], true);
        let before = accrt::stats();
        change_box(&mut a, [4..6, 0..12, 0..20], true);
        let after = accrt::stats();
        assert!(
            after.bytes_to_device - before.bytes_to_device <= 8 * 240 && after.bytes_to_host == before.bytes_to_host
        );
    });
}

#[accrt::offload(callee)]
fn change_records(a: &mut [Record], columns: Range<usize>, is_offloaded: bool) {
    #[acc(parallel loop if(is_offloaded))]
    for at in 0..a.len() {
        a[at][2][3] -= a[at][1][4];
        for j in 1..4 {
            for i in columns.start..columns.end {
                a[at][j][i] = a[at][j][i] * 2 + j as i64;
            }
        }
    }
}

#[test]
#[accrt::offload]
fn parts_of_records_fit_where_the_whole_would_not() {
    const COUNT: usize = 1000;
    for columns in [0..8, 2..5] {
        let (mut a, mut plain) = (records(COUNT), records(COUNT));
        with_room(24 * COUNT, || {
            change_records(&mut plain, columns.clone(), false);
            #[acc(data copy(a[..][1..4][columns.start..columns.end]))]
            {
                #[acc(call)]
                change_records(&mut a, columns.clone(), true);
                assert_holds(COUNT * 3 * columns.len());
            }
        });
        assert!(a == plain);
    }
}

/// A copy must not become a swap, and an atomic needs the array unpacked.
#[test]
#[accrt::offload]
fn other_loops_keep_their_meaning() {
    with_room(PLENTY, || {
        let (mut a, mut b, source) = (Array::<i64, 2>::zeros([40, 30]), Array::zeros([40, 30]), grid());
        let first = source.as_slice();
        acc!(enter data create(zero: a[[.., 5..9]], b[[.., 5..9]]));
        for _ in 0..300 {
            #[acc(parallel loop collapse(2))]
            for j in 0..40 {
                for i in 5..9 {
                    b[[j, i]] = a[[j, i]] + first[i];
                }
            }
            #[acc(parallel loop collapse(2))]
            for j in 0..40 {
                for i in 5..9 {
                    a[[j, i]] = b[[j, i]];
                }
            }
        }
        #[acc(parallel loop)]
        for j in 0..40 {
            #[acc(atomic)]
            a[[j, 6]] += 1;
        }
        let row = |i: usize| if (5..9).contains(&i) { 300 * i as i64 } else { 0 };
        assert_eq!(b.to_vec(), Vec::from_iter((0..1200).map(|at| row(at % 30))));
        assert_eq!(a.to_vec(), Vec::from_iter((0..1200).map(|at| row(at % 30) + i64::from(at % 30 == 6))));
    });
}

#[test]
#[accrt::offload]
fn a_packed_section_survives_eviction_host_code_and_queues() {
    let (named, mut plain) = (|| [1..8, 2..7, 3..13], grid());
    with_room(500, || {
        let (mut a, mut other) = (grid(), Array::zeros(400));
        acc!(enter data copyin(a[[1..8, 2..7, 3..13]]) async(1));
        for step in 0..4 {
            assert_eq!(change_box(&mut a, named(), true), change_box(&mut plain, named(), false));
            assert_holds(350);
            crate::increment(&mut other);
            assert_eq!(a[[2, 3, step + 1]], plain[[2, 3, step + 1]]);
            (a[[5, step, 4]], plain[[5, step, 4]]) = (7, 7);
        }
        change_box(&mut a, named(), true);
        change_box(&mut plain, named(), false);
        acc!(exit data copyout(a[[1..8, 2..7, 3..13]]) async(2));
        assert_eq!(a.to_vec(), plain.to_vec());
    });
}

#[derive(Clone, Copy, Debug, PartialEq, accrt::Value)]
struct Sample {
    tag: u8,
    weight: f32,
    count: Option<u16>,
}

#[accrt::offload]
fn change_samples(
    a: &mut Array<[[Sample; 5]; 4], 2>,
    [rows, columns, outer, inner]: [Range<usize>; 4],
    is_offloaded: bool,
) {
    #[acc(data copy(a[[rows.start..rows.end, columns.start..columns.end]][outer.start..outer.end][inner.start..inner.end]) if(is_offloaded))]
    for _ in 0..2 {
        #[acc(parallel loop collapse(2) if(is_offloaded))]
        for j in rows.start..rows.end {
            for i in columns.start..columns.end {
                for line in &mut a[[j, i]][outer.start..outer.end] {
                    for at in inner.start..inner.end {
                        let Sample { tag, weight, count } = line[at];
                        line[at] = Sample {
                            tag: tag ^ 5,
                            weight: weight + f32::from(tag),
                            count: if count.is_some() { None } else { Some(u16::from(tag)) },
                        };
                    }
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_section_may_cut_both_between_records_and_within_them(named in [7, 9, 4, 5].map(ranges)) {
        let sample = |at: usize| Sample { tag: at as u8, weight: at as f32, count: (at % 3 < 2).then_some(at as u16) };
        let record = |[j, i]: [usize; 2]| std::array::from_fn(|y| std::array::from_fn(|x| sample(((j * 9 + i) * 4 + y) * 5 + x)));
        with_room(PLENTY, || {
            let [mut a, mut plain] = [(); 2].map(|()| Array::from_fn([7, 9], record));
            change_samples(&mut a, named.clone(), true);
            change_samples(&mut plain, named.clone(), false);
            assert_holds(named.iter().map(Range::len).product::<usize>() * size_of::<Sample>() / 8);
            assert_eq!(a.to_vec(), plain.to_vec());
        });
    }
}
