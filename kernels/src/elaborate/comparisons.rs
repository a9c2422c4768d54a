//! Compares values of any type, as the derived traits do.

use super::value::{Atom, Enum, Fields, Sequence, Value};
use super::{Elaborator, Flow};
use crate::layout::Derives;
use crate::operations::Operation;
use crate::{Bits, Type};

/// The outcome of `partial_cmp`, as a set that has a bit for each of `<=` and `>=`.
const LESS: Atom = Atom::Constant(Type::U8, 1);
const GREATER: Atom = Atom::Constant(Type::U8, 2);
const EQUAL: Atom = Atom::Constant(Type::U8, 3);

/// Whose order it is.
#[derive(Clone, Copy)]
enum Order {
    OfPartialOrd,
    OfOrd,
}

impl Elaborator {
    /// One of the six operators, on values that are not numbers. `None` for any other operation.
    pub(super) fn compare(&mut self, operation: Operation, left: &Value, right: &Value) -> Flow<Option<Atom>> {
        Ok(Some(match operation.name() {
            "eq" => self.equal(left, right, false)?,
            "ne" => self.equal(left, right, false).map(|equal| self.operate("bit_not", &[equal]))?,
            name @ ("lt" | "le" | "gt" | "ge") => {
                let (mut order, side) =
                    (self.order(left, right, Order::OfPartialOrd)?, if name.starts_with('l') { LESS } else { GREATER });
                if name.ends_with('e') {
                    order = self.operate("bit_and", &[order, side]);
                }
                self.operate("eq", &[order, side])
            }
            _ => return Ok(None),
        }))
    }

    /// A kernel works out `cmp` from `<`, and only a derived `Ord` is sure to agree with that.
    pub(super) fn require_derived_ord(&mut self, left: &Value, right: &Value) -> Flow<()> {
        self.nested(|elaborator| elaborator.order(left, right, Order::OfOrd)).map(drop)
    }

    /// An `impl` written by hand may do anything, as may any between two types.
    fn require_derived(&self, symbol: &str, pair: [&Value; 2], is_derived: impl Fn(Derives) -> bool) -> Flow<()> {
        match pair.map(Value::nominal) {
            [Some(left), right] if right.is_none_or(|right| right.name != left.name) || !is_derived(left.derives) => {
                self.refuse(
                    format!("`{symbol}` on `{}` is not known to be derived", left.name),
                    "put `#[accrt::routine]` on the type, above its `derive`; or compare its fields",
                )
            }
            [Some(left), _] if left.is_partial => self.refuse_partial(left),
            _ => Ok(()),
        }
    }

    /// `==`. In a pattern it is always by variant and fields.
    pub(super) fn equal(&mut self, left: &Value, right: &Value, in_pattern: bool) -> Flow<Atom> {
        let (left, right) = (self.deref(left)?, self.deref(right)?);
        let enums = self.enumeration(&left)?.zip(self.enumeration(&right)?);
        let is_by_tag = enums
            .as_ref()
            .is_some_and(|(left, right)| left.ty.compares_plainly && shared_fields(left, right).next().is_none());
        self.require_derived("==", [&left, &right], |derives| derives.partial_eq || in_pattern || is_by_tag)?;
        match (enums, &left, &right) {
            (Some((left, right)), ..) => {
                let tags = [self.atom(&left.tag)?, self.atom(&right.tag)?];
                shared_fields(&left, &right).try_fold(self.operate("eq", &tags), |equal, (at, left, right)| {
                    self.short_circuit(equal, true, |elaborator| {
                        let is_other = elaborator.operate("ne", &[tags[0], Atom::tag(at)]);
                        elaborator.short_circuit(is_other, false, |elaborator| {
                            elaborator.equal_fields(left, right, in_pattern)
                        })
                    })
                })
            }
            (_, Value::Record(_, fields), _) => self.equal_fields(fields, &right, in_pattern),
            (_, Value::Sequence(left), Value::Sequence(right)) => self.equal_sequences(left, right, in_pattern),
            _ => {
                let operands = [self.atom(&left)?, self.atom(&right)?];
                Ok(self.operate("eq", &operands))
            }
        }
    }

    fn equal_fields(&mut self, left: &Fields, right: &Value, in_pattern: bool) -> Flow<Atom> {
        left.iter().try_fold(Atom::truth(true), |equal, (name, own)| match right.field(name) {
            Some(other) => self.short_circuit(equal, true, |elaborator| elaborator.equal(own, other, in_pattern)),
            None => self.unsupported("this comparison"),
        })
    }

