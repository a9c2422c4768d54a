//! Appends scalar statements to the kernel, folding those whose operands are known.

use super::value::Atom;
use super::{Elaborator, Flow, Stop};
use crate::ir::{Array, ArrayId, ExprId, ExprKind, Label, Place, Storage, VariableId};
use crate::layout::Layout;
use crate::operations::Operation;
use crate::{Bits, Type};

impl Elaborator {
    pub(super) fn expr(&mut self, kind: ExprKind, ty: Option<Type>) -> ExprId {
        self.kernel.push(kind, ty, self.at)
    }

    pub(super) fn emit(&mut self, kind: ExprKind) -> ExprId {
        let statement = self.expr(kind, None);
        self.block.push(statement);
        statement
    }

    /// Emits a jump or a panic.
    pub(super) fn diverge<T>(&mut self, kind: ExprKind) -> Flow<T> {
        self.emit(kind);
        Err(Stop::Diverged)
    }

    pub(super) fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    pub(super) fn variable(&mut self, ty: Type) -> VariableId {
        self.kernel.declare("", ty, false)
    }

    pub(super) fn array(&mut self, name: &str, storage: Storage, element: &Layout) -> ArrayId {
        let (name, element_bytes, scalar) = (name.to_string(), element.bytes(), element.scalar());
        let array = Array { name, storage, element_bytes, scalar, written: false, trusted: false, reduction: None };
        self.kernel.arrays.push(array);
        ArrayId(self.kernel.arrays.len() - 1)
    }

