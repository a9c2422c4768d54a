//! Evaluates one node of syntax.

use super::calls::interned;
use super::environment::{Closure, Environment, TargetKind};
use super::memory::decoded;
use super::value::{Atom, Enum, Fields, Sequence, Shared, Store, Value};
use super::{Elaborator, Flow};
use crate::ir::{AtomicAction, ExprKind, Location};
use crate::layout::{Enumeration, Layout, Variant};
use crate::message::{MAX_VALUES, Message, Piece};
use crate::operations::Operation;
use crate::syntax::{Atomic, Inferred, Kind, Literal, Node, Slot, TypeSource};
use crate::{Bits, Type};
use std::sync::Arc;

/// The standard enums that the prelude makes, with the discriminant of each variant.
const STANDARD_ENUMS: [(&str, &[(&str, i128)]); 4] = [
    ("Option", &[("None", 0), ("Some", 1)]),
    ("Result", &[("Ok", 0), ("Err", 1)]),
    ("Ordering", &[("Less", -1), ("Equal", 0), ("Greater", 1)]),
    ("FpCategory", &[("Nan", 0), ("Infinite", 1), ("Zero", 2), ("Subnormal", 3), ("Normal", 4)]),
];

impl Elaborator {
    pub(super) fn locate(&mut self, node: &Node, environment: &Environment) {
        if let Some(file) = environment.frame.file {
            self.at = Location { file, line: node.at.line, column: node.at.column };
        }
    }

    pub(super) fn number(&mut self, node: &Node, environment: &Environment) -> Flow<Atom> {
        let place = self.place(node, environment)?;
        self.atom(&place)
    }

    /// A value that later stores leave alone.
    pub(super) fn evaluate(&mut self, node: &Node, environment: &Environment) -> Flow<Value> {
        self.locate(node, environment);
        let all = |elaborator: &mut Self, nodes: &[Node]| -> Flow<Vec<_>> {
            let values = nodes.iter().map(|node| elaborator.evaluate(node, environment)).collect();
            elaborator.locate(node, environment);
            values
        };
        match &*node.kind {
            Kind::Local(_)
            | Kind::Capture(_)
            | Kind::Deref(_)
            | Kind::Overwritten(..)
            | Kind::Field(..)
            | Kind::Index(..) => self.place(node, environment).and_then(|place| self.load(&place)),
            Kind::Literal(literal) => self.literal(literal, Type::Usize, environment),
            Kind::Constant(slot) => self.constant(*slot, environment),
            Kind::Reference { place, mutable } => self.borrow(place, *mutable, environment),
            Kind::Operator(operation, operands, routine) => {
                self.operator(node, *operation, operands, *routine, environment)
            }
            Kind::Assign { place, value } => {
                let value = self.evaluate(value, environment)?;
                self.assign_to(place, &value, environment).map(|()| Value::unit())
            }
            Kind::Update { place, operation, value, slots } => {
                self.update(place, *operation, value, *slots, environment)
            }
            Kind::WithoutEffects(update) => self.without_effects(update, environment),
            Kind::Atomic(place, action) => self.atomic(place, action, environment).map(Value::from),
            Kind::And(left, right) | Kind::Or(left, right) => {
                let (left, on) = (self.number(left, environment)?, matches!(*node.kind, Kind::And(..)));
                self.short_circuit(left, on, |elaborator| elaborator.number(right, environment)).map(Value::from)
            }
            Kind::Cast(operand, target) => self.conversion(operand, *target, environment).map(Value::from),
            Kind::Array(items) => all(self, items).map(|items| self.items(items).into()),
            Kind::Repeat(item, ty) => match environment.layout(*ty) {
                Some(Layout::Array(_, len)) => {
                    Ok(Sequence::array(Store::Repeat(self.evaluate(item, environment)?), *len, true).into())
                }
                _ => self.unsupported("this array"),
            },
            Kind::Construct { name, ty, fields, base } => self.construct(name, *ty, fields, base.as_ref(), environment),
            Kind::Method { name, arguments, routine, result } => {
                self.method(name, arguments, [*routine, *result], environment)
            }
            Kind::Routine(slot, arguments) => match (all(self, arguments)?, self.routine(Some(*slot), environment)?) {
                (arguments, Some(callee)) => self.inline(callee, arguments),
                (_, None) => self.unsupported("this call"),
            },
            Kind::Function(slot) => self
                .routine(Some(*slot), environment)?
                .map_or_else(|| self.unsupported("this function"), |callee| Ok(callee.into())),
            Kind::Intrinsic(name, arguments) => self.intrinsic(name, arguments, environment),
            Kind::Closure { function, moves } => {
                let environment = if *moves { self.with_copies(environment)? } else { environment.clone() };
                let closure = Closure { function: function.clone(), environment, of_loop: None };
                Ok(Value::Closure(Shared::new(closure)))
            }
            Kind::Call(callee, arguments) => {
                let (callee, arguments) = (self.place(callee, environment)?, all(self, arguments)?);
                self.call(&callee, arguments)
            }
            Kind::Let { .. } | Kind::Matches(..) => self.unsupported("`let` here"),
            Kind::Block { label: None, statements, value } => self.statements(statements, value.as_ref(), environment),
            Kind::Block { label, statements, value } => {
                self.labelled_block(label, statements, value.as_ref(), environment)
            }
            Kind::If { condition, then, otherwise } => self.branch(condition, then, otherwise.as_ref(), environment),
            Kind::Match(scrutinee, arms) => self.matching(scrutinee, arms, environment),
            Kind::While { label, condition, body } => self.while_loop(label, condition.as_ref(), body, environment),
            Kind::For { label, values, body, lanes } => {
                let values = self.evaluate(values, environment)?;
                self.locate(node, environment);
                self.for_loop(label, values, body, lanes.as_ref(), environment)
            }
            Kind::Break(label, value) => self.jump_out(
                environment.labelled(label).and_then(|target| target.exit.clone()),
                value.as_ref(),
                environment,
            ),
            Kind::Return(value) => {
                let function = environment.target(|kind| *kind == TargetKind::Function);
                self.jump_out(function.and_then(|target| target.exit.clone()), value.as_ref(), environment)
            }
            Kind::Continue(label) => match environment.labelled(label).and_then(|target| target.next.clone()) {
                Some(jump) => self.diverge(jump),
                None => self.unsupported("this `continue`"),
            },
            Kind::Panic(message, values) => all(self, values).and_then(|values| self.panic(message, &values)),
            Kind::Print(stream, message, values) => {
                all(self, values).and_then(|values| self.print(*stream, message, &values))
            }
        }
    }

