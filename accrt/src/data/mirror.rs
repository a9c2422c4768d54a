//! The device's copy of one host allocation. All ranges are in bytes from the start of that allocation.

mod downloads;
mod flights;
mod window;

use super::ranges::Ranges;
use super::spacing::{Spacing, Transfers};
use super::{Buffer, Label, Location, transfers};
use crate::device::{Accelerator, Direction, Transfer};
use crate::error::{Result, raise};
use crate::queue::Queue;
use accrt_kernels::footprint::Reach;
use flights::{Cargo, Flight};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use window::Window;

/// Names the contents of some memory. No other memory ever has the same, nor does this once it may have changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Version {
    serial: u64,
    offset: usize,
}

pub(super) struct Mirror {
    bytes: usize,
    may_be_evicted: bool,
    window: Option<Window>,
    /// With a comb, the ranges below count only its teeth.
    spacing: Option<Arc<Spacing>>,
    flights: Vec<Flight>,
    /// Up to date on the device, or on its way there.
    current: Ranges,
    /// The part of `current` that is stale on the host.
    ahead: Ranges,
    /// The queue of a launch that wrote here and may have faulted.
    suspect: Option<Arc<Queue>>,
    /// Drawn when a version is asked for, so that most writes need not share a counter.
    serial: Option<u64>,
    /// Of parts, by host code, since a launch last wrote here or took up what the host wrote.
    sparse_uses: u32,
    /// The part that host code wrote last.
    last_written: Range<usize>,
}

/// Managed memory has one address on both sides, and is never copied.
fn is_in_place(device: u64, host: *mut u8) -> bool {
    device == host.addr() as u64
}

/// What a launch or a clause wants of the device's copy.
#[derive(Clone, Debug, Default)]
pub(super) struct Demand {
    /// Must have device memory.
    pub room: Range<usize>,
    /// Must be current there, apart from `overwritten`.
    pub data: Range<usize>,
    pub overwritten: Range<usize>,
    /// Something in the room will be written.
    pub writes: bool,
    /// What a launch touches of the data, with the position of the array that it counts from.
    pub reach: Option<(Reach, usize)>,
    /// All that is wanted of the data. A mirror that has nothing on the device yet will move no more than that.
    pub comb: Option<Arc<Spacing>>,
    /// The data is wanted only later.
    pub is_async: bool,
}

impl Demand {
    /// What must be current.
    #[inline]
    pub fn needed(&self) -> [Range<usize>; 2] {
        let Demand { data, overwritten, .. } = self;
        match overwritten.is_empty() {
            true => [data.clone(), 0..0],
            false => [data.start..overwritten.start, overwritten.end..data.end],
        }
    }
}

impl Mirror {
    pub const fn new(bytes: usize, may_be_evicted: bool, view: Option<Arc<Spacing>>) -> Mirror {
        Mirror {
            bytes,
            may_be_evicted,
            window: None,
            spacing: view,
            flights: Vec::new(),
            current: Ranges::new(),
            ahead: Ranges::new(),
            suspect: None,
            serial: None,
            sparse_uses: 0,
            last_written: 0..0,
        }
    }

    /// Takes the memory at `address`, which accrt did not allocate, for the only copy.
    pub fn wrap(&mut self, device: &'static dyn Accelerator, address: u64) {
        self.window = Some(Window::wrapping(device, address, self.bytes));
        self.mark_written(0..self.bytes, None);
    }

    /// If the device has the bytes that a launch touches as it is, says where the allocation is.
    #[inline(always)]
    pub fn is_ready(&self, touched: &Range<usize>, writes: bool, location: &mut Location) -> bool {
        let is_plain = self.flights.is_empty() && self.spacing.as_ref().is_none_or(|spacing| !spacing.is_comb());
        let window = self.window.as_ref().filter(|_| is_plain && self.current.surely_holds(touched));
        let Some(buffer) = window.and_then(|window| window.buffer.upgrade()) else { return false };
        *location = self.locate(buffer, writes);
        true
    }

