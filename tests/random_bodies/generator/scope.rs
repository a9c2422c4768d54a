//! What code may name at one point of a program, so that rustc accepts whatever is written there.

use crate::types::{Shape, Type};

#[derive(Clone)]
pub struct Variable {
    /// As a template of the grammar.
    pub place: String,
    pub ty: Type,
    pub access: Access,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Own,
    /// It is behind a `&mut`, which a `move` closure would take away.
    Lent,
}

#[derive(Clone)]
pub enum Target {
    Loop(String),
    Block(String, Type),
    Routine(Type),
}

#[derive(Clone, Default)]
pub struct Scope {
    /// They come from outside the loop, and are never shadowed.
    pub inputs: Vec<Variable>,
    pub variables: Vec<Variable>,
    /// Innermost last.
    pub targets: Vec<Target>,
    /// The code may update `seen`.
    pub observes: bool,
}

impl Scope {
    pub fn declare(&mut self, variable: Variable) {
        self.variables.retain(|shadowed| shadowed.place != variable.place);
        self.variables.push(variable);
    }

    /// For code that runs while any variable may be borrowed, or that is in a `move` closure.
    pub fn seal(&mut self) {
        self.variables.retain(|variable| variable.access != Access::Lent);
        self.variables.iter_mut().for_each(|variable| variable.access = Access::Read);
        self.targets.clear();
        self.observes = false;
    }
}

/// The variables, and all their fields and elements.
pub fn places(variables: &[Variable]) -> Vec<Variable> {
    let with_parts = |whole: &Variable| {
        let (steps, parts) = match &whole.ty {
            Type::Of(Shape::Tuple, parts) => (vec![".0".to_string(), ".1".to_string()], parts.clone()),
            Type::Of(Shape::Pair, parts) => (vec![".first".to_string(), ".second".to_string()], parts.clone()),
            Type::Of(Shape::Array(len), parts) => {
                (vec![format!("[{}]", len - 1), format!("[$<$u$] % {len}]")], vec![parts[0].clone(); 2])
            }
            _ => (Vec::new(), Vec::new()),
        };
        let part = |(step, ty): (String, _)| Variable { place: whole.place.clone() + &step, ty, ..*whole };
        [vec![whole.clone()], places(&Vec::from_iter(steps.into_iter().zip(parts).map(part)))].concat()
    };
    variables.iter().flat_map(with_parts).collect()
}
