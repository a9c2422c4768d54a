//! Lets the CPU run the middle of each row without the code for its edges.
//!
//! A body may compare, clamp or wrap a counter, and the variables that this meets are its *limits*. Such a body gets a copy
//! for the values that are a margin away from zero and from each limit. Told so, LLVM drops those tests, and vectorises.

use super::remainder::as_same_type;
use crate::value::Integer;
use accrt_kernels::Bits;
use std::hint::assert_unchecked;
use std::ops::Range;

/// Enough for a stencil of this radius.
const MARGIN: i128 = 4;
/// In a shorter row, the middle costs more to start than it saves.
pub(super) const LEAST_ROW: u64 = 48;

/// The loop of a body whose edges are special, if any is.
#[derive(Clone, Copy, PartialEq)]
pub enum Row {
    Uniform,
    /// The innermost of the parallel loops.
    Parallel,
    /// The one at which it has phases.
    Inner,
}

/// What is known of where an iteration or a turn is along that loop.
#[derive(Clone)]
pub enum Zone {
    Anywhere,
    Middle,
    /// It does not run. It only says how many positions ahead the middle starts and ends.
    Surveyed(Range<i128>),
}

/// Up to this, no sum of a counter and a limit overflows.
#[inline(always)]
fn greatest<T>() -> i128 {
    1 << (8 * size_of::<T>().min(8) - 3)
}

/// `None` if it is further from zero than that.
#[inline(always)]
fn modest<T: Integer>(value: T) -> Option<i128> {
    let number = value.__to_bits() as i128;
    (value <= of_type(greatest::<T>()) && number >= -greatest::<T>()).then_some(number)
}

#[inline(always)]
fn of_type<T: Integer>(number: i128) -> T {
    T::__from_bits(number as Bits)
}

impl Zone {
    /// # Safety
    ///
    /// The counter goes up by one at each position.
    #[inline(always)]
    pub unsafe fn start<T: Integer>(&mut self, counter: T) {
        match self {
            Zone::Anywhere => {}
            // SAFETY: the survey has shown it.
            Zone::Middle => unsafe {
                assert_unchecked(counter >= of_type(MARGIN));
                assert_unchecked(counter < of_type(greatest::<T>()));
            },
            Zone::Surveyed(ahead) => {
                *ahead = modest(counter).map_or(0..0, |counter| MARGIN - counter..greatest::<T>() - counter);
            }
        }
    }

    /// # Safety
    ///
    /// It follows [`Self::start`], with the same counter, and the limit is the same throughout a block.
    #[inline(always)]
    pub unsafe fn keep_below<T: Integer, V>(&mut self, counter: T, limit: &V) {
        // One of another type tells LLVM nothing.
        let Some(limit) = as_same_type::<T, V>(limit) else { return };
        match self {
            Zone::Anywhere => {}
            // SAFETY: the survey has shown it.
            Zone::Middle => unsafe {
                assert_unchecked(limit <= of_type(greatest::<T>()));
                assert_unchecked(counter < limit);
                assert_unchecked(of_type::<T>(counter.__to_bits() as i128 + MARGIN) < limit);
            },
            Zone::Surveyed(ahead) => match modest(limit).zip(modest(counter)) {
                Some((limit, counter)) => ahead.end = ahead.end.min(limit - MARGIN - counter),
                // Its start may lie behind, where the block's other rows begin.
                None => *ahead = 0..0,
            },
        }
    }

    #[inline(always)]
    pub fn runs(&self) -> bool {
        !matches!(self, Zone::Surveyed(_))
    }

    /// The positions of the middle, once `position` has been surveyed.
    #[inline(always)]
    pub(super) fn middle(&self, position: u64) -> Range<u64> {
        let Zone::Surveyed(ahead) = self else { return 0..0 };
        let [start, end] = [ahead.start, ahead.end].map(|ahead| (i128::from(position) + ahead).max(0) as u64);
        start..end
    }
}

/// Visits the positions in order, a zone at a time.
#[inline(always)]
pub(super) fn in_zones<const HAS_EDGES: bool>(
    positions: Range<u64>,
    middle: &Range<u64>,
    mut visit: impl FnMut(Range<u64>, Zone),
) {
    if const { !HAS_EDGES } {
        return visit(positions, Zone::Anywhere);
    }
    let (start, end) = (middle.start.max(positions.start), middle.end.min(positions.end));
    let mut has_middle = start < end;
    let mut edge = if has_middle { positions.start..start } else { positions.clone() };
    // As a loop, so that both edges share one copy of the body.
    loop {
        visit(edge, Zone::Anywhere);
        if !std::mem::take(&mut has_middle) {
            return;
        }
        visit(start..end, Zone::Middle);
        edge = end..positions.end;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// LLVM need not act on a false assumption, so results alone might not show one.
    #[test]
    fn a_survey_finds_just_the_counters_of_which_the_assumptions_hold() {
        const POSITION: u64 = 10;
        for (counter, limit) in (i8::MIN..=i8::MAX).flat_map(|counter| (i8::MIN..=i8::MAX).map(move |n| (counter, n))) {
            let mut zone = Zone::Surveyed(0..0);
            // SAFETY: a survey assumes nothing.
            unsafe {
                zone.start(counter);
                zone.keep_below(counter, &limit);
            }
            let (first, limit) = (i64::from(counter), i64::from(limit));
            let found = Vec::from_iter(zone.middle(POSITION).map(|at| first + at as i64 - POSITION as i64));
            let is_modest = first.abs() <= 32 && limit <= 32;
            let expected =
                Vec::from_iter((first - POSITION as i64..32).filter(|i| is_modest && *i >= 4 && i + 4 < limit));
            assert_eq!(found, expected, "from {counter}, with a limit of {limit}");
        }
    }
}
