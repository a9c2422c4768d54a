//! Gives a block of iterations on the CPU its own copies of the arrays that the loop only accumulates into.

use super::reduce::combiner;
use crate::value::{load, store};
use accrt_kernels::Bits;
use accrt_kernels::ir::Kernel;
use accrt_kernels::tally::{SHORT, Tally};
use std::cell::{Cell, OnceCell};
use std::ops::{Range, RangeInclusive};
use std::ptr;

/// Few, since each block's copies are merged on one thread.
pub(crate) const MAX_COPYING_BLOCKS: u64 = 64;
const MAX_BYTES: u64 = 1 << 20;
/// Merging an element costs about as much as this many updates save.
const UPDATES_WORTH_A_COPY: u64 = 2;

thread_local! {
    /// Those of the block that this thread is running.
    static CURRENT: Cell<*const [Copied]> = const { Cell::new(&[]) };
}

/// A tally in one launch.
#[derive(Clone, Copy)]
pub(crate) struct Original {
    tally: Tally,
    address: usize,
    bytes: usize,
    /// How many updates a block makes in place before it turns to a copy.
    patience: usize,
}

impl Original {
    /// `None` unless it may pay to copy the array for each block, or the order of its updates depends on that.
    /// A block makes a number of `updates` in that range. Where the range leaves it open, the block finds out.
    pub fn new(
        kernel: &Kernel,
        tally: Tally,
        (start, touched): (*mut u8, Range<usize>),
        scalars: &[Bits],
        updates: RangeInclusive<u64>,
    ) -> Option<Original> {
        let len = kernel.scalar(tally.len, scalars) as u64;
        let pays = |updates| len * tally.ty.bytes() as u64 <= MAX_BYTES && len * UPDATES_WORTH_A_COPY <= updates;
        let patience = if len <= SHORT || pays(*updates.start()) { 0 } else { pays(*updates.end()).then_some(len)? };
        // On the emulated device, other arrays may lie where the rest would.
        let bytes = (touched.start..touched.end.min(len as usize * tally.ty.bytes())).len();
        Some(Original {
            tally,
            address: start.expose_provenance().wrapping_add(touched.start),
            bytes,
            patience: patience as usize,
        })
    }
}

pub(crate) struct Copied {
    original: Original,
    /// In words, for their alignment.
    elements: OnceCell<Box<[Cell<u64>]>>,
    updates_in_place: Cell<usize>,
}

impl Copied {
    pub fn new(original: Original) -> Copied {
        Copied { original, elements: OnceCell::new(), updates_in_place: Cell::new(0) }
    }

    #[inline(always)]
    fn start(&self) -> Option<*mut u8> {
        Some(self.elements.get()?.as_ptr().cast_mut().cast())
    }

    /// For an update while there is no copy. Gives one if it is now time.
    #[cold]
    fn start_if_due(&self) -> Option<*mut u8> {
        let Original { tally: Tally { ty, operator, .. }, bytes, patience, .. } = self.original;
        if self.updates_in_place.replace(self.updates_in_place.get() + 1) == patience {
            let (ones, words) = (u64::MAX / ty.truncate(Bits::MAX) as u64, bytes.div_ceil(size_of::<u64>()));
            self.elements.get_or_init(|| vec![Cell::new(operator.identity(ty) as u64 * ones); words].into());
        }
        self.start()
    }

    /// # Safety
    ///
    /// The original's elements that the block updated are valid, and no other thread is using them.
    pub unsafe fn merge(&self) {
        let Original { tally: Tally { ty, operator, .. }, address, bytes, .. } = self.original;
        let Some(start) = self.start() else { return };
        let (combine, identity) = (combiner(operator.operation(false), ty, false), operator.identity(ty));
        for offset in (0..bytes).step_by(ty.bytes()) {
            // SAFETY: the copy is as long as the original, and the caller's promise covers what differs from the identity.
            unsafe {
                let (own, place) = (load(start.add(offset), ty), ptr::with_exposed_provenance_mut(address + offset));
                if own != identity {
                    store(place, ty, combine(load(place, ty), own));
                }
            }
        }
    }
}

/// Runs `block` with this thread's atomic updates of the originals going to `copies` instead.
pub(crate) fn divert(copies: &[Copied], block: impl FnOnce()) {
    struct Restore(*const [Copied]);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    let _restore = Restore(CURRENT.replace(copies));
    block();
}

/// The running block's own copy of an element, if it has one.
#[inline(always)]
pub(crate) fn of<T>(place: *mut T) -> Option<*mut T> {
    // SAFETY: `divert` borrows the copies for as long as they are current.
    for copied in unsafe { &*CURRENT.get() } {
        let offset = place.addr().wrapping_sub(copied.original.address);
        if offset < copied.original.bytes {
            let start = if let Some(start) = copied.start() { start } else { copied.start_if_due()? };
            return Some(start.wrapping_add(offset).cast());
        }
    }
    None
}
