//! The types of the values that a kernel computes with.

use serde::{Deserialize, Serialize};
use std::fmt;

/// A value of any [`Type`], in the low bits. The bits above the type's width carry no meaning.
pub type Bits = u128;

/// A primitive number or `bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    I128,
    Isize,
    U8,
    U16,
    U32,
    U64,
    U128,
    Usize,
    F32,
    F64,
}

use Type::*;

impl Type {
    const ALL: [Type; 15] = [Bool, I8, I16, I32, I64, I128, Isize, U8, U16, U32, U64, U128, Usize, F32, F64];

    /// The type that Rust spells `name`.
    pub fn named(name: &str) -> Option<Type> {
        Self::ALL.into_iter().find(|ty| ty.to_string() == name)
    }

    pub const fn bytes(self) -> usize {
        match self {
            Bool | I8 | U8 => 1,
            I16 | U16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 => 8,
            I128 | U128 => 16,
            Isize | Usize => size_of::<usize>(),
        }
    }

    pub const fn width(self) -> u32 {
        8 * self.bytes() as u32
    }

    pub const fn is_float(self) -> bool {
        matches!(self, F32 | F64)
    }

    pub const fn is_integer(self) -> bool {
        !matches!(self, Bool | F32 | F64)
    }

    pub const fn is_signed_integer(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64 | I128 | Isize)
    }

    /// The unsigned integer of the same size.
    pub const fn unsigned(self) -> Type {
        match self {
            Bool | I8 | U8 => U8,
            I16 | U16 => U16,
            I32 | U32 | F32 => U32,
            I64 | U64 | F64 => U64,
            I128 | U128 => U128,
            Isize | Usize => Usize,
        }
    }

    pub fn unsigned_of(bytes: usize) -> Type {
        [U8, U16, U32, U64, U128].into_iter().find(|ty| ty.bytes() == bytes).expect("it is the size of an integer")
    }

    /// The signed integer of the same size.
    pub const fn signed(self) -> Type {
        match self.unsigned() {
            U8 => I8,
            U16 => I16,
            U32 => I32,
            U64 => I64,
            U128 => I128,
            _ => Isize,
        }
    }

    /// `bits` with everything above this type's width cleared.
    pub const fn truncate(self, bits: Bits) -> Bits {
        bits & (Bits::MAX >> (128 - self.width()))
    }

    /// The whole number that `bits` stands for; `None` for a float, or a `u128` beyond `i128`.
    pub fn integer(self, bits: Bits) -> Option<i128> {
        let spare = 128 - self.width();
        match self {
            F32 | F64 => None,
            _ if self.is_signed_integer() => Some(((bits << spare) as i128) >> spare),
            _ => self.truncate(bits).try_into().ok(),
        }
    }

    /// `None` unless this is a float.
    pub fn float(self, bits: Bits) -> Option<f64> {
        match self {
            F32 => Some(f32::from_bits(bits as u32).into()),
            F64 => Some(f64::from_bits(bits as u64)),
            _ => None,
        }
    }

    /// The value that `memory` starts with.
    #[inline]
    pub fn load(self, memory: &[u8]) -> Option<Bits> {
        load(memory, self.bytes())
    }

    pub(crate) fn holds(self, value: i128) -> bool {
        self.integer(value as Bits) == Some(value)
    }

    /// `bits` as Rust's `{:?}` prints a value of this type.
    pub fn format(self, bits: Bits) -> String {
        match self {
            Bool => (bits & 1 == 1).to_string(),
            F32 => format!("{:?}", f32::from_bits(bits as u32)),
            F64 => format!("{:?}", f64::from_bits(bits as u64)),
            _ => self.integer(bits).map_or_else(|| bits.to_string(), |value| value.to_string()),
        }
    }
}

#[inline]
pub(crate) fn load(memory: &[u8], bytes: usize) -> Option<Bits> {
    Some(match bytes {
        1 => (*memory.first()?).into(),
        2 => u16::from_ne_bytes(*memory.first_chunk()?).into(),
        4 => u32::from_ne_bytes(*memory.first_chunk()?).into(),
        8 => u64::from_ne_bytes(*memory.first_chunk()?).into(),
        _ => u128::from_ne_bytes(*memory.first_chunk()?),
    })
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
