//! Chooses the records that a warp moves through shared memory. `stages.cuh` is the other half.
//!
//! Left to themselves, the lanes of a warp each reach a different cache line with every load and store.

use super::ALIGNMENT;
use super::tiling::{MAX_SHARED_BYTES, MAX_THREADS, WARP};
use crate::TracedKernel;
use crate::footprint::{RecordAccess, Records};
use crate::ir::{ArrayId, ExprId, ExprKind, Kernel};
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

/// Smaller records share their cache lines with several neighbours.
const MIN_BYTES: usize = 64;
/// The narrowest asynchronous copy.
const MIN_PIECE_BYTES: usize = 4;

/// One array's records, which move in pieces of equal size.
pub(super) struct Stage {
    pub array: ArrayId,
    /// The elements in a record.
    pub stride: usize,
    pub accesses: HashSet<ExprId>,
    piece_bytes: usize,
    /// Those that have a place in shared memory.
    pieces: Range<usize>,
    /// A bit for each of those whose old contents matter.
    loaded: u64,
}

/// As many as fit the shared memory of a block of one warp.
pub(super) fn find(kernel: &TracedKernel) -> Vec<Stage> {
    let mut room = MAX_SHARED_BYTES;
    let stages = kernel.accesses.records(&kernel.ir).into_iter().filter_map(|records| Stage::of(&kernel.ir, records));
    let fits = |stage: &Stage| room.checked_sub(stage.warp_bytes()).map(|rest| room = rest).is_some();
    let stages = Vec::from_iter(stages.filter(fits));
    if stages.is_empty() || dwells_elsewhere(&kernel.ir, &stages) { Vec::new() } else { stages }
}

/// Whether a loop of unknown length uses only other memory. It has more need of the cache, which stages take from.
fn dwells_elsewhere(ir: &Kernel, stages: &[Stage]) -> bool {
    let is_open_ended = |id: &ExprId| match &ir[*id].kind {
        ExprKind::For { range, .. } => ir.constant(range.end).is_none(),
        other => matches!(other, ExprKind::While { .. }),
    };
    let is_shared = |id: &ExprId| ir.accessed(*id).is_some_and(|(element, _)| ir[element.array].storage.is_shared());
    let is_staged = |id: &ExprId| stages.iter().any(|stage| stage.accesses.contains(id));
    let mut loops = ir.descendants(ir.body).into_iter().filter(is_open_ended).map(|id| ir.descendants(id));
    loops.any(|inside| inside.iter().any(is_shared) && !inside.iter().any(is_staged))
}

/// The largest block whose warps all have room. There must be a stage.
pub(super) fn max_threads(stages: &[Stage]) -> u32 {
    let warps = MAX_SHARED_BYTES / stages.iter().map(Stage::warp_bytes).sum::<u64>();
    MAX_THREADS.min((WARP as u32) << warps.ilog2())
}

impl Stage {
    fn of(ir: &Kernel, Records { array, stride, reach, accesses }: Records) -> Option<Stage> {
        // No piece may straddle the edge of a record, or of the footprint.
        let edges = (stride * ir[array].element_bytes) | reach.start | reach.end | ALIGNMENT as usize;
        let piece_bytes = 1 << edges.trailing_zeros();
        let bytes = |test: fn(&RecordAccess) -> bool| -> BTreeSet<usize> {
            accesses.iter().filter(|access| test(access)).flat_map(|access| &access.bytes).copied().collect()
        };
        let (touched, sure) = (bytes(|_| true), bytes(|access| access.is_sure));
        let pieces = touched.first()? / piece_bytes..touched.last()? / piece_bytes + 1;
        // Bytes that are only sometimes used are loaded all the same, so they must not be the greater part.
        let pays = sure.len() >= MIN_BYTES && 2 * sure.len() >= pieces.len() * piece_bytes;
        if !pays || piece_bytes < MIN_PIECE_BYTES || pieces.len() > u64::BITS as usize {
            return None;
        }
        let overwritten = &bytes(|access| access.is_sure && access.writes) - &bytes(|access| !access.writes);
        let is_loaded = |piece: &usize| {
            let mut bytes = piece * piece_bytes..(piece + 1) * piece_bytes;
            touched.range(bytes.clone()).next().is_some() && !bytes.all(|byte| overwritten.contains(&byte))
        };
        let loaded = pieces.clone().filter(is_loaded).map(|piece| 1 << (piece - pieces.start)).sum();
        let accesses = accesses.iter().map(|access| access.expr).collect();
        Some(Stage { array, stride, accesses, piece_bytes, pieces, loaded })
    }

    /// In pieces. It is odd, so that lanes which use the same field use different banks.
    fn pitch(&self) -> usize {
        self.pieces.len() | 1
    }

    fn warp_bytes(&self) -> u64 {
        WARP * (self.pitch() * self.piece_bytes) as u64
    }

    /// The statements that set it up, for a block of up to `threads`.
    pub fn declarations(&self, name: &str, threads: u32) -> [String; 2] {
        let Stage { stride, piece_bytes, pieces, loaded, .. } = self;
        let (first, count, pitch) = (pieces.start, pieces.len(), self.pitch());
        [
            format!("__shared__ acc::Piece<{piece_bytes}> {name}slots[{threads}][{pitch}];"),
            format!("auto {name}stage = acc::stage<{stride}, {first}, {count}, {loaded:#x}>({name}, {name}slots);"),
        ]
    }
}
