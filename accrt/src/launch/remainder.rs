//! What the CPU's copy of a body tries before `%` and `rem_euclid`. A periodic subscript is seldom a whole period beyond
//! either end, and a comparison costs a tenth of a division. `None` leaves it to the operation as it is written.

use super::operators::BuiltIn;
use std::hint::{black_box, cold_path};
use std::mem::transmute_copy;
use std::num::NonZero;
use std::ops::Rem;

/// The value, if it is a `T`.
#[inline(always)]
pub(super) fn as_same_type<T: Copy + 'static, V>(value: &V) -> Option<T> {
    // SAFETY: it is a `T`.
    (typeid::of::<T>() == typeid::of::<V>()).then(|| unsafe { transmute_copy(value) })
}

/// Works out the remainder, if it and the dividend are `usize`s.
#[inline(always)]
fn of_usize<A, R>(dividend: &A, remainder: impl FnOnce(usize) -> usize) -> Option<R> {
    let dividend = as_same_type(dividend).filter(|_| typeid::of::<R>() == typeid::of::<usize>())?;
    // SAFETY: `R` is `usize`.
    Some(unsafe { transmute_copy(&remainder(dividend)) })
}

/// `HAS_PERIOD` says that the divisor is a term of the dividend, as in `(i + n - 1) % n`.
#[inline(always)]
pub fn without_dividing<const HAS_PERIOD: bool, A, B, R>(dividend: &A, divisor: &B) -> Option<R> {
    let divisor = NonZero::new(as_same_type::<usize, _>(divisor)?)?;
    of_usize(
        dividend,
        #[inline(always)]
        |dividend| match dividend.wrapping_sub(divisor.get()) {
            _ if !HAS_PERIOD => by_comparing(dividend, divisor),
            // With a larger divisor, the subtraction may have wrapped round to below it.
            rest if rest < divisor.get() && divisor.get() <= isize::MAX as usize => rest,
            rest => {
                cold_path();
                // LLVM cancels the period only if nothing else uses the dividend.
                by_comparing(black_box(rest).wrapping_add(divisor.get()), divisor)
            }
        },
    )
}

#[inline(always)]
fn by_comparing(dividend: usize, divisor: NonZero<usize>) -> usize {
    match dividend.checked_sub(divisor.get()) {
        None => dividend,
        Some(rest) if rest < divisor.get() => rest,
        Some(_) => {
            cold_path();
            dividend % divisor
        }
    }
}

/// For a remainder that is the same along a row. LLVM moves a multiplication out of a loop, where it would leave a
/// division, or a branch to one.
#[derive(Clone, Copy)]
pub struct Reciprocal {
    /// Zero if it is no `usize`.
    divisor: usize,
    scaled: usize,
}

impl Reciprocal {
    #[inline(always)]
    pub fn of<B>(divisor: &B) -> Reciprocal {
        let divisor = as_same_type(divisor).unwrap_or(0);
        Reciprocal { divisor, scaled: usize::MAX.checked_div(divisor).unwrap_or(0) }
    }

    #[inline(always)]
    pub fn remainder<A, R>(self, dividend: &A) -> Option<R> {
        let Reciprocal { divisor, scaled } = Some(self).filter(|_| self.divisor > 0)?;
        of_usize(dividend, |dividend| {
            // The quotient, or one less.
            let (_, quotient) = dividend.carrying_mul(scaled, 0);
            let rest = dividend - quotient * divisor;
            rest.checked_sub(divisor).unwrap_or(rest)
        })
    }
}

/// The receiver of `rem_euclid`, which in generic code may be a routine. The inherent method hides [`NotBuiltIn`]'s.
pub struct Euclidean<'a, T>(pub &'a T);

impl<T: BuiltIn + Rem + Copy + Default + PartialOrd> Euclidean<'_, T> {
    #[inline(always)]
    pub fn without_dividing(self, divisor: &T) -> Option<T> {
        (T::default() <= *self.0 && self.0 < divisor).then_some(*self.0)
    }
}

pub trait NotBuiltIn: Sized {
    #[inline(always)]
    fn without_dividing<B, R>(self, _divisor: &B) -> Option<R> {
        None
    }
}

impl<T> NotBuiltIn for Euclidean<'_, T> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_gives_the_remainder() {
        let centres = [0, 7, 1 << 16, 3 << 30, usize::MAX / 3, usize::MAX / 2, usize::MAX / 3 * 2];
        let numbers =
            Vec::from_iter(centres.iter().flat_map(|centre| (-8..8).map(|by| centre.wrapping_add_signed(by))));
        for (dividend, divisor) in numbers.iter().flat_map(|first| numbers.iter().map(move |second| (first, second))) {
            let found = [
                without_dividing::<false, _, _, usize>(dividend, divisor),
                without_dividing::<true, _, _, usize>(dividend, divisor),
                Reciprocal::of(divisor).remainder(dividend),
            ];
            assert_eq!(found, [dividend.checked_rem(*divisor); 3], "{dividend} % {divisor}");
        }
    }
}
