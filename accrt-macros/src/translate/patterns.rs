//! Translates patterns.

use super::values::{is_camel_case, last_name};
use super::{Translator, node};
use crate::path::member_name;
use crate::scope::{bound_names, may_compare};
use accrt_kernels::syntax::{Kind, Node, Passing, Pattern};
use quote::quote;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Pat, RangeLimits, Token};

fn is_rest(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(syn::PatIdent { subpat: Some((_, inner)), .. }) => is_rest(inner),
        other => matches!(other, Pat::Rest(_)),
    }
}

/// Where a pattern stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    /// It cannot fail, so each name in it is a variable's.
    Binding,
    Test,
    /// It is the whole pattern of an arm or an `if let`, whose alternatives may bind names.
    Arm,
}

impl Translator<'_> {
    pub fn pattern(&mut self, pattern: &Pat, usage: Usage) -> Pattern {
        let inside = if usage == Usage::Arm { Usage::Test } else { usage };
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => Pattern::Wild,
            Pat::Type(syn::PatType { pat, .. }) | Pat::Paren(syn::PatParen { pat, .. }) => self.pattern(pat, usage),
            Pat::Ident(name) if usage != Usage::Binding && may_compare(name) => self.named(&name.ident.clone().into()),
            Pat::Ident(binding) => self.binding(binding, inside),
            Pat::Path(path) if path.qself.is_none() => self.named(&path.path),
            Pat::Path(path) => Pattern::Equals(node(self.pattern_constant(path), path.span())),
            Pat::Lit(literal) => Pattern::Equals(self.pattern_value(&Expr::Lit(literal.clone()))),
            Pat::Range(range) => Pattern::Range {
                start: range.start.as_ref().map(|start| self.pattern_value(start)),
                end: range.end.as_ref().map(|end| self.pattern_value(end)),
                inclusive: matches!(range.limits, RangeLimits::Closed(_)),
            },
            Pat::Reference(reference) => Pattern::Reference(Box::new(self.pattern(&reference.pat, inside))),
            Pat::Tuple(tuple) => self.by_position(String::new(), &tuple.elems, inside),
            Pat::TupleStruct(tuple) => self.by_position(last_name(&tuple.path), &tuple.elems, inside),
            Pat::Struct(record) => {
                let fields =
                    record.fields.iter().map(|field| (member_name(&field.member), self.pattern(&field.pat, inside)));
                Pattern::Fields { fields: fields.collect(), name: last_name(&record.path) }
            }
            Pat::Slice(slice) => {
                let mut before: Vec<_> = slice.elems.iter().map(|element| self.pattern(element, inside)).collect();
                let mut after = before.split_off(slice.elems.iter().position(is_rest).unwrap_or(before.len()));
                let rest = (!after.is_empty()).then(|| Box::new(after.remove(0)));
                Pattern::Slice { before, rest, after }
            }
            Pat::Or(options)
                if usage == Usage::Arm
                    || bound_names(pattern).iter().all(|name| name.starts_with(char::is_uppercase)) =>
            {
                Pattern::Or(options.cases.iter().map(|option| self.pattern(option, inside)).collect())
            }
            other => {
                self.refuse(
                    other,
                    "this pattern is not supported in a kernel",
                    "give each alternative that binds a name an arm of its own",
                );
                Pattern::Wild
            }
        }
    }

    fn binding(&mut self, binding: &syn::PatIdent, inside: Usage) -> Pattern {
        let syn::PatIdent { ident, by_ref, mutability, subpat, .. } = binding;
        if inside == Usage::Test {
            // rustc refuses this if the name is a constant's or a variant's, which the pattern would compare with.
            self.slots.fill(quote!({ let mut #ident = (); }));
        }
        self.variables.insert(ident.unraw().to_string());
        let passing = match (by_ref, mutability) {
            (Some(_), Some(_)) => Passing::Mutable,
            (Some(_), None) => Passing::Shared,
            (None, _) => Passing::Value,
        };
        Pattern::Bind {
            name: ident.unraw().to_string(),
            passing,
            mutable: mutability.is_some() && by_ref.is_none(),
            inner: subpat.as_ref().map(|(_, inner)| Box::new(self.pattern(inner, inside))),
        }
    }

    /// A variant without fields, or a constant.
    fn named(&mut self, path: &syn::Path) -> Pattern {
        match last_name(path) {
            name if is_camel_case(&name) => Pattern::Unit(name),
            _ => Pattern::Equals(node(self.pattern_constant(path), path.span())),
        }
    }

    /// A literal, which takes the type of what it is matched against, or a constant.
    fn pattern_value(&mut self, expr: &Expr) -> Node {
        let kind = match expr {
            Expr::Path(path) => self.pattern_constant(path),
            literal => self.untagged_literal(literal).map_or(Kind::Array(Vec::new()), Kind::Literal),
        };
        node(kind, expr.span())
    }

    fn by_position(&mut self, name: String, parts: &Punctuated<Pat, Token![,]>, inside: Usage) -> Pattern {
        let rest = parts.iter().position(is_rest).unwrap_or(parts.len());
        let field = |at: usize| if at < rest { at.to_string() } else { format!("-{}", parts.len() - at) };
        let fields = parts
            .iter()
            .enumerate()
            .filter(|(at, _)| *at != rest)
            .map(|(at, part)| (field(at), self.pattern(part, inside)));
        Pattern::Fields { name, fields: fields.collect() }
    }
}
