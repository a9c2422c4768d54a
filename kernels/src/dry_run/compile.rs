//! Turns a slice into a program. A variable that is never assigned to shares its value's slot, and costs nothing.

use super::program::{Address, Cells, Flow, Loop, MAYBE, Program, Slot, Step, UNKNOWN, ZERO};
use super::shadow::Use;
use super::slice::Slice;
use super::{Knowledge, Question, Unknown, Unknowns};
use crate::arithmetic::{self, Function};
use crate::footprint::Doubt;
use crate::ir::{ArrayId, Element, ExprId, ExprKind, Kernel, Label, Place, Range, Storage, VariableId};
use crate::operations::Operation;
use crate::{Bits, Type};
use std::collections::BTreeMap;
use std::ops;

const NOT: Function = |a, _, _| Some(if a == MAYBE { MAYBE } else { a ^ 1 });
const AND: Function = |a, b, _| Some(if b == 0 { 0 } else { a.max(b) });
const OR: Function = |a, b, _| Some(if b == 1 { 1 } else { a.max(b) });

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    Variable(VariableId),
    Array(ArrayId),
}

struct Compiler<'a> {
    kernel: &'a Kernel,
    unknowns: &'a Unknowns<'a>,
    slice: &'a Slice<'a>,
    question: Question<'a>,
    program: Program,
    slots: BTreeMap<Holder, Slot>,
    private_cells: BTreeMap<Holder, usize>,
    /// For the slot with the least value of a confined subscript, the one with its greatest.
    greatest: BTreeMap<Slot, Slot>,
    assignments: usize,
}

pub(super) fn compile(kernel: &Kernel, unknowns: &Unknowns, slice: &Slice, question: Question) -> Program {
    let program = Program { slots: vec![0, MAYBE], is_exact: true, ..Program::default() };
    let (slots, private_cells, greatest) = Default::default();
    let mut compiler =
        Compiler { kernel, unknowns, slice, question, program, slots, private_cells, greatest, assignments: 0 };
    if unknowns.knowledge >= Knowledge::Counters {
        compiler.program.counters = kernel.loops.iter().map(|each| compiler.variable(each.variable)).collect();
    }
    for (array, index) in kernel.reductions.iter().filter_map(|reduction| reduction.target) {
        let is_about = |at: &usize| question.doubts()[*at] == Doubt { array, vector_loop: None };
        if let Some(doubt) = (0..question.doubts().len()).find(is_about) {
            let address = Address { row: ZERO, index: compiler.variable(index), part: ZERO };
            let access = compiler.number(kernel.body, None);
            compiler.emit(Step::Touch { doubt, address, kind: Use::Atomic, access });
        }
    }
    kernel.roots().for_each(|root| _ = compiler.lower(root));
    let slot = |(at, scalar): (usize, &VariableId)| Some((at, *compiler.slots.get(&Holder::Variable(*scalar))?));
    let scalars = kernel.scalars.iter().enumerate().filter_map(slot).collect();
    // An assertion that was left out may be what keeps two iterations apart.
    let ignores_panics = unknowns.knowledge < Knowledge::Everything
        && kernel.contains(kernel.body, &|kind| matches!(kind, ExprKind::Panic(..)));
    Program { scalars, is_exact: compiler.program.is_exact && !ignores_panics, ..compiler.program }
}

