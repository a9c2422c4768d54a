//! Spells the user's names, constants and file name in C++, where none of them can turn into other code.

use crate::ir::{Array, ArrayId, Kernel, Location, VariableId};
use crate::{Bits, Type};
use std::collections::HashMap;

/// Each user's name gets a trailing `_`, which sets it apart from C++ keywords and from generated names, and a
/// number after that if it shadows another.
pub(super) struct Names {
    pub entry: String,
    variables: Vec<String>,
    arrays: Vec<String>,
}

impl Names {
    pub fn new(kernel: &Kernel) -> Names {
        let mut uses = HashMap::<String, usize>::new();
        let mut unique = |name: &str| {
            let stem = identifier(name);
            match *uses.entry(stem.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => format!("{stem}_"),
                number => format!("{stem}_{number}"),
            }
        };
        Names {
            entry: format!("{}_line{}", identifier(&kernel.function), kernel.location.line),
            arrays: kernel.arrays.iter().map(|array| unique(&array.name)).collect(),
            variables: kernel.variables.iter().map(|variable| unique(&variable.name)).collect(),
        }
    }

    pub fn variable(&self, id: VariableId) -> &str {
        &self.variables[id.0]
    }

    pub fn array(&self, id: ArrayId) -> &str {
        &self.arrays[id.0]
    }
}

pub(super) fn identifier(name: &str) -> String {
    let spell = |letter: char| match letter {
        _ if letter.is_ascii_alphanumeric() => letter.to_string(),
        _ if letter.is_ascii() => "_".to_string(),
        _ => format!("u{:04x}", u32::from(letter)),
    };
    let spelt: String = name.chars().map(spell).collect();
    match spelt.trim_matches('_') {
        core if core.starts_with(|first: char| first.is_ascii_alphabetic()) => core.to_string(),
        core => format!("x{core}"),
    }
}

pub(super) fn element_type(array: &Array) -> String {
    array.scalar.map_or_else(|| format!("acc::Record<{}>", array.element_bytes.max(1)), |ty| ty.to_string())
}

/// The bytes as a list of little-endian words, which is never empty.
pub(super) fn words(bytes: &[u8]) -> String {
    let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte));
    bytes.chunks(8).map(|bytes| format!("{:#x}, ", word(bytes))).chain(["0".to_string()]).collect()
}

pub(super) fn string_literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

pub(super) fn constant(ty: Type, bits: Bits) -> String {
    let (bits, decimal) = (ty.truncate(bits), ty.format(bits));
    let is_finite = !decimal.ends_with("inf") && decimal != "NaN";
    match ty {
        Type::Bool => decimal,
        Type::F64 if is_finite => decimal,
        Type::F32 if is_finite => decimal + "f",
        Type::F32 | Type::F64 => format!("acc::from_bits({}({bits:#x}ull))", ty.unsigned()),
        Type::U32 => decimal + "u",
        Type::U64 | Type::Usize => decimal + "ull",
        _ if ty.integer(bits).is_some_and(|value| value.unsigned_abs() < 1 << 63) => format!("{ty}({decimal})"),
        _ => format!("{ty}(u128({:#x}ull) << 64 | {:#x}ull)", bits >> 64, bits as u64),
    }
}

/// Indented lines of C++, each with the line of Rust that it came from.
#[derive(Default)]
pub(super) struct Lines(Vec<Line>);

struct Line {
    depth: usize,
    text: String,
    source: Location,
}

impl Lines {
    pub fn at(source: Location, texts: impl IntoIterator<Item = impl Into<String>>) -> Lines {
        Lines(texts.into_iter().map(|text| Line { depth: 0, text: text.into(), source }).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    pub fn push(&mut self, source: Location, text: impl Into<String>) {
        self.0.push(Line { depth: 0, text: text.into(), source });
    }

    pub fn extend(&mut self, more: Lines) {
        self.0.extend(more.0);
    }

    pub fn indented(&mut self, inner: Lines) {
        self.0.extend(inner.0.into_iter().map(|line| Line { depth: line.depth + 1, ..line }));
    }

    /// The text, with a `#line` wherever the code for a line of Rust would otherwise start at the wrong place.
    pub fn render(&self) -> String {
        let mut text = String::new();
        let (mut file, mut next, mut current) = (None, 0, None);
        for line in &self.0 {
            let source = (line.source.file, line.source.line.max(1));
            let is_statement = !line.text.starts_with('}') && !line.text.ends_with([',', '(']);
            if file.is_none() || (is_statement && current != Some(source)) {
                if file.replace(source.0) != Some(source.0) {
                    text += &format!("#line {} {}\n", source.1, string_literal(source.0));
                } else if next != source.1 {
                    text += &format!("#line {}\n", source.1);
                }
                (current, next) = (Some(source), source.1);
            }
            text += &format!("{}{}\n", "  ".repeat(line.depth), line.text);
            next += 1;
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_becomes_an_identifier() {
        assert_eq!(["self.now", "*dt", "_0", "__", "φ"].map(identifier), ["self_now", "dt", "x0", "x", "u03c6"]);
    }

    #[test]
    fn a_file_name_cannot_leave_its_quotes() {
        assert_eq!(string_literal("a\"\n\\é.rs"), r#""a\042\012\134\303\251.rs""#);
    }
}