    /// Runs `fill` in a block of its own. Its result is `None` if it jumped away.
    pub(super) fn nested<T>(&mut self, fill: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<(ExprId, Option<T>)> {
        let outer = std::mem::take(&mut self.block);
        let result = match fill(self) {
            Ok(result) => Some(result),
            Err(Stop::Diverged) => None,
            Err(refusal) => return Err(refusal),
        };
        let statements = std::mem::replace(&mut self.block, outer);
        Ok((self.expr(ExprKind::Block { statements, value: None }, None), result))
    }

    /// Runs `fill` in a block whose value it gives. One that jumps away counts as false.
    pub(super) fn nested_condition(&mut self, fill: impl FnOnce(&mut Self) -> Flow<Atom>) -> Flow<ExprId> {
        let (block, result) = self.nested(fill)?;
        let result = self.read(result.unwrap_or(Atom::truth(false)));
        let expr = &mut self.kernel.exprs[block.0];
        if let ExprKind::Block { value, .. } = &mut expr.kind {
            (*value, expr.ty) = (Some(result), Some(Type::Bool));
        }
        Ok(block)
    }

    /// An empty block, for statements that turn out later to be needed here.
    pub(super) fn marker(&mut self) -> ExprId {
        self.emit(ExprKind::Block { statements: Vec::new(), value: None })
    }

    pub(super) fn at_marker<T>(&mut self, marker: ExprId, fill: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let (block, result) = self.nested(fill)?;
        if let ExprKind::Block { statements, .. } = &mut self.kernel.exprs[marker.0].kind {
            statements.push(block);
        }
        result.ok_or(Stop::Diverged)
    }

    pub(super) fn type_of(&self, atom: Atom) -> Type {
        match atom {
            Atom::Constant(ty, _) => ty,
            Atom::Fixed(variable) | Atom::Cell(variable) => self.kernel[variable].ty,
        }
    }

    pub(super) fn read(&mut self, atom: Atom) -> ExprId {
        let kind = match atom {
            Atom::Constant(_, bits) => ExprKind::Constant(bits),
            Atom::Fixed(variable) | Atom::Cell(variable) => ExprKind::Read(Place::Variable(variable)),
        };
        self.expr(kind, Some(self.type_of(atom)))
    }

    pub(super) fn read_all(&mut self, atoms: &[Atom]) -> Vec<ExprId> {
        atoms.iter().map(|atom| self.read(*atom)).collect()
    }

    fn declare(&mut self, value: ExprId) -> VariableId {
        let variable = self.variable(self.kernel.type_of(value));
        self.emit(ExprKind::Let(variable, Some(value)));
        variable
    }

    pub(super) fn temporary(&mut self, kind: ExprKind, ty: Type) -> Atom {
        let value = self.expr(kind, Some(ty));
        Atom::Fixed(self.declare(value))
    }

    pub(super) fn cell(&mut self, initial: Atom) -> Atom {
        let value = self.read(initial);
        Atom::Cell(self.declare(value))
    }

    /// A cell of the same type, which starts as `like` if `filled`, and else as zero.
    pub(super) fn cell_like(&mut self, like: Atom, filled: bool) -> Atom {
        self.cell(if filled { like } else { Atom::Constant(self.type_of(like), 0) })
    }

    /// The value that `atom` has now.
    pub(super) fn snapshot(&mut self, atom: Atom) -> Atom {
        match atom {
            Atom::Cell(variable) => self.temporary(ExprKind::Read(Place::Variable(variable)), self.type_of(atom)),
            stable => stable,
        }
    }

    pub(super) fn assign(&mut self, variable: VariableId, value: Atom) {
        self.kernel.variables[variable.0].assigned = true;
        let value = self.read(value);
        self.emit(ExprKind::Assign { place: Place::Variable(variable), value });
    }

    pub(super) fn operate(&mut self, name: &str, operands: &[Atom]) -> Atom {
        self.apply(Operation::named(name), operands)
    }

    pub(super) fn apply(&mut self, operation: Operation, operands: &[Atom]) -> Atom {
        let ty = self.type_of(operands[0]);
        fold(operation, ty, operands).unwrap_or_else(|| {
            let operands = self.read_all(operands);
            self.temporary(ExprKind::Apply(operation, operands), operation.output(ty))
        })
    }

    pub(super) fn cast(&mut self, atom: Atom, to: Type) -> Atom {
        let from = self.type_of(atom);
        match atom.known().and_then(|bits| from.integer(bits)) {
            _ if from == to => atom,
            Some(value) if to.is_integer() => Atom::Constant(to, to.truncate(value as Bits)),
            _ => {
                let operand = self.read(atom);
                self.temporary(ExprKind::Cast(operand), to)
            }
        }
    }

    pub(super) fn below(&mut self, value: Atom, limit: Atom, inclusive: bool, wording: &'static str) -> Atom {
        match (value.known(), limit.known()) {
            (Some(0), _) if inclusive => value,
            (Some(known), Some(limit)) if known < limit + Bits::from(inclusive) => value,
            _ if inclusive && value == limit => value,
            _ => {
                let (value, limit) = (self.read(value), self.read(limit));
                self.temporary(ExprKind::Below { value, limit, inclusive, wording }, Type::Usize)
            }
        }
    }

    /// `left && right` if `on` is true, and `left || right` if not.
    pub(super) fn short_circuit(
        &mut self,
        left: Atom,
        on: bool,
        right: impl FnOnce(&mut Self) -> Flow<Atom>,
    ) -> Flow<Atom> {
        match left.known() {
            Some(known) if (known == 1) == on => right(self),
            Some(_) => Ok(left),
            None => {
                let (left, right) = (self.read(left), self.nested_condition(right)?);
                Ok(self.temporary(if on { ExprKind::And(left, right) } else { ExprKind::Or(left, right) }, Type::Bool))
            }
        }
    }
}

/// Only what decides which element or variant is meant. The rest is left to the device's compiler.
fn fold(operation: Operation, ty: Type, operands: &[Atom]) -> Option<Atom> {
    let known = |at: usize| ty.integer(operands.get(at)?.known()?);
    let exact = match (operation.name(), known(0), known(1)) {
        ("wrapping_add" | "wrapping_sub", _, Some(0)) | ("wrapping_mul", _, Some(1)) => return Some(operands[0]),
        ("wrapping_add", Some(0), _) | ("wrapping_mul", Some(1), _) => return Some(operands[1]),
        ("bit_not", Some(truth), _) if ty == Type::Bool => 1 - truth,
        (name, Some(left), Some(right)) => match name.trim_start_matches("wrapping_") {
            "add" => left.checked_add(right)?,
            "sub" => left.checked_sub(right)?,
            "mul" => left.checked_mul(right)?,
            "div" => left.checked_div(right)?,
            "rem" if right > 0 => left % right,
            "min" => left.min(right),
            "max" => left.max(right),
            "eq" => (left == right).into(),
            "ne" => (left != right).into(),
            "lt" => (left < right).into(),
            "le" => (left <= right).into(),
            "gt" => (left > right).into(),
            "ge" => (left >= right).into(),
            _ => return None,
        },
        _ => return None,
    };
    let output = operation.output(ty);
    output.holds(exact).then(|| Atom::Constant(output, output.truncate(exact as Bits)))
}
