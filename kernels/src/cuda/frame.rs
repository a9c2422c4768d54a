//! Writes the `__global__` function around an iteration: its parameters, its share of the loop, its reductions.

use super::faults::Faults;
use super::partial::{Partial, SLOTS_PER_COPY};
use super::plan::{Plan, Schedule};
use super::relaying::Crew;
use super::tailoring::Fixed;
use super::text::{self, Lines, Names};
use super::{ALIGNMENT, MAX_REDUCTIONS, parameters};
use crate::footprint::Crossing;
use crate::ir::{Array, ArrayId, ExprKind, Kernel, Storage, Stride};
use crate::tally::Tally;
use std::collections::HashSet;

pub(super) struct Frame<'a> {
    pub ir: &'a Kernel,
    pub plan: &'a Plan,
    pub names: &'a Names,
    /// Present if the kernel is tailored.
    pub fixed: Option<&'a Fixed<'a>>,
}

impl Frame<'_> {
    pub fn around(&self, body: Lines, faults: &mut Faults) -> String {
        let is_alone = self.ir.reductions.is_empty() && self.plan.tallies.is_empty();
        let (driver, schedule) = (if is_alone { "for_each" } else { "reduce_each" }, self.schedule());
        let guard = match self.plan {
            Plan { is_guarded: true, .. } => "Hopeful",
            Plan { tallies, .. } if !tallies.is_empty() && self.ir.loops.len() == 1 => "Roomy",
            _ => "Exact",
        };
        let mut statements =
            self.lines(self.fixed.into_iter().flat_map(|fixed| fixed.assignments(self.ir, self.names)));
        statements.extend(self.lines(["acc::begin();", "acc::Fault fault;"]));
        statements.extend(self.lines(constants(self.ir, self.names)));
        statements.extend(self.lines(self.openings()));
        statements.extend(self.lines([format!(
            "acc::{driver}<acc::{guard}>({schedule}, space, fault, mailbox, [&](auto run) ACC_INLINE {{"
        )]));
        statements.indented(self.run(body));
        statements.extend(self.lines(["});"]));
        statements.extend(self.closings(faults));

        let (entry, resident) = (&self.names.entry, self.fixed.and_then(|fixed| fixed.cut.resident));
        let threads =
            format!("{}{}", self.plan.max_threads, resident.map_or(String::new(), |least| format!(", {least}")));
        let mut function = self.lines([format!("extern \"C\" __global__ void __launch_bounds__({threads}) {entry}(")]);
        function.indented(self.lines(self.parameters().join(",\n").lines()));
        function.extend(self.lines([") {"]));
        function.indented(statements);
        function.extend(self.lines(["}"]));
        format!(
            "{}#include \"accrt.cuh\"\n\n{}",
            self.fixed.map_or(String::new(), Fixed::definitions),
            function.render()
        )
    }

    fn schedule(&self) -> String {
        match self.plan.schedule {
            Schedule::Tiled { width, rounds } => format!("acc::Tiled<{width}, {rounds}>()"),
            Schedule::Crossed(Crossing { across, along, is_turned }) => {
                format!("acc::Crossed<{across}, {along}, {is_turned}>()")
            }
            Schedule::Flat { rounds } => format!("acc::Flat<{rounds}>()"),
            Schedule::Dealt { lanes } => format!("acc::Dealt<{lanes}>()"),
            Schedule::Split(_) => "&group".to_string(),
            Schedule::Relayed(_) => "&relay".to_string(),
            Schedule::Staged => {
                let stages = self.plan.stages.iter().map(|stage| format!(", {}stage", self.names.array(stage.array)));
                format!("acc::staged({}{})", self.origin(), String::from_iter(stages))
            }
            Schedule::InOrder => "acc::InOrder()".to_string(),
        }
    }

    /// Of the outermost loop.
    fn origin(&self) -> String {
        format!("{}origin", self.names.variable(self.ir.loops[0].variable))
    }

    /// A run is a few neighbouring iterations, which one thread does together.
    fn run(&self, body: Lines) -> Lines {
        let mut iteration = self.lines(self.loop_variables());
        iteration.extend(body);
        iteration.extend(self.lines(["return true;"]));
        let origin = self.origin();
        let (mut loads, mut stores, mut captures) = (Vec::new(), Vec::new(), String::new());
        for stream in &self.plan.streams {
            let (name, function) = (self.names.array(stream.array), if stream.loads { "load" } else { "blank" });
            loads.push(format!("auto {name}run = run.{function}({name}, {origin});"));
            stores.extend(self.ir[stream.array].written.then(|| format!("run.store({name}, {origin}, {name}run);")));
            captures += &format!(", {name}run");
        }
        let work = if self.plan.schedule.width() == 1 {
            iteration
        } else {
            let mut lines = self.lines(["if (!run.each([&](u32 lane) ACC_INLINE {"]);
            lines.indented(iteration);
            lines.extend(self.lines(["})) return false;"]));
            lines.extend(self.lines(stores));
            lines.extend(self.lines(["return true;"]));
            lines
        };
        let mut lines = self.lines(loads);
        lines.extend(self.lines([format!("return [&, run{captures}](auto&& guard) mutable ACC_INLINE {{")]));
        lines.indented(work);
        lines.extend(self.lines(["};"]));
        lines
    }

    fn lines(&self, texts: impl IntoIterator<Item = impl Into<String>>) -> Lines {
        Lines::at(self.ir.location, texts)
    }

    /// In the order in which [`super::Parameters`] lays them out.
    fn parameters(&self) -> Vec<String> {
        let (ir, names) = (self.ir, self.names);
        let mut list = vec![format!("acc::Space<{}> space", ir.loops.len())];
        list.push("const acc::Mailbox mailbox".to_string());
        for parallel in &ir.loops {
            let (ty, name) = (ir[parallel.variable].ty, names.variable(parallel.variable));
            list.push(format!("{ty} {name}origin, {ty} {name}step"));
        }
        list.extend(
            parameters::variables(ir).map(|variable| format!("{} {}", ir[variable].ty, names.variable(variable))),
        );
        let contended = self.contended_arrays();
        for (array, _) in parameters::pointers(ir) {
            let constness = if ir[array].written { "" } else { "const " };
            let restriction = if contended.contains(&array) { "" } else { " __restrict__" };
            let ty = text::element_type(&ir[array]);
            list.push(format!("{constness}{ty}*{restriction} {}", names.array(array)));
        }
        list
    }

    /// Those in which a thread must see what another wrote. `__restrict__` lets accesses cross even a barrier.
    fn contended_arrays(&self) -> HashSet<ArrayId> {
        let atomic = self.ir.exprs.iter().filter_map(|expr| match &expr.kind {
            ExprKind::Atomic(element, _) => Some(element.array),
            _ => None,
        });
        let in_groups = self.ir.shared_arrays().filter(|array| self.plan.has_groups() && self.ir[*array].written);
        atomic.chain(in_groups).collect()
    }

    fn loop_variables(&self) -> impl Iterator<Item = String> {
        let lane = if self.plan.schedule.width() > 1 { " + lane" } else { "" };
        let variables = self.ir.loops.iter().enumerate().map(move |(depth, parallel)| {
            let (ty, name) = (self.ir[parallel.variable].ty, self.names.variable(parallel.variable));
            let position = format!("run.along[{depth}]{lane}");
            let value = match parallel.stride {
                Stride::Up => format!("acc::add({name}origin, {ty}({position}))"),
                Stride::Down => format!("acc::sub({name}origin, {ty}({position}))"),
                Stride::Any => format!("acc::add({name}origin, acc::mul({name}step, {ty}({position})))"),
            };
            format!("{ty} {name} = {value};")
        });
        let is_ranked = self.partials().any(|partial| partial.rank().is_some());
        variables.chain(is_ranked.then(|| format!("const u64 rank = space.order(run.along){lane} + 1;")))
    }

    fn partials(&self) -> impl Iterator<Item = Partial<'_>> {
        self.ir.reductions.iter().map(|reduction| Partial::of_kernel(self.ir, self.names, reduction))
    }

    fn target(&self, partial: &Partial) -> Option<String> {
        let (array, index) = partial.reduction.target?;
        Some(format!("{}[{}]", self.names.array(array), self.names.variable(index)))
    }

    /// What a thread sets up before its first iteration.
    fn openings(&self) -> Vec<String> {
        let records =
            parameters::pointers(self.ir).filter(|(array, _)| self.plan.is_aligned && self.ir[*array].scalar.is_none());
        let align = |(array, _)| format!("{0} = acc::aligned<{ALIGNMENT}>({0});", self.names.array(array));
        let mut lines: Vec<_> = records.map(align).collect();
        lines.extend(match self.plan.schedule {
            Schedule::Dealt { lanes } if self.plan.has_groups() => {
                Some(format!("const acc::Group<{lanes}, {}> group;", self.plan.is_folded))
            }
            Schedule::Split(split) => Some(format!("acc::Part<{}> group(space, mailbox);", split.lanes)),
            Schedule::Relayed(Crew { iterations, makers, goes_down_columns }) => {
                Some(format!("acc::Relay<{iterations}, {makers}, {goes_down_columns}> relay;"))
            }
            _ => None,
        });
        for stage in &self.plan.stages {
            lines.extend(stage.declarations(self.names.array(stage.array), self.plan.max_threads));
        }
        for partial in self.partials() {
            lines.extend(partial.rank().map(|rank| format!("u64 {rank} = 0;")));
            let seed = self.target(&partial).filter(|_| partial.reduction.operator.is_idempotent());
            lines.extend(seed.map(|seed| format!("{} = {seed};", self.names.variable(partial.reduction.variable))));
        }
        lines
            .extend(self.plan.tallies.first().map(|_| "acc::Room room{space.shared_bytes, space.copies};".to_string()));
        let mut slots = (MAX_REDUCTIONS..).step_by(SLOTS_PER_COPY);
        for &Tally { array, len, ty, operator, is_ordered } in &self.plan.tallies {
            let (name, len) = (self.names.array(array), self.names.variable(len));
            let arguments = format!("{name}, {len}, {}, room", text::constant(ty, operator.identity(ty)));
            match is_ordered.then(|| slots.next()).flatten() {
                Some(slot) => lines.extend([
                    format!("{ty} {name}own[acc::SHORT];"),
                    format!(
                        "const acc::OrderedTally<acc::{operator:?}, {ty}> {name}tally({arguments}, {name}own, {slot});"
                    ),
                ]),
                None => lines.push(format!("const acc::Tally<acc::{operator:?}, {ty}> {name}tally({arguments});")),
            }
        }
        lines
    }

    /// Combines the threads' results: each block passes on its own, and one of them finishes.
    fn closings(&self, faults: &mut Faults) -> Lines {
        let (is_shared, in_body) = (self.plan.schedule != Schedule::InOrder, faults.sites.len());
        let tallies = || self.plan.tallies.iter().map(|tally| (self.names.array(tally.array), tally.is_ordered));
        let mut lines = self.lines(tallies().map(|(name, _)| format!("{name}tally.leave(mailbox);")));
        let ordered = tallies().filter(|(_, is_ordered)| *is_ordered);
        lines.extend(
            self.only_if(
                "acc::is_last_block(mailbox)",
                ordered.map(|(name, _)| format!("{name}tally.finish(mailbox);")),
            ),
        );

        let gives_results = self.ir.reductions.iter().any(|reduction| reduction.target.is_none());
        let (mut finishing, mut slot) = (Vec::new(), 0);
        for partial in self.partials() {
            let (name, combine) = (partial.name(), partial.combiner());
            lines.extend(self.lines(partial.leave_to_leader().filter(|_| self.plan.has_groups())));
            lines.extend(self.lines(partial.gather(self.ir.location, faults)));
            if is_shared {
                let call = format!("<{}>(mailbox, {slot}, {name}, {combine});", self.plan.max_threads);
                lines.extend(self.lines([format!("acc::post_partial{call}")]));
                finishing.push(format!("acc::collect_partials{call}"));
            }
            let mut target = self.target(&partial);
            for (_, member) in partial.members() {
                let merge = target.take().map(|target| match partial.reduction.operator.is_idempotent() {
                    true => format!("{target} = {member}"),
                    false => format!("{target} = {combine}({target}, {member})"),
                });
                let delivery = gives_results.then(|| format!("acc::deliver(mailbox, {slot}, {member})"));
                finishing
                    .extend(merge.into_iter().chain(delivery).map(|step| format!("if (threadIdx.x == 0) {step};")));
                slot += 1;
            }
        }
        lines.extend(self.only_if("acc::is_collector()", finishing));
        lines.extend(self.lines((faults.sites.len() > in_body).then_some("fault.report(mailbox);")));
        lines
    }

    fn only_if(&self, condition: &str, statements: impl IntoIterator<Item = String>) -> Lines {
        let statements = self.lines(statements);
        if statements.is_empty() {
            return statements;
        }
        let mut lines = self.lines([format!("if ({condition}) {{")]);
        lines.indented(statements);
        lines.extend(self.lines(["}"]));
        lines
    }
}

/// The definitions of its constant arrays.
pub(super) fn constants(ir: &Kernel, names: &Names) -> impl Iterator<Item = String> {
    let define = |(at, array): (usize, &Array)| {
        let Storage::Constant(bytes) = &array.storage else { return None };
        let (ty, name) = (text::element_type(array), names.array(ArrayId(at)));
        Some([
            format!("alignas({ALIGNMENT}) static const u64 {name}words[] = {{{}}};", text::words(bytes)),
            format!("const auto* {name} = reinterpret_cast<const {ty}*>({name}words);"),
        ])
    };
    ir.arrays.iter().enumerate().filter_map(define).flatten()
}
