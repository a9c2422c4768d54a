//! What passes ask of a kernel, and how they add to it.

use super::{ArrayId, Element, Expr, ExprId, ExprKind, Kernel, Label, Location, Place, Variable, VariableId};
use crate::{Bits, Type};
use std::collections::HashSet;

impl Kernel {
    pub fn push(&mut self, kind: ExprKind, ty: Option<Type>, location: Location) -> ExprId {
        self.exprs.push(Expr { kind, ty, location });
        ExprId(self.exprs.len() - 1)
    }

    /// A temporary has an empty name.
    pub fn declare(&mut self, name: &str, ty: Type, assigned: bool) -> VariableId {
        self.variables.push(Variable { name: name.into(), ty, assigned });
        VariableId(self.variables.len() - 1)
    }

    pub fn type_of(&self, id: ExprId) -> Type {
        self[id].ty.expect("only values are operands")
    }

    pub fn constant(&self, id: ExprId) -> Option<Bits> {
        if let ExprKind::Constant(bits) = self[id].kind { Some(bits) } else { None }
    }

    /// The blocks that make up an iteration, in order.
    pub fn roots(&self) -> impl DoubleEndedIterator<Item = ExprId> + use<> {
        (!self.privates.is_empty()).then_some(self.prologue).into_iter().chain([self.body])
    }

    /// The element that `id` reads or writes, with the type of the access.
    pub fn accessed(&self, id: ExprId) -> Option<(&Element, Type)> {
        match &self[id].kind {
            ExprKind::Read(Place::Element(element)) => Some((element, self.type_of(id))),
            ExprKind::Assign { place: Place::Element(element), value } => Some((element, self.type_of(*value))),
            ExprKind::Atomic(element, action) => {
                Some((element, self[id].ty.or(self[action.value().unwrap_or(id)].ty)?))
            }
            _ => None,
        }
    }

    /// Whether `test` holds for `root` or anything inside it.
    pub fn contains(&self, root: ExprId, test: &impl Fn(&ExprKind) -> bool) -> bool {
        let kind = &self[root].kind;
        test(kind) || kind.children().into_iter().any(|child| self.contains(child, test))
    }

    /// Whether it reads no array and changes nothing, and every variable in it passes the test.
    pub fn depends_only_on(&self, root: ExprId, test: impl Fn(VariableId) -> bool) -> bool {
        !self.contains(root, &|kind| match kind {
            ExprKind::Read(Place::Variable(variable)) => !test(*variable),
            other => matches!(other, ExprKind::Read(_) | ExprKind::Atomic(..) | ExprKind::Block { .. }),
        })
    }

    /// Whether `root` or anything inside it may change an array that iterations share.
    pub fn writes_shared(&self, root: ExprId) -> bool {
        self.contains(root, &|kind| match kind {
            ExprKind::Assign { place: Place::Element(element), .. } | ExprKind::Atomic(element, _) => {
                self[element.array].storage.is_shared()
            }
            _ => false,
        })
    }

    /// `root` and everything inside it, parents first. Other entries of `exprs` may be left over from building.
    pub fn descendants(&self, root: ExprId) -> Vec<ExprId> {
        let (mut pending, mut found) = (vec![root], Vec::new());
        while let Some(id) = pending.pop() {
            found.push(id);
            pending.extend(self[id].kind.children().into_iter().rev());
        }
        found
    }

    /// The statements of a block, with those of the blocks in it in their place.
    pub fn in_sequence(&self, id: ExprId) -> Vec<ExprId> {
        match &self[id].kind {
            ExprKind::Block { statements, value: None } => {
                statements.iter().flat_map(|id| self.in_sequence(*id)).collect()
            }
            _ => vec![id],
        }
    }

    /// Whether it is a `for` that no compiler would unroll.
    pub fn is_long_loop(&self, id: ExprId) -> bool {
        const LEAST_WEIGHT: u64 = 256;
        matches!(self[id].kind, ExprKind::For { .. }) && self.weight_of(id).is_none_or(|weight| weight >= LEAST_WEIGHT)
    }

