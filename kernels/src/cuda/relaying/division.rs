//! Divides an iteration's statements between the makers and the taker.

use crate::TracedKernel;
use crate::cuda::checks;
use crate::ir::{ExprId, ExprKind, Kernel, Label, Place, Storage, VariableId};
use std::collections::HashSet;

/// Mirrors `acc::BYTES_A_LANE`.
const MAX_TERM_BYTES: usize = 32;
/// Stands for an inner loop of unknown length, or a wait for memory.
const HEAVY: u64 = 1 << 10;

/// Statements that are in neither set are run by both.
#[derive(Clone, Debug, Default)]
pub(in crate::cuda) struct Division {
    /// Every iteration that does not end first runs each of them, in this order.
    pub loops: Vec<Relayed>,
    /// The statements that makers leave out.
    pub bound: HashSet<ExprId>,
    /// Those that the taker leaves out.
    pub made: HashSet<ExprId>,
}

#[derive(Clone, Debug, Default)]
pub(in crate::cuda) struct Relayed {
    pub at: ExprId,
    /// The expressions whose values are handed over, each with the first that is sure to have the same.
    pub terms: Vec<(ExprId, ExprId)>,
    /// The weight of the taker's part of a turn.
    pub taking: u64,
}

impl Relayed {
    /// The terms that need a place of their own.
    pub fn distinct(&self) -> impl Iterator<Item = ExprId> {
        self.terms.iter().filter(|(term, first)| term == first).map(|(term, _)| *term)
    }
}

impl Division {
    pub fn of(TracedKernel { ir, accesses, .. }: &TracedKernel) -> Option<Division> {
        let statements = Vec::from_iter(ir.roots().flat_map(|root| ir.in_sequence(root)));
        let long_loops = || statements.iter().copied().filter(|id| ir.is_long_loop(*id));
        let (before, after) = statements.split_at(statements.iter().rposition(|id| ir.is_long_loop(*id))? + 1);
        let proved = accesses.provable_checks().collect();
        let mut carried = HashSet::from_iter(long_loops().flat_map(|inner| &ir.assigned(inner) - &ir.declared(inner)));
        // Whatever a bound statement sets binds those that use it, which may come earlier.
        loop {
            let mut divider =
                Divider { ir, proved: &proved, carried: &carried, division: Division::default(), turn: None };
            before
                .iter()
                .try_for_each(|id| if ir.is_long_loop(*id) { divider.relay(*id) } else { divider.sort(*id) })?;
            let (mut division, known) = (divider.division, carried.len());
            carried.extend(division.bound.iter().flat_map(|id| changed(ir, *id)));
            if carried.len() == known {
                division.bound.extend(after);
                return division.suits(ir, &statements).then_some(division);
            }
        }
    }

    fn suits(&self, ir: &Kernel, statements: &[ExprId]) -> bool {
        let fits = |relayed: &Relayed| {
            (1..=MAX_TERM_BYTES).contains(&relayed.distinct().map(|term| ir.type_of(term).bytes()).sum())
        };
        // Takers are too few for any other long work.
        let is_brief = |id: &ExprId| ir.is_long_loop(*id) || ir.weight_of(*id).is_some();
        self.loops.iter().all(fits) && statements.iter().all(is_brief)
    }
}

/// The variables that it declares or assigns to.
fn changed(ir: &Kernel, root: ExprId) -> impl Iterator<Item = VariableId> {
    ir.declared(root).into_iter().chain(ir.assigned(root))
}

/// The relayed loop that a statement is in.
struct Turn {
    label: Label,
    counter: VariableId,
    /// The variables that only makers have.
    locals: HashSet<VariableId>,
    relayed: Relayed,
}

struct Divider<'a> {
    ir: &'a Kernel,
    proved: &'a HashSet<ExprId>,
    /// The variables that only the taker has.
    carried: &'a HashSet<VariableId>,
    division: Division,
    turn: Option<Turn>,
}

