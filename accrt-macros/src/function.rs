//! Walks a function, expands its directives, and puts the calls that host code needs before its statements.

mod directives;

use crate::directive::{Construct, Directive, Kind};
use crate::errors::Errors;
use crate::fragments::Parenthesise;
use crate::host_use::{self, Position};
use crate::marked_call::MarkedCall;
use crate::scope::{Scope, bound_idents};
use crate::stray::{Strays, attributes_of, first_directive, has_standalone};
use crate::{callee, elements, kernels_region, showing, suspension};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use std::mem;
use syn::ext::IdentExt;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, FnArg, ItemFn, Stmt, parse_quote};

/// The macros of `log` and `tracing`. A name with a capital that they are handed stays what it was.
const LOG_LEVELS: [&str; 5] = ["trace", "debug", "info", "warn", "error"];

pub fn is_acc(path: &syn::Path) -> bool {
    let names: Vec<_> = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
    names == ["acc"] || names == ["accrt", "acc"]
}

pub fn expand(function: &mut ItemFn, is_callee: bool, errors: &mut Errors) {
    Parenthesise.visit_item_fn_mut(function);
    let mut local_macros = LocalMacros::default();
    local_macros.visit_block(&function.block);
    let name = function.sig.ident.unraw().to_string();
    let mut walker =
        Walker { name, local_macros: local_macros.0, scope: Scope::default(), compute: None, kernels: 0, errors };
    for input in &function.sig.inputs {
        match input {
            FnArg::Receiver(receiver) => walker.scope.bind(&receiver.self_token.into(), false),
            FnArg::Typed(typed) => walker.scope.bind_pattern(&typed.pat),
        }
    }
    let adopt = is_callee.then(|| callee::adopt(function, &mut walker.scope));
    showing::watch_parameters(function, &mut walker.scope);
    walker.scope.may_suspend = suspension::is_possible(function);
    walker.visit_block_mut(&mut function.block);
    let answer = showing::answer(function, &walker.scope).filter(|_| walker.kernels > 0);
    function.block.stmts.splice(..0, adopt.or(answer).map(verbatim));
    Strays(walker.errors).visit_block_mut(&mut function.block);
    errors.put_warnings_in(&mut function.block);
}

/// Leaves the methods that have an `offload` of their own, as for `callee`, to that one.
pub fn expand_methods(block: &mut syn::ItemImpl, errors: &mut Errors) {
    let is_offload =
        |attribute: &Attribute| attribute.path().segments.last().is_some_and(|last| last.ident == "offload");
    for item in &mut block.items {
        if let syn::ImplItem::Fn(method) = item
            && !method.attrs.iter().any(is_offload)
        {
            let mut function: ItemFn = parse_quote!(#method);
            // Those of the block may rewrite its methods too.
            function.attrs.extend(block.attrs.iter().cloned());
            expand(&mut function, false, errors);
            method.block = *function.block;
        }
    }
}

/// Finished statements, which no later pass looks into.
fn verbatim(statements: TokenStream) -> Stmt {
    Stmt::Item(syn::Item::Verbatim(statements))
}

#[derive(Default)]
struct LocalMacros(TokenStream);

impl Visit<'_> for LocalMacros {
    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        self.0.extend(item.mac.tokens.clone());
    }
}

struct Walker<'a> {
    name: String,
    local_macros: TokenStream,
    scope: Scope,
    /// The `parallel` or `kernels` region that the walk is in.
    compute: Option<Directive>,
    /// How many have been made.
    kernels: usize,
    errors: &'a mut Errors,
}

/// The attributes of an expression that can take a directive.
fn attributes(expr: &mut Expr) -> Option<&mut Vec<Attribute>> {
    match expr {
        Expr::Block(syn::ExprBlock { attrs, .. })
        | Expr::ForLoop(syn::ExprForLoop { attrs, .. })
        | Expr::If(syn::ExprIf { attrs, .. })
        | Expr::Loop(syn::ExprLoop { attrs, .. })
        | Expr::Match(syn::ExprMatch { attrs, .. })
        | Expr::Unsafe(syn::ExprUnsafe { attrs, .. })
        | Expr::While(syn::ExprWhile { attrs, .. }) => Some(attrs),
        _ => None,
    }
}

