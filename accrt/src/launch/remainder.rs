//! What the CPU's copy of a body tries before `%`.

use std::mem::transmute_copy;

/// A periodic subscript is seldom a whole period beyond the end, and a comparison costs a tenth of a division.
#[inline(always)]
pub fn without_dividing<A, B, R>(dividend: &A, divisor: &B) -> Option<R> {
    if [typeid::of::<A>(), typeid::of::<B>(), typeid::of::<R>()] != [typeid::of::<usize>(); 3] {
        return None;
    }
    // SAFETY: they are all `usize`.
    let [dividend, divisor]: [usize; 2] = unsafe { [transmute_copy(dividend), transmute_copy(divisor)] };
    let rest = match dividend.checked_sub(divisor) {
        None => dividend,
        Some(rest) if rest < divisor => rest,
        Some(_) => {
            std::hint::cold_path();
            return None;
        }
    };
    // SAFETY: as above.
    Some(unsafe { transmute_copy(&rest) })
}
