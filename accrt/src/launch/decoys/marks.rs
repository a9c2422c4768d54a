//! A type's own method hides a trait's routine at the same receiver, where no decoy can come between. Only a lint can tell
//! which of them rustc picked. So a trait's routines are *marked* as deprecated in some future, which is silent by default,
//! and the probe makes each call where it `expect`s that lint.

use super::{Intended, Taken};
use crate::launch::probe::never;

/// Meets the expectation where the intended method has no mark.
pub trait Unmarked {
    #[deprecated(since = "TBD")]
    fn __excuse(&self) {}
}

impl<S: ?Sized, Route, Kind, Number> Unmarked for Intended<S, Route, Kind, Number> {}

impl<S: ?Sized, Receiver, Parameters, Kind, Number> Intended<S, Taken<Receiver, Parameters, true>, Kind, Number> {
    /// Hides [`Unmarked`]'s.
    pub fn __excuse(&self) {}
}

impl<S: ?Sized, Receiver, Parameters, const IS_MARKED: bool, Kind, Number>
    Intended<S, Taken<Receiver, Parameters, IS_MARKED>, Kind, Number>
{
    /// The companion has had the arguments. A call of this gives their types to the call of the method itself.
    pub fn parameters(&self) -> Parameters {
        never()
    }
}
