//! Finds whether a type on the way to a mapped field has a `Deref` of the user's. If so, `grid.cells` and
//! `grid.0.cells` may be one array, though the expansion takes them for two.

use super::RootType;
use std::cell::{Ref, RefMut};
use std::ops::Deref;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

/// The inherent methods, where they exist, hide these.
pub trait NoPointer: Sized {
    fn __accrt_target(self) -> Self {
        self
    }

    fn __accrt_derefs(self) -> bool {
        false
    }
}

impl<T: ?Sized> NoPointer for RootType<T> {}

impl<T: Deref + ?Sized> RootType<T> {
    pub fn __accrt_derefs(self) -> bool {
        true
    }
}

/// These have no fields of their own to offer another path.
macro_rules! standard_pointers {
    ($($pointer:ty),*) => {$(
        impl<T: ?Sized> RootType<$pointer> {
            pub fn __accrt_target(self) -> RootType<T> {
                RootType::unknown()
            }
        }
    )*};
}

impl<P: Deref> RootType<Pin<P>> {
    pub fn __accrt_target(self) -> RootType<P> {
        RootType::unknown()
    }
}

standard_pointers!(&T, &mut T, Box<T>, Rc<T>, Arc<T>, Ref<'_, T>, RefMut<'_, T>);
standard_pointers!(MutexGuard<'_, T>, RwLockReadGuard<'_, T>, RwLockWriteGuard<'_, T>);
