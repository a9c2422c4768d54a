//! What names and jumps mean at a point of a loop or routine.

use super::holders::Holder;
use super::value::Value;
use crate::ir::{ExprKind, Label};
use crate::layout::Layout;
use crate::syntax::{Function, Inferred, LabelName, Slot};
use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

/// One activation of a loop's body, a routine or a function of the prelude.
pub(super) struct Frame {
    /// `None` in the prelude, whose code is credited to the line that calls it.
    pub file: Option<&'static str>,
    pub slots: Vec<Inferred>,
    pub routine: Option<Arc<Function>>,
    pub caller: Option<Rc<Frame>>,
}

/// Cheap to copy, so a closure keeps the one that it was made in.
#[derive(Clone)]
pub(super) struct Environment {
    pub frame: Rc<Frame>,
    innermost: Option<Rc<(Entry, Environment)>>,
}

enum Entry {
    Variable(String, Value),
    Target(Target),
}

/// Something that can be left, or continued.
#[derive(Clone)]
pub(super) struct Target {
    pub kind: TargetKind,
    pub exit: Option<Rc<Exit>>,
    /// The jump that `continue` makes.
    pub next: Option<ExprKind>,
}

#[derive(Clone, PartialEq)]
pub(super) enum TargetKind {
    Function,
    Loop(LabelName),
    Block(LabelName),
    /// The macro has checked that nothing but this is left for a `continue` to mean.
    Parallel,
}

pub(super) struct Exit {
    pub label: Label,
    pub holder: Holder,
    pub taken: Cell<bool>,
}

pub(super) struct Closure {
    pub function: Arc<Function>,
    pub environment: Environment,
    /// Present for the body of a `for`, which an iterator calls for each item: that loop's label and exit.
    pub of_loop: Option<(LabelName, Rc<Exit>)>,
}

impl Environment {
    pub fn new(frame: Frame) -> Environment {
        Environment { frame: Rc::new(frame), innermost: None }
    }

    fn with(&self, entry: Entry) -> Environment {
        Environment { frame: self.frame.clone(), innermost: Some(Rc::new((entry, self.clone()))) }
    }

    pub fn with_variable(&self, name: &str, value: Value) -> Environment {
        self.with(Entry::Variable(name.to_string(), value))
    }

    pub fn with_target(&self, kind: TargetKind, exit: &Rc<Exit>, next: Option<ExprKind>) -> Environment {
        self.with(Entry::Target(Target { kind, exit: Some(exit.clone()), next }))
    }

    pub fn in_parallel_loop(&self) -> Environment {
        let next = Some(ExprKind::Continue(Label::PARALLEL));
        self.with(Entry::Target(Target { kind: TargetKind::Parallel, exit: None, next }))
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        std::iter::successors(self.innermost.as_deref(), |(_, outer)| outer.innermost.as_deref())
            .map(|(entry, _)| entry)
    }

    pub fn variable(&self, name: &str) -> Option<&Value> {
        self.entries().find_map(|entry| match entry {
            Entry::Variable(own, value) if own == name => Some(value),
            _ => None,
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries().filter_map(|entry| if let Entry::Variable(name, _) = entry { Some(name.as_str()) } else { None })
    }

    pub fn target(&self, wanted: impl Fn(&TargetKind) -> bool) -> Option<&Target> {
        self.entries().find_map(|entry| match entry {
            Entry::Target(target) if wanted(&target.kind) => Some(target),
            _ => None,
        })
    }

    /// What a `break` or `continue` with this label, or none, names.
    pub fn labelled(&self, label: &LabelName) -> Option<&Target> {
        self.target(|kind| match kind {
            TargetKind::Function => false,
            TargetKind::Loop(own) => label.is_none() || own == label,
            TargetKind::Block(own) => label.is_some() && own == label,
            TargetKind::Parallel => true,
        })
    }

    pub fn layout(&self, slot: Slot) -> Option<&Layout> {
        if let Inferred::Type(layout) = &self.frame.slots[slot.0] { Some(layout) } else { None }
    }
}
