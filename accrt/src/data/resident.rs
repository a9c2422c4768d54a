//! The storage of an `Array`: a host allocation made on first use, and its mirror.

mod clauses;

use super::Label;
use super::host_memory::HostMemory;
use super::lifetimes::Lifetimes;
use super::mirror::{Demand, Mirror, Version};
use crate::device::{self, Accelerator, HostKind, Ticket};
use crate::error::{OrPanic, Result, raise};
use crate::queue::Queue;
use parking_lot::{Mutex, MutexGuard};
use std::alloc::{self, Layout};
use std::borrow::Cow;
use std::ops::Range;
use std::panic::{Location, RefUnwindSafe};
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, Ordering};
use std::sync::{Arc, OnceLock};

/// What host code may do without taking the lock.
const NOTHING: u8 = 0;
const READ: u8 = 1;
const WRITE: u8 = 2;

/// Of its memory.
enum Source {
    Allocator,
    /// It is another's to free.
    Foreign,
    Device(Box<HostMemory>),
}

pub struct Resident {
    layout: Layout,
    device_only: bool,
    source: Source,
    created: &'static Location<'static>,
    /// Null while the host side is all zeros and has no memory. Set under the lock.
    host: AtomicPtr<u8>,
    access: AtomicU8,
    mirror: Mutex<Mirror>,
    /// Made when a clause first names the array.
    lifetimes: OnceLock<Arc<Mutex<Lifetimes>>>,
    is_tracked: AtomicBool,
    /// Of foreign memory. It is dropped after the device has finished.
    #[cfg(feature = "cudarc")]
    pub(crate) owner: Option<Box<dyn std::any::Any + Send + Sync>>,
}

// No panic leaves the mirror half updated.
impl RefUnwindSafe for Resident {}
impl std::panic::UnwindSafe for Resident {}

impl Resident {
    #[track_caller]
    pub(crate) const fn zeros(layout: Layout, device_only: bool) -> Resident {
        Resident {
            layout,
            device_only,
            source: Source::Allocator,
            created: Location::caller(),
            host: AtomicPtr::new(ptr::null_mut()),
            access: AtomicU8::new(NOTHING),
            mirror: Mutex::new(Mirror::new(layout.size(), !device_only, None)),
            lifetimes: OnceLock::new(),
            is_tracked: AtomicBool::new(false),
            #[cfg(feature = "cudarc")]
            owner: None,
        }
    }

    #[track_caller]
    pub(crate) fn adopt<T: Copy>(values: Box<[T]>) -> Resident {
        let mut resident = Resident::zeros(Layout::for_value(&*values), false);
        *resident.host.get_mut() = Box::into_raw(values).cast();
        resident
    }

    /// # Safety
    ///
    /// As for [`crate::Array::from_device_ptr`].
    #[track_caller]
    pub(crate) unsafe fn wrap(start: *mut u8, layout: Layout) -> Resident {
        let mut resident = Resident::zeros(layout, true);
        if layout.size() > 0 {
            let is_valid = !start.is_null() && start.addr().is_multiple_of(layout.align());
            assert!(is_valid, "the device pointer {start:?} is null, or not aligned for its elements");
            resident.source = Source::Foreign;
            match device::accelerator() {
                Some(device) => {
                    device.finish_all().or_panic();
                    resident.mirror.get_mut().wrap(device, start.expose_provenance() as u64);
                }
                None => *resident.host.get_mut() = start,
            }
        }
        resident
    }

    /// On the host device, both kinds are ordinary memory.
    #[track_caller]
    pub(crate) fn special(layout: Layout, kind: HostKind) -> Resident {
        let mut resident = Resident::zeros(layout, false);
        if let Some(device) = device::accelerator().filter(|_| layout.size() > 0) {
            let name = if kind == HostKind::Pinned { "Array::pinned" } else { "Array::managed" };
            let label = Label { name, file: resident.created.file(), line: resident.created.line() };
            let memory = HostMemory::new(device, kind, layout.size(), label).or_panic();
            *resident.host.get_mut() = memory.start;
            if kind == HostKind::Managed {
                resident.mirror.get_mut().wrap(device, memory.start.expose_provenance() as u64);
            }
            resident.source = Source::Device(Box::new(memory));
        }
        resident
    }

