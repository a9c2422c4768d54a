//! The calls that the expansion makes before host code, so that it never sees stale data.

use super::{Entries, Mapped};
use crate::data::showing;
use crate::data::table::EntryRef;
use crate::data::variable::{Variable, memory};
use crate::error::OrPanic;
use accrt_kernels::layout::Layout;
use std::any::{type_name, type_name_of_val};
use std::ops::Range;
use std::rc::Rc;

/// Whether `function` is `std::mem::swap`. Should its name ever be spelt otherwise, swaps only become slower.
pub fn is_std_swap<F>(_function: &F) -> bool {
    type_name::<F>().starts_with("core::mem::swap<")
}

impl Mapped {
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

    /// Likewise, and it is no view, whose methods may mean other things than a slice's.
    pub fn has_slice_at(&self, steps: &[&str]) -> bool {
        let is_view = matches!(self.part(steps), Some(Layout::Buffer(buffer)) if buffer.strides.is_some());
        self.has_standard_at(steps) && !is_view && !self.is_view
    }

    /// Whether that part is an `Array` or a view. A whole `Array` need not be, as lending it does nothing.
    pub fn has_shape_at(&self, steps: &[&str]) -> bool {
        matches!(self.part(steps), Some(Layout::Buffer(buffer)) if buffer.is_resident || buffer.strides.is_some())
            || (self.is_view && steps.is_empty())
    }

    fn part(&self, steps: &[&str]) -> Option<&Layout> {
        self.layout.as_ref()?.part(steps)
    }

    /// Host code is about to read the variable.
    pub fn read(&self) {
        // SAFETY: promised to `enter`.
        self.for_each(|entry| unsafe { entry.borrow().binding.read() });
    }

    /// The entry of one plain array, and the bytes that `subscript` names in it if they are one element.
    fn element<S>(&self, subscript: &S) -> Option<(&EntryRef, Range<usize>)> {
        let is_usize = typeid::of::<S>() == typeid::of::<usize>();
        let (entry, bytes) = (self.entry().filter(|_| is_usize)?, self.part(&[""])?.bytes());
        // SAFETY: it is a `usize`.
        let start = unsafe { std::mem::transmute_copy::<S, usize>(subscript) }.saturating_mul(bytes);
        Some((entry, start..start.saturating_add(bytes)))
    }

    /// Host code is about to read the variable at `subscript`, which is handed back. The macro knows its own
    /// calls by this name and the next two.
    pub fn __accrt_read_at<S>(&self, subscript: S) -> S {
        match self.element(&subscript) {
            Some((entry, part)) => {
                // SAFETY: promised to `enter`.
                unsafe { entry.borrow().binding.download_part(&part, true) }.or_panic();
                entry.borrow().binding.settle();
            }
            None => self.read(),
        }
        subscript
    }

    /// Likewise, for an assignment on `line`.
    pub fn __accrt_write_at<S>(&self, subscript: S, line: u32) -> S {
        match self.element(&subscript) {
            Some((entry, part)) => {
                // SAFETY: promised to `enter`.
                unsafe { entry.borrow_mut().lend_part(&part, line) }.or_panic();
                entry.borrow().binding.settle();
            }
            None => self.lend(line),
        }
        subscript
    }

    /// Host code is about to give `function` a shared borrow of the variable, as its argument at `position`.
    pub fn __accrt_show_to<F>(&self, function: F, position: u32) -> F {
        let is_spared = || {
            let is_sufficient = self.entry().is_some_and(|entry| entry.borrow().suffices_for_loops());
            is_sufficient && showing::is_spared_by::<F>(position)
        };
        let only_asks =
            || type_name::<F>().split('<').next() == type_name_of_val(&crate::is_present::<[u8]>).split('<').next();
        if !is_spared() && !only_asks() {
            self.read();
        }
        function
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
            (Entries::Parts(parts), Some(elements)) => unsafe { parts.borrow_mut().reclaim(&elements) }.or_panic(),
            _ => {}
        }
    }

    /// Host code on `line` is about to do anything at all with the variable.
    pub fn lend(&self, line: u32) {
        if self.shared { self.read() } else { self.lend_even_if_shared(line) }
    }

    /// Host code on `line` may suspend the function. If that is then forgotten, its borrows end and this guard does not.
    pub fn lend_even_if_shared(&self, line: u32) {
        self.read();
        if let Entries::Parts(parts) = &self.entries {
            parts.borrow_mut().mark_lent();
        }
        // SAFETY: promised to `enter`.
        self.for_each(|entry| unsafe { entry.borrow_mut().lend(line) }.or_panic());
    }

    /// Host code on `line` is about to hand both variables to a function, which `swaps` them or is unknown.
    pub fn exchange(&self, other: &Mapped, swaps: bool, line: u32) {
        match (&self.entries, &other.entries) {
            (Entries::One(first), Entries::One(second))
                if swaps && !self.inline && first.borrow().can_exchange(&second.borrow()) =>
            {
                first.borrow_mut().exchange(&mut second.borrow_mut())
            }
            (Entries::Parts(first), Entries::Parts(second)) if swaps && !Rc::ptr_eq(first, second) => {
                first.swap(second)
            }
            _ => [self, other].into_iter().for_each(|mapped| mapped.lend(line)),
        }
    }
}
