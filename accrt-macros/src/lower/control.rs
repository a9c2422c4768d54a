//! Lowers statements, branches, sequential loops and jumps.

use super::assertions::panic_message;
use super::{Extent, Lowerer, STAND_IN};
use crate::errors::with_help;
use crate::function::is_acc;
use crate::nest::split_adaptors;
use crate::path::compact;
use accrt_kernels::ir::{Adaptor, ExprId, ExprKind, Label, Literal, LiteralType, Range, Slot, VariableId};
use accrt_kernels::{Type, operations::Operation};
use syn::ext::IdentExt;
use syn::visit::Visit;
use syn::{Block, Expr, Pat, RangeLimits, Stmt};

const NO_EARLY_EXIT: &str =
    "every iteration runs; skip the rest of one with `continue`, or record a result with a reduction";

impl Lowerer<'_> {
    pub(super) fn body(&mut self, body: &mut Block) -> ExprId {
        Attributes(self).visit_block(body);
        self.block(body, None)
    }

    fn block(&mut self, block: &mut Block, cast: Option<Slot>) -> ExprId {
        let extent = Extent(block.brace_token.span.open(), block.brace_token.span.close());
        let kind = self.block_kind(block, cast);
        self.push(kind, extent)
    }

    /// Each statement becomes exactly one expression.
    fn block_kind(&mut self, block: &mut Block, cast: Option<Slot>) -> ExprKind {
        let (locals, count) = (self.locals.len(), block.stmts.len());
        let (mut statements, mut value) = (Vec::new(), None);
        for (at, statement) in block.stmts.iter_mut().enumerate() {
            match statement {
                Stmt::Expr(expr, None) if at + 1 == count => value = Some(self.expr(expr, cast)),
                Stmt::Expr(expr, _) => statements.push(self.expr(expr, None)),
                Stmt::Local(local) => statements.push(self.local_statement(local)),
                other => {
                    self.refuse(Extent::of(other), "a parallel loop cannot hold items", "move this out of the loop");
                }
            }
        }
        self.locals.truncate(locals);
        ExprKind::Block { statements, value }
    }

    /// Makes a variable for a pattern, without bringing it into scope.
    pub(super) fn declare(&mut self, pattern: &Pat, ty: Option<Slot>) -> VariableId {
        let name = match pattern {
            Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => name.ident.unraw().to_string(),
            Pat::Type(syn::PatType { pat, .. }) | Pat::Paren(syn::PatParen { pat, .. }) => {
                return self.declare(pat, ty);
            }
            Pat::Wild(_) => "_".to_string(),
            other => {
                let mend = "bind one number to one name; a loop runs over a range, and indexes its arrays";
                self.refuse(Extent::of(other), "this pattern is not supported in a parallel loop", mend);
                // Its names are still the loop's own, so that their uses draw no further errors.
                for name in crate::scope::bound_names(other) {
                    let variable = self.variable(name, ty);
                    self.bind(variable);
                }
                "_".to_string()
            }
        };
        self.variable(name, ty)
    }

    pub(super) fn bind(&mut self, variable: VariableId) {
        self.locals.push(variable);
    }

    fn local_statement(&mut self, local: &mut syn::Local) -> ExprId {
        let extent = Extent::of(&*local);
        if let Some((keyword, _)) = local.init.as_ref().and_then(|init| init.diverge.as_ref()) {
            self.refuse(Extent::of(keyword), "`let else` is not supported in a parallel loop", "use `if`");
        }
        let (mut statements, mut variables) = (Vec::new(), Vec::new());
        self.initialise(&local.pat, local.init.as_mut().map(|init| &mut *init.expr), &mut statements, &mut variables);
        self.locals.extend(variables);
        self.push(ExprKind::Block { statements, value: None }, extent)
    }

    /// `let (a, b) = (x, y)` is a `let` for each, with the names coming into scope together.
    fn initialise(
        &mut self,
        pattern: &Pat,
        value: Option<&mut Expr>,
        lets: &mut Vec<ExprId>,
        names: &mut Vec<VariableId>,
    ) {
        match (pattern, value) {
            (Pat::Type(typed), value) => self.initialise(&typed.pat, value, lets, names),
            (Pat::Tuple(parts), Some(Expr::Tuple(values))) if parts.elems.len() == values.elems.len() => {
                for (part, value) in parts.elems.iter().zip(&mut values.elems) {
                    self.initialise(part, Some(value), lets, names);
                }
            }
            (pattern, value) => {
                let value = value.map(|value| self.value(value));
                let variable = self.declare(pattern, None);
                names.push(variable);
                lets.push(self.push(ExprKind::Let(variable, value), Extent::of(pattern)));
            }
        }
    }

    pub(super) fn assignment(&mut self, left: &mut Expr, operation: Option<Operation>, right: &mut Expr) -> ExprKind {
        let value = self.value(right);
        self.target(left).map_or(STAND_IN, |place| ExprKind::Assign { place, operation, value })
    }

    pub(super) fn control(&mut self, expr: &mut Expr, cast: Option<Slot>, extent: Extent) -> ExprKind {
        match expr {
            Expr::Assign(assign) => self.assignment(&mut assign.left, None, &mut assign.right),
            Expr::Block(block) if block.label.is_none() => self.block_kind(&mut block.block, cast),
            Expr::If(branch) => ExprKind::If {
                condition: self.value(&mut branch.cond),
                then: self.block(&mut branch.then_branch, None),
                otherwise: branch.else_branch.as_mut().map(|(_, otherwise)| self.expr(otherwise, None)),
            },
            Expr::ForLoop(source) => self.sequential_for(source),
            Expr::While(source) => self.repeat(&source.label, |lowerer, label| ExprKind::While {
                label,
                condition: lowerer.value(&mut source.cond),
                body: lowerer.block(&mut source.body, None),
            }),
            Expr::Loop(source) => self.repeat(&source.label, |lowerer, label| ExprKind::While {
                label,
                condition: lowerer
                    .push(ExprKind::Literal(Literal::Bool(true), LiteralType::Written(Type::Bool)), extent),
                body: lowerer.block(&mut source.body, None),
            }),
            Expr::Continue(jump) => match self.jump_target(&jump.label) {
                Some(label) => ExprKind::Continue(label),
                None => self.refuse(extent, "`continue` cannot leave the innermost parallel loop", NO_EARLY_EXIT),
            },
            Expr::Break(jump) if jump.expr.is_none() => match self.jump_target(&jump.label) {
                Some(label) if label != Label::PARALLEL => ExprKind::Break(label),
                _ => self.refuse(extent, "`break` cannot leave a parallel loop", NO_EARLY_EXIT),
            },
            Expr::Return(_) | Expr::Try(_) => self.refuse(extent, "a parallel loop cannot return early", NO_EARLY_EXIT),
            Expr::Macro(syn::ExprMacro { mac, .. }) => panic_message(mac).map(ExprKind::Panic).unwrap_or_else(|| {
                let mend = "it can use `assert!`, `panic!` and `unreachable!`, with no values in the message";
                self.refuse(extent, format!("a parallel loop cannot use this `{}!`", compact(&mac.path)), mend)
            }),
            _ => self.unsupported(expr, extent),
        }
    }

    pub(super) fn unsupported(&mut self, expr: &Expr, extent: Extent) -> ExprKind {
        let (what, mend) = match expr {
            Expr::Match(_) | Expr::Let(_) => ("pattern matching", "use `if` and `else`"),
            Expr::Closure(_) => ("a closure", "write its body in place"),
            Expr::Reference(_) | Expr::RawAddr(_) | Expr::Unary(_) => {
                ("a reference", "use the variable or element itself")
            }
            Expr::Range(_) => ("a range outside a `for`", "index one element at a time"),
            Expr::Break(_) => ("`break` with a value", "assign the value to a variable first"),
            Expr::Array(_) | Expr::Repeat(_) | Expr::Struct(_) | Expr::Tuple(_) | Expr::Field(_) => {
                ("a value made of several", "keep each number in a variable, or an array, of its own")
            }
            _ => ("this kind of expression", "it computes with numbers, elements of arrays, `if`, `for` and `while`"),
        };
        self.refuse(extent, format!("{what} is not supported in a parallel loop"), mend)
    }

    /// `None` for a loop outside the innermost parallel one.
    fn jump_target(&self, name: &Option<syn::Lifetime>) -> Option<Label> {
        self.loops.iter().rfind(|(own, _)| name.is_none() || own == name)?.1
    }

    fn repeat(&mut self, name: &Option<syn::Label>, lower: impl FnOnce(&mut Self, Label) -> ExprKind) -> ExprKind {
        self.labels += 1;
        let (label, locals) = (Label(self.labels), self.locals.len());
        self.loops.push((name.as_ref().map(|name| name.name.clone()), Some(label)));
        let kind = lower(self, label);
        self.loops.pop();
        self.locals.truncate(locals);
        kind
    }

    fn sequential_for(&mut self, source: &mut syn::ExprForLoop) -> ExprKind {
        let range = self.range(&mut source.expr);
        self.repeat(&source.label, |lowerer, label| {
            let variable = lowerer.declare(&source.pat, None);
            lowerer.bind(variable);
            let body = lowerer.block(&mut source.body, None);
            range.map_or(STAND_IN, |range| ExprKind::For { label, variable, range, body })
        })
    }

    fn range(&mut self, values: &mut Expr) -> Option<Range> {
        let extent = Extent::of(&*values);
        let (Expr::Range(syn::ExprRange { start: Some(start), limits, end: Some(end), .. }), adaptors) =
            split_adaptors(values)
        else {
            let mend = "write `a..b` or `a..=b`, with `.rev()` and `.step_by(..)` if need be, and index the arrays";
            self.refuse(extent, "a `for` inside a parallel loop must run over a range", mend);
            return None;
        };
        let (start, end, inclusive) = (self.value(start), self.value(end), matches!(limits, RangeLimits::Closed(_)));
        let adaptors = adaptors.into_iter().map(|adaptor| match adaptor {
            Adaptor::Rev => Adaptor::Rev,
            Adaptor::StepBy(step) => Adaptor::StepBy(self.value(step)),
        });
        Some(Range { start, end, inclusive, adaptors: adaptors.collect() })
    }
}

/// Refuses attributes that could make rustc's copy of the body differ from the kernel.
struct Attributes<'a, 'b>(&'a mut Lowerer<'b>);

impl Visit<'_> for Attributes<'_, '_> {
    fn visit_attribute(&mut self, attribute: &syn::Attribute) {
        let name = compact(attribute.path());
        if is_acc(attribute.path()) {
            let mend = "remove it, and the loop runs in sequence; or use `collapse` on the outer directive";
            self.0.errors.add(attribute, with_help("a directive inside a parallel loop is not supported", mend));
        } else if !["allow", "expect", "warn", "deny", "doc", "rustfmt::skip"].contains(&name.as_str()) {
            let mend = "for a choice made at compile time, test a `const` with `if`";
            self.0.errors.add(attribute, with_help(format!("`#[{name}]` is not supported in a parallel loop"), mend));
        }
    }
}
