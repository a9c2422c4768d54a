//! The standard library's methods that kernels can call, beyond the scalar ones of `operations.rs`.
//!
//! rustc never compiles this. It is Rust without types, which the elaborator inlines; the user's own call has been
//! type-checked against the real method. An `impl` names the kind of its receiver. Free functions are intrinsics, in
//! `elaborate/calls.rs`. A literal takes the type of the operand before it, or else `usize`. A method whose result
//! type only rustc knows gets a zero of that type as its last argument.

impl Number {
    fn into(self, like: _) { cast_like(self, like) }

    fn checked_add(self, other: _) { if fails("add", self, other) { None } else { Some(self.wrapping_add(other)) } }
    fn checked_sub(self, other: _) { if fails("sub", self, other) { None } else { Some(self.wrapping_sub(other)) } }
    fn checked_mul(self, other: _) { if fails("mul", self, other) { None } else { Some(self.wrapping_mul(other)) } }
    fn checked_div(self, other: _) { if fails("div", self, other) { None } else { Some(self / other) } }
    fn checked_rem(self, other: _) { if fails("rem", self, other) { None } else { Some(self % other) } }
    fn overflowing_add(self, other: _) { (self.wrapping_add(other), fails("add", self, other)) }
    fn overflowing_sub(self, other: _) { (self.wrapping_sub(other), fails("sub", self, other)) }
    fn overflowing_mul(self, other: _) { (self.wrapping_mul(other), fails("mul", self, other)) }
    fn sin_cos(self) { (self.sin(), self.cos()) }

    fn cmp(self, other: _) { if self < *other { Less } else if self > *other { Greater } else { Equal } }
    fn partial_cmp(self, other: _) { if self != self || *other != *other { None } else { Some(self.cmp(other)) } }

    fn then(self, make: _) { if self { Some(make()) } else { None } }
    fn then_some(self, value: _) { if self { Some(value) } else { None } }
}

impl Ordering {
    fn is_eq(self) { self == Equal }
    fn is_ne(self) { self != Equal }
    fn is_lt(self) { self == Less }
    fn is_gt(self) { self == Greater }
    fn is_le(self) { self != Greater }
    fn is_ge(self) { self != Less }
    fn reverse(self) { match self { Less => Greater, Equal => Equal, Greater => Less } }
    fn then(self, other: _) { if self == Equal { other } else { self } }
}

impl Option {
    fn is_some(&self) { match self { Some(_) => true, None => false } }
    fn is_none(&self) { !self.is_some() }
    fn is_some_and(self, test: _) { match self { Some(value) => test(value), None => false } }
    fn is_none_or(self, test: _) { match self { Some(value) => test(value), None => true } }
    fn unwrap(self) { match self { Some(value) => value, None => panic!("called `Option::unwrap()` on a `None` value") } }
    fn unwrap_or(self, default: _) { match self { Some(value) => value, None => default } }
    fn unwrap_or_else(self, default: _) { match self { Some(value) => value, None => default() } }
    fn map(self, f: _) { match self { Some(value) => Some(f(value)), None => None } }
    fn map_or(self, default: _, f: _) { match self { Some(value) => f(value), None => default } }
    fn map_or_else(self, default: _, f: _) { match self { Some(value) => f(value), None => default() } }
    fn and_then(self, f: _) { match self { Some(value) => f(value), None => None } }
    fn and(self, other: _) { if self.is_some() { other } else { None } }
    fn or(self, other: _) { if self.is_some() { self } else { other } }
    fn or_else(self, other: _) { if self.is_some() { self } else { other() } }
    fn filter(self, test: _) { match self { Some(value) if test(&value) => Some(value), _ => None } }
    fn zip(self, other: _) { match (self, other) { (Some(first), Some(second)) => Some((first, second)), _ => None } }
    fn copied(self) { self.map(|value| *value) }
    fn cloned(self) { self.copied() }
    fn as_ref(&self) { match self { Some(value) => Some(value), None => None } }
    fn as_mut(&mut self) { self.as_ref() }
    fn take(&mut self) { let old = *self; *self = None; old }
    fn replace(&mut self, value: _) { let old = *self; *self = Some(value); old }
    fn into_iter(self) { Pushed { each: |f| if let Some(value) = self { f(value); }, reversed: || self.into_iter() } }
}

impl Slice {
    fn is_empty(&self) { self.len() == 0 }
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
    fn map(self, f: _) { let copy = *self; array_of(self.len(), |at| f(*element(&copy, at))) }

