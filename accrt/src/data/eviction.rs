//! Takes device memory from the arrays that have gone unused for longest, when another needs it.
//!
//! Any thread may evict any array, without reaching its variable: what only the device had goes to host memory of the
//! [`Tenancy`]'s own. A buffer that a launch or a transfer holds is in use, and stays.

use super::{Buffer, Label, budget, transfers};
use crate::device::Accelerator;
use crate::error::{Error, Result};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

/// The driver rounds allocations up, and kernels need memory too, so one part in this many of what is free is left.
const HEADROOM: usize = 16;

/// A time of use, and the address of the tenancy.
type Key = (u64, usize);

/// Those on the device that may be evicted. A use leaves its key behind, and the next eviction brings it up to date.
static TENANTS: Mutex<BTreeMap<Key, Weak<Tenancy>>> = Mutex::new(BTreeMap::new());
/// In those that may not.
static FIXED_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Threads may draw the same time, which spares them a locked instruction.
#[inline]
fn now() -> u64 {
    static CLOCK: AtomicU64 = AtomicU64::new(0);
    let time = CLOCK.load(Ordering::Relaxed) + 1;
    CLOCK.store(time, Ordering::Relaxed);
    time
}

/// A mirror's hold on device memory.
pub(super) struct Tenancy {
    pub device: &'static dyn Accelerator,
    /// What it adds to [`FIXED_BYTES`].
    fixed_bytes: usize,
    state: Mutex<State>,
}

struct State {
    place: Place,
    last_used: u64,
    /// Something there may be newer than on the host.
    is_written: bool,
    listing: Option<Listing>,
}

enum Place {
    Device(Arc<Buffer>),
    Saved(Vec<MaybeUninit<u8>>, Label),
    /// The host had all of it.
    Dropped,
}

/// An entry in [`TENANTS`].
struct Listing(Key);

impl Drop for Listing {
    fn drop(&mut self) {
        TENANTS.lock().remove(&self.0);
    }
}

impl Tenancy {
    /// The caller uses the buffer next, as if it had claimed it.
    pub fn new(buffer: &Arc<Buffer>, writes: bool, may_be_evicted: bool) -> Arc<Tenancy> {
        let state = State { place: Place::Device(buffer.clone()), last_used: now(), is_written: writes, listing: None };
        let fixed_bytes = if may_be_evicted { 0 } else { buffer.bytes };
        FIXED_BYTES.fetch_add(fixed_bytes, Ordering::Relaxed);
        let tenancy = Arc::new(Tenancy { device: buffer.device, fixed_bytes, state: Mutex::new(state) });
        if may_be_evicted {
            tenancy.list(&mut tenancy.state.lock());
        }
        tenancy
    }

    fn list(self: &Arc<Self>, state: &mut State) {
        state.listing = None;
        let key = (state.last_used, Arc::as_ptr(self).addr());
        TENANTS.lock().insert(key, Arc::downgrade(self));
        state.listing = Some(Listing(key));
    }

    /// The buffer, unless it has been evicted. It cannot be for as long as the result lives.
    #[inline]
    pub fn claim(&self, writes: bool) -> Option<Arc<Buffer>> {
        let State { place: Place::Device(buffer), last_used, is_written, .. } = &mut *self.state.lock() else {
            return None;
        };
        (*last_used, *is_written) = (now(), *is_written || writes);
        Some(buffer.clone())
    }

    /// Like [`Self::claim`], but it brings back what was saved. Only the mirror's one user may call it.
    pub fn restore(self: &Arc<Self>, writes: bool) -> Result<Option<Arc<Buffer>>> {
        if let Some(buffer) = self.claim(writes) {
            return Ok(Some(buffer));
        }
        let (bytes, label) = match &self.state.lock().place {
            Place::Saved(saved, label) => (saved.len(), *label),
            _ => return Ok(None),
        };
        // Without the lock, since this takes those of others.
        let buffer = Arc::new(allocate(self.device, bytes, label)?);
        let mut state = self.state.lock();
        let Place::Saved(saved, _) = &state.place else { unreachable!("an eviction leaves saved data alone") };
        // SAFETY: both are of that size.
        unsafe { transfers::upload(self.device, buffer.address(), saved.as_ptr().cast(), bytes, label)? };
        (state.place, state.last_used) = (Place::Device(buffer.clone()), now());
        self.list(&mut state);
        Ok(Some(buffer))
    }

