//! Inverse iteration, with conjugate gradients for each solve.

use super::matrix::Matrix;

const STEPS_OF_A_SOLVE: usize = 25;

#[accrt::offload]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let mut sum = 0.0;
    #[acc(parallel loop reduction(+: sum))]
    for i in 0..a.len() {
        sum += a[i] * b[i];
    }
    sum
}

/// Returns the eigenvalue of the shifted matrix that is nearest to zero.
#[accrt::offload]
pub fn inverse_iteration(Matrix { starts, columns, values }: &Matrix, iterations: usize) -> f64 {
    let n = starts.len() - 1;
    let mut x = vec![1.0; n];
    let (mut z, mut p, mut q, mut r) = (vec![0.0; n], vec![0.0; n], vec![0.0; n], vec![0.0; n]);
    let mut eigenvalue = 0.0;
    #[acc(data copyin(starts, columns, values, x) create(z, p, q, r))]
    for _ in 0..iterations {
        let mut rho = 0.0;
        #[acc(parallel loop reduction(+: rho))]
        for i in 0..n {
            z[i] = 0.0;
            r[i] = x[i];
            p[i] = x[i];
            rho += x[i] * x[i];
        }
        for _ in 0..STEPS_OF_A_SOLVE {
            #[acc(parallel loop)]
            for row in 0..n {
                let mut sum = 0.0;
                #[acc(loop reduction(+: sum))]
                for k in starts[row]..starts[row + 1] {
                    sum += values[k] * p[columns[k] as usize];
                }
                q[row] = sum;
            }
            let alpha = rho / dot(&p, &q);
            let previous = rho;
            rho = 0.0;
            #[acc(parallel loop reduction(+: rho))]
            for i in 0..n {
                z[i] += alpha * p[i];
                r[i] -= alpha * q[i];
                rho += r[i] * r[i];
            }
            let beta = rho / previous;
            #[acc(parallel loop)]
            for i in 0..n {
                p[i] = r[i] + beta * p[i];
            }
        }
        eigenvalue = 1.0 / dot(&x, &z);
        let length = dot(&z, &z).sqrt();
        #[acc(parallel loop)]
        for i in 0..n {
            x[i] = z[i] / length;
        }
    }
    eigenvalue
}
