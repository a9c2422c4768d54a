//! Rewrites the Rust of a loop or a routine into fewer forms, which both rustc and the translator then read.

pub mod atomic;
mod declarations;
pub mod format;
pub mod macros;
pub mod names;
mod runnable;
pub mod sugar;
pub mod updates;

pub use declarations::Declarations;
pub use runnable::Runnable;

use crate::directive::{Directive, Kind, ReductionItem, Schedule};
use crate::errors::{Errors, with_help};
use crate::function::is_acc;
use crate::path::{VariablePath, unwrapped};
use crate::scope::bound_names;
use accrt_kernels::reduction::Reduction;
use names::{Locals, Visitor};
use syn::{Block, Expr, FnArg, Signature, parse_quote};

/// What an inner `loop` directive says. Its `for` is left with an attribute that gives its position among these.
pub struct InnerLoop {
    pub auto: bool,
    pub reductions: Vec<Reduction<Expr>>,
    /// The reduction variables that are subtracted from, and so must be signed.
    pub subtracted: Vec<Expr>,
}

pub const INNER_LOOP: &str = "accrt_inner_loop";

/// The inner directives of a body.
#[derive(Default)]
pub struct Inner {
    pub loops: Vec<InnerLoop>,
    /// The clauses that name variables from outside the body, and so belong to the kernel.
    pub reductions: Vec<ReductionItem>,
    pub privates: Vec<VariablePath>,
    pub trusted: Vec<VariablePath>,
    pub vector_length: Option<u32>,
}

/// `locals` are the names that are bound where the body starts.
pub fn prepare(body: &mut Block, locals: &[String], is_outer: &dyn Fn(&str) -> bool, errors: &mut Errors) -> Inner {
    sugar::spell_out(body, &|name| is_outer(name) || locals.iter().any(|local| local == name), errors);
    let mut directives = Directives { inner: Inner::default(), errors };
    names::walk(body, locals, &mut directives);
    directives.inner
}

pub fn prepare_routine(signature: &Signature, body: &mut Block, errors: &mut Errors) -> Inner {
    let parameters = signature.inputs.iter().flat_map(|input| match input {
        FnArg::Receiver(_) => vec!["self".to_string()],
        FnArg::Typed(typed) => bound_names(&typed.pat),
    });
    prepare(body, &Vec::from_iter(parameters), &|_| false, errors)
}

struct Directives<'a> {
    inner: Inner,
    errors: &'a mut Errors,
}

impl Visitor for Directives<'_> {
    fn visit(&mut self, expr: &mut Expr, locals: &Locals) -> bool {
        if let Expr::ForLoop(source) = expr
            && let Some(at) = source.attrs.iter().position(|attribute| is_acc(attribute.path()))
        {
            let attribute = source.attrs.remove(at);
            match attribute.parse_args::<Directive>() {
                Ok(directive) if directive.kind == Kind::Loop => self.inner_loop(directive, source, locals),
                Ok(Directive { kind, span, .. }) => {
                    let problem = format!("`{}` cannot go inside a parallel loop or a routine", kind.name());
                    self.errors
                        .add_at(span, with_help(problem, "write `#[acc(loop vector)]`, or leave the loop as it is"));
                }
                Err(error) => self.errors.push(error),
            }
        }
        // The translator tells a closure's call from a routine's by these parentheses.
        if let Expr::Call(call) = expr
            && VariablePath::of(&call.func).is_some_and(|path| path.is_bare() && locals.has(&path))
        {
            let function = unwrapped(&call.func);
            *call.func = parse_quote!((#function));
        }
        true
    }
}

impl Directives<'_> {
    fn inner_loop(&mut self, directive: Directive, source: &mut syn::ExprForLoop, locals: &Locals) {
        directive.report_ignored(self.errors);
        let (mut reductions, mut subtracted) = (Vec::new(), Vec::new());
        let mut reduced = Vec::new();
        for item in directive.reductions {
            reduced.extend(item.companions.iter().chain([&item.variable]).cloned());
            if !locals.has(&item.variable) {
                self.inner.reductions.push(item);
            } else if directive.schedule != Schedule::Seq {
                match updates::of_local(&item, &source.body, &bound_names(&source.pat)) {
                    Ok((reduction, subtracts)) => {
                        updates::mark_conditional(&item, &mut source.body);
                        subtracted.extend(subtracts.then_some(item.target));
                        reductions.push(reduction);
                    }
                    Err(error) => self.errors.push(error),
                }
            }
        }
        let (own, outer): (Vec<_>, Vec<_>) = directive.privates.into_iter().partition(|private| locals.has(private));
        self.inner.privates.extend(outer);
        self.inner.trusted.extend(directive.trusted);
        self.inner.vector_length = self.inner.vector_length.or(directive.vector_length);
        if directive.schedule == Schedule::Seq {
            return;
        }
        let auto = directive.schedule == Schedule::Auto;
        let is_excused = |path: &VariablePath| auto || own.contains(path) || reduced.contains(path);
        for path in names::assigned(&source.body, &bound_names(&source.pat)) {
            if locals.has(&path) && !is_excused(&path) {
                self.errors.add(&path.expr, updated_by_every_iteration(&path));
            }
        }
        let (name, at) = (quote::format_ident!("{INNER_LOOP}"), self.inner.loops.len());
        source.attrs.push(parse_quote!(#[#name(#at)]));
        self.inner.loops.push(InnerLoop { auto, reductions, subtracted });
    }
}

pub fn updated_by_every_iteration(path: &VariablePath) -> String {
    let mend = format!(
        "add `reduction(+: {path})` or `private({path})` to the directive, or mark the update `#[acc(atomic)]`"
    );
    with_help(format!("every iteration of this loop updates `{path}`"), mend)
}
