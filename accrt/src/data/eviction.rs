//! Takes device memory from the arrays that have gone unused for longest, when another needs it.
//!
//! Any thread may evict any array, without reaching its variable: what only the device had goes to host memory of the
//! [`Tenancy`]'s own. A buffer that a launch or a transfer holds is in use, and stays.

use super::{Buffer, Label, budget, transfers};
use crate::device::{Accelerator, Direction, Ticket, Transfer};
use crate::error::{Error, Result};
use crate::stats::LAUNCHES;
use crate::underway;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{mem, thread};

/// The driver rounds allocations up, and kernels need memory too, so one part in this many of what is free is left.
const HEADROOM: usize = 16;

/// How long to wait for memory that other threads are using, if none of them launches anything.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(1);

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
    last_used: AtomicU64,
    /// Something there may be newer than on the host. It is set only while the buffer is held.
    is_written: AtomicBool,
    state: Mutex<State>,
}

struct State {
    place: Place,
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
        let state = Mutex::new(State { place: Place::Device(buffer.clone()), listing: None });
        let fixed_bytes = if may_be_evicted { 0 } else { buffer.bytes };
        FIXED_BYTES.fetch_add(fixed_bytes, Ordering::Relaxed);
        let tenancy = Arc::new(Tenancy {
            device: buffer.device,
            fixed_bytes,
            last_used: now().into(),
            is_written: writes.into(),
            state,
        });
        if may_be_evicted {
            tenancy.list(&mut tenancy.state.lock());
        }
        tenancy
    }

    fn list(self: &Arc<Self>, state: &mut State) {
        state.listing = None;
        let key = (self.last_used.load(Ordering::Relaxed), Arc::as_ptr(self).addr());
        TENANTS.lock().insert(key, Arc::downgrade(self));
        state.listing = Some(Listing(key));
    }

    /// The caller holds the buffer, which cannot be evicted until it lets go.
    #[inline]
    pub fn note_use(&self, writes: bool) {
        self.last_used.store(now(), Ordering::Relaxed);
        if writes {
            self.is_written.store(true, Ordering::Relaxed);
        }
    }

    /// The buffer, with what was saved brought back. Only the mirror's one user may call it.
    pub fn restore(self: &Arc<Self>) -> Result<Option<Arc<Buffer>>> {
        let (bytes, label) = match &self.state.lock().place {
            Place::Device(buffer) => return Ok(Some(buffer.clone())),
            Place::Saved(saved, label) => (saved.len(), *label),
            Place::Dropped => return Ok(None),
        };
        // Without the lock, since this takes those of others.
        let buffer = Arc::new(allocate(self.device, bytes, label)?);
        let mut state = self.state.lock();
        let Place::Saved(saved, _) = &mut state.place else { unreachable!("an eviction leaves saved data alone") };
        let whole = Transfer::dense(Direction::Up, saved.as_mut_ptr().cast(), 0, bytes);
        // SAFETY: both are of that size.
        unsafe { transfers::run(&buffer, &mut [whole], || Some(label))? };
        // That filled the parts that are not current too.
        buffer.unsettle();
        state.place = Place::Device(buffer.clone());
        self.note_use(false);
        self.list(&mut state);
        Ok(Some(buffer))
    }

    /// Copies out bytes that are newer than the host's.
    ///
    /// # Safety
    ///
    /// As for [`transfers::run`].
    pub unsafe fn read(&self, downloads: &mut [Transfer]) -> Result<()> {
        match &self.state.lock().place {
            // SAFETY: the caller's promise.
            Place::Device(buffer) => unsafe { transfers::run(buffer, downloads, || buffer.label())? },
            Place::Saved(saved, _) => downloads.iter_mut().for_each(|download| {
                download.device = download.device.wrapping_add(saved.as_ptr().expose_provenance() as u64);
                // SAFETY: the caller's promise.
                unsafe { download.run_on_cpu() }
            }),
            Place::Dropped => unreachable!("what is written is saved"),
        }
        Ok(())
    }

    /// Starts to download, unless the buffer has been evicted. The `last` download frees it.
    ///
    /// # Safety
    ///
    /// As for [`transfers::start`].
    pub unsafe fn start_reading(self: &Arc<Self>, downloads: &mut [Transfer], last: bool) -> Result<Option<Ticket>> {
        let buffer = match &self.state.lock().place {
            Place::Device(buffer) => buffer.clone(),
            _ => return Ok(None),
        };
        let (label, vacated) = (buffer.label(), last.then(|| self.clone()));
        let vacate = move || vacated.into_iter().for_each(|tenancy| tenancy.state.lock().place = Place::Dropped);
        // SAFETY: the caller's promise.
        unsafe { transfers::start(buffer, downloads, || label, vacate) }.map(Some)
    }

    /// The host has all that is wanted of it.
    pub fn mark_clean(&self) {
        let mut state = self.state.lock();
        self.is_written.store(false, Ordering::Relaxed);
        if let Place::Saved(..) = state.place {
            state.place = Place::Dropped;
        }
    }

    /// Returns whether it freed the buffer. `key` is where it was found.
    fn evict(self: &Arc<Self>, key: Key) -> Result<bool> {
        let state = &mut *self.state.lock();
        if !matches!(state.place, Place::Device(_)) {
            return Ok(false);
        }
        if self.last_used.load(Ordering::Relaxed) > key.0 {
            self.list(state);
            return Ok(false);
        }
        let Place::Device(shared) = std::mem::replace(&mut state.place, Place::Dropped) else { unreachable!("it is") };
        // Once it is unwrapped, the mirror cannot take it up.
        let (place, outcome) = match Arc::try_unwrap(shared) {
            Err(in_use) => (Place::Device(in_use), Ok(false)),
            Ok(_) if !self.is_written.load(Ordering::Relaxed) => (Place::Dropped, Ok(true)),
            Ok(buffer) => match save(&buffer) {
                Ok(Some(saved)) => (saved, Ok(true)),
                failure => (Place::Device(Arc::new(buffer)), failure.map(|_| false)),
            },
        };
        state.place = place;
        state.listing.take_if(|_| matches!(outcome, Ok(true)));
        outcome
    }
}

