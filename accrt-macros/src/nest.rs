//! Takes apart the `for` loops under a `parallel loop` directive.

use crate::errors::with_help;
use crate::path::{mentions, unwrapped};
use crate::scope::bound_names;
use accrt_kernels::ir::{Adaptor, Stride};
use quote::quote;
use syn::{Block, Error, Expr, ExprForLoop, Label, Lit, Pat, RangeLimits, Result, Stmt};

/// The collapsed loops, outermost first, around one body.
pub struct Nest {
    pub headers: Vec<Header>,
    pub body: Block,
    /// How many of the body's first statements are `let`s that stood between the loops.
    pub sunk: usize,
}

pub struct Header {
    pub label: Option<Label>,
    pub pattern: Pat,
    /// The whole expression after `in`.
    pub values: Expr,
    /// That expression without its adaptors.
    pub range: Expr,
    pub adaptors: Vec<Adaptor<Expr>>,
}

impl Nest {
    pub fn parse(outermost: &ExprForLoop, depth: usize) -> Result<Nest> {
        let (mut headers, mut between, mut current) = (vec![Header::parse(outermost)], Vec::new(), outermost);
        while headers.len() < depth {
            let statements = &current.body.stmts;
            let lets = statements.iter().take_while(|statement| is_plain_let(statement)).count();
            current = match &statements[lets..] {
                [Stmt::Expr(Expr::ForLoop(inner), _)] if inner.attrs.is_empty() => inner,
                rest => {
                    let problem =
                        format!("`collapse({depth})` needs {depth} `for` loops, each directly inside the last");
                    let message = with_help(problem, "only `let`s without `mut` may stand between them");
                    let stray = rest.iter().find(|statement| !matches!(statement, Stmt::Expr(Expr::ForLoop(_), _)));
                    return Err(match stray.or(rest.last()) {
                        Some(statement) => Error::new_spanned(statement, message),
                        None => Error::new_spanned(&current.body, message),
                    });
                }
            };
            between.extend_from_slice(&statements[..lets]);
            // The `let`s move inside this loop, where its variable would change their meaning.
            let is_taken = |name: &String| mentions(quote!(#(#between)*), name) > 0;
            if let Some(name) = bound_names(&current.pat).into_iter().find(is_taken) {
                let problem = format!("`{name}` is also used by a `let` between the collapsed loops");
                return Err(Error::new_spanned(&current.pat, with_help(problem, "rename one of them")));
            }
            headers.push(Header::parse(current));
        }
        let sunk = between.len();
        between.extend_from_slice(&current.body.stmts);
        Ok(Nest { headers, body: Block { brace_token: current.body.brace_token, stmts: between }, sunk })
    }
}

fn is_plain_let(statement: &Stmt) -> bool {
    matches!(statement, Stmt::Local(local) if local.init.is_some())
}

/// Splits `range.rev().step_by(n)` and the like into the range and its adaptors, in the order in which they apply.
pub fn split_adaptors(values: &mut Expr) -> (&mut Expr, Vec<Adaptor<&mut Expr>>) {
    let is_adaptor = |call: &syn::ExprMethodCall| {
        call.turbofish.is_none()
            && matches!((call.method.to_string().as_str(), call.args.len()), ("rev", 0) | ("step_by", 1))
    };
    if matches!(values, Expr::MethodCall(call) if !is_adaptor(call)) {
        return (values, Vec::new());
    }
    match values {
        Expr::Paren(inner) => split_adaptors(&mut inner.expr),
        Expr::Group(inner) => split_adaptors(&mut inner.expr),
        Expr::MethodCall(call) => {
            let (range, mut adaptors) = split_adaptors(&mut call.receiver);
            adaptors.push(call.args.first_mut().map_or(Adaptor::Rev, Adaptor::StepBy));
            (range, adaptors)
        }
        range => (range, Vec::new()),
    }
}

impl Header {
    fn parse(source: &ExprForLoop) -> Header {
        let mut values = (*source.expr).clone();
        let (range, adaptors) = split_adaptors(&mut values);
        let adaptors = adaptors.into_iter().map(|adaptor| match adaptor {
            Adaptor::Rev => Adaptor::Rev,
            Adaptor::StepBy(step) => Adaptor::StepBy(step.clone()),
        });
        let (range, adaptors) = (range.clone(), adaptors.collect());
        Header { label: source.label.clone(), pattern: (*source.pat).clone(), values, range, adaptors }
    }

    pub fn stride(&self) -> Stride {
        self.adaptors.iter().fold(Stride::Up, |stride, adaptor| match (stride, adaptor) {
            (Stride::Up, Adaptor::Rev) => Stride::Down,
            (Stride::Down, Adaptor::Rev) => Stride::Up,
            _ => Stride::Any,
        })
    }

    /// The number of iterations, if both ends are literals and there is no step.
    pub fn literal_count(&self) -> Option<u128> {
        let Expr::Range(range) = &self.range else { return None };
        let value = |end: &Option<Box<Expr>>| match unwrapped(end.as_ref()?) {
            Expr::Lit(syn::ExprLit { lit: Lit::Int(value), .. }) => value.base10_parse::<u128>().ok(),
            _ => None,
        };
        let end = value(&range.end)?.saturating_add(matches!(range.limits, RangeLimits::Closed(_)).into());
        Some(end.saturating_sub(value(&range.start)?)).filter(|_| self.stride() != Stride::Any)
    }
}
