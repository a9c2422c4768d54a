//! The messages of panics and prints. Each becomes a call, with a format string whose placeholders number the other
//! arguments.

use crate::errors::with_help;
use crate::path::{compact, unwrapped};
use accrt_kernels::message::{Message, Piece, Style};
use accrt_kernels::printing::Stream;
use proc_macro2::Span;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, Lit, LitStr, parse_quote_spanned};

const FUNCTIONS: [(&str, Option<Stream>); 3] =
    [("__accrt_panic", None), ("__accrt_print", Some(Stream::Output)), ("__accrt_eprint", Some(Stream::Error))];

/// A call that [`Format::call`] made.
pub struct Formatted<'a> {
    pub call: &'a mut ExprCall,
    /// `None` for a panic.
    pub stream: Option<Stream>,
}

impl Formatted<'_> {
    pub fn of(expr: &mut Expr) -> Option<Formatted<'_>> {
        let Expr::Call(call) = expr else { return None };
        let Expr::Path(function) = &*call.func else { return None };
        let (_, stream) = FUNCTIONS.into_iter().find(|(name, _)| function.path.is_ident(name))?;
        Some(Formatted { call, stream })
    }

    /// Rust that does it.
    pub fn to_rust(&self) -> Expr {
        let (span, arguments) = (self.call.func.span(), &self.call.args);
        Expr::Verbatim(match self.stream.map(|stream| syn::Ident::new(&format!("{stream:?}"), span)) {
            Some(stream) => quote_spanned! {span=>
                ::accrt::__private::print(::accrt::__private::Stream::#stream, ::core::format_args!(#arguments))
            },
            None => quote_spanned!(span=> ::core::panic!(#arguments)),
        })
    }

    pub fn message(&self) -> Message {
        let Some(Expr::Lit(syn::ExprLit { lit: Lit::Str(format), .. })) = self.call.args.first() else {
            return Message::default();
        };
        let piece = |part| match part {
            Part::Text(text) => Piece::Text(text),
            Part::Placeholder(position, spec) => {
                Piece::Value(position.parse().unwrap_or(0), Style::parse(&spec).unwrap_or(Style::DEBUG))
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

/// A message whose placeholders name their values by position. Each value is evaluated once, in order.
#[derive(Default)]
pub struct Format {
    pieces: Vec<Slot>,
    values: Vec<Expr>,
}

enum Slot {
    Text(String),
    /// With what stands after the colon.
    Value(usize, String),
}

impl Format {
    pub fn text(text: &str) -> Format {
        Format { pieces: vec![Slot::Text(text.to_string())], values: Vec::new() }
    }

    pub fn value(variable: &syn::Ident, spec: &str) -> Format {
        Format { pieces: vec![Slot::Value(0, spec.to_string())], values: vec![syn::parse_quote!(#variable)] }
    }

    pub fn parse(arguments: &[Expr]) -> syn::Result<Option<Format>> {
        let Some((first, rest)) = arguments.split_first() else { return Ok(None) };
        let Expr::Lit(syn::ExprLit { lit: Lit::Str(literal), .. }) = unwrapped(first) else {
            return Err(syn::Error::new_spanned(first, "in a parallel loop, a message must be a string literal"));
        };
        let unnamed = |argument: &Expr| match argument {
            Expr::Assign(named) => (compact(&named.left), (*named.right).clone()),
            other => (String::new(), other.clone()),
        };
        let (names, mut values): (Vec<_>, Vec<_>) = rest.iter().map(unnamed).unzip();
        let (mut pieces, mut positions) = (Vec::new(), 0..);
        for part in split(&literal.value()) {
            pieces.push(match part {
                Part::Text(text) => Slot::Text(text),
                Part::Placeholder(argument, spec) => {
                    let problem = with_help(
                        "a kernel's message cannot use this format",
                        "write its width and precision as numbers",
                    );
                    Style::parse(&spec).ok_or_else(|| syn::Error::new_spanned(literal, problem))?;
                    let position = if argument.is_empty() { positions.next() } else { argument.parse().ok() };
                    let given = position.or_else(|| names.iter().position(|name| *name == argument));
                    if given.is_none_or(|at| at >= rest.len()) {
                        values.push(LitStr::new(&argument, literal.span()).parse()?);
                    }
                    Slot::Value(given.unwrap_or(values.len() - 1), spec)
                }
            });
        }
        Ok(Some(Format { pieces, values }))
    }

    pub fn then(mut self, next: Format) -> Format {
        self.pieces.extend(next.pieces.into_iter().map(|piece| match piece {
            Slot::Value(at, spec) => Slot::Value(self.values.len() + at, spec),
            text => text,
        }));
        self.values.extend(next.values);
        self
    }

    pub fn panic(self, span: Span) -> Expr {
        self.call(None, span)
    }

    /// Prints to a stream, or with `None` panics.
    pub fn call(self, stream: Option<Stream>, span: Span) -> Expr {
        let (name, _) = FUNCTIONS.iter().find(|(_, own)| *own == stream).expect("each has a function");
        let text = String::from_iter(self.pieces.iter().map(|piece| match piece {
            Slot::Text(text) => text.replace('{', "{{").replace('}', "}}"),
            Slot::Value(at, spec) => format!("{{{at}:{spec}}}"),
        }));
        let (function, values) = (syn::Ident::new(name, span), self.values);
        parse_quote_spanned!(span=> #function(#text #(, #values)*))
    }
}
