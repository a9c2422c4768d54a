//! Lowers the expressions that compute numbers.

use super::{Capture, Extent, Lowerer, SlotSource};
use crate::expand::slot;
use crate::path::{compact, unwrapped};
use accrt_kernels::Type;
use accrt_kernels::ir::{ExprId, ExprKind, Literal, LiteralType, Slot};
use accrt_kernels::operations::{Operation, Receiver};
use quote::{ToTokens, format_ident};
use std::mem;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Lit, UnOp, parse_quote_spanned};

fn tag(expr: &mut Expr, with: Slot) {
    let (slot, inner) = (slot(with.0), mem::replace(expr, Expr::PLACEHOLDER));
    *expr = parse_quote_spanned!(inner.span()=> #slot.tag(#inner));
}

/// Makes rustc confirm that `receiver` is one of the types that the standard library gives this method.
fn require(receiver: &mut Expr, class: Receiver) {
    let class = match class {
        Receiver::Any => "primitive".to_string(),
        other => format!("{other:?}").to_lowercase(),
    };
    let (inner, span) = (unwrapped(receiver), receiver.span());
    let function = format_ident!("{class}", span = span);
    *receiver = parse_quote_spanned!(span=> ::accrt::__private::#function(#inner));
}

/// A literal with its sign, which must stay on it: `128_i8` alone is out of range.
fn signed_literal(expr: &Expr) -> Option<(bool, &Lit)> {
    match unwrapped(expr) {
        Expr::Lit(literal) => Some((false, &literal.lit)),
        Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr, .. }) => match unwrapped(expr) {
            Expr::Lit(literal) => Some((true, &literal.lit)),
            _ => None,
        },
        _ => None,
    }
}

