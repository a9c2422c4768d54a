//! Flow along a periodic channel under a body force, by the lattice Boltzmann method: D2Q9, one relaxation time, and
//! walls that bounce particles back. The flow in an empty channel is checked against Poiseuille's parabola.

#[path = "common/picture.rs"]
mod picture;

use accrt::Array;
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

const DIRECTIONS: [[isize; 2]; 9] = [[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]];
const OPPOSITE: [usize; 9] = [0, 3, 4, 1, 2, 7, 8, 5, 6];
const WEIGHTS: [f64; 9] =
    [4.0 / 9.0, 1.0 / 9.0, 1.0 / 9.0, 1.0 / 9.0, 1.0 / 9.0, 1.0 / 36.0, 1.0 / 36.0, 1.0 / 36.0, 1.0 / 36.0];

/// In cells a step, well below the speed of sound.
const SPEED: f64 = 0.05;

#[accrt::routine]
fn equilibrium(q: usize, density: f64, [u, v]: [f64; 2]) -> f64 {
    let along = DIRECTIONS[q][0] as f64 * u + DIRECTIONS[q][1] as f64 * v;
    WEIGHTS[q] * density * (1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (u * u + v * v))
}

/// Density and velocity.
#[accrt::routine]
fn moments(populations: [f64; 9]) -> (f64, [f64; 2]) {
    let density: f64 = populations.iter().sum();
    let momentum = |axis: usize| (0..9).map(|q| DIRECTIONS[q][axis] as f64 * populations[q]).sum::<f64>();
    (density, [momentum(0) / density, momentum(1) / density])
}

struct Channel {
    /// After collision, indexed by direction, row and column.
    populations: Array<f64, 3>,
    next: Array<f64, 3>,
    solid: Array<bool, 2>,
    viscosity: f64,
    force: f64,
}

impl Channel {
    fn new(shape: [usize; 2], viscosity: f64, force: f64, speed: f64, obstacle: impl Fn(f64, f64) -> bool) -> Channel {
        let [ny, nx] = shape;
        Channel {
            populations: Array::from_fn([9, ny, nx], |[q, _, _]| equilibrium(q, 1.0, [speed, 0.0])),
            next: Array::zeros([9, ny, nx]),
            solid: Array::from_fn(shape, |[y, x]| y == 0 || y == ny - 1 || obstacle(x as f64, y as f64)),
            viscosity,
            force,
        }
    }

    #[accrt::offload]
    fn step(&mut self) {
        let [ny, nx] = self.solid.shape();
        let rate = 1.0 / (3.0 * self.viscosity + 0.5);
        #[acc(parallel loop collapse(2))]
        for y in 1..ny - 1 {
            for x in 0..nx {
                if self.solid[[y, x]] {
                    continue;
                }
                let arriving: [f64; 9] = std::array::from_fn(|q| {
                    let [dx, dy] = DIRECTIONS[q];
                    let from_x = (x as isize - dx).rem_euclid(nx as isize) as usize;
                    let from_y = (y as isize - dy) as usize;
                    if self.solid[[from_y, from_x]] {
                        self.populations[[OPPOSITE[q], y, x]]
                    } else {
                        self.populations[[q, from_y, from_x]]
                    }
                });
                let (density, velocity) = moments(arriving);
                for q in 0..9 {
                    let push = 3.0 * WEIGHTS[q] * DIRECTIONS[q][0] as f64 * self.force;
                    self.next[[q, y, x]] =
                        arriving[q] + rate * (equilibrium(q, density, velocity) - arriving[q]) + push;
                }
            }
        }
        std::mem::swap(&mut self.populations, &mut self.next);
    }

    fn run(&mut self, steps: usize) {
        let [ny, nx] = self.solid.shape();
        println!("{nx}×{ny} cells, {steps} steps, on {}", accrt::device_name());
        let ((), time) = accrt::time(|| (0..steps).for_each(|_| self.step()));
        println!("{:.3} s", time.as_secs_f64());
    }

    /// Halfway through the force's push, which is what the method is accurate for.
    fn velocity(&self, y: usize, x: usize) -> [f64; 2] {
        if self.solid[[y, x]] {
            return [0.0; 2];
        }
        let (_, [u, v]) = moments(std::array::from_fn(|q| self.populations[[q, y, x]]));
        [u - 0.5 * self.force, v]
    }
}

fn poiseuille(ny: usize) -> Result<(), Box<dyn Error>> {
    // At this viscosity a bounce puts the wall exactly halfway between two cells.
    let viscosity = 3.0_f64.sqrt() / 12.0;
    let height = (ny - 2) as f64;
    let force = 8.0 * viscosity * SPEED / (height * height);
    let mut channel = Channel::new([ny, ny], viscosity, force, 0.0, |_, _| false);
    // The slowest mode then has 5e-5 of its start left.
    channel.run((height * height / viscosity) as usize);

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
    channel.run((nx as f64 / SPEED) as usize);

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
