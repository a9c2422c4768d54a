//! How rustc has laid out a type in memory.

use crate::{Bits, Type};
use std::sync::Arc;

pub const MAX_RANK: usize = 4;

/// An array's extents, outermost first, padded with ones.
pub type Shape = [usize; MAX_RANK];
pub type Strides = [isize; MAX_RANK];

#[derive(Clone, Debug, PartialEq)]
pub enum Layout {
    Scalar(Type),
    /// A struct or a tuple.
    Record(Arc<Record>),
    Enum(Arc<Enumeration>),
    Array(Arc<Layout>, usize),
    /// A reference or a box, to something of fixed size.
    Pointer(Arc<Layout>),
    /// A `Vec`, a slice behind a pointer, a view, or an `accrt::Array`.
    Buffer(Arc<Buffer>),
}

/// Which struct or enum it is, and what its traits mean for a kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nominal {
    /// Empty for a tuple.
    pub name: &'static str,
    pub derives: Derives,
    /// It implements `Deref`, which rustc applies unseen.
    pub derefs: bool,
    pub needs_drop: bool,
    /// It has fields that its layout leaves out.
    pub is_partial: bool,
}

/// The comparisons that are known to go by the variants and then by each field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Derives {
    pub partial_eq: bool,
    pub partial_ord: bool,
    pub ord: bool,
}

impl Derives {
    pub const NOTHING: Derives = Derives { partial_eq: false, partial_ord: false, ord: false };
}

/// A type of the standard library's or the prelude's.
impl From<&'static str> for Nominal {
    fn from(name: &'static str) -> Nominal {
        let is_ordered = matches!(name, "" | "Option" | "Result" | "Ordering");
        let derives = Derives { partial_eq: true, partial_ord: is_ordered, ord: is_ordered };
        Nominal { name, derives, derefs: false, needs_drop: false, is_partial: false }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub nominal: Nominal,
    pub bytes: usize,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: String,
    pub offset: usize,
    pub layout: Layout,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Enumeration {
    pub nominal: Nominal,
    pub bytes: usize,
    /// The offset and type of the integer that tells the variants apart; `None` if there is only one.
    pub key: Option<(usize, Type)>,
    pub variants: Vec<Variant>,
    /// On one value of each variant, `==` has been seen to tell them apart.
    pub compares_plainly: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub name: &'static str,
    /// What `as` gives.
    pub discriminant: i128,
    /// `None` for the variant that has any other key, because the key lies in one of its fields.
    pub key: Option<Bits>,
    /// A record, with offsets from the start of the enum. `None` only for a type that is never stored.
    pub fields: Option<Layout>,
}

#[derive(Debug)]
pub struct Buffer {
    pub element: Layout,
    pub rank: usize,
    /// It is an `accrt::Array`.
    pub is_resident: bool,
    /// Of the `Vec` or the like itself.
    pub bytes: usize,
    pub parts: unsafe fn(*const u8) -> BufferParts,
    /// For one whose elements need not be in row-major order: how many lie between neighbours along each axis.
    pub strides: Option<unsafe fn(*const u8) -> Strides>,
    /// Makes a bitwise copy, which is never dropped, point to other elements, in row-major order.
    pub redirect: unsafe fn(*mut u8, *mut u8),
}

#[derive(Clone, Copy)]
pub struct BufferParts {
    pub shape: Shape,
    /// Element zero, or the storage of an `accrt::Array`.
    pub start: *mut u8,
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Buffer) -> bool {
        (&self.element, self.rank, self.bytes) == (&other.element, other.rank, other.bytes)
    }
}

impl Member {
    pub fn bytes(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.layout.bytes()
    }
}

impl Enumeration {
    fn variant_in(&self, value: &[u8]) -> &Variant {
        &self.variants
            [self.key.and_then(|(offset, ty)| ty.load(&value[offset..])).map_or(0, |key| self.variant_with(key))]
    }

    pub fn variant_with(&self, key: Bits) -> usize {
        let with = |key| self.variants.iter().position(|variant| variant.key == key);
        with(Some(key)).or_else(|| with(None)).unwrap_or(0)
    }
}

