//! Writes the check that no method of a type's own hides a trait's routine. `decoys/inherent.rs` in accrt explains it.

use crate::errors::{Unlinted, with_help};
use crate::path::{compact, mentions, type_arguments};
use crate::routine::conditions;
use crate::translate::companion;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{GenericParam, ImplItem, ImplItemFn, ItemImpl};

/// A type that holds the parameter, and the same for one argument. The check is of that instance, if the bounds allow it.
fn sample(parameter: &GenericParam) -> Option<(TokenStream, TokenStream)> {
    match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. }) => Some((quote!(*const #ident), quote!(*const f64))),
        GenericParam::Lifetime(syn::LifetimeParam { lifetime, .. }) => {
            Some((quote!(&#lifetime ()), quote!(&'static ())))
        }
        GenericParam::Const(syn::ConstParam { ident, ty, .. }) => {
            (compact(ty) == "usize").then(|| (quote!([(); #ident]), quote!([(); 3])))
        }
    }
}

/// A generic one cannot be named without its arguments.
fn is_plain_method(method: &&ImplItemFn) -> bool {
    let signature = &method.sig;
    signature.receiver().is_some()
        && type_arguments(&signature.generics).is_empty()
        && mentions(signature.to_token_stream(), "impl") == 0
}

pub fn check(block: &ItemImpl) -> Option<TokenStream> {
    // The bounds that the type implies do not reach another `impl`, so all are written out. The sample meets them.
    let mut outliving = block.generics.clone();
    for syn::LifetimeParam { lifetime, .. } in block.generics.lifetimes() {
        let types = block.generics.type_params().map(|own| own.ident.to_token_stream());
        for longer in types.chain(block.generics.lifetimes().map(|own| own.lifetime.to_token_stream())) {
            outliving.make_where_clause().predicates.push(syn::parse_quote!(#longer: #lifetime));
        }
    }
    let (ty, (generics, _, bounds)) = (&block.self_ty, outliving.split_for_impl());
    // Neither could be repeated outside this `impl`.
    if compact(ty).contains("'_") || compact(ty).contains('&') || mentions(quote!(#generics #bounds), "Self") > 0 {
        return None;
    }
    let (parameters, arguments): (Vec<_>, Vec<_>) = block.generics.params.iter().map(sample).collect::<Option<_>>()?;
    let methods =
        block.items.iter().filter_map(|item| if let ImplItem::Fn(method) = item { Some(method) } else { None });
    let (stand_ins, assertions): (Vec<_>, Vec<_>) = methods
        .filter(is_plain_method)
        .map(|ImplItemFn { attrs, sig: syn::Signature { ident: name, .. }, .. }| {
            let (conditions, span) = (conditions(attrs), name.span());
            let companion = companion(&name.unraw().to_string(), span);
            let message = with_help(
                format!("`{}` has a method `{name}` of its own, which hides this routine", compact(ty)),
                "put `#[accrt::routine]` on its `impl` too, or rename it",
            );
            let assertion = quote_spanned! {span=>
                #conditions const _: () = ::core::assert!(!lacks_companion(Own::#name, Own::#companion), "{}", #message);
            };
            (quote!(#conditions const #name: u8 = 0; #conditions const #companion: u8 = 0;), assertion)
        })
        .unzip();
    let (conditions, inherent) = (conditions(&block.attrs), quote!(::accrt::__private::decoys::inherent));
    Some(quote! {
        #conditions
        #Unlinted
        const _: () = {
            impl #generics #inherent::Implements<(#(#parameters,)*)> for __accrt_apart::Key #bounds {
                type Type = #ty;
            }

            #[no_implicit_prelude]
            mod __accrt_apart {
                use #inherent::{Foreign as _, Select, Subject, lacks_companion};
                pub(super) enum Key {}
                type Sample = Subject<Key, (#(#arguments,)*)>;
                type Own = <Sample as Select<{ Sample::IS_DERIVED }>>::Type;
                trait Absent { #(#stand_ins)* }
                impl<T: ?::core::marker::Sized> Absent for T {}
                #(#assertions)*
            }
        };
    })
}
