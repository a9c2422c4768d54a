//! Enums, wherever rustc has put their tags.

use crate::oracle::noise;
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, accrt::Value)]
enum Cell {
    Fluid,
    Wall = 1000,
    Inlet = -3,
}

#[derive(Clone, Copy, Debug, accrt::Value)]
enum Shape {
    Empty,
    Circle(f64),
    Box { width: f32, height: f32, solid: bool },
}

/// Its tag lies in the `Shape`.
#[derive(Clone, Copy, Debug, accrt::Value)]
enum Slot<T> {
    Vacant,
    Counted(u8),
    Full(u16, T),
}

#[derive(Clone, Copy, Debug, accrt::Value)]
#[repr(C)]
enum Foreign {
    Byte(u8),
    Pair(u64, Cell),
}

#[derive(Clone, Copy, Debug, accrt::Value)]
enum Only {
    One(i16),
}

type Everything = (Option<bool>, Option<Option<Cell>>, Slot<Shape>, Option<Slot<f32>>, Foreign, Only, Option<Ordering>);

const UNIT: Shape = Shape::Circle(1.0);
const CYCLE: [Cell; 3] = [Cell::Wall, Cell::Inlet, Cell::Fluid];

#[accrt::routine]
impl Shape {
    fn numbered(at: usize) -> Shape {
        match at % 4 {
            0 => Shape::Empty,
            1 => UNIT,
            2 => Self::Circle(at as f64),
            _ => Shape::Box { width: at as f32, height: 0.5, solid: at % 8 == 3 },
        }
    }

    fn area(&self) -> f64 {
        match *self {
            Shape::Circle(radius) => 3.0 * radius * radius,
            Shape::Box { width, height, solid: true } => f64::from(width * height),
            Shape::Empty | Shape::Box { .. } => 0.0,
        }
    }

    fn grow(&mut self) {
        match self {
            Shape::Empty => *self = UNIT,
            Shape::Circle(radius) => *radius += 1.0,
            Shape::Box { solid, .. } => *solid = !*solid,
        }
    }
}

#[accrt::routine]
fn everything(at: usize) -> Everything {
    let cell = CYCLE[at % 3];
    (
        [None, Some(false), Some(true)][at % 3],
        (at % 5 < 4).then_some((at % 5 > 1).then_some(cell)),
        if at % 7 < 5 { Slot::Full(at as u16, Shape::numbered(at)) } else { [Slot::Vacant, Slot::Counted(9)][at % 2] },
        if at % 4 == 1 { None } else { Some([Slot::Vacant, Slot::Counted(1), Slot::Full(2, 0.5)][at % 3]) },
        if at % 2 == 1 { Foreign::Byte(at as u8) } else { Foreign::Pair(u64::MAX, cell) },
        Only::One(-(at as i16)),
        (at as f64).partial_cmp(&[f64::NAN, 20.0][at % 2]),
    )
}

twins! {
    fn written(len: usize) -> Vec<Everything> {
        let mut all = Vec::from_iter((11..len + 11).map(everything));
        #[acc(parallel loop)]
        for i in 0..len {
            all[i] = everything(i);
        }
        all
    }

    fn copied(from: &[Everything], extra: Everything) -> Vec<Everything> {
        let mut all = Vec::from_iter(from.iter().rev().copied());
        #[acc(parallel loop)]
        for i in 0..from.len() {
            all[i] = if i == 3 { extra } else { from[i] };
        }
        all
    }

    fn grown(len: usize, spare: Shape) -> (Vec<Shape>, f64) {
        let (mut shapes, mut largest) = (Vec::from_iter((0..len).map(Shape::numbered)), 0.0_f64);
        #[acc(parallel loop reduction(max: largest))]
        for shape in &mut shapes {
            let mut copy = *shape;
            shape.grow();
            copy.grow();
            copy.grow();
            largest = largest.max(shape.area() + copy.area() + spare.area());
        }
        (shapes, largest)
    }

    fn classified(values: &[f64], skipped: Option<Cell>) -> Vec<(Cell, i64, Option<f64>)> {
        let mut results = vec![(Cell::Fluid, 0, Some(1.0)); values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            use Cell::*;
            let cell = if values[i] < -0.3 { Wall } else if values[i] < 0.3 { Fluid } else { Inlet };
            if Some(cell) == skipped {
                continue;
            }
            let mut best = None;
            for &value in &values[..i] {
                if cell != Wall && best.is_none_or(|best| value > best) {
                    best = Some(value);
                }
            }
            results[i] = (cell, cell as i64 + i64::from(matches!(cell, Fluid | Inlet)), results[i].2.take().and(best).map(f64::abs));
        }
        results
    }

    fn unwrapped(values: &[Option<i32>]) -> i32 {
        let mut sum = 0;
        #[acc(parallel loop reduction(+: sum))]
        for i in 0..values.len() {
            sum += if i == 0 { values[i].expect("the first is there") } else { values[i].unwrap() };
        }
        sum
    }
}

