//! Expands `#[offload(callee)]`. The body moves to a companion, which marked calls use and hand their entries to. The
//! function itself calls that with none.

use crate::errors::{Errors, with_help};
use crate::function;
use crate::path::{VariablePath, type_arguments};
use crate::region::{hidden, label};
use crate::scope::Scope;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, FnArg, Ident, ItemFn, Pat, parse_quote};

/// Attributes that are about the function as its callers see it.
const OF_THE_NAME: [&str; 4] = ["doc", "deprecated", "no_mangle", "unsafe"];
const OF_BOTH: [&str; 5] = ["allow", "cfg", "must_use", "target_feature", "track_caller"];

/// rustc's "not found" shows this name, so it explains.
pub fn companion(name: &str, span: Span) -> Ident {
    format_ident!("{name}_is_not_an_offload_callee", span = span)
}

/// The method that says how a `callee` takes `self`.
pub fn receiver_companion(method: &Ident) -> Ident {
    format_ident!("{}_has_no_marked_form", method.unraw(), span = method.span())
}

fn is_among(attribute: &Attribute, names: &[&str]) -> bool {
    names.iter().any(|name| attribute.path().is_ident(name))
}

fn slices(function: &ItemFn) -> Vec<(usize, VariablePath)> {
    crate::showing::slice_parameters(&function.sig, true)
}

/// Maps the slices, as a region around the body would, and gives the statements that open their guards.
pub fn adopt(function: &ItemFn, scope: &mut Scope) -> TokenStream {
    let adopt = |(position, variable): (usize, VariablePath)| {
        let (guard, handover) = (hidden(format!("guard{}", scope.mapping_count())), hidden("handover"));
        let (name, label) = (variable.expr.clone(), label(&variable));
        scope.map_parameter(variable, guard.clone());
        quote!(let #guard = unsafe { #handover.adopt(#position, &mut *#name, #label) };)
    };
    slices(function).into_iter().map(adopt).collect()
}

fn check_parameters(function: &ItemFn, errors: &mut Errors) {
    let signature = &function.sig;
    for input in &signature.inputs {
        if let FnArg::Typed(typed) = input
            && let Some(condition) = typed.attrs.iter().find(|attribute| is_among(attribute, &["cfg", "cfg_attr"]))
        {
            errors.add(condition, "the parameters of a `callee` cannot be conditional");
        }
    }
    if slices(function).is_empty() {
        errors.warn(signature.ident.span(), "`callee` has no effect, as this function takes no `&mut [T]`");
    }
}

pub fn expand(mut function: ItemFn, errors: &mut Errors) -> TokenStream {
    if let Some(keyword) = function.sig.asyncness {
        errors.add(keyword, with_help("a `callee` cannot be `async`", "keep its data in an `accrt::Array`"));
        function::expand(&mut function, false, errors);
        return function.into_token_stream();
    }
    check_parameters(&function, errors);
    let kept = slices(&function).iter().fold(0_u64, |bits, (position, _)| bits | 1 << position);
    let (name, is_method) = (function.sig.ident.clone(), function.sig.receiver().is_some());
    let own_name = companion(&if is_method { name.unraw().to_string() } else { "this".to_string() }, name.span());
    let forwarder = forwarder(&function, if is_method { quote!(Self::#own_name) } else { quote!(#name::#own_name) });

    function::expand(&mut function, true, errors);
    let handover = hidden("handover");
    function.sig.ident = own_name;
    function.sig.inputs.insert(is_method.into(), parse_quote!(#handover: ::accrt::__private::Handover<#kept>));
    function.attrs.retain(|attribute| !is_among(attribute, &OF_THE_NAME));
    function.attrs.insert(0, parse_quote!(#[doc(hidden)]));
    function.attrs.insert(0, parse_quote!(#[allow(clippy::too_many_arguments, clippy::missing_safety_doc)]));
    let (conditions, visibility) = (crate::routine::conditions(&function.attrs), &function.vis);
    if let Some(receiver) = function.sig.receiver() {
        let description = describe_receiver(receiver, &name, visibility);
        return quote!(#forwarder #function #conditions #description);
    }
    let check = quote! {
        #[doc(hidden)]
        #[track_caller]
        pub fn check<F>(function: &F) {
            ::accrt::__private::check_callee::<Self, F>(function)
        }
    };
    let holder = crate::routine::holder(&conditions, visibility, &name, quote!(#[allow(dead_code)] #check #function));
    quote!(#forwarder #holder)
}

fn describe_receiver(receiver: &syn::Receiver, method: &Ident, visibility: &syn::Visibility) -> TokenStream {
    let way = match receiver {
        syn::Receiver { colon_token: Some(_), .. } => quote!(ByPointer),
        syn::Receiver { reference: None, .. } => quote!(ByValue),
        syn::Receiver { mutability: None, .. } => quote!(ByReference),
        _ => quote!(ByMutableReference),
    };
    let (name, way) = (receiver_companion(method), quote!(::accrt::__private::receivers::#way));
    quote! {
        #[doc(hidden)]
        #[allow(dead_code, non_snake_case, clippy::wrong_self_convention)]
        #visibility fn #name(&self) -> #way<Self> {
            #way(::core::marker::PhantomData)
        }
    }
}

/// The function as its callers know it.
fn forwarder(function: &ItemFn, target: TokenStream) -> TokenStream {
    let (mut signature, visibility) = (function.sig.clone(), &function.vis);
    let (mut receiver, mut arguments) = (None, Vec::new());
    for input in &mut signature.inputs {
        match input {
            FnArg::Receiver(own) => {
                own.mutability.take_if(|_| own.reference.is_none());
                receiver = Some(own.self_token);
            }
            FnArg::Typed(typed) => {
                let name = match &*typed.pat {
                    Pat::Ident(pattern) => pattern.ident.clone(),
                    _ => hidden(format!("argument{}", arguments.len())),
                };
                *typed.pat = parse_quote!(#name);
                arguments.push(name);
            }
        }
    }
    let generics = type_arguments(&signature.generics);
    let attrs = function.attrs.iter().filter(|attribute| {
        matches!(attribute.style, syn::AttrStyle::Outer)
            && (is_among(attribute, &OF_THE_NAME) || is_among(attribute, &OF_BOTH))
    });
    let (receiver, unsafety) = (receiver.iter(), signature.unsafety.map(|_| quote!(unsafe)));
    quote! {
        #(#attrs)*
        #[allow(dead_code)]
        #visibility #signature {
            #unsafety { #target::<#(#generics),*>(#(#receiver,)* ::accrt::__private::Handover::none(), #(#arguments),*) }
        }
    }
}
