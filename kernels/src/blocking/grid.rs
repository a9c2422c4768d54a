//! Recovers from subscripts the grid that a run of launches works on, and where each access lies on it.

use super::parts::{self, Part};
use crate::Type;
use crate::footprint::{Path, Walk};
use crate::ir::{ArrayId, ExprId, Kernel};
use std::array::from_fn;
use std::collections::HashMap;

/// By axis. A grid of two dimensions has no y, and one of one dimension has only x.
pub(crate) type Point = [i64; 3];
pub(crate) const Z: usize = 0;
pub(crate) const Y: usize = 1;
pub(crate) const X: usize = 2;

pub(super) const MAX_RADIUS: i64 = 4;
/// The kernel counts within a plane, and along z, in 32 bits.
const MAX_EXTENT: i128 = (1 << 31) - (1 << 20);

/// A launch with its inner loops written out.
#[derive(Clone)]
pub(super) struct Traced {
    /// Its position in the run.
    pub launch: usize,
    pub kernel: Kernel,
    pub walks: Vec<Walk>,
    /// Of each parallel loop.
    pub counts: Vec<i128>,
    /// These two have an entry for each shared array.
    pub slots: Vec<u8>,
    pub lens: Vec<usize>,
    pub is_copy: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub start: Point,
    pub end: Point,
}

pub(crate) struct GridArray {
    /// As the first launch to use it knows it.
    pub declared: crate::ir::Array,
    /// Its position among [`Grid::shapes`], if it is a *field*. Any other array is only read, in the ordinary way.
    pub shape: Option<usize>,
}

pub(crate) struct Grid {
    /// Holds every field.
    pub extent: Point,
    /// By slot.
    pub arrays: Vec<GridArray>,
    /// No two are equal, here or among the regions.
    pub shapes: Vec<Point>,
    pub regions: Vec<Region>,
}

/// How a parallel loop moves over the grid.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Motion {
    Still,
    Along(usize),
    /// Through whole planes of this shape, in the order of memory.
    Flat(Point),
}

/// Where one launch lies.
pub(super) struct Placement {
    /// The points that its iterations write, by position among [`Grid::regions`].
    pub region: usize,
    pub motions: Vec<Motion>,
    /// For each access that runs and stays near the iteration's point, how far from that it is.
    pub offsets: HashMap<ExprId, Point>,
}

impl Region {
    pub fn of_shape(shape: Point) -> Region {
        Region { start: [0; 3], end: shape }
    }

    pub fn moved(self, offset: Point) -> Region {
        Region {
            start: from_fn(|axis| self.start[axis] + offset[axis]),
            end: from_fn(|axis| self.end[axis] + offset[axis]),
        }
    }

    pub fn holds(&self, other: &Region) -> bool {
        (0..3).all(|axis| self.start[axis] <= other.start[axis] && other.end[axis] <= self.end[axis])
    }

    pub fn meets(&self, other: &Region) -> bool {
        (0..3).all(|axis| self.start[axis] < other.end[axis] && other.start[axis] < self.end[axis])
    }
}

impl Traced {
    pub fn slot(&self, array: ArrayId) -> usize {
        self.slots[self.kernel.shared_position(array)].into()
    }
}

fn strides(shape: Point) -> [i128; 3] {
    [shape[Y] * shape[X], shape[X], 1].map(i128::from)
}

/// The position of `item` in `list`, which gains it if need be.
pub(crate) fn intern<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// The shape of an array of `len` elements, if the path goes through it in the order of memory.
fn shape_along(path: &Path, len: usize) -> Option<Point> {
    let (row, plane) = match Vec::from_iter(path.axes.iter().map(|axis| axis.slope))[..] {
        [1] => (len as i128, len as i128),
        [row, 1] => (row, row),
        [plane, row, 1] => (row, plane),
        _ => return None,
    };
    let divides = |part: i128, whole: i128| part > 0 && whole >= part && whole % part == 0;
    let is_sound = divides(row, plane) && divides(plane, len as i128) && plane.max(len as i128 / plane) <= MAX_EXTENT;
    is_sound.then(|| [len as i128 / plane, plane / row, row].map(|extent| extent as i64))
}

/// How the loops move, given that they write along `path`.
fn motions(path: &Path, counts: &[i128], shape: Point, rank: usize) -> Option<Vec<Motion>> {
    let strides = strides(shape);
    if counts.len() == rank {
        return Some(Vec::from_iter([&[X][..], &[Z, X], &[Z, Y, X]][rank - 1].iter().map(|axis| Motion::Along(*axis))));
    }
    let mut free = vec![X, Y, Z];
    let motion = |(axis, count): (&crate::footprint::Axis, &i128)| match axis.slope {
        _ if *count == 1 => Some(Motion::Still),
        1 if counts.len() == 1 && count % strides[Z] == 0 => Some(Motion::Flat(shape)),
        slope => Some(Motion::Along(free.remove(free.iter().position(|at| strides[*at] == slope && shape[*at] > 1)?))),
    };
    path.axes.iter().zip(counts).map(motion).collect()
}

