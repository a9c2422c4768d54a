//! Translates prepared Rust into the syntax that the runtime elaborates.
//!
//! The same walk turns the Rust into its *probe*: a copy that never runs, in which whatever only rustc can know passes
//! through a slot. The probe follows a `loop {}`, so it is type-checked but not borrow-checked, and may use a value
//! in ways that running code could not.

mod calls;
mod control;
mod decoys;
mod marks;
mod patterns;
mod slots;
mod values;

pub use calls::{companion, is_associated, lookup, redirect_to_companion, standard_function};
pub use marks::mark;
pub use patterns::Usage;
pub use slots::{SlotSource, slot_name};
pub use values::{CAPTURE, as_capture, operator_code};

use crate::body::InnerLoop;
use crate::errors::{Errors, Unlinted, with_help};
use crate::region::hidden;
use accrt_kernels::syntax::{Kind, Node, Position, Slot};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use syn::spanned::Spanned;
use syn::{Expr, Ident};

pub struct Translator<'a> {
    errors: &'a mut Errors,
    /// The prelude has no types, and so no slots.
    is_typed: bool,
    pub slots: slots::Slots,
    pub inner_loops: Vec<InnerLoop>,
    decoys: decoys::Decoys,
    /// The names that patterns have bound so far. Any other name is an item's.
    variables: HashSet<String>,
    /// For each capture, the variables that the user named where it now stands.
    pub captured: Vec<Vec<Ident>>,
    /// The text of each element's place, for errors found later.
    pub elements: HashMap<Position, TokenStream>,
    /// The labels of the loops and blocks around the current expression, up to a closure or the body's start.
    labels: Vec<Label>,
    /// `return` would leave a parallel loop.
    in_parallel_loop: bool,
}

struct Label {
    name: Option<String>,
    is_loop: bool,
    /// Nothing may leave it, and only the innermost may be continued.
    is_parallel: bool,
}

pub fn position(span: Span) -> Position {
    Position { line: span.start().line as u32, column: span.start().column as u32 }
}

/// Where rustc would report a panic in `expr`, found without printing all of it.
fn start(expr: &Expr) -> Span {
    match expr {
        Expr::Assign(syn::ExprAssign { left: first, .. })
        | Expr::Binary(syn::ExprBinary { left: first, .. })
        | Expr::Call(syn::ExprCall { func: first, .. })
        | Expr::Cast(syn::ExprCast { expr: first, .. })
        | Expr::Field(syn::ExprField { base: first, .. })
        | Expr::Index(syn::ExprIndex { expr: first, .. }) => start(first),
        Expr::MethodCall(call) => call.method.span(),
        Expr::Paren(inner) => inner.paren_token.span.open(),
        Expr::Block(block) => block.block.brace_token.span.open(),
        Expr::If(branch) => branch.if_token.span,
        Expr::ForLoop(source) => source.for_token.span,
        Expr::While(source) => source.while_token.span,
        Expr::Loop(source) => source.loop_token.span,
        Expr::Match(matching) => matching.match_token.span,
        other => other.span(),
    }
}

fn node(kind: Kind, span: Span) -> Node {
    Node { kind: Box::new(kind), at: position(span) }
}

impl<'a> Translator<'a> {
    pub fn new(inner_loops: Vec<InnerLoop>, errors: &'a mut Errors) -> Self {
        Translator {
            errors,
            is_typed: true,
            slots: Default::default(),
            inner_loops,
            decoys: Default::default(),
            variables: HashSet::new(),
            captured: Vec::new(),
            elements: HashMap::new(),
            labels: Vec::new(),
            in_parallel_loop: false,
        }
    }

    pub fn untyped(errors: &'a mut Errors) -> Self {
        Translator { is_typed: false, ..Translator::new(Vec::new(), errors) }
    }

    /// Outermost first. The one iteration of a serial region is no loop of the user's.
    pub fn enter_parallel_loop(&mut self, label: Option<&syn::Label>, is_loop: bool) {
        self.labels.push(Label { name: label.map(|label| label.name.to_string()), is_loop, is_parallel: true });
        self.in_parallel_loop = true;
    }

    pub fn slot(&mut self, source: SlotSource) -> Slot {
        self.slots.add(source)
    }

    fn typed_slot(&mut self, source: SlotSource) -> Option<Slot> {
        self.is_typed.then(|| self.slot(source))
    }

    /// Reports `tokens`, and gives a stand-in.
    fn refuse(&mut self, tokens: impl ToTokens, problem: impl Display, mend: impl Display) -> Kind {
        self.errors.add(tokens, with_help(problem, mend));
        Kind::Array(Vec::new())
    }

    /// A block that runs the probe through rustc, and gives all the slots as one value.
    pub fn probe(&self, body: TokenStream) -> TokenStream {
        let (names, all) =
            (self.decoys.standard_names().into_iter().map(|name| lookup(name, Span::call_site())), hidden("slots"));
        let methods = quote!(#(fn #names(&self) -> ::accrt::__private::decoys::OnStandard<Self> { loop {} })*);
        let (body, decoys) = (self.slots.around(body, &all), self.decoys.declarations());
        quote!({
            let #all = ::accrt::__private::Found::unknown();
            #Unlinted
            if false {
                use ::accrt::__private::companions::*;
                trait StandardMethods { #methods }
                impl<T: ?::core::marker::Sized + ::accrt::__private::Standard> StandardMethods for T {}
                trait IteratorMethods { #methods }
                impl<T: ::core::iter::Iterator> IteratorMethods for T {}
                #decoys
                let () = loop {};
                #body
            }
            #all
        })
    }
}
