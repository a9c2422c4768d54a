// Methods of the standard enums, and of any value.

/// Those with a module in their names are functions, which the macros call as methods of their first argument.
impl Any {
    fn partial_cmp(self, other: _) { if self <= *other || self >= *other { Some(self.ordering(other)) } else { None } }
    fn cmp(self, other: _) { require_derived_ord(self, other); self.ordering(other) }
    #[doc(hidden)]
    fn ordering(self, other: _) { if self < *other { Less } else if self > *other { Greater } else { Equal } }
    fn mem_swap(&mut self, other: _) { (*self, *other) = (*other, *self); }
    fn mem_replace(&mut self, value: _) { let old = *self; *self = value; old }
    fn array_from_fn(self, like: _) { array_of(like.len(), self) }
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
