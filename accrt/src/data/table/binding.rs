//! Ties a plain variable to the mirror that holds it.

use super::count_detour;
use crate::data::mirror::{Demand, Mirror, Version};
use crate::data::ranges::contains;
use crate::data::{Label, Location, Spacing};
use crate::device::{Accelerator, Direction, Ticket};
use crate::error::{Error, OrPanic, Result};
use crate::queue::Queue;
use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// The elements of a plain variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::data) struct Memory {
    pub start: *mut u8,
    pub bytes: usize,
    /// Present if they are not in row-major order.
    pub view: Option<Arc<Spacing>>,
}

impl Memory {
    pub fn dense(start: *mut u8, bytes: usize) -> Memory {
        Memory { start, bytes, view: None }
    }

    pub fn addresses(&self) -> Range<usize> {
        self.addresses_of(None)
    }

    /// Those of a section, or with `None` of it all. A view's gaps may be another's, so it is known by its first byte.
    pub fn addresses_of(&self, section: Option<Range<usize>>) -> Range<usize> {
        let Range { start, end } = if self.view.is_some() { 0..1 } else { section.unwrap_or(0..self.bytes) };
        self.start.addr() + start..self.start.addr() + end
    }

    pub(super) fn first_byte(&self) -> Range<usize> {
        self.addresses_of(Some(0..1))
    }

    /// Whether its mirror can serve for the other.
    pub(super) fn holds(&self, other: &Memory) -> bool {
        match (&self.view, &other.view) {
            (None, None) => contains(&self.addresses(), &other.addresses()),
            _ => self == other,
        }
    }

    /// The host's bytes, in row-major order.
    ///
    /// # Safety
    ///
    /// They are borrowed for as long as the result lives.
    pub unsafe fn contents<'a>(&self) -> Cow<'a, [u8]> {
        let Some(view) = &self.view else {
            // SAFETY: the caller's promise.
            return unsafe { std::slice::from_raw_parts(self.start, self.bytes) }.into();
        };
        let mut copy = vec![0; self.bytes];
        // SAFETY: as above, and the copy is as large.
        unsafe { view.run_on_cpu(Direction::Up, self.start, copy.as_mut_ptr(), 0..self.bytes) };
        copy.into()
    }
}

/// Plain memory and its mirror. Entries share one when a callee maps part of what its caller has mapped.
pub(super) struct Mirrored {
    /// Once a loop has written, the pointer comes from that loop's `&mut`, so that downloads may use it.
    memory: Memory,
    mirror: Mirror,
}

/// A variable's place in a [`Mirrored`].
#[derive(Clone)]
pub(in crate::data) struct Binding {
    pub(super) shared: Rc<RefCell<Mirrored>>,
    pub(super) memory: Memory,
    /// A marked call has brought it from a caller, whose guard will bring the data back.
    pub(super) is_callers: bool,
    /// It was found by address, so a caller may have lent it as a `&[T]`.
    pub(super) is_borrowed: bool,
}

impl Binding {
    pub fn new(memory: Memory) -> Binding {
        let mirror = Mirror::new(memory.bytes, true, memory.view.clone());
        let shared = Rc::new(RefCell::new(Mirrored { memory: memory.clone(), mirror }));
        Binding { shared, memory, is_callers: false, is_borrowed: false }
    }

    /// For `memory`, which lies in this variable.
    pub(super) fn part(&self, memory: Memory) -> Binding {
        Binding { shared: self.shared.clone(), memory, is_callers: false, is_borrowed: false }
    }

    /// Whether no other binding has the mirror.
    pub fn is_alone(&self) -> bool {
        Rc::strong_count(&self.shared) == 1
    }

    pub(super) fn is_whole(&self) -> bool {
        self.memory == self.shared.borrow().memory
    }

    pub(super) fn is_ahead(&self) -> bool {
        self.shared.borrow().mirror.is_ahead()
    }

    pub(super) fn is_settled_whole(&self) -> bool {
        self.shared.borrow().mirror.is_settled_whole()
    }

    /// Whether the host's copy is stale, and may not be written.
    pub fn is_stale_for_good(&self) -> bool {
        self.is_borrowed && self.is_ahead()
    }

