//! One loop through each way of giving it its data, from a size at which only the launch counts to one at which only
//! the memory does. The data is on the device already.

use crate::table::{Table, seconds};
use accrt::{Array, View, ViewMut};

#[accrt::routine]
fn line(x: f64) -> f64 {
    0.5 * x + 1.0
}

struct Pair {
    x: Array<f64>,
    y: Array<f64>,
}

impl Pair {
    #[accrt::offload]
    fn step(&mut self) {
        #[acc(parallel loop)]
        for i in 0..self.y.len() {
            self.y[i] = line(self.x[i]);
        }
    }
}

struct Trial<'a> {
    table: &'a mut Table,
    name: String,
    len: usize,
    repeats: u32,
}

impl Trial<'_> {
    fn input(&self) -> Vec<f64> {
        Vec::from_iter((0..self.len).map(|i| (i % 7) as f64))
    }

    fn add(&mut self, interface: &str, time: f64, y: &[f64]) {
        let right = y.iter().enumerate().all(|(i, y)| *y == line((i % 7) as f64));
        self.table.add(&self.name, &format!("accrt: {interface}"), (time * 1e6, "us/call"), right);
    }
}

pub fn run(table: &mut Table) {
    for (exponent, repeats) in [(2, 20_000), (5, 2_000), (8, 5)] {
        let name = format!("interfaces 10^{exponent}");
        if table.wants(&name) {
            let mut trial = Trial { table, name, len: 10_usize.pow(exponent), repeats };
            arrays(&mut trial);
            vectors(&mut trial);
            views(&mut trial);
            #[cfg(feature = "ndarray")]
            ndarrays(&mut trial);
        }
    }
}

#[accrt::offload]
fn arrays(trial: &mut Trial) {
    let (x, n) = (Array::from(trial.input()), trial.len);
    let mut y = Array::zeros(n);
    let time = seconds(trial.repeats, || {
        #[acc(parallel loop)]
        for i in 0..n {
            y[i] = 0.5 * x[i] + 1.0;
        }
    });
    trial.add("Array", time, &y);

    let mut y = Array::<f64>::zeros(n);
    let time = seconds(trial.repeats, || {
        #[acc(parallel loop)]
        for (y, x) in y.iter_mut().zip(x.iter()) {
            *y = 0.5 * x + 1.0;
        }
    });
    trial.add("iterators", time, &y);

    let mut pair = Pair { x, y: Array::zeros(n) };
    let time = seconds(trial.repeats, || pair.step());
    trial.add("fields and a routine", time, &pair.y);
}

#[accrt::offload(callee)]
fn on_slices(x: &[f64], y: &mut [f64]) {
    #[acc(parallel loop)]
    for i in 0..y.len() {
        y[i] = 0.5 * x[i] + 1.0;
    }
}

/// A closure would take the arrays out of their region, so these loops are timed in place.
macro_rules! timed_in_a_region {
    ($name:ident($x:ident: $input:ty, $y:ident: $output:ty) { $($step:tt)* }) => {
        #[accrt::offload]
        fn $name($x: $input, $y: $output, repeats: u32) -> f64 {
            let mut timing = crate::table::Timing::default();
            #[acc(data copyin($x) copy($y))]
            while timing.goes_on() {
                for _ in 0..repeats {
                    $($step)*
                }
            }
            timing.median() / f64::from(repeats)
        }
    };
}

timed_in_a_region!(with_slices(x: &[f64], y: &mut [f64]) {
    #[acc(parallel loop)]
    for i in 0..y.len() {
        y[i] = 0.5 * x[i] + 1.0;
    }
});
timed_in_a_region!(with_calls(x: &[f64], y: &mut [f64]) {
    #[acc(call)]
    on_slices(x, y);
});
timed_in_a_region!(with_views(x: &View<f64, 2>, y: &mut ViewMut<f64, 2>) {
    #[acc(parallel loop collapse(2))]
    for j in 0..y.shape()[0] {
        for i in 0..y.shape()[1] {
            y[[j, i]] = 0.5 * x[[j, i]] + 1.0;
        }
    }
});

fn vectors(trial: &mut Trial) {
    let (x, n, repeats) = (trial.input(), trial.len, trial.repeats);
    let mut y = vec![0.0; n];
    let time = with_slices(&x, &mut y, repeats);
    trial.add("slices", time, &y);

    let mut y = vec![0.0; n];
    let time = with_calls(&x, &mut y, repeats);
    trial.add("a marked call", time, &y);

    let (x, mut y) = ([&[0.0], &x[..]].concat(), vec![0.0; n + 3]);
    let time = with_slices(&x[1..], &mut y[3..], repeats);
    trial.add("unaligned slices", time, &y[3..]);
}

fn views(trial: &mut Trial) {
    let (x, shape) = (trial.input(), [10, trial.len / 10]);
    let mut y = vec![0.0; trial.len];
    let time = with_views(&View::new(&x, shape), &mut ViewMut::new(&mut y, shape), trial.repeats);
    trial.add("views", time, &y);

    let mut y = vec![0.0; trial.len];
    let turned = (View::new(&x, shape).transposed(), ViewMut::new(&mut y, shape).transposed());
    let time = with_views(&turned.0, &mut { turned.1 }, trial.repeats);
    trial.add("transposed views", time, &y);
}

#[cfg(feature = "ndarray")]
fn ndarrays(trial: &mut Trial) {
    use ndarray::{Array2, ShapeBuilder};
    timed_in_a_region!(with_ndarrays(x: &Array2<f64>, y: &mut Array2<f64>) {
        #[acc(parallel loop collapse(2))]
        for j in 0..y.nrows() {
            for i in 0..y.ncols() {
                y[[j, i]] = 0.5 * x[[j, i]] + 1.0;
            }
        }
    });
    for (interface, is_turned) in [("ndarray", false), ("ndarray in Fortran's order", true)] {
        let shape = || [10, trial.len / 10].set_f(is_turned);
        let (x, mut y) = (Array2::from_shape_vec(shape(), trial.input()).unwrap(), Array2::zeros(shape()));
        let time = with_ndarrays(&x, &mut y, trial.repeats);
        trial.add(interface, time, y.as_slice_memory_order().unwrap());
    }
}
