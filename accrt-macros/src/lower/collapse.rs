//! Checks that collapsing a nest does not change what it does.
//!
//! The plain loops evaluate an inner range, and a `let` between the loops, once for each row. A launch evaluates the
//! range once in all, and the `let` once for each element. That is the same only if neither has any effect.

use super::Lowerer;
use crate::errors::with_help;
use crate::nest::Nest;
use crate::path::{VariablePath, unwrapped};
use crate::scope::bound_names;
use accrt_kernels::ir::ExprKind;
use accrt_kernels::operations::Operation;
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Expr, Stmt};

const COLLAPSE_FEWER: &str = "collapse fewer loops, so that the inner one runs in sequence";

impl Lowerer<'_> {
    pub(super) fn check_collapse(&mut self, nest: &Nest) {
        let kernel = &self.out.kernel;
        let sunk = &nest.body.stmts[..nest.sunk];
        let has_effect = |kind: &ExprKind| match kind {
            ExprKind::Let(variable, _) => kernel[*variable].assigned,
            other => matches!(other, ExprKind::Assign { .. } | ExprKind::Continue(_)),
        };
        for (id, statement) in kernel[kernel.body].kind.children().into_iter().zip(sunk) {
            if kernel.contains(id, &has_effect) {
                let problem = "a `let` between collapsed loops may not change anything, nor be changed";
                self.errors.add(statement, with_help(problem, COLLAPSE_FEWER));
            }
        }

        let lets = sunk
            .iter()
            .filter_map(|statement| if let Stmt::Local(local) = statement { Some(&local.pat) } else { None });
        let mut varying: Vec<_> = lets.flat_map(bound_names).collect();
        for (pair, parallel) in nest.headers.windows(2).zip(kernel.loops.clone()) {
            if self.out.kernel[parallel.variable].assigned {
                self.errors
                    .add(&pair[0].pattern, with_help("a collapsed loop's variable may not be changed", COLLAPSE_FEWER));
            }
            varying.extend(bound_names(&pair[0].pattern));
            InnerRange { lowerer: self, varying: &varying }.visit_expr(&pair[1].values);
        }
    }
}

struct InnerRange<'a, 'b> {
    lowerer: &'a mut Lowerer<'b>,
    varying: &'a [String],
}

impl InnerRange<'_, '_> {
    fn changes(&self, path: &VariablePath) -> bool {
        path.root_name().is_some_and(|name| self.varying.contains(&name)) || self.lowerer.out.reductions.contains(path)
    }

    fn is_written(&self, array: &Expr) -> Option<VariablePath> {
        let out = &self.lowerer.out;
        let is_written = |path: &VariablePath| {
            out.arrays.iter().zip(&out.kernel.arrays).any(|(own, array)| own == path && array.written)
        };
        VariablePath::of(array).filter(is_written)
    }
}

impl Visit<'_> for InnerRange<'_, '_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let changing = match unwrapped(expr) {
            Expr::Index(element) => self.is_written(&element.expr),
            other => VariablePath::of(other).filter(|path| self.changes(path)),
        };
        if let Some(path) = changing {
            let problem = format!("the range of a collapsed loop depends on `{path}`, which changes in the nest");
            return self.lowerer.errors.add(expr, with_help(problem, COLLAPSE_FEWER));
        }
        let is_pure = match unwrapped(expr) {
            Expr::Binary(binary) => Operation::operator(&binary.op.to_token_stream().to_string(), 2).is_some(),
            Expr::MethodCall(call) => {
                let name = call.method.to_string();
                ["len", "shape", "clone", "rev", "step_by"].contains(&name.as_str())
                    || Operation::method(&name, call.args.len() + 1).is_some()
            }
            Expr::Array(_) | Expr::Cast(_) | Expr::Field(_) | Expr::Index(_) | Expr::Lit(_) => true,
            other => matches!(other, Expr::Path(_) | Expr::Range(_) | Expr::Unary(_)),
        };
        if is_pure {
            visit::visit_expr(self, unwrapped(expr));
        } else {
            let problem = "the range of a collapsed inner loop is evaluated only once, so it cannot hold this";
            self.lowerer.errors.add(expr, with_help(problem, "compute it with `let` before the nest"));
        }
    }

    fn visit_type(&mut self, _: &syn::Type) {}
}
