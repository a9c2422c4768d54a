//! Explicit diffusion of a 3D field, written as its first author wrote it: compute `next`, then copy it back.
//!
//! With a Fortran directive compiler this worked at 512³. At 768³, where an array passes 2³¹ bytes, part of the field
//! was never computed, and then the program died of an illegal access. Here indexes are 64-bit, every subscript is
//! proved or checked, and every launch is tested for failure, so each cell is right or the program says why not.
//!
//! The field starts as a product of sines, which a step only scales. That gives the exact value of every cell.

#[path = "common/picture.rs"]
mod picture;

use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use std::error::Error;
use std::f64::consts::PI;
use std::path::PathBuf;
use std::time::{Duration, Instant};

const DT: f64 = 0.1;

#[derive(Parser)]
struct Arguments {
    /// Cells along each side
    #[arg(default_value_t = 128, value_parser = clap::value_parser!(u16).range(3..))]
    size: u16,
    /// Time steps
    #[arg(default_value_t = 200)]
    steps: u32,
    /// Write the middle slice of the final field to this PNG file
    #[arg(long)]
    png: Option<PathBuf>,
}

#[accrt::offload]
fn diffuse(phi: &mut [f64], n: usize, steps: u32, mut after_step: impl FnMut()) {
    let mut next = vec![0.0; n * n * n];
    #[acc(data copy(phi) create(next))]
    for _ in 0..steps {
        #[acc(parallel loop collapse(3))]
        for k in 1..n - 1 {
            for j in 1..n - 1 {
                for i in 1..n - 1 {
                    let at = (k * n + j) * n + i;
                    let around =
                        phi[at - 1] + phi[at + 1] + phi[at - n] + phi[at + n] + phi[at - n * n] + phi[at + n * n];
                    next[at] = phi[at] + DT * (around - 6.0 * phi[at]);
                }
            }
        }
        #[acc(parallel loop collapse(3))]
        for k in 1..n - 1 {
            for j in 1..n - 1 {
                for i in 1..n - 1 {
                    let at = (k * n + j) * n + i;
                    phi[at] = next[at];
                }
            }
        }
        after_step();
    }
}

/// Half waves along each axis.
const WAVES: [f64; 3] = [1.0, 2.0, 3.0];

fn initial_field(n: usize) -> impl Iterator<Item = f64> {
    let [z, y, x] = WAVES.map(|waves| Vec::from_iter((0..n).map(|i| (waves * PI * i as f64 / (n - 1) as f64).sin())));
    (0..n * n * n).map(move |at| z[at / (n * n)] * y[at / n % n] * x[at % n])
}

fn decay(n: usize, steps: u32) -> f64 {
    let laplacian: f64 = WAVES.iter().map(|waves| 2.0 * (waves * PI / (n - 1) as f64).cos() - 2.0).sum();
    (1.0 + DT * laplacian).powf(steps.into())
}

fn main() -> Result<(), Box<dyn Error>> {
    let Arguments { size, steps, png } = Arguments::parse();
    let n = usize::from(size);
    println!("{n}³ cells, {steps} steps, on {}", accrt::device_name());
    let mut phi = Vec::from_iter(initial_field(n));

    let style = ProgressStyle::with_template("{wide_bar} step {pos} of {len}, {eta} left")?;
    let (progress, start) = (ProgressBar::new(steps.into()).with_style(style), Instant::now());
    let (mut done, mut interval) = (0, 50);
    diffuse(&mut phi, n, steps, || {
        done += 1;
        if done % interval == 0 {
            // Launches run ahead of the device, so without this the bar would too. Steps between waits run best together.
            accrt::wait();
            if start.elapsed() / done * interval < Duration::from_secs(1) {
                interval *= 2;
            }
            if start.elapsed() > Duration::from_secs(1) {
                progress.set_position(done);
            }
        }
    });
    progress.finish_and_clear();
    println!("{:.3} s, transfers included", start.elapsed().as_secs_f64());

    if let Some(path) = png {
        picture::write_png(&path, &phi[n / 2 * n * n..][..n * n], n)?;
    }
    let scale = decay(n, steps);
    let errors = phi.iter().zip(initial_field(n)).map(|(value, initial)| (value - scale * initial).abs());
    let worst = errors.max_by(f64::total_cmp).unwrap_or(0.0);
    println!("largest error against the exact solution: {worst:.1e}");
    if worst < 1e-10 { Ok(()) } else { Err("the field is wrong".into()) }
}
