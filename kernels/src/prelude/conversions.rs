// Conversions between numbers, and between numbers and bytes. Every CUDA device is little-endian.

impl Number {
    fn into(self, like: _) { cast_like(self, like) }
    fn try_into(self, like: _) {
        if !is_integer(self) || is_float(like) { return Ok(cast_like(self, like)); }
        let own = if is_integer(like) { cast_like(self, like) } else { self != 0 };
        let keeps_sign = (self < 0) == (is_signed(like) && own < 0);
        if cast_like(own, self) == self && keeps_sign { Ok(own) } else { Err(TryFromIntError {}) }
    }
}

impl Signed {
    fn cast_unsigned(self) { as_unsigned(self) }
}

impl Unsigned {
    fn cast_signed(self) { as_signed(self) }
}

impl Integer {
    fn to_le(self) { self }
    fn to_be(self) { self.swap_bytes() }
    fn from_le(self) { self }
    fn from_be(self) { self.swap_bytes() }
    fn to_le_bytes(self) { array_of(bits_of(self) as usize / 8, |at| self.wrapping_shr((at * 8) as u32) as u8) }
    fn to_be_bytes(self) { self.to_be().to_le_bytes() }
    fn to_ne_bytes(self) { self.to_le_bytes() }
}

impl Float {
    fn to_le_bytes(self) { self.to_bits().to_le_bytes() }
    fn to_be_bytes(self) { self.to_bits().to_be_bytes() }
    fn to_ne_bytes(self) { self.to_le_bytes() }
}

impl Any {
    fn from_le_bytes(self, like: _) { self.iter().rev().number_of_bytes(like) }
    fn from_be_bytes(self, like: _) { self.iter().number_of_bytes(like) }
    fn from_ne_bytes(self, like: _) { self.from_le_bytes(like) }
}

impl Iterator {
    /// The most significant comes first.
    #[doc(hidden)]
    fn number_of_bytes(self, zero: _) {
        let bits = self.fold(as_unsigned(zero), |bits, byte| bits.wrapping_shl(8u32) | cast_like(*byte, bits));
        if is_float(zero) { bits.from_bits() } else { cast_like(bits, zero) }
    }
}

impl Slice {
    fn try_into(&self, like: _) {
        if self.len() == like.len() { Ok(array_of(like.len(), |at| *element(self, at))) } else { Err(TryFromSliceError {}) }
    }
}

/// Only `try_from` and `try_into` make one.
impl Result {
    fn ok(self) { match self { Ok(value) => Some(value), Err(_) => None } }
    fn is_ok(self) { self.ok().is_some() }
    fn is_err(self) { !self.is_ok() }
    fn is_ok_and(self, test: _) { self.ok().is_some_and(test) }
    fn map(self, f: _) { match self { Ok(value) => Ok(f(value)), Err(error) => Err(error) } }
    fn map_or(self, default: _, f: _) { self.ok().map_or(default, f) }
    fn unwrap(self) { self.unwrap_or_else(|error| error.report_unwrapped()) }
    fn unwrap_or(self, default: _) { self.ok().unwrap_or(default) }
    fn unwrap_or_else(self, default: _) { match self { Ok(value) => value, Err(error) => default(error) } }
}

impl TryFromIntError {
    #[doc(hidden)]
    fn report_unwrapped(self) { panic!("called `Result::unwrap()` on an `Err` value: TryFromIntError(())") }
}

impl TryFromSliceError {
    #[doc(hidden)]
    fn report_unwrapped(self) { panic!("called `Result::unwrap()` on an `Err` value: TryFromSliceError(())") }
}
