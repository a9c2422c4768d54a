//! A generic number has no methods of its own, so a bound must *vouch* for each one: it must be a trait whose method of that
//! name is known to be the number's. Another trait's would then be ambiguous, or be caught by a decoy.

use super::{Intended, OnStandard, Unconcerned};
use crate::Primitive;
use crate::launch::operators::BuiltIn;
use crate::launch::probe::{Nothing, never};
use std::marker::PhantomData;
use std::ops::Deref;

/// The bounds of an associated type give it methods only where they are in scope, so the probe imports these for one call.
pub mod traits {
    pub use crate::Float as _;
    #[cfg(feature = "num-traits")]
    pub use crate::interop::vouching_traits::*;
}

/// `NAME` is the code of a method. Traits that share a name differ in `RANK`, and those that take `self` come first.
pub trait Vouches<const RANK: u8, const NAME: u64> {
    type Method;
}

/// One that takes its receiver as the standard method does, so that the decoys of its family apply.
pub type AsStandard<T> = Intended<T, Unconcerned, Nothing, T>;

macro_rules! vouchers {
    ($($rank:literal $bound:path => $method:ty: $($name:ident)*;)*) => {$($(
        impl<T: $crate::Primitive + $bound>
            $crate::launch::decoys::vouchers::Vouches<$rank, { accrt_kernels::methods::code(stringify!($name)) }> for T
        {
            type Method = $method;
        }
    )*)*};
}

pub(crate) use vouchers;

vouchers! {
    2 Ord => AsStandard<T>: min max clamp;
    2 Ord => OnStandard<T>: cmp;
    2 PartialOrd => OnStandard<T>: lt le gt ge partial_cmp;
    2 PartialEq => OnStandard<T>: eq ne;
}

/// Dereferences to the next rank, so that the first whose bounds hold gives `vouched`.
pub struct Ask<S: ?Sized, Method, const NAME: u64, const RANK: u8>(PhantomData<(*const S, Method)>);

impl<S: ?Sized, Route, Kind> Intended<S, Route, Kind> {
    pub fn ask<const NAME: u64>(self) -> Ask<S, Self, NAME, 0> {
        never()
    }
}

macro_rules! ranks {
    ($($rank:literal => $next:literal),*; $($vouching:literal)*) => {
        $(impl<S: ?Sized, Method, const NAME: u64> Deref for Ask<S, Method, NAME, $rank> {
            type Target = Ask<S, Method, NAME, $next>;

            fn deref(&self) -> &Self::Target {
                never()
            }
        })*
        $(impl<S: Vouches<$vouching, NAME>, Method, const NAME: u64> Ask<S, Method, NAME, $vouching> {
            pub fn vouched(&self) -> S::Method {
                never()
            }
        })*
    };
}

ranks!(0 => 1, 1 => 2, 2 => 3, 3 => 4, 4 => 5, 5 => 6; 1 2 3 4);

impl<S: BuiltIn, Method, const NAME: u64> Ask<S, Method, NAME, 0> {
    pub fn vouched(&self) -> Method {
        never()
    }
}

#[diagnostic::on_unimplemented(
    message = "no bound of `{Self}` shows that this method is the number's own",
    label = "another trait's may mean anything",
    note = "add a bound such as `accrt::Float` and use its method, or put `#[accrt::routine]` on the trait"
)]
pub trait Unvouched {}

impl<S: Primitive, Method, const NAME: u64> Ask<S, Method, NAME, 5> {
    pub fn vouched(&self) -> Method
    where
        S: Unvouched,
    {
        never()
    }
}

/// It is no number.
impl<S: ?Sized, Method, const NAME: u64> Ask<S, Method, NAME, 6> {
    pub fn vouched(&self) -> Method {
        never()
    }
}