/// `None` if the host has no room for it.
fn save(buffer: &Buffer) -> Result<Option<Place>> {
    let (mut saved, label) = (Vec::<MaybeUninit<u8>>::new(), buffer.label().expect("accrt allocated it"));
    if saved.try_reserve_exact(buffer.bytes).is_err() {
        return Ok(None);
    }
    let whole = Transfer::dense(Direction::Down, saved.as_mut_ptr().cast(), 0, buffer.bytes);
    // SAFETY: both are of that size, and these bytes need no value.
    unsafe {
        saved.set_len(buffer.bytes);
        transfers::run(buffer, &mut [whole], || Some(label))?;
    }
    Ok(Some(Place::Saved(saved, label)))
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
        underway::finish_all_transfers()?;
        if let Some(buffer) = Buffer::allocate(device, bytes, label)? {
            return Ok(buffer);
        }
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

/// Tries again for as long as the memory that is wanted may come free.
pub(crate) fn patiently<T>(device: &'static dyn Accelerator, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let (mut launches, mut start) = (LAUNCHES.get(), Instant::now());
    loop {
        match attempt() {
            Err(Error::OutOfMemory { bytes, .. }) if start.elapsed() < PATIENCE && bytes <= room(device)? => {
                thread::sleep(PAUSE);
                if mem::replace(&mut launches, LAUNCHES.get()) != launches {
                    start = Instant::now();
                }
            }
            outcome => return outcome,
        }
    }
}

/// A buffer that is never evicted.
pub(crate) fn upload(device: &'static dyn Accelerator, contents: &[u8], label: Label) -> Result<Buffer> {
    // SAFETY: both are of that size.
    let fill =
        |buffer: Buffer| unsafe { device.upload(buffer.address(), contents.as_ptr(), buffer.bytes).map(|()| buffer) };
    allocate(device, contents.len(), label).and_then(fill).map_err(|error| error.about(label))
}
