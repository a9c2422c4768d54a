//! Marks the code that a dry run must run: the accesses in question, and whatever decides where and whether they occur.

use super::{Knowledge, Question, Unknowns};
use crate::Type;
use crate::ir::{ArrayId, Element, ExprId, ExprKind, Kernel, Label, Place, VariableId};
use std::collections::BTreeMap;

pub(super) struct Slice<'a> {
    kernel: &'a Kernel,
    unknowns: &'a Unknowns<'a>,
    question: Question<'a>,
    /// By expression: something in it runs.
    kept: Vec<bool>,
    /// By expression: its value is computed, or its assignment is made.
    computed: Vec<bool>,
    variables: Vec<bool>,
    arrays: Vec<bool>,
    /// The accesses in question, each with the doubts that it bears on, or the one private variable.
    watched: BTreeMap<ExprId, Vec<usize>>,
    around: Vec<(ExprId, Label)>,
    in_prologue: bool,
    changed: bool,
}

fn set(flag: &mut bool, value: bool, changed: &mut bool) -> bool {
    *changed |= value && !*flag;
    *flag |= value;
    *flag
}

impl<'a> Slice<'a> {
    pub fn of(kernel: &'a Kernel, unknowns: &'a Unknowns, question: Question<'a>) -> Slice<'a> {
        let mut slice = Slice {
            kernel,
            unknowns,
            question,
            kept: vec![false; kernel.exprs.len()],
            computed: vec![false; kernel.exprs.len()],
            variables: vec![false; kernel.variables.len()],
            arrays: vec![false; kernel.arrays.len()],
            watched: BTreeMap::new(),
            around: Vec::new(),
            in_prologue: false,
            changed: true,
        };
        while std::mem::take(&mut slice.changed) {
            for root in kernel.roots().rev() {
                slice.in_prologue = root != kernel.body;
                slice.mark(root, false);
            }
        }
        slice
    }

    pub fn keeps(&self, id: ExprId) -> bool {
        self.kept[id.0]
    }

    pub fn computes(&self, id: ExprId) -> bool {
        self.computed[id.0]
    }

    pub fn needs(&self, variable: VariableId) -> bool {
        self.variables[variable.0]
    }

    pub fn watchers(&self, id: ExprId) -> &[usize] {
        self.watched.get(&id).map_or(&[], Vec::as_slice)
    }

    /// Whether `id` has a value in a dry run. Logic always has, since `maybe && false` is false.
    fn is_computable(&self, id: ExprId) -> bool {
        let is_logic = match &self.kernel[id].kind {
            ExprKind::And(..) | ExprKind::Or(..) | ExprKind::Block { .. } => true,
            ExprKind::Apply(operation, _) => operation.name() == "bit_not",
            ExprKind::Read(Place::Variable(variable)) => !self.kernel[*variable].assigned,
            _ => false,
        };
        self.unknowns.is_confined(id) || (is_logic && self.kernel[id].ty == Some(Type::Bool))
    }

    fn watch(&mut self, id: ExprId, variable: Option<VariableId>, array: Option<ArrayId>) -> bool {
        let watchers: Vec<_> = match self.question {
            Question::Privates if self.in_prologue => Vec::new(),
            Question::Privates => Vec::from_iter(self.kernel.privates.iter().position(|private| {
                variable.is_some_and(|variable| private.variables.contains(&variable))
                    || array.is_some_and(|array| private.arrays.contains(&array))
            })),
            Question::Collisions(doubts) => {
                let is_inside = |inner| self.around.iter().any(|(id, _)| *id == inner);
                let applies =
                    |at: &usize| Some(doubts[*at].array) == array && doubts[*at].vector_loop.is_none_or(is_inside);
                (0..doubts.len()).filter(applies).collect()
            }
        };
        let is_watched = !watchers.is_empty();
        if is_watched {
            self.watched.insert(id, watchers);
        }
        is_watched
    }

    /// `used` says that the element's value is read or stored.
    fn element(&mut self, id: ExprId, element: &Element, used: bool) -> bool {
        let is_watched = self.watch(id, None, Some(element.array));
        let is_wanted = used || (is_watched && self.unknowns.confines(element));
        let inside = element.field.is_some_and(|field| self.mark(field.inside, used));
        self.mark_all(element.address(), is_wanted) | inside | is_watched
    }

    /// Later code comes first, so that one pass finds most of what is needed.
    fn mark_all(&mut self, ids: impl DoubleEndedIterator<Item = ExprId>, wanted: bool) -> bool {
        ids.rev().fold(false, |kept, id| self.mark(id, wanted) | kept)
    }

    fn inside(&mut self, id: ExprId, label: Label, mark: impl FnOnce(&mut Self) -> bool) -> bool {
        self.around.push((id, label));
        let kept = mark(self);
        self.around.pop();
        kept
    }

    /// Returns whether anything in `id` is kept.
    fn mark(&mut self, id: ExprId, wanted: bool) -> bool {
        let kind = &self.kernel[id].kind;
        let computed = match kind {
            ExprKind::Let(variable, _) | ExprKind::Assign { place: Place::Variable(variable), .. } => {
                self.needs(*variable)
            }
            ExprKind::Assign { place: Place::Element(element), .. } => {
                self.arrays[element.array.0] && !self.kernel[element.array].storage.is_shared()
            }
            _ => wanted && self.is_computable(id),
        };
        self.computed[id.0] = computed;
        let children = kind.children().into_iter();
        let kept = match kind {
            ExprKind::Read(Place::Variable(variable)) => {
                set(&mut self.variables[variable.0], computed, &mut self.changed);
                self.watch(id, Some(*variable), None)
            }
            ExprKind::Read(Place::Element(element)) => {
                set(&mut self.arrays[element.array.0], computed, &mut self.changed);
                self.element(id, element, computed)
            }
            ExprKind::Atomic(element, action) => {
                self.element(id, element, false) | self.mark_all(action.value().into_iter(), false)
            }
            ExprKind::Assign { place, value } => {
                let is_watched = match place {
                    Place::Variable(variable) => self.watch(id, Some(*variable), None),
                    Place::Element(element) => self.element(id, element, computed),
                };
                self.mark(*value, computed) | is_watched
            }
            ExprKind::Block { statements, value } => {
                self.mark_all(value.iter().copied(), computed) | self.mark_all(statements.iter().copied(), false)
            }
            ExprKind::And(first, _) | ExprKind::Or(first, _) | ExprKind::If { condition: first, .. } => {
                let arms = self.mark_all(children.skip(1), computed);
                self.mark(*first, computed || arms) | arms
            }
            ExprKind::For { label, variable, body, .. } => {
                let runs = self.inside(id, *label, |slice| slice.mark(*body, false));
                let has_bounds = runs && self.unknowns.variable(*variable).is_none();
                self.mark_all(children.filter(|child| child != body), has_bounds) | runs
            }
            ExprKind::While { label, condition, body } => self.inside(id, *label, |slice| {
                let runs = slice.mark(*body, false);
                slice.mark(*condition, runs || slice.keeps(id)) | runs
            }),
            ExprKind::Scope { label, body } => self.inside(id, *label, |slice| slice.mark(*body, false)),
            ExprKind::Break(target) | ExprKind::Continue(target) => {
                self.around.iter().rfind(|(_, label)| label == target).is_none_or(|(id, _)| self.keeps(*id))
            }
            // Assertions tend to be about data, so they are heeded only as a last resort.
            ExprKind::Panic(..) => self.mark_all(children, false) | (self.unknowns.knowledge == Knowledge::Everything),
            _ => self.mark_all(children, computed),
        };
        set(&mut self.kept[id.0], kept || computed, &mut self.changed)
    }
}
