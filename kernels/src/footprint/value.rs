//! What tracing knows about a value.

use super::affine::{Affine, Polynomial};
use super::{Integer, Proviso, Relation};
use crate::Type;
use std::rc::Rc;

#[derive(Clone, Default)]
pub(super) enum Value {
    /// A `bool` is one or zero.
    Integer(Integer),
    Holds(Integer, Relation),
    Not(Rc<Value>),
    Both(Rc<Value>, Rc<Value>),
    #[default]
    Unknown,
}

impl<Form: Into<Affine>> From<Form> for Integer {
    fn from(form: Form) -> Integer {
        Integer { form: form.into(), ..Integer::default() }
    }
}

impl From<Option<Integer>> for Value {
    fn from(integer: Option<Integer>) -> Value {
        integer.map(Value::Integer).unwrap_or_default()
    }
}

impl Value {
    pub fn integer(self) -> Option<Integer> {
        match self {
            Value::Integer(integer) => Some(integer),
            _ => None,
        }
    }

    pub fn negated(self) -> Value {
        match self.flag().and_then(|flag| Affine::constant(1).minus(&flag.into())) {
            Some(opposite) => Value::Integer(opposite.into()),
            None => Value::Not(self.into()),
        }
    }

    pub fn and(self, other: Value) -> Value {
        match self.flag().zip(other.flag()).and_then(|(own, other)| Affine::from(own).times(&other.into())) {
            Some(both) => Value::Integer(both.into()),
            None => Value::Both(self.into(), other.into()),
        }
    }

    /// A condition that is the same in every iteration.
    pub fn flag(&self) -> Option<Polynomial> {
        if let Value::Integer(flag) = self { flag.as_uniform() } else { None }
    }
}

impl Integer {
    pub fn combine(&self, other: &Integer, how: impl Fn(&Affine, &Affine) -> Option<Affine>) -> Option<Integer> {
        let mut provisos = self.provisos.clone();
        provisos.extend(other.provisos.iter().filter(|proviso| !self.provisos.contains(proviso)).cloned());
        let mut guards = [self.guards.as_slice(), &other.guards].concat();
        guards.sort_unstable();
        guards.dedup();
        Some(Integer { form: how(&self.form, &other.form)?, provisos, guards })
    }

    pub fn plus(mut self, constant: i128) -> Option<Integer> {
        self.form = self.form.plus(&Affine::constant(constant))?;
        Some(self)
    }

    /// The same value, on condition that it has not wrapped around as a `ty`.
    pub fn unwrapped(mut self, ty: Type) -> Integer {
        self.provisos.push(Proviso { form: self.form.clone(), ty });
        self
    }

    pub fn as_uniform(&self) -> Option<Polynomial> {
        self.form.as_uniform().filter(|_| self.provisos.is_empty()).cloned()
    }

    pub fn forms(&self) -> impl Iterator<Item = &Affine> {
        self.provisos.iter().map(|proviso| &proviso.form).chain([&self.form])
    }
}