impl Walker<'_> {
    fn scoped<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.scope.mark();
        let result = walk(self);
        self.scope.restore(mark);
        result
    }

    /// Expands `expr`, and returns the statements that must run just before it.
    fn expr(&mut self, expr: &mut Expr, position: Position) -> Vec<Stmt> {
        if let Some(attrs) = attributes(expr)
            && let Some(at) = attrs.iter().position(|attribute| is_acc(attribute.path()))
        {
            let attribute = attrs.remove(at);
            self.scoped(|walker| walker.directive(&attribute, expr));
            return Vec::new();
        }
        let in_kernels =
            self.compute.as_ref().is_some_and(|region| region.kind == Kind::Compute(Construct::Kernels, false));
        let is_loop = matches!(expr, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_));
        let is_plain =
            is_loop && first_directive(expr.to_token_stream()).is_none() && !has_standalone(expr.to_token_stream());
        match expr {
            // In `kernels`, a `for` needs no directive, unless it only repeats other loops or prints.
            Expr::ForLoop(source) if in_kernels && !kernels_region::stays_on_host(source) => {
                source.attrs.push(syn::parse_quote_spanned!(source.for_token.span=> #[acc(loop)]));
                self.expr(expr, position)
            }
            // A plain host loop is prepared for once, not in each iteration.
            _ if is_plain && !in_kernels => self.opaque(expr, position),
            _ => self.control_flow(expr, position),
        }
    }

    fn control_flow(&mut self, expr: &mut Expr, position: Position) -> Vec<Stmt> {
        self.scoped(|walker| match expr {
            Expr::Block(syn::ExprBlock { block, .. }) | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
                walker.visit_block_mut(block);
                Vec::new()
            }
            Expr::If(branch) => walker.branch(branch),
            Expr::Match(matching) => walker.matching(matching),
            Expr::ForLoop(source) => {
                let before = walker.expr(&mut source.expr, Position::Value);
                walker.scope.enter_repetition();
                walker.scope.bind_pattern(&source.pat);
                walker.visit_block_mut(&mut source.body);
                before
            }
            Expr::Loop(source) => {
                walker.scope.enter_repetition();
                walker.visit_block_mut(&mut source.body);
                Vec::new()
            }
            Expr::While(source) => {
                walker.scope.enter_repetition();
                let before = walker.condition(&mut source.cond);
                walker.visit_block_mut(&mut source.body);
                if !before.is_empty() {
                    let syn::ExprWhile { attrs, label, cond, body, .. } = source;
                    *expr = parse_quote!(#(#attrs)* #label loop { #(#before)* if #cond #body else { break } });
                }
                Vec::new()
            }
            Expr::Macro(syn::ExprMacro { attrs, mac }) if is_acc(&mac.path) => {
                let statements = walker.standalone(mac);
                *expr = Expr::Verbatim(quote!(#(#attrs)* { #(#statements)* }));
                Vec::new()
            }
            _ => walker.opaque(expr, position),
        })
    }

    /// Prepares for all of `expr` at once. Directives in it, as in a closure, then find variables only by address.
    fn opaque(&mut self, expr: &mut Expr, position: Position) -> Vec<Stmt> {
        elements::fetch_singly(&self.scope, expr, position);
        let mut before = host_use::prepare(&self.scope, expr, position);
        self.scope.open_enclosure();
        self.scoped(|walker| {
            walker.scope.hide_mappings();
            walker.scope.enter_repetition();
            match expr {
                Expr::Closure(closure) => {
                    closure.inputs.iter().for_each(|input| walker.scope.bind_pattern(input));
                    walker.visit_expr_mut(&mut closure.body);
                }
                _ => visit_mut::visit_expr_mut(walker, expr),
            }
        });
        before.extend(self.scope.close_enclosure());
        before
    }

    /// Also binds the names of its `let`s.
    fn condition(&mut self, condition: &mut Expr) -> Vec<Stmt> {
        fn bind_lets(scope: &mut Scope, condition: &Expr) {
            match condition {
                Expr::Let(binding) => scope.bind_test(&binding.pat, false),
                Expr::Binary(chain) => [&chain.left, &chain.right].into_iter().for_each(|part| bind_lets(scope, part)),
                _ => {}
            }
        }
        let before = self.expr(condition, Position::Value);
        bind_lets(&mut self.scope, condition);
        before
    }

    fn branch(&mut self, branch: &mut syn::ExprIf) -> Vec<Stmt> {
        let before = self.scoped(|walker| {
            let before = walker.condition(&mut branch.cond);
            walker.visit_block_mut(&mut branch.then_branch);
            before
        });
        if let Some((_, otherwise)) = &mut branch.else_branch {
            self.visit_expr_mut(otherwise);
        }
        before
    }

    fn matching(&mut self, matching: &mut syn::ExprMatch) -> Vec<Stmt> {
        let position = Position::matched_by(matching.arms.iter().map(|arm| &arm.pat));
        let before = self.expr(&mut matching.expr, position);
        for arm in &mut matching.arms {
            self.scoped(|walker| {
                walker.scope.bind_test(&arm.pat, false);
                if let Some((_, guard)) = &mut arm.guard {
                    walker.arm_guard(guard);
                }
                walker.visit_expr_mut(&mut arm.body);
            });
        }
        before
    }

    /// Prepares in the guard itself, since the scrutinee and earlier guards may change what is current.
    fn arm_guard(&mut self, guard: &mut Expr) {
        fn has_let(guard: &Expr) -> bool {
            matches!(guard, Expr::Let(_))
                || matches!(guard, Expr::Binary(chain) if has_let(&chain.left) || has_let(&chain.right))
        }
        let before = self.condition(guard);
        match before.is_empty() {
            true => {}
            false if has_let(guard) => *guard = Expr::Verbatim(quote!({ #(#before)* true } && #guard)),
            false => *guard = parse_quote!({ #(#before)* #guard }),
        }
    }

    fn statement(&mut self, statement: &mut Stmt) -> Vec<Stmt> {
        let mark = |attribute: &Attribute| {
            let directive = attribute.parse_args::<Directive>().ok().filter(|_| is_acc(attribute.path()))?;
            (directive.kind == Kind::Call).then_some(directive.span)
        };
        let marked = attributes_of(statement).and_then(|attrs| {
            let at = attrs.iter().position(|attribute| mark(attribute).is_some())?;
            mark(&attrs.remove(at))
        });
        match marked.map(|span| (span, MarkedCall::take_from(statement, span, &self.scope))) {
            Some((span, Ok(call))) => {
                if call.hands_nothing() {
                    self.errors.warn(span, "`call` has no effect, as none of its arguments can stay on the device");
                }
                self.scope.note_reads(|_| true);
                let before = [call.reclaim(), self.unmarked_statement(statement)].concat();
                call.finish(statement);
                return before;
            }
            Some((_, Err(error))) => self.errors.push(error),
            None => {}
        }
        self.unmarked_statement(statement)
    }

    fn unmarked_statement(&mut self, statement: &mut Stmt) -> Vec<Stmt> {
        match statement {
            Stmt::Item(_) => Vec::new(),
            Stmt::Expr(expr, _) => self.expr(expr, Position::Value),
            Stmt::Local(local) => {
                let mut before = Vec::new();
                if let Some(init) = &mut local.init {
                    before = self.expr(&mut init.expr, Position::matched_by([&local.pat]));
                    init.diverge.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
                }
                let may_be_absent = local.attrs.iter().any(|attribute| attribute.path().is_ident("cfg"));
                if local.init.as_ref().is_some_and(|init| init.diverge.is_some()) {
                    self.scope.bind_test(&local.pat, may_be_absent);
                } else {
                    bound_idents(&local.pat).iter().for_each(|name| self.scope.bind(name, may_be_absent));
                }
                before
            }
            Stmt::Macro(syn::StmtMacro { attrs, mac, .. }) if is_acc(&mac.path) => {
                let statements = self.standalone(mac);
                *statement = verbatim(statements.iter().map(|each| quote!(#(#attrs)* #each)).collect());
                Vec::new()
            }
            Stmt::Macro(syn::StmtMacro { mac, .. }) => {
                elements::fetch_in_macro(&self.scope, mac);
                let before = host_use::prepare(&self.scope, &parse_quote!(#mac), Position::Value);
                let is_logger = |last: &syn::PathSegment| LOG_LEVELS.iter().any(|level| last.ident == level);
                if host_use::standard_name(mac).is_none() {
                    let mut names = bare_names(mac.tokens.clone());
                    if mac.path.segments.last().is_some_and(is_logger) {
                        names.retain(|name| !name.to_string().starts_with(char::is_uppercase));
                    }
                    names.iter().for_each(|name| self.scope.bind_unless_item(name, true));
                }
                before
            }
        }
    }
}

/// The names that a macro could bind: those that it is handed with nothing to show that they are expressions.
fn bare_names(tokens: TokenStream) -> Vec<syn::Ident> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let names = tokens.iter().enumerate().flat_map(|(at, token)| match (token, tokens.get(at + 1)) {
        (TokenTree::Group(group), _) => bare_names(group.stream()),
        (TokenTree::Ident(_), Some(TokenTree::Group(next))) if next.delimiter() == Delimiter::Bracket => Vec::new(),
        (TokenTree::Ident(_), Some(TokenTree::Punct(next))) if next.as_char() == '.' => Vec::new(),
        (TokenTree::Ident(name), _) if name != "self" => vec![name.clone()],
        _ => Vec::new(),
    });
    names.collect()
}

impl VisitMut for Walker<'_> {
    fn visit_block_mut(&mut self, block: &mut Block) {
        self.scoped(|walker| {
            walker.scope.open_block(block.stmts.iter().map(ToTokens::to_token_stream));
            for mut statement in mem::take(&mut block.stmts) {
                block.stmts.extend(walker.statement(&mut statement));
                block.stmts.push(statement);
                walker.scope.finish_statement();
            }
        });
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let before = self.expr(expr, Position::Value);
        if !before.is_empty() {
            *expr = parse_quote!({ #(#before)* #expr });
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
