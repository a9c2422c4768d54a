//! Host memory for a copy of part of an array.

use accrt_kernels::hardware::ALLOCATION_ALIGNMENT;
use std::ops::Range;

/// Stands for a range of an array's bytes, and starts as zeros.
pub(super) struct AlignedCopy {
    _memory: Vec<u8>,
    /// Where the array would start, which is aligned.
    zero: *mut u8,
}

impl AlignedCopy {
    pub fn of(bytes: &Range<usize>) -> AlignedCopy {
        let mut memory = vec![0_u8; bytes.len() + ALLOCATION_ALIGNMENT];
        let zero = memory.as_mut_ptr().wrapping_sub(bytes.start);
        AlignedCopy { zero: zero.wrapping_add(zero.addr().wrapping_neg() % ALLOCATION_ALIGNMENT), _memory: memory }
    }

    /// Only the range may be used.
    pub fn at(&self, byte: usize) -> *mut u8 {
        self.zero.wrapping_add(byte)
    }

    /// As a placement has it.
    pub fn address(&self) -> u64 {
        self.zero.expose_provenance() as u64
    }
}
