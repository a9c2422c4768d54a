//! Writes one iteration as C++ statements.
//!
//! An expression becomes a C++ expression without side effects, after statements that do whatever else it needs:
//! its checks, its `let`s and its assignments. So C++'s loose order of evaluation never matters.

use super::code::{Code, list};
use super::text::{self, Lines, Names};
use super::{FaultSite, Variant};
use crate::footprint::Stream;
use crate::ir::{Adaptor, ExprId, ExprKind, Label, Place, Range, VariableId};
use crate::operations::Operation;
use crate::{Type, TypedKernel};
use std::collections::HashSet;

pub(super) fn emit(
    kernel: &TypedKernel,
    names: &Names,
    variant: Variant,
    streams: &[Stream],
) -> (Lines, Vec<FaultSite>) {
    let mut emitter = Emitter {
        kernel,
        names,
        proved: kernel.accesses.affine().filter(|_| variant == Variant::Proved).collect(),
        streams,
        lines: Lines::default(),
        faults: Vec::new(),
        temporaries: 0,
        loops: Vec::new(),
        jump_targets: HashSet::new(),
    };
    emitter.statement(kernel.ir.body, None);
    (emitter.lines, emitter.faults)
}

struct Emitter<'a> {
    kernel: &'a TypedKernel,
    names: &'a Names,
    /// Accesses that need no bounds check.
    proved: HashSet<ExprId>,
    /// Arrays whose elements at the loop variable are in registers.
    streams: &'a [Stream],
    lines: Lines,
    faults: Vec<FaultSite>,
    temporaries: usize,
    /// The sequential loops around the current statement.
    loops: Vec<Label>,
    jump_targets: HashSet<String>,
}

