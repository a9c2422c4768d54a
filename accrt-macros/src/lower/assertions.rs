//! Spells `assert!` and `unreachable!` as `if` and `panic!`, so that their conditions are ordinary expressions.

use crate::host_use::standard_name;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Lit, Stmt, Token, parse_quote_spanned};

/// Those with values in their messages are left as they are, to be refused.
pub fn spell_out(body: &mut Block) {
    Speller.visit_block_mut(body);
}

/// The message of a `panic!` that [`spell_out`] has left.
pub fn panic_message(invocation: &syn::Macro) -> Option<String> {
    standard_name(invocation).filter(|name| name == "panic")?;
    plain_text(&invocation.parse_body().ok()?)
}

/// What a format string with no placeholders prints.
fn plain_text(format: &Expr) -> Option<String> {
    let Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) = format else { return None };
    let text = text.value();
    (!text.replace("{{", "").contains('{')).then(|| text.replace("{{", "{").replace("}}", "}"))
}

fn spelt(invocation: &syn::Macro) -> Option<Expr> {
    const UNREACHABLE: &str = "internal error: entered unreachable code";
    let arguments = invocation.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).ok()?;
    let (condition, message) = match (standard_name(invocation)?.as_str(), Vec::from_iter(&arguments).as_slice()) {
        ("panic", []) => (None, "explicit panic".to_string()),
        ("panic", [message]) => (None, plain_text(message)?),
        ("unreachable", []) => (None, UNREACHABLE.to_string()),
        ("unreachable", [message]) => (None, format!("{UNREACHABLE}: {}", plain_text(message)?)),
        ("assert", [condition]) => (Some(*condition), format!("assertion failed: {}", source_text(invocation))),
        ("assert", [condition, message]) => (Some(*condition), plain_text(message)?),
        _ => return None,
    };
    let (span, format) = (invocation.path.span(), message.replace('{', "{{").replace('}', "}}"));
    Some(match condition {
        Some(condition) => parse_quote_spanned!(span=> if #condition {} else { ::core::panic!(#format) }),
        None => parse_quote_spanned!(span=> ::core::panic!(#format)),
    })
}

/// The user's own tokens remember their spacing, which a parsed expression has lost.
fn source_text(invocation: &syn::Macro) -> String {
    invocation.tokens.to_string().trim_end_matches(',').split_whitespace().collect::<Vec<_>>().join(" ")
}

struct Speller;

impl VisitMut for Speller {
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if let Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token }) = statement {
            *statement =
                Stmt::Expr(Expr::Macro(syn::ExprMacro { attrs: attrs.clone(), mac: mac.clone() }), *semi_token);
        }
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::Macro(invocation) = expr
            && invocation.attrs.is_empty()
            && let Some(spelt) = spelt(&invocation.mac)
        {
            *expr = spelt;
        }
        visit_mut::visit_expr_mut(self, expr);
    }
}
