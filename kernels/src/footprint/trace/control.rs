//! Follows branches, loops and jumps: which iterations reach each piece of code, and what variables then hold.

use super::Tracer;
use crate::footprint::affine::{Affine, CounterId, Polynomial};
use crate::footprint::value::Value;
use crate::footprint::{Constraint, Integer, Relation, Scope, ScopeId, VectorLoop};
use crate::ir::{Adaptor, ExprId, ExprKind, Label, Lanes, Place, Range, VariableId};
use std::collections::{BTreeMap, BTreeSet};

/// Bounds the work on a condition built from `let`s that each use the one before twice.
const MAX_CONDITION_DEPTH: usize = 10;

/// The outcome of one side of a branch.
struct Arm {
    value: Value,
    start: Option<ScopeId>,
    end: Option<ScopeId>,
    assigned: BTreeMap<VariableId, Value>,
}

impl Tracer<'_> {
    /// Code after a jump gets a scope too, so that every access has an entry.
    pub(super) fn current_scope(&mut self) -> ScopeId {
        *self.scope.get_or_insert_with(|| {
            self.found.scopes.push(Scope { parent: 0, constraint: Constraint::Nothing });
            self.found.scopes.len() - 1
        })
    }

    fn narrow(&mut self, constraint: Constraint) {
        let parent = self.current_scope();
        self.found.scopes.push(Scope { parent, constraint });
        self.scope = Some(self.found.scopes.len() - 1);
    }

    /// Narrows the scope to where `condition` is `truth`.
    fn assume(&mut self, condition: &Value, truth: bool, depth: usize) {
        if let Value::Holds(value, _) = condition
            && self.is_vague(value)
        {
            self.note_test(value);
        }
        let constraint = match (condition, truth) {
            _ if depth > MAX_CONDITION_DEPTH => None,
            (Value::Not(inner), _) => return self.assume(inner, !truth, depth),
            (Value::Both(left, right), true) => {
                self.assume(left, true, depth + 1);
                return self.assume(right, true, depth + 1);
            }
            (Value::Holds(value, Relation::Zero), true) | (Value::Holds(value, Relation::NotZero), false)
                if self.is_vague(value) =>
            {
                self.parity(&value.form).map(Constraint::Even)
            }
            (Value::Holds(value, _), _) if self.is_vague(value) => None,
            (Value::Holds(value, relation), true) => Some(Constraint::Holds(value.clone(), *relation)),
            (Value::Integer(flag), true) | (Value::Holds(flag, Relation::Zero), false) => {
                Some(Constraint::Holds(flag.clone(), Relation::NotZero))
            }
            (Value::Integer(flag) | Value::Holds(flag, Relation::NotZero), false) => {
                Some(Constraint::Holds(flag.clone(), Relation::Zero))
            }
            (Value::Holds(value, Relation::AtLeastZero), false) => Affine::constant(-1)
                .minus(&value.form)
                .map(|form| Constraint::Holds(Integer { form, ..value.clone() }, Relation::AtLeastZero)),
            _ => None,
        };
        self.narrow(constraint.unwrap_or(Constraint::Opaque));
    }

    /// `left && right` if `on` is true, `left || right` otherwise.
    pub(super) fn short_circuit(&mut self, left: ExprId, right: ExprId, on: bool) -> Value {
        let sense = |value: Value| if on { value } else { value.negated() };
        let left = sense(self.walk(left));
        let right = sense(self.branch(&left, Some(right), None));
        sense(left.and(right))
    }

    fn arm(&mut self, condition: &Value, truth: bool, code: Option<ExprId>) -> Arm {
        let (before, mark) = (self.scope, self.journal.len());
        self.assume(condition, truth, 0);
        let start = self.scope;
        let value = code.map(|code| self.walk(code)).unwrap_or_default();
        let mut assigned = BTreeMap::new();
        for (variable, old) in self.journal.drain(mark..).rev() {
            let new = std::mem::replace(&mut self.variables[variable.0], old);
            assigned.entry(variable).or_insert(new);
        }
        Arm { value, start, end: std::mem::replace(&mut self.scope, before), assigned }
    }

    /// Walks both arms of a branch, and returns the value of the first.
    pub(super) fn branch(&mut self, condition: &Value, then: Option<ExprId>, otherwise: Option<ExprId>) -> Value {
        let arms = [self.arm(condition, true, then), self.arm(condition, false, otherwise)];
        for variable in arms.iter().flat_map(|arm| arm.assigned.keys()).collect::<BTreeSet<_>>() {
            let value = |arm: &Arm| arm.assigned.get(variable).unwrap_or(&self.variables[variable.0]).clone();
            let merged = match &arms {
                [Arm { end: None, .. }, only] | [only, Arm { end: None, .. }] => value(only),
                [then, otherwise] => self.select(condition, value(then), value(otherwise)).into(),
            };
            self.assign(*variable, merged);
        }
        match arms.each_ref().map(|arm| arm.end) {
            [None, only] | [only, None] => self.scope = only,
            _ => self.rejoin(self.scope, arms.iter().any(|arm| arm.end != arm.start)),
        }
        let [then, _] = arms;
        then.value
    }

    /// One of two values, where every iteration makes the same choice.
    fn select(&self, condition: &Value, then: Value, otherwise: Value) -> Option<Integer> {
        let (flag, then, otherwise) = (condition.flag()?, then.integer()?, otherwise.integer()?);
        let chosen =
            then.combine(&otherwise, |then, otherwise| otherwise.plus_scaled(&then.minus(otherwise)?, &flag))?;
        // The checks of the arm that is not taken say nothing.
        (!self.is_vague(&chosen)).then_some(Integer { guards: Vec::new(), ..chosen })
    }

    fn rejoin(&mut self, before: Option<ScopeId>, some_left: bool) {
        self.scope = before;
        if some_left {
            self.narrow(Constraint::Opaque);
        }
    }

    /// Whether `body` can jump past the end of the loop `label`. Outer loops have lower labels.
    fn leaves(&self, body: ExprId, label: Label) -> bool {
        self.kernel.contains(body, &|kind| match kind {
            ExprKind::Break(target) | ExprKind::Continue(target) => *target < label,
            kind => matches!(kind, ExprKind::Panic(..)),
        })
    }

    fn breaks(&self, body: ExprId, label: Label) -> bool {
        self.kernel.contains(body, &|kind| matches!(kind, ExprKind::Break(target) if *target == label))
    }

    /// The variables from outside `code` that it assigns to.
    fn carried(&self, code: ExprId) -> BTreeSet<VariableId> {
        let (mut assigned, mut own) = (BTreeSet::new(), BTreeSet::new());
        for id in self.kernel.descendants(code) {
            match self.kernel[id].kind {
                ExprKind::Assign { place: Place::Variable(variable), .. } => assigned.insert(variable),
                ExprKind::Let(variable, _) | ExprKind::For { variable, .. } => own.insert(variable),
                _ => continue,
            };
        }
        &assigned - &own
    }

    fn forget_assigned(&mut self, code: ExprId) {
        for variable in self.carried(code) {
            self.assign(variable, Value::Unknown);
        }
    }

    pub(super) fn labelled_block(&mut self, label: Label, body: ExprId) {
        let before = self.scope;
        self.walk(body);
        if self.breaks(body, label) {
            self.forget_assigned(body);
            self.rejoin(before, self.leaves(body, label));
        }
    }

    pub(super) fn sequential_while(&mut self, id: ExprId, label: Label, condition: ExprId, body: ExprId) {
        let before = self.scope;
        self.forget_assigned(id);
        self.narrow(Constraint::Opaque);
        self.walk_all(&[condition, body]);
        self.forget_assigned(id);
        self.rejoin(before, self.leaves(id, label));
    }

    /// Returns the loop's counter, if it has one.
    pub(super) fn sequential_for(
        &mut self,
        label: Label,
        variable: VariableId,
        range: &Range,
        body: ExprId,
    ) -> Option<CounterId> {
        let mut exact = |id: ExprId| self.walk(id).integer().map(|value| value.unwrapped(self.kernel.type_of(id)));
        let start = exact(range.start);
        let end = exact(range.end).and_then(|end| end.plus(range.inclusive.into()));
        let adaptors: Vec<_> = (range.adaptors.iter()).map(|adaptor| adaptor.map(|step| exact(*step))).collect();
        let (before, counter) = (self.scope, self.counter());
        let end = end.filter(|end| !self.is_vague(end));
        let value = start.zip(end).and_then(|(start, end)| self.count(counter, start, end, &adaptors));
        let (counted, leaves) = (value.is_some(), self.leaves(body, label));
        if !counted || leaves || self.breaks(body, label) {
            self.narrow(Constraint::Opaque);
        }
        self.forget_assigned(body);
        self.variables[variable.0] = value.into();
        self.walk(body);
        self.forget_assigned(body);
        self.rejoin(before, leaves);
        counted.then_some(counter)
    }

    /// Enters a sequential loop, and returns the loop variable in terms of its counter.
    fn count(
        &mut self,
        counter: CounterId,
        start: Integer,
        end: Integer,
        adaptors: &[Adaptor<Option<Integer>>],
    ) -> Option<Integer> {
        let mut length = end.combine(&start, Affine::minus)?;
        let one = Affine::constant(1).into();
        // Only the set of values matters, so a final `rev` changes nothing.
        let stepping = match adaptors {
            [] | [Adaptor::Rev] => Some((&one, false)),
            [Adaptor::StepBy(Some(step))] | [Adaptor::StepBy(Some(step)), Adaptor::Rev] => Some((step, false)),
            [Adaptor::Rev, Adaptor::StepBy(Some(step))] => Some((step, true)),
            _ => None,
        };
        let last = end.clone().plus(-1)?.form;
        let (Some((step, from_end)), Some(_)) =
            (stepping.filter(|(step, _)| step.form.as_uniform().is_some()), length.form.as_uniform())
        else {
            let keeps_parity = stepping.filter(|(step, _)| step.form.as_uniform().is_some_and(Polynomial::is_even));
            let first = keeps_parity.map(|(_, from_end)| if from_end { &last } else { &start.form });
            let even = first.and_then(|first| self.parity(&Affine::counter(counter).minus(first)?));
            self.narrow(Constraint::Between { counter, start, end });
            even.into_iter().for_each(|even| self.narrow(Constraint::Even(even)));
            return Some(Affine::counter(counter).into());
        };
        let travelled = Affine::counter(counter).times(&step.form)?;
        let form = if from_end { last.minus(&travelled)? } else { start.form.plus(&travelled)? };
        length.provisos.extend(step.provisos.iter().cloned());
        self.narrow(Constraint::Counts { counter, length, step: step.form.offset.clone() });
        Some(form.into())
    }

    /// Notes the vector loop `expr`, whose accesses are those from `first` on.
    pub(super) fn vector_loop(&mut self, expr: ExprId, lanes: &Lanes, counter: Option<CounterId>, first: usize) {
        let kernel = self.kernel;
        let reductions = lanes.reductions.iter().chain(&kernel.reductions);
        let reduced: Vec<_> = reductions.flat_map(|each| each.members()).collect();
        let carried = self.carried(expr).into_iter().find(|variable| !reduced.contains(&variable));
        let declares = |id: ExprId| if let ExprKind::Declare(array) = kernel[id].kind { Some(array) } else { None };
        let declared = kernel.descendants(expr).into_iter().filter_map(declares).collect();
        let accesses = first..self.found.list.len();
        self.found.vector_loops.push(VectorLoop { expr, auto: lanes.auto, counter, accesses, declared, carried });
    }
}
