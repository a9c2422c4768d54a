//! Takes apart the `for` loops under a `parallel loop` directive.

use crate::body::updates::has_no_effect;
use crate::body::{Declarations, names};
use crate::directive::{Directive, Kind, Schedule};
use crate::errors::with_help;
use crate::function::is_acc;
use crate::items::{self, Items};
use crate::path::{VariablePath, mentions, unwrapped};
use crate::prelude::is_method_of_numbers;
use crate::region::hidden;
use crate::scope::bound_names;
use accrt_kernels::cuda::MAX_COLLAPSE;
use accrt_kernels::ir::{Adaptor, Stride};
use proc_macro2::Span;
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::{Block, Error, Expr, ExprForLoop, Ident, Label, Lit, Pat, RangeLimits, Result, Stmt, parse_quote};

/// The collapsed loops, outermost first, around one body.
pub struct Nest {
    pub headers: Vec<Header>,
    pub body: Block,
    /// Those of the inner loops that were collapsed.
    pub directives: Vec<Directive>,
    /// A loop that `collapse` names, and that could be collapsed if its range were written more plainly.
    pub left_out: Option<Span>,
    /// It may run in order, so no check stops an iteration from changing what a later one evaluates again.
    auto: bool,
}

pub struct Header {
    pub label: Option<Label>,
    pub pattern: Pat,
    /// The whole expression after `in`, or for an iterator the range of its positions.
    pub values: Expr,
    /// That expression without its adaptors.
    pub range: Expr,
    pub adaptors: Vec<Adaptor<Expr>>,
    /// Locals that evaluating the range sets, for the body to use.
    pub locals: Vec<Ident>,
}

