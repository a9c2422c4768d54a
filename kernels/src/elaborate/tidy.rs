//! Removes what elaboration left unused, and folds temporaries back into the expressions that use them.
//!
//! The emitted code would otherwise have a line for each operation, and a parameter for each field in sight.

use crate::inputs::{ArrayInput, Column, Elements, Inputs, ScalarInput};
use crate::ir::{ArrayId, ExprId, ExprKind, Kernel, Label, Place, Storage, VariableId};
use std::collections::HashSet;

pub(super) fn tidy(kernel: &mut Kernel, inputs: &mut Inputs) {
    // Without privates the prologue only prepares captured values, which is part of the body.
    if kernel.privates.is_empty() {
        let statements = vec![kernel.prologue, kernel.body];
        kernel.body = kernel.push(ExprKind::Block { statements, value: None }, None, kernel.location);
        kernel.prologue = kernel.push(ExprKind::Block { statements: Vec::new(), value: None }, None, kernel.location);
    }
    let mut tidier = Tidier { reads: vec![0; kernel.variables.len()], left: HashSet::new(), kernel };
    for root in [tidier.kernel.prologue, tidier.kernel.body] {
        tidier.count(root, 1);
    }
    for root in [tidier.kernel.body, tidier.kernel.prologue] {
        tidier.prune(root);
    }
    for root in [tidier.kernel.prologue, tidier.kernel.body] {
        tidier.fold(root);
    }
    let reads = tidier.reads;
    drop_unused_inputs(kernel, inputs, &reads);
    for (capture, scalar) in &mut inputs.scalars {
        let ScalarInput::Len(elements) = scalar else { continue };
        let is_of = |(owner, array): &(usize, ArrayInput)| {
            owner == capture && matches!(array, ArrayInput::Direct(own) if own == elements)
        };
        inputs.arrays.iter().position(is_of).into_iter().for_each(|at| *scalar = ScalarInput::SharedLen(at));
    }
}

struct Tidier<'a> {
    kernel: &'a mut Kernel,
    /// By variable.
    reads: Vec<isize>,
    left: HashSet<Label>,
}

impl Tidier<'_> {
    fn count(&mut self, root: ExprId, change: isize) {
        for id in self.kernel.descendants(root) {
            match self.kernel[id].kind {
                ExprKind::Read(Place::Variable(variable)) => self.reads[variable.0] += change,
                ExprKind::Break(label) => drop(self.left.insert(label)),
                _ => {}
            }
        }
    }

    fn has_effect(&self, value: ExprId) -> bool {
        let kernel = &*self.kernel;
        kernel.contains(value, &|kind| match kind {
            ExprKind::Apply(operation, operands) => {
                let always = operation.failures(kernel.type_of(operands[0]), kernel.overflow_checks);
                always.count() > 0
            }
            // The emulated device runs the Rust, which may really read it, so it must stay in the footprints.
            ExprKind::Read(Place::Element(element)) => kernel[element.array].storage.is_shared(),
            ExprKind::Constant(_) | ExprKind::Read(_) | ExprKind::Fails(..) | ExprKind::Cast(_) | ExprKind::Let(..) => {
                false
            }
            other => !matches!(other, ExprKind::And(..) | ExprKind::Or(..) | ExprKind::Block { .. }),
        })
    }

    fn is_empty(&self, block: ExprId) -> bool {
        matches!(&self.kernel[block].kind, ExprKind::Block { statements, value: None } if statements.is_empty())
    }

    /// Works backwards, so that what only unused code reads is unused too.
    fn prune(&mut self, id: ExprId) {
        let ExprKind::Block { statements, value } = self.kernel[id].kind.clone() else {
            self.kernel[id].kind.children().into_iter().rev().for_each(|child| self.prune(child));
            if let ExprKind::If { condition, then, otherwise: Some(otherwise) } = self.kernel[id].kind
                && self.is_empty(otherwise)
            {
                self.kernel.exprs[id.0].kind = ExprKind::If { condition, then, otherwise: None };
            }
            return;
        };
        value.into_iter().for_each(|value| self.prune(value));
        let (mut pending, mut kept) = (statements, Vec::new());
        while let Some(statement) = pending.pop() {
            match self.kernel[statement].kind {
                ExprKind::Block { ref statements, value: None } => pending.extend(statements),
                ExprKind::Scope { label, body } if !self.left.contains(&label) => pending.push(body),
                ExprKind::Let(variable, Some(value)) if self.is_unused(variable) && !self.has_effect(value) => {
                    self.count(value, -1)
                }
                _ => {
                    self.prune(statement);
                    kept.push(statement);
                }
            }
        }
        kept.reverse();
        self.kernel.exprs[id.0].kind = ExprKind::Block { statements: kept, value };
    }

    fn is_unused(&self, variable: VariableId) -> bool {
        self.reads[variable.0] == 0 && !self.kernel[variable].assigned
    }

    fn fold(&mut self, id: ExprId) {
        let ExprKind::Block { statements, value } = self.kernel[id].kind.clone() else {
            return self.kernel[id].kind.children().into_iter().for_each(|child| self.fold(child));
        };
        let mut kept = Vec::new();
        for statement in statements.into_iter().chain(value) {
            self.fold(statement);
            self.absorb(statement, &mut kept);
            // An atomic's old value may be wanted by nothing.
            if let ExprKind::Let(variable, Some(value)) = self.kernel[statement].kind
                && self.is_unused(variable)
                && matches!(self.kernel[value].kind, ExprKind::Atomic(..))
            {
                kept.push(value);
            } else if Some(statement) != value {
                kept.push(statement);
            }
        }
        self.kernel.exprs[id.0].kind = ExprKind::Block { statements: kept, value };
        if let ExprKind::Block { ref statements, value: Some(value) } = self.kernel[id].kind
            && statements.is_empty()
        {
            self.kernel.exprs[id.0] = self.kernel[value].clone();
        }
    }

    /// Moves the last statements of `before` into the operands of `id` that they compute, which keeps their order.
    fn absorb(&mut self, id: ExprId, before: &mut Vec<ExprId>) {
        let operands = match &self.kernel[id].kind {
            ExprKind::Read(Place::Variable(variable)) => {
                let is_temporary = self.kernel[*variable].name.is_empty() && !self.kernel[*variable].assigned;
                if let Some(&ExprKind::Let(defined, Some(value))) = before.last().map(|last| &self.kernel[*last].kind)
                    && defined == *variable
                    && is_temporary
                    && self.reads[defined.0] == 1
                    && !matches!(self.kernel[value].kind, ExprKind::Atomic(..))
                {
                    before.pop();
                    self.kernel.exprs[id.0] = self.kernel[value].clone();
                }
                return;
            }
            ExprKind::And(first, _) | ExprKind::Or(first, _) | ExprKind::If { condition: first, .. } => vec![*first],
            ExprKind::While { .. } | ExprKind::Scope { .. } | ExprKind::Block { .. } => Vec::new(),
            other => other.children(),
        };
        operands.into_iter().rev().for_each(|operand| self.absorb(operand, before));
    }
}

