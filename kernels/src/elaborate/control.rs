//! Blocks, branches and jumps.

use super::environment::{Environment, Exit, TargetKind};
use super::value::{Atom, Value};
use super::{Elaborator, Flow, Stop};
use crate::ir::ExprKind;
use crate::syntax::{Arm, Kind, LabelName, Node, Passing, Pattern};
use std::rc::Rc;

/// What to do where a condition holds, with the names that it binds.
pub(super) type Consequence<'a> = &'a mut dyn FnMut(&mut Elaborator, &Environment) -> Flow<()>;

pub(super) fn has_let(condition: &Node) -> bool {
    match &*condition.kind {
        Kind::And(left, right) => has_let(left) || has_let(right),
        other => matches!(other, Kind::Matches(..)),
    }
}

impl Elaborator {
    pub(super) fn exit(&mut self) -> Rc<Exit> {
        Rc::new(Exit { holder: self.holder(), label: self.label(), taken: false.into() })
    }

    pub(super) fn leave<T>(&mut self, exit: &Exit, value: &Value) -> Flow<T> {
        self.deliver(&exit.holder, value)?;
        exit.taken.set(true);
        self.diverge(ExprKind::Break(exit.label))
    }

    /// The value with which `exit` was taken.
    pub(super) fn after(&mut self, exit: &Exit) -> Flow<Value> {
        self.load(&self.held(&exit.holder)?)
    }

    /// Runs code that may be left early. If it is not, it leaves no trace of that.
    pub(super) fn scope(&mut self, body: impl FnOnce(&mut Self, &Rc<Exit>) -> Flow<Value>) -> Flow<Value> {
        let exit = self.exit();
        let (block, value) = self.nested(|elaborator| {
            let value = body(elaborator, &exit)?;
            if exit.taken.get() {
                elaborator.deliver(&exit.holder, &value)?;
            }
            Ok(value)
        })?;
        if exit.taken.get() {
            self.emit(ExprKind::Scope { label: exit.label, body: block });
            self.after(&exit)
        } else {
            self.block.push(block);
            value.ok_or(Stop::Diverged)
        }
    }

