//! `collapse` visits each point of a nest once, whatever its shape.

use accrt::Array;

twins! {
    fn plane(rows: usize, columns: usize, margin: usize) -> (Vec<usize>, usize) {
        let (width, mut visits) = (columns + margin, 0);
        let mut out = vec![7; rows * width];
        #[acc(parallel loop collapse(2))]
        for j in 0..rows {
            let row = j * width;
            for i in margin..width {
                out[row + i] += j * 1000 + i;
            }
        }
        #[acc(parallel loop collapse(2) reduction(+: visits))]
        for j in 0..rows {
            for i in margin..width {
                visits += out[j * width + i];
            }
        }
        (out, visits)
    }

    fn block(shape: [usize; 3]) -> Vec<u32> {
        let [nz, ny, nx] = shape;
        let mut out = Array::<u32, 3>::zeros([nz + 1, ny + 2, nx + 3]);
        #[acc(parallel loop collapse(3))]
        for k in 1..=nz {
            let depth = k as u32 * 1_000_000;
            for j in 2..ny + 2 {
                let height = depth + j as u32 * 1000;
                for i in 3..nx + 3 {
                    out[[k, j, i]] += height + i as u32;
                }
            }
        }
        out.to_vec()
    }

    fn four_deep(shape: [usize; 4]) -> Vec<usize> {
        let [nw, nz, ny, nx] = shape;
        let mut out = Array::<usize, 4>::zeros(shape);
        #[acc(parallel loop collapse(4))]
        for w in 0..nw {
            for k in (0..nz).rev() {
                for j in 0..ny {
                    for i in 0..nx {
                        out[[w, k, j, i]] += 1 + ((w * nz + k) * ny + j) * nx + i;
                    }
                }
            }
        }
        out.to_vec()
    }

    fn mixed(low: i8, step: usize) -> Vec<i64> {
        let mut out = vec![0; 20 * 256];
        #[acc(parallel loop collapse(2))]
        for j in (low..10).rev() {
            'columns: for i in (1..=u8::MAX).step_by(step) {
                for skipped in 3..6 {
                    if i == skipped {
                        continue 'columns;
                    }
                }
                out[(j + 10) as usize * 256 + i as usize] = i64::from(j) * i64::from(i);
            }
        }
        out
    }

    fn interior(rows: usize, columns: usize) -> usize {
        let mut count = 0;
        #[acc(parallel loop collapse(2) reduction(+: count))]
        for _ in 0..rows {
            for _ in 1..columns - 1 {
                count += 1;
            }
        }
        count
    }
}

#[test]
fn two_loops_cover_odd_thin_and_flat_planes() {
    for (rows, columns) in [(1, 1), (1, 700), (700, 1), (300, 3), (9, 31), (17, 33), (5, 64), (11, 257), (0, 5), (5, 0)]
    {
        for margin in [0, 5, 33] {
            assert_agree!(plane(rows, columns, margin));
        }
    }
}

#[test]
fn three_loops_cover_odd_thin_and_flat_blocks() {
    for shape in [[1, 1, 1], [300, 1, 1], [1, 300, 1], [1, 1, 300], [9, 7, 5], [3, 5, 67], [17, 2, 130], [4, 0, 4]] {
        assert_agree!(block(shape));
    }
}

#[test]
fn four_loops_cover_their_box() {
    for shape in [[1, 1, 1, 1], [2, 3, 5, 7], [33, 1, 2, 1], [1, 19, 17, 2], [3, 2, 2, 70]] {
        assert_agree!(four_deep(shape));
    }
}

#[test]
fn collapsed_loops_may_differ_in_type_and_direction() {
    for (low, step) in [(-10, 1), (-3, 2), (9, 127)] {
        assert_agree!(mixed(low, step));
    }
}

#[test]
fn an_inner_range_is_not_evaluated_when_the_outer_is_empty() {
    assert_agree!(interior(0, 0));
    assert_agree!(interior(3, 9));
}

#[test]
fn large_nests_against_the_grain_run_every_iteration_once() {
    twins! {
        fn turned_and_transposed(planes: usize, rows: usize, columns: usize) -> [Vec<i64>; 2] {
            let [mut a, mut b] = [(); 2].map(|()| crate::oracle::ramp(planes * rows * columns));
            #[acc(parallel loop collapse(2))]
            for i in (1..columns).rev() {
                for j in 2..planes * rows {
                    a[j * columns + i] ^= (i ^ j) as i64;
                }
            }
            #[acc(parallel loop collapse(3))]
            for j in 0..rows {
                for k in 0..planes {
                    for i in 0..columns {
                        b[(k * columns + i) * rows + j] ^= a[(k * rows + j) * columns + i];
                    }
                }
            }
            [a, b]
        }
    }
    twins! {
        fn wholly_turned(planes: usize, rows: usize, columns: usize) -> [Vec<i64>; 2] {
            let [mut a, mut b] = [(); 2].map(|()| crate::oracle::ramp(planes * rows * columns));
            #[acc(parallel loop collapse(3))]
            for i in 1..columns {
                for j in (0..rows).step_by(2) {
                    for k in 1..planes {
                        a[(k * rows + j) * columns + i] ^= (i + 3 * j + 5 * k) as i64;
                    }
                }
            }
            let mut view = accrt::ViewMut::new(&mut b, [planes * rows, columns]).transposed();
            #[acc(parallel loop collapse(2))]
            for i in 0..columns {
                for j in 0..planes * rows {
                    view[[i, j]] ^= (i + 3 * j) as i64;
                }
            }
            [a, b]
        }
    }
    // With more threads, so few tiles would not be used.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    pool.install(|| assert_agree!(turned_and_transposed(2, 67, 531)));
    pool.install(|| assert_agree!(wholly_turned(97, 13, 101)));
    pool.install(|| assert_agree!(wholly_turned(3, 9, 9001)));
}
