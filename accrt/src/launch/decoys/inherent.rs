//! A type's own method hides a trait's routine at the same receiver, where no decoy can come between. So the trait's `impl`
//! looks for one, from a module in which no trait is in scope. That module can name the type only through these.

use std::marker::PhantomData;

/// The type is the user's, who can therefore mend it.
pub trait Derived {}

/// Gives the type of an `impl`, for these generic arguments.
pub trait Implements<Arguments> {
    type Type: ?Sized;
}

pub struct Subject<Key, Arguments>(PhantomData<(Key, Arguments)>);

impl<Key: Implements<Arguments, Type: Derived>, Arguments> Subject<Key, Arguments> {
    pub const IS_DERIVED: bool = true;
}

/// The inherent constant, where its bounds hold, hides this one.
pub trait Foreign {
    const IS_DERIVED: bool = false;
}

impl<Key, Arguments> Foreign for Subject<Key, Arguments> {}

pub trait Select<const IS_DERIVED: bool> {
    type Type: ?Sized;
}

impl<Key: Implements<Arguments>, Arguments> Select<true> for Subject<Key, Arguments> {
    type Type = Key::Type;
}

impl<Key, Arguments> Select<false> for Subject<Key, Arguments> {
    type Type = ();
}

/// Each is a function, which has no bytes, or else a number that stands in for it.
pub const fn lacks_companion<F: Copy, C: Copy>(_method: F, _companion: C) -> bool {
    size_of::<F>() == 0 && size_of::<C>() != 0
}
