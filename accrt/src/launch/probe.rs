//! Lets rustc do the type inference.
//!
//! The expansion holds a copy of the loop that never runs, in which literals and casts pass through [`Typed::tag`].
//! The zero-sized values that record their types are then handed over together, as a balanced tree of pairs.

use crate::Value;
use accrt_kernels::{Bits, Inferred};
use std::marker::PhantomData;

pub struct Typed<T>(PhantomData<fn() -> T>);

impl<T> Clone for Typed<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Typed<T> {}

impl<T> Typed<T> {
    #[inline(always)]
    pub fn unknown() -> Self {
        Typed(PhantomData)
    }

    #[inline(always)]
    pub fn tag(self, value: T) -> T {
        value
    }
}

#[inline(always)]
pub fn type_of<T: Value>(_value: &T) -> Typed<T::__Checked> {
    Typed::unknown()
}

#[inline(always)]
pub fn with_bits<T: Value>(value: &T) -> (T, Bits) {
    (*value, value.__to_bits())
}

/// A variable that a loop uses as a number. Rust's operators also take a reference to one.
pub struct Captured<'a, T>(pub &'a T);

impl<'a, T> Captured<'_, &'a T> {
    /// Being inherent, this hides [`NotReference::number`].
    #[inline(always)]
    pub fn number(self) -> &'a T {
        self.0
    }
}

pub trait NotReference<'a, T> {
    fn number(self) -> &'a T;
}

impl<'a, T> NotReference<'a, T> for Captured<'a, T> {
    #[inline(always)]
    fn number(self) -> &'a T {
        self.0
    }
}

/// A named constant, carried by the type of a closure that returns it.
pub struct Constant<F>(PhantomData<F>);

#[inline(always)]
pub fn constant<T: Value, F: Fn() -> T + Copy>(_value: F) -> Constant<F> {
    const { assert!(size_of::<F>() == 0) };
    Constant(PhantomData)
}

pub trait Slots {
    fn describe(slots: &mut Vec<Inferred>);
}

impl Slots for () {
    fn describe(_slots: &mut Vec<Inferred>) {}
}

impl<A: Slots, B: Slots> Slots for (A, B) {
    fn describe(slots: &mut Vec<Inferred>) {
        A::describe(slots);
        B::describe(slots);
    }
}

impl<T: Value> Slots for Typed<T> {
    fn describe(slots: &mut Vec<Inferred>) {
        slots.push(Inferred { ty: T::TYPE, value: None });
    }
}

impl<T: Value, F: Fn() -> T + Copy> Slots for Constant<F> {
    fn describe(slots: &mut Vec<Inferred>) {
        // SAFETY: `constant` was given a value of this type, which is `Copy` and has no bytes.
        let closure: F = unsafe { std::mem::zeroed() };
        slots.push(Inferred { ty: T::TYPE, value: Some(closure().__to_bits()) });
    }
}
