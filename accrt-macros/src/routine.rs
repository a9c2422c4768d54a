//! Expands `#[routine]`: the function stays, and gains a companion that describes it to the loops that call it.

mod attributes;
mod comparisons;
mod description;

pub use description::translate;

use crate::errors::{Errors, with_help};
use crate::fragments::Parenthesise;
use crate::path::compact;
use crate::translate::{companion, mark, operator_code};
use description::{Description, Owner};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, ImplItem, Item, ItemFn, ItemImpl, ItemTrait, TraitItem, Type, Visibility, parse_quote};

/// The companions of their methods go beside the `impl`. Any other trait has the attribute, and room for them.
const STANDARD_TRAITS: [&str; 2] = ["Default", "From"];

/// A kernel never calls their methods.
const UNSUPPORTED_TRAITS: [&str; 12] = [
    "PartialEq",
    "PartialOrd",
    "Ord",
    "Clone",
    "Drop",
    "Deref",
    "DerefMut",
    "Iterator",
    "IntoIterator",
    "Sum",
    "Product",
    "Into",
];

pub fn expand(mut item: Item, stands_in: bool, errors: &mut Errors) -> TokenStream {
    Parenthesise.visit_item_mut(&mut item);
    let refusals = attributes::refusals(&item);
    let companions = match &mut item {
        Item::Fn(function) if function.sig.receiver().is_none() => free_function(function, errors),
        Item::Impl(block) => impl_block(block, stands_in, errors),
        Item::Trait(definition) => {
            trait_definition(definition, stands_in, errors);
            TokenStream::new()
        }
        Item::Struct(syn::ItemStruct { attrs, ident, generics, .. })
        | Item::Enum(syn::ItemEnum { attrs, ident, generics, .. }) => {
            comparisons::record(attrs, ident, generics, errors)
        }
        other => {
            let problem = "`routine` goes on a function, an `impl` block, a trait or a type";
            errors.add_at(Span::call_site(), with_help(problem, "for a method, put it on the `impl` around it"));
            crate::stray::forget_in_item(other);
            TokenStream::new()
        }
    };
    quote!(#item #companions #refusals)
}

fn free_function(function: &mut ItemFn, errors: &mut Errors) -> TokenStream {
    let ItemFn { attrs, vis, sig, block } = function;
    let conditions = conditions(attrs);
    let (name, description) =
        (sig.ident.clone(), Description::of(sig, Owner::None, Some(TokenStream::new()), Some(block), errors));
    let method = description.companion(&companion("this", Span::call_site()), &parse_quote!(pub), None);
    holder(&conditions, vis, &name, method)
}

/// Puts a function's companion in a type of the function's name, which any `use` of the function brings along.
pub fn holder(conditions: &TokenStream, vis: &Visibility, name: &syn::Ident, method: TokenStream) -> TokenStream {
    quote! {
        #conditions
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #vis enum #name {}

        #conditions
        impl #name { #method }
    }
}

pub fn conditions(attrs: &[Attribute]) -> TokenStream {
    attrs.iter().filter(|attribute| attribute.path().is_ident("cfg")).map(ToTokens::to_token_stream).collect()
}

/// An `impl` without the attribute could override a method and keep the description of the default, so it must not
/// compile. rustc's error shows this name.
fn proof_of_attribute() -> TokenStream {
    quote!(#[doc(hidden)] fn this_impl_needs_accrt_routine() where Self: Sized)
}

fn trait_definition(definition: &mut ItemTrait, stands_in: bool, errors: &mut Errors) {
    let proof = proof_of_attribute();
    let mut companions = quote!(#proof;);
    let (name, arguments) = (&definition.ident, definition.generics.split_for_impl().1);
    let (prefix, owner) = (quote!(<Self as #name #arguments>::), Owner::Trait { is_marked: !stands_in });
    for member in &mut definition.items {
        let TraitItem::Fn(method) = member else { continue };
        let description = Description::of(&method.sig, owner, Some(prefix.clone()), method.default.as_mut(), errors);
        companions.extend(description.of_method(&method.attrs, &Visibility::Inherited, errors));
        companions.extend([conditions(&method.attrs), description.of_trait(&prefix)]);
    }
    if !stands_in {
        mark(definition);
    }
    definition.items.push(TraitItem::Verbatim(companions));
}

fn impl_block(block: &mut ItemImpl, stands_in: bool, errors: &mut Errors) -> TokenStream {
    let named_trait = block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last()).cloned();
    if let Some(last) = named_trait.as_ref().filter(|last| UNSUPPORTED_TRAITS.iter().any(|name| last.ident == name)) {
        let problem = format!("a kernel cannot use an `impl` of `{}`", last.ident);
        errors.add(&last.ident, with_help(problem, "write the method in an `impl` of the type itself, and call that"));
        return TokenStream::new();
    }
    let operator = named_trait.as_ref().and_then(|last| operator_code(&last.ident.to_string()));
    let is_users =
        |last: &syn::PathSegment| operator.is_none() && !STANDARD_TRAITS.iter().any(|name| last.ident == name);
    let owner =
        if named_trait.as_ref().is_some_and(is_users) { Owner::Trait { is_marked: !stands_in } } else { Owner::Type };
    // Outside a trait's `impl`, its types have no short names.
    let mut associated_types = Vec::from_iter(block.items.iter().filter_map(|member| match member {
        ImplItem::Type(alias) if owner == Owner::Type => Some((format!("Self::{}", alias.ident), alias.ty.clone())),
        _ => None,
    }));
    if let Some(syn::PathSegment { arguments, .. }) = named_trait.as_ref().filter(|last| last.ident == "IndexMut") {
        associated_types
            .push(("Self::Output".to_string(), parse_quote!(<Self as ::core::ops::Index #arguments>::Output)));
    }
    let prefix = block.trait_.as_ref().map_or(quote!(Self::), |(_, path, _)| quote!(<Self as #path>::));
    let (mut members, prefix) = (TokenStream::new(), Some(prefix).filter(|_| !stands_in));
    for member in &mut block.items {
        if let (ImplItem::Macro(invocation), Owner::Trait { .. }) = (&*member, owner) {
            let problem = "`routine` cannot see whether this macro overrides a method";
            errors.add(
                &invocation.mac.path,
                with_help(problem, "write the items out, or have the macro write the whole `impl`"),
            );
        }
        let ImplItem::Fn(method) = member else { continue };
        let mut signature = method.sig.clone();
        Substitute(&associated_types).visit_signature_mut(&mut signature);
        let description = Description::of(&signature, owner, prefix.clone(), Some(&mut method.block), errors);
        let (conditions, closure) = (conditions(&method.attrs), &description.closure);
        members.extend(match (operator, &named_trait, owner) {
            (Some(_), ..) => quote!(#conditions fn describe() -> ::accrt::__private::Routine { (#closure)() }),
            (_, Some(_), Owner::Type) => description.of_method(&method.attrs, &parse_quote!(pub), errors),
            _ => description.of_method(&method.attrs, &method.vis, errors),
        });
    }
    if owner != Owner::Type {
        let proof = proof_of_attribute();
        block.items.push(ImplItem::Verbatim(quote!(#proof {} #members)));
        return TokenStream::new();
    }
    let ((generics, _, bounds), ty) = (block.generics.split_for_impl(), &block.self_ty);
    let implemented = operator.zip(named_trait).map(|(code, last)| {
        let right = match &last.arguments {
            syn::PathArguments::AngleBracketed(arguments) => arguments.args.to_token_stream(),
            _ => quote!(#ty),
        };
        if last.ident == "Index" {
            let index_mut = operator_code("IndexMut");
            members.extend(quote!(fn mutably() -> ::core::option::Option<fn() -> ::accrt::__private::Routine> {
                #[allow(unused_imports)]
                use ::accrt::__private::Unresolved as _;
                ::accrt::__private::routine_in(::accrt::__private::Operands::<#index_mut, Self, #right>::unknown().resolve())
            }));
        }
        quote!(::accrt::__private::Operator<#code, #right> for)
    });
    quote!(impl #generics #implemented #ty #bounds { #members })
}

struct Substitute<'a>(&'a [(String, Type)]);

impl VisitMut for Substitute<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match self.0.iter().find(|(name, _)| *name == compact(&ty)) {
            Some((_, meaning)) => *ty = meaning.clone(),
            None => visit_mut::visit_type_mut(self, ty),
        }
    }
}