    /// For a `move` closure, which keeps the values that the mutable variables have now.
    fn with_copies(&mut self, environment: &Environment) -> Flow<Environment> {
        let mut copies = environment.clone();
        for name in environment.names() {
            let is_unset = |place: &&Value| matches!(place, Value::Held(holder) if holder.0.place.borrow().is_none());
            if let Some(place) = environment.variable(name).filter(|place| !is_unset(place)) {
                copies = copies.with_variable(name, self.load(place)?);
            }
        }
        Ok(copies)
    }

    /// An operand or argument. A literal of the prelude takes the type of `before`, if that is a number.
    pub(super) fn operand(&mut self, node: &Node, before: Option<&Value>, environment: &Environment) -> Flow<Value> {
        match (&*node.kind, before) {
            (Kind::Literal(literal), Some(Value::Scalar(before))) => {
                self.literal(literal, self.type_of(*before), environment)
            }
            _ => self.evaluate(node, environment),
        }
    }

    fn literal(&mut self, literal: &Literal, adaptive: Type, environment: &Environment) -> Flow<Value> {
        let (source, is_float) = match literal {
            Literal::Bool(value) => return Ok(Atom::truth(*value).into()),
            Literal::Text(text) => return Ok(Value::Text(text.clone())),
            Literal::Integer { ty, .. } => (*ty, false),
            Literal::Float(_, ty) => (*ty, true),
        };
        let ty = match source {
            TypeSource::Written(ty) => ty,
            TypeSource::Adaptive => adaptive,
            TypeSource::Inferred(slot) => self.scalar_type(environment, slot)?,
            TypeSource::CastTo(slot) => match self.scalar_type(environment, slot)? {
                target if target.is_float() == is_float => target,
                _ if is_float => Type::F64,
                _ => Type::I32,
            },
        };
        let text = match literal {
            Literal::Integer { magnitude, negative, .. } if !ty.is_float() => {
                let bits = if *negative { magnitude.wrapping_neg() } else { *magnitude };
                return Ok(Atom::Constant(ty, ty.truncate(bits)).into());
            }
            Literal::Integer { magnitude, negative, .. } => format!("{}{magnitude}", if *negative { "-" } else { "" }),
            Literal::Float(text, _) => text.clone(),
            _ => unreachable!("the others have been returned"),
        };
        let bits = match ty {
            Type::F32 => text.parse().map(|value: f32| Bits::from(value.to_bits())),
            _ => text.parse().map(|value: f64| Bits::from(value.to_bits())),
        };
        Ok(Atom::Constant(ty, bits.expect("rustc accepted the literal")).into())
    }

