//! Writes the expressions that give a value.

use super::Emitter;
use crate::Type;
use crate::cuda::code::{Code, list};
use crate::cuda::{checks, text};
use crate::ir::{ExprId, ExprKind};
use crate::message::Message;
use crate::operations::Operation;

impl Emitter<'_> {
    /// Evaluates `code`, which stands for `id`, here and now.
    pub(super) fn snapshot(&mut self, id: ExprId, code: &Code) -> Code {
        let name = self.temporary();
        self.line(id, format!("const {} {name} = {};", self.ir.type_of(id), code.bare()));
        Code::Atom(name)
    }

    pub(super) fn repeatable(&mut self, id: ExprId, code: Code) -> Code {
        if matches!(code, Code::Atom(_)) { code } else { self.snapshot(id, &code) }
    }

    /// Evaluates left to right: a value is set aside if a later one has statements, which may assign to anything.
    pub(super) fn operands(&mut self, ids: &[ExprId]) -> Vec<Code> {
        let has_statements = |at: &usize| self.ir.contains(ids[*at], &|kind| matches!(kind, ExprKind::Block { .. }));
        let last_to_assign = (1..ids.len()).rfind(has_statements).unwrap_or(0);
        let evaluate = |(at, id): (usize, &ExprId)| match self.value(*id) {
            code if at < last_to_assign => self.snapshot(*id, &code),
            code => code,
        };
        ids.iter().enumerate().map(evaluate).collect()
    }

    fn repeatable_operands(&mut self, ids: &[ExprId]) -> Vec<Code> {
        self.operands(ids).into_iter().zip(ids).map(|(code, id)| self.repeatable(*id, code)).collect()
    }

    pub(super) fn value(&mut self, id: ExprId) -> Code {
        let ir = self.ir;
        let ty = ir.type_of(id);
        match &ir[id].kind {
            _ if let Some(code) = self.ready_made(id) => code,
            ExprKind::Constant(bits) => Code::Atom(text::constant(ty, *bits)),
            ExprKind::Read(place) => self.read(id, place),
            ExprKind::Atomic(element, action) => self.atomic(id, element, *action),
            ExprKind::Apply(operation, operands) => self.apply(id, *operation, operands),
            ExprKind::Fails(operation, operands) => {
                let codes = self.repeatable_operands(operands);
                fails(*operation, ir.type_of(operands[0]), true, &codes).unwrap_or(Code::Atom("false".to_string()))
            }
            ExprKind::And(left, right) => self.short_circuit(id, *left, "&&", *right),
            ExprKind::Or(left, right) => self.short_circuit(id, *left, "||", *right),
            ExprKind::Cast(operand) => {
                let function = match ir.type_of(*operand) {
                    from if from.is_float() && ty.is_integer() => format!("acc::saturate<{ty}>"),
                    _ if ty.bytes() == 2 => format!("acc::wrap<{ty}>"),
                    _ => ty.to_string(),
                };
                Code::Primary(format!("{function}({})", self.value(*operand).bare()))
            }
            ExprKind::Below { value, limit, .. } if self.plan.proved.contains(&id) => {
                self.operands(&[*value, *limit]).swap_remove(0)
            }
            ExprKind::Below { value, limit, inclusive, wording } => {
                let codes = self.repeatable_operands(&[*value, *limit]);
                let compared = match ir[*value].kind {
                    // A 64-bit comparison takes two instructions.
                    ExprKind::Cast(from) if matches!(ir.type_of(from), Type::U8 | Type::U16) => {
                        codes.iter().map(|code| Code::Primary(format!("acc::narrow({})", code.bare()))).collect()
                    }
                    _ => codes.clone(),
                };
                let beyond = compared[0].infix(if *inclusive { ">" } else { ">=" }, &compared[1]);
                let values: Vec<_> = codes.iter().map(|code| (Type::Usize, code.clone())).collect();
                self.fail_if(id, Some(beyond.bare()), Message::from_wording(wording), &values);
                codes[0].clone()
            }
            ExprKind::Block { statements, value } => {
                statements.iter().for_each(|statement| self.statement(*statement));
                // A block without a value never ends.
                value.map_or(Code::Atom(text::constant(ty, 0)), |value| self.value(value))
            }
            other => unreachable!("{other:?} gives no value"),
        }
    }

    fn apply(&mut self, at: ExprId, operation: Operation, operands: &[ExprId]) -> Code {
        let ir = self.ir;
        let ty = ir.type_of(operands[0]);
        let failures = checks::failures(ir, &self.plan.proved, at);
        let mut codes = if failures.is_empty() { self.operands(operands) } else { self.repeatable_operands(operands) };
        for failure in failures {
            let shown = if failure.message.contains('{') { &codes[1..] } else { &[] };
            let values: Vec<_> = shown.iter().map(|code| (ty, code.clone())).collect();
            let test = format!("acc::{}({})", failure.test, list(&codes));
            self.fail_if(at, Some(&test), Message::from_wording(failure.message), &values);
        }
        let may_end_a_loop =
            matches!(operation.name(), "lt" | "le" | "gt" | "ge") && self.enclosing.iter().any(|each| each.is_loop);
        if may_end_a_loop && ty.is_integer() && operands.iter().all(|id| ir.constant(*id).is_none()) {
            codes[0] = Code::Primary(format!("acc::opaque({})", codes[0].bare()));
        }
        unchecked(operation, ty, &codes)
    }

    fn short_circuit(&mut self, at: ExprId, left: ExprId, symbol: &'static str, right: ExprId) -> Code {
        let left = self.value(left);
        let (mut statements, right) = self.aside(|emitter| emitter.value(right));
        if statements.is_empty() {
            return left.infix(symbol, &right);
        }
        let name = self.temporary();
        self.line(at, format!("bool {name} = {};", left.bare()));
        self.line(at, format!("if ({}{name}) {{", if symbol == "||" { "!" } else { "" }));
        statements.push(self.ir[at].location, format!("{name} = {};", right.bare()));
        self.lines.indented(statements);
        self.line(at, "}");
        Code::Atom(name)
    }
}

/// The operation, on operands that are known not to make it panic.
pub(super) fn unchecked(operation: Operation, ty: Type, codes: &[Code]) -> Code {
    match (operation.symbol().filter(|symbol| means_the_same_in_cpp(symbol, ty)), codes) {
        (Some(symbol), [left, right]) => left.infix(symbol, right),
        (Some(symbol), [only]) => Code::Prefixed(format!("{symbol}{}", only.operand())),
        _ => Code::Primary(format!("acc::{}({})", operation.name(), list(codes))),
    }
}

/// Whether the operation panics; `None` if it never does.
pub(super) fn fails(operation: Operation, ty: Type, overflow_checks: bool, codes: &[Code]) -> Option<Code> {
    let failures = operation.failures(ty, overflow_checks);
    let tests = failures.map(|failure| Code::Primary(format!("acc::{}({})", failure.test, list(codes))));
    tests.reduce(|earlier, test| earlier.infix("||", &test))
}

/// C++ widens small integers, leaves signed overflow and long shifts undefined, and has no `%` for floats.
fn means_the_same_in_cpp(symbol: &str, ty: Type) -> bool {
    let wide = ty.is_integer() && ty.bytes() >= 4;
    match symbol {
        "<<" | ">>" => false,
        "!" => ty == Type::Bool,
        "+" | "-" | "*" => ty.is_float() || (wide && !ty.is_signed_integer()),
        "/" => ty.is_float() || wide,
        "%" | "&" | "|" | "^" => wide,
        _ => true,
    }
}
