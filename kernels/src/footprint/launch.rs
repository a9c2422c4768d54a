//! What one launch touches, and whether its iterations are independent.

use super::collision::{self, Axis, Lattice, Outcome};
use super::domain::{Domain, Evaluator, Interval, Linear};
use super::{Access, Relation};
use crate::ir::ArrayId;
use crate::{Bits, Type, TypedKernel};
use std::fmt;
use std::ops::Range;

pub const MAX_RANK: usize = 4;

/// An array's extents, outermost first, padded with ones.
pub type Shape = [usize; MAX_RANK];

/// The values that one parallel loop takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Steps {
    pub first: Bits,
    pub step: i128,
    pub count: u64,
}

/// Everything about a launch that its footprints depend on.
#[derive(Clone, Copy, Debug)]
pub struct LaunchValues<'a> {
    pub loops: &'a [Steps],
    pub scalars: &'a [Bits],
    pub shapes: &'a [Shape],
}

/// Ranges of one array's elements, in row-major order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ArrayFootprint {
    /// Nothing outside this is read or written.
    pub touched: Range<usize>,
    /// Nothing outside this is written.
    pub written: Range<usize>,
    /// All of this is written, and the old values play no part.
    pub overwritten: Range<usize>,
}

#[derive(Debug)]
pub struct Footprints {
    pub arrays: Vec<ArrayFootprint>,
    /// Every affine subscript is proved to be in bounds.
    pub in_bounds: bool,
}

/// Why a launch may not run in parallel.
#[derive(Debug)]
pub struct Conflict {
    array: String,
    file: &'static str,
    loop_line: u32,
    /// Of the write, and of the other access.
    lines: [u32; 2],
    evidence: Evidence,
}

#[derive(Debug)]
enum Evidence {
    Certain([String; 2]),
    /// The iterations collide unless conditions in the body keep them apart.
    Possible([String; 2]),
    None,
}

/// An affine access with the launch's values filled in, cut down to the part that is in bounds.
struct Placed<'a> {
    access: &'a Access,
    lattice: Lattice,
    elements: Range<usize>,
    exact: bool,
    in_bounds: bool,
}

enum Placement<'a> {
    /// It never runs.
    Dead,
    /// It is out of bounds wherever it runs.
    Outside,
    Unknown,
    Known(Placed<'a>),
}

impl Footprints {
    pub fn of(kernel: &TypedKernel, values: &LaunchValues) -> Result<Footprints, Box<Conflict>> {
        let evaluator = Evaluator::new(kernel, values);
        let mut footprints = Footprints { arrays: Vec::new(), in_bounds: true };
        for (at, (array, shape)) in kernel.ir.arrays.iter().zip(values.shapes).enumerate() {
            let mut footprint = ArrayFootprint::default();
            let mut placed = Vec::new();
            for access in kernel.accesses.list.iter().filter(|access| access.array == ArrayId(at)) {
                match place(&evaluator, access, shape, values.loops.len()) {
                    Placement::Dead => {}
                    Placement::Outside => footprints.in_bounds = false,
                    Placement::Unknown if array.written && !kernel.accesses.are_always_independent(&kernel.ir) => {
                        return Err(conflict(kernel, [access; 2], Evidence::None));
                    }
                    Placement::Unknown => {
                        footprints.in_bounds &= access.subscripts.is_none();
                        footprint.touched = 0..shape.iter().product();
                        if array.written {
                            footprint.written = footprint.touched.clone();
                        }
                    }
                    Placement::Known(known) => {
                        footprints.in_bounds &= known.in_bounds;
                        placed.push(known);
                    }
                }
            }
            check_independence(kernel, values, &placed)?;
            // A fault leaves some elements unwritten, and fresh device memory need not hold valid `bool`s.
            let may_skip_upload = footprint.touched.is_empty() && kernel.element_type(ArrayId(at)) != Type::Bool;
            footprint.include(&placed, may_skip_upload);
            footprints.arrays.push(footprint);
        }
        Ok(footprints)
    }
}

impl ArrayFootprint {
    fn include(&mut self, placed: &[Placed], may_skip_upload: bool) {
        let needs_old = !may_skip_upload || placed.iter().any(|placed| placed.access.reads);
        for Placed { access, lattice, elements, exact, in_bounds } in placed {
            self.touched = hull(&self.touched, elements);
            if access.writes {
                self.written = hull(&self.written, elements);
                if !needs_old && *exact && *in_bounds && elements.len() > self.overwritten.len() && lattice.is_dense() {
                    self.overwritten = elements.clone();
                }
            }
        }
    }
}

