//! Structs, tuples and fixed arrays, in arrays and in variables.

use crate::oracle::{noise, panic_of};
use accrt::Array;
use std::sync::{Arc, Mutex};

/// rustc reorders these fields, and pads them.
#[derive(Clone, Copy, Debug, Default, PartialEq, accrt::Value)]
struct Particle {
    flag: bool,
    position: [f64; 3],
    kind: u16,
    charge: Charge,
    pair: (u8, i128),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, accrt::Value)]
struct Charge(f32);

#[accrt::routine]
impl Charge {
    fn double(&mut self) {
        self.0 *= 2.0;
    }
}

#[derive(Clone, Copy, Debug, accrt::Value)]
#[repr(C, align(64))]
struct Wide {
    small: u8,
    cells: [[u16; 3]; 7],
}

const ORIGIN: Particle =
    Particle { flag: true, position: [1.0, 2.0, 3.0], kind: 9, charge: Charge(0.5), pair: (1, -2) };
static WEIGHTS: [(i32, f64); 3] = [(-1, 0.25), (0, 0.5), (1, 0.25)];

#[derive(accrt::Value)]
struct Solver<'a> {
    name: String,
    dt: f64,
    now: Vec<f64>,
    next: Array<f64>,
    forcing: &'a [f64],
    edges: Box<[f64; 2]>,
    limits: Limits,
}

#[derive(Clone, Copy, accrt::Value)]
struct Limits {
    range: (f64, f64),
    table: [f64; 40],
}

#[accrt::routine]
impl Solver<'_> {
    fn value(&self, at: isize) -> f64 {
        match at {
            ..0 => self.edges[0],
            _ => *self.now.get(at as usize).unwrap_or(&self.edges[1]),
        }
    }

    fn advance(&mut self, at: usize) {
        let mean: f64 =
            WEIGHTS.iter().map(|(offset, weight)| weight * self.value(at as isize + *offset as isize)).sum();
        let (low, high) = self.limits.range;
        self.next[at] = (mean + self.dt * self.forcing[at]).clamp(low, high) + self.limits.table[at % 40];
    }
}

fn solver(forcing: &[f64]) -> Solver<'_> {
    let limits = Limits { range: (-0.5, 0.7), table: std::array::from_fn(|at| at as f64 / 1000.0) };
    let (now, next) = (forcing.iter().rev().copied().collect(), Array::zeros(forcing.len()));
    Solver { name: "heat".to_string(), dt: 0.1, now, next, forcing, edges: Box::new([1.0, -1.0]), limits }
}

fn particles(len: usize) -> Vec<Particle> {
    let particle =
        |(at, x): (usize, f64)| Particle { flag: x > 0.0, position: [x, -x, 0.5], kind: at as u16, ..ORIGIN };
    noise(len).into_iter().enumerate().map(particle).collect()
}

