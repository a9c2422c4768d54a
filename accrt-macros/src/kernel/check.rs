//! Refuses at compile time what is certain to be refused at every launch.
//!
//! Subscripts mean the same whatever the types are, so the loop is elaborated here with made-up ones. If it needs the
//! real ones, as when it calls a routine, the launch does the checking.

use super::captures::Captured;
use crate::errors::{Errors, with_help};
use crate::translate::SlotSource;
use accrt_kernels::elaborate::{Request, elaborate};
use accrt_kernels::footprint::Objection;
use accrt_kernels::layout::{Buffer, Layout};
use accrt_kernels::syntax::{Inferred, Loop, Position, Prelude};
use accrt_kernels::{TracedKernel, Type};
use proc_macro2::TokenStream;
use std::collections::HashMap;
use std::sync::Arc;

static NO_PRELUDE: Prelude = Prelude::new();

fn made_up(syntax: &Loop, captures: &[Captured], sources: &[SlotSource]) -> Vec<Inferred> {
    const NUMBER: Layout = Layout::Scalar(Type::Usize);
    let guess = |source: &SlotSource| match source {
        SlotSource::Tag(ty) => Inferred::Type(Layout::Scalar(*ty)),
        SlotSource::Given => Inferred::Type(NUMBER),
        SlotSource::Constant => Inferred::Constant(NUMBER, None),
        _ => Inferred::Nothing,
    };
    let mut slots: Vec<_> = sources.iter().map(guess).collect();
    for (capture, rank) in syntax.captures.iter().zip(captures).filter_map(|(capture, own)| Some((capture, own.rank?)))
    {
        let buffer = Buffer {
            strides: None,
            element: NUMBER,
            rank,
            is_resident: false,
            bytes: 0,
            parts: |_| unreachable!(),
            redirect: |_, _| {},
        };
        slots[capture.ty.0] = Inferred::Type(Layout::Buffer(Arc::new(buffer)));
    }
    slots
}

pub fn refuse_what_is_certain(
    syntax: &Loop,
    captures: &[Captured],
    sources: &[SlotSource],
    elements: &HashMap<Position, TokenStream>,
    errors: &mut Errors,
) {
    let slots = &made_up(syntax, captures, sources);
    let Ok((ir, _)) = elaborate(&Request {
        syntax,
        slots,
        file: "",
        overflow_checks: false,
        prelude: &NO_PRELUDE,
        is_for_speed: false,
    }) else {
        return;
    };
    let TracedKernel { ir, accesses, .. } = &TracedKernel::new(ir);
    for objection in accesses.objections(ir) {
        let (access, problem, mend) = match objection {
            Objection::SameElement { array, access, depth } => (
                access,
                match ir[ir.loops[depth].variable].name.as_str() {
                    name if name.is_empty() || name.starts_with("__") => {
                        format!("every iteration writes the same element of `{}`", ir[array].name)
                    }
                    name => format!("every iteration over `{name}` writes the same element of `{}`", ir[array].name),
                },
                "use a `reduction` or `atomic`, or run that loop in sequence".to_string(),
            ),
            Objection::Neighbour { array, access } => (
                access,
                format!("each iteration uses an element of `{}` that the iteration next to it writes", ir[array].name),
                "write to a second array, and swap the two after the loop".to_string(),
            ),
            Objection::Unforeseeable { array, access, source } => (
                access,
                format!(
                    "which element of `{}` this is depends on `{}`, which the loop writes",
                    ir[array].name, ir[source].name
                ),
                format!(
                    "mark this statement `atomic` or `atomic write`, or vouch for the loop with `unsafe(independent({}))`",
                    ir[array].name
                ),
            ),
        };
        let location = ir[access].location;
        if let Some(element) = elements.get(&Position { line: location.line, column: location.column }) {
            errors.add(element, with_help(problem, mend));
        }
    }
}
