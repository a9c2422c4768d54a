//! The way to a variable or one of its fields: `a`, `self.grid.now`, `*total`.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::fmt;
use syn::ext::IdentExt;
use syn::{Expr, ExprPath, Member, UnOp};

/// Two are equal if they differ only in dereferences, which Rust inserts by itself as well.
#[derive(Clone)]
pub struct VariablePath {
    /// As the user wrote it.
    pub expr: Expr,
    pub root: ExprPath,
    fields: Vec<Member>,
}

/// Looks through parentheses, and through the invisible ones around a macro's argument.
pub fn unwrapped(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => unwrapped(&inner.expr),
        Expr::Group(inner) => unwrapped(&inner.expr),
        other => other,
    }
}

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(at) => at.index.to_string(),
    }
}

impl VariablePath {
    pub fn of(expr: &Expr) -> Option<VariablePath> {
        let (mut fields, mut rest) = (Vec::new(), expr);
        let root = loop {
            rest = match unwrapped(rest) {
                Expr::Path(root) => break root.clone(),
                Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => &unary.expr,
                Expr::Field(field) => {
                    fields.insert(0, field.member.clone());
                    &field.base
                }
                _ => return None,
            };
        };
        Some(VariablePath { expr: unwrapped(expr).clone(), root, fields })
    }

    /// The root's name, if it could be a local variable.
    pub fn root_name(&self) -> Option<String> {
        self.root.path.get_ident().filter(|_| self.root.qself.is_none()).map(|ident| ident.unraw().to_string())
    }

    /// Whether it is a name and nothing more.
    pub fn is_bare(&self) -> bool {
        matches!(self.expr, Expr::Path(_))
    }

    /// Whether its root is named as a constant or a `static` is.
    pub fn is_constant(&self) -> bool {
        self.root_name().is_none_or(|name| name.starts_with(char::is_uppercase))
    }

    /// The same without the dereferences around it, which leaves a place of fixed size.
    pub fn undereferenced(&self) -> VariablePath {
        match &self.expr {
            Expr::Unary(deref) => {
                VariablePath::of(&deref.expr).map_or_else(|| self.clone(), |inner| inner.undereferenced())
            }
            _ => self.clone(),
        }
    }

    pub fn has_fields(&self) -> bool {
        !self.fields.is_empty()
    }

    /// The places that are passed on the way here from the root, with that itself.
    pub fn waypoints(&self) -> impl Iterator<Item = &Expr> {
        let places = std::iter::successors(Some(&self.expr), |place| match unwrapped(place) {
            Expr::Field(syn::ExprField { base: inner, .. }) | Expr::Unary(syn::ExprUnary { expr: inner, .. }) => {
                Some(inner)
            }
            _ => None,
        });
        places.skip(1)
    }

    pub fn shares_root(&self, other: &VariablePath) -> bool {
        self.root == other.root || (self.root_name().is_some() && self.root_name() == other.root_name())
    }

    /// Whether `other` is this place or a part of it.
    pub fn holds(&self, other: &VariablePath) -> bool {
        self.shares_root(other) && other.fields.starts_with(&self.fields)
    }

    /// The names of the fields that lead here from `whole`, if that holds this.
    pub fn fields_from(&self, whole: &VariablePath) -> Option<Vec<String>> {
        whole.holds(self).then(|| self.fields[whole.fields.len()..].iter().map(member_name).collect())
    }

    pub fn overlaps(&self, other: &VariablePath) -> bool {
        self.holds(other) || other.holds(self)
    }
}

impl PartialEq for VariablePath {
    fn eq(&self, other: &Self) -> bool {
        self.holds(other) && other.holds(self)
    }
}

impl fmt::Display for VariablePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&compact(&self.expr))
    }
}

/// The terms of a sum, through its casts.
pub fn terms(expr: &Expr) -> Vec<&Expr> {
    match unwrapped(expr) {
        Expr::Binary(syn::ExprBinary { left, op: syn::BinOp::Add(_) | syn::BinOp::Sub(_), right, .. }) => {
            [terms(left), terms(right)].concat()
        }
        Expr::Cast(cast) => terms(&cast.expr),
        term => vec![term],
    }
}

/// Tokens as text, without the spaces that printing puts between them.
pub fn compact(tokens: impl ToTokens) -> String {
    tokens.into_token_stream().to_string().replace(" as ", "\0").replace([' ', '\n'], "").replace('\0', " as ")
}

/// The parameters that a turbofish gives, which are not the lifetimes.
pub fn type_arguments(generics: &syn::Generics) -> Vec<&syn::Ident> {
    let names = generics.params.iter().filter_map(|parameter| match parameter {
        syn::GenericParam::Type(syn::TypeParam { ident, .. })
        | syn::GenericParam::Const(syn::ConstParam { ident, .. }) => Some(ident),
        syn::GenericParam::Lifetime(_) => None,
    });
    names.collect()
}

/// How often `name` occurs in `tokens`, counting words inside string literals, which may be format arguments.
pub fn mentions(tokens: TokenStream, name: &str) -> usize {
    let name = name.trim_start_matches("r#");
    let count = |token| match token {
        TokenTree::Ident(ident) => usize::from(ident.unraw() == name),
        TokenTree::Group(group) => mentions(group.stream(), name),
        TokenTree::Literal(literal) => match syn::Lit::new(literal) {
            syn::Lit::Str(text) => format_arguments(&text.value()).filter(|word| *word == name).count(),
            _ => 0,
        },
        TokenTree::Punct(_) => 0,
    };
    tokens.into_iter().map(count).sum()
}

/// Whether three tokens in a row, at any depth, pass `test`.
pub fn has_three(tokens: TokenStream, test: &impl Fn(&[TokenTree; 3]) -> bool) -> bool {
    let tokens = Vec::from_iter(tokens);
    let is_inside = |token: &_| matches!(token, TokenTree::Group(group) if has_three(group.stream(), test));
    tokens.array_windows().any(test) || tokens.iter().any(is_inside)
}

/// The words between braces in a format string.
pub fn format_arguments(text: &str) -> impl Iterator<Item = &str> {
    let placeholders = text.split('{').skip(1).filter_map(|rest| rest.split_once('}'));
    placeholders
        .flat_map(|(inside, _)| inside.split(|letter: char| letter.is_ascii_punctuation() && letter != '_'))
        .map(str::trim)
}
