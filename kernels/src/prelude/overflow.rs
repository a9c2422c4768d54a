// Methods of integers that say what becomes of overflow. Most rest on the `overflowing_` one.

impl Integer {
    fn overflowing_add(self, other: _) { (self.wrapping_add(other), fails("add", self, other)) }
    fn overflowing_sub(self, other: _) { (self.wrapping_sub(other), fails("sub", self, other)) }
    fn overflowing_mul(self, other: _) { (self.wrapping_mul(other), fails("mul", self, other)) }
    fn overflowing_div(self, other: _) { (self.wrapping_div(other), fails("div", self, other)) }
    fn overflowing_rem(self, other: _) { (self.wrapping_rem(other), fails("rem", self, other)) }
    fn overflowing_div_euclid(self, other: _) { (self.wrapping_div_euclid(other), fails("div", self, other)) }
    fn overflowing_rem_euclid(self, other: _) { (self.wrapping_rem_euclid(other), fails("rem", self, other)) }
    fn overflowing_neg(self) { (self.wrapping_neg(), fails("neg", self)) }
    fn overflowing_shl(self, by: _) { (self.wrapping_shl(by), by >= bits_of(self)) }
    fn overflowing_shr(self, by: _) { (self.wrapping_shr(by), by >= bits_of(self)) }
    fn overflowing_pow(self, exponent: _) { (self.wrapping_pow(exponent), fails("pow", self, exponent)) }

    fn checked_add(self, other: _) { self.overflowing_add(other).unless_overflowed() }
    fn checked_sub(self, other: _) { self.overflowing_sub(other).unless_overflowed() }
    fn checked_mul(self, other: _) { self.overflowing_mul(other).unless_overflowed() }
    fn checked_div(self, other: _) { (!fails("div", self, other)).then(|| self / other) }
    fn checked_rem(self, other: _) { (!fails("rem", self, other)).then(|| self % other) }
    fn checked_div_euclid(self, other: _) { (!fails("div", self, other)).then(|| self.div_euclid(other)) }
    fn checked_rem_euclid(self, other: _) { (!fails("rem", self, other)).then(|| self.rem_euclid(other)) }
    fn checked_neg(self) { self.overflowing_neg().unless_overflowed() }
    fn checked_shl(self, by: _) { self.overflowing_shl(by).unless_overflowed() }
    fn checked_shr(self, by: _) { self.overflowing_shr(by).unless_overflowed() }
    fn checked_pow(self, exponent: _) { self.overflowing_pow(exponent).unless_overflowed() }

    fn strict_add(self, other: _) { self.checked_add(other).expect_sum() }
    fn strict_sub(self, other: _) { self.checked_sub(other).expect_difference() }
    fn strict_mul(self, other: _) { self.checked_mul(other).expect_product() }
    fn strict_div(self, other: _) { self / other }
    fn strict_rem(self, other: _) { self % other }
    fn strict_div_euclid(self, other: _) { self.div_euclid(other) }
    fn strict_rem_euclid(self, other: _) { self.rem_euclid(other) }
    fn strict_neg(self) { self.checked_neg().unwrap_or_else(|| panic!("attempt to negate with overflow")) }
    fn strict_shl(self, by: _) { self.checked_shl(by).unwrap_or_else(|| panic!("attempt to shift left with overflow")) }
    fn strict_shr(self, by: _) { self.checked_shr(by).unwrap_or_else(|| panic!("attempt to shift right with overflow")) }
    fn strict_pow(self, exponent: _) { self.checked_pow(exponent).expect_product() }

    fn wrapping_div(self, other: _) { self / self.safe_divisor(other) }
    fn wrapping_rem(self, other: _) { self % self.safe_divisor(other) }
    fn wrapping_div_euclid(self, other: _) { self.div_euclid(self.safe_divisor(other)) }
    fn wrapping_rem_euclid(self, other: _) { self.rem_euclid(self.safe_divisor(other)) }

    fn saturating_div(self, other: _) { self.overflowing_div(other).unless_overflowed().unwrap_or(self.limit(false)) }
    fn saturating_pow(self, exponent: _) { self.checked_pow(exponent).unwrap_or(self.limit(self < 0 && exponent % 2 == 1)) }

    fn unbounded_shl(self, by: _) { self.checked_shl(by).unwrap_or(cast_like(0, self)) }
    fn unbounded_shr(self, by: _) { self.checked_shr(by).unwrap_or(cast_like(self < 0, self).wrapping_neg()) }

    /// Dividing by one gives what `MIN / -1` wraps to.
    #[doc(hidden)]
    fn safe_divisor(self, other: _) { if other != 0 && fails("div", self, other) { cast_like(1, other) } else { other } }
    /// `MIN` or `MAX` of its type.
    #[doc(hidden)]
    fn limit(self, is_least: _) {
        let greatest = cast_like((!as_unsigned(cast_like(0, self))).wrapping_shr(is_signed(self) as u32), self);
        if is_least { !greatest } else { greatest }
    }
    /// `other` has the other signedness. Where the cast changes its value, that alone makes or undoes an overflow.
    #[doc(hidden)]
    fn mixed(self, other: _, overflowing: _) {
        let (value, overflows) = overflowing(cast_like(other, self));
        (value, overflows != (as_signed(other) < 0))
    }
}

