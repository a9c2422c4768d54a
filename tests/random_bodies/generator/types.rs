//! The types of a program's values, and the letters that stand for them in the grammar.

use fastrand::Rng;
use std::collections::HashMap;
use std::fmt;
use std::mem::discriminant;

pub const NUMBERS: [&str; 14] =
    ["i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize", "f32", "f64"];

/// The last is long enough to be copied by a loop.
const LENGTHS: [usize; 7] = [1, 2, 2, 3, 3, 4, 18];

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Option,
    Array(usize),
    Iterator,
    Tuple,
    Pair,
    Either,
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Primitive(&'static str),
    Of(Shape, Vec<Type>),
}

use Type::{Of, Primitive};

impl Type {
    pub fn random(rng: &mut Rng, depth: usize) -> Type {
        let array = Shape::Array(LENGTHS[rng.usize(..LENGTHS.len() - usize::from(depth < 2))]);
        let shapes =
            [(Shape::Option, 1), (array, 1), (array, 1), (Shape::Tuple, 2), (Shape::Pair, 2), (Shape::Either, 2)];
        match shapes.get(rng.usize(..14)) {
            Some(&(shape, parts)) if depth > 0 => Of(shape, (0..parts).map(|_| Type::random(rng, depth - 1)).collect()),
            _ => Primitive(NUMBERS.get(rng.usize(..=NUMBERS.len())).unwrap_or(&"bool")),
        }
    }

    /// Code that makes a `u64` of all of `value`.
    pub fn digest(&self, value: &str) -> String {
        let Of(shape, parts) = self else {
            let (kind, widest) = if self.is_one_of("f") { ("float", "f64") } else { ("integer", "u128") };
            return format!("{kind}_bits({value} as {widest})");
        };
        let part = |at: usize| parts[at].digest("part");
        let both = |first, second| {
            let [first, second] =
                [(0, first), (1, second)].map(|(at, field)| parts[at].digest(&format!("{value}.{field}")));
            format!("mix({first}, {second})")
        };
        match shape {
            Shape::Option => format!("match {value} {{ Some(part) => mix(1, {}), None => 0 }}", part(0)),
            Shape::Array(_) | Shape::Iterator => {
                format!("{value}.into_iter().fold(0, |all, part| mix(all, {}))", part(0))
            }
            Shape::Tuple => both("0", "1"),
            Shape::Pair => both("first", "second"),
            Shape::Either => format!(
                "match {value} {{ Either::Neither => 0, Either::Left(part) => mix(1, {}), \
                 Either::Right {{ value: part, flag }} => mix(2 + flag as u64, {}) }}",
                part(0),
                part(1)
            ),
        }
    }

    /// Whether it is a primitive whose name starts with one of these.
    pub fn is_one_of(&self, initials: &str) -> bool {
        matches!(self, Primitive(name) if initials.contains(&name[..1]))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Primitive(name) => f.write_str(name),
            Of(Shape::Option, parts) => write!(f, "Option<{}>", parts[0]),
            Of(Shape::Array(len), parts) => write!(f, "[{}; {len}]", parts[0]),
            Of(Shape::Iterator, _) => f.write_str("_"),
            Of(Shape::Tuple, parts) => write!(f, "({}, {})", parts[0], parts[1]),
            Of(Shape::Pair, parts) => write!(f, "Pair<{}, {}>", parts[0], parts[1]),
            Of(Shape::Either, parts) => write!(f, "Either<{}, {}>", parts[0], parts[1]),
        }
    }
}

enum Meaning {
    /// Any type but an iterator.
    Any,
    /// A primitive with one of these initials.
    Kind(&'static str),
    Exactly(&'static str),
    /// The letters are those of its parts. An array may have any length.
    Made(Shape, &'static str),
}

fn meaning(letter: char) -> Meaning {
    match letter {
        'T' | 'A' | 'B' => Meaning::Any,
        'N' | 'M' => Meaning::Kind("iuf"),
        'I' | 'J' => Meaning::Kind("iu"),
        'G' => Meaning::Kind("i"),
        'W' => Meaning::Kind("u"),
        'F' => Meaning::Kind("f"),
        'b' => Meaning::Exactly("bool"),
        'i' => Meaning::Exactly("i32"),
        'n' => Meaning::Exactly("u32"),
        'u' => Meaning::Exactly("usize"),
        'O' => Meaning::Made(Shape::Option, "A"),
        'Q' => Meaning::Made(Shape::Option, "I"),
        'R' => Meaning::Made(Shape::Array(0), "A"),
        'V' => Meaning::Made(Shape::Array(0), "N"),
        'U' => Meaning::Made(Shape::Tuple, "AB"),
        'P' => Meaning::Made(Shape::Pair, "AB"),
        'E' => Meaning::Made(Shape::Either, "AB"),
        'S' => Meaning::Made(Shape::Iterator, "A"),
        'Z' => Meaning::Made(Shape::Iterator, "B"),
        'H' => Meaning::Made(Shape::Iterator, "I"),
        'K' => Meaning::Made(Shape::Iterator, "F"),
        _ => panic!("`{letter}` stands for no type"),
    }
}

/// What the letters stand for in one use of a rule.
#[derive(Clone, Default)]
pub struct Letters(HashMap<char, Type>);

impl Letters {
    /// With `letter` standing for `ty`, if it can.
    pub fn with(&self, letter: char, ty: &Type) -> Option<Letters> {
        let mut letters = self.clone();
        let fits = match (meaning(letter), ty) {
            _ if let Some(known) = self.0.get(&letter) => known == ty,
            (Meaning::Any, _) => !matches!(ty, Of(Shape::Iterator, _)),
            (Meaning::Kind(initials), _) => ty.is_one_of(initials),
            (Meaning::Exactly(name), _) => *ty == Primitive(name),
            (Meaning::Made(shape, own), Of(other, parts)) if discriminant(&shape) == discriminant(other) => {
                letters = own.chars().zip(parts).try_fold(letters, |all, (letter, part)| all.with(letter, part))?;
                true
            }
            (Meaning::Made(..), _) => false,
        };
        letters.0.insert(letter, ty.clone());
        fits.then_some(letters)
    }

    /// Settles `letter`, preferring the types in `at_hand` so that variables get used.
    pub fn settle(&mut self, letter: char, rng: &mut Rng, at_hand: &[Type]) -> Type {
        while !self.0.contains_key(&letter) {
            let fitting: Vec<_> = at_hand.iter().filter(|ty| self.with(letter, ty).is_some()).collect();
            let ty = match meaning(letter) {
                _ if !fitting.is_empty() && rng.bool() => fitting[rng.usize(..fitting.len())].clone(),
                Meaning::Exactly(name) => Primitive(name),
                Meaning::Made(shape, parts) => {
                    let shape = if let Shape::Array(_) = shape { Shape::Array(rng.usize(1..5)) } else { shape };
                    Of(shape, parts.chars().map(|part| self.settle(part, rng, &[])).collect())
                }
                _ => Type::random(rng, if letter == 'T' { 2 } else { 1 }),
            };
            *self = self.with(letter, &ty).unwrap_or_else(|| self.clone());
        }
        self.0[&letter].clone()
    }
}
