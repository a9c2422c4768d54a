//! Finds the elements of arrays and slices, wherever they are kept.

use super::aggregates::zeros;
use super::memory::{decoded, stored};
use super::value::{Address, Atom, Columns, Enum, Items, Sequence, Shared, Store, Value};
use super::{Elaborator, Flow};
use crate::Type;
use crate::ir::{ExprKind, Storage};
use crate::layout::{Layout, MAX_RANK};
use std::rc::Rc;

/// A copy of an array with more primitives than this is made by a loop.
const MOST_COPIED_SINGLY: usize = 16;

/// For all of an iteration's large arrays: half of the local memory that CUDA gives a thread.
const MOST_PRIVATE_BYTES: usize = 256 << 10;
/// Smaller arrays mostly live in registers, or share their memory.
const LARGE_PRIVATE_BYTES: usize = 2 << 10;

const OUT_OF_BOUNDS: &str = "index out of bounds: the len is {2} but the index is {1}";
const OUT_OF_BOUNDS_ON_AXIS: [&str; MAX_RANK] = [
    "index out of bounds: the len is {2} but the index is {1} on axis 0",
    "index out of bounds: the len is {2} but the index is {1} on axis 1",
    "index out of bounds: the len is {2} but the index is {1} on axis 2",
    "index out of bounds: the len is {2} but the index is {1} on axis 3",
];

impl Elaborator {
    pub(super) fn sequence(&mut self, value: &Value) -> Flow<Sequence> {
        match self.deref(value)? {
            Value::Sequence(sequence) => Ok(*sequence),
            _ => self.refuse("this is not an array", "mark its `impl` of `Index` with `#[accrt::routine]`"),
        }
    }

    pub(super) fn items(&mut self, values: Vec<Value>) -> Sequence {
        let (len, marker) = (values.len(), self.marker());
        Sequence::array(Store::Items(Shared::new(Items { values, marker, copy: Default::default() })), len, true)
    }

    /// `sequence[subscript]`, for a number or for an array or tuple of them.
    pub(super) fn index(&mut self, sequence: &Sequence, subscript: &Value) -> Flow<Value> {
        let mut subscripts = Vec::new();
        match subscript {
            Value::Sequence(several) => {
                for axis in 0..sequence.extents.len() {
                    let subscript = self.element_at(several, Atom::size(axis))?;
                    subscripts.push(self.atom(&subscript)?);
                }
            }
            Value::Record(_, fields) => {
                subscripts = fields.iter().map(|(_, subscript)| self.atom(subscript)).collect::<Flow<_>>()?;
            }
            one => subscripts.push(self.atom(one)?),
        }
        let mut flat = Atom::size(0);
        if let [only] = subscripts[..] {
            flat = self.below(only, sequence.len, false, OUT_OF_BOUNDS);
        } else {
            for ((subscript, extent), wording) in
                subscripts.into_iter().zip(&sequence.extents).zip(OUT_OF_BOUNDS_ON_AXIS)
            {
                let outer = if flat == Atom::size(0) { flat } else { self.operate("wrapping_mul", &[flat, *extent]) };
                let checked = self.below(subscript, *extent, false, wording);
                flat = self.operate("wrapping_add", &[outer, checked]);
            }
        }
        self.element_at(sequence, flat)
    }

