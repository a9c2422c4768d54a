//! What a Rust expression stands for while a loop is being elaborated: a value, or the place that holds one.

use super::environment::Closure;
use super::holders::Holder;
use crate::ir::{ArrayId, ExprId, VariableId};
use crate::layout::{Enumeration, Layout, Nominal};
use crate::{Bits, Type};
use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Atom {
    Constant(Type, Bits),
    /// A variable that is never assigned to.
    Fixed(VariableId),
    /// A variable that may be, so that its value must be taken before anything else runs.
    Cell(VariableId),
}

impl Atom {
    pub const fn size(value: usize) -> Atom {
        Atom::Constant(Type::Usize, value as Bits)
    }

    pub const fn truth(value: bool) -> Atom {
        Atom::Constant(Type::Bool, value as Bits)
    }

    /// The position of a variant.
    pub const fn tag(variant: usize) -> Atom {
        Atom::Constant(Type::U32, variant as Bits)
    }

    pub fn known(self) -> Option<Bits> {
        if let Atom::Constant(_, bits) = self { Some(bits) } else { None }
    }
}

/// Compares by identity.
pub(super) struct Shared<T>(pub Rc<T>);

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        Shared(Rc::new(value))
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Shared(self.0.clone())
    }
}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(Clone, PartialEq)]
pub(super) enum Value {
    Scalar(Atom),
    /// A primitive or an enum in an array.
    Stored(Box<Address>, Layout),
    /// A struct, a tuple, a range, or one of the prelude's iterators.
    Record(Nominal, Fields),
    Enum(Box<Enum>),
    Sequence(Box<Sequence>),
    /// Never to another reference: Rust removes and adds levels unseen, so they are not counted.
    Ref(Box<Value>),
    /// One of several places. Outside a reference, each is a primitive or an enum.
    Choice(Box<Choice<Value>>),
    Closure(Shared<Closure>),
    Text(String),
    /// A variable whose shape later assignments may widen. Only an environment has one.
    Held(Shared<Holder>),
}

pub(super) type Fields = Vec<(Rc<str>, Value)>;

