//! Rust's formatting of numbers, for a placeholder that is read at compile time and applied at run time.

use crate::{Bits, Type};
use serde::{Deserialize, Serialize};
use std::fmt;

/// What follows the colon in a placeholder.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Style {
    fill: char,
    alignment: Option<char>,
    has_plus: bool,
    pub is_alternate: bool,
    has_zeros: bool,
    width: usize,
    precision: Option<usize>,
    /// The last letter; `None` for `Display`.
    notation: Option<char>,
}

impl Style {
    pub const DEBUG: Style = Style {
        fill: ' ',
        alignment: None,
        has_plus: false,
        is_alternate: false,
        has_zeros: false,
        width: 0,
        precision: None,
        notation: Some('?'),
    };

    /// `None` for one that takes its width or precision from an argument.
    pub fn parse(spec: &str) -> Option<Style> {
        let (fill, alignment, mut rest) = match Vec::from_iter(spec.chars().take(2))[..] {
            [fill, alignment @ ('<' | '^' | '>')] => (fill, Some(alignment), &spec[fill.len_utf8() + 1..]),
            [alignment @ ('<' | '^' | '>'), ..] => (' ', Some(alignment), &spec[1..]),
            _ => (' ', None, spec),
        };
        let [has_plus, is_alternate, has_zeros] =
            ['+', '#', '0'].map(|flag| rest.strip_prefix(flag).map(|after| rest = after).is_some());
        let notation = rest.chars().last().filter(|letter| "?eExXbo".contains(*letter));
        let sizes = &rest[..rest.len() - usize::from(notation.is_some())];
        let (width, precision) = sizes.split_once('.').map_or((sizes, None), |(width, digits)| (width, Some(digits)));
        let (width, precision) =
            (if width.is_empty() { 0 } else { width.parse().ok()? }, precision.map(str::parse).transpose().ok()?);
        Some(Style { fill, alignment, has_plus, is_alternate, has_zeros, width, precision, notation })
    }

    pub fn format(self, ty: Type, bits: Bits) -> String {
        let bits = ty.truncate(bits);
        let (prefix, digits) = match (ty, self.notation) {
            (Type::Bool, _) => {
                return self.pad(format!("{:.*}", self.precision.unwrap_or("false".len()), bits == 1), '<');
            }
            (Type::F32, _) => ("", self.decimal(f32::from_bits(bits as u32))),
            (Type::F64, _) => ("", self.decimal(f64::from_bits(bits as u64))),
            (_, Some('x')) => ("0x", format!("{bits:x}")),
            (_, Some('X')) => ("0x", format!("{bits:X}")),
            (_, Some('b')) => ("0b", format!("{bits:b}")),
            (_, Some('o')) => ("0o", format!("{bits:o}")),
            _ => ("", ty.integer(bits).map_or_else(|| self.decimal(bits), |value| self.decimal(value))),
        };
        let (sign, digits) = match digits.strip_prefix('-') {
            Some(magnitude) => ("-", magnitude),
            None => (if self.has_plus && digits != "NaN" { "+" } else { "" }, digits.as_str()),
        };
        let lead = [sign, if self.is_alternate { prefix } else { "" }].concat();
        let width = if self.has_zeros { self.width.saturating_sub(lead.len()) } else { 0 };
        self.pad(format!("{lead}{digits:0>width$}"), '>')
    }

    fn decimal(self, value: impl fmt::Display + fmt::Debug + fmt::LowerExp) -> String {
        let text = match (self.notation, self.precision) {
            (Some('e' | 'E'), None) => format!("{value:e}"),
            (Some('e' | 'E'), Some(digits)) => format!("{value:.digits$e}"),
            (_, Some(digits)) => format!("{value:.digits$}"),
            (Some(_), None) => format!("{value:?}"),
            (None, None) => format!("{value}"),
        };
        if self.notation == Some('E') { text.replace('e', "E") } else { text }
    }

    fn pad(self, text: String, usual_alignment: char) -> String {
        let spare = self.width.saturating_sub(text.len());
        let before = match self.alignment.unwrap_or(usual_alignment) {
            '<' => 0,
            '^' => spare / 2,
            _ => spare,
        };
        let fill = self.fill.to_string();
        fill.repeat(before) + &text + &fill.repeat(spare - before)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    macro_rules! compare {
        ($ty:ident, $bits:expr, $values:expr, $($spec:literal)*) => {$(
            for value in $values {
                let found = Style::parse($spec).unwrap().format(Type::$ty, $bits(value));
                assert_eq!(found, format!(concat!("{:", $spec, "}"), value), "{}", $spec);
            }
        )*};
    }

    #[test]
    fn numbers_are_formatted_as_rust_does() {
        compare!(F64, |value: f64| value.to_bits().into(), [0.0, -0.0, 1.5, -2e-9, 1e21, f64::NAN, -f64::INFINITY],
            "" "?" "#?" "e" "+E" ".3" "+.2e" "9.2" "<9" "é^10.1" "09.2" "+09" "<09?" "0");
        compare!(I16, |value: i16| value as Bits, [0_i16, 7, -300, i16::MIN],
            "" "?" "+" "6" "06" "x" "#X" "+#010b" "#o" "x<6x" "e" ".1e" ".2" ">>8");
        compare!(U128, |value| value, [1, u128::MAX], "" "#x" "45");
        compare!(Bool, Bits::from, [false, true], "" "?" "7" ">7" "07" "+" ".2");
    }

    #[test]
    fn a_size_from_an_argument_is_not_understood() {
        assert!(["1$", "width$", ".*", ".digits$", "0$", "p", "x?"].iter().all(|spec| Style::parse(spec).is_none()));
    }
}