    /// Meets `demand`, whose room must not be empty. A null `host` stands for zeros.
    ///
    /// # Safety
    ///
    /// `host` is the host allocation, readable where the device lacks data and writable where the device is ahead. It
    /// may be null if there is no comb, and any window has the room.
    pub unsafe fn stage(
        &mut self,
        device: &'static dyn Accelerator,
        host: *mut u8,
        demand: &Demand,
        label: Label,
    ) -> Result<Location> {
        self.land(|flight| flight.is_in_the_way(demand))?;
        // SAFETY: the caller's promise.
        unsafe { self.choose_comb(host, demand)? };
        let mut kept = None;
        if let Some(window) = self.window.as_mut().filter(|window| window.has_room_for(&demand.room))
            && let Some(buffer) = window.tenancy.restore()?
        {
            window.buffer = Arc::downgrade(&buffer);
            kept = Some(self.locate(buffer, demand.writes));
        }
        // SAFETY: the caller's promise.
        let location = kept.map_or_else(|| unsafe { self.widen(device, host, demand, label) }, Ok)?;
        // SAFETY: as above.
        unsafe { self.fill(host, demand, location.buffer.as_ref().expect("it has room"), label) }.map(|()| location)
    }

    /// Takes up the demand's comb, or gives up one that is not enough for it.
    ///
    /// # Safety
    ///
    /// As for [`Self::stage`].
    unsafe fn choose_comb(&mut self, host: *mut u8, Demand { data, reach, comb, .. }: &Demand) -> Result<()> {
        let suffices = |own: &Arc<Spacing>| {
            data.is_empty()
                || comb.as_ref() == Some(own)
                || reach.as_ref().is_some_and(|(reach, at)| own.holds(reach, *at))
        };
        match &self.spacing {
            None if self.window.is_none() && !host.is_null() => self.spacing = comb.clone(),
            Some(own) if own.is_comb() && !suffices(own) => {
                // SAFETY: a mirror with a comb has a host side.
                unsafe { self.withdraw(host)? };
                if self.is_packed() {
                    self.window = None;
                }
                self.spacing = None;
            }
            _ => {}
        }
        Ok(())
    }

    /// What moves `range`, with positions in the window's buffer.
    fn transfers(
        &self,
        direction: Direction,
        host: *mut u8,
        spacing: Option<&Spacing>,
        range: Range<usize>,
    ) -> Transfers {
        let window = self.window.as_ref().expect("only what has a window moves");
        match window.is_wrapped && is_in_place(window.origin, host) {
            true => Transfers::new(),
            false => Spacing::transfers(spacing, &Transfer::dense(direction, host, window.origin, 0), range),
        }
    }

    /// # Safety
    ///
    /// The window has this buffer, and the room. `host` is null, or readable where the device lacks data.
    unsafe fn fill(&mut self, host: *mut u8, demand: &Demand, buffer: &Arc<Buffer>, label: Label) -> Result<()> {
        for range in demand.needed() {
            while let Some(gap) = self.current.first_gap(&range) {
                let mut uploads = self.transfers(Direction::Up, host, self.spacing.as_deref(), gap.clone());
                // SAFETY: the window and the host allocation both hold the gap, and a flight lands before either is used.
                unsafe {
                    if host.is_null() {
                        // The address may change as earlier launches start.
                        buffer.device.flush()?;
                        let (position, bytes) = self.place(self.window.as_ref().expect("it has the room"), &gap);
                        buffer.device.zero(buffer.address().wrapping_add(position), bytes)?;
                        buffer.note_use(buffer.device.now());
                    } else if demand.is_async {
                        let ticket = transfers::start(buffer.clone(), &mut uploads, || Some(label), || ())?;
                        self.flights.push(Flight { range: gap.clone(), cargo: Cargo::Upload, ticket });
                    } else {
                        transfers::run(buffer, &mut uploads, || Some(label))?;
                    }
                }
                self.current.insert(&gap);
            }
        }
        Ok(())
    }