#[derive(Clone, PartialEq)]
pub(super) struct Choice<Place> {
    pub which: Atom,
    pub options: Vec<Place>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Enum {
    pub ty: Arc<Enumeration>,
    pub tag: Value,
    /// Records. `None` for a variant that it cannot be.
    pub variants: Vec<Option<Value>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Address {
    pub array: ArrayId,
    pub row: Option<Atom>,
    pub index: Atom,
    /// The two halves of a `Field`. The second is present from the start of an enum onwards.
    pub part: Offset,
    pub inside: Option<Offset>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Offset {
    pub varying: Atom,
    pub fixed: usize,
}

impl Offset {
    pub const ZERO: Offset = Offset { varying: Atom::size(0), fixed: 0 };
}

impl Address {
    pub fn of(array: ArrayId, row: Option<Atom>, index: Atom) -> Address {
        Address { array, row, index, part: Offset::ZERO, inside: None }
    }

    pub fn offset(&mut self) -> &mut Offset {
        self.inside.as_mut().unwrap_or(&mut self.part)
    }

    pub fn plus(mut self, bytes: usize) -> Address {
        self.offset().fixed += bytes;
        self
    }

    fn atoms(&mut self) -> impl Iterator<Item = &mut Atom> {
        let inside = self.inside.iter_mut().map(|offset| &mut offset.varying);
        self.row.iter_mut().chain([&mut self.index, &mut self.part.varying]).chain(inside)
    }
}

/// An array or a slice: elements `start..start + len` of a store.
#[derive(Clone, PartialEq)]
pub(super) struct Sequence {
    pub store: Store,
    pub start: Atom,
    pub len: Atom,
    /// Those of an `accrt::Array`.
    pub extents: Vec<Atom>,
    /// It is a fixed array, and so can be copied.
    pub sized: bool,
    /// Nothing writes to it, so a copy may share it.
    pub frozen: bool,
}

#[derive(Clone, PartialEq)]
pub(super) enum Store {
    Items(Shared<Items>),
    Repeat(Value),
    /// The bytes of a constant.
    Bytes(Rc<[u8]>, Layout),
    Elements {
        array: ArrayId,
        row: Option<Atom>,
        element: Layout,
    },
    /// A fixed array inside an element.
    Inside(Address, Layout),
    Private(Rc<Columns>, Layout),
    /// Each element is this value, in which the first atom of each address is replaced by the element's position.
    List(Value),
    Choice(Choice<Sequence>),
}

/// Separate values. To be indexed at run time they are copied to an array, by code that goes into `marker`.
pub(super) struct Items {
    pub values: Vec<Value>,
    pub marker: ExprId,
    pub copy: OnceCell<Sequence>,
}

/// The private arrays, one for each primitive, that make up an array of some type.
#[derive(PartialEq)]
pub(super) enum Columns {
    Scalar(ArrayId),
    /// One for each field of a record; or the tag of an enum, and then its variants.
    Parts(Vec<Columns>),
    Array(Rc<Columns>),
}

impl Sequence {
    pub fn array(store: Store, len: usize, frozen: bool) -> Sequence {
        Sequence { store, start: Atom::size(0), len: Atom::size(len), extents: Vec::new(), sized: true, frozen }
    }

    fn coordinates(&mut self) -> Vec<&mut Atom> {
        let mut atoms = match &mut self.store {
            Store::Elements { row, .. } => row.iter_mut().collect(),
            Store::Inside(address, _) => address.atoms().collect(),
            Store::Choice(Choice { which, options }) => [which]
                .into_iter()
                .chain(options.iter_mut().flat_map(Sequence::coordinates))
                .chain(&mut self.extents)
                .collect(),
            _ => Vec::new(),
        };
        atoms.extend([&mut self.start].into_iter().chain((!self.sized).then_some(&mut self.len)));
        atoms
    }

    pub fn slice(store: Store, len: Atom) -> Sequence {
        Sequence { len, sized: false, ..Sequence::array(store, 0, false) }
    }
}

impl From<Sequence> for Value {
    fn from(sequence: Sequence) -> Value {
        Value::Sequence(Box::new(sequence))
    }
}

impl From<Atom> for Value {
    fn from(atom: Atom) -> Value {
        Value::Scalar(atom)
    }
}

impl Value {
    pub fn unit() -> Value {
        Value::Record("".into(), Vec::new())
    }

    pub fn reference(self) -> Value {
        if matches!(self, Value::Ref(_)) { self } else { Value::Ref(Box::new(self)) }
    }

    /// `None` unless it is a struct, a tuple or an enum.
    pub fn nominal(&self) -> Option<Nominal> {
        match self {
            Value::Record(nominal, _) => Some(*nominal),
            Value::Stored(_, Layout::Enum(ty)) => Some(ty.nominal),
            Value::Enum(enumeration) => Some(enumeration.ty.nominal),
            Value::Choice(choice) => choice.options[0].nominal(),
            _ => None,
        }
    }

    pub fn field(&self, name: &str) -> Option<&Value> {
        let Value::Record(_, fields) = self else { return None };
        fields.iter().find(|(own, _)| **own == *name).map(|(_, value)| value)
    }

    /// The numbers that say where a place is, as opposed to what it holds. A reference is a copy of them.
    pub fn coordinates(&mut self) -> Vec<&mut Atom> {
        match self {
            Value::Stored(address, _) => address.atoms().collect(),
            Value::Record(_, fields) => fields.iter_mut().flat_map(|(_, field)| field.coordinates()).collect(),
            Value::Enum(enumeration) => {
                let variants = enumeration.variants.iter_mut().flatten();
                [&mut enumeration.tag].into_iter().chain(variants).flat_map(Value::coordinates).collect()
            }
            Value::Sequence(sequence) => sequence.coordinates(),
            Value::Choice(choice) => {
                [&mut choice.which].into_iter().chain(choice.options.iter_mut().flat_map(Value::coordinates)).collect()
            }
            Value::Scalar(_) | Value::Ref(_) | Value::Closure(_) | Value::Text(_) | Value::Held(_) => Vec::new(),
        }
    }
}
