//! The values that a parallel loop's variable takes.

use super::probe::Typed;
use crate::Value;
use crate::value::Integer;
use accrt_kernels::Bits;
use accrt_kernels::footprint::Steps;
use std::marker::PhantomData;
use std::ops::{Range, RangeInclusive};

#[diagnostic::on_unimplemented(
    message = "a parallel loop cannot run over `{Self}`",
    label = "not a range of integers",
    note = "loop over `a..b` or `a..=b`, with `.rev()` and `.step_by(..)` if need be, and index the arrays"
)]
pub trait IntegerRange {
    type Item: Value;

    /// The first value and the last, unless the range is empty.
    fn ends(self) -> Option<(Bits, Bits)>;
}

impl<T: Integer> IntegerRange for Range<T> {
    type Item = T;

    #[inline]
    fn ends(self) -> Option<(Bits, Bits)> {
        (!self.is_empty()).then(|| (self.start.__to_bits(), self.end.__to_bits().wrapping_sub(1)))
    }
}

impl<T: Integer> IntegerRange for RangeInclusive<T> {
    type Item = T;

    #[inline]
    fn ends(self) -> Option<(Bits, Bits)> {
        (!self.is_empty()).then(|| (self.start().__to_bits(), self.end().__to_bits()))
    }
}

/// A range with `rev` and `step_by` applied. Its arithmetic wraps, which is exact for every integer type.
#[derive(Clone, Copy)]
pub struct Sequence<T> {
    first: Bits,
    step: Bits,
    /// The number of values after the first; `None` if there are none at all.
    remaining: Option<Bits>,
    item: PhantomData<T>,
}

impl<T: Value> Sequence<T> {
    #[inline]
    pub fn over(range: impl IntegerRange<Item = T>) -> Self {
        match range.ends() {
            Some((first, last)) => Sequence { first, remaining: Some(last.wrapping_sub(first)), ..Self::empty() },
            None => Self::empty(),
        }
    }

    #[inline]
    pub fn empty() -> Self {
        Sequence { first: 0, step: 1, remaining: None, item: PhantomData }
    }

    #[inline]
    pub fn item(self) -> Typed<T> {
        Typed::unknown()
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.remaining.is_none()
    }

    #[inline]
    pub fn rev(self) -> Self {
        let last = self.first.wrapping_add(self.step.wrapping_mul(self.remaining.unwrap_or(0)));
        Sequence { first: last, step: self.step.wrapping_neg(), ..self }
    }

    #[inline]
    #[track_caller]
    pub fn step_by(self, step: usize) -> Self {
        assert!(step != 0);
        let remaining = self.remaining.map(|remaining| remaining / step as Bits);
        Sequence { step: self.step.wrapping_mul(step as Bits), remaining, ..self }
    }

    #[inline]
    pub fn steps(self) -> Steps {
        let count =
            self.remaining.map_or(0, |remaining| u64::try_from(remaining).map_or(u64::MAX, |n| n.saturating_add(1)));
        Steps { first: self.first, step: self.step as i128, count }
    }

    /// The value at `position`. `step` is given where the source fixes it, so that the compiler can vectorise.
    #[inline(always)]
    pub fn at(self, position: u64, step: Option<i128>) -> std::iter::Once<T> {
        let step = step.map_or(self.step, |step| step as Bits);
        std::iter::once(T::__from_bits(self.first.wrapping_add(step.wrapping_mul(position.into()))))
    }
}
