//! Gives a launch on a GPU the memory for its prints, and writes them out.

use crate::data::{Buffer, Label, Location, eviction};
use crate::device::Accelerator;
use crate::error::Result;
use accrt_kernels::Bits;
use accrt_kernels::ir::{ArrayId, Kernel, Storage, VariableId};
use accrt_kernels::printing::SPARE_WORDS;
use std::iter::successors;

const WORD_BYTES: usize = size_of::<u64>();
/// In words.
pub(super) const MAX_LEN: usize = (64 << 20) / WORD_BYTES;
const MIN_LEN: usize = 4 * SPARE_WORDS;
pub(super) const MIN_BYTES: usize = MIN_LEN * WORD_BYTES;

/// It is as long as there is room for, and evicts arrays only to be of the least length.
pub(super) fn allocate(device: &'static dyn Accelerator, label: Label) -> Result<Location> {
    let lens = successors(Some(MAX_LEN), |len| Some(len / 2)).take_while(|len| *len > MIN_LEN);
    let roomy = lens.map(|len| Buffer::allocate(device, len * WORD_BYTES, label)).find_map(Result::transpose);
    let buffer = roomy.unwrap_or_else(|| eviction::allocate(device, MIN_BYTES, label))?;
    // SAFETY: the buffer has that word.
    unsafe { device.zero(buffer.address(), WORD_BYTES)? };
    Ok(Location::of(buffer))
}

/// Tells a launch how long its log has turned out to be.
pub(super) fn note_len(kernel: &Kernel, log: ArrayId, bytes: usize, scalars: &mut [Bits]) {
    let is_len = |scalar: &VariableId| matches!(kernel[log].storage, Storage::Device { len } if len == *scalar);
    scalars[kernel.scalars.iter().position(is_len).expect("its length is a scalar")] = (bytes / WORD_BYTES) as Bits;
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
        super::output::print(stream, format_args!("{text}"));
    }
    if claimed > len - SPARE_WORDS {
        eprintln!("accrt: {}: filled its log; any prints after the first {count} are lost", kernel.location);
    }
    Ok(())
}
