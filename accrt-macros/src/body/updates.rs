//! Checks that a reduction variable appears only in its own updates, so that no iteration can see a partial result.

use super::Declarations;
use super::atomic::{Update, binary_operation, same};
use super::names::{self, Locals, is_compound_assignment};
use crate::directive::ReductionItem;
use crate::errors::with_help;
use crate::path::{VariablePath, compact, unwrapped};
use accrt_kernels::operations::Operation;
use accrt_kernels::reduction::{Reduction, ReductionOperator, Tie};
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{BinOp, Block, Expr, Lit, Stmt};

/// What the updates of one variable have shown.
struct Updates<'a> {
    item: &'a ReductionItem,
    operations: Vec<Operation>,
    tie: Option<Tie>,
    /// How many updates there are, and how many of them are an `if`.
    counts: (usize, usize),
    /// In the latest update, the variable's value decides whether something is evaluated.
    is_conditional: bool,
    stray: Option<Expr>,
}

/// For a variable or an element, with the item's own expressions as the variables. Also says if the loop subtracts.
pub fn of_local(item: &ReductionItem, body: &Block, counters: &[String]) -> syn::Result<(Reduction<Expr>, bool)> {
    let mut updates = Updates::of(item);
    updates.search(body, counters)?;
    let (all, conditional) = updates.counts;
    check(item, updates.stray, all > 0)?;
    if !item.companions.is_empty() && all > conditional {
        return Err(syn::Error::new_spanned(
            &item.target,
            with_help("every update must set the companions too", usage(item)),
        ));
    }
    let uses = |name: &str| updates.operations.iter().any(|operation| operation.name().starts_with(name));
    let companions = item.companions.iter().map(|companion| companion.expr.clone()).collect();
    let tie = updates.tie.filter(|_| all == conditional);
    Ok((
        Reduction {
            variable: item.target.clone(),
            operator: item.operator,
            wrapping: uses("wrapping"),
            tie,
            companions,
            target: None,
        },
        uses("sub"),
    ))
}

fn another_element(item: &ReductionItem, at: &Expr) -> syn::Error {
    let problem = format!("here `{}` may not be the element that the clause names", compact(&item.target));
    let mend = format!("its subscript uses a name of the loop's own; reduce into all of `{}`", item.variable);
    syn::Error::new_spanned(at, with_help(problem, mend))
}

/// The body's items that an element's subscript may name. They must be the same at each update.
pub fn declarations(item: &ReductionItem, body: &mut Block) -> syn::Result<Declarations> {
    let Some(subscript) = item.element() else { return Ok(Declarations::default()) };
    let (mut first, mut stray) = (None, None);
    names::walk(body, &[], &mut |expr: &mut Expr, locals: &Locals| {
        if same(expr, &item.target) && !locals.has(&item.variable) {
            let own = locals.declarations.that_may_define(subscript);
            if *first.get_or_insert_with(|| own.clone()) != own {
                stray.get_or_insert_with(|| expr.clone());
            }
        }
        true
    });
    stray.map_or(Ok(first.unwrap_or_default()), |at| Err(another_element(item, &at)))
}

