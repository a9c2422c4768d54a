//! Makes a kernel panic where it would store a NaN or an infinity, in a shared array or in a sum or product.

use crate::Type;
use crate::conflict::Conflict;
use crate::ir::{ExprId, ExprKind, Kernel, Location, Place, Variable, VariableId};
use crate::message::{MAX_VALUES, Message, Piece, Style};
use crate::operations::Operation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traps {
    pub nan: bool,
    pub infinity: bool,
}

impl Traps {
    pub fn catches(self, value: f64) -> bool {
        self.nan && value.is_nan() || self.infinity && value.is_infinite()
    }

    /// The kernel keeps its scalars and arrays, so the same launches serve it.
    pub fn set_in(self, kernel: &Kernel) -> Kernel {
        let mut trapping = kernel.clone();
        for block in kernel.descendants(kernel.body) {
            let ExprKind::Block { statements, value } = &kernel[block].kind else { continue };
            let mut guarded = Vec::new();
            for &statement in statements {
                let store = if let ExprKind::Let(_, Some(value)) = kernel[statement].kind { value } else { statement };
                let location = kernel[store].location;
                Guard { kernel: &mut trapping, before: &mut guarded, location }.add(self, store);
                guarded.push(statement);
            }
            trapping.exprs[block.0].kind = ExprKind::Block { statements: guarded, value: *value };
        }
        trapping
    }
}

/// Writes what comes before one statement.
struct Guard<'a> {
    kernel: &'a mut Kernel,
    before: &'a mut Vec<ExprId>,
    location: Location,
}

impl Guard<'_> {
    fn add(&mut self, traps: Traps, store: ExprId) -> Option<()> {
        let kernel = &*self.kernel;
        let (name, value, subscripts) = match &kernel[store].kind {
            ExprKind::Assign { place: Place::Variable(variable), value } => {
                let reduction = kernel.reductions.iter().find(|reduction| reduction.variable == *variable)?;
                (!reduction.operator.is_idempotent()).then(|| (&kernel[*variable].name, *value, Vec::new()))?
            }
            kind => {
                let (element, value) = match kind {
                    ExprKind::Assign { place: Place::Element(element), value } => (element, *value),
                    ExprKind::Atomic(element, action) => (element, action.value()?),
                    _ => return None,
                };
                let (array, subscripts) = (&kernel[element.array], element.row.into_iter().chain([element.index]));
                array.storage.is_shared().then(|| (&array.name, value, Vec::from_iter(subscripts)))?
            }
        };
        let name = kernel.type_of(value).is_float().then(|| name.clone())?;
        let value = self.hoist(value);
        let subscripts = Vec::from_iter(subscripts.into_iter().map(|subscript| self.hoist(subscript)));
        for (is_on, test, what) in [(traps.nan, "is_nan", "a NaN"), (traps.infinity, "is_infinite", "an infinity")] {
            if is_on {
                let test = ExprKind::Apply(Operation::named(test), vec![self.read(value)]);
                let condition = self.push(test, Some(Type::Bool));
                let panic = self.panic(what, &name, &subscripts);
                let then = self.push(ExprKind::Block { statements: vec![panic], value: None }, None);
                let check = self.push(ExprKind::If { condition, then, otherwise: None }, None);
                self.before.push(check);
            }
        }
        Some(())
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
        let (variable, ty) = (VariableId(self.kernel.variables.len()), self.kernel.type_of(id));
        self.kernel.variables.push(Variable { name: String::new(), ty, assigned: false });
        let moved = self.read(variable);
        self.kernel.exprs.swap(id.0, moved.0);
        let declaration = self.push(ExprKind::Let(variable, Some(moved)), None);
        self.before.push(declaration);
        variable
    }

    fn read(&mut self, variable: VariableId) -> ExprId {
        self.push(ExprKind::Read(Place::Variable(variable)), Some(self.kernel[variable].ty))
    }

    fn push(&mut self, kind: ExprKind, ty: Option<Type>) -> ExprId {
        self.kernel.push(kind, ty, self.location)
    }
}