    fn constant(&mut self, slot: Slot, environment: &Environment) -> Flow<Value> {
        match &environment.frame.slots[slot.0] {
            Inferred::Constant(layout, Some(bytes)) => Ok(decoded(bytes, layout)),
            Inferred::Constant(Layout::Scalar(ty), None) => Ok(self.unknown_constant(*ty, slot).into()),
            Inferred::Varying => self.refuse(
                "a kernel takes this for a constant, and it gives a new value each time",
                "make the values before the loop, or use `accrt::random`",
            ),
            _ => self.unsupported("this constant"),
        }
    }

    /// Stands for a constant's value while the macro checks a loop.
    fn unknown_constant(&mut self, ty: Type, slot: Slot) -> Atom {
        let name = format!("constant{}", slot.0);
        let known = self.kernel.scalars.iter().copied().find(|scalar| self.kernel[*scalar].name == name);
        Atom::Fixed(known.unwrap_or_else(|| {
            let variable = self.variable(ty);
            self.kernel.variables[variable.0].name = name;
            self.kernel.scalars.push(variable);
            self.inputs.scalars.push((0, crate::inputs::ScalarInput::Value(Vec::new(), ty)));
            variable
        }))
    }

    fn operator(
        &mut self,
        node: &Node,
        operation: Operation,
        nodes: &[Node],
        routine: Option<Slot>,
        environment: &Environment,
    ) -> Flow<Value> {
        let mut operands = Vec::new();
        for operand in nodes {
            operands.push(self.operand(operand, operands.first(), environment)?);
        }
        self.locate(node, environment);
        if let Some(callee) = self.routine(routine, environment)? {
            return self.inline(callee, operands);
        }
        let first = self.deref(&operands[0])?;
        if let [_, second] = operands.as_slice()
            && (first.nominal().is_some() || matches!(first, Value::Sequence(_)))
            && let Some(holds) = self.compare(operation, &first, second)?
        {
            return Ok(holds.into());
        }
        let operands = operands.iter().map(|operand| self.atom(operand)).collect::<Flow<Vec<_>>>()?;
        Ok(self.apply(operation, &operands).into())
    }

    fn update(
        &mut self,
        place: &Node,
        operation: Operation,
        value: &Node,
        slots: Option<[Slot; 2]>,
        environment: &Environment,
    ) -> Flow<Value> {
        if let Some(callee) = self.routine(slots.map(|[routine, _]| routine), environment)? {
            let arguments = vec![self.borrow(place, true, environment)?, self.evaluate(value, environment)?];
            return self.inline(callee, arguments);
        }
        // Only between two primitives does Rust start with the right side. `x += &y` and `x += y` on a `T` are calls.
        let is_call = slots.is_some_and(|[_, primitives]| environment.layout(primitives).is_none());
        let early = is_call.then(|| self.place_for(place, true, environment)).transpose()?;
        let operand = self.number(value, environment)?;
        let target = early.map_or_else(|| self.place_for(place, true, environment), Ok)?;
        self.locate(place, environment);
        let old = self.atom(&target)?;
        let adapts = matches!(*value.kind, Kind::Literal(Literal::Integer { ty: TypeSource::Adaptive, .. }));
        let operand = if adapts { self.cast(operand, self.type_of(old)) } else { operand };
        let new = self.apply(operation, &[old, operand]);
        self.store(&target, &new.into()).map(|()| Value::unit())
    }

    fn atomic(&mut self, place: &Node, action: &Atomic, environment: &Environment) -> Flow<Atom> {
        let operand = match action {
            Atomic::Read => Atom::truth(false),
            Atomic::Write(value) | Atomic::Update { value, .. } => self.number(value, environment)?,
        };
        let target = self.place_for(place, !matches!(action, Atomic::Read), environment)?;
        let shared = match &target {
            Value::Stored(address, Layout::Scalar(ty)) if self.kernel[address.array].storage.is_shared() => {
                Some((address, *ty))
            }
            _ => None,
        };
        let old = match shared {
            Some((address, ty)) => {
                let value = self.read(operand);
                let action = match *action {
                    Atomic::Read => AtomicAction::Read,
                    Atomic::Write(_) => AtomicAction::Write(value),
                    Atomic::Update { operation, reversed, .. } => AtomicAction::Update { operation, value, reversed },
                };
                self.atomically(address, ty, action)?
            }
            // No other iteration can see it.
            None => self.atom(&target)?,
        };
        let new = match *action {
            Atomic::Read => return Ok(old),
            Atomic::Write(_) => operand,
            Atomic::Update { operation, reversed, .. } => {
                self.apply(operation, &if reversed { [operand, old] } else { [old, operand] })
            }
        };
        if shared.is_none() {
            self.store(&target, &new.into())?;
        }
        Ok(old)
    }

