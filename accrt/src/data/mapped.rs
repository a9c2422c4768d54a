//! The guard that each variable of a data clause expands to.

mod host_code;

pub use host_code::is_std_swap;

use super::clause::{Clause, Part, Request};
use super::lifetimes::Claim;
use super::parts::{self, Parts};
use super::presence::Presence;
use super::table::{self, Binding, EntryRef, Memory};
use super::variable::{Kind, Storage, Variable, memory};
use super::{advice, zeros};
use crate::capture::Capture;
use crate::device;
use crate::error::{Error, OrPanic, Result, raise};
use accrt_kernels::layout::Layout;
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// Given two borrows of a `static` or a `const`. Each use of a `const` that has a destructor makes a new value, whose
/// memory is free again before the region starts, so it must not enter the table.
pub fn outlives_its_use<T: ?Sized>(first: &T, second: &T) -> bool {
    !std::mem::needs_drop::<T>() || std::ptr::eq(first, second)
}

/// One variable of one clause.
#[derive(Default)]
pub struct Mapped {
    entries: Entries,
    /// Of the variable, with any array's length left out.
    layout: Option<Layout>,
    /// This clause is in force, and must be closed.
    open: bool,
    /// The same, for a clause on an `Array`.
    claim: Option<Claim>,
    /// The bytes that come back when it closes, even if another clause keeps them mapped.
    copies_out: Option<Range<usize>>,
    is_async: bool,
    /// It is behind a shared borrow, so nothing may be downloaded into it.
    shared: bool,
    inline: bool,
    is_view: bool,
    /// A `Deref` of the user's may lead to it, so another field of its root may too.
    is_behind_deref: bool,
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

fn is_absent(addresses: Range<usize>) -> bool {
    table::lookup(&addresses) == Presence::Absent
}

/// Gives the device what a clause wants on entry.
///
/// # Safety
///
/// The variable is borrowed, and the entry has just been made or reclaimed.
unsafe fn fill(entry: &EntryRef, request: &Request, part: &Part) -> Result<()> {
    let (entry, section, label) = (entry.borrow(), &part.rows, request.label);
    // In a callee that has the variable on loan, the copy would be freed before anything used it.
    let is_futile = request.clause == Clause::UpdateDevice && !entry.outlives_clause();
    // SAFETY: the caller's promise, and `zero` is left only on clauses that make room for elements without padding.
    unsafe {
        if let Some((device, demand)) = device::accelerator().zip(request.demand(part)).filter(|_| !is_futile) {
            entry.binding.stage(device, demand, label).map(drop).or_else(Error::unless_shortage)?;
        }
        if request.zero && !section.is_empty() && !entry.binding.make_zeros(section, label)? {
            advice::zero_has_no_effect(label);
        }
    }
    Ok(())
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
        request: Request,
        shared_root: bool,
        named_again: bool,
    ) -> Mapped {
        let (storage, shape) = variable.storage();
        let (request, part) = (zeros::check_zero::<V::Element>(request), request.part::<V>(shape));
        let mut mapped = Mapped::inactive(outer);
        (mapped.shared, mapped.inline) = (V::SHARED || shared_root, V::INLINE);
        (mapped.dies_unseen, mapped.is_async) = (V::OWNED && !named_again, request.is_async);
        mapped.is_view = variable.strides().is_some();
        let layout = V::Element::layout();
        mapped.layout =
            Some(if V::Kind::IS_ARRAY { Layout::Array(Arc::new(layout.clone()), 0) } else { layout.clone() });
        let elements = || memory(variable).expect("it is plain");
        let outcome = match storage {
            Storage::Resident(resident) => resident.open(&request, part).map(|claim| mapped.claim = claim),
            // SAFETY: those are the variable's elements.
            Storage::Plain(_) if V::has_parts() => unsafe {
                mapped.open_parts(layout, &elements(), Request { zero: false, ..request })
            },
            Storage::Plain(_) => mapped.open(elements(), &request, part),
        };
        outcome.or_panic();
        mapped
    }

    /// The guard of an entry that has just been opened.
    pub(super) fn holding(entry: EntryRef, layout: Option<Layout>) -> Mapped {
        let mut mapped = Mapped::default();
        (mapped.entries, mapped.layout, mapped.open) = (Entries::One(entry), layout, true);
        mapped
    }

    /// Stands in for a clause whose `if` is false.
    pub fn inactive(outer: Option<&Mapped>) -> Mapped {
        let Some(outer) = outer else { return Mapped::default() };
        Mapped {
            entries: outer.entries.clone(),
            layout: outer.layout.clone(),
            open: false,
            claim: None,
            copies_out: None,
            dies_unseen: false,
            ..*outer
        }
    }

