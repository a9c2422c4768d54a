//! The guards that a `data` directive expands to, and the calls that keep host code from seeing stale data.

use super::Label;
use super::parts::Parts;
use super::table::{self, Binding, Clause, EntryRef, Memory};
use super::variable::{Kind, Storage, Variable};
use crate::capture::Capture;
use crate::device;
use crate::error::{OrPanic, raise};
use accrt_kernels::layout::Layout;
use std::cell::{Cell, RefCell};
use std::ops::{Bound, Range, RangeBounds};
use std::rc::Rc;
use std::sync::Arc;

/// Waits when the outermost `data` region ends. Any other may be one time step of many, which a wait would keep from
/// being optimised together, so it waits only to surface a fault.
pub struct Region {
    is_outermost: bool,
}

thread_local! {
    static IS_IN_DATA_REGION: Cell<bool> = const { Cell::new(false) };
}

impl Region {
    pub fn open(is_data: bool) -> Region {
        Region { is_outermost: is_data && !IS_IN_DATA_REGION.replace(true) }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if self.is_outermost {
            IS_IN_DATA_REGION.set(false);
            crate::wait();
        } else {
            crate::queue::surface_faults();
        }
    }
}

/// The bounds of a section, along the outermost dimension.
pub type Rows = (Bound<usize>, Bound<usize>);

#[diagnostic::on_unimplemented(
    message = "the bounds of a section must be of type `usize`",
    label = "this is a `{Self}`",
    note = "convert them with `as usize`"
)]
pub trait Section {
    fn rows(self) -> Rows;
}

#[diagnostic::do_not_recommend]
impl<R: RangeBounds<usize>> Section for R {
    fn rows(self) -> Rows {
        (self.start_bound().cloned(), self.end_bound().cloned())
    }
}

pub fn rows(range: impl Section) -> Rows {
    range.rows()
}

/// Whether `function` is `std::mem::swap`. Should its name ever be spelt otherwise, swaps only become slower.
pub fn is_std_swap<F>(_function: &F) -> bool {
    std::any::type_name::<F>().starts_with("core::mem::swap<")
}

/// One variable of one clause.
#[derive(Default)]
pub struct Mapped {
    entries: Entries,
    /// Of the variable, with any array's length left out.
    layout: Option<Layout>,
    /// This clause is in force, and must be closed.
    open: bool,
    shared: bool,
    inline: bool,
    /// Nothing can look at the variable after the region.
    dies_unseen: bool,
}

#[derive(Clone, Default)]
enum Entries {
    /// For an `Array`, which looks after itself, and where no open clause is in force.
    #[default]
    None,
    One(EntryRef),
    Parts(Rc<RefCell<Parts>>),
}

fn memory<V: Variable + ?Sized>(variable: &V) -> Option<Memory> {
    match variable.storage() {
        (Storage::Plain(start), shape) => Some(Memory { start, bytes: shape[0] * size_of::<V::Element>() }),
        (Storage::Resident(_), _) => None,
    }
}

