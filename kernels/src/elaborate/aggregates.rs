//! Copies, stores and compares values of any type, primitive by primitive.

use super::memory::decoded;
use super::value::{Atom, Enum, Fields, Holder, Sequence, Value};
use super::{Elaborator, Flow};
use crate::layout::{Enumeration, Layout, Member};
use std::sync::Arc;

impl Elaborator {
    /// What a reference points to now. Anything else is left as it is.
    pub(super) fn deref(&mut self, value: &Value) -> Flow<Value> {
        Ok(match value {
            Value::Unset(holder) => {
                let place = holder.0.place.borrow().clone();
                return place.map_or(Err(super::Stop::Diverged), |place| self.deref(&place));
            }
            Value::Ref(target) => {
                let mut target = (**target).clone();
                target.coordinates().into_iter().for_each(|atom| *atom = self.snapshot(*atom));
                match target {
                    Value::Choice(choice) => self.distribute(choice.which, choice.options)?,
                    other => other,
                }
            }
            other => other.clone(),
        })
    }

    /// The number that a value is, holds or points to.
    pub(super) fn atom(&mut self, value: &Value) -> Flow<Atom> {
        match self.deref(value)? {
            Value::Scalar(atom) => Ok(self.snapshot(atom)),
            Value::Stored(address, Layout::Scalar(ty)) => Ok(self.load_primitive(&address, ty)),
            Value::Choice(choice) => self
                .with_chosen(&choice, |elaborator, option| elaborator.atom(option).map(Value::from))
                .and_then(|number| self.atom(&number)),
            _ => self.refuse("this is not a number", "mark the `impl` of an operator with `#[accrt::routine]`"),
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
            Value::Record(name, fields) => Value::Record(name.clone(), self.map_fields(fields, Self::load)?),
            Value::Sequence(sequence) if sequence.sized => self.copy_sequence(sequence)?.into(),
            Value::Sequence(_) | Value::Ref(_) => self.deref(place)?.reference(),
            Value::Unset(holder) => {
                let place = holder.0.place.borrow().clone();
                return place.map_or(Err(super::Stop::Diverged), |place| self.load(&place));
            }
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
            Value::Record(name, fields) => Value::Record(
                name.clone(),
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
            (Value::Unset(holder), _) => self.deliver(&holder.0, value),
            (Value::Ref(old), Value::Ref(new)) => self.repoint(old, new),
            (Value::Choice(choice), _) => self
                .with_chosen(choice, |elaborator, option| elaborator.store(option, value).map(|()| Value::unit()))
                .map(drop),
            (Value::Scalar(Atom::Cell(variable)), _) => self.atom(value).map(|atom| self.assign(*variable, atom)),
            (Value::Scalar(Atom::Fixed(variable)), _) => self.refuse_shared_write(&self.kernel[*variable].name),
            (Value::Stored(address, Layout::Scalar(_)), _) => {
                let atom = self.atom(value)?;
                self.store_primitive(address, atom)
            }
            (Value::Stored(address, Layout::Enum(ty)), Value::Enum(value)) => self.store_enum(address, ty, value),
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
                    // The prelude has no types, so a `None` that it makes on every path has no room for a value.
                    (None, Some(_)) => self.refuse(
                        "this `Option` starts as a method's result that is always `None`, so it cannot become `Some`",
                        "start it as `None`, and assign the method's result to it",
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

    fn refuse_mixture<T>(&self) -> Flow<T> {
        let problem = "which closure, iterator or reference this is would be decided only as the loop runs";
        self.refuse(problem, "choose between their results")
    }

    pub(super) fn holder(&mut self) -> Holder {
        Holder { marker: self.marker(), place: Default::default() }
    }

    pub(super) fn deliver(&mut self, holder: &Holder, value: &Value) -> Flow<()> {
        let known = holder.place.take();
        let place = self.at_marker(holder.marker, |elaborator| elaborator.widened(known, value))?;
        holder.place.replace(Some(place.clone()));
        self.store(&place, value)
    }

    /// `place`, with variables for the variants that `value` brings for the first time.
    fn widened(&mut self, place: Option<Value>, value: &Value) -> Flow<Value> {
        let Some(mut place) = place else { return self.allocate(value, false) };
        match (&mut place, value) {
            (Value::Enum(place), Value::Enum(value)) => {
                for (own, fields) in place.variants.iter_mut().zip(&value.variants) {
                    if let Some(fields) = fields {
                        *own = Some(self.widened(own.take(), fields)?);
                    }
                }
            }
            (Value::Ref(target), Value::Ref(new)) => self.admit(target, new),
            (Value::Record(_, places), _) => {
                for (name, own) in places {
                    if let Some(field) = value.field(name) {
                        *own = self.widened(Some(own.clone()), field)?;
                    }
                }
            }
            _ => {}
        }
        Ok(place)
    }

    /// `==`. In a pattern it is always by variant and fields; the operator may be the user's own.
    pub(super) fn equal(&mut self, left: &Value, right: &Value, in_pattern: bool) -> Flow<Atom> {
        let (left, right) = (self.deref(left)?, self.deref(right)?);
        let unknown = |elaborator: &Self, name: &str| {
            elaborator.refuse(format!("`==` on `{name}` is not supported"), "compare its fields, or use `matches!`")
        };
        if let (Some(left), Some(right)) = (self.enumeration(&left)?, self.enumeration(&right)?) {
            let has_fields =
                |variant: &Option<Value>| matches!(variant, Some(Value::Record(_, fields)) if !fields.is_empty());
            let compares_fields =
                left.variants.iter().zip(&right.variants).any(|(own, other)| has_fields(own) && has_fields(other));
            if !in_pattern && (!left.ty.compares_plainly || (compares_fields && left.ty.name != "Option")) {
                return unknown(self, left.ty.name);
            }
            let tags = [self.atom(&left.tag)?, self.atom(&right.tag)?];
            let mut equal = self.operate("eq", &tags);
            for (at, pair) in left.variants.iter().zip(&right.variants).enumerate() {
                if let (Some(Value::Record(_, left)), Some(right)) = pair
                    && !left.is_empty()
                {
                    equal = self.short_circuit(equal, true, |elaborator| {
                        let is_other = elaborator.operate("ne", &[tags[0], Atom::tag(at)]);
                        elaborator.short_circuit(is_other, false, |elaborator| {
                            elaborator.equal_fields(left, right, in_pattern)
                        })
                    })?;
                }
            }
            return Ok(equal);
        }
        match (&left, &right) {
            (Value::Record(name, _), _) if !in_pattern && !name.is_empty() => unknown(self, name),
            (Value::Record(_, fields), _) => self.equal_fields(fields, &right, in_pattern),
            (Value::Sequence(left), Value::Sequence(right)) => self.equal_sequences(left, right, in_pattern),
            _ => {
                let operands = [self.atom(&left)?, self.atom(&right)?];
                Ok(self.operate("eq", &operands))
            }
        }
    }

    fn equal_fields(&mut self, left: &Fields, right: &Value, in_pattern: bool) -> Flow<Atom> {
        left.iter().try_fold(Atom::truth(true), |equal, (name, own)| match right.field(name) {
            Some(other) => self.short_circuit(equal, true, |elaborator| elaborator.equal(own, other, in_pattern)),
            None => self.unsupported("this comparison"),
        })
    }

    fn equal_sequences(&mut self, left: &Sequence, right: &Sequence, in_pattern: bool) -> Flow<Atom> {
        let same_len = self.operate("eq", &[left.len, right.len]);
        let equal = Value::Scalar(self.cell(same_len));
        self.when(same_len, |elaborator| {
            elaborator.for_each_pair(left, right, |elaborator, left, right| {
                let operands = [elaborator.equal(left, right, in_pattern)?, elaborator.atom(&equal)?];
                let both = elaborator.operate("bit_and", &operands);
                elaborator.store(&equal, &both.into())
            })
        })?;
        self.atom(&equal)
    }

    /// A layout with the right parts, though not at rustc's offsets. `None` if there is a reference or closure in it.
    pub(super) fn layout_of(&self, value: &Value) -> Option<Layout> {
        Some(match value {
            Value::Scalar(atom) => Layout::Scalar(self.type_of(*atom)),
            Value::Stored(_, layout) => layout.clone(),
            Value::Choice(choice) => self.layout_of(&choice.options[0])?,
            Value::Record(name, fields) => {
                let member = |(name, field): &(std::rc::Rc<str>, _)| {
                    Some(Member { name: name.to_string(), offset: 0, layout: self.layout_of(field)? })
                };
                Layout::record(
                    if name.is_empty() { "" } else { "a struct" },
                    0,
                    fields.iter().map(member).collect::<Option<_>>()?,
                )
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
            record.name.into(),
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
