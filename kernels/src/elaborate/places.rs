//! Finds the place that a node names, borrows it, and assigns to it.

use super::environment::Environment;
use super::value::Value;
use super::{Elaborator, Flow};
use crate::syntax::{Inferred, Kind, Node, Slot};

pub(super) const DERIVE_FOR_FIELDS: &str =
    "derive `accrt::Value` for the field's type, and bound the struct's type parameters by it";

/// Whether it outlives its statement.
pub(super) fn is_place(node: &Node) -> bool {
    match &*node.kind {
        Kind::Field(base, _) | Kind::Index(base, ..) => {
            is_place(base) || !matches!(*base.kind, Kind::Array(_) | Kind::Repeat(..))
        }
        other => matches!(other, Kind::Local(_) | Kind::Capture(_) | Kind::Deref(_)),
    }
}

impl Elaborator {
    /// The place that `node` names, or its value if it names none.
    pub(super) fn place(&mut self, node: &Node, environment: &Environment) -> Flow<Value> {
        self.place_for(node, false, environment)
    }

    /// `mutable` chooses between a user's `index` and `index_mut`.
    pub(super) fn place_for(&mut self, node: &Node, mutable: bool, environment: &Environment) -> Flow<Value> {
        self.locate(node, environment);
        match &*node.kind {
            Kind::Local(name) => match environment.variable(name) {
                Some(Value::Held(holder)) => self.held(&holder.0),
                Some(place) => Ok(place.clone()),
                None => self.unsupported(format!("`{name}` here")),
            },
            Kind::Capture(at) => Ok(self.captures[*at].clone()),
            Kind::Deref(reference) => {
                self.place_for(reference, mutable, environment).and_then(|reference| self.deref(&reference))
            }
            Kind::Overwritten(inner, slot) => {
                self.refuse_if_pointer(*slot, environment)?;
                self.place_for(inner, mutable, environment)
            }
            Kind::Field(record, name) => {
                let record = self.place_for(record, mutable, environment)?;
                let missing = |elaborator: &Self| {
                    elaborator.refuse(format!("a kernel cannot use the field `{name}`"), DERIVE_FOR_FIELDS)
                };
                self.deref(&record)?.field(name).cloned().map_or_else(|| missing(self), Ok)
            }
            Kind::Index(base, subscript, routines) => {
                self.subscripted([node, base, subscript], *routines, mutable, environment)
            }
            _ => self.evaluate(node, environment),
        }
    }

    fn subscripted(
        &mut self,
        [whole, base, subscript]: [&Node; 3],
        routines: Option<Slot>,
        mutable: bool,
        environment: &Environment,
    ) -> Flow<Value> {
        let element =
            if let Some(Inferred::Indexing(index, index_mut)) = routines.map(|slot| &environment.frame.slots[slot.0]) {
                let Some(describe) = (if mutable { *index_mut } else { Some(*index) }) else {
                    return self.refuse(
                        "this subscript calls no routine",
                        "mark the `impl` of `IndexMut` with `#[accrt::routine]`",
                    );
                };
                let callee = self.callee(describe, environment)?;
                let arguments = vec![self.borrow(base, mutable, environment)?, self.evaluate(subscript, environment)?];
                self.inline(callee, arguments)?
            } else {
                let base = self.place_for(base, mutable, environment)?;
                let (sequence, subscript) = (self.sequence(&base)?, self.evaluate(subscript, environment)?);
                self.locate(whole, environment);
                if subscript.nominal().is_none_or(|nominal| nominal.name.is_empty()) {
                    return self.index(&sequence, &subscript);
                }
                self.standard_method("index", vec![subscript, Value::from(sequence).reference()], environment)?
            };
        self.deref(&element)
    }

    pub(super) fn assign_to(&mut self, node: &Node, value: &Value, environment: &Environment) -> Flow<()> {
        let target = match &*node.kind {
            Kind::Local(name) if let Some(held @ Value::Held(_)) = environment.variable(name) => held.clone(),
            _ => self.place_for(node, true, environment)?,
        };
        self.store(&target, value)
    }

    pub(super) fn borrow(&mut self, node: &Node, mutable: bool, environment: &Environment) -> Flow<Value> {
        self.place_for(node, mutable, environment).and_then(|place| self.reference_to(node, place, mutable))
    }

    /// Levels of reference are not counted, so the store would go to the pointer's target.
    fn refuse_if_pointer(&self, slot: Slot, environment: &Environment) -> Flow<()> {
        environment.layout(slot).map_or(Ok(()), |_| {
            self.refuse(
                "a reference cannot be changed through another, and nor can a `Vec` or a `Box`",
                "assign to the variable that holds it, or copy the elements",
            )
        })
    }

    pub(super) fn reference_to(&mut self, node: &Node, mut place: Value, mutable: bool) -> Flow<Value> {
        if mutable && !is_place(node) && !matches!(place, Value::Ref(_)) {
            place = self.allocate(&place, true)?;
        }
        if matches!(place, Value::Ref(_)) { self.load(&place) } else { Ok(self.deref(&place)?.reference()) }
    }
}
