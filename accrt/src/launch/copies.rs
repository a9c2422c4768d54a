//! Gives a block of iterations on the CPU its own copies of the arrays that the loop only accumulates into.

use super::reduce::combiner;
use crate::value::{load, store};
use accrt_kernels::Bits;
use accrt_kernels::ir::Kernel;
use accrt_kernels::tally::{SHORT, Tally};
use std::cell::Cell;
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
    len: usize,
}

impl Original {
    /// `None` unless it pays to copy the array for each block, or the order of its updates depends on that.
    pub fn new(kernel: &Kernel, tally: Tally, address: u64, scalars: &[Bits], updates: u64) -> Option<Original> {
        let len = kernel.scalar(tally.len, scalars) as u64;
        let pays = len * tally.ty.bytes() as u64 <= MAX_BYTES && len * UPDATES_WORTH_A_COPY <= updates;
        (pays || len <= SHORT).then_some(Original { tally, address: address as usize, len: len as usize })
    }
}

pub(crate) struct Copied {
    original: Original,
    /// In words, for their alignment.
    elements: Box<[Cell<u64>]>,
}

impl Copied {
    pub fn new(original: Original) -> Copied {
        let Tally { ty, operator, .. } = original.tally;
        let ones = u64::MAX / ty.truncate(Bits::MAX) as u64;
        let words = (original.len * ty.bytes()).div_ceil(size_of::<u64>());
        Copied { original, elements: vec![Cell::new(operator.identity(ty) as u64 * ones); words].into() }
    }

    fn start(&self) -> *mut u8 {
        self.elements.as_ptr().cast_mut().cast()
    }

    /// # Safety
    ///
    /// The original's elements that the block updated are valid, and no other thread is using them.
    pub unsafe fn merge(&self) {
        let Original { tally: Tally { ty, operator, .. }, address, len } = self.original;
        let (combine, identity) = (combiner(operator.operation(false), ty, false), operator.identity(ty));
        for offset in (0..len).map(|at| at * ty.bytes()) {
            // SAFETY: the copy is as long as the original, and the caller's promise covers what differs from the
            // identity. The rest may have no memory on the emulated device.
            unsafe {
                let (own, place) =
                    (load(self.start().add(offset), ty), ptr::with_exposed_provenance_mut(address + offset));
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
    unsafe { &*CURRENT.get() }.iter().find_map(|copied| {
        let offset = place.addr().wrapping_sub(copied.original.address);
        (offset < copied.original.len * copied.original.tally.ty.bytes())
            .then(|| copied.start().wrapping_add(offset).cast())
    })
}
