//! Tests values against patterns, and binds the names in them.

use super::environment::Environment;
use super::holders::may_widen;
use super::value::{Atom, Columns, Sequence, Shared, Store, Value};
use super::{Elaborator, Flow};
use crate::syntax::{Passing, Pattern};

/// The part of a place that a sub-pattern is matched against.
struct Part<'a> {
    pattern: &'a Pattern,
    place: Value,
}

impl Elaborator {
    pub(super) fn test(&mut self, pattern: &Pattern, place: &Value, environment: &Environment) -> Flow<Atom> {
        let own = match pattern {
            Pattern::Wild | Pattern::Bind { inner: None, .. } => return Ok(Atom::truth(true)),
            Pattern::Bind { inner: Some(inner), .. } | Pattern::Reference(inner) => {
                return self.test(inner, place, environment);
            }
            Pattern::Or(options) => {
                return options.iter().try_fold(Atom::truth(false), |any, option| {
                    self.short_circuit(any, false, |elaborator| elaborator.test(option, place, environment))
                });
            }
            Pattern::Equals(node) => {
                let own = self.deref(place).and_then(|target| self.load(&target))?;
                let constant = self.operand(node, Some(&own), environment)?;
                return self.equal(&own, &constant, true);
            }
            Pattern::Range { start, end, inclusive } => {
                let value = self.atom(place)?;
                let ends = [(start, "ge"), (end, if *inclusive { "le" } else { "lt" })];
                return ends.into_iter().try_fold(Atom::truth(true), |inside, (end, comparison)| {
                    let Some(end) = end else { return Ok(inside) };
                    let end = self.operand(end, Some(&value.into()), environment).and_then(|end| self.atom(&end))?;
                    self.short_circuit(inside, true, |elaborator| Ok(elaborator.operate(comparison, &[value, end])))
                });
            }
            Pattern::Fields { name, .. } | Pattern::Unit(name) => {
                let target = self.deref(place)?;
                match self.enumeration(&target)? {
                    Some(enumeration) => {
                        let at = self.variant_named(&enumeration.ty, name)?;
                        let tag = self.atom(&enumeration.tag)?;
                        if enumeration.variants[at].is_some() {
                            self.operate("eq", &[tag, Atom::tag(at)])
                        } else {
                            Atom::truth(false)
                        }
                    }
                    None if matches!(pattern, Pattern::Unit(_))
                        && !matches!(&target, Value::Record(_, fields) if fields.is_empty()) =>
                    {
                        let problem = format!("`{name}` looks like a variant, and is a constant");
                        return self.refuse(problem, "name it in capitals, or compare with it in a guard");
                    }
                    None => Atom::truth(true),
                }
            }
            Pattern::Slice { before, rest, after } => {
                let len = self.sequence(place)?.len;
                self.operate(if rest.is_some() { "ge" } else { "eq" }, &[len, Atom::size(before.len() + after.len())])
            }
        };
        self.short_circuit(own, true, |elaborator| {
            elaborator.parts(pattern, place)?.iter().try_fold(Atom::truth(true), |all, part| {
                elaborator
                    .short_circuit(all, true, |elaborator| elaborator.test(part.pattern, &part.place, environment))
            })
        })
    }

    pub(super) fn variant_named(&self, ty: &crate::layout::Enumeration, name: &str) -> Flow<usize> {
        let at = ty.variants.iter().position(|variant| variant.name == name);
        at.map_or_else(
            || {
                self.refuse(
                    format!("`{}` has no variant called `{name}`", ty.nominal.name),
                    "use the variant's own name",
                )
            },
            Ok,
        )
    }

