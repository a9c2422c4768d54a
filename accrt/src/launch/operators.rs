//! The probe's slots for operators and subscripts, which find the user's routines by the types of the operands.

use super::probe::{Operands, Primitives, Routine, Slots, Typed, described, never};
use accrt_kernels::syntax::Inferred;

/// `#[routine]` implements it beside an operator's own trait, which `CODE` stands for.
pub trait Operator<const CODE: usize, Right> {
    fn describe() -> Routine;

    /// For `Index`, the routine of `IndexMut`. Asking here spares rustc the question at each subscript.
    fn mutably() -> Option<fn() -> Routine> {
        None
    }
}

const INDEX: usize = 0;

/// The routine that an operator's slot has found.
pub fn routine_in<T: Slots>(_slot: T) -> Option<fn() -> Routine> {
    if let [Inferred::Routine(describe)] = described::<T>()[..] { Some(describe) } else { None }
}

macro_rules! indexed_through {
    ($($pointer:ty),*) => {$(
        impl<T: Operator<INDEX, Right> + ?Sized, Right> Operator<INDEX, Right> for $pointer {
            fn describe() -> Routine {
                T::describe()
            }

            fn mutably() -> Option<fn() -> Routine> {
                T::mutably()
            }
        }
    )*};
}

indexed_through!(&T, &mut T, Box<T>);

/// Generic code cannot show this of a `T`, just as rustc does not treat its operators as built in.
pub trait BuiltIn {}

impl<Left: BuiltIn, Right: BuiltIn> Primitives<Left, Right> {
    #[inline(always)]
    pub fn resolve(self) -> Typed<()> {
        Typed::unknown()
    }
}

impl<const CODE: usize, Left, Right> Operands<CODE, Left, Right> {
    pub fn left(self, value: Left) -> Left {
        value
    }

    #[inline(always)]
    pub fn primitives(self) -> Primitives<Left, Right> {
        Primitives::unknown()
    }
}

impl<const CODE: usize, Left: ?Sized, Right> Operands<CODE, Left, Right> {
    pub fn right(self, value: Right) -> Right {
        value
    }

    pub fn beside(self, _left: &Left, value: Right) -> Right {
        value
    }

    pub fn place<'a>(self, _place: &Left) -> &'a mut Left {
        never()
    }
}

impl<const CODE: usize, Only> Operands<CODE, Only, Only> {
    pub fn only(self, value: Only) -> Only {
        value
    }
}

impl<const CODE: usize, Left: Operator<CODE, Right> + ?Sized, Right> Operands<CODE, Left, Right> {
    #[inline(always)]
    pub fn resolve(self) -> Self {
        self
    }
}

impl<const CODE: usize, Left: Operator<CODE, Right> + ?Sized, Right> Slots for Operands<CODE, Left, Right> {
    fn describe(slots: &mut Vec<Inferred>) {
        slots.push(if CODE == INDEX {
            Inferred::Indexing(Left::describe, Left::mutably())
        } else {
            Inferred::Routine(Left::describe)
        });
    }
}
