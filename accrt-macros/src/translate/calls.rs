//! Translates calls: of routines, closures, constructors and standard methods.

use super::values::{is_of_option, last_name, pass};
use super::{SlotSource, Translator, marks, slot_name};
use crate::body::format::Formatted;
use crate::body::{atomic, sugar};
use crate::path::{compact, unwrapped};
use crate::prelude::is_standard_method;
use crate::region::{hidden, hidden_arguments, hidden_at, used_at};
use accrt_kernels::Type;
use accrt_kernels::syntax::{Atomic, Kind, Node, TypeSource};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, Ident};

/// The methods whose result type only rustc knows.
const TYPED_BY_RESULT: [&str; 7] =
    ["sum", "product", "into", "array_from_fn", "from_le_bytes", "from_be_bytes", "from_ne_bytes"];

/// The standard modules whose functions a kernel can call.
const MODULES: [&str; 3] = ["cmp", "mem", "array"];

/// Has a routine's signature, and also gives its description. rustc's "not found" shows this name, so it explains.
pub fn companion(name: &str, span: Span) -> Ident {
    format_ident!("{name}_is_not_an_accrt_routine", span = span)
}

/// Gives the description of a user's method that has a standard one's name.
pub fn lookup(name: &str, span: Span) -> Ident {
    format_ident!("{name}_is_not_supported_in_kernels", span = span)
}

/// The method that stands for a function of a primitive type or of the standard library.
pub fn standard_function(function: &Expr) -> Option<String> {
    let Expr::Path(path) = unwrapped(function) else { return None };
    let names: Vec<_> = path.path.segments.iter().map(|segment| segment.ident.to_string()).collect();
    let owner = match (&path.qself, names.as_slice()) {
        (Some(qualified), [_]) => compact(&qualified.ty),
        (None, [owner, _]) => owner.clone(),
        (None, [library, owner, _]) if library == "std" || library == "core" => owner.clone(),
        _ => return None,
    };
    let name = last_name(&path.path);
    match (owner.as_str(), name.as_str()) {
        ("cmp", "min" | "max") => Some(name),
        ("mem", "swap" | "replace") | ("array", "from_fn") => Some(format!("{owner}_{name}")),
        ("accrt" | "__private", _) | ("f32" | "f64", "cmp") => None,
        (_, "try_from") if owner.starts_with('[') || Type::named(&owner).is_some() => Some("try_into".to_string()),
        _ => Type::named(&owner).map(|_| name),
    }
}

