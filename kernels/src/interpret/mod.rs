//! Runs a launch on the host from its IR, in the plain order, for questions that need to see every access.
//!
//! It is far slower than the user's own Rust, and changes only its own copy of the data.

mod machine;
mod noise;
mod races;

pub use noise::Noise;

use crate::Bits;
use crate::conflict::Conflict;
use crate::footprint::LaunchValues;
use crate::ir::{Kernel, Location};
use machine::{Exit, Machine};
use noise::Disturbance;
use races::Races;
use std::borrow::Cow;
use std::ops::Range;

/// The part of an array, or of one in a list, that a launch touches.
#[derive(Clone)]
pub struct Row<'a> {
    /// Where the bytes start in the array.
    pub offset: usize,
    pub bytes: Cow<'a, [u8]>,
}

#[derive(Clone)]
pub struct Interpreter<'a> {
    pub kernel: &'a Kernel,
    pub values: LaunchValues<'a>,
    /// What each of [`Kernel::partials`] starts from.
    pub seeds: Vec<Bits>,
    pub iterations: Range<u64>,
    /// The rows of each array. Only shared ones need any.
    pub memory: Vec<Vec<Row<'a>>>,
}

impl<'a> Interpreter<'a> {
    /// The place and message of the first explicit panic, unless another fault comes before it.
    pub fn first_panic(self) -> Option<(Location, String)> {
        let (mut iterations, mut machine) = (self.iterations.clone(), Machine::new(self, Races::default()));
        match iterations.try_for_each(|iteration| machine.iterate(iteration)) {
            Err(Exit::Panic(location, message)) => Some((location, message)),
            _ => None,
        }
    }

    /// Among the uses of the arrays that the user has vouched for.
    pub fn first_race(self) -> Option<Box<Conflict>> {
        let (mut iterations, races) = (self.iterations.clone(), Races::new(&self));
        let mut machine = Machine::new(self, races);
        match iterations.try_for_each(|iteration| machine.iterate(iteration)) {
            Err(Exit::Race(conflict)) => Some(conflict),
            _ => machine.races.settle(None).err(),
        }
    }

    /// Stops at a fault, with what there is by then.
    pub fn run(self, noise: Noise) -> Outcome<'a> {
        let (mut iterations, disturbance) = (self.iterations.clone(), Disturbance::new(self.kernel, noise));
        let mut machine = Machine::new(self, Races::default());
        machine.disturbance = disturbance;
        let _ = iterations.try_for_each(|iteration| machine.iterate(iteration));
        Outcome { memory: machine.memory, variables: machine.variables }
    }
}

pub struct Outcome<'a> {
    pub memory: Vec<Vec<Row<'a>>>,
    /// A reduction into an element has left its result here, and not in the array.
    pub variables: Vec<Bits>,
}
