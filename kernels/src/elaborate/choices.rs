//! References whose target is settled only as the loop runs, as in `if even { &a } else { &b }`.
//!
//! Each use branches on which it is, so that the footprints still see plain accesses to known arrays.

use super::value::{Atom, Choice, Enum, Sequence, Store, Value};
use super::{Elaborator, Flow};

/// Whether two places differ only in their coordinates.
fn are_alike(first: &Value, second: &Value) -> bool {
    let blank = |place: &Value| {
        let mut place = place.clone();
        place.coordinates().into_iter().for_each(|atom| *atom = Atom::size(0));
        place
    };
    blank(first) == blank(second)
}

fn position(choice: &Choice<Value>, place: &Value) -> Option<usize> {
    choice.options.iter().position(|option| are_alike(option, place))
}

impl Elaborator {
    /// Makes room in a reference's variables, whose `target` this is, for it to point to `new`.
    pub(super) fn admit(&mut self, target: &mut Value, new: &Value) {
        if are_alike(target, new) || matches!(target, Value::Choice(choice) if position(choice, new).is_some()) {
            return;
        }
        if let Value::Choice(several) = new {
            return several.options.iter().for_each(|option| self.admit(target, option));
        }
        let option = self.pointer_like(new, false);
        match target {
            Value::Choice(choice) => choice.options.push(option),
            only => {
                *only = Value::Choice(Box::new(Choice {
                    which: self.cell(Atom::size(0)),
                    options: vec![only.clone(), option],
                }))
            }
        }
    }

    /// A target whose coordinates are new variables. They start as those of `like` if `filled`, and else as zeros.
    pub(super) fn pointer_like(&mut self, like: &Value, filled: bool) -> Value {
        let mut target = like.clone();
        target.coordinates().into_iter().for_each(|atom| *atom = self.cell_like(*atom, filled));
        target
    }

    /// Makes a variable that holds a reference point elsewhere.
    pub(super) fn repoint(&mut self, old: &Value, new: &Value) -> Flow<()> {
        match old {
            _ if are_alike(old, new) => {
                let (mut old, mut new) = (old.clone(), new.clone());
                let mut pairs = old.coordinates().into_iter().zip(new.coordinates());
                pairs.try_for_each(|(cell, value)| self.store(&(*cell).into(), &(*value).into()))
            }
            Value::Choice(choice) if let Some(at) = position(choice, new) => {
                self.store(&choice.which.into(), &Atom::size(at).into())?;
                self.repoint(&choice.options[at], new)
            }
            _ if let Value::Choice(several) = new => self
                .with_chosen(several, |elaborator, option| elaborator.repoint(old, option).map(|()| Value::unit()))
                .map(drop),
            _ => self.refuse(
                "a reference in a field or an element cannot be made to point to another array or variable",
                "keep it in a variable of its own",
            ),
        }
    }

    /// Pushes a choice down to the primitives and enums in its options, which are places of one type.
    pub(super) fn distribute(&mut self, which: Atom, options: Vec<Value>) -> Flow<Value> {
        let options = options.iter().map(|option| self.deref(option)).collect::<Flow<Vec<_>>>()?;
        Ok(match &options[0] {
            Value::Record(nominal, fields) => {
                let mut distributed = Vec::new();
                for (field, _) in fields {
                    let parts = options.iter().map(|option| option.field(field).cloned()).collect::<Option<Vec<_>>>();
                    let Some(parts) = parts else { return self.unsupported("choosing between these") };
                    distributed.push((field.clone(), self.distribute_part(which, parts)?));
                }
                Value::Record(*nominal, distributed)
            }
            Value::Sequence(_) => {
                let options = options.iter().map(|option| self.sequence(option)).collect::<Flow<Vec<_>>>()?;
                self.chosen_sequence(which, options)?.into()
            }
            Value::Closure(_) => return self.unsupported("choosing between closures"),
            _ => Value::Choice(Box::new(Choice { which, options })),
        })
    }

    pub(super) fn distribute_part(&mut self, which: Atom, parts: Vec<Value>) -> Flow<Value> {
        let is_reference = matches!(parts[0], Value::Ref(_));
        self.distribute(which, parts).map(|part| if is_reference { part.reference() } else { part })
    }

    fn chosen_sequence(&mut self, which: Atom, options: Vec<Sequence>) -> Flow<Sequence> {
        if options.iter().any(|option| matches!(option.store, Store::List(_))) {
            return self.unsupported("choosing between lists of arrays");
        }
        let mut size = |size: &dyn Fn(&Sequence) -> Atom| {
            options.iter().enumerate().skip(1).fold(size(&options[0]), |chosen, (at, option)| {
                let is_this = self.operate("eq", &[which, Atom::size(at)]);
                if size(option) == chosen { chosen } else { self.select(is_this, size(option), chosen) }
            })
        };
        let rank = options.iter().map(|option| option.extents.len()).min().unwrap_or(0);
        let (len, extents) =
            (size(&|option| option.len), (0..rank).map(|axis| size(&|option| option.extents[axis])).collect());
        let (sized, frozen) = (
            len.known().is_some() && options.iter().all(|option| option.sized),
            options.iter().all(|option| option.frozen),
        );
        Ok(Sequence {
            store: Store::Choice(Choice { which, options }),
            start: Atom::size(0),
            len,
            extents,
            sized,
            frozen,
        })
    }

    /// Runs `visit` on the option that is chosen, and gives its result.
    pub(super) fn with_chosen(
        &mut self,
        choice: &Choice<Value>,
        mut visit: impl FnMut(&mut Self, &Value) -> Flow<Value>,
    ) -> Flow<Value> {
        self.scope(|elaborator, exit| {
            let (last, others) = choice.options.split_last().expect("there are at least two");
            for (at, option) in others.iter().enumerate() {
                let is_this = elaborator.operate("eq", &[choice.which, Atom::size(at)]);
                elaborator.when(is_this, |elaborator| {
                    visit(elaborator, option).and_then(|value| elaborator.leave(exit, &value))
                })?;
            }
            visit(elaborator, last)
        })
    }

    /// Reads which variant is there now, and gives the places of each one's fields.
    pub(super) fn open_chosen(&mut self, choice: &Choice<Value>) -> Flow<Option<Enum>> {
        if choice.options[0].nominal().is_none() {
            return Ok(None);
        }
        let mut opened = Vec::new();
        let tag = self.with_chosen(choice, |elaborator, option| {
            let Some(enumeration) = elaborator.enumeration(option)? else { return Ok(Value::unit()) };
            elaborator.load(&opened.push_mut(enumeration).tag)
        })?;
        let Some(ty) = opened.first().map(|first| first.ty.clone()) else { return Ok(None) };
        let mut variants = Vec::new();
        for at in 0..ty.variants.len() {
            // An option that cannot be of this variant is never asked for its fields, so any stand in for them.
            let any = opened.iter().find_map(|option| option.variants[at].clone());
            let parts =
                any.map(|any| opened.iter().map(|option| option.variants[at].clone().unwrap_or(any.clone())).collect());
            variants.push(parts.map(|parts| self.distribute(choice.which, parts)).transpose()?);
        }
        Ok(Some(Enum { ty, tag, variants }))
    }
}
