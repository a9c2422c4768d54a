//! Has rustc check, in the probe, that a call which looks like a standard one does what a kernel will do for it.

use crate::value::Primitive;

#[diagnostic::on_unimplemented(
    message = "a kernel cannot clone a `{Self}`",
    label = "it is not `Copy`",
    note = "derive `Copy` for it, or borrow it"
)]
pub trait Clonable {}

#[diagnostic::do_not_recommend]
impl<T: Copy> Clonable for T {}

/// The result of `clone` or `cloned`. The inherent methods, where their bounds hold, hide those of [`NoIterator`].
pub struct Cloned<T>(pub T);

impl<T: Iterator> Cloned<T> {
    pub fn checked_clone(self) -> T {
        self.0
    }

    pub fn checked_cloned(self) -> T
    where
        T::Item: Clonable,
    {
        self.0
    }
}

pub trait NoIterator<T>: Sized {
    fn checked_clone(self) -> T
    where
        T: Clonable;

    fn checked_cloned(self) -> T
    where
        T: Clonable,
    {
        self.checked_clone()
    }
}

impl<T> NoIterator<T> for Cloned<T> {
    fn checked_clone(self) -> T {
        self.0
    }
}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot make a number from a `{Self}` with `from`",
    label = "not a number or a `bool`",
    note = "give the type a routine that does it"
)]
pub trait Convertible {}

#[diagnostic::do_not_recommend]
impl<T: Primitive> Convertible for T {}

pub fn converted<T: Convertible>(value: T) -> T {
    value
}

/// Marks code for the elaborator to check, since only that sees into calls.
#[inline(always)]
pub fn without_effects<T>(value: T) -> T {
    value
}

/// Those that a kernel may use, but for `panic!`.
pub mod standard_macros {
    pub use std::{assert, assert_eq, assert_ne, debug_assert, debug_assert_eq, debug_assert_ne};
    pub use std::{dbg, eprint, eprintln, matches, print, println, todo, unimplemented, unreachable};
}

/// Companions for the standard functions that `use` may have brought in under the names of routines.
#[allow(non_camel_case_types)]
pub mod imported {
    use crate::launch::probe::{Describe, calling};

    /// For a routine's companion, which has no inherent `checked`.
    pub trait OfTheUsers {
        fn checked<F>(function: F, _standard: fn(u8, u8) -> u8) -> F {
            function
        }
    }

    impl<T> OfTheUsers for T {}

    macro_rules! companions {
        ($($name:ident: $companion:ident;)*) => {$(
            pub enum $companion {}

            impl $companion {
                /// Both must be one function.
                pub fn checked<F>(function: F, _standard: F) -> F {
                    function
                }

                pub fn this_is_not_an_accrt_routine<T: Ord>(first: T, second: T) -> (T, impl Describe + use<T>) {
                    (first.$name(second), calling!($name, first, second))
                }
            }
        )*};
    }

    companions! {
        min: min_is_not_an_accrt_routine;
        max: max_is_not_an_accrt_routine;
    }
}
