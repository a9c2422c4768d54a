//! The directives, and the clauses that each takes.

use crate::errors::with_help;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, Result, Token};

const DATA_CLAUSES: &[&str] = &["copy", "copyin", "copyout", "create", "present", "deviceptr"];
const REGION_CLAUSES: &[&str] = &["no_create", "default"];
const ORDERING_CLAUSES: &[&str] = &["if", "async", "wait"];
const COMPUTE_CLAUSES: &[&str] = &["num_gangs", "num_workers", "vector_length", "firstprivate", "fast_math", "self"];
const SHARING_CLAUSES: &[&str] = &["reduction", "private", "unsafe"];
const LOOP_CLAUSES: &[&str] = &["collapse", "tile", "gang", "worker", "vector", "seq", "auto", "independent"];
const DEVICE_CLAUSES: &[&str] = &["device_type", "device_num", "if"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Construct {
    Parallel,
    Kernels,
    Serial,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AtomicForm {
    Read,
    Write,
    Update,
    Capture,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A region, or with `loop` a single loop.
    Compute(Construct, bool),
    Loop,
    Data,
    HostData,
    Call,
    Atomic(AtomicForm),
    Cache,
    EnterData,
    ExitData,
    Update,
    Declare,
    Wait,
    Init,
    Shutdown,
    Set,
}

/// With the kind that each starts as, before `loop` or a form of `atomic` is read.
const NAMES: [(&str, Kind); 17] = [
    ("parallel", Kind::Compute(Construct::Parallel, false)),
    ("kernels", Kind::Compute(Construct::Kernels, false)),
    ("serial", Kind::Compute(Construct::Serial, false)),
    ("loop", Kind::Loop),
    ("atomic", Kind::Atomic(AtomicForm::Update)),
    ("cache", Kind::Cache),
    ("data", Kind::Data),
    ("enter data", Kind::EnterData),
    ("exit data", Kind::ExitData),
    ("update", Kind::Update),
    ("declare", Kind::Declare),
    ("host_data", Kind::HostData),
    ("call", Kind::Call),
    ("wait", Kind::Wait),
    ("init", Kind::Init),
    ("shutdown", Kind::Shutdown),
    ("set", Kind::Set),
];

/// `` `a`, `b` ``
pub fn listed<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    Vec::from_iter(words.into_iter().map(|word| format!("`{word}`"))).join(", ")
}

impl Kind {
    pub fn name(self) -> String {
        match self {
            Kind::Compute(construct, true) => Kind::Compute(construct, false).name() + " loop",
            Kind::Atomic(_) => "atomic".to_string(),
            _ => NAMES.iter().find(|(_, kind)| *kind == self).expect("each has a name").0.to_string(),
        }
    }

    pub fn clauses(self) -> Vec<&'static str> {
        let region = || [DATA_CLAUSES, REGION_CLAUSES, ORDERING_CLAUSES].concat();
        match self {
            Kind::Compute(_, true) => [LOOP_CLAUSES, SHARING_CLAUSES, COMPUTE_CLAUSES, &region()].concat(),
            Kind::Compute(_, false) => [SHARING_CLAUSES, COMPUTE_CLAUSES, &region()].concat(),
            Kind::Loop => [LOOP_CLAUSES, SHARING_CLAUSES].concat(),
            Kind::Data => region(),
            Kind::HostData => vec!["use_device", "if_present", "if"],
            Kind::EnterData => [&["copyin", "create"], ORDERING_CLAUSES].concat(),
            Kind::ExitData => [&["copyout", "delete", "finalize"], ORDERING_CLAUSES].concat(),
            Kind::Update => [&["self", "host", "device", "if_present"], ORDERING_CLAUSES].concat(),
            Kind::Declare => [DATA_CLAUSES, &["device_resident", "link"]].concat(),
            Kind::Wait => vec!["async", "if"],
            Kind::Init | Kind::Shutdown => DEVICE_CLAUSES.to_vec(),
            Kind::Set => [&["default_async"], DEVICE_CLAUSES].concat(),
            Kind::Call | Kind::Atomic(_) | Kind::Cache => Vec::new(),
        }
    }

    /// Whether host code writes it as `acc!(..)`.
    pub fn stands_alone(self) -> bool {
        use Kind::*;
        matches!(self, EnterData | ExitData | Update | Declare | Wait | Init | Shutdown | Set)
    }
}

impl Parse for Kind {
    fn parse(input: ParseStream) -> Result<Kind> {
        let refuse = |span, problem: &str| {
            Error::new(span, with_help(problem, format!("the directives are {}", listed(NAMES.map(|(name, _)| name)))))
        };
        let word = Ident::parse_any(input).map_err(|error| refuse(error.span(), "expected a directive"))?;
        let Some((name, kind)) = NAMES.into_iter().find(|(name, _)| name.split(' ').next() == Some(&word.to_string()))
        else {
            return Err(refuse(word.span(), &format!("`{word}` is not a supported directive")));
        };
        match kind {
            Kind::Compute(construct, _) => {
                Ok(Kind::Compute(construct, input.parse::<Option<Token![loop]>>()?.is_some()))
            }
            Kind::EnterData | Kind::ExitData => match input.parse::<Option<Ident>>()? {
                Some(second) if second == "data" => Ok(kind),
                _ => Err(Error::new(word.span(), format!("expected `{name}`"))),
            },
            Kind::Atomic(_) => match input.parse::<Option<Ident>>()? {
                None => Ok(kind),
                Some(form) if form == "update" => Ok(kind),
                Some(form) if form == "read" => Ok(Kind::Atomic(AtomicForm::Read)),
                Some(form) if form == "write" => Ok(Kind::Atomic(AtomicForm::Write)),
                Some(form) if form == "capture" => Ok(Kind::Atomic(AtomicForm::Capture)),
                Some(other) => Err(Error::new(other.span(), "`atomic` takes `read`, `write`, `update` or `capture`")),
            },
            _ => Ok(kind),
        }
    }
}
