//! Verdicts that hold whatever the run-time values are.

use super::affine::{Affine, Polynomial};
use super::uniform::Uniform;
use super::{Access, Accesses, Constraint};
use crate::ir::{ArrayId, ExprId, Kernel};
use std::collections::BTreeSet;

/// A reason to refuse a loop when it is compiled.
#[derive(Debug)]
pub enum Objection {
    /// A written array is accessed at a subscript that algebra cannot follow.
    NotAffine { array: ArrayId, access: ExprId },
    /// Every iteration of the parallel loop at this depth writes the same element.
    SameElement { array: ArrayId, access: ExprId, depth: usize },
    /// The access touches the element that the next or the previous iteration writes.
    Neighbour { array: ArrayId, access: ExprId },
}

impl Access {
    fn is_unconditional(&self) -> bool {
        self.scope == 0
    }

    fn forms(&self) -> Option<Vec<&Affine>> {
        Some(self.subscripts.as_ref()?.iter().map(|subscript| &subscript.form).collect())
    }

    /// The subscripts, if no cast stands between them and the loop variables.
    fn plain_forms(&self) -> Option<Vec<&Affine>> {
        self.forms().filter(|_| self.subscripts.iter().flatten().all(|subscript| subscript.provisos.is_empty()))
    }
}

impl Accesses {
    fn of(&self, array: ArrayId) -> impl Iterator<Item = &Access> {
        self.list.iter().filter(move |access| access.array == array)
    }

    /// At most one for each array.
    pub fn objections(&self, kernel: &Kernel) -> Vec<Objection> {
        let written = (0..kernel.arrays.len()).map(ArrayId).filter(|array| kernel[*array].written);
        written.filter_map(|array| self.objection(kernel, array)).collect()
    }

    fn objection(&self, kernel: &Kernel, array: ArrayId) -> Option<Objection> {
        if let Some(access) = self.of(array).find(|access| access.subscripts.is_none()) {
            return Some(Objection::NotAffine { array, access: access.expr });
        }
        let certain = || self.of(array).filter(|access| access.is_unconditional());
        let repeating = || (0..kernel.loops.len()).filter(|at| !matches!(kernel.loops[*at].literal_count, Some(0 | 1)));
        certain().filter(|access| access.writes).find_map(|write| {
            let written = write.forms()?;
            let ignores = |depth: &usize| written.iter().all(|form| !form.slopes.contains_key(depth));
            if let Some(depth) = repeating().find(ignores) {
                return Some(Objection::SameElement { array, access: write.expr, depth });
            }
            let is_neighbour = |other: &&Access| {
                other.forms().is_some_and(|forms| repeating().any(|depth| one_iteration_apart(&written, &forms, depth)))
            };
            certain().find(is_neighbour).map(|other| Objection::Neighbour { array, access: other.expr })
        })
    }

    /// Whether each written array is only ever accessed at one subscript, in which each parallel loop steps along a
    /// dimension of its own. Such a loop needs no check at launch.
    pub fn are_always_independent(&self, kernel: &Kernel) -> bool {
        self.list.iter().filter(|access| access.writes).all(|write| {
            let Some(written) = write.plain_forms() else { return false };
            let owns_a_dimension = |depth: usize| {
                written.iter().any(|form| {
                    let slope = form.slopes.get(&depth).and_then(Polynomial::as_constant);
                    form.slopes.len() == 1 && matches!(slope, Some(1 | -1))
                })
            };
            (0..kernel.loops.len()).all(owns_a_dimension)
                && self.of(write.array).all(|other| other.plain_forms().as_ref() == Some(&written))
        })
    }

    /// The positions of the scalars on which footprints depend.
    pub fn deciding_scalars(&self) -> Vec<usize> {
        let mut integers: Vec<_> = self.list.iter().flat_map(|access| access.subscripts.iter().flatten()).collect();
        let mut polynomials = Vec::new();
        for scope in &self.scopes {
            match &scope.constraint {
                Constraint::Everything | Constraint::Opaque => {}
                Constraint::Holds(value, _) => integers.push(value),
                Constraint::Between { start, end, .. } => integers.extend([start, end]),
                Constraint::Counts { length, step, .. } => {
                    integers.push(length);
                    polynomials.push(step);
                }
            }
        }
        for integer in integers {
            for form in integer.provisos.iter().map(|proviso| &proviso.form).chain([&integer.form]) {
                polynomials.extend(form.slopes.values().chain([&form.offset]));
            }
        }
        let mut pending: BTreeSet<_> = polynomials.into_iter().flat_map(Polynomial::uniforms).collect();
        let mut scalars = Vec::new();
        while let Some(id) = pending.pop_last() {
            match &self.uniforms[id] {
                Uniform::Scalar(at) => scalars.push(*at),
                Uniform::Derived(_, operands) => pending.extend(operands.iter().flat_map(Polynomial::uniforms)),
                _ => {}
            }
        }
        scalars
    }

    /// The accesses whose bounds a launch may be able to prove.
    pub(crate) fn affine(&self) -> impl Iterator<Item = ExprId> {
        self.list.iter().filter(|access| access.subscripts.is_some()).map(|access| access.expr)
    }
}

fn one_iteration_apart(first: &[&Affine], second: &[&Affine], depth: usize) -> bool {
    [1, -1].into_iter().any(|direction| {
        first.iter().zip(second).all(|(first, second)| {
            let slope = first.slopes.get(&depth).cloned().unwrap_or_default();
            first.plus_scaled(&slope.into(), &Polynomial::constant(direction)).as_ref() == Some(*second)
        })
    })
}