    /// Copies out bytes that are newer than the host's.
    ///
    /// # Safety
    ///
    /// They lie in the buffer, and `target` has room for them.
    pub unsafe fn read(&self, offset: u64, bytes: usize, target: *mut u8) -> Result<()> {
        self.device.flush()?;
        match &self.state.lock().place {
            // SAFETY: the caller's promise.
            Place::Device(buffer) => unsafe {
                transfers::download(self.device, target, buffer.address() + offset, bytes, || buffer.label())?
            },
            // SAFETY: the caller's promise.
            Place::Saved(saved, _) => unsafe {
                target.copy_from_nonoverlapping(saved[offset as usize..][..bytes].as_ptr().cast(), bytes)
            },
            Place::Dropped => unreachable!("what is written is saved"),
        }
        Ok(())
    }

    /// The host has all that is wanted of it.
    pub fn mark_clean(&self) {
        let mut state = self.state.lock();
        state.is_written = false;
        if let Place::Saved(..) = state.place {
            state.place = Place::Dropped;
        }
    }

    /// Returns whether it freed the buffer. `key` is where it was found.
    fn evict(self: &Arc<Self>, key: Key) -> Result<bool> {
        let state = &mut *self.state.lock();
        let Place::Device(buffer) = &mut state.place else { return Ok(false) };
        if state.last_used > key.0 {
            self.list(state);
            return Ok(false);
        }
        let Some(buffer) = Arc::get_mut(buffer) else { return Ok(false) };
        state.place = if state.is_written {
            let (mut saved, label) = (Vec::new(), buffer.label().expect("accrt allocated it"));
            if saved.try_reserve_exact(buffer.bytes).is_err() {
                return Ok(false);
            }
            // SAFETY: both are of that size, and these bytes need no value.
            unsafe {
                saved.set_len(buffer.bytes);
                let target = saved.as_mut_ptr() as *mut u8;
                transfers::download(self.device, target, buffer.address(), buffer.bytes, || Some(label))?;
            }
            Place::Saved(saved, label)
        } else {
            Place::Dropped
        };
        state.listing = None;
        Ok(true)
    }
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        FIXED_BYTES.fetch_sub(self.fixed_bytes, Ordering::Relaxed);
    }
}

/// The most that accrt could hold, if it had no limit.
pub(super) fn capacity(device: &'static dyn Accelerator) -> Result<usize> {
    let capacity = || {
        let free = device.hardware()?.map_or(usize::MAX, |hardware| hardware.free_memory);
        Ok::<_, Error>((free - free / HEADROOM).saturating_add(budget::held_bytes()))
    };
    // What the pool keeps for reuse does not count as free.
    if capacity()? < budget::limit() {
        device.release_memory()?;
    }
    capacity()
}

/// The most that could be allocated if every array that may be were evicted.
pub(crate) fn room(device: &'static dyn Accelerator) -> Result<usize> {
    let fixed = FIXED_BYTES.load(Ordering::Relaxed) + budget::Reservation::total_bytes();
    Ok(capacity(device)?.min(budget::limit()).saturating_sub(fixed))
}

/// Evicts as many arrays as it takes, and none if that cannot be enough.
pub(crate) fn allocate(device: &'static dyn Accelerator, bytes: usize, label: Label) -> Result<Buffer> {
    // Launches that wait may be all that keeps some memory in use.
    device.flush()?;
    if let Some(buffer) = Buffer::allocate(device, bytes, label)? {
        return Ok(buffer);
    }
    if bytes <= room(device)? {
        let next = |after| TENANTS.lock().range((after, Unbounded)).next().map(|(key, next)| (*key, next.clone()));
        let mut after = Unbounded;
        while let Some((key, tenant)) = next(after) {
            after = Excluded(key);
            if tenant.upgrade().map_or(Ok(false), |tenant| tenant.evict(key))?
                && let Some(buffer) = Buffer::allocate(device, bytes, label)?
            {
                return Ok(buffer);
            }
        }
    }
    Err(Buffer::shortage(bytes, label))
}

/// A buffer that is never evicted.
pub(crate) fn upload(device: &'static dyn Accelerator, contents: &[u8], label: Label) -> Result<Buffer> {
    // SAFETY: both are of that size.
    let fill =
        |buffer: Buffer| unsafe { device.upload(buffer.address(), contents.as_ptr(), buffer.bytes).map(|()| buffer) };
    allocate(device, contents.len(), label).and_then(fill).map_err(|error| error.about(label))
}
