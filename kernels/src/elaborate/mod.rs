//! Turns a loop's syntax into scalar IR, by running it with variables in place of the numbers.
//!
//! Routines, closures and iterators are thereby inlined. A struct becomes its fields, and a reference becomes the
//! place that it points to. So a write inside a routine, or through a sub-slice, reaches the footprints as a plain
//! subscript. Each operation's result goes into a temporary, and `tidy` folds those back into expressions.

mod aggregates;
mod builder;
mod calls;
mod captures;
mod choices;
mod comparisons;
mod control;
mod effects;
mod environment;
mod expressions;
mod holders;
mod loops;
mod memory;
mod patterns;
mod places;
mod prints;
mod sequences;
mod tidy;
mod value;

use crate::cuda;
use crate::footprint::Accesses;
use crate::inputs::{ArrayInput, Elements, Inputs};
use crate::ir::{ArrayId, ExprId, Kernel, Label, Location, ParallelLoop, Storage, VariableId};
use crate::syntax::{Inferred, Loop, Prelude, Role, Slot};
use environment::{Environment, Frame};
use std::collections::{HashMap, HashSet};
use std::fmt;
use value::{Atom, Value};

/// A fixed array of up to this many primitives, if it is only read, travels with the launch and not as an array.
const MOST_PASSED_BY_VALUE: usize = 32;

/// A fixed array of up to this many arrays, if only constants choose among them, counts as separate arrays.
const MOST_SEPARATE_ARRAYS: usize = 32;

pub struct Request<'a> {
    pub syntax: &'a Loop,
    pub slots: &'a [Inferred],
    pub file: &'static str,
    pub overflow_checks: bool,
    pub prelude: &'static Prelude,
    /// The kernel is to be run, and not only checked.
    pub is_for_speed: bool,
}

/// Why a loop cannot become a kernel, for a reason that only its types show.
#[derive(Debug)]
pub struct Refusal {
    pub location: Location,
    problem: String,
    mend: &'static str,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  in a parallel loop, at {}\nhelp: {}", self.problem, self.location, self.mend)
    }
}

impl std::error::Error for Refusal {}

enum Stop {
    /// The code has jumped away, so what follows never runs.
    Diverged,
    Refused(Refusal),
}

type Flow<T> = Result<T, Stop>;

struct Elaborator {
    kernel: Kernel,
    inputs: Inputs,
    prelude: &'static Prelude,
    /// The statements so far of the innermost block.
    block: Vec<ExprId>,
    at: Location,
    labels: usize,
    /// The sequential loops around the current statement, outermost first.
    loops: Vec<holders::OpenLoop>,
    captures: Vec<Value>,
    passing: Passing,
    /// Some loop is short enough to be written out.
    has_short_loop: bool,
    /// The variables of every reduction so far, and their companions.
    reduced: Vec<VariableId>,
    /// Copies that exist only so that a value can be indexed, and constants.
    read_only: Vec<ArrayId>,
    constant_arrays: HashMap<(Vec<u8>, usize, Option<String>), ArrayId>,
    routines: calls::Routines,
    /// Of the large private arrays so far.
    private_bytes: usize,
}

/// How the captures reach the kernel, which depends on what it does with them.
#[derive(Clone, Default)]
struct Passing {
    /// Short loops become a copy of their body for each turn, so that what they look up in tables is known.
    writes_out: bool,
    shares_changeable: bool,
    /// The fixed arrays whose elements are each an input of their own.
    split: Vec<(usize, Elements)>,
}

struct Attempt {
    kernel: Kernel,
    inputs: Inputs,
    has_short_loop: bool,
}

pub fn elaborate(request: &Request) -> Result<(Kernel, Inputs), Refusal> {
    let mut passing = Passing::default();
    let first = attempt(request, &passing);
    passing.shares_changeable =
        first.is_err() && request.syntax.captures.iter().any(|capture| capture.role == Role::Changeable);
    let mut attempts = vec![if passing.shares_changeable { attempt(request, &passing) } else { first }?];
    if let Some(written_out) = without_checks(request, &attempts[0], &passing) {
        passing.writes_out = true;
        attempts.push(written_out);
    }
    // The arrays of a list that has been split may be small enough to travel by value.
    for choose in [separable_lists, small_arrays] {
        let Attempt { kernel, inputs, .. } = attempts.last().expect("there is the first");
        let more = choose(request, kernel, inputs);
        if more.is_empty() {
            continue;
        }
        // Splitting is only for speed, so what it would refuse stays whole.
        let wider = Passing { split: [passing.split.clone(), more].concat(), ..passing };
        if let Ok(better) = attempt(request, &wider) {
            attempts.push(better);
            passing = wider;
        }
    }
    let mut attempts = attempts.into_iter().map(|attempt| (attempt.kernel, attempt.inputs));
    // Every device refuses what a GPU would.
    attempts.rfind(|(kernel, _)| cuda::parameters_fit(kernel)).ok_or_else(|| Refusal {
        location: request.location(),
        problem: "the numbers that this loop takes from outside fill more than 4 KiB".to_string(),
        mend: "keep some of them in an array",
    })
}

