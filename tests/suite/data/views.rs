//! A view is a slice with gaps, of which the device holds only the elements.

use super::observe::{assert_panics, moving};
use crate::oracle::ramp;
use accrt::{Array, DeviceType, View, ViewMut};

#[accrt::routine]
fn mirrored(a: &View<i64, 2>, j: usize, i: usize) -> i64 {
    a[[j, a.shape()[1] - 1 - i]]
}

#[accrt::offload]
fn total(a: &ViewMut<i64, 2>) -> i64 {
    let mut sum = 0;
    #[acc(parallel loop reduction(+: sum))]
    for j in 0..a.shape()[0] {
        sum += a[[j, 0]];
    }
    sum
}

twins! {
    fn add_mirrored(rows: usize, steps: usize) -> Vec<i64> {
        let (from, mut to) = (Array::from(ramp(9 * rows)).reshape([9, rows]), ramp(rows * 11));
        let source = from.view([2..7, 0..rows]).transposed();
        let mut target = ViewMut::new(&mut to, [rows, 11]).section([0..rows, 4..9]);
        #[acc(data copyin(source) copy(target))]
        for _ in 0..steps {
            #[acc(parallel loop collapse(2))]
            for j in 0..target.shape()[0] {
                for i in 0..5 {
                    target[[j, i]] += mirrored(&source, j, i) * source[[j, i]];
                }
            }
        }
        to
    }

    fn count_in_a_column(len: usize, mut seen: Array<i64>) -> Vec<i64> {
        let (mut table, picks) = (ramp(12), Vec::from_iter((0..2 * len).map(|at| at * 7 % 4)));
        let picks = View::new(&picks, [len, 2]).section([0..len, 1..2]);
        let mut counts = ViewMut::new(&mut table, [4, 3]).section([0..4, 1..2]);
        #[acc(parallel loop)]
        for i in 0..len {
            #[acc(atomic)]
            counts[[picks[[i, 0]], 0]] += 1;
            seen[i] = 1;
        }
        table
    }

    fn scatter_through_a_column(column: usize) -> Vec<i64> {
        let (mut a, table) = (vec![0; 3], [2, 0, 0, 0, 1, 2]);
        let places = View::new(&table, [3, 2]).section([0..3, column..column + 1]);
        #[acc(parallel loop)]
        for i in 0..3 {
            a[places[[i, 0]]] = i as i64;
        }
        a
    }
}

#[test]
fn only_the_elements_of_a_view_move() {
    moving(2 * 5 * 7, 5 * 7, || assert_agree!(add_mirrored(7, 3)));
    assert_agree!(add_mirrored(0, 1));
    assert!(add_mirrored(130_001, 1) == add_mirrored::plain(130_001, 1));
}

#[test]
#[accrt::offload]
fn a_mapped_view_takes_only_its_own_memory_and_is_found_by_callees() {
    let (mut a, before) = (ramp(400), accrt::device_properties().used_memory);
    let mut part = ViewMut::new(&mut a, [20, 20]).section([5..15, 3..5]);
    #[acc(data copy(part))]
    {
        let used = accrt::device_properties().used_memory - before;
        assert_eq!(used, if accrt::device_type() == DeviceType::Host { 0 } else { 8 * 20 });
        assert_eq!(moving(0, 0, || total(&part)), 1940);
        #[acc(parallel loop present(part))]
        for j in 0..10 {
            part[[j, 0]] = 1;
        }
        part[[0, 0]] += 5;
        assert_eq!(total(&part), 15);
    }
    assert_eq!((a[103], a[104], a[123], a[122]), (6, 105, 1, 123));
}

#[test]
fn views_take_atomics_and_serve_as_tables() {
    assert_agree!(count_in_a_column(5000, Array::zeros(5000)));
    assert_eq!(count_in_a_column(9, Array::device_only(9)), count_in_a_column::plain(9, Array::zeros(9)));
    assert_agree!(scatter_through_a_column(0));
    assert_panics(&["`a`"], || scatter_through_a_column(1));
}

#[test]
fn a_view_that_does_not_fit_is_refused() {
    assert_panics(&["5 elements cannot take the shape [2, 3]"], || View::new(&[0; 5], [2, 3]).len());
    assert_panics(&["the section 1..4 is out of range on axis 1"], || {
        View::new(&[0; 6], [2, 3]).section([0..2, 1..4]).len()
    });
}
