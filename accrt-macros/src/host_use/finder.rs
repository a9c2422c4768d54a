//! Finds what a piece of host code may do with each mapped variable.

use super::{Claim, Position, Use};
use crate::elements;
use crate::hygiene::Spelling;
use crate::path::{VariablePath, format_arguments, member_name, mentions, unwrapped};
use crate::scope::{Mapping, Scope, bound_idents};
use crate::showing;
use accrt_kernels::operations::Operation;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Lit, Pat, Token};

/// Methods of arrays that never look at the elements.
const SIZE_METHODS: [&str; 2] = ["len", "is_empty"];

/// Likewise, of `Array`s and views. On a slice, such a method is the user's own.
const SHAPE_METHODS: [&str; 4] = ["shape", "dim", "nrows", "ncols"];

/// Methods of standard traits, which take `&self` whatever its type.
const TRAIT_METHODS: [&str; 7] = ["clone", "cmp", "eq", "ne", "partial_cmp", "to_owned", "to_string"];

/// Methods of slices, `Vec`s and numbers that take `&self` or a copy, beside those that kernels know.
const READING_METHODS: [&str; 21] = [
    "as_ptr",
    "as_ref",
    "as_slice",
    "binary_search",
    "capacity",
    "chunks",
    "chunks_exact",
    "contains",
    "ends_with",
    "first",
    "get",
    "is_sorted",
    "iter",
    "last",
    "par_iter",
    "split_at",
    "starts_with",
    "to_le_bytes",
    "to_vec",
    "total_cmp",
    "windows",
];

/// Standard macros that take all of their arguments by shared reference.
const FORMATTING_MACROS: [&str; 16] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "eprint",
    "eprintln",
    "format",
    "format_args",
    "panic",
    "print",
    "println",
    "todo",
    "unimplemented",
    "unreachable",
];

struct Finder<'a> {
    scope: &'a Scope,
    mappings: &'a [Mapping],
    /// One for each of those.
    claims: Vec<Vec<Claim>>,
    /// Names bound inside the code that is being searched.
    shadowed: Vec<Spelling>,
    /// Inside a `move` closure, where naming a variable takes it.
    moves: bool,
}

/// Those that `expr` makes on each of the mappings.
pub(super) fn claims(scope: &Scope, mappings: &[Mapping], expr: &Expr, position: Position) -> Vec<Vec<Claim>> {
    let claims = mappings.iter().map(|_| Vec::new()).collect();
    let mut finder = Finder { scope, mappings, claims, shadowed: Vec::new(), moves: false };
    finder.expr(expr, position);
    finder.claims
}

