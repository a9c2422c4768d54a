//! Makes parallel loops of the inner loops that sweep a grid's rows and planes, as those in a `kernels` region do.

use super::unroll::MAX_TURNS;
use crate::footprint::{LaunchValues, Steps, inner_lengths};
use crate::ir::{ExprKind, Kernel, Label, ParallelLoop, Place, Stride, Variable, VariableId};
use crate::operations::Operation;
use crate::{Bits, TracedKernel};

pub(super) const MAX_LOOPS: usize = 3;

/// Adds to `loops`. The result does the same as `original` only if its iterations are independent.
pub(super) fn collapsed(original: &Kernel, loops: &mut Vec<Steps>, scalars: &[Bits]) -> TracedKernel {
    let mut kernel = TracedKernel::new(original.clone());
    while let Some((wider, count)) = collapse_one(&kernel, &LaunchValues { loops, scalars }) {
        kernel = TracedKernel::new(wider);
        loops.push(Steps { first: 0, step: 1, count });
    }
    kernel
}

/// For a body of `let`s and then one loop. Also gives that loop's length.
fn collapse_one(traced: &TracedKernel, values: &LaunchValues) -> Option<(Kernel, u64)> {
    let ir = &traced.ir;
    let ExprKind::Block { statements, value: None } = &ir[ir.body].kind else { return None };
    let (&inner, before) = statements.split_last()?;
    let ExprKind::For { label, variable, ref range, body, .. } = ir[inner].kind else { return None };
    let length = *inner_lengths(traced, values).get(&inner)?;

    let is_sweep =
        length > MAX_TURNS || ir.contains(inner, &|kind| matches!(kind, ExprKind::For { lanes: Some(_), .. }));
    let is_fixed = |variable: VariableId| !ir[variable].assigned;
    let carries_nothing =
        before.iter().all(|id| matches!(ir[*id].kind, ExprKind::Let(variable, _) if is_fixed(variable)))
            && ir.scalars.iter().copied().chain(ir.loops.iter().map(|outer| outer.variable)).all(is_fixed);
    let ends_early = ir.contains(body, &|kind| match *kind {
        ExprKind::Break(target) => target == label,
        ExprKind::Continue(target) => target == Label::PARALLEL,
        _ => false,
    });
    let fits = ir.loops.len() < MAX_LOOPS && length > 0 && range.adaptors.is_empty();
    if !(is_sweep && carries_nothing && fits) || ends_early {
        return None;
    }

    let (mut kernel, ty, location) = (ir.clone(), ir[variable].ty, ir[inner].location);
    let counter = VariableId(kernel.variables.len());
    kernel.variables.push(Variable { name: String::new(), ty, assigned: false });
    kernel.loops.push(ParallelLoop { variable: counter, stride: Stride::Up, literal_count: None });
    // Whoever vouched for the rows has not vouched for their elements.
    kernel.arrays.iter_mut().for_each(|array| array.trusted = false);
    for id in ir.descendants(body) {
        if matches!(ir[id].kind, ExprKind::Continue(target) if target == label) {
            kernel.exprs[id.0].kind = ExprKind::Continue(Label::PARALLEL);
        }
    }
    let operands = vec![range.start, kernel.push(ExprKind::Read(Place::Variable(counter)), Some(ty), location)];
    let value = kernel.push(ExprKind::Apply(Operation::named("wrapping_add"), operands), Some(ty), location);
    let mut statements = before.to_vec();
    statements.push(kernel.push(ExprKind::Let(variable, Some(value)), None, location));
    match &ir[body].kind {
        ExprKind::Block { statements: own, value: None } => statements.extend(own),
        _ => statements.push(body),
    }
    kernel.body = kernel.push(ExprKind::Block { statements, value: None }, None, location);
    Some((kernel, length.try_into().ok()?))
}