impl Mapped {
    /// Opens a clause. `outer` is an enclosing clause on the same variable.
    ///
    /// # Safety
    ///
    /// The guard is dropped before the variable, and the loans of its root outlive the guard. Until then, each use of
    /// the variable other than a launch that is given this guard is preceded by [`Self::read`] if it only reads,
    /// [`Self::exchange`] if it swaps, or else [`Self::lend`]. `shared_root` and `named_again` are true to the source.
    #[track_caller]
    pub unsafe fn enter<V: Variable<Element: Capture> + ?Sized>(
        variable: &V,
        outer: Option<&Mapped>,
        (clause, section, label): (Clause, Option<Rows>, Label),
        shared_root: bool,
        named_again: bool,
    ) -> Mapped {
        let (storage, shape) = variable.storage();
        let row = shape[1..].iter().fold(size_of::<V::Element>(), |bytes, extent| bytes.wrapping_mul(*extent));
        let section = section.map(|rows| resolve(rows, shape[0], label)).map(|rows| rows.start * row..rows.end * row);
        let mut mapped = Mapped::inactive(outer);
        (mapped.shared, mapped.inline) = (V::SHARED || shared_root, V::INLINE);
        mapped.dies_unseen = V::OWNED && !named_again;
        let (layout, bytes) = (V::Element::layout(), shape[0] * row);
        mapped.layout =
            Some(if V::Kind::IS_ARRAY { Layout::Array(Arc::new(layout.clone()), 0) } else { layout.clone() });
        match storage {
            Storage::Plain(start) if !V::Kind::IS_ARRAY || layout.primitives().is_none() => {
                // SAFETY: those are the variable's elements.
                unsafe { mapped.open_parts(Parts::new(layout, label), Memory { start, bytes }, clause, label) }
            }
            _ => mapped.open(storage, bytes, clause, section, label),
        }
        mapped
    }

    /// Stands in for a clause whose `if` is false.
    pub fn inactive(outer: Option<&Mapped>) -> Mapped {
        let Some(outer) = outer else { return Mapped::default() };
        Mapped {
            entries: outer.entries.clone(),
            layout: outer.layout.clone(),
            open: false,
            dies_unseen: false,
            ..*outer
        }
    }

    #[track_caller]
    fn open(&mut self, storage: Storage, bytes: usize, clause: Clause, section: Option<Range<usize>>, label: Label) {
        let wanted = device::accelerator().zip(clause.demand(section.clone().unwrap_or(0..bytes)));
        match storage {
            Storage::Resident(resident) => {
                wanted.map(|(device, demand)| resident.stage(device, demand, label).or_panic());
            }
            Storage::Plain(start) => {
                let outer = if let Entries::One(entry) = &self.entries { Some(entry) } else { None };
                let entry = table::enter(outer, Memory { start, bytes }, clause, section, label).or_panic();
                (self.entries, self.open) = (Entries::One(entry.clone()), true);
                if let Some((device, demand)) = wanted {
                    // SAFETY: the variable is borrowed here, and the entry has just been made or reclaimed.
                    unsafe { entry.borrow().binding.stage(device, &demand, label) }.or_panic();
                }
            }
        }
    }

    /// Under another clause on the same variable there is nothing to do, as loops fetch whatever they lack.
    ///
    /// # Safety
    ///
    /// As for [`Parts::enter`].
    #[track_caller]
    unsafe fn open_parts(&mut self, parts: Parts, elements: Memory, clause: Clause, label: Label) {
        if matches!(self.entries, Entries::Parts(_)) {
            return;
        }
        let parts = Rc::new(RefCell::new(parts));
        (self.entries, self.open) = (Entries::Parts(parts.clone()), true);
        // SAFETY: the caller's promise.
        unsafe { parts.borrow_mut().enter(elements, clause) }.or_panic();
        for (memory, entry) in parts.borrow().entries() {
            if let Some((device, demand)) = device::accelerator().zip(clause.demand(0..memory.bytes)) {
                // SAFETY: the variable is borrowed here, and the entry has just been made.
                unsafe { entry.borrow().binding.stage(device, &demand, label) }.or_panic();
            }
        }
    }

    fn for_each(&self, mut visit: impl FnMut(&EntryRef)) {
        match &self.entries {
            Entries::None => {}
            Entries::One(entry) => visit(entry),
            Entries::Parts(parts) => parts.borrow().entries().for_each(|(_, entry)| visit(entry)),
        }
    }

    /// Whether that part of the variable points to nothing. `steps` are as for [`Layout::part`].
    pub fn has_value_at(&self, steps: &[&str]) -> bool {
        self.part(steps).and_then(Layout::primitives).is_some()
    }

    pub fn has_number_at(&self, steps: &[&str]) -> bool {
        matches!(self.part(steps), Some(Layout::Scalar(_)))
    }

