//! The `diffusion` example over MPI ranks, each with a slab of planes. `docs/mpi.md` explains it.

#[path = "../../common/diffusion.rs"]
mod diffusion;
mod field;
mod halos;
mod slab;

use clap::Parser;
use clap::builder::RangedU64ValueParser;
use diffusion::{exact_field, largest_error};
use field::Field;
use halos::Route;
use mpi::Threading;
use mpi::topology::{Communicator, SimpleCommunicator};
use slab::Slab;
use std::ops::Range;
use std::time::Instant;

#[derive(Parser)]
struct Arguments {
    /// Cells along each side
    #[arg(default_value_t = 128, value_parser = at_least(3))]
    size: usize,
    /// Time steps
    #[arg(default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
    /// Planes over all ranks, if the field is no cube
    #[arg(long, value_parser = at_least(3))]
    planes: Option<usize>,
    /// Planes in a halo, and so steps between exchanges
    #[arg(long, default_value_t = 8, value_parser = at_least(1))]
    depth: usize,
    /// How halos reach MPI
    #[arg(long, value_enum, default_value_t = Route::Staged)]
    route: Route,
    /// Have each rank solve the whole field too, and compare the bits
    #[arg(long)]
    compare: bool,
}

fn at_least(least: u64) -> RangedU64ValueParser<usize> {
    (least..=u32::MAX.into()).into()
}

/// This rank's planes. Their numbers differ by at most one.
fn share(world: &SimpleCommunicator, planes: usize, depth: usize) -> Result<Range<usize>, String> {
    let (rank, ranks) = (world.rank() as usize, world.size() as usize);
    let least = (2 * depth).max(3);
    if ranks > 1 && planes / ranks < least {
        return Err(format!("{planes} planes are too few for {ranks} ranks of {least}; lower --depth or the ranks"));
    }
    Ok(rank * planes / ranks..(rank + 1) * planes / ranks)
}

/// Does the steps, and checks that nothing but halos moves between host and device.
fn solve(slab: &mut Slab, steps: usize, depth: usize) -> String {
    let (before, mut times) = (accrt::stats(), Vec::new());
    for done in (0..steps).step_by(depth) {
        let (start, count) = (Instant::now(), depth.min(steps - done));
        slab.advance(count);
        accrt::wait();
        times.push(start.elapsed() / count as u32);
    }
    let (after, halos) = (accrt::stats(), times.len() as u64 * slab.halos.staged_bytes());
    let moved = (after.bytes_to_host - before.bytes_to_host, after.bytes_to_device - before.bytes_to_device);
    assert_eq!(moved, (halos, halos), "only the halos should move");

    times.sort();
    let exchange = slab.halos.fastest().map_or(String::new(), |time| format!(", fastest exchange {time:.2?}"));
    format!("median step {:.2?}{exchange}, {} loops blocked", times[times.len() / 2], after.blocked - before.blocked)
}

fn run(world: &SimpleCommunicator, arguments: Arguments) -> Result<(), String> {
    let Arguments { size: n, steps, planes, depth, route, compare } = arguments;
    let planes = planes.unwrap_or(n);
    let own = share(world, planes, depth)?;
    let mut slab = Slab::new(world, exact_field(planes, n, own.clone(), 0).collect(), n, depth, route);
    let report = solve(&mut slab, steps as usize, depth);
    let worst = largest_error(slab.values(), exact_field(planes, n, own.clone(), steps));
    println!("rank {}, planes {own:?}, on {}: {report}, error {worst:.1e}", world.rank(), accrt::device_name());

    if compare {
        let mut whole = Field::new(exact_field(planes, n, 0..planes, 0).collect(), n);
        whole.advance(steps as usize);
        let expected = &whole.phi.as_slice()[own.start * n * n..own.end * n * n];
        if let Some(at) = slab.values().iter().zip(expected).position(|(a, b)| a.to_bits() != b.to_bits()) {
            return Err(format!("plane {} differs from a single process's", own.start + at / (n * n)));
        }
    }
    if worst < 1e-10 { Ok(()) } else { Err("the field is wrong".into()) }
}

fn main() {
    let arguments = Arguments::parse();
    // accrt has threads of its own, which never call MPI.
    let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).expect("MPI is started only here");
    let world = universe.world();
    // A rank that failed alone would wait in `MPI_Finalize` for neighbours that are waiting for it.
    match std::panic::catch_unwind(|| run(&world, arguments)) {
        Ok(Ok(())) => return,
        Ok(Err(message)) => eprintln!("rank {}: {message}", world.rank()),
        Err(_) => {}
    }
    world.abort(1);
}
