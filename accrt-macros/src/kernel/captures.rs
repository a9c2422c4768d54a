//! Finds what a loop takes from the function around it, and rewrites the body in terms of that.

use crate::body::names::{self, Locals};
use crate::body::{Declarations, atomic};
use crate::directive::ReductionItem;
use crate::errors::{Errors, with_help};
use crate::path::{VariablePath, compact, has_three, unwrapped};
use crate::region::hidden;
use crate::scope::Scope;
use crate::translate::CAPTURE;
use accrt_kernels::syntax::Role;
use proc_macro2::{Delimiter, Span, TokenTree};
use quote::quote;
use syn::spanned::Spanned;
use syn::{Block, Expr, Ident, parse_quote_spanned};

pub struct Captured {
    pub path: VariablePath,
    pub role: Role,
    /// For a reduction into an element: that element, as written.
    pub element: Option<Expr>,
    /// For that element's subscript: what the host evaluates into the path, which is a local of the expansion.
    pub initial: Option<Expr>,
    /// How many subscripts the body gives it, if it indexes it directly.
    pub rank: Option<usize>,
    /// Its name says that it is not a variable.
    pub is_constant: bool,
    /// So it may have no address until it is borrowed.
    pub may_be_constant: bool,
    /// The body's own items that its path, or its `initial`, may name.
    pub declarations: Declarations,
    /// The function's variables that are named in it, which those items must not hide.
    pub variables: Vec<Ident>,
    pub mapped: bool,
    pub trusted: bool,
}

impl Captured {
    pub fn name(&self) -> String {
        self.element.as_ref().map_or_else(|| self.path.to_string(), compact)
    }

    /// Whether the body's uses mean a copy of the iteration's own, and not the variable.
    pub fn is_copied(&self) -> bool {
        matches!(self.role, Role::Private | Role::Partial | Role::PartialOfElement { .. })
    }

    /// Whether the body can change the variable itself.
    pub fn is_in_place(&self) -> bool {
        !self.is_copied() && !self.is_constant
    }
}

/// The local through which the body reaches a capture.
pub fn reference(at: usize, span: Span) -> Ident {
    Ident::new(&format!("{CAPTURE}{at}"), Span::mixed_site().located_at(span))
}

pub struct Captures<'a> {
    list: Vec<Captured>,
    /// What a clause names or the body may change, which is no constant.
    changing: Vec<VariablePath>,
    scope: &'a Scope,
    pub counters: Vec<String>,
}

/// The base of an element, a field or a method call, which is borrowed rather than read.
fn base(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Index(syn::ExprIndex { expr: base, .. }) | Expr::Reference(syn::ExprReference { expr: base, .. }) => {
            Some(base)
        }
        Expr::MethodCall(call) if matches!(call.method.to_string().as_str(), "len" | "iter") => Some(&call.receiver),
        _ => None,
    }
}

impl<'a> Captures<'a> {
    pub fn new(scope: &'a Scope, counters: Vec<String>) -> Self {
        Captures { list: Vec::new(), changing: Vec::new(), scope, counters }
    }

    pub fn add(&mut self, path: VariablePath, role: Role) -> usize {
        self.add_under(Declarations::default(), path, role)
    }

    fn add_under(&mut self, declarations: Declarations, path: VariablePath, role: Role) -> usize {
        let known = self.list.iter().position(|known| {
            known.path == path && known.declarations == declarations && known.role == role && known.element.is_none()
        });
        known.unwrap_or_else(|| {
            let is_constant = path.is_constant() && !self.scope.is_bound(&path);
            let mapped = self.scope.mappings().iter().any(|mapping| path.holds(&mapping.variable));
            self.list.push(Captured {
                path,
                role,
                element: None,
                initial: None,
                rank: None,
                is_constant,
                may_be_constant: is_constant,
                declarations,
                variables: Vec::new(),
                mapped,
                trusted: false,
            });
            self.list.len() - 1
        })
    }

