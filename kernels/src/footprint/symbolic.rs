//! Verdicts that hold whatever the run-time values are.

use super::affine::{Affine, Polynomial};
use super::uniform::Uniform;
use super::{Access, Accesses, Constraint, Guard, GuardId, Integer, ScopeId};
use crate::dry_run::{Knowledge, Unknown, Unknowns};
use crate::ir::{ArrayId, ExprId, ExprKind, Kernel, Storage};
use std::cell::LazyCell;
use std::collections::HashSet;

/// A reason to refuse a loop when it is compiled.
#[derive(Debug)]
pub enum Objection {
    /// Every iteration of the parallel loop at this depth writes the same element.
    SameElement { array: ArrayId, access: ExprId, depth: usize },
    /// The access touches the element that the next or the previous iteration writes.
    Neighbour { array: ArrayId, access: ExprId },
    /// The access may be anywhere in the array, and where depends on `source`, an array that the loop writes.
    Unforeseeable { array: ArrayId, access: ExprId, source: ArrayId },
}

impl Accesses {
    pub(super) fn of(&self, array: ArrayId) -> impl Iterator<Item = &Access> + Clone {
        self.list.iter().filter(move |access| access.array == array)
    }

    /// `scope` and those around it.
    pub(super) fn enclosing(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |at| (*at > 0).then(|| self.scopes[*at].parent))
    }

    /// What the guard checks, if it is sure to pass in a launch that is in bounds.
    pub(super) fn proved_value(&self, guard: GuardId) -> Option<&Integer> {
        let Guard::Passed { value, .. } = &self.guards[guard] else { return None };
        self.checks.binary_search_by_key(&guard, |check| check.guard).is_ok().then_some(value)
    }

    /// Whether it equals its form in a launch that is in bounds.
    pub(super) fn is_exact(&self, subscript: &Integer) -> bool {
        // One that may wrap around is only known not to once its check is proved.
        let is_checked = subscript.provisos.is_empty() || !subscript.guards.is_empty();
        is_checked && subscript.guards.iter().all(|guard| self.proved_value(*guard).is_some())
    }

    fn is_vague(&self, value: &Integer) -> bool {
        value.guards.iter().any(|guard| !matches!(self.guards[*guard], Guard::Passed { .. }))
    }

    /// At most one for each array.
    pub fn objections(&self, kernel: &Kernel) -> Vec<Objection> {
        let unknowns = LazyCell::new(|| Unknowns::of(kernel, Knowledge::Everything));
        let unforeseeable = |array| {
            self.of(array).filter(|access| self.defies_algebra(kernel, access)).find_map(|access| {
                let Unknown::Written(source) = unknowns.address(kernel.accessed(access.expr)?.0)? else { return None };
                Some(Objection::Unforeseeable { array, access: access.expr, source })
            })
        };
        let objection = |array| self.certain_collision(kernel, array).or_else(|| unforeseeable(array));
        checked_arrays(kernel).filter_map(objection).collect()
    }

    /// Whether no launch with two iterations can keep `access` clear of the others by algebra.
    fn defies_algebra(&self, kernel: &Kernel, access: &Access) -> bool {
        let mut scopes = self.enclosing(access.scope);
        let is_restricted =
            scopes.any(|at| matches!(self.scopes[at].constraint, Constraint::Holds(..) | Constraint::Nothing));
        let Integer { form, guards, .. } = &access.index;
        let is_length = |id: usize| match (&self.uniforms[id], &kernel[access.array].storage) {
            (Uniform::Scalar(at), Storage::Device { len }) => kernel.scalars[*at] == *len,
            _ => false,
        };
        let spans_the_array = guards.iter().any(|guard| match &self.guards[*guard] {
            Guard::Bounded { counter, end } => {
                *form == Affine::counter(*counter)
                    && end.form.offset.uniforms().any(|id| is_length(id) && end.form == Polynomial::uniform(id).into())
            }
            Guard::Passed { .. } | Guard::Ranged { .. } => false,
        });
        let meets = |other: &Access| access.excludes(other) && access.part.form == other.part.form;
        !is_restricted
            && repeating(kernel).any(|depth| !form.slopes.contains_key(&depth))
            && self.is_vague(&access.index)
            && (access.excludes(access) || spans_the_array && self.of(access.array).any(meets))
    }

    fn certain_collision(&self, kernel: &Kernel, array: ArrayId) -> Option<Objection> {
        let is_certain = |access: &&Access| {
            access.scope == 0 && !self.is_vague(&access.index) && access.part.form.as_uniform().is_some()
        };
        let certain = self.of(array).filter(is_certain);
        certain.clone().filter(|access| access.writes).find_map(|write| {
            let written = &write.index.form;
            let ignored = repeating(kernel).find(|depth| !written.slopes.contains_key(depth));
            if let Some(depth) = ignored.filter(|_| !write.atomic) {
                return Some(Objection::SameElement { array, access: write.expr, depth });
            }
            let is_neighbour = |other: &&Access| {
                write.excludes(other)
                    && write.part.form == other.part.form
                    && repeating(kernel).any(|depth| one_iteration_apart(written, &other.index.form, depth))
            };
            certain.clone().find(is_neighbour).map(|other| Objection::Neighbour { array, access: other.expr })
        })
    }

    /// Whether each written array is only ever accessed at one subscript, in which each parallel loop steps along a
    /// dimension of its own. Such a loop needs no check at launch.
    pub fn are_always_independent(&self, kernel: &Kernel) -> bool {
        let is_safe = |array| {
            let Some(write) = self.of(array).find(|access| access.writes) else { return true };
            if kernel.reductions.iter().any(|reduction| reduction.target.is_some_and(|(own, _)| own == array)) {
                return self.of(array).count() == 1;
            }
            let is_own = |access: &Access| {
                access.index.form == write.index.form && self.tells_apart(&access.index, kernel.loops.len())
            };
            self.of(array).all(|access| access.atomic) || self.of(array).all(is_own)
        };
        kernel.privates.is_empty()
            && self.vector_loops.iter().all(|inner| inner.auto)
            && checked_arrays(kernel).all(is_safe)
    }

    /// Whether `index` is a number whose digits are the `depth` parallel counters, each checked against its radix.
    fn tells_apart(&self, index: &Integer, depth: usize) -> bool {
        let slopes = &index.form.slopes;
        if !index.provisos.is_empty() || !slopes.keys().copied().eq(0..depth) {
            return false;
        }
        let steps_by = |slope: &Polynomial, stride: &Affine| {
            let slope = Affine::from(slope.clone());
            slope == *stride || slope.plus(stride) == Some(Affine::default())
        };
        let one = Affine::constant(1);
        let radix = |counter: usize| {
            index.guards.iter().find_map(|guard| match &self.guards[*guard] {
                Guard::Passed { value: Integer { form, .. }, end: Some(end) }
                    if form.slopes.keys().eq([&counter]) && steps_by(&form.slopes[&counter], &one) =>
                {
                    end.as_uniform()
                }
                _ => None,
            })
        };
        let outwards = |stride: Affine, counter| match steps_by(&slopes[&counter], &stride) {
            true if depth == 1 => Some(stride),
            true => stride.times(&radix(counter)?.into()),
            false => None,
        };
        (0..depth).rev().try_fold(one.clone(), outwards).is_some()
    }

    /// The `Below`s, divisions and clamps that are sure to pass in a launch that is [`in_bounds`](super::Footprints::in_bounds).
    pub fn provable_checks(&self) -> impl Iterator<Item = ExprId> {
        self.checks.iter().map(|check| check.expr)
    }

    /// Whether some subscript must be checked as it runs, in any launch.
    pub fn keeps_checks(&self, kernel: &Kernel) -> bool {
        let provable = HashSet::<ExprId>::from_iter(self.provable_checks());
        let is_kept = |id: ExprId| matches!(kernel[id].kind, ExprKind::Below { .. }) && !provable.contains(&id);
        kernel.roots().flat_map(|root| kernel.descendants(root)).any(is_kept)
    }
}

fn checked_arrays(kernel: &Kernel) -> impl Iterator<Item = ArrayId> {
    kernel.shared_arrays().filter(|array| !kernel[*array].trusted)
}

/// The depths of the parallel loops that may run more than once.
fn repeating(kernel: &Kernel) -> impl Iterator<Item = usize> {
    (0..kernel.loops.len()).filter(|at| !matches!(kernel.loops[*at].literal_count, Some(0 | 1)))
}

fn one_iteration_apart(first: &Affine, second: &Affine, depth: usize) -> bool {
    let slope = first.slopes.get(&depth).cloned().unwrap_or_default().into();
    [first.plus(&slope), first.minus(&slope)].iter().flatten().any(|next| next == second)
}
