//! Makes rustc refuse access to a mapped variable through an alias, which the expansion would not see.

use std::marker::PhantomData;

/// The type of a mapped variable's root, as rustc infers it. Invariant, or its lifetimes would not be tied to the root's.
pub struct RootType<Root: ?Sized>(PhantomData<*mut Root>);

impl<Root: ?Sized> RootType<Root> {
    pub fn unknown() -> Self {
        RootType(PhantomData)
    }

    pub fn is_that_of(&self, _root: &Root) {}

    pub fn loans(self) -> Loans<Root> {
        Loans(PhantomData)
    }
}

/// Keeps alive the borrows in the root's type, until it is dropped.
pub struct Loans<Root: ?Sized>(PhantomData<Root>);

impl<Root: ?Sized> Drop for Loans<Root> {
    fn drop(&mut self) {}
}

impl<Target: ?Sized> Loans<&Target> {
    /// Being inherent, this hides [`Unshared::is_shared`] when the root is a shared reference.
    pub fn is_shared(&self) -> bool {
        true
    }
}

pub trait Unshared {
    fn is_shared(&self) -> bool {
        false
    }
}

impl<Root: ?Sized> Unshared for Loans<Root> {}
