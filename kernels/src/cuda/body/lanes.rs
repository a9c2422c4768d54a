//! Writes an inner loop that a group's lanes share. They enter it with the same values, and leave it so.

use super::Emitter;
use super::control::Counted;
use crate::cuda::guarding;
use crate::cuda::partial::Partial;
use crate::cuda::plan::Schedule;
use crate::ir::{ExprId, ExprKind, Lanes, Place, VariableId};
use crate::reduction::Reduction;

const MAX_UNROLLED_WEIGHT: u64 = 64;

impl<'a> Emitter<'a> {
    pub(super) fn spread_for(&mut self, counted: Counted, lanes: &'a Lanes) {
        let Counted { at, body, .. } = counted;
        let (ir, names) = (self.ir, self.names);
        let partials: Vec<_> = (self.reductions_in(lanes, body).into_iter())
            .map(|reduction| Partial { ir, names, reduction, prefix: self.temporary() })
            .collect();
        let meeting = ir.writes_shared(body).then_some("group.meet();");

        let (steps, turn) = (self.steps(counted), self.temporary());
        let outer_rankings = self.rankings.clone();
        for partial in &partials {
            self.each_line(at, partial.leave_to_leader());
            if let Some(rank) = partial.rank() {
                self.line(at, format!("u64 {rank} = 0;"));
                self.rankings.insert(partial.reduction.variable, format!("{rank} = {turn} + 1;"));
            }
        }
        self.each_line(at, meeting);
        self.in_unison = false;
        match guarding::suits(ir, body, &self.plan.proved) {
            true => self.guarded_turns(counted, &steps, &turn, &partials),
            false => self.own_turns(counted, &steps, &turn),
        }
        self.in_unison = true;
        self.each_line(at, meeting);
        self.rankings = outer_rankings;
        partials.iter().for_each(|partial| self.combine_lanes(at, partial));
        if let Schedule::Split(_) = self.plan.schedule {
            let shares = partials.iter().map(|own| format!(", acc::Share({}, {})", own.name(), own.combiner()));
            self.line(at, format!("if (!group.rejoin(fault{})) return fault.site == 0;", String::from_iter(shares)));
        }
        partials.iter().for_each(|partial| self.take_result(at, partial));
    }

    /// The loop's own, and those of the kernel that it updates.
    fn reductions_in(&self, lanes: &'a Lanes, body: ExprId) -> Vec<&'a Reduction<VariableId>> {
        let is_updated = |outer: &&Reduction<VariableId>| {
            let assigns = |kind: &ExprKind| match kind {
                ExprKind::Assign { place: Place::Variable(variable), .. } => *variable == outer.variable,
                _ => false,
            };
            lanes.reductions.iter().all(|own| own.variable != outer.variable) && self.ir.contains(body, &assigns)
        };
        lanes.reductions.iter().chain(self.ir.reductions.iter().filter(is_updated)).collect()
    }

    /// A fault ends only this lane's turns, so that it can meet the others.
    fn own_turns(&mut self, Counted { at, label, variable, body, .. }: Counted, steps: &str, turn: &str) {
        let (ty, name) = (self.ir[variable].ty, self.names.variable(variable));
        let faults_before = self.faults.sites.len();
        self.line(at, format!("u64 {turn} = group.first_turn();"));
        let (lines, ()) = self.aside(|emitter| {
            let declare = |emitter: &mut Self| emitter.line(at, format!("{ty} {name} = {steps}.at({turn});"));
            let statements = emitter.loop_turn(at, label, declare, body);
            let is_light = emitter.ir.weight_of(body).is_some_and(|weight| weight <= MAX_UNROLLED_WEIGHT);
            let header = match emitter.plan.has_long_shares() && is_light && !statements.has_other_exit {
                true => {
                    let start = format!("u64 {turn}left = {steps}.share({turn}, group.stride())");
                    format!("ACC_SWEEPING for ({start}; {turn}left > 0; {turn}left--, {turn} += group.stride())")
                }
                false => format!("for (; {steps}.has({turn}); {turn} += group.stride())"),
            };
            emitter.repeat(at, &header, statements);
        });
        if self.faults.sites.len() == faults_before {
            return self.lines.extend(lines);
        }
        self.line(at, format!("if (!group.attempt(fault, {turn}, [&]() ACC_INLINE {{"));
        self.lines.indented(lines);
        self.indented(|emitter| emitter.line(at, "return true;"));
        self.line(at, "})) return false;");
    }

    fn guarded_turns(
        &mut self,
        Counted { at, variable, body, .. }: Counted,
        steps: &str,
        turn: &str,
        partials: &[Partial],
    ) {
        let (ty, name) = (self.ir[variable].ty, self.names.variable(variable));
        let folds = Vec::from_iter(partials.iter().filter(|_| self.plan.is_folded).filter_map(Partial::folds));
        self.each_line(at, folds.iter().map(|[declare, ..]| declare.clone()));
        // A short loop would spend more on testing its ends.
        let checks = if self.plan.is_folded { Vec::new() } else { guarding::counter_checks(self.ir, variable, body) };
        let tests = checks.iter().map(|(_, limit)| format!(" && {steps}.stays_below({})", self.names.variable(*limit)));
        let is_inside = format!("true{}", String::from_iter(tests));
        self.hoisted = checks.into_iter().map(|(check, _)| check).collect();
        self.line(
            at,
            format!(
                "if (!group.hope(fault, {steps}, {is_inside}, [&](u64 {turn}, auto&& guard, u32 fold) ACC_INLINE {{"
            ),
        );
        self.is_guarded = true;
        self.indented(|emitter| {
            emitter.line(at, format!("{ty} {name} = {steps}.at({turn});"));
            emitter.each_line(at, folds.iter().map(|[_, choose, _]| choose.clone()));
            emitter.statement(body);
            emitter.line(at, "return true;");
        });
        (self.is_guarded, self.hoisted) = (false, Vec::new());
        self.line(at, "})) return false;");
        self.each_line(at, folds.into_iter().map(|[.., total]| total));
    }

    fn combine_lanes(&mut self, at: ExprId, partial: &Partial) {
        let (name, faults_before) = (partial.name(), self.faults.sites.len());
        let declarations = partial.gather(self.ir[at].location, self.faults);
        self.each_line(at, declarations);
        self.line(at, format!("group.combine({name}, {});", partial.combiner()));
        if self.faults.sites.len() > faults_before {
            self.line(at, "if (group.any(fault.site != 0)) return false;");
        }
    }

    fn take_result(&mut self, at: ExprId, partial: &Partial) {
        let name = partial.name();
        self.each_line(at, partial.members().map(|(variable, member)| format!("{variable} = {member};")));
        let ranking = self.rankings.get(&partial.reduction.variable).filter(|_| partial.rank().is_some());
        self.each_line(at, ranking.map(|ranking| format!("if ({name}.rank != 0) {ranking}")));
    }
}
