//! Reads and writes values in arrays, where they are laid out as rustc lays them out.

use super::captures::TABLE;
use super::value::{Address, Atom, Enum, Offset, Sequence, Store, Value};
use super::{Elaborator, Flow};
use crate::ir::{AtomicAction, Element, ExprKind, Field, Place};
use crate::layout::{Enumeration, Layout};
use crate::{Bits, Type};
use std::sync::Arc;

/// No enum's tag is wider than this, and it is aligned to its size.
const WIDEST_TAG: usize = 16;

/// The place of a value that has no pointers in it.
pub(super) fn stored(address: Address, layout: &Layout) -> Value {
    match layout {
        Layout::Record(record) => {
            let fields = record
                .members
                .iter()
                .map(|member| (member.name.as_str().into(), stored(address.plus(member.offset), &member.layout)));
            Value::Record(record.nominal, fields.collect())
        }
        Layout::Array(element, len) => Sequence::array(Store::Inside(address, (**element).clone()), *len, false).into(),
        Layout::Enum(_) => Value::Stored(
            Box::new(Address { inside: address.inside.or(Some(Offset::ZERO)), ..address }),
            layout.clone(),
        ),
        _ => Value::Stored(Box::new(address), layout.clone()),
    }
}

/// A constant, from its bytes.
pub(super) fn decoded(bytes: &[u8], layout: &Layout) -> Value {
    let number = |offset: usize, ty: Type| {
        bytes[offset..][..ty.bytes()].iter().rfold(0, |bits, byte| bits << 8 | Bits::from(*byte))
    };
    match layout {
        Layout::Scalar(ty) => Atom::Constant(*ty, number(0, *ty)).into(),
        Layout::Record(record) => {
            let fields = record
                .members
                .iter()
                .map(|member| (member.name.as_str().into(), decoded(&bytes[member.offset..], &member.layout)));
            Value::Record(record.nominal, fields.collect())
        }
        Layout::Array(element, len) => {
            Sequence::array(Store::Bytes(bytes[..layout.bytes()].into(), (**element).clone()), *len, true).into()
        }
        Layout::Enum(ty) => {
            let variant = ty.key.map_or(0, |(offset, key)| ty.variant_with(number(offset, key)));
            let fields = ty.variants[variant].fields.as_ref().map_or_else(Value::unit, |fields| decoded(bytes, fields));
            Enum::of(ty.clone(), variant, fields)
        }
        Layout::Pointer(_) | Layout::Buffer(_) => unreachable!("a constant is a `Value`"),
    }
}

impl Enum {
    pub fn of(ty: Arc<Enumeration>, variant: usize, fields: Value) -> Value {
        let mut variants = vec![None; ty.variants.len()];
        variants[variant] = Some(fields);
        Value::Enum(Box::new(Enum { ty, tag: Atom::tag(variant).into(), variants }))
    }
}

impl Elaborator {
    fn element(&mut self, address: &Address) -> Element {
        let offsets = [address.part, address.inside.unwrap_or(Offset::ZERO)];
        let offsets = offsets.map(|offset| self.operate("wrapping_add", &[offset.varying, Atom::size(offset.fixed)]));
        let field = self.kernel[address.array].scalar.is_none().then(|| {
            let [part, inside] = offsets.map(|offset| self.read(offset));
            Field { part, inside }
        });
        Element {
            array: address.array,
            row: address.row.map(|row| self.read(row)),
            index: self.read(address.index),
            field,
        }
    }

    pub(super) fn load_primitive(&mut self, address: &Address, ty: Type) -> Atom {
        // In a variant that the enum is not, a `bool` may hold any byte.
        if ty == Type::Bool && address.inside.is_some() {
            let byte = self.load_primitive(address, Type::U8);
            return self.operate("ne", &[byte, Atom::Constant(Type::U8, 0)]);
        }
        let element = self.element(address);
        self.temporary(ExprKind::Read(Place::Element(element)), ty)
    }

