//! What is the same on every GPU.

pub const WARP: u32 = 32;
/// Memory moves in pieces of at least this many bytes, so the cache must read one before it can write part of it.
pub const SECTOR_BYTES: u32 = 32;
/// What CUDA adds to each block's shared memory.
pub const RESERVED_SHARED_BYTES: u32 = 1 << 10;
/// Of all device memory. No element may be aligned to more.
pub const ALLOCATION_ALIGNMENT: usize = 256;
