//! Takes the copy out of each `next = f(phi); phi = next`, which halves both the work and the depth that it needs.
//!
//! Both windows start as `phi`, so they have the same border, and then take turns at being it.

use super::{Lent, Saved};
use crate::queue::Launch;
use accrt_kernels::footprint::{Brick, Copying};
use accrt_kernels::wavefront::{Slot, Step};

#[derive(Clone, Copy)]
pub(super) struct Scratch {
    /// The slots that are copied from and to.
    pub from: usize,
    pub to: usize,
    pub brick: Brick,
    pub element_bytes: usize,
    /// How many launches it holds for. The last is a copy.
    pub launches: usize,
    /// The slot whose window has the last values.
    pub result: usize,
    /// Something may read the scratch array before it is filled again.
    pub is_seen: bool,
}

#[derive(PartialEq)]
enum Role {
    Fills,
    Copies,
    Bystander,
    Other,
}

impl Scratch {
    /// The one that holds for at least half of the first `count` launches, if any does.
    pub fn find(launches: &[Saved], count: usize, arrays: &[Lent]) -> Option<Scratch> {
        let mut scratch = launches[..count].iter().find_map(Scratch::of_copy)?;
        let (mut is_filled, mut is_odd) = (false, false);
        for (at, saved) in launches[..count].iter().enumerate() {
            match scratch.role(saved) {
                Role::Bystander => {}
                Role::Fills if !is_filled => is_filled = true,
                Role::Copies if is_filled => (is_filled, is_odd, scratch.launches) = (false, !is_odd, at + 1),
                _ => break,
            }
        }
        let next_use = launches[scratch.launches..].iter().find(|saved| saved.slots.contains(&scratch.from));
        scratch.is_seen = next_use.is_none_or(|saved| scratch.role(saved) != Role::Fills);
        scratch.result = if is_odd { scratch.from } else { scratch.to };
        (2 * scratch.launches >= count && arrays[scratch.from].bytes == arrays[scratch.to].bytes).then_some(scratch)
    }

    fn of_copy(Saved { launch, slots }: &Saved) -> Option<Scratch> {
        let (Copying { from, to, brick }, ir) = (launch.footprints.copying?, &launch.instance.kernel.ir);
        let (element_bytes, [from, to]) =
            (ir[to].element_bytes, [from, to].map(|array| slots[ir.shared_position(array)]));
        Some(Scratch { from, to, brick, element_bytes, launches: 0, result: to, is_seen: true })
    }

    fn role(&self, saved: &Saved) -> Role {
        let (ir, footprints) = (&saved.launch.instance.kernel.ir, &saved.launch.footprints.arrays);
        let uses =
            |slot| ir.shared_arrays().zip(&saved.slots).filter(move |(_, own)| **own == slot).map(|(array, _)| array);
        let fills = |array: accrt_kernels::ir::ArrayId| {
            let footprint = &footprints[array.0];
            footprint.is_confined
                && (footprint.filled, ir[array].element_bytes) == (Some(self.brick), self.element_bytes)
        };
        match Scratch::of_copy(saved) {
            Some(own)
                if (own.from, own.to, own.brick, own.element_bytes)
                    == (self.from, self.to, self.brick, self.element_bytes) =>
            {
                Role::Copies
            }
            _ if uses(self.to).any(|array| ir[array].written) => Role::Other,
            _ if uses(self.from).next().is_none() => Role::Bystander,
            _ if uses(self.from).all(fills) => Role::Fills,
            _ => Role::Other,
        }
    }

    /// The launches that are left, with the slots that they then use.
    pub fn rewrite<'a>(
        self,
        launches: &'a [Saved],
        slots: &mut [Slot],
    ) -> impl Iterator<Item = (&'a Launch, Step<'a>)> + use<'a> {
        slots[self.from].track = self.to;
        let mut is_odd = false;
        launches.iter().filter_map(move |saved| {
            let (is_copy, mut step) = (self.role(saved) == Role::Copies, saved.step());
            is_odd ^= is_copy;
            for slot in step.slots.iter_mut().filter(|slot| is_odd && [self.from, self.to].contains(slot)) {
                *slot = self.from + self.to - *slot;
            }
            (!is_copy).then_some((&*saved.launch, step))
        })
    }
}
