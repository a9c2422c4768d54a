//! CG of the NAS Parallel Benchmarks: an eigenvalue of a sparse matrix by inverse iteration, with conjugate gradients
//! for each solve. The result is checked against the value that NASA publishes.

mod class;
mod matrix;
#[path = "../common/nas_random.rs"]
mod nas_random;
mod solver;

use clap::Parser;
use class::{Class, Problem};
use matrix::Matrix;
use solver::inverse_iteration;

#[derive(Parser)]
struct Arguments {
    /// The size of the problem
    #[arg(value_enum, default_value_t = Class::S, ignore_case = true)]
    class: Class,
}

fn main() {
    let Problem { n, nonzeros, iterations, shift, published } = Arguments::parse().class.problem();
    let matrix = Matrix::random(n, nonzeros, shift);
    println!("{n} rows, {} entries, on {}", matrix.values.len(), accrt::device_name());
    let (zeta, time) = accrt::time(|| shift + inverse_iteration(&matrix, iterations));
    println!("zeta = {zeta:.13}, in {:.3} s", time.as_secs_f64());
    assert!((zeta / published - 1.0).abs() < 1e-10, "the published value is {published}");
}
