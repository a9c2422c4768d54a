//! Has rustc check that a marked method call, without its mark, would reach the same method.
//!
//! For `x.step(..)` rustc tries the type of `x`, then references to it, and then the same for what `x` points to. At
//! each, an inherent method beats a trait's. So the callee wins if no trait has a `step` for a type tried before its own.

use std::marker::PhantomData;

/// The ways in which a method of `S` takes `self`.
pub struct ByValue<S: ?Sized>(pub PhantomData<S>);
pub struct ByReference<S: ?Sized>(pub PhantomData<S>);
pub struct ByMutableReference<S: ?Sized>(pub PhantomData<S>);
/// Such as `self: Box<Self>`.
pub struct ByPointer<S: ?Sized>(pub PhantomData<S>);

/// Fills the list, and has no methods.
pub struct Unused;

#[diagnostic::on_unimplemented(
    message = "a marked call cannot tell which method a `{Self}` would run",
    label = "not the method's own type, or a reference to it",
    note = "dereference it, as in `(*solver).step(..)`, or name the type, as in `Solver::step(&mut solver, ..)`"
)]
pub trait Receiver<'a, Way> {
    /// The types that rustc tries first.
    type Earlier;
}

macro_rules! receivers {
    ($($receiver:ty: $way:ident $(, ?$sized:ident)? => $earlier:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, S: 'a $(+ ?$sized)?> Receiver<'a, $way<S>> for $receiver {
            type Earlier = $earlier;
        }
    )*};
}

receivers! {
    S: ByValue => (Unused, Unused, Unused, Unused);
    S: ByReference => (S, Unused, Unused, Unused);
    S: ByMutableReference => (S, &'a S, Unused, Unused);
    &S: ByReference, ?Sized => (Unused, Unused, Unused, Unused);
    &mut S: ByReference => (&'a mut S, &'a &'a mut S, &'a mut &'a mut S, S);
    &mut S: ByMutableReference, ?Sized => (Unused, Unused, Unused, Unused);
}

pub fn earlier<'a, R: Receiver<'a, Way> + ?Sized, Way>(_receiver: &'a R, _way: Way) -> R::Earlier {
    unreachable!("the check never runs")
}
