//! Evaluates a kernel's expressions.

use super::noise::Disturbance;
use super::races::Races;
use super::{Interpreter, Row};
use crate::arithmetic::{self, Function};
use crate::conflict::Conflict;
use crate::dry_run::Use;
use crate::footprint::{LaunchValues, Steps};
use crate::ir::{Adaptor, AtomicAction, Element, ExprId, ExprKind, Kernel, Label, Location, Place, Range, Storage};
use crate::operations::Operation;
use crate::{Bits, Type};

pub(super) enum Exit {
    Break(Label),
    Continue(Label),
    /// A failed check, which the user's own Rust words.
    Fault,
    Panic(Location, String),
    Race(Box<Conflict>),
}

impl From<Box<Conflict>> for Exit {
    fn from(conflict: Box<Conflict>) -> Exit {
        Exit::Race(conflict)
    }
}

type Flow<T> = Result<T, Exit>;

pub(super) struct Machine<'a> {
    kernel: &'a Kernel,
    values: LaunchValues<'a>,
    pub memory: Vec<Vec<Row<'a>>>,
    pub variables: Vec<Bits>,
    /// By expression. Looking one up takes longer than applying it.
    functions: Vec<Option<Function>>,
    pub races: Races<'a>,
    pub disturbance: Disturbance,
}

impl<'a> Machine<'a> {
    pub fn new(Interpreter { kernel, values, seeds, mut memory, .. }: Interpreter<'a>, races: Races<'a>) -> Self {
        for (rows, array) in memory.iter_mut().zip(&kernel.arrays) {
            match &array.storage {
                Storage::Constant(bytes) => rows.push(Row { offset: 0, bytes: bytes.into() }),
                Storage::Private { len } => {
                    rows.push(Row { offset: 0, bytes: vec![0; len * array.element_bytes].into() })
                }
                Storage::Device { .. } | Storage::Rows { .. } => {}
            }
        }
        let mut variables = vec![0; kernel.variables.len()];
        for (variable, bits) in
            kernel.scalars.iter().copied().chain(kernel.partials()).zip(values.scalars.iter().chain(&seeds))
        {
            variables[variable.0] = kernel[variable].ty.truncate(*bits);
        }
        Machine {
            kernel,
            values,
            memory,
            variables,
            functions: vec![None; kernel.exprs.len()],
            races,
            disturbance: Disturbance::default(),
        }
    }

    /// Runs the iteration that has this number.
    pub fn iterate(&mut self, iteration: u64) -> Flow<()> {
        let (kernel, values) = (self.kernel, self.values);
        for ((parallel, steps), counter) in kernel.loops.iter().zip(values.loops).zip(values.counters(iteration)) {
            self.variables[parallel.variable.0] = kernel[parallel.variable].ty.truncate(steps.value(counter));
        }
        self.races.next_iteration(None);
        kernel.roots().try_for_each(|root| self.lap(Label::PARALLEL, root).map(drop))
    }

    /// Returns whether the loop goes on.
    fn lap(&mut self, label: Label, body: ExprId) -> Flow<bool> {
        match self.evaluate(body) {
            Ok(_) => Ok(true),
            Err(Exit::Continue(target)) if target == label => Ok(true),
            Err(Exit::Break(target)) if target == label => Ok(false),
            Err(exit) => Err(exit),
        }
    }

    fn holds(&mut self, condition: ExprId) -> Flow<bool> {
        self.evaluate(condition).map(|bits| bits != 0)
    }

