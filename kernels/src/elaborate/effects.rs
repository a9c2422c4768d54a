//! Finds out whether code changes anything. Its syntax cannot say, since a method may take `&mut self` unseen.

use super::environment::Environment;
use super::value::Value;
use super::{Elaborator, Flow};
use crate::ir::{AtomicAction, ExprKind, Place, VariableId};
use crate::syntax::Node;

impl Elaborator {
    /// Also says whether the code that `run` adds changes anything that was there before it, other than `excused`.
    fn watching<T>(&mut self, excused: &[VariableId], run: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<(T, bool)> {
        let (exprs, variables, arrays) =
            (self.kernel.exprs.len(), self.kernel.variables.len(), self.kernel.arrays.len());
        let result = run(self)?;
        let changes = self.kernel.exprs[exprs..].iter().any(|expr| match &expr.kind {
            ExprKind::Assign { place: Place::Variable(variable), .. } => {
                variable.0 < variables && !excused.contains(variable)
            }
            ExprKind::Assign { place: Place::Element(element), .. } => element.array.0 < arrays,
            ExprKind::Atomic(_, action) => !matches!(action, AtomicAction::Read),
            _ => false,
        });
        Ok((result, changes))
    }

    /// Whether calling a closure without parameters would change anything. The call is not kept.
    pub(super) fn has_effects(&mut self, closure: &Value) -> Flow<bool> {
        let trial = |elaborator: &mut Self| elaborator.nested(|elaborator| elaborator.call(closure, Vec::new()));
        self.watching(&[], trial).map(|(_, changes)| changes)
    }

    pub(super) fn without_effects(&mut self, code: &Node, environment: &Environment) -> Flow<Value> {
        let at = self.at;
        let (value, changes) =
            self.watching(&self.reduced.clone(), |elaborator| elaborator.evaluate(code, environment))?;
        self.at = at;
        if changes {
            let problem = "this changes something, and would not run as often as in the plain loop";
            return self.refuse(problem, "compute the value with `let`, before the update");
        }
        Ok(value)
    }
}

/// Whether it is a closure of the user's, or holds or can reach one.
pub(super) fn calls_users_code(value: &Value) -> bool {
    match value {
        Value::Closure(closure) => {
            let environment = &closure.0.environment;
            environment.frame.file.is_some()
                || environment.names().filter_map(|name| environment.variable(name)).any(calls_users_code)
        }
        Value::Record(_, fields) => fields.iter().any(|(_, field)| calls_users_code(field)),
        _ => false,
    }
}
