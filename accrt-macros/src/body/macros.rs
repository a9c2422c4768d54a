//! Spells out the standard macros, so that what is in them is ordinary expressions.

use super::format::Format;
use crate::errors::{Unlinted, with_help};
use crate::host_use::standard_name;
use crate::path::{compact, has_three};
use crate::region::hidden;
use accrt_kernels::printing::Stream;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Token, parse_quote_spanned};

const DEBUG_ASSERTIONS: &str = "::accrt::__private::DEBUG_ASSERTIONS";

pub fn prints(code: &impl ToTokens) -> bool {
    let is_print = |[name, bang, _]: &[TokenTree; 3]| {
        ["print", "println", "eprint", "eprintln", "dbg"].contains(&name.to_string().as_str())
            && bang.to_string() == "!"
    };
    has_three(code.to_token_stream(), &is_print)
}

pub fn is_debug_assertions(expr: &Expr) -> bool {
    matches!(expr, Expr::Path(constant) if constant.path.segments.len() == 3 && compact(constant) == DEBUG_ASSERTIONS)
}

pub fn spelt(invocation: &syn::Macro) -> syn::Result<Expr> {
    let expr = as_standard(invocation)?;
    let Some(name) = invocation.path.get_ident() else { return Ok(expr) };
    let sample = match name.to_string().trim_start_matches("debug_") {
        "matches" | "assert_eq" | "assert_ne" => quote!((), ()),
        "assert" => quote!(true),
        _ => quote!(""),
    };
    let check = if name == "panic" {
        // `core` has another that is as good, and so is any that does not return.
        quote!(#Unlinted const _: fn() -> ! = || #name!(#sample);)
    } else {
        // rustc calls the name ambiguous if it means another macro outside this glob.
        quote!(#Unlinted const _: fn() = || { use ::accrt::__private::standard_macros::*; #name!(#sample); };)
    };
    // The value of `dbg!` may borrow a temporary, which would die at the end of a block.
    Ok(if name == "dbg" {
        parse_quote_spanned!(name.span()=> ({ #check }, #expr).1)
    } else {
        parse_quote_spanned!(name.span()=> { #check #expr })
    })
}

fn as_standard(invocation: &syn::Macro) -> syn::Result<Expr> {
    let (span, name) = (invocation.path.span(), compact(&invocation.path));
    if ["matches", "std::matches", "core::matches"].contains(&name.trim_start_matches("::")) {
        return invocation.parse_body_with(|input: ParseStream| {
            let (value, _, rest) = (input.parse::<Expr>()?, input.parse::<Token![,]>()?, input.parse::<TokenStream>()?);
            let mut arm = Vec::from_iter(rest);
            arm.pop_if(|last| matches!(last, TokenTree::Punct(comma) if comma.as_char() == ','));
            syn::parse2(quote_spanned!(span=> (match (#value) { #(#arm)* => true, _ => false })))
        });
    }
    let unsupported = || {
        let mend = "it can use `assert!` and its kin, `panic!`, `unreachable!`, `matches!`, `println!` and `dbg!`";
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
        (name @ ("print" | "println" | "eprint" | "eprintln"), message) => {
            let (stream, end) = (
                if name.starts_with('e') { Stream::Error } else { Stream::Output },
                if name.ends_with("ln") { "\n" } else { "" },
            );
            return Ok(Format::parse(message)?.unwrap_or_default().then(Format::text(end)).call(Some(stream), span));
        }
        ("dbg", values) => return Ok(debugged(values, invocation, span)),
        ("panic", message) => {
            return Ok(Format::parse(message)?.unwrap_or_else(|| Format::text("explicit panic")).panic(span));
        }
        ("unreachable", cause) => return Ok(with_cause("internal error: entered unreachable code", cause)?.panic(span)),
        ("todo", cause) => return Ok(with_cause("not yet implemented", cause)?.panic(span)),
        ("unimplemented", cause) => return Ok(with_cause("not implemented", cause)?.panic(span)),
        ("assert", [condition, message @ ..]) => {
            let written = as_written(invocation).swap_remove(0);
            let panic = Format::parse(message)?
                .unwrap_or_else(|| Format::text(&format!("assertion failed: {written}")))
                .panic(span);
            quote_spanned!(span=> if (#condition) {} else { #panic })
        }
        (kind @ ("assert_eq" | "assert_ne"), [left, right, cause @ ..]) => {
            let (operator, [first, second]) =
                (if kind == "assert_eq" { quote!(==) } else { quote!(!=) }, ["left", "right"].map(hidden));
            let values = Format::text("\n  left: ")
                .then(Format::value(&first, "?"))
                .then(Format::text("\n right: "))
                .then(Format::value(&second, "?"));
            let panic =
                with_cause(&format!("assertion `left {operator} right` failed"), cause)?.then(values).panic(span);
            quote_spanned!(span=> match (&(#left), &(#right)) { (#first, #second) => if *#first #operator *#second {} else { #panic } })
        }
        _ => return Err(unsupported()),
    };
    let condition = syn::parse_str::<Expr>(DEBUG_ASSERTIONS)?;
    syn::parse2(if standard.starts_with("debug_") { quote_spanned!(span=> if #condition { #check }) } else { check })
}

/// The text of each argument. The user's own tokens remember their spacing, which a parsed expression has lost.
fn as_written(invocation: &syn::Macro) -> Vec<String> {
    let text = Vec::from_iter(invocation.tokens.to_string().split_whitespace()).join(" ");
    let (mut arguments, mut start) = (Vec::new(), 0);
    for end in text.match_indices(',').map(|(at, _)| at).chain([text.len()]) {
        if end == text.len() || syn::parse_str::<Expr>(&text[start..end]).is_ok() {
            arguments.push(text[start..end].trim().to_string());
            start = end + 1;
        }
    }
    arguments
}

/// `dbg!`
fn debugged(values: &[Expr], invocation: &syn::Macro, span: Span) -> Expr {
    let (place, held) =
        (format!("[{}:{}:{}]", span.file(), span.start().line, span.start().column + 1), hidden("value"));
    let print = |format: Format| format.then(Format::text("\n")).call(Some(Stream::Error), span);
    let each = values.iter().zip(as_written(invocation)).map(|(value, written)| {
        let shown = Format::value(&held, "#?");
        let print = print(Format::text(&format!("{place} {written} = ")).then(shown));
        quote_spanned!(span=> match (#value) { #held => { #print; #held } })
    });
    if values.is_empty() { print(Format::text(&place)) } else { parse_quote_spanned!(span=> (#(#each),*)) }
}
