//! Remembers which iteration first used each place in an array, and how.

use std::collections::HashMap;

const PAGE: usize = 1 << 12;
/// Beyond this many pages, as in a sparse scatter into a huge array, they are found by hashing.
const NEAR_PAGES: usize = 1 << 20;
const KIND_BITS: u32 = 2;
const ACCESS_BITS: u32 = 20;

/// Iterations may share a place only if all read it, or all use it atomically. One that does both counts as writing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Read = 1,
    Atomic = 2,
    Write = 3,
}

/// The earlier side of a collision.
pub(super) struct Owner {
    /// Counted from the start of the run.
    pub iteration: u64,
    pub access: usize,
    pub only_reads: bool,
}

/// A cell holds its owner's tick, then the number of an access, then the kinds of use.
type Page = Option<Box<[u64; PAGE]>>;

#[derive(Default)]
pub(super) struct Shadow {
    near: Vec<Page>,
    far: HashMap<usize, Page>,
    /// Counts iterations from one, through all runs of the loop, so that no cell ever needs clearing.
    tick: u64,
    /// The last tick before this run.
    start: u64,
}

impl Shadow {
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

    #[inline]
    pub fn touch(&mut self, place: usize, kind: Use, access: usize) -> Result<(), Owner> {
        let (tick, start, kind) = (self.tick, self.start, kind as u64);
        let cell = match self.near.get_mut(place / PAGE) {
            Some(Some(page)) => &mut page[place % PAGE],
            _ => &mut self.page(place / PAGE)[place % PAGE],
        };
        let (owner, kinds) = (*cell >> (ACCESS_BITS + KIND_BITS), *cell % (1 << KIND_BITS));
        let stamp = ((tick << ACCESS_BITS) | (access as u64 % (1 << ACCESS_BITS))) << KIND_BITS;
        if owner <= start {
            *cell = stamp | kind;
        } else if owner == tick {
            if kinds | kind != kinds {
                *cell = stamp | kinds | kind;
            }
        } else if kinds != kind || kind == Use::Write as u64 {
            let access = (*cell >> KIND_BITS) as usize % (1 << ACCESS_BITS);
            return Err(Owner { iteration: owner - start - 1, access, only_reads: kinds == Use::Read as u64 });
        }
        Ok(())
    }
}
