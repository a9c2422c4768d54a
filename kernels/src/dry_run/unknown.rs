//! Finds the values that a dry run cannot compute, and the branches and loops whose course it cannot foresee.

use crate::arithmetic;
use crate::ir::{ArrayId, Element, ExprId, ExprKind, Kernel, Label, Place, Storage, VariableId};
use crate::operations::Operation;

/// How much a dry run is told. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Knowledge {
    /// Integer scalars, so that one iteration stands for all.
    Scalars,
    Counters,
    /// The integers in arrays that the loop only reads.
    Tables,
    /// Floats too, which tend to change at every step.
    Everything,
}

impl Knowledge {
    pub const ALL: [Knowledge; 4] = [Self::Scalars, Self::Counters, Self::Tables, Self::Everything];
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Unknown {
    Withheld,
    Written(ArrayId),
    Reduction(VariableId),
    /// Devices may differ on its result.
    Approximate(Operation),
}

impl Unknown {
    pub fn describe(self, kernel: &Kernel) -> String {
        match self {
            Unknown::Withheld => "data that is not to hand".to_string(),
            Unknown::Written(array) => format!("`{}`, which the loop writes", kernel[array].name),
            Unknown::Reduction(variable) => format!("the reduction variable `{}`", kernel[variable].name),
            Unknown::Approximate(operation) => {
                let name = operation.symbol().unwrap_or(operation.name());
                format!("the result of `{name}`, on which devices may differ")
            }
        }
    }
}

/// Something that can be assigned to.
#[derive(Clone, Copy, Default)]
struct Cell {
    unknown: Option<Unknown>,
    /// How many branches and loops are around its declaration.
    depth: usize,
    is_confined: bool,
}

pub(crate) struct Unknowns<'a> {
    kernel: &'a Kernel,
    pub(super) knowledge: Knowledge,
    values: Vec<Option<Unknown>>,
    confined: Vec<bool>,
    /// For a branch, loop or labelled block: why it is not known which of the code inside it runs.
    courses: Vec<Option<Unknown>>,
    variables: Vec<Cell>,
    arrays: Vec<Cell>,
    around: Vec<(ExprId, Option<Label>)>,
    changed: bool,
}

/// Records the first reason that is given.
fn taint(slot: &mut Option<Unknown>, reason: Option<Unknown>, changed: &mut bool) {
    *changed |= slot.is_none() && reason.is_some();
    *slot = slot.or(reason);
}

