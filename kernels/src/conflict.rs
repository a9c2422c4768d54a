//! Why a launch may not run in parallel, in the user's terms.

use crate::footprint::{Doubt, LaunchValues};
use crate::ir::{ExprId, Kernel, Location, Private, VariableId};
use std::fmt;

#[derive(Clone, Debug)]
pub struct Conflict {
    /// What is wrong, without the mend.
    pub cause: String,
    /// Running the parallel loop in order would give what the plain loop does.
    pub order_mends: bool,
    help: String,
}

fn subject(kernel: &Kernel, vector_loop: Option<ExprId>) -> String {
    match vector_loop {
        Some(inner) => format!("the iterations of the inner loop at {}", kernel[inner].location),
        None => format!("the iterations of the parallel loop at {}", kernel.location),
    }
}

/// A routine may be in another file than the loop.
pub(crate) fn line(kernel: &Kernel, expr: ExprId) -> String {
    match kernel[expr].location {
        Location { file, line, .. } if file == kernel.location.file => format!("on line {line}"),
        elsewhere => format!("at {elsewhere}"),
    }
}

impl Conflict {
    fn about(kernel: &Kernel, doubt: Doubt, cause: String) -> Box<Conflict> {
        let (name, inner) = (&kernel[doubt.array].name, doubt.vector_loop.map_or("", |_| "mark the loop `seq`, or "));
        let help = format!(
            "{inner}give each iteration its own elements to write, in a second array if need be; or use `atomic`, \
             `reduction` or `private`; or vouch for the loop with `unsafe(independent({name}))`"
        );
        Box::new(Conflict { cause, order_mends: doubt.vector_loop.is_none(), help })
    }

    /// Names an iteration of the parallel loops by its variables.
    pub(crate) fn iteration(kernel: &Kernel, values: &LaunchValues, counters: impl Iterator<Item = u64>) -> String {
        let settings = kernel.loops.iter().zip(values.loops).zip(counters);
        let settings = settings.map(|((each, steps), at)| Self::setting(kernel, each.variable, steps.value(at)));
        settings.collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn setting(kernel: &Kernel, variable: VariableId, value: crate::Bits) -> String {
        Self::before_value(kernel, variable) + &kernel[variable].ty.format(value)
    }

    /// What introduces the value of a loop's variable.
    pub(crate) fn before_value(kernel: &Kernel, variable: VariableId) -> String {
        match kernel[variable].name.as_str() {
            "" => String::new(),
            // The expansion's counter, for a loop over an iterator.
            name if name.starts_with("__accrt") => "item ".to_string(),
            name => format!("{name} = "),
        }
    }

    /// The user has vouched for the array.
    pub(crate) fn despite_vouching(mut self: Box<Conflict>, array: &str) -> Box<Conflict> {
        self.help = format!("`unsafe(independent({array}))` does not hold; give each iteration its own elements");
        self
    }

    /// The first of `exprs` and of `iterations` is the write.
    pub(crate) fn collision(
        kernel: &Kernel,
        doubt: Doubt,
        exprs: [ExprId; 2],
        [writer, other]: [String; 2],
        certain: bool,
    ) -> Box<Conflict> {
        let (verdict, writes) =
            if certain { ("are not independent", "writes") } else { ("cannot be proved independent", "may write") };
        let (subject, array) = (subject(kernel, doubt.vector_loop), &kernel[doubt.array].name);
        let [write, access] = exprs.map(|expr| line(kernel, expr));
        let cause = format!(
            "{subject} {verdict}: iteration ({writer}) {writes} an element of `{array}` {write} that iteration \
             ({other}) uses {access}"
        );
        Conflict::about(kernel, doubt, cause)
    }

    /// Where `access` goes depends on `source`, which only the real run can know.
    pub(crate) fn unforeseeable(kernel: &Kernel, doubt: Doubt, access: ExprId, source: &str) -> Box<Conflict> {
        let cause = format!(
            "{} cannot be proved independent: which element of `{}` is used {} depends on {source}",
            subject(kernel, doubt.vector_loop),
            kernel[doubt.array].name,
            line(kernel, access),
        );
        Conflict::about(kernel, doubt, cause)
    }

    pub(crate) fn endless(kernel: &Kernel, inner: ExprId) -> Box<Conflict> {
        let (subject, line) = (subject(kernel, None), line(kernel, inner));
        Box::new(Conflict {
            cause: format!(
                "{subject} cannot be proved independent: the loop {line} may never end, unless a condition that \
                 only the real run can decide keeps it from starting"
            ),
            order_mends: true,
            help: "give that loop a limit, or vouch for the arrays with `unsafe(independent(..))`".to_string(),
        })
    }

    pub(crate) fn carried(kernel: &Kernel, inner: ExprId, variable: VariableId) -> Box<Conflict> {
        let name = &kernel[variable].name;
        Box::new(Conflict {
            cause: format!("{} are not independent: they all assign to `{name}`", subject(kernel, Some(inner))),
            order_mends: false,
            help: format!("declare `{name}` inside that loop, name it in a `reduction` there, or mark the loop `seq`"),
        })
    }

    pub(crate) fn shared_target(kernel: &Kernel, array: &str, at: usize) -> Box<Conflict> {
        Box::new(Conflict {
            cause: format!(
                "the parallel loop at {} reduces into `{array}[{at}]`, and may also use it",
                kernel.location
            ),
            order_mends: false,
            help: "use it only after the loop, or mark the loop `seq`".to_string(),
        })
    }

    pub(crate) fn stale_private(kernel: &Kernel, private: &Private, read: ExprId) -> Box<Conflict> {
        let (subject, name, line) = (subject(kernel, None), &private.name, line(kernel, read));
        Box::new(Conflict {
            cause: format!(
                "{subject} are not independent: one may read the private `{name}` {line} before writing it, and so \
                 see what an earlier one left"
            ),
            order_mends: false,
            help: format!("set `{name}` at the start of each iteration, or declare it inside the loop"),
        })
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\nhelp: {}", self.cause, self.help)
    }
}

impl std::error::Error for Conflict {}
