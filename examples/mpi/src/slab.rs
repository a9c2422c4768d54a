//! One rank's planes, and how they are advanced while the halos travel.
//!
//! A field that is stepped without its neighbour goes wrong from the cut, by one plane a step. So after up to `depth`
//! steps a slab is right but for its *edge*, the `depth` planes at each cut. Those are computed afterwards in a *rim*:
//! the neighbour's edge, the slab's own, and `depth` planes more. A rim goes wrong from both ends, and its middle third
//! is right.

use crate::field::{Field, copy};
use crate::halos::{Halos, Route};
use mpi::topology::{Communicator, Rank, SimpleCommunicator};

/// Where the parts beside one cut start, in cells.
struct Cut {
    /// In the slab.
    edge: usize,
    /// The edge and the planes behind it, in the slab and in the rims.
    own: (usize, usize),
    /// The neighbour's edge, in the rims.
    halo: usize,
}

pub struct Slab<'a> {
    field: Field,
    /// Those of all cuts in one stack, so that one pass steps them.
    rims: Field,
    cuts: Vec<Cut>,
    /// The cells in an edge.
    edge_len: usize,
    pub halos: Halos<'a>,
}

impl<'a> Slab<'a> {
    /// With a neighbour, `values` must be at least `2 * depth` planes.
    pub fn new(world: &'a SimpleCommunicator, values: Vec<f64>, n: usize, depth: usize, route: Route) -> Self {
        let (rank, edge_len) = (world.rank(), depth * n * n);
        let neighbours = Vec::from_iter([rank - 1, rank + 1].into_iter().filter(|at| (0..world.size()).contains(at)));
        let cut = |(at, neighbour): (usize, &Rank)| {
            let (rim, end) = (3 * at * edge_len, values.len());
            if *neighbour < rank {
                Cut { edge: 0, own: (0, rim + edge_len), halo: rim }
            } else {
                Cut { edge: end - edge_len, own: (end - 2 * edge_len, rim), halo: rim + 2 * edge_len }
            }
        };
        let cuts = Vec::from_iter(neighbours.iter().enumerate().map(cut));
        Slab {
            field: Field::new(values, n),
            rims: Field::new(vec![0.0; 3 * cuts.len() * edge_len], n),
            cuts,
            edge_len,
            halos: Halos::new(world, neighbours, edge_len, route),
        }
    }

    /// Does at most `depth` steps, with one exchange.
    pub fn advance(&mut self, steps: usize) {
        let Slab { field, rims, cuts, halos, .. } = self;
        let len = self.edge_len;
        if cuts.is_empty() {
            return field.advance(steps);
        }
        for (at, cut) in cuts.iter().enumerate() {
            copy(&field.phi, cut.edge, &mut halos.outgoing, at * len, len);
            copy(&field.phi, cut.own.0, &mut rims.phi, cut.own.1, 2 * len);
        }
        halos.exchange_during(|| field.advance(steps));
        for (at, cut) in cuts.iter().enumerate() {
            copy(&halos.incoming, at * len, &mut rims.phi, cut.halo, len);
        }
        rims.advance(steps);
        for (at, cut) in cuts.iter().enumerate() {
            copy(&rims.phi, (3 * at + 1) * len, &mut field.phi, cut.edge, len);
        }
    }

    pub fn values(&self) -> &[f64] {
        &self.field.phi
    }
}