    pub(super) fn when(&mut self, condition: Atom, then: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<()> {
        match condition.known() {
            Some(0) => Ok(()),
            Some(_) => then(self),
            None => {
                let (condition, (then, _)) = (self.read(condition), self.nested(then)?);
                self.emit(ExprKind::If { condition, then, otherwise: None });
                Ok(())
            }
        }
    }

    /// Goes on after the consequence, unless that jumps, whether or not the condition held.
    pub(super) fn provided(&mut self, condition: &Node, environment: &Environment, then: Consequence) -> Flow<()> {
        match &*condition.kind {
            Kind::And(left, right) if has_let(condition) => {
                self.provided(left, environment, &mut |elaborator, environment| {
                    elaborator.provided(right, environment, then)
                })
            }
            Kind::Matches(pattern, value) => {
                let place = self.place_for(value, borrows_mutably(pattern), environment)?;
                self.if_matches(pattern, &place, environment, then)
            }
            _ => {
                let holds = self.number(condition, environment)?;
                self.when(holds, |elaborator| then(elaborator, environment))
            }
        }
    }

    /// `then` ends in a jump, so that at most one alternative's runs to its end.
    fn if_matches(
        &mut self,
        pattern: &Pattern,
        place: &Value,
        environment: &Environment,
        then: Consequence,
    ) -> Flow<()> {
        if let Pattern::Or(options) = pattern
            && options.iter().any(binds)
        {
            return options.iter().try_for_each(|option| self.if_matches(option, place, environment, then));
        }
        let matches = self.test(pattern, place, environment)?;
        self.when(matches, |elaborator| {
            let inner = elaborator.bind(pattern, place.clone(), environment.clone())?;
            then(elaborator, &inner)
        })
    }

    pub(super) fn branch(
        &mut self,
        condition: &Node,
        then: &Node,
        otherwise: Option<&Node>,
        environment: &Environment,
    ) -> Flow<Value> {
        let arm = |elaborator: &mut Self, node: Option<&Node>| {
            node.map_or(Ok(Value::unit()), |node| elaborator.evaluate(node, environment))
        };
        if has_let(condition) {
            return self.scope(|elaborator, exit| {
                elaborator.provided(condition, environment, &mut |elaborator, inner| {
                    let value = elaborator.evaluate(then, inner)?;
                    elaborator.leave(exit, &value)
                })?;
                arm(elaborator, otherwise)
            });
        }
        let holder = self.holder();
        let holds = self.number(condition, environment)?;
        if let Some(known) = holds.known() {
            return arm(self, if known == 1 { Some(then) } else { otherwise });
        }
        let mut block = |node| {
            let deliver =
                |elaborator: &mut Self| arm(elaborator, node).and_then(|value| elaborator.deliver(&holder, &value));
            self.nested(deliver).map(|(block, _)| block)
        };
        let (then, otherwise) = (block(Some(then))?, Some(block(otherwise)?));
        let condition = self.read(holds);
        self.emit(ExprKind::If { condition, then, otherwise });
        self.load(&self.held(&holder)?)
    }

    pub(super) fn matching(&mut self, scrutinee: &Node, arms: &[Arm], environment: &Environment) -> Flow<Value> {
        let place = self.place_for(scrutinee, arms.iter().any(|arm| borrows_mutably(&arm.pattern)), environment)?;
        self.scope(|elaborator, exit| {
            for (at, Arm { pattern, guard, body }) in arms.iter().enumerate() {
                let is_split = matches!(pattern, Pattern::Or(options) if options.iter().any(binds));
                if guard.is_none() && !is_split {
                    // rustc has checked that nothing gets past the last arm.
                    let (_, matches) = elaborator.nested(|elaborator| elaborator.test(pattern, &place, environment))?;
                    if matches == Some(Atom::truth(true))
                        || (at + 1 == arms.len() && matches != Some(Atom::truth(false)))
                    {
                        let inner = elaborator.bind(pattern, place.clone(), environment.clone())?;
                        return elaborator.evaluate(body, &inner);
                    }
                }
                let run = &mut |elaborator: &mut Self, inner: &Environment| {
                    let value = elaborator.evaluate(body, inner)?;
                    elaborator.leave(exit, &value)
                };
                elaborator.if_matches(pattern, &place, environment, &mut |elaborator, inner| match guard {
                    Some(guard) => elaborator.provided(guard, inner, run),
                    None => run(elaborator, inner),
                })?;
            }
            Err(Stop::Diverged)
        })
    }

    pub(super) fn statements(
        &mut self,
        statements: &[Node],
        value: Option<&Node>,
        environment: &Environment,
    ) -> Flow<Value> {
        let mut environment = environment.clone();
        for statement in statements {
            let Kind::Let { pattern, value, otherwise } = &*statement.kind else {
                self.evaluate(statement, &environment)?;
                continue;
            };
            let Some(value) = value else {
                environment = self.declare_unset(pattern, environment);
                continue;
            };
            let place = self.place_for(value, borrows_mutably(pattern), &environment)?;
            self.locate(statement, &environment);
            if let Some(otherwise) = otherwise {
                let matches = self.test(pattern, &place, &environment)?;
                let fails = self.operate("bit_not", &[matches]);
                self.when(fails, |elaborator| elaborator.evaluate(otherwise, &environment).map(drop))?;
            }
            environment = self.bind(pattern, place, environment)?;
        }
        value.map_or(Ok(Value::unit()), |value| self.evaluate(value, &environment))
    }

    pub(super) fn labelled_block(
        &mut self,
        label: &LabelName,
        statements: &[Node],
        value: Option<&Node>,
        environment: &Environment,
    ) -> Flow<Value> {
        self.scope(|elaborator, exit| {
            elaborator.statements(
                statements,
                value,
                &environment.with_target(TargetKind::Block(label.clone()), exit, None),
            )
        })
    }

    /// `break` or `return`.
    pub(super) fn jump_out(
        &mut self,
        exit: Option<Rc<Exit>>,
        value: Option<&Node>,
        environment: &Environment,
    ) -> Flow<Value> {
        let value = value.map_or(Ok(Value::unit()), |value| self.evaluate(value, environment))?;
        match exit {
            Some(exit) => self.leave(&exit, &value),
            None => self.unsupported("leaving the parallel loop"),
        }
    }
}

fn binds(pattern: &Pattern) -> bool {
    has_binding(pattern, &|_| true)
}

fn borrows_mutably(pattern: &Pattern) -> bool {
    has_binding(pattern, &|passing| passing == Passing::Mutable)
}

fn has_binding(pattern: &Pattern, wanted: &dyn Fn(Passing) -> bool) -> bool {
    let has = |inner: &Pattern| has_binding(inner, wanted);
    match pattern {
        Pattern::Bind { passing, inner, .. } => wanted(*passing) || inner.as_deref().is_some_and(has),
        Pattern::Wild | Pattern::Unit(_) | Pattern::Equals(_) | Pattern::Range { .. } => false,
        Pattern::Reference(inner) => has(inner),
        Pattern::Fields { fields, .. } => fields.iter().any(|(_, field)| has(field)),
        Pattern::Slice { before, rest, after } => before.iter().chain(after).chain(rest.as_deref()).any(has),
        Pattern::Or(options) => options.iter().any(has),
    }
}
