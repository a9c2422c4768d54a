//! Writes a sequential loop whose reads are made ahead of its turns.

use super::Emitter;
use super::control::Counted;
use crate::cuda::lookahead::Reads;
use crate::ir::ExprId;

impl Emitter<'_> {
    /// Writes nothing, and gives false, unless the loop is planned so and nothing can end it early.
    pub(super) fn looks_ahead(&mut self, counted: Counted) -> bool {
        let Some(reads) = self.plan.lookaheads.get(&counted.at) else { return false };
        let faults_before = self.faults.sites.len();
        let (lines, is_whole) = self.aside(|emitter| emitter.look_ahead(counted, reads));
        match is_whole {
            true => self.lines.extend(lines),
            false => self.faults.sites.truncate(faults_before),
        }
        is_whole
    }

    fn look_ahead(&mut self, counted: Counted, Reads { elements, lets }: &Reads) -> bool {
        let Counted { at, label, variable, body, .. } = counted;
        let (ir, name) = (self.ir, self.names.variable(variable));
        let (ty, steps, turn) = (ir[variable].ty, self.steps(counted), self.temporary());
        let values = Vec::from_iter(elements.iter().map(|read| (*read, self.temporary())));
        let parameters = values.iter().map(|(read, value)| format!(", const {} {value}", ir.type_of(*read)));
        let opening = format!(
            "acc::look_ahead(space.threads * space.tiles, u64({steps}.remaining) + 1, [&](u64 {turn}{}) ACC_INLINE {{",
            String::from_iter(parameters)
        );
        let mut is_whole = true;
        self.line(at, format!("if (!{steps}.done) {{"));
        self.indented(|emitter| {
            // The first turn's subscripts say where each array starts.
            emitter.line(at, format!("const {ty} {name} = {steps}.value();"));
            lets.iter().for_each(|statement| emitter.statement(*statement));
            let start = |read: &ExprId| format!(", &{}", emitter.value(*read).bare());
            let starts = String::from_iter(elements.iter().map(start));
            emitter.read_ahead.extend(values);
            let declare = |emitter: &mut Self| emitter.line(at, format!("const {ty} {name} = {steps}.at({turn});"));
            let statements = emitter.loop_turn(at, label, declare, body);
            emitter.read_ahead.clear();
            is_whole = !statements.has_other_exit;
            emitter.line(at, opening);
            emitter.lines.indented(statements.lines);
            emitter.line(at, format!("}}{starts});"));
        });
        self.line(at, "}");
        is_whole
    }
}
