//! Expands each directive that the walk over a function meets.

use super::{Walker, attributes, is_acc};
use crate::compute::Context;
use crate::directive::{Construct, Directive, Kind, Schedule};
use crate::errors::with_help;
use crate::host_use::Position;
use crate::marked_call;
use crate::region::{self, Surroundings, hidden};
use crate::stray::{Forget, first_directive};
use crate::{host_data, standalone, suspension};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use std::mem;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Expr, parse_quote};

impl Walker<'_> {
    /// Gives the statements of an `acc!`.
    pub(super) fn standalone(&mut self, invocation: &syn::Macro) -> Vec<TokenStream> {
        match invocation.parse_body::<Directive>() {
            Ok(directive) if directive.kind.stands_alone() => {
                directive.report_ignored(self.errors);
                return standalone::expand(&directive, &mut self.scope);
            }
            Ok(Directive { kind, span, .. }) => {
                let mend = format!("write `#[acc({} ..)]` before the code that it applies to", kind.name());
                self.errors.add_at(span, with_help(format!("`{}` cannot stand alone", kind.name()), mend));
            }
            Err(error) => self.errors.push(error),
        }
        Vec::new()
    }

    /// After an error `expr` stays as plain Rust, so that rustc adds no errors of its own making.
    pub(super) fn directive(&mut self, attribute: &Attribute, expr: &mut Expr) {
        let expanded = attribute.parse_args::<Directive>().and_then(|directive| {
            directive.report_ignored(self.errors);
            // Its loops may run on the host.
            self.scope.note_reads(|_| directive.condition.is_some());
            self.apply(directive, attribute, expr)
        });
        match expanded {
            Ok(Some(expansion)) => *expr = expansion,
            Ok(None) => Forget.visit_expr_mut(expr),
            Err(error) => {
                self.errors.push(error);
                Forget.visit_expr_mut(expr);
            }
        }
    }

    fn apply(&mut self, directive: Directive, attribute: &Attribute, expr: &mut Expr) -> syn::Result<Option<Expr>> {
        let misplaced = |problem: String, mend: &str| Err(syn::Error::new(directive.span, with_help(problem, mend)));
        let name = directive.kind.name();
        match (directive.kind, &mut *expr, self.compute.clone()) {
            (Kind::Data | Kind::HostData, ..) => Ok(Some(self.data_region(&directive, attribute, expr))),
            (Kind::Compute(..), _, Some(_)) => {
                misplaced(format!("`{name}` cannot go inside another compute region"), "write `loop` alone")
            }
            (Kind::Compute(Construct::Serial, false), ..) => {
                self.on_device(expr, |context, body| context.serial(&directive, body.clone()))
            }
            (Kind::Compute(_, false), ..) => Ok(Some(self.compute_region(directive, attribute, expr))),
            (Kind::Compute(_, true), Expr::ForLoop(_), _) => self.single_loop(&directive, expr),
            // The host runs it, and launches the loops inside.
            (Kind::Loop, Expr::ForLoop(source), Some(_))
                if directive.schedule == Schedule::Seq && first_directive(source.to_token_stream()).is_some() =>
            {
                let before = self.control_flow(expr, Position::Value);
                Ok(Some(parse_quote!({ #(#before)* #expr })))
            }
            (Kind::Loop, Expr::ForLoop(source), Some(region)) => {
                self.single_loop(&directive.within(&region, source), expr)
            }
            (Kind::Loop, Expr::ForLoop(_), None) => {
                misplaced("`loop` is outside any compute region".to_string(), "write `parallel loop`")
            }
            (Kind::Loop | Kind::Compute(..), ..) => misplaced(
                format!("`{name}` goes on a `for` loop"),
                "write `for i in a..b`, so that the number of iterations is known before the first",
            ),
            (Kind::Call, ..) => Err(marked_call::misplaced(directive.span)),
            (Kind::Atomic(_) | Kind::Cache, ..) => {
                misplaced(format!("`{name}` is outside any parallel loop"), "remove it")
            }
            _ => misplaced(format!("`{name}` stands alone"), &format!("write `acc!({name} ..);`")),
        }
    }

    fn data_region(&mut self, directive: &Directive, attribute: &Attribute, body: &mut Expr) -> Expr {
        suspension::refuse_awaits(body, self.errors);
        let surroundings = Surroundings { region: quote!(#attribute #body), local_macros: &self.local_macros };
        let enqueue = standalone::enqueue(directive, &self.scope);
        let queue = enqueue
            .as_ref()
            .map_or(quote!(::accrt::__private::Activity::SYNC), |_| region::queue().into_token_stream());
        let mut clauses = region::open(directive, &mut self.scope, Some(&surroundings));
        let [region, enabled, region_enabled] = ["region", "enabled", "region_enabled"].map(hidden);
        match directive.kind {
            Kind::Compute(..) => clauses.extend(quote!(let #region_enabled = #enabled;)),
            Kind::HostData => clauses.extend(host_data::rebind(directive, &body.to_token_stream(), &mut self.scope)),
            _ => {}
        }
        let others = take_other_attributes(attributes(body).expect("it had a directive"));
        let before = self.expr(body, Position::Value);
        let is_data = directive.kind == Kind::Data;
        let waits = quote!(#enqueue let #region = ::accrt::__private::Region::open(#is_data, #queue););
        parse_quote!(#(#others)* { #waits #clauses #(#before)* #body })
    }

    /// Its loops become kernels. Its other statements run on the host, which gives what the plain program gives.
    fn compute_region(&mut self, directive: Directive, attribute: &Attribute, body: &mut Expr) -> Expr {
        let (outer, kernels_before) = (self.compute.replace(directive.clone()), self.kernels);
        let expanded = self.data_region(&directive, attribute, body);
        self.compute = outer;
        if self.kernels == kernels_before {
            self.errors.warn(
                directive.span,
                "this region has no effect, as it holds no `loop`; use `serial` to run other code on the device",
            );
        }
        expanded
    }

    fn single_loop(&mut self, directive: &Directive, expr: &mut Expr) -> syn::Result<Option<Expr>> {
        self.on_device(expr, |context, expr| match expr {
            Expr::ForLoop(source) => context.single_loop(directive, source),
            _ => unreachable!("the caller has looked"),
        })
    }

    fn on_device(
        &mut self,
        expr: &mut Expr,
        expand: impl FnOnce(&mut Context, &Expr) -> syn::Result<Option<Expr>>,
    ) -> syn::Result<Option<Expr>> {
        let mut bare = expr.clone();
        let others = attributes(&mut bare).map(mem::take).unwrap_or_default();
        if let Some(second) = others.iter().find(|attribute| is_acc(attribute.path())) {
            let message =
                with_help("a directive that makes a kernel must be the last on its code", "put `data` above it");
            return Err(syn::Error::new_spanned(second, message));
        }
        self.kernels += 1;
        let expanded =
            expand(&mut Context { function: &self.name, scope: &mut self.scope, errors: self.errors }, &bare)?;
        Ok(expanded.map(|launch| Expr::Verbatim(quote!(#(#others)* #launch))))
    }
}

fn take_other_attributes(attrs: &mut Vec<Attribute>) -> Vec<Attribute> {
    let is_other =
        |attribute: &mut Attribute| matches!(attribute.style, syn::AttrStyle::Outer) && !is_acc(attribute.path());
    attrs.extract_if(.., is_other).collect()
}
