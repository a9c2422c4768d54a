//! Writes sequential loops, scopes and jumps.

use super::{Emitter, unrolling};
use crate::cuda::code::{Code, list};
use crate::cuda::text::{self, Lines};
use crate::ir::{Adaptor, ArrayId, ExprId, Label, Range, VariableId};

#[derive(Clone, Copy)]
pub(super) enum Jump {
    Continue,
    Break,
}

/// A loop or scope around the statement that is being written.
pub(super) struct Enclosing {
    label: Label,
    /// It is a loop in C++ too, so the keywords reach it.
    pub is_loop: bool,
    /// The C++ label for each kind of [`Jump`], once a `goto` has needed it.
    targets: [Option<String>; 2],
    is_left_early: bool,
}

impl Enclosing {
    fn new(label: Label, is_loop: bool) -> Enclosing {
        Enclosing { label, is_loop, targets: [None, None], is_left_early: false }
    }
}

/// A `for` loop.
#[derive(Clone, Copy)]
pub(super) struct Counted<'a> {
    pub at: ExprId,
    pub label: Label,
    pub variable: VariableId,
    pub range: &'a Range,
    pub body: ExprId,
}

/// The statements of one turn of a loop.
pub(super) struct Turn {
    pub lines: Lines,
    exit: Option<String>,
    /// A fault or a jump can end the loop.
    pub has_other_exit: bool,
}