/// Has the elaborator, which sees into calls, check that no partial result decides whether something else changes.
pub fn mark_conditional(item: &ReductionItem, body: &mut Block) {
    names::walk(body, &[], &mut |expr: &mut Expr, locals: &Locals| {
        let mut updates = Updates::of(item);
        let is_marked = !locals.has(&item.variable) && updates.recognise(expr).is_some() && updates.is_conditional;
        if is_marked {
            *expr = syn::parse_quote_spanned!(expr.span()=> { ::accrt::__private::without_effects(#expr) });
        }
        !is_marked
    });
}

/// Makes each update of an element of the array atomic.
pub fn of_array(item: &ReductionItem, body: &mut Block) -> syn::Result<()> {
    fn root(expr: &Expr) -> Option<VariablePath> {
        match unwrapped(expr) {
            Expr::Index(syn::ExprIndex { expr: base, .. }) => VariablePath::of(base).or_else(|| root(base)),
            Expr::Field(field) => root(&field.base),
            _ => None,
        }
    }
    let (mut stray, mut is_updated) = (None, false);
    // The first pass looks at the parts of each update, and the second rewrites it.
    let is_own = |path: Option<VariablePath>, locals: &Locals| {
        path.is_some_and(|path| path == item.variable && !locals.has(&path))
    };
    let own_update = |expr: &Expr, locals: &Locals| {
        Update::of(expr).filter(|update| {
            is_own(root(&update.place), locals) && accepts(item.operator, update.operation, update.reversed)
        })
    };
    names::walk(&mut body.clone(), &[], &mut |expr: &mut Expr, locals: &Locals| {
        if let Some(Update { mut place, value, .. }) = own_update(expr, locals) {
            let mut parts = vec![value];
            while let Expr::Index(syn::ExprIndex { expr: base, .. }) | Expr::Field(syn::ExprField { base, .. }) = &place
            {
                parts.extend(if let Expr::Index(element) = &place { Some((*element.index).clone()) } else { None });
                place = (**base).clone();
            }
            (*expr, is_updated) = (syn::parse_quote!((#(#parts,)*)), true);
        }
        if names::is_size(expr) {
            return false;
        }
        if is_own(VariablePath::of(expr), locals) {
            stray.get_or_insert_with(|| expr.clone());
        }
        true
    });
    check(item, stray, is_updated)?;
    names::walk(body, &[], &mut |expr: &mut Expr, locals: &Locals| {
        let call = own_update(expr, locals).map(|update| update.call(false));
        call.map(|call| *expr = syn::parse_quote!({ #call; })).is_none()
    });
    Ok(())
}

fn check(item: &ReductionItem, stray: Option<Expr>, is_updated: bool) -> syn::Result<()> {
    let name = compact(&item.target);
    let (place, problem, afterwards) = match stray {
        Some(stray) => {
            let problem = format!(
                "the `{}` reduction variable `{name}` may appear only in its own update",
                item.operator.symbol()
            );
            (stray, problem, ", and read it after the loop")
        }
        None if is_updated => return Ok(()),
        None => (item.target.clone(), format!("the loop never updates the reduction variable `{name}`"), ""),
    };
    Err(syn::Error::new_spanned(place, with_help(problem, usage(item) + afterwards)))
}

fn usage(item: &ReductionItem) -> String {
    let (name, symbol) = (compact(&item.target), item.operator.symbol());
    let example = match (item.operator, item.companions.first()) {
        (ReductionOperator::Max, Some(index)) => format!("if x > {name} {{ {name} = x; {index} = i; }}"),
        (_, Some(index)) => format!("if x < {name} {{ {name} = x; {index} = i; }}"),
        (ReductionOperator::Max | ReductionOperator::Min, _) => format!("{name} = {name}.{symbol}(x)"),
        (ReductionOperator::All | ReductionOperator::Any, _) => format!("{name} = {name} {symbol} x"),
        _ => format!("{name} {symbol}= x"),
    };
    format!("update it as `{example}`")
}

fn accepts(operator: ReductionOperator, operation: Operation, reversed: bool) -> bool {
    use ReductionOperator::*;
    match (operator, operation.name().trim_start_matches("wrapping_")) {
        (Sum, "sub") => !reversed,
        (Sum, "add") | (Product, "mul") | (Max, "max") | (Min, "min") | (BitXor, "bit_xor") => true,
        other => matches!(other, (BitAnd | All, "bit_and") | (BitOr | Any, "bit_or")),
    }
}

/// It has no assignment, jump or `&mut`. A call in it may still change something.
pub fn has_no_effect(expr: &Expr) -> bool {
    struct Effects(bool);
    impl Visit<'_> for Effects {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0 |= !names::targets(expr).is_empty()
                || matches!(expr, Expr::Break(_) | Expr::Continue(_) | Expr::Return(_))
                || matches!(expr, Expr::Reference(reference) if reference.mutability.is_some());
            syn::visit::visit_expr(self, expr);
        }
    }
    let mut effects = Effects(false);
    effects.visit_expr(expr);
    !effects.0
}

impl Updates<'_> {
    fn of(item: &ReductionItem) -> Updates<'_> {
        Updates { item, operations: Vec::new(), tie: None, counts: (0, 0), is_conditional: false, stray: None }
    }

    fn search(&mut self, body: &Block, counters: &[String]) -> syn::Result<()> {
        let mut misread = None;
        names::walk(&mut body.clone(), counters, &mut |expr: &mut Expr, locals: &Locals| {
            let path = VariablePath::of(expr);
            if locals.has(&self.item.variable) {
                return true;
            }
            if let Some(rest) = self.recognise(expr) {
                if self.item.element().is_some_and(|subscript| locals.are_named_in(subscript)) {
                    misread.get_or_insert_with(|| expr.clone());
                }
                self.counts.0 += 1;
                *expr = syn::parse_quote!((#(#rest,)*));
            } else if self.is_own(expr) || path.as_ref().is_some_and(|path| self.is_held_by(path)) {
                self.stray.get_or_insert_with(|| expr.clone());
            }
            path.is_none()
        });
        misread.map_or(Ok(()), |update| Err(another_element(self.item, &update)))
    }

    fn is_own(&self, expr: &Expr) -> bool {
        match self.item.element() {
            Some(_) => same(expr, &self.item.target),
            None => VariablePath::of(expr).is_some_and(|path| path == self.item.variable),
        }
    }

    /// Whether using `whole` shows the variable or a companion.
    fn is_held_by(&self, whole: &VariablePath) -> bool {
        let variable = self.item.element().is_none().then_some(&self.item.variable);
        self.item.companions.iter().chain(variable).any(|part| whole.holds(part))
    }

    /// If `expr` is an update, the operands in it other than the variable.
    fn recognise(&mut self, expr: &Expr) -> Option<Vec<Expr>> {
        use ReductionOperator::*;
        match expr {
            Expr::Binary(binary) if is_compound_assignment(&binary.op) && self.is_own(&binary.left) => {
                let update = Update::of(expr).filter(|update| accepts(self.item.operator, update.operation, false))?;
                self.operations.push(update.operation);
                Some(vec![update.value])
            }
            Expr::Assign(assign) if self.is_own(&assign.left) => match (unwrapped(&assign.right), self.item.operator) {
                (Expr::Lit(syn::ExprLit { lit: Lit::Bool(truth), .. }), Any | BitOr) => truth.value.then(Vec::new),
                (Expr::Lit(syn::ExprLit { lit: Lit::Bool(truth), .. }), All | BitAnd) => (!truth.value).then(Vec::new),
                // An update inside the value would be lost when the value is stored.
                (value, _) => self.chain(value).filter(|rest| rest.iter().all(|operand| !self.is_updated_in(operand))),
            },
            Expr::If(branch) if branch.else_branch.is_none() => self.compare_and_set(&branch.cond, &branch.then_branch),
            _ => None,
        }
    }

    fn is_updated_in(&self, expr: &Expr) -> bool {
        !has_no_effect(expr) && names::assigned(&syn::parse_quote!({ #expr }), &[]).contains(&self.item.variable)
    }

    /// `s + a + b`, `a.max(s)` and the like: the variable, once, under nothing but the reduction's operator.
    fn chain(&mut self, expr: &Expr) -> Option<Vec<Expr>> {
        use ReductionOperator::*;
        if self.is_own(expr) {
            return Some(Vec::new());
        }
        let (operation, operands) = match (unwrapped(expr), self.item.operator) {
            (Expr::Binary(binary @ syn::ExprBinary { op: BinOp::And(_), .. }), All | BitAnd)
            | (Expr::Binary(binary @ syn::ExprBinary { op: BinOp::Or(_), .. }), Any | BitOr) => {
                has_no_effect(&binary.right).then_some((None, [&*binary.left, &*binary.right]))?
            }
            _ => binary_operation(expr).map(|(operation, operands)| (Some(operation), operands))?,
        };
        let operator = self.item.operator;
        let sides = (0..2).filter(|side| operation.is_none_or(|operation| accepts(operator, operation, *side == 1)));
        let (side, mut rest) = sides.into_iter().find_map(|side| Some((side, self.chain(operands[side])?)))?;
        self.operations.extend(operation);
        self.is_conditional |= operation.is_none() && side == 0;
        rest.push(operands[1 - side].clone());
        Some(rest)
    }

    /// `if x > s { s = x }`, in any of its spellings, with the companions set beside `s`.
    fn compare_and_set(&mut self, condition: &Expr, then: &Block) -> Option<Vec<Expr>> {
        let mut guards = Vec::new();
        let mut condition = unwrapped(condition);
        // `active && x > s` is the same as an `if` around it.
        if let Expr::Binary(both @ syn::ExprBinary { op: BinOp::And(_), .. }) = condition {
            guards.push((*both.left).clone());
            condition = unwrapped(&both.right);
        }
        let (comparison, [left, right]) = binary_operation(condition)?;
        let (candidate, current) = match (self.item.operator, comparison.name()) {
            (ReductionOperator::Max, "gt" | "ge") | (ReductionOperator::Min, "lt" | "le") => (left, right),
            (ReductionOperator::Max, "lt" | "le") | (ReductionOperator::Min, "gt" | "ge") => (right, left),
            _ => return None,
        };
        let mut assignments = Vec::new();
        for statement in &then.stmts {
            let Stmt::Expr(Expr::Assign(assign), _) = statement else { return None };
            match (&*assign.left, &*assign.right) {
                (Expr::Tuple(places), Expr::Tuple(values)) => {
                    assignments.extend(places.elems.iter().zip(&values.elems))
                }
                pair => assignments.push(pair),
            }
        }
        let sets = |wanted: &dyn Fn(&Expr) -> bool| assignments.iter().any(|(place, _)| wanted(place));
        let tie = if comparison.name().ends_with('t') { Tie::First } else { Tie::Last };
        let fits = self.is_own(current)
            && assignments.len() == 1 + self.item.companions.len()
            && assignments.iter().any(|(place, value)| self.is_own(place) && same(value, candidate))
            && self
                .item
                .companions
                .iter()
                .all(|companion| sets(&|place| VariablePath::of(place).as_ref() == Some(companion)))
            && assignments.iter().all(|(_, value)| has_no_effect(value))
            && (self.item.companions.is_empty() || self.tie.is_none_or(|earlier| earlier == tie));
        fits.then(|| {
            (self.tie, self.counts.1, self.is_conditional) = (Some(tie), self.counts.1 + 1, true);
            guards.into_iter().chain(assignments.iter().map(|(_, value)| (*value).clone())).collect()
        })
    }
}