    /// For a pattern that has matched at its top. Behind a reference, the parts are references too.
    fn parts<'a>(&mut self, pattern: &'a Pattern, place: &Value) -> Flow<Vec<Part<'a>>> {
        let target = self.deref(place)?;
        let mut parts = Vec::new();
        match pattern {
            Pattern::Fields { name, fields } => {
                let record = match self.enumeration(&target)? {
                    Some(enumeration) => enumeration.variants[self.variant_named(&enumeration.ty, name)?].clone(),
                    None => Some(target),
                };
                let Some(record @ Value::Record(_, all)) = &record else { return self.unsupported("this pattern") };
                for (name, pattern) in fields {
                    let from_end = name.strip_prefix('-').and_then(|back| all.len().checked_sub(back.parse().ok()?));
                    let Some(field) = from_end.map(|at| &all[at].1).or_else(|| record.field(name)) else {
                        return self.unsupported("this pattern");
                    };
                    parts.push(Part { pattern, place: field.clone() });
                }
            }
            Pattern::Slice { before, rest, after } => {
                let sequence = self.sequence(&target)?;
                for (at, pattern) in before.iter().enumerate() {
                    parts.push(Part { pattern, place: self.element_at(&sequence, Atom::size(at))? });
                }
                for (back, pattern) in after.iter().rev().enumerate() {
                    let at = self.operate("wrapping_sub", &[sequence.len, Atom::size(back + 1)]);
                    parts.push(Part { pattern, place: self.element_at(&sequence, at)? });
                }
                if let Some(pattern) = rest {
                    let start = self.operate("wrapping_add", &[sequence.start, Atom::size(before.len())]);
                    let len = self.operate("wrapping_sub", &[sequence.len, Atom::size(before.len() + after.len())]);
                    parts.push(Part { pattern, place: Sequence { start, len, ..sequence }.into() });
                }
            }
            _ => {}
        }
        if matches!(place, Value::Ref(_)) {
            parts.iter_mut().for_each(|part| part.place = part.place.clone().reference());
        }
        Ok(parts)
    }

    /// The pattern is known to match.
    pub(super) fn bind(&mut self, pattern: &Pattern, place: Value, mut environment: Environment) -> Flow<Environment> {
        match pattern {
            Pattern::Bind { name, passing, mutable, inner } => {
                if let Some(inner) = inner {
                    environment = self.bind(inner, place.clone(), environment)?;
                }
                let mut value =
                    if *passing == Passing::Value { self.load(&place)? } else { self.load(&place.reference())? };
                if *mutable {
                    value = self.allocate(&value, true)?;
                }
                if environment.frame.file.is_some() || *mutable {
                    self.name(&value, name);
                }
                if *mutable && may_widen(&value) {
                    let holder = self.holder();
                    holder.place.replace(Some(value));
                    value = Value::Held(Shared::new(holder));
                }
                Ok(environment.with_variable(name, value))
            }
            Pattern::Reference(inner) => {
                let target = self.deref(&place)?;
                self.bind(inner, target, environment)
            }
            Pattern::Fields { .. } | Pattern::Slice { .. } => {
                let parts = self.parts(pattern, &place)?;
                parts
                    .into_iter()
                    .try_fold(environment, |environment, part| self.bind(part.pattern, part.place, environment))
            }
            // The macro has made an arm of each alternative that binds anything.
            Pattern::Wild | Pattern::Unit(_) | Pattern::Equals(_) | Pattern::Range { .. } | Pattern::Or(_) => {
                Ok(environment)
            }
        }
    }

    /// `let pattern;`
    pub(super) fn declare_unset(&mut self, pattern: &Pattern, environment: Environment) -> Environment {
        match pattern {
            Pattern::Bind { name, .. } => environment.with_variable(name, Value::Held(Shared::new(self.holder()))),
            Pattern::Fields { fields, .. } => {
                fields.iter().fold(environment, |outer, (_, field)| self.declare_unset(field, outer))
            }
            Pattern::Slice { before, after, .. } => {
                before.iter().chain(after).fold(environment, |outer, element| self.declare_unset(element, outer))
            }
            _ => environment,
        }
    }

    /// Names the temporaries in `value` after the user's variable, for the sake of the emitted code.
    pub(super) fn name(&mut self, value: &Value, name: &str) {
        match value {
            Value::Scalar(Atom::Fixed(variable) | Atom::Cell(variable)) if self.kernel[*variable].name.is_empty() => {
                self.kernel.variables[variable.0].name = name.to_string();
            }
            Value::Record(_, fields) => {
                fields.iter().for_each(|(field, value)| self.name(value, &format!("{name}.{field}")))
            }
            Value::Enum(enumeration) => {
                self.name(&enumeration.tag, name);
                enumeration.variants.iter().flatten().for_each(|fields| self.name(fields, name));
            }
            Value::Sequence(sequence) if let Store::Private(columns, _) = &sequence.store => {
                self.name_columns(columns, name)
            }
            _ => {}
        }
    }

    fn name_columns(&mut self, columns: &Columns, name: &str) {
        match columns {
            Columns::Scalar(array) if self.kernel[*array].name.is_empty() => {
                self.kernel.arrays[array.0].name = name.to_string()
            }
            Columns::Scalar(_) => {}
            Columns::Parts(parts) => parts.iter().for_each(|part| self.name_columns(part, name)),
            Columns::Array(inner) => self.name_columns(inner, name),
        }
    }
}
