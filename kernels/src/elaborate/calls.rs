//! Inlines routines, closures and the prelude's methods.

use super::aggregates::zeros;
use super::effects::calls_users_code;
use super::environment::{Closure, Environment, Frame, TargetKind};
use super::places::is_place;
use super::value::{Atom, Sequence, Shared, Store, Value};
use super::{Elaborator, Flow};
use crate::inputs::{ArrayInput, Elements};
use crate::ir::ExprKind;
use crate::operations::{Operation, Receiver};
use crate::syntax::{self, Function, Inferred, Kind, Literal, Node, Passing, Routine, Slot};
use crate::{Bits, Type};
use std::collections::HashMap;
use std::sync::Arc;

/// Far above any kernel that NVRTC compiles in reasonable time.
const MOST_EXPRESSIONS: usize = 1 << 21;

/// Those that mean on a view what they do on a slice.
const VIEW_METHODS: [&str; 14] = [
    "len",
    "is_empty",
    "shape",
    "dim",
    "nrows",
    "ncols",
    "iter",
    "iter_mut",
    "into_iter",
    "item",
    "fill",
    "first",
    "last",
    "last_mut",
];

/// Routines that have been read, by the address of their syntax.
#[derive(Default)]
pub(super) struct Routines(HashMap<*const u8, Arc<Function>>);

/// One instance of a routine, ready to inline.
pub(super) struct Callee {
    function: Arc<Function>,
    frame: Frame,
}

impl From<Callee> for Value {
    fn from(Callee { function, frame }: Callee) -> Value {
        Value::Closure(Shared::new(Closure { function, environment: Environment::new(frame), of_loop: None }))
    }
}

impl Elaborator {
    pub(super) fn routine(&mut self, slot: Option<Slot>, environment: &Environment) -> Flow<Option<Callee>> {
        match slot.map(|slot| &environment.frame.slots[slot.0]) {
            Some(Inferred::Routine(describe)) => self.callee(*describe, environment).map(Some),
            Some(Inferred::Namesake(name)) => self.refuse(
                format!("this calls `{name}`, which only shares its name with a routine"),
                "put `#[accrt::routine]` on it, or give the routine's full path",
            ),
            _ => Ok(None),
        }
    }

    pub(super) fn callee(&mut self, describe: fn() -> Routine, environment: &Environment) -> Flow<Callee> {
        let Routine { syntax, file, slots } = describe();
        let function =
            self.routines.0.entry(syntax.as_ptr()).or_insert_with(|| Arc::new(syntax::from_bytes(syntax))).clone();

        let callers = std::iter::successors(Some(&environment.frame), |frame| frame.caller.as_ref());
        let callers: Vec<_> = callers.filter_map(|frame| frame.routine.as_ref()).collect();
        if let Some(at) = callers.iter().position(|caller| Arc::ptr_eq(caller, &function)) {
            let cycle: Vec<_> =
                callers[..=at].iter().rev().chain([&&function]).map(|routine| format!("`{}`", routine.name)).collect();
            return self
                .refuse(format!("a routine cannot be recursive: {}", cycle.join(" calls ")), "write it as a loop");
        }
        let frame = Frame { file, slots, routine: Some(function.clone()), caller: Some(environment.frame.clone()) };
        Ok(Callee { function, frame })
    }

    pub(super) fn inline(&mut self, callee: Callee, arguments: Vec<Value>) -> Flow<Value> {
        self.run(&callee.function, arguments, Environment::new(callee.frame))
    }

    fn run(&mut self, function: &Function, arguments: Vec<Value>, mut environment: Environment) -> Flow<Value> {
        if self.kernel.exprs.len() > MOST_EXPRESSIONS {
            let problem = format!("with its calls inlined, the loop has more than {MOST_EXPRESSIONS} operations");
            return self.refuse(problem, "call the large routines and closures from fewer places, as from a loop");
        }
        let at = self.at;
        let result = self.scope(|elaborator, exit| {
            for (parameter, argument) in function.parameters.iter().zip(arguments) {
                environment = elaborator.bind(parameter, argument, environment)?;
            }
            elaborator.evaluate(&function.body, &environment.with_target(TargetKind::Function, exit, None))
        });
        self.at = at;
        result
    }

