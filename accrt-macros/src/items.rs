//! Turns the iterator of a parallel loop into a count, and the item at a position, so that iterations can be shared out.

use crate::body::updates::has_no_effect;
use crate::errors::with_help;
use crate::path::{VariablePath, unwrapped};
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Error, Expr, Result, parse_quote_spanned};

const SOURCES: [&str; 7] = ["iter", "iter_mut", "chunks", "chunks_mut", "chunks_exact", "chunks_exact_mut", "windows"];
const ADAPTORS: [&str; 9] = ["zip", "enumerate", "rev", "skip", "take", "step_by", "copied", "cloned", "into_iter"];

pub struct Items {
    /// For the host to evaluate, once.
    pub count: Expr,
    /// Locals that evaluating the count sets, and that items use.
    pub locals: Vec<syn::Ident>,
    /// In terms of a position.
    item: Box<dyn Fn(&Expr) -> Expr>,
}

/// Whether `values` is to be treated so. Anything else had better be a range of integers.
pub fn is_iterator(values: &Expr) -> bool {
    match unwrapped(values) {
        Expr::MethodCall(call) if call.method == "rev" || call.method == "step_by" => is_iterator(&call.receiver),
        Expr::MethodCall(call) => {
            SOURCES.iter().chain(&ADAPTORS).chain(&["map", "filter"]).any(|name| call.method == name)
        }
        other => matches!(other, Expr::Reference(_)) || VariablePath::of(other).is_some_and(|path| !path.is_constant()),
    }
}

impl Items {
    pub fn item(&self, position: &Expr) -> Expr {
        (self.item)(position)
    }

    fn new(count: Expr, item: impl Fn(&Expr) -> Expr + 'static) -> Items {
        Items { count, locals: Vec::new(), item: Box::new(item) }
    }

