//! The workloads that have CUDA peers.

use crate::table::{Table, bandwidth, seconds, with_passes};
use crate::{chain, histogram, loops, nbody, points, pressure, sparse, stencils, transfers, transpose};
use accrt::{Array, Pass};
use std::sync::Mutex;

pub fn run(table: &mut Table) {
    loops::streams(table, 27, 20);
    for n in [512, 768] {
        with_passes(&[], || loops::diffusion(table, n, 24));
    }
    stencils::run(table);
    chain::run(table);
    vector_add(table);
    for n in [4096, 512] {
        jacobi(table, n);
    }
    past_32_bits(table);
    sparse::run(table);
    nbody::run(table);
    histogram::run(table);
    transpose::run(table);
    points::run(table);
    pressure::run(table);
    transfers::run(table);
}

const CALLS: u32 = 10_000;
const FIXED_LEN: usize = 128 * 128 * 128;

struct Vectors {
    a: Array<f32>,
    b: Array<f32>,
    c: Array<f32>,
}

impl Vectors {
    const fn zeros(len: usize) -> Vectors {
        Vectors { a: Array::zeros(len), b: Array::zeros(len), c: Array::zeros(len) }
    }

    fn fill(&mut self) {
        self.a.as_mut_slice().iter_mut().enumerate().for_each(|(i, a)| *a = i as f32);
        self.b.as_mut_slice().fill(0.5);
    }

    fn is_right(&self) -> bool {
        self.c.as_slice().iter().enumerate().all(|(i, c)| *c == i as f32 + 0.5)
    }
}

static SIZED_AT_RUN_TIME: Mutex<Vectors> = Mutex::new(Vectors::zeros(0));
static FIXED: Mutex<Vectors> = Mutex::new(Vectors::zeros(FIXED_LEN));

#[accrt::offload]
fn add_sized_at_run_time() {
    let mut global = SIZED_AT_RUN_TIME.lock().unwrap();
    #[acc(parallel loop)]
    for i in 0..global.c.len() {
        global.c[i] = global.a[i] + global.b[i];
    }
}

#[accrt::offload]
fn add_fixed() {
    let mut global = FIXED.lock().unwrap();
    #[acc(parallel loop)]
    for i in 0..FIXED_LEN {
        global.c[i] = global.a[i] + global.b[i];
    }
}

#[accrt::offload]
fn add_arguments(a: &Array<f32>, b: &Array<f32>, c: &mut Array<f32>) {
    #[acc(parallel loop)]
    for i in 0..c.len() {
        c[i] = a[i] + b[i];
    }
}

#[accrt::offload]
fn time_in_region(len: usize) -> (f64, bool) {
    let (a, b, mut c) = (Vec::from_iter((0..len).map(|i| i as f32)), vec![0.5_f32; len], vec![0.0; len]);
    let time = seconds(1, || {
        #[acc(data copyin(a, b) copyout(c))]
        for _ in 0..CALLS {
            #[acc(parallel loop)]
            for i in 0..len {
                c[i] = a[i] + b[i];
            }
        }
    });
    (time / f64::from(CALLS), c.iter().zip(a).all(|(c, a)| *c == a + 0.5))
}

fn vector_add(table: &mut Table) {
    for (name, len) in [("vecadd 128^3", FIXED_LEN), ("vecadd 1024", 1024)] {
        if !table.wants(name) {
            continue;
        }
        let mut add = |variant, (time, right): (f64, bool)| table.add(name, variant, (time * 1e6, "us/call"), right);
        let mut local = Vectors::zeros(len);
        local.fill();
        for (variant, passes) in
            [("accrt: no passes", &[][..]), ("accrt: replay alone", &[Pass::Replay]), ("accrt: arguments", Pass::ALL)]
        {
            let time = with_passes(passes, || seconds(CALLS, || add_arguments(&local.a, &local.b, &mut local.c)));
            add(variant, (time, local.is_right()));
        }
        if len != FIXED_LEN {
            add("accrt: Vecs in a data region", time_in_region(len));
            continue;
        }
        *SIZED_AT_RUN_TIME.lock().unwrap() = Vectors::zeros(len);
        let forms: [(_, _, fn()); 2] = [
            ("accrt: global, sized at run time", &SIZED_AT_RUN_TIME, add_sized_at_run_time),
            ("accrt: global, of fixed size", &FIXED, add_fixed),
        ];
        for (variant, global, launch) in forms {
            global.lock().unwrap().fill();
            add(variant, (seconds(CALLS, launch), global.lock().unwrap().is_right()));
        }
    }
}

#[accrt::offload]
fn relax(a: &Array<f64>, next: &mut Array<f64>, n: usize) -> f64 {
    let mut change = 0.0_f64;
    #[acc(parallel loop collapse(2) reduction(max: change))]
    for j in 1..n - 1 {
        for i in 1..n - 1 {
            let at = j * n + i;
            next[at] = 0.25 * (a[at - 1] + a[at + 1] + a[at - n] + a[at + n]);
            change = change.max((next[at] - a[at]).abs());
        }
    }
    change
}

#[accrt::offload]
fn copy_interior(from: &Array<f64>, to: &mut Array<f64>, n: usize) {
    #[acc(parallel loop collapse(2))]
    for j in 1..n - 1 {
        for i in 1..n - 1 {
            to[j * n + i] = from[j * n + i];
        }
    }
}

fn jacobi(table: &mut Table, n: usize) {
    let name = format!("jacobi {n}^2");
    let variants = [
        ("accrt: swap, no passes", false, &[][..]),
        ("accrt: swap", false, Pass::ALL),
        ("accrt: copy, no passes", true, &[]),
        ("accrt: copy", true, Pass::ALL),
    ];
    for (variant, copies, passes) in variants.into_iter().take(if table.wants(&name) { 4 } else { 0 }) {
        let mut a = Array::from_iter((0..n * n).map(|at| if at < n { 1.0 } else { 0.0 }));
        let (mut next, mut changes) = (a.clone(), Vec::new());
        let step = || {
            changes.push(relax(&a, &mut next, n));
            if copies { copy_interior(&next, &mut a, n) } else { std::mem::swap(&mut a, &mut next) }
        };
        let time = with_passes(passes, || seconds(200, step));
        // The value that OpenACC's tutorials publish for this problem.
        table.add(&name, variant, (time * 1e6, "us/step"), format!("{:.6}", changes[300]) == "0.000804");
    }
}

#[accrt::offload]
fn past_32_bits(table: &mut Table) {
    const NAME: &str = "bytes 2^32+99";
    if table.wants(NAME) {
        let mut bytes = Array::<u8>::device_only((1 << 32) + 99);
        let time = seconds(3, || {
            #[acc(parallel loop)]
            for i in 0..bytes.len() {
                bytes[i] = (i ^ (i >> 32)) as u8 | 128;
            }
        });
        let mut matching = 0;
        #[acc(parallel loop reduction(+: matching))]
        for i in (0..bytes.len()).rev() {
            matching += usize::from(bytes[i] == (i ^ (i >> 32)) as u8 | 128);
        }
        table.add(NAME, "accrt: fill", bandwidth(bytes.len(), time), matching == bytes.len());
    }
}
