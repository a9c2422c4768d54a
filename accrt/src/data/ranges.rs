//! Ranges of bytes, and a set of them that launches keep asking the same question about.

use rangemap::RangeSet;
use std::ops::Range;

#[inline]
pub(super) fn contains(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

#[inline]
pub(super) fn overlap(first: &Range<usize>, second: &Range<usize>) -> Option<Range<usize>> {
    Some(first.start.max(second.start)..first.end.min(second.end)).filter(|common| !common.is_empty())
}

#[derive(Default)]
pub(super) struct Ranges {
    set: RangeSet<usize>,
    /// One of its ranges, which spares most searches.
    recent: Range<usize>,
}

impl Ranges {
    pub const fn new() -> Ranges {
        Ranges { set: RangeSet::new(), recent: 0..0 }
    }

    pub fn is_empty(&self) -> bool {
        self.set.is_empty()
    }

    /// Without a search, so it may miss a range that is there.
    #[inline]
    pub fn surely_holds(&self, range: &Range<usize>) -> bool {
        range.is_empty() || contains(&self.recent, range)
    }

    #[inline]
    pub fn first_gap(&self, within: &Range<usize>) -> Option<Range<usize>> {
        if self.surely_holds(within) { None } else { self.set.gaps(within).next() }
    }

    #[inline]
    pub fn insert(&mut self, range: &Range<usize>) {
        if self.first_gap(range).is_some() {
            self.set.insert(range.clone());
            self.recent = self.set.get(&range.start).expect("it was just put there").clone();
        }
    }

    pub fn remove(&mut self, range: &Range<usize>) {
        if !range.is_empty() && self.set.overlaps(range) {
            self.set.remove(range.clone());
            self.recent = 0..0;
        }
    }

    /// Its parts that lie in `part`.
    pub fn within<'a>(&'a self, part: &'a Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.set.overlapping(part).filter_map(|range| overlap(range, part))
    }
}
