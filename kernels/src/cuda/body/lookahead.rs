//! Writes a sequential loop whose reads are made ahead of its turns.

use super::Emitter;
use super::control::Counted;
use crate::cuda::lookahead::Reads;
use crate::footprint::Course;

impl Emitter<'_> {
    pub(super) fn look_ahead(&mut self, counted: Counted, Reads { course, elements, lets }: &Reads) {
        let Counted { at, variable, .. } = counted;
        let (ir, steps, turn) = (self.ir, self.steps(counted), self.temporary());
        let counter = format!("const {} {} = {steps}.at({turn});", ir[variable].ty, self.names.variable(variable));
        let (mut addresses, mut parameters) = (String::new(), String::new());
        for read in elements {
            let (address, value) = (self.temporary(), self.temporary());
            self.line(at, format!("const auto {address} = [&](u64 {turn}) ACC_INLINE {{"));
            self.indented(|emitter| {
                emitter.line(at, &counter);
                lets.iter().for_each(|statement| emitter.statement(*statement));
                let element = emitter.value(*read);
                emitter.line(*read, format!("return &{};", element.bare()));
            });
            self.line(at, "};");
            addresses += &format!(", {address}");
            parameters += &format!(", const {} {value}", ir.type_of(*read));
            self.read_ahead.insert(*read, value);
        }
        let statements = self.called_turn(counted, counter);
        self.read_ahead.clear();
        let (is_row, turns) = (*course == Course::Row, format!("{steps}.share(0, 1)"));
        self.line(
            at,
            format!("acc::look_ahead<{is_row}>(space.threads * space.tiles, {turns}, [&](u64 {turn}{parameters}) ACC_INLINE {{"),
        );
        self.lines.indented(statements);
        self.line(at, format!("}}{addresses});"));
    }
}
