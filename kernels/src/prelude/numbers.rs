// Methods of numbers that are made from those in `operations.rs`. Each `impl` is named after a `Receiver`.

impl Number {
    fn eq(self, other: _) { self == *other }
    fn ne(self, other: _) { self != *other }
    fn lt(self, other: _) { self < *other }
    fn le(self, other: _) { self <= *other }
    fn gt(self, other: _) { self > *other }
    fn ge(self, other: _) { self >= *other }
}

impl Bool {
    fn then(self, make: _) { if self { Some(make()) } else { None } }
    fn then_some(self, value: _) { if self { Some(value) } else { None } }
}

impl Integer {
    fn midpoint(self, other: _) {
        let odd = self ^ other;
        let floor = odd.wrapping_shr(1u32).wrapping_add(self & other);
        floor.wrapping_add(cast_like(floor < 0, self) & odd)
    }
    fn ilog(self, base: _) {
        if base < 2 { panic!("base of integer logarithm must be at least 2"); }
        self.checked_ilog(base).unwrap_or_else(|| panic!("argument of integer logarithm must be positive"))
    }
    fn checked_ilog(self, base: _) {
        if self <= 0 || base < 2 { return None; }
        let (mut rest, mut log) = (self, 0u32);
        while rest >= base { rest /= base; log = log.wrapping_add(1); }
        Some(log)
    }
    fn checked_ilog2(self) { (self > 0).then(|| self.ilog2()) }
    fn checked_ilog10(self) { (self > 0).then(|| self.ilog10()) }
}

impl Signed {
    fn checked_isqrt(self) { (self >= 0).then(|| self.isqrt()) }
}

impl Unsigned {
    fn next_multiple_of(self, other: _) { self + self.short_of_multiple(other) }
    fn checked_next_multiple_of(self, other: _) { if other == 0 { None } else { self.checked_add(self.short_of_multiple(other)) } }
    fn checked_next_power_of_two(self) { (!fails("next_power_of_two", self)).then(|| self.next_power_of_two()) }
    #[doc(hidden)]
    fn short_of_multiple(self, other: _) { match self % other { 0 => cast_like(0, self), over => other.wrapping_sub(over) } }
}

impl Float {
    fn sin_cos(self) { (self.sin(), self.cos()) }
    fn abs_sub(self, other: _) { if self <= other { cast_like(0, self) } else { self - other } }
    fn midpoint(self, other: _) {
        let half_of_max = 8.988465674311579e307f64;
        let (first, second) = (self as f64, other as f64);
        let is_safe = bits_of(self) == 32 || (first.abs() <= half_of_max && second.abs() <= half_of_max);
        cast_like(if is_safe { (first + second) / 2 } else { first / 2 + second / 2 }, self)
    }
    fn next_up(self) {
        let bits = self.to_bits();
        if self == 0 { cast_like(1, bits).from_bits() }
        else if self < 0 { bits.wrapping_sub(1).from_bits() }
        else if self.is_finite() { bits.wrapping_add(1).from_bits() }
        else { self }
    }
    fn next_down(self) { -(-self).next_up() }
    fn classify(self) {
        if self.is_normal() { Normal }
        else if self.is_subnormal() { Subnormal }
        else if self.is_infinite() { Infinite }
        else if self.is_nan() { Nan }
        else { Zero }
    }
    fn total_cmp(self, other: _) { self.total_rank().cmp(&other.total_rank()) }
    #[doc(hidden)]
    fn total_rank(self) { let bits = as_signed(self.to_bits()); if bits < 0 { bits ^ bits.limit(false) } else { bits } }
}

impl Byte {
    fn is_ascii(self) { self < 128 }
    fn is_ascii_uppercase(self) { matches!(self, b'A'..=b'Z') }
    fn is_ascii_lowercase(self) { matches!(self, b'a'..=b'z') }
    fn is_ascii_digit(self) { matches!(self, b'0'..=b'9') }
    fn is_ascii_graphic(self) { matches!(self, b'!'..=b'~') }
    fn is_ascii_control(self) { matches!(self, 0..32 | 127) }
    fn is_ascii_whitespace(self) { matches!(self, b'\t' | b'\n' | b'\x0c' | b'\r' | b' ') }
    fn is_ascii_hexdigit(self) { matches!(self, b'0'..=b'9' | b'A'..=b'F' | b'a'..=b'f') }
    fn is_ascii_alphabetic(self) { self.is_ascii_uppercase() || self.is_ascii_lowercase() }
    fn is_ascii_alphanumeric(self) { self.is_ascii_alphabetic() || self.is_ascii_digit() }
    fn is_ascii_punctuation(self) { self.is_ascii_graphic() && !self.is_ascii_alphanumeric() }
    fn to_ascii_uppercase(self) { if self.is_ascii_lowercase() { self ^ 32 } else { self } }
    fn to_ascii_lowercase(self) { if self.is_ascii_uppercase() { self ^ 32 } else { self } }
    fn make_ascii_uppercase(&mut self) { *self = self.to_ascii_uppercase(); }
    fn make_ascii_lowercase(&mut self) { *self = self.to_ascii_lowercase(); }
    fn eq_ignore_ascii_case(self, other: _) { self.to_ascii_lowercase() == other.to_ascii_lowercase() }
}
