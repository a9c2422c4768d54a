//! Parses the text of a directive.

#[cfg(test)]
mod fuzz;

use crate::errors::{Errors, with_help};
use crate::path::{VariablePath, compact, unwrapped};
use accrt_kernels::cuda::MAX_COLLAPSE;
use accrt_kernels::reduction::ReductionOperator;
use proc_macro2::{Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, LitInt, Result, Token};

const DATA_CLAUSES: &[&str] = &["copy", "copyin", "copyout", "create", "present", "if"];
const COMPUTE_CLAUSES: &[&str] = &["num_gangs", "num_workers", "vector_length", "firstprivate", "fast_math"];
const SHARING_CLAUSES: &[&str] = &["reduction", "private", "unsafe"];
const LOOP_CLAUSES: &[&str] = &["collapse", "tile", "gang", "worker", "vector", "seq", "auto", "independent"];
const BARE_CLAUSES: [&str; 7] = ["gang", "worker", "vector", "seq", "auto", "independent", "fast_math"];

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
    Atomic(AtomicForm),
    Cache,
    Wait,
}

impl Kind {
    pub fn name(self) -> String {
        match self {
            Kind::Compute(construct, is_loop) => {
                ["parallel", "kernels", "serial"][construct as usize].to_string() + if is_loop { " loop" } else { "" }
            }
            Kind::Loop => "loop".to_string(),
            Kind::Data => "data".to_string(),
            Kind::Atomic(_) => "atomic".to_string(),
            Kind::Cache => "cache".to_string(),
            Kind::Wait => "wait".to_string(),
        }
    }

