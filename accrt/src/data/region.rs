//! The guards that a `data` directive expands to, and the calls that keep host code from seeing stale data.

use super::Label;
use super::table::{self, Binding, Clause, EntryRef, Memory};
use super::variable::{Storage, Variable};
use crate::error::{OrPanic, raise};
use crate::{Value, device};
use std::ops::{Bound, Range, RangeBounds};

/// Waits when the region ends.
pub struct Region;

impl Drop for Region {
    fn drop(&mut self) {
        crate::wait();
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
    /// `None` for an `Array`, which looks after itself, and where no open clause is in force.
    entry: Option<EntryRef>,
    /// This clause is in force, and must be closed.
    open: bool,
    shared: bool,
    inline: bool,
    /// Nothing can look at the variable after the region.
    dies_unseen: bool,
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
    pub unsafe fn enter<V: Variable<Element: Value> + ?Sized>(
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
        mapped.open(storage, shape[0] * row, clause, section, label)
    }

    /// Stands in for a clause whose `if` is false.
    pub fn inactive(outer: Option<&Mapped>) -> Mapped {
        let Some(outer) = outer else { return Mapped::default() };
        Mapped { entry: outer.entry.clone(), open: false, dies_unseen: false, ..*outer }
    }

    #[track_caller]
    fn open(
        mut self,
        storage: Storage,
        bytes: usize,
        clause: Clause,
        section: Option<Range<usize>>,
        label: Label,
    ) -> Mapped {
        let wanted = device::accelerator().zip(clause.demand(section.clone().unwrap_or(0..bytes)));
        match storage {
            Storage::Resident(resident) => {
                wanted.map(|(device, demand)| resident.stage(device, demand, label).or_panic());
            }
            Storage::Plain(start) => {
                let entry =
                    table::enter(self.entry.as_ref(), Memory { start, bytes }, clause, section, label).or_panic();
                (self.entry, self.open) = (Some(entry.clone()), true);
                if let Some((device, demand)) = wanted {
                    // SAFETY: the variable is borrowed here, and the entry has just been made or reclaimed.
                    unsafe { entry.borrow().binding.stage(device, &demand, label) }.or_panic();
                }
            }
        }
        self
    }

    /// Host code is about to read the variable.
    #[track_caller]
    pub fn read(&self) {
        if let Some(entry) = &self.entry {
            let binding = &entry.borrow().binding;
            // SAFETY: promised to `enter`.
            unsafe { binding.download() }.or_panic();
            binding.settle();
        }
    }

    /// Ends any loan. It follows [`Self::read`], which must not run while the variable is borrowed.
    ///
    /// # Safety
    ///
    /// `variable` is the one that was given to [`Self::enter`].
    pub unsafe fn reclaim<V: Variable + ?Sized>(&self, variable: &V) {
        memory(variable).map(|memory| self.bind(memory));
    }

    /// Ends any loan, for a launch.
    pub(super) fn bind(&self, memory: Memory) -> Option<Binding> {
        let mut entry = self.entry.as_ref()?.borrow_mut();
        entry.reclaim(memory);
        Some(entry.binding.clone())
    }

    /// Host code on `line` is about to do anything at all with the variable.
    #[track_caller]
    pub fn lend(&self, line: u32) {
        self.read();
        let Some(entry) = self.entry.as_ref().filter(|_| !self.shared) else { return };
        // SAFETY: promised to `enter`.
        unsafe { entry.borrow_mut().lend(line) }.or_panic();
    }

    /// Host code on `line` is about to hand both variables to a function, which `swaps` them or is unknown.
    #[track_caller]
    pub fn exchange(&self, other: &Mapped, swaps: bool, line: u32) {
        match (&self.entry, &other.entry) {
            (Some(first), Some(second)) if swaps && !self.inline => {
                first.borrow_mut().exchange(&mut second.borrow_mut())
            }
            _ => [self, other].into_iter().for_each(|mapped| mapped.lend(line)),
        }
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        if let Some(entry) = self.entry.as_ref().filter(|_| self.open) {
            // SAFETY: promised to `enter`.
            match unsafe { table::exit(entry, !self.dies_unseen) } {
                Ok(true) => entry.borrow().binding.settle(),
                Ok(false) => {}
                Err(error) => raise(error),
            }
        }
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
