//! Spells a reduction's partial result, and how two of them combine, for blocks and for groups alike.

use super::faults::Faults;
use super::splitting;
use super::text::{self, Names};
use super::tiling::{MAX_COPYING_BLOCKS, MAX_REDUCING_BLOCKS};
use crate::ir::{Kernel, Location, VariableId};
use crate::message::Message;
use crate::reduction::{Reduction, ReductionOperator, Tie};
use crate::tally::SHORT;

/// The room for the blocks' values of one variable and a rank. Mirrors `acc::SLOT_BYTES`.
pub(super) const SLOT_BYTES: usize = 64 * MAX_REDUCING_BLOCKS as usize;

/// The most ordered tallies of which each thread has a copy.
pub(super) const MAX_COPIED: usize = 8;
/// The room for the blocks' results for one of them: a short array of `f64` from each block.
pub(super) const SLOTS_PER_COPY: usize = (SHORT * MAX_COPYING_BLOCKS) as usize * size_of::<f64>() / SLOT_BYTES;

// A split loop's parts use that room too.
const _: () =
    assert!(splitting::MAX_THREADS as usize * splitting::PART_BYTES <= MAX_COPIED * SLOTS_PER_COPY * SLOT_BYTES);

/// Whether it matters which iteration won. Its rank is then its number counted from one, or zero if none has.
pub(super) fn is_ranked(reduction: &Reduction<VariableId>) -> bool {
    !reduction.companions.is_empty()
}

pub(super) struct Partial<'a> {
    pub ir: &'a Kernel,
    pub names: &'a Names,
    pub reduction: &'a Reduction<VariableId>,
    /// Starts the names that this declares.
    pub prefix: String,
}

impl<'a> Partial<'a> {
    pub fn of_kernel(ir: &'a Kernel, names: &'a Names, reduction: &'a Reduction<VariableId>) -> Self {
        Partial { ir, names, reduction, prefix: names.variable(reduction.variable).to_string() }
    }

    /// The variable that holds the winner's rank, if there is one.
    pub fn rank(&self) -> Option<String> {
        is_ranked(self.reduction).then(|| format!("{}rank", self.prefix))
    }

    /// The variable that [`Self::gather`] declares.
    pub fn name(&self) -> String {
        format!("{}partial", self.prefix)
    }

    /// The function that [`Self::gather`] declares.
    pub fn combiner(&self) -> String {
        format!("{}combine", self.prefix)
    }

    /// The reduction's variable and its companions, each with its place in the partial result.
    pub fn members(&self) -> impl Iterator<Item = (&'a str, String)> {
        self.reduction.members().map(|variable| {
            let name = self.names.variable(*variable);
            (name, if is_ranked(self.reduction) { format!("{}.{name}", self.name()) } else { self.name() })
        })
    }

    /// All of a group's lanes hold the same value, which only one may count.
    pub fn leave_to_leader(&self) -> Option<String> {
        let Reduction { variable, operator, .. } = *self.reduction;
        let (name, ty) = (self.names.variable(variable), self.ir[variable].ty);
        let identity = text::constant(ty, operator.identity(ty));
        (!operator.is_idempotent()).then(|| format!("if (!group.leads_all()) {name} = {identity};"))
    }

    /// For a folded group, if the order matters: what declares a lane's parts, picks one for a turn, and totals them.
    pub fn folds(&self) -> Option<[String; 3]> {
        let Reduction { variable, operator, .. } = *self.reduction;
        let (name, ty, folds) = (self.names.variable(variable), self.ir[variable].ty, format!("{}folds", self.prefix));
        operator.is_order_sensitive(ty).then(|| {
            [
                format!("acc::Folds<{ty}> {folds}({name}, {});", text::constant(ty, operator.identity(ty))),
                format!("{ty}& {name} = {folds}.parts[fold];"),
                format!("{name} = {folds}.total(acc::{operator:?}());"),
            ]
        })
    }

    /// Declares the thread's partial result, and the function that combines two.
    pub fn gather(&self, location: Location, faults: &mut Faults) -> [String; 2] {
        let Reduction { variable, operator, tie, .. } = self.reduction;
        let (value, ty, name) = (self.names.variable(*variable), self.ir[*variable].ty, self.name());
        let (declaration, parameter, combination) = match self.rank() {
            Some(rank) => {
                let all = || self.reduction.members().map(|id| (self.ir[*id].ty, self.names.variable(*id)));
                let fields: String = all().map(|(ty, name)| format!(" {ty} {name};")).collect();
                let values: String = all().map(|(_, name)| format!(", {name}")).collect();
                let better = if *operator == ReductionOperator::Max { ">" } else { "<" };
                let sooner = if *tie == Some(Tie::Last) { ">" } else { "<" };
                let b_wins =
                    format!("b.{value} {better} a.{value} || (b.{value} == a.{value} && b.rank {sooner} a.rank)");
                let parameter = format!("{}Ranked", self.prefix);
                let declaration = format!("struct {parameter} {{ u64 rank;{fields} }} {name}{{{rank}{values}}};");
                (declaration, parameter, format!("return {b_wins} ? b : a;"))
            }
            None => {
                let operation = self.reduction.combiner();
                let checks = operation.failures(ty, self.ir.overflow_checks).map(|failure| {
                    let raise = faults.raise(location, Message::from_wording(failure.message), &[]);
                    format!("if (acc::{}(a, b)) {raise}; ", failure.test)
                });
                let combination = format!("{}return acc::{}(a, b);", checks.collect::<String>(), operation.name());
                (format!("{ty} {name} = {value};"), ty.to_string(), combination)
            }
        };
        [
            declaration,
            format!("const auto {} = [&]({parameter} a, {parameter} b) {{ {combination} }};", self.combiner()),
        ]
    }
}
