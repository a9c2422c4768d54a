//! Parses the text of a directive.

mod control;
mod data;
#[cfg(test)]
mod fuzz;
mod hand_written;
mod kind;
mod reduction;

pub use control::Control;
pub use data::{DataItem, Unlisted, split_section};
pub use hand_written::HandWritten;
pub use kind::{AtomicForm, Construct, Kind};
pub use reduction::ReductionItem;

use crate::errors::{Errors, with_help};
use crate::path::VariablePath;
use accrt_kernels::cuda::MAX_COLLAPSE;
use proc_macro2::{Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, LitInt, Result, Token};

const BARE_CLAUSES: [&str; 9] =
    ["gang", "worker", "vector", "seq", "auto", "independent", "fast_math", "finalize", "if_present"];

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
    /// Of `if`, and in the end of `self` too.
    pub condition: Option<Expr>,
    pub on_host: Option<Expr>,
    pub reductions: Vec<ReductionItem>,
    pub privates: Vec<VariablePath>,
    pub trusted: Vec<VariablePath>,
    pub hand_written: Option<HandWritten>,
    /// The `unsafe` of each clause that has one, which the user's lints must see.
    pub unsafe_keywords: Vec<Span>,
    pub vector_length: Option<u32>,
    pub fast_math: bool,
    pub data: Vec<DataItem>,
    /// From `default`.
    pub unlisted: Option<Unlisted>,
    pub finalize: bool,
    pub if_present: bool,
    pub control: Control,
    /// Hints that accrt does without, and why.
    pub ignored: Vec<(Span, String)>,
}

impl Parse for Directive {
    fn parse(input: ParseStream) -> Result<Directive> {
        let (span, kind) = (input.span(), input.parse()?);
        let mut directive = Directive::new(kind, span);
        if kind == Kind::Cache {
            input.parse::<TokenStream>()?;
            directive.ignore(span, "`cache` has no effect, as accrt leaves that to the GPU's own caches");
        }
        if kind == Kind::Wait && input.peek(syn::token::Paren) {
            let queues;
            syn::parenthesized!(queues in input);
            directive.control.parse_awaited(&queues)?;
        }
        while !input.is_empty() {
            directive.parse_clause(input)?;
            input.parse::<Option<Token![,]>>()?;
        }
        directive.finish_data()?;
        directive.finish_control()?;
        Ok(directive)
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
            on_host: None,
            reductions: Vec::new(),
            privates: Vec::new(),
            trusted: Vec::new(),
            hand_written: None,
            unsafe_keywords: Vec::new(),
            vector_length: None,
            fast_math: false,
            data: Vec::new(),
            unlisted: None,
            finalize: false,
            if_present: false,
            control: Control::default(),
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
            let list = kind::listed(allowed.iter().copied());
            let mend = if allowed.is_empty() { "it takes no clauses".to_string() } else { format!("it takes {list}") };
            Error::new(span, with_help(format!("{problem} of `{}`", self.kind.name()), mend))
        };
        let clause = Ident::parse_any(input).map_err(|error| refuse(error.span(), "expected a clause"))?;
        let name = clause.to_string();
        if !allowed.contains(&name.as_str()) {
            return Err(refuse(clause.span(), &format!("`{name}` is not a supported clause")));
        }
        let incomplete = || Error::new(clause.span(), with_help(format!("`{name}` needs arguments"), usage(&name)));
        let repeats = if input.peek(syn::token::Paren) {
            let arguments;
            syn::parenthesized!(arguments in input);
            if arguments.is_empty() {
                return Err(incomplete());
            }
            self.parse_arguments(&clause, &arguments)?
        } else {
            match name.as_str() {
                "async" => self.control.use_default_queue(),
                // All queues run in one order, so there is nothing to note.
                "wait" => false,
                "self" if self.kind != Kind::Update => self.on_host.replace(syn::parse_quote!(true)).is_some(),
                name if BARE_CLAUSES.contains(&name) => return self.parse_bare(&clause),
                _ => return Err(incomplete()),
            }
        };
        if repeats {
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
                self.finalize |= other == "finalize";
                self.if_present |= other == "if_present";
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
            "self" if self.kind != Kind::Update => return Ok(self.on_host.replace(arguments.parse()?).is_some()),
            "default" => return self.parse_default(arguments),
            "async" => return Ok(self.control.queue.replace(arguments.parse()?).is_some()),
            "wait" => self.control.parse_awaited(arguments)?,
            "default_async" => return Ok(self.control.default_async.replace(arguments.parse()?).is_some()),
            "device_num" => return Ok(self.control.device_num.replace(arguments.parse()?).is_some()),
            "device_type" => return self.control.parse_device_type(arguments),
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
            "unsafe" => return self.parse_unsafe(clause, arguments),
            "independent" => {
                return Err(Error::new(
                    clause.span(),
                    with_help("skipping the check for an array is unsafe", usage("unsafe")),
                ));
            }
            name if BARE_CLAUSES.contains(&name) => {
                return Err(Error::new(clause.span(), format!("`{name}` takes no arguments")));
            }
            _ => self.parse_data(clause, arguments)?,
        }
        Ok(false)
    }

    /// Returns whether the clause repeats an earlier one.
    fn parse_unsafe(&mut self, clause: &Ident, arguments: ParseStream) -> Result<bool> {
        let is_known =
            |inner: &Ident| (inner == "independent" || inner == "kernel") && arguments.peek(syn::token::Paren);
        let problem = with_help("expected `independent(..)` or `kernel(..)`", usage("unsafe"));
        let inner =
            arguments.parse::<Ident>().ok().filter(is_known).ok_or_else(|| Error::new(clause.span(), problem))?;
        let items;
        syn::parenthesized!(items in arguments);
        self.unsafe_keywords.push(clause.span());
        if inner == "independent" {
            self.trusted.extend(parse_variables(&inner, &items)?);
            return Ok(false);
        }
        if !matches!(self.kind, Kind::Compute(_, true)) {
            let problem = "a hand-written kernel stands for one whole loop";
            return Err(Error::new(inner.span(), with_help(problem, "put it on a `parallel loop`")));
        }
        Ok(self.hand_written.replace(items.parse()?).is_some())
    }
}

fn usage(clause: &str) -> String {
    let arguments = match clause {
        "collapse" => "2",
        "tile" => "*, *",
        "if" => "n > 1000",
        "reduction" => "+: sum",
        "unsafe" => "independent(a)",
        "default" => "present",
        "async" | "wait" | "default_async" | "device_num" => "1",
        "device_type" => "nvidia",
        "use_device" => "a",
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
