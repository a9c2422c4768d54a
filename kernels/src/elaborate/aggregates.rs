//! Copies and stores values of any type, primitive by primitive.

use super::memory::decoded;
use super::places::DERIVE_FOR_FIELDS;
use super::value::{Atom, Enum, Fields, Sequence, Value};
use super::{Elaborator, Flow};
use crate::layout::{Enumeration, Layout, Member, Nominal};
use std::sync::Arc;

impl Elaborator {
    /// What a reference points to now. Anything else is left as it is.
    pub(super) fn deref(&mut self, value: &Value) -> Flow<Value> {
        let target = match value {
            Value::Ref(target) => match self.target_now(target) {
                Value::Choice(choice) => self.distribute(choice.which, choice.options)?,
                other => other,
            },
            other => other.clone(),
        };
        match target.nominal().filter(|nominal| nominal.derefs) {
            Some(nominal) => self.refuse(
                format!("a kernel cannot follow the `Deref` of `{}`", nominal.name),
                "give it a routine or an `Index` instead, or bind its target before the loop",
            ),
            None => Ok(target),
        }
    }

    fn target_now(&mut self, target: &Value) -> Value {
        let mut target = target.clone();
        target.coordinates().into_iter().for_each(|atom| *atom = self.snapshot(*atom));
        target
    }

    /// The number that a value is, holds or points to.
    pub(super) fn atom(&mut self, value: &Value) -> Flow<Atom> {
        match self.deref(value)? {
            Value::Scalar(atom) => Ok(self.snapshot(atom)),
            Value::Stored(address, Layout::Scalar(ty)) => Ok(self.load_primitive(&address, ty)),
            Value::Choice(choice) => self
                .with_chosen(&choice, |elaborator, option| elaborator.atom(option).map(Value::from))
                .and_then(|number| self.atom(&number)),
            _ => self.refuse(
                "this is not a number",
                "mark the `impl` of an operator with `#[accrt::routine]`, and use `fold` for a sum",
            ),
        }
    }

    fn map_fields(&mut self, fields: &Fields, mut map: impl FnMut(&mut Self, &Value) -> Flow<Value>) -> Flow<Fields> {
        fields.iter().map(|(name, field)| Ok((name.clone(), map(self, field)?))).collect()
    }

    /// A copy that later stores leave alone.
    pub(super) fn load(&mut self, place: &Value) -> Flow<Value> {
        Ok(match place {
            Value::Scalar(_) | Value::Stored(_, Layout::Scalar(_)) => self.atom(place)?.into(),
            Value::Choice(choice) => self.with_chosen(choice, Self::load)?,
            Value::Stored(..) | Value::Enum(_) => {
                let Enum { ty, tag, variants } = self.enumeration(place)?.expect("it is one");
                let tag = self.load(&tag)?;
                let variants =
                    variants.iter().map(|variant| variant.as_ref().map(|fields| self.load(fields)).transpose());
                Value::Enum(Box::new(Enum { ty, tag, variants: variants.collect::<Flow<_>>()? }))
            }
            Value::Record(nominal, fields) => Value::Record(*nominal, self.map_fields(fields, Self::load)?),
            Value::Sequence(sequence) if sequence.sized => self.copy_sequence(sequence)?.into(),
            Value::Sequence(_) => place.clone().reference(),
            Value::Ref(target) => self.target_now(target).reference(),
            Value::Held(holder) => return self.held(&holder.0).and_then(|place| self.load(&place)),
            Value::Closure(_) | Value::Text(_) => place.clone(),
        })
    }

    pub(super) fn enumeration(&mut self, place: &Value) -> Flow<Option<Enum>> {
        match place {
            Value::Enum(enumeration) => Ok(Some((**enumeration).clone())),
            Value::Stored(address, Layout::Enum(ty)) => self.open_enum(address, ty).map(Some),
            Value::Choice(choice) => self.open_chosen(choice),
            _ => Ok(None),
        }
    }

    /// New variables that can hold values like this one. They start as it does if `filled`, and else as zeros.
    pub(super) fn allocate(&mut self, like: &Value, filled: bool) -> Flow<Value> {
        Ok(match like {
            Value::Scalar(atom) => self.cell_like(*atom, filled).into(),
            Value::Record(nominal, fields) => Value::Record(
                *nominal,
                self.map_fields(fields, |elaborator, field| elaborator.allocate(field, filled))?,
            ),
            Value::Enum(enumeration) => {
                let Enum { ty, tag, variants } = &**enumeration;
                let mut own = Enum { ty: ty.clone(), tag: self.allocate(tag, filled)?, variants: Vec::new() };
                for (fields, variant) in variants.iter().zip(&ty.variants) {
                    own.variants.push(match (fields, &variant.fields) {
                        (Some(fields), _) => Some(self.allocate(fields, filled)?),
                        (None, Some(layout)) => Some(self.allocate(&zeros(layout), false)?),
                        (None, None) => None,
                    });
                }
                Value::Enum(Box::new(own))
            }
            Value::Sequence(sequence) => {
                let own = self.private_like(sequence)?.into();
                let blank = self.layout_of(like).filter(|_| !filled).map(|layout| zeros(&layout));
                self.store(&own, blank.as_ref().unwrap_or(like))?;
                own
            }
            Value::Ref(target) => self.pointer_like(target, filled).reference(),
            other => other.clone(),
        })
    }