impl Lowerer<'_> {
    pub(super) fn shared_slot(&mut self, key: String, source: SlotSource) -> Slot {
        let slot = self.shared_slots.get(&key).copied().unwrap_or_else(|| self.slot(source));
        *self.shared_slots.entry(key).or_insert(slot)
    }

    /// Lowers an expression that must give a number or a `bool`.
    pub(super) fn value(&mut self, expr: &mut Expr) -> ExprId {
        self.value_for(expr, None)
    }

    fn value_for(&mut self, expr: &mut Expr, cast: Option<Slot>) -> ExprId {
        let errors_before = self.errors.count();
        let id = self.expr(expr, cast);
        if self.errors.count() == errors_before && !self.has_value(id) {
            self.refuse(self.extents[id.0], "this gives no number", "make it a statement of its own");
        }
        id
    }

    fn has_value(&self, id: ExprId) -> bool {
        match &self.out.kernel[id].kind {
            ExprKind::Block { value, .. } => value.is_some_and(|value| self.has_value(value)),
            ExprKind::If { then, otherwise, .. } => {
                otherwise.is_some_and(|other| self.has_value(*then) || self.has_value(other))
            }
            ExprKind::Let(..) | ExprKind::Assign { .. } | ExprKind::For { .. } | ExprKind::While { .. } => false,
            other => !matches!(other, ExprKind::Break(_) | ExprKind::Continue(_) | ExprKind::Panic(_)),
        }
    }

    /// `cast` is the target of a cast that this is the operand of, from which a literal takes its type.
    pub(super) fn expr(&mut self, expr: &mut Expr, cast: Option<Slot>) -> ExprId {
        if let Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) = expr {
            return self.expr(expr, cast);
        }
        let extent = Extent::of(&*expr);
        let kind = if signed_literal(expr).is_some() {
            self.literal(expr, cast, extent)
        } else if let Some(capture) = Capture::of(expr) {
            self.read(capture, extent)
        } else {
            match expr {
                Expr::Index(element) => self.element(element, false).map_or(super::STAND_IN, ExprKind::Read),
                Expr::Binary(binary) => self.binary(binary),
                Expr::Unary(unary) => match Operation::operator(&compact(unary.op), 1) {
                    Some(operation) => ExprKind::Apply(operation, vec![self.value_for(&mut unary.expr, cast)]),
                    None => self.unsupported(expr, extent),
                },
                Expr::Cast(conversion) => {
                    let target = match &*conversion.ty {
                        syn::Type::Infer(_) => self.slot(SlotSource::Tag),
                        ty => self.shared_slot(compact(ty), SlotSource::Tag),
                    };
                    let operand = self.value_for(&mut conversion.expr, Some(target));
                    tag(expr, target);
                    ExprKind::Cast(operand, target)
                }
                Expr::MethodCall(_) | Expr::Call(_) => self.call(expr),
                _ => self.control(expr, cast, extent),
            }
        };
        self.push(kind, extent)
    }

    fn literal(&mut self, expr: &mut Expr, cast: Option<Slot>, extent: Extent) -> ExprKind {
        let (negative, literal) = signed_literal(expr).expect("the caller has looked");
        // A literal that another macro made may carry its own sign.
        let split = |digits: &str| (negative != digits.starts_with('-'), digits.trim_start_matches('-').to_string());
        let float =
            |(negative, digits): (bool, String)| Literal::Float(if negative { format!("-{digits}") } else { digits });
        let written = Type::named(if let Lit::Bool(_) = literal { "bool" } else { literal.suffix() });
        let value = match literal {
            Lit::Bool(value) => Literal::Bool(value.value),
            Lit::Float(value) => float(split(value.base10_digits())),
            Lit::Int(value) if written.is_some_and(Type::is_float) => float(split(value.base10_digits())),
            Lit::Byte(value) => {
                let byte = Literal::Integer { magnitude: value.value().into(), negative };
                return ExprKind::Literal(byte, LiteralType::Written(Type::U8));
            }
            // rustc refuses a literal that does not parse.
            Lit::Int(value) => {
                let (negative, digits) = split(value.base10_digits());
                Literal::Integer { magnitude: digits.parse().unwrap_or(0), negative }
            }
            _ => return self.refuse(extent, "a parallel loop cannot use text", "it computes with numbers and `bool`s"),
        };
        let ty = written.map(LiteralType::Written).or(cast.map(LiteralType::CastTo)).unwrap_or_else(|| {
            let slot = self.slot(SlotSource::Tag);
            tag(expr, slot);
            LiteralType::Inferred(slot)
        });
        ExprKind::Literal(value, ty)
    }

    fn binary(&mut self, binary: &mut syn::ExprBinary) -> ExprKind {
        let symbol = compact(binary.op);
        let operation = Operation::operator(&symbol, 2);
        if operation.is_none() && !matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) {
            let operation = symbol.strip_suffix('=').and_then(|symbol| Operation::operator(symbol, 2));
            return self.assignment(&mut binary.left, operation, &mut binary.right);
        }
        let (left, right) = (self.value(&mut binary.left), self.value(&mut binary.right));
        match (operation, binary.op) {
            (Some(operation), _) => ExprKind::Apply(operation, vec![left, right]),
            (None, BinOp::And(_)) => ExprKind::And(left, right),
            (None, _) => ExprKind::Or(left, right),
        }
    }

    /// `x.method(..)`, `f64::method(x, ..)` and `std::cmp::max(x, y)`.
    fn call(&mut self, expr: &mut Expr) -> ExprKind {
        let (name, callee, mut operands): (_, _, Vec<_>) = match expr {
            Expr::MethodCall(call) => {
                let operands = [&mut *call.receiver].into_iter().chain(&mut call.args);
                (Some(call.method.to_string()), call.method.to_token_stream(), operands.collect())
            }
            Expr::Call(call) => {
                (standard_function(&call.func), call.func.to_token_stream(), call.args.iter_mut().collect())
            }
            _ => unreachable!("the caller has looked"),
        };
        let name = name.unwrap_or_default();
        if let ("from" | "into", [operand]) = (name.as_str(), operands.as_mut_slice()) {
            // Between primitives these are casts that lose nothing.
            let value = self.value(operand);
            let target = match compact(callee).strip_suffix("::from") {
                Some(ty) => self.shared_slot(ty.to_string(), SlotSource::Tag),
                None => self.slot(SlotSource::Tag),
            };
            tag(expr, target);
            return ExprKind::Cast(value, target);
        }
        let Some(operation) = Operation::method(&name, operands.len()) else {
            let problem = format!("a parallel loop cannot call `{}`", compact(&callee));
            let mend =
                "it can call the standard methods of numbers, and `len()`; compute anything else before the loop";
            return self.refuse(Extent::of(callee), problem, mend);
        };
        let values = operands.iter_mut().map(|operand| self.value(operand)).collect();
        require(operands[0], operation.receiver());
        ExprKind::Apply(operation, values)
    }
}

/// The last name of a path into a primitive type, or to `std::cmp::min` or `max`.
fn standard_function(function: &Expr) -> Option<String> {
    let path = compact(unwrapped(function));
    let (owner, name) = path.trim_start_matches("::").rsplit_once("::")?;
    let compares = matches!(owner, "cmp" | "std::cmp" | "core::cmp") && matches!(name, "min" | "max");
    (compares || Type::named(owner.trim_matches(['<', '>'])).is_some()).then(|| name.to_string())
}
