//! Writes an iteration twice: for the threads that make the terms of its loops, and for the one that takes them.

use super::Emitter;
use super::control::Counted;
use crate::cuda::code::Code;
use crate::cuda::relaying::Relayed;
use crate::ir::ExprId;
use std::cmp::Reverse;

/// In expressions. A turn is unrolled as far as these allow.
const MAKING_SIZE: usize = 1024;
const TAKING_SIZE: u64 = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Maker,
    Taker,
}

fn member(term: ExprId) -> String {
    format!("term{}", term.0)
}

impl<'a> Emitter<'a> {
    pub(super) fn relayed_iteration(&mut self) {
        let ir = self.ir;
        self.line(ir.body, "if (relay.makes) {");
        self.role = Some(Role::Maker);
        self.indented(|emitter| {
            ir.roots().for_each(|root| emitter.statement(root));
            emitter.line(ir.body, "return true;");
        });
        self.line(ir.body, "}");
        self.role = Some(Role::Taker);
        ir.roots().for_each(|root| self.statement(root));
    }

    pub(super) fn relayed(&self, id: ExprId) -> Option<&'a Relayed> {
        self.plan.relay.as_ref()?.loops.iter().find(|relayed| relayed.at == id)
    }

    /// Tells whether the statement is the other role's. A maker still works out the terms in it.
    pub(super) fn leaves_out(&mut self, id: ExprId) -> bool {
        let Some(division) = &self.plan.relay else { return false };
        if self.role == Some(Role::Taker) {
            return division.made.contains(&id);
        }
        let is_bound = division.bound.contains(&id);
        if is_bound {
            let terms =
                Vec::from_iter(self.ir.descendants(id).into_iter().filter(|part| self.read_ahead.contains_key(part)));
            terms.into_iter().for_each(|term| drop(self.value(term)));
        }
        is_bound
    }

    /// The value of an expression that has a place of its own, which a maker must fill first.
    pub(super) fn ready_made(&mut self, id: ExprId) -> Option<Code> {
        let place = self.read_ahead.remove(&id)?;
        if self.role == Some(Role::Maker) {
            let value = self.value(id);
            self.line(id, format!("{place} = {};", value.bare()));
        }
        self.read_ahead.insert(id, place.clone());
        Some(Code::Atom(place))
    }

    pub(super) fn relay(&mut self, counted: Counted, relayed: &Relayed) {
        let Counted { at, variable, body, .. } = counted;
        let (ir, steps, [turn, terms, ty]) = (self.ir, self.steps(counted), [(); 3].map(|()| self.temporary()));
        let mut members = Vec::from_iter(relayed.distinct());
        members.sort_by_key(|term| Reverse(ir.type_of(*term).bytes()));
        let members =
            String::from_iter(members.iter().map(|term| format!(" {} {};", ir.type_of(*term), member(*term))));
        self.line(at, format!("struct {ty} {{{members} }};"));

        self.read_ahead
            .extend(relayed.terms.iter().map(|(term, first)| (*term, format!("{terms}.{}", member(*first)))));
        let counter = format!("const {} {} = {steps}.at({turn});", ir[variable].ty, self.names.variable(variable));
        let statements = self.called_turn(counted, counter);
        self.read_ahead.clear();
        let in_flight = (MAKING_SIZE / ir.descendants(body).len()).clamp(1, 8);
        let (call, constness) = match self.role {
            Some(Role::Maker) => (format!("make<{ty}, {in_flight}>"), ""),
            _ => (
                format!("take<{ty}, {in_flight}, {}>", 1 << (TAKING_SIZE / (relayed.taking + 1)).clamp(4, 64).ilog2()),
                "const ",
            ),
        };
        self.line(
            at,
            format!("relay.{call}({steps}.share(0, 1), [&](u64 {turn}, {constness}{ty}& {terms}) ACC_INLINE {{"),
        );
        self.lines.indented(statements);
        self.line(at, "});");
    }
}
