// Methods of slices, and of the ranges that index them.

impl Slice {
    fn is_empty(&self) { self.len() == 0 }
    /// These three are ndarray's.
    fn nrows(&self) { self.shape()[0usize] }
    fn ncols(&self) { self.shape()[1usize] }
    fn dim(&self) {
        let (shape, rank) = (self.shape(), self.shape().len());
        if rank == 1 { return shape[0usize]; }
        if rank == 2 { return (shape[0usize], shape[1usize]); }
        if rank == 3 { return (shape[0usize], shape[1usize], shape[2usize]); }
        (shape[0usize], shape[1usize], shape[2usize], shape[3usize])
    }
    fn as_slice(&self) { part(self, 0, self.len()) }
    fn as_mut_slice(&mut self) { self.as_slice() }
    fn get(&self, at: _) { at.get_from(self) }
    fn get_mut(&mut self, at: _) { self.get(at) }
    fn first(&self) { self.get(0usize) }
    fn first_mut(&mut self) { self.first() }
    fn last(&self) { if self.is_empty() { None } else { Some(element(self, self.len().wrapping_sub(1))) } }
    fn last_mut(&mut self) { self.last() }
    fn contains(&self, value: _) { self.iter().any(|own| own == value) }
    fn split_at(&self, mid: _) {
        let mid = at_most(mid, self.len(), "mid > len");
        (part(self, 0, mid), part(self, mid, self.len().wrapping_sub(mid)))
    }
    fn split_at_mut(&mut self, mid: _) { self.split_at(mid) }
    fn swap(&mut self, first: _, second: _) { (self[first], self[second]) = (self[second], self[first]); }
    fn fill(&mut self, value: _) { for own in self { *own = value; } }
    fn reverse(&mut self) {
        for at in 0..self.len() / 2 {
            let (first, second) = (element(self, at), element(self, self.len().wrapping_sub(1).wrapping_sub(at)));
            (*first, *second) = (*second, *first);
        }
    }
    fn copy_from_slice(&mut self, source: _) {
        if self.len() != source.len() {
            panic!(
                "copy_from_slice: source slice length ({}) does not match destination slice length ({})",
                source.len(),
                self.len()
            );
        }
        for at in 0..self.len() { *element(self, at) = *element(source, at); }
    }
    fn partition_point(&self, test: _) {
        let (mut base, mut size) = (0, self.len());
        if size == 0 { return 0; }
        while size > 1 {
            let middle = base.wrapping_add(size / 2);
            if test(element(self, middle)) { base = middle; }
            size = size.wrapping_sub(size / 2);
        }
        base.wrapping_add(test(element(self, base)) as usize)
    }
    /// Of a fixed array.
    fn map(self, f: _) { let copy = *self; array_of(self.len(), |at| f(item(&copy, at))) }

    fn iter(&self) { self.len().items_at(|at| element(self, at)) }
    fn iter_mut(&mut self) { self.iter() }
    fn into_iter(self) { if is_borrowed(self) { self.iter() } else { self.len().items_at(|at| item(&self, at)) } }
    #[doc(hidden)]
    fn item(self, at: _) { &self[at] }
    fn windows(&self, size: _) {
        if size == 0 { panic!("window size must be non-zero"); }
        self.len().wrapping_add(1).max(size).wrapping_sub(size).items_at(|at| part(self, at, size))
    }
    fn chunks_exact(&self, size: _) {
        if size == 0 { panic!("chunk size must be non-zero"); }
        (self.len() / size).items_at(|at| part(self, at.wrapping_mul(size), size))
    }
    fn chunks_exact_mut(&mut self, size: _) { self.chunks_exact(size) }
    fn chunks(&self, size: _) {
        if size == 0 { panic!("chunk size must be non-zero"); }
        let at = |at| part(self, at.wrapping_mul(size), size.min(self.len().wrapping_sub(at.wrapping_mul(size))));
        self.len().div_ceil(size).items_at(at)
    }
    fn chunks_mut(&mut self, size: _) { self.chunks(size) }
}

impl Number {
    #[doc(hidden)]
    fn get_from(self, slice: _) { if self < slice.len() { Some(element(slice, self)) } else { None } }
}

impl Range {
    #[doc(hidden)]
    fn index(self, slice: _) {
        let start = at_most(self.start, slice.len(), "range start index {1} out of range for slice of length {2}");
        let end = at_most(self.end, slice.len(), "range end index {1} out of range for slice of length {2}");
        at_most(self.start, self.end, "slice index starts at {1} but ends at {2}");
        part(slice, start, end.wrapping_sub(start))
    }
    #[doc(hidden)]
    fn get_from(self, slice: _) {
        if self.start <= self.end && self.end <= slice.len() { Some(self.index(slice)) } else { None }
    }
    fn contains(&self, value: _) { self.start <= *value && *value < self.end }
    fn is_empty(&self) { !(self.start < self.end) }
    fn next(&mut self) { if self.is_empty() { None } else { self.start += 1; Some(self.start.wrapping_sub(1)) } }
    #[doc(hidden)]
    fn item(&self, at: _) { self.start.wrapping_add(cast_like(at, self.start)) }
    #[doc(hidden)]
    fn indexed(self) {
        (as_unsigned(self.end.max(self.start).wrapping_sub(self.start)) as usize).items_at(|at| self.item(at))
    }
    fn rev(self) { Rev { range: self } }
    fn step_by(self, step: _) { StepBy { range: self, step: step.checked_step() } }
}

impl RangeInclusive {
    #[doc(hidden)]
    fn index(self, slice: _) {
        below(self.end, slice.len(), "range end index {1} out of range for slice of length {2}");
        Range { start: self.start, end: self.end.wrapping_add(1) }.index(slice)
    }
    fn contains(&self, value: _) { self.start <= *value && *value <= self.end }
    fn is_empty(&self) { !(self.start <= self.end) }
    #[doc(hidden)]
    fn item(&self, at: _) { self.start.wrapping_add(cast_like(at, self.start)) }
    #[doc(hidden)]
    fn indexed(self) {
        let between = Range { start: self.start, end: self.end }.indexed();
        Indexed { len: between.len.saturating_add((self.start <= self.end) as usize), ..between }
    }
    fn rev(self) { Rev { range: self } }
    fn step_by(self, step: _) { StepBy { range: self, step: step.checked_step() } }
}

impl RangeFrom {
    #[doc(hidden)]
    fn index(self, slice: _) { Range { start: self.start, end: slice.len() }.index(slice) }
    fn contains(&self, value: _) { self.start <= *value }
    #[doc(hidden)]
    fn item(&self, at: _) { self.start + cast_like(at, self.start) }
    #[doc(hidden)]
    fn indexed(self) { (!0usize).items_at(|at| self.item(at)) }
}

impl RangeTo {
    #[doc(hidden)]
    fn index(self, slice: _) { Range { start: 0, end: self.end }.index(slice) }
    fn contains(&self, value: _) { *value < self.end }
}

impl RangeToInclusive {
    #[doc(hidden)]
    fn index(self, slice: _) { RangeInclusive { start: 0, end: self.end }.index(slice) }
    fn contains(&self, value: _) { *value <= self.end }
}

impl RangeFull {
    #[doc(hidden)]
    fn index(self, slice: _) { slice.as_slice() }
}
