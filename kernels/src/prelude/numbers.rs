// Methods of numbers that are made from those in `operations.rs`.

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
