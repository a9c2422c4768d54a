//! The `reduction` clause.

use super::{Directive, parse_list};
use crate::errors::with_help;
use crate::path::{VariablePath, compact, unwrapped};
use accrt_kernels::reduction::ReductionOperator;
use proc_macro2::{TokenStream, TokenTree};
use syn::parse::ParseStream;
use syn::{Error, Expr, Result, Token};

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

impl Directive {
    pub(super) fn parse_reduction(&mut self, input: ParseStream) -> Result<()> {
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
