//! Has rustc check that a method call is of the method that a kernel will run, and not of another with its name.
//!
//! rustc tries receivers in a fixed order: `V`, `&V`, `&mut V`, and then the same for what `V` dereferences to. The probe
//! repeats the call with a *decoy* in scope, which takes a receiver that comes before the intended method's. Any method
//! that would win over the intended one then wins over the decoy, or ties with it, and either is an error.

mod families;
mod marks;
mod routes;
pub(crate) mod vouchers;

pub use families::*;
pub use marks::Unmarked;
pub use routes::{Pointed, Taken};
pub use vouchers::traits as vouching_traits;

use super::probe::{Called, Describe, Nothing, Routine, never};
use std::marker::PhantomData;

/// What a decoy returns.
pub struct Decoyed;

#[diagnostic::on_unimplemented(
    message = "a trait's method hides the one that a kernel would run",
    label = "not the standard method, or not the routine",
    note = "say which is meant, as in `v[..].first()`, `(*x).abs()` and `Point::norm(&p)`, or rename the trait's"
)]
pub trait IsDecoyed {}

#[diagnostic::do_not_recommend]
impl IsDecoyed for Decoyed {}
// With one `impl`, rustc would infer the result of a generic method to be that.
#[diagnostic::do_not_recommend]
impl IsDecoyed for Nothing {}

pub fn is_decoyed(_result: impl IsDecoyed) {}

/// Stands for a receiver that a check does not apply to. Every decoy takes it.
pub struct Unconcerned;

/// The method that a kernel would run: a standard one of `S`, or one whose receiver is `Route`.
pub struct Intended<S: ?Sized, Route, Kind, Number = Unconcerned> {
    pub routine: Kind,
    /// The receiver of a generic number's method.
    pub number: Number,
    types: PhantomData<(*const S, Route)>,
}

pub type OnStandard<S> = Intended<S, Unconcerned, Nothing>;
pub type OnRoutine<Receiver, D, Parameters = fn(), const IS_MARKED: bool = false> =
    Intended<Unconcerned, Taken<Receiver, Parameters, IS_MARKED>, Called<D>>;

pub fn on_routine<Route, D>(_description: D) -> Intended<Unconcerned, Route, Called<D>> {
    never()
}

impl<Route, D: Describe> Describe for Intended<Unconcerned, Route, Called<D>> {
    fn routine() -> Routine {
        D::routine()
    }

    fn describes<F>() -> bool {
        D::describes::<F>()
    }
}
