//! Spells out the standard macros and other shorthands, so that what is in them is ordinary expressions.

use super::atomic;
use crate::directive::{Directive, Kind};
use crate::errors::{Errors, with_help};
use crate::function::is_acc;
use crate::host_use::standard_name;
use crate::path::{compact, unwrapped};
use crate::region::hidden;
use crate::scope::bound_names;
use accrt_kernels::message::{Message, Notation, Piece, Style};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, ExprCall, Lit, LitStr, Pat, Stmt, Token, parse_quote_spanned};

/// A panic becomes a call of this, with a format string whose placeholders take the other arguments in order.
const PANIC: &str = "__accrt_panic";

/// The only argument of a call that stands for the function itself.
const BY_NAME: &str = "ACCRT_BY_NAME";

const DEBUG_ASSERTIONS: &str = "::accrt::__private::DEBUG_ASSERTIONS";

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

pub fn as_panic(expr: &mut Expr) -> Option<&mut ExprCall> {
    match expr {
        Expr::Call(call) if matches!(&*call.func, Expr::Path(function) if function.path.is_ident(PANIC)) => Some(call),
        _ => None,
    }
}

/// The function that `expr` hands over by name.
pub fn as_function(expr: &Expr) -> Option<&Expr> {
    let Expr::Call(call) = expr else { return None };
    matches!(call.args.first()?, Expr::Path(marker) if marker.path.is_ident(BY_NAME)).then_some(&call.func)
}

pub fn is_debug_assertions(expr: &Expr) -> bool {
    matches!(expr, Expr::Path(constant) if constant.path.segments.len() == 3 && compact(constant) == DEBUG_ASSERTIONS)
}

