//! Parses the clauses that name data.

use super::kind::listed;
use super::{Directive, Kind, parse_list};
use crate::errors::with_help;
use crate::path::{VariablePath, unwrapped};
use syn::parse::ParseStream;
use syn::parse::discouraged::Speculative;
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, Result, Token};

/// One variable of a data clause.
#[derive(Clone)]
pub struct DataItem {
    /// The name of the runtime's `Clause`.
    pub clause: &'static str,
    pub variable: VariablePath,
    /// A range for each dimension, the outermost first.
    pub section: Vec<Expr>,
    pub if_present: bool,
    pub zero: bool,
    pub always: bool,
}

/// What becomes of an array that a loop uses and no clause names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unlisted {
    Refused,
    Present,
}

fn runtime_clause(name: &str) -> &'static str {
    match name {
        "copy" => "Copy",
        "copyin" => "Copyin",
        "copyout" => "Copyout",
        "create" | "device_resident" => "Create",
        "delete" => "Delete",
        "present" | "no_create" | "link" => "Present",
        "deviceptr" => "Deviceptr",
        "device" => "UpdateDevice",
        "self" | "host" => "UpdateHost",
        "use_device" => "UseDevice",
        _ => unreachable!("`{name}` is parsed elsewhere"),
    }
}

fn allowed_modifiers(clause: &str) -> &'static [&'static str] {
    match clause {
        "copy" => &["always", "alwaysin", "alwaysout"],
        "copyin" => &["always", "alwaysin", "readonly"],
        "copyout" => &["always", "alwaysout", "zero"],
        "create" => &["zero"],
        _ => &[],
    }
}

/// The words before a colon, if the arguments start so.
fn parse_modifiers(input: ParseStream) -> Vec<Ident> {
    let ahead = input.fork();
    match Punctuated::<Ident, Token![,]>::parse_separated_nonempty(&ahead) {
        Ok(words) if !ahead.peek(Token![::]) && ahead.parse::<Token![:]>().is_ok() => {
            input.advance_to(&ahead);
            words.into_iter().collect()
        }
        _ => Vec::new(),
    }
}

impl Directive {
    pub(super) fn parse_data(&mut self, clause: &Ident, input: ParseStream) -> Result<()> {
        let (name, is_exit) = (clause.to_string(), self.kind == Kind::ExitData);
        let (mut zero, mut always) = (false, matches!(name.as_str(), "self" | "host"));
        for modifier in parse_modifiers(input) {
            let (word, allowed) = (modifier.to_string(), allowed_modifiers(&name));
            let mut ignore = |why| self.ignore(modifier.span(), format!("`{word}` has no effect, as {why}"));
            match word.as_str() {
                _ if !allowed.contains(&word.as_str()) => {
                    let mend = if allowed.is_empty() { "none".to_string() } else { listed(allowed.iter().copied()) };
                    let problem = format!("`{word}` is not a modifier of `{name}`");
                    return Err(Error::new(modifier.span(), with_help(problem, format!("it takes {mend}"))));
                }
                "readonly" => ignore("accrt sees which arrays a loop only reads"),
                _ if word == "alwaysin" || name == "copyin" => ignore("what the host has changed is always uploaded"),
                "zero" if is_exit => ignore("`exit data` allocates nothing"),
                "zero" => zero = true,
                _ => always = true,
            }
        }
        if name == "link" {
            self.ignore(clause.span(), "`link` has no effect, as an `Array` takes device memory only when it is used");
        }
        for item in parse_list(input)? {
            let (variable, section) = parse_variable(clause, &item)?;
            if name == "use_device" && (!section.is_empty() || !variable.is_bare() || variable.is_constant()) {
                let problem = "`use_device` takes the names of local variables, to which it gives a new meaning";
                return Err(Error::new_spanned(item, with_help(problem, "borrow this with `let` first")));
            }
            let if_present = name == "no_create";
            self.data.push(DataItem { clause: runtime_clause(&name), variable, section, if_present, zero, always });
        }
        Ok(())
    }

    /// Returns whether the clause repeats an earlier one.
    pub(super) fn parse_default(&mut self, input: ParseStream) -> Result<bool> {
        let unlisted = match (input.span(), input.parse::<Ident>()) {
            (_, Ok(word)) if word == "none" => Unlisted::Refused,
            (_, Ok(word)) if word == "present" => Unlisted::Present,
            (span, _) => return Err(Error::new(span, "`default` takes `none` or `present`")),
        };
        Ok(self.unlisted.replace(unlisted).is_some())
    }

    /// Applies what is said of all the items, once they are all known.
    pub(super) fn finish_data(&mut self) -> Result<()> {
        let example = match self.kind {
            Kind::Data if self.unlisted.is_none() => Some("copy"),
            Kind::EnterData | Kind::Declare => Some("copyin"),
            Kind::ExitData => Some("copyout"),
            Kind::Update => Some("self"),
            Kind::HostData => Some("use_device"),
            _ => None,
        };
        if let Some(example) = example.filter(|_| self.data.is_empty()) {
            let problem = format!("this `{}` names no data", self.kind.name());
            return Err(Error::new(self.span, with_help(problem, format!("add a clause such as `{example}(a)`"))));
        }
        self.data.iter_mut().for_each(|item| item.if_present |= self.if_present);
        match self.kind {
            // Nothing that is to be copied out may be deleted first.
            Kind::ExitData => self.data.sort_by_key(|item| item.clause == "Delete"),
            // A section inside a whole that is already mapped is present; the other way round is a clash.
            _ => self.data.sort_by_key(|item| item.section.len()),
        }
        Ok(())
    }
}

/// A variable, with the range of a section if it is one.
pub fn split_section(place: &Expr) -> Option<(VariablePath, Option<&Expr>)> {
    match unwrapped(place) {
        Expr::Index(index) if matches!(unwrapped(&index.index), Expr::Range(_)) => {
            Some((VariablePath::of(&index.expr)?, Some(unwrapped(&index.index))))
        }
        other => Some((VariablePath::of(other)?, None)),
    }
}

/// A variable, with the ranges of `a[[r, s]]` or `a[r][s]`.
fn split_dimensions(place: &Expr) -> Option<(VariablePath, Vec<Expr>)> {
    let Expr::Index(index) = unwrapped(place) else { return Some((VariablePath::of(place)?, Vec::new())) };
    let (variable, mut ranges) = split_dimensions(&index.expr)?;
    match unwrapped(&index.index) {
        Expr::Array(several) => ranges.extend(several.elems.iter().map(unwrapped).cloned()),
        one => ranges.push(one.clone()),
    }
    ranges.iter().all(|range| matches!(range, Expr::Range(_))).then_some((variable, ranges))
}

fn parse_variable(clause: &Ident, item: &Expr) -> Result<(VariablePath, Vec<Expr>)> {
    split_dimensions(item).ok_or_else(|| {
        let problem = format!("`{clause}` takes a variable, a field, or a section such as `a[lo..hi]`");
        let mend = match unwrapped(item) {
            Expr::Index(index) if matches!(*index.index, Expr::Array(_)) => {
                "give a range for each dimension, as in `a[[j..j + 1, ..]]`"
            }
            Expr::Index(_) => {
                "write `a[lo..lo + len]` for OpenACC's `a[lo:len]`, or bind this to a variable with `let` first"
            }
            _ => "bind this to a variable with `let` first",
        };
        Error::new_spanned(item, with_help(problem, mend))
    })
}
