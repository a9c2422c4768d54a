//! Rewrites the statement under an `atomic` directive as a call that the host can run, and the translator can read.

use super::names::{self, is_compound_assignment};
use crate::directive::AtomicForm;
use crate::errors::with_help;
use crate::path::{compact, unwrapped};
use crate::region::hidden;
use accrt_kernels::operations::Operation;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Stmt};

/// Takes `&mut place` and a closure from the old value to the new, and gives the old.
const FUNCTION: &str = "::accrt::__private::atomic";

/// `place = place op value`, in any spelling.
pub struct Update {
    pub place: Expr,
    pub operation: Operation,
    pub value: Expr,
    /// The place is the second operand.
    pub reversed: bool,
    /// The plain code evaluates the place twice.
    repeats_place: bool,
}

/// An operator or a method with two operands, as in `a + b`, `a.max(b)` and `f64::max(a, b)`.
pub fn binary_operation(expr: &Expr) -> Option<(Operation, [&Expr; 2])> {
    match unwrapped(expr) {
        Expr::Binary(binary) => Some((Operation::operator(&compact(binary.op), 2)?, [&binary.left, &binary.right])),
        Expr::MethodCall(call) if call.args.len() == 1 => {
            Some((Operation::method(&call.method.to_string(), 2)?, [&call.receiver, &call.args[0]]))
        }
        Expr::Call(call) if call.args.len() == 2 => Some((
            Operation::method(&crate::translate::standard_function(&call.func)?, 2)?,
            [&call.args[0], &call.args[1]],
        )),
        _ => None,
    }
}

pub fn same(first: &Expr, second: &Expr) -> bool {
    compact(unwrapped(first)) == compact(unwrapped(second))
}

impl Update {
    pub fn of(expr: &Expr) -> Option<Update> {
        let (place, operation, value, reversed) = match unwrapped(expr) {
            Expr::Binary(binary) if is_compound_assignment(&binary.op) => {
                (&binary.left, Operation::operator(compact(binary.op).strip_suffix('=')?, 2)?, &*binary.right, false)
            }
            Expr::Assign(assign) => {
                let (operation, operands) = binary_operation(&assign.right)?;
                let own = operands.iter().position(|operand| same(operand, &assign.left))?;
                (&assign.left, operation, operands[1 - own], own == 1)
            }
            _ => return None,
        };
        let repeats_place = matches!(unwrapped(expr), Expr::Assign(_));
        Some(Update { place: (**place).clone(), operation, value: value.clone(), reversed, repeats_place })
    }