    fn clauses(self) -> Vec<&'static str> {
        match self {
            Kind::Compute(_, true) => [LOOP_CLAUSES, SHARING_CLAUSES, COMPUTE_CLAUSES, DATA_CLAUSES].concat(),
            Kind::Compute(_, false) => [SHARING_CLAUSES, COMPUTE_CLAUSES, DATA_CLAUSES].concat(),
            Kind::Loop => [LOOP_CLAUSES, SHARING_CLAUSES].concat(),
            Kind::Data => DATA_CLAUSES.to_vec(),
            Kind::Atomic(_) | Kind::Cache | Kind::Wait => Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Schedule {
    /// As the construct has it: `auto` in `kernels`, and else `independent`.
    #[default]
    Unstated,
    Independent,
    Auto,
    Seq,
}

#[derive(Clone)]
pub struct Directive {
    pub kind: Kind,
    pub span: Span,
    pub collapse: Option<usize>,
    pub schedule: Schedule,
    pub condition: Option<Expr>,
    pub reductions: Vec<ReductionItem>,
    pub privates: Vec<VariablePath>,
    pub trusted: Vec<VariablePath>,
    /// The `unsafe` of each clause that has one, which the user's lints must see.
    pub unsafe_keywords: Vec<Span>,
    pub vector_length: Option<u32>,
    pub fast_math: bool,
    pub data: Vec<DataItem>,
    /// Hints that accrt does without, and why.
    pub ignored: Vec<(Span, String)>,
}

/// One variable of a data clause.
#[derive(Clone)]
pub struct DataItem {
    pub clause: Ident,
    pub variable: VariablePath,
    pub section: Option<Expr>,
}

#[derive(Clone)]
pub struct ReductionItem {
    pub operator: ReductionOperator,
    /// As written, without any section: a variable, a whole array, or one element.
    pub target: Expr,
    pub variable: VariablePath,
    pub companions: Vec<VariablePath>,
}

impl ReductionItem {
    /// The subscript, if the target is one element.
    pub fn element(&self) -> Option<&Expr> {
        if let Expr::Index(element) = &self.target { Some(&element.index) } else { None }
    }
}

impl Parse for Directive {
    fn parse(input: ParseStream) -> Result<Directive> {
        let (span, kind) = (input.span(), parse_kind(input)?);
        let mut directive = Directive::new(kind, span);
        if kind == Kind::Cache {
            input.parse::<TokenStream>()?;
            directive.ignore(span, "`cache` has no effect, as accrt leaves that to the GPU's own caches");
        }
        while !input.is_empty() {
            directive.parse_clause(input)?;
            input.parse::<Option<Token![,]>>()?;
        }
        if kind == Kind::Data && directive.data.is_empty() {
            return Err(Error::new(
                span,
                with_help("this `data` region maps nothing", "add a clause such as `copy(a)`"),
            ));
        }
        // A section inside a whole that is already mapped is present; the other way round is a clash.
        directive.data.sort_by_key(|item| item.section.is_some());
        Ok(directive)
    }
}

fn parse_kind(input: ParseStream) -> Result<Kind> {
    const KNOWN: &str =
        "the directives are `parallel`, `kernels`, `serial`, `loop`, `data`, `atomic`, `cache` and `wait`";
    let word =
        Ident::parse_any(input).map_err(|error| Error::new(error.span(), with_help("expected a directive", KNOWN)))?;
    let compute = |construct| Ok(Kind::Compute(construct, input.parse::<Option<Token![loop]>>()?.is_some()));
    match word.to_string().as_str() {
        "parallel" => compute(Construct::Parallel),
        "kernels" => compute(Construct::Kernels),
        "serial" => compute(Construct::Serial),
        "loop" => Ok(Kind::Loop),
        "data" => Ok(Kind::Data),
        "cache" => Ok(Kind::Cache),
        "wait" => Ok(Kind::Wait),
        "atomic" => match input.parse::<Option<Ident>>()? {
            None => Ok(Kind::Atomic(AtomicForm::Update)),
            Some(form) if form == "update" => Ok(Kind::Atomic(AtomicForm::Update)),
            Some(form) if form == "read" => Ok(Kind::Atomic(AtomicForm::Read)),
            Some(form) if form == "write" => Ok(Kind::Atomic(AtomicForm::Write)),
            Some(form) if form == "capture" => Ok(Kind::Atomic(AtomicForm::Capture)),
            Some(other) => Err(Error::new(other.span(), "`atomic` takes `read`, `write`, `update` or `capture`")),
        },
        _ => Err(Error::new(word.span(), with_help(format!("`{word}` is not a supported directive"), KNOWN))),
    }
}

impl Directive {
    pub fn new(kind: Kind, span: Span) -> Directive {
        Directive {
            kind,
            span,
            collapse: None,
            schedule: Schedule::Unstated,
            condition: None,
            reductions: Vec::new(),
            privates: Vec::new(),
            trusted: Vec::new(),
            unsafe_keywords: Vec::new(),
            vector_length: None,
            fast_math: false,
            data: Vec::new(),
            ignored: Vec::new(),
        }
    }

    fn ignore(&mut self, span: Span, why: impl Into<String>) {
        self.ignored.push((span, why.into()));
    }

    /// Also shows the directive's `unsafe` to rustc.
    pub fn report_ignored(&self, errors: &mut Errors) {
        self.ignored.iter().for_each(|(span, why)| errors.warn(*span, why));
        self.unsafe_keywords.iter().for_each(|span| errors.note_unsafe(*span));
    }

    fn parse_clause(&mut self, input: ParseStream) -> Result<()> {
        let allowed = self.kind.clauses();
        let refuse = |span, problem: &str| {
            let list = allowed.iter().map(|clause| format!("`{clause}`")).collect::<Vec<_>>().join(", ");
            let mend = if allowed.is_empty() { "it takes no clauses".to_string() } else { format!("it takes {list}") };
            Error::new(span, with_help(format!("{problem} of `{}`", self.kind.name()), mend))
        };
        let clause = Ident::parse_any(input).map_err(|error| refuse(error.span(), "expected a clause"))?;
        let name = clause.to_string();
        if !allowed.contains(&name.as_str()) {
            return Err(refuse(clause.span(), &format!("`{name}` is not a supported clause")));
        }
        let incomplete = || Error::new(clause.span(), with_help(format!("`{name}` needs arguments"), usage(&name)));
        if !input.peek(syn::token::Paren) {
            return if BARE_CLAUSES.contains(&name.as_str()) { self.parse_bare(&clause) } else { Err(incomplete()) };
        }
        let arguments;
        syn::parenthesized!(arguments in input);
        if arguments.is_empty() {
            return Err(incomplete());
        }
        if self.parse_arguments(&clause, &arguments)? {
            return Err(Error::new(clause.span(), with_help(format!("`{name}` is given twice"), "keep one of them")));
        }
        Ok(())
    }

    /// `gang`, `worker` and `vector` only say that the loop is parallel. Which level it gets follows from its depth.
    fn parse_bare(&mut self, clause: &Ident) -> Result<()> {
        let schedule = match clause.to_string().as_str() {
            "seq" => Schedule::Seq,
            "auto" => Schedule::Auto,
            "independent" => Schedule::Independent,
            other => {
                self.fast_math |= other == "fast_math";
                return Ok(());
            }
        };
        if std::mem::replace(&mut self.schedule, schedule) != Schedule::Unstated {
            return Err(Error::new(clause.span(), "a loop takes only one of `seq`, `auto` and `independent`"));
        }
        Ok(())
    }

    /// Returns whether the clause repeats an earlier one.
    fn parse_arguments(&mut self, clause: &Ident, arguments: ParseStream) -> Result<bool> {
        match clause.to_string().as_str() {
            "collapse" => return Ok(self.collapse.replace(parse_depth(arguments)?).is_some()),
            "if" => return Ok(self.condition.replace(arguments.parse()?).is_some()),
            "tile" => {
                let sizes = Vec::from_iter(arguments.parse::<TokenStream>()?);
                let commas = sizes
                    .iter()
                    .rev()
                    .skip(1)
                    .filter(|token| matches!(token, TokenTree::Punct(comma) if comma.as_char() == ','));
                if sizes.iter().any(|token| !matches!(token, TokenTree::Punct(_))) {
                    self.ignore(
                        clause.span(),
                        "the sizes in `tile` have no effect, as accrt chooses them; write `*` for each",
                    );
                }
                return Ok(self.collapse.replace(MAX_COLLAPSE.min(commas.count() + 1)).is_some());
            }
            "vector" | "vector_length" => match syn::parse2::<LitInt>(arguments.parse()?)
                .and_then(|length| length.base10_parse())
            {
                Ok(length) => self.vector_length = Some(length),
                Err(_) => self.ignore(clause.span(), "this length has no effect, as only a literal can shape a kernel"),
            },
            "gang" | "worker" | "num_gangs" | "num_workers" => {
                arguments.parse::<TokenStream>()?;
                self.ignore(
                    clause.span(),
                    format!("the number in `{clause}` has no effect, as accrt sizes the grid to the loop"),
                );
            }
            "reduction" => self.parse_reduction(arguments)?,
            "private" | "firstprivate" => self.privates.extend(parse_variables(clause, arguments)?),
            "unsafe" => {
                let inner = arguments
                    .parse::<Ident>()
                    .ok()
                    .filter(|inner| inner == "independent" && arguments.peek(syn::token::Paren));
                let inner = inner.ok_or_else(|| {
                    Error::new(clause.span(), with_help("expected `independent(..)`", usage("unsafe")))
                })?;
                let arrays;
                syn::parenthesized!(arrays in arguments);
                self.trusted.extend(parse_variables(&inner, &arrays)?);
                self.unsafe_keywords.push(clause.span());
            }
            "independent" => {
                return Err(Error::new(
                    clause.span(),
                    with_help("skipping the check for an array is unsafe", usage("unsafe")),
                ));
            }
            name if BARE_CLAUSES.contains(&name) => {
                return Err(Error::new(clause.span(), format!("`{name}` takes no arguments")));
            }
            _ => {
                let items = parse_list(arguments)?.into_iter().map(|item| parse_data_item(clause, &item));
                self.data.extend(items.collect::<Result<Vec<_>>>()?);
            }
        }
        Ok(false)
    }

    fn parse_reduction(&mut self, input: ParseStream) -> Result<()> {
        let span = input.span();
        let mut symbol = TokenStream::new();
        while !input.is_empty() && !input.peek(Token![:]) {
            symbol.extend([input.parse::<TokenTree>()?]);
        }
        let operator = ReductionOperator::ALL.into_iter().find(|operator| operator.symbol() == symbol.to_string());
        let Some((operator, _)) = operator.zip(input.parse::<Option<Token![:]>>()?) else {
            let operators = ReductionOperator::ALL.map(ReductionOperator::symbol).join(" ");
            let mend = format!("write `reduction(+: sum)`, with one of `{operators}`");
            return Err(Error::new(span, with_help("expected a reduction operator and a colon", mend)));
        };
        for written in parse_list(input)? {
            let item = parse_reduction_item(operator, &written)?;
            if self.reductions.iter().any(|other| {
                other.variable == item.variable && other.element().map(compact) == item.element().map(compact)
            }) {
                let problem = format!("`{}` is in two reductions", compact(&item.target));
                return Err(Error::new_spanned(written, with_help(problem, "give each reduction its own variable")));
            }
            self.reductions.push(item);
        }
        Ok(())
    }
}

fn parse_reduction_item(operator: ReductionOperator, written: &Expr) -> Result<ReductionItem> {
    let path = |expr: &Expr| {
        let problem = "a reduction takes a variable, a field, an array or one of its elements";
        VariablePath::of(expr).ok_or_else(|| {
            Error::new_spanned(expr, with_help(problem, "reduce into a variable, and store it after the loop"))
        })
    };
    let (target, variable, companions) = match unwrapped(written) {
        Expr::Tuple(tuple)
            if !tuple.elems.is_empty() && matches!(operator, ReductionOperator::Max | ReductionOperator::Min) =>
        {
            (&tuple.elems[0], &tuple.elems[0], tuple.elems.iter().skip(1).map(path).collect::<Result<_>>()?)
        }
        Expr::Index(section) if matches!(unwrapped(&section.index), Expr::Range(_)) => {
            (&*section.expr, &*section.expr, Vec::new())
        }
        element @ Expr::Index(syn::ExprIndex { expr: array, .. }) => (element, &**array, Vec::new()),
        variable => (variable, variable, Vec::new()),
    };
    Ok(ReductionItem { operator, target: target.clone(), variable: path(variable)?, companions })
}

fn usage(clause: &str) -> String {
    let arguments = match clause {
        "collapse" => "2",
        "tile" => "*, *",
        "if" => "n > 1000",
        "reduction" => "+: sum",
        "unsafe" => "independent(a)",
        "private" | "firstprivate" => "x",
        "num_gangs" | "num_workers" | "vector_length" => "128",
        _ => "a, b[lo..hi]",
    };
    format!("write it as `{clause}({arguments})`")
}

fn parse_list(input: ParseStream) -> Result<Punctuated<Expr, Token![,]>> {
    if input.is_empty() { Err(input.error("expected a variable")) } else { Punctuated::parse_terminated(input) }
}

fn parse_variables(clause: &Ident, input: ParseStream) -> Result<Vec<VariablePath>> {
    let variable = |item: Expr| {
        VariablePath::of(&item)
            .ok_or_else(|| Error::new_spanned(item, format!("`{clause}` takes variables and fields")))
    };
    parse_list(input)?.into_iter().map(variable).collect()
}

fn parse_depth(input: ParseStream) -> Result<usize> {
    let span = input.span();
    let depth = input.parse::<LitInt>().and_then(|depth| depth.base10_parse()).ok();
    let message = format!("`collapse` takes a number from 1 to {MAX_COLLAPSE}");
    depth.filter(|depth| (1..=MAX_COLLAPSE).contains(depth)).ok_or_else(|| Error::new(span, message))
}

fn parse_data_item(clause: &Ident, item: &Expr) -> Result<DataItem> {
    let (variable, section) = match unwrapped(item) {
        Expr::Index(index) if matches!(unwrapped(&index.index), Expr::Range(_)) => {
            (&*index.expr, Some(unwrapped(&index.index)))
        }
        other => (other, None),
    };
    let Some(variable) = VariablePath::of(variable) else {
        let problem = format!("`{clause}` takes a variable, a field, or a section such as `a[lo..hi]`");
        let mend = match unwrapped(item) {
            Expr::Index(_) => {
                "write `a[lo..lo + len]` for OpenACC's `a[lo:len]`, or bind this to a variable with `let` first"
            }
            _ => "bind this to a variable with `let` first",
        };
        return Err(Error::new_spanned(item, with_help(problem, mend)));
    };
    Ok(DataItem { clause: clause.clone(), variable, section: section.cloned() })
}