    /// If the host shows that `section` is all zeros, has the device make those that it lacks, and returns true.
    ///
    /// # Safety
    ///
    /// As for [`Self::stage`]. The elements have no padding.
    pub unsafe fn make_zeros(&mut self, host: *mut u8, section: Range<usize>, label: Label) -> Result<bool> {
        // SAFETY: the caller's promise.
        let bytes = || unsafe { std::slice::from_raw_parts(host.add(section.start), section.len()) };
        self.land(|_| true)?;
        let has_zeros = self.spacing.as_ref().is_none_or(|spacing| spacing.is_comb())
            && self.ahead.within(&section).next().is_none()
            && (host.is_null() || bytes().iter().fold(0, |bits, byte| bits | byte) == 0);
        let window = self.window.as_ref().filter(|window| has_zeros && window.has_room_for(&section));
        if let Some(buffer) = window.and_then(|window| window.buffer.upgrade()) {
            // SAFETY: the host is not used.
            let outcome = unsafe {
                self.fill(std::ptr::null_mut(), &Demand { data: section, ..Demand::default() }, &buffer, label)
            };
            outcome.map_err(|error| error.about(label))?;
        }
        Ok(has_zeros)
    }

    /// Leaves the host with the only copy.
    ///
    /// # Safety
    ///
    /// As for [`Self::download`].
    unsafe fn withdraw(&mut self, host: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.download(host)? };
        self.forget(&(0..self.bytes));
        Ok(())
    }

    /// Records that a submitted launch writes within `range`, all of which it was given or overwrites.
    #[inline]
    pub fn mark_written(&mut self, range: Range<usize>, suspect: Option<&Arc<Queue>>) {
        self.mark_changed();
        self.sparse_uses = 0;
        self.current.insert(&range);
        self.ahead.insert(&range);
        if let Some(queue) = suspect {
            self.suspect = Some(queue.clone());
        }
    }

    /// Ends the current version.
    fn mark_changed(&mut self) {
        self.serial = None;
    }

    /// Of the bytes from `offset` on.
    pub fn version(&mut self, offset: usize) -> Version {
        static DRAWN: AtomicU64 = AtomicU64::new(0);
        Version { serial: *self.serial.get_or_insert_with(|| DRAWN.fetch_add(1, Ordering::Relaxed)), offset }
    }

    /// Whether all of it has room on the device, with nothing in flight, so that no demand can lead to a download.
    pub fn is_settled_whole(&self) -> bool {
        self.flights.is_empty() && self.spacing.is_none() && self.has_room_for(&(0..self.bytes))
    }

    /// Nothing will read `part` before it is overwritten.
    pub fn discard(&mut self, part: &Range<usize>) {
        self.mark_changed();
        self.forget(part);
        self.catch_up(part);
    }

    fn forget(&mut self, part: &Range<usize>) {
        self.land(|flight| flight.meets(part)).unwrap_or_else(raise);
        if !self.current.is_empty() {
            self.current.remove(part);
            self.window.iter().filter_map(|window| window.buffer.upgrade()).for_each(|buffer| buffer.unsettle());
        }
    }

    /// Frees the device's copy, which is not ahead.
    pub fn release(&mut self) {
        self.land_all();
        (self.window, self.current) = (None, Ranges::new());
        self.spacing.take_if(|spacing| spacing.is_comb());
    }

    /// The host, which is up to date, may now change anything. Returns whether the device thereby loses any data.
    pub fn invalidate(&mut self) -> bool {
        self.invalidate_part(&(0..self.bytes))
    }

    /// The host, which is up to date in `part`, may now change that. Returns whether the device had no other data.
    pub fn invalidate_part(&mut self, part: &Range<usize>) -> bool {
        debug_assert!(self.ahead.within(part).next().is_none());
        let had_data = !self.current.is_empty();
        self.discard(part);
        had_data && self.current.is_empty()
    }

    /// The queue that must be settled before anyone trusts what was downloaded.
    pub fn take_suspect(&mut self) -> Option<Arc<Queue>> {
        self.suspect.take()
    }
}
