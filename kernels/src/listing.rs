//! Lists a kernel in a Rust-like form, with each variable's number beside its name.

use crate::ir::{Adaptor, AtomicAction, Element, ExprId, ExprKind, Kernel, Place, VariableId};
use std::fmt;

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counters: Vec<_> = self.loops.iter().map(|parallel| self.variable_text(parallel.variable)).collect();
        write!(f, "parallel for {}", counters.join(", "))?;
        for reduction in &self.reductions {
            write!(f, " reduction({}: {})", reduction.operator.symbol(), self.variable_text(reduction.variable))?;
        }
        if !self.privates.is_empty() {
            write!(f, " private {}", self.text(self.prologue))?;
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

    fn element_text(&self, Element { array, row, index, field }: &Element) -> String {
        let row = row.map(|row| format!("[{}]", self.text(row))).unwrap_or_default();
        let field =
            field.map(|field| format!(".byte({})", self.list_text(&[field.part, field.inside]))).unwrap_or_default();
        format!("{}{row}[{}]{field}", self[*array].name, self.text(*index))
    }

    fn place_text(&self, place: &Place) -> String {
        match place {
            Place::Variable(variable) => self.variable_text(*variable),
            Place::Element(element) => self.element_text(element),
        }
    }

    fn text(&self, id: ExprId) -> String {
        let text = |id: &ExprId| self.text(*id);
        match &self[id].kind {
            ExprKind::Constant(bits) => self.type_of(id).format(*bits),
            ExprKind::Read(place) => self.place_text(place),
            ExprKind::Apply(operation, operands) => match (operation.symbol(), operands.as_slice()) {
                (Some(symbol), [left, right]) => format!("({} {symbol} {})", text(left), text(right)),
                (symbol, _) => format!("{}({})", symbol.unwrap_or(operation.name()), self.list_text(operands)),
            },
            ExprKind::Fails(operation, operands) => format!("{}_fails({})", operation.name(), self.list_text(operands)),
            ExprKind::And(left, right) => format!("({} && {})", text(left), text(right)),
            ExprKind::Or(left, right) => format!("({} || {})", text(left), text(right)),
            ExprKind::Cast(value) => format!("({} as {})", text(value), self.type_of(id)),
            ExprKind::Below { value, limit, inclusive, .. } => {
                format!("checked({} {} {})", text(value), if *inclusive { "<=" } else { "<" }, text(limit))
            }
            ExprKind::Atomic(element, action) => {
                let action = match action {
                    AtomicAction::Read => "read".to_string(),
                    AtomicAction::Write(value) => format!("write {}", text(value)),
                    AtomicAction::Update { operation, value, reversed } => {
                        format!("{}{} {}", if *reversed { "reversed " } else { "" }, operation.name(), text(value))
                    }
                };
                format!("atomic({}, {action})", self.element_text(element))
            }
            ExprKind::Let(variable, None) => format!("let {}", self.variable_text(*variable)),
            ExprKind::Let(variable, Some(value)) => format!("let {} = {}", self.variable_text(*variable), text(value)),
            ExprKind::Declare(array) => format!("let {}[..]", self[*array].name),
            ExprKind::Assign { place, value } => format!("{} = {}", self.place_text(place), text(value)),
            ExprKind::Block { statements, value } => {
                let lines = statements.iter().map(|id| text(id) + ";").chain(value.iter().map(text));
                format!("{{{}\n}}", lines.map(|line| format!("\n{line}").replace('\n', "\n    ")).collect::<String>())
            }
            ExprKind::If { condition, then, otherwise } => {
                let otherwise = otherwise.map(|id| format!(" else {}", text(&id))).unwrap_or_default();
                format!("if {} {}{otherwise}", text(condition), text(then))
            }
            ExprKind::For { label, variable, range, lanes, body } => {
                let dots = if range.inclusive { "..=" } else { ".." };
                let mut values = format!("({}{dots}{})", text(&range.start), text(&range.end));
                for adaptor in &range.adaptors {
                    values = match adaptor {
                        Adaptor::Rev => format!("{values}.rev()"),
                        Adaptor::StepBy(step) => format!("{values}.step_by({})", text(step)),
                    };
                }
                let vector = if lanes.is_some() { "vector " } else { "" };
                format!("'{}: {vector}for {} in {values} {}", label.0, self.variable_text(*variable), text(body))
            }
            ExprKind::While { label, condition, body } => {
                format!("'{}: while {} {}", label.0, text(condition), text(body))
            }
            ExprKind::Scope { label, body } => format!("'{}: {}", label.0, text(body)),
            ExprKind::Break(label) => format!("break '{}", label.0),
            ExprKind::Continue(label) => format!("continue '{}", label.0),
            ExprKind::Panic(message, values) => {
                format!("panic!({:?})", message.format(|at, _| format!("{{{}}}", text(&values[at]))))
            }
        }
    }
}
