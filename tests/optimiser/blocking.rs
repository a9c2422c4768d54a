//! Stencil codes whose steps are blocked in time. The sizes give several tiles along each axis, and ragged ends.

use crate::{contents, fields, oracle::noise, with};
use accrt::{Array, Pass};
use std::mem::swap;

const STEPS: usize = 29;

blocked! {
    a_copy_of_the_interior_keeps_both_borders: diffuse([9, 41, 70], false), diffuse([21, 5, 131], false);
    a_whole_copy_takes_the_scratch_border: diffuse([7, 37, 66], true);
    one_dimension_in_single_precision: line(1003), line(40);
    coupled_fields_in_one_loop: gray_scott(23, 260);
    staggered_grids_updated_in_place_with_a_source: maxwell(19, 150);
    three_rotating_levels_with_radius_two: wave([11, 36, 72]);
    a_box_written_as_inner_loops: smooth([8, 33, 68]);
    a_box_whose_planes_share_sums: weigh([9, 50, 66]);
    coefficient_fields_and_profiles: conduct([8, 35, 70]);
    radius_four_with_faces_in_the_body: wide(31, 200);
    red_and_black_in_place: relax(17, 141);
    integers_and_a_mask: life(20, 134);
}

twins! {
    fn diffuse(shape: [usize; 3], copies_all: bool) -> (Vec<f64>, Vec<f64>) {
        let [nz, ny, nx] = shape;
        let [mut phi, mut next] = contents(fields(nz * ny * nx));
        #[acc(data copy(phi, next))]
        for step in 0..STEPS {
            let dt = 0.1 / (1 + step) as f64;
            #[acc(parallel loop collapse(3))]
            for k in 1..nz - 1 {
                for j in 1..ny - 1 {
                    for i in 1..nx - 1 {
                        let (at, plane) = ((k * ny + j) * nx + i, ny * nx);
                        let around = phi[at - 1] + phi[at + 1] + phi[at - nx] + phi[at + nx] + phi[at - plane];
                        next[at] = phi[at] + dt * (around + 0.5 * phi[at + plane] - 6.0 * phi[at]);
                    }
                }
            }
            if copies_all {
                #[acc(parallel loop)]
                for at in 0..phi.len() {
                    phi[at] = next[at];
                }
            } else {
                #[acc(parallel loop collapse(3))]
                for k in 1..nz - 1 {
                    for j in 1..ny - 1 {
                        for i in 1..nx - 1 {
                            phi[(k * ny + j) * nx + i] = next[(k * ny + j) * nx + i];
                        }
                    }
                }
            }
        }
        (phi, next)
    }

    fn line(n: usize) -> [Vec<f32>; 2] {
        let [mut u, mut v] = contents(fields(n)).map(|values| Array::from_iter(values.iter().map(|x| *x as f32)));
        for _ in 0..STEPS {
            #[acc(parallel loop)]
            for i in 2..n - 1 {
                v[i] = 0.3 * u[i - 2] + 0.5 * u[i] + 0.2 * u[i + 1];
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    fn gray_scott(ny: usize, nx: usize) -> [Vec<f64>; 4] {
        let [mut u, mut v, mut new_u, mut new_v] = fields(ny * nx).map(|field| field.reshape([ny, nx]));
        for _ in 0..STEPS {
            #[acc(parallel loop collapse(2))]
            for j in 1..ny - 1 {
                for i in 1..nx - 1 {
                    let (a, b) = (u[[j, i]], v[[j, i]]);
                    let around_a = u[[j - 1, i]] + u[[j + 1, i]] + u[[j, i - 1]] + u[[j, i + 1]] - 4.0 * a;
                    let around_b = v[[j - 1, i]] + v[[j + 1, i]] + v[[j, i - 1]] + v[[j, i + 1]] - 4.0 * b;
                    new_u[[j, i]] = a + 0.16 * around_a - 0.1 * a * b * b + 0.035 * (1.0 - a);
                    new_v[[j, i]] = b + 0.08 * around_b + 0.1 * a * b * b - 0.1 * b;
                }
            }
            swap(&mut u, &mut new_u);
            swap(&mut v, &mut new_v);
        }
        contents([u, v, new_u, new_v])
    }

    fn maxwell(ny: usize, nx: usize) -> [Vec<f64>; 3] {
        let field = |shape: [usize; 2]| Array::from(noise(shape[0] * shape[1])).reshape(shape);
        let [mut ez, mut hx, mut hy] = [[ny, nx], [ny - 1, nx], [ny, nx - 1]].map(field);
        for step in 0..STEPS {
            #[acc(parallel loop collapse(2))]
            for j in 0..ny - 1 {
                for i in 0..nx {
                    hx[[j, i]] -= 0.5 * (ez[[j + 1, i]] - ez[[j, i]]);
                }
            }
            #[acc(parallel loop collapse(2))]
            for j in 0..ny {
                for i in 0..nx - 1 {
                    hy[[j, i]] += 0.5 * (ez[[j, i + 1]] - ez[[j, i]]);
                }
            }
            #[acc(parallel loop collapse(2))]
            for j in 1..ny - 1 {
                for i in 1..nx - 1 {
                    ez[[j, i]] += 0.5 * (hy[[j, i]] - hy[[j, i - 1]] - hx[[j, i]] + hx[[j - 1, i]]);
                }
            }
            let pulse = 1.0 / (1 + step) as f64;
            #[acc(parallel loop)]
            for j in 3..ny - 4 {
                ez[[j, nx / 2]] += pulse * j as f64;
            }
        }
        contents([ez, hx, hy])
    }

    fn wave(shape: [usize; 3]) -> [Vec<f64>; 3] {
        let [nz, ny, nx] = shape;
        let [mut old, mut u, mut new] = fields(nz * ny * nx).map(|field| field.reshape(shape));
        for _ in 0..STEPS {
            #[acc(parallel loop collapse(3))]
            for k in 2..nz - 2 {
                for j in 2..ny - 2 {
                    for i in 2..nx - 2 {
                        let mut sum = -7.5 * u[[k, j, i]];
                        for r in 1..=2 {
                            let behind = u[[k - r, j, i]] + u[[k, j - r, i]] + u[[k, j, i - r]];
                            let ahead = u[[k + r, j, i]] + u[[k, j + r, i]] + u[[k, j, i + r]];
                            sum += [0.0, 4.0 / 3.0, -1.0 / 12.0][r] * (behind + ahead);
                        }
                        new[[k, j, i]] = 2.0 * u[[k, j, i]] - old[[k, j, i]] + 0.1 * sum;
                    }
                }
            }
            swap(&mut old, &mut u);
            swap(&mut u, &mut new);
        }
        contents([old, u, new])
    }

    fn smooth(shape: [usize; 3]) -> [Vec<f64>; 2] {
        let ([nz, ny, nx], weights) = (shape, Array::from(vec![0.2, 0.05, 0.03, 0.01]));
        let [mut u, mut v] = fields(nz * ny * nx).map(|field| field.reshape(shape));
        for _ in 0..STEPS {
            #[acc(parallel loop collapse(3))]
            for k in 1..nz - 1 {
                for j in 1..ny - 1 {
                    for i in 1..nx - 1 {
                        let mut sum = 0.0;
                        for z in k - 1..=k + 1 {
                            for dy in 0..3 {
                                for dx in (0..3).rev() {
                                    if dy == 0 && dx == 2 {
                                        continue;
                                    }
                                    sum += weights[dx] * u[[z, j + dy - 1, i + dx - 1]];
                                }
                            }
                        }
                        v[[k, j, i]] = 0.4 * sum;
                    }
                }
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    fn weigh(shape: [usize; 3]) -> [Vec<f32>; 2] {
        let ([nz, ny, nx], weights) = (shape, [0.3, 0.05, 0.02, 0.01]);
        let [mut u, mut v] = contents(fields(nz * ny * nx)).map(|x| Array::from_iter(x.iter().map(|x| *x as f32)).reshape(shape));
        for _ in 0..STEPS {
            #[acc(parallel loop collapse(3))]
            for k in 1..nz - 1 {
                for j in 1..ny - 1 {
                    for i in 1..nx - 1 {
                        let at = |z, y, x| f64::from(u[[z, y, x]]);
                        let sides = |z| at(z, j, i - 1) + at(z, j, i + 1) + at(z, j - 1, i) + at(z, j + 1, i);
                        let corners = |z| at(z, j - 1, i - 1) + at(z, j + 1, i + 1) - at(z, j - 1, i + 1);
                        let edges = sides(k + 1) + corners(k) + sides(k - 1) * (k % 3) as f64;
                        let sum = weights[0] * at(k, j, i) + weights[1] * (sides(k) + at(k - 1, j, i)) + weights[2] * edges;
                        v[[k, j, i]] = 0.5 * v[[k, j, i]] + (sum + weights[3] * (corners(k - 1) + corners(k + 1))) as f32;
                    }
                }
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    fn conduct(shape: [usize; 3]) -> [Vec<f64>; 3] {
        let [nz, ny, nx] = shape;
        let ([mut u, mut rate, kappa], [profile]) = (fields(nz * ny * nx), fields(nx));
        for _ in 0..STEPS {
            #[acc(parallel loop collapse(3))]
            for k in 1..nz - 1 {
                for j in 1..ny - 1 {
                    for i in 1..nx - 1 {
                        let at = (k * ny + j) * nx + i;
                        let flux = |other: usize| (kappa[at] + kappa[other]) * (u[other] - u[at]);
                        rate[at] = flux(at - 1) * profile[i + 1] + flux(at + nx) + flux(at - ny * nx) + (j * k) as f64;
                    }
                }
            }
            #[acc(parallel loop)]
            for at in 0..u.len() {
                u[at] += 0.01 * rate[at] + 1e-6 * at as f64;
            }
        }
        contents([u, rate, kappa])
    }

    fn wide(ny: usize, nx: usize) -> [Vec<f64>; 2] {
        let [mut u, mut v] = fields(ny * nx);
        for _ in 0..STEPS {
            #[acc(parallel loop collapse(2))]
            for j in 0..ny {
                for i in 0..nx {
                    let at = j * nx + i;
                    if j < 4 || j >= ny - 4 || i < 4 || i >= nx - 3 {
                        v[at] = 0.9 * u[at];
                    } else {
                        v[at] = 0.3 * (u[at - 4] + u[at + 4 * nx + 3] + u[at - 4 * nx - 1]);
                    }
                }
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    fn relax(ny: usize, nx: usize) -> Vec<f64> {
        let [mut u, f] = fields(ny * nx).map(|field| field.reshape([ny, nx]));
        for colour in (0..2 * STEPS).map(|sweep| sweep % 2) {
            #[acc(parallel loop collapse(2))]
            for j in 1..ny - 1 {
                for i in 1..nx - 1 {
                    if (i + j) % 2 == colour {
                        u[[j, i]] = 0.25 * (u[[j - 1, i]] + u[[j + 1, i]] + u[[j, i - 1]] + u[[j, i + 1]] - f[[j, i]]);
                    }
                }
            }
        }
        u.to_vec()
    }

    fn life(ny: usize, nx: usize) -> [Vec<u32>; 2] {
        let [mut now, mut next] = contents(fields(ny * nx)).map(|x| Array::from_iter(x.iter().map(|x| x.to_bits() as u32)));
        let is_rock = Array::from_iter(noise(ny * nx).iter().map(|x| *x > 0.8));
        for _ in 0..STEPS {
            #[acc(parallel loop collapse(2))]
            for j in 1..ny - 1 {
                for i in 1..nx - 1 {
                    let at = j * nx + i;
                    if is_rock[at] {
                        continue;
                    }
                    next[at] = (now[at - nx - 1] ^ now[at + nx + 1]).wrapping_add(now[at + 1] / 3);
                }
            }
            swap(&mut now, &mut next);
        }
        contents([now, next])
    }

    fn periodic(n: usize) -> [Vec<f64>; 2] {
        let [mut u, mut v] = fields(n * n);
        for _ in 0..STEPS {
            #[acc(parallel loop collapse(2))]
            for j in 1..n - 1 {
                for i in 0..n {
                    // At the ends of a row, these are in the next row and the last.
                    v[j * n + i] = 0.5 * (u[j * n + i - 1] + u[j * n + i + 1]);
                }
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    fn repeat_without_advancing(n: usize) -> Vec<f64> {
        let [u, mut v, mut w] = fields(n);
        for _ in 0..STEPS {
            #[acc(parallel loop)]
            for i in 1..n - 1 {
                v[i] = u[i - 1] + u[i + 1];
            }
            #[acc(parallel loop)]
            for i in 2..n - 2 {
                w[i] = v[i - 1] + v[i + 1];
            }
        }
        w.to_vec()
    }
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_subscript_that_leaves_its_row_is_not_blocked() {
    assert_eq!(with(Pass::ALL, || assert_agree!(periodic(70))).blocked, 0);
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn repeated_work_is_never_dropped() {
    let stats = with(Pass::ALL, || assert_agree!(repeat_without_advancing(500)));
    assert!(stats.launches >= STEPS as u64, "{stats:?}");
}
