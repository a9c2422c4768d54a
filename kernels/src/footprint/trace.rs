//! Walks a kernel's body, substituting `let`s, and records each access with the conditions that lead to it.

use super::affine::{Affine, Polynomial};
use super::uniform::{self, Uniform};
use super::{Access, Accesses, Constraint, Integer, Proviso, Relation, Scope, ScopeId};
use crate::ir::{Adaptor, ExprId, ExprKind, Kernel, Label, Literal, Place, Range, Stride, VariableId};
use crate::operations::Operation;
use std::rc::Rc;

/// Bounds the work on a condition built from `let`s that each use the one before twice.
const MAX_CONDITION_DEPTH: usize = 10;

#[derive(Clone, Default)]
enum Value {
    Integer(Integer),
    Holds(Integer, Relation),
    Not(Rc<Value>),
    Both(Rc<Value>, Rc<Value>),
    #[default]
    Unknown,
}

impl Value {
    fn from_form(form: Affine) -> Value {
        Value::Integer(Integer { form, provisos: Vec::new() })
    }

    fn integer(self) -> Option<Integer> {
        match self {
            Value::Integer(integer) => Some(integer),
            _ => None,
        }
    }

    fn negated(self) -> Value {
        Value::Not(self.into())
    }
}

impl Integer {
    fn combine(&self, other: &Integer, how: impl Fn(&Affine, &Affine) -> Option<Affine>) -> Option<Integer> {
        let mut provisos = self.provisos.clone();
        provisos.extend(other.provisos.iter().filter(|proviso| !self.provisos.contains(proviso)).cloned());
        Some(Integer { form: how(&self.form, &other.form)?, provisos })
    }

    fn plus(mut self, constant: i128) -> Option<Integer> {
        self.form = self.form.plus(&Affine::constant(constant))?;
        Some(self)
    }

    /// The same value, on condition that `expr`, which it stands for, has not wrapped.
    fn unwrapped(mut self, expr: ExprId, for_cast: bool) -> Integer {
        self.provisos.push(Proviso { form: self.form.clone(), expr, for_cast });
        self
    }

    fn as_uniform(&self) -> Option<Polynomial> {
        self.form.as_uniform().filter(|_| self.provisos.is_empty()).cloned()
    }
}

struct Tracer<'a> {
    kernel: &'a Kernel,
    found: Accesses,
    variables: Vec<Value>,
    /// Where the code being walked runs; `None` after a jump.
    scope: Option<ScopeId>,
}

impl Accesses {
    pub fn trace(kernel: &Kernel) -> Accesses {
        let everything = Scope { parent: 0, constraint: Constraint::Everything };
        let found = Accesses { scopes: vec![everything], counters: kernel.loops.len(), ..Accesses::default() };
        let variables = vec![Value::Unknown; kernel.variables.len()];
        let mut tracer = Tracer { kernel, found, variables, scope: Some(0) };
        for (at, parallel) in kernel.loops.iter().enumerate() {
            let step = match parallel.stride {
                Stride::Up => Polynomial::constant(1),
                Stride::Down => Polynomial::constant(-1),
                Stride::Any => tracer.uniform(Uniform::Step(at)),
            };
            let value = Affine { offset: tracer.uniform(Uniform::First(at)), slopes: [(at, step)].into() };
            tracer.bind(parallel.variable, Value::from_form(value));
        }
        for (at, scalar) in kernel.scalars.iter().enumerate() {
            let value = tracer.uniform(Uniform::Scalar(at));
            tracer.bind(*scalar, Value::from_form(value.into()));
        }
        tracer.walk(kernel.body);
        tracer.found
    }
}

