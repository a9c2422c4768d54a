//! Decides what kernel, if any, a loop or block under `parallel`, `kernels` or `serial` becomes.

use crate::directive::{Construct, Directive, Kind, Schedule};
use crate::errors::Errors;
use crate::function::is_acc;
use crate::kernel::{self, Failure};
use crate::nest::Nest;
use crate::path::mentions;
use crate::region::{self, hidden};
use crate::scope::Scope;
use crate::standalone;
use crate::{items, kernels_region};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprForLoop, parse_quote};

impl Directive {
    /// A `loop` directive, with what it inherits from the region around it.
    pub fn within(mut self, region: &Directive, source: &ExprForLoop) -> Directive {
        let is_named =
            |root: Option<String>| root.is_none_or(|name| mentions(source.body.to_token_stream(), &name) > 0);
        self.reductions.extend(region.reductions.iter().filter(|item| is_named(item.variable.root_name())).cloned());
        self.privates.extend(region.privates.iter().filter(|path| is_named(path.root_name())).cloned());
        self.trusted.extend(region.trusted.iter().filter(|path| is_named(path.root_name())).cloned());
        self.vector_length = self.vector_length.or(region.vector_length);
        self.fast_math |= region.fast_math;
        let enabled = hidden("region_enabled");
        self.condition = Some(parse_quote!(#enabled));
        if let Kind::Compute(construct, _) = region.kind {
            self.kind = Kind::Compute(construct, true);
        }
        self
    }
}

pub struct Context<'a> {
    pub function: &'a str,
    pub scope: &'a mut Scope,
    pub errors: &'a mut Errors,
}

impl Context<'_> {
    /// Expands a combined directive, such as `parallel loop`. `None` if errors have been reported.
    pub fn single_loop(&mut self, directive: &Directive, source: &ExprForLoop) -> syn::Result<Option<Expr>> {
        let (mut directive, written) = (directive.clone(), ExprForLoop { attrs: Vec::new(), ..source.clone() });
        let (mut source, mut depth) = (written.clone(), directive.collapse.unwrap_or(1));
        if directive.kind == Kind::Compute(Construct::Kernels, true) && directive.schedule == Schedule::Unstated {
            directive.schedule = Schedule::Auto;
            depth = directive.collapse.unwrap_or_else(|| kernels_region::choose_depth(&mut source));
        }
        if directive.kind == Kind::Compute(Construct::Serial, true) || directive.schedule == Schedule::Seq {
            return self.serial(&directive, written.into());
        }
        let auto = directive.schedule == Schedule::Auto;
        let reason = match auto.then(|| items::obstacle(&source)).flatten() {
            Some(reason) => reason,
            None => {
                let nest = Nest::parse(&source, depth, auto)?;
                nest.directives.iter().for_each(|inner| inner.report_ignored(self.errors));
                if let Some(span) = nest.left_out.filter(|_| directive.collapse.is_some()) {
                    let advice = "this loop is shared among a few threads and not collapsed, since its range or a `let` \
                        before it might then run another number of times; compute those before the nest, or inside it";
                    self.errors.warn(span, advice);
                }
                match self.expand(&directive, written.clone().into(), &nest, false) {
                    Err(Failure::Carries(variable)) => format!("each iteration needs `{variable}` from the one before"),
                    outcome => return Ok(outcome.ok()),
                }
            }
        };
        self.errors.warn(source.for_token.span, &format!("this loop runs in sequence, because {reason}"));
        self.serial(&directive, written.into())
    }

    /// Runs `body` on the device, in one thread.
    pub fn serial(&mut self, directive: &Directive, body: Expr) -> syn::Result<Option<Expr>> {
        let mut inside = body.clone();
        InSequence.visit_expr_mut(&mut inside);
        let mut nest = Nest::parse(&parse_quote!(for _ in 0..1 {}), 1, false)?;
        nest.body = parse_quote!({ #inside; });
        let directive = Directive { schedule: Schedule::Independent, ..directive.clone() };
        Ok(self.expand(&directive, body, &nest, true).ok())
    }

    fn expand(&mut self, directive: &Directive, written: Expr, nest: &Nest, serial: bool) -> Result<Expr, Failure> {
        // The kernel must know what the directive's own clauses map.
        let mark = self.scope.mark();
        let enqueue = standalone::enqueue(directive, self.scope);
        let clauses = region::open(directive, self.scope, None);
        let kernel = kernel::translate(self.function, directive, nest, serial, self.scope, self.errors)
            .inspect_err(|_| self.scope.restore(mark))?;
        let launch = kernel::launch(written, nest, &kernel, self.scope);
        Ok(Expr::Verbatim(quote!({ #enqueue #clauses #launch })))
    }
}

/// Removes the `loop` directives in a serial region, which has one thread.
struct InSequence;

impl VisitMut for InSequence {
    fn visit_expr_for_loop_mut(&mut self, source: &mut ExprForLoop) {
        let is_loop = |attribute: &syn::Attribute| {
            is_acc(attribute.path()) && attribute.parse_args::<Directive>().is_ok_and(|inner| inner.kind == Kind::Loop)
        };
        source.attrs.retain(|attribute| !is_loop(attribute));
        visit_mut::visit_expr_for_loop_mut(self, source);
    }
}
