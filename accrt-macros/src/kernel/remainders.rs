//! Spares the CPU's copy of a body the divisions of its periodic subscripts.

use crate::path::unwrapped;
use proc_macro2::Ident;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Block, Expr, ExprBinary};

/// `None` if the body has none.
pub fn shortened(body: &Block) -> Option<Block> {
    let (mut body, mut rewriter) = (body.clone(), Rewriter { has_changed: false });
    rewriter.visit_block_mut(&mut body);
    rewriter.has_changed.then_some(body)
}

struct Rewriter {
    has_changed: bool,
}

/// The compiler does better with a constant.
fn may_vary(divisor: &Expr) -> bool {
    match unwrapped(divisor) {
        Expr::Lit(_) => false,
        Expr::Path(name) => name.path.get_ident().is_some_and(|name| name.to_string().contains(char::is_lowercase)),
        _ => true,
    }
}

impl VisitMut for Rewriter {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Const(_) => {}
            Expr::Repeat(repeat) => self.visit_expr_mut(&mut repeat.expr),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        // Only a sum or a difference is likely to be near its period.
        if let Expr::Binary(ExprBinary { left, op: op @ BinOp::Rem(_), right, .. }) = expr
            && matches!(unwrapped(left), Expr::Binary(ExprBinary { op: BinOp::Add(_) | BinOp::Sub(_), .. }))
            && may_vary(right)
        {
            // With the user's span, a panic gives the user's line.
            let [dividend, divisor, rest] =
                ["__accrt_dividend", "__accrt_divisor", "__accrt_rest"].map(|name| Ident::new(name, left.span()));
            self.has_changed = true;
            *expr = syn::parse_quote_spanned!(op.span()=> (match (#left, #right) {
                (#dividend, #divisor) => match ::accrt::__private::without_dividing(&#dividend, &#divisor) {
                    ::core::option::Option::None => #dividend #op #divisor,
                    ::core::option::Option::Some(#rest) => #rest,
                }
            }));
        }
    }

    fn visit_type_mut(&mut self, _type: &mut syn::Type) {}

    fn visit_generic_argument_mut(&mut self, _argument: &mut syn::GenericArgument) {}

    fn visit_item_mut(&mut self, _item: &mut syn::Item) {}
}
