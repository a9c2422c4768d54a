//! Walks a body while keeping track of the names that are bound inside it.

use super::Declarations;
use crate::path::{VariablePath, mentions, unwrapped};
use crate::scope::{bound_by_test, bound_names};
use accrt_kernels::operations::Operation;
use quote::ToTokens;
use std::collections::HashSet;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Block, Expr, Pat};

#[derive(Default)]
pub struct Locals {
    names: HashSet<String>,
    /// The same, in the order of their outermost bindings.
    order: Vec<String>,
    pub declarations: Declarations,
}

impl Locals {
    fn bind(&mut self, names: impl IntoIterator<Item = String>) {
        self.order.extend(names.into_iter().filter(|name| self.names.insert(name.clone())));
    }

    pub fn has(&self, path: &VariablePath) -> bool {
        path.root_name().is_some_and(|name| self.names.contains(&name))
    }

    pub fn are_named_in(&self, code: &impl ToTokens) -> bool {
        used(code).iter().any(|path| self.has(path))
    }
}

pub trait Visitor {
    /// Returns whether to go on into the expression.
    fn visit(&mut self, expr: &mut Expr, locals: &Locals) -> bool;
}

impl<F: FnMut(&mut Expr, &Locals) -> bool> Visitor for F {
    fn visit(&mut self, expr: &mut Expr, locals: &Locals) -> bool {
        self(expr, locals)
    }
}

pub fn walk(body: &mut Block, bound: &[String], visitor: &mut impl Visitor) {
    let mut locals = Locals::default();
    locals.bind(bound.iter().cloned());
    Walker { locals, visitor }.visit_block_mut(body);
}

pub fn is_compound_assignment(operator: &BinOp) -> bool {
    let symbol = operator.to_token_stream().to_string();
    symbol.ends_with('=') && !matches!(symbol.as_str(), "==" | "!=" | "<=" | ">=")
}

/// Whether it asks for the size of a variable or a field.
pub fn is_size(expr: &Expr) -> bool {
    matches!(expr, Expr::MethodCall(call) if is_size_method(&call.method) && VariablePath::of(&call.receiver).is_some())
}

/// The methods by which a loop may ask for an array's size.
pub fn is_size_method(method: &syn::Ident) -> bool {
    ["len", "shape", "dim", "nrows", "ncols"].iter().any(|name| method == name)
}

/// The places that an expression assigns to.
pub fn targets(expr: &Expr) -> Vec<&Expr> {
    fn parts(left: &Expr) -> Vec<&Expr> {
        match left {
            Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
                elems.iter().flat_map(parts).collect()
            }
            place => vec![place],
        }
    }
    match expr {
        Expr::Assign(assign) => parts(&assign.left),
        Expr::Binary(binary) if is_compound_assignment(&binary.op) => vec![&binary.left],
        _ => Vec::new(),
    }
}

/// The variable or field that a place is, or is an element of.
fn holder(place: &Expr) -> Option<VariablePath> {
    VariablePath::of(place).or_else(|| match unwrapped(place) {
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Index(syn::ExprIndex { expr: inner, .. })
        | Expr::Unary(syn::ExprUnary { expr: inner, .. }) => holder(inner),
        _ => None,
    })
}

fn from_outside(body: &Block, bound: &[String], find: impl Fn(&Expr) -> Vec<VariablePath>) -> Vec<VariablePath> {
    let mut paths = Vec::new();
    walk(&mut body.clone(), bound, &mut |expr: &mut Expr, locals: &Locals| {
        for path in find(expr) {
            if !locals.has(&path) && !paths.contains(&path) {
                paths.push(path);
            }
        }
        VariablePath::of(expr).is_none()
    });
    paths
}

/// `names`, and those that the `let`s of `body` compute from them.
pub fn derived(body: &Block, names: Vec<String>) -> Vec<String> {
    struct Derived(Vec<String>);
    impl syn::visit::Visit<'_> for Derived {
        fn visit_local(&mut self, local: &syn::Local) {
            if self.0.iter().any(|name| mentions(local.to_token_stream(), name) > 0) {
                self.0.extend(bound_names(&local.pat));
            }
        }
    }
    let mut derived = Derived(names);
    syn::visit::Visit::visit_block(&mut derived, body);
    derived.0
}