    /// The variables that `root` or anything inside it declares.
    pub fn declared(&self, root: ExprId) -> HashSet<VariableId> {
        let declared = |id: ExprId| match self[id].kind {
            ExprKind::Let(variable, _) | ExprKind::For { variable, .. } => Some(variable),
            _ => None,
        };
        self.descendants(root).into_iter().filter_map(declared).collect()
    }

    /// Those that it assigns to.
    pub fn assigned(&self, root: ExprId) -> HashSet<VariableId> {
        let assigned = |id: ExprId| match self[id].kind {
            ExprKind::Assign { place: Place::Variable(variable), .. } => Some(variable),
            _ => None,
        };
        self.descendants(root).into_iter().filter_map(assigned).collect()
    }

    /// The arrays that a launch is given, in the order in which it gives them.
    pub fn shared_arrays(&self) -> impl Iterator<Item = ArrayId> {
        (0..self.arrays.len()).map(ArrayId).filter(|array| self[*array].storage.is_shared())
    }

    /// The shared array that its prints go to.
    pub fn log(&self) -> Option<ArrayId> {
        self.prints.as_ref().map(|prints| prints.log)
    }

    /// Its position among [`Self::shared_arrays`].
    pub fn shared_position(&self, array: ArrayId) -> usize {
        self.shared_arrays().position(|shared| shared == array).expect("it is shared")
    }

    /// The value that a launch gives one of [`Self::scalars`].
    pub fn scalar(&self, variable: VariableId, values: &[Bits]) -> Bits {
        values[self.scalars.iter().position(|scalar| *scalar == variable).expect("it is a scalar")]
    }

    /// The variables whose partial results a launch seeds and returns: each reduction's, then its companions.
    pub fn partials(&self) -> impl Iterator<Item = VariableId> {
        self.reductions.iter().flat_map(|reduction| reduction.members()).copied()
    }

    /// Whether the body of the loop with this label leaves it only by going on to the next turn, and changes nothing
    /// from outside it but shared arrays, the kernel's reductions and the `allowed` variables.
    pub fn is_self_contained(&self, label: Label, allowed: impl IntoIterator<Item = VariableId>, body: ExprId) -> bool {
        let mut variables: HashSet<_> = self.partials().chain(allowed).collect();
        let mut arrays: HashSet<_> = self.shared_arrays().collect();
        // A declaration comes before its uses.
        self.descendants(body).into_iter().all(|id| match &self[id].kind {
            ExprKind::Let(variable, _) | ExprKind::For { variable, .. } => {
                variables.insert(*variable);
                true
            }
            ExprKind::Declare(array) => {
                arrays.insert(*array);
                true
            }
            ExprKind::Assign { place: Place::Variable(variable), .. } => variables.contains(variable),
            ExprKind::Assign { place: Place::Element(element), .. } | ExprKind::Atomic(element, _) => {
                arrays.contains(&element.array)
            }
            ExprKind::Break(target) => *target > label,
            ExprKind::Continue(target) => *target >= label,
            _ => true,
        })
    }

    /// A rough count of the machine instructions in one iteration; `None` if an inner loop's length is not a constant.
    pub fn weight(&self) -> Option<u64> {
        self.weight_of(self.body).map(|weight| weight.max(1))
    }

    pub(crate) fn weight_of(&self, id: ExprId) -> Option<u64> {
        let kind = &self[id].kind;
        let inside = kind
            .children()
            .into_iter()
            .try_fold(0_u64, |sum, child| Some(sum.saturating_add(self.weight_of(child)?)))?;
        Some(match kind {
            ExprKind::While { .. } => return None,
            ExprKind::For { range, .. } => {
                let [start, end] = [range.start, range.end].map(|id| self.type_of(id).integer(self.constant(id)?));
                inside.saturating_mul(end?.saturating_sub(start?).try_into().unwrap_or(0))
            }
            ExprKind::Apply(_, operands) if operands.iter().all(|operand| self.constant(*operand).is_some()) => 0,
            ExprKind::Apply(operation, _) => inside.saturating_add(operation.weight()),
            ExprKind::Atomic(..) => inside.saturating_add(8),
            ExprKind::Read(Place::Element(_)) | ExprKind::Assign { .. } | ExprKind::If { .. } => {
                inside.saturating_add(1)
            }
            _ => inside,
        })
    }
}
