//! Makes a kernel find the elements of arrays of which the device holds only a section, with the gaps closed.

use crate::ir::{ArrayId, Element, Expr, ExprId, ExprKind, Kernel, Place, VariableId};
use crate::operations::Operation;
use crate::{Bits, Type};

/// Keeps the `run` positions from `start` on, of every `pitch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    pub pitch: usize,
    pub start: usize,
    pub run: usize,
}

/// As much of an array's cuts as a kernel is compiled for. The rest are scalars, so that sections of any place and size
/// share a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packing {
    array: ArrayId,
    /// In bytes.
    within_elements: Vec<Cut>,
    between_elements: usize,
}

impl Packing {
    /// `cuts` are in bytes, and each applies to what those before it leave. Gives the scalars that a launch must add.
    /// The kernel [allows it](allows). `None` if the cuts do not fit the array's elements.
    pub fn of(kernel: &Kernel, array: ArrayId, cuts: &[Cut]) -> Option<(Packing, Vec<Bits>)> {
        let (mut bytes, mut scalars) = (kernel[array].element_bytes, Vec::new());
        let mut packing = Packing { array, within_elements: Vec::new(), between_elements: 0 };
        for &cut in cuts {
            let numbers = [cut.pitch, cut.start, cut.pitch - cut.run];
            if scalars.is_empty() && kernel[array].scalar.is_none() && bytes.is_multiple_of(cut.pitch) {
                bytes = bytes / cut.pitch * cut.run;
                packing.within_elements.push(cut);
            } else if numbers.iter().all(|number| number.is_multiple_of(bytes)) {
                scalars.extend(numbers.map(|number| (number / bytes) as Bits));
                packing.between_elements += 1;
            } else {
                return None;
            }
        }
        Some((packing, scalars))
    }

    pub fn set_in(&self, kernel: &mut Kernel) {
        let scalars = Vec::from_iter((0..self.between_elements).map(|_| [(); 3].map(|()| add_scalar(kernel))));
        let mut sizes = vec![kernel[self.array].element_bytes];
        self.within_elements.iter().for_each(|cut| sizes.push(sizes[sizes.len() - 1] / cut.pitch * cut.run));
        kernel.arrays[self.array.0].element_bytes = sizes[sizes.len() - 1];
        // A subscript is rewritten before any that holds it is copied.
        for access in accesses(kernel, self.array).into_iter().rev() {
            let Element { index, field, .. } = *element_of(kernel, access);
            for variables in &scalars {
                close_gaps(kernel, index, variables.map(|variable| ExprKind::Read(Place::Variable(variable))));
            }
            for (&Cut { pitch, start, run }, &bytes) in self.within_elements.iter().zip(&sizes) {
                let part = field.expect("only records are cut within").part;
                let constant = |number: usize| ExprKind::Constant(number as Bits);
                match kernel.constant(part).map(|byte| (byte as usize).saturating_sub(start)) {
                    Some(byte) => kernel.exprs[part.0].kind = constant(byte - byte / pitch * (pitch - run)),
                    None if pitch == bytes => apply(kernel, part, "sub", constant(start)),
                    None => close_gaps(kernel, part, [pitch, start, pitch - run].map(constant)),
                }
            }
        }
    }
}

/// False if the kernel needs the array as it is.
pub fn allows(kernel: &Kernel, array: ArrayId) -> bool {
    // Merges and atomics may go by way of a copy of the whole array, and a block cannot be evaluated twice.
    let is_merged = kernel.reductions.iter().any(|own| own.target.is_some_and(|(target, _)| target == array));
    let has_block = |id| kernel.contains(id, &|kind| matches!(kind, ExprKind::Block { .. }));
    let is_awkward =
        |id: ExprId| matches!(kernel[id].kind, ExprKind::Atomic(..)) || element_of(kernel, id).address().any(has_block);
    !is_merged && !accesses(kernel, array).into_iter().any(is_awkward)
}

/// Each comes before those in its subscripts.
fn accesses(kernel: &Kernel, array: ArrayId) -> Vec<ExprId> {
    let all = kernel.roots().flat_map(|root| kernel.descendants(root));
    all.filter(|id| kernel.accessed(*id).is_some_and(|(element, _)| element.array == array)).collect()
}

fn element_of(kernel: &Kernel, access: ExprId) -> &Element {
    kernel.accessed(access).expect("it is an access").0
}

fn add_scalar(kernel: &mut Kernel) -> VariableId {
    let variable = kernel.declare("", Type::Usize, false);
    *kernel.scalars.push_mut(variable)
}

/// `position -= start; position -= position / pitch * gap`
fn close_gaps(kernel: &mut Kernel, position: ExprId, [pitch, start, gap]: [ExprKind; 3]) {
    apply(kernel, position, "sub", start);
    let skipped = copy(kernel, position);
    apply(kernel, skipped, "div", pitch);
    apply(kernel, skipped, "mul", gap);
    apply(kernel, position, "sub", kernel[skipped].kind.clone());
}

/// Replaces a `usize` by the operator's result.
fn apply(kernel: &mut Kernel, left: ExprId, operator: &str, right: ExprKind) {
    let Expr { kind, ty, location } = kernel[left].clone();
    let operands = [kind, right].map(|kind| kernel.push(kind, ty, location));
    kernel.exprs[left.0].kind = ExprKind::Apply(Operation::named(operator), operands.into());
}

fn copy(kernel: &mut Kernel, id: ExprId) -> ExprId {
    let Expr { mut kind, ty, location } = kernel[id].clone();
    kind.children_mut().into_iter().for_each(|child| *child = copy(kernel, *child));
    kernel.push(kind, ty, location)
}