/// The variables and fields that `code` uses and does not bind.
pub fn used(code: &impl ToTokens) -> Vec<VariablePath> {
    from_outside(&syn::parse_quote!({ #code }), &[], |expr| Vec::from_iter(VariablePath::of(expr)))
}

/// The variables and fields from outside `body` that it assigns to whole, each once.
pub fn assigned(body: &Block, bound: &[String]) -> Vec<VariablePath> {
    from_outside(body, bound, |expr| targets(expr).into_iter().filter_map(VariablePath::of).collect())
}

/// Those that it assigns to or mutably borrows, whole or in part.
pub fn changed(body: &Block, bound: &[String]) -> Vec<VariablePath> {
    from_outside(body, bound, |expr| match expr {
        Expr::Reference(reference) if reference.mutability.is_some() => Vec::from_iter(holder(&reference.expr)),
        other => targets(other).into_iter().filter_map(holder).collect(),
    })
}

/// Those that it hands whole to code which, depending on their types, may change them.
pub fn handed_over(body: &Block, bound: &[String]) -> Vec<VariablePath> {
    from_outside(body, bound, |expr| {
        let parts = match expr {
            Expr::Reference(reference) if reference.mutability.is_some() => vec![&*reference.expr],
            Expr::Call(call) => call.args.iter().collect(),
            Expr::MethodCall(call) if Operation::method(&call.method.to_string(), 1 + call.args.len()).is_none() => {
                call.args.iter().chain([&*call.receiver]).collect()
            }
            Expr::Let(syn::ExprLet { expr, .. }) | Expr::Match(syn::ExprMatch { expr, .. }) => vec![&**expr],
            _ => Vec::new(),
        };
        parts.into_iter().filter_map(VariablePath::of).collect()
    })
}

/// Those whose own bytes it may change. A function's argument is not among them, as that is a value or a reference.
pub fn may_change_in_place(body: &Block, bound: &[String]) -> Vec<VariablePath> {
    let is_harmless = |call: &syn::ExprMethodCall| {
        let is_operation = Operation::method(&call.method.to_string(), 1 + call.args.len()).is_some();
        is_operation || call.method == "iter" || is_size_method(&call.method)
    };
    let lent = from_outside(body, bound, |expr| match expr {
        Expr::MethodCall(call) if is_harmless(call) => Vec::new(),
        Expr::MethodCall(syn::ExprMethodCall { receiver: place, .. })
        | Expr::Let(syn::ExprLet { expr: place, .. })
        | Expr::Match(syn::ExprMatch { expr: place, .. }) => Vec::from_iter(holder(place)),
        _ => Vec::new(),
    });
    [changed(body, bound), lent].concat()
}

/// An array's size does not count, since no kernel can change it.
pub fn reads_any(expr: &Expr, variables: &[VariablePath]) -> bool {
    let mut reads = false;
    walk(&mut syn::parse_quote!({ #expr }), &[], &mut |expr: &mut Expr, _: &Locals| {
        let path = VariablePath::of(expr);
        reads |= path.as_ref().is_some_and(|path| variables.iter().any(|variable| variable.overlaps(path)));
        path.is_none() && !is_size(expr)
    });
    reads
}

struct Walker<'a, V> {
    locals: Locals,
    visitor: &'a mut V,
}

impl<V: Visitor> Walker<'_, V> {
    fn under(&mut self, names: impl IntoIterator<Item = String>, walk: impl FnOnce(&mut Self)) {
        let outer = self.locals.order.len();
        self.locals.bind(names);
        walk(self);
        for name in self.locals.order.drain(outer..) {
            self.locals.names.remove(&name);
        }
    }
}

impl<V: Visitor> VisitMut for Walker<'_, V> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if !self.visitor.visit(expr, &self.locals) {
            return;
        }
        match expr {
            // The names stay bound to the end of the `if`'s first arm, the `while`, or the arm of a `match`.
            Expr::Let(binding) => {
                self.visit_expr_mut(&mut binding.expr);
                self.locals.bind(bound_by_test(&binding.pat));
            }
            Expr::If(branch) => {
                self.under([], |walker| {
                    walker.visit_expr_mut(&mut branch.cond);
                    walker.visit_block_mut(&mut branch.then_branch);
                });
                branch.else_branch.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
            }
            Expr::While(source) => self.under([], |walker| visit_mut::visit_expr_while_mut(walker, source)),
            Expr::ForLoop(source) => {
                self.visit_expr_mut(&mut source.expr);
                self.under(bound_names(&source.pat), |walker| walker.visit_block_mut(&mut source.body));
            }
            Expr::Closure(syn::ExprClosure { inputs, body, .. }) => {
                self.under(inputs.iter().flat_map(bound_names), |walker| walker.visit_expr_mut(body))
            }
            // A function's name is not a variable.
            Expr::Call(call) if matches!(*call.func, Expr::Path(_)) => {
                call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument))
            }
            Expr::Repeat(repeat) => self.visit_expr_mut(&mut repeat.expr),
            other => visit_mut::visit_expr_mut(self, other),
        }
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.under(bound_by_test(&arm.pat), |walker| {
            arm.guard.iter_mut().for_each(|(_, guard)| walker.visit_expr_mut(guard));
            walker.visit_expr_mut(&mut arm.body);
        });
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let declares = self.locals.declarations.enter(block);
        self.under([], |walker| visit_mut::visit_block_mut(walker, block));
        if declares {
            self.locals.declarations.leave();
        }
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
        let is_test = local.init.as_ref().is_some_and(|init| init.diverge.is_some());
        self.locals.bind(if is_test { bound_by_test(&local.pat) } else { bound_names(&local.pat) });
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        // The value may be about to stop being the field's own name.
        field.colon_token.get_or_insert_default();
        self.visit_expr_mut(&mut field.expr);
    }

    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_pat_mut(&mut self, _: &mut Pat) {}

    fn visit_path_mut(&mut self, _: &mut syn::Path) {}

    fn visit_angle_bracketed_generic_arguments_mut(&mut self, _: &mut syn::AngleBracketedGenericArguments) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
}
