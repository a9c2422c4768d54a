//! The Laplace solver of the OpenACC tutorials: relax, test for convergence on the host, copy back.
//!
//! Without a `data` region its tutorial version moves both arrays at every step and is slower than the CPU; with one,
//! host code that looks at the array sees stale values. Here the region keeps the arrays on the device, only `change`
//! comes back at each step, and any host access in the region is brought up to date first.

use clap::Parser;
use std::time::Instant;

#[derive(Parser)]
struct Arguments {
    /// Points along each side
    #[arg(default_value_t = 512, value_parser = clap::value_parser!(u16).range(3..))]
    size: u16,
    /// The most steps to take
    #[arg(default_value_t = 1000)]
    steps: usize,
    /// Stop once no point changes by more than this
    #[arg(long, default_value_t = 1e-6)]
    tolerance: f64,
}

/// Returns the largest change of each step.
#[accrt::offload]
fn relax(a: &mut [f64], n: usize, steps: usize, tolerance: f64) -> Vec<f64> {
    let mut next = vec![0.0; n * n];
    let mut changes = Vec::new();
    #[acc(data copy(a) create(next))]
    while changes.len() < steps && changes.last().is_none_or(|change| *change > tolerance) {
        let mut change = 0.0_f64;
        #[acc(parallel loop collapse(2) reduction(max: change))]
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                let at = j * n + i;
                next[at] = 0.25 * (a[at + 1] + a[at - 1] + a[at - n] + a[at + n]);
                change = change.max((next[at] - a[at]).abs());
            }
        }
        #[acc(parallel loop collapse(2))]
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                a[j * n + i] = next[j * n + i];
            }
        }
        changes.push(change);
    }
    changes
}

fn main() {
    let Arguments { size, steps, tolerance } = Arguments::parse();
    let n = usize::from(size);
    println!("{n}² points on {}", accrt::device_name());
    let mut a = vec![0.0; n * n];
    a[..n].fill(1.0);

    let start = Instant::now();
    let changes = relax(&mut a, n, steps, tolerance);
    changes.iter().enumerate().step_by(100).for_each(|(step, change)| println!("{step:5}, {change:.6}"));
    println!("{} steps in {:.3} s", changes.len(), start.elapsed().as_secs_f64());

    // The values that the tutorials publish, which hold while the far edges are out of reach.
    if n >= 256 {
        for (change, published) in changes.iter().step_by(100).zip(["0.250000", "0.002397", "0.001204", "0.000804"]) {
            assert_eq!(format!("{change:.6}"), published);
        }
    }
    // Averaging can only shrink the largest change, so the field is now at least that close to a solution.
    let interior = (1..n - 1).flat_map(|j| j * n + 1..(j + 1) * n - 1);
    let residuals = interior.map(|at| (0.25 * (a[at + 1] + a[at - 1] + a[at - n] + a[at + n]) - a[at]).abs());
    let residual = residuals.max_by(f64::total_cmp).unwrap_or(0.0);
    assert!(residual <= changes.last().unwrap_or(&0.25) + 1e-15, "the residual is {residual}");
}
