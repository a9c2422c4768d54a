//! The text of a panic, with gaps for numbers that only the device knows.

use crate::{Bits, Type};
use serde::{Deserialize, Serialize};

/// The most numbers in one message. `faults.cuh` has room for as many.
pub const MAX_VALUES: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Message(pub Vec<Piece>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Piece {
    Text(String),
    /// By its position among the message's values.
    Value(usize, Style),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Style {
    pub notation: Notation,
    pub precision: Option<usize>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Notation {
    Display,
    Debug,
    Exponent,
}

impl Style {
    pub const DEBUG: Style = Style { notation: Notation::Debug, precision: None };

    fn apply(self, value: impl std::fmt::Display + std::fmt::Debug + std::fmt::LowerExp) -> String {
        match (self.notation, self.precision) {
            (Notation::Display, None) => format!("{value}"),
            (Notation::Debug, None) => format!("{value:?}"),
            (Notation::Exponent, None) => format!("{value:e}"),
            (Notation::Display | Notation::Debug, Some(digits)) => format!("{value:.digits$}"),
            (Notation::Exponent, Some(digits)) => format!("{value:.digits$e}"),
        }
    }

    pub fn format(self, ty: Type, bits: Bits) -> String {
        match ty {
            Type::Bool => ty.format(bits),
            Type::F32 => self.apply(f32::from_bits(bits as u32)),
            Type::F64 => self.apply(f64::from_bits(bits as u64)),
            _ => ty.integer(bits).map_or_else(|| self.apply(bits), |value| self.apply(value)),
        }
    }
}

impl Message {
    /// One of accrt's own, in which `{1}` and `{2}` stand for the first value and the second.
    pub fn from_wording(wording: &str) -> Message {
        let piece = |(at, text): (usize, &str)| match text.parse::<usize>() {
            Ok(number) if at % 2 == 1 => Piece::Value(number - 1, Style::DEBUG),
            _ => Piece::Text(text.to_string()),
        };
        Message(wording.split(['{', '}']).enumerate().map(piece).collect())
    }

    pub fn format(&self, value: impl Fn(usize, Style) -> String) -> String {
        let spell = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(at, style) => value(*at, *style),
        };
        self.0.iter().map(spell).collect()
    }
}
