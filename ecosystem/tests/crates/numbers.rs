//! num-complex, half and the bounds of num-traits.

use crate::oracle::{noise, panic_of};
use half::{bf16, f16};
use num_complex::{Complex, Complex32, Complex64};
use num_traits::{AsPrimitive, Euclid, Float, PrimInt, Signed, WrappingAdd, WrappingMul, WrappingNeg, WrappingSub};

const EDGES: [f64; 7] = [0.0, -0.0, 1.5, -2.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];

fn points() -> Vec<Complex64> {
    let edges = EDGES.iter().flat_map(|re| EDGES.map(|im| Complex::new(*re, im)));
    edges.chain(noise(200).chunks(2).map(|pair| Complex::new(pair[0], 3.0 * pair[1]))).collect()
}

#[accrt::routine]
fn blend<T: Float + accrt::Primitive, N: PrimInt + AsPrimitive<T> + accrt::Primitive>(x: T, count: N) -> T {
    let odd = if count.count_ones() > 1 { N::max_value() } else { count + N::one() };
    (x.abs().sqrt() + T::from(0.1).unwrap()).max(T::epsilon()) * odd.as_() - T::one() / (T::infinity() + T::zero())
}

/// These take their operands by reference.
#[accrt::routine]
fn scramble<N: PrimInt + Signed + Euclid + WrappingMul + accrt::Primitive>(number: &N, other: N) -> N {
    let sum = number.checked_add(&other).unwrap_or(other.signum());
    sum.wrapping_mul(number).rem_euclid(&other.abs()).saturating_sub(other).max(*number)
}

#[accrt::routine]
fn borrowing<N>(a: &N, b: &N) -> [N; 9]
where
    N: PrimInt + Signed + Euclid + WrappingAdd + WrappingSub + WrappingNeg + accrt::Primitive,
{
    let [difference, product, quotient] =
        [a.checked_sub(b), a.checked_mul(b), a.checked_div(b)].map(|x| x.unwrap_or(*b));
    let [low, high] = [a.is_negative(), a.is_positive()].map(|holds| if holds { *a } else { *b });
    [difference, product, quotient, a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_neg(), a.div_euclid(b), low, high]
}

macro_rules! halves {
    ($($name:ident: $ty:ident),*) => {twins! {$(
        /// Every value, and the floats on and beside the point half way to the next.
        fn $name() -> Vec<[f32; 9]> {
            let mut out = vec![[0.0; 9]; 1 << 16];
            #[acc(parallel loop)]
            for bits in 0..out.len() {
                let [own, next, other] = [bits, bits + 1, bits * 40_503].map(|bits| $ty::from_bits(bits as u16));
                let middle = 0.5 * own.to_f32() + 0.5 * next.to_f32();
                let [low, tie, high] = [middle.next_down(), middle, middle.next_up()].map(|x| $ty::from_f32(x).to_f32());
                let mut sum = -own;
                sum += other;
                sum *= own - next;
                let (product, quotient) = ((own * other).to_f32(), (own / other).to_f64() as f32);
                out[bits] = [own.to_f32(), low, tie, high, sum.to_f32(), product, quotient, (own + other).to_f32(), own.to_bits() as f32];
            }
            out
        }
    )*}};
}

halves!(in_f16: f16, in_bf16: bf16);

twins! {
    fn exact() -> Vec<[Complex64; 12]> {
        let points = points();
        let mut out = vec![[Complex64::i(); 12]; points.len()];
        #[acc(parallel loop)]
        for at in 0..points.len() {
            let (z, w) = (points[at], points[at * 37 % points.len()]);
            let (x, mut all) = (w.im, z);
            all *= w;
            all += x;
            all /= z;
            all -= Complex::i();
            all *= x;
            let mixed = Complex::new(z.norm_sqr(), if z == w { 1.0 } else { 0.0 });
            out[at] = [z + w, z - w, z * w, z / w, -z.conj(), z.inv(), (x + z) * x, (x - z) / x, x * (z - x), x / z.scale(x), mixed, all];
        }
        out
    }

    fn rounded() -> Vec<[Complex32; 4]> {
        let points = Vec::from_iter(points().iter().map(|z| Complex::new(z.re as f32, z.im as f32)));
        let mut out = vec![[Complex32::i(); 4]; points.len()];
        #[acc(parallel loop)]
        for (out, z) in out.iter_mut().zip(&points) {
            let (radius, phase) = z.to_polar();
            *out = [z.exp(), z.ln(), Complex::from_polar(radius, phase), Complex32::cis(z.arg()).unscale(z.norm())];
        }
        out
    }

    fn scrambled() -> Vec<(i8, [i8; 9])> {
        let mut out = vec![(0, [0; 9]); 256];
        #[acc(parallel loop)]
        for i in 0..256 {
            out[i] = (scramble(&(i as i8), -37), borrowing(&(i as i8), &-3));
        }
        out
    }

    fn generic() -> Vec<(f32, f64)> {
        let (x, mut out) = (noise(50), vec![(0.0, 0.0); 50]);
        #[acc(parallel loop)]
        for i in 0..50 {
            out[i] = (blend(x[i] as f32, i as u8), blend(x[i], i as i64));
        }
        out
    }
}

#[test]
fn complex_arithmetic_has_the_same_bits() {
    assert_agree!(exact());
}

#[test]
fn complex_functions_agree_to_the_last_bits() {
    for (found, expected) in rounded().as_flattened().iter().zip(rounded::plain().as_flattened()) {
        let is_near =
            |own: f32, other: f32| own == other || (own.is_nan() && other.is_nan()) || (own - other).abs() < 1e-5;
        assert!(is_near(found.re, expected.re) && is_near(found.im, expected.im), "{found} is not {expected}");
    }
}

#[test]
fn halves_round_as_the_crate_does() {
    assert_agree!(in_f16());
    assert_agree!(in_bf16());
}

#[test]
fn routines_may_have_the_bounds_of_num_traits() {
    assert_agree!(generic());
    assert_agree!(scrambled());
}

mod without_its_traits {
    use super::panic_of;

    trait Tolerant {
        fn epsilon() -> Self;
    }

    impl Tolerant for f64 {
        fn epsilon() -> f64 {
            1e-3
        }
    }

    #[accrt::offload]
    fn tolerances(out: &mut [f64]) {
        #[acc(parallel loop)]
        for tolerance in out {
            *tolerance = f64::epsilon();
        }
    }

    #[test]
    fn a_function_of_the_users_is_not_taken_for_that_of_num_traits() {
        let message = panic_of(|| tolerances(&mut [0.0; 2]));
        assert!(message.contains("Tolerant>::epsilon`, which only shares its name with a routine"), "{message}");
    }
}