    /// From now on, transfers reach the variable through `start`.
    pub(super) fn reach_through(&self, start: *mut u8) {
        let offset = self.offset();
        self.shared.borrow_mut().memory.start = start.wrapping_sub(offset);
    }

    fn offset(&self) -> usize {
        self.memory.start.addr() - self.shared.borrow().memory.start.addr()
    }

    /// A subscript that is out of range has yet to panic.
    fn clip_and_shift(&self, range: &Range<usize>) -> Range<usize> {
        self.shift(&(range.start.min(self.memory.bytes)..range.end.min(self.memory.bytes)))
    }

    fn shift(&self, range: &Range<usize>) -> Range<usize> {
        range.start + self.offset()..range.end + self.offset()
    }

    fn narrow(&self, whole: &mut Location) {
        (whole.offset, whole.bytes) = (whole.offset.wrapping_add(self.offset() as u64), self.memory.bytes);
    }

    /// As [`Mirror::is_ready`].
    #[inline]
    pub fn is_ready(&self, touched: &Range<usize>, writes: bool, location: &mut Location) -> bool {
        self.shared
            .borrow()
            .mirror
            .is_ready(&self.shift(touched), writes, location)
            .then(|| self.narrow(location))
            .is_some()
    }

    /// Meets `demand`.
    ///
    /// # Safety
    ///
    /// The variable is alive, and has not been written since the binding was last invalidated.
    pub unsafe fn stage(&self, device: &'static dyn Accelerator, mut demand: Demand, label: Label) -> Result<Location> {
        for range in [&mut demand.room, &mut demand.data, &mut demand.overwritten] {
            *range = self.shift(range);
        }
        demand.reach.iter_mut().for_each(|(_, offset)| *offset = self.offset());
        demand.comb.take_if(|_| !self.is_whole());
        // A kernel counts a packed array's elements from the first.
        demand.reach.take_if(|_| self.offset() > 0 && self.shared.borrow().mirror.is_packed());
        if !self.shared.borrow().mirror.has_window() {
            count_detour(&self.memory);
        }
        let whole = {
            let Mirrored { memory, mirror } = &mut *self.shared.borrow_mut();
            // SAFETY: the caller's promise, and the invariant of `Mirrored::memory`.
            unsafe { mirror.stage(device, memory.start, &demand, label) }
        };
        let mut location = whole.map_err(|error| error.about(label))?;
        self.narrow(&mut location);
        Ok(location)
    }

    /// As [`Mirror::make_zeros`].
    ///
    /// # Safety
    ///
    /// As for that and for [`Self::stage`].
    pub unsafe fn make_zeros(&self, section: &Range<usize>, label: Label) -> Result<bool> {
        let section = self.shift(section);
        let Mirrored { memory, mirror } = &mut *self.shared.borrow_mut();
        // SAFETY: the caller's promise.
        unsafe { mirror.make_zeros(memory.start, section, label) }
    }

    /// `start` is the variable's, from the `&mut` of the launch.
    pub fn mark_written(&self, start: *mut u8, range: &Range<usize>, suspect: Option<&Arc<Queue>>) {
        let range = self.shift(range);
        self.reach_through(start);
        self.shared.borrow_mut().mirror.mark_written(range, suspect);
    }

    /// # Safety
    ///
    /// If a loop has written the variable since the last download, nothing has used it since.
    pub unsafe fn download(&self) -> Result<()> {
        let Mirrored { memory, mirror } = &mut *self.shared.borrow_mut();
        // SAFETY: the pointer from that loop's `&mut` is still good.
        unsafe { mirror.download(memory.start) }
    }

    /// The download after which the device's copy is freed. A failure is reported even if a second try saves the data.
    ///
    /// # Safety
    ///
    /// As for [`Self::download`].
    pub unsafe fn download_at_last(&self) -> Result<()> {
        // SAFETY: the caller's promise.
        let download = || unsafe { self.download() };
        download().map_err(|error| match download() {
            Ok(()) => error,
            Err(_) => Error::Device(format!("{error}\n  what loops wrote to it is lost")),
        })
    }