    /// `at` is known to be in range.
    pub(super) fn element_at(&mut self, sequence: &Sequence, at: Atom) -> Flow<Value> {
        let index = self.operate("wrapping_add", &[sequence.start, at]);
        let known = index.known().map(|known| known as usize);
        Ok(match &sequence.store {
            Store::Repeat(value) => value.clone(),
            Store::Items(items) => match known.and_then(|known| items.0.values.get(known)) {
                Some(value) => value.clone(),
                // No array can hold references.
                None if items.0.values.iter().all(|value| self.layout_of(value).is_none())
                    && !items.0.values.is_empty() =>
                {
                    self.distribute_part(index, items.0.values.clone())?
                }
                None => {
                    let copy = self.indexable(&items.0)?;
                    self.element_at(&copy, index)?
                }
            },
            Store::Bytes(bytes, element) => {
                match known.and_then(|known| bytes.get(known * element.bytes()..(known + 1) * element.bytes())) {
                    Some(bytes) => decoded(bytes, element),
                    None => {
                        let key = (bytes.to_vec(), element.bytes(), element.scalar().map(|ty| ty.to_string()));
                        let known = self.constant_arrays.get(&key).copied();
                        let array =
                            known.unwrap_or_else(|| self.array("constant", Storage::Constant(bytes.to_vec()), element));
                        self.constant_arrays.insert(key, array);
                        stored(Address::of(array, None, index), element)
                    }
                }
            }
            Store::Elements { array, row, element } => stored(Address::of(*array, *row, index), element),
            Store::Inside(address, element) => {
                let mut address = address.plus(known.unwrap_or(0) * element.bytes());
                if known.is_none() {
                    let bytes = self.operate("wrapping_mul", &[index, Atom::size(element.bytes())]);
                    address.offset().varying = self.operate("wrapping_add", &[address.offset().varying, bytes]);
                }
                stored(address, element)
            }
            Store::Private(columns, element) => self.private_element(columns, element, index),
            Store::List(element) => self.list_element(element, index)?,
            Store::Choice(choice) => {
                let elements =
                    choice.options.iter().map(|option| self.element_at(option, index)).collect::<Flow<_>>()?;
                self.distribute_part(choice.which, elements)?
            }
        })
    }

    fn indexable(&mut self, items: &Items) -> Flow<Sequence> {
        if let Some(copy) = items.copy.get() {
            return Ok(copy.clone());
        }
        let first_new = self.kernel.arrays.len();
        let copy = self.at_marker(items.marker, |elaborator| {
            let like = items.values.iter().find_map(|value| elaborator.layout_of(value));
            let copy = elaborator
                .private(like.or(items.values.is_empty().then_some(Layout::Scalar(Type::U8))), items.values.len())?;
            for (at, value) in items.values.iter().enumerate() {
                let (place, value) = (elaborator.element_at(&copy, Atom::size(at))?, elaborator.load(value)?);
                elaborator.store(&place, &value)?;
            }
            Ok(copy)
        })?;
        self.freeze_from(first_new);
        Ok(items.copy.get_or_init(|| copy).clone())
    }

    /// A store to a copy that several values share would change them all, or else be lost.
    fn freeze_from(&mut self, first_array: usize) {
        self.read_only.extend((first_array..self.kernel.arrays.len()).map(crate::ir::ArrayId));
    }

    pub(super) fn element_layout(&self, sequence: &Sequence) -> Option<Layout> {
        match &sequence.store {
            Store::Items(items) if items.0.values.is_empty() => Some(Layout::Scalar(Type::U8)),
            Store::Items(items) => items.0.values.iter().find_map(|value| self.layout_of(value)),
            Store::Repeat(value) => self.layout_of(value),
            Store::Bytes(_, element) | Store::Elements { element, .. } => Some(element.clone()),
            Store::Inside(_, element) | Store::Private(_, element) => Some(element.clone()),
            Store::List(_) => None,
            Store::Choice(choice) => self.element_layout(&choice.options[0]),
        }
    }

    /// A new array of this iteration's own, with nothing in it yet.
    pub(super) fn private_like(&mut self, sequence: &Sequence) -> Flow<Sequence> {
        self.private(self.element_layout(sequence), sequence.len.known().unwrap_or(0) as usize)
    }

    fn private(&mut self, element: Option<Layout>, len: usize) -> Flow<Sequence> {
        let Some(element) = element.filter(|element| element.primitives().is_some()) else {
            return self.unsupported("changing an array of references");
        };
        let bytes = element.bytes().saturating_mul(len);
        self.private_bytes = self.private_bytes.saturating_add(if bytes > LARGE_PRIVATE_BYTES { bytes } else { 0 });
        if self.private_bytes > MOST_PRIVATE_BYTES {
            let problem =
                format!("an iteration's own arrays may take {MOST_PRIVATE_BYTES} bytes, not {}", self.private_bytes);
            return self.refuse(problem, "give each iteration a slab of an array from outside the loop");
        }
        let columns = Rc::new(self.columns(&element, len));
        let blank = element.has_enum().then(|| zeros(&element));
        let sequence = Sequence::array(Store::Private(columns, element), len, false);
        // Copying an enum reads the fields of all its variants.
        if let Some(blank) = blank {
            self.store(&sequence.clone().into(), &Sequence::array(Store::Repeat(blank), len, true).into())?;
        }
        Ok(sequence)
    }