#[test]
fn every_variant_is_written_as_rustc_would() {
    assert_agree!(written(90));
}

#[test]
fn every_variant_is_read_from_arrays_and_variables() {
    let all = Vec::from_iter((0..90).map(everything));
    for extra in &all[..14] {
        assert_agree!(copied(&all, *extra));
    }
}

#[test]
fn a_variant_is_changed_in_place() {
    assert_agree!(grown(30, Shape::numbered(3)));
}

#[test]
fn enums_are_compared_and_cast() {
    for skipped in [None, Some(Cell::Inlet)] {
        assert_agree!(classified(&noise(40), skipped));
    }
}

#[test]
fn a_missing_value_panics_as_in_rust() {
    assert_agree!(unwrapped(&[Some(1), Some(2)]));
    assert_fail_alike!(unwrapped(&[Some(1), None]));
    assert_fail_alike!(unwrapped(&[None]));
}

twins! {
    fn first_flags(values: &[i64]) -> Vec<Option<[bool; 2]>> {
        let mut out = vec![None; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            let flags = values[..i].iter().map(|value| [value % 2 == 0, *value > 2]);
            out[i] = flags.filter(|flags| flags[1]).reduce(|first, _| first);
        }
        out
    }
}

/// The shim aborts on reading a `bool` that was never written, if it holds neither 0 nor 1.
#[test]
fn an_array_in_an_absent_variant_can_be_copied() {
    assert_agree!(first_flags(&[1, 2, 3, 4, 5]));
}

#[test]
fn a_result_that_is_always_none_becomes_some_only_as_a_whole_variable() {
    #[accrt::offload]
    fn latest(out: &mut [usize]) {
        #[acc(parallel loop)]
        for i in 0..out.len() {
            let mut last = false.then_some(i);
            if i > 1 {
                last = Some(i);
            }
            out[i] = last.unwrap_or(9);
        }
    }
    #[accrt::offload]
    fn replaced(out: &mut [usize]) {
        #[acc(parallel loop)]
        for i in 0..out.len() {
            let mut last = false.then_some(i);
            out[i] = last.replace(i).unwrap_or(9);
        }
    }
    let mut out = [0; 4];
    latest(&mut out);
    assert_eq!(out, [9, 9, 2, 3]);
    let message = crate::oracle::panic_of(|| replaced(&mut out));
    assert!(message.contains("cannot become `Some` through a field or a reference"), "{message}");
}

#[derive(Clone, Copy, accrt::Value)]
enum Material {
    Soft,
    Hard,
}

#[derive(Clone, Copy, accrt::Value)]
struct Sample {
    material: Material,
    strain: [f64; 3],
}

#[accrt::routine]
impl Sample {
    fn stiffness(&self) -> f64 {
        match self.material {
            Material::Soft => 2.0,
            Material::Hard => 10.0,
        }
    }
}

#[accrt::routine]
fn add_all<const N: usize>(values: &[f64; N], total: &mut f64) {
    for value in values {
        *total += value;
    }
}

twins! {
    fn energies(samples: &[Sample]) -> Vec<f64> {
        let mut energy = vec![0.5; samples.len()];
        #[acc(parallel loop)]
        for i in 0..samples.len() {
            let mut stress = [0.0; 3];
            for k in (0..3).rev() {
                stress[k] = samples[i].stiffness() * samples[i].strain[k];
            }
            add_all(&stress, &mut energy[i]);
        }
        energy
    }
}

#[test]
fn an_enum_in_a_struct_may_steer_a_routine_that_updates_an_element() {
    assert_agree!(energies(
        &[Material::Soft, Material::Hard].map(|material| Sample { material, strain: [1.0, 2.0, 3.0] })
    ));
}
