//! Makes the compiler refuse a hand-written kernel whose parameters are not the clause's. See `signature.cuh`.

use super::Source;
use super::text::string_literal;
use super::tiling::MAX_THREADS;
use crate::Type;
use std::fmt;

/// What a hand-written kernel must take in one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parameter {
    Number(Type),
    /// `scalar` is the type of the elements, if they are primitives.
    Array {
        scalar: Option<Type>,
        element_bytes: usize,
        written: bool,
    },
}

impl Parameter {
    pub fn bytes(self) -> usize {
        if let Parameter::Number(ty) = self { ty.bytes() } else { size_of::<u64>() }
    }

    fn test(self, ty: &str) -> String {
        let kind = |scalar: Option<Type>| match scalar {
            None => "RECORD",
            Some(Type::Bool) => "BOOL",
            Some(Type::F32 | Type::F64) => "FLOAT",
            Some(integer) if integer.is_signed_integer() => "SIGNED",
            Some(_) => "UNSIGNED",
        };
        match self {
            Parameter::Number(number) => format!("is_value<{ty}, {}, {}>", kind(Some(number)), number.bytes()),
            Parameter::Array { scalar, element_bytes, written } => {
                format!("is_array<{ty}, {written}, {}, {element_bytes}>", kind(scalar))
            }
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Parameter::Number(ty) => write!(f, "{ty}"),
            Parameter::Array { scalar, element_bytes, written } => {
                let element = scalar.map_or(format!("struct of {element_bytes} bytes"), |ty| ty.to_string());
                write!(f, "pointer to {}{element}", if written { "" } else { "const " })
            }
        }
    }
}

impl Source {
    /// `entry` is an identifier, and `text` has no NUL.
    pub fn hand_written(entry: &str, text: &str, parameters: &[Parameter]) -> Source {
        let assertion = |test: String, demand: String| {
            format!("static_assert({test}, {});\n", string_literal(&format!("{entry} must take {demand}")))
        };
        let (function, count) = (format!("decltype(::{entry})"), parameters.len());
        let mut checks = assertion(format!("count<{function}> == {count}"), format!("{count} parameters"));
        checks.extend(parameters.iter().enumerate().map(|(at, parameter)| {
            assertion(
                parameter.test(&format!("Parameter<{at}, {function}>::Type")),
                format!("{parameter} in place {}", at + 1),
            )
        }));
        let text = format!("{text}\n\n#include \"signature.cuh\"\nnamespace accrt_signature {{\n{checks}}}\n");
        Source { is_hand_written: true, ..Source::standalone(entry.to_string(), text, MAX_THREADS) }
    }
}
