//! Trades edges with the neighbouring ranks, while the device works.

use accrt::Array;
use mpi::datatype::{DynBuffer, DynBufferMut};
use mpi::request::{self, WaitGuard};
use mpi::topology::{Rank, SimpleCommunicator};
use mpi::traits::{Communicator, Destination, Equivalence, Source};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Route {
    /// Through host memory, with any MPI
    Staged,
    /// As device pointers, which on a GPU needs a CUDA-aware MPI
    Direct,
}

pub struct Halos<'a> {
    /// An edge for each neighbour, in their order.
    pub outgoing: Array<f64>,
    /// Likewise.
    pub incoming: Array<f64>,
    route: Route,
    links: Links<'a>,
}

struct Links<'a> {
    world: &'a SimpleCommunicator,
    neighbours: Vec<Rank>,
    edge_len: usize,
    fastest: Option<Duration>,
}

#[accrt::offload]
impl<'a> Halos<'a> {
    pub fn new(world: &'a SimpleCommunicator, neighbours: Vec<Rank>, edge_len: usize, route: Route) -> Self {
        let buffer = || match route {
            Route::Staged => Array::pinned(neighbours.len() * edge_len),
            Route::Direct => Array::device_only(neighbours.len() * edge_len),
        };
        let (outgoing, incoming) = (buffer(), buffer());
        Halos { outgoing, incoming, route, links: Links { world, neighbours, edge_len, fastest: None } }
    }

    /// `launch` starts loops that use neither buffer.
    pub fn exchange_during(&mut self, launch: impl FnOnce()) {
        let Halos { outgoing, incoming, route, links } = self;
        let launch = || {
            launch();
            // Asking starts the loops, which accrt would otherwise hold back for a moment in the hope of more.
            accrt::async_test_all();
        };
        match route {
            Route::Staged => {
                acc!(update self(outgoing) async(1));
                launch();
                // SAFETY: each has an edge for every neighbour. Reading `outgoing` waits for its download alone.
                unsafe { links.trade(outgoing.as_slice().as_ptr(), incoming.as_mut_slice().as_mut_ptr()) };
                acc!(update device(incoming) async(1));
            }
            Route::Direct => {
                // Entering the block waits for the device, so the loops are launched inside it.
                #[acc(host_data use_device(outgoing, incoming))]
                {
                    launch();
                    // SAFETY: each has an edge for every neighbour, and the user has said that MPI can reach them.
                    unsafe { links.trade(outgoing.as_ptr(), incoming.as_mut_ptr()) };
                }
            }
        }
    }

    /// What an exchange moves from the device to the host, and as much again back.
    pub fn staged_bytes(&self) -> u64 {
        let is_staged = self.route == Route::Staged && !accrt::device_properties().shares_memory;
        if is_staged { (self.outgoing.len() * size_of::<f64>()) as u64 } else { 0 }
    }

    /// The least time that an exchange has spent in MPI, which has the least waiting for a late neighbour in it.
    pub fn fastest(&self) -> Option<Duration> {
        self.links.fastest
    }
}

impl Links<'_> {
    /// # Safety
    ///
    /// Each pointer is to an edge for every neighbour, in memory that MPI can reach and nothing else is using.
    unsafe fn trade(&mut self, from: *const f64, to: *mut f64) {
        let count = self.edge_len.try_into().expect("an edge has too many cells for one message");
        let (start, datatype) = (Instant::now(), f64::equivalent_datatype());
        // No slices are made, as the host may not be able to read this memory.
        let buffers = |at: usize| {
            let (from, to) = (from.wrapping_add(at * self.edge_len), to.wrapping_add(at * self.edge_len));
            // SAFETY: the caller's promise.
            unsafe { (DynBuffer::from_raw(from, count, datatype), DynBufferMut::from_raw(to, count, datatype)) }
        };
        let (edges, mut halos): (Vec<_>, Vec<_>) = (0..self.neighbours.len()).map(buffers).unzip();
        request::scope(|scope| {
            // All are posted before any is awaited, or each rank would wait for the whole chain before it.
            let (mut receives, mut sends) = (Vec::new(), Vec::new());
            for ((rank, edge), halo) in self.neighbours.iter().zip(&edges).zip(&mut halos) {
                let neighbour = self.world.process_at_rank(*rank);
                receives.push(WaitGuard::from(neighbour.immediate_receive_into(scope, halo)));
                sends.push(WaitGuard::from(neighbour.immediate_send(scope, edge)));
            }
        });
        self.fastest = self.fastest.into_iter().chain([start.elapsed()]).min();
    }
}
