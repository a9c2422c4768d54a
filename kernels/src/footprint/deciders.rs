//! Which of a launch's values its footprints depend on, besides its ranges.

use super::affine::{Polynomial, UniformId};
use super::uniform::{self, Uniform};
use super::{Accesses, Constraint, Guard, Integer, LaunchValues, Steps, TracedKernel};
use crate::{Bits, Type};
use std::collections::BTreeSet;

/// Launches have the same footprints if they agree on their ranges, these scalars, and [`Self::outcomes`].
pub struct Deciders {
    /// By position.
    pub scalars: Vec<usize>,
    /// Those that matter only through conditions, as `step` does in `if step < 100`.
    pub(crate) tested: Vec<usize>,
    conditions: Vec<UniformId>,
}

/// The values of a launch that some answer, or a tailored kernel, takes for granted.
#[derive(Clone, Debug)]
pub struct Measures {
    pub(crate) loops: Vec<Steps>,
    /// Each with its position.
    pub(crate) scalars: Vec<(usize, Bits)>,
}

impl Measures {
    /// Its ranges, and the scalars at these positions.
    pub fn new<'a>(values: &LaunchValues, scalars: impl IntoIterator<Item = &'a usize>) -> Measures {
        let scalars = scalars.into_iter().map(|at| (*at, values.scalars[*at])).collect();
        Measures { loops: values.loops.into(), scalars }
    }

    #[inline]
    pub fn fit(&self, values: &LaunchValues) -> bool {
        self.loops == values.loops && self.scalars.iter().all(|(at, own)| *own == values.scalars[*at])
    }
}

impl Deciders {
    pub fn of(TracedKernel { ir, accesses, .. }: &TracedKernel) -> Deciders {
        let is_condition = |id: UniformId| matches!(accesses.uniforms[id], Uniform::Derived(expr, _) if ir.type_of(expr) == Type::Bool);
        let direct = accesses.behind(accesses.deciding_uniforms(), is_condition);
        let scalars = &accesses.scalars_among(&direct) | &accesses.lengths.iter().copied().collect();
        let (mut tested, mut conditions) = (BTreeSet::new(), Vec::new());
        for condition in direct.into_iter().filter(|id| is_condition(*id)) {
            let loose = &accesses.scalars_among(&accesses.behind([condition].into(), |_| false)) - &scalars;
            conditions.extend((!loose.is_empty()).then_some(condition));
            tested.extend(loose);
        }
        Deciders { scalars: Vec::from_iter(scalars), tested: Vec::from_iter(tested), conditions }
    }

    #[inline]
    pub fn outcomes(&self, kernel: &TracedKernel, values: &LaunchValues) -> Vec<Option<i128>> {
        if self.conditions.is_empty() {
            return Vec::new();
        }
        let known = uniform::evaluate(kernel, values);
        self.conditions.iter().map(|condition| known[*condition]).collect()
    }
}

impl Accesses {
    /// Those that the subscripts, checks and scopes name.
    fn deciding_uniforms(&self) -> BTreeSet<UniformId> {
        let mut integers: Vec<_> = self.list.iter().flat_map(|access| [&access.index, &access.part]).collect();
        let mut polynomials = Vec::new();
        for guard in &self.guards {
            match guard {
                Guard::Passed { value, end } => integers.extend(end.iter().chain([value])),
                Guard::Bounded { end, .. } => integers.push(end),
                Guard::Ranged { .. } => {}
            }
        }
        for scope in &self.scopes {
            match &scope.constraint {
                Constraint::Everything | Constraint::Nothing | Constraint::Opaque => {}
                Constraint::Even(form) => polynomials.extend(form.slopes.values().chain([&form.offset])),
                Constraint::Holds(value, _) => integers.push(value),
                Constraint::Between { start, end, .. } => integers.extend([start, end]),
                Constraint::Counts { length, step, .. } => {
                    integers.push(length);
                    polynomials.push(step);
                }
            }
        }
        // Most quotients and the like are only data. A value has the guards of its operands too.
        for guard in BTreeSet::from_iter(integers.iter().flat_map(|value| value.guards.iter().copied())) {
            if let Guard::Ranged { result, .. } = &self.guards[guard] {
                integers.extend(result.operands.iter().flatten());
            }
        }
        for form in integers.into_iter().flat_map(Integer::forms) {
            polynomials.extend(form.slopes.values().chain([&form.offset]));
        }
        polynomials.into_iter().flat_map(Polynomial::uniforms).collect()
    }

    /// These uniforms and all that they are derived from, without looking behind any that is `opaque`.
    fn behind(&self, mut pending: BTreeSet<UniformId>, opaque: impl Fn(UniformId) -> bool) -> BTreeSet<UniformId> {
        let mut found = BTreeSet::new();
        while let Some(id) = pending.pop_last() {
            found.insert(id);
            if let Uniform::Derived(_, operands) = &self.uniforms[id]
                && !opaque(id)
            {
                pending.extend(operands.iter().flat_map(Polynomial::uniforms));
            }
        }
        found
    }

    fn scalars_among(&self, uniforms: &BTreeSet<UniformId>) -> BTreeSet<usize> {
        let position = |id: &UniformId| if let Uniform::Scalar(at) = self.uniforms[*id] { Some(at) } else { None };
        uniforms.iter().filter_map(position).collect()
    }
}