impl<'a> Unknowns<'a> {
    pub fn of(kernel: &'a Kernel, knowledge: Knowledge) -> Unknowns<'a> {
        let mut variables = vec![Cell::default(); kernel.variables.len()];
        let counters = kernel.loops.iter().map(|each| each.variable).filter(|_| knowledge < Knowledge::Counters);
        let is_withheld = |scalar: &VariableId| kernel[*scalar].ty.is_float() && knowledge < Knowledge::Everything;
        for withheld in counters.chain(kernel.scalars.iter().copied().filter(is_withheld)) {
            variables[withheld.0].unknown = Some(Unknown::Withheld);
        }
        for partial in kernel.partials() {
            variables[partial.0].unknown = Some(Unknown::Reduction(partial));
        }
        let (values, arrays) = (vec![None; kernel.exprs.len()], vec![Cell::default(); kernel.arrays.len()]);
        let (confined, courses, around) = (vec![false; values.len()], values.clone(), Vec::new());
        let mut unknowns =
            Unknowns { kernel, knowledge, values, confined, courses, variables, arrays, around, changed: true };
        while std::mem::take(&mut unknowns.changed) {
            unknowns.walk_all(kernel.roots());
        }
        unknowns
    }

    pub fn value(&self, id: ExprId) -> Option<Unknown> {
        self.values[id.0]
    }

    /// Whether a value is known, or at least a least and a greatest one are, as for any subscript inside a sub-slice.
    pub(super) fn is_confined(&self, id: ExprId) -> bool {
        self.confined[id.0]
    }

    pub(super) fn course(&self, id: ExprId) -> Option<Unknown> {
        self.courses[id.0]
    }

    pub(super) fn variable(&self, id: VariableId) -> Option<Unknown> {
        self.variables[id.0].unknown
    }

    pub fn address(&self, element: &Element) -> Option<Unknown> {
        element.address().find_map(|subscript| self.value(subscript))
    }

    pub(super) fn confines(&self, element: &Element) -> bool {
        element.row.is_none_or(|row| self.value(row).is_none()) && element.address().all(|each| self.is_confined(each))
    }

    fn walk_all(&mut self, ids: impl IntoIterator<Item = ExprId>) -> Option<Unknown> {
        ids.into_iter().fold(None, |first, id| first.or(self.walk(id)))
    }

    /// Walks `code`, which `id` may or may not run, as far as is known for `reason`.
    fn inside(
        &mut self,
        id: ExprId,
        label: Option<Label>,
        reason: Option<Unknown>,
        code: &[ExprId],
    ) -> Option<Unknown> {
        taint(&mut self.courses[id.0], reason, &mut self.changed);
        self.around.push((id, label));
        let unknown = self.walk_all(code.iter().copied());
        self.around.pop();
        unknown
    }

    /// Why it is not known whether the current code runs, given that the first `depth` constructs around it do.
    fn course_within(&self, depth: usize) -> Option<Unknown> {
        self.around.iter().skip(depth).find_map(|(id, _)| self.course(*id))
    }

    fn declare(&mut self, variable: VariableId, depth: usize, reason: Option<Unknown>) {
        self.variables[variable.0].depth = depth;
        taint(&mut self.variables[variable.0].unknown, reason, &mut self.changed);
    }

    fn assign(&mut self, place: &Place, reason: Option<Unknown>) {
        let depth = match place {
            Place::Variable(variable) => self.variables[variable.0].depth,
            Place::Element(element) => self.arrays[element.array.0].depth,
        };
        let reason = reason.or(self.course_within(depth));
        let cell = match place {
            Place::Variable(variable) => &mut self.variables[variable.0],
            Place::Element(element) => &mut self.arrays[element.array.0],
        };
        taint(&mut cell.unknown, reason, &mut self.changed);
    }

    fn content(&self, id: ExprId, array: ArrayId) -> Option<Unknown> {
        let needs = if self.kernel.type_of(id).is_float() { Knowledge::Everything } else { Knowledge::Tables };
        match self.kernel[array].storage {
            Storage::Constant(_) => None,
            Storage::Private { .. } => self.arrays[array.0].unknown,
            _ if self.kernel[array].written => Some(Unknown::Written(array)),
            _ => (self.knowledge < needs).then_some(Unknown::Withheld),
        }
    }

    fn walk(&mut self, id: ExprId) -> Option<Unknown> {
        self.values[id.0] = self.evaluate(id);
        self.confined[id.0] = match &self.kernel[id].kind {
            _ if self.value(id).is_none() => true,
            // Going through a whole range is slow, and the subscript may well be in a table.
            _ if self.knowledge < Knowledge::Tables => false,
            ExprKind::Below { limit, .. } => self.value(*limit).is_none(),
            ExprKind::Read(Place::Variable(variable)) => self.variables[variable.0].is_confined,
            ExprKind::Apply(operation, operands) => {
                matches!(operation.name(), "wrapping_add" | "wrapping_mul")
                    && operands.iter().all(|operand| self.is_confined(*operand))
            }
            _ => false,
        };
        self.values[id.0]
    }

    fn evaluate(&mut self, id: ExprId) -> Option<Unknown> {
        let kernel = self.kernel;
        let (kind, depth) = (&kernel[id].kind, self.around.len());
        let children = kind.children();
        match kind {
            ExprKind::Read(Place::Variable(variable)) => return self.variable(*variable),
            ExprKind::Read(Place::Element(element)) => {
                return self.walk_all(children).or(self.content(id, element.array));
            }
            ExprKind::Atomic(element, _) => {
                self.walk_all(children);
                self.assign(&Place::Element(element.clone()), Some(Unknown::Written(element.array)));
                return Some(Unknown::Written(element.array));
            }
            ExprKind::Apply(operation, operands) | ExprKind::Fails(operation, operands) => {
                let receiver = kernel.type_of(operands[0]);
                let is_exact = arithmetic::function(*operation, receiver, false).is_some()
                    && !(receiver.is_float() && kernel.options.fast_math);
                return self.walk_all(children).or((!is_exact).then_some(Unknown::Approximate(*operation)));
            }
            ExprKind::Cast(operand) => return self.walk(*operand),
            // Leaving out a check can only add accesses.
            ExprKind::Below { value, .. } => {
                self.walk_all(children);
                return self.value(*value);
            }
            ExprKind::Block { value, .. } => {
                self.walk_all(children);
                return self.value((*value)?);
            }
            ExprKind::And(first, _) | ExprKind::Or(first, _) | ExprKind::If { condition: first, .. } => {
                let condition = self.walk(*first);
                return condition.or(self.inside(id, None, condition, &children[1..]));
            }
            ExprKind::Let(variable, value) => {
                let reason = self.walk_all(children);
                self.variables[variable.0].is_confined =
                    !kernel[*variable].assigned && value.is_some_and(|value| self.is_confined(value));
                self.declare(*variable, depth, reason);
            }
            ExprKind::Declare(array) => self.arrays[array.0].depth = depth,
            ExprKind::Assign { place, .. } => {
                let reason = self.walk_all(children);
                self.assign(place, reason);
            }
            ExprKind::For { label, variable, body, .. } => {
                let bounds = self.walk_all(children.into_iter().filter(|child| child != body));
                self.declare(*variable, depth + 1, bounds);
                self.inside(id, Some(*label), bounds, &[*body]);
            }
            ExprKind::While { label, condition, .. } => {
                self.inside(id, Some(*label), None, &children);
                taint(&mut self.courses[id.0], self.values[condition.0], &mut self.changed);
            }
            ExprKind::Scope { label, .. } => _ = self.inside(id, Some(*label), None, &children),
            ExprKind::Break(target) | ExprKind::Continue(target) => {
                for at in (0..depth).rev() {
                    let (outer, label) = self.around[at];
                    // A `loop` that is left only by such a jump would otherwise be run for ever.
                    let is_loop = matches!(kernel[outer].kind, ExprKind::While { condition, .. } if kernel.constant(condition).is_some());
                    if is_loop || label == Some(*target) {
                        let reason = self.course_within(at + 1);
                        taint(&mut self.courses[outer.0], reason, &mut self.changed);
                    }
                    if label == Some(*target) {
                        break;
                    }
                }
            }
            ExprKind::Constant(_) | ExprKind::Panic(..) => _ = self.walk_all(children),
        }
        None
    }
}
