//! The messages of panics and prints. Each becomes a call, with a format string whose placeholders take the other
//! arguments in order.

use crate::errors::with_help;
use crate::path::{compact, unwrapped};
use accrt_kernels::message::{Message, Piece, Style};
use accrt_kernels::printing::Stream;
use proc_macro2::Span;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, Lit, LitStr, parse_quote_spanned};

/// With one of [`MACROS`], it makes the name of the function.
const PREFIX: &str = "__accrt_";
const MACROS: [(&str, Option<Stream>); 3] =
    [("panic", None), ("print", Some(Stream::Output)), ("eprint", Some(Stream::Error))];

/// A call that [`Format::call`] made.
pub struct Formatted<'a> {
    pub call: &'a mut ExprCall,
    /// `None` for a panic.
    pub stream: Option<Stream>,
    name: &'static str,
}

impl Formatted<'_> {
    pub fn of(expr: &mut Expr) -> Option<Formatted<'_>> {
        let Expr::Call(call) = expr else { return None };
        let Expr::Path(function) = &*call.func else { return None };
        let function = function.path.get_ident()?.to_string();
        let (name, stream) = MACROS.into_iter().find(|(name, _)| function.strip_prefix(PREFIX) == Some(name))?;
        Some(Formatted { call, stream, name })
    }

    /// The standard macro again.
    pub fn to_rust(&self) -> Expr {
        let (span, arguments) = (self.call.func.span(), &self.call.args);
        let name = syn::Ident::new(self.name, span);
        Expr::Verbatim(quote_spanned!(span=> ::std::#name!(#arguments)))
    }

    pub fn message(&self) -> Message {
        let Some(Expr::Lit(syn::ExprLit { lit: Lit::Str(format), .. })) = self.call.args.first() else {
            return Message::default();
        };
        let mut values = 0..;
        let piece = |part| match part {
            Part::Text(text) => Piece::Text(text),
            Part::Placeholder(_, spec) => {
                Piece::Value(values.next().unwrap_or(0), Style::parse(&spec).unwrap_or(Style::DEBUG))
            }
        };
        Message(split(&format.value()).into_iter().map(piece).collect())
    }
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
                parts.push(Part::Placeholder(argument.trim().to_string(), spec.trim_end().to_string()));
            }
            Some(Part::Text(text)) => text.push(letter),
            _ => parts.push(Part::Text(letter.to_string())),
        }
    }
    parts
}

fn escaped(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// A format string whose placeholders are all positional and in order, and their values.
#[derive(Default)]
pub struct Format(pub String, pub Vec<Expr>);

impl Format {
    pub fn text(text: &str) -> Format {
        Format(escaped(text), Vec::new())
    }

    pub fn parse(arguments: &[Expr]) -> syn::Result<Option<Format>> {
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
                        "write its width and precision as numbers",
                    );
                    Style::parse(&spec).ok_or_else(|| syn::Error::new_spanned(literal, problem))?;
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

    pub fn then(mut self, next: Format) -> Format {
        self.0 += &next.0;
        self.1.extend(next.1);
        self
    }

    pub fn panic(self, span: Span) -> Expr {
        self.call(None, span)
    }

    /// Prints to a stream, or with `None` panics.
    pub fn call(self, stream: Option<Stream>, span: Span) -> Expr {
        let (name, _) = MACROS.iter().find(|(_, own)| *own == stream).expect("each has a macro");
        let (Format(text, values), function) = (self, syn::Ident::new(&format!("{PREFIX}{name}"), span));
        parse_quote_spanned!(span=> #function(#text #(, #values)*))
    }
}
