//! Checks one routine, and writes the companions that describe it.

use super::conditions;
use crate::body::{self, Runnable, names};
use crate::errors::{Errors, Unlinted, with_help};
use crate::path::{compact, type_arguments, unwrapped};
use crate::prelude::is_standard_method;
use crate::region::{hidden, hidden_arguments};
use crate::stray::{Forget, Strays, first_directive};
use crate::translate::{Translator, Usage, companion, lookup};
use accrt_kernels::syntax::{self, Function, Passing, Pattern};
use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, FnArg, ReturnType, Signature, Type, Visibility, parse_quote};

/// What holds a routine's companion.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    None,
    Type,
    /// The methods of another crate, which it may stand in for, have no mark.
    Trait {
        is_marked: bool,
    },
}

/// Gives each `impl Trait` parameter a name, since a closure's parameters cannot be spelt that way.
struct NameAnonymous<'a>(&'a mut syn::Generics);

impl VisitMut for NameAnonymous<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::ImplTrait(anonymous) = ty {
            let (name, bounds) = (format_ident!("Anonymous{}", self.0.params.len()), &anonymous.bounds);
            self.0.params.push(parse_quote!(#name: #bounds));
            *ty = parse_quote!(#name);
        }
    }
}

/// Also turns `block` into its probe.
pub fn translate(signature: &Signature, block: &mut Block, translator: &mut Translator) -> Function {
    let receiver = signature.receiver().map(|receiver| match &*receiver.ty {
        Type::Reference(reference) if reference.mutability.is_some() => Passing::Mutable,
        Type::Reference(_) => Passing::Shared,
        _ => Passing::Value,
    });
    let parameters = signature.inputs.iter().map(|input| match input {
        FnArg::Receiver(own) => {
            let mutable = own.reference.is_none() && own.mutability.is_some();
            Pattern::Bind { name: "self".to_string(), passing: Passing::Value, mutable, inner: None }
        }
        FnArg::Typed(typed) => translator.pattern(&typed.pat, Usage::Binding),
    });
    let parameters = parameters.collect();
    Function { name: signature.ident.unraw().to_string(), receiver, parameters, body: translator.block(block) }
}

/// What a companion is made from.
pub struct Description {
    signature: Signature,
    owner: Owner,
    result: TokenStream,
    /// The path of the routine itself, unless it stands in for another function.
    function: Option<TokenStream>,
    /// It captures nothing, so its type alone is enough to describe the routine.
    /// A trait may only declare the routine.
    pub closure: Option<TokenStream>,
}

impl Description {
    /// Leaves `block` ready to run on the host. `prefix` is the routine's path up to its name.
    pub fn of(
        signature: &Signature,
        owner: Owner,
        prefix: Option<TokenStream>,
        block: Option<&mut Block>,
        errors: &mut Errors,
    ) -> Description {
        let errors_before = errors.count();
        refuse_unsupported(signature, errors);
        let (name, generics) = (&signature.ident, type_arguments(&signature.generics));
        let function =
            prefix.filter(|_| errors.count() == errors_before).map(|prefix| quote!(#prefix #name::<#(#generics),*>));
        let mut signature = signature.clone();
        signature.inputs.iter_mut().for_each(|input| NameAnonymous(&mut signature.generics).visit_fn_arg_mut(input));
        if matches!(owner, Owner::Trait { .. }) {
            // The trait may still be used as `dyn`.
            signature.generics.make_where_clause().predicates.push(parse_quote!(Self: Sized));
        }
        let result = match &signature.output {
            ReturnType::Type(_, ty) if !is_opaque(ty) && !matches!(**ty, Type::Never(_)) => ty.to_token_stream(),
            _ => quote!(()),
        };
        let mut description = Description { signature, owner, result, function, closure: None };
        // After an error the companion is still there, so that callers draw no further errors.
        let or_stand_in =
            |closure, is_sound| if is_sound { closure } else { quote!(|| -> ::accrt::__private::Routine { loop {} }) };
        description.closure =
            block.map(|block| or_stand_in(description.describe(block, errors), errors.count() == errors_before));
        description
    }

    fn describe(&self, block: &mut Block, errors: &mut Errors) -> TokenStream {
        let (Description { signature, result, .. }, mut prepared) = (self, block.clone());
        let inner = body::prepare_routine(signature, &mut prepared, errors);
        refuse_recursion(signature, self.owner == Owner::None, &mut prepared, errors);
        Strays(errors).visit_block_mut(&mut prepared);
        if first_directive(block.to_token_stream()).is_some() || body::macros::prints(&block) {
            let mut runnable = prepared.clone();
            Runnable.visit_block_mut(&mut runnable);
            *block = parse_quote!({ #[allow(unused_braces, unused_parens, clippy::all)] #runnable });
        }
        Forget.visit_block_mut(block);
        errors.put_warnings_in(block);

        let parameters = signature.inputs.iter().map(|input| match input {
            FnArg::Receiver(syn::Receiver { ty, self_token, .. }) => {
                quote::quote_spanned!(self_token.span=> __accrt_self: #ty)
            }
            FnArg::Typed(syn::PatType { pat, ty, .. }) => quote!(#pat: #ty),
        });
        let mut translator = Translator::new(inner.loops, errors);
        let syntax = Literal::byte_string(&syntax::to_bytes(&translate(signature, &mut prepared, &mut translator)));
        let probe = translator.probe(quote!(let _ = |#(#parameters),*| -> #result { let () = loop {}; #prepared };));
        quote!(|| ::accrt::__private::routine(#syntax, ::core::file!(), #probe))
    }

    fn hidden_function(&self, signature: TokenStream, body: Option<TokenStream>) -> TokenStream {
        let (bounds, body) = (&self.signature.generics.where_clause, body.unwrap_or(quote!(;)));
        quote!(#[doc(hidden)] #Unlinted #signature #bounds #body)
    }

    fn name(&self) -> String {
        self.signature.ident.unraw().to_string()
    }

    fn parameters(&self) -> (Vec<TokenStream>, Vec<&Type>) {
        let inputs = &self.signature.inputs;
        let parameters = inputs.iter().zip(hidden_arguments(inputs.len())).map(|(input, name)| match input {
            FnArg::Receiver(syn::Receiver { ty, self_token, .. }) => (self_token.to_token_stream(), &**ty),
            FnArg::Typed(typed) => (name.into_token_stream(), &*typed.ty),
        });
        parameters.unzip()
    }

    /// The type of a description, and the function that makes one. With `told`, a method's also tells its receiver, and
    /// those of the parameters that follow.
    fn described(&self, told: Option<&[&Type]>) -> (TokenStream, TokenStream) {
        let (decoys, description) = (quote!(::accrt::__private::decoys), quote!(impl ::accrt::__private::Describe));
        let is_marked = self.owner == Owner::Trait { is_marked: true };
        match self.signature.receiver().zip(told) {
            Some((syn::Receiver { ty, .. }, told)) => {
                (quote!(#decoys::OnRoutine<#ty, #description, fn(#(#told),*), #is_marked>), quote!(#decoys::on_routine))
            }
            None => (description, TokenStream::new()),
        }
    }

    fn companion_signature(&self, name: &syn::Ident, description: TokenStream) -> TokenStream {
        let (generics, result, (arguments, types)) =
            (self.signature.generics.split_for_impl().0, &self.result, self.parameters());
        quote!(fn #name #generics(#(#arguments: #types),*) -> (#result, #description))
    }

    pub fn companion(&self, name: &syn::Ident, visibility: &Visibility, told: Option<&[&Type]>) -> TokenStream {
        let ((description, describe), arguments, own) = (self.described(told), self.parameters().0, hidden("function"));
        let body = self.closure.as_ref().map(|closure| match &self.function {
            // Only a call can infer the type of an `impl Trait` parameter.
            Some(function) => quote!({
                let #own = #function;
                (#own(#(#arguments),*), #describe(::accrt::__private::Of(#own, #closure)))
            }),
            None => quote!({ (::accrt::__private::never(), #describe(#closure)) }),
        });
        let signature = self.companion_signature(name, description);
        self.hidden_function(quote!(#visibility #signature), body)
    }

    fn as_implemented(&self) -> syn::Ident {
        format_ident!("{}_as_accrt_finds_it_implemented", self.name())
    }

    /// The companion that loops call. An `impl` overrides another, since its parameters may differ in their lifetimes.
    pub fn of_trait(&self, prefix: &TokenStream) -> TokenStream {
        let ((arguments, types), inner) = (self.parameters(), self.as_implemented());
        let ((description, describe), generics) =
            (self.described(types.get(1..)), type_arguments(&self.signature.generics));
        let both = hidden("both");
        let body =
            quote!({ let #both = #prefix #inner::<#(#generics),*>(#(#arguments),*); (#both.0, #describe(#both.1)) });
        self.hidden_function(
            self.companion_signature(&companion(&self.name(), Span::call_site()), description),
            Some(body),
        )
    }

    /// The companion, and for a method that has a standard one's name, what tells the two apart.
    pub fn of_method(&self, attrs: &[Attribute], visibility: &Visibility, errors: &mut Errors) -> TokenStream {
        let (name, generics, conditions) = (self.name(), &self.signature.generics, conditions(attrs));
        let companion = match self.owner {
            Owner::Trait { .. } => self.companion(&self.as_implemented(), visibility, None),
            _ => self.companion(&companion(&name, Span::call_site()), visibility, self.parameters().1.get(1..)),
        };
        if !is_standard_method(&name) || self.signature.receiver().is_none() {
            return quote!(#conditions #companion);
        }
        if generics.type_params().next().is_some() || generics.const_params().next().is_some() {
            let problem = format!("a generic routine cannot be called `{name}`, as a standard method is");
            errors.add(&self.signature.ident, with_help(problem, "rename it"));
            return quote!(#conditions #companion);
        }
        let (name, generics) = (lookup(&name, Span::call_site()), generics.split_for_impl().0);
        let (description, describe) = self.described(Some(&[]));
        let signature = quote!(#visibility fn #name #generics(&self) -> #description);
        let lookup =
            self.hidden_function(signature, self.closure.as_ref().map(|closure| quote!({ #describe(#closure) })));
        quote!(#conditions #companion #conditions #lookup)
    }
}

fn is_opaque(ty: &Type) -> bool {
    crate::path::mentions(ty.to_token_stream(), "impl") > 0
}

fn refuse_unsupported(signature: &Signature, errors: &mut Errors) {
    if let Some(keyword) =
        signature.asyncness.map(|word| word.into_token_stream()).or(signature.unsafety.map(ToTokens::into_token_stream))
    {
        errors.add(&keyword, with_help(format!("a routine cannot be `{keyword}`"), "make it an ordinary function"));
    }
    if let ReturnType::Type(_, ty) = &signature.output
        && is_opaque(ty)
    {
        errors.add(ty, with_help("a routine cannot return `impl Trait`", "take a closure, and call it on each item"));
    }
    if signature.ident == "clone" && signature.receiver().is_some() {
        errors.add(&signature.ident, with_help("in a kernel, `clone` always copies", "rename this routine"));
    }
}

/// A longer cycle shows only when the routines are inlined, and is refused then.
fn refuse_recursion(signature: &Signature, is_free: bool, body: &mut Block, errors: &mut Errors) {
    let name = signature.ident.to_string();
    names::walk(body, &[], &mut |expr: &mut Expr, _: &names::Locals| {
        let is_own = match &*expr {
            Expr::Call(call) if matches!(*call.func, Expr::Path(_)) => {
                compact(&call.func).split("::<").next()
                    == Some(&if is_free { name.clone() } else { format!("Self::{name}") })
            }
            Expr::MethodCall(call) => call.method == name && compact(unwrapped(&call.receiver)) == "self",
            _ => false,
        };
        if is_own {
            errors.add(
                &*expr,
                with_help(format!("a routine cannot be recursive, and `{name}` calls itself"), "write it as a loop"),
            );
        }
        true
    });
}