    /// `value` has been loaded.
    pub(super) fn store(&mut self, place: &Value, value: &Value) -> Flow<()> {
        match (place, value) {
            (Value::Held(holder), _) => self.deliver(&holder.0, value),
            (Value::Ref(old), Value::Ref(new)) => self.repoint(old, new),
            (Value::Choice(choice), _) => self
                .with_chosen(choice, |elaborator, option| elaborator.store(option, value).map(|()| Value::unit()))
                .map(drop),
            (Value::Scalar(Atom::Cell(variable)), _) => self.atom(value).map(|atom| self.assign(*variable, atom)),
            (Value::Scalar(Atom::Fixed(variable)), _) if self.kernel.scalars.contains(variable) => {
                let mend = "use `reduction`, `private` or `atomic`, or give each iteration an element of an array";
                self.refuse(format!("every iteration updates `{}`", self.kernel[*variable].name), mend)
            }
            (Value::Scalar(_), _) => self.refuse_changed_copy(),
            (Value::Stored(address, Layout::Scalar(_)), _) => {
                let atom = self.atom(value)?;
                self.store_primitive(address, atom)
            }
            (Value::Stored(address, Layout::Enum(ty)), Value::Enum(value)) => self.store_enum(address, ty, value),
            (Value::Record(nominal, places), _)
                if nominal.is_partial && (places.is_empty() || !place.clone().coordinates().is_empty()) =>
            {
                self.refuse_partial(*nominal)
            }
            (Value::Record(_, places), Value::Record(_, fields)) if places.len() == fields.len() => {
                places.iter().try_for_each(|(name, place)| match value.field(name) {
                    Some(field) => self.store(place, field),
                    None => self.refuse_mixture(),
                })
            }
            (Value::Enum(place), Value::Enum(value)) => {
                self.store(&place.tag, &value.tag)?;
                place.variants.iter().zip(&value.variants).try_for_each(|pair| match pair {
                    (_, None) => Ok(()),
                    (Some(place), Some(fields)) => self.store(place, fields),
                    // A `None` whose type has no layout has no room for a value, and only a whole variable widens.
                    (None, Some(_)) => self.refuse(
                        "this `Option` has only ever been `None`, and cannot become `Some` through a field or a reference",
                        "assign to the whole variable",
                    ),
                })
            }
            (Value::Sequence(place), Value::Sequence(value)) => {
                self.for_each_pair(place, value, |elaborator, place, value| {
                    let value = elaborator.load(value)?;
                    elaborator.store(place, &value)
                })
            }
            (Value::Closure(old), Value::Closure(new)) if old == new => Ok(()),
            _ => self.refuse_mixture(),
        }
    }

    pub(super) fn refuse_partial<T>(&self, nominal: Nominal) -> Flow<T> {
        let problem =
            format!("a kernel cannot copy or compare a whole `{}`, as it cannot use each field", nominal.name);
        self.refuse(problem, DERIVE_FOR_FIELDS)
    }

    pub(super) fn refuse_changed_copy<T>(&self) -> Flow<T> {
        let problem = "this changes a temporary, or what a `move` closure has captured";
        self.refuse(problem, "keep it in a `mut` variable, and borrow that")
    }

    /// The devices that run the Rust format all of a value, so all of it must be in the footprints.
    pub(super) fn read_all_of(&mut self, value: &Value) -> Flow<()> {
        match self.deref(value)? {
            Value::Record(_, fields) => fields.iter().try_for_each(|(_, field)| self.read_all_of(field)),
            Value::Enum(enumeration) => {
                enumeration.variants.iter().flatten().try_for_each(|fields| self.read_all_of(fields))
            }
            Value::Sequence(sequence) => {
                self.for_each_pair(&sequence, &sequence, |elaborator, element, _| elaborator.read_all_of(element))
            }
            other => self.load(&other).map(drop),
        }
    }

    fn refuse_mixture<T>(&self) -> Flow<T> {
        let problem = "which closure, iterator or reference this is would be decided only as the loop runs";
        self.refuse(problem, "choose between their results")
    }

    /// A layout with the right parts, though not at rustc's offsets. `None` if there is a reference or closure in it.
    pub(super) fn layout_of(&self, value: &Value) -> Option<Layout> {
        Some(match value {
            Value::Scalar(atom) => Layout::Scalar(self.type_of(*atom)),
            Value::Stored(_, layout) => layout.clone(),
            Value::Choice(choice) => self.layout_of(&choice.options[0])?,
            Value::Record(nominal, fields) => {
                let member = |(name, field): &(std::rc::Rc<str>, _)| {
                    Some(Member { name: name.to_string(), offset: 0, layout: self.layout_of(field)? })
                };
                Layout::record(*nominal, 0, fields.iter().map(member).collect::<Option<_>>()?)
            }
            Value::Enum(enumeration) => {
                let mut ty = Enumeration::clone(&enumeration.ty);
                for (variant, fields) in ty.variants.iter_mut().zip(&enumeration.variants) {
                    variant.fields = Some(variant.fields.take().or_else(|| self.layout_of(fields.as_ref()?))?);
                }
                Layout::Enum(Arc::new(ty))
            }
            Value::Sequence(sequence) if sequence.sized => {
                Layout::Array(Arc::new(self.element_layout(sequence)?), sequence.len.known()? as usize)
            }
            _ => return None,
        })
    }
}

pub(super) fn zeros(layout: &Layout) -> Value {
    match layout {
        Layout::Record(record) => Value::Record(
            record.nominal,
            record.members.iter().map(|member| (member.name.as_str().into(), zeros(&member.layout))).collect(),
        ),
        Layout::Array(element, len) => Sequence::array(super::value::Store::Repeat(zeros(element)), *len, true).into(),
        Layout::Enum(ty) => {
            let variants = ty.variants.iter().map(|variant| variant.fields.as_ref().map(zeros)).collect();
            Value::Enum(Box::new(Enum { ty: ty.clone(), tag: Atom::tag(0).into(), variants }))
        }
        scalar => decoded(&[0; 16], scalar),
    }
}
