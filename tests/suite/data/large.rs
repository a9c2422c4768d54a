//! Transfers that are large enough to be cut into chunks and shared among threads.

use accrt::Array;
use rayon::prelude::*;

/// No chunk's size divides these.
const LEN: usize = 3_000_017;
const STRIDE: usize = 4099;

#[accrt::offload]
fn add_sparsely(from: &Array<u64>, to: &mut [u64]) {
    #[acc(parallel loop)]
    for i in (3..to.len()).step_by(STRIDE) {
        to[i] += from[i];
    }
}

#[test]
fn every_byte_arrives_while_rayon_threads_share_an_array() {
    let shared = Array::from_iter(0..LEN as u64);
    (1..6_u64).into_par_iter().for_each(|seed| {
        let initial = |at: usize| (at as u64) << 8 | seed;
        let mut own = Vec::from_iter((0..LEN).map(initial));
        add_sparsely(&shared, &mut own);
        let expected = |at: usize| initial(at) + if at % STRIDE == 3 { at as u64 } else { 0 };
        assert_eq!((0..LEN).find(|at| own[*at] != expected(*at)), None);
    });
}
