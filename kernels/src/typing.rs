//! Gives every expression its type, bottom-up from the few that rustc reports.

use crate::footprint::Accesses;
use crate::ir::{ArrayId, ExprId, ExprKind, Kernel, Literal, LiteralType, Place, Reduction, ReductionOperator};
use crate::ir::{Slot, VariableId};
use crate::{Bits, Type};

/// What rustc supplies for one [`Slot`].
#[derive(Clone, Copy, Debug)]
pub struct Inferred {
    pub ty: Type,
    /// Present for a named constant.
    pub value: Option<Bits>,
}

/// One instance of a kernel: a generic function has one for each set of type arguments.
#[derive(Debug)]
pub struct TypedKernel {
    pub ir: Kernel,
    pub file: &'static str,
    pub overflow_checks: bool,
    pub accesses: Accesses,
    slots: Vec<Inferred>,
    /// `None` where there is no value: statements, jumps, and variables that are never set.
    expr_types: Vec<Option<Type>>,
    variable_types: Vec<Option<Type>>,
}

impl TypedKernel {
    pub fn new(ir: Kernel, slots: Vec<Inferred>, file: &'static str, overflow_checks: bool) -> TypedKernel {
        let mut kernel = TypedKernel {
            accesses: Accesses::trace(&ir),
            expr_types: vec![None; ir.exprs.len()],
            variable_types: ir.variables.iter().map(|variable| variable.ty.map(|slot| slots[slot.0].ty)).collect(),
            ir,
            file,
            overflow_checks,
            slots,
        };
        kernel.infer(kernel.ir.body);
        kernel
    }

    fn infer(&mut self, id: ExprId) {
        let kind = self.ir[id].kind.clone();
        for child in kind.children() {
            self.infer(child);
            if let ExprKind::For { variable, range, .. } = &kind {
                self.variable_types[variable.0] = self.expr_types[range.start.0];
            }
        }
        self.expr_types[id.0] = match kind {
            ExprKind::Literal(literal, ty) => Some(self.literal_type(&literal, ty)),
            ExprKind::Constant(_, slot) | ExprKind::Cast(_, slot) => Some(self.slot_type(slot)),
            ExprKind::Read(place) => Some(self.place_type(&place)),
            ExprKind::Apply(operation, operands) => Some(operation.output(self.type_of(operands[0]))),
            ExprKind::And(..) | ExprKind::Or(..) => Some(Type::Bool),
            ExprKind::Block { value, .. } => value.and_then(|value| self.value_type(value)),
            ExprKind::If { then, otherwise, .. } => self.value_type(then).or_else(|| self.value_type(otherwise?)),
            ExprKind::Let(variable, Some(value))
            | ExprKind::Assign { place: Place::Variable(variable), operation: None, value } => {
                self.variable_types[variable.0] = self.value_type(value);
                None
            }
            _ => None,
        };
    }

    fn literal_type(&self, literal: &Literal, ty: LiteralType) -> Type {
        match ty {
            LiteralType::Written(ty) => ty,
            LiteralType::Inferred(slot) => self.slot_type(slot),
            LiteralType::CastTo(slot) => match (literal, self.slot_type(slot)) {
                (Literal::Float(_), target) if target.is_float() => target,
                (Literal::Float(_), _) => Type::F64,
                (_, target) if target.is_integer() => target,
                _ => Type::I32,
            },
        }
    }

    fn slot_type(&self, slot: Slot) -> Type {
        self.slots[slot.0].ty
    }

    /// `None` for an expression that has no value.
    pub(crate) fn value_type(&self, id: ExprId) -> Option<Type> {
        self.expr_types[id.0]
    }

    pub(crate) fn type_of(&self, id: ExprId) -> Type {
        self.value_type(id).expect("the macro allows only values as operands")
    }

    pub(crate) fn is_ever_set(&self, id: VariableId) -> bool {
        self.variable_types[id.0].is_some()
    }

    pub fn variable_type(&self, id: VariableId) -> Type {
        self.variable_types[id.0].expect("rustc allows no use of a variable before it is set")
    }

    pub fn element_type(&self, id: ArrayId) -> Type {
        self.slot_type(self.ir[id].element)
    }

    pub(crate) fn place_type(&self, place: &Place) -> Type {
        match place {
            Place::Variable(variable) => self.variable_type(*variable),
            Place::Element(array, _) => self.element_type(*array),
        }
    }

    /// The value of a literal or a named constant.
    pub(crate) fn constant(&self, id: ExprId) -> Option<Bits> {
        const VALID: &str = "rustc accepted the literal";
        match &self.ir[id].kind {
            ExprKind::Constant(_, slot) => self.slots[slot.0].value,
            ExprKind::Literal(literal, _) => Some(match literal {
                Literal::Bool(value) => Bits::from(*value),
                Literal::Integer { magnitude, negative: true } => magnitude.wrapping_neg(),
                Literal::Integer { magnitude, negative: false } => *magnitude,
                Literal::Float(text) if self.type_of(id) == Type::F32 => {
                    text.parse::<f32>().expect(VALID).to_bits().into()
                }
                Literal::Float(text) => text.parse::<f64>().expect(VALID).to_bits().into(),
            }),
            _ => None,
        }
    }

    /// Whether the bits of the result depend on the order in which partial results meet.
    pub(crate) fn is_order_sensitive(&self, reduction: &Reduction) -> bool {
        matches!(reduction.operator, ReductionOperator::Sum | ReductionOperator::Product)
            && self.variable_type(reduction.variable).is_float()
    }
}
