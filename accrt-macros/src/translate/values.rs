//! Translates places, literals, operators and aggregates.

use super::{SlotSource, Translator, node, position, slot_name, start};
use crate::body::names::is_compound_assignment;
use crate::path::{VariablePath, compact, member_name, unwrapped};
use accrt_kernels::Type;
use accrt_kernels::operations::Operation;
use accrt_kernels::syntax::{Kind, Literal, Node, Passing, Pattern, Slot, TypeSource};
use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{BinOp, Expr, Lit, RangeLimits, UnOp};

/// A captured variable is `(*name)`, where the name is this and then its position.
pub const CAPTURE: &str = "__accrt_capture";

/// The position of the capture that `expr` is, and the span of its name.
pub fn as_capture(expr: &Expr) -> Option<(usize, Span)> {
    let Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: name, .. }) = unwrapped(expr) else { return None };
    let Expr::Path(name) = &**name else { return None };
    captured_at(&name.path)
}

pub(super) fn captured_at(name: &syn::Path) -> Option<(usize, Span)> {
    let name = name.get_ident()?;
    Some((name.to_string().strip_prefix(CAPTURE)?.parse().ok()?, name.span()))
}

/// The operators that a routine can implement, by their traits. Each but the last two also has a form that changes its
/// left side. The runtime knows that `Index` is first.
const OVERLOADABLE: [(&str, &str); 13] = [
    ("Index", "index"),
    ("Add", "add"),
    ("Sub", "sub"),
    ("Mul", "mul"),
    ("Div", "div"),
    ("Rem", "rem"),
    ("BitAnd", "bit_and"),
    ("BitOr", "bit_or"),
    ("BitXor", "bit_xor"),
    ("Shl", "shl"),
    ("Shr", "shr"),
    ("Neg", "neg"),
    ("Not", "bit_not"),
];

/// The number under which an operator's trait, such as `AddAssign`, is known to the runtime.
pub fn operator_code(name: &str) -> Option<usize> {
    let plain = name.trim_end_matches("Assign").trim_end_matches("Mut");
    Some(2 * OVERLOADABLE.iter().position(|(own, _)| *own == plain)? + usize::from(plain != name))
}

pub(super) fn last_name(path: &syn::Path) -> String {
    path.segments.last().map(|last| last.ident.unraw().to_string()).unwrap_or_default()
}

/// Whether a name is a type's or a variant's, going by Rust's conventions, and not a constant's or a function's.
pub(super) fn is_camel_case(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}