    pub fn of(values: &Expr) -> Result<Items> {
        let (values, span) = (unwrapped(values).clone(), values.span());
        let private = move |name: &str| {
            let name = syn::Ident::new(name, span);
            quote_spanned!(span=> ::accrt::__private::#name)
        };
        match values {
            Expr::Reference(reference) => Self::elements(&reference.expr, "iter", reference.mutability.is_some(), None),
            Expr::MethodCall(call) if SOURCES.iter().any(|name| call.method == name) => {
                let name = call.method.to_string();
                Self::elements(&call.receiver, name.trim_end_matches("_mut"), name.ends_with("_mut"), call.args.first())
            }
            Expr::MethodCall(call) if ADAPTORS.iter().any(|name| call.method == name) => {
                Self::of(&call.receiver)?.adapted(&call)
            }
            variable if matches!(variable, Expr::Range(_)) || VariablePath::of(&variable).is_some() => {
                let (count, item, variable) = (private("count"), private("item"), repeatable(&variable)?);
                Ok(Items::new(
                    parse_quote_spanned!(span=> #count(&#variable)),
                    move |at| parse_quote_spanned!(span=> #item(&mut #variable, #at)),
                ))
            }
            other => {
                let place = if let Expr::MethodCall(call) = &other { call.method.span() } else { span };
                let mend = "it can use ranges, `iter`, `chunks`, `windows`, `zip`, `enumerate`, `rev`, `skip`, `take` and `step_by`; do the rest in its body";
                Err(Error::new(place, with_help("a parallel loop cannot run over this", mend)))
            }
        }
    }

    fn elements(array: &Expr, method: &str, mutable: bool, size: Option<&Expr>) -> Result<Items> {
        let (span, array) = (array.span(), repeatable(array)?);
        let (len, borrow) =
            (length(&array), if mutable { quote_spanned!(span=> &mut) } else { quote_spanned!(span=> &) });
        let Some(size) = size.map(repeatable).transpose()? else {
            return Ok(Items::new(len, move |at| parse_quote_spanned!(span=> #borrow #array[#at])));
        };
        let (function, method) = (syn::Ident::new(&format!("count_{method}"), span), method.to_string());
        Ok(Items::new(parse_quote_spanned!(span=> ::accrt::__private::#function(#len, #size)), move |at| match method
            .as_str()
        {
            "windows" => parse_quote_spanned!(span=> #borrow #array[#at..#at + #size]),
            "chunks_exact" => parse_quote_spanned!(span=> #borrow #array[#at * #size..(#at + 1) * #size]),
            _ => {
                let end = crate::region::hidden("end");
                parse_quote_spanned!(span=> { let #end = #array.len().min((#at * #size).saturating_add(#size)); #borrow #array[#at * #size..#end] })
            }
        }))
    }

    fn adapted(self, call: &syn::ExprMethodCall) -> Result<Items> {
        let (Items { count, item, mut locals }, span) = (self, call.method.span());
        let argument = || call.args.first().ok_or_else(|| Error::new(span, "expected an argument"));
        let adapted = match call.method.to_string().as_str() {
            "zip" => {
                let mut other = Items::of(argument()?)?;
                locals.append(&mut other.locals);
                let other_count = &other.count;
                Items::new(parse_quote_spanned!(span=> #count.min(#other_count)), move |at| {
                    let (first, second) = (item(at), other.item(at));
                    parse_quote_spanned!(span=> (#first, #second))
                })
            }
            "enumerate" => Items::new(count, move |at| {
                let item = item(at);
                parse_quote_spanned!(span=> (#at, #item))
            }),
            "copied" | "cloned" => Items::new(count, move |at| {
                let item = item(at);
                parse_quote_spanned!(span=> *(#item))
            }),
            "rev" => {
                let name = crate::region::hidden(format!("count_{}_{}", span.start().line, span.start().column));
                locals.push(name.clone());
                let counted = parse_quote_spanned!(span=> ({ #name = #count; #name }));
                Items::new(counted, move |at| item(&parse_quote_spanned!(span=> (#name - 1 - #at))))
            }
            "take" => {
                let most = argument()?;
                Items::new(parse_quote_spanned!(span=> #count.min(#most)), item)
            }
            "skip" => {
                let skipped = repeatable(argument()?)?;
                Items::new(parse_quote_spanned!(span=> #count.saturating_sub(#skipped)), move |at| {
                    item(&parse_quote_spanned!(span=> (#at + #skipped)))
                })
            }
            "step_by" => {
                let step = repeatable(argument()?)?;
                let count = parse_quote_spanned!(span=> ::accrt::__private::count_steps(#count, #step));
                Items::new(count, move |at| item(&parse_quote_spanned!(span=> (#at * #step))))
            }
            _ => Items::new(count, item),
        };
        Ok(Items { locals, ..adapted })
    }
}

/// An expression that each iteration evaluates again, in parentheses.
fn repeatable(expr: &Expr) -> Result<Expr> {
    let inner = unwrapped(expr);
    if !has_no_effect(inner) {
        return Err(Error::new_spanned(
            expr,
            with_help("a parallel loop's iterator cannot change anything", "compute this with `let` before the loop"),
        ));
    }
    Ok(if matches!(inner, Expr::Path(_) | Expr::Field(_) | Expr::Index(_) | Expr::Lit(_)) {
        inner.clone()
    } else {
        parse_quote_spanned!(expr.span()=> (#inner))
    })
}

/// The length of an array or of a part of one, without reading its elements, which may be on the device.
fn length(array: &Expr) -> Expr {
    match unwrapped(array) {
        Expr::Index(part) if matches!(unwrapped(&part.index), Expr::Range(_)) => {
            let (whole, range) = (length(&part.expr), &part.index);
            parse_quote_spanned!(array.span()=> ::accrt::__private::count_part(#whole, #range))
        }
        _ => parse_quote_spanned!(array.span()=> #array.len()),
    }
}