/// The point at which the path would be in the first iteration, if it keeps step with the loops and leaves no row.
fn origin(path: &Path, motions: &[Motion], shape: Point) -> Option<Point> {
    let strides = strides(shape);
    let corner = [path.first / strides[Z], path.first % strides[Z] / strides[Y], path.first % strides[Y]];
    let mut origin = (0..strides[Z] * i128::from(shape[Z])).contains(&path.first).then_some(corner)?;
    for (axis, motion) in path.axes.iter().zip(motions) {
        let keeps_step = |stride| axis.last == 0 || axis.slope == stride;
        match *motion {
            Motion::Still => {}
            Motion::Along(along) if keeps_step(strides[along]) && corner[along] + axis.last < shape[along].into() => {
                origin[along] -= axis.origin;
            }
            Motion::Flat(own) if own == shape && keeps_step(1) && (path.first - axis.origin) % strides[Z] == 0 => {
                origin = [(path.first - axis.origin) / strides[Z], 0, 0];
            }
            _ => return None,
        }
    }
    origin.iter().all(|at| at.abs() <= MAX_EXTENT).then(|| origin.map(|at| at as i64))
}

impl Grid {
    pub(super) fn of(launches: Vec<Traced>) -> Option<(Grid, Vec<Part>)> {
        let rank = launches.iter().map(|launch| launch.counts.len()).max()?;
        let (mut arrays, mut shapes) = survey(&launches, rank)?;
        let (mut regions, mut placed) = (Vec::new(), Vec::new());
        for launch in launches {
            let parts = parts::split(launch, |part| Placement::of(part, &shapes, rank, &mut regions))?;
            placed.extend(parts::are_independent(&parts, &regions).then_some(parts)?);
        }
        for (launch, placement) in &placed {
            for walk in launch.walks.iter().filter(|walk| !placement.offsets.contains_key(&walk.expr)) {
                shapes[launch.slot(walk.array)] = None;
            }
        }
        let mut distinct = Vec::new();
        for (array, shape) in arrays.iter_mut().zip(shapes) {
            array.shape = shape.map(|shape| intern(&mut distinct, shape));
        }
        let extent = from_fn(|axis| distinct.iter().map(|shape: &Point| shape[axis]).max().unwrap_or(0));
        let is_whole = arrays.iter().all(|array| array.shape.is_some() || !array.declared.written);
        is_whole.then_some((Grid { extent, arrays, shapes: distinct, regions }, placed))
    }

    pub fn shape(&self, slot: usize) -> Point {
        self.shapes[self.arrays[slot].shape.expect("it is a field")]
    }

    pub fn element(&self, slot: usize) -> Type {
        self.arrays[slot].declared.scalar.expect("a field holds numbers")
    }
}

/// Every array, with its shape if it may be a field.
fn survey(launches: &[Traced], rank: usize) -> Option<(Vec<GridArray>, Vec<Option<Point>>)> {
    let (mut arrays, mut lens, mut shapes) = (Vec::<GridArray>::new(), Vec::new(), Vec::new());
    for launch in launches {
        for (array, len) in launch.kernel.shared_arrays().zip(&launch.lens) {
            let (slot, declared) = (launch.slot(array), &launch.kernel[array]);
            if slot == arrays.len() {
                arrays.push(GridArray { declared: declared.clone(), shape: None });
                lens.push(*len);
                shapes.push(None);
            }
            let known = &mut arrays[slot].declared;
            known.written |= ((known.scalar, known.element_bytes) == (declared.scalar, declared.element_bytes))
                .then_some(declared.written)?;
            let mut paths = launch.walks.iter().filter(|walk| walk.array == array).flat_map(|walk| &walk.path);
            shapes[slot] = shapes[slot]
                .or_else(|| paths.find_map(|path| shape_along(path, *len).filter(|_| path.axes.len() == rank)));
        }
    }
    let is_wide_number = |array: &GridArray| array.declared.scalar.is_some_and(|ty| matches!(ty.bytes(), 4 | 8));
    // An array that only flat loops use has the shape of any other that is as long.
    let is_used =
        |slot: usize| launches.iter().any(|launch| launch.walks.iter().any(|walk| launch.slot(walk.array) == slot));
    let alike = |slot: usize| {
        (0..lens.len()).filter(|other| lens[*other] == lens[slot] && is_used(slot)).find_map(|other| shapes[other])
    };
    let shapes = (0..arrays.len())
        .map(|slot| shapes[slot].or_else(|| alike(slot)).filter(|_| is_wide_number(&arrays[slot])))
        .collect();
    Some((arrays, shapes))
}

impl Placement {
    fn of(launch: &Traced, shapes: &[Option<Point>], rank: usize, regions: &mut Vec<Region>) -> Option<Placement> {
        let write = launch.walks.iter().find(|walk| walk.writes)?;
        let (path, shape) = (write.path.as_ref()?, shapes[launch.slot(write.array)]?);
        let motions = motions(path, &launch.counts, shape, rank)?;
        let (start, mut size) = (origin(path, &motions, shape)?, [1; 3]);
        for (motion, count) in motions.iter().zip(&launch.counts) {
            match *motion {
                Motion::Still => {}
                Motion::Along(axis) => size[axis] = *count,
                Motion::Flat(_) => size = [count / strides(shape)[Z], shape[Y].into(), shape[X].into()],
            }
        }
        let end = from_fn(|axis| (i128::from(start[axis]) + size[axis]).min(MAX_EXTENT) as i64);
        let offset = |walk: &Walk| {
            let origin = origin(walk.path.as_ref()?, &motions, shapes[launch.slot(walk.array)]?)?;
            let (offset, radius): (Point, _) =
                (from_fn(|axis| origin[axis] - start[axis]), if walk.writes { 0 } else { MAX_RADIUS });
            offset.iter().all(|part| part.abs() <= radius).then_some((walk.expr, offset))
        };
        let offsets = launch.walks.iter().filter_map(offset).collect();
        Some(Placement { region: intern(regions, Region { start, end }), motions, offsets })
    }
}