    pub fn behind_deref(mut self, is_behind_deref: bool) -> Mapped {
        self.is_behind_deref = is_behind_deref;
        self
    }

    /// Whether the other fields of its root are certain to be other variables.
    pub fn has_one_path(&self) -> bool {
        !self.is_behind_deref
    }

    fn open(&mut self, memory: Memory, request: &Request, part: Part) -> Result<()> {
        let section = (!request.section.is_empty()).then(|| part.rows.clone());
        if request.if_present {
            self.entry().inspect(|outer| outer.borrow_mut().reclaim(memory.clone()));
            if is_absent(memory.addresses_of(section.clone())) {
                return Ok(());
            }
        }
        let entry = table::enter(self.entry(), memory, request.clause, section, request.label)?;
        (self.entries, self.open) = (Entries::One(entry.clone()), true);
        self.copies_out = request.always.then(|| part.rows.clone());
        // SAFETY: the variable is borrowed here, and the entry has just been made or reclaimed.
        unsafe { fill(&entry, request, &part) }
    }

    /// Under another clause on the same variable only an update has anything to do, as loops fetch whatever they lack.
    ///
    /// # Safety
    ///
    /// As for [`Parts::enter`].
    unsafe fn open_parts(&mut self, layout: Layout, elements: &Memory, request: Request) -> Result<()> {
        self.copies_out = request.always.then_some(0..usize::MAX);
        // SAFETY: the caller's promise.
        unsafe {
            let has_absent = || parts::arrays(&layout, elements).iter().map(Memory::addresses).any(is_absent);
            let parts = match &self.entries {
                Entries::Parts(parts) if request.clause == Clause::UpdateDevice => {
                    parts.borrow_mut().reclaim(elements)?;
                    return parts.borrow().entries().try_for_each(|(memory, entry)| {
                        fill(entry, &Request { clause: Clause::Copyin, ..request }, &Part::whole(memory.bytes))
                    });
                }
                Entries::Parts(_) => return Ok(()),
                _ if request.if_present && has_absent() => return Ok(()),
                _ => Rc::new(RefCell::new(Parts::new(layout, request.label))),
            };
            (self.entries, self.open) = (Entries::Parts(parts.clone()), true);
            parts.borrow_mut().enter(elements, request.clause)?;
            parts.borrow().entries().try_for_each(|(memory, entry)| fill(entry, &request, &Part::whole(memory.bytes)))
        }
    }

    /// That of a variable which is one plain array.
    pub(super) fn entry(&self) -> Option<&EntryRef> {
        if let Entries::One(entry) = &self.entries { Some(entry) } else { None }
    }

    pub(super) fn layout(&self) -> Option<&Layout> {
        self.layout.as_ref()
    }

    /// False if `if` or `if_present` has made the clause do nothing.
    pub(super) fn is_in_force(&self) -> bool {
        self.open || self.claim.is_some()
    }

    pub(super) fn end_loan(&self) {
        self.for_each(|entry| entry.borrow_mut().end_loan());
    }

    fn for_each(&self, mut visit: impl FnMut(&EntryRef)) {
        match &self.entries {
            Entries::None => {}
            Entries::One(entry) => visit(entry),
            Entries::Parts(parts) => parts.borrow().entries().for_each(|(_, entry)| visit(entry)),
        }
    }

    /// That of the array at `memory`, if this guard, which has been reclaimed, maps it.
    pub(super) fn binding(&self, memory: &Memory) -> Option<Binding> {
        match &self.entries {
            Entries::None => None,
            Entries::One(entry) => Some(&entry.borrow().binding).filter(|binding| binding.is_of(memory)).cloned(),
            Entries::Parts(parts) => parts.borrow().binding(memory),
        }
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        let (settle, mut copied) = (|entry: &EntryRef| entry.borrow().binding.settle(), Ok(()));
        // SAFETY: promised to `enter`.
        let outcome = unsafe {
            if let Some(section) = self.copies_out.as_ref().filter(|_| !self.shared) {
                self.for_each(|entry| {
                    if copied.is_ok() {
                        let binding = &entry.borrow().binding;
                        copied = if self.is_async {
                            binding.start_download(section)
                        } else {
                            binding.download_part(section, false)
                        };
                    }
                });
            }
            match &self.entries {
                Entries::One(entry) if self.open => table::exit(entry, !self.dies_unseen && !self.shared)
                    .map(|was_last| _ = was_last.then(|| settle(entry))),
                Entries::Parts(parts) if self.open => {
                    parts.borrow_mut().exit().map(|entries| entries.iter().for_each(settle))
                }
                _ => Ok(()),
            }
        };
        copied.and(outcome).unwrap_or_else(raise);
    }
}
