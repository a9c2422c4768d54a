//! A time step made of eight small loops, each in a call of its own.

use crate::loops::cycle;
use crate::table::{Table, seconds, with_passes};
use accrt::{Array, Pass};

const STAGES: usize = 8;

#[accrt::offload]
fn stage(input: &Array<f64>, weight: &Array<f64>, output: &mut Array<f64>, scale: f64) {
    #[acc(parallel loop)]
    for i in 0..output.len() {
        output[i] = scale * input[i] + weight[i];
    }
}

pub fn run(table: &mut Table) {
    for (exponent, steps) in [(16, 2000), (20, 400)] {
        let (name, len) = (format!("chain8 2^{exponent}"), 1 << exponent);
        let variants = [
            ("accrt: no passes", &[][..], false),
            ("accrt: replay alone", &[Pass::Replay], false),
            ("accrt: replay alone, a scalar changing", &[Pass::Replay], true),
            ("accrt: a scalar changing", Pass::ALL, true),
            ("accrt", Pass::ALL, false),
        ];
        for (variant, passes, changes) in variants.into_iter().filter(|_| table.wants(&name)).collect::<Vec<_>>() {
            let (mut arrays, weight) = ([(); STAGES + 1].map(|()| cycle(len, 7)), cycle(len, 11));
            let mut step = |scale| {
                for at in 0..STAGES {
                    let [input, output] = arrays.get_disjoint_mut([at, at + 1]).unwrap();
                    stage(input, &weight, output, scale);
                }
            };
            let mut scales = (0..).map(|step| if changes { 1.0 / f64::from(2 + step) } else { 0.5 });
            let time = with_passes(passes, || seconds(steps, || step(scales.next().unwrap())));
            step(0.5);
            let expected = |stages: usize, i: usize| (0..stages).fold((i % 7) as f64, |x, _| 0.5 * x + (i % 11) as f64);
            let is_right = |(stages, array): (usize, &Array<f64>)| (0..len).all(|i| array[i] == expected(stages, i));
            table.add(&name, variant, (time * 1e6, "us/step"), arrays.iter().enumerate().all(is_right));
        }
    }
}
