//! MG of the NAS Parallel Benchmarks: multigrid V-cycles for Poisson's equation on a periodic cube. The result is
//! checked against the value that NASA publishes.

mod class;
#[path = "../common/nas_random.rs"]
mod nas_random;
mod solver;

use clap::Parser;
use class::Class;

#[derive(Parser)]
struct Arguments {
    /// The size of the problem
    #[arg(value_enum, default_value_t = Class::S, ignore_case = true)]
    class: Class,
}

fn main() {
    let (n, published) = Arguments::parse().class.side_and_residual();
    println!("{n}³ points on {}", accrt::device_name());
    let (mut finest, mut coarser) = solver::levels(n);
    let (residual, time) = accrt::time(|| solver::solve(&mut finest, &mut coarser));
    println!("residual = {residual:.12e}, in {:.3} s", time.as_secs_f64());
    assert!((residual / published - 1.0).abs() < 1e-8, "the published value is {published:e}");
}
