//! Looks ahead in the window, to see whether anyone can read what a launch writes.

use super::Pending;
use crate::data::Location;
use accrt_kernels::footprint::Brick;

/// Whether the next launch to use the array's buffer writes all of `brick` there, and reads nothing of it.
pub(super) fn is_overwritten(array: &Location, brick: &Brick, element_bytes: usize, later: &[Pending]) -> bool {
    let shares_buffer = |other: &Location| array.shares_buffer(other);
    later.iter().find(|next| next.launch.arrays.iter().any(shares_buffer)).is_some_and(|next| {
        let ir = &next.function.kernel.ir;
        // Any further arrays are the rows of lists.
        let has_rows = ir.shared_arrays().count() < next.launch.arrays.len();
        let mut uses = ir.shared_arrays().zip(&next.launch.arrays).filter(|(_, used)| shares_buffer(used));
        !has_rows
            && uses.all(|(id, used)| {
                let filled = next.launch.footprints.arrays[id.0].filled;
                used.offset == array.offset
                    && ir[id].element_bytes == element_bytes
                    && filled.is_some_and(|filled| filled.holds(brick))
            })
    })
}