impl Tracer<'_> {
    fn uniform(&mut self, uniform: Uniform) -> Polynomial {
        self.found.uniforms.push(uniform);
        Polynomial::uniform(self.found.uniforms.len() - 1)
    }

    fn bind(&mut self, variable: VariableId, value: Value) {
        if !self.kernel[variable].assigned {
            self.variables[variable.0] = value;
        }
    }

    fn narrow(&mut self, constraint: Constraint) {
        // Code after a jump is still recorded, so that every access has an entry.
        let parent = self.scope.unwrap_or(0);
        self.found.scopes.push(Scope { parent, constraint });
        self.scope = Some(self.found.scopes.len() - 1);
    }

    /// Narrows the scope to where `condition` is `truth`.
    fn assume(&mut self, condition: &Value, truth: bool, depth: usize) {
        let constraint = match (condition, truth) {
            _ if depth > MAX_CONDITION_DEPTH => None,
            (Value::Not(inner), _) => return self.assume(inner, !truth, depth),
            (Value::Both(left, right), true) => {
                self.assume(left, true, depth + 1);
                return self.assume(right, true, depth + 1);
            }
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

    fn walk(&mut self, id: ExprId) -> Value {
        let kernel = self.kernel;
        match &kernel[id].kind {
            ExprKind::Literal(Literal::Bool(value), _) => return Value::from_form(Affine::constant((*value).into())),
            ExprKind::Literal(Literal::Integer { magnitude, negative }, _) => {
                if let Ok(value) = i128::try_from(*magnitude) {
                    return Value::from_form(Affine::constant(if *negative { -value } else { value }));
                }
            }
            ExprKind::Literal(Literal::Float(_), _) | ExprKind::Let(_, None) => {}
            ExprKind::Constant(..) => return Value::from_form(self.uniform(Uniform::Constant(id)).into()),
            ExprKind::Read(Place::Variable(variable)) => return self.variables[variable.0].clone(),
            ExprKind::Read(place) => self.record(place, id, true, false),
            ExprKind::Apply(operation, operands) => {
                let values: Vec<_> = operands.iter().map(|operand| self.walk(*operand)).collect();
                return self.apply(id, *operation, operands, values).unwrap_or_default();
            }
            ExprKind::And(left, right) => return self.short_circuit(*left, *right, true),
            ExprKind::Or(left, right) => return self.short_circuit(*left, *right, false),
            ExprKind::Cast(operand, _) => {
                if let Value::Integer(value) = self.walk(*operand) {
                    return match value.as_uniform() {
                        Some(uniform) => Value::from_form(self.uniform(Uniform::Derived(id, vec![uniform])).into()),
                        None => Value::Integer(value.unwrapped(*operand, true)),
                    };
                }
            }
            ExprKind::Let(variable, Some(value)) => {
                let value = self.walk(*value);
                self.bind(*variable, value);
            }
            ExprKind::Assign { place, operation, value } => {
                self.walk(*value);
                self.record(place, id, operation.is_some(), true);
            }
            ExprKind::Block { statements, value } => {
                for statement in statements {
                    self.walk(*statement);
                }
                return value.map(|value| self.walk(value)).unwrap_or_default();
            }
            ExprKind::If { condition, then, otherwise } => {
                let condition = self.walk(*condition);
                self.branch(&condition, Some(*then), *otherwise);
            }
            ExprKind::For { label, variable, range, body } => self.sequential_for(*label, *variable, range, *body),
            ExprKind::While { label, condition, body } => {
                let before = self.scope;
                self.narrow(Constraint::Opaque);
                self.walk(*condition);
                self.walk(*body);
                self.rejoin(before, self.leaves(id, *label));
            }
            ExprKind::Break(_) | ExprKind::Continue(_) | ExprKind::Panic(_) => self.scope = None,
        }
        Value::Unknown
    }

    fn record(&mut self, place: &Place, expr: ExprId, reads: bool, writes: bool) {
        let Place::Element(array, subscripts) = place else { return };
        let subscripts: Vec<_> = subscripts.iter().map(|subscript| self.walk(*subscript).integer()).collect();
        if self.scope.is_none() {
            self.narrow(Constraint::Opaque);
        }
        let (subscripts, scope) = (subscripts.into_iter().collect(), self.scope.unwrap_or(0));
        self.found.list.push(Access { array: *array, expr, reads, writes, subscripts, scope });
    }

    fn apply(&mut self, id: ExprId, operation: Operation, exprs: &[ExprId], values: Vec<Value>) -> Option<Value> {
        let name = operation.name();
        if name == "bit_not" {
            // Without types this may be an integer, but `Not` is only ever looked into as a condition.
            return values.into_iter().next().map(Value::negated);
        }
        let integers: Vec<_> = values.into_iter().map(Value::integer).collect::<Option<_>>()?;
        let difference = |from: usize, take: usize| {
            let [from, take] = [from, take].map(|at| integers[at].clone().unwrapped(exprs[at], false));
            from.combine(&take, Affine::minus)
        };
        Some(match (name, integers.as_slice()) {
            ("add" | "wrapping_add" | "wrapping_add_signed", [left, right]) => {Value::Integer(left.combine(right, Affine::plus)?)}
            ("sub" | "wrapping_sub", [left, right]) => Value::Integer(left.combine(right, Affine::minus)?),
            ("mul" | "wrapping_mul", [left, right]) => Value::Integer(left.combine(right, Affine::times)?),
            ("neg", [value]) => {
                Value::Integer(Integer { form: Affine::default().minus(&value.form)?, ..value.clone() })
            }
            ("shl", [value, by]) => {
                let factor = self.uniform(Uniform::Derived(id, vec![Polynomial::constant(1), by.as_uniform()?]));
                Value::Integer(Integer { form: value.form.times(&factor.into())?, ..value.clone() })
            }
            ("eq", _) => Value::Holds(difference(0, 1)?, Relation::Zero),
            ("ne", _) => Value::Holds(difference(0, 1)?, Relation::NotZero),
            ("ge", _) => Value::Holds(difference(0, 1)?, Relation::AtLeastZero),
            ("le", _) => Value::Holds(difference(1, 0)?, Relation::AtLeastZero),
            ("gt", _) => Value::Holds(difference(0, 1)?.plus(-1)?, Relation::AtLeastZero),
            ("lt", _) => Value::Holds(difference(1, 0)?.plus(-1)?, Relation::AtLeastZero),
            _ if uniform::is_followed(operation) => {
                let operands = integers.iter().map(Integer::as_uniform).collect::<Option<_>>()?;
                Value::from_form(self.uniform(Uniform::Derived(id, operands)).into())
            }
            _ => return None,
        })
    }

    /// `left && right` if `on` is true, `left || right` otherwise.
    fn short_circuit(&mut self, left: ExprId, right: ExprId, on: bool) -> Value {
        let sense = |value: Value| if on { value } else { value.negated() };
        let left = sense(self.walk(left));
        let right = sense(self.branch(&left, Some(right), None));
        sense(Value::Both(left.into(), right.into()))
    }

    /// Walks both arms of a branch, and returns the value of the first.
    fn branch(&mut self, condition: &Value, then: Option<ExprId>, otherwise: Option<ExprId>) -> Value {
        let before = self.scope;
        let [(value, then_start, then_end), (_, otherwise_start, otherwise_end)] = [(true, then), (false, otherwise)]
            .map(|(truth, arm)| {
                self.scope = before;
                self.assume(condition, truth, 0);
                let start = self.scope;
                (arm.map(|arm| self.walk(arm)).unwrap_or_default(), start, self.scope)
            });
        match (then_end, otherwise_end) {
            (None, only) | (only, None) => self.scope = only,
            _ => self.rejoin(before, then_end != then_start || otherwise_end != otherwise_start),
        }
        value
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
            kind => matches!(kind, ExprKind::Panic(_)),
        })
    }

    fn sequential_for(&mut self, label: Label, variable: VariableId, range: &Range, body: ExprId) {
        let mut exact = |id: ExprId| self.walk(id).integer().map(|value| value.unwrapped(id, false));
        let start = exact(range.start);
        let end = exact(range.end).and_then(|end| end.plus(range.inclusive.into()));
        let adaptors: Vec<_> = (range.adaptors.iter())
            .map(|adaptor| match adaptor {
                Adaptor::Rev => Adaptor::Rev,
                Adaptor::StepBy(step) => Adaptor::StepBy(exact(*step)),
            })
            .collect();
        let before = self.scope;
        let value = start.zip(end).and_then(|(start, end)| self.count(start, end, &adaptors));
        let leaves = self.leaves(body, label);
        let breaks = self.kernel.contains(body, &|kind| matches!(kind, ExprKind::Break(target) if *target == label));
        if value.is_none() || leaves || breaks {
            self.narrow(Constraint::Opaque);
        }
        self.bind(variable, value.map(Value::Integer).unwrap_or_default());
        self.walk(body);
        self.rejoin(before, leaves);
    }

    /// Enters a sequential loop under a new counter, and returns the loop variable in terms of it.
    fn count(&mut self, start: Integer, end: Integer, adaptors: &[Adaptor<Option<Integer>>]) -> Option<Integer> {
        let counter = self.found.counters;
        self.found.counters += 1;
        let mut length = end.combine(&start, Affine::minus)?;
        let one = Integer { form: Affine::constant(1), provisos: Vec::new() };
        // Only the set of values matters, so a final `rev` changes nothing.
        let stepping = match adaptors {
            [] | [Adaptor::Rev] => Some((&one, false)),
            [Adaptor::StepBy(Some(step))] | [Adaptor::StepBy(Some(step)), Adaptor::Rev] => Some((step, false)),
            [Adaptor::Rev, Adaptor::StepBy(Some(step))] => Some((step, true)),
            _ => None,
        };
        let (Some((step, from_end)), Some(_)) =
            (stepping.filter(|(step, _)| step.form.as_uniform().is_some()), length.form.as_uniform())
        else {
            self.narrow(Constraint::Between { counter, start, end });
            return Some(Integer { form: Affine::counter(counter), provisos: Vec::new() });
        };
        let travelled = Affine::counter(counter).times(&step.form)?;
        let form = if from_end { end.plus(-1)?.form.minus(&travelled)? } else { start.form.plus(&travelled)? };
        length.provisos.extend(step.provisos.iter().cloned());
        self.narrow(Constraint::Counts { counter, length, step: step.form.offset.clone() });
        Some(Integer { form, provisos: Vec::new() })
    }
}
