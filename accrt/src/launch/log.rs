//! Gives a launch on a GPU the memory for its prints, and writes them out.

use crate::data::{Buffer, Label, Location, budget, eviction};
use crate::device::Accelerator;
use crate::error::Result;
use accrt_kernels::ir::Kernel;
use accrt_kernels::printing::{SPARE_WORDS, Stream};
use std::sync::Arc;

const WORD_BYTES: usize = size_of::<u64>();
const MAX_BYTES: usize = 64 << 20;
/// It takes at most one part in this many of the memory that accrt may.
const SHARE: usize = 8;

/// In words.
pub(super) fn len() -> usize {
    MAX_BYTES.min(budget::limit() / SHARE) / WORD_BYTES + SPARE_WORDS
}

pub(super) fn allocate(device: &'static dyn Accelerator, len: usize, label: Label) -> Result<Location> {
    let buffer = eviction::allocate(device, len * WORD_BYTES, label)?;
    // SAFETY: the buffer has that word.
    unsafe { device.zero(buffer.address(), WORD_BYTES)? };
    Ok(Location { bytes: buffer.bytes, buffer: Some(Arc::new(buffer)), offset: 0 })
}

/// The launch has been submitted.
pub(super) fn write_out(kernel: &Kernel, log: &Buffer) -> Result<()> {
    log.device.flush()?;
    let download = |words: &mut [u64], first: usize| {
        let source = log.address() + (first * WORD_BYTES) as u64;
        // SAFETY: callers stay within the log.
        unsafe { log.device.download(words.as_mut_ptr().cast(), source, size_of_val(words)) }
    };
    let (mut claimed, len) = ([0], log.bytes / WORD_BYTES);
    download(&mut claimed, 0)?;
    let Some(prints) = kernel.prints.as_ref().filter(|_| claimed != [0]) else { return Ok(()) };
    let (claimed, mut words) = (claimed[0] as usize, vec![0; (claimed[0] as usize).min(len - 1)]);
    download(&mut words, 1)?;
    let mut count = 0;
    for (stream, text) in prints.read(&words, claimed.min(len - SPARE_WORDS)) {
        count += 1;
        if stream == Stream::Output { print!("{text}") } else { eprint!("{text}") }
    }
    if claimed > len - SPARE_WORDS {
        eprintln!("accrt: {}: filled its log; any prints after the first {count} are lost", kernel.location);
    }
    Ok(())
}
