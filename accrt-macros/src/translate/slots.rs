//! Declares the probe's slots, and hands their types over.
//!
//! At each step rustc looks again at every type that it has yet to infer. So a slot is declared only just before the
//! statement that uses it. Those of a block form a group, which outside it is one unknown type.

use crate::region::{hidden, used_at};
use accrt_kernels::Type;
use accrt_kernels::syntax::Slot;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Ident;

/// How a slot gets what it holds.
pub enum SlotSource {
    /// The probe passes a value through it. The type is a guess, for checks made without rustc.
    Tag(Type),
    /// The same, for a type that is an error, at this place, unless it has a layout.
    CheckedTag(Span),
    /// The same, for a type that may have no layout.
    OptionalTag,
    /// The same, for an array of which only the length matters.
    Length,
    /// The probe hands it a routine, or says that there is none.
    Found,
    Constant,
    /// The probe passes a `&mut` through it.
    Overwritten,
    /// The probe passes the operands of this operator through it.
    Operands(usize),
    /// It says whether the operands in this earlier slot are primitives.
    Primitives(Slot),
    /// The expansion binds it.
    Given,
}

pub fn slot_name(slot: Slot) -> Ident {
    hidden(format!("slot{}", slot.0))
}

#[derive(Default)]
struct Group {
    members: Vec<Ident>,
    declarations: TokenStream,
}

#[derive(Default)]
pub struct Slots {
    pub sources: Vec<SlotSource>,
    current: Group,
    outer: Vec<Group>,
    /// For each group that has been closed, the statement that binds its members again. Inner ones come first.
    reopenings: Vec<TokenStream>,
}

/// Balanced, since a long list would meet rustc's recursion limit.
fn tree(items: &[impl ToTokens]) -> TokenStream {
    match items {
        [] => quote!(()),
        [only] => quote!(#only),
        _ => {
            let [left, right] = <[_; 2]>::from(items.split_at(items.len() / 2)).map(tree);
            quote!((#left, #right))
        }
    }
}

impl Slots {
    fn declare(&mut self, name: Ident, ty: TokenStream) {
        self.current.declarations.extend(quote!(let #name = ::accrt::__private::#ty::unknown();));
        self.current.members.push(name);
    }

    pub fn add(&mut self, source: SlotSource) -> Slot {
        let (slot, name) = (Slot(self.sources.len()), slot_name(Slot(self.sources.len())));
        match source {
            SlotSource::Given | SlotSource::Primitives(_) => {}
            SlotSource::Found => self.declare(name, quote!(Found)),
            SlotSource::Constant => self.declare(name, quote!(Constant)),
            SlotSource::Overwritten => self.declare(name, quote!(Overwritten)),
            SlotSource::Operands(code) => self.declare(name, quote!(Operands::<#code, _, _>)),
            _ => self.declare(name, quote!(Typed)),
        }
        self.sources.push(source);
        slot
    }

    /// Adds a statement that uses the latest slot, for what cannot pass through it where it stands.
    pub fn fill(&mut self, statement: TokenStream) {
        self.current.declarations.extend(statement);
    }

    pub fn open_group(&mut self) {
        self.outer.push(std::mem::take(&mut self.current));
    }

    /// Gives the statements that must precede the latest one.
    pub fn take_declarations(&mut self) -> TokenStream {
        std::mem::take(&mut self.current.declarations)
    }

    /// The same, for the last statement that uses the group.
    pub fn close_group(&mut self) -> TokenStream {
        let Group { members, declarations } =
            std::mem::replace(&mut self.current, self.outer.pop().expect("it was opened"));
        if members.is_empty() {
            return declarations;
        }
        let (name, members) = (hidden(format!("group{}", self.reopenings.len())), tree(&members));
        self.reopenings.push(quote!(let #members = #name.open();));
        self.declare(name.clone(), quote!(Found));
        quote!(#declarations #name.is(#members);)
    }

    /// `body`, and then a statement that gives all the slots, with what they have shown, to the slot `all`.
    pub fn around(&self, body: TokenStream, all: &Ident) -> TokenStream {
        let conclude = |(at, source): (usize, &SlotSource)| match (slot_name(Slot(at)), source) {
            (name, SlotSource::OptionalTag | SlotSource::Operands(_)) => quote!(#name.resolve()),
            (_, SlotSource::Primitives(operands)) => {
                let operands = slot_name(*operands);
                quote!(#operands.primitives().resolve())
            }
            (name, SlotSource::Length) => quote!(#name.length()),
            (name, SlotSource::CheckedTag(span)) => {
                used_at(*span, name, |slot| quote_spanned!(*span=> ::accrt::__private::checked(#slot)))
            }
            (name, _) => quote!(#name),
        };
        let (declarations, reopenings) = (&self.current.declarations, self.reopenings.iter().rev());
        let concluded = tree(&Vec::from_iter(self.sources.iter().enumerate().map(conclude)));
        quote! {
            #declarations
            #body
            #(#reopenings)*
            use ::accrt::__private::Unresolved as _;
            #all.is(#concluded);
        }
    }
}