    /// The operation on `old`, with the value in a local.
    fn applied(&self, old: TokenStream) -> TokenStream {
        let value = hidden("operand").into_token_stream();
        let (first, second) = if self.reversed { (value, old) } else { (old, value) };
        match self.operation.symbol().map(|symbol| symbol.parse::<TokenStream>()) {
            Some(Ok(symbol)) => quote!(#first #symbol #second),
            _ => {
                let method = quote::format_ident!("{}", self.operation.name());
                // An operand whose type is still open has no methods, so it takes that of the place.
                let receiver = if self.reversed { quote!(::accrt::__private::like(#first, #second)) } else { first };
                quote!(#receiver.#method(#second))
            }
        }
    }

    /// Gives the value from before the update, or the one after it.
    pub fn call(&self, gives_new: bool) -> Expr {
        let (old, operand, value) = (hidden("old"), hidden("operand"), &self.value);
        let (new, span) = (self.applied(quote!(#old)), self.place.span());
        let place = if self.repeats_place { evaluated_once(&self.place) } else { self.place.clone() };
        let (call, result) = (call(&place, &new), if gives_new { new } else { quote!(#old) });
        syn::parse_quote_spanned!(span=> { let #operand = #value; let #old = #call; #result })
    }
}

/// A place that the plain code evaluates twice, with a check that the calls in it cannot tell.
fn evaluated_once(place: &Expr) -> Expr {
    let mut block = syn::parse_quote!({ #place });
    names::walk(&mut block, &[], &mut |expr: &mut Expr, _: &names::Locals| {
        let is_call = matches!(expr, Expr::Call(_) | Expr::MethodCall(_));
        if is_call {
            *expr = syn::parse_quote_spanned!(expr.span()=> ::accrt::__private::without_effects(#expr));
        }
        !is_call
    });
    let Some(Stmt::Expr(place, _)) = block.stmts.pop() else { unreachable!("it was made so") };
    place
}

fn call(place: &Expr, new: &TokenStream) -> TokenStream {
    let (old, function) = (hidden("old"), syn::parse_str::<Expr>(FUNCTION).expect("it is a path"));
    quote_spanned!(place.span()=> #function(&mut #place, |#old| #new))
}

/// Takes apart what [`call`] made: the place, and the new value in terms of the old.
pub fn as_call(expr: &mut Expr) -> Option<(&mut Expr, &Expr)> {
    let Expr::Call(call) = expr else { return None };
    let is_atomic = compact(&call.func) == FUNCTION;
    let mut arguments = call.args.iter_mut();
    match (arguments.next()?, arguments.next()?) {
        (Expr::Reference(place), Expr::Closure(new)) if is_atomic => Some((&mut place.expr, &new.body)),
        _ => None,
    }
}

fn write(place: &Expr, value: &Expr) -> Expr {
    let operand = hidden("operand");
    let call = call(place, &quote!(#operand));
    syn::parse_quote!({ let #operand = #value; #call })
}

/// The value that a statement reads into a variable, as in `v = x` and `let v = x`.
fn taken(statement: &mut Stmt) -> Option<&mut Expr> {
    match statement {
        Stmt::Local(local) => Some(&mut local.init.as_mut()?.expr),
        Stmt::Expr(Expr::Assign(assign), _) => Some(&mut assign.right),
        _ => None,
    }
}

fn update(statement: &Stmt) -> Option<Update> {
    if let Stmt::Expr(expr, _) = statement { Update::of(expr) } else { None }
}

pub fn apply(form: AtomicForm, statement: &mut Stmt) -> syn::Result<()> {
    let as_statement = |call: Expr| Stmt::Expr(syn::parse_quote!({ #call; }), Some(Default::default()));
    let (applied, usage) = match form {
        AtomicForm::Update => (
            update(statement).map(|update| as_statement(update.call(false))),
            "`x += e`, `x = x * e` or `x = x.max(e)`",
        ),
        AtomicForm::Write => match &*statement {
            Stmt::Expr(Expr::Assign(assign), _) => (Some(as_statement(write(&assign.left, &assign.right))), ""),
            _ => (None, "`x = e`"),
        },
        AtomicForm::Read => {
            let mut read = statement.clone();
            let place = taken(&mut read).map(|place| {
                let (function, value) = (syn::parse_str::<Expr>(READ).expect("it is a path"), &*place);
                *place = syn::parse_quote_spanned!(value.span()=> #function(&#value));
            });
            (place.map(|()| read), "`let v = x` or `v = x`")
        }
        AtomicForm::Capture => (
            capture(statement),
            "`{ v = x; x += e; }`, `{ x += e; v = x; }` or `{ v = x; x = e; }`, with no `v` in `x` or `e`",
        ),
    };
    let misfit = || {
        syn::Error::new_spanned(
            &*statement,
            with_help("this statement cannot be made atomic", format!("write it as {usage}")),
        )
    };
    *statement = applied.ok_or_else(misfit)?;
    Ok(())
}

/// Takes `&place`.
pub const READ: &str = "::accrt::__private::atomic_read";

fn uses_result_of(later: &Stmt, earlier: &Stmt) -> bool {
    let (set, used) = (names::changed(&syn::parse_quote!({ #earlier }), &[]), names::used(later));
    set.iter().any(|set| used.iter().any(|used| used.overlaps(set)))
}

fn capture(statement: &Stmt) -> Option<Stmt> {
    let Stmt::Expr(Expr::Block(block), _) = statement else { return None };
    let [first, second] = block.block.stmts.as_slice() else { return None };
    [(first, second, false), (second, first, true)].into_iter().find_map(|(read, change, gives_new)| {
        // The atomic step comes first, so it cannot see the variable that the statement before it sets.
        if !gives_new && uses_result_of(change, read) {
            return None;
        }
        let mut read = read.clone();
        let place = taken(&mut read).filter(|_| !matches!(first, Stmt::Local(_)))?;
        *place = match (update(change), change) {
            (Some(update), _) if same(&update.place, place) => Update { repeats_place: true, ..update }.call(gives_new),
            (None, Stmt::Expr(Expr::Assign(assign), _)) if !gives_new && same(&assign.left, place) => {
                write(&evaluated_once(place), &assign.right)
            }
            _ => return None,
        };
        if let Stmt::Expr(_, semicolon) = &mut read {
            semicolon.get_or_insert_default();
        }
        Some(read)
    })
}
