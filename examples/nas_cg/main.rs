//! CG of the NAS Parallel Benchmarks: an eigenvalue of a sparse matrix by inverse iteration, with conjugate gradients
//! for each solve. The result is checked against the value that NASA publishes.

mod matrix;
#[path = "../common/nas_random.rs"]
mod nas_random;

use clap::{Parser, ValueEnum};
use matrix::Matrix;

#[derive(Parser)]
struct Arguments {
    /// The size of the problem
    #[arg(value_enum, default_value_t = Class::S, ignore_case = true)]
    class: Class,
}

#[derive(Clone, Copy, ValueEnum)]
enum Class {
    S,
    W,
    A,
    B,
}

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
fn inverse_iteration(Matrix { starts, columns, values }: &Matrix, iterations: usize) -> f64 {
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

fn main() {
    let (n, nonzeros, iterations, shift, published) = match Arguments::parse().class {
        Class::S => (1_400, 7, 15, 10.0, 8.5971775078648),
        Class::W => (7_000, 8, 15, 12.0, 10.362595087124),
        Class::A => (14_000, 11, 15, 20.0, 17.130235054029),
        Class::B => (75_000, 13, 75, 60.0, 22.712745482631),
    };
    let matrix = Matrix::random(n, nonzeros, shift);
    println!("{n} rows, {} entries, on {}", matrix.values.len(), accrt::device_name());
    let (zeta, time) = accrt::time(|| shift + inverse_iteration(&matrix, iterations));
    println!("zeta = {zeta:.13}, in {:.3} s", time.as_secs_f64());
    assert!((zeta / published - 1.0).abs() < 1e-10, "the published value is {published}");
}