    /// The capture that stands for the partial result.
    pub fn add_reduced(&mut self, item: &ReductionItem, of_subscript: Declarations) -> usize {
        let Some(subscript) = item.element() else { return self.add(item.variable.clone(), Role::Partial) };
        let array = self.add(item.variable.undereferenced(), Role::Plain);
        let name = hidden(format!("subscript{}", self.list.len()));
        let index = self.add(VariablePath::of(&syn::parse_quote!(#name)).expect("it is a name"), Role::Plain);
        (self.list[index].initial, self.list[index].declarations) = (Some(subscript.clone()), of_subscript);
        let partial = self.add(item.variable.clone(), Role::PartialOfElement { array, index });
        self.list[partial].element = Some(item.target.clone());
        partial
    }

    pub fn is_indexed(&self, variable: &VariablePath, body: &mut Block) -> bool {
        let mut found = false;
        names::walk(body, &self.counters, &mut |expr: &mut Expr, locals: &Locals| {
            found |= matches!(expr, Expr::Index(element) if VariablePath::of(&element.expr).is_some_and(|path| path == *variable && !locals.has(&path)));
            true
        });
        found
    }

    fn is_variable(&self, path: &VariablePath) -> bool {
        !path.is_constant() || self.scope.is_bound(path)
    }

    /// Those that decide what a path means, unless it is known to be a variable's.
    fn declarations(&self, path: &VariablePath, locals: &Locals) -> Declarations {
        if self.is_surely_variable(path) {
            Declarations::default()
        } else {
            locals.declarations.that_may_define(&path.root.clone().into())
        }
    }

    fn is_surely_variable(&self, path: &VariablePath) -> bool {
        self.scope.is_certainly_variable(path) || self.changing.iter().any(|known| known.shares_root(path))
    }

    /// Whether only variables are named in it, and so none of the body's items.
    pub fn is_of_variables(&self, subscript: &Expr) -> bool {
        let is_call = |[name, arguments, _]: &[TokenTree; 3]| matches!((name, arguments), (TokenTree::Ident(_), TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis);
        !has_three(quote!(#subscript;), &is_call)
            && names::used(subscript).iter().all(|path| self.is_surely_variable(path))
    }

    /// Every path from outside that the body uses, once. Constants count only where they are borrowed, as a table is.
    fn used(&self, body: &mut Block, errors: &mut Errors) -> (Vec<(VariablePath, Declarations)>, Vec<VariablePath>) {
        let (mut used, mut atomic) = (Vec::new(), Vec::new());
        names::walk(body, &self.counters, &mut |expr: &mut Expr, locals: &Locals| {
            let outer = |expr: &Expr| VariablePath::of(expr).filter(|path| !locals.has(path));
            if let Expr::Call(call) = &*expr {
                if let Some(closure) = outer(&call.func).filter(|path| self.scope.is_bound(path)) {
                    let problem = format!("a parallel loop cannot call `{closure}`, which is made outside it");
                    errors.add(
                        &call.func,
                        with_help(problem, "define the closure inside the loop, or make it an `#[accrt::routine]`"),
                    );
                }
                if compact(&call.func) == atomic::READ {
                    atomic.extend(call.args.first().and_then(base).and_then(outer));
                }
            }
            atomic.extend(atomic::as_call(expr).and_then(|(place, _)| outer(place)));
            let is_table = |path: &VariablePath| {
                path.root.path.segments.last().is_some_and(|last| !last.ident.to_string().contains(char::is_lowercase))
            };
            let (table, path) = (base(expr).and_then(outer).filter(is_table), VariablePath::of(expr));
            for found in table.into_iter().chain(outer(expr).filter(|path| self.is_variable(path))) {
                let declarations = self.declarations(&found, locals);
                let found = (found, declarations);
                if !used.contains(&found) {
                    used.push(found);
                }
            }
            path.is_none()
        });
        (used, atomic)
    }

    /// The body assigns to the variables in `shared`, and may turn out to change those in `changeable`.
    pub fn localise(
        mut self,
        body: &mut Block,
        [shared, changeable]: [&[VariablePath]; 2],
        trusted: &[VariablePath],
        errors: &mut Errors,
    ) -> Vec<Captured> {
        let at_risk = names::may_change_in_place(body, &self.counters);
        self.changing = self.list.iter().map(|known| known.path.clone()).collect();
        self.changing.extend(at_risk.iter().filter(|path| self.scope.is_bound(path)).cloned());
        let (mut used, atomic) = self.used(body, errors);
        for copied in self.list.iter().filter(|captured| captured.is_copied() && captured.element.is_none()) {
            if let Some((whole, _)) = used.iter().find(|(path, _)| path.holds(&copied.path) && *path != copied.path) {
                let problem =
                    format!("the loop has its own copy of `{}`, so it cannot also use all of `{whole}`", copied.path);
                errors.add(&whole.expr, with_help(problem, "work on a local variable, and store it after the loop"));
            }
        }
        used.retain(|(path, _)| !self.list.iter().any(|known| known.element.is_none() && known.path.holds(path)));
        for (path, declarations) in &used {
            // `self.a` is reached through `self`, if the body uses that too.
            if !used.iter().any(|(other, its)| other.holds(path) && other != path && its == declarations) {
                let is_shared = shared.iter().chain(&atomic).any(|written| path.holds(written));
                let role = match () {
                    () if is_shared => Role::Shared,
                    () if self.is_variable(path) && changeable.iter().any(|part| path.holds(part)) => Role::Changeable,
                    () => Role::Plain,
                };
                self.add_under(declarations.clone(), path.undereferenced(), role);
            }
        }
        for path in trusted {
            match self.list.iter_mut().find(|captured| captured.path.holds(path)) {
                Some(captured) => captured.trusted = true,
                None => {
                    errors.warn(path.expr.span(), &format!("this has no effect, as the loop does not use `{path}`"))
                }
            }
        }

        names::walk(body, &self.counters.clone(), &mut |expr: &mut Expr, locals: &Locals| {
            if let Expr::Index(element) = &*expr
                && let Some(at) = self.standing_for(&element.expr, locals)
            {
                self.list[at].rank = Some(match &*element.index {
                    Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. }) => {
                        elems.len()
                    }
                    _ => 1,
                });
            }
            let Some(at) = self.standing_for(expr, locals) else { return true };
            let (span, name) = (expr.span(), reference(at, expr.span()));
            *expr = parse_quote_spanned!(span=> (*#name));
            false
        });
        for at in 0..self.list.len() {
            let Captured { path, element, role, .. } = &self.list[at];
            let named = names::used(element.as_ref().unwrap_or(&path.expr));
            let named = named.iter().filter(|own| self.scope.is_bound(own) && self.is_surely_variable(own));
            let variables = named.filter_map(|own| own.root.path.get_ident().cloned()).collect();
            // A constant in lower case, such as `k_B`, looks like a variable that a macro has bound. So does one handed to it.
            let is_unknown = *role == Role::Plain
                && !self.scope.is_certainly_variable(path)
                && path.root_name().is_some_and(|name| !name.starts_with("__accrt"))
                && !at_risk.iter().any(|other| other.overlaps(path));
            self.list[at].may_be_constant |= is_unknown;
            self.list[at].variables = variables;
        }
        self.list
    }

    /// The position of the capture that `expr` is, if it is one.
    fn standing_for(&self, expr: &Expr, locals: &Locals) -> Option<usize> {
        let is_element = |captured: &Captured| captured.element.as_ref().is_some_and(|own| atomic::same(own, expr));
        let element = self.list.iter().position(is_element).filter(|at| !locals.has(&self.list[*at].path));
        element.or_else(|| {
            let path = VariablePath::of(expr).filter(|path| !locals.has(path))?;
            let (declarations, is_deref) =
                (self.declarations(&path, locals), matches!(unwrapped(expr), Expr::Unary(_)));
            self.list.iter().position(|captured| {
                // A copy takes the dereferences with it. Any other capture is what is under them.
                captured.element.is_none()
                    && captured.path == path
                    && captured.declarations == declarations
                    && (!is_deref || matches!(captured.path.expr, Expr::Unary(_)))
            })
        })
    }
}