fn drop_unused_inputs(kernel: &mut Kernel, inputs: &mut Inputs, reads: &[isize]) {
    let mut used: HashSet<ArrayId> =
        kernel.reductions.iter().filter_map(|reduction| Some(reduction.target?.0)).collect();
    for id in [kernel.prologue, kernel.body].into_iter().flat_map(|root| kernel.descendants(root)) {
        if let ExprKind::Read(Place::Element(element))
        | ExprKind::Assign { place: Place::Element(element), .. }
        | ExprKind::Atomic(element, _) = &kernel[id].kind
        {
            used.insert(element.array);
            if let Storage::Rows { table, .. } = kernel[element.array].storage {
                used.insert(table);
            }
        }
    }
    let shared: Vec<_> = kernel.shared_arrays().collect();
    // The emulated device must be given a stand-in for each `Array` in sight, lest the Rust fetch the real one.
    let is_resident = |(_, input): &(usize, ArrayInput)| matches!(input, ArrayInput::Direct(Elements::Buffer(_, buffer)) if buffer.is_resident);
    used.extend(shared.iter().zip(&inputs.arrays).filter(|(_, input)| is_resident(input)).map(|(array, _)| array));
    kernel.prints.take_if(|prints| !used.contains(&prints.log));
    let mut arrays = shared.iter();
    inputs.arrays.retain(|_| arrays.next().is_some_and(|array| used.contains(array)));
    for (_, input) in &mut inputs.arrays {
        if let ArrayInput::Table { columns, .. } = input {
            columns.retain(|(_, column)| !matches!(column, Column::Address(array) if !used.contains(array)));
        }
    }

    let mut needed: HashSet<_> = kernel.reductions.iter().filter_map(|reduction| Some(reduction.target?.1)).collect();
    for array in shared {
        match kernel[array].storage {
            Storage::Device { len: size } | Storage::Rows { longest: size, .. } if used.contains(&array) => {
                needed.insert(size);
            }
            _ => kernel.arrays[array.0].storage = Storage::Private { len: 0 },
        }
    }
    let is_needed = |scalar: &VariableId| reads[scalar.0] > 0 || needed.contains(scalar);
    let mut scalars = kernel.scalars.iter();
    inputs.scalars.retain(|_| scalars.next().is_some_and(is_needed));
    kernel.scalars.retain(is_needed);
}