impl Emitter<'_> {
    fn line(&mut self, at: ExprId, text: impl Into<String>) {
        self.lines.push(self.kernel.ir[at].line, text);
    }

    /// Runs `write`, and returns the statements that it wrote instead of keeping them.
    fn aside<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> (Lines, T) {
        let outer = std::mem::take(&mut self.lines);
        let result = write(self);
        (std::mem::replace(&mut self.lines, outer), result)
    }

    fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        let (inner, ()) = self.aside(write);
        self.lines.indented(inner);
    }

    fn temporary(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}", self.temporaries)
    }

    /// Evaluates `code`, which stands for `id`, here and now.
    fn snapshot(&mut self, id: ExprId, code: &Code) -> Code {
        let name = self.temporary();
        self.line(id, format!("const {} {name} = {};", self.kernel.type_of(id), code.bare()));
        Code::Atom(name)
    }

    fn repeatable(&mut self, id: ExprId, code: Code) -> Code {
        if matches!(code, Code::Atom(_)) { code } else { self.snapshot(id, &code) }
    }

    /// Evaluates left to right: a value is set aside if a later one assigns to anything.
    fn operands(&mut self, ids: &[ExprId]) -> Vec<Code> {
        let ir = &self.kernel.ir;
        let last_to_assign = (1..ids.len())
            .rfind(|at| ir.contains(ids[*at], &|kind| matches!(kind, ExprKind::Assign { .. })))
            .unwrap_or(0);
        let evaluate = |(at, id): (usize, &ExprId)| match self.value(*id) {
            code if at < last_to_assign => self.snapshot(*id, &code),
            code => code,
        };
        ids.iter().enumerate().map(evaluate).collect()
    }

    fn fail_if(&mut self, at: ExprId, condition: &str, wording: &str, values: Option<(Type, &[Code])>) {
        let line = self.kernel.ir[at].line;
        self.faults.push(FaultSite { line, wording: wording.to_string(), values: values.map(|(ty, _)| ty) });
        let values = values.map(|(_, codes)| format!(", {}", list(codes))).unwrap_or_default();
        self.line(at, format!("if ({condition}) return fault.raise({}{values});", self.faults.len()));
    }

    fn value(&mut self, id: ExprId) -> Code {
        let kernel = self.kernel;
        let ty = kernel.type_of(id);
        if let Some(bits) = kernel.constant(id) {
            return Code::Atom(text::constant(ty, bits));
        }
        match &kernel.ir[id].kind {
            ExprKind::Read(place) => {
                let subscripts = self.operands(&kernel.ir[id].kind.children());
                self.place(id, place, subscripts)
            }
            ExprKind::Apply(operation, operands) => {
                let codes = self.operands(operands);
                self.apply(id, *operation, kernel.type_of(operands[0]), operands.iter().copied().zip(codes).collect())
            }
            ExprKind::And(left, right) => self.short_circuit(id, *left, "&&", *right),
            ExprKind::Or(left, right) => self.short_circuit(id, *left, "||", *right),
            ExprKind::Cast(operand, _) => {
                let function = match kernel.type_of(*operand) {
                    from if from.is_float() && ty.is_integer() => format!("acc::saturate<{ty}>"),
                    _ if ty.bytes() == 2 => format!("acc::wrap<{ty}>"),
                    _ => ty.to_string(),
                };
                Code::Primary(format!("{function}({})", self.value(*operand).bare()))
            }
            ExprKind::Block { statements, value: Some(value) } => {
                statements.iter().for_each(|statement| self.statement(*statement, None));
                self.value(*value)
            }
            _ => {
                let name = self.temporary();
                self.line(id, format!("{ty} {name};"));
                self.statement(id, Some(&name));
                Code::Atom(name)
            }
        }
    }

    fn place(&mut self, access: ExprId, place: &Place, subscripts: Vec<Code>) -> Code {
        let (array, ids) = match place {
            Place::Variable(variable) => return Code::Atom(self.names.variable(*variable).to_string()),
            Place::Element(array, ids) => (*array, ids),
        };
        if self.streams.iter().any(|stream| stream.accesses.contains(&access)) {
            return Code::Primary(format!("{}run[lane]", self.names.array(array)));
        }
        let mut flat: Option<Code> = None;
        for (axis, (id, mut subscript)) in ids.iter().zip(subscripts).enumerate() {
            let extent = self.names.extent(array, axis);
            if !self.proved.contains(&access) {
                subscript = self.repeatable(*id, subscript);
                let on_axis = if ids.len() > 1 { format!(" on axis {axis}") } else { String::new() };
                let wording = format!("index out of bounds: the len is {{1}} but the index is {{2}}{on_axis}");
                let values = [Code::Atom(extent.clone()), subscript.clone()];
                self.fail_if(
                    access,
                    &format!("{} >= {extent}", subscript.bare()),
                    &wording,
                    Some((Type::Usize, &values)),
                );
            }
            flat = Some(match flat {
                Some(outer) => outer.infix("*", &Code::Atom(extent)).infix("+", &subscript),
                None => subscript,
            });
        }
        Code::Primary(format!("{}[{}]", self.names.array(array), flat.expect("an element has a subscript").bare()))
    }

    fn apply(&mut self, at: ExprId, operation: Operation, ty: Type, operands: Vec<(ExprId, Code)>) -> Code {
        let kernel = self.kernel;
        let divisor = operands.get(1).and_then(|(id, _)| ty.integer(kernel.constant(*id)?));
        let ruled_out = |test| matches!(test, "divisor_is_zero" | "div_overflows") && divisor.is_some_and(|by| by > 0);
        let failures: Vec<_> =
            operation.failures(ty, kernel.overflow_checks).filter(|failure| !ruled_out(failure.test)).collect();
        let codes: Vec<_> = (operands.into_iter())
            .map(|(id, code)| if failures.is_empty() { code } else { self.repeatable(id, code) })
            .collect();
        for failure in failures {
            let values = failure.message.contains('{').then(|| (ty, &codes[1..]));
            self.fail_if(at, &format!("acc::{}({})", failure.test, list(&codes)), failure.message, values);
        }
        match (operation.symbol().filter(|symbol| means_the_same_in_cpp(symbol, ty)), codes.as_slice()) {
            (Some(symbol @ ("<" | "<=" | ">" | ">=")), [left, right]) if ty.is_integer() && !self.loops.is_empty() => {
                Code::Primary(format!("acc::opaque({})", left.bare())).infix(symbol, right)
            }
            (Some(symbol), [left, right]) => left.infix(symbol, right),
            (Some(symbol), [only]) => Code::Prefixed(format!("{symbol}{}", only.operand())),
            _ => Code::Primary(format!("acc::{}({})", operation.name(), list(&codes))),
        }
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
        statements.push(self.kernel.ir[at].line, format!("{name} = {};", right.bare()));
        self.lines.indented(statements);
        self.line(at, "}");
        Code::Atom(name)
    }

    /// Runs `id`, leaving its value, if it has one, in `result`.
    fn statement(&mut self, id: ExprId, result: Option<&str>) {
        let kernel = self.kernel;
        match &kernel.ir[id].kind {
            ExprKind::Let(variable, value) => self.declare(id, *variable, *value),
            ExprKind::Assign { place, operation, value } => self.assign(id, place, *operation, *value),
            ExprKind::Block { statements, value } => {
                statements.iter().for_each(|statement| self.statement(*statement, None));
                value.iter().for_each(|value| self.statement(*value, result));
            }
            ExprKind::If { condition, then, otherwise } => {
                let condition = self.value(*condition);
                self.line(id, format!("if ({}) {{", condition.bare()));
                self.indented(|emitter| emitter.statement(*then, result));
                if let Some(otherwise) = otherwise {
                    self.line(id, "} else {");
                    self.indented(|emitter| emitter.statement(*otherwise, result));
                }
                self.line(id, "}");
            }
            ExprKind::For { label, variable, range, body } => self.sequential_for(id, *label, *variable, range, *body),
            ExprKind::While { label, condition, body } => {
                self.sequential_loop(id, "while (true)", *label, *body, |emitter| {
                    let condition = emitter.value(*condition);
                    emitter.line(id, format!("if (!{}) break;", condition.operand()));
                });
            }
            ExprKind::Continue(Label::PARALLEL) => self.line(id, "return true;"),
            ExprKind::Continue(label) => self.jump(id, "continue", *label),
            ExprKind::Break(label) => self.jump(id, "break", *label),
            ExprKind::Panic(message) => self.fail_if(id, "true", message, None),
            _ => {
                let value = self.value(id);
                if let Some(result) = result {
                    self.line(id, format!("{result} = {};", value.bare()));
                }
            }
        }
    }

    fn declare(&mut self, at: ExprId, variable: VariableId, value: Option<ExprId>) {
        if self.kernel.is_ever_set(variable) {
            let constness = if self.kernel.ir[variable].assigned { "" } else { "const " };
            let value = value.map(|value| format!(" = {}", self.value(value).bare())).unwrap_or_default();
            let (ty, name) = (self.kernel.variable_type(variable), self.names.variable(variable));
            self.line(at, format!("{constness}{ty} {name}{value};"));
        }
    }

    fn assign(&mut self, at: ExprId, place: &Place, operation: Option<Operation>, value: ExprId) {
        let ty = self.kernel.place_type(place);
        let mut subscripts = self.operands(&self.kernel.ir[at].kind.children());
        let mut code = subscripts.remove(0);
        let target = self.place(at, place, subscripts);
        if let Some(operation) = operation {
            let old = Code::Atom(target.bare().to_string());
            code = self.apply(at, operation, ty, vec![(at, old), (value, code)]);
        }
        self.line(at, format!("{} = {};", target.bare(), code.bare()));
    }

    fn sequential_for(&mut self, at: ExprId, label: Label, variable: VariableId, range: &Range, body: ExprId) {
        let (ty, name) = (self.kernel.variable_type(variable), self.names.variable(variable));
        let bounds = self.operands(&[range.start, range.end]);
        let end = self.snapshot(range.end, &bounds[1]);
        let (start, end) = (bounds[0].bare(), end.bare());
        if range.adaptors.is_empty() && !range.inclusive && !self.kernel.ir[variable].assigned {
            let header = format!("for ({ty} {name} = {start}; {name} < {end}; {name}++)");
            return self.sequential_loop(at, &header, label, body, |_| {});
        }
        let steps = self.temporary();
        self.line(at, format!("acc::Steps<{ty}> {steps}({start}, {end}, {});", range.inclusive));
        for adaptor in &range.adaptors {
            let call = match adaptor {
                Adaptor::Rev => "rev()".to_string(),
                Adaptor::StepBy(id) => {
                    let step = self.value(*id);
                    let step = self.repeatable(*id, step);
                    if self.kernel.constant(*id).is_none_or(|step| step == 0) {
                        self.fail_if(at, &format!("{} == 0", step.bare()), "assertion failed: step != 0", None);
                    }
                    format!("step_by({})", step.bare())
                }
            };
            self.line(at, format!("{steps}.{call};"));
        }
        let header = format!("for (; !{steps}.done; {steps}.advance())");
        self.sequential_loop(at, &header, label, body, |emitter| {
            emitter.line(at, format!("{ty} {name} = {steps}.value();"))
        });
    }

    fn sequential_loop(
        &mut self,
        at: ExprId,
        header: &str,
        label: Label,
        body: ExprId,
        prologue: impl FnOnce(&mut Self),
    ) {
        self.loops.push(label);
        let (inner, ()) = self.aside(|emitter| {
            prologue(emitter);
            emitter.statement(body, None);
        });
        self.loops.pop();
        self.line(at, format!("{header} {{"));
        let [next, after] = ["continue", "break"].map(|keyword| self.jump_targets.take(&jump_target(keyword, label)));
        match next {
            // The extra braces end the scope of the body's variables, past which a `goto` may not jump.
            Some(next) => self.indented(|emitter| {
                emitter.line(at, "{");
                emitter.lines.indented(inner);
                emitter.line(at, format!("}} {next}:;"));
            }),
            None => self.lines.indented(inner),
        }
        self.line(at, after.map_or("}".to_string(), |after| format!("}} {after}:;")));
    }

    fn jump(&mut self, at: ExprId, keyword: &str, label: Label) {
        if self.loops.last() == Some(&label) {
            return self.line(at, format!("{keyword};"));
        }
        let target = jump_target(keyword, label);
        self.line(at, format!("goto {target};"));
        self.jump_targets.insert(target);
    }
}

fn jump_target(keyword: &str, label: Label) -> String {
    format!("{keyword}_loop{}", label.0)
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
