//! Writes one iteration as C++ statements.
//!
//! An expression becomes a C++ expression without side effects, after statements that do whatever else it needs:
//! its checks, its `let`s and its assignments. So C++'s loose order of evaluation never matters.

mod control;
mod lanes;
mod lookahead;
mod memory;
mod relaying;
mod unrolling;
mod value;

use super::code::Code;
use super::faults::Faults;
use super::partial::Partial;
use super::plan::Plan;
use super::text::{self, Lines, Names};
use crate::Type;
use crate::ir::{ArrayId, ExprId, ExprKind, Kernel, Label, Storage, VariableId};
use crate::message::Message;
use control::Enclosing;
use std::collections::HashMap;

pub(super) fn emit(ir: &Kernel, plan: &Plan, names: &Names, faults: &mut Faults) -> Lines {
    let rank = |reduction| {
        let partial = Partial::of_kernel(ir, names, reduction);
        Some((partial.reduction.variable, format!("{} = rank;", partial.rank()?)))
    };
    let mut emitter = Emitter {
        ir,
        plan,
        names,
        faults,
        lines: Lines::default(),
        temporaries: 0,
        enclosing: Vec::new(),
        is_guarded: plan.is_guarded,
        hoisted: Vec::new(),
        read_ahead: HashMap::new(),
        role: None,
        in_unison: plan.has_groups(),
        rankings: ir.reductions.iter().filter_map(rank).collect(),
    };
    match plan.relay {
        Some(_) => emitter.relayed_iteration(),
        None => ir.roots().for_each(|root| emitter.statement(root)),
    }
    emitter.lines
}

struct Emitter<'a> {
    ir: &'a Kernel,
    plan: &'a Plan,
    names: &'a Names,
    faults: &'a mut Faults,
    lines: Lines,
    temporaries: usize,
    /// The loops and scopes around the current statement, outermost first.
    enclosing: Vec<Enclosing>,
    /// Every lane of a group runs the current statement, with the same values.
    in_unison: bool,
    /// Checks and loads go through `guard`, which may let the code run on after a check has failed.
    is_guarded: bool,
    /// The checks that are known to pass under a hopeful guard.
    hoisted: Vec<ExprId>,
    /// The expressions that are evaluated ahead of their turn, each with the place of its value.
    read_ahead: HashMap<ExprId, String>,
    /// Present in a kernel whose loops are relayed.
    role: Option<relaying::Role>,
    /// What follows each assignment to a variable, to note that this iteration is winning its reduction.
    rankings: HashMap<VariableId, String>,
}

impl Emitter<'_> {
    fn line(&mut self, at: ExprId, text: impl Into<String>) {
        self.lines.push(self.ir[at].location, text);
    }

    fn each_line(&mut self, at: ExprId, texts: impl IntoIterator<Item = impl Into<String>>) {
        texts.into_iter().for_each(|text| self.line(at, text));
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

    fn fail_if(&mut self, at: ExprId, condition: Option<&str>, message: Message, values: &[(Type, Code)]) {
        let raise = self.faults.raise(self.ir[at].location, message, values);
        match condition {
            Some(failure) if self.hoisted.contains(&at) => {
                self.line(at, format!("if (!guard.IS_HOPEFUL && {failure}) return {raise};"))
            }
            Some(failure) if self.is_guarded => {
                self.line(at, format!("if (guard.stops_at({failure})) return {raise};"))
            }
            Some(failure) => self.line(at, format!("if ({failure}) return {raise};")),
            None => self.line(at, format!("return {raise};")),
        }
    }

    /// Writes a statement that changes something.
    fn effect(&mut self, at: ExprId, text: String) {
        self.line(at, if self.is_guarded { format!("if (guard.live) {text}") } else { text });
    }

    fn statement(&mut self, id: ExprId) {
        let ir = self.ir;
        match &ir[id].kind {
            _ if self.leaves_out(id) => {}
            ExprKind::Let(variable, value) => self.declare(id, *variable, *value),
            ExprKind::Declare(array) => self.declare_array(id, *array),
            ExprKind::Assign { place, .. } => self.assign(id, place),
            ExprKind::Atomic(element, action) => {
                let call = self.atomic(id, element, *action);
                self.line(id, format!("{};", call.bare()));
            }
            ExprKind::Block { statements, value } => statements.iter().chain(value).for_each(|id| self.statement(*id)),
            ExprKind::If { condition, then, otherwise } => {
                let condition = self.value(*condition);
                self.line(id, format!("if ({}) {{", condition.bare()));
                self.indented(|emitter| emitter.statement(*then));
                if let Some(otherwise) = otherwise {
                    self.line(id, "} else {");
                    self.indented(|emitter| emitter.statement(*otherwise));
                }
                self.line(id, "}");
            }
            ExprKind::For { label, variable, range, lanes, body } => {
                let counted = control::Counted { at: id, label: *label, variable: *variable, range, body: *body };
                match (lanes, self.plan.lookaheads.get(&id)) {
                    (Some(lanes), _) if self.plan.spread.contains(&id) => self.spread_for(counted, lanes),
                    (_, Some(reads)) => self.look_ahead(counted, reads),
                    _ if let Some(relayed) = self.relayed(id) => self.relay(counted, relayed),
                    _ => self.sequential_for(counted),
                }
            }
            ExprKind::While { label, condition, body } => self.sequential_while(id, *label, *condition, *body),
            ExprKind::Scope { label, body } => self.scope(id, *label, *body),
            ExprKind::Continue(Label::PARALLEL) => self.end_iteration(id),
            ExprKind::Continue(label) => self.jump(id, control::Jump::Continue, *label),
            ExprKind::Break(label) => self.jump(id, control::Jump::Break, *label),
            ExprKind::Panic(message, values) => {
                let values: Vec<_> = values.iter().map(|id| ir.type_of(*id)).zip(self.operands(values)).collect();
                self.fail_if(id, None, message.clone(), &values);
            }
            _ => drop(self.value(id)),
        }
    }

    fn declare(&mut self, at: ExprId, variable: VariableId, value: Option<ExprId>) {
        let constness = if self.ir[variable].assigned { "" } else { "const " };
        // An enum is copied whole, with the fields of variants that it never was.
        let value = value.map_or("{}".to_string(), |value| format!(" = {}", self.value(value).bare()));
        let (ty, name) = (self.ir[variable].ty, self.names.variable(variable));
        self.line(at, format!("{constness}{ty} {name}{value};"));
    }

    fn declare_array(&mut self, at: ExprId, array: ArrayId) {
        let Storage::Private { len } = self.ir[array].storage else { unreachable!("only private arrays are declared") };
        let ty = text::element_type(&self.ir[array]);
        self.line(at, format!("{ty} {}[{}];", self.names.array(array), len.max(1)));
    }
}