    fn iter(&self) { Indexed { len: self.len(), at: |at| element(self, at) } }
    fn iter_mut(&mut self) { self.iter() }
    fn into_iter(self) { if is_borrowed(self) { self.iter() } else { self.iter().copied() } }
    fn item(self, at: _) { &self[at] }
    fn windows(&self, size: _) {
        if size == 0 { panic!("window size must be non-zero"); }
        Indexed { len: self.len().wrapping_add(1).max(size).wrapping_sub(size), at: |at| part(self, at, size) }
    }
    fn chunks_exact(&self, size: _) {
        if size == 0 { panic!("chunk size must be non-zero"); }
        Indexed { len: self.len() / size, at: |at| part(self, at.wrapping_mul(size), size) }
    }
    fn chunks_exact_mut(&mut self, size: _) { self.chunks_exact(size) }
    fn chunks(&self, size: _) {
        if size == 0 { panic!("chunk size must be non-zero"); }
        let at = |at| part(self, at.wrapping_mul(size), size.min(self.len().wrapping_sub(at.wrapping_mul(size))));
        Indexed { len: self.len().div_ceil(size), at }
    }
    fn chunks_mut(&mut self, size: _) { self.chunks(size) }
}

impl Number {
    fn get_from(self, slice: _) { if self < slice.len() { Some(element(slice, self)) } else { None } }
}

impl Range {
    fn index(self, slice: _) {
        let start = at_most(self.start, slice.len(), "range start index {1} out of range for slice of length {2}");
        let end = at_most(self.end, slice.len(), "range end index {1} out of range for slice of length {2}");
        at_most(self.start, self.end, "slice index starts at {1} but ends at {2}");
        part(slice, start, end.wrapping_sub(start))
    }
    fn get_from(self, slice: _) {
        if self.start <= self.end && self.end <= slice.len() { Some(self.index(slice)) } else { None }
    }
    fn contains(&self, value: _) { self.start <= *value && *value < self.end }
    fn is_empty(&self) { !(self.start < self.end) }
    fn item(self, at: _) { self.start.wrapping_add(cast_like(at, self.start)) }
    fn indexed(self) {
        Indexed { len: as_unsigned(self.end.max(self.start).wrapping_sub(self.start)) as usize, at: |at| self.item(at) }
    }
    fn rev(self) { Rev { range: self } }
    fn step_by(self, step: _) { StepBy { range: self, step: step.checked_step() } }
}

impl RangeInclusive {
    fn index(self, slice: _) {
        below(self.end, slice.len(), "range end index {1} out of range for slice of length {2}");
        Range { start: self.start, end: self.end.wrapping_add(1) }.index(slice)
    }
    fn contains(&self, value: _) { self.start <= *value && *value <= self.end }
    fn is_empty(&self) { !(self.start <= self.end) }
    fn item(self, at: _) { self.start.wrapping_add(cast_like(at, self.start)) }
    fn indexed(self) {
        let between = Range { start: self.start, end: self.end }.indexed();
        Indexed { len: between.len.saturating_add((self.start <= self.end) as usize), at: between.at }
    }
    fn rev(self) { Rev { range: self } }
    fn step_by(self, step: _) { StepBy { range: self, step: step.checked_step() } }
}

impl RangeFrom {
    fn index(self, slice: _) { Range { start: self.start, end: slice.len() }.index(slice) }
    fn contains(&self, value: _) { self.start <= *value }
    fn item(self, at: _) { self.start + cast_like(at, self.start) }
    fn indexed(self) { Indexed { len: !0usize, at: |at| self.item(at) } }
}

impl RangeTo {
    fn index(self, slice: _) { Range { start: 0, end: self.end }.index(slice) }
    fn contains(&self, value: _) { *value < self.end }
}

impl RangeToInclusive {
    fn index(self, slice: _) { RangeInclusive { start: 0, end: self.end }.index(slice) }
    fn contains(&self, value: _) { *value <= self.end }
}

impl RangeFull {
    fn index(self, slice: _) { slice.as_slice() }
}

impl Rev {
    fn indexed(self) { self.range.indexed().rev() }
    fn rev(self) { self.range }
    fn step_by(self, step: _) { StepBy { range: self, step: step.checked_step() } }
}

impl StepBy {
    fn indexed(self) { self.range.indexed().step_by(self.step) }
    fn rev(self) { Rev { range: self } }
    fn step_by(self, step: _) { StepBy { range: self, step: step.checked_step() } }
}

impl Number {
    fn checked_step(self) { if self == 0 { panic!("assertion failed: step != 0"); } self }
}

impl Indexed {
    fn into_iter(self) { self }
    fn len(&self) { self.len }
    fn map(self, f: _) {
        // Skipping an item must not skip what a closure does to the variables around it.
        if has_effects(f) { self.pushed().map(f) } else { Indexed { len: self.len, at: |at| f((self.at)(at)) } }
    }
    fn enumerate(self) { Indexed { len: self.len, at: |at| (at, (self.at)(at)) } }
    fn rev(self) { Indexed { len: self.len, at: |at| (self.at)(self.len.wrapping_sub(1).wrapping_sub(at)) } }
    fn take(self, count: _) { Indexed { len: self.len.min(count), at: self.at } }
    fn skip(self, count: _) {
        Indexed { len: self.len.max(count).wrapping_sub(count), at: |at| (self.at)(at.wrapping_add(count)) }
    }
    fn step_by(self, step: _) { Indexed { len: self.len.div_ceil(step.checked_step()), at: |at| (self.at)(at.wrapping_mul(step)) } }
    fn zip(self, other: _) {
        let other = other.into_iter();
        if is_indexed(other) {
            Indexed { len: self.len.min(other.len), at: |at| ((self.at)(at), (other.at)(at)) }
        } else {
            other.zip(self).map(|(second, first)| (first, second))
        }
    }
}

