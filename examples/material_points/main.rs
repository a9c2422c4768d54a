//! A constitutive model of over twenty routines, run on records of 6×8 numbers under a cyclic load.
//!
//! With a Fortran directive compiler such a routine hung the compiler. Once it built, a launch failed for lack of
//! registers and silently left zeros, and its block size had to be tuned by hand. Here it compiles in seconds, the
//! block size follows from the registers that the compiled kernel uses, and every launch is tested for failure.

mod model;
mod tensor;

use clap::{Parser, ValueEnum};
use model::{Hardening, Material, Point};
use std::time::Instant;

/// Plain host code repeats the history of about this many points.
const SAMPLES: usize = 2000;

#[derive(Parser)]
struct Arguments {
    /// Material points
    #[arg(default_value_t = 100_000)]
    points: usize,
    /// Load steps
    #[arg(default_value_t = 100)]
    steps: usize,
    /// The law of isotropic hardening
    #[arg(long, value_enum, default_value_t = Law::Saturating)]
    hardening: Law,
}

#[derive(Clone, Copy, ValueEnum)]
enum Law {
    Linear,
    Saturating,
    Parabolic,
}

/// Whatever the path, the stress obeys Hooke's law, flow keeps the volume, and no point is outside its yield surface.
fn is_admissible(material: &Material, point: &Point) -> bool {
    let error = point.stress - material.elastic_stress(point.strain - point.plastic_strain);
    let is_inside = point.relative_stress().equivalent() <= point.history.flow_stress + 1e-6;
    error.dot(error) < 1e-12 && point.plastic_strain.trace().abs() < 1e-12 && (is_inside || point.history.slip == 0.0)
}

fn main() {
    let Arguments { points: len, steps, hardening } = Arguments::parse();
    println!("{len} points of {} bytes, {steps} steps, on {}", size_of::<Point>(), accrt::device_name());
    let material = Material::steel(match hardening {
        Law::Linear => Hardening::LINEAR,
        Law::Saturating => Hardening::SATURATING,
        Law::Parabolic => Hardening::PARABOLIC,
    });
    let mut points = model::specimen(len);
    let samples = Vec::from_iter(points.iter().copied().enumerate().step_by(len / SAMPLES + 1));

    let start = Instant::now();
    for step in 0..steps {
        model::advance(&material, &mut points, model::time_step(step));
    }
    let points = points.as_slice();
    println!("{:.3} s, transfers included", start.elapsed().as_secs_f64());

    let yielded = points.iter().filter(|point| point.history.slip > 0.0).count();
    let peak = points.iter().map(|point| point.history.peak_stress).fold(0.0, f64::max);
    println!("{yielded} points yielded, and the largest stress was {peak:.3} MPa");
    assert_eq!(points.iter().position(|point| !is_admissible(&material, point)), None, "a point is not admissible");
    for (at, mut expected) in samples {
        (0..steps).for_each(|step| material.update(&mut expected, model::time_step(step)));
        assert_eq!(points[at], expected, "point {at} differs from the host's");
    }
}
