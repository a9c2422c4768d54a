//! A user's name or `impl` is never taken for the standard one that it resembles.
#![allow(non_upper_case_globals)]

use crate::oracle::panic_of;
use accrt::Float;
use std::ops::Deref;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, accrt::Value)]
enum Limit {
    Some(i64),
    Few,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, accrt::Value)]
struct Point {
    x: i64,
}

const Origin: Point = Point { x: 0 };

#[derive(Clone, Copy, PartialEq, accrt::Value)]
enum Side {
    Left,
    Right,
}

impl PartialEq<Limit> for Side {
    fn eq(&self, _: &Limit) -> bool {
        true
    }
}

#[derive(Clone, Copy, accrt::Value)]
struct Shifted {
    x: i64,
    inner: Point,
}

impl Deref for Shifted {
    type Target = Point;

    fn deref(&self) -> &Point {
        &self.inner
    }
}

#[accrt::routine]
fn abscissa(point: &Point) -> i64 {
    point.x
}

const offset: i64 = 7;

#[accrt::routine]
#[allow(non_snake_case)]
fn scaled<const Dim: usize>(T: i64) -> i64 {
    let Re = T * Dim as i64;
    Re + offset
}

#[accrt::routine]
fn max<T: Copy>(point: Point, _ignored: T) -> i64 {
    point.x
}

#[derive(accrt::Value)]
struct Marker<'a>(&'a mut i64);

impl Drop for Marker<'_> {
    fn drop(&mut self) {
        *self.0 = -1;
    }
}

#[derive(Clone, Copy, accrt::Value)]
#[repr(align(4096))]
struct Page(i64);

#[accrt::routine]
#[derive(Clone, Copy, PartialEq, accrt::Value)]
struct Labelled {
    value: i64,
    label: char,
}

#[accrt::routine]
trait Measure {
    fn unit() -> i64;

    fn size(&self) -> i64;

    fn doubled(self) -> i64;

    fn grow(&mut self, by: impl Fn(i64) -> i64);
}

#[accrt::routine]
impl Measure for Point {
    fn unit() -> i64 {
        1
    }

    fn size(&self) -> i64 {
        10 * self.x
    }

    fn doubled(self) -> i64 {
        2 * self.x
    }

    fn grow(&mut self, by: impl Fn(i64) -> i64) {
        self.x = by(self.x);
    }
}

#[accrt::routine]
impl Point {
    fn size(&self) -> i64 {
        self.x
    }
}

impl Point {
    fn unit() -> i64 {
        2
    }
}

#[accrt::routine]
fn size_in_units<T: Measure>(thing: &T) -> i64 {
    thing.size() / T::unit()
}

#[accrt::routine]
trait Pipe: Sized {
    fn pipe<R>(self, next: impl Fn(Self) -> R) -> R {
        next(self)
    }
}

#[accrt::routine]
impl<T> Pipe for T {}

#[accrt::routine]
trait Halved {
    fn half() -> Self;

    fn nearer<'a>(&self, pair: [&'a Point; 2], _unused: &Point) -> &'a Point;

    #[cfg_attr(all(), deprecated)]
    #[allow(dead_code)]
    fn old(&self) {}

    #[cfg_attr(any(), deprecated)]
    fn lanes<const N: usize>(&self) -> usize {
        N
    }

    fn zeroed<V: Default + accrt::Value>(&self) -> V {
        V::default()
    }
}

#[accrt::routine]
impl Halved for f64 {
    fn half() -> f64 {
        0.5
    }

    fn nearer<'a>(&self, pair: [&'a Point; 2], _unused: &'_ Point) -> &'a Point {
        pair[usize::from(*self > 1.0)]
    }
}

trait Model {
    type Real: Float;
}

impl Model for Side {
    type Real = f32;
}

#[accrt::routine]
fn magnitude<M: Model>(x: &M::Real) -> M::Real {
    x.abs().sqrt().max(M::Real::ONE)
}

twins! {
    fn measures(len: usize) -> Vec<[i64; 4]> {
        let mut out = vec![[0; 4]; len];
        #[acc(parallel loop)]
        for i in 0..len {
            let mut point = Point { x: i as i64 };
            point.grow(|x| x + 1);
            let large = [point].iter().filter(|point| point.doubled() > 4).count() as i64;
            out[i] = [point.size(), Measure::size(&point), size_in_units(&point), large.pipe(|count| -count)];
        }
        out
    }

    fn magnitudes(values: &[f32]) -> Vec<f32> {
        let mut out = vec![0.0; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            out[i] = magnitude::<Side>(&values[i]);
        }
        out
    }

    fn by_traits(len: usize) -> Vec<(f64, i64, usize, u8)> {
        let mut out = vec![(0.0, 0, 0, 1); len];
        #[acc(parallel loop)]
        for i in 0..len {
            let (x, far) = (f64::half() * i as f64, Point { x: 9 });
            let x = x.pipe(#[inline(always)] |x| {
                #[expect(unused_variables)]
                let unused = 1;
                x
            });
            out[i] = (x, x.nearer([&Origin, &far], &far).x, x.lanes::<3>(), x.zeroed());
        }
        out
    }

    fn limits(len: usize) -> Vec<Limit> {
        let mut limits = vec![Limit::Few; len];
        #[acc(parallel loop)]
        for i in 1..len {
            limits[i] = if i % 2 == 0 { Limit::Some(i as i64) } else { Limit::None };
        }
        limits
    }

    fn oddly_cased(len: usize) -> Vec<i64> {
        let mut values = vec![0; len];
        #[acc(parallel loop)]
        for i in 0..len {
            values[i] = scaled::<3>(i as i64) + Origin.x + max(Point { x: 2 }, i as i64);
        }
        values
    }

    fn emptied(len: usize) -> [u32; 3] {
        let mut bins = [1000; 3];
        #[acc(parallel loop reduction(+: bins))]
        for i in 0..len {
            bins[i % 3] -= 1;
        }
        bins
    }
}

