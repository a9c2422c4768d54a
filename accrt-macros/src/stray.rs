//! Finds and removes the directives that are not expanded, so that rustc does not report them a second time.

use crate::errors::{Errors, with_help};
use crate::function::is_acc;
use crate::path::has_three;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, Stmt, parse_quote};

/// Whether the two tokens are `#` and `[acc ..]`.
fn is_directive(pound: &TokenTree, brackets: &TokenTree) -> bool {
    let (TokenTree::Punct(pound), TokenTree::Group(group)) = (pound, brackets) else { return false };
    let names_acc = matches!(group.stream().into_iter().next(), Some(TokenTree::Ident(name)) if name == "acc");
    pound.as_char() == '#' && group.delimiter() == Delimiter::Bracket && names_acc
}

pub fn first_directive(tokens: TokenStream) -> Option<TokenTree> {
    let tokens = Vec::from_iter(tokens);
    tokens.iter().enumerate().find_map(|(at, token)| match token {
        _ if at > 0 && is_directive(&tokens[at - 1], token) => Some(token.clone()),
        TokenTree::Group(group) => first_directive(group.stream()),
        _ => None,
    })
}

/// Whether there is an `acc!(..)`.
pub fn has_standalone(tokens: TokenStream) -> bool {
    has_three(tokens, &|tokens| {
        matches!(tokens, [TokenTree::Ident(name), TokenTree::Punct(bang), TokenTree::Group(_)]
            if name == "acc" && bang.as_char() == '!')
    })
}

/// The attributes of a `let`, a block, an assignment or a call. syn hangs them on the leftmost operand.
pub fn attributes_of(statement: &mut Stmt) -> Option<&mut Vec<Attribute>> {
    fn leftmost(expr: &mut Expr) -> Option<&mut Vec<Attribute>> {
        match expr {
            Expr::Assign(syn::ExprAssign { attrs, left, .. }) | Expr::Binary(syn::ExprBinary { attrs, left, .. })
                if attrs.is_empty() =>
            {
                leftmost(left)
            }
            Expr::Assign(syn::ExprAssign { attrs, .. })
            | Expr::Binary(syn::ExprBinary { attrs, .. })
            | Expr::Block(syn::ExprBlock { attrs, .. })
            | Expr::Call(syn::ExprCall { attrs, .. })
            | Expr::Field(syn::ExprField { attrs, .. })
            | Expr::Index(syn::ExprIndex { attrs, .. })
            | Expr::MethodCall(syn::ExprMethodCall { attrs, .. })
            | Expr::Paren(syn::ExprParen { attrs, .. })
            | Expr::Path(syn::ExprPath { attrs, .. })
            | Expr::Try(syn::ExprTry { attrs, .. })
            | Expr::Unary(syn::ExprUnary { attrs, .. }) => Some(attrs),
            _ => None,
        }
    }
    match statement {
        Stmt::Local(local) => Some(&mut local.attrs),
        Stmt::Expr(expr, _) => leftmost(expr),
        _ => None,
    }
}

fn without_directives(tokens: TokenStream) -> TokenStream {
    let mut kept = Vec::new();
    for token in tokens {
        match token {
            _ if kept.pop_if(|pound| is_directive(pound, &token)).is_some() => {}
            TokenTree::Group(group) => {
                let mut rest = Group::new(group.delimiter(), without_directives(group.stream()));
                rest.set_span(group.span());
                kept.push(rest.into());
            }
            other => kept.push(other),
        }
    }
    kept.into_iter().collect()
}

/// For an item that `offload` has refused.
pub fn forget_in_item(item: &mut syn::Item) {
    visit_mut::visit_item_mut(&mut Forget, item);
}

/// Removes the directives under one that was refused.
pub struct Forget;

impl VisitMut for Forget {
    fn visit_attributes_mut(&mut self, attrs: &mut Vec<Attribute>) {
        attrs.retain(|attribute| !is_acc(attribute.path()));
    }

    fn visit_macro_mut(&mut self, invocation: &mut syn::Macro) {
        if is_acc(&invocation.path) {
            *invocation = parse_quote!(::core::assert!(true));
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// Reports the directives that are left after the walk.
pub struct Strays<'a>(pub &'a mut Errors);

impl VisitMut for Strays<'_> {
    fn visit_attributes_mut(&mut self, attrs: &mut Vec<Attribute>) {
        for stray in attrs.extract_if(.., |attribute| is_acc(attribute.path())) {
            let mend = "a loop directive goes on a `for`, a region on a block, a loop, an `if` or a `match`, `call` on a statement, and `atomic` on a statement in a parallel loop";
            self.0.add(stray, with_help("a directive cannot go here", mend));
        }
    }

    fn visit_macro_mut(&mut self, invocation: &mut syn::Macro) {
        if let Some(stray) = first_directive(invocation.tokens.clone()) {
            let mend = "move the loop out of the macro, or into a function of its own";
            self.0.add(stray, with_help("`offload` cannot see a directive inside a macro's arguments", mend));
            invocation.tokens = without_directives(invocation.tokens.clone());
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
