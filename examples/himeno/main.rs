//! The Himeno benchmark of RIKEN: Jacobi steps for the pressure of an incompressible flow, with a 19-point stencil and
//! a coefficient array for each term. At the default size the third residual is checked against the benchmark's own.

mod solver;

use clap::Parser;
use solver::{Grid, Problem, THIRD_RESIDUAL, initial_pressure, jacobi};

#[derive(Parser)]
struct Arguments {
    /// Points along the two short sides; the long one has twice as many
    #[arg(default_value_t = 64, value_parser = clap::value_parser!(u16).range(3..))]
    size: u16,
    /// Jacobi steps
    #[arg(default_value_t = 50, value_parser = clap::value_parser!(u32).range(3..))]
    steps: u32,
}

fn main() {
    let Arguments { size, steps } = Arguments::parse();
    let n = usize::from(size);
    let shape = [n, n, 2 * n];
    println!("{n}×{n}×{} points on {}", 2 * n, accrt::device_name());
    let problem = Problem::new(shape);
    let mut p = initial_pressure(shape);
    let mut next = Grid::zeros(shape);

    let (residuals, time) = accrt::time(|| Vec::from_iter((0..steps).map(|_| jacobi(&problem, &mut p, &mut next))));
    let (third, last) = (residuals[2], residuals[residuals.len() - 1]);
    println!("residual {third:e} at step 3 and {last:e} at step {steps}, in {:.3} s", time.as_secs_f64());
    assert!(last < residuals[0], "the steps do not converge");
    if n == 64 {
        assert!((third / THIRD_RESIDUAL - 1.0).abs() < 1e-4, "the third residual should be {THIRD_RESIDUAL:e}");
    }
}
