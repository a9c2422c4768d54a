//! Flow along a periodic channel under a body force, by the lattice Boltzmann method: D2Q9, one relaxation time, and
//! walls that bounce particles back. The flow in an empty channel is checked against Poiseuille's parabola.

mod channel;
#[path = "../common/picture.rs"]
mod picture;

use channel::Channel;
use clap::Parser;
use std::error::Error;
use std::path::PathBuf;

#[derive(Parser)]
struct Arguments {
    /// Cells across the channel, its two walls included
    #[arg(default_value_t = 34, value_parser = clap::value_parser!(u16).range(6..))]
    width: u16,
    /// Put a cylinder in the channel, and draw the vorticity of its wake to this PNG file. Try a width of 128
    #[arg(long, value_name = "PNG")]
    wake: Option<PathBuf>,
}

/// In cells a step, well below the speed of sound.
const SPEED: f64 = 0.05;

fn run(channel: &mut Channel, steps: usize) {
    let [ny, nx] = channel.solid.shape();
    println!("{nx}×{ny} cells, {steps} steps, on {}", accrt::device_name());
    let ((), time) = accrt::time(|| (0..steps).for_each(|_| channel.step()));
    println!("{:.3} s", time.as_secs_f64());
}

fn poiseuille(ny: usize) -> Result<(), Box<dyn Error>> {
    // At this viscosity a bounce puts the wall exactly halfway between two cells.
    let viscosity = 3.0_f64.sqrt() / 12.0;
    let height = (ny - 2) as f64;
    let force = 8.0 * viscosity * SPEED / (height * height);
    let mut channel = Channel::new([ny, ny], viscosity, force, 0.0, |_, _| false);
    // The slowest mode then has 5e-5 of its start left.
    run(&mut channel, (height * height / viscosity) as usize);

    let exact = |y: f64| force / (2.0 * viscosity) * y * (height - y);
    let errors = (1..ny - 1).map(|y| (channel.velocity(y, ny / 2)[0] - exact(y as f64 - 0.5)).abs() / SPEED);
    let worst = errors.max_by(f64::total_cmp).unwrap_or(0.0);
    println!("largest error against the parabola: {worst:.1e} of its peak");
    if worst < 2e-4 { Ok(()) } else { Err("the profile is wrong".into()) }
}

fn wake(ny: usize, png: PathBuf) -> Result<(), Box<dyn Error>> {
    let (nx, height) = (5 * ny, ny as f64);
    let radius = height / 10.0;
    // A Reynolds number of 150, unless the grid is too coarse to keep that stable.
    let viscosity = (2.0 * radius * SPEED / 150.0).max(0.008);
    // Balances the drag of the walls and the cylinder, roughly.
    let force = (12.0 * viscosity * SPEED / height + 2.0 * radius * SPEED * SPEED / nx as f64) / height;
    // Off the axis, so that vortices start to shed.
    let cylinder = |x: f64, y: f64| (x - height / 2.0).hypot(y - 0.47 * height) < radius;
    let mut channel = Channel::new([ny, nx], viscosity, force, SPEED, cylinder);
    run(&mut channel, (nx as f64 / SPEED) as usize);

    let vorticity = |y: usize, x: usize| {
        let [left, right, below, above] =
            [(y, x - 1), (y, x + 1), (y - 1, x), (y + 1, x)].map(|(y, x)| channel.velocity(y, x));
        (right[1] - left[1] - above[0] + below[0]) / 2.0
    };
    let cells = (1..ny - 1).flat_map(|y| (1..nx - 1).map(move |x| (y, x)));
    let field = Vec::from_iter(cells.map(|(y, x)| vorticity(y, x) * radius / (1.5 * SPEED)));
    if !field.iter().all(|value| value.is_finite()) {
        return Err("the flow became unstable".into());
    }
    picture::write_png(&png, &field, nx - 2)
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Arguments::parse();
    match arguments.wake {
        Some(png) => wake(arguments.width.into(), png),
        None => poiseuille(arguments.width.into()),
    }
}
