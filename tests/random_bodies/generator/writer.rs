//! Fills in the grammar's templates at random.

use crate::grammar::{COMPOUND_STATEMENTS, CONSTRUCTORS, DECLARATIONS, EXPRESSIONS, INNER_LOOPS, SIMPLE_STATEMENTS};
use crate::scope::{Access, Scope, Target, Variable, places};
use crate::types::{Letters, NUMBERS, Shape, Type};
use fastrand::Rng;
use std::str::Chars;

/// Few enough that they often shadow each other.
const NAMES: [&str; 10] = ["a", "b", "c", "d", "e", "g", "h", "j", "k", "m"];
const DEPTH: usize = 3;

struct Writer {
    rng: Rng,
    routines: Vec<String>,
    labels: usize,
    /// How many more templates that may panic can be used.
    risks: usize,
}

/// One use of a template.
struct Filling {
    letters: Letters,
    depth: usize,
    /// Innermost last.
    scopes: Vec<Scope>,
    /// These have been written, but are not yet in scope.
    variables: Vec<Variable>,
    target: Option<Target>,
}

impl Filling {
    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("templates close only the scopes that they open")
    }

    fn bring_into_scope(&mut self) {
        std::mem::take(&mut self.variables).into_iter().for_each(|variable| self.scope().declare(variable));
    }
}

/// The fields of `Row` and `Output` in `support.rs`, and the loop's scalars.
fn outermost() -> Scope {
    let variable = |place: &str, ty, access| Variable { place: place.to_string(), ty, access };
    let two_of = |name| Type::Of(Shape::Array(2), vec![Type::Primitive(name)]);
    let maybe = Type::Of(Shape::Option, vec![Type::Primitive("u16")]);
    let either = Type::Of(Shape::Either, vec![maybe, two_of("f32")]);
    let record = Type::Of(Shape::Pair, vec![Type::Primitive("i8"), either]);

    let scalars = [("rows[i].flag", "bool"), ("i", "usize"), ("scale", "f32")];
    let mut inputs = Vec::from(scalars.map(|(place, name)| variable(place, Type::Primitive(name), Access::Read)));
    inputs.extend(NUMBERS.map(|name| variable(&format!("rows[i].{name}s"), two_of(name), Access::Read)));
    inputs.push(variable("rows[i].record", record.clone(), Access::Read));
    Scope {
        inputs,
        variables: vec![variable("out[i].record", record, Access::Lent)],
        targets: Vec::new(),
        observes: true,
    }
}

/// The body of a loop, and the routines that it calls.
pub fn write(seed: u64) -> (String, String) {
    let mut writer = Writer { rng: Rng::with_seed(seed), routines: Vec::new(), labels: 0, risks: 0 };
    let mut scope = outermost();
    let mut lines = vec!["let mut seen = 0u64;".to_string()];
    for at in 0..12 {
        let templates = match at {
            0..3 => DECLARATIONS,
            6 if seed.is_multiple_of(2) => INNER_LOOPS,
            _ => [DECLARATIONS, SIMPLE_STATEMENTS, COMPOUND_STATEMENTS][at % 3],
        };
        writer.risks = usize::from(writer.rng.u8(..3) == 0);
        lines.push(writer.statement(templates, &mut scope, DEPTH));
    }
    let digests = scope.variables.iter().map(|variable| variable.ty.digest(&variable.place));
    let outputs = ["seen".to_string()].into_iter().chain(digests);
    lines.extend(outputs.enumerate().map(|(at, digest)| format!("out[i].digests[{at}] = {digest};")));
    (lines.join("\n") + "\n", writer.routines.concat())
}

