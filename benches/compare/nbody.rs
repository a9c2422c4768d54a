//! All-pairs gravity in single precision.

use crate::loops::scramble;
use crate::table::{Table, seconds};
use accrt::Array;

#[derive(Clone, Copy, accrt::Value)]
struct Body {
    x: f32,
    y: f32,
    z: f32,
    mass: f32,
}

#[accrt::routine]
fn acceleration(own: Body, bodies: &[Body]) -> [f32; 3] {
    let mut sum = [0.0; 3];
    for other in bodies {
        let (dx, dy, dz) = (other.x - own.x, other.y - own.y, other.z - own.z);
        let squared = dx * dx + dy * dy + dz * dz + 0.01;
        let pull = other.mass / (squared * squared.sqrt());
        sum = [sum[0] + dx * pull, sum[1] + dy * pull, sum[2] + dz * pull];
    }
    sum
}

#[accrt::offload]
fn accelerate(bodies: &Array<Body>, out: &mut Array<[f32; 3]>) {
    #[acc(parallel loop)]
    for i in 0..bodies.len() {
        out[i] = acceleration(bodies[i], bodies.as_slice());
    }
}

pub fn run(table: &mut Table) {
    const NAME: &str = "n-body 2^17";
    if table.wants(NAME) {
        let (n, uniform) = (1 << 17, |at| (scramble(at) >> 8) as f32 / (1 << 24) as f32);
        let body = |at| Body { x: uniform(at), y: uniform(at + 1), z: uniform(at + 2), mass: uniform(at + 3) };
        let (bodies, mut out) = (Array::from_iter((0..4 * n).step_by(4).map(body)), Array::from(vec![[0.0; 3]; n]));
        let time = seconds(1, || accelerate(&bodies, &mut out));
        let right = (0..n).step_by(997).all(|i| out[i] == acceleration(bodies[i], bodies.as_slice()));
        table.add(NAME, "accrt", (time * 1e3, "ms/step"), right);
    }
}
