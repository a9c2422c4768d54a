//! Turns the iterator of a parallel loop into a count, and the item at a position, so that iterations can be shared out.

use crate::body::names;
use crate::body::updates::has_no_effect;
use crate::errors::with_help;
use crate::path::{VariablePath, unwrapped};
use crate::region::hidden;
use crate::scope::bound_names;
use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Result, parse_quote_spanned};

const SOURCES: [&str; 7] = ["iter", "iter_mut", "chunks", "chunks_mut", "chunks_exact", "chunks_exact_mut", "windows"];
const ADAPTORS: [&str; 9] = ["zip", "enumerate", "rev", "skip", "take", "step_by", "copied", "cloned", "into_iter"];

pub struct Items {
    sequence: Sequence,
    operands: Operands,
}

struct Sequence {
    count: Expr,
    /// In terms of a position.
    item: Box<dyn Fn(&Expr) -> Expr>,
}

/// The numbers in an iterator that the host evaluates once, into locals that the items use.
struct Operands {
    values: Vec<(Ident, Expr)>,
    /// The loop may change a variable as it runs.
    takes_variables: bool,
    /// Each iteration calls a routine to find an array.
    computes_arrays: bool,
    /// The variables that the plain loop takes by value.
    copied: Vec<VariablePath>,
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

/// Why an `auto` loop, whose iterations may change what its iterator was made from, must be kept as it is written.
pub fn obstacle(source: &syn::ExprForLoop) -> Option<String> {
    if !is_iterator(&source.expr) {
        return None;
    }
    let Ok(Items { operands, .. }) = Items::of(&source.expr, true) else {
        return Some("its iterator cannot be shared out".to_string());
    };
    let changed = names::changed(&source.body, &bound_names(&source.pat));
    match operands.copied.iter().find(|variable| changed.contains(variable)) {
        Some(variable) => Some(format!("it runs over a copy of `{variable}`, and changes the original")),
        None => operands.computes_arrays.then(|| "a call gives its array; bind that with `let` first".to_string()),
    }
}

impl Items {
    pub fn of(values: &Expr, auto: bool) -> Result<Items> {
        let mut operands =
            Operands { values: Vec::new(), takes_variables: auto, computes_arrays: false, copied: Vec::new() };
        Ok(Items { sequence: operands.sequence(values)?, operands })
    }