impl Writer {
    fn pick<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        self.rng.choice(options).cloned()
    }

    fn statement(&mut self, templates: &[&str], scope: &mut Scope, depth: usize) -> String {
        loop {
            let template = templates[self.rng.usize(..templates.len())];
            if let Some(code) = self.fill(template, Letters::default(), scope, depth) {
                return code;
            }
        }
    }

    fn statements(&mut self, scope: &mut Scope, depth: usize) -> String {
        let count = self.rng.usize(..3);
        let statement = |_| {
            let compound = if depth == 0 { &[] } else { COMPOUND_STATEMENTS };
            let templates = [DECLARATIONS, SIMPLE_STATEMENTS, compound].concat();
            self.statement(&templates, scope, depth.saturating_sub(1)) + "\n"
        };
        (0..count).map(statement).collect()
    }

    fn expression(&mut self, ty: &Type, scope: &Scope, depth: usize) -> String {
        let is_leaf = depth == 0 || self.rng.u8(..5) == 0;
        if is_leaf && let Some(leaf) = self.leaf(ty, scope) {
            return leaf;
        }
        let rules = CONSTRUCTORS.iter().chain(if is_leaf { &[] } else { EXPRESSIONS });
        let fitting =
            rules.filter_map(|(letter, template)| Some((*letter, *template, Letters::default().with(*letter, ty)?)));
        let fitting = Vec::from_iter(fitting);
        loop {
            let (letter, template, letters) = self.pick(&fitting).expect("every type has a rule");
            // The rules for any type are many, and would crowd out arithmetic.
            if "TA".contains(letter) && self.rng.u8(..3) > 0 {
                continue;
            }
            if let Some(code) = self.fill(template, letters, &mut scope.clone(), depth.saturating_sub(1)) {
                return format!("({code})");
            }
        }
    }

    /// `None` leaves it to a constructor.
    fn leaf(&mut self, ty: &Type, scope: &Scope) -> Option<String> {
        for variables in [&scope.variables, &scope.inputs] {
            let mut fitting = places(variables);
            // A subscript is a `usize`, so one inside another could go on for ever.
            fitting.retain(|place| place.ty == *ty && !(*ty == Type::Primitive("usize") && place.place.contains('$')));
            if let Some(found) = self.pick(&fitting).filter(|_| self.rng.u8(..5) > 0) {
                return self.fill(&found.place, Letters::default(), &mut scope.clone(), 0);
            }
        }
        let literal = match ty {
            Type::Of(..) => return None,
            _ if ty.is_one_of("b") => "`true false`",
            _ if ty.is_one_of("f") => "(`0.0 -0.0 1.0 -2.5 0.1 1e30 1e-40 16777217.0`#T)",
            _ if self.rng.u8(..5) == 0 => "#T::`MIN MAX`",
            _ if ty.is_one_of("i") => "(`0 1 -1 2 -7 127 -128`#T)",
            _ => "`0 1 2 3 8 255`#T",
        };
        self.fill(literal, Letters::default().with('T', ty)?, &mut scope.clone(), 0)
    }

    /// `None` if the template needs what is not there, and then `scope` is left as it was.
    fn fill(&mut self, template: &str, letters: Letters, scope: &mut Scope, depth: usize) -> Option<String> {
        let mut text = template.strip_prefix('!').unwrap_or(template).chars();
        self.risks = self.risks.checked_sub(template.starts_with('!').into())?;
        let mut filling = Filling { letters, depth, scopes: vec![scope.clone()], variables: Vec::new(), target: None };
        let mut code = String::new();
        while let Some(next) = text.next() {
            code += &match next {
                '`' => {
                    let words: String = text.by_ref().take_while(|next| *next != '`').collect();
                    self.rng.choice(Vec::from_iter(words.split(' ')))?.to_string()
                }
                '#' => match text.next()? {
                    '[' => "#[".to_string(),
                    'L' => self.length(&mut filling).to_string(),
                    letter => self.settle(letter, &mut filling).to_string(),
                },
                '@' => self.variable(text.next()?, &mut filling),
                '$' => self.command(&mut text, &mut filling)?,
                other => other.to_string(),
            };
        }
        *scope = filling.scopes.swap_remove(0);
        Some(code)
    }

    fn command(&mut self, text: &mut Chars, filling: &mut Filling) -> Option<String> {
        let depth = filling.depth;
        match text.next()? {
            '!' => filling.bring_into_scope(),
            ']' => drop(filling.scopes.pop()),
            opening @ ('[' | '(' | '<') => {
                let mut inner = filling.scope().clone();
                match opening {
                    '[' => inner.targets.extend(filling.target.take()),
                    '(' => inner.targets.clear(),
                    _ => inner.seal(),
                }
                filling.scopes.push(inner);
                filling.bring_into_scope();
            }
            kind @ ('\'' | '"') => {
                self.labels += 1;
                let label = format!("'l{}", self.labels);
                filling.target = Some(match kind {
                    '"' => Target::Block(label.clone(), self.settle(text.next()?, filling)),
                    _ => Target::Loop(label.clone()),
                });
                return Some(label);
            }
            ';' => return Some(self.statements(filling.scope(), depth)),
            '^' => return self.jump(filling.scope()),
            '=' => return self.mutable_place(text.next()?, filling),
            ',' => {
                let (len, element) = (self.length(filling), self.settle('A', filling));
                let depth = if len > 4 { 0 } else { depth };
                return Some(
                    Vec::from_iter((0..len).map(|_| self.expression(&element, filling.scope(), depth))).join(", "),
                );
            }
            '?' => {
                let ty = self.settle(text.next()?, filling);
                let (value, digest) = (self.expression(&ty, filling.scope(), depth), ty.digest("value"));
                return filling
                    .scope()
                    .observes
                    .then(|| format!("{{ let value = {value}; seen = mix(seen, {digest}); }}"));
            }
            '&' => return Some(self.call(text.next()?, filling)),
            letter => {
                let ty = self.settle(letter, filling);
                return Some(self.expression(&ty, filling.scope(), depth));
            }
        }
        Some(String::new())
    }

    fn settle(&mut self, letter: char, filling: &mut Filling) -> Type {
        let at_hand = Vec::from_iter(places(&filling.scope().variables).into_iter().map(|place| place.ty));
        filling.letters.settle(letter, &mut self.rng, &at_hand)
    }

    fn length(&mut self, filling: &mut Filling) -> usize {
        let Type::Of(Shape::Array(len), _) = self.settle('R', filling) else { unreachable!("`R` is an array") };
        len
    }

    fn variable(&mut self, letter: char, filling: &mut Filling) -> String {
        let mut names = Vec::from(NAMES);
        names.retain(|name| filling.variables.iter().all(|beside| beside.place != *name));
        let (name, is_mutable) = (names[self.rng.usize(..names.len())], self.rng.u8(..4) > 0);
        let ty = filling.letters.settle(letter, &mut self.rng, &[]);
        let access = if is_mutable { Access::Own } else { Access::Read };
        filling.variables.push(Variable { place: name.to_string(), ty, access });
        format!("{}{name}", if is_mutable { "mut " } else { "" })
    }

    fn mutable_place(&mut self, letter: char, filling: &mut Filling) -> Option<String> {
        let mutable = places(&filling.scope().variables).into_iter().filter(|place| place.access != Access::Read);
        let fitting = mutable.filter_map(|place| Some((place.place, filling.letters.with(letter, &place.ty)?)));
        let place;
        (place, filling.letters) = self.pick(&Vec::from_iter(fitting))?;
        self.fill(&place, Letters::default(), filling.scope(), 0)
    }

    fn jump(&mut self, scope: &Scope) -> Option<String> {
        let at = self.rng.choice(0..scope.targets.len())?;
        Some(match &scope.targets[at] {
            Target::Loop(label) => format!("{} {label}", self.pick(&["break", "continue"])?),
            Target::Block(label, ty) => format!("break {label} {}", self.expression(ty, scope, 0)),
            Target::Routine(ty) => format!("return {}", self.expression(ty, scope, 0)),
        })
    }

    /// The routine takes a value, a shared reference and, if there is a place for it, a mutable one.
    fn call(&mut self, letter: char, filling: &mut Filling) -> String {
        let [output, owned, shared] = [letter, 'A', 'N'].map(|letter| self.settle(letter, filling));
        let [first, second] = [&owned, &shared].map(|ty| self.expression(ty, filling.scope(), 0));
        let mut parameters = format!("table: &[i32], mut owned: {owned}, shared: &{shared}");
        let mut arguments = format!("table, {first}, &{{ {second} }}");
        let mut inner = Scope { targets: vec![Target::Routine(output.clone())], ..Scope::default() };
        inner.declare(Variable { place: "owned".to_string(), ty: owned, access: Access::Own });
        inner.declare(Variable { place: "(*shared)".to_string(), ty: shared, access: Access::Read });
        if let Some(place) = self.mutable_place('B', filling) {
            let ty = self.settle('B', filling);
            parameters += &format!(", lent: &mut {ty}");
            arguments += &format!(", &mut {place}");
            inner.declare(Variable { place: "(*lent)".to_string(), ty, access: Access::Lent });
        }
        let statements = self.statements(&mut inner, filling.depth) + &self.statements(&mut inner, filling.depth);
        let value = self.expression(&output, &inner, filling.depth);
        let name = format!("routine_{}", self.routines.len());
        self.routines
            .push(format!("#[accrt::routine]\nfn {name}({parameters}) -> {output} {{\n{statements}{value}\n}}\n"));
        format!("{name}({arguments})")
    }
}
