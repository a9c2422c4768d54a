//! A stencil's arithmetic as a graph, in which the same work on different planes is one term.

use super::grid::{Point, Z, intern};
use super::stencil::Stencil;
use crate::ir::{ExprId, ExprKind, Label, Place, Storage, VariableId};
use crate::operations::Operation;
use crate::{Bits, Type, arithmetic};
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Head {
    Constant(Bits),
    /// A scalar or a loop's variable.
    Variable(VariableId),
    /// A field's value, in the newest of its planes that the stencil reads.
    Field {
        slot: usize,
        offset: Point,
    },
    Apply(Operation),
    Cast,
    /// Does what this expression does, with other operands.
    Like(ExprId),
}

/// A term as it was some turns ago.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Value {
    pub term: usize,
    pub age: i64,
}

#[derive(PartialEq)]
pub(super) struct Term {
    pub head: Head,
    pub ty: Type,
    /// If any changes from turn to turn, one such has the age of zero.
    pub operands: Vec<Value>,
    pub is_steady: bool,
    /// How many values it takes from other columns of the grid.
    pub reach: usize,
}

pub(super) struct Terms {
    pub all: Vec<Term>,
    /// One for each of the stencil's.
    pub outputs: Vec<Value>,
}

struct Reader<'a> {
    stencil: &'a Stencil,
    terms: Vec<Term>,
    variables: HashMap<VariableId, Value>,
    /// By private array and position.
    elements: HashMap<(usize, Bits), Value>,
    /// The scope that is being left.
    leaving: Option<Label>,
}

impl Terms {
    /// `None` unless the body takes the same path at every point.
    pub fn of(stencil: &Stencil) -> Option<Terms> {
        let (kernel, (variables, elements)) = (&stencil.kernel, Default::default());
        let mut reader = Reader { stencil, terms: Vec::new(), variables, elements, leaving: None };
        let inputs = stencil.inputs.iter().map(|input| (input.variable, input.slot, input.offset));
        let olds = stencil.outputs.iter().filter(|output| output.needs_old);
        let reads = Vec::from_iter(inputs.chain(olds.map(|output| (output.variable, output.slot, [0; 3]))));
        for &(variable, slot, mut offset) in &reads {
            let newest = reads.iter().filter(|read| read.1 == slot).map(|read| read.2[Z]).max()?;
            let age = newest - std::mem::replace(&mut offset[Z], newest);
            let value = reader.term(Head::Field { slot, offset }, kernel[variable].ty, Vec::new());
            reader.variables.insert(variable, Value { age, ..value });
        }
        for variable in kernel.scalars.iter().copied().chain(kernel.loops.iter().map(|each| each.variable)) {
            let value = reader.term(Head::Variable(variable), kernel[variable].ty, Vec::new());
            reader.variables.insert(variable, value);
        }
        reader.run(kernel.body)?;
        let outputs = stencil.outputs.iter().map(|output| reader.variables.get(&output.variable).copied());
        Some(Terms { outputs: outputs.collect::<Option<_>>()?, all: reader.terms })
    }
}