    /// For the host to evaluate, once. It sets the locals.
    pub fn count(&self) -> Expr {
        let (count, (names, values)): (_, (Vec<_>, Vec<_>)) =
            (&self.sequence.count, self.operands.values.iter().cloned().unzip());
        parse_quote_spanned!(count.span()=> ({ #(#names = #values;)* #count }))
    }

    pub fn locals(&self) -> Vec<Ident> {
        self.operands.values.iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn item(&self, position: &Expr) -> Expr {
        (self.sequence.item)(position)
    }
}

impl Sequence {
    fn new(count: Expr, item: impl Fn(&Expr) -> Expr + 'static) -> Sequence {
        Sequence { count, item: Box::new(item) }
    }
}

impl Operands {
    fn local(&mut self, value: &Expr) -> Expr {
        let name = hidden(format!("iterator{}", self.values.len()));
        self.values.push((name.clone(), value.clone()));
        parse_quote_spanned!(value.span()=> #name)
    }

    /// A literal or a variable stays, so that the compilers see that the body uses the same.
    fn number(&mut self, value: &Expr) -> Expr {
        let value = unwrapped(value);
        let stays = VariablePath::of(value).is_some_and(|path| path.is_constant() || !self.takes_variables);
        if stays || matches!(value, Expr::Lit(_)) {
            parse_quote_spanned!(value.span()=> (#value))
        } else {
            self.local(value)
        }
    }

    /// An array or a range, which each iteration evaluates again, with locals for the numbers in it.
    fn place(&mut self, place: &Expr) -> Result<Expr> {
        let mut place = unwrapped(place).clone();
        match &mut place {
            Expr::Path(_) => {}
            Expr::Field(syn::ExprField { base, .. }) | Expr::Unary(syn::ExprUnary { expr: base, .. }) => {
                **base = self.place(base)?
            }
            Expr::Index(element) => {
                *element.expr = self.place(&element.expr)?;
                *element.index = match unwrapped(&element.index) {
                    range @ Expr::Range(_) => self.place(range)?,
                    // It may be a range, which is not `Copy`.
                    other => {
                        let subscript = self.number(other);
                        parse_quote_spanned!(other.span()=> #subscript.clone())
                    }
                };
            }
            Expr::Range(range) => range.start.iter_mut().chain(&mut range.end).for_each(|end| **end = self.number(end)),
            other if has_no_effect(other) => self.computes_arrays = true,
            other => {
                let problem = "a parallel loop's iterator cannot change anything";
                return Err(Error::new_spanned(other, with_help(problem, "compute this with `let` before the loop")));
            }
        }
        let is_tight = matches!(place, Expr::Path(_) | Expr::Field(_) | Expr::Index(_));
        Ok(if is_tight { place } else { parse_quote_spanned!(place.span()=> (#place)) })
    }

    fn sequence(&mut self, values: &Expr) -> Result<Sequence> {
        let span = values.span();
        match unwrapped(values) {
            Expr::Reference(reference) => self.elements(&reference.expr, "iter", reference.mutability.is_some(), None),
            Expr::MethodCall(call) if SOURCES.iter().any(|name| call.method == name) => {
                let name = call.method.to_string();
                self.elements(&call.receiver, name.trim_end_matches("_mut"), name.ends_with("_mut"), call.args.first())
            }
            Expr::MethodCall(call) if ADAPTORS.iter().any(|name| call.method == name) => self.adapted(call),
            variable if matches!(variable, Expr::Range(_)) || VariablePath::of(variable).is_some() => {
                self.copied.extend(VariablePath::of(variable));
                let variable = self.place(variable)?;
                Ok(Sequence::new(
                    parse_quote_spanned!(span=> ::accrt::__private::count(&#variable)),
                    move |at| parse_quote_spanned!(span=> ::accrt::__private::item(&mut #variable, #at)),
                ))
            }
            other => {
                let place = if let Expr::MethodCall(call) = other { call.method.span() } else { span };
                let mend = "it can use ranges, `iter`, `chunks`, `windows`, `zip`, `enumerate`, `rev`, `skip`, `take` and `step_by`; do the rest in its body";
                Err(Error::new(place, with_help("a parallel loop cannot run over this", mend)))
            }
        }
    }

    fn elements(&mut self, array: &Expr, method: &str, mutable: bool, size: Option<&Expr>) -> Result<Sequence> {
        let (span, array) = (array.span(), self.place(array)?);
        let (len, borrow) =
            (length(&array), if mutable { quote_spanned!(span=> &mut) } else { quote_spanned!(span=> &) });
        let whole = array.clone();
        let part = move |at: TokenStream| parse_quote_spanned!(span=> #borrow #array[::accrt::__private::flat(#at)]);
        let Some(size) = size.map(|size| self.number(size)) else {
            return Ok(Sequence::new(len, move |at| part(quote_spanned!(span=> #at))));
        };
        let (function, method) = (Ident::new(&format!("count_{method}"), span), method.to_string());
        let count = parse_quote_spanned!(span=> ::accrt::__private::#function(#len, #size));
        Ok(Sequence::new(count, move |at| match method.as_str() {
            "windows" => part(quote_spanned!(span=> #at..#at + #size)),
            "chunks_exact" => part(quote_spanned!(span=> #at * #size..(#at + 1) * #size)),
            _ => {
                let end = hidden("end");
                let chunk: Expr = part(quote_spanned!(span=> #at * #size..#end));
                parse_quote_spanned!(span=> { let #end = #whole.len().min((#at * #size).saturating_add(#size)); #chunk })
            }
        }))
    }

    fn adapted(&mut self, call: &syn::ExprMethodCall) -> Result<Sequence> {
        let (Sequence { count, item }, span) = (self.sequence(&call.receiver)?, call.method.span());
        let argument = || call.args.first().ok_or_else(|| Error::new(span, "expected an argument"));
        Ok(match call.method.to_string().as_str() {
            "zip" => {
                let Sequence { count: other_count, item: other_item } = self.sequence(argument()?)?;
                Sequence::new(parse_quote_spanned!(span=> #count.min(#other_count)), move |at| {
                    let (first, second) = (item(at), other_item(at));
                    parse_quote_spanned!(span=> (#first, #second))
                })
            }
            "enumerate" => Sequence::new(count, move |at| {
                let item = item(at);
                parse_quote_spanned!(span=> (#at, #item))
            }),
            "copied" | "cloned" => Sequence::new(count, move |at| {
                let item = item(at);
                parse_quote_spanned!(span=> *(#item))
            }),
            "rev" => {
                let count = self.local(&count);
                Sequence::new(count.clone(), move |at| item(&parse_quote_spanned!(span=> (#count - 1 - #at))))
            }
            "take" => {
                let most = self.number(argument()?);
                Sequence::new(parse_quote_spanned!(span=> #count.min(#most)), item)
            }
            "skip" => {
                let skipped = self.number(argument()?);
                Sequence::new(parse_quote_spanned!(span=> #count.saturating_sub(#skipped)), move |at| {
                    item(&parse_quote_spanned!(span=> (#at + #skipped)))
                })
            }
            "step_by" => {
                let step = self.number(argument()?);
                let count = parse_quote_spanned!(span=> ::accrt::__private::count_steps(#count, #step));
                Sequence::new(count, move |at| item(&parse_quote_spanned!(span=> (#at * #step))))
            }
            _ => Sequence::new(count, item),
        })
    }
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
