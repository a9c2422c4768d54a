//! Compressible flow in a square by finite volumes, with the state in a struct and the step in several methods. Sod's
//! shock tube is run along each axis in turn, and checked against its exact solution.

mod gas;
mod sod;
mod solver;

use clap::Parser;
use solver::Solver;

#[derive(Parser)]
struct Arguments {
    /// Cells along each side
    #[arg(default_value_t = 128, value_parser = clap::value_parser!(u16).range(16..))]
    size: u16,
}

const END: f64 = 0.2;

/// Returns the number of steps.
fn run(solver: &mut Solver, mut time_left: f64) -> usize {
    let mut steps = 0;
    while time_left > 0.0 {
        time_left -= solver.step(time_left);
        steps += 1;
    }
    steps
}

fn main() {
    let n = usize::from(Arguments::parse().size);
    println!("{n}² cells on {}", accrt::device_name());
    for (axis, name) in ["x", "y"].into_iter().enumerate() {
        let mut solver = sod::tube(n, axis);
        let (steps, time) = accrt::time(|| run(&mut solver, END));
        let error = sod::mean_error(&solver, axis, END);
        println!("along {name}: {steps} steps in {:.3} s, mean error in density {error:.2e}", time.as_secs_f64());
        assert!(error < sod::tolerance(n, END), "the density is wrong");
    }
}
