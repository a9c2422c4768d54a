//! Remembers which iteration first used each place in an array, and how.

use std::collections::HashMap;

const PAGE: usize = 1 << 12;
/// Beyond this many pages, as in a sparse scatter into a huge array, they are found by hashing.
const NEAR_PAGES: usize = 1 << 20;
/// Uses are recorded in batches, so that the cache misses of a scatter overlap.
const BATCH: usize = 512;
const KIND_BITS: u32 = 2;
const ACCESS_BITS: u32 = 20;

/// Iterations may share a place only if all read it, or all use it atomically. One that does both counts as writing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Read = 1,
    Atomic = 2,
    Write = 3,
}

/// One side of a collision.
#[derive(Clone, Copy)]
pub(crate) struct Side {
    /// Counted from the start of the run.
    pub iteration: u64,
    pub access: usize,
}

/// The first side is a write.
pub(crate) type Collision = [Side; 2];

/// An iteration's tick, then the number of an access, then the kinds of use.
type Stamp = u64;

type Page = Option<Box<[Stamp; PAGE]>>;

fn tick(stamp: Stamp) -> u64 {
    stamp >> (ACCESS_BITS + KIND_BITS)
}

fn kinds(stamp: Stamp) -> u64 {
    stamp % (1 << KIND_BITS)
}

#[derive(Default)]
pub(crate) struct Shadow {
    near: Vec<Page>,
    far: HashMap<usize, Page>,
    pending: Vec<(usize, Stamp)>,
    /// Counts iterations from one, through all runs of the loop, so that no cell ever needs clearing.
    tick: u64,
    /// The last tick before this run.
    start: u64,
}

impl Shadow {
    /// The last run must have been settled.
    pub fn start_run(&mut self) {
        self.start = self.tick;
    }

    pub fn next_iteration(&mut self) {
        self.tick += 1;
    }

    pub fn tick(&self) -> u64 {
        self.tick
    }

    pub fn iteration(&self) -> u64 {
        self.tick - self.start - 1
    }

    #[cold]
    fn page(&mut self, number: usize) -> &mut [u64; PAGE] {
        if (self.near.len()..NEAR_PAGES).contains(&number) {
            self.near.resize(number + 1, None);
        }
        let page = self.near.get_mut(number).unwrap_or_else(|| self.far.entry(number).or_default());
        page.get_or_insert_with(|| Box::new([0; PAGE]))
    }

    /// A collision may come to light only later.
    #[inline]
    pub fn touch(&mut self, place: usize, kind: Use, access: usize) -> Result<(), Collision> {
        let stamp = (self.tick << ACCESS_BITS) | (access as u64 % (1 << ACCESS_BITS));
        self.pending.push((place, (stamp << KIND_BITS) | kind as u64));
        if self.pending.len() < BATCH { Ok(()) } else { self.settle() }
    }

    pub fn settle(&mut self) -> Result<(), Collision> {
        let mut pending = std::mem::take(&mut self.pending);
        let outcome = pending.drain(..).try_for_each(|(place, stamp)| self.record(place, stamp));
        self.pending = pending;
        outcome
    }

    #[inline]
    fn record(&mut self, place: usize, new: Stamp) -> Result<(), Collision> {
        let start = self.start;
        let cell = match self.near.get_mut(place / PAGE) {
            Some(Some(page)) => &mut page[place % PAGE],
            _ => &mut self.page(place / PAGE)[place % PAGE],
        };
        let old = *cell;
        if tick(old) <= start {
            *cell = new;
        } else if tick(old) == tick(new) {
            if kinds(old | new) != kinds(old) {
                *cell = new | kinds(old);
            }
        } else if kinds(old) != kinds(new) || kinds(new) == Use::Write as u64 {
            let sides = if kinds(old) == Use::Read as u64 { [new, old] } else { [old, new] };
            let access = |stamp: Stamp| (stamp >> KIND_BITS) as usize % (1 << ACCESS_BITS);
            return Err(sides.map(|stamp| Side { iteration: tick(stamp) - start - 1, access: access(stamp) }));
        }
        Ok(())
    }
}