/// Asserts that a loop over `i` in `0..2`, which may write `out[i]`, is refused in these words.
macro_rules! assert_refused {
    ($wording:literal, ($out:ident, $i:ident $(, $name:ident: $ty:ty = $value:expr)*) $body:block) => {{
        #[accrt::offload]
        fn run($out: &mut [i64] $(, $name: $ty)*) {
            #[acc(parallel loop)]
            for $i in 0..2 $body
        }
        let message = panic_of(|| run(&mut [0; 2] $(, $value)*));
        assert!(message.starts_with($wording), "{message}");
    }};
}

#[test]
fn a_variant_may_be_called_some_or_none() {
    assert_agree!(limits(5));
}

#[test]
fn variables_and_constants_may_break_the_conventions_of_case() {
    assert_agree!(oddly_cased(4));
}

#[test]
fn a_type_may_not_be_aligned_beyond_the_devices_memory() {
    assert_refused!("a kernel cannot use `", (out, i, pages: &[Page] = &[Page(1)]) { out[i] = pages[0].0 });
}

#[test]
fn unsigned_bins_may_be_counted_down() {
    assert_agree!(emptied(900));
}

#[test]
fn a_constant_in_a_pattern_is_not_taken_for_a_unit_struct() {
    assert_refused!("`Origin` looks like a variant", (out, i) { out[i] = matches!(Point { x: 1 }, Origin) as i64 });
}

#[test]
fn enums_of_two_types_are_not_compared_by_position() {
    assert_refused!("`==` on", (out, i) { out[i] = (Side::Left == Limit::Few) as i64 });
}

#[test]
fn an_equality_that_may_be_the_users_is_not_taken_for_the_derived_one() {
    assert_refused!("`==` on", (out, i) { out[i] = (Point { x: i as i64 } == Origin) as i64 });
}

#[test]
fn a_field_that_kernels_cannot_use_is_not_left_out_of_a_copy_or_a_comparison() {
    const PAIR: [Labelled; 2] = [Labelled { value: 1, label: 'a' }, Labelled { value: 1, label: 'b' }];
    assert_refused!("a kernel cannot copy or compare", (out, i, from: &[Labelled] = &PAIR, to: &mut [Labelled] = &mut { PAIR }) {
        to[i] = from[1 - i];
        out[i] = to[i].value;
    });
    assert_refused!("a kernel cannot copy or compare", (out, i, pair: &[Labelled] = &PAIR) {
        out[i] = i64::from(pair[0] == pair[1]);
    });
}

#[test]
fn a_trait_in_scope_that_loses_to_the_standard_method_is_harmless() {
    #[allow(dead_code)]
    trait Loses {
        fn abs(&self) {}
        fn first(&mut self) {}
    }
    impl Loses for f64 {}
    impl Loses for [f64] {}
    #[accrt::offload]
    fn magnitudes(values: &[f64], out: &mut [f64; 2]) {
        #[acc(parallel loop)]
        for i in 0..2 {
            out[i] = values[i].abs() + values.first().unwrap();
        }
    }
    let mut out = [0.0; 2];
    magnitudes(&[-1.0, -5.0], &mut out);
    assert_eq!(out, [0.0, 4.0]);
}

#[test]
fn a_function_that_hides_a_routine_is_not_taken_for_it() {
    fn abscissa(point: &Point) -> i64 {
        -point.x
    }
    assert_refused!("this calls `suite::language::namesakes::a_function", (out, i) { out[i] = abscissa(&Origin) });
    assert_refused!("this calls `", (out, i) { out[i] = [Origin].iter().map(abscissa).sum() });
    assert_refused!("this calls `suite::language::namesakes::Point::unit`", (out, i) { out[i] = Point::unit() });
}

#[test]
fn a_routine_of_the_types_own_may_hide_a_traits() {
    assert_agree!(measures(4));
}

#[test]
fn a_traits_routine_may_be_generic_a_default_or_a_numbers() {
    assert_agree!(by_traits(5));
}

#[test]
fn a_default_that_varies_is_not_taken_for_a_constant() {
    #[derive(Clone, Copy, accrt::Value)]
    struct Ticket(i64);

    impl Default for Ticket {
        fn default() -> Self {
            static NEXT: AtomicI64 = AtomicI64::new(0);
            Ticket(NEXT.fetch_add(1, Relaxed))
        }
    }
    assert_refused!("a kernel takes this for a constant", (out, i) { out[i] = Ticket::default().0 });
}

#[test]
fn a_bound_of_an_associated_type_gives_a_number_its_methods() {
    assert_agree!(magnitudes(&[-4.0, 9.0]));
}

#[test]
fn a_destructor_is_not_forgotten() {
    assert_refused!("a kernel cannot run the `Drop`", (out, i) {
        let _marker = Marker(&mut out[i]);
    });
}

#[test]
fn a_deref_of_the_users_is_not_ignored() {
    assert_refused!("a kernel cannot follow the `Deref`", (out, i, shifted: Shifted = Shifted { x: 1, inner: Origin }) {
        out[i] = abscissa(&shifted);
    });
}