impl Layout {
    pub fn record(nominal: impl Into<Nominal>, bytes: usize, members: Vec<Member>) -> Layout {
        Layout::Record(Arc::new(Record { nominal: nominal.into(), bytes, members }))
    }

    pub fn bytes(&self) -> usize {
        match self {
            Layout::Scalar(ty) => ty.bytes(),
            Layout::Record(record) => record.bytes,
            Layout::Enum(enumeration) => enumeration.bytes,
            Layout::Array(element, len) => element.bytes() * len,
            Layout::Pointer(_) => size_of::<usize>(),
            Layout::Buffer(buffer) => buffer.bytes,
        }
    }

    pub fn scalar(&self) -> Option<Type> {
        if let Layout::Scalar(ty) = self { Some(*ty) } else { None }
    }

    /// None unless it is a record.
    pub fn members(&self) -> &[Member] {
        if let Layout::Record(record) = self { &record.members } else { &[] }
    }

    /// What lies at the end of `steps`, behind any pointers. Each is a field's name, or empty for an element.
    pub fn part(&self, steps: &[&str]) -> Option<&Layout> {
        match (self, steps) {
            (Layout::Pointer(target), _) => target.part(steps),
            (_, []) => Some(self),
            (Layout::Array(element, _), ["", rest @ ..]) => element.part(rest),
            (Layout::Buffer(buffer), ["", rest @ ..]) => buffer.element.part(rest),
            (_, [name, rest @ ..]) => self.members().iter().find(|member| member.name == *name)?.layout.part(rest),
        }
    }

    /// Gives `find` each primitive of the value at `start` of `memory`, with its position there. Padding is left out.
    pub fn find_map<T>(
        &self,
        memory: &[u8],
        start: usize,
        find: &mut impl FnMut(usize, Type) -> Option<T>,
    ) -> Option<T> {
        match self {
            Layout::Scalar(ty) => find(start, *ty),
            Layout::Array(element, len) => {
                (0..*len).find_map(|at| element.find_map(memory, start + at * element.bytes(), find))
            }
            Layout::Enum(enumeration) => enumeration
                .key
                .and_then(|(offset, ty)| find(start + offset, ty))
                .or_else(|| enumeration.variant_in(&memory[start..]).fields.as_ref()?.find_map(memory, start, find)),
            _ => self.members().iter().find_map(|member| member.layout.find_map(memory, start + member.offset, find)),
        }
    }

    /// The fields and subscripts that lead to the byte at `offset`, as far as an enum.
    pub fn path_to(&self, offset: usize) -> String {
        if let Layout::Array(element, _) = self {
            return format!("[{}]{}", offset / element.bytes(), element.path_to(offset % element.bytes()));
        }
        let member = self.members().iter().find(|member| member.bytes().contains(&offset));
        member.map_or(String::new(), |member| {
            format!(".{}{}", member.name, member.layout.path_to(offset - member.offset))
        })
    }

    /// Whether any bytes at all make a value of it.
    pub fn has_only_numbers(&self) -> bool {
        match self {
            Layout::Scalar(ty) => *ty != Type::Bool,
            Layout::Array(element, _) => element.has_only_numbers(),
            Layout::Record(record) => record.members.iter().all(|member| member.layout.has_only_numbers()),
            _ => false,
        }
    }

    pub fn has_enum(&self) -> bool {
        match self {
            Layout::Array(element, _) => element.has_enum(),
            other => matches!(other, Layout::Enum(_)) || other.members().iter().any(|member| member.layout.has_enum()),
        }
    }

    /// How many primitives it is made of; `None` if it points to anything.
    pub fn primitives(&self) -> Option<usize> {
        match self {
            Layout::Scalar(_) => Some(1),
            Layout::Record(record) => record.members.iter().map(|member| member.layout.primitives()).sum(),
            Layout::Enum(enumeration) => {
                let fields = enumeration.variants.iter().map(|variant| variant.fields.as_ref()?.primitives());
                Some(1 + fields.sum::<Option<usize>>()?)
            }
            Layout::Array(element, len) => Some(element.primitives()? * len),
            Layout::Pointer(_) | Layout::Buffer(_) => None,
        }
    }
}