    fn conversion(&mut self, operand: &Node, target: TypeSource, environment: &Environment) -> Flow<Atom> {
        let target = match target {
            TypeSource::Written(ty) => ty,
            TypeSource::Inferred(slot) | TypeSource::CastTo(slot) => self.scalar_type(environment, slot)?,
            TypeSource::Adaptive => Type::Usize,
        };
        let place = self.place(operand, environment).and_then(|place| self.deref(&place))?;
        match self.enumeration(&place)? {
            Some(enumeration) => self.discriminant(&enumeration, target),
            None => self.atom(&place).map(|number| self.cast(number, target)),
        }
    }

    fn construct(
        &mut self,
        name: &str,
        ty: Option<Slot>,
        nodes: &[(String, Node)],
        base: Option<&Node>,
        environment: &Environment,
    ) -> Flow<Value> {
        let mut fields = Vec::new();
        for (field, node) in nodes {
            fields.push((field.as_str().into(), self.evaluate(node, environment)?));
        }
        if let Some(Value::Record(_, rest)) =
            base.map(|base| self.place(base, environment).and_then(|base| self.deref(&base))).transpose()?
        {
            for (field, place) in rest.iter().filter(|(field, _)| nodes.iter().all(|(given, _)| **given != **field)) {
                fields.push((field.clone(), self.load(place)?));
            }
        }
        let enumeration = match ty.and_then(|slot| environment.layout(slot)) {
            Some(Layout::Enum(enumeration)) => enumeration.clone(),
            Some(Layout::Record(record)) if record.nominal.needs_drop => {
                let problem = format!("a kernel cannot run the `Drop` of `{}`", record.nominal.name);
                return self.refuse(problem, "call a routine where it would be dropped");
            }
            // A user's struct may have the name of one of the prelude's, or of a range.
            Some(layout @ Layout::Record(record)) => {
                return Ok(Value::Record(record.nominal, declared(fields, layout)));
            }
            _ => match standard_enum(name) {
                Some(enumeration) => enumeration,
                None => return Ok(Value::Record(interned(name).into(), fields)),
            },
        };
        let variant = self.variant_named(&enumeration, name)?;
        if let Some(layout) = &enumeration.variants[variant].fields {
            fields = declared(fields, layout);
        }
        Ok(Enum::of(enumeration, variant, Value::Record("".into(), fields)))
    }

    /// Only numbers travel back from the device, and only so many.
    fn panic(&mut self, message: &Message, values: &[Value]) -> Flow<Value> {
        let (mut pieces, mut numbers) = (Vec::new(), Vec::new());
        for piece in &message.0 {
            pieces.push(match piece {
                Piece::Value(at, style) => match self.deref(&values[*at])? {
                    number @ (Value::Scalar(_) | Value::Stored(_, Layout::Scalar(_))) if numbers.len() < MAX_VALUES => {
                        numbers.push(self.atom(&number)?);
                        Piece::Value(numbers.len() - 1, *style)
                    }
                    other => self.read_all_of(&other).map(|()| Piece::Text("..".to_string()))?,
                },
                text => text.clone(),
            });
        }
        let numbers = self.read_all(&numbers);
        self.diverge(ExprKind::Panic(Message(pieces), numbers))
    }
}

/// Puts fields in the order of their declaration, which comparisons go by.
fn declared(mut fields: Fields, layout: &Layout) -> Fields {
    fields.sort_by_key(|(name, _)| layout.members().iter().position(|member| *member.name == **name));
    fields
}

fn standard_enum(variant: &str) -> Option<Arc<Enumeration>> {
    let (name, variants) =
        STANDARD_ENUMS.into_iter().find(|(_, variants)| variants.iter().any(|(own, _)| *own == variant))?;
    let variant = |&(name, discriminant): &(&'static str, i128)| Variant {
        name,
        discriminant,
        key: None,
        fields: (!matches!(name, "Some" | "Ok" | "Err")).then(|| Layout::record("", 0, Vec::new())),
    };
    Some(Arc::new(Enumeration {
        nominal: name.into(),
        bytes: 0,
        key: None,
        variants: variants.iter().map(variant).collect(),
        compares_plainly: true,
    }))
}
