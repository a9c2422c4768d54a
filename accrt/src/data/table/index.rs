//! Finds this thread's entries by host address, in logarithmic time.

use super::{Entry, EntryRef};
use rangemap::RangeMap;
use smallvec::{SmallVec, smallvec};
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::rc::{Rc, Weak};

/// Leads from some addresses to the entry that has them now, so that a swap of two variables changes no key.
#[derive(Clone)]
pub(super) struct Slot(Rc<RefCell<Weak<RefCell<Entry>>>>);

impl PartialEq for Slot {
    fn eq(&self, other: &Slot) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Slot {}

/// Of the entries that hold some addresses, oldest first. A callee's entry lies within its caller's.
type Slots = SmallVec<[Slot; 2]>;
/// The cell lets a range's slots change without the work of replacing it.
type Index = RangeMap<usize, RefCell<Slots>>;

thread_local! {
    /// It has no destructor, so that other thread-locals' may have regions. It holds no memory while it is empty.
    static INDEX: RefCell<ManuallyDrop<Index>> = const { RefCell::new(ManuallyDrop::new(RangeMap::new())) };
}

/// Changes the slots at each of `addresses`.
fn edit(addresses: Range<usize>, change: impl Fn(&mut Slots)) {
    // Empty slices share one dangling address, so they never enter the index.
    if addresses.is_empty() {
        return;
    }
    INDEX.with_borrow_mut(|index| {
        // Where a neighbour touches it, the two may have to be joined.
        let around = addresses.start.saturating_sub(1)..addresses.end.saturating_add(1);
        let mut near = index.overlapping(&around);
        if let (Some((range, slots)), None) = (near.next(), near.next())
            && *range == addresses
        {
            change(&mut slots.borrow_mut());
            if slots.borrow().is_empty() {
                index.remove(addresses);
            }
        } else {
            replace(index, addresses, change);
        }
        if index.is_empty() {
            **index = RangeMap::new();
        }
    });
}

fn replace(index: &mut Index, addresses: Range<usize>, change: impl Fn(&mut Slots)) {
    let clip = |range: &Range<usize>| range.start.max(addresses.start)..range.end.min(addresses.end);
    let taken = index.overlapping(&addresses).map(|(range, slots)| (clip(range), slots.borrow().clone()));
    let pieces: SmallVec<[_; 2]> = taken.chain(index.gaps(&addresses).map(|gap| (gap, smallvec![]))).collect();
    for (range, mut slots) in pieces {
        change(&mut slots);
        if slots.is_empty() { index.remove(range) } else { index.insert(range, RefCell::new(slots)) }
    }
}

impl Slot {
    pub fn to(entry: &Weak<RefCell<Entry>>) -> Slot {
        Slot(Rc::new(RefCell::new(entry.clone())))
    }

    pub fn add(&self, addresses: Range<usize>) {
        edit(addresses, |slots| slots.push(self.clone()));
    }

    pub fn remove(&self, addresses: Range<usize>) {
        edit(addresses, |slots| slots.retain(|slot| slot != self));
    }

    /// The entries that own these have exchanged their addresses.
    pub fn exchange(&mut self, other: &mut Slot) {
        self.0.swap(&other.0);
        std::mem::swap(self, other);
    }
}

/// Visits the entries that overlap `addresses` until one gives something: the latest first, and some more than once.
pub(super) fn find_map<T>(addresses: &Range<usize>, mut visit: impl FnMut(&EntryRef) -> Option<T>) -> Option<T> {
    INDEX.with_borrow(|index| {
        let mut among = |slots: &Slots| slots.iter().rev().find_map(|slot| visit(&slot.0.borrow().upgrade()?));
        index.overlapping(addresses).find_map(|(_, slots)| among(&slots.borrow()))
    })
}

pub(super) fn for_each(addresses: &Range<usize>, mut visit: impl FnMut(&EntryRef)) {
    find_map(addresses, |entry| {
        visit(entry);
        None::<()>
    });
}

#[cfg(test)]
pub(super) fn take() -> Index {
    ManuallyDrop::into_inner(INDEX.take())
}
