//! Decides what algebra cannot, by running on the host just the part of a loop that computes addresses.
//!
//! `unknown` finds the values that cannot be had, `slice` keeps the code that the addresses need, `compile` turns
//! that into `program` steps, and `machine` runs them, taking a branch on an unknown value both ways. A verdict
//! depends only on what the run was told, so it is told as little as will do.

mod compile;
mod machine;
mod privates;
mod program;
mod shadow;
mod slice;
mod unknown;
mod watch;

pub(crate) use shadow::{Collision, Use};
pub(crate) use unknown::{Knowledge, Unknown, Unknowns};
pub(crate) use watch::Watch;

use crate::conflict::Conflict;
use crate::footprint::{Doubt, Footprints, LaunchValues, length_scalars};
use crate::ir::{ArrayId, Kernel};
use slice::Slice;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

/// The bytes of each row of an array. Only a list of arrays has other than one.
pub type Contents<'a> = Vec<Cow<'a, [u8]>>;

/// It holds for any launch that it [`answers`](Self::answers), with the same loops, `scalars` and `arrays`.
#[derive(Debug, Default)]
pub struct Verdict {
    pub conflict: Option<Box<Conflict>>,
    /// By position among the kernel's.
    pub scalars: BTreeSet<usize>,
    pub arrays: BTreeSet<ArrayId>,
    doubts: Vec<Doubt>,
}

impl Verdict {
    pub fn answers(&self, footprints: &Footprints) -> bool {
        self.doubts == footprints.doubts
    }
}

#[derive(Clone, Copy)]
enum Question<'a> {
    Collisions(&'a [Doubt]),
    /// Whether an iteration can read what an earlier one would have left in a private variable.
    Privates,
}

/// Settles the doubts of a launch that is [`unproved`](Footprints::unproved). `fetch` is called at most once for an
/// array, and never for one that the loop writes.
pub fn decide<'a>(
    kernel: &Kernel,
    footprints: &Footprints,
    values: &LaunchValues,
    mut fetch: impl FnMut(ArrayId) -> Contents<'a>,
) -> Verdict {
    let collisions = (!footprints.doubts.is_empty()).then_some(Question::Collisions(&footprints.doubts));
    let privates = (!kernel.privates.is_empty()).then_some(Question::Privates);
    let (scalars, doubts) = (length_scalars(kernel).collect(), footprints.doubts.clone());
    let (mut verdict, mut contents) = (Verdict { scalars, doubts, ..Verdict::default() }, BTreeMap::new());
    for question in privates.into_iter().chain(collisions) {
        // Only a question about what happens within an iteration can be answered for all of them at once.
        let compares_iterations = question.doubts().iter().any(|doubt| doubt.vector_loop.is_none());
        for knowledge in Knowledge::ALL.into_iter().skip(compares_iterations.into()) {
            let unknowns = Unknowns::of(kernel, knowledge);
            let program = compile::compile(kernel, &unknowns, &Slice::of(kernel, &unknowns, question), question);
            for &array in &program.arrays {
                contents.entry(array).or_insert_with(|| fetch(array));
            }
            verdict.scalars.extend(program.scalars.iter().map(|(position, _)| *position));
            verdict.arrays.extend(&program.arrays);
            verdict.conflict = machine::run(kernel, &program, question.doubts(), values, &contents).err();
            if verdict.conflict.is_none() || program.is_exact {
                break;
            }
        }
        if verdict.conflict.is_some() {
            break;
        }
    }
    verdict
}

impl<'a> Question<'a> {
    fn doubts(self) -> &'a [Doubt] {
        if let Question::Collisions(doubts) = self { doubts } else { &[] }
    }
}
