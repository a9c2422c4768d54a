//! Stencil codes that set their boundaries in each step.

use crate::{contents, fields, with};
use accrt::{Array, Pass};
use std::mem::swap;

const STEPS: usize = 17;

blocked! {
    one_loop_may_set_opposite_walls: insulate(13, 139);
    one_loop_may_set_the_faces_of_a_box: cool([6, 21, 40]);
    a_serial_block_may_set_the_ends_of_a_line: rod(300);
}

#[accrt::routine]
fn average(u: &Array<f64, 2>, j: usize, i: usize) -> f64 {
    0.3 * (u[[j - 1, i]] + u[[j + 1, i]] + u[[j, i - 1]]) + 0.1 * u[[j, i + 1]]
}

twins! {
    fn insulate(ny: usize, nx: usize) -> [Vec<f64>; 2] {
        let [mut u, mut v] = fields(ny * nx).map(|field| field.reshape([ny, nx]));
        for step in 0..STEPS {
            #[acc(parallel loop collapse(2))]
            for j in 1..ny - 1 {
                for i in 1..nx - 1 {
                    v[[j, i]] = average(&u, j, i);
                }
            }
            #[acc(parallel loop)]
            for j in 1..ny - 1 {
                let (left, right) = (v[[j, 1]], v[[j, nx - 2]]);
                v[[j, 0]] = left;
                v[[j, nx - 1]] = right + (step * j) as f64;
            }
            #[acc(parallel loop)]
            for i in 0..nx {
                v[[0, i]] = v[[1, i]];
                v[[ny - 1, i]] = -v[[ny - 2, i]];
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    fn cool(shape: [usize; 3]) -> [Vec<f64>; 2] {
        let [nz, ny, nx] = shape;
        let [mut u, mut v] = fields(nz * ny * nx);
        for _ in 0..STEPS {
            #[acc(parallel loop collapse(2))]
            for k in 0..nz {
                for i in 0..nx {
                    u[k * ny * nx + i] = u[(k * ny + 1) * nx + i];
                    u[(k * ny + ny - 1) * nx + i] *= 0.5;
                }
            }
            #[acc(parallel loop collapse(3))]
            for k in 1..nz - 1 {
                for j in 1..ny - 1 {
                    for i in 1..nx - 1 {
                        let at = (k * ny + j) * nx + i;
                        v[at] = 0.25 * (u[at - nx] + u[at + nx] + u[at + 1] - u[at - ny * nx]);
                    }
                }
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    fn rod(n: usize) -> [Vec<f64>; 2] {
        let [mut u, mut v] = fields(n);
        for step in 0..STEPS {
            #[acc(parallel loop)]
            for i in 1..n - 1 {
                v[i] = 0.5 * (u[i - 1] + u[i + 1]);
            }
            #[acc(serial)]
            {
                v[0] = step as f64;
                v[n - 1] = v[n - 2];
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    fn wrap_round(ny: usize, nx: usize) -> [Vec<f64>; 2] {
        let [mut u, mut v] = fields(ny * nx).map(|field| field.reshape([ny, nx]));
        for _ in 0..STEPS {
            #[acc(parallel loop collapse(2))]
            for j in 1..ny - 1 {
                for i in 1..nx - 1 {
                    v[[j, i]] = average(&u, j, i);
                }
            }
            #[acc(parallel loop)]
            for j in 0..ny {
                v[[j, 0]] = v[[j, nx - 2]];
                v[[j, nx - 1]] = v[[j, 1]];
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    fn trade_ghosts(ny: usize, nx: usize) -> [Vec<f64>; 2] {
        let [mut u, mut v] = fields(ny * nx).map(|field| field.reshape([ny, nx]));
        for _ in 0..STEPS {
            #[acc(parallel loop collapse(2))]
            for j in 1..ny - 1 {
                for i in 1..nx - 1 {
                    v[[j, i]] = average(&u, j, i);
                }
            }
            #[acc(parallel loop)]
            for j in 0..ny {
                (v[[j, 0]], v[[j, 1]]) = (v[[j, 1]], v[[j, 0]]);
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    /// The last step overwrites one of the walls that earlier steps wrote, and leaves the other.
    fn record_walls(ny: usize, nx: usize, earlier_steps: usize) -> [Vec<f64>; 3] {
        let [mut u, mut v, mut walls] = fields(ny * nx).map(|field| field.reshape([ny, nx]));
        for step in 0..=earlier_steps {
            #[acc(parallel loop collapse(2))]
            for j in 1..ny - 1 {
                for i in 1..nx - 1 {
                    v[[j, i]] = average(&u, j, i);
                }
            }
            let far = if step < earlier_steps { nx - 1 } else { nx - 2 };
            #[acc(parallel loop)]
            for j in 0..ny {
                walls[[j, far]] = v[[j, far - 1]];
                walls[[j, 0]] = v[[j, 1]];
            }
            swap(&mut u, &mut v);
        }
        contents([u, v, walls])
    }
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn walls_that_depend_on_each_other_keep_their_values() {
    with(Pass::ALL, || {
        assert_agree!(wrap_round(9, 70));
        assert_agree!(trade_ghosts(9, 70));
    });
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_wall_is_stored_though_the_opposite_one_is_about_to_be_overwritten() {
    // For one of these, a pass ends just before the last step.
    let stats = with(Pass::ALL, || (1..=16).rev().for_each(|steps| assert_agree!(record_walls(9, 70, steps))));
    assert!(stats.blocked > 0);
}
