//! The interior of a grid, or all of it, as a set of elements; and the loops that only copy one.

use super::LaunchValues;
use super::domain::Evaluator;
use super::placement::{Placed, place};
use crate::ir::{ArrayId, ExprId, ExprKind, Kernel, Place, Storage};

/// The elements `first + z * planes.stride + y * rows.stride + x`. No two rows touch, so each set has one spelling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Brick {
    pub first: u64,
    pub row_len: u64,
    pub rows: Repeat,
    pub planes: Repeat,
}

/// The stride is zero where the count is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repeat {
    pub count: u64,
    pub stride: u64,
}

const ONCE: Repeat = Repeat { count: 1, stride: 0 };

impl Brick {
    /// What the access touches in every launch with these values, if that is a brick.
    pub(super) fn of(placed: &Placed) -> Option<Brick> {
        let lattice = placed.addresses.as_ref().filter(|addresses| addresses.exact)?.lattice(&(0..0))?;
        let axes = lattice.sequential.iter().filter(|axis| axis.slope != 0);
        let first = lattice.base + axes.clone().map(|axis| axis.slope.min(0) * axis.last).sum::<i128>();
        let mut axes = Vec::from_iter(
            axes.map(|axis| Repeat { count: axis.last as u64 + 1, stride: axis.slope.unsigned_abs() as u64 }),
        );
        axes.sort_by_key(|axis| axis.stride);

        let (mut sides, mut span) = (vec![Repeat { count: 1, stride: 1 }], 1);
        for axis in axes {
            let inner = sides.last_mut().expect("there is always a row");
            match axis.stride {
                stride if stride == inner.count * inner.stride => inner.count *= axis.count,
                stride if stride > span => sides.push(axis),
                _ => return None,
            }
            span += (axis.count - 1) * axis.stride;
        }
        let side = |at: usize| sides.get(at).copied().unwrap_or(ONCE);
        (sides.len() <= 3).then(|| Brick {
            first: first as u64,
            row_len: sides[0].count,
            rows: side(1),
            planes: side(2),
        })
    }

    pub fn of_range(range: &std::ops::Range<usize>) -> Brick {
        Brick { first: range.start as u64, row_len: range.len() as u64, rows: ONCE, planes: ONCE }
    }

    pub fn elements(&self) -> u64 {
        self.row_len * self.rows.count * self.planes.count
    }

    /// One past the last element.
    pub fn end(&self) -> u64 {
        self.first + self.planes.reach() + self.rows.reach() + self.row_len
    }

    /// It may miss that one brick with gaps holds another.
    pub fn holds(&self, other: &Brick) -> bool {
        self == other || (self.rows == ONCE && self.first <= other.first && other.end() <= self.end())
    }

    /// The rest of `0..len`, as bricks that do not overlap. Some may be empty.
    pub fn complement(&self, len: u64) -> [Brick; 4] {
        let Brick { first, row_len, rows, planes } = *self;
        let gaps = |repeat: Repeat| Repeat { count: repeat.count - 1, ..repeat };
        let plane_len = rows.reach() + row_len;
        [
            Brick { first: 0, row_len: first, rows: ONCE, planes: ONCE },
            Brick { first: first + row_len, row_len: rows.stride.saturating_sub(row_len), rows: gaps(rows), planes },
            Brick {
                first: first + plane_len,
                row_len: planes.stride.saturating_sub(plane_len),
                rows: ONCE,
                planes: gaps(planes),
            },
            Brick { first: self.end(), row_len: len - self.end(), rows: ONCE, planes: ONCE },
        ]
    }
}

impl Repeat {
    /// From the first to the last.
    fn reach(self) -> u64 {
        (self.count - 1) * self.stride
    }
}

/// A launch that copies a brick of one array to the same elements of another. Short of a fault, it does nothing else.
#[derive(Clone, Copy, Debug)]
pub struct Copying {
    pub from: ArrayId,
    pub to: ArrayId,
    pub brick: Brick,
}

impl Copying {
    pub(super) fn of(evaluator: &Evaluator, values: &LaunchValues) -> Option<Copying> {
        let (kernel, [_, _]) = (&evaluator.kernel.ir, evaluator.kernel.accesses.list.as_slice()) else { return None };
        let placed = |at: usize| place(evaluator, at, values.len(kernel, evaluator.kernel.accesses.list[at].array));
        let (read, write) = (&placed(0)?, &placed(1)?);
        let ExprKind::Assign { value, .. } = kernel[write.access.expr].kind else { return None };
        let [from, to] = [read.access.array, write.access.array];
        let is_plain =
            |array: ArrayId| matches!(kernel[array].storage, Storage::Device { .. }) && kernel[array].scalar.is_some();
        let is_plain = kernel.reductions.is_empty() && from != to && [from, to].into_iter().all(is_plain);
        let is_copy =
            origin(kernel, value) == read.access.expr && !read.access.atomic && read.addresses == write.addresses;
        Some(Copying { from, to, brick: Brick::of(write).filter(|_| is_plain && is_copy)? })
    }
}

/// The expression that gives `value`, looking through variables.
fn origin(kernel: &Kernel, value: ExprId) -> ExprId {
    let ExprKind::Read(Place::Variable(variable)) = kernel[value].kind else { return value };
    let definition = kernel.descendants(kernel.body).into_iter().find_map(|id| match kernel[id].kind {
        ExprKind::Let(defined, value) if defined == variable && !kernel[variable].assigned => value,
        _ => None,
    });
    definition.map_or(value, |definition| origin(kernel, definition))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn listed(&Brick { first, row_len, rows, planes }: &Brick) -> Vec<u64> {
        let starts = |repeat: Repeat| (0..repeat.count).map(move |at| at * repeat.stride);
        let row_starts = starts(planes).flat_map(|plane| starts(rows).map(move |row| first + plane + row));
        row_starts.flat_map(|start| start..start + row_len).collect()
    }

    /// Small, so that one often holds another.
    fn bricks() -> impl Strategy<Value = Brick> {
        (0..4_u64, 1..12_u64, [1..4_u64, 1..4], [1..3_u64, 1..3]).prop_map(|(first, row_len, counts, gaps)| {
            let repeat = |count, stride| if count == 1 { ONCE } else { Repeat { count, stride } };
            let rows = repeat(counts[0], row_len + gaps[0]);
            let planes = repeat(if rows == ONCE { 1 } else { counts[1] }, rows.reach() + row_len + gaps[1]);
            Brick { first, row_len, rows, planes }
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 1000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_brick_and_its_complement_have_each_element_once(brick in bricks(), after in 0..3_u64) {
            let len = listed(&brick).last().unwrap() + 1 + after;
            prop_assert_eq!(brick.end(), len - after);
            let mut all = Vec::new();
            for part in brick.complement(len).iter().chain([&brick]) {
                prop_assert_eq!(part.elements(), listed(part).len() as u64);
                all.extend(listed(part));
            }
            all.sort_unstable();
            prop_assert_eq!(all, Vec::from_iter(0..len));
        }

        #[test]
        fn a_brick_holds_only_its_own_elements(outer in bricks(), inner in bricks()) {
            let is_inside = listed(&inner).iter().all(|element| listed(&outer).contains(element));
            prop_assert!(outer.holds(&outer) && (is_inside || !outer.holds(&inner)));
            prop_assert!(outer.rows != ONCE || outer.holds(&inner) == is_inside);
        }
    }
}