    /// Brings `part` up to date. A `sparse` read is one of what may turn out to be many.
    ///
    /// # Safety
    ///
    /// As for [`Self::download`], but other parts that have been read may be borrowed.
    pub unsafe fn download_part(&self, part: &Range<usize>, sparse: bool) -> Result<()> {
        if self.is_ahead() {
            let part = self.clip_and_shift(part);
            let Mirrored { memory, mirror } = &mut *self.shared.borrow_mut();
            let part = if sparse { mirror.around(&part) } else { part };
            // SAFETY: as in `download`. What is borrowed is not ahead, and so is not written.
            unsafe { mirror.download_part(memory.start, &part)? };
        }
        Ok(())
    }

    /// As [`Mirror::start_download`].
    ///
    /// # Safety
    ///
    /// As for [`Self::download_part`].
    pub unsafe fn start_download(&self, part: &Range<usize>) -> Result<()> {
        let part = self.clip_and_shift(part);
        let Mirrored { memory, mirror } = &mut *self.shared.borrow_mut();
        // SAFETY: as in `download_part`, and the host's next use lands it.
        unsafe { mirror.start_download(memory.start, part, false) }
    }

    pub fn is_lent_to(&self, backlog: &Ticket) -> bool {
        self.shared.borrow().mirror.is_lent_to(backlog)
    }

    /// As [`Mirror::lend_to`]. `written` is the variable's start, from the `&mut` of a launch that writes it.
    ///
    /// # Safety
    ///
    /// As for [`Self::download`].
    pub unsafe fn lend_to(&self, backlog: &Ticket, written: Option<*mut u8>) -> Result<()> {
        written.inspect(|start| self.reach_through(*start));
        let Mirrored { memory, mirror } = &mut *self.shared.borrow_mut();
        // SAFETY: the caller's promise.
        unsafe { mirror.lend_to(backlog, memory.start, written.is_some()) }
    }

    /// The variable may be freed after this.
    pub fn land_all(&self) {
        self.shared.borrow_mut().mirror.land_all();
    }

    /// Lets the host write `part`. Returns whether the device thereby loses the last of its data.
    ///
    /// # Safety
    ///
    /// As for [`Self::download_part`].
    pub unsafe fn yield_part(&self, part: &Range<usize>) -> Result<bool> {
        let part = self.clip_and_shift(part);
        let Mirrored { memory, mirror } = &mut *self.shared.borrow_mut();
        let part = mirror.around_write(&part);
        // SAFETY: as in `download_part`.
        unsafe { mirror.download_part(memory.start, &part)? };
        Ok(mirror.invalidate_part(&part))
    }

    /// Brings the host up to date, and panics if a loop that wrote the variable has.
    ///
    /// # Safety
    ///
    /// As for [`Self::download`].
    pub unsafe fn read(&self) {
        // SAFETY: the caller's promise.
        unsafe { self.download() }.or_panic();
        self.settle();
    }

    /// The host, which is up to date, may now write the variable. Returns whether the device thereby loses any data.
    pub fn invalidate(&self) -> bool {
        self.shared.borrow_mut().mirror.invalidate()
    }

    pub fn is_of(&self, memory: &Memory) -> bool {
        self.memory == *memory
    }

    /// It means something only while the entry is live.
    pub fn version(&self) -> Version {
        let offset = self.offset();
        self.shared.borrow_mut().mirror.version(offset)
    }

    /// The variable's current bytes. The host's are borrowed, so a download may not go into them.
    ///
    /// # Safety
    ///
    /// As for [`Memory::contents`].
    pub unsafe fn contents<'a>(&self, memory: &Memory) -> Result<Cow<'a, [u8]>> {
        self.shared.borrow_mut().mirror.land_writers()?;
        // SAFETY: the caller's promise.
        let (mut bytes, part) = (unsafe { memory.contents() }, self.shift(&(0..memory.bytes)));
        if self.is_ahead() {
            // SAFETY: the copy is as large as that part.
            unsafe { self.shared.borrow_mut().mirror.copy_out(part, bytes.to_mut().as_mut_ptr())? };
        }
        self.settle();
        Ok(bytes)
    }

    /// Panics if a loop that wrote the variable has.
    pub fn settle(&self) {
        let suspect = self.shared.borrow_mut().mirror.take_suspect();
        suspect.inspect(|queue| queue.settle());
    }
}
