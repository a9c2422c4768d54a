//! The text of a panic or a print, with gaps for numbers that only the device knows.

mod style;

pub use style::Style;

use serde::{Deserialize, Serialize};

/// The most numbers in the message of a panic. `faults.cuh` has room for as many.
pub const MAX_VALUES: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Message(pub Vec<Piece>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Piece {
    Text(String),
    /// By its position among the message's values.
    Value(usize, Style),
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
