//! Variables in which values from several paths meet.
//!
//! A value brings only the variants and the targets of references that it can have, so a holder widens as they arrive.

use super::value::Value;
use super::{Elaborator, Flow, Stop};
use crate::ir::{ExprId, Label};
use std::cell::{Cell, RefCell};

/// A reference that is still finding new targets after this many passes over a loop is taken to do so for ever.
const MOST_PASSES: usize = 6;

pub(super) struct Holder {
    /// Where its variables are declared.
    marker: ExprId,
    pub place: RefCell<Option<Value>>,
    /// How many loops are around that.
    depth: usize,
    /// The outermost of the loops inside those in which it was last read.
    read_in: Cell<Option<Label>>,
}

pub(super) struct OpenLoop {
    label: Label,
    /// A holder from outside has widened since the body read it, so a later iteration would misread it.
    is_stale: bool,
}

/// Whether a variable that starts with this value may be given one of another shape.
pub(super) fn may_widen(value: &Value) -> bool {
    match value {
        Value::Record(_, fields) => fields.iter().any(|(_, field)| may_widen(field)),
        Value::Enum(enumeration) => enumeration.variants.iter().any(|fields| fields.as_ref().is_none_or(may_widen)),
        other => matches!(other, Value::Ref(_)),
    }
}

impl Elaborator {
    pub(super) fn holder(&mut self) -> Holder {
        Holder { marker: self.marker(), place: RefCell::new(None), depth: self.loops.len(), read_in: Cell::new(None) }
    }

    /// Its place. If nothing has arrived, this code never runs.
    pub(super) fn held(&self, holder: &Holder) -> Flow<Value> {
        holder.read_in.set(self.loops.get(holder.depth).map(|open| open.label));
        holder.place.borrow().clone().ok_or(Stop::Diverged)
    }

    pub(super) fn deliver(&mut self, holder: &Holder, value: &Value) -> Flow<()> {
        let known = holder.place.take();
        let place = self.at_marker(holder.marker, |elaborator| elaborator.widened(known.clone(), value))?;
        if let Some(open) = self.loops.get_mut(holder.depth) {
            open.is_stale |= holder.read_in.get() == Some(open.label) && known.as_ref() != Some(&place);
        }
        holder.place.replace(Some(place.clone()));
        self.store(&place, value)
    }

    /// Makes the blocks of a loop, as often as it takes for the holders that it reads to stop widening.
    pub(super) fn until_stable<T>(&mut self, label: Label, mut make: impl FnMut(&mut Self) -> Flow<T>) -> Flow<T> {
        for _ in 0..MOST_PASSES {
            self.loops.push(OpenLoop { label, is_stale: false });
            let made = make(self);
            if self.loops.pop().is_some_and(|open| !open.is_stale) || made.is_err() {
                return made;
            }
        }
        self.refuse("a reference that this loop carries has too many possible targets", "carry a subscript instead")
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
}