impl Nest {
    /// Collapses `depth` loops, and further ones that have a `loop` directive. Where that would change what the nest
    /// does, as in a triangle, the inner loop becomes a vector loop instead.
    pub fn parse(outermost: &ExprForLoop, mut depth: usize, auto: bool) -> Result<Nest> {
        let mut nest =
            Nest { headers: Vec::new(), body: outermost.body.clone(), directives: Vec::new(), left_out: None, auto };
        let (mut current, mut between) = (outermost.clone(), Vec::new());
        loop {
            between.extend(nest.add_header(&current)?);
            let is_asked = nest.headers.len() < depth;
            let statements = &mut current.body.stmts;
            let lets = statements.iter().take_while(|statement| matches!(statement, Stmt::Local(_))).count();
            let (lets, [Stmt::Expr(Expr::ForLoop(inner), _)]) = statements.split_at_mut(lets) else {
                if is_asked {
                    return Err(not_a_nest(&current.body, depth));
                }
                break;
            };
            let directive = match inner.attrs.as_slice() {
                [only] if is_acc(only.path()) => only.parse_args::<Directive>().ok(),
                _ => None,
            };
            let directive = directive.filter(|directive| {
                let is_parallel = directive.kind == Kind::Loop
                    && matches!(directive.schedule, Schedule::Unstated | Schedule::Independent);
                let own = lets.iter().flat_map(|statement| {
                    if let Stmt::Local(local) = statement { bound_names(&local.pat) } else { vec![] }
                });
                is_parallel
                    && !own.into_iter().any(|name| {
                        directive.reductions.iter().any(|item| item.variable.root_name() == Some(name.clone()))
                    })
            });
            let is_wanted = directive.is_some() || (is_asked && inner.attrs.is_empty());
            if !is_wanted || nest.headers.len() == MAX_COLLAPSE || !nest.can_take(&between, lets, inner, is_asked) {
                if is_asked && inner.attrs.is_empty() {
                    let lets = [&between[..], lets].concat();
                    nest.left_out = (!nest.steers(&lets, &inner.expr)).then_some(inner.for_token.span);
                    inner.attrs.push(if auto {
                        parse_quote!(#[acc(loop auto)])
                    } else {
                        parse_quote!(#[acc(loop vector)])
                    });
                }
                break;
            }
            depth = depth
                .max(nest.headers.len() + directive.as_ref().and_then(|directive| directive.collapse).unwrap_or(1));
            nest.directives.extend(directive);
            between.extend_from_slice(lets);
            current = inner.clone();
        }
        if between.is_empty() || Declarations::of(&current.body).is_empty() {
            between.extend(current.body.stmts);
        } else {
            // An item's scope is its whole block, and must not take in what comes from outside the loop.
            let body = &current.body;
            between.push(parse_quote!(#body));
        }
        nest.body = Block { brace_token: current.body.brace_token, stmts: between };
        Ok(nest)
    }

    /// For an iterator, gives the statement that binds the loop's pattern to the item.
    fn add_header(&mut self, source: &ExprForLoop) -> Result<Option<Stmt>> {
        if !items::is_iterator(&source.expr) {
            self.headers.push(Header::parse(source));
            return Ok(None);
        }
        let (items, position, pattern) =
            (Items::of(&source.expr, self.auto)?, hidden(format!("position{}", self.headers.len())), &source.pat);
        let (count, item) = (items.count(), items.item(&parse_quote!(#position)));
        let counted = ExprForLoop { pat: parse_quote!(#position), expr: parse_quote!(0..#count), ..source.clone() };
        self.headers.push(Header { locals: items.locals(), ..Header::parse(&counted) });
        Ok(Some(parse_quote!(let #pattern = #item;)))
    }

    /// Whether `range` depends on the loops so far, directly or through `lets`.
    fn steers(&self, lets: &[Stmt], range: &Expr) -> bool {
        let counters = self.headers.iter().flat_map(|header| bound_names(&header.pattern)).collect();
        names::derived(&parse_quote!({ #(#lets)* }), counters)
            .iter()
            .any(|name| mentions(range.to_token_stream(), name) > 0)
    }

    /// A launch evaluates an inner range once in all, and a `let` between the loops once for each element. The plain
    /// loops do each once for a row, which is the same only if the range is invariant and neither has any effect.
    fn can_take(&self, earlier: &[Stmt], lets: &[Stmt], inner: &ExprForLoop, is_asked: bool) -> bool {
        let mut varying: Vec<_> = self.headers.iter().flat_map(|header| bound_names(&header.pattern)).collect();
        let finders = [names::changed, names::handed_over].into_iter().filter(|_| self.auto);
        let changing = Vec::from_iter(finders.flat_map(|find| find(&inner.body, &[])));
        let mut is_safe = self.headers.iter().all(|header| mentions(header.pattern.to_token_stream(), "mut") == 0);
        for (at, statement) in earlier.iter().chain(lets).enumerate() {
            let Stmt::Local(syn::Local { pat, init: Some(init), .. }) = statement else { return false };
            varying.extend(bound_names(pat));
            // Unasked, nothing is collapsed that could turn a read for the row into a read for each element.
            let is_plain = |value: &Expr| is_simple(value, &[], is_asked) && !names::reads_any(value, &changing);
            is_safe &= init.diverge.is_none()
                && mentions(pat.to_token_stream(), "mut") == 0
                && (at < earlier.len() || is_plain(&init.expr));
        }
        let is_shadowed = |name: &String| mentions(quote!(#(#earlier)* #(#lets)*), name) > 0;
        let mut values = (*inner.expr).clone();
        let may_change = [names::changed, names::handed_over].map(|find| find(&inner.body, &[])).concat();
        let may_index = is_asked && !names::reads_any(&inner.expr, &may_change);
        let (range, adaptors) = split_adaptors(&mut values);
        let steps = adaptors
            .into_iter()
            .filter_map(|adaptor| if let Adaptor::StepBy(step) = adaptor { Some(step) } else { None });
        is_safe
            && !items::is_iterator(&inner.expr)
            && steps.chain([range]).all(|part| is_simple(part, &varying, may_index))
            && !names::reads_any(&inner.expr, &changing)
            && !bound_names(&inner.pat).iter().any(is_shadowed)
    }
}

/// Whether `expr` calls only the methods of numbers and sizes, and names none of `varying`.
fn is_simple(expr: &Expr, varying: &[String], may_index: bool) -> bool {
    struct Check<'a> {
        varying: &'a [String],
        may_index: bool,
        holds: bool,
    }
    impl Visit<'_> for Check<'_> {
        fn visit_expr(&mut self, expr: &Expr) {
            self.holds &= match expr {
                Expr::Path(_) => VariablePath::of(expr)
                    .and_then(|path| path.root_name())
                    .is_none_or(|name| !self.varying.contains(&name)),
                Expr::MethodCall(call) => {
                    names::is_size_method(&call.method) || is_method_of_numbers(&call.method.to_string())
                }
                Expr::Call(call) => crate::translate::standard_function(&call.func).is_some(),
                Expr::Index(element) => {
                    self.may_index || matches!(&*element.expr, Expr::MethodCall(call) if call.method == "shape")
                }
                other => !matches!(other, Expr::Macro(_) | Expr::Try(_)),
            };
            visit::visit_expr(self, expr);
        }
    }
    let mut check = Check { varying, may_index, holds: has_no_effect(expr) };
    check.visit_expr(expr);
    check.holds
}

fn not_a_nest(body: &Block, depth: usize) -> Error {
    let problem = format!("`collapse({depth})` needs {depth} `for` loops, each directly inside the last");
    let message =
        with_help(problem, "put `#[acc(loop vector)]` on the inner loop instead, which allows code around it");
    let stray =
        body.stmts.iter().find(|statement| !matches!(statement, Stmt::Local(_) | Stmt::Expr(Expr::ForLoop(_), _)));
    match stray.or(body.stmts.last()) {
        Some(statement) => Error::new_spanned(statement, message),
        None => Error::new_spanned(body, message),
    }
}

/// Splits `range.rev().step_by(n)` and the like into the range and its adaptors, in the order in which they apply.
fn split_adaptors(values: &mut Expr) -> (&mut Expr, Vec<Adaptor<&mut Expr>>) {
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
        let adaptors = adaptors.iter().map(|adaptor| adaptor.map(|step| Expr::clone(step)));
        let (range, adaptors) = (range.clone(), adaptors.collect());
        Header {
            label: source.label.clone(),
            pattern: (*source.pat).clone(),
            values,
            range,
            adaptors,
            locals: Vec::new(),
        }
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
