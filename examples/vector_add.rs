//! `c = a + b`, many times over, with the arrays declared in three ways.
//!
//! With a Fortran directive compiler, global arrays sized at run time ran twice as slowly as fixed ones or arguments,
//! because each launch sent their descriptors again. Here a kernel is given an address and a length, however its
//! arrays were declared, so the three take the same time.

use accrt::Array;
use clap::Parser;
use std::sync::Mutex;
use std::time::Instant;

const FIXED_LEN: usize = 128 * 128 * 128;

#[derive(Parser)]
struct Arguments {
    /// Elements in each array; the arrays of fixed size take part only at the default
    #[arg(default_value_t = FIXED_LEN)]
    len: usize,
    /// Launches of each form
    #[arg(default_value_t = 1000)]
    launches: u32,
}

struct Vectors {
    a: Array<f32>,
    b: Array<f32>,
    c: Array<f32>,
}

impl Vectors {
    const fn zeros(len: usize) -> Vectors {
        Vectors { a: Array::zeros(len), b: Array::zeros(len), c: Array::zeros(len) }
    }

    #[accrt::offload]
    fn fill(&mut self) {
        #[acc(parallel loop)]
        for i in 0..self.a.len() {
            self.a[i] = (i % 1000) as f32;
            self.b[i] = 0.5;
        }
    }

    fn is_right(&self) -> bool {
        self.c.as_slice().iter().enumerate().all(|(i, c)| *c == (i % 1000) as f32 + 0.5)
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

fn time(form: &str, launches: u32, mut add: impl FnMut()) {
    add();
    accrt::wait();
    let start = Instant::now();
    (0..launches).for_each(|_| add());
    accrt::wait();
    println!("{form:26} {:9.2} µs a launch", start.elapsed().as_secs_f64() * 1e6 / f64::from(launches.max(1)));
}

fn main() {
    let Arguments { len, launches } = Arguments::parse();
    println!("{len} elements, {launches} launches, on {}", accrt::device_name());

    *SIZED_AT_RUN_TIME.lock().unwrap() = Vectors::zeros(len);
    SIZED_AT_RUN_TIME.lock().unwrap().fill();
    time("global, sized at run time", launches, add_sized_at_run_time);
    assert!(SIZED_AT_RUN_TIME.lock().unwrap().is_right());

    if len == FIXED_LEN {
        FIXED.lock().unwrap().fill();
        time("global, of fixed size", launches, add_fixed);
        assert!(FIXED.lock().unwrap().is_right());
    }

    let mut local = Vectors::zeros(len);
    local.fill();
    time("arguments", launches, || add_arguments(&local.a, &local.b, &mut local.c));
    assert!(local.is_right());
}