impl Pushed {
    fn into_iter(self) { self }
    fn rev(self) { (self.reversed)() }
}

/// Every iterator has these, unless its own kind has better.
impl Iterator {
    fn pushed(self) { Pushed { each: |f| for item in self { f(item); }, reversed: || self.rev().pushed() } }
    fn one_way(self, each: _) { Pushed { each, reversed: || unsupported("`rev` after this adaptor") } }

    fn map(self, f: _) { Pushed { each: |next| for item in self { next(f(item)); }, reversed: || self.rev().map(f) } }
    fn copied(self) { self.map(|item| *item) }
    fn cloned(self) { self.copied() }
    fn filter(self, test: _) {
        Pushed { each: |next| for item in self { if test(&item) { next(item); } }, reversed: || self.rev().filter(test) }
    }
    fn filter_map(self, f: _) { self.flat_map(f) }
    fn flat_map(self, f: _) {
        let each = |next| for outer in self { for item in f(outer) { next(item); } };
        Pushed { each, reversed: || self.rev().flat_map(|outer| f(outer).into_iter().rev()) }
    }
    fn flatten(self) { self.flat_map(|item| item) }
    fn chain(self, other: _) {
        let each = |next| { for item in self { next(item); } for item in other { next(item); } };
        Pushed { each, reversed: || other.into_iter().rev().chain(self.rev()) }
    }
    fn enumerate(self) {
        self.one_way(|next| { let mut at = 0; for item in self { let own = at; at = at.wrapping_add(1); next((own, item)); } })
    }
    fn take(self, count: _) {
        self.one_way(|next| if count > 0 { for (at, item) in self.enumerate() { next(item); if at.wrapping_add(1) == count { break; } } })
    }
    fn skip(self, count: _) { self.one_way(|next| for (at, item) in self.enumerate() { if at >= count { next(item); } }) }
    fn step_by(self, step: _) {
        let step = step.checked_step();
        self.one_way(|next| for (at, item) in self.enumerate() { if at % step == 0 { next(item); } })
    }
    fn take_while(self, test: _) { self.one_way(|next| for item in self { if !test(&item) { break; } next(item); }) }
    fn skip_while(self, test: _) {
        self.one_way(|next| { let mut skips = true; for item in self { skips = skips && test(&item); if !skips { next(item); } } })
    }
    fn zip(self, other: _) {
        let other = other.into_iter();
        if !is_indexed(other) { unsupported("zipping two filtered iterators"); }
        self.one_way(|next| for (at, item) in self.enumerate() { if at >= other.len { break; } next((item, (other.at)(at))); })
    }

    fn for_each(self, f: _) { for item in self { f(item); } }
    fn fold(self, initial: _, f: _) { let mut total = initial; for item in self { total = f(total, item); } total }
    fn sum(self, zero: _) { self.fold(if is_float(zero) { -zero } else { zero }, |total, item| total + item) }
    fn product(self, zero: _) { self.fold(zero + 1, |total, item| total * item) }
    fn count(self) { self.fold(0usize, |count, _| count.wrapping_add(1)) }
    fn any(self, test: _) { for item in self { if test(item) { return true; } } false }
    fn all(self, test: _) { !self.any(|item| !test(item)) }
    fn find(self, test: _) { for item in self { if test(&item) { return Some(item); } } None }
    fn find_map(self, f: _) { for item in self { if let Some(found) = f(item) { return Some(found); } } None }
    fn position(self, test: _) { for (at, item) in self.enumerate() { if test(item) { return Some(at); } } None }
    fn nth(self, count: _) { self.skip(count).find(|_| true) }
    fn reduce(self, f: _) {
        let total;
        let mut is_started = false;
        for item in self {
            if !is_started { total = item; is_started = true; } else { total = f(total, item); }
        }
        if is_started { Some(total) } else { None }
    }
    fn last(self) { self.reduce(|_, item| item) }
    fn max(self) { self.max_by(|first, second| first.cmp(second)) }
    fn min(self) { self.min_by(|first, second| first.cmp(second)) }
    fn max_by(self, order: _) { self.reduce(|best, item| if order(&best, &item).is_gt() { best } else { item }) }
    fn min_by(self, order: _) { self.reduce(|best, item| if order(&best, &item).is_gt() { item } else { best }) }
    fn max_by_key(self, key: _) { self.max_by(|first, second| key(first).cmp(&key(second))) }
    fn min_by_key(self, key: _) { self.min_by(|first, second| key(first).cmp(&key(second))) }
}
