//! Checks that a reduction variable appears only in its own updates, so that no iteration can see a partial result.

use super::{Extent, Lowerer};
use accrt_kernels::ir::{ExprId, ExprKind, Kernel, Literal, Place, ReductionOperator, VariableId};
use accrt_kernels::operations::Operation;

/// The updates of one variable that have been recognised.
struct Updates<'a> {
    kernel: &'a Kernel,
    variable: VariableId,
    operator: ReductionOperator,
    /// The reads and assignments of the variable that they consist of.
    uses: Vec<ExprId>,
    operations: Vec<Operation>,
}

impl Lowerer<'_> {
    pub(super) fn check_reductions(&mut self) {
        for (at, path) in self.out.reductions.clone().into_iter().enumerate() {
            let (kernel, reduction) = (&self.out.kernel, self.out.kernel.reductions[at]);
            let (variable, operator) = (reduction.variable, reduction.operator);
            let mut updates = Updates { kernel, variable, operator, uses: Vec::new(), operations: Vec::new() };
            let all = || (0..kernel.exprs.len()).map(ExprId);
            all().for_each(|id| updates.recognise(id).unwrap_or_default());
            // The last is the outermost, so a wrong update is reported whole.
            let stray = all().rfind(|id| updates.is_use(*id) && !updates.uses.contains(id));
            let uses = |name: &str| updates.operations.iter().any(|operation| operation.name().starts_with(name));
            let (is_updated, subtracts, wrapping) = (!updates.uses.is_empty(), uses("sub"), uses("wrapping"));

            self.out.kernel.reductions[at].wrapping = wrapping;
            let mend = format!("update it as `{}`", example(operator, &path.to_string()));
            if let Some(stray) = stray {
                let problem = format!(
                    "the `{}` reduction variable `{path}` may appear only in its own update",
                    operator.symbol()
                );
                self.refuse(self.extents[stray.0], problem, mend + ", and read it after the loop");
            } else if !is_updated {
                self.refuse(
                    Extent::of(&path.expr),
                    format!("the loop never updates the reduction variable `{path}`"),
                    mend,
                );
            } else if subtracts {
                self.out.subtracted.push(path);
            }
        }
    }
}

fn example(operator: ReductionOperator, name: &str) -> String {
    match operator {
        ReductionOperator::Max | ReductionOperator::Min => format!("{name} = {name}.{}(x)", operator.symbol()),
        ReductionOperator::All | ReductionOperator::Any => format!("{name} = {name} {} x", operator.symbol()),
        _ => format!("{name} {}= x", operator.symbol()),
    }
}

impl Updates<'_> {
    fn is_own(&self, place: &Place) -> bool {
        matches!(place, Place::Variable(variable) if *variable == self.variable)
    }

    fn is_use(&self, id: ExprId) -> bool {
        matches!(&self.kernel[id].kind, ExprKind::Read(place) | ExprKind::Assign { place, .. } if self.is_own(place))
    }

    /// Evaluating it or not makes no difference, short of a panic.
    fn is_pure(&self, id: ExprId) -> bool {
        !self
            .kernel
            .contains(id, &|kind| matches!(kind, ExprKind::Assign { .. } | ExprKind::Break(_) | ExprKind::Continue(_)))
    }

    fn accepts(&self, operation: Operation) -> bool {
        use ReductionOperator::*;
        matches!(
            (self.operator, operation.name().trim_start_matches("wrapping_")),
            (Sum, "add" | "sub")
                | (Product, "mul")
                | (Max, "max")
                | (Min, "min")
                | (BitAnd | All, "bit_and")
                | (BitOr | Any, "bit_or")
                | (BitXor, "bit_xor")
        )
    }

    fn recognise(&mut self, id: ExprId) -> Option<()> {
        match &self.kernel[id].kind {
            ExprKind::Assign { place, operation, value } if self.is_own(place) => {
                match operation {
                    Some(operation) => self.accepts(*operation).then(|| self.operations.push(*operation))?,
                    None if self.is_settling(*value) => {}
                    // An update inside the value would be lost when the value is stored.
                    None if self.updates_within(*value) => return None,
                    None => self.chain(*value)?,
                }
                self.uses.push(id);
                Some(())
            }
            ExprKind::If { condition, then, otherwise: None } => self.compare_and_set(*condition, *then),
            _ => None,
        }
    }

    fn updates_within(&self, id: ExprId) -> bool {
        self.kernel.contains(id, &|kind| matches!(kind, ExprKind::Assign { place, .. } if self.is_own(place)))
    }

    /// `found = true`, or `ok = false`.
    fn is_settling(&self, value: ExprId) -> bool {
        let ExprKind::Literal(Literal::Bool(value), _) = self.kernel[value].kind else { return false };
        use ReductionOperator::*;
        matches!((self.operator, value), (Any | BitOr, true) | (All | BitAnd, false))
    }

    /// `s + a + b`, `a.max(s)` and the like: the variable, once, under nothing but the reduction's operator.
    fn chain(&mut self, id: ExprId) -> Option<()> {
        match (&self.kernel[id].kind, self.operator) {
            (ExprKind::Read(place), _) if self.is_own(place) => self.uses.push(id),
            (ExprKind::Apply(operation, operands), _) if self.accepts(*operation) => {
                let candidates = if operation.name().ends_with("sub") { &operands[..1] } else { operands };
                candidates.iter().find_map(|operand| self.chain(*operand))?;
                self.operations.push(*operation);
            }
            (ExprKind::And(left, right), ReductionOperator::All | ReductionOperator::BitAnd)
            | (ExprKind::Or(left, right), ReductionOperator::Any | ReductionOperator::BitOr) => {
                self.is_pure(*right).then_some(())?;
                self.chain(*left).or_else(|| self.chain(*right))?;
            }
            _ => return None,
        }
        Some(())
    }

    /// `if x > s { s = x }`, in any of its spellings.
    fn compare_and_set(&mut self, condition: ExprId, then: ExprId) -> Option<()> {
        let kernel = self.kernel;
        let ExprKind::Apply(comparison, operands) = &kernel[condition].kind else { return None };
        let [assignment] = kernel[then].kind.children()[..] else { return None };
        let ExprKind::Assign { place, operation: None, value } = &kernel[assignment].kind else { return None };
        let (candidate, current) = match (self.operator, comparison.name()) {
            (ReductionOperator::Max, "gt" | "ge") | (ReductionOperator::Min, "lt" | "le") => (operands[0], operands[1]),
            (ReductionOperator::Max, "lt" | "le") | (ReductionOperator::Min, "gt" | "ge") => (operands[1], operands[0]),
            _ => return None,
        };
        let fits = self.is_own(place) && self.is_use(current) && self.is_pure(candidate);
        (fits && kernel.text(candidate) == kernel.text(*value)).then(|| self.uses.extend([current, assignment]))
    }
}