impl Emitter<'_> {
    pub(super) fn sequential_for(&mut self, counted: Counted) {
        let Counted { at, label, variable, range, body } = counted;
        let (ty, name) = (self.ir[variable].ty, self.names.variable(variable));
        let (before, faults_before) = (self.lines.len(), self.faults.sites.len());
        let mut plain_bounds = None;
        let (header, declaration) = if range.adaptors.is_empty() && !range.inclusive && !self.ir[variable].assigned {
            let bounds = self.operands(&[range.start, range.end]);
            let end = self.snapshot(range.end, &bounds[1]);
            plain_bounds = Some([bounds[0].clone(), end.clone()]);
            (format!("for ({ty} {name} = {}; {name} < {}; {name}++)", bounds[0].bare(), end.bare()), None)
        } else {
            let steps = self.steps(counted);
            (format!("for (; !{steps}.done; {steps}.advance())"), Some(format!("{ty} {name} = {steps}.value();")))
        };
        let turn = self.turn(at, Enclosing::new(label, true), |emitter| emitter.each_line(at, declaration), body);
        if let (Some(arrays), Some(bounds), false) = (self.plan.sweeps.get(&at), plain_bounds, turn.has_other_exit) {
            return self.sweep(counted, &bounds, arrays, turn);
        }
        match unrolling::values(self.ir, counted) {
            None => self.repeat(at, &header, turn),
            Some(_) if !turn.has_other_exit => self.repeat(at, &format!("ACC_UNROLLED {header}"), turn),
            // The compiler does not always unroll a loop that has a second way out.
            Some(values) => {
                self.lines.truncate(before);
                self.faults.sites.truncate(faults_before);
                self.write_out(counted, values.into_iter().map(|value| text::constant(ty, value)));
            }
        }
    }

    /// Writes the loop in stretches, each of which first brings its part of `arrays` into the cache.
    fn sweep(&mut self, Counted { at, variable, .. }: Counted, bounds: &[Code], arrays: &[ArrayId], turn: Turn) {
        let (ty, names) = (self.ir[variable].ty, self.names);
        let name = names.variable(variable);
        let (sweep, step) = (self.temporary(), self.temporary());
        self.line(at, format!("for (acc::Sweep {sweep}{{{}}}; {sweep}.len() > 0; {sweep}.advance()) {{", list(bounds)));
        self.indented(|emitter| {
            emitter.each_line(at, arrays.iter().map(|array| format!("{sweep}.warm({});", names.array(*array))));
            let header = format!("ACC_SWEEPING for (u32 {step} = 0; {step} < {sweep}.len(); {step}++) {{");
            let (mut lines, ()) =
                emitter.aside(|emitter| emitter.line(at, format!("const {ty} {name} = {sweep}.start + {step};")));
            lines.extend(turn.lines);
            emitter.braced(at, &header, lines, None);
        });
        self.line(at, "}");
    }

    /// Writes a copy of the body for each value of the variable.
    fn write_out(&mut self, Counted { at, label, variable, body, .. }: Counted, values: impl Iterator<Item = String>) {
        let (ty, name) = (self.ir[variable].ty, self.names.variable(variable));
        let mut exit = None;
        for value in values {
            let enclosing = Enclosing { targets: [None, exit], ..Enclosing::new(label, false) };
            let turn = self.turn(at, enclosing, |emitter| emitter.line(at, format!("{ty} {name} = {value};")), body);
            self.braced(at, "{", turn.lines, None);
            exit = turn.exit;
        }
        self.each_line(at, exit.map(|exit| format!("{exit}:;")));
    }

    /// Declares an `acc::Steps` for the range, and returns its name.
    pub(super) fn steps(&mut self, Counted { at, variable, range, .. }: Counted) -> String {
        let (bounds, steps) = (self.operands(&[range.start, range.end]), self.temporary());
        let (ty, start, end) = (self.ir[variable].ty, bounds[0].bare(), bounds[1].bare());
        self.line(at, format!("acc::Steps<{ty}> {steps}{{{start}, {end}, {}}};", range.inclusive));
        for adaptor in &range.adaptors {
            let call = match adaptor {
                Adaptor::Rev => "rev()".to_string(),
                Adaptor::StepBy(step) => format!("step_by({})", self.value(*step).bare()),
            };
            self.line(at, format!("{steps}.{call};"));
        }
        steps
    }

    pub(super) fn sequential_while(&mut self, at: ExprId, label: Label, condition: ExprId, body: ExprId) {
        let test = |emitter: &mut Self| {
            let condition = emitter.value(condition);
            emitter.line(at, format!("if (!{}) break;", condition.operand()));
        };
        let turn = self.loop_turn(at, label, test, body);
        self.repeat(at, "while (true)", Turn { has_other_exit: true, ..turn });
    }

    pub(super) fn scope(&mut self, at: ExprId, label: Label, body: ExprId) {
        let turn = self.turn(at, Enclosing::new(label, false), |_| {}, body);
        self.braced(at, "{", turn.lines, turn.exit);
    }

    pub(super) fn loop_turn(&mut self, at: ExprId, label: Label, start: impl FnOnce(&mut Self), body: ExprId) -> Turn {
        self.turn(at, Enclosing::new(label, true), start, body)
    }

    /// The body of a function that is called for each turn. `counter` declares the variable.
    pub(super) fn called_turn(&mut self, Counted { at, label, body, .. }: Counted, counter: String) -> Lines {
        self.turn(at, Enclosing::new(label, false), |emitter| emitter.line(at, counter), body).lines
    }

    fn turn(&mut self, at: ExprId, enclosing: Enclosing, start: impl FnOnce(&mut Self), body: ExprId) -> Turn {
        let faults_before = self.faults.sites.len();
        self.enclosing.push(enclosing);
        let (mut lines, ()) = self.aside(|emitter| {
            start(emitter);
            emitter.statement(body);
        });
        let Enclosing { targets: [next, exit], is_left_early, .. } = self.enclosing.pop().expect("it was pushed above");
        if next.is_some() {
            // The braces end the scope of the body's variables, past which a `goto` may not jump.
            (lines, ()) = self.aside(|emitter| emitter.braced(at, "{", lines, next));
        }
        Turn { lines, exit, has_other_exit: is_left_early || self.faults.sites.len() > faults_before }
    }

    pub(super) fn repeat(&mut self, at: ExprId, header: &str, turn: Turn) {
        let pragma = if turn.has_other_exit { "ACC_ROLLED " } else { "" };
        self.braced(at, &format!("{pragma}{header} {{"), turn.lines, turn.exit);
    }

    fn braced(&mut self, at: ExprId, opening: &str, inner: Lines, label_after: Option<String>) {
        self.line(at, opening);
        self.lines.indented(inner);
        self.line(at, label_after.map_or("}".to_string(), |label| format!("}} {label}:;")));
    }

    pub(super) fn end_iteration(&mut self, at: ExprId) {
        self.enclosing.iter_mut().for_each(|enclosing| enclosing.is_left_early = true);
        self.line(at, "return true;");
    }

    pub(super) fn jump(&mut self, at: ExprId, jump: Jump, label: Label) {
        let depth = self.enclosing.iter().rposition(|each| each.label == label).expect("a jump is inside its target");
        let (keyword, first_left) = match jump {
            Jump::Continue => ("continue", depth + 1),
            Jump::Break => ("break", depth),
        };
        self.enclosing[first_left..].iter_mut().for_each(|enclosing| enclosing.is_left_early = true);
        if self.enclosing.iter().rposition(|each| each.is_loop) == Some(depth) {
            return self.line(at, format!("{keyword};"));
        }
        let fresh = format!("{keyword}_{}", self.temporary());
        let statement = format!("goto {};", self.enclosing[depth].targets[jump as usize].get_or_insert(fresh));
        self.line(at, statement);
    }
}
