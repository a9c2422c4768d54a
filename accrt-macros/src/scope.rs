//! What names mean at a point in the function: which are bound, and which variables open regions have mapped.

use crate::directive::Unlisted;
use crate::hygiene::Spelling;
use crate::path::{VariablePath, mentions};
use proc_macro2::TokenStream;
use quote::quote;
use std::cell::{Cell, RefCell};
use syn::ext::IdentExt;
use syn::visit::Visit;
use syn::{Ident, Pat, Stmt};

struct Binding {
    spelling: Spelling,
    /// It may not hide an earlier one: a macro that was handed the name need not bind it, and hygiene may part the two.
    doubtful: bool,
    /// It has a capital, and was only handed to a macro or named in a pattern that may fail.
    may_be_item: bool,
    /// How many loops and closures are around it.
    repeats: usize,
    /// How many blocks are open where it is in scope, the innermost being the one that it dies with.
    blocks: usize,
}

/// A variable of an open `data` clause.
#[derive(Clone)]
pub struct Mapping {
    pub variable: VariablePath,
    /// The local that holds the clause's `Mapped`.
    pub guard: Ident,
    /// The position of its root in the bindings; `None` for a `static` or a `const`.
    binding: Option<usize>,
    /// No clause names it, but a marked call may have handed it over.
    is_parameter: bool,
}

#[derive(Default)]
pub struct Scope {
    bindings: Vec<Binding>,
    mappings: Vec<Mapping>,
    /// Mappings before this one are outside the closure, or the like, that is being expanded.
    floor: usize,
    repeats: usize,
    /// The `Array`s of `declare`, which need no guard, each with the position of its root.
    declared: Vec<(VariablePath, Option<usize>)>,
    /// The innermost `default` clause.
    pub unlisted: Option<Unlisted>,
    /// The function's `&[T]` parameters, each with its position and whether host code may read it.
    watched: Vec<(usize, Mapping, Cell<bool>)>,
    /// The code being expanded is part of an expression whose reads of those have been noted.
    are_reads_noted: bool,
    /// The function has `async` code, where any macro may wait.
    pub may_suspend: bool,
    /// For each open block, its statement that is being expanded and those after it, as written.
    remaining: Vec<Vec<TokenStream>>,
    /// The open expressions that may hold a closure, outermost first.
    enclosures: Vec<Enclosure>,
    hoisted: Cell<usize>,
}

struct Enclosure {
    /// How many were made before it.
    bindings: usize,
    /// How many are open around it.
    blocks: usize,
    /// What must precede it.
    before: RefCell<Vec<Stmt>>,
}

/// A state to go back to.
#[derive(Clone, Copy)]
pub struct Mark {
    bindings: usize,
    mappings: usize,
    floor: usize,
    repeats: usize,
    blocks: usize,
    declared: usize,
    are_reads_noted: bool,
    unlisted: Option<Unlisted>,
}

/// The names that a pattern binds. A constant in it looks the same, and is counted too.
pub fn bound_names(pattern: &Pat) -> Vec<String> {
    bound_idents(pattern).iter().map(|ident| ident.unraw().to_string()).collect()
}

/// Those of a pattern that may fail, in a body. There a capital shows a constant or a variant.
pub fn bound_by_test(pattern: &Pat) -> Vec<String> {
    let variables = named_parts(pattern).into_iter().filter(|part| !may_compare(part));
    variables.map(|part| part.ident.unraw().to_string()).collect()
}

/// Whether, in a pattern that may fail, it is written as a constant or a variant would be.
pub fn may_compare(syn::PatIdent { ident, by_ref, mutability, subpat, .. }: &syn::PatIdent) -> bool {
    by_ref.is_none() && mutability.is_none() && subpat.is_none() && ident.to_string().starts_with(char::is_uppercase)
}

pub fn bound_idents(pattern: &Pat) -> Vec<Ident> {
    named_parts(pattern).into_iter().map(|part| &part.ident).filter(|name| *name != "None").cloned().collect()
}

fn named_parts(pattern: &Pat) -> Vec<&syn::PatIdent> {
    struct Names<'a>(Vec<&'a syn::PatIdent>);
    impl<'a> Visit<'a> for Names<'a> {
        fn visit_pat_ident(&mut self, pattern: &'a syn::PatIdent) {
            self.0.push(pattern);
            syn::visit::visit_pat_ident(self, pattern);
        }

        fn visit_type(&mut self, _: &syn::Type) {}
    }
    let mut names = Names(Vec::new());
    names.visit_pat(pattern);
    names.0
}

