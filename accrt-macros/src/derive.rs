//! Derives the description of a struct's or an enum's layout.

use crate::errors::with_help;
use crate::path::{member_name, mentions};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, Data, DataEnum, DeriveInput, Error, Fields, Generics, Result, Type, parse_quote};

/// The fields of a struct or a variant, each with some value of its type.
fn samples(fields: &Fields) -> TokenStream {
    let members = fields.members();
    quote!({ #(#members: ::accrt::Value::__sample()),* })
}

/// The `repr` attribute that has this word in it.
fn representation<'a>(input: &'a DeriveInput, word: &str) -> Option<&'a Attribute> {
    input
        .attrs
        .iter()
        .find(|attribute| attribute.path().is_ident("repr") && mentions(attribute.to_token_stream(), word) > 0)
}

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    if let Some(packed) = representation(input, "packed") {
        return Err(Error::new_spanned(
            packed,
            with_help("a GPU cannot read the fields of a packed struct", "remove `packed`"),
        ));
    }
    match &input.data {
        Data::Struct(data) => Ok(record(input, &data.fields)),
        Data::Enum(data) => enumeration(input, data),
        Data::Union(data) => {
            Err(Error::new_spanned(data.union_token, with_help("a kernel cannot use a union", "make it an enum")))
        }
    }
}

/// The generics, with the bounds under which the type is a value. Being higher-ranked, they may be false.
fn value_bounds<'a>(input: &DeriveInput, fields: impl Iterator<Item = &'a Type>) -> Generics {
    let mut generics = input.generics.clone();
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.push(
        parse_quote!(for<'__any> Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static),
    );
    predicates.extend(fields.map(|ty| -> syn::WherePredicate { parse_quote!(for<'__any> #ty: ::accrt::Value) }));
    generics
}

fn implement(input: &DeriveInput, generics: &Generics, name: TokenStream, members: TokenStream) -> TokenStream {
    let (ty, (generics, arguments, bounds)) = (&input.ident, generics.split_for_impl());
    quote!(#[automatically_derived] unsafe impl #generics #name for #ty #arguments #bounds { #members })
}

/// Only where the type is named can its traits be asked for.
fn nominal() -> TokenStream {
    let own = quote!(::accrt::__private::Field::<Self>);
    quote!(::accrt::__private::nominal::<Self>(#own::DERIVES, #own::DEREFS))
}

fn record(input: &DeriveInput, fields: &Fields) -> TokenStream {
    let (members, types): (Vec<_>, Vec<_>) =
        (fields.members().collect(), fields.iter().map(|field| &field.ty).collect());
    let (names, samples) = (members.iter().map(member_name), samples(fields));
    let mut captured = input.generics.clone();
    captured.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(::accrt::Capture)));
    let nominal = nominal();
    // A field of any other type, such as a name, is left out, which matters only if a kernel uses it.
    let capture = quote! {
        type __Checked = Self;
        type __Shown = *const Self;
        const HAS_ARRAY: bool = {
            #[allow(unused_imports)]
            use ::accrt::__private::Opaque as _;
            false #(|| ::accrt::__private::Field::<#types>::HAS_ARRAY)*
        };

        fn layout() -> ::accrt::__private::Layout {
            #[allow(unused_imports)]
            use ::accrt::__private::Opaque as _;
            ::accrt::__private::record::<Self>(#nominal, &[
                #((#names, ::core::mem::offset_of!(Self, #members), ::accrt::__private::Field::<#types>::layout())),*
            ])
        }
    };
    let value = quote! {
        const __ZEROABLE: bool = true #(&& <#types as ::accrt::Value>::__ZEROABLE)*;

        fn __sample() -> Self {
            Self #samples
        }
    };
    let mut as_value = value_bounds(input, types.iter().copied());
    as_value.params = captured.params.clone();
    let variable = quote! {
        type Element = Self;
        type Kind = ::accrt::__private::Fields;

        fn storage(&self) -> (::accrt::__private::Storage<'_>, ::accrt::__private::Shape) {
            ::accrt::__private::whole(self)
        }
    };
    TokenStream::from_iter([
        implement(input, &captured, quote!(::accrt::Capture), capture),
        implement(input, &as_value, quote!(::accrt::Value), value),
        implement(input, &input.generics, quote!(::accrt::__private::Variable), variable),
    ])
}

fn enumeration(input: &DeriveInput, data: &DataEnum) -> Result<TokenStream> {
    let Some(first) = data.variants.first() else {
        return Err(Error::new_spanned(&input.ident, "a kernel cannot use an enum that has no variants"));
    };
    let has_fields = data.variants.iter().any(|variant| !matches!(variant.fields, Fields::Unit));
    if let Some((_, explicit)) =
        data.variants.iter().find_map(|variant| variant.discriminant.as_ref()).filter(|_| has_fields)
    {
        return Err(Error::new_spanned(
            explicit,
            with_help("a kernel cannot use an enum that has both fields and discriminants", "remove the discriminants"),
        ));
    }
    if let Some(aligned) = representation(input, "align") {
        return Err(Error::new_spanned(
            aligned,
            with_help("a kernel cannot use an enum with an alignment of its own", "align a struct around it"),
        ));
    }
    let variants = data.variants.iter().enumerate().map(|(at, variant)| {
        let (name, samples, members) = (&variant.ident, samples(&variant.fields), Vec::from_iter(variant.fields.members()));
        let (names, bindings) = (members.iter().map(member_name), Vec::from_iter((0..members.len()).map(|at| format_ident!("field{at}"))));
        let discriminant = if has_fields { quote!(#at) } else { quote!(Self::#name) };
        quote!({
            let value = Self::#name #samples;
            #[allow(irrefutable_let_patterns)]
            let Self::#name { #(#members: #bindings),* } = &value else { ::core::unreachable!() };
            let members = ::std::vec![#(::accrt::__private::member(#names, &value, #bindings)),*];
            ::accrt::__private::Sample { name: ::core::stringify!(#name), discriminant: #discriminant as i128, members, value }
        })
    });
    let nominal = nominal();
    let capture = quote! {
        type __Checked = Self;
        type __Shown = *const Self;
        const HAS_ARRAY: bool = false;

        fn layout() -> ::accrt::__private::Layout {
            #[allow(unused_imports)]
            use ::accrt::__private::Opaque as _;
            ::accrt::__private::enumeration(#nominal, ::std::vec![#(#variants),*], ::accrt::__private::Field::<Self>::equality())
        }
    };
    let (name, samples) = (&first.ident, samples(&first.fields));
    let value = quote! {
        const __ZEROABLE: bool = false;

        fn __sample() -> Self {
            Self::#name #samples
        }
    };
    let generics = value_bounds(input, data.variants.iter().flat_map(|variant| &variant.fields).map(|field| &field.ty));
    Ok([(quote!(::accrt::Capture), capture), (quote!(::accrt::Value), value)]
        .into_iter()
        .map(|(name, members)| implement(input, &generics, name, members))
        .collect())
}
