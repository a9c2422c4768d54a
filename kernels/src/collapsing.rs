//! Makes the loop that ends a kernel's body one of its parallel loops, as `collapse` would have.
//!
//! With only its outer loop marked, a nest has few threads, and each of a warp's is in a different row. The result is
//! used only by a launch whose footprints prove it independent, so it computes the same.

use crate::footprint::Steps;
use crate::ir::{Adaptor, ExprId, ExprKind, Kernel, Label, ParallelLoop, Place, Range, Stride};
use crate::operations::Operation;
use crate::{Bits, TracedKernel, cuda};

/// Of what comes before the loop, which is then done for each of its turns.
const MAX_REPEATED_WEIGHT: u64 = 64;
/// A constant range up to this long is a record's, which a thread does better to have whole.
const LONGEST_RECORD: i128 = 256;
/// Fewer turns than this lie in one sector anyway.
pub const LEAST_TURNS: u64 = 4;
/// With this many iterations along memory, threads may as well walk across it.
const AMPLE_ITERATIONS: u64 = 1 << 17;

/// The loop that ends the body, if nothing but its accesses to arrays could keep it from being collapsed.
pub(crate) fn candidate(ir: &Kernel) -> Option<ExprId> {
    let mut before = flattened(ir, ir.body);
    let last = before.pop()?;
    let ExprKind::For { label, variable, range, lanes, body } = &ir[last].kind else { return None };
    // What an atomic sees would no longer follow from the order of the turns.
    let sees_order =
        |kind: &ExprKind| matches!(kind, ExprKind::Atomic(element, _) if ir[element.array].reduction.is_none());
    let suits = ir.privates.is_empty()
        && ir.prints.is_none()
        && ir.loops.len() < cuda::MAX_COLLAPSE
        && matches!(range.adaptors[..], [] | [Adaptor::Rev])
        && lanes.as_ref().is_none_or(|lanes| lanes.reductions.is_empty())
        && ir.is_self_contained(*label, [*variable], *body)
        && !ir.contains(*body, &sees_order)
        && can_repeat(ir, &before);
    suits.then_some(last)
}

/// The statements of a block, with those of a block that ends it in that one's place.
pub(crate) fn flattened(ir: &Kernel, block: ExprId) -> Vec<ExprId> {
    let mut all = vec![block];
    while let Some(ExprKind::Block { statements, value: None }) = all.last().map(|last| &ir[*last].kind) {
        all.pop();
        all.extend(statements);
    }
    all
}

fn can_repeat(ir: &Kernel, statements: &[ExprId]) -> bool {
    let sets_outer = |kind: &ExprKind| match kind {
        ExprKind::Assign { place: Place::Variable(variable), .. } => {
            ir.partials().chain(ir.scalars.iter().copied()).any(|outer| outer == *variable)
        }
        _ => false,
    };
    let weight = statements.iter().try_fold(0_u64, |sum, id| sum.checked_add(ir.weight_of(*id)?));
    weight.is_some_and(|weight| weight <= MAX_REPEATED_WEIGHT)
        && !statements.iter().any(|id| ir.contains(*id, &sets_outer) || ir.writes_shared(*id))
}

/// Where the new loop starts. If that is where the old one did, warps can be aligned with its arrays.
fn first_turn(ir: &Kernel, range: &Range) -> Option<Bits> {
    ir.constant(range.start).filter(|_| range.adaptors.is_empty())
}

/// Those of the new loop, in a launch in which the candidate always has `length` turns.
pub(crate) fn steps(ir: &Kernel, candidate: ExprId, length: i128) -> Option<Steps> {
    let ExprKind::For { variable, range, .. } = &ir[candidate].kind else { unreachable!("it is a loop") };
    let steps = Steps { first: first_turn(ir, range).unwrap_or(0), step: 1, count: length.try_into().ok()? };
    (length > 0 && ir[*variable].ty.holds(length)).then_some(steps)
}

/// Whether a launch should try to collapse it.
pub fn is_wanted(TracedKernel { ir, collapsible, .. }: &TracedKernel) -> bool {
    let Some(ExprKind::For { range, .. }) = collapsible.map(|inner| &ir[inner].kind) else { return false };
    let bound = |id| ir.type_of(id).integer(ir.constant(id)?);
    let length = || bound(range.end)?.checked_sub(bound(range.start)?);
    ir.options.vector_length.is_none() && length().is_none_or(|length| length > LONGEST_RECORD)
}

/// What a launch may make of the kernel.
pub fn if_wanted(kernel: &TracedKernel) -> Option<Kernel> {
    is_wanted(kernel).then(|| collapsed(kernel))?
}

/// The kernel with one more parallel loop, if it has a candidate.
pub fn collapsed(TracedKernel { ir, collapsible, .. }: &TracedKernel) -> Option<Kernel> {
    let (id, mut kernel) = ((*collapsible)?, ir.clone());
    let ExprKind::For { label, variable, ref range, body, .. } = ir[id].kind else { unreachable!("it is a loop") };
    let (ty, location) = (ir[variable].ty, ir[id].location);
    let [turn, start, end] = [&*ir[variable].name, "", ""].map(|name| kernel.declare(name, ty, false));
    let mut value = |kind| kernel.push(kind, Some(ty), location);
    let [own, from, to] = [turn, start, end].map(|variable| value(ExprKind::Read(Place::Variable(variable))));
    let position = match (first_turn(ir, range), range.adaptors.is_empty()) {
        (Some(_), _) => own,
        (None, true) => value(ExprKind::Apply(Operation::named("wrapping_add"), vec![from, own])),
        (None, false) => {
            let beyond = value(ExprKind::Constant((!range.inclusive).into()));
            let last = value(ExprKind::Apply(Operation::named("wrapping_sub"), vec![to, beyond]));
            value(ExprKind::Apply(Operation::named("wrapping_sub"), vec![last, own]))
        }
    };
    // Both ends are still evaluated, since either may panic.
    let lets = [(start, range.start), (end, range.end), (variable, position)];
    let lets = lets.map(|(variable, value)| kernel.push(ExprKind::Let(variable, Some(value)), None, location));
    kernel.exprs[id.0].kind = ExprKind::Block { statements: [&lets[..], &[body]].concat(), value: None };
    kernel.exprs[ir.body.0].kind = ExprKind::Block { statements: flattened(&kernel, ir.body), value: None };
    for inside in ir.descendants(body) {
        if matches!(ir[inside].kind, ExprKind::Continue(target) if target == label) {
            kernel.exprs[inside.0].kind = ExprKind::Continue(Label::PARALLEL);
        }
    }
    kernel.loops.push(ParallelLoop { variable: turn, stride: Stride::Up, literal_count: None });
    // The user vouched only for the loops that they marked.
    kernel.arrays.iter_mut().for_each(|array| array.trusted = false);
    Some(kernel)
}

/// The most iterations of the kernel that it was made from for which a collapsed one is the faster.
pub fn pays_up_to(TracedKernel { ir, accesses, .. }: &TracedKernel) -> u64 {
    let runs_along_memory = accesses.crossing(ir).is_none_or(|crossing| crossing.across + 1 == ir.loops.len());
    if runs_along_memory { u64::MAX } else { AMPLE_ITERATIONS }
}
