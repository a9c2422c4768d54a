//! Writes reads, assignments and atomics.

use super::{Emitter, value};
use crate::Type;
use crate::cuda::code::Code;
use crate::cuda::staging::Stage;
use crate::cuda::text;
use crate::ir::{AtomicAction, Element, ExprId, ExprKind, Place, Storage};
use crate::tally::Commuting;

impl Emitter<'_> {
    pub(super) fn read(&mut self, id: ExprId, place: &Place) -> Code {
        let subscripts = self.operands(&self.ir[id].kind.children());
        match place {
            Place::Variable(variable) => Code::Atom(self.names.variable(*variable).to_string()),
            // The byte may belong to another variant of an enum, and be neither zero nor one.
            Place::Element(element) if element.field.is_some() && self.ir.type_of(id) == Type::Bool => {
                Code::Primary(format!("bool({})", self.element(id, element, Type::U8, &subscripts)))
            }
            Place::Element(element) if self.is_guarded && !self.is_streamed(id) => {
                Code::Primary(format!("guard.load({}, {})", self.names.array(element.array), subscripts[0].bare()))
            }
            Place::Element(element) => Code::Primary(self.element(id, element, self.ir.type_of(id), &subscripts)),
        }
    }

    pub(super) fn assign(&mut self, id: ExprId, place: &Place) {
        let children = self.ir[id].kind.children();
        let codes = self.operands(&children);
        let value = codes[0].bare();
        match place {
            Place::Variable(variable) => {
                self.effect(id, format!("{} = {value};", self.names.variable(*variable)));
                self.each_line(id, self.rankings.get(variable).cloned());
            }
            Place::Element(element) => {
                let target = self.element(id, element, self.ir.type_of(children[0]), &codes[1..]);
                match self.is_left_to_leader(element) {
                    true => self.line(id, format!("group.store({target}, {value});")),
                    false => self.effect(id, format!("{target} = {value};")),
                }
            }
        }
    }

    /// A call, which has effects and so must be used once, at once.
    pub(super) fn atomic(&mut self, id: ExprId, element: &Element, action: AtomicAction) -> Code {
        let ir = self.ir;
        let children = ir[id].kind.children();
        let mut subscripts = self.operands(&children);
        let operand =
            (!matches!(action, AtomicAction::Read)).then(|| self.repeatable(children[0], subscripts.remove(0)));
        let (_, ty) = ir.accessed(id).expect("an atomic is an access");
        let place = self.element(id, element, ty, &subscripts);
        let call = match (action, operand, Commuting::of(action)) {
            (_, Some(operand), Some(Commuting { operator, negates })) => {
                let operand =
                    if negates { format!("acc::opposite({})", operand.bare()) } else { operand.bare().into() };
                match self.plan.tally(element.array) {
                    Some(_) => {
                        format!(
                            "{}tally.add(guard, {}, {operand})",
                            self.names.array(element.array),
                            subscripts[0].bare()
                        )
                    }
                    None => format!("acc::atomic<acc::{operator:?}>({place}, {operand})"),
                }
            }
            (AtomicAction::Update { operation, reversed, .. }, Some(operand), None) => {
                let old = Code::Atom("old".to_string());
                let codes = if reversed { [operand, old] } else { [old, operand] };
                let guard =
                    value::fails(operation, ty, false, &codes).map(|fails| format!("{} ? old : ", fails.bare()));
                let new = format!("{}{}", guard.unwrap_or_default(), value::unchecked(operation, ty, &codes).bare());
                format!("acc::atomic_update({place}, [&]({ty} old) {{ return {new}; }})")
            }
            (_, Some(operand), None) => format!("acc::atomic_write({place}, {})", operand.bare()),
            (_, None, _) => format!("acc::atomic_read({place})"),
        };
        Code::Primary(if self.is_left_to_leader(element) {
            format!("group.once([&] {{ return {call}; }})")
        } else {
            call
        })
    }

    fn is_streamed(&self, access: ExprId) -> bool {
        self.plan.streams.iter().any(|stream| stream.accesses.contains(&access))
    }

    fn is_left_to_leader(&self, element: &Element) -> bool {
        self.in_unison && self.ir[element.array].storage.is_shared()
    }

    /// The lvalue, of type `ty`, that `access` names. `subscripts` are in the order of evaluation.
    fn element(&self, access: ExprId, element: &Element, ty: Type, subscripts: &[Code]) -> String {
        let (array, name) = (&self.ir[element.array], self.names.array(element.array));
        if self.is_streamed(access) {
            return format!("{name}run[lane]");
        }
        let (start, subscripts) = match array.storage {
            Storage::Rows { table, address, .. } => {
                let (ty, table) = (text::element_type(array), self.names.array(table));
                (format!("acc::row<{ty}>({table}[{}], {address})", subscripts[0].bare()), &subscripts[1..])
            }
            _ => (name.to_string(), subscripts),
        };
        let offset = element.field.map(|field| match (self.ir.constant(field.part), self.ir.constant(field.inside)) {
            (Some(part), Some(inside)) => Code::Atom((part + inside).to_string()),
            _ => subscripts[1].infix("+", &subscripts[2]),
        });
        if let Some(stage) = self.plan.stage(access) {
            let method = if matches!(self.ir[access].kind, ExprKind::Read(_)) { "at" } else { "changed" };
            return format!("{name}stage.{method}<{ty}>({})", self.offset_in_record(stage, &subscripts[0], offset));
        }
        let whole = format!("{start}[{}]", subscripts[0].bare());
        match offset {
            Some(offset) => format!("acc::field<{ty}>({whole}, {})", offset.bare()),
            None => whole,
        }
    }

    fn offset_in_record(&self, stage: &Stage, index: &Code, field: Option<Code>) -> String {
        let (variable, bytes) = (self.names.variable(self.ir.loops[0].variable), self.ir[stage.array].element_bytes);
        let element = format!("({} - {} * usize({variable})) * {bytes}", index.operand(), stage.stride);
        match field {
            Some(field) if stage.stride == 1 => field.bare().to_string(),
            Some(field) => format!("{element} + {}", field.operand()),
            None => element,
        }
    }
}