twins! {
    fn moved(len: usize, source: Particle) -> Vec<Particle> {
        let mut particles = particles(len);
        #[acc(parallel loop)]
        for i in 0..len {
            let mut copy = particles[i];
            copy.position[i % 3] += source.position[2] * f64::from(ORIGIN.charge.0);
            copy.pair = (copy.pair.0 + i as u8, copy.pair.1 << 100);
            particles[i] = if copy.flag { copy } else { Particle { kind: 7, charge: Charge(2.0), ..source } };
            copy.kind = 0;
            particles[i].flag ^= copy.kind == 0;
        }
        particles
    }

    fn pulled(len: usize) -> Vec<Particle> {
        let mut particles = particles(len);
        #[acc(parallel loop)]
        for i in 0..len {
            let mut pull = 0.0;
            for j in 0..len {
                pull += particles[j].position[0] - particles[i].position[1];
            }
            particles[i].charge = Charge(pull as f32);
        }
        particles
    }

    fn transposed(len: usize) -> Vec<Wide> {
        let mut wide = vec![Wide { small: 3, cells: std::array::from_fn(|j| [j as u16, 1, 2]) }; len];
        #[acc(parallel loop)]
        for i in 0..len {
            let (old, mut rows) = (wide[i].cells, [(0_u8, [0_u16; 7]); 3]);
            for (j, row) in old.iter().enumerate() {
                rows[j % 3].0 += 1;
                rows[(i + j) % 3].1[j] = row[0] + u16::from(wide[i].small);
            }
            wide[i].cells[i % 7] = rows.map(|(count, row)| row[i % 7] + u16::from(count));
            wide[i].small += u8::from(wide[i].cells == old);
        }
        wide
    }

    fn stepped(forcing: &[f64]) -> (String, Vec<f64>) {
        let mut solver = solver(forcing);
        for _ in 0..2 {
            #[acc(parallel loop)]
            for i in 0..forcing.len() {
                solver.advance(i);
            }
            solver.dt *= 2.0;
            #[acc(parallel loop)]
            for i in 0..forcing.len() {
                solver.now[i] = solver.next[i];
                if i < 40 {
                    solver.limits.table[i] += 0.125;
                }
            }
        }
        (solver.name, solver.now)
    }

    fn stepped_in_a_region(forcing: &[f64]) -> Vec<f64> {
        let mut solver = solver(forcing);
        #[acc(data copy(solver))]
        for step in 0..4 {
            #[acc(parallel loop)]
            for i in 0..forcing.len() {
                solver.advance(i);
            }
            #[acc(parallel loop)]
            for i in 0..forcing.len() {
                solver.now[i] = solver.next[i];
            }
            match step {
                0 => assert_ne!(solver.now[0], forcing[forcing.len() - 1]),
                1 => solver.now[1] = 9.0,
                2 => solver.now = solver.now.iter().chain(&[4.0]).map(|value| -value).collect(),
                _ => {}
            }
        }
        solver.now
    }

    fn behind_pointers(forcing: &[f64]) -> Vec<f64> {
        let (shared, locked) = (Arc::new(solver(forcing)), Mutex::new(solver(forcing)));
        let mut guard = locked.lock().unwrap();
        #[acc(parallel loop)]
        for i in 0..forcing.len() {
            guard.advance(i);
            guard.next[i] += shared.value(i as isize - 3);
        }
        guard.next.to_vec()
    }
}

#[test]
fn structs_are_read_built_and_written_in_rustcs_layout() {
    assert_agree!(moved(40, Particle { position: [4.0, 5.0, 6.0], ..Particle::default() }));
}

#[test]
fn one_field_may_be_read_everywhere_while_another_is_written() {
    assert_agree!(pulled(40));
}

#[test]
fn fixed_arrays_nest_and_are_copied_by_value() {
    assert_agree!(transposed(20));
}

#[test]
fn a_struct_may_hold_arrays_of_every_kind() {
    assert_agree!(stepped(&noise(50)));
}

#[test]
fn a_mapped_struct_follows_what_the_host_does_to_it() {
    assert_agree!(stepped_in_a_region(&noise(50)));
}

#[test]
fn a_struct_may_be_behind_a_lock_or_a_smart_pointer() {
    assert_agree!(behind_pointers(&noise(50)));
}

#[test]
fn a_mapped_struct_stays_on_the_device() {
    #[accrt::offload]
    fn run(solver: &mut Solver, steps: usize) -> u64 {
        let (before, len) = (accrt::stats(), solver.now.len());
        #[acc(data copy(solver))]
        for _ in 0..steps {
            #[acc(parallel loop)]
            for i in 0..len {
                solver.now[i] += solver.forcing[i];
            }
        }
        accrt::stats().bytes_to_device - before.bytes_to_device + accrt::stats().bytes_to_host - before.bytes_to_host
    }
    let forcing = noise(50);
    assert_eq!(run(&mut solver(&forcing), 9), run(&mut solver(&forcing), 1));
}

#[test]
fn a_write_to_a_shared_field_through_a_method_is_refused() {
    #[accrt::offload]
    fn doubled(charge: &mut Charge) {
        #[acc(parallel loop)]
        for _ in 0..9 {
            charge.double();
        }
    }
    let message = panic_of(|| doubled(&mut Charge(1.0)));
    assert!(message.starts_with("every iteration updates `charge.0`"), "{message}");
}