impl Finder<'_> {
    /// Records a use of `place`. `classify` is given the fields that lead to it, unless it is around a mapped variable.
    fn record(&mut self, place: &VariablePath, classify: impl Fn(Option<Vec<String>>) -> Claim) {
        for (mapping, claims) in self.mappings.iter().zip(&mut self.claims) {
            let variable = &mapping.variable;
            let is_shadowed = |root| self.shadowed.contains(&Spelling::of(root));
            if !place.shares_root(variable)
                || !self.scope.is_visible(mapping)
                || variable.root.path.get_ident().is_some_and(is_shadowed)
            {
                continue;
            }
            claims.push(match place.overlaps(variable) {
                true if self.moves => Use::Lend.into(),
                true => classify(place.fields_from(variable)),
                false => Claim { usual: Use::None, unless: Some((quote!(has_one_path()), Use::Lend)) },
            });
        }
    }

    fn claim_all(&mut self, used: Use) {
        self.claims.iter_mut().for_each(|claims| claims.push(used.into()));
    }

    fn shadow(&mut self, pattern: &Pat) {
        self.shadowed.extend(bound_idents(pattern).iter().map(Spelling::of));
    }

    fn read_by_name(&mut self, name: &str) {
        if let Some(place) = syn::parse_str(name).ok().and_then(|expr| VariablePath::of(&expr)) {
            self.record(&place, |_| Use::Read.into());
        }
    }

    /// A directive's clauses hold expressions too.
    fn directive(&mut self, tokens: &TokenStream) {
        let names = self.mappings.iter().filter_map(|mapping| mapping.variable.root_name());
        for name in names.filter(|name| mentions(tokens.clone(), name) > 0) {
            self.read_by_name(&name);
        }
    }

    fn expr(&mut self, expr: &Expr, position: Position) {
        if let Some(place) = VariablePath::of(expr) {
            let used = if position == Position::Shared { Use::Read } else { Use::Lend };
            // Of a struct, only the arrays that it points to stay on the device.
            return self.record(&place, |fields| match fields.filter(|fields| !fields.is_empty()) {
                Some(fields) => Claim { usual: Use::None, unless: Some((quote!(has_value_at(&[#(#fields),*])), used)) },
                None => used.into(),
            });
        }
        match unwrapped(expr) {
            Expr::Index(index) if let Some(subscript) = elements::fetched(index) => {
                VariablePath::of(&index.expr).inspect(|array| self.record(array, |_| Use::Elements.into()));
                self.visit_expr(subscript);
            }
            Expr::Call(call) if let shown @ [_, ..] = &showing::shown(call)[..] => {
                for (at, argument) in call.args.iter().enumerate() {
                    let Some((variable, range)) = showing::borrowed(argument).filter(|_| shown.contains(&at)) else {
                        self.visit_expr(argument);
                        continue;
                    };
                    self.record(&variable, |_| Use::Address.into());
                    range.inspect(|range| self.visit_expr(range));
                }
            }
            Expr::Index(index) => {
                self.expr(&index.expr, if position == Position::Mutable { position } else { Position::Shared });
                self.visit_expr(&index.index);
            }
            Expr::Field(field) => self.expr(&field.base, position),
            Expr::Unary(unary) if matches!(unary.op, syn::UnOp::Deref(_)) => self.expr(&unary.expr, position),
            Expr::Reference(reference) if reference.mutability.is_none() => {
                self.expr(&reference.expr, Position::Shared)
            }
            Expr::Reference(syn::ExprReference { expr, .. }) | Expr::RawAddr(syn::ExprRawAddr { expr, .. }) => {
                self.expr(expr, Position::Mutable);
            }
            Expr::Assign(assign) => {
                self.expr(&assign.left, Position::Mutable);
                self.visit_expr(&assign.right);
            }
            Expr::Binary(binary) => {
                let (left, right) = operand_positions(&binary.op);
                self.expr(&binary.left, left);
                self.expr(&binary.right, right);
            }
            // As the left side of an assignment, these hold places.
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. })
            | Expr::Call(syn::ExprCall { args: elems, .. })
                if position == Position::Mutable =>
            {
                elems.iter().for_each(|element| self.expr(element, position));
                visit::visit_expr(self, expr);
            }
            Expr::Struct(literal) if position == Position::Mutable => {
                literal.fields.iter().for_each(|field| self.expr(&field.expr, position));
                visit::visit_expr(self, expr);
            }
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Let(binding) => self.expr(&binding.expr, Position::matched_by([&*binding.pat])),
            Expr::Match(matching) => {
                self.expr(&matching.expr, Position::matched_by(matching.arms.iter().map(|arm| &arm.pat)));
                matching.arms.iter().for_each(|arm| self.under([&arm.pat], false, |finder| finder.visit_arm(arm)));
            }
            Expr::ForLoop(source) => {
                source.attrs.iter().for_each(|attribute| self.visit_attribute(attribute));
                self.visit_expr(&source.expr);
                self.under([&*source.pat], false, |finder| finder.visit_block(&source.body));
            }
            Expr::Closure(closure) => {
                self.under(&closure.inputs, closure.capture.is_some(), |finder| finder.visit_expr(&closure.body));
            }
            Expr::Await(_) => self.claim_all(Use::Suspend),
            Expr::Async(block) => self.under([], block.capture.is_some(), |finder| finder.visit_block(&block.block)),
            other => visit::visit_expr(self, other),
        }
    }

    fn under<'p>(&mut self, patterns: impl IntoIterator<Item = &'p Pat>, moves: bool, search: impl FnOnce(&mut Self)) {
        let (names, moved) = (self.shadowed.len(), self.moves);
        patterns.into_iter().for_each(|pattern| self.shadow(pattern));
        self.moves |= moves;
        search(self);
        self.shadowed.truncate(names);
        self.moves = moved;
    }

    fn method_call(&mut self, call: &syn::ExprMethodCall) {
        let name = call.method.to_string();
        let is_in = |names: &[&str]| names.contains(&name.as_str());
        let is_of_arrays = is_in(&SIZE_METHODS) || is_in(&READING_METHODS);
        let reads = is_of_arrays || is_in(&SHAPE_METHODS) || Operation::method(&name, call.args.len() + 1).is_some();
        match part_of_variable(&call.receiver) {
            _ if is_in(&TRAIT_METHODS) => self.expr(&call.receiver, Position::Shared),
            Some((place, steps, subscripts)) if reads => {
                let usual =
                    if steps.contains(&String::new()) || is_in(&READING_METHODS) { Use::Read } else { Use::None };
                // On a whole array `max` moves it, and on a type of the user's any name may mean anything.
                let question = match name.as_str() {
                    // That of a mutable view gives mutable parts.
                    "split_at" => quote!(has_slice_at),
                    _ if is_in(&SHAPE_METHODS) => quote!(has_shape_at),
                    _ if is_of_arrays => quote!(has_standard_at),
                    _ => quote!(has_number_at),
                };
                self.record(&place, |fields| match fields {
                    Some(fields) => {
                        Claim { usual, unless: Some((quote!(#question(&[#(#fields,)* #(#steps,)*])), Use::Lend)) }
                    }
                    None => Use::Lend.into(),
                });
                subscripts.into_iter().for_each(|subscript| self.visit_expr(subscript));
            }
            None if reads => self.visit_expr(&call.receiver),
            _ => self.expr(&call.receiver, Position::Mutable),
        }
        call.args.iter().for_each(|argument| self.visit_expr(argument));
    }

    /// Looks into a standard macro. `None` if it is any other, or does not parse.
    fn standard_macro(&mut self, invocation: &syn::Macro) -> Option<()> {
        let name = standard_name(invocation)?;
        let tokens = &invocation.tokens;
        if name == "vec" || name == "dbg" {
            self.visit_expr(&syn::parse2(quote!([#tokens])).ok()?);
            return Some(());
        }
        let arguments = invocation.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).ok()?;
        for (at, argument) in arguments.iter().enumerate() {
            match unwrapped(argument) {
                Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => {
                    format_arguments(&text.value()).for_each(|name| self.read_by_name(name));
                }
                destination if at == 0 && name.starts_with("write") => self.expr(destination, Position::Mutable),
                Expr::Assign(named) if matches!(*named.left, Expr::Path(_)) => {
                    self.expr(&named.right, Position::Shared)
                }
                other => self.expr(other, Position::Shared),
            }
        }
        Some(())
    }
}

/// Splits a place into a variable, the steps from there as `Layout::part` takes them, and the subscripts on the way.
fn part_of_variable(place: &Expr) -> Option<(VariablePath, Vec<String>, Vec<&Expr>)> {
    let (base, step, subscript) = match unwrapped(place) {
        _ if let Some(variable) = VariablePath::of(place) => return Some((variable, Vec::new(), Vec::new())),
        Expr::Field(field) => (&field.base, Some(member_name(&field.member)), None),
        Expr::Index(part) if matches!(unwrapped(&part.index), Expr::Range(_)) => (&part.expr, None, Some(&*part.index)),
        Expr::Index(element) => (&element.expr, Some(String::new()), Some(&*element.index)),
        Expr::Unary(unary) if matches!(unary.op, syn::UnOp::Deref(_)) => (&unary.expr, None, None),
        _ => return None,
    };
    let (variable, mut steps, mut subscripts) = part_of_variable(base)?;
    steps.extend(step);
    subscripts.extend(subscript);
    Some((variable, steps, subscripts))
}

/// The name of a standard macro that is looked into.
pub fn standard_name(invocation: &syn::Macro) -> Option<String> {
    let segments: Vec<_> = invocation.path.segments.iter().map(|segment| segment.ident.to_string()).collect();
    let (name, prefix) = segments.split_last()?;
    let is_known =
        FORMATTING_MACROS.contains(&name.as_str()) || ["write", "writeln", "vec", "dbg"].contains(&name.as_str());
    (is_known && prefix.iter().all(|segment| segment == "std" || segment == "core")).then(|| name.clone())
}

pub fn operand_positions(operator: &BinOp) -> (Position, Position) {
    match operator {
        BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Lt(_) | BinOp::Le(_) | BinOp::Gt(_) | BinOp::Ge(_) => {
            (Position::Shared, Position::Shared)
        }
        _ if operator.to_token_stream().to_string().ends_with('=') => (Position::Mutable, Position::Value),
        _ => (Position::Value, Position::Value),
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        self.expr(expr, Position::Value);
    }

    fn visit_block(&mut self, block: &syn::Block) {
        self.under([], false, |finder| visit::visit_block(finder, block));
    }

    fn visit_local(&mut self, local: &syn::Local) {
        if let Some(init) = &local.init {
            self.expr(&init.expr, Position::matched_by([&local.pat]));
            init.diverge.iter().for_each(|(_, otherwise)| self.visit_expr(otherwise));
        }
        // A `let` that may be configured away shadows nothing for certain.
        if local.attrs.is_empty() {
            self.shadow(&local.pat);
        }
    }

    fn visit_item(&mut self, _: &syn::Item) {}

    fn visit_macro(&mut self, invocation: &syn::Macro) {
        if crate::function::is_acc(&invocation.path) {
            self.directive(&invocation.tokens);
        } else if self.standard_macro(invocation).is_none() {
            self.claim_all(if self.scope.may_suspend { Use::Suspend } else { Use::Lend });
        }
    }

    fn visit_attribute(&mut self, attribute: &syn::Attribute) {
        self.directive(&attribute.to_token_stream());
    }
}
