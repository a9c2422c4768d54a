//! Stencils whose sums over neighbours are loops, which blocking writes out.

use crate::{contents, fields, with};
use accrt::{Array, Pass};
use std::mem::swap;

const STEPS: usize = 24;

blocked! {
    a_radius_may_be_known_only_at_run_time: convolve(12, 90, 3);
    a_box_of_radius_four: blur(14, 100);
    a_star_of_radius_four_in_single_precision: seismic([11, 14, 40]);
    a_mask_of_neighbours_may_change: select(200);
}

twins! {
    fn convolve(ny: usize, nx: usize, radius: usize) -> [Vec<f64>; 2] {
        let ([mut u, mut v], [weights]) = (fields(ny * nx), fields(2 * radius + 1));
        for _ in 0..STEPS {
            #[acc(parallel loop collapse(2))]
            for j in radius..ny - radius {
                for i in radius..nx - radius {
                    let mut sum = 0.0;
                    for k in 0..weights.len() {
                        sum += weights[k] * u[j * nx + i + k - radius];
                    }
                    for d in -(radius as isize)..=radius as isize {
                        sum += 0.1 * u[(j as isize + d) as usize * nx + i];
                    }
                    v[j * nx + i] = 0.3 * sum;
                }
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    fn blur(ny: usize, nx: usize) -> [Vec<f64>; 2] {
        let [mut u, mut v] = fields(ny * nx).map(|field| field.reshape([ny, nx]));
        for _ in 0..STEPS {
            #[acc(parallel loop collapse(2))]
            for j in 4..ny - 4 {
                for i in 4..nx - 4 {
                    let mut sum = 0.0;
                    for y in j - 4..=j + 4 {
                        for x in i - 4..=i + 4 {
                            sum += u[[y, x]];
                        }
                    }
                    v[[j, i]] = sum / 81.0;
                }
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    fn seismic(shape: [usize; 3]) -> [Vec<f32>; 2] {
        const WEIGHTS: [f32; 4] = [1.6, -0.2, 0.025, -0.002];
        let [nz, ny, nx] = shape;
        let narrow = |values: Vec<f64>| Array::from_iter(values.iter().map(|x| *x as f32)).reshape(shape);
        let [mut old, mut u, speed] = contents(fields(nz * ny * nx)).map(narrow);
        for _ in 0..STEPS {
            #[acc(parallel loop collapse(3))]
            for k in 4..nz - 4 {
                for j in 4..ny - 4 {
                    for i in 4..nx - 4 {
                        let mut sum = -8.5 * u[[k, j, i]];
                        for (at, weight) in WEIGHTS.iter().enumerate() {
                            let r = at + 1;
                            let behind = u[[k - r, j, i]] + u[[k, j - r, i]] + u[[k, j, i - r]];
                            sum += weight * (behind + u[[k + r, j, i]] + u[[k, j + r, i]] + u[[k, j, i + r]]);
                        }
                        old[[k, j, i]] = 2.0 * u[[k, j, i]] - old[[k, j, i]] + 0.01 * speed[[k, j, i]] * sum;
                    }
                }
            }
            swap(&mut old, &mut u);
        }
        contents([old, u])
    }

    fn select(n: usize) -> [Vec<f64>; 2] {
        let [mut u, mut v] = fields(n);
        for step in 0..STEPS {
            let mask: u32 = if step < STEPS - 5 { 0b101 } else { 0b011 };
            #[acc(parallel loop)]
            for i in 1..n - 1 {
                let mut sum = 0.0;
                for k in 0..3 {
                    if (mask >> k) & 1 == 1 {
                        sum += u[i + k - 1];
                    }
                }
                v[i] = 0.5 * sum;
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    /// Where the range's start wraps round, it is empty.
    fn count_neighbours(n: usize) -> [Vec<f64>; 2] {
        let [mut u, mut v] = fields(n);
        for _ in 0..STEPS {
            #[acc(parallel loop)]
            for i in 0..n - 1 {
                let mut count = 1.0;
                for _ in i - 1..i + 2 {
                    count += 1.0;
                }
                v[i] = (u[i] + u[i + 1]) / count;
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_range_that_wraps_round_stays_empty() {
    with(Pass::ALL, || assert_agree!(count_neighbours(100)));
}
