//! Turns a launch's body into a function of the values around one point.

use super::grid::{Grid, Motion, Placement, Point, Traced};
use crate::ir::{ArrayId, ExprId, ExprKind, Kernel, Label, Place, VariableId};
use std::collections::{HashMap, HashSet};

#[derive(Clone)]
pub(crate) struct Stencil {
    /// The position in the run of the launch that it is all or part of.
    pub launch: usize,
    /// Its body has variables where it had fields, and no checks.
    pub kernel: Kernel,
    pub region: usize,
    /// The parallel loops that the body still needs, by depth.
    pub loops: Vec<(usize, Motion)>,
    /// Likewise its scalars, by position.
    pub scalars: Vec<usize>,
    /// The shared arrays that are not fields, with their slots.
    pub tables: Vec<(ArrayId, usize)>,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    /// Its one output is its one input.
    pub is_copy: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Input {
    pub variable: VariableId,
    pub slot: usize,
    pub offset: Point,
}

#[derive(Clone)]
pub(crate) struct Output {
    pub variable: VariableId,
    pub slot: usize,
    /// It must start as the field's old value, which is read or may be left.
    pub needs_old: bool,
}

impl Stencil {
    pub(super) fn of(traced: Traced, Placement { region, motions, offsets }: Placement, grid: &Grid) -> Stencil {
        let (mut kernel, mut inputs, mut outputs) = (traced.kernel.clone(), Vec::new(), Vec::<Output>::new());
        let is_field = |array| grid.arrays[traced.slot(array)].shape.is_some();
        let (mut places, mut variables) = (HashMap::new(), HashMap::new());
        let writes_first = traced.walks.iter().filter(|walk| walk.writes).chain(&traced.walks);
        for walk in writes_first.filter(|walk| is_field(walk.array)) {
            let (slot, offset) = (traced.slot(walk.array), offsets[&walk.expr]);
            let variable = places.entry((slot, offset)).or_insert_with(|| {
                let variable = kernel.declare(&traced.kernel[walk.array].name, grid.element(slot), walk.writes);
                match walk.writes {
                    true => outputs.push(Output { variable, slot, needs_old: false }),
                    false => inputs.push(Input { variable, slot, offset }),
                }
                variable
            });
            variables.insert(walk.expr, *variable);
        }

        for id in kernel.descendants(kernel.body).into_iter().rev() {
            let on_field = kernel
                .accessed(id)
                .is_some_and(|(element, _)| kernel[element.array].storage.is_shared() && is_field(element.array));
            let place = variables.get(&id).copied().map(Place::Variable);
            kernel.exprs[id.0].kind = match (&kernel[id].kind, place) {
                (ExprKind::Below { value, .. }, _) => kernel[*value].kind.clone(),
                (ExprKind::Read(_), Some(place)) => ExprKind::Read(place),
                (ExprKind::Assign { value, .. }, Some(place)) => ExprKind::Assign { place, value: *value },
                // No iteration of the launch comes here.
                (ExprKind::Read(_), None) if on_field => ExprKind::Constant(0),
                (ExprKind::Assign { .. }, None) if on_field => ExprKind::Block { statements: Vec::new(), value: None },
                _ => continue,
            };
        }
        let read = prune(&mut kernel);
        for output in &mut outputs {
            output.needs_old = is_set_after(&kernel, kernel.body, output.variable, false) != Some(true);
        }
        Stencil {
            launch: traced.launch,
            region,
            loops: motions
                .into_iter()
                .enumerate()
                .filter(|(depth, _)| read.contains(&kernel.loops[*depth].variable))
                .collect(),
            scalars: (0..kernel.scalars.len()).filter(|at| read.contains(&kernel.scalars[*at])).collect(),
            tables: kernel
                .shared_arrays()
                .filter(|array| !is_field(*array))
                .map(|array| (array, traced.slot(array)))
                .collect(),
            is_copy: traced.is_copy && inputs.len() == 1,
            inputs,
            outputs,
            kernel,
        }
    }
}

/// Drops the `let`s that only subscripts used. Gives the variables that are still mentioned.
pub(super) fn prune(kernel: &mut Kernel) -> HashSet<VariableId> {
    fn visit(kernel: &mut Kernel, id: ExprId, mentioned: &mut HashSet<VariableId>) {
        let has_statements = |value| kernel.contains(value, &|kind| matches!(kind, ExprKind::Block { .. }));
        match kernel[id].kind {
            ExprKind::Let(variable, value) if !mentioned.remove(&variable) && !value.is_some_and(has_statements) => {
                kernel.exprs[id.0].kind = ExprKind::Block { statements: Vec::new(), value: None };
            }
            ExprKind::Read(Place::Variable(variable)) | ExprKind::Assign { place: Place::Variable(variable), .. } => {
                mentioned.insert(variable);
            }
            _ => {}
        }
        kernel[id].kind.children().into_iter().rev().for_each(|child| visit(kernel, child, mentioned));
    }
    let mut mentioned = HashSet::new();
    visit(kernel, kernel.body, &mut mentioned);
    mentioned
}

/// Whether `variable` is sure to have been assigned after `id`. `None` if its old value may be seen.
fn is_set_after(kernel: &Kernel, id: ExprId, variable: VariableId, is_set: bool) -> Option<bool> {
    let after = |id, is_set| is_set_after(kernel, id, variable, is_set);
    let after_children =
        || kernel[id].kind.children().into_iter().try_fold(is_set, |is_set, child| after(child, is_set));
    match kernel[id].kind {
        ExprKind::Read(Place::Variable(read)) if read == variable => is_set.then_some(true),
        ExprKind::Continue(Label::PARALLEL) => is_set.then_some(true),
        ExprKind::Assign { place: Place::Variable(assigned), .. } if assigned == variable => {
            after_children().map(|_| true)
        }
        ExprKind::If { condition, then, otherwise } => {
            let is_set = after(condition, is_set)?;
            Some(after(then, is_set)? & otherwise.map_or(Some(is_set), |otherwise| after(otherwise, is_set))?)
        }
        ExprKind::Scope { body, .. } if !kernel.contains(body, &|kind| matches!(kind, ExprKind::Break(_))) => {
            after(body, is_set)
        }
        ExprKind::Scope { .. } | ExprKind::And(..) | ExprKind::Or(..) => after_children().map(|_| is_set),
        _ => after_children(),
    }
}

impl Stencil {
    pub(super) fn writes(&self, slot: usize) -> bool {
        self.outputs.iter().any(|output| output.slot == slot)
    }

    pub(super) fn reads(&self, slot: usize) -> bool {
        self.inputs.iter().any(|input| input.slot == slot)
            || self.outputs.iter().any(|output| output.slot == slot && output.needs_old)
    }
}