impl Signed {
    fn overflowing_abs(self) { (self.wrapping_abs(), fails("abs", self)) }
    fn checked_abs(self) { self.overflowing_abs().unless_overflowed() }
    fn strict_abs(self) { if self < 0 { self.strict_neg() } else { self } }
    fn saturating_abs(self) { self.max(self.saturating_neg()) }
    fn saturating_neg(self) { cast_like(0, self).saturating_sub(self) }

    fn overflowing_add_unsigned(self, other: _) { self.mixed(other, |own| self.overflowing_add(own)) }
    fn overflowing_sub_unsigned(self, other: _) { self.mixed(other, |own| self.overflowing_sub(own)) }
    fn checked_add_unsigned(self, other: _) { self.overflowing_add_unsigned(other).unless_overflowed() }
    fn checked_sub_unsigned(self, other: _) { self.overflowing_sub_unsigned(other).unless_overflowed() }
    fn strict_add_unsigned(self, other: _) { self.checked_add_unsigned(other).expect_sum() }
    fn strict_sub_unsigned(self, other: _) { self.checked_sub_unsigned(other).expect_difference() }
    fn wrapping_add_unsigned(self, other: _) { self.wrapping_add(as_signed(other)) }
    fn wrapping_sub_unsigned(self, other: _) { self.wrapping_sub(as_signed(other)) }
    fn saturating_add_unsigned(self, other: _) { self.checked_add_unsigned(other).unwrap_or(self.limit(false)) }
    fn saturating_sub_unsigned(self, other: _) { self.checked_sub_unsigned(other).unwrap_or(self.limit(true)) }
}

impl Unsigned {
    fn overflowing_add_signed(self, other: _) { self.mixed(other, |own| self.overflowing_add(own)) }
    fn overflowing_sub_signed(self, other: _) { self.mixed(other, |own| self.overflowing_sub(own)) }
    fn checked_add_signed(self, other: _) { self.overflowing_add_signed(other).unless_overflowed() }
    fn checked_sub_signed(self, other: _) { self.overflowing_sub_signed(other).unless_overflowed() }
    fn strict_add_signed(self, other: _) { self.checked_add_signed(other).expect_sum() }
    fn strict_sub_signed(self, other: _) { self.checked_sub_signed(other).expect_difference() }
    fn wrapping_sub_signed(self, other: _) { self.wrapping_sub(as_unsigned(other)) }
    fn saturating_add_signed(self, other: _) { self.checked_add_signed(other).unwrap_or(self.limit(other < 0)) }
    fn saturating_sub_signed(self, other: _) { self.checked_sub_signed(other).unwrap_or(self.limit(other > 0)) }
    fn checked_signed_diff(self, other: _) {
        let difference = as_signed(self.wrapping_sub(other));
        ((difference < 0) == (self < other)).then_some(difference)
    }

    fn carrying_add(self, other: _, carry: _) {
        let (sum, first) = self.overflowing_add(other);
        let (sum, second) = sum.overflowing_add(cast_like(carry, self));
        (sum, first | second)
    }
    fn borrowing_sub(self, other: _, borrow: _) {
        let (difference, first) = self.overflowing_sub(other);
        let (difference, second) = difference.overflowing_sub(cast_like(borrow, self));
        (difference, first | second)
    }
    fn carrying_mul(self, other: _, carry: _) { self.carrying_mul_add(other, carry, cast_like(0, self)) }
    fn carrying_mul_add(self, other: _, carry: _, addend: _) {
        if bits_of(self) < 128 {
            let whole = (self as u128).wrapping_mul(other as u128).wrapping_add(carry as u128).wrapping_add(addend as u128);
            return (cast_like(whole, self), cast_like(whole.wrapping_shr(bits_of(self)), self));
        }
        // Long multiplication, with two digits of 64 bits.
        let upper = |value| value.wrapping_shr(64u32) as u64;
        let joined = |low, high| (high as u128).wrapping_shl(64u32) | low as u128;
        let (first, over) = (self as u64).carrying_mul_add(other as u64, carry as u64, addend as u64);
        let (second, third) = upper(self).carrying_mul_add(other as u64, over, upper(carry));
        let (second, over) = (self as u64).carrying_mul_add(upper(other), second, upper(addend));
        let (third, fourth) = upper(self).carrying_mul_add(upper(other), third, over);
        (joined(first, second), joined(third, fourth))
    }
}

impl Any {
    /// Of what an `overflowing_` method gives.
    #[doc(hidden)]
    fn unless_overflowed(self) { if self.1 { None } else { Some(self.0) } }
}

impl Option {
    #[doc(hidden)]
    fn expect_sum(self) { self.unwrap_or_else(|| panic!("attempt to add with overflow")) }
    #[doc(hidden)]
    fn expect_difference(self) { self.unwrap_or_else(|| panic!("attempt to subtract with overflow")) }
    #[doc(hidden)]
    fn expect_product(self) { self.unwrap_or_else(|| panic!("attempt to multiply with overflow")) }
}
