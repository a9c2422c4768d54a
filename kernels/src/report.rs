//! Says in the user's terms what has become of a loop. Each line is a clause with the loop as its subject.

use crate::conflict::line;
use crate::footprint::{Footprints, LaunchValues, Walk, walks};
use crate::ir::{ArrayId, ExprKind, Kernel, Location, Storage};
use crate::{TracedKernel, blocking, fusion};
use std::collections::{BTreeMap, BTreeSet, HashSet};

const SECTOR_BYTES: u128 = crate::hardware::SECTOR_BYTES as u128;

fn listed(items: impl IntoIterator<Item = String>) -> Option<String> {
    let mut items = Vec::from_iter(items);
    let last = items.pop()?;
    Some(if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) })
}

fn arrays(ir: &Kernel, ids: impl Iterator<Item = ArrayId>) -> Option<String> {
    listed(BTreeSet::from_iter(ids).into_iter().map(|array| format!("`{}`", ir[array].name)))
}

/// As `a.rs:3, 7 and b.rs:2`, each once.
pub fn places(locations: impl IntoIterator<Item = Location>) -> Option<String> {
    let mut files = BTreeMap::<_, BTreeSet<_>>::new();
    locations.into_iter().for_each(|Location { file, line, .. }| _ = files.entry(file).or_default().insert(line));
    let of_file = |(file, lines): (_, BTreeSet<u32>)| {
        format!("{file}:{}", Vec::from_iter(lines.iter().map(u32::to_string)).join(", "))
    };
    listed(files.into_iter().map(of_file))
}

fn counter(ir: &Kernel, depth: usize) -> String {
    match ir[ir.loops[depth].variable].name.as_str() {
        name if name.is_empty() || name.starts_with("__accrt") => "its items".to_string(),
        name => format!("`{name}`"),
    }
}

fn is_serial(ir: &Kernel) -> bool {
    ir.loops.iter().all(|parallel| parallel.literal_count == Some(1))
}

/// `claim`, for as much as was checked.
pub fn of_independence(ir: &Kernel, claim: &str) -> Option<String> {
    let has_written = |trusted| ir.shared_arrays().any(|array| ir[array].written && ir[array].trusted == trusted);
    match (has_written(true), has_written(false)) {
        _ if is_serial(ir) => None,
        (true, is_partly_checked) => is_partly_checked.then(|| format!("is otherwise {claim}")),
        (false, _) => Some(format!("is {claim}")),
    }
}

/// What holds for every launch.
pub fn of_kernel(ir: &Kernel) -> Vec<String> {
    let counters = listed((0..ir.loops.len()).map(|depth| counter(ir, depth))).unwrap_or_default();
    let manner = match is_serial(ir) {
        true => "runs as one iteration".to_string(),
        false if ir.options.auto => format!("is parallel over {counters} if it can be"),
        false => format!("is parallel over {counters}"),
    };
    let mut lines = vec![format!("{manner}, in `{}`", ir.function)];
    let variables = ir.reductions.iter().map(|reduction| (&ir[reduction.variable].name, reduction.operator));
    let whole_arrays = ir.arrays.iter().filter_map(|array| Some((&array.name, array.reduction?)));
    lines.extend(variables.chain(whole_arrays).map(|(name, by)| format!("reduces `{name}` by `{}`", by.symbol())));
    let trusted = arrays(ir, ir.shared_arrays().filter(|array| ir[*array].trusted));
    lines.extend(trusted.map(|names| format!("is not checked for independence in {names}")));
    lines
}

/// The bounds checks that a kernel keeps, where the launch has or has not passed those that can be made beforehand.
pub fn of_checks(TracedKernel { ir, accesses, .. }: &TracedKernel, in_bounds: bool) -> String {
    let proved: HashSet<_> = accesses.provable_checks().filter(|_| in_bounds).collect();
    let all = ir.descendants(ir.body);
    let in_log = all.iter().filter_map(|id| ir.accessed(*id)).filter(|(element, _)| Some(element.array) == ir.log());
    let own: HashSet<_> = in_log.map(|(element, _)| element.index).collect();
    let kept = all.iter().filter(|id| matches!(ir[**id].kind, ExprKind::Below { .. }));
    match places(kept.filter(|id| !proved.contains(id) && !own.contains(id)).map(|id| ir[*id].location)) {
        Some(places) => format!("checks bounds as it runs, at {places}"),
        None => "has all its subscripts proved in range".to_string(),
    }
}

/// What keeps a GPU from joining it with other launches, whatever they are.
pub fn of_obstacles(ir: &Kernel, can_fault: bool) -> Vec<String> {
    let fault = match ir.overflow_checks {
        true => "it can panic; with `debug_assertions` most integer arithmetic can, so build with `--release`",
        false => "it can panic",
    };
    match [fusion::obstacle(ir), blocking::obstacle(ir)].map(|obstacle| obstacle.or(can_fault.then_some(fault))) {
        [Some(cause), other] if other == Some(cause) => vec![format!("is neither fused nor blocked, because {cause}")],
        causes => ["fused", "blocked"]
            .into_iter()
            .zip(causes)
            .filter_map(|(pass, cause)| Some(format!("is not {pass}, because {}", cause?)))
            .collect(),
    }
}

pub fn of_launch(kernel: &TracedKernel, footprints: &Footprints, values: &LaunchValues, in_order: bool) -> Vec<String> {
    let independence = match arrays(&kernel.ir, footprints.doubts.iter().map(|doubt| doubt.array)) {
        _ if in_order => Some("runs in order, because its iterations are not independent".to_string()),
        Some(names) => {
            of_independence(&kernel.ir, &format!("proved independent by a dry run on the host, which {names} needed"))
        }
        None => of_independence(&kernel.ir, "proved independent by algebra"),
    };
    independence.into_iter().chain([of_checks(kernel, footprints.in_bounds)]).chain(strides(kernel, values)).collect()
}

/// Advice for each array that the innermost parallel loop leaps through.
fn strides(kernel: &TracedKernel, values: &LaunchValues) -> Vec<String> {
    let (ir, walks, innermost) = (&kernel.ir, walks(kernel, values), values.loops.len() - 1);
    let advise = |array: ArrayId| {
        let own = || walks.iter().filter(|walk| walk.array == array);
        // An iteration that uses several neighbours leaves no gaps between them.
        let least = (own().count() as u128).max((SECTOR_BYTES - 1) / ir[array].element_bytes.max(1) as u128);
        // In an array of records, paths count bytes.
        let unit = if ir[array].scalar.is_some() { 1 } else { ir[array].element_bytes.max(1) };
        let (Walk { expr, .. }, stride) = own().find_map(|walk| {
            let axis = &walk.path.as_ref()?.axes[innermost];
            let stride = axis.slope.unsigned_abs() / unit as u128;
            (axis.last > 0 && stride > least).then_some((walk, stride))
        })?;
        Some(format!(
            "uses `{}` {} with a stride of {stride} elements in {}, its innermost loop\n\
             help: put the loop that runs along memory innermost, or change the array's layout",
            ir[array].name,
            line(ir, *expr),
            counter(ir, innermost),
        ))
    };
    let is_table =
        |array| ir.arrays.iter().any(|rows| matches!(rows.storage, Storage::Rows { table, .. } if table == array));
    ir.shared_arrays().filter(|array| !is_table(*array)).filter_map(advise).collect()
}
