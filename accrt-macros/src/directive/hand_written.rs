//! The clause `unsafe(kernel(..))`.

use super::parse_list;
use crate::errors::with_help;
use crate::host_use::{self, Position};
use crate::path::{VariablePath, unwrapped};
use crate::scope::Scope;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Error, Expr, Result};

#[derive(Clone)]
pub struct HandWritten {
    pub span: Span,
    /// An `accrt::Kernel`.
    kernel: Expr,
    arguments: Vec<Argument>,
}

#[derive(Clone)]
enum Argument {
    Number(Box<Expr>),
    /// With whether it is borrowed mutably. The loop's own capture stands for it.
    Array(String, bool),
}

impl Parse for HandWritten {
    fn parse(input: ParseStream) -> Result<HandWritten> {
        let (span, mut items) = (input.span(), parse_list(input)?.into_iter());
        let argument = |item: Expr| {
            let Expr::Reference(borrow) = unwrapped(&item) else { return Ok(Argument::Number(Box::new(item))) };
            let problem = with_help("a kernel takes a whole array", "pass the place where a part starts as a number");
            let array = VariablePath::of(&borrow.expr).ok_or_else(|| Error::new_spanned(&item, problem))?;
            Ok(Argument::Array(array.undereferenced().to_string(), borrow.mutability.is_some()))
        };
        let kernel = items.next().expect("a list is not empty");
        Ok(HandWritten { span, kernel, arguments: items.map(argument).collect::<Result<_>>()? })
    }
}

impl HandWritten {
    /// Statements that evaluate the clause into the local `name`, before the loop holds anything.
    pub fn evaluate(&self, name: &syn::Ident, scope: &Scope) -> TokenStream {
        let numbers = self.arguments.iter().filter_map(|argument| match argument {
            Argument::Number(value) => Some(&**value),
            Argument::Array(..) => None,
        });
        let prepare = numbers.chain([&self.kernel]).flat_map(|value| host_use::prepare(scope, value, Position::Value));
        let arguments = self.arguments.iter().map(|argument| match argument {
            Argument::Number(value) => quote_spanned!(value.span()=> ::accrt::__private::Number::argument(#value)),
            Argument::Array(array, is_mutable) => quote!(::accrt::__private::Argument::Array(#array, #is_mutable)),
        });
        let kernel = &self.kernel;
        quote!(#(#prepare)* let #name: (::accrt::Kernel, &[::accrt::__private::Argument]) = (#kernel, &[#(#arguments),*]);)
    }
}