    pub(super) fn call(&mut self, callee: &Value, mut arguments: Vec<Value>) -> Flow<Value> {
        let Value::Closure(closure) = self.deref(callee)? else { return self.unsupported("calling this") };
        match &closure.0.of_loop {
            Some(of_loop) => self.turn(&closure.0.function, &closure.0.environment, of_loop, arguments.remove(0)),
            None => self.run(&closure.0.function, arguments, closure.0.environment.clone()),
        }
    }

    pub(super) fn method(
        &mut self,
        name: &str,
        nodes: &[Node],
        slots: [Option<Slot>; 2],
        environment: &Environment,
    ) -> Flow<Value> {
        let ([routine, result], at) = (slots, self.at);
        let callee = self.routine(routine, environment)?;
        let receiver = match callee.as_ref().and_then(|callee| callee.function.receiver) {
            Some(Passing::Mutable) => self.borrow(&nodes[0], true, environment)?,
            Some(Passing::Shared) => self.borrow(&nodes[0], false, environment)?,
            Some(Passing::Value) => self
                .place(&nodes[0], environment)
                .and_then(|place| self.deref(&place))
                .and_then(|target| self.load(&target))?,
            None => self.standard_receiver(name, &nodes[0], environment)?,
        };
        let mut arguments = vec![receiver];
        for node in &nodes[1..] {
            arguments.push(self.operand(node, arguments.first().filter(|_| name != "powi"), environment)?);
        }
        arguments.extend(result.and_then(|slot| environment.layout(slot)).map(zeros));
        self.at = at;
        match callee {
            Some(callee) => self.inline(callee, arguments),
            None => self.standard_method(name, arguments, environment),
        }
    }

    /// Arrays, and whatever a method may change, go by reference. Other receivers are copied, as Rust copies them.
    fn standard_receiver(&mut self, name: &str, node: &Node, environment: &Environment) -> Flow<Value> {
        let is_mutable = |function: &Function| function.receiver == Some(Passing::Mutable);
        let may_change = self.prelude.values().filter_map(|methods| methods.get(name)).any(is_mutable);
        let place = self.place_for(node, may_change, environment)?;
        let target = self.deref(&place)?;
        let passing = self.prelude_method(&target, name).and_then(|function| function.receiver);
        // Rust takes the iterator by `&mut` for these, and the prelude uses it up.
        let resumes = ["any", "all", "find", "find_map", "position", "next", "nth"].contains(&name)
            && is_place(node)
            && environment.frame.file.is_some();
        match (&target, passing) {
            (_, Some(Passing::Mutable)) => self.reference_to(node, place, true),
            (Value::Sequence(_), _) if name == "into_iter" => self.load(&place),
            (Value::Sequence(_), _) | (_, Some(Passing::Shared)) => Ok(target.reference()),
            _ if self.is_iterator(&target) && (resumes || matches!(place, Value::Ref(_))) => Ok(target.reference()),
            _ => self.load(&target),
        }
    }

    fn is_view(&self, sequence: &Sequence) -> bool {
        let Store::Elements { array, .. } = sequence.store else { return false };
        let position = self.kernel.shared_arrays().position(|shared| shared == array);
        position.is_some_and(|at| match &self.inputs.arrays[at].1 {
            ArrayInput::Direct(elements) | ArrayInput::Rows { row: elements, .. } => {
                matches!(elements, Elements::Buffer(_, buffer) if buffer.strides.is_some())
            }
            _ => false,
        })
    }