impl Compiler<'_> {
    fn slot(&mut self, value: Bits) -> Slot {
        self.program.slots.push(value);
        self.program.slots.len() - 1
    }

    fn emit(&mut self, step: Step) {
        self.program.steps.push(step);
    }

    fn produce(&mut self, step: impl FnOnce(Slot) -> Step) -> Slot {
        let to = self.slot(0);
        self.emit(step(to));
        to
    }

    fn nested(&mut self, lower: impl FnOnce(&mut Self)) -> Vec<Step> {
        let outer = std::mem::take(&mut self.program.steps);
        lower(self);
        std::mem::replace(&mut self.program.steps, outer)
    }

    fn block(&mut self, code: Option<ExprId>) -> Vec<Step> {
        self.nested(|compiler| _ = code.map(|code| compiler.lower(code)))
    }

    fn storage(&mut self, holder: Holder, len: usize) -> Slot {
        let slots = &mut self.program.slots;
        *self.slots.entry(holder).or_insert_with(|| {
            slots.resize(slots.len() + len, 0);
            slots.len() - len
        })
    }

    fn variable(&mut self, variable: VariableId) -> Slot {
        self.storage(Holder::Variable(variable), 1)
    }

    fn private_array(&mut self, array: ArrayId) -> Option<ops::Range<Slot>> {
        let Storage::Private { len } = self.kernel[array].storage else { return None };
        let first = self.storage(Holder::Array(array), len);
        Some(first..first + len)
    }

    /// Gives the slot that holds the value, if the slice computes it.
    fn lower(&mut self, id: ExprId) -> Slot {
        if !self.slice.keeps(id) {
            return UNKNOWN;
        }
        let (kernel, computed) = (self.kernel, self.slice.computes(id));
        let kind = &kernel[id].kind;
        match kind {
            ExprKind::Constant(bits) => return self.slot(kernel.type_of(id).truncate(*bits)),
            ExprKind::Read(Place::Variable(variable)) => {
                self.watch_private(id, Holder::Variable(*variable), Some(ZERO));
                return if computed { self.read(*variable) } else { UNKNOWN };
            }
            ExprKind::Read(Place::Element(element)) => {
                let (address, inside) = self.element(id, element);
                return if computed { self.load(id, element.array, address, inside) } else { UNKNOWN };
            }
            ExprKind::Atomic(element, action) => {
                action.value().map(|value| self.lower(value));
                self.element(id, element);
            }
            ExprKind::Let(variable, Some(value)) => match self.lower(*value) {
                value if computed && !kernel[*variable].assigned => {
                    _ = self.slots.insert(Holder::Variable(*variable), value)
                }
                value if computed => self.copy(*variable, value),
                _ => {}
            },
            ExprKind::Assign { place, value } => self.assign(id, place, *value),
            ExprKind::Block { statements, value } => {
                statements.iter().for_each(|statement| _ = self.lower(*statement));
                return value.map_or(UNKNOWN, |value| self.lower(value));
            }
            ExprKind::And(left, right) => return self.short_circuit(*left, *right, true),
            ExprKind::Or(left, right) => return self.short_circuit(*left, *right, false),
            ExprKind::If { condition, then, otherwise } => {
                let step = Step::Branch(self.condition(*condition), self.block(Some(*then)), self.block(*otherwise));
                self.emit(step);
            }
            ExprKind::For { label, variable, range, body, .. } => self.for_loop(id, *label, *variable, range, *body),
            ExprKind::While { label, condition, body } => self.while_loop(id, *label, *condition, *body),
            ExprKind::Scope { label, body } => {
                let step = Step::Once(*label, self.block(Some(*body)));
                self.emit(step);
            }
            ExprKind::Break(label) => self.emit(Step::Jump(Flow::Break(*label))),
            ExprKind::Continue(label) => self.emit(Step::Jump(Flow::Continue(*label))),
            _ => {
                let operands: Vec<_> = kind.children().into_iter().map(|child| self.lower(child)).collect();
                return self.operate(id, &operands);
            }
        }
        UNKNOWN
    }

    /// Finishes an expression that evaluates all its operands first.
    fn operate(&mut self, id: ExprId, operands: &[Slot]) -> Slot {
        let kernel = self.kernel;
        let [a, b, c] = [0, 1, 2].map(|at| operands.get(at).copied().unwrap_or(ZERO));
        let function = |operation: Operation, receiver, checked| {
            arithmetic::function(operation, kernel.type_of(receiver), checked).expect("its result is known")
        };
        match &kernel[id].kind {
            ExprKind::Panic(..) => self.emit(Step::Jump(Flow::Stop)),
            _ if !self.slice.computes(id) => {}
            _ if self.unknowns.value(id).is_some() && self.unknowns.is_confined(id) => return self.confine(id, a, b),
            ExprKind::Apply(operation, exprs) => {
                return self.produce(|to| match (operation.name(), kernel.type_of(id)) {
                    ("add" | "wrapping_add", Type::Usize) => Step::Add(to, a, b),
                    ("sub" | "wrapping_sub", Type::Usize) => Step::Subtract(to, a, b),
                    ("mul" | "wrapping_mul", Type::Usize) => Step::Multiply(to, a, b),
                    ("bit_not", Type::Bool) => Step::Apply(to, NOT, [a, b, c]),
                    // Wrapping is right even where overflow is checked: going on can only add accesses.
                    _ => Step::Apply(to, function(*operation, exprs[0], false), [a, b, c]),
                });
            }
            ExprKind::Fails(operation, exprs) => {
                return self.produce(|to| Step::Fails(to, function(*operation, exprs[0], true), [a, b, c]));
            }
            ExprKind::Cast(operand) => {
                let (from, ty) = (kernel.type_of(*operand), kernel.type_of(id));
                let keeps_bits = from == ty
                    || !(from.is_float() || ty.is_float())
                        && (from.width() == ty.width() || from.width() < ty.width() && !from.is_signed_integer());
                return if keeps_bits { a } else { self.produce(|to| Step::Cast(to, a, from, ty)) };
            }
            ExprKind::Below { limit, inclusive, .. } => {
                match self.unknowns.value(*limit) {
                    Some(_) => self.program.is_exact = false,
                    None => self.emit(Step::Below { value: a, limit: b, inclusive: *inclusive }),
                }
                return a;
            }
            _ => {}
        }
        UNKNOWN
    }

    /// Computes the least and greatest values of a subscript that is not known, and gives the slot of the least.
    fn confine(&mut self, id: ExprId, a: Slot, b: Slot) -> Slot {
        let (least, greatest) = match &self.kernel[id].kind {
            ExprKind::Below { inclusive, .. } => {
                let (least, gap) = (self.slot(0), self.slot((!inclusive).into()));
                self.emit(Step::Below { value: least, limit: b, inclusive: *inclusive });
                (least, self.produce(|to| Step::Subtract(to, b, gap)))
            }
            kind => {
                let is_sum = matches!(kind, ExprKind::Apply(operation, _) if operation.name() == "wrapping_add");
                let operation = Operation::named(if is_sum { "saturating_add" } else { "saturating_mul" });
                let function = arithmetic::function(operation, Type::Usize, false).expect("integers are exact");
                let [least, greatest] = [[a, b], [a, b].map(|slot| self.greatest(slot))]
                    .map(|[a, b]| self.produce(|to| Step::Apply(to, function, [a, b, ZERO])));
                (least, greatest)
            }
        };
        self.greatest.insert(least, greatest);
        least
    }

    fn greatest(&self, slot: Slot) -> Slot {
        self.greatest.get(&slot).copied().unwrap_or(slot)
    }

    fn read(&mut self, variable: VariableId) -> Slot {
        let slot = self.variable(variable);
        if self.kernel[variable].assigned { self.produce(|to| Step::Copy(to, slot)) } else { slot }
    }

    fn copy(&mut self, variable: VariableId, value: Slot) {
        let step = Step::Copy(self.variable(variable), value);
        self.emit(step);
    }

    fn load(&mut self, id: ExprId, array: ArrayId, address: Address, inside: Slot) -> Slot {
        if let Some(array) = self.private_array(array) {
            return self.produce(|to| Step::Get { to, array, index: address.index });
        }
        if self.kernel[array].storage.is_shared() && !self.program.arrays.contains(&array) {
            self.program.arrays.push(array);
        }
        let (element_bytes, bytes) = (self.kernel[array].element_bytes, self.kernel.type_of(id).bytes());
        self.produce(|to| Step::Load { to, array, address, inside, element_bytes, bytes })
    }

    fn assign(&mut self, id: ExprId, place: &Place, value: ExprId) {
        let (from, computed) = (self.lower(value), self.slice.computes(id));
        self.assignments += usize::from(computed);
        match place {
            Place::Variable(variable) => {
                self.watch_private(id, Holder::Variable(*variable), Some(ZERO));
                if computed {
                    self.copy(*variable, from);
                }
            }
            Place::Element(element) => {
                let (Address { index, .. }, _) = self.element(id, element);
                if let Some(array) = computed.then(|| self.private_array(element.array)).flatten() {
                    self.emit(Step::Put { from, array, index });
                }
            }
        }
    }

    /// Evaluates the subscripts, and records the access if it is in question.
    fn element(&mut self, id: ExprId, element: &Element) -> (Address, Slot) {
        let field = [element.field.map(|field| field.part), element.field.map(|field| field.inside)];
        let [row, index, part, inside] =
            [element.row, Some(element.index), field[0], field[1]].map(|each| each.map_or(ZERO, |id| self.lower(id)));
        let (address, unknown) = (Address { row, index, part }, self.unknowns.address(element));
        if let Question::Privates = self.question {
            self.watch_private(id, Holder::Array(element.array), unknown.is_none().then_some(index));
            return (address, inside);
        }
        let kind = match self.kernel[id].kind {
            ExprKind::Read(_) => Use::Read,
            ExprKind::Atomic(..) => Use::Atomic,
            _ => Use::Write,
        };
        for &doubt in self.slice.watchers(id) {
            let inner = self.question.doubts()[doubt].vector_loop.map(|inner| &self.kernel[inner].kind);
            let bounds =
                if let Some(ExprKind::For { variable, .. }) = inner { self.unknowns.variable(*variable) } else { None };
            let access = self.number(id, unknown.or(bounds));
            let step = match (unknown, bounds) {
                (None, None) => Step::Touch { doubt, address, kind, access },
                (_, None) if self.unknowns.confines(element) => {
                    let last = Address { row, index: self.greatest(index), part: self.greatest(part) };
                    Step::Sweep { doubt, span: [address, last], kind, access }
                }
                _ => Step::Unforeseeable { doubt, access },
            };
            self.program.is_exact &= matches!(step, Step::Touch { .. });
            self.emit(step);
        }
        (address, inside)
    }

    fn number(&mut self, access: ExprId, unknown: Option<Unknown>) -> usize {
        self.program.accesses.push((access, unknown));
        self.program.accesses.len() - 1
    }

    fn watch_private(&mut self, id: ExprId, holder: Holder, index: Option<Slot>) {
        let Some(&private) = self.slice.watchers(id).first() else { return };
        let len = match holder {
            Holder::Array(array) if let Storage::Private { len } = self.kernel[array].storage => len,
            _ => 1,
        };
        let count = &mut self.program.private_cells;
        let first = *self.private_cells.entry(holder).or_insert_with(|| std::mem::replace(count, *count + len));
        let cells = Cells { private, all: first..first + len, index };
        self.program.is_exact &= index.is_some();
        self.emit(match self.kernel[id].kind {
            ExprKind::Assign { .. } => Step::WritePrivate(cells),
            _ => Step::ReadPrivate(cells, id),
        });
    }

    fn condition(&mut self, id: ExprId) -> Slot {
        self.program.is_exact &= self.unknowns.value(id).is_none();
        self.lower(id)
    }

    /// `left && right` if `on` is true, `left || right` otherwise.
    fn short_circuit(&mut self, left: ExprId, right: ExprId, on: bool) -> Slot {
        let left = self.condition(left);
        let result = self.produce(|to| Step::Copy(to, left));
        let rest = self.nested(|compiler| {
            let right = compiler.lower(right);
            compiler.emit(Step::Apply(result, if on { AND } else { OR }, [left, right, ZERO]));
        });
        self.emit(if on { Step::Branch(left, rest, Vec::new()) } else { Step::Branch(left, Vec::new(), rest) });
        result
    }

    fn for_loop(&mut self, expr: ExprId, label: Label, variable: VariableId, range: &Range, body: ExprId) {
        let bounds = [range.start, range.end].map(|bound| self.lower(bound));
        let adaptors = range.adaptors.iter().map(|adaptor| adaptor.map(|step| self.lower(*step)));
        let (adaptors, assignments) = (adaptors.collect(), self.assignments);
        let body = self.block(Some(body));
        if self.unknowns.variable(variable).is_some() {
            self.program.is_exact = false;
            self.emit(Step::Branch(UNKNOWN, vec![Step::Once(label, body)], Vec::new()));
        } else if !body.is_empty() {
            let all = self.question.doubts();
            let doubts: Vec<_> = (0..all.len()).filter(|at| all[*at].vector_loop == Some(expr)).collect();
            let is_invariant = doubts.is_empty() && assignments == self.assignments && !self.slice.needs(variable);
            let (ty, variable, inclusive) = (self.kernel[variable].ty, self.variable(variable), range.inclusive);
            let counted = Loop { label, variable, ty, bounds, inclusive, adaptors, doubts, is_invariant, body };
            self.emit(Step::For(Box::new(counted)));
        }
    }

    fn while_loop(&mut self, expr: ExprId, label: Label, condition: ExprId, body: ExprId) {
        let body = self.nested(|compiler| {
            let condition = compiler.condition(condition);
            compiler.emit(Step::Branch(condition, Vec::new(), vec![Step::Jump(Flow::Break(label))]));
            compiler.lower(body);
        });
        // Whatever such a loop changes is unknown too, so its iterations are all alike.
        let is_endless = self.unknowns.course(expr).is_some();
        self.emit(if is_endless { Step::Once(label, body) } else { Step::Repeat { expr, label, body } });
    }
}