/// The kernel with its short loops written out, if that is what it takes for a launch to prove every subscript.
fn without_checks(request: &Request, rolled: &Attempt, passing: &Passing) -> Option<Attempt> {
    let keeps_checks = |kernel: &Kernel| Accesses::trace(kernel).keeps_checks(kernel);
    let may_gain = request.is_for_speed && rolled.has_short_loop && keeps_checks(&rolled.kernel);
    let written_out = may_gain.then(|| attempt(request, &Passing { writes_out: true, ..passing.clone() }))?.ok()?;
    (!keeps_checks(&written_out.kernel)).then_some(written_out)
}

fn separable_lists(_: &Request, kernel: &Kernel, inputs: &Inputs) -> Vec<(usize, Elements)> {
    let accesses = kernel.roots().flat_map(|root| kernel.descendants(root)).filter_map(|id| kernel.accessed(id));
    let chosen_at_run_time = accesses.filter_map(|(element, _)| {
        let (list, position) = match (&kernel[element.array].storage, element.row) {
            (Storage::Rows { table, .. }, Some(row)) => (*table, row),
            _ => (element.array, element.index),
        };
        kernel.constant(position).is_none().then_some(list)
    });
    let chosen_at_run_time = HashSet::<ArrayId>::from_iter(chosen_at_run_time);
    let lists = kernel.shared_arrays().zip(&inputs.arrays).filter_map(|(array, (capture, input))| match input {
        ArrayInput::Table { list: list @ Elements::Inline { len: ..=MOST_SEPARATE_ARRAYS, .. }, .. } => {
            (!chosen_at_run_time.contains(&array)).then(|| (*capture, list.clone()))
        }
        _ => None,
    });
    lists.collect()
}

fn small_arrays(request: &Request, kernel: &Kernel, inputs: &Inputs) -> Vec<(usize, Elements)> {
    let is_small = |array: ArrayId, len: usize| {
        let primitive_bytes = kernel[array].scalar.map_or(8, |ty| ty.bytes());
        !kernel[array].written && len * kernel[array].element_bytes.div_ceil(primitive_bytes) <= MOST_PASSED_BY_VALUE
    };
    let small = kernel.shared_arrays().zip(&inputs.arrays).filter_map(|(array, (capture, input))| match input {
        ArrayInput::Direct(elements @ Elements::Inline { len, .. }) if is_small(array, *len) => {
            (!request.syntax.captures[*capture].mapped).then(|| (*capture, elements.clone()))
        }
        _ => None,
    });
    small.collect()
}

impl Request<'_> {
    fn location(&self) -> Location {
        Location { file: self.file, line: self.syntax.at.line, column: self.syntax.at.column }
    }
}

fn attempt(request: &Request, passing: &Passing) -> Result<Attempt, Refusal> {
    let Request { syntax, slots, file, overflow_checks, prelude, .. } = *request;
    let location = request.location();
    let function = syntax.function.clone();
    let mut elaborator = Elaborator {
        kernel: Kernel { function, location, options: syntax.options, overflow_checks, ..Kernel::default() },
        inputs: Inputs::default(),
        private_bytes: 0,
        prelude,
        block: Vec::new(),
        at: location,
        labels: Label::PARALLEL.0,
        loops: Vec::new(),
        captures: Vec::new(),
        passing: passing.clone(),
        has_short_loop: false,
        reduced: Vec::new(),
        read_only: Vec::new(),
        constant_arrays: HashMap::new(),
        routines: calls::Routines::default(),
    };
    let environment = Environment::new(Frame { file: Some(file), slots: slots.to_vec(), routine: None, caller: None });
    if let Err(Stop::Refused(refusal)) = elaborator.nest(syntax, environment) {
        return Err(refusal);
    }
    let Elaborator { mut kernel, mut inputs, has_short_loop, .. } = elaborator;
    tidy::tidy(&mut kernel, &mut inputs);
    Ok(Attempt { kernel, inputs, has_short_loop })
}

impl Elaborator {
    fn refuse<T>(&self, problem: impl Into<String>, mend: &'static str) -> Flow<T> {
        Err(Stop::Refused(Refusal { location: self.at, problem: problem.into(), mend }))
    }

    /// For what rustc has accepted, and the elaborator has no way to do.
    fn unsupported<T>(&self, what: impl fmt::Display) -> Flow<T> {
        self.refuse(
            format!("{what} is not supported"),
            "write it with numbers, elements and `if`, or do it before the loop",
        )
    }

    fn nest(&mut self, syntax: &Loop, mut environment: Environment) -> Flow<()> {
        (self.kernel.prologue, _) = self.nested(|elaborator| elaborator.capture_all(syntax, &environment))?;
        let body = self.nested(|elaborator| {
            for header in &syntax.headers {
                let variable = elaborator.variable(elaborator.scalar_type(&environment, header.ty)?);
                let parallel = ParallelLoop { variable, stride: header.stride, literal_count: header.literal_count };
                elaborator.kernel.loops.push(parallel);
                environment =
                    elaborator.bind(&header.pattern, Value::Scalar(Atom::Fixed(variable)), environment.clone())?;
            }
            elaborator.evaluate(&syntax.body, &environment.in_parallel_loop())
        })?;
        self.kernel.body = body.0;
        Ok(())
    }

    fn scalar_type(&self, environment: &Environment, slot: Slot) -> Flow<crate::Type> {
        environment.layout(slot).and_then(|layout| layout.scalar()).map_or_else(|| self.unsupported("this type"), Ok)
    }
}