/// Whether it may be `Some` or `None` of an `Option`, which alone may hold what has no layout.
pub(super) fn is_of_option(path: &syn::Path) -> bool {
    let owner = path.segments.iter().rev().nth(1);
    matches!(last_name(path).as_str(), "Some" | "None") && owner.is_none_or(|owner| owner.ident == "Option")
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

/// Whether an operand is a primitive on the face of it, which spares rustc a search for a user's operator.
fn is_plainly_primitive(expr: &Expr) -> bool {
    matches!(unwrapped(expr), Expr::Cast(_)) || signed_literal(expr).is_some()
}

/// Replaces `expr` by `slot.method(expr)`.
pub(super) fn pass(expr: &mut Expr, slot: Slot, method: &str, span: Span) {
    let (slot, method) = (slot_name(slot), syn::Ident::new(method, span));
    *expr = Expr::Verbatim(quote_spanned!(span=> #slot.#method(#expr)));
}

/// Shows a slot the types of a place and of the operand beside it. Naming a variable twice costs rustc less.
fn pass_place(place: &mut Expr, operand: &mut Expr, slot: Slot, span: Span) {
    let name = slot_name(slot);
    if VariablePath::of(place).is_some() {
        *operand = Expr::Verbatim(quote_spanned!(span=> #name.beside(&#place, #operand)));
    } else {
        *place = Expr::Verbatim(quote_spanned!(span=> (*#name.place(&#place))));
        pass(operand, slot, "right", span);
    }
}

impl Translator<'_> {
    pub(super) fn tag(&mut self, expr: &mut Expr, source: SlotSource, span: Span) -> Option<Slot> {
        self.typed_slot(source).inspect(|slot| pass(expr, *slot, "tag", span))
    }

    pub fn expr(&mut self, expr: &mut Expr) -> Node {
        self.expr_for(expr, None)
    }

    pub(super) fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>) -> Vec<Node> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    /// `cast` is the target of a cast that this is the operand of, from which a literal takes its type.
    pub(super) fn expr_for(&mut self, expr: &mut Expr, cast: Option<Slot>) -> Node {
        let span = start(expr);
        if let Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) = expr {
            return self.expr_for(expr, cast);
        }
        if let Some((at, _)) = as_capture(expr) {
            return node(Kind::Capture(at), span);
        }
        if signed_literal(expr).is_some() {
            return node(self.literal(expr, cast, span), span);
        }
        let kind = match expr {
            Expr::Path(_) => self.path(expr, span),
            Expr::Field(field) => Kind::Field(self.expr(&mut field.base), member_name(&field.member)),
            Expr::Index(element) => {
                self.elements.insert(position(span), element.to_token_stream());
                let slot = self.operands_slot("index", false);
                let (base, subscript) = (self.expr(&mut element.expr), self.expr(&mut element.index));
                slot.inspect(|slot| pass_place(&mut element.expr, &mut element.index, *slot, span));
                Kind::Index(base, subscript, slot)
            }
            Expr::Reference(reference) => {
                Kind::Reference { mutable: reference.mutability.is_some(), place: self.expr(&mut reference.expr) }
            }
            Expr::Unary(unary) => self.unary(unary, cast, span),
            Expr::Binary(binary) => self.binary(binary, span),
            Expr::Assign(assign) => {
                let value = self.expr(&mut assign.right);
                self.assignment(&mut assign.left, value, span)
            }
            Expr::Cast(conversion) => {
                let written = Type::named(&compact(&conversion.ty));
                let slot = self.typed_slot(SlotSource::Tag(written.unwrap_or(Type::Usize)));
                let operand = self.expr_for(&mut conversion.expr, slot);
                slot.inspect(|slot| pass(expr, *slot, "tag", span));
                Kind::Cast(
                    operand,
                    slot.map(TypeSource::Inferred).or(written.map(TypeSource::Written)).unwrap_or(TypeSource::Adaptive),
                )
            }
            Expr::Tuple(tuple) => self.positional(String::new(), tuple.elems.iter_mut()),
            Expr::Array(array) => Kind::Array(self.exprs(&mut array.elems)),
            Expr::Repeat(repeat) => {
                let item = self.expr(&mut repeat.expr);
                Kind::Repeat(item, self.tag(expr, SlotSource::Length, span).expect("the prelude repeats nothing"))
            }
            Expr::Struct(literal) => {
                let fields = literal
                    .fields
                    .iter_mut()
                    .map(|field| (member_name(&field.member), self.expr(&mut field.expr)))
                    .collect();
                let (name, base) = (last_name(&literal.path), literal.rest.as_mut().map(|base| self.expr(base)));
                Kind::Construct { name, fields, base, ty: self.tag(expr, SlotSource::CheckedTag(span), span) }
            }
            Expr::Range(range) => {
                let name = match (&range.start, &range.end, range.limits) {
                    (Some(_), _, RangeLimits::Closed(_)) => "RangeInclusive",
                    (None, _, RangeLimits::Closed(_)) => "RangeToInclusive",
                    (Some(_), Some(_), _) => "Range",
                    (Some(_), None, _) => "RangeFrom",
                    (None, Some(_), _) => "RangeTo",
                    (None, None, _) => "RangeFull",
                };
                let ends = [("start", &mut range.start), ("end", &mut range.end)].into_iter();
                let fields =
                    ends.filter_map(|(field, end)| Some((field.to_string(), self.expr(end.as_mut()?)))).collect();
                Kind::Construct { name: name.to_string(), ty: None, fields, base: None }
            }
            Expr::MethodCall(_) => self.method_call(expr, span),
            Expr::Call(_) => self.call(expr, span),
            _ => self.control(expr, cast),
        };
        node(kind, span)
    }

    /// A tuple, or the fields of a tuple struct or variant.
    pub(super) fn positional<'e>(&mut self, name: String, fields: impl Iterator<Item = &'e mut Expr>) -> Kind {
        let fields = fields.enumerate().map(|(at, field)| (at.to_string(), self.expr(field))).collect();
        Kind::Construct { name, ty: None, fields, base: None }
    }

    fn path(&mut self, expr: &mut Expr, span: Span) -> Kind {
        if crate::body::macros::is_debug_assertions(expr) {
            return Kind::Intrinsic("checks_overflow".to_string(), Vec::new());
        }
        let Expr::Path(path) = expr else { unreachable!("the caller has looked") };
        let name = last_name(&path.path);
        if name == "self" {
            *expr = syn::parse_quote_spanned!(span=> __accrt_self);
            Kind::Local(name)
        } else if path.qself.is_none() && path.path.get_ident().is_some() && self.variables.contains(&name) {
            Kind::Local(name)
        } else if !self.is_typed || is_of_option(&path.path) {
            Kind::Construct { ty: self.tag(expr, SlotSource::OptionalTag, span), name, fields: Vec::new(), base: None }
        } else {
            let slot = self.slot(SlotSource::Constant);
            let name = slot_name(slot);
            *expr = Expr::Verbatim(quote_spanned!(span=> #name.constant(#expr, || const { #expr })));
            Kind::Constant(slot)
        }
    }

    fn literal(&mut self, expr: &mut Expr, cast: Option<Slot>, span: Span) -> Kind {
        let Some(mut literal) = self.untagged_literal(expr) else { return Kind::Array(Vec::new()) };
        let guess = if matches!(literal, Literal::Float(..)) { Type::F64 } else { Type::Usize };
        if let Literal::Integer { ty: ty @ TypeSource::Adaptive, .. } | Literal::Float(_, ty @ TypeSource::Adaptive) =
            &mut literal
        {
            let inferred = || self.tag(expr, SlotSource::Tag(guess), span).map(TypeSource::Inferred);
            *ty = cast.map(TypeSource::CastTo).or_else(inferred).unwrap_or(TypeSource::Adaptive);
        }
        Kind::Literal(literal)
    }

    /// `None` if it is refused, or is no literal.
    pub(super) fn untagged_literal(&mut self, expr: &Expr) -> Option<Literal> {
        let (negative, literal) = signed_literal(expr)?;
        // A literal that another macro made may carry its own sign.
        let split = |digits: &str| (negative != digits.starts_with('-'), digits.trim_start_matches('-').to_string());
        let written = Type::named(literal.suffix());
        let ty = written.map_or(TypeSource::Adaptive, TypeSource::Written);
        let float = |(negative, digits): (bool, String)| {
            Literal::Float(if negative { format!("-{digits}") } else { digits }, ty)
        };
        Some(match literal {
            Lit::Bool(value) => Literal::Bool(value.value),
            Lit::Float(value) => float(split(value.base10_digits())),
            Lit::Int(value) if written.is_some_and(Type::is_float) => float(split(value.base10_digits())),
            Lit::Byte(value) => {
                Literal::Integer { magnitude: value.value().into(), negative, ty: TypeSource::Written(Type::U8) }
            }
            // rustc refuses a literal that does not parse.
            Lit::Int(value) => {
                let (negative, digits) = split(value.base10_digits());
                Literal::Integer { magnitude: digits.parse().unwrap_or(0), negative, ty }
            }
            Lit::Str(text) if !self.is_typed => Literal::Text(text.value()),
            _ => {
                self.refuse(expr, "a kernel cannot use text", "it computes with numbers and `bool`s");
                return None;
            }
        })
    }

    fn operands_slot(&mut self, operation: &str, assigns: bool) -> Option<Slot> {
        let at = OVERLOADABLE.iter().position(|(_, name)| *name == operation)?;
        self.typed_slot(SlotSource::Operands(2 * at + usize::from(assigns)))
    }

    fn unary(&mut self, unary: &mut syn::ExprUnary, cast: Option<Slot>, span: Span) -> Kind {
        let Some(operation) = Operation::operator(&compact(unary.op), 1) else {
            return Kind::Deref(self.expr(&mut unary.expr));
        };
        let slot = if is_plainly_primitive(&unary.expr) { None } else { self.operands_slot(operation.name(), false) };
        let operand = self.expr_for(&mut unary.expr, cast);
        slot.inspect(|slot| pass(&mut unary.expr, *slot, "only", span));
        Kind::Operator(operation, vec![operand], slot)
    }

    fn binary(&mut self, binary: &mut syn::ExprBinary, span: Span) -> Kind {
        let (symbol, assigns) = (compact(binary.op), is_compound_assignment(&binary.op));
        let operation = Operation::operator(&symbol[..symbol.len() - usize::from(assigns)], 2);
        let is_primitive = is_plainly_primitive(&binary.left) && is_plainly_primitive(&binary.right);
        let routine =
            operation.filter(|_| !is_primitive).and_then(|operation| self.operands_slot(operation.name(), assigns));
        let (left, right) = (self.expr(&mut binary.left), self.expr(&mut binary.right));
        match (operation, binary.op) {
            (Some(operation), _) if assigns => {
                routine.inspect(|slot| pass_place(&mut binary.left, &mut binary.right, *slot, span));
                let slots = routine.map(|slot| [slot, self.slot(SlotSource::Primitives(slot))]);
                Kind::Update { place: left, operation, value: right, slots }
            }
            (Some(operation), _) => {
                routine.inspect(|slot| pass(&mut binary.left, *slot, "left", span));
                routine.inspect(|slot| pass(&mut binary.right, *slot, "right", span));
                Kind::Operator(operation, vec![left, right], routine)
            }
            (None, BinOp::And(_)) => Kind::And(left, right),
            (None, _) => Kind::Or(left, right),
        }
    }

    /// `(a, b) = value` takes the value apart first.
    fn assignment(&mut self, left: &mut Expr, value: Node, span: Span) -> Kind {
        if !matches!(left, Expr::Tuple(_) | Expr::Array(_) | Expr::Infer(_)) {
            return Kind::Assign { place: self.target(left, span), value };
        }
        let mut stores = Vec::new();
        let pattern = self.assignee(left, &mut stores, span);
        stores.insert(0, node(Kind::Let { pattern, value: Some(value), otherwise: None }, span));
        Kind::Block { label: None, statements: stores, value: None }
    }

    fn target(&mut self, place: &mut Expr, span: Span) -> Node {
        let is_indirect = matches!(unwrapped(place), Expr::Unary(_)) && as_capture(place).is_none();
        let target = self.expr(place);
        if !is_indirect || !self.is_typed {
            return target;
        }
        let mut reference = Expr::Verbatim(quote_spanned!(span=> &mut #place));
        let target = self.overwritten(target, &mut reference, span);
        *place = Expr::Verbatim(quote_spanned!(span=> *#reference));
        target
    }

    /// `reference` is the probe's `&mut` to what `target` names.
    pub(super) fn overwritten(&mut self, target: Node, reference: &mut Expr, span: Span) -> Node {
        let slot = self.slot(SlotSource::Overwritten);
        pass(reference, slot, "through", span);
        node(Kind::Overwritten(target, slot), span)
    }

    fn assignee(&mut self, left: &mut Expr, stores: &mut Vec<Node>, span: Span) -> Pattern {
        match left {
            Expr::Infer(_) => Pattern::Wild,
            Expr::Tuple(tuple) => {
                let fields = tuple
                    .elems
                    .iter_mut()
                    .enumerate()
                    .map(|(at, part)| (at.to_string(), self.assignee(part, stores, span)));
                Pattern::Fields { name: String::new(), fields: fields.collect() }
            }
            Expr::Array(array) => {
                let before = array.elems.iter_mut().map(|part| self.assignee(part, stores, span)).collect();
                Pattern::Slice { before, rest: None, after: Vec::new() }
            }
            place => {
                // No variable can have this name.
                let name = format!("part {}", stores.len());
                let value = node(Kind::Local(name.clone()), span);
                stores.push(node(Kind::Assign { place: self.target(place, span), value }, span));
                Pattern::Bind { name, passing: Passing::Value, mutable: false, inner: None }
            }
        }
    }

    /// A constant in a pattern, which cannot be wrapped where it stands.
    pub(super) fn pattern_constant(&mut self, path: impl ToTokens) -> Kind {
        let slot = self.slot(SlotSource::Constant);
        let name = slot_name(slot);
        self.slots.fill(quote!(#name.constant(#path, || const { #path });));
        Kind::Constant(slot)
    }
}
