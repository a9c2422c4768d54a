//! Translates the prelude, which defines the standard library's methods for kernels.

use crate::errors::Errors;
use crate::path::compact;
use crate::translate::Translator;
use crate::{body, routine};
use accrt_kernels::operations::Receiver;
use accrt_kernels::syntax::{self, PRELUDE, Prelude};
use accrt_kernels::{Type, methods};
use proc_macro2::{Literal, TokenStream};
use quote::quote;
use std::collections::HashSet;
use std::sync::LazyLock;
use syn::{ImplItem, Item};

/// Whether a kernel knows a method of this name on some standard type.
pub fn is_standard_method(name: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| methods::all().iter().map(|method| method.name).collect());
    NAMES.contains(name)
}

/// Those of numbers change nothing.
pub fn is_method_of_numbers(name: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let receivers = Vec::from_iter(
            [Type::F64, Type::I32, Type::U32].into_iter().flat_map(Receiver::all_of).map(Receiver::name),
        );
        methods::all().iter().filter(|method| receivers.contains(&method.receiver)).map(|method| method.name).collect()
    });
    NAMES.contains(name)
}

pub fn expand() -> TokenStream {
    let (mut prelude, mut errors) = (Prelude::new(), Errors::default());
    for item in syn::parse_file(PRELUDE).expect("the prelude is Rust").items {
        let Item::Impl(block) = item else { continue };
        for member in block.items {
            let ImplItem::Fn(mut method) = member else { continue };
            body::prepare_routine(&method.sig, &mut method.block, &mut errors);
            let function = routine::translate(&method.sig, &mut method.block, &mut Translator::untyped(&mut errors));
            prelude.entry(compact(&block.self_ty)).or_default().insert(method.sig.ident.to_string(), function);
        }
    }
    let (bytes, errors) = (Literal::byte_string(&syntax::to_bytes(&prelude)), errors.into_tokens());
    quote!({ #errors #bytes })
}
