//! What a kernel prints. Each print appends a record to an array, its *log*, which the host turns into text.
//!
//! The log's first word counts the words that have been claimed after it. A record is the position of its print, and
//! then a word for each number, or two for one of 128 bits.

use crate::ir::ArrayId;
use crate::message::Message;
use crate::{Bits, Type};
use serde::{Deserialize, Serialize};

/// The most numbers in one print.
pub const MAX_NUMBERS: usize = 128;
/// No record starts this near the end of a log, so any that starts is whole.
pub const SPARE_WORDS: usize = 2 + 2 * MAX_NUMBERS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Output,
    Error,
}

#[derive(Clone, Debug)]
pub struct Print {
    pub stream: Stream,
    pub message: Message,
    pub types: Vec<Type>,
}

#[derive(Clone, Debug)]
pub struct Prints {
    pub log: ArrayId,
    pub list: Vec<Print>,
}

impl Prints {
    /// The texts of the records that start in the first `starts` of these words.
    pub fn read<'a>(&'a self, words: &'a [u64], starts: usize) -> impl Iterator<Item = (Stream, String)> + 'a {
        let mut at = 0;
        std::iter::from_fn(move || {
            let Print { stream, message, types } = &self.list[*words[..starts].get(at)? as usize];
            at += 1;
            let number = |ty: &Type| {
                let own = &words[at..at + ty.bytes().div_ceil(8)];
                at += own.len();
                own.iter().rfold(0, |bits, word| bits << 64 | Bits::from(*word))
            };
            let numbers = Vec::from_iter(types.iter().map(number));
            Some((*stream, message.format(|at, style| style.format(types[at], numbers[at]))))
        })
    }
}