/// The smallest range that holds both.
pub fn hull(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

/// Whether nothing in `range` can wrap around to become a valid subscript.
fn is_moderate(range: Interval) -> bool {
    range.low >= isize::MIN as i128 && range.high <= usize::MAX as i128
}

fn place<'a>(evaluator: &Evaluator, access: &'a Access, shape: &Shape, depth: usize) -> Placement<'a> {
    let Some(domain) = &evaluator.domains[access.scope] else { return Placement::Dead };
    let known = || {
        let mut inside = domain.clone();
        let mut in_bounds = true;
        let mut flat = Linear { offset: 0, slopes: vec![0; domain.counters.len()] };
        for (subscript, extent) in access.subscripts.as_ref()?.iter().zip(shape.map(|extent| extent as i128)) {
            let linear = evaluator.linear(subscript, domain)?.nearest_zero();
            let range = domain.range(&linear).filter(|range| is_moderate(*range))?;
            if range.low < 0 || range.high >= extent {
                in_bounds = false;
                let below_end = linear.taken_from(extent - 1)?;
                let from_start = inside.restrict(&linear, Relation::AtLeastZero);
                match from_start.and_then(|inside| inside.restrict(&below_end, Relation::AtLeastZero)) {
                    Some(rest) => inside = rest,
                    None => return Some(Placement::Outside),
                }
            }
            flat = flat.scaled_plus(extent, &linear)?;
        }
        let range = inside.range(&flat).filter(|range| is_moderate(*range))?;
        let len = shape.iter().product::<usize>() as i128;
        let elements = range.low.clamp(0, len) as usize..(range.high + 1).clamp(0, len) as usize;
        let lattice = lattice(&flat, &inside, depth)?;
        Some(Placement::Known(Placed { access, lattice, elements, exact: inside.exact, in_bounds }))
    };
    known().unwrap_or(Placement::Unknown)
}

fn lattice(flat: &Linear, domain: &Domain, depth: usize) -> Option<Lattice> {
    let mut base = flat.offset;
    let mut axes = Vec::new();
    for (interval, &slope) in domain.counters.iter().zip(&flat.slopes) {
        let Interval { low, high } = interval.unwrap_or(Interval { low: 0, high: 0 });
        base = base.checked_add(slope.checked_mul(low)?)?;
        axes.push(Axis { slope: if low == high { 0 } else { slope }, origin: low, last: high.checked_sub(low)? });
    }
    let sequential = axes.split_off(depth);
    Some(Lattice { base, parallel: axes, sequential })
}

fn check_independence(kernel: &TypedKernel, values: &LaunchValues, placed: &[Placed]) -> Result<(), Box<Conflict>> {
    for (at, write) in placed.iter().enumerate().filter(|(_, placed)| placed.access.writes) {
        let earlier_reads = placed[..at].iter().filter(|other| !other.access.writes);
        for other in earlier_reads.chain(&placed[at..]) {
            let evidence = match collision::find(&write.lattice, &other.lattice) {
                Outcome::Disjoint => continue,
                Outcome::Undecided => Evidence::None,
                Outcome::Collide(counters) => {
                    let iterations = counters.map(|counters| describe_iteration(kernel, values, &counters));
                    if write.exact && other.exact {
                        Evidence::Certain(iterations)
                    } else {
                        Evidence::Possible(iterations)
                    }
                }
            };
            return Err(conflict(kernel, [write.access, other.access], evidence));
        }
    }
    Ok(())
}

fn describe_iteration(kernel: &TypedKernel, values: &LaunchValues, counters: &[i128]) -> String {
    let settings = kernel.ir.loops.iter().zip(values.loops).zip(counters).map(|((parallel, steps), counter)| {
        let value = steps.first.wrapping_add(steps.step.wrapping_mul(*counter) as Bits);
        format!("{} = {}", kernel.ir[parallel.variable].name, kernel.variable_type(parallel.variable).format(value))
    });
    settings.collect::<Vec<_>>().join(", ")
}

fn conflict(kernel: &TypedKernel, accesses: [&Access; 2], evidence: Evidence) -> Box<Conflict> {
    Box::new(Conflict {
        array: kernel.ir[accesses[0].array].name.clone(),
        file: kernel.file,
        loop_line: kernel.ir.line,
        lines: accesses.map(|access| kernel.ir[access.expr].line),
        evidence,
    })
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Conflict { array, file, loop_line, lines: [write_line, other_line], evidence } = self;
        write!(f, "the iterations of the parallel loop at {file}:{loop_line} ")?;
        match evidence {
            Evidence::Certain([writer, other]) => write!(
                f,
                "are not independent: iteration ({writer}) writes an element of `{array}` on line {write_line} \
                 that iteration ({other}) uses on line {other_line}"
            )?,
            Evidence::Possible([writer, other]) => write!(
                f,
                "cannot be proved independent: iteration ({writer}) may write an element of `{array}` on line \
                 {write_line} that iteration ({other}) uses on line {other_line}"
            )?,
            Evidence::None => write!(
                f,
                "cannot be proved independent: the subscript of `{array}` on line {other_line} wraps around, \
                 goes through a float, or is too irregular to compare"
            )?,
        }
        write!(f, "\nhelp: give each iteration its own elements to write, in a second array if need be")
    }
}

impl std::error::Error for Conflict {}
