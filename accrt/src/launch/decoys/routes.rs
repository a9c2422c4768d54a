//! The receivers that rustc tries before a routine's own, which is known only from its companion.
//!
//! These decoys must take any type, so each covers little: one takes `S` as it is, and the other comes last of the three
//! receivers that a pointer gives.

use super::{Intended, Unconcerned};
use crate::launch::probe::never;
use std::marker::PhantomData;

/// `Parameters` is a function that takes the other arguments.
pub struct Taken<Receiver, Parameters = fn(), const IS_MARKED: bool = false>(PhantomData<(Receiver, Parameters)>);

/// What the decoy for pointers takes.
pub trait Pointed {}

impl<S: ?Sized> Pointed for &mut &S {}
impl<S: ?Sized> Pointed for &mut &mut S {}
impl<S: ?Sized> Pointed for &mut Box<S> {}
impl<S> Pointed for &mut Vec<S> {}
impl Pointed for Unconcerned {}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this routine on a `{V}`",
    label = "too far from its receiver",
    note = "dereference it first, as in `(**p).norm()`"
)]
pub trait Route<V: ?Sized, No> {
    /// Two pointers and a value. `No` stands for a step that is not taken. It has the decoy as its own method, which even a
    /// trait for all types cannot tie with.
    type Steps;
}

impl<V: ?Sized, No> Route<V, No> for Unconcerned {
    type Steps = (No, No, No);
}

macro_rules! routes {
    ($($receiver:ty: $($start:ty => $steps:ty),*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl<'a, 'b, 'c, S, No, P, const M: bool> Route<$start, No> for Taken<$receiver, P, M> {
            type Steps = $steps;
        }
    )*)*};
}

routes! {
    S:
        S => (No, No, No),
        &'a S => (&'a S, No, No),
        &'a mut S => (&'a mut S, No, No),
        Box<S> => (Box<S>, No, No),
        &'a &'b S => (&'a &'b S, &'b S, No),
        &'a &'b mut S => (&'a &'b mut S, &'b mut S, No),
        &'a Box<S> => (&'a Box<S>, Box<S>, No),
        &'a mut &'b S => (&'a mut &'b S, &'b S, No),
        &'a mut &'b mut S => (&'a mut &'b mut S, &'b mut S, No),
        &'a mut Box<S> => (&'a mut Box<S>, Box<S>, No);
    &'c S:
        S => (No, No, S),
        &'a mut S => (&'a mut S, No, S),
        Box<S> => (Box<S>, No, S),
        &'a &'b mut S => (&'a &'b mut S, &'b mut S, S),
        &'a Box<S> => (&'a Box<S>, Box<S>, S),
        &'a mut &'b mut S => (&'a mut &'b mut S, &'b mut S, S),
        &'a mut Box<S> => (&'a mut Box<S>, Box<S>, S);
    &'c mut S:
        S => (&'c S, No, S),
        Box<S> => (Box<S>, &'c S, S);
    &'c [S]:
        [S] => (No, No, No),
        &'a mut [S] => (&'a mut [S], No, No),
        Vec<S> => (Vec<S>, No, No),
        &'a Vec<S> => (&'a Vec<S>, Vec<S>, No),
        &'a mut Vec<S> => (&'a mut Vec<S>, Vec<S>, No);
    &'c mut [S]:
        [S] => (&'c [S], No, No),
        Vec<S> => (Vec<S>, &'c [S], No);
}

impl<S: ?Sized, R, Kind, Number> Intended<S, R, Kind, Number> {
    pub fn route<V: ?Sized, No>(&self, _receiver: &V, _no: No) -> R::Steps
    where
        R: Route<V, No>,
    {
        never()
    }
}
