//! ndarray's arrays and views.

use crate::observe::{assert_panics, moving};
use crate::oracle::ramp;
use ndarray::{Array1, Array2, Array3, ArrayView2, ArrayViewMut2, ShapeBuilder, s};

fn table(rows: usize, columns: usize, is_fortran: bool) -> Array2<i64> {
    Array2::from_shape_vec((rows, columns).set_f(is_fortran), ramp(rows * columns)).unwrap()
}

#[derive(accrt::Value)]
struct Fields {
    now: Array2<i64>,
    next: Array2<i64>,
}

#[accrt::routine]
fn around(a: &Array2<i64>, j: usize, i: usize) -> i64 {
    let (_, columns) = a.dim();
    a[(j - 1, i)] + a[[j + 1, i]] - 2 * a[[j, (i + 1) % columns]] + a.nrows() as i64
}

twins! {
    fn add(from: ArrayView2<i64>, mut to: ArrayViewMut2<i64>) {
        #[acc(parallel loop collapse(2))]
        for j in 0..to.nrows() {
            for i in 0..to.ncols() {
                to[(j, i)] += from[[j, i]] * (10 * j + i) as i64;
            }
        }
    }

    fn steps(is_fortran: bool) -> Array2<i64> {
        let mut fields = Fields { now: table(6, 7, is_fortran), next: table(6, 7, !is_fortran) };
        #[acc(data copy(fields.now, fields.next))]
        for _ in 0..3 {
            #[acc(parallel loop collapse(2))]
            for j in 1..fields.now.nrows() - 1 {
                for i in 0..fields.now.dim().1 {
                    fields.next[[j, i]] = around(&fields.now, j, i);
                }
            }
            std::mem::swap(&mut fields.now, &mut fields.next);
        }
        fields.now
    }

    fn by_iterators() -> (Array3<i64>, i64) {
        let (mut a, line, mut sum) = (Array3::zeros((2, 3, 4).f()), Array1::from(ramp(48)), 0);
        let every_other = line.slice(s![..;-2]);
        #[acc(parallel loop reduction(+: sum))]
        for (at, (own, other)) in a.iter_mut().zip(every_other.iter()).enumerate() {
            *own = other * at as i64;
            sum += every_other[at];
        }
        (a, sum)
    }
}

#[test]
fn views_of_any_order_move_only_their_elements() {
    for (is_fortran, step) in [(false, 1), (false, 3), (true, 1), (true, -2)] {
        let (from, mut found) =
            (table(5, 4, !is_fortran), table(9, 4 * usize::try_from(i32::abs(step)).unwrap(), is_fortran));
        let (mut expected, part) = (found.clone(), s![2..7, ..;step]);
        moving(40, 20, || add(from.view(), found.slice_mut(part)));
        add::plain(from.view(), expected.slice_mut(part));
        assert_eq!(found, expected);
    }
    let (row, mut found) = (Array1::from(ramp(3)), table(2, 3, false));
    add(row.broadcast((2, 3)).unwrap(), found.view_mut());
    assert_eq!(found.as_slice().unwrap(), [1, 4, 9, 14, 27, 42]);
}

#[test]
fn threads_may_have_interleaved_parts_of_one_array() {
    let (from, mut found) = (table(300, 200, false), table(300, 400, false));
    let mut expected = found.clone();
    let (even, odd) = found.multi_slice_mut((s![.., ..;2], s![.., 1..;2]));
    std::thread::scope(|scope| {
        [even, odd].map(|part| scope.spawn(|| add(from.view(), part))).map(|thread| thread.join().unwrap())
    });
    [0, 1].into_iter().for_each(|first| add::plain(from.view(), expected.slice_mut(s![.., first..;2])));
    assert_eq!(found, expected);
}

#[test]
fn owned_arrays_stay_on_the_device_in_a_region() {
    for is_fortran in [false, true] {
        assert_eq!(moving(84, 2 * 28, || steps(is_fortran)), steps::plain(is_fortran));
    }
}

#[test]
fn iterators_go_in_logical_order() {
    assert_eq!(by_iterators(), by_iterators::plain());
}

#[test]
#[accrt::offload]
fn a_method_that_a_slice_would_give_another_meaning_is_refused() {
    let (a, mut out) = (table(2, 2, true), [false; 2]);
    assert_panics(&["cannot call `as_slice` on a view"], || {
        #[acc(parallel loop)]
        for i in 0..2 {
            out[i] = a.as_slice().is_some();
        }
    });
    assert_panics(&["index out of bounds"], || add(table(2, 2, true).view(), table(2, 3, true).view_mut()));
}
