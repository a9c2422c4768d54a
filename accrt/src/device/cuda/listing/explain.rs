//! `cargo accrt explain`

use super::{Outcome, kernels};
use accrt_kernels::cuda::{Source, Variant};
use accrt_kernels::{TracedKernel, report};
use std::collections::BTreeSet;
use std::io::{self, Write};

/// Of the loops whose place, or whose function's name, ends with `wanted`.
pub(super) fn print(wanted: &str) -> Outcome {
    let is_wanted = |TracedKernel { ir, .. }: &TracedKernel| {
        [&ir.location.to_string(), ir.location.file, &ir.function].iter().any(|name| name.ends_with(wanted))
    };
    let explain = |kernel: TracedKernel| {
        let (ir, source) = (&kernel.ir, Source::emit(&kernel, Variant::Proved));
        let independence = match kernel.accesses.are_always_independent(ir) {
            true => "independent whatever the sizes",
            false => "checked for independence at each launch",
        };
        let own = report::of_independence(ir, independence)
            .into_iter()
            .chain([report::of_checks(&kernel, true), source.describe()]);
        let lines =
            [report::of_kernel(ir), own.collect(), report::of_obstacles(ir, !source.faults.is_empty())].concat();
        let report = String::from_iter(lines.iter().map(|line| format!("// {}: {line}\n", ir.location)));
        (ir.location.file, ir.location.line, format!("{report}\n{}\n", source.text))
    };
    let texts = BTreeSet::from_iter(kernels().filter(is_wanted).map(explain));
    Ok(texts.iter().try_for_each(|(.., text)| io::stdout().write_all(text.as_bytes()))?)
}
