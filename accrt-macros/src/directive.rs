//! Parses the text of a directive.

use crate::errors::with_help;
use crate::path::{VariablePath, unwrapped};
use accrt_kernels::cuda::MAX_COLLAPSE;
use accrt_kernels::ir::ReductionOperator;
use proc_macro2::{Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, LitInt, Result, Token};

const DATA_CLAUSES: [&str; 5] = ["copy", "copyin", "copyout", "create", "present"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    ParallelLoop,
    Data,
    Wait,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::ParallelLoop => "parallel loop",
            Kind::Data => "data",
            Kind::Wait => "wait",
        }
    }

    fn clauses(self) -> Vec<&'static str> {
        match self {
            Kind::ParallelLoop => [&["collapse", "reduction", "if", "independent"][..], &DATA_CLAUSES].concat(),
            Kind::Data => [&DATA_CLAUSES[..], &["if"]].concat(),
            Kind::Wait => Vec::new(),
        }
    }
}

pub struct Directive {
    pub kind: Kind,
    pub span: Span,
    pub collapse: Option<usize>,
    pub condition: Option<Expr>,
    pub reductions: Vec<(ReductionOperator, VariablePath)>,
    pub data: Vec<DataItem>,
}

/// One variable of a data clause.
pub struct DataItem {
    pub clause: Ident,
    pub variable: VariablePath,
    pub section: Option<Expr>,
}

impl Parse for Directive {
    fn parse(input: ParseStream) -> Result<Directive> {
        let span = input.span();
        let kind = parse_kind(input)?;
        let mut directive = Directive { kind, span, collapse: None, condition: None, reductions: vec![], data: vec![] };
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
    const KNOWN: &str = "the directives are `parallel loop`, `data` and `wait`";
    let word =
        Ident::parse_any(input).map_err(|error| Error::new(error.span(), with_help("expected a directive", KNOWN)))?;
    match word.to_string().as_str() {
        "parallel" if input.parse::<Option<Token![loop]>>()?.is_some() => Ok(Kind::ParallelLoop),
        "parallel" => Err(Error::new(word.span(), with_help("expected `loop` after `parallel`", KNOWN))),
        "data" => Ok(Kind::Data),
        "wait" => Ok(Kind::Wait),
        _ => Err(Error::new(word.span(), with_help(format!("`{word}` is not a supported directive"), KNOWN))),
    }
}

impl Directive {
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
        if name == "independent" {
            // Every parallel loop claims that, and is checked.
            return Ok(());
        }
        let incomplete = || Error::new(clause.span(), with_help(format!("`{name}` needs arguments"), usage(&name)));
        if !input.peek(syn::token::Paren) {
            return Err(incomplete());
        }
        let arguments;
        syn::parenthesized!(arguments in input);
        if arguments.is_empty() {
            return Err(incomplete());
        }
        let repeated = match name.as_str() {
            "collapse" => self.collapse.replace(parse_depth(&arguments)?).is_some(),
            "if" => self.condition.replace(arguments.parse()?).is_some(),
            "reduction" => self.parse_reduction(&arguments).map(|()| false)?,
            _ => {
                let items = parse_list(&arguments)?.into_iter().map(|item| parse_data_item(&clause, &item));
                self.data.extend(items.collect::<Result<Vec<_>>>()?);
                false
            }
        };
        if repeated {
            return Err(Error::new(clause.span(), with_help(format!("`{name}` is given twice"), "keep one of them")));
        }
        Ok(())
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
        for item in parse_list(input)? {
            let Some(variable) = VariablePath::of(&item) else {
                let mend = "reduce into a variable, and store it after the loop";
                return Err(Error::new_spanned(item, with_help("a reduction takes a variable or a field", mend)));
            };
            if self.reductions.iter().any(|(_, other)| *other == variable) {
                return Err(Error::new_spanned(
                    item,
                    with_help(format!("`{variable}` is in two reductions"), "give each reduction its own variable"),
                ));
            }
            self.reductions.push((operator, variable));
        }
        Ok(())
    }
}

fn usage(clause: &str) -> String {
    let arguments = match clause {
        "collapse" => "2",
        "if" => "n > 1000",
        "reduction" => "+: sum",
        _ => "a, b[lo..hi]",
    };
    format!("write it as `{clause}({arguments})`")
}

fn parse_list(input: ParseStream) -> Result<Punctuated<Expr, Token![,]>> {
    if input.is_empty() { Err(input.error("expected a variable")) } else { Punctuated::parse_terminated(input) }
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