    /// Whether that part's methods are the standard library's.
    pub fn has_standard_at(&self, steps: &[&str]) -> bool {
        matches!(self.part(steps), Some(Layout::Scalar(_) | Layout::Array(..) | Layout::Buffer(_)))
    }

    fn part(&self, steps: &[&str]) -> Option<&Layout> {
        self.layout.as_ref()?.part(steps)
    }

    /// Host code is about to read the variable.
    pub fn read(&self) {
        // SAFETY: promised to `enter`.
        self.for_each(|entry| unsafe { entry.borrow().binding.read() });
    }

    /// Ends any loan. Before host code it follows [`Self::read`], which must not run while the variable is borrowed.
    ///
    /// # Safety
    ///
    /// `variable` is the one that was given to [`Self::enter`].
    #[inline]
    pub unsafe fn reclaim<V: Variable + ?Sized>(&self, variable: &V) {
        match (&self.entries, memory(variable)) {
            (Entries::One(entry), Some(memory)) => entry.borrow_mut().reclaim(memory),
            // SAFETY: the caller's promise.
            (Entries::Parts(parts), Some(elements)) => unsafe { parts.borrow_mut().reclaim(elements) }.or_panic(),
            _ => {}
        }
    }

    /// That of the array at `memory`, if this guard, which has been reclaimed, maps it.
    pub(super) fn binding(&self, memory: Memory) -> Option<Binding> {
        match &self.entries {
            Entries::None => None,
            Entries::One(entry) => Some(&entry.borrow().binding).filter(|binding| binding.is_of(memory)).cloned(),
            Entries::Parts(parts) => parts.borrow().binding(memory),
        }
    }

    /// Host code on `line` is about to do anything at all with the variable.
    pub fn lend(&self, line: u32) {
        self.read();
        if self.shared {
            return;
        }
        if let Entries::Parts(parts) = &self.entries {
            parts.borrow_mut().mark_lent();
        }
        // SAFETY: promised to `enter`.
        self.for_each(|entry| unsafe { entry.borrow_mut().lend(line) }.or_panic());
    }

    /// Host code on `line` is about to hand both variables to a function, which `swaps` them or is unknown.
    pub fn exchange(&self, other: &Mapped, swaps: bool, line: u32) {
        match (&self.entries, &other.entries) {
            (Entries::One(first), Entries::One(second)) if swaps && !self.inline => {
                first.borrow_mut().exchange(&mut second.borrow_mut())
            }
            (Entries::Parts(first), Entries::Parts(second)) if swaps && !Rc::ptr_eq(first, second) => {
                first.swap(second)
            }
            _ => [self, other].into_iter().for_each(|mapped| mapped.lend(line)),
        }
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        let settle = |entry: &EntryRef| entry.borrow().binding.settle();
        // SAFETY: promised to `enter`.
        let outcome = unsafe {
            match &self.entries {
                Entries::One(entry) if self.open => {
                    table::exit(entry, !self.dies_unseen).map(|was_last| _ = was_last.then(|| settle(entry)))
                }
                Entries::Parts(parts) if self.open => {
                    parts.borrow_mut().exit().map(|entries| entries.iter().for_each(settle))
                }
                _ => Ok(()),
            }
        };
        outcome.unwrap_or_else(raise);
    }
}

#[track_caller]
fn resolve((start, end): Rows, len: usize, label: Label) -> Range<usize> {
    let start = match start {
        Bound::Included(start) => start,
        Bound::Excluded(before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match end {
        Bound::Included(last) => last.saturating_add(1),
        Bound::Excluded(end) => end,
        Bound::Unbounded => len,
    };
    assert!(start.max(end) <= len, "the section {start}..{end} of {label} is out of range: the len is {len}");
    // `a[1..n - 1]` is reversed for one element, and then as empty as the loop over it.
    start..end.max(start)
}