impl Reader<'_> {
    fn term(&mut self, head: Head, ty: Type, mut operands: Vec<Value>) -> Value {
        let age = operands.iter().filter(|each| !self.terms[each.term].is_steady).map(|each| each.age).min();
        for operand in operands.iter_mut().filter(|each| !self.terms[each.term].is_steady) {
            operand.age -= age.unwrap_or(0);
        }
        let (is_steady, reach) = match head {
            Head::Field { offset: [_, y, x], .. } => (false, usize::from([y, x] != [0, 0])),
            Head::Variable(variable) => (self.stencil.kernel.scalars.contains(&variable), 0),
            _ => {
                (age.is_none(), operands.iter().map(|each| self.terms[each.term].reach).fold(0, usize::saturating_add))
            }
        };
        Value { term: intern(&mut self.terms, Term { head, ty, operands, is_steady, reach }), age: age.unwrap_or(0) }
    }

    fn known(&self, value: Value) -> Option<Bits> {
        if let Head::Constant(bits) = self.terms[value.term].head { Some(bits) } else { None }
    }

    fn constant(&mut self, id: ExprId) -> Option<Bits> {
        self.value(id).and_then(|value| self.known(value))
    }

    fn run(&mut self, id: ExprId) -> Option<()> {
        let kernel = &self.stencil.kernel;
        match kernel[id].kind {
            _ if self.leaving.is_some() => {}
            ExprKind::Let(_, None) | ExprKind::Declare(_) => {}
            ExprKind::Let(variable, Some(value)) | ExprKind::Assign { place: Place::Variable(variable), value } => {
                let value = self.value(value)?;
                self.variables.insert(variable, value);
            }
            ExprKind::Assign { place: Place::Element(ref element), value } => {
                let (value, index) = (self.value(value)?, self.constant(element.index)?);
                self.elements.insert((element.array.0, index), value);
            }
            ExprKind::Block { ref statements, value: None } => {
                statements.iter().try_for_each(|each| self.run(*each))?
            }
            ExprKind::If { condition, then, otherwise } => {
                let taken = if self.constant(condition)? != 0 { Some(then) } else { otherwise };
                taken.map_or(Some(()), |branch| self.run(branch))?;
            }
            ExprKind::Scope { label, body } => {
                self.run(body)?;
                self.leaving.take_if(|left| *left == label);
            }
            ExprKind::Break(label) | ExprKind::Continue(label) => self.leaving = Some(label),
            _ => return None,
        }
        Some(())
    }

    fn value(&mut self, id: ExprId) -> Option<Value> {
        let kernel = &self.stencil.kernel;
        let (kind, ty) = (&kernel[id].kind, kernel[id].ty?);
        let head = match *kind {
            ExprKind::Constant(bits) => Head::Constant(bits),
            ExprKind::Read(Place::Variable(variable)) => return self.variables.get(&variable).copied(),
            ExprKind::Read(Place::Element(ref element)) => match kernel[element.array].storage {
                Storage::Private { .. } => {
                    let index = self.constant(element.index)?;
                    return self.elements.get(&(element.array.0, index)).copied();
                }
                _ => Head::Like(id),
            },
            ExprKind::And(left, right) | ExprKind::Or(left, right) => {
                let is_decided = (self.constant(left)? != 0) == matches!(kind, ExprKind::Or(..));
                return self.value(if is_decided { left } else { right });
            }
            ExprKind::Block { ref statements, value } => {
                statements.iter().try_for_each(|each| self.run(*each))?;
                return self.value(value.filter(|_| self.leaving.is_none())?);
            }
            ExprKind::Apply(operation, _) => Head::Apply(operation),
            ExprKind::Cast(_) => Head::Cast,
            _ => return None,
        };
        let operands: Vec<_> = kind.children().into_iter().map(|child| self.value(child)).collect::<Option<_>>()?;
        Some(match self.fold(head, ty, &operands) {
            Some(bits) => self.term(Head::Constant(bits), ty, Vec::new()),
            None => self.term(head, ty, operands),
        })
    }

    /// Floats are left to the device, whose functions may round otherwise.
    fn fold(&self, head: Head, ty: Type, operands: &[Value]) -> Option<Bits> {
        let receiver = Some(self.terms[operands.first()?.term].ty).filter(|receiver| !receiver.is_float())?;
        let operand = |at: usize| operands.get(at).map_or(Some(0), |value| self.known(*value));
        match head {
            Head::Apply(operation) => {
                arithmetic::function(operation, receiver, false)?(operand(0)?, operand(1)?, operand(2)?)
            }
            Head::Cast => Some(arithmetic::cast(operand(0)?, receiver, ty)),
            _ => None,
        }
    }
}
