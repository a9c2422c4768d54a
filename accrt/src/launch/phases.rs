//! Lets the CPU set an iteration aside at its inner loop, so that neighbours can take each turn together. That loop then
//! goes down columns a row at a time, and no addition waits for the last.
//!
//! The body is written once, with a test of the *phase* around each part. Inlining leaves only one part in each call.

use super::edges::{self, Zone};
use crate::value::Integer;
use accrt_kernels::Bits;
use accrt_kernels::jamming::Formation;
use std::mem::MaybeUninit;
use std::ops::Range;

/// The most iterations that go together.
pub(crate) const MAX_JAMMED: usize = 1024;
/// So many have a loop of their own, in which their variables stay in registers.
pub(crate) const FEW_JAMMED: usize = 4;
/// The macro has the same limit.
const MAX_KEPT: usize = 8;

/// Holds an array of one variable's type, with an element for each iteration. Fewer go together if the type is wide.
#[repr(C, align(64))]
struct Shelf([u64; MAX_JAMMED]);

#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// Up to the loop, and the rest too unless the iteration can be set aside.
    Start,
    Turn(Bits),
    End,
}

pub struct Phase {
    pub zone: Zone,
    part: Part,
    room: *mut Shelf,
    lane: usize,
    /// The bytes of the largest variable so far.
    widest: usize,
    may_pause: bool,
    is_paused: bool,
    /// That of the iterations which have been set aside: its first value and its length.
    range: Option<(Bits, u64)>,
}

/// Only these can be copied out of a call, since anything else may point to its locals.
#[inline(always)]
fn is_numbers<T>() -> bool {
    macro_rules! is_among {
        ($($ty:ty),*) => { $(typeid::of::<T>() == typeid::of::<$ty>())||* };
    }
    is_among!(f64, f32, usize, isize, u64, i64, u32, i32, u16, i16, u8, i8, bool)
        || is_among!([f64; 2], [f64; 3], [f64; 4], [f32; 2], [f32; 3], [f32; 4])
}

impl Phase {
    #[inline(always)]
    pub(super) fn whole() -> Phase {
        Phase::whole_in(Zone::Anywhere)
    }

    #[inline(always)]
    pub(super) fn whole_in(zone: Zone) -> Phase {
        Phase {
            zone,
            part: Part::Start,
            room: std::ptr::null_mut(),
            lane: 0,
            widest: 0,
            may_pause: false,
            is_paused: false,
            range: None,
        }
    }

    #[inline(always)]
    pub fn starts(&self) -> bool {
        matches!(self.part, Part::Start)
    }

    #[inline(always)]
    pub fn ends(&self) -> bool {
        !self.is_paused
    }

    #[inline(always)]
    fn place<T>(&self, number: usize) -> *mut T {
        self.room.wrapping_add(number).cast::<T>().wrapping_add(self.lane)
    }

    /// Takes note of a variable's first value.
    ///
    /// # Safety
    ///
    /// The number is the variable's own, and under the limit. One that `is_element` refers to part of a capture.
    #[inline(always)]
    pub unsafe fn first<T>(&mut self, number: usize, is_element: bool, value: &T) {
        if self.starts() {
            self.may_pause &= (is_element && size_of::<T>() <= size_of::<&[u8]>()) || is_numbers::<T>();
            self.widest = self.widest.max(size_of::<T>());
            // SAFETY: the caller's promise.
            unsafe { self.keep(number, value) };
        }
    }

    /// # Safety
    ///
    /// The value is that of the variable with this number, which has been through [`Self::first`].
    #[inline(always)]
    pub unsafe fn keep<T>(&self, number: usize, value: &T) {
        if self.may_pause {
            // SAFETY: it fits, and the copy is never dropped.
            unsafe { self.place::<T>(number).copy_from_nonoverlapping(value, 1) };
        }
    }

    /// # Safety
    ///
    /// As for [`Self::keep`], and the phase is not the start.
    #[inline(always)]
    pub unsafe fn kept<T>(&self, number: usize) -> T {
        // SAFETY: the iteration was set aside, so its variables are there.
        unsafe { self.place::<T>(number).read() }
    }

    /// The turns to take at the start.
    #[inline(always)]
    pub fn open<T: Integer>(&mut self, turns: Range<T>) -> Range<T> {
        let (first, end) = (turns.start.__to_bits(), turns.end.__to_bits());
        let len = u64::try_from(end.wrapping_sub(first)).ok().filter(|_| turns.start < turns.end);
        self.may_pause &= len.is_some_and(|len| *self.range.get_or_insert((first, len)) == (first, len));
        self.is_paused = self.may_pause;
        if self.is_paused { turns.start..turns.start } else { turns }
    }

    /// Those to take in any later phase.
    #[inline(always)]
    pub fn resume<T: Integer>(&self) -> Range<T> {
        let Part::Turn(turn) = self.part else { return T::__sample()..T::__sample() };
        let (own, next) = (T::__from_bits(turn), T::__from_bits(turn.wrapping_add(1)));
        // SAFETY: the turn is one of a range, whose end is beyond it.
        unsafe { std::hint::assert_unchecked(own < next) };
        own..next
    }
}

/// Iterations that have been set aside, each in a lane of its own.
struct Group<'a, F> {
    iteration: &'a mut F,
    room: *mut Shelf,
    lanes: usize,
    may_pause: bool,
    range: Option<(Bits, u64)>,
}

