//! Makes a kernel panic where it would store a NaN or an infinity, in a shared array or in a sum or product.

use crate::conflict::Conflict;
use crate::ir::{AtomicAction, Expr, ExprId, ExprKind, Kernel, Location, Place, VariableId};
use crate::message::{MAX_VALUES, Message, Piece, Style};
use crate::operations::Operation;
use crate::{Bits, Type};

const A_NAN: &str = "a NaN";
const AN_INFINITY: &str = "an infinity";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traps {
    pub nan: bool,
    pub infinity: bool,
}

impl Traps {
    /// The method that finds each, and its name in a message.
    fn kinds(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        [self.nan.then_some(("is_nan", A_NAN)), self.infinity.then_some(("is_infinite", AN_INFINITY))]
            .into_iter()
            .flatten()
    }

    /// What the value is, if it is trapped.
    pub fn catch(self, ty: Type, bits: Bits) -> Option<&'static str> {
        let value = ty.float(bits)?;
        (self.nan && value.is_nan()).then_some(A_NAN).or((self.infinity && value.is_infinite()).then_some(AN_INFINITY))
    }

    /// The kernel keeps its scalars and arrays, so the same launches serve it.
    pub fn set_in(self, kernel: &Kernel) -> Kernel {
        let mut trapping = kernel.clone();
        for block in kernel.descendants(kernel.body) {
            let ExprKind::Block { statements, value } = &kernel[block].kind else { continue };
            let mut guarded = Vec::new();
            for &statement in statements {
                let location = kernel[statement].location;
                Guard { kernel: &mut trapping, statements: &mut guarded, traps: self, location }.add(statement);
            }
            trapping.exprs[block.0].kind = ExprKind::Block { statements: guarded, value: *value };
        }
        trapping
    }
}

/// Writes one statement, with its checks.
struct Guard<'a> {
    kernel: &'a mut Kernel,
    statements: &'a mut Vec<ExprId>,
    traps: Traps,
    location: Location,
}

/// The name of what is stored into, the value or operand, and the subscripts.
fn float_store(kernel: &Kernel, id: ExprId) -> Option<(String, ExprId, Vec<ExprId>)> {
    let (element, value) = match &kernel[id].kind {
        ExprKind::Assign { place: Place::Variable(variable), value } => {
            let reduction = kernel.reductions.iter().find(|reduction| reduction.variable == *variable)?;
            let is_trapped = reduction.operator.is_order_sensitive(kernel[*variable].ty);
            return is_trapped.then(|| (kernel[*variable].name.clone(), *value, Vec::new()));
        }
        ExprKind::Assign { place: Place::Element(element), value } => (element, *value),
        ExprKind::Atomic(element, action) => (element, action.value()?),
        _ => return None,
    };
    let (array, subscripts) = (&kernel[element.array], element.row.into_iter().chain([element.index]));
    (array.storage.is_shared() && kernel.type_of(value).is_float())
        .then(|| (array.name.clone(), value, subscripts.collect()))
}

