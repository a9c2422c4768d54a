//! Gives the host row-major copies of a loop's views, where accrt's own code must find their elements.

use crate::data::Operand;
use crate::device::Direction;

/// No element is aligned to more.
const ALIGNMENT: usize = 256;

/// Runs `work` with each operand's start, or that of its copy. `written` says which copies go back.
///
/// # Safety
///
/// `starts` has each operand's host copy, which is current, and borrowed mutably if it is written.
pub(super) unsafe fn with_packed(
    operands: &[Operand],
    starts: &[*mut u8],
    written: impl Iterator<Item = bool>,
    work: impl FnOnce(&[*mut u8]),
) {
    let mut copies = Vec::from_iter(
        operands.iter().map(|own| Vec::<u8>::with_capacity(own.view.as_ref().map_or(0, |_| own.bytes() + ALIGNMENT))),
    );
    let aligned = |copy: &mut Vec<u8>| copy.as_mut_ptr().map_addr(|address| address.next_multiple_of(ALIGNMENT));
    let place = |((operand, start), copy): ((&Operand, &*mut u8), _)| {
        if operand.view.is_some() { aligned(copy) } else { *start }
    };
    let places = Vec::from_iter(operands.iter().zip(starts).zip(&mut copies).map(place));
    let copy = |at: usize, direction| {
        // SAFETY: the caller's promise, and the copy has room.
        operands[at]
            .view
            .iter()
            .for_each(|view| unsafe { view.run_on_cpu(direction, starts[at], places[at], 0..operands[at].bytes()) });
    };
    (0..operands.len()).for_each(|at| copy(at, Direction::Up));
    work(&places);
    written.enumerate().filter(|(_, is_written)| *is_written).for_each(|(at, _)| copy(at, Direction::Down));
}
