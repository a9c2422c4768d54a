//! Sequential loops, over ranges and over the prelude's two kinds of iterator.
//!
//! An `Indexed` iterator has a `len` and a function `at` from a position to an item, so a loop over it is counted and
//! its subscripts are affine. A `Pushed` one has only a function `each`, which calls its argument on every item.

use super::control::has_let;
use super::environment::{Closure, Environment, Exit, TargetKind};
use super::value::{Atom, Shared, Value};
use super::{Elaborator, Flow};
use crate::footprint::Steps;
use crate::ir::{self, Adaptor, ExprKind, Label, Range};
use crate::syntax::{Function, LabelName, Lanes, Node};
use std::rc::Rc;
use std::sync::Arc;

/// The directions of the richest lattice in common use.
const MOST_TURNS_WRITTEN_OUT: u64 = 27;
/// Beyond this many expressions, before tidying, loops are written out no more.
const MOST_EXPRESSIONS: usize = 1 << 16;

struct Counted {
    start: Atom,
    end: Atom,
    inclusive: bool,
    adaptors: Vec<Adaptor<Atom>>,
}

impl Counted {
    fn up_to(end: Atom) -> Counted {
        Counted { start: Atom::size(0), end, inclusive: false, adaptors: Vec::new() }
    }

    fn of(values: &Value) -> Option<Counted> {
        let Value::Record(nominal, _) = values else { return None };
        let number = |name| if let Value::Scalar(atom) = values.field(name)? { Some(*atom) } else { None };
        let adaptor = match nominal.name {
            "Range" | "RangeInclusive" => {
                let inclusive = nominal.name == "RangeInclusive";
                return Some(Counted { start: number("start")?, end: number("end")?, inclusive, adaptors: Vec::new() });
            }
            "Rev" => Adaptor::Rev,
            "StepBy" => Adaptor::StepBy(number("step")?),
            _ => return None,
        };
        let mut counted = Counted::of(values.field("range")?)?;
        counted.adaptors.push(adaptor);
        Some(counted)
    }

    /// Its values, if they are few and known.
    fn few(&self) -> Option<Vec<Atom>> {
        let Atom::Constant(ty, start) = self.start else { return None };
        let known = |adaptor: &Adaptor<Atom>| match adaptor {
            Adaptor::Rev => Some(Adaptor::Rev),
            Adaptor::StepBy(step) => step.known().map(Adaptor::StepBy),
        };
        let adaptors: Vec<_> = self.adaptors.iter().map(known).collect::<Option<_>>()?;
        let steps = Steps::of_range(ty, [start, self.end.known()?], self.inclusive, adaptors.into_iter())?;
        let value = |turn| Atom::Constant(ty, ty.truncate(steps.value(turn)));
        (steps.count <= MOST_TURNS_WRITTEN_OUT).then(|| (0..steps.count).map(value).collect())
    }
}

impl Elaborator {
    fn counted(
        &mut self,
        label: Label,
        counted: Counted,
        lanes: Option<ir::Lanes>,
        mut body: impl FnMut(&mut Self, Atom) -> Flow<()>,
    ) -> Flow<()> {
        let (at, variable) = (self.at, self.variable(self.type_of(counted.start)));
        let (body, _) = self.until_stable(label, |elaborator| {
            elaborator.nested(|elaborator| body(elaborator, Atom::Fixed(variable)))
        })?;
        self.at = at;
        let (start, end) = (self.read(counted.start), self.read(counted.end));
        let adaptors = counted.adaptors.into_iter().map(|adaptor| adaptor.map(|step| self.read(*step)));
        let range = Range { start, end, inclusive: counted.inclusive, adaptors: adaptors.collect() };
        self.emit(ExprKind::For { label, variable, range, lanes, body });
        Ok(())
    }

    /// The loop's values, if it is to be written out.
    fn turns(&mut self, counted: &Counted) -> Option<Vec<Atom>> {
        let turns = counted.few()?;
        self.has_short_loop = true;
        (self.passing.writes_out && self.kernel.exprs.len() < MOST_EXPRESSIONS).then_some(turns)
    }

    pub(super) fn count_to(&mut self, end: Atom, body: impl FnMut(&mut Self, Atom) -> Flow<()>) -> Flow<()> {
        let label = self.label();
        self.counted(label, Counted::up_to(end), None, body)
    }

