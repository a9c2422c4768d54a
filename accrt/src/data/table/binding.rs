//! Ties a plain variable to the mirror that holds it.

use super::count_detour;
use crate::data::mirror::{Demand, Mirror, Version};
use crate::data::{Label, Location};
use crate::device::Accelerator;
use crate::error::{Error, OrPanic, Result};
use crate::queue::Queue;
use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// The elements of a plain variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::data) struct Memory {
    pub start: *mut u8,
    pub bytes: usize,
}

impl Memory {
    pub fn addresses(self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.bytes
    }

    /// Those of a section, or with `None` of it all.
    pub fn addresses_of(self, section: Option<Range<usize>>) -> Range<usize> {
        let Range { start, end } = section.unwrap_or(0..self.bytes);
        self.start.addr() + start..self.start.addr() + end
    }

    pub(super) fn first_byte(self) -> Range<usize> {
        self.addresses_of(Some(0..1))
    }
}

/// Plain memory and its mirror. Entries share one when a callee maps part of what its caller has mapped.
struct Mirrored {
    /// Once a loop has written, the pointer comes from that loop's `&mut`, so that downloads may use it.
    memory: Memory,
    mirror: Mirror,
}

/// A variable's place in a [`Mirrored`].
#[derive(Clone)]
pub(in crate::data) struct Binding {
    shared: Rc<RefCell<Mirrored>>,
    pub(super) memory: Memory,
    /// A marked call has brought it from a caller, whose guard will bring the data back.
    pub(super) is_callers: bool,
}

impl Binding {
    pub fn new(memory: Memory) -> Binding {
        let shared = Rc::new(RefCell::new(Mirrored { memory, mirror: Mirror::new(memory.bytes, true) }));
        Binding { shared, memory, is_callers: false }
    }

    /// For `memory`, which lies in this variable.
    pub(super) fn part(&self, memory: Memory) -> Binding {
        Binding { shared: self.shared.clone(), memory, is_callers: false }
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

    /// Meets `demand`.
    ///
    /// # Safety
    ///
    /// The variable is alive, and has not been written since the binding was last invalidated.
    pub unsafe fn stage(&self, device: &'static dyn Accelerator, demand: &Demand, label: Label) -> Result<Location> {
        let [room, data, overwritten] =
            [&demand.room, &demand.data, &demand.overwritten].map(|range| self.shift(range));
        let offset = self.offset();
        if !self.shared.borrow().mirror.has_window() {
            count_detour(self.memory);
        }
        let Mirrored { memory, mirror } = &mut *self.shared.borrow_mut();
        // SAFETY: the caller's promise, and the invariant of `Mirrored::memory`.
        let whole =
            unsafe { mirror.stage(device, memory.start, &Demand { room, data, overwritten, ..*demand }, label) };
        let whole = whole.map_err(|error| error.about(label))?;
        Ok(Location { offset: whole.offset.wrapping_add(offset as u64), bytes: self.memory.bytes, ..whole })
    }

    /// As [`Mirror::make_zeros`].
    ///
    /// # Safety
    ///
    /// As for that and for [`Self::stage`].
    pub unsafe fn make_zeros(
        &self,
        device: Option<&'static dyn Accelerator>,
        section: &Range<usize>,
        label: Label,
    ) -> Result<bool> {
        let section = self.shift(section);
        let Mirrored { memory, mirror } = &mut *self.shared.borrow_mut();
        // SAFETY: the caller's promise.
        unsafe { mirror.make_zeros(device, memory.start, section, label) }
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

    pub fn is_of(&self, memory: Memory) -> bool {
        self.memory == memory
    }

    /// It means something only while the entry is live.
    pub fn version(&self) -> Version {
        let offset = self.offset();
        self.shared.borrow_mut().mirror.version(offset)
    }

    /// The variable's current bytes, given the host's. Those are borrowed, so a download may not go into them.
    pub fn contents<'a>(&self, host: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let mut bytes = Cow::from(host);
        if self.is_ahead() {
            // SAFETY: the copy is as large as that part.
            unsafe { self.shared.borrow().mirror.copy_out(self.shift(&(0..host.len())), bytes.to_mut().as_mut_ptr())? };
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