    fn kind(&self, target: &Value) -> &'static str {
        match target {
            Value::Sequence(_) | Value::Ref(_) | Value::Closure(_) => "Slice",
            other => other.nominal().map_or("Number", |nominal| nominal.name),
        }
    }

    fn is_range(&self, target: &Value) -> bool {
        self.prelude_function(self.kind(target), "indexed").is_some()
    }

    fn is_iterator(&self, target: &Value) -> bool {
        self.is_range(target) || matches!(self.kind(target), "Indexed" | "Pushed")
    }

    fn number_type(&self, target: &Value) -> Option<Type> {
        match target {
            Value::Scalar(atom) => Some(self.type_of(*atom)),
            Value::Stored(_, layout) => layout.scalar(),
            Value::Choice(choice) => self.number_type(&choice.options[0]),
            _ => None,
        }
    }

    fn prelude_function(&self, kind: &str, name: &str) -> Option<&'static Function> {
        self.prelude.get(kind)?.get(name)
    }

    fn prelude_method(&self, target: &Value, name: &str) -> Option<&'static Function> {
        let own = match self.number_type(target) {
            Some(ty) => Receiver::all_of(ty).find_map(|receiver| self.prelude_function(receiver.name(), name)),
            None => self.prelude_function(self.kind(target), name),
        };
        own.or_else(|| self.prelude_function(if self.is_iterator(target) { "Iterator" } else { "Any" }, name))
    }

    pub(super) fn standard_method(
        &mut self,
        name: &str,
        mut arguments: Vec<Value>,
        environment: &Environment,
    ) -> Flow<Value> {
        let target = self.deref(&arguments[0])?;
        let kind = self.kind(&target);
        match (name, &target) {
            (_, Value::Sequence(sequence))
                if environment.frame.file.is_some() && self.is_view(sequence) && !VIEW_METHODS.contains(&name) =>
            {
                return self.refuse(format!("a kernel cannot call `{name}` on a view"), "index it, or use `iter`");
            }
            ("clone", _) => return self.load(&target),
            ("swap" | "reverse", Value::Sequence(sequence)) if matches!(sequence.store, Store::List(_)) => {
                return self.refuse("a kernel cannot reorder a list of arrays", "reorder subscripts into it instead");
            }
            ("len", Value::Sequence(sequence)) => return Ok(sequence.len.into()),
            ("shape", Value::Sequence(sequence)) => {
                return Ok(self.items(sequence.extents.iter().map(|extent| (*extent).into()).collect()).into());
            }
            _ => {}
        }
        if let Some(operation) = Operation::method(name, arguments.len()).filter(|_| kind == "Number") {
            let operands = arguments.iter().map(|argument| self.atom(argument)).collect::<Flow<Vec<_>>>()?;
            // With no prelude, the macro is checking the loop with made-up types.
            if self.prelude.is_empty()
                || Receiver::all_of(self.type_of(operands[0])).any(|own| own == operation.receiver())
            {
                return Ok(self.apply(operation, &operands).into());
            }
        }
        let is_own = |kind| self.prelude_function(kind, name).is_some();
        let as_indexed = match target.field("taken") {
            _ if name == "next" || name == "rest" => None,
            Some(taken) => (*taken != Atom::size(0).into()).then_some("rest"),
            None => (self.is_range(&target) && !is_own(kind) && is_own("Indexed")).then_some("indexed"),
        };
        let function = self
            .prelude_method(&target, name)
            .or_else(|| self.prelude_function("Indexed", name).filter(|_| as_indexed.is_some()));
        let Some(function) = function else { return self.unsupported(format!("`{name}` on this value")) };
        if self.is_iterator(&target)
            && matches!((&arguments[0], function.receiver), (Value::Ref(_), Some(Passing::Value)))
        {
            let problem = format!("`{name}` would leave this iterator half used");
            return self.refuse(problem, "call it on the iterator where that is made");
        }
        if let Some(conversion) = as_indexed.filter(|_| self.is_iterator(&target)) {
            let receiver = self.load(&target)?;
            arguments[0] = self.standard_method(conversion, vec![receiver], environment)?;
            return self.standard_method(name, arguments, environment);
        }
        let frame = Frame { file: None, slots: Vec::new(), routine: None, caller: Some(environment.frame.clone()) };
        self.run(function, arguments, Environment::new(frame))
    }

    /// The functions that the prelude calls. Their text arguments are literals.
    pub(super) fn intrinsic(&mut self, name: &str, nodes: &[Node], environment: &Environment) -> Flow<Value> {
        let values = nodes.iter().map(|node| self.evaluate(node, environment)).collect::<Flow<Vec<_>>>()?;
        let text = nodes.iter().find_map(|node| {
            if let Kind::Literal(Literal::Text(text)) = &*node.kind { Some(text.as_str()) } else { None }
        });
        let is_number = |value: &&Value| matches!(value, Value::Scalar(_));
        let numbers = values.iter().filter(is_number).map(|value| self.atom(value)).collect::<Flow<Vec<_>>>()?;
        let ty = numbers.last().map_or(Type::Bool, |last| self.type_of(*last));
        Ok(match (name, numbers.as_slice(), text) {
            ("element", [at], _) => {
                self.sequence(&values[0]).and_then(|sequence| self.element_at(&sequence, *at))?.reference()
            }
            ("item", [at], _) => {
                let element = self.sequence(&values[0]).and_then(|sequence| self.element_at(&sequence, *at))?;
                self.load(&element)?
            }
            ("part", [offset, len], _) => {
                let sequence = self.sequence(&values[0])?;
                let start = self.operate("wrapping_add", &[sequence.start, *offset]);
                Value::from(Sequence { start, len: *len, sized: false, extents: Vec::new(), ..sequence }).reference()
            }
            ("is_borrowed", ..) => Atom::truth(matches!(values[0], Value::Ref(_))).into(),
            ("has_effects", ..) => Atom::truth(self.has_effects(&values[0])?).into(),
            ("calls_users_code", ..) => Atom::truth(calls_users_code(&values[0])).into(),
            ("require_derived_ord", ..) => self.require_derived_ord(&values[0], &values[1]).map(|()| Value::unit())?,
            ("is_indexed", ..) => Atom::truth(self.kind(&values[0]) != "Pushed").into(),
            ("array_of", [len], _) => {
                let items =
                    (0..len.known().unwrap_or(0)).map(|at| self.call(&values[1], vec![Atom::size(at as usize).into()]));
                let items = items.collect::<Flow<_>>()?;
                self.items(items).into()
            }
            ("below" | "at_most", [value, limit], Some(wording)) => {
                self.below(*value, *limit, name == "at_most", interned(wording)).into()
            }
            ("fails", _, Some(operation)) => {
                // Those of num-traits' methods are references.
                let operands = values[1..].iter().map(|value| self.atom(value)).collect::<Flow<Vec<_>>>()?;
                let operands = self.read_all(&operands);
                self.temporary(ExprKind::Fails(Operation::named(operation), operands), Type::Bool).into()
            }
            ("cast_like", [value, _], _) => self.cast(*value, ty).into(),
            ("as_unsigned", [value], _) => self.cast(*value, ty.unsigned()).into(),
            ("as_signed", [value], _) => self.cast(*value, ty.signed()).into(),
            ("bits_of", ..) => Atom::Constant(Type::U32, Bits::from(ty.width())).into(),
            ("is_float", ..) => Atom::truth(ty.is_float()).into(),
            ("is_integer", ..) => Atom::truth(ty.is_integer()).into(),
            ("is_signed", ..) => Atom::truth(ty.is_signed_integer()).into(),
            ("checks_overflow", ..) => Atom::truth(self.kernel.overflow_checks).into(),
            ("refuse", _, Some(problem)) if let Value::Text(mend) = &values[1] => {
                return self.refuse(problem, interned(mend));
            }
            ("unsupported", _, Some(what)) => return self.unsupported(what),
            _ => return self.unsupported(format!("`{name}` on these values")),
        })
    }
}

/// The prelude has only a few wordings and names, so each is kept for good.
pub(super) fn interned(text: &str) -> &'static str {
    static TEXTS: std::sync::Mutex<Vec<&'static str>> = std::sync::Mutex::new(Vec::new());
    let mut texts = TEXTS.lock().expect("nothing panics under this lock");
    texts.iter().copied().find(|known| *known == text).unwrap_or_else(|| *texts.push_mut(text.to_string().leak()))
}
