//! Turns a print into atomic appends to the kernel's [log](crate::printing), which no analysis need know about.

use super::value::{Address, Atom, Value};
use super::{Elaborator, Flow};
use crate::inputs::{ArrayInput, ScalarInput};
use crate::ir::{ArrayId, AtomicAction, Storage};
use crate::layout::Layout;
use crate::message::{Message, Piece, Style};
use crate::operations::Operation;
use crate::printing::{MAX_NUMBERS, Print, Prints, SPARE_WORDS, Stream};
use crate::{Bits, Type};

#[derive(Default)]
struct Spelling {
    pieces: Vec<Piece>,
    numbers: Vec<Atom>,
}

impl Spelling {
    fn text(&mut self, text: impl Into<String>) {
        self.pieces.push(Piece::Text(text.into()));
    }
}

impl Elaborator {
    pub(super) fn print(&mut self, stream: Stream, message: &Message, values: &[Value]) -> Flow<Value> {
        let mut spelling = Spelling::default();
        for piece in &message.0 {
            match piece {
                Piece::Text(text) => spelling.text(text),
                Piece::Value(at, style) => self.spell(&values[*at], *style, 0, &mut spelling)?,
            }
        }
        let types = spelling.numbers.iter().map(|number| self.type_of(*number)).collect();
        let Prints { log, list } = self.prints();
        let (log, mut words) = (*log, vec![Atom::size(list.len())]);
        list.push(Print { stream, message: Message(spelling.pieces), types });
        spelling.numbers.into_iter().for_each(|number| words.extend(self.words(number)));
        self.append(log, &words).map(|()| Value::unit())
    }

    /// As `Debug` does. A user's type is refused, since its own formatting may be anything.
    fn spell(&mut self, value: &Value, style: Style, depth: usize, spelling: &mut Spelling) -> Flow<()> {
        let ([open, close], parts) = match self.deref(value)? {
            Value::Record(nominal, fields) if nominal.name.is_empty() => {
                (["(", ")"], Vec::from_iter(fields.into_iter().map(|(_, field)| field)))
            }
            Value::Sequence(sequence)
                if let Some(len) = sequence.len.known().filter(|_| sequence.extents.is_empty()) =>
            {
                let positions = (0..len.min(MAX_NUMBERS as Bits + 1) as usize).map(Atom::size);
                (["[", "]"], positions.map(|at| self.element_at(&sequence, at)).collect::<Flow<_>>()?)
            }
            _ if spelling.numbers.len() == MAX_NUMBERS => {
                return self.refuse(format!("this prints more than {MAX_NUMBERS} numbers"), "print them in a loop");
            }
            number if matches!(self.layout_of(&number), Some(Layout::Scalar(_))) => {
                spelling.pieces.push(Piece::Value(spelling.numbers.len(), style));
                spelling.numbers.push(self.atom(&number)?);
                return Ok(());
            }
            _ => {
                let problem = "a kernel can print only numbers, and tuples and fixed arrays of them";
                return self.refuse(problem, "print its fields or elements");
            }
        };
        let new_line = |depth: usize| format!("\n{}", "    ".repeat(depth));
        spelling.text(open);
        for (at, part) in parts.iter().enumerate() {
            spelling.text(if style.is_alternate { new_line(depth + 1) } else { " ".repeat(at.min(1)) });
            self.spell(part, style, depth + 1, spelling)?;
            if style.is_alternate || at + 1 < parts.len() || (open, parts.len()) == ("(", 1) {
                spelling.text(",");
            }
        }
        if style.is_alternate && !parts.is_empty() {
            spelling.text(new_line(depth));
        }
        spelling.text(close);
        Ok(())
    }

    fn prints(&mut self) -> &mut Prints {
        if self.kernel.prints.is_none() {
            let len = self.variable(Type::Usize);
            self.kernel.scalars.push(len);
            self.inputs.scalars.push((0, ScalarInput::LogLen));
            let log = self.array("log", Storage::Device { len }, &Layout::Scalar(Type::Usize));
            self.inputs.arrays.push((0, ArrayInput::Log));
            self.kernel.prints = Some(Prints { log, list: Vec::new() });
        }
        self.kernel.prints.as_mut().expect("they have been made")
    }

    fn words(&mut self, number: Atom) -> Vec<Atom> {
        let ty = self.type_of(number);
        let bits = if ty.is_float() { self.operate("to_bits", &[number]) } else { number };
        let high = (ty.bytes() > 8).then(|| self.operate("wrapping_shr", &[bits, Atom::Constant(Type::U32, 64)]));
        [bits].into_iter().chain(high).map(|word| self.cast(word, Type::Usize)).collect()
    }

    fn append(&mut self, log: ArrayId, words: &[Atom]) -> Flow<()> {
        let Storage::Device { len } = self.kernel[log].storage else { unreachable!("a log is on the device") };
        let access = |elaborator: &mut Self, index, action| {
            let index = elaborator.below(index, Atom::Fixed(len), false, "a print is outside its log");
            elaborator.atomically(&Address::of(log, None, index), Type::Usize, action)
        };
        let (operation, value) = (Operation::named("add"), self.read(Atom::size(words.len())));
        let start = access(self, Atom::size(0), AtomicAction::Update { operation, value, reversed: false })?;
        let end = self.operate("saturating_add", &[start, Atom::size(SPARE_WORDS)]);
        let fits = self.operate("lt", &[end, Atom::Fixed(len)]);
        self.when(fits, |elaborator| {
            words.iter().zip(1..).try_for_each(|(word, offset)| {
                let (index, word) =
                    (elaborator.operate("wrapping_add", &[start, Atom::size(offset)]), elaborator.read(*word));
                access(elaborator, index, AtomicAction::Write(word)).map(drop)
            })
        })
    }
}
