//! Explicit diffusion of a 3D field, written as its first author wrote it: compute `next`, then copy it back.
//!
//! With a Fortran directive compiler this worked at 512³. At 768³, where an array passes 2³¹ bytes, part of the field
//! was never computed, and then the program died of an illegal access. Here indexes are 64-bit, every subscript is
//! proved or checked, and every launch is tested for failure, so each cell is right or the program says why not.

#[path = "common/diffusion.rs"]
mod diffusion;
#[path = "common/picture.rs"]
mod picture;

use clap::Parser;
use diffusion::{exact_field, largest_error, stepped};
use indicatif::{ProgressBar, ProgressStyle};
use std::error::Error;
use std::path::PathBuf;
use std::time::{Duration, Instant};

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
                    next[at] = stepped(phi, at, n);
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

fn main() -> Result<(), Box<dyn Error>> {
    let Arguments { size, steps, png } = Arguments::parse();
    let n = usize::from(size);
    println!("{n}³ cells, {steps} steps, on {}", accrt::device_name());
    let mut phi = Vec::from_iter(exact_field(n, n, 0..n, 0));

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
                progress.set_position(done.into());
            }
        }
    });
    progress.finish_and_clear();
    println!("{:.3} s, transfers included", start.elapsed().as_secs_f64());

    if let Some(path) = png {
        picture::write_png(&path, &phi[n / 2 * n * n..][..n * n], n)?;
    }
    let worst = largest_error(&phi, exact_field(n, n, 0..n, steps));
    println!("largest error against the exact solution: {worst:.1e}");
    if worst < 1e-10 { Ok(()) } else { Err("the field is wrong".into()) }
}
