//! Translates statements, branches, loops, jumps and closures.

use super::values::captured_at;
use super::{Label, Translator, Usage, node};
use crate::body::{Declarations, INNER_LOOP, InnerLoop, names};
use crate::function::is_acc;
use accrt_kernels::reduction::Reduction;
use accrt_kernels::syntax::{Arm, Function, Kind, LabelName, Lanes, Node, Slot};
use proc_macro2::TokenStream;
use quote::quote;
use std::sync::Arc;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Block, Expr, Ident, Item, Stmt};

const NO_EARLY_EXIT: &str =
    "every iteration runs; skip the rest of one with `continue`, or record a result with a reduction";

impl Translator<'_> {
    pub fn block(&mut self, block: &mut Block) -> Node {
        let span = block.brace_token.span.open();
        node(self.block_kind(block, None, None), span)
    }

    fn block_kind(&mut self, block: &mut Block, label: LabelName, cast: Option<Slot>) -> Kind {
        let has_value = matches!(block.stmts.last(), Some(Stmt::Expr(_, None)));
        let (mut statements, checks) = (Vec::new(), self.checks_of_items(block));
        block.stmts = self.statements(std::mem::take(&mut block.stmts), cast.filter(|_| has_value), &mut statements);
        if !checks.is_empty() {
            block.stmts = vec![Stmt::Expr(Expr::Verbatim(quote!(#(#checks)* #block)), None)];
        }
        Kind::Block { label, value: statements.pop_if(|_| has_value), statements }
    }

    /// For the probe, outside the block: its items must hide none of the variables that it uses.
    fn checks_of_items(&self, block: &Block) -> Vec<TokenStream> {
        let declarations = Declarations::of(block);
        if declarations.is_empty() {
            return Vec::new();
        }
        let is_local = |name: &&Ident| self.variables.contains(&name.unraw().to_string());
        let variables = names::used(block).into_iter().flat_map(|path| match captured_at(&path.root.path) {
            Some((at, _)) => self.captured[at].clone(),
            None => Vec::from_iter(path.root.path.get_ident().filter(is_local).cloned()),
        });
        let exposed = variables.filter(|name| name != "self" && declarations.may_define(name));
        exposed.map(|name| declarations.must_spare(&name)).collect()
    }

    /// Gives their probe. `cast` is for the last one.
    fn statements(&mut self, mut all: Vec<Stmt>, cast: Option<Slot>, nodes: &mut Vec<Node>) -> Vec<Stmt> {
        if let [only] = all.as_mut_slice() {
            nodes.extend(self.statement(only, cast));
            return all;
        }
        let Some(mut last) = all.pop() else { return all };
        let (mut probe, verbatim) = (Vec::new(), |tokens| Stmt::Item(Item::Verbatim(tokens)));
        self.slots.open_group();
        for mut statement in all {
            nodes.extend(self.statement(&mut statement, None));
            probe.extend([verbatim(self.slots.take_declarations()), statement]);
        }
        nodes.extend(self.statement(&mut last, cast));
        probe.extend([verbatim(self.slots.close_group()), last]);
        probe
    }

    fn statement(&mut self, statement: &mut Stmt, cast: Option<Slot>) -> Option<Node> {
        match statement {
            Stmt::Expr(expr, _) => return Some(self.expr_for(expr, cast)),
            Stmt::Local(local) => {
                let (mut value, mut otherwise) = (None, None);
                if let Some(init) = &mut local.init {
                    value = Some(self.expr(&mut init.expr));
                    otherwise = init.diverge.as_mut().map(|(_, otherwise)| self.expr(otherwise));
                }
                let pattern = self.pattern(&local.pat, if otherwise.is_some() { Usage::Test } else { Usage::Binding });
                return Some(node(Kind::Let { pattern, value, otherwise }, local.let_token.span));
            }
            // rustc resolves whatever uses these.
            Stmt::Item(Item::Const(_) | Item::Use(_) | Item::Type(_)) => {}
            other => _ = self.refuse(other, "a kernel cannot hold this item", "move it out of the loop or routine"),
        }
        None
    }

    fn labelled<T>(
        &mut self,
        label: &Option<syn::Label>,
        is_loop: bool,
        translate: impl FnOnce(&mut Self, LabelName) -> T,
    ) -> T {
        let name = label.as_ref().map(|label| label.name.to_string());
        self.labels.push(Label { name: name.clone(), is_loop, is_parallel: false });
        let result = translate(self, name);
        self.labels.pop();
        result
    }

    /// How far out the target of a jump is among the parallel loops; `None` if it is inside them.
    fn parallel_depth(&self, name: &LabelName) -> Option<usize> {
        let inward = self.labels.iter().rev();
        let inside = inward.clone().take_while(|label| !label.is_parallel).count();
        let target = inward.clone().position(|label| if name.is_some() { label.name == *name } else { label.is_loop });
        // A label that is not found is outside the whole nest.
        target.unwrap_or(usize::MAX).checked_sub(inside).filter(|_| self.in_parallel_loop)
    }

    pub(super) fn control(&mut self, expr: &mut Expr, cast: Option<Slot>) -> Kind {
        match expr {
            Expr::Block(block) if block.label.is_none() => self.block_kind(&mut block.block, None, cast),
            Expr::Block(block) => self.labelled(&block.label, false, |translator, label| {
                translator.block_kind(&mut block.block, label, None)
            }),
            Expr::If(branch) => Kind::If {
                condition: self.expr(&mut branch.cond),
                then: self.block(&mut branch.then_branch),
                otherwise: branch.else_branch.as_mut().map(|(_, otherwise)| self.expr(otherwise)),
            },
            Expr::Let(binding) => Kind::Matches(self.pattern(&binding.pat, Usage::Arm), self.expr(&mut binding.expr)),
            Expr::Match(matching) => {
                let scrutinee = self.expr(&mut matching.expr);
                let arm = |arm: &mut syn::Arm| {
                    // What the probe makes of the body may need one.
                    arm.comma.get_or_insert_default();
                    let pattern = self.pattern(&arm.pat, Usage::Arm);
                    Arm {
                        pattern,
                        guard: arm.guard.as_mut().map(|(_, guard)| self.expr(guard)),
                        body: self.expr(&mut arm.body),
                    }
                };
                Kind::Match(scrutinee, matching.arms.iter_mut().map(arm).collect())
            }
            Expr::ForLoop(source) => self.for_loop(source),
            Expr::While(source) => self.labelled(&source.label, true, |translator, label| Kind::While {
                label,
                condition: Some(translator.expr(&mut source.cond)),
                body: translator.block(&mut source.body),
            }),
            Expr::Loop(source) => self.labelled(&source.label, true, |translator, label| Kind::While {
                label,
                condition: None,
                body: translator.block(&mut source.body),
            }),
            Expr::Continue(jump) => match jump.label.as_ref().map(ToString::to_string) {
                label if self.parallel_depth(&label).is_none_or(|depth| depth == 0) => Kind::Continue(label),
                _ => self.refuse(jump, "`continue` cannot leave the innermost parallel loop", NO_EARLY_EXIT),
            },
            Expr::Break(jump) => match jump.label.as_ref().map(ToString::to_string) {
                label if self.parallel_depth(&label).is_none() => {
                    Kind::Break(label, jump.expr.as_mut().map(|value| self.expr(value)))
                }
                _ => self.refuse(jump, "`break` cannot leave a parallel loop", NO_EARLY_EXIT),
            },
            Expr::Return(jump) if self.in_parallel_loop => {
                self.refuse(jump, "a parallel loop cannot return early", NO_EARLY_EXIT)
            }
            Expr::Return(jump) => Kind::Return(jump.expr.as_mut().map(|value| self.expr(value))),
            Expr::Closure(closure) if closure.asyncness.is_none() => self.closure(closure),
            other => {
                let what = match other {
                    Expr::Unsafe(_) => "`unsafe`",
                    Expr::RawAddr(_) => "a raw pointer",
                    _ => "this kind of expression",
                };
                self.refuse(
                    other,
                    format!("{what} is not supported in a kernel"),
                    "do it before the loop, or write it in safe, plain code",
                )
            }
        }
    }

    fn closure(&mut self, closure: &mut syn::ExprClosure) -> Kind {
        if closure.capture.is_some() && !names::changed(&syn::parse_quote!({ #closure }), &[]).is_empty() {
            let problem = "in a kernel, a `move` closure cannot change what it captures";
            return self.refuse(closure.capture, problem, "remove `move`, so that it changes the variables themselves");
        }
        let outer = (std::mem::take(&mut self.labels), std::mem::take(&mut self.in_parallel_loop));
        let parameters = closure.inputs.iter().map(|input| self.pattern(input, Usage::Binding)).collect();
        let body = self.expr(&mut closure.body);
        (self.labels, self.in_parallel_loop) = outer;
        // A closure is borrow-checked on its own, even in code that never runs.
        let probe = &closure.body;
        *closure.body = Expr::Verbatim(quote!({ let () = loop {}; { #probe } }));
        let moves = closure.capture.is_some();
        Kind::Closure { function: Arc::new(Function { name: String::new(), receiver: None, parameters, body }), moves }
    }

    fn for_loop(&mut self, source: &mut syn::ExprForLoop) -> Kind {
        let marks: Vec<_> = source
            .attrs
            .extract_if(.., |attribute| attribute.path().is_ident(INNER_LOOP) || is_acc(attribute.path()))
            .collect();
        let at = marks.first().and_then(|mark| mark.parse_args::<syn::LitInt>().ok()?.base10_parse::<usize>().ok());
        let lanes = at.map(|at| {
            let InnerLoop { auto, reductions, .. } = &mut self.inner_loops[at];
            let (auto, reductions) = (*auto, std::mem::take(reductions));
            Lanes { auto, reductions: reductions.into_iter().map(|reduction| self.reduction(reduction)).collect() }
        });
        let values = self.expr(&mut source.expr);
        for variable in at.iter().flat_map(|at| &self.inner_loops[*at].subtracted) {
            let range = &source.expr;
            *source.expr = Expr::Verbatim(quote!(({ ::accrt::__private::subtractable(#variable); #range })));
        }
        self.labelled(&source.label, true, |translator, label| {
            let (parameters, body) =
                (vec![translator.pattern(&source.pat, Usage::Binding)], translator.block(&mut source.body));
            let body = Arc::new(Function { name: String::new(), receiver: None, parameters, body });
            Kind::For { label, values, body, lanes }
        })
    }

    fn reduction(&mut self, reduction: Reduction<Expr>) -> Reduction<Node> {
        let Reduction { mut variable, operator, wrapping, tie, mut companions, .. } = reduction;
        if matches!(variable, Expr::Index(_)) {
            self.errors.add_at(variable.span(), "an inner loop can reduce only into a variable or a field");
            variable = syn::parse_quote!(());
        }
        Reduction {
            variable: self.expr(&mut variable),
            operator,
            wrapping,
            tie,
            companions: self.exprs(&mut companions),
            target: None,
        }
    }
}
