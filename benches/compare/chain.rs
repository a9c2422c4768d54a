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
    for exponent in [16, 20] {
        let (name, len) = (format!("chain8 2^{exponent}"), 1 << exponent);
        let variants = [("accrt: no passes", &[][..]), ("accrt: replay alone", &[Pass::Replay]), ("accrt", Pass::ALL)];
        for (variant, passes) in variants.into_iter().take(if table.wants(&name) { 3 } else { 0 }) {
            let (mut arrays, weight) = ([(); STAGES + 1].map(|()| cycle(len, 7)), cycle(len, 11));
            let step = || {
                for at in 0..STAGES {
                    let [input, output] = arrays.get_disjoint_mut([at, at + 1]).unwrap();
                    stage(input, &weight, output, 0.5);
                }
            };
            let time = with_passes(passes, || seconds(2000, step));
            let expected = |stages: usize, i: usize| (0..stages).fold((i % 7) as f64, |x, _| 0.5 * x + (i % 11) as f64);
            let is_right = |(stages, array): (usize, &Array<f64>)| (0..len).all(|i| array[i] == expected(stages, i));
            table.add(&name, variant, (time * 1e6, "us/step"), arrays.iter().enumerate().all(is_right));
        }
    }
}