    /// Gives zero for a statement.
    fn evaluate(&mut self, id: ExprId) -> Flow<Bits> {
        let kernel = self.kernel;
        match &kernel[id].kind {
            ExprKind::Constant(bits) => return Ok(kernel.type_of(id).truncate(*bits)),
            ExprKind::Read(Place::Variable(variable)) => return Ok(self.variables[variable.0]),
            ExprKind::Read(Place::Element(element)) => return self.access(id, element, Use::Read, |_| None),
            ExprKind::Apply(operation, operands) => {
                let result = self.apply(id, *operation, operands, kernel.overflow_checks)?.ok_or(Exit::Fault)?;
                let is_exact = !operation.is_approximate() && !kernel.options.fast_math;
                return Ok(if is_exact { result } else { self.disturbance.step(kernel.type_of(id), 0, result) });
            }
            ExprKind::Fails(operation, operands) => {
                return Ok(self.apply(id, *operation, operands, true)?.is_none().into());
            }
            ExprKind::And(left, right) => return Ok((self.holds(*left)? && self.holds(*right)?).into()),
            ExprKind::Or(left, right) => return Ok((self.holds(*left)? || self.holds(*right)?).into()),
            ExprKind::Cast(operand) => {
                return Ok(arithmetic::cast(self.evaluate(*operand)?, kernel.type_of(*operand), kernel.type_of(id)));
            }
            ExprKind::Below { value, limit, inclusive, .. } => {
                let (value, limit) = (self.evaluate(*value)?, self.evaluate(*limit)?);
                return (value < limit + Bits::from(*inclusive)).then_some(value).ok_or(Exit::Fault);
            }
            ExprKind::Atomic(element, action) => return self.atomic(id, element, *action),
            ExprKind::Assign { place: Place::Variable(sum), value } if self.disturbance.is_sum(*sum) => {
                let new = self.evaluate(*value)?;
                self.variables[sum.0] = self.disturbance.step(kernel[*sum].ty, self.variables[sum.0], new);
            }
            ExprKind::Let(variable, Some(value)) | ExprKind::Assign { place: Place::Variable(variable), value } => {
                self.variables[variable.0] = self.evaluate(*value)?;
            }
            ExprKind::Assign { place: Place::Element(element), value } => {
                let new = self.evaluate(*value)?;
                self.access(id, element, Use::Write, |_| Some(new))?;
            }
            ExprKind::Let(_, None) | ExprKind::Declare(_) => {}
            ExprKind::Block { statements, value } => {
                return statements.iter().chain(value).try_fold(0, |_, statement| self.evaluate(*statement));
            }
            ExprKind::If { condition, then, otherwise } => {
                let branch = if self.holds(*condition)? { Some(*then) } else { *otherwise };
                branch.map(|branch| self.evaluate(branch)).transpose()?;
            }
            ExprKind::For { label, variable, range, body, .. } => {
                let (ty, steps) = (kernel[*variable].ty, self.steps(kernel[*variable].ty, range)?);
                self.races.start_run(id, steps);
                let last_lap = (0..steps.count).find_map(|counter| {
                    self.variables[variable.0] = ty.truncate(steps.value(counter));
                    self.races.next_iteration(Some(id));
                    Some(self.lap(*label, *body)).filter(|lap| !matches!(lap, Ok(true)))
                });
                self.races.settle(Some(id))?;
                last_lap.transpose()?;
            }
            ExprKind::While { label, condition, body } => while self.holds(*condition)? && self.lap(*label, *body)? {},
            ExprKind::Scope { label, body } => _ = self.lap(*label, *body)?,
            ExprKind::Break(label) => return Err(Exit::Break(*label)),
            ExprKind::Continue(label) => return Err(Exit::Continue(*label)),
            ExprKind::Panic(message, values) => {
                let numbers = values.iter().map(|value| self.evaluate(*value)).collect::<Flow<Vec<_>>>()?;
                let text = message.format(|at, style| style.format(kernel.type_of(values[at]), numbers[at]));
                return Err(Exit::Panic(kernel[id].location, text));
            }
        }
        Ok(0)
    }

    fn function(&mut self, id: ExprId, operation: Operation, ty: Type, checked: bool) -> Function {
        let find = || arithmetic::on_host(operation, ty, checked).expect("the host has every operation");
        *self.functions[id.0].get_or_insert_with(find)
    }

    /// `None` if the operation panics.
    fn apply(&mut self, id: ExprId, operation: Operation, operands: &[ExprId], checked: bool) -> Flow<Option<Bits>> {
        let mut values = [0; 3];
        for (value, operand) in values.iter_mut().zip(operands) {
            *value = self.evaluate(*operand)?;
        }
        Ok(self.function(id, operation, self.kernel.type_of(operands[0]), checked)(values[0], values[1], values[2]))
    }

    fn steps(&mut self, ty: Type, range: &Range) -> Flow<Steps> {
        let bounds = [self.evaluate(range.start)?, self.evaluate(range.end)?];
        let adaptors = range.adaptors.iter().map(|adaptor| match adaptor {
            Adaptor::Rev => Ok(Adaptor::Rev),
            Adaptor::StepBy(step) => self.evaluate(*step).map(Adaptor::StepBy),
        });
        Steps::of_range(ty, bounds, range.inclusive, adaptors.collect::<Flow<Vec<_>>>()?.into_iter()).ok_or(Exit::Fault)
    }

    fn atomic(&mut self, id: ExprId, element: &Element, action: AtomicAction) -> Flow<Bits> {
        // The log seems full, so nothing is printed.
        if Some(element.array) == self.kernel.log() {
            return Ok(usize::MAX as Bits);
        }
        let operand = action.value().map(|value| self.evaluate(value)).transpose()?;
        let (AtomicAction::Update { operation, reversed, .. }, Some(operand)) = (action, operand) else {
            return self.access(id, element, Use::Atomic, |_| operand);
        };
        let (_, ty) = self.kernel.accessed(id).expect("it is an access");
        let is_term = matches!(operation.name(), "add" | "sub");
        let operand = if is_term { self.disturbance.step(ty, 0, operand) } else { operand };
        let function = self.function(id, operation, ty, false);
        let update = |old| if reversed { function(operand, old, 0) } else { function(old, operand, 0) };
        self.access(id, element, Use::Atomic, update)
    }

    /// Gives the old value, from which `new` may make another.
    fn access(
        &mut self,
        id: ExprId,
        element: &Element,
        kind: Use,
        new: impl FnOnce(Bits) -> Option<Bits>,
    ) -> Flow<Bits> {
        let mut number = |id: Option<ExprId>| id.map_or(Ok(0), |id| self.evaluate(id).map(|bits| bits as usize));
        let (row, index) = (number(element.row)?, number(Some(element.index))?);
        let (part, inside) =
            (number(element.field.map(|field| field.part))?, number(element.field.map(|field| field.inside))?);
        self.races.record(id, element.array, [row, index, part], kind)?;

        let (_, ty) = self.kernel.accessed(id).expect("it is an access");
        let Row { offset, bytes } = &mut self.memory[element.array.0][row];
        let at = index * self.kernel[element.array].element_bytes + part + inside - *offset;
        let old = ty.load(&bytes[at..]).expect("it is in the footprints");
        if let Some(new) = new(old) {
            bytes.to_mut()[at..][..ty.bytes()].copy_from_slice(&new.to_le_bytes()[..ty.bytes()]);
        }
        Ok(old)
    }
}
