//! Spells out shorthands, such as macros, `?` and functions that are passed by name.

use super::atomic;
use super::format::Format;
use super::macros::spelt;
use crate::directive::{Directive, Kind};
use crate::errors::{Errors, with_help};
use crate::function::is_acc;
use crate::path::{compact, unwrapped};
use crate::region::{hidden, hidden_arguments};
use crate::scope::bound_names;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, LitStr, Pat, Stmt, parse_quote_spanned};

/// The only argument of a call that stands for the function itself.
const BY_NAME: &str = "ACCRT_BY_NAME";

/// Methods whose last argument is a function, with the number of arguments that it gets.
const HIGHER_ORDER: [(&[&str], usize); 2] = [
    (
        &[
            "map",
            "map_or",
            "and_then",
            "filter",
            "filter_map",
            "flat_map",
            "for_each",
            "any",
            "all",
            "find",
            "position",
        ],
        1,
    ),
    (&["fold", "reduce", "max_by", "min_by"], 2),
];

/// `is_bound` knows the variables from outside the body.
pub fn spell_out(body: &mut Block, is_bound: &dyn Fn(&str) -> bool, errors: &mut Errors) {
    struct Bound(Vec<String>);
    impl Visit<'_> for Bound {
        fn visit_pat(&mut self, pattern: &Pat) {
            self.0.extend(bound_names(pattern));
        }
    }
    let mut own = Bound(Vec::new());
    own.visit_block(body);
    Speller { is_variable: &|name| is_bound(name) || own.0.iter().any(|own| own == name), errors }
        .visit_block_mut(body);
}

/// The function that `expr` hands over by name.
pub fn as_function(expr: &Expr) -> Option<&Expr> {
    let Expr::Call(call) = expr else { return None };
    matches!(call.args.first()?, Expr::Path(marker) if marker.path.is_ident(BY_NAME)).then_some(&call.func)
}

struct Speller<'a> {
    is_variable: &'a dyn Fn(&str) -> bool,
    errors: &'a mut Errors,
}

/// In full, as a user's enum may have brought in others of those names.
fn variants_of_option(span: Span) -> [TokenStream; 2] {
    [quote_spanned!(span=> ::core::option::Option::Some), quote_spanned!(span=> ::core::option::Option::None)]
}

/// Nothing else in a kernel gives a `Result`.
fn is_conversion(expr: &Expr) -> bool {
    match unwrapped(expr) {
        Expr::MethodCall(call) => call.method == "try_into",
        other => matches!(other, Expr::Call(call) if compact(&call.func).ends_with("::try_from")),
    }
}