impl Scope {
    pub fn mark(&self) -> Mark {
        let (bindings, mappings, blocks) = (self.bindings.len(), self.mappings.len(), self.remaining.len());
        let Scope { floor, repeats, are_reads_noted, unlisted, .. } = *self;
        Mark { bindings, mappings, floor, repeats, blocks, declared: self.declared.len(), are_reads_noted, unlisted }
    }

    pub fn restore(&mut self, mark: Mark) {
        self.bindings.truncate(mark.bindings);
        self.mappings.truncate(mark.mappings);
        self.remaining.truncate(mark.blocks);
        self.declared.truncate(mark.declared);
        (self.floor, self.repeats, self.unlisted) = (mark.floor, mark.repeats, mark.unlisted);
        self.are_reads_noted = mark.are_reads_noted;
    }

    pub fn open_block(&mut self, statements: impl DoubleEndedIterator<Item = TokenStream>) {
        self.remaining.push(statements.rev().collect());
    }

    pub fn finish_statement(&mut self) {
        self.remaining.last_mut().map(Vec::pop);
    }

    /// What follows may run more than once.
    pub fn enter_repetition(&mut self) {
        self.repeats += 1;
    }

    /// What follows has been prepared for as a whole, and cannot use the guards of the open regions.
    pub fn hide_mappings(&mut self) {
        (self.floor, self.are_reads_noted) = (self.mappings.len(), true);
    }

    pub fn open_enclosure(&mut self) {
        self.enclosures.push(Enclosure {
            bindings: self.bindings.len(),
            blocks: self.remaining.len(),
            before: RefCell::default(),
        });
    }

    /// Gives the statements that must precede it.
    pub fn close_enclosure(&mut self) -> Vec<Stmt> {
        self.enclosures.pop().expect("it was opened").before.into_inner()
    }

