//! Large records, one to an iteration: the `material_points` example's model, and two light loops over its points.

#[allow(dead_code, reason = "only one law of hardening is timed")]
#[path = "../../examples/material_points/model.rs"]
mod model;
#[path = "../../examples/material_points/tensor.rs"]
mod tensor;

use crate::table::{Table, seconds};
use accrt::Array;
use model::{Hardening, Material, Point};
use tensor::Tensor;

/// One whole cycle of the load.
const STEPS: u32 = 40;

pub fn run(table: &mut Table) {
    let steel = Material::steel(Hardening::SATURATING);
    for (name, len) in [("points 100000", 100_000), ("points 500000", 500_000)] {
        measure(table, name, len, |points, dt| model::advance(&steel, points, dt), |point, dt| steel.update(point, dt));
    }
    let (name, len) = ("points-predict 500000", 500_000);
    measure(table, name, len, |points, dt| predict_all(&steel, points, dt), |point, dt| predict(&steel, point, dt));
    measure(table, "points-turn 500000", len, |points, _| turn_all(points), |point, _| turn(point));
}

fn measure(
    table: &mut Table,
    name: &str,
    len: usize,
    step_all: impl Fn(&mut Array<Point>, f64),
    step_one: impl Fn(&mut Point, f64),
) {
    if table.wants(name) {
        let (mut points, mut steps) = (model::specimen(len), 0);
        let mut samples = Vec::from_iter(points.iter().copied().enumerate().step_by(997));
        let mut step = || {
            step_all(&mut points, model::time_step(steps));
            steps += 1;
        };
        // Whole cycles of an elastic load would leave no trace.
        step();
        let time = seconds(STEPS, step);
        for (_, point) in &mut samples {
            (0..steps).for_each(|step| step_one(point, model::time_step(step)));
        }
        let right = samples.iter().all(|(at, expected)| points[*at] == *expected);
        table.add(name, "accrt", (time * 1e6, "us/step"), right);
    }
}

/// Reads three of the eight groups, and writes two.
#[accrt::routine]
fn predict(material: &Material, point: &mut Point, dt: f64) {
    point.strain += dt * point.strain_rate;
    point.stress = material.elastic_stress(point.strain - point.plastic_strain);
}

#[accrt::offload]
fn predict_all(material: &Material, points: &mut Array<Point>, dt: f64) {
    #[acc(parallel loop)]
    for i in 0..points.len() {
        predict(material, &mut points[i], dt);
    }
}

/// Renames the axes, in all seven tensors.
#[accrt::routine]
fn turn(point: &mut Point) {
    let turned = |Tensor([xx, yy, zz, yz, zx, xy]): Tensor| Tensor([yy, zz, xx, zx, xy, yz]);
    point.strain_rate = turned(point.strain_rate);
    point.strain = turned(point.strain);
    point.plastic_strain = turned(point.plastic_strain);
    point.stress = turned(point.stress);
    point.back_stresses = point.back_stresses.map(turned);
}

#[accrt::offload]
fn turn_all(points: &mut Array<Point>) {
    #[acc(parallel loop)]
    for i in 0..points.len() {
        turn(&mut points[i]);
    }
}
