//! Prints a kernel in a Rust-like form, with each variable's number beside its name.

use crate::ir::{Adaptor, ExprId, ExprKind, Kernel, Literal, Place, VariableId};
use std::fmt;

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counters: Vec<_> = self.loops.iter().map(|parallel| self.variable_text(parallel.variable)).collect();
        write!(f, "parallel for {}", counters.join(", "))?;
        for reduction in &self.reductions {
            write!(f, " reduction({}: {})", reduction.operator.symbol(), self.variable_text(reduction.variable))?;
        }
        write!(f, " {}", self.text(self.body))
    }
}

impl Kernel {
    fn variable_text(&self, id: VariableId) -> String {
        format!("{}#{}", self[id].name, id.0)
    }

    fn list_text(&self, ids: &[ExprId]) -> String {
        ids.iter().map(|id| self.text(*id)).collect::<Vec<_>>().join(", ")
    }

    fn place_text(&self, place: &Place) -> String {
        match place {
            Place::Variable(variable) => self.variable_text(*variable),
            Place::Element(array, subscripts) => format!("{}[{}]", self[*array].name, self.list_text(subscripts)),
        }
    }

    /// Two expressions that print alike compute the same value.
    pub fn text(&self, id: ExprId) -> String {
        let text = |id: &ExprId| self.text(*id);
        match &self[id].kind {
            ExprKind::Literal(Literal::Bool(value), _) => value.to_string(),
            ExprKind::Literal(Literal::Integer { magnitude, negative }, _) => {
                format!("{}{magnitude}", if *negative { "-" } else { "" })
            }
            ExprKind::Literal(Literal::Float(text), _) | ExprKind::Constant(text, _) => text.clone(),
            ExprKind::Read(place) => self.place_text(place),
            ExprKind::Apply(operation, operands) => match (operation.symbol(), operands.as_slice()) {
                (Some(symbol), [left, right]) => format!("({} {symbol} {})", text(left), text(right)),
                (symbol, _) => format!("{}({})", symbol.unwrap_or(operation.name()), self.list_text(operands)),
            },
            ExprKind::And(left, right) => format!("({} && {})", text(left), text(right)),
            ExprKind::Or(left, right) => format!("({} || {})", text(left), text(right)),
            ExprKind::Cast(value, slot) => format!("({} as T{})", text(value), slot.0),
            ExprKind::Let(variable, None) => format!("let {}", self.variable_text(*variable)),
            ExprKind::Let(variable, Some(value)) => format!("let {} = {}", self.variable_text(*variable), text(value)),
            ExprKind::Assign { place, operation, value } => {
                let symbol = operation.and_then(|operation| operation.symbol()).unwrap_or("");
                format!("{} {symbol}= {}", self.place_text(place), text(value))
            }
            ExprKind::Block { statements, value } => {
                let lines = statements.iter().map(|id| text(id) + ";").chain(value.iter().map(text));
                format!("{{{}\n}}", lines.map(|line| format!("\n{line}").replace('\n', "\n    ")).collect::<String>())
            }
            ExprKind::If { condition, then, otherwise } => {
                let otherwise = otherwise.map(|id| format!(" else {}", text(&id))).unwrap_or_default();
                format!("if {} {}{otherwise}", text(condition), text(then))
            }
            ExprKind::For { label, variable, range, body } => {
                let dots = if range.inclusive { "..=" } else { ".." };
                let mut values = format!("({}{dots}{})", text(&range.start), text(&range.end));
                for adaptor in &range.adaptors {
                    values = match adaptor {
                        Adaptor::Rev => format!("{values}.rev()"),
                        Adaptor::StepBy(step) => format!("{values}.step_by({})", text(step)),
                    };
                }
                format!("'{}: for {} in {values} {}", label.0, self.variable_text(*variable), text(body))
            }
            ExprKind::While { label, condition, body } => {
                format!("'{}: while {} {}", label.0, text(condition), text(body))
            }
            ExprKind::Break(label) => format!("break '{}", label.0),
            ExprKind::Continue(label) => format!("continue '{}", label.0),
            ExprKind::Panic(message) => format!("panic!({message:?})"),
        }
    }
}