    /// Evaluates a condition that names the variable's root outside any closure, which would otherwise capture all of that.
    pub fn outside_closures(&self, variable: &VariablePath, condition: TokenStream) -> TokenStream {
        let root = self.position(variable, true).unwrap_or(usize::MAX);
        // What is moved out of a statement would also leave any `cfg` in it behind.
        let is_unconditional = |enclosure: &&Enclosure| {
            let statement = self.remaining[..enclosure.blocks].last().and_then(|block| block.last());
            statement.is_none_or(|statement| mentions(statement.clone(), "cfg") == 0)
        };
        let outermost = self.enclosures.iter().find(|each| each.bindings > root);
        let Some(enclosure) = outermost.filter(is_unconditional) else { return condition };
        let name = crate::region::hidden(format!("hoisted{}", self.hoisted.replace(self.hoisted.get() + 1)));
        // A closure that borrows what this points to can outlive the variable.
        enclosure.before.borrow_mut().push(syn::parse_quote!(let #name = if #condition { &true } else { &false };));
        quote!(*#name)
    }

    /// Binds a name until the end of the innermost open block, or else until a [`Mark`] is restored.
    pub fn bind(&mut self, name: &Ident, doubtful: bool) {
        let spelling = Spelling::of(name);
        let is_namesake = |other: &Binding| other.spelling.name == spelling.name && other.spelling != spelling;
        let doubtful = doubtful || self.bindings.iter().any(is_namesake);
        let (repeats, blocks) = (self.repeats, self.remaining.len());
        self.bindings.push(Binding { spelling, doubtful, may_be_item: false, repeats, blocks });
    }

    /// For a name that a macro is handed, or that is in a pattern which may fail. A constant's could be there too.
    pub fn bind_unless_item(&mut self, name: &Ident, doubtful: bool) {
        if name != "None" {
            self.bind(name, doubtful);
            let binding = self.bindings.last_mut().expect("it was just made");
            binding.may_be_item = binding.spelling.name.starts_with(char::is_uppercase);
        }
    }

    /// For a pattern that may fail.
    pub fn bind_test(&mut self, pattern: &Pat, doubtful: bool) {
        for part in named_parts(pattern) {
            let bind = if may_compare(part) { Scope::bind_unless_item } else { Scope::bind };
            bind(self, &part.ident, doubtful);
        }
    }

    pub fn bind_pattern(&mut self, pattern: &Pat) {
        bound_idents(pattern).iter().for_each(|name| self.bind(name, false));
    }

    fn position(&self, variable: &VariablePath, counting_doubtful: bool) -> Option<usize> {
        let name = variable.root_name()?;
        self.bindings
            .iter()
            .rposition(|binding| binding.spelling.name == name && (counting_doubtful || !binding.doubtful))
    }

    pub fn is_bound(&self, variable: &VariablePath) -> bool {
        self.position(variable, true).is_some()
    }

    pub fn is_certainly_variable(&self, path: &VariablePath) -> bool {
        let name = path.root_name();
        self.bindings.iter().any(|binding| Some(&binding.spelling.name) == name.as_ref() && !binding.may_be_item)
    }

    pub fn map(&mut self, variable: VariablePath, guard: Ident) {
        self.mappings.push(Mapping { binding: self.position(&variable, true), variable, guard, is_parameter: false });
    }

    pub fn map_parameter(&mut self, variable: VariablePath, guard: Ident) {
        self.mappings.push(Mapping { binding: self.position(&variable, true), variable, guard, is_parameter: true });
    }

    pub fn watch(&mut self, position: usize, variable: VariablePath) {
        let (binding, guard) = (self.position(&variable, true), crate::region::hidden("unmapped"));
        self.watched.push((position, Mapping { binding, variable, guard, is_parameter: true }, false.into()));
    }

    /// The watched parameters that no host code so far may read.
    pub fn unread(&self) -> impl Iterator<Item = (usize, &Mapping)> {
        self.watched.iter().filter(|(.., is_read)| !is_read.get()).map(|(position, mapping, _)| (*position, mapping))
    }

    pub fn note_reads(&self, is_read: impl Fn(&Mapping) -> bool) {
        if !self.are_reads_noted {
            self.watched.iter().for_each(|(_, mapping, known)| known.set(known.get() || is_read(mapping)));
        }
    }

    pub fn declare(&mut self, variable: VariablePath) {
        let binding = self.position(&variable, true);
        self.declared.push((variable, binding));
    }

    /// Whether a clause around this code names the variable, a part of it, or a struct that it is in.
    pub fn is_listed(&self, variable: &VariablePath) -> bool {
        let clauses = self.mappings.iter().filter(|mapping| !mapping.is_parameter);
        let declared = self.declared.iter().map(|(named, binding)| (named, *binding));
        let mut listed = clauses.map(|mapping| (&mapping.variable, mapping.binding)).chain(declared);
        listed.any(|(named, binding)| named.overlaps(variable) && self.position(variable, false) <= binding)
    }

    /// Hidden ones included, so that it can number a new guard.
    pub fn mapping_count(&self) -> usize {
        self.mappings.len()
    }

    /// Every mapping whose guard is in reach, shadowed or not.
    pub fn mappings(&self) -> &[Mapping] {
        &self.mappings[self.floor..]
    }

    /// Whether the name of the mapping's root certainly still means that root.
    pub fn is_certain(&self, mapping: &Mapping) -> bool {
        self.position(&mapping.variable, true) == mapping.binding
    }

    /// Whether the name of the mapping's root may still mean that root.
    pub fn is_visible(&self, mapping: &Mapping) -> bool {
        self.position(&mapping.variable, false) <= mapping.binding
    }

    /// The guard of the innermost clause on exactly this variable.
    pub fn guard(&self, variable: &VariablePath) -> Option<&Ident> {
        let mapping = self.mappings().iter().rfind(|mapping| mapping.variable == *variable)?;
        self.is_certain(mapping).then_some(&mapping.guard)
    }

    /// Likewise, if no clause names a part of the variable, or a struct that it is in.
    pub fn sole_guard(&self, variable: &VariablePath) -> Option<&Ident> {
        let is_other = |mapping: &Mapping| mapping.variable.overlaps(variable) && mapping.variable != *variable;
        self.guard(variable).filter(|_| !self.mappings().iter().any(is_other))
    }

    /// The code that can run once the current statement has started and while `variable` lives, with that statement
    /// itself; `None` if some of the code before it can run again too.
    pub fn future(&self, variable: &VariablePath) -> Option<&[TokenStream]> {
        let binding = &self.bindings[self.position(variable, true)?];
        let block = &self.remaining[binding.blocks.max(1) - 1];
        (!binding.doubtful && binding.repeats == self.repeats).then_some(block)
    }
}