    fn written_element(&mut self, address: &Address) -> Flow<Element> {
        if self.read_only.contains(&address.array) {
            let Some(list) = self.kernel[address.array].name.strip_suffix(TABLE) else {
                return self.refuse_changed_copy();
            };
            let problem = format!("the elements of `{list}` hold arrays, and a kernel can change only those");
            return self.refuse(problem, "keep the numbers that change in an array of their own");
        }
        self.kernel.arrays[address.array.0].written = true;
        Ok(self.element(address))
    }

    pub(super) fn store_primitive(&mut self, address: &Address, value: Atom) -> Flow<()> {
        let (element, value) = (self.written_element(address)?, self.read(value));
        self.emit(ExprKind::Assign { place: Place::Element(element), value });
        Ok(())
    }

    /// Gives the old value.
    pub(super) fn atomically(&mut self, address: &Address, ty: Type, action: AtomicAction) -> Flow<Atom> {
        if ty.bytes() > size_of::<u64>() {
            return self.refuse(
                format!("a GPU cannot update a `{ty}` atomically"),
                "use a narrower type, or a `reduction` into a variable",
            );
        }
        let element = match action {
            AtomicAction::Read => self.element(address),
            _ => self.written_element(address)?,
        };
        Ok(self.temporary(ExprKind::Atomic(element, action), ty))
    }

    /// Reads which variant is there now, and gives the places of each one's fields.
    pub(super) fn open_enum(&mut self, address: &Address, ty: &Arc<Enumeration>) -> Flow<Enum> {
        let mut tag = Atom::tag(ty.variant_with(Bits::MAX));
        if let Some((offset, key_type)) = ty.key {
            let (key, otherwise) = (self.load_primitive(&address.plus(offset), key_type), tag);
            for (at, variant) in ty.variants.iter().enumerate().filter(|(at, _)| Atom::tag(*at) != otherwise) {
                let matches = self.operate("eq", &[key, Atom::Constant(key_type, variant.key.unwrap_or(0))]);
                tag = self.select(matches, Atom::tag(at), tag);
            }
        }
        let variants = ty.variants.iter().map(|variant| variant.fields.as_ref().map(|fields| stored(*address, fields)));
        Ok(Enum { ty: ty.clone(), tag: tag.into(), variants: variants.collect() })
    }

    /// Of two integers, without a branch.
    pub(super) fn select(&mut self, condition: Atom, then: Atom, otherwise: Atom) -> Atom {
        let factor = self.cast(condition, self.type_of(then));
        let difference = self.operate("wrapping_sub", &[then, otherwise]);
        let step = self.operate("wrapping_mul", &[factor, difference]);
        self.operate("wrapping_add", &[otherwise, step])
    }

    pub(super) fn store_enum(&mut self, address: &Address, ty: &Enumeration, value: &Enum) -> Flow<()> {
        let tag = self.atom(&value.tag)?;
        for (at, (variant, fields)) in ty.variants.iter().zip(&value.variants).enumerate() {
            let (Some(layout), Some(fields)) = (&variant.fields, fields) else { continue };
            let is_this = self.operate("eq", &[tag, Atom::tag(at)]);
            self.when(is_this, |elaborator| {
                elaborator.store(&stored(*address, layout), fields)?;
                let (Some((offset, key_type)), Some(key)) = (ty.key, variant.key) else { return Ok(()) };
                elaborator.store_primitive(&address.plus(offset), Atom::Constant(key_type, key))?;
                // The key may be only the low bytes of a wider tag. Whatever else no field covers is padding.
                let is_spare = |byte: &usize| layout.members().iter().all(|member| !member.bytes().contains(byte));
                let rest = offset + key_type.bytes()..ty.bytes.min((offset + 1).next_multiple_of(WIDEST_TAG));
                rest.take_while(is_spare)
                    .try_for_each(|byte| elaborator.store_primitive(&address.plus(byte), Atom::Constant(Type::U8, 0)))
            })?;
        }
        Ok(())
    }
}
