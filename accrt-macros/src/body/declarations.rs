//! The `const`, `use` and `type` items of a body, which hide whatever has the same name outside their block.

use crate::errors::Unlinted;
use crate::path::{mentions, unwrapped};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Block, Expr, Ident, Item, Stmt, UseTree};

/// Those that are in scope at some point: a list for each block that has any, outermost first.
#[derive(Clone, Default, PartialEq)]
pub struct Declarations(Vec<Vec<Item>>);

impl Declarations {
    /// The block's own.
    pub fn of(block: &Block) -> Declarations {
        let items = Vec::from_iter(block.stmts.iter().filter_map(|statement| match statement {
            Stmt::Item(Item::Const(unnamed)) if unnamed.ident == "_" => None,
            Stmt::Item(item @ (Item::Const(_) | Item::Use(_) | Item::Type(_))) => Some(item.clone()),
            _ => None,
        }));
        Declarations(if items.is_empty() { Vec::new() } else { vec![items] })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Says whether there is anything to [`leave`](Self::leave).
    pub fn enter(&mut self, block: &Block) -> bool {
        Declarations::of(block).0.pop().map(|items| self.0.push(items)).is_some()
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    /// Whether they may give a meaning to a name in `code`. Only rustc knows what a glob imports.
    pub fn may_define(&self, code: &impl ToTokens) -> bool {
        fn imports(tree: &UseTree, parent: Option<&Ident>, is_used: &impl Fn(&Ident) -> bool) -> bool {
            match tree {
                UseTree::Path(path) => imports(&path.tree, Some(&path.ident), is_used),
                UseTree::Name(last) if last.ident == "self" => parent.is_some_and(is_used),
                UseTree::Name(syn::UseName { ident, .. }) | UseTree::Rename(syn::UseRename { rename: ident, .. }) => {
                    is_used(ident)
                }
                UseTree::Group(group) => group.items.iter().any(|tree| imports(tree, parent, is_used)),
                UseTree::Glob(_) => true,
            }
        }
        let is_used = |name: &Ident| mentions(code.to_token_stream(), &name.to_string()) > 0;
        self.0.iter().flatten().any(|item| match item {
            Item::Const(syn::ItemConst { ident, .. }) | Item::Type(syn::ItemType { ident, .. }) => is_used(ident),
            Item::Use(import) => imports(&import.tree, None, &is_used),
            _ => false,
        })
    }

    /// All of them, or none if they cannot matter to `code`.
    pub fn that_may_define(&self, code: &Expr) -> Declarations {
        if !matches!(unwrapped(code), Expr::Lit(_)) && self.may_define(code) { self.clone() } else { Self::default() }
    }

    /// `code`, with names that mean outside the body what they do inside it.
    pub fn around(&self, code: TokenStream) -> TokenStream {
        let unlinted = Unlinted;
        self.0.iter().rev().fold(code, |inner, items| quote!({ #(#unlinted #items)* #inner }))
    }

    /// Compiles only if they do not hide the variable, since lowering goes by spelling alone.
    pub fn must_spare(&self, variable: &Ident) -> TokenStream {
        let message = format!("a `const` or a `use` in this block hides the variable `{variable}`");
        let check = self.around(quote_spanned!(variable.span()=> let _: &dyn __AccrtVariable = &#variable;));
        quote!(#Unlinted {
            #[diagnostic::on_unimplemented(message = #message, label = "this is the item", note = "rename one of them")]
            trait __AccrtVariable {}
            impl __AccrtVariable for () {}
            let #variable = ();
            #check
        })
    }
}
