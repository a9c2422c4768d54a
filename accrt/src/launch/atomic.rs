//! What a statement under `atomic` runs on the CPU.

use super::copies;
use crate::value::Primitive;
use parking_lot::Mutex;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// Stable Rust has no 128-bit atomics.
static WIDEST: Mutex<()> = Mutex::new(());

/// Replaces the value unless `update` declines to, and gives the old one.
///
/// # Safety
///
/// `place` is valid, and other threads use it only through this function.
#[inline(always)]
unsafe fn exchange<T: Primitive>(place: *mut T, update: impl Fn(T) -> Option<T>) -> T {
    macro_rules! through {
        ($atomic:ident) => {{
            let update = |old| update(T::__from_bits(From::from(old))).map(|new| new.__to_bits() as _);
            // SAFETY: the caller's promise.
            let old = unsafe { $atomic::from_ptr(place.cast()) }.fetch_update(AcqRel, Acquire, update);
            T::__from_bits(old.unwrap_or_else(|old| old).into())
        }};
    }
    match size_of::<T>() {
        1 => through!(AtomicU8),
        2 => through!(AtomicU16),
        4 => through!(AtomicU32),
        8 if align_of::<T>() == 8 => through!(AtomicU64),
        _ => {
            let _lock = WIDEST.lock();
            // SAFETY: the caller's promise, and the lock.
            unsafe {
                let old = place.read_volatile();
                update(old).inspect(|new| place.write_volatile(*new));
                old
            }
        }
    }
}

/// Gives the old value.
#[inline(always)]
pub fn atomic<T: Primitive>(place: &mut T, update: impl Fn(T) -> T) -> T {
    let place = std::ptr::from_mut(place);
    // SAFETY: a block's copy is its own. The loop's check has shown that other iterations use the element atomically.
    unsafe {
        match copies::of(place) {
            Some(own) => own.replace(update(own.read())),
            None => exchange(place, |old| Some(update(old))),
        }
    }
}

#[inline(always)]
pub fn atomic_read<T: Primitive>(place: &T) -> T {
    // SAFETY: as above, and nothing is written.
    unsafe { exchange(std::ptr::from_ref(place).cast_mut(), |_| None) }
}

/// Gives `value` the type of the other.
#[inline(always)]
pub fn like<T>(value: T, _other: T) -> T {
    value
}
