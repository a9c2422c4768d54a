//! Searches for two different iterations that touch one element.
//!
//! That is one linear equation in bounded integers. Taking the largest coefficient first leaves each unknown very
//! few candidates, because a row's worth of columns never adds up to more than a row.

/// Steps of search after which the answer is left open.
const BUDGET: u32 = 1 << 20;

/// The elements `base + Σ slope * t` for `t` in `0..=last` along each axis.
#[derive(Clone, Debug)]
pub(super) struct Lattice {
    pub base: i128,
    pub parallel: Vec<Axis>,
    pub sequential: Vec<Axis>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub slope: i128,
    /// The counter's value where `t` is zero.
    pub origin: i128,
    pub last: i128,
}

impl Lattice {
    /// Whether the lattice holds every element between its least and its greatest.
    pub fn is_dense(&self) -> bool {
        let mut axes: Vec<_> = self.parallel.iter().chain(&self.sequential).filter(|axis| axis.last > 0).collect();
        axes.sort_by_key(|axis| axis.slope.abs());
        let extend =
            |covered: i128, axis: &&Axis| (axis.slope.abs() <= covered).then(|| covered + axis.slope.abs() * axis.last);
        axes.iter().try_fold(1, extend).is_some()
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Disjoint,
    /// The parallel counters of the two iterations.
    Collide([Vec<i128>; 2]),
    Undecided,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    /// The first side's `t` less the second's, on a parallel axis where both have one slope.
    Difference(usize),
    Side(usize, usize),
    Sequential,
}

#[derive(Debug)]
struct Unknown {
    coefficient: i128,
    low: i128,
    high: i128,
    role: Role,
}

/// What the unknowns from some position onwards can add up to.
#[derive(Clone, Copy, Default)]
struct Reach {
    low: i128,
    high: i128,
    divisor: i128,
}

struct Search<'a> {
    sides: [&'a Lattice; 2],
    unknowns: Vec<Unknown>,
    reach: Vec<Reach>,
    /// How many of the unknowns it takes to fix both iterations.
    decisive: usize,
    chosen: Vec<i128>,
    budget: u32,
}

/// Every element of both lattices must lie within 2⁶⁴ of zero, so that no sum here overflows.
pub(super) fn find(first: &Lattice, second: &Lattice) -> Outcome {
    let unknowns = unknowns([first, second]);
    let mut reach = vec![Reach::default(); unknowns.len() + 1];
    for (at, unknown) in unknowns.iter().enumerate().rev() {
        let (from, to, rest) = (unknown.coefficient * unknown.low, unknown.coefficient * unknown.high, reach[at + 1]);
        let divisor = gcd(rest.divisor, unknown.coefficient.abs());
        reach[at] = Reach { low: rest.low + from.min(to), high: rest.high + from.max(to), divisor };
    }
    let decisive = unknowns.iter().rposition(|unknown| unknown.role != Role::Sequential).map_or(0, |at| at + 1);
    let mut search = Search { sides: [first, second], unknowns, reach, decisive, chosen: Vec::new(), budget: BUDGET };
    match search.solve(second.base - first.base) {
        true => Outcome::Collide(search.iterations()),
        false if search.budget == 0 => Outcome::Undecided,
        false => Outcome::Disjoint,
    }
}

fn unknowns(sides: [&Lattice; 2]) -> Vec<Unknown> {
    let mut unknowns = Vec::new();
    let mut add = |coefficient, low, high, role| unknowns.push(Unknown { coefficient, low, high, role });
    for (at, (first, second)) in sides[0].parallel.iter().zip(&sides[1].parallel).enumerate() {
        if first.slope == second.slope {
            add(first.slope, -second.last, first.last, Role::Difference(at));
        } else {
            add(first.slope, 0, first.last, Role::Side(0, at));
            add(-second.slope, 0, second.last, Role::Side(1, at));
        }
    }
    // Only the sum of sequential counters with one coefficient matters, and that fills an interval.
    for (side, sign) in sides.into_iter().zip([1, -1]) {
        for axis in side.sequential.iter().filter(|axis| axis.slope != 0) {
            let (coefficient, end) = (axis.slope.abs(), sign * axis.slope.signum() * axis.last);
            let (low, high, role) = (end.min(0), end.max(0), Role::Sequential);
            match unknowns.iter_mut().find(|other| other.role == role && other.coefficient == coefficient) {
                Some(other) => (other.low, other.high) = (other.low + low, other.high + high),
                None => unknowns.push(Unknown { coefficient, low, high, role }),
            }
        }
    }
    unknowns.sort_by_key(|unknown| (unknown.coefficient != 0, -unknown.coefficient.abs()));
    unknowns
}

impl Search<'_> {
    fn solve(&mut self, remainder: i128) -> bool {
        let at = self.chosen.len();
        let reach = self.reach[at];
        if remainder < reach.low || remainder > reach.high || remainder.checked_rem(reach.divisor).unwrap_or(0) != 0 {
            return false;
        }
        if at == self.decisive && matches!(self.iterations(), [first, second] if first == second) {
            return false;
        }
        let Some(&Unknown { coefficient, low, high, .. }) = self.unknowns.get(at) else { return true };
        let rest = self.reach[at + 1];
        let (least, most) = match coefficient.signum() {
            1 => (remainder - rest.high, remainder - rest.low),
            _ => (rest.low - remainder, rest.high - remainder),
        };
        let candidates = match coefficient.abs() {
            // Any value does, and of two values one makes the iterations differ.
            0 => low.max(-1)..=high.min(1),
            size => low.max(-(-least).div_euclid(size))..=high.min(most.div_euclid(size)),
        };
        for value in candidates {
            if self.budget == 0 {
                break;
            }
            self.budget -= 1;
            self.chosen.push(value);
            if self.solve(remainder - coefficient * value) {
                return true;
            }
            self.chosen.pop();
        }
        false
    }