impl Divider<'_> {
    /// Whether makers can run it.
    fn is_free(&self, root: ExprId) -> bool {
        !self.ir.contains(root, &|kind| match kind {
            ExprKind::Read(Place::Variable(variable))
            | ExprKind::Assign { place: Place::Variable(variable), .. }
            | ExprKind::Let(variable, _) => self.carried.contains(variable),
            ExprKind::Read(Place::Element(element)) => {
                let array = &self.ir[element.array];
                array.written || matches!(array.storage, Storage::Private { .. })
            }
            other => matches!(other, ExprKind::Assign { .. } | ExprKind::Atomic(..) | ExprKind::Declare(_)),
        })
    }

    /// Whether it may end the turn, or outside any the iteration.
    fn jumps(&self, root: ExprId) -> bool {
        let own = self.turn.as_ref().map_or(Label::PARALLEL, |turn| turn.label);
        self.ir
            .contains(root, &|kind| matches!(kind, ExprKind::Break(label) | ExprKind::Continue(label) if *label <= own))
    }

    fn relay(&mut self, at: ExprId) -> Option<()> {
        let ir = self.ir;
        let ExprKind::For { label, variable: counter, body, .. } = ir[at].kind else { unreachable!("it is a loop") };
        let has_free_range = ir[at].kind.children().into_iter().all(|part| part == body || self.is_free(part));
        // The turns after a fault do not happen, so their elements may have no memory.
        if !has_free_range || ir[counter].assigned || checks::can_fault(ir, self.proved, body) {
            return None;
        }
        self.turn =
            Some(Turn { label, counter, locals: HashSet::new(), relayed: Relayed { at, ..Relayed::default() } });
        self.sort(body)?;
        self.division.loops.extend(self.turn.take().map(|turn| turn.relayed));
        Some(())
    }

    fn sort(&mut self, id: ExprId) -> Option<()> {
        let (ir, is_free, jumps) = (self.ir, self.is_free(id), self.jumps(id));
        match (&ir[id].kind, &self.turn) {
            (_, None) if is_free => {}
            (ExprKind::Block { statements, value: None }, _) => statements.iter().try_for_each(|id| self.sort(*id))?,
            (ExprKind::Continue(label), Some(turn)) if *label == turn.label => {}
            (ExprKind::Let(variable, Some(value)), _)
                if is_free && !ir[*variable].assigned && self.is_steady(*value) => {}
            _ if is_free && !jumps => {
                self.division.made.insert(id);
                self.turn.as_mut()?.locals.extend(changed(ir, id));
            }
            (ExprKind::If { condition, then, otherwise }, _)
                if self.is_free(*condition) && !self.has_statements(*condition) =>
            {
                self.hand_over(*condition, true);
                [then].into_iter().chain(otherwise).try_for_each(|branch| self.sort(*branch))?;
            }
            // Makers would go on where the taker has stopped, and what they read there may not be in bounds.
            _ if jumps || checks::can_fault(ir, self.proved, id) => return None,
            _ => {
                self.division.bound.insert(id);
                self.hand_over(id, true);
            }
        }
        Some(())
    }

    fn has_statements(&self, root: ExprId) -> bool {
        self.ir.contains(root, &|kind| matches!(kind, ExprKind::Block { .. }))
    }

    /// Whether it is the same in every turn, and reads no array.
    fn is_steady(&self, root: ExprId) -> bool {
        let varies = |turn: &Turn, variable| variable == turn.counter || turn.locals.contains(&variable);
        let is_kept = |variable| {
            !self.carried.contains(&variable) && !self.turn.as_ref().is_some_and(|turn| varies(turn, variable))
        };
        self.ir.depends_only_on(root, is_kept)
    }

    /// Finds the terms in code that the taker runs. It `is_certain` to be evaluated if its statement is reached.
    fn hand_over(&mut self, id: ExprId, is_certain: bool) {
        let (ir, kind) = (self.ir, &self.ir[id].kind);
        let is_value = ir[id].ty.is_some() && self.is_free(id) && !self.has_statements(id);
        let has_moving_element =
            ir.accessed(id).is_some_and(|(element, _)| !element.address().all(|part| self.is_steady(part)));
        let is_steady = is_value && self.is_steady(id);
        let Some(Turn { locals, relayed, .. }) = self.turn.as_mut().filter(|_| !is_steady) else { return };
        let variable =
            |id: ExprId| if let ExprKind::Read(Place::Variable(own)) = ir[id].kind { Some(own) } else { None };
        if is_value && variable(id).map_or(is_certain, |own| locals.contains(&own)) {
            let is_same =
                |other: &ExprId| variable(id).is_some_and(|own| !ir[own].assigned) && variable(*other) == variable(id);
            let first = relayed.distinct().find(is_same).unwrap_or(id);
            return relayed.terms.push((id, first));
        }
        relayed.taking += match kind {
            ExprKind::Apply(operation, _) => operation.weight(),
            ExprKind::For { .. } | ExprKind::While { .. } | ExprKind::Atomic(..) => HEAVY,
            _ if has_moving_element => HEAVY,
            _ => matches!(kind, ExprKind::If { .. }).into(),
        };
        let certain = match kind {
            ExprKind::If { .. } | ExprKind::And(..) | ExprKind::Or(..) => 1,
            ExprKind::For { .. } | ExprKind::While { .. } | ExprKind::Scope { .. } => 0,
            _ => usize::MAX,
        };
        for (at, child) in kind.children().into_iter().enumerate() {
            self.hand_over(child, is_certain && at < certain);
        }
    }
}