    /// Its device, if kernels use its host memory in place.
    fn manager(&self) -> Option<&'static dyn Accelerator> {
        let Source::Device(memory) = &self.source else { return None };
        (memory.kind == HostKind::Managed).then_some(memory.device)
    }

    /// Whether the device's copy is in memory that the mirror allocated.
    fn owns_device_memory(&self) -> bool {
        !matches!(self.source, Source::Foreign) && self.manager().is_none()
    }

    pub(super) fn bytes(&self) -> Range<usize> {
        0..self.layout.size()
    }

    pub(crate) fn is_device_only(&self) -> bool {
        self.device_only
    }

    /// The host copy, as [`Self::on_host`] last gave it.
    #[inline(always)]
    pub(crate) fn start(&self) -> *mut u8 {
        self.host.load(Ordering::Relaxed)
    }

    /// Makes a bitwise copy of an array's storage, which is never dropped, give free use of other elements.
    pub(crate) fn redirect(&mut self, start: *mut u8) {
        *self.host.get_mut() = if start.is_null() { ptr::without_provenance_mut(self.layout.align()) } else { start };
        (*self.access.get_mut(), self.device_only) = (WRITE, false);
    }

    /// The host copy, up to date.
    #[inline]
    #[track_caller]
    pub(crate) fn readable(&self) -> *const u8 {
        self.for_host_code(false)
    }

    /// The host copy, up to date in these bytes.
    #[inline]
    #[track_caller]
    pub(crate) fn readable_in(&self, part: impl FnOnce() -> Range<usize>) -> *const u8 {
        self.ready_for(READ, || Some(part()))
    }

    /// The host copy, up to date in these bytes, and from now on the only copy of them.
    #[inline]
    #[track_caller]
    pub(crate) fn writable_in(&mut self, part: impl FnOnce() -> Range<usize>) -> *mut u8 {
        self.ready_for(WRITE, || Some(part()))
    }

    /// The host copy, up to date and from now on the only one.
    #[inline]
    #[track_caller]
    pub(crate) fn writable(&mut self) -> *mut u8 {
        self.for_host_code(true)
    }

    /// As [`Self::on_host`], for code that is no parallel loop on the device.
    #[inline]
    #[track_caller]
    pub(super) fn for_host_code(&self, writes: bool) -> *mut u8 {
        self.ready_for(if writes { WRITE } else { READ }, || None)
    }

    #[inline]
    #[track_caller]
    fn ready_for(&self, access: u8, part: impl FnOnce() -> Option<Range<usize>>) -> *mut u8 {
        if self.device_only || self.access.load(Ordering::Acquire) < access {
            self.fetch_for_host_code(access, part());
        }
        self.start()
    }

    #[cold]
    #[track_caller]
    fn fetch_for_host_code(&self, access: u8, part: Option<Range<usize>>) {
        if self.device_only {
            self.refuse_host_access();
        }
        self.note_host_use(part.as_ref().unwrap_or(&self.bytes())).or_panic();
        self.fetch(access, part);
    }

    #[cold]
    #[track_caller]
    fn refuse_host_access(&self) -> ! {
        panic!(
            "host code used the device-only array created at {}\n\
             help: use it in a parallel loop that runs on the device, or copy it out with `to_vec()`",
            self.created
        )
    }

    /// The host copy, up to date. The caller must have exclusive use of the array in order to write.
    #[inline]
    pub(super) fn on_host(&self, writes: bool) -> *mut u8 {
        let access = if writes { WRITE } else { READ };
        if self.access.load(Ordering::Acquire) < access {
            self.fetch(access, None);
        }
        self.host.load(Ordering::Relaxed)
    }

    #[cold]
    fn fetch(&self, access: u8, part: Option<Range<usize>>) {
        let mut mirror = self.mirror.lock();
        let part = match part {
            Some(part) if access == WRITE => mirror.around_write(&part),
            Some(part) => mirror.around(&part),
            None => self.bytes(),
        };
        self.download(&mut mirror, &part).or_panic();
        if access == WRITE {
            mirror.invalidate_part(&part);
        }
        if !mirror.is_ahead() && !self.is_watched() {
            self.access.fetch_max(if part == self.bytes() { access } else { READ }, Ordering::Release);
        }
    }

    /// Allocates it if need be, under the mirror's lock.
    fn host_side(&self, _locked: &Mirror) -> *mut u8 {
        if self.start().is_null() {
            self.host.store(self.allocate(), Ordering::Relaxed);
        }
        self.start()
    }

    fn download(&self, mirror: &mut Mirror, part: &Range<usize>) -> Result<()> {
        let host = self.host_side(mirror);
        // Even a loop that only reads it must be over before the host writes.
        self.manager().map_or(Ok(()), Accelerator::finish_all)?;
        // SAFETY: the allocation is this array's own. Nothing refers to a part where the device is ahead, because a
        // loop that writes the array borrows it mutably.
        unsafe { mirror.download_part(host, part)? };
        // Still under the lock, so that no other thread reads the output of a failed loop in the meantime.
        mirror.take_suspect().inspect(|queue| queue.settle());
        Ok(())
    }

    fn allocate(&self) -> *mut u8 {
        if self.layout.size() == 0 {
            return ptr::without_provenance_mut(self.layout.align());
        }
        // SAFETY: the size is not zero.
        let host = unsafe { alloc::alloc_zeroed(self.layout) };
        let (bytes, created) = (self.layout.size(), self.created);
        assert!(!host.is_null(), "out of host memory: the array created at {created} needs {bytes} bytes");
        host
    }

    /// Copies a device-only array out for host code.
    ///
    /// # Safety
    ///
    /// As for [`Self::copy_into`].
    #[track_caller]
    pub(crate) unsafe fn export(&self, target: *mut u8) {
        self.note_host_use(&self.bytes()).or_panic();
        // SAFETY: the caller's promise.
        unsafe { self.copy_into(target) };
    }

    /// # Safety
    ///
    /// `target` is zeroed, writable, and of the array's size.
    unsafe fn copy_into(&self, target: *mut u8) {
        if self.device_only && self.host.load(Ordering::Relaxed).is_null() {
            let mut mirror = self.mirror.lock();
            // SAFETY: the caller's promise.
            unsafe { mirror.copy_out(0..self.layout.size(), target) }.or_panic();
            mirror.take_suspect().inspect(|queue| queue.settle());
        } else {
            // SAFETY: both allocations are of this size.
            unsafe { target.copy_from_nonoverlapping(self.on_host(false), self.layout.size()) };
        }
    }

    /// The mirror, which will hear of the host's next write.
    #[inline]
    fn watched_mirror(&self) -> MutexGuard<'_, Mirror> {
        let mirror = self.mirror.lock();
        if self.access.load(Ordering::Relaxed) == WRITE {
            self.access.store(READ, Ordering::Release);
        }
        mirror
    }

    pub(super) fn version(&self) -> Version {
        self.watched_mirror().version(0)
    }

    /// The current bytes. Those of a device-only array are in host memory only for as long as the result lives.
    pub(super) fn contents(&self) -> Cow<'_, [u8]> {
        if self.device_only && self.host.load(Ordering::Relaxed).is_null() {
            let mut copy = vec![0; self.layout.size()];
            // SAFETY: it is zeroed, and of the array's size.
            unsafe { self.copy_into(copy.as_mut_ptr()) };
            return copy.into();
        }
        // SAFETY: the allocation is of this size, and nothing writes it while the array is shared.
        unsafe { std::slice::from_raw_parts(self.on_host(false), self.layout.size()) }.into()
    }

    /// Meets `demand`, whose room must not be empty. All of the array gets device memory, so that it never has to grow,
    /// unless a clause has asked for a section first.
    pub(super) fn stage(
        &self,
        device: &'static dyn Accelerator,
        mut demand: Demand,
        is_clause: bool,
        label: Label,
    ) -> Result<super::Location> {
        let mut mirror = self.watched_mirror();
        if !(mirror.is_partial() || (is_clause && self.is_ordinary())) {
            demand.room = self.bytes();
        }
        // Unpacking or growing may go by way of the host.
        if (demand.comb.is_some() && self.is_ordinary()) || (mirror.is_partial() && !mirror.has_room_for(&demand.room))
        {
            self.host_side(&mirror);
        }
        // SAFETY: the host side is this array's own, or it is null and no window is replaced.
        unsafe { mirror.stage(device, self.host.load(Ordering::Relaxed), &demand, label) }
            .map_err(|error| error.about(label))
    }

    /// As [`Mirror::is_ready`].
    #[inline(always)]
    pub(super) fn is_ready(&self, touched: &Range<usize>, writes: bool, location: &mut super::Location) -> bool {
        self.watched_mirror().is_ready(touched, writes, location)
    }

    /// It has a host copy, and a device copy apart from that.
    pub(super) fn is_ordinary(&self) -> bool {
        !self.device_only && self.owns_device_memory()
    }

    pub(super) fn is_lent_to(&self, backlog: &Ticket) -> bool {
        self.mirror.lock().is_lent_to(backlog)
    }

    /// As [`Mirror::lend_to`], for an ordinary array. Gives the host copy.
    pub(super) fn lend_to(&self, backlog: &Ticket, writes: bool) -> Result<*mut u8> {
        let mut mirror = self.mirror.lock();
        let host = self.host_side(&mirror);
        self.access.store(NOTHING, Ordering::Release);
        // SAFETY: as in `download`, and the array's next use or its drop lands the flight.
        unsafe { mirror.lend_to(backlog, host, writes) }.map(|()| host)
    }

    #[inline]
    pub(super) fn mark_written(&self, range: Range<usize>, suspect: Option<&Arc<Queue>>) {
        self.mirror.lock().mark_written(range, suspect);
        self.access.store(NOTHING, Ordering::Release);
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        self.mirror.get_mut().land_all();
        let host = *self.host.get_mut();
        match self.source {
            // Its owner may use or free the memory next.
            Source::Foreign => _ = device::accelerator().inspect(|device| device.finish_all().unwrap_or_else(raise)),
            // SAFETY: it came from the global allocator with this layout.
            Source::Allocator if !host.is_null() && self.layout.size() > 0 => unsafe {
                alloc::dealloc(host, self.layout)
            },
            Source::Allocator | Source::Device(_) => {}
        }
        self.mirror.get_mut().take_suspect().inspect(|queue| queue.settle());
    }
}