    fn iterations(&self) -> [Vec<i128>; 2] {
        let mut counters = self.sides.map(|side| side.parallel.iter().map(|axis| axis.origin).collect::<Vec<_>>());
        for (unknown, &value) in self.unknowns.iter().zip(&self.chosen) {
            match unknown.role {
                Role::Difference(axis) => counters[usize::from(value < 0)][axis] += value.abs(),
                Role::Side(side, axis) => counters[side][axis] += value,
                Role::Sequential => {}
            }
        }
        counters
    }
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn lattice(parallel: usize) -> impl Strategy<Value = Lattice> {
        let axis =
            || (-7..=7_i128, 0..=2_i128, 0..=3_i128).prop_map(|(slope, origin, last)| Axis { slope, origin, last });
        (-12..=12_i128, prop::collection::vec(axis(), parallel), prop::collection::vec(axis(), 0..=2))
            .prop_map(|(base, parallel, sequential)| Lattice { base, parallel, sequential })
    }

    /// Each element with the parallel counters that reach it.
    fn points(lattice: &Lattice) -> Vec<(i128, Vec<i128>)> {
        let mut points = vec![(lattice.base, Vec::new())];
        for (at, axis) in lattice.parallel.iter().chain(&lattice.sequential).enumerate() {
            let along = |(element, counters): &(i128, Vec<i128>), t: i128| {
                let own = (at < lattice.parallel.len()).then_some(axis.origin + t);
                (element + axis.slope * t, counters.iter().copied().chain(own).collect())
            };
            points = points.iter().flat_map(|point| (0..=axis.last).map(move |t| along(point, t))).collect();
        }
        points
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_search_agrees_with_brute_force(
            (first, mut second) in (1..=2_usize).prop_flat_map(|depth| (lattice(depth), lattice(depth))),
            same_slopes: bool,
        ) {
            if same_slopes {
                second.parallel.iter_mut().zip(&first.parallel).for_each(|(own, other)| own.slope = other.slope);
            }
            let (left, right) = (points(&first), points(&second));
            let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
            let mut colliding = pairs.filter(|(a, b)| a.0 == b.0 && a.1 != b.1);
            match find(&first, &second) {
                Outcome::Collide([x, y]) => prop_assert!(colliding.any(|(a, b)| a.1 == x && b.1 == y)),
                Outcome::Disjoint => prop_assert_eq!(colliding.next(), None),
                Outcome::Undecided => prop_assert!(false, "a small case was left open"),
            }
        }

        #[test]
        fn a_dense_lattice_has_no_gaps(lattice in lattice(2)) {
            let elements: std::collections::BTreeSet<_> = points(&lattice).into_iter().map(|point| point.0).collect();
            let span = elements.last().unwrap() - elements.first().unwrap() + 1;
            prop_assert_eq!(lattice.is_dense(), span == elements.len() as i128);
        }
    }
}