pub fn panic_macro(call: &ExprCall) -> TokenStream {
    let arguments = &call.args;
    quote_spanned!(call.func.span()=> ::core::panic!(#arguments))
}

/// The message of a call that [`as_panic`] gave.
pub fn message(call: &ExprCall) -> Message {
    let Some(Expr::Lit(syn::ExprLit { lit: Lit::Str(format), .. })) = call.args.first() else {
        return Message::default();
    };
    let mut values = 0..;
    let piece = |part| match part {
        Part::Text(text) => Piece::Text(text),
        Part::Placeholder(_, spec) => Piece::Value(values.next().unwrap_or(0), style(&spec).unwrap_or(Style::DEBUG)),
    };
    Message(split(&format.value()).into_iter().map(piece).collect())
}

enum Part {
    Text(String),
    /// What stands before the colon, and after it.
    Placeholder(String, String),
}

fn split(format: &str) -> Vec<Part> {
    let (mut parts, mut letters) = (Vec::new(), format.chars().peekable());
    while let Some(letter) = letters.next() {
        let is_escape = matches!(letter, '{' | '}') && letters.next_if_eq(&letter).is_some();
        match parts.last_mut() {
            _ if letter == '{' && !is_escape => {
                let inside: String = letters.by_ref().take_while(|letter| *letter != '}').collect();
                let (argument, spec) = inside.split_once(':').unwrap_or((&inside, ""));
                parts.push(Part::Placeholder(argument.trim().to_string(), spec.trim().to_string()));
            }
            Some(Part::Text(text)) => text.push(letter),
            _ => parts.push(Part::Text(letter.to_string())),
        }
    }
    parts
}

fn style(spec: &str) -> Option<Style> {
    let (rest, notation) = match (spec.strip_suffix('?'), spec.strip_suffix('e')) {
        (Some(rest), _) => (rest, Notation::Debug),
        (_, Some(rest)) => (rest, Notation::Exponent),
        _ => (spec, Notation::Display),
    };
    let precision = if rest.is_empty() { None } else { Some(rest.strip_prefix('.')?.parse().ok()?) };
    Some(Style { notation, precision })
}

fn escaped(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// A format string whose placeholders are all positional and in order, and their values.
#[derive(Default)]
struct Format(String, Vec<Expr>);

impl Format {
    fn text(text: &str) -> Format {
        Format(escaped(text), Vec::new())
    }

    fn parse(arguments: &[Expr]) -> syn::Result<Option<Format>> {
        let Some((first, rest)) = arguments.split_first() else { return Ok(None) };
        let Expr::Lit(syn::ExprLit { lit: Lit::Str(literal), .. }) = unwrapped(first) else {
            return Err(syn::Error::new_spanned(first, "in a parallel loop, a message must be a string literal"));
        };
        let (mut format, mut positions) = (Format::default(), 0..);
        for part in split(&literal.value()) {
            match part {
                Part::Text(text) => format.0 += &escaped(&text),
                Part::Placeholder(argument, spec) => {
                    let problem = with_help(
                        "a kernel's message cannot use this format",
                        "use `{}`, `{:?}` or `{:e}`, with a precision if need be",
                    );
                    style(&spec).ok_or_else(|| syn::Error::new_spanned(literal, problem))?;
                    let position = if argument.is_empty() { positions.next() } else { argument.parse().ok() };
                    format.0 += &format!("{{:{spec}}}");
                    format.1.push(Self::argument(literal, rest, position, &argument)?);
                }
            }
        }
        Ok(Some(format))
    }

    fn argument(literal: &LitStr, given: &[Expr], position: Option<usize>, name: &str) -> syn::Result<Expr> {
        let is_named = |argument: &&Expr| matches!(argument, Expr::Assign(named) if compact(&named.left) == name);
        match position.map_or_else(|| given.iter().find(is_named), |at| given.get(at)) {
            Some(Expr::Assign(named)) => Ok((*named.right).clone()),
            Some(argument) => Ok(argument.clone()),
            None => LitStr::new(name, literal.span()).parse(),
        }
    }

    fn then(mut self, next: Format) -> Format {
        self.0 += &next.0;
        self.1.extend(next.1);
        self
    }

    fn panic(self, span: Span) -> Expr {
        let (Format(text, values), function) = (self, syn::Ident::new(PANIC, span));
        parse_quote_spanned!(span=> #function(#text #(, #values)*))
    }
}

struct Speller<'a> {
    is_variable: &'a dyn Fn(&str) -> bool,
    errors: &'a mut Errors,
}

fn spelt(invocation: &syn::Macro) -> syn::Result<Expr> {
    let (span, name) = (invocation.path.span(), compact(&invocation.path));
    if name.rsplit("::").next() == Some("matches") {
        return invocation.parse_body_with(|input: ParseStream| {
            let (value, _, rest) = (input.parse::<Expr>()?, input.parse::<Token![,]>()?, input.parse::<TokenStream>()?);
            let mut arm = Vec::from_iter(rest);
            arm.pop_if(|last| matches!(last, TokenTree::Punct(comma) if comma.as_char() == ','));
            syn::parse2(quote_spanned!(span=> (match (#value) { #(#arm)* => true, _ => false })))
        });
    }
    let unsupported = || {
        let mend = "it can use `assert!` and its kin, `panic!`, `unreachable!` and `matches!`";
        syn::Error::new_spanned(invocation, with_help(format!("a kernel cannot use `{name}!`"), mend))
    };
    let standard = standard_name(invocation).ok_or_else(unsupported)?;
    let arguments = Vec::from_iter(
        invocation.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).map_err(|_| unsupported())?,
    );
    let with_cause = |text: &str, cause: &[Expr]| {
        Ok::<_, syn::Error>(
            Format::parse(cause)?
                .into_iter()
                .fold(Format::text(text), |all, cause| all.then(Format::text(": ")).then(cause)),
        )
    };
    let check = match (standard.trim_start_matches("debug_"), arguments.as_slice()) {
        ("panic", message) => {
            return Ok(Format::parse(message)?.unwrap_or_else(|| Format::text("explicit panic")).panic(span));
        }
        ("unreachable", cause) => return Ok(with_cause("internal error: entered unreachable code", cause)?.panic(span)),
        ("todo", cause) => return Ok(with_cause("not yet implemented", cause)?.panic(span)),
        ("unimplemented", cause) => return Ok(with_cause("not implemented", cause)?.panic(span)),
        ("assert", [condition, message @ ..]) => {
            // The user's own tokens remember their spacing, which a parsed expression has lost.
            let written =
                invocation.tokens.to_string().trim_end_matches(',').split_whitespace().collect::<Vec<_>>().join(" ");
            let panic = Format::parse(message)?
                .unwrap_or_else(|| Format::text(&format!("assertion failed: {written}")))
                .panic(span);
            quote_spanned!(span=> if (#condition) {} else { #panic })
        }
        (kind @ ("assert_eq" | "assert_ne"), [left, right, cause @ ..]) => {
            let (operator, [first, second]) =
                (if kind == "assert_eq" { quote!(==) } else { quote!(!=) }, ["left", "right"].map(hidden));
            let values = Format(
                "\n  left: {:?}\n right: {:?}".to_string(),
                vec![syn::parse_quote!(#first), syn::parse_quote!(#second)],
            );
            let panic =
                with_cause(&format!("assertion `left {operator} right` failed"), cause)?.then(values).panic(span);
            quote_spanned!(span=> match (&(#left), &(#right)) { (#first, #second) => if *#first #operator *#second {} else { #panic } })
        }
        _ => return Err(unsupported()),
    };
    let condition = syn::parse_str::<Expr>(DEBUG_ASSERTIONS)?;
    syn::parse2(if standard.starts_with("debug_") { quote_spanned!(span=> if #condition { #check }) } else { check })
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
            let names: Vec<_> = (0..*arity).map(|at| hidden(format!("argument{at}"))).collect();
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
                let value = hidden("value");
                *expr = parse_quote_spanned!(question_token.span=> (match #option { Some(#value) => #value, None => return None }));
            }
            Expr::MethodCall(call) if call.method == "expect" && matches!(call.args.first(), Some(Expr::Lit(_))) => {
                let (span, option, value) = (call.method.span(), &call.receiver, hidden("value"));
                let text = syn::parse2::<LitStr>(call.args[0].to_token_stream()).map(|text| text.value());
                let message = Format::text(&text.unwrap_or_default());
                *expr = if is_conversion(option) {
                    let panic = message.then(Format(": {:?}".to_string(), vec![syn::parse_quote!(#value)])).panic(span);
                    parse_quote_spanned!(span=> (match (#option) { Ok(#value) => #value, Err(#value) => #panic }))
                } else {
                    let panic = message.panic(span);
                    parse_quote_spanned!(span=> (match (#option) { Some(#value) => #value, None => #panic }))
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
