//! Resolves names: to a variable of the loop, or to something that the loop takes from the function around it.

use super::{Extent, Lowerer, SlotSource};
use crate::path::{VariablePath, compact, unwrapped};
use accrt_kernels::footprint::MAX_RANK;
use accrt_kernels::ir::{ArrayId, ArrayParameter, ExprKind, Place, VariableId};
use syn::spanned::Spanned;
use syn::{Expr, Lit, parse_quote_spanned};

/// A number that is read once, before the loop.
#[derive(Clone, PartialEq)]
pub enum Capture {
    Value(VariablePath),
    /// `array.len()`
    Len(VariablePath),
    /// `array.shape()[axis]`
    Extent(VariablePath, usize),
}

impl Capture {
    pub fn of(expr: &Expr) -> Option<Capture> {
        let receiver = |expr: &Expr, method: &str| match unwrapped(expr) {
            Expr::MethodCall(call) if call.method == method && call.args.is_empty() => VariablePath::of(&call.receiver),
            _ => None,
        };
        if let Expr::Index(element) = unwrapped(expr) {
            let Expr::Lit(syn::ExprLit { lit: Lit::Int(axis), .. }) = unwrapped(&element.index) else { return None };
            let axis = axis.base10_parse().ok().filter(|axis| *axis < MAX_RANK)?;
            return Some(Capture::Extent(receiver(&element.expr, "shape")?, axis));
        }
        VariablePath::of(expr).map(Capture::Value).or_else(|| receiver(expr, "len").map(Capture::Len))
    }

    pub fn path(&self) -> &VariablePath {
        let (Capture::Value(path) | Capture::Len(path) | Capture::Extent(path, _)) = self;
        path
    }

    /// Whether it is a name and nothing more.
    pub fn is_bare(&self) -> bool {
        matches!(self, Capture::Value(path) if path.is_bare())
    }

    pub fn is(&self, variable: &VariablePath) -> bool {
        matches!(self, Capture::Value(path) if path == variable)
    }

    pub fn value(&self) -> Expr {
        let expr = &self.path().expr;
        match self {
            Capture::Value(_) => parse_quote_spanned!(expr.span()=> *::accrt::__private::Captured(&#expr).number()),
            Capture::Len(_) => parse_quote_spanned!(expr.span()=> ::accrt::__private::len(&#expr)),
            Capture::Extent(_, axis) => parse_quote_spanned!(expr.span()=> ::accrt::__private::shape(&#expr)[#axis]),
        }
    }

    fn name(&self) -> String {
        match self {
            Capture::Value(path) => path.to_string(),
            Capture::Len(path) => format!("{path}.len"),
            Capture::Extent(path, axis) => format!("{path}.shape{axis}"),
        }
    }
}

const ONLY_NUMBERS: &str = "variables made inside a parallel loop can hold only numbers and `bool`s";

impl Lowerer<'_> {
    fn local(&self, path: &VariablePath) -> Option<VariableId> {
        let name = path.root_name()?;
        self.locals.iter().copied().rfind(|local| self.out.kernel[*local].name == name)
    }

    /// A variable of the loop itself, or one that it reduces into.
    fn own_variable(&self, capture: &Capture) -> Option<VariableId> {
        if let Some(local) = self.local(capture.path()) {
            return capture.is_bare().then_some(local);
        }
        let at = self.out.reductions.iter().position(|variable| capture.is(variable))?;
        Some(self.out.kernel.reductions[at].variable)
    }

    pub(super) fn read(&mut self, capture: Capture, extent: Extent) -> ExprKind {
        if let Some(variable) = self.own_variable(&capture) {
            return ExprKind::Read(Place::Variable(variable));
        }
        if self.local(capture.path()).is_some() {
            return self.refuse(extent, "this is not supported in a parallel loop", ONLY_NUMBERS);
        }
        let path = capture.path();
        // A macro may have bound a name unseen, but hardly one that looks like a constant's.
        let looks_constant = path.root_name().is_none_or(|name| name.starts_with(char::is_uppercase));
        if capture.is_bare() && looks_constant && !self.outside.is_bound(path) {
            let name = compact(&path.expr);
            let slot = self.shared_slot(format!("const {name}"), SlotSource::Constant(path.expr.clone()));
            return ExprKind::Constant(name, slot);
        }
        let at = self.out.scalars.iter().position(|scalar| *scalar == capture).unwrap_or_else(|| {
            let ty = self.slot(SlotSource::Value(capture.value()));
            let variable = self.variable(capture.name(), Some(ty));
            self.out.kernel.scalars.push(variable);
            self.out.scalars.push(capture);
            self.out.scalars.len() - 1
        });
        ExprKind::Read(Place::Variable(self.out.kernel.scalars[at]))
    }

    /// The left side of an assignment. `None` if it is refused.
    pub(super) fn target(&mut self, expr: &mut Expr) -> Option<Place> {
        let extent = Extent::of(&*expr);
        if let Some(path) = VariablePath::of(expr) {
            if let Some(variable) = self.own_variable(&Capture::Value(path.clone())) {
                self.out.kernel.variables[variable.0].assigned = true;
                return Some(Place::Variable(variable));
            }
            let mend =
                format!("add `reduction(+: {path})`, or its like, to the directive, or declare it inside the loop");
            self.refuse(extent, format!("every iteration of this loop updates `{path}`"), mend);
            return None;
        }
        match expr {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => self.target(expr),
            Expr::Index(element) => self.element(element, true),
            _ => {
                self.refuse(
                    extent,
                    "a parallel loop cannot assign to this",
                    "assign to one variable or element at a time",
                );
                None
            }
        }
    }

    pub(super) fn element(&mut self, element: &mut syn::ExprIndex, written: bool) -> Option<Place> {
        let path = VariablePath::of(&element.expr);
        let Some(path) = path.filter(|path| self.local(path).is_none()) else {
            let mend =
                "index a variable or field from outside the loop, once: `a[j * n + i]`, or `a[[j, i]]` for an `Array`";
            self.refuse(Extent::of(&element.expr), "a parallel loop cannot index this", mend);
            return None;
        };
        let subscripts: Vec<_> = match &mut *element.index {
            Expr::Array(several) => several.elems.iter_mut().map(|subscript| self.value(subscript)).collect(),
            one => vec![self.value(one)],
        };
        let at = self.out.arrays.iter().position(|array| *array == path).unwrap_or_else(|| {
            let (name, element) = (path.to_string(), self.slot(SlotSource::Elements(path.expr.clone())));
            self.out.kernel.arrays.push(ArrayParameter { name, element, rank: subscripts.len(), written });
            self.out.arrays.push(path);
            self.out.arrays.len() - 1
        });
        self.out.kernel.arrays[at].written |= written;
        Some(Place::Element(ArrayId(at), subscripts))
    }
}