    fn equal_sequences(&mut self, left: &Sequence, right: &Sequence, in_pattern: bool) -> Flow<Atom> {
        let same_len = self.operate("eq", &[left.len, right.len]);
        let equal = Value::Scalar(self.cell(same_len));
        self.when(same_len, |elaborator| {
            elaborator.for_each_pair(left, right, |elaborator, left, right| {
                let operands = [elaborator.equal(left, right, in_pattern)?, elaborator.atom(&equal)?];
                let both = elaborator.operate("bit_and", &operands);
                elaborator.store(&equal, &both.into())
            })
        })?;
        self.atom(&equal)
    }

    fn order(&mut self, left: &Value, right: &Value, by: Order) -> Flow<Atom> {
        let (left, right) = (self.deref(left)?, self.deref(right)?);
        self.require_derived("<", [&left, &right], |derives| derives.partial_ord)?;
        if let Order::OfOrd = by {
            self.require_derived("cmp", [&left, &right], |derives| derives.ord)?;
        }
        match (self.enumeration(&left)?.zip(self.enumeration(&right)?), &left, &right) {
            (Some((left, right)), ..) => {
                let ranks = [self.discriminant(&left, Type::I128)?, self.discriminant(&right, Type::I128)?];
                let order = self.order_of_numbers(ranks);
                shared_fields(&left, &right).try_fold(order, |order, (at, own, other)| {
                    let tag = self.atom(&left.tag)?;
                    let is_this = self.operate("eq", &[tag, Atom::tag(at)]);
                    self.refine(order, is_this, |elaborator| elaborator.order_of_fields(own, other, by))
                })
            }
            (_, Value::Record(_, fields), _) => self.order_of_fields(fields, &right, by),
            (_, Value::Sequence(left), Value::Sequence(right)) => {
                let (order, len) = (Value::Scalar(self.cell(EQUAL)), self.operate("min", &[left.len, right.len]));
                self.for_each_pair(&Sequence { len, ..(**left).clone() }, right, |elaborator, left, right| {
                    let so_far = elaborator.atom(&order)?;
                    let next =
                        elaborator.refine(so_far, Atom::truth(true), |elaborator| elaborator.order(left, right, by))?;
                    elaborator.store(&order, &next.into())
                })?;
                let order = self.atom(&order)?;
                self.refine(order, Atom::truth(true), |elaborator| {
                    Ok(elaborator.order_of_numbers([left.len, right.len]))
                })
            }
            _ => {
                let numbers = [self.atom(&left)?, self.atom(&right)?];
                Ok(self.order_of_numbers(numbers))
            }
        }
    }

    fn order_of_numbers(&mut self, numbers: [Atom; 2]) -> Atom {
        let bits = [("le", LESS), ("ge", GREATER)].map(|(comparison, bit)| {
            let holds = self.operate(comparison, &numbers);
            self.select(holds, bit, Atom::Constant(Type::U8, 0))
        });
        self.operate("bit_or", &bits)
    }

    /// The fields are in the order of their declaration.
    fn order_of_fields(&mut self, left: &Fields, right: &Value, by: Order) -> Flow<Atom> {
        left.iter().try_fold(EQUAL, |order, (name, own)| match right.field(name) {
            Some(other) => self.refine(order, Atom::truth(true), |elaborator| elaborator.order(own, other, by)),
            None => self.unsupported("this comparison"),
        })
    }

    /// `order`, unless that is a tie and `next` applies.
    fn refine(&mut self, order: Atom, applies: Atom, next: impl FnOnce(&mut Self) -> Flow<Atom>) -> Flow<Atom> {
        let (result, is_tie) = (Value::Scalar(self.cell(order)), self.operate("eq", &[order, EQUAL]));
        let goes_on = self.short_circuit(applies, true, |_| Ok(is_tie))?;
        self.when(goes_on, |elaborator| next(elaborator).and_then(|next| elaborator.store(&result, &next.into())))?;
        self.atom(&result)
    }

    /// `enumeration as ty`
    pub(super) fn discriminant(&mut self, enumeration: &Enum, ty: Type) -> Flow<Atom> {
        let tag = self.atom(&enumeration.tag)?;
        let mut number = self.cast(tag, ty);
        for (at, variant) in
            enumeration.ty.variants.iter().enumerate().filter(|(at, variant)| variant.discriminant != *at as i128)
        {
            let is_this = self.operate("eq", &[tag, Atom::tag(at)]);
            number = self.select(is_this, Atom::Constant(ty, ty.truncate(variant.discriminant as Bits)), number);
        }
        Ok(number)
    }
}

/// The variants with fields that both may be, by position.
fn shared_fields<'a>(left: &'a Enum, right: &'a Enum) -> impl Iterator<Item = (usize, &'a Fields, &'a Value)> {
    left.variants.iter().zip(&right.variants).enumerate().filter_map(|(at, pair)| match pair {
        (Some(Value::Record(_, left)), Some(right)) if !left.is_empty() => Some((at, left, right)),
        _ => None,
    })
}
