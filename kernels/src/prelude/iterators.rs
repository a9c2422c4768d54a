// Methods of iterators. `elaborate/loops.rs` explains their two kinds.

impl Rev {
    #[doc(hidden)]
    fn indexed(self) { self.range.indexed().rev() }
    fn rev(self) { self.range }
    fn step_by(self, step: _) { StepBy { range: self, step: step.checked_step() } }
}

impl StepBy {
    #[doc(hidden)]
    fn indexed(self) { self.range.indexed().step_by(self.step) }
    fn rev(self) { Rev { range: self } }
    fn step_by(self, step: _) { StepBy { range: self, step: step.checked_step() } }
}

impl Number {
    #[doc(hidden)]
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
        let rest = Indexed { len: self.len.max(count).wrapping_sub(count), at: |at| (self.at)(at.wrapping_add(count)) };
        self.thinned(rest, |all| all.skip(count))
    }
    fn step_by(self, step: _) {
        let rest = Indexed { len: self.len.div_ceil(step.checked_step()), at: |at| (self.at)(at.wrapping_mul(step)) };
        self.thinned(rest, |all| all.step_by(step))
    }
    /// Rust runs a `map`'s closure for the items that are passed over too, and it may panic or change a variable.
    #[doc(hidden)]
    fn thinned(self, rest: _, thin: _) {
        if calls_users_code(self.at) { Pushed { each: thin(self.pushed()).each, reversed: || rest.rev() } } else { rest }
    }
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
    #[doc(hidden)]
    fn pushed(self) { Pushed { each: |f| for item in self { f(item); }, reversed: || self.rev().pushed() } }
    #[doc(hidden)]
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
