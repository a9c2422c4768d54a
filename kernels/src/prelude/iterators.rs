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
    /// `taken` counts the calls of `next`. `trim` makes the items that `take` or `zip` cut off, as Rust does to reverse.
    #[doc(hidden)]
    fn items_at(self, at: _) { Indexed { len: self, at, taken: 0usize, trim: || () } }
}

impl Indexed {
    fn into_iter(self) { self }
    fn len(&self) { self.len }
    fn next(&mut self) {
        if self.taken < self.len {
            self.taken = self.taken.wrapping_add(1);
            Some((self.at)(self.taken.wrapping_sub(1)))
        } else {
            None
        }
    }
    /// The elaborator calls this before any other method, once `next` may have been called.
    #[doc(hidden)]
    fn rest(self) {
        Indexed { len: self.len.wrapping_sub(self.taken), at: |at| (self.at)(at.wrapping_add(self.taken)), taken: 0usize, ..self }
    }
    fn map(self, f: _) {
        // An item is made wherever it is wanted, which only a closure without effects cannot notice.
        if has_effects(|| for item in self { f(item); }) { self.pushed().map(f) } else { Indexed { at: |at| f((self.at)(at)), ..self } }
    }
    fn enumerate(self) { Indexed { at: |at| (at, (self.at)(at)), ..self } }
    fn rev(self) {
        (self.trim)();
        self.len.items_at(|at| (self.at)(self.len.wrapping_sub(1).wrapping_sub(at)))
    }
    fn take(self, count: _) {
        let trim = || {
            (self.trim)();
            if calls_users_code(self.at) { for at in (count..self.len).rev() { (self.at)(at); } }
        };
        Indexed { len: self.len.min(count), trim, ..self }
    }
    fn skip(self, count: _) {
        let rest = Indexed { len: self.len.max(count).wrapping_sub(count), at: |at| (self.at)(at.wrapping_add(count)), ..self };
        self.thinned(rest, |all| all.skip(count))
    }
    fn step_by(self, step: _) {
        let rest = Indexed { len: self.len.div_ceil(step.checked_step()), at: |at| (self.at)(at.wrapping_mul(step)), ..self };
        self.thinned(rest, |all| all.step_by(step))
    }
    /// Rust runs a `map`'s closure for the items that are passed over too, and it may panic.
    #[doc(hidden)]
    fn thinned(self, rest: _, thin: _) {
        if calls_users_code(self.at) { Pushed { each: thin(self.pushed()).each, reversed: || rest.rev() } } else { rest }
    }
    fn zip(self, other: _) {
        let other = other.into_iter();
        if is_indexed(other) {
            let trim = || { (self.take(other.len).trim)(); (other.take(self.len).trim)(); };
            Indexed { len: self.len.min(other.len), at: |at| ((self.at)(at), (other.at)(at)), trim, ..self }
        } else {
            other.take(self.len).enumerate().map(|(at, item)| ((self.at)(at), item))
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
        if has_effects(|| for _ in self {}) {
            refuse("Rust leaves open how far `zip` advances its first iterator, and this one changes something", "make it the second");
        }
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
    fn next(self) { self.find(|_| true) }
    fn nth(self, count: _) { self.skip(count).next() }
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
    fn max_by_key(self, key: _) { self.keyed(key).max_by(|first, second| first.0.cmp(&second.0)).map(|best| best.1) }
    fn min_by_key(self, key: _) { self.keyed(key).min_by(|first, second| first.0.cmp(&second.0)).map(|best| best.1) }
    #[doc(hidden)]
    fn keyed(self, key: _) { self.map(|item| (key(&item), item)) }
}
