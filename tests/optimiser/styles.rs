//! One time step, in the ways that people write it.

use crate::{contents, fields, with};
use accrt::{Array, Pass};
use std::mem::swap;

const STEPS: usize = 21;
const SHAPE: [usize; 2] = [11, 75];
const LEN: usize = SHAPE[0] * SHAPE[1];

blocked! {
    counters_may_be_signed: signed(11, 75);
    each_step_may_be_a_kernels_region: in_kernels_regions(SHAPE);
    a_kernels_region_may_have_three_loops: in_a_deep_region([5, 12, 34]);
    rows_may_be_slices: by_rows(SHAPE);
    a_condition_may_test_the_step: with_a_source_that_stops(SHAPE);
}

twins! {
    fn signed(ny: i32, nx: i32) -> [Vec<f32>; 2] {
        let [mut u, mut v] = contents(fields(LEN)).map(|values| Vec::from_iter(values.iter().map(|x| *x as f32)));
        #[acc(data copy(u, v))]
        for _ in 0..STEPS {
            #[acc(parallel loop gang)]
            for j in 1..ny - 1 {
                #[acc(loop vector)]
                for i in 1..nx - 1 {
                    let mut sum = 0.0;
                    for dj in -1..=1 {
                        for di in -1..=1 {
                            sum += u[((j + dj) * nx + i + di) as usize];
                        }
                    }
                    v[(j * nx + i) as usize] = sum / 9.0;
                }
            }
            swap(&mut u, &mut v);
        }
        [u, v]
    }

    fn in_kernels_regions(shape: [usize; 2]) -> Vec<f64> {
        let ([ny, nx], [mut u], mut next) = (shape, contents(fields(LEN)), vec![0.0; LEN]);
        #[acc(data copy(u) create(next))]
        for _ in 0..STEPS {
            #[acc(kernels)]
            {
                for j in 1..ny - 1 {
                    for i in 1..nx - 1 {
                        next[j * nx + i] = 0.3 * (u[j * nx + i + 1] + u[(j - 1) * nx + i] + u[(j + 1) * nx + i]);
                    }
                }
                for j in 1..ny - 1 {
                    for i in 1..nx - 1 {
                        u[j * nx + i] = next[j * nx + i];
                    }
                }
            }
        }
        u
    }

    fn in_a_deep_region(shape: [usize; 3]) -> [Vec<f64>; 2] {
        let [nz, ny, nx] = shape;
        let [mut u, mut v] = fields(nz * ny * nx).map(|field| field.reshape(shape));
        #[acc(kernels vector_length(128))]
        for _ in 0..STEPS {
            for k in 1..nz - 1 {
                for j in 1..ny - 1 {
                    for i in 1..nx - 1 {
                        v[[k, j, i]] = 0.3 * (u[[k - 1, j, i]] + u[[k, j + 1, i]] + u[[k, j, i - 1]]) + (i * j) as f64;
                    }
                }
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    fn by_rows(shape: [usize; 2]) -> [Vec<f64>; 2] {
        let ([ny, nx], [mut u, mut v], [profile]) = (shape, fields(LEN), fields(shape[0]));
        for _ in 0..STEPS {
            #[acc(parallel loop)]
            for j in 1..ny - 1 {
                let (row, scale) = (&mut v[j * nx..][..nx], profile[j]);
                for i in 1..nx - 1 {
                    if u[j * nx + i] > 0.5 {
                        continue;
                    }
                    row[i] = scale * u[(j - 1) * nx + i] + 0.5 * u[j * nx + i + 1];
                }
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    /// In each loop, an element depends on those before it in its row.
    fn along_rows(shape: [usize; 2], way: u8) -> [Vec<f64>; 2] {
        let ([ny, nx], [mut u, mut v]) = (shape, fields(LEN).map(|field| field.reshape(shape)));
        for _ in 0..STEPS {
            if way == 0 {
                #[acc(parallel loop)]
                for j in 1..ny {
                    for i in 1..nx {
                        v[[j, i]] = 0.5 * (v[[j, i - 1]] + u[[j - 1, i]]);
                    }
                }
            } else if way == 1 {
                #[acc(parallel loop)]
                for j in 1..ny {
                    let mut mean = 0.0;
                    for i in 0..nx {
                        mean = 0.5 * (mean + u[[j - 1, i]]);
                        v[[j, i]] = mean;
                    }
                }
            } else {
                #[acc(parallel loop)]
                for j in 1..ny {
                    for i in 0..nx {
                        if u[[j - 1, i]] > 0.8 {
                            break;
                        }
                        v[[j, i]] = u[[j - 1, i]] - 0.1;
                    }
                }
            }
            swap(&mut u, &mut v);
        }
        contents([u, v])
    }

    fn advance(u: &Array<f64>, v: &mut Array<f64>) {
        #[acc(data present(u, v))]
        {
            #[acc(parallel loop)]
            for (v, u) in v.iter_mut().skip(1).zip(u.windows(3)) {
                *v = 0.25 * (u[0] + u[2]) + 0.5 * u[1];
            }
        }
    }

    fn with_a_source_that_stops(shape: [usize; 2]) -> [Vec<f64>; 3] {
        let ([ny, nx], [mut u, mut v, source]) = (shape, fields(LEN).map(|field| field.reshape(shape)));
        for step in 0..STEPS {
            #[acc(parallel loop collapse(2))]
            for j in 1..ny - 1 {
                for i in 1..nx - 1 {
                    v[[j, i]] = 0.5 * (u[[j - 1, i]] + u[[j + 1, i + 1]]);
                    if step < STEPS - 4 {
                        v[[j, i]] += step as f64 * source[[j, i]];
                    }
                }
            }
            swap(&mut u, &mut v);
        }
        contents([u, v, source])
    }

    fn in_flux_form(n: usize) -> [Vec<f64>; 3] {
        let [mut u, mut flux, mut rate] = fields(n);
        for _ in 0..STEPS {
            #[acc(parallel loop)]
            for i in 1..n - 1 {
                flux[i] = 0.5 * u[i] * u[i];
            }
            #[acc(parallel loop)]
            for i in 1..n - 1 {
                rate[i] = flux[i - 1] - flux[i + 1];
            }
            #[acc(parallel loop)]
            for i in 1..n - 1 {
                u[i] += 0.1 * (rate[i] + rate[i + 1]);
            }
        }
        contents([u, flux, rate])
    }

    fn ramp_then_hold(n: usize) -> [Vec<f64>; 2] {
        let [mut a, mut b] = fields(n);
        for step in 0..10 * STEPS {
            #[acc(parallel loop)]
            for i in 0..n {
                if step < 100 {
                    a[i] += step as f64;
                }
            }
            #[acc(parallel loop)]
            for i in 0..n {
                b[i] = if step % 3 == 0 { a[i] } else { 0.5 * b[i] + step as f64 };
            }
        }
        contents([a, b])
    }
}

#[accrt::offload]
fn in_calls(advance: fn(&Array<f64>, &mut Array<f64>)) -> [Vec<f64>; 2] {
    let [mut u, mut v] = fields(LEN);
    #[acc(data copy(u, v))]
    for _ in 0..STEPS {
        advance(&u, &mut v);
        advance(&v, &mut u);
    }
    contents([u, v])
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn each_step_may_be_a_call_with_its_own_region() {
    let stats = with(Pass::ALL, || assert_eq!(in_calls(advance), in_calls(advance::plain)));
    assert!(stats.blocked >= STEPS as u64, "{stats:?}");
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn loops_whose_conditions_test_the_step_are_fused() {
    let stats = with(&[Pass::Fusion], || assert_agree!(ramp_then_hold(100)));
    assert!(stats.launches < 12 * STEPS as u64, "{stats:?}");
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn fusing_the_end_of_a_step_with_the_next_does_not_keep_blocking_out() {
    assert!(with(&[Pass::Fusion], || assert_agree!(in_flux_form(200))).launches < 3 * STEPS as u64 - 10);
    let stats = with(Pass::ALL, || assert_agree!(in_flux_form(200)));
    assert!(stats.blocked >= STEPS as u64, "{stats:?}");
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_row_that_must_be_swept_in_order_is_not_blocked() {
    assert_eq!(with(Pass::ALL, || (0..3).for_each(|way| assert_agree!(along_rows(SHAPE, way)))).blocked, 0);
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_fault_surfaces_when_an_inner_region_ends() {
    #[accrt::offload]
    fn overrun(values: &mut Array<f64>, went_on: &mut bool) {
        #[acc(data copy(values))]
        {
            #[acc(kernels)]
            for i in 0..=LEN {
                values[i] = 1.0;
            }
            *went_on = true;
        }
    }
    let mut went_on = false;
    with(Pass::ALL, || _ = crate::oracle::panic_of(|| overrun(&mut Array::zeros(LEN), &mut went_on)));
    assert!(!went_on);
}