    fn columns(&mut self, layout: &Layout, len: usize) -> Columns {
        match layout {
            Layout::Record(record) => {
                Columns::Parts(record.members.iter().map(|member| self.columns(&member.layout, len)).collect())
            }
            Layout::Enum(ty) => {
                let parts = [&Layout::Scalar(Type::U32)]
                    .into_iter()
                    .chain(ty.variants.iter().flat_map(|variant| &variant.fields));
                Columns::Parts(parts.map(|part| self.columns(part, len)).collect())
            }
            Layout::Array(element, inner) => Columns::Array(Rc::new(self.columns(element, len * inner))),
            scalar => {
                // C++ has no empty arrays.
                let array = self.array("", Storage::Private { len: len.max(1) }, scalar);
                self.emit(ExprKind::Declare(array));
                Columns::Scalar(array)
            }
        }
    }

    fn private_element(&mut self, columns: &Columns, layout: &Layout, index: Atom) -> Value {
        match (columns, layout) {
            (Columns::Scalar(array), _) => stored(Address::of(*array, None, index), layout),
            (Columns::Array(inner), Layout::Array(element, len)) => {
                let start = self.operate("wrapping_mul", &[index, Atom::size(*len)]);
                Sequence { start, ..Sequence::array(Store::Private(inner.clone(), (**element).clone()), *len, false) }
                    .into()
            }
            (Columns::Parts(parts), Layout::Enum(ty)) => {
                let tag = self.private_element(&parts[0], &Layout::Scalar(Type::U32), index);
                let variants = parts[1..].iter().zip(&ty.variants);
                let variants = variants.map(|(part, variant)| {
                    variant.fields.as_ref().map(|fields| self.private_element(part, fields, index))
                });
                Value::Enum(Box::new(Enum { ty: ty.clone(), tag, variants: variants.collect() }))
            }
            (Columns::Parts(parts), Layout::Record(record)) => {
                let fields = parts.iter().zip(&record.members);
                let fields = fields.map(|(part, member)| {
                    (member.name.as_str().into(), self.private_element(part, &member.layout, index))
                });
                Value::Record(record.nominal, fields.collect())
            }
            _ => unreachable!("the columns were made from this layout"),
        }
    }

    pub(super) fn copy_sequence(&mut self, sequence: &Sequence) -> Flow<Sequence> {
        let len = sequence.len.known().unwrap_or(0) as usize;
        let primitives = self.element_layout(sequence).and_then(|element| element.primitives());
        if sequence.frozen {
            Ok(sequence.clone())
        } else if primitives.is_none_or(|primitives| primitives * len <= MOST_COPIED_SINGLY) {
            let load = |at| self.element_at(sequence, Atom::size(at)).and_then(|element| self.load(&element));
            let values = (0..len).map(load).collect::<Flow<_>>()?;
            Ok(self.items(values))
        } else {
            let first_new = self.kernel.arrays.len();
            let copy = self.private_like(sequence)?;
            self.store(&copy.clone().into(), &sequence.clone().into())?;
            self.freeze_from(first_new);
            Ok(Sequence { frozen: true, ..copy })
        }
    }

    /// Visits the elements of two sequences of one length.
    pub(super) fn for_each_pair(
        &mut self,
        left: &Sequence,
        right: &Sequence,
        mut visit: impl FnMut(&mut Self, &Value, &Value) -> Flow<()>,
    ) -> Flow<()> {
        let mut visit_at = |elaborator: &mut Self, at: Atom| {
            let (left, right) = (elaborator.element_at(left, at)?, elaborator.element_at(right, at)?);
            visit(elaborator, &left, &right)
        };
        let has_items = [left, right].iter().any(|sequence| matches!(sequence.store, Store::Items(_)));
        match left.len.known() {
            Some(len) if has_items => (0..len as usize).try_for_each(|at| visit_at(self, Atom::size(at))),
            _ => self.count_to(left.len, visit_at),
        }
    }
}