/// A module of the user's may have the name of a standard one, or of a primitive type.
fn checked_as_standard(function: &syn::ExprPath, span: Span) -> Expr {
    let standard = match Vec::from_iter(&function.path.segments)[..] {
        [owner, _] if MODULES.iter().any(|name| owner.ident == name) => quote_spanned!(span=> ::core::#function),
        [owner, own] if Type::named(&owner.ident.to_string()).is_some() => quote_spanned!(span=> <#owner>::#own),
        _ => return function.clone().into(),
    };
    Expr::Verbatim(quote_spanned!(span=> ::accrt::__private::like(#function, #standard)))
}

impl Translator<'_> {
    pub(super) fn method_call(&mut self, expr: &mut Expr, span: Span) -> Kind {
        let Expr::MethodCall(call) = expr else { unreachable!("the caller has looked") };
        let name = call.method.unraw().to_string();
        let arguments = self.exprs([&mut *call.receiver].into_iter().chain(&mut call.args));
        let routine = if name == "clone" { None } else { self.typed_slot(SlotSource::Found) };
        if let Some(slot) = routine.map(slot_name) {
            let receiver = std::mem::replace(&mut *call.receiver, Expr::PLACEHOLDER);
            let [bound, found, result] = ["receiver", "found", "result"].map(|name| hidden_at(name, span));
            let syn::ExprMethodCall { method, turbofish, args, .. } = &*call;
            let checks = self.decoys.checks(method, args.len(), [&found, &bound], span);
            let expecting = marks::expectation(method, span);
            let operands = args.iter().map(|operand| marks::set_aside(operand, span));
            let (finding, result) = if is_standard_method(&name) {
                let lookup = lookup(&name, span);
                (
                    quote_spanned!(span=> #found = #bound.#lookup()),
                    quote_spanned!(span=> (*#bound).#method #turbofish(#(#operands),*)),
                )
            } else {
                // The unknowns get their types from the calls that they are in.
                let (companion, unknowns) = (companion(&name, span), hidden_arguments(args.len()));
                (
                    quote_spanned!(span=> (mut #result, #found) = (*#bound).#companion #turbofish(#(#operands),*)),
                    quote_spanned! {span=>
                        let (#(#unknowns,)*);
                        #found.parameters()(#(#unknowns),*);
                        #result = (*#bound).#method #turbofish(#(#unknowns),*);
                        #result
                    },
                )
            };
            *expr = Expr::Verbatim(quote_spanned!(span=> (match (#receiver) { #expecting ref #bound => {
                let #finding;
                #checks
                #slot.is(#found.routine);
                #result
            } })));
        }
        if self.is_typed && (name == "clone" || name == "cloned") {
            let check = Ident::new(&format!("checked_{name}"), span);
            *expr = Expr::Verbatim(
                quote_spanned!(span=> ({ use ::accrt::__private::NoIterator as _; ::accrt::__private::Cloned(#expr).#check() })),
            );
        }
        self.method(name, arguments, routine, expr, span)
    }

    fn method(
        &mut self,
        name: String,
        arguments: Vec<Node>,
        routine: Option<accrt_kernels::syntax::Slot>,
        expr: &mut Expr,
        span: Span,
    ) -> Kind {
        let result = match name.as_str() {
            "try_into" => {
                self.typed_slot(SlotSource::CheckedTag(span)).inspect(|slot| pass(expr, *slot, "tag_ok", span))
            }
            name if TYPED_BY_RESULT.contains(&name) => self.tag(expr, SlotSource::CheckedTag(span), span),
            _ => None,
        };
        Kind::Method { name, arguments, routine, result }
    }

    pub(super) fn call(&mut self, expr: &mut Expr, span: Span) -> Kind {
        if let Some(formatted) = Formatted::of(expr) {
            let (message, values) = (formatted.message(), self.exprs(formatted.call.args.iter_mut().skip(1)));
            let kind = match formatted.stream {
                Some(stream) => Kind::Print(stream, message, values),
                None => Kind::Panic(message, values),
            };
            *expr = formatted.to_rust();
            return kind;
        }
        if let Some(function) = sugar::as_function(expr).cloned() {
            return self.function_by_name(function, expr, span);
        }
        if let Some((place, new)) = atomic::as_call(expr) {
            let action = self.atomic_action(new);
            return Kind::Atomic(self.expr(place), action);
        }
        let Expr::Call(call) = expr else { unreachable!("the caller has looked") };
        let (whole, standard) = (compact(&call.func), standard_function(&call.func));
        let Expr::Path(function) = &mut *call.func else {
            return Kind::Call(self.expr(&mut call.func), self.exprs(&mut call.args));
        };
        let name = last_name(&function.path);
        if name.starts_with(char::is_uppercase) {
            return self.constructor(expr, span);
        }
        let mut arguments = self.exprs(&mut call.args);
        let as_standard = checked_as_standard(function, span);
        match (standard, whole.strip_prefix("::accrt::__private::")) {
            (_, Some("without_effects")) => Kind::WithoutEffects(arguments.remove(0)),
            (_, Some("like" | "flat")) => *arguments.swap_remove(0).kind,
            _ if whole == atomic::READ => {
                Kind::Atomic(super::node(Kind::Deref(arguments.remove(0)), span), Atomic::Read)
            }
            (_, Some(own)) => self.method(own.to_string(), arguments, None, expr, span),
            _ if !self.is_typed => Kind::Intrinsic(name, arguments),
            // Between primitives this is a cast that loses nothing.
            (Some(name), _) if name == "from" && arguments.len() == 1 => {
                let converted = |operand| quote_spanned!(span=> ::accrt::__private::converted(#operand));
                call.args[0] = Expr::Verbatim(used_at(span, &call.args[0], converted));
                *call.func = as_standard;
                let target = self.tag(expr, SlotSource::CheckedTag(span), span).expect("it is typed");
                Kind::Cast(arguments.remove(0), TypeSource::Inferred(target))
            }
            (Some(name), _) if is_standard_method(&name) && !arguments.is_empty() => {
                if name.starts_with("mem_") {
                    let target = self.overwritten(arguments.remove(0), &mut call.args[0], span);
                    arguments.insert(0, target);
                }
                *call.func = as_standard;
                self.method(name, arguments, None, expr, span)
            }
            // What it returns twice, it is taken to return always.
            (standard, _)
                if arguments.is_empty()
                    && (name == "default" || matches!(standard.as_deref(), Some("min_value" | "max_value"))) =>
            {
                let slot = self.slot(SlotSource::Constant);
                let name = slot_name(slot);
                *expr = Expr::Verbatim(quote_spanned!(span=> #name.constant(#expr, || #expr)));
                Kind::Constant(slot)
            }
            _ if arguments.len() == 2 && ["min", "max"].iter().any(|name| function.path.is_ident(name)) => {
                let (original, slot) = (function.clone(), self.slot(SlotSource::Found));
                let (import, slot_name) = (redirect_to_companion(function, companion, span), slot_name(slot));
                let (module, operands) = (companion(&name, span), &call.args);
                // Where the import brings no companion, the glob's stands in, and insists on the standard function.
                *expr = Expr::Verbatim(quote_spanned!(span=> ({
                    use ::accrt::__private::imported::*;
                    #import
                    #slot_name.function(#module::checked(#original, ::core::cmp::#original), #function)(#operands)
                })));
                Kind::Routine(slot, arguments)
            }
            _ => {
                let (original, slot) = (function.clone(), self.slot(SlotSource::Found));
                let (import, name) = (redirect_to_companion(function, companion, span), slot_name(slot));
                let (own, operands) = (hidden("function"), &call.args);
                let unknowns = hidden_arguments(operands.len());
                *expr = Expr::Verbatim(quote_spanned!(span=> ((*{
                    #import
                    let (#(#unknowns,)*);
                    let ref mut #own = #original;
                    #name.call((*#own)(#(#unknowns),*), #function(#(#unknowns),*), #own)
                })(#operands))));
                Kind::Routine(slot, arguments)
            }
        }
    }

    fn constructor(&mut self, expr: &mut Expr, span: Span) -> Kind {
        let Expr::Call(call) = expr else { unreachable!("the caller has looked") };
        let Expr::Path(syn::ExprPath { path, .. }) = (*call.func).clone() else {
            unreachable!("the caller has looked")
        };
        let mut kind = self.positional(last_name(&path), call.args.iter_mut());
        let source = if is_of_option(&path) { SlotSource::OptionalTag } else { SlotSource::CheckedTag(span) };
        if let Kind::Construct { ty, .. } = &mut kind {
            *ty = self.tag(expr, source, span);
            // rustc refuses this for a function whose name merely starts with a capital.
            ty.map(slot_name)
                .inspect(|slot| self.slots.fill(quote_spanned!(span=> if let #path(..) = *#slot.place() {})));
        }
        kind
    }

    fn function_by_name(&mut self, function: Expr, expr: &mut Expr, span: Span) -> Kind {
        let (Expr::Path(mut companion), None) = (function.clone(), standard_function(&function)) else {
            return self.refuse(
                function,
                "only a routine can be handed over by name here",
                "write a closure that calls this",
            );
        };
        let import = redirect_to_companion(&mut companion, self::companion, span);
        let slot = self.slot(SlotSource::Found);
        let name = slot_name(slot);
        *expr = Expr::Verbatim(quote_spanned!(span=> ({ #import #name.function(#function, #companion) })));
        Kind::Function(slot)
    }

    /// `new` is the body of the closure that `atomic` wrote, in terms of its own two locals.
    fn atomic_action(&mut self, new: &Expr) -> Atomic {
        let operand = |translator: &mut Self| {
            let name = hidden("operand");
            translator.expr(&mut syn::parse_quote!(#name))
        };
        match atomic::binary_operation(new) {
            Some((operation, [first, _])) => {
                Atomic::Update { operation, value: operand(self), reversed: hidden("old") != compact(first) }
            }
            None => Atomic::Write(operand(self)),
        }
    }
}

pub fn is_associated(function: &syn::ExprPath) -> bool {
    let owner = function.path.segments.iter().rev().nth(1).map(|owner| owner.ident.to_string());
    // The half crate names its types as if they were primitives.
    let is_number = |owner: &str| Type::named(owner).is_some() || owner == "f16" || owner == "bf16";
    function.qself.is_some() || owner.is_some_and(|owner| owner.starts_with(char::is_uppercase) || is_number(&owner))
}

/// A method's companion is beside it. A function's is in an empty enum that has the function's name, which
/// the `use` that this gives renames, so that rustc's "not found" explains itself.
pub fn redirect_to_companion(
    function: &mut syn::ExprPath,
    companion: fn(&str, Span) -> Ident,
    span: Span,
) -> Option<TokenStream> {
    let (is_associated, segments) = (is_associated(function), &mut function.path.segments);
    let last = segments.last_mut().expect("a path has a name");
    let name = companion(&last.ident.unraw().to_string(), span);
    if is_associated {
        last.ident = name;
        return None;
    }
    let (arguments, method) = (std::mem::take(&mut last.arguments), companion("this", span));
    let original = std::mem::replace(&mut function.path, syn::parse_quote!(#name::#method #arguments));
    Some(quote_spanned!(span=> use #original as #name;))
}