impl Guard<'_> {
    fn add(&mut self, statement: ExprId) {
        let (captured, store) = match self.kernel[statement].kind {
            ExprKind::Let(variable, Some(value)) => (Some(variable), value),
            _ => (None, statement),
        };
        let Some((name, value, subscripts)) = float_store(self.kernel, store) else {
            return self.statements.push(statement);
        };
        let value = self.hoist(value);
        let subscripts = Vec::from_iter(subscripts.into_iter().map(|subscript| self.hoist(subscript)));
        let ExprKind::Atomic(_, AtomicAction::Update { operation, reversed, .. }) = self.kernel[store].kind else {
            self.check(&name, &subscripts, |guard, test| guard.test(test, value));
            return self.statements.push(statement);
        };
        // What an update stores is known only afterwards.
        let ty = self.kernel[value].ty;
        self.kernel.exprs[store.0].ty = Some(ty);
        self.statements.extend(captured.map(|_| statement));
        let old = captured.unwrap_or_else(|| self.declare(store));
        let operands = if reversed { [value, old] } else { [old, value] }.map(|variable| self.read(variable));
        let new = self.push(ExprKind::Apply(operation, operands.into()), Some(ty));
        let new = self.declare(new);
        // An update is not to blame for what another left there.
        self.check(&name, &subscripts, |guard, test| {
            let [is_new, is_own, is_old] = [new, value, old].map(|variable| guard.test(test, variable));
            let was_sound = guard.push(ExprKind::Apply(Operation::named("bit_not"), vec![is_old]), Some(Type::Bool));
            let is_to_blame = guard.push(ExprKind::Or(is_own, was_sound), Some(Type::Bool));
            guard.push(ExprKind::And(is_new, is_to_blame), Some(Type::Bool))
        });
    }

    /// `condition` is given the method that finds a kind of value.
    fn check(&mut self, name: &str, subscripts: &[VariableId], condition: impl Fn(&mut Self, &str) -> ExprId) {
        for (test, what) in self.traps.kinds() {
            let (condition, panic) = (condition(self, test), self.panic(what, name, subscripts));
            let then = self.push(ExprKind::Block { statements: vec![panic], value: None }, None);
            let check = self.push(ExprKind::If { condition, then, otherwise: None }, None);
            self.statements.push(check);
        }
    }

    fn test(&mut self, method: &str, variable: VariableId) -> ExprId {
        let value = self.read(variable);
        self.push(ExprKind::Apply(Operation::named(method), vec![value]), Some(Type::Bool))
    }

    /// Where a fault's report has no room for all the numbers, the loops' variables come first.
    fn panic(&mut self, what: &str, name: &str, subscripts: &[VariableId]) -> ExprId {
        let loops = Vec::from_iter(self.kernel.loops.iter().map(|parallel| parallel.variable));
        let shown = Vec::from_iter(loops.iter().chain(subscripts).copied().take(MAX_VALUES));
        let text = |text: &str| Piece::Text(text.to_string());
        let number = |at: usize| if at < shown.len() { Piece::Value(at, Style::DEBUG) } else { text("..") };
        let mut pieces = vec![text("iteration (")];
        for (at, variable) in loops.iter().enumerate() {
            pieces.extend((at > 0).then(|| text(", ")));
            pieces.extend([Piece::Text(Conflict::before_value(self.kernel, *variable)), number(at)]);
        }
        pieces.push(Piece::Text(format!(") stores {what} in `{name}")));
        pieces.extend((0..subscripts.len()).flat_map(|at| [text("["), number(loops.len() + at), text("]")]));
        pieces.push(text("`"));
        let values = shown.iter().map(|variable| self.read(*variable)).collect();
        self.push(ExprKind::Panic(Message(pieces), values), None)
    }

    /// Computes the expression beforehand, and leaves a read of the result in its place.
    fn hoist(&mut self, id: ExprId) -> VariableId {
        let Expr { kind, ty, location } = self.kernel[id].clone();
        let moved = self.kernel.push(kind, ty, location);
        let variable = self.declare(moved);
        self.kernel.exprs[id.0].kind = ExprKind::Read(Place::Variable(variable));
        variable
    }

    fn declare(&mut self, value: ExprId) -> VariableId {
        let variable = self.kernel.declare("", self.kernel.type_of(value), false);
        let declaration = self.push(ExprKind::Let(variable, Some(value)), None);
        self.statements.push(declaration);
        variable
    }

    fn read(&mut self, variable: VariableId) -> ExprId {
        self.push(ExprKind::Read(Place::Variable(variable)), Some(self.kernel[variable].ty))
    }

    fn push(&mut self, kind: ExprKind, ty: Option<Type>) -> ExprId {
        self.kernel.push(kind, ty, self.location)
    }
}