    pub(super) fn for_loop(
        &mut self,
        label: &LabelName,
        values: Value,
        body: &Arc<Function>,
        lanes: Option<&Lanes>,
        environment: &Environment,
    ) -> Flow<Value> {
        let values = match Counted::of(&values) {
            Some(_) => values,
            None => self.standard_method("into_iter", vec![values], environment)?,
        };
        let lanes = lanes.map(|lanes| self.lanes(lanes, environment)).transpose()?;
        let (counted, at) = match (Counted::of(&values), values.field("at"), values.field("len")) {
            (Some(counted), ..) => (counted, None),
            (None, Some(at), Some(len)) => (Counted::up_to(self.atom(len)?), Some(at)),
            _ => return self.pushed_loop(label, &values, body, environment),
        };
        let item = |elaborator: &mut Self, counter: Atom| {
            at.map_or(Ok(counter.into()), |at| elaborator.call(at, vec![counter.into()]))
        };
        if let Some(turns) = lanes.is_none().then(|| self.turns(&counted)).flatten() {
            return self.scope(|elaborator, exit| {
                for counter in turns {
                    let item = item(elaborator, counter)?;
                    elaborator.turn(body, environment, &(label.clone(), exit.clone()), item)?;
                }
                Ok(Value::unit())
            });
        }
        let exit = self.exit();
        let inner =
            environment.with_target(TargetKind::Loop(label.clone()), &exit, Some(ExprKind::Continue(exit.label)));
        self.counted(exit.label, counted, lanes, |elaborator, counter| {
            let item = item(elaborator, counter)?;
            elaborator.iteration(body, item, inner.clone()).map(drop)
        })?;
        Ok(Value::unit())
    }

    fn lanes(&mut self, lanes: &Lanes, environment: &Environment) -> Flow<ir::Lanes> {
        let lower = |reduction| self.reduction(reduction, |elaborator, node| elaborator.place(node, environment));
        Ok(ir::Lanes { reductions: lanes.reductions.iter().map(lower).collect::<Flow<_>>()?, auto: lanes.auto })
    }

    fn iteration(&mut self, body: &Function, item: Value, environment: Environment) -> Flow<Value> {
        let inner = self.bind(&body.parameters[0], item, environment)?;
        self.evaluate(&body.body, &inner)
    }

    fn pushed_loop(
        &mut self,
        label: &LabelName,
        values: &Value,
        body: &Arc<Function>,
        environment: &Environment,
    ) -> Flow<Value> {
        let Some(each) = values.field("each") else { return self.unsupported("a loop over this") };
        self.scope(|elaborator, exit| {
            let of_loop = Some((label.clone(), exit.clone()));
            let closure = Closure { function: body.clone(), environment: environment.clone(), of_loop };
            elaborator.call(each, vec![Value::Closure(Shared::new(closure))])
        })
    }

    /// The body of a loop that is written out, or is over a `Pushed` iterator, for one item.
    pub(super) fn turn(
        &mut self,
        body: &Function,
        environment: &Environment,
        (label, exit): &(LabelName, Rc<Exit>),
        item: Value,
    ) -> Flow<Value> {
        self.scope(|elaborator, next| {
            // Whether `continue` is used shows only afterwards. Tidying removes a scope that nothing leaves.
            next.taken.set(true);
            elaborator.deliver(&next.holder, &Value::unit())?;
            let inner =
                environment.with_target(TargetKind::Loop(label.clone()), exit, Some(ExprKind::Break(next.label)));
            elaborator.iteration(body, item, inner)
        })
    }

    pub(super) fn while_loop(
        &mut self,
        name: &LabelName,
        condition: Option<&Node>,
        body: &Node,
        environment: &Environment,
    ) -> Flow<Value> {
        let (exit, at) = (self.exit(), self.at);
        let (label, next) = (exit.label, ExprKind::Continue(exit.label));
        let inner = environment.with_target(TargetKind::Loop(name.clone()), &exit, Some(next.clone()));
        let (with_lets, plain) =
            (condition.filter(|condition| has_let(condition)), condition.filter(|condition| !has_let(condition)));
        let holds = |elaborator: &mut Self| {
            plain.map_or(Ok(Atom::truth(true)), |condition| elaborator.number(condition, &inner))
        };
        let iteration = |elaborator: &mut Self| {
            let Some(condition) = with_lets else { return elaborator.evaluate(body, &inner) };
            elaborator.provided(condition, &inner, &mut |elaborator, inner| {
                elaborator.evaluate(body, inner)?;
                elaborator.diverge(next.clone())
            })?;
            elaborator.leave(&exit, &Value::unit())
        };
        let (holds, (body, _)) = self.until_stable(label, |elaborator| {
            Ok((elaborator.nested_condition(holds)?, elaborator.nested(iteration)?))
        })?;
        self.at = at;
        self.emit(ExprKind::While { label, condition: holds, body });
        if condition.is_some() { Ok(Value::unit()) } else { self.after(&exit) }
    }
}