impl Speller<'_> {
    /// `values.map(square)` becomes `values.map(|x| square(x))`.
    fn wrap_function(&self, call: &mut syn::ExprMethodCall) -> Option<()> {
        let (_, arity) = HIGHER_ORDER.iter().find(|(methods, _)| methods.iter().any(|method| call.method == method))?;
        let last = call.args.last_mut()?;
        let Expr::Path(function) = unwrapped(last) else { return None };
        if function.path.get_ident().is_none_or(|name| !(self.is_variable)(&name.unraw().to_string())) {
            let names = hidden_arguments(*arity);
            *last = parse_quote_spanned!(function.span()=> |#(#names),*| #function(#(#names),*));
        }
        Some(())
    }

    /// Any other function that is handed over by name looks like a call, since its name is not a variable's.
    fn mark_function(&self, argument: &mut Expr) {
        let Expr::Path(function) = unwrapped(argument) else { return };
        let is_lowercase =
            function.path.segments.last().is_some_and(|last| last.ident.to_string().starts_with(char::is_lowercase));
        if is_lowercase && function.path.get_ident().is_none_or(|name| !(self.is_variable)(&name.unraw().to_string())) {
            let marker = syn::Ident::new(BY_NAME, function.span());
            *argument = parse_quote_spanned!(function.span()=> #function(#marker));
        }
    }

    /// Applies an `atomic` directive to the statement that it is on.
    fn atomic(&mut self, statement: &mut Stmt) -> Option<()> {
        let attrs = crate::stray::attributes_of(statement)?;
        let attribute = attrs.remove(attrs.iter().position(|attribute| is_acc(attribute.path()))?);
        let outcome = attribute.parse_args::<Directive>().and_then(|directive| match directive.kind {
            Kind::Atomic(form) => atomic::apply(form, statement),
            _ => Err(syn::Error::new(
                directive.span,
                with_help("this directive cannot go here", "only `atomic` goes on a statement"),
            )),
        });
        outcome.map_err(|error| self.errors.push(error)).ok()
    }

    fn standalone(&mut self, invocation: &syn::Macro) {
        match invocation.parse_body::<Directive>() {
            Ok(directive) if directive.kind == Kind::Cache => directive.report_ignored(self.errors),
            Ok(Directive { kind, span, .. }) => {
                self.errors.add_at(span, format!("`{}` cannot go inside a parallel loop or a routine", kind.name()))
            }
            Err(error) => self.errors.push(error),
        }
    }
}

impl VisitMut for Speller<'_> {
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if let Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token }) = statement {
            *statement =
                Stmt::Expr(Expr::Macro(syn::ExprMacro { attrs: attrs.clone(), mac: mac.clone() }), *semi_token);
        }
        self.atomic(statement);
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Expr::MethodCall(call) = expr {
            self.wrap_function(call);
        }
        match expr {
            Expr::Macro(syn::ExprMacro { attrs, mac }) => {
                attrs.iter_mut().for_each(|attribute| self.visit_attribute_mut(attribute));
                let spelt = if is_acc(&mac.path) {
                    self.standalone(mac);
                    Ok(syn::parse_quote!({}))
                } else {
                    spelt(mac)
                };
                *expr = spelt.unwrap_or_else(|error| {
                    self.errors.push(error);
                    Format::default().panic(mac.span())
                });
            }
            Expr::Try(syn::ExprTry { expr: option, question_token, .. }) => {
                let (value, [some, none]) = (hidden("value"), variants_of_option(question_token.span));
                *expr = parse_quote_spanned!(question_token.span=> (match #option { #some(#value) => #value, #none => return #none }));
            }
            Expr::MethodCall(call) if call.method == "expect" && matches!(call.args.first(), Some(Expr::Lit(_))) => {
                let (span, option, value) = (call.method.span(), &call.receiver, hidden("value"));
                let text = syn::parse2::<LitStr>(call.args[0].to_token_stream()).map(|text| text.value());
                let message = Format::text(&text.unwrap_or_default());
                *expr = if is_conversion(option) {
                    let panic = message.then(Format::text(": ")).then(Format::value(&value, "?")).panic(span);
                    parse_quote_spanned!(span=> (match (#option) { ::core::result::Result::Ok(#value) => #value, ::core::result::Result::Err(#value) => #panic }))
                } else {
                    let (panic, [some, none]) = (message.panic(span), variants_of_option(span));
                    parse_quote_spanned!(span=> (match (#option) { #some(#value) => #value, #none => #panic }))
                };
            }
            Expr::MethodCall(syn::ExprMethodCall { args, .. }) | Expr::Call(syn::ExprCall { args, .. }) => {
                args.iter_mut().for_each(|argument| self.mark_function(argument));
            }
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    /// Any other could make rustc's copy of the body differ from the kernel.
    fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
        let name = attribute.path().to_token_stream().to_string().replace(' ', "");
        if !is_acc(attribute.path())
            && !["allow", "expect", "warn", "deny", "doc", "inline", "rustfmt::skip"].contains(&name.as_str())
        {
            let mend = "for a choice made at compile time, test a `const` with `if`";
            self.errors.add(attribute, with_help(format!("`#[{name}]` is not supported in a kernel"), mend));
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