impl<F: FnMut(u64, &mut Phase)> Group<'_, F> {
    /// Sets the iteration aside in the next lane, or else runs all of it.
    #[inline(always)]
    fn start(&mut self, position: u64) -> Phase {
        let Group { room, lanes: lane, may_pause, range, .. } = *self;
        let mut phase = Phase { room, lane, may_pause, range, ..Phase::whole() };
        (self.iteration)(position, &mut phase);
        // If one range or type does not suit, the next will not either.
        (self.range, self.may_pause) = (phase.range, phase.may_pause);
        self.lanes += usize::from(phase.is_paused);
        phase
    }

    #[inline(always)]
    fn resume(&mut self, part: Part, lane: usize, position: u64) {
        self.resume_in(Zone::Anywhere, part, lane, position);
    }

    #[inline(always)]
    fn resume_in(&mut self, zone: Zone, part: Part, lane: usize, position: u64) -> Zone {
        let (room, is_paused) = (self.room, part != Part::End);
        let mut phase = Phase { part, room, lane, may_pause: true, is_paused, ..Phase::whole_in(zone) };
        (self.iteration)(position, &mut phase);
        phase.zone
    }

    /// Empties it, and gives its lanes, the number of its turns, and the part for each.
    #[inline(always)]
    fn take(&mut self) -> (usize, u64, impl Fn(u64) -> Part + use<F>) {
        let (first, len) = self.range.take().unwrap_or_default();
        (std::mem::take(&mut self.lanes), len, move |at| Part::Turn(first.wrapping_add(at.into())))
    }

    /// Takes the turns of each in order, a zone at a time.
    #[inline(always)]
    fn run_alone(&mut self, positions: Range<u64>) {
        for position in positions {
            self.start(position);
            let (1, turns, turn) = self.take() else { continue };
            let middle = self.resume_in(Zone::Surveyed(0..0), turn(0), 0, position).middle(0);
            edges::in_zones::<true>(
                0..turns,
                &middle,
                #[inline(always)]
                |turns, zone| {
                    for at in turns {
                        self.resume_in(zone.clone(), turn(at), 0, position);
                    }
                },
            );
            self.resume(Part::End, 0, position);
        }
    }

    #[inline(always)]
    fn run_few(&mut self, Range { start, end }: Range<u64>) {
        let (few, mut positions) = (FEW_JAMMED as u64, [0; FEW_JAMMED]);
        let stretch = (end - start) / few;
        for at in 0..end - start {
            // Each lane goes on where it ended, so the processor fetches its rows ahead as one long stream.
            positions[self.lanes] = start + if at < few * stretch { at % few * stretch + at / few } else { at };
            self.start(positions[self.lanes]);
            if self.lanes < FEW_JAMMED && start + at + 1 < end {
                continue;
            }
            let (lanes, turns, turn) = self.take();
            // Only a constant number of lanes is unrolled.
            if lanes == FEW_JAMMED {
                for at in 0..turns {
                    for (lane, &position) in positions.iter().enumerate() {
                        self.resume(turn(at), lane, position);
                    }
                }
            } else {
                for at in 0..turns {
                    for (lane, &position) in positions[..lanes].iter().enumerate() {
                        self.resume(turn(at), lane, position);
                    }
                }
            }
            for (lane, &position) in positions[..lanes].iter().enumerate() {
                self.resume(Part::End, lane, position);
            }
        }
    }

    #[inline(always)]
    fn run_many(&mut self, mut positions: Range<u64>, in_fours: bool) {
        while !positions.is_empty() {
            let first = positions.start;
            for position in positions.by_ref().take(MAX_JAMMED) {
                let phase = self.start(position);
                if !phase.is_paused || (self.lanes + 1) * phase.widest > size_of::<Shelf>() {
                    break;
                }
            }
            let (lanes, turns, turn) = self.take();
            // Four turns at a time fetch four rows at once, and keep the variables in registers between them.
            let fours = if in_fours { turns / 4 } else { 0 };
            for at in (0..fours).map(|four| 4 * four) {
                for lane in 0..lanes {
                    self.resume(turn(at), lane, first + lane as u64);
                    self.resume(turn(at + 1), lane, first + lane as u64);
                    self.resume(turn(at + 2), lane, first + lane as u64);
                    self.resume(turn(at + 3), lane, first + lane as u64);
                }
            }
            for at in 4 * fours..turns {
                for lane in 0..lanes {
                    self.resume(turn(at), lane, first + lane as u64);
                }
            }
            for lane in 0..lanes {
                self.resume(Part::End, lane, first + lane as u64);
            }
        }
    }
}

/// Runs the iterations at these positions along the innermost loop: in a formation, or else one at a time.
#[inline(always)]
pub(super) fn run(positions: Range<u64>, formation: Option<Formation>, mut iteration: impl FnMut(u64, &mut Phase)) {
    let mut room = MaybeUninit::<[Shelf; MAX_KEPT]>::uninit();
    let mut group =
        Group { iteration: &mut iteration, room: room.as_mut_ptr().cast(), lanes: 0, may_pause: true, range: None };
    match formation {
        None => group.run_alone(positions),
        Some(Formation::Few) => group.run_few(positions),
        Some(many) => group.run_many(positions, many == Formation::ManyInFours),
    }
}
