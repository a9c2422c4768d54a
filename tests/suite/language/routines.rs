//! Functions, methods, operators and closures that loops call.

use crate::oracle::{noise, panic_of, ramp};
use accrt::{Array, Float};
use library::Vector;
use library::polynomials::{self, horner as evaluate};

#[accrt::routine]
fn first_above(values: &[f64], limit: f64) -> Option<usize> {
    for (at, value) in values.iter().enumerate() {
        if *value > limit {
            return Some(at);
        }
    }
    None
}

#[accrt::routine]
fn after_first_above(values: &[f64], limit: f64) -> Option<f64> {
    values.get(first_above(values, limit)? + 1).copied()
}

#[accrt::routine]
fn sort(values: &mut [i64]) {
    for sorted in 1..values.len() {
        let mut at = sorted;
        while at > 0 && values[at - 1] > values[at] {
            values.swap(at - 1, at);
            at -= 1;
        }
    }
}

#[accrt::routine]
fn order(low: &mut i64, high: &mut i64) {
    if *low > *high {
        std::mem::swap(low, high);
    }
}

#[accrt::routine]
fn row(values: &mut [i64], at: usize, len: usize) -> &mut [i64] {
    &mut values[at * len..][..len]
}

#[accrt::routine]
fn product<const M: usize, const K: usize>(left: &[[f64; K]; M], right: [[f64; M]; K]) -> [[f64; M]; M] {
    let mut result = [[0.0; M]; M];
    for j in 0..M {
        for i in 0..M {
            result[j][i] = (0..K).map(|k| left[j][k] * right[k][i]).sum();
        }
    }
    result
}

#[accrt::routine]
fn integrate(f: impl Fn(f64) -> f64, end: f64) -> f64 {
    (0..8).map(|at| f(end * f64::from(at) / 8.0)).sum::<f64>() * end / 8.0
}

#[accrt::routine]
fn thrice<T: Copy + std::ops::Add<Output = T>>(value: T) -> T {
    let copies = [value; 3];
    copies[0] + copies[1] + copies[2]
}

#[accrt::routine]
fn square(x: f64) -> f64 {
    x * x
}

#[accrt::routine]
fn laplacian(field: &Array<f64, 2>, j: usize, i: usize) -> f64 {
    field[[j - 1, i]] + field[[j + 1, i]] + field[[j, i - 1]] + field[[j, i + 1]] - 4.0 * field[[j, i]]
}

#[accrt::routine]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[accrt::routine]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

#[accrt::routine]
fn copy_from_next(values: &mut [i64], at: usize) {
    values[at] = values[at + 1];
}

#[accrt::routine]
trait Gas {
    const GAMMA: f64;

    fn pressure(&self, density: f64) -> f64;

    fn sound_speed(&self, density: f64) -> f64 {
        (Self::GAMMA * self.pressure(density) / density).abs().sqrt()
    }
}

#[derive(accrt::Value)]
struct Isothermal(f64);

#[accrt::routine]
impl Gas for Isothermal {
    const GAMMA: f64 = 1.0;

    fn pressure(&self, density: f64) -> f64 {
        self.0 * density
    }

    fn sound_speed(&self, _: f64) -> f64 {
        -self.0.sqrt()
    }
}

#[accrt::routine]
impl Gas for f64 {
    const GAMMA: f64 = 2.0;

    fn pressure(&self, density: f64) -> f64 {
        self * density * density
    }
}

fn unordered(len: usize) -> Vec<i64> {
    noise(len).iter().map(|value| (value * 100.0) as i64).collect()
}

twins! {
    fn speeds(gas: &(impl Gas + accrt::Capture), densities: &[f64]) -> Vec<f64> {
        let mut speeds = densities.to_vec();
        #[acc(parallel loop)]
        for speed in &mut speeds {
            *speed = gas.sound_speed(*speed);
        }
        speeds
    }

    fn searches(values: &[f64]) -> Vec<Option<f64>> {
        let mut found = vec![None; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            found[i] = after_first_above(&values[i..], values[i] + 0.8);
        }
        found
    }

    fn sorted_rows(len: usize) -> Vec<i64> {
        let mut values = unordered(9 * len);
        #[acc(parallel loop)]
        for j in 0..9 {
            let own = row(&mut values, j, len);
            sort(&mut own[1..]);
            let (mut first, mut last) = (own[0], own[len - 1]);
            order(&mut last, &mut first);
            (own[0], own[len - 1]) = (first, last);
        }
        values
    }

    fn matrices(values: &[f64]) -> Vec<[[f64; 2]; 2]> {
        let mut results = vec![[[0.0; 2]; 2]; values.len() - 6];
        #[acc(parallel loop)]
        for i in 0..results.len() {
            let left = std::array::from_fn(|j| std::array::from_fn(|k| values[i + 3 * j + k]));
            results[i] = product::<2, 3>(&left, [[1.0, values[i]], [0.5, -2.0], [values[i + 1]; 2]]);
        }
        results
    }

    fn closures(values: &[f64], scale: f64) -> Vec<f64> {
        let mut results = vec![0.0; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            let (mut calls, mut offset) = (0, 1.0);
            let shifted = move |x: f64| x + offset;
            offset += 1.0;
            let mut counted = |x: f64| {
                calls += 1;
                if x < 0.0 {
                    return -x;
                }
                x * scale
            };
            let sum = counted(values[i]) + counted(shifted(offset));
            results[i] = sum + f64::from(thrice(calls)) + integrate(|x| thrice(x) * values[0], sum) + integrate(square, 2.0);
        }
        results
    }

    fn vectors(values: &[f64]) -> Vec<Vector<f64>> {
        let mut results = vec![Vector::default(); values.len() - 2];
        #[acc(parallel loop)]
        for i in 0..results.len() {
            let mut own = Vector::new(values[i], values[i + 1], values[i + 2]);
            own += 0.5 * -own + Vector::default();
            own.normalise();
            results[i] = &own - &(own.abs() * own / own.x.abs());
            results[i] += own;
            results[i].normalise();
        }
        results
    }

    fn smoothed(field: &Array<f64, 2>, mut result: Array<f64, 2>) -> Vec<f64> {
        #[acc(parallel loop collapse(2))]
        for j in 1..field.shape()[0] - 1 {
            for i in 1..field.shape()[1] - 1 {
                result[[j, i]] = laplacian(field, j, i);
            }
        }
        let mut twice = vec![0.0; 3];
        #[acc(parallel loop)]
        for i in 0..3 {
            twice[i] = laplacian(&result, 2, i + 1);
        }
        twice
    }
}

#[accrt::offload]
fn polynomial_sums<T: Float>(values: &[T]) -> (Vec<T>, T) {
    let (coefficients, mut results, mut most) = ([T::ONE, T::PI, -T::E], values.to_vec(), T::MIN);
    #[acc(parallel loop reduction(max: most))]
    for i in 0..values.len() {
        results[i] = evaluate(&coefficients, values[i]) + polynomials::horner::<T, 1>(&[T::from_usize(i)], T::ONE);
        most = most.max(T::from_f64(results[i].to_f64() / 3.0));
    }
    (results, most)
}

#[test]
fn a_routine_may_return_early() {
    assert_agree!(searches(&noise(70)));
}

#[test]
fn routines_take_and_give_references_and_parts_of_slices() {
    assert_agree!(sorted_rows(7));
    assert_fail_alike!(sorted_rows(0));
}

#[test]
fn routines_may_be_generic_over_constants() {
    assert_agree!(matrices(&noise(40)));
}

#[test]
fn closures_see_and_change_their_surroundings() {
    assert_agree!(closures(&noise(40), 1.5));
}

#[test]
fn methods_and_operators_come_from_another_crate() {
    assert_agree!(vectors(&noise(40)));
}

#[test]
fn generic_code_calls_the_methods_of_a_trait() {
    assert_agree!(speeds(&Isothermal(3.0), &noise(9)));
    assert_agree!(speeds(&0.5, &noise(9)));
}

#[test]
fn a_routine_may_index_an_array_of_any_kind() {
    let field = Array::from(noise(30)).reshape([5, 6]);
    assert_eq!(smoothed(&field, Array::device_only([5, 6])), smoothed::plain(&field, Array::zeros([5, 6])));
}

#[test]
fn one_loop_serves_both_precisions() {
    fn check<T: Float>() {
        let values = Vec::from_iter(noise(40).into_iter().map(T::from_f64));
        let expected = |(i, x): (usize, &T)| evaluate(&[T::ONE, T::PI, -T::E], *x) + T::from_usize(i);
        let expected = Vec::from_iter(values.iter().enumerate().map(expected));
        let most = T::from_f64(expected.iter().copied().fold(T::MIN, T::max).to_f64() / 3.0);
        assert_eq!(polynomial_sums(&values), (expected, most));
    }
    check::<f32>();
    check::<f64>();
}

#[test]
fn a_routine_panics_in_its_own_words() {
    let message = panic_of(|| polynomial_sums(&[1.0, f64::INFINITY]));
    assert_eq!(message.lines().next(), Some("cannot evaluate at inf"));
}

#[test]
fn recursion_through_other_routines_is_refused() {
    #[accrt::offload]
    fn parities(out: &mut [bool]) {
        #[acc(parallel loop)]
        for i in 0..out.len() {
            out[i] = is_even(i as u32);
        }
    }
    let message = panic_of(|| parities(&mut [false; 3]));
    assert!(
        message.starts_with("a routine cannot be recursive: `is_even` calls `is_odd` calls `is_even`"),
        "{message}"
    );
}

#[test]
fn a_race_inside_a_routine_is_refused() {
    #[accrt::offload]
    fn shift(values: &mut [i64]) {
        #[acc(parallel loop)]
        for i in 0..values.len() - 1 {
            copy_from_next(values, i);
        }
    }
    let mut values = ramp(9);
    let message = panic_of(|| shift(&mut values));
    assert!(message.contains("are not independent") && message.contains("`values`"), "{message}");
    assert_eq!(values, ramp(9));
}

#[accrt::routine]
fn euler_step(state: [f64; 2], slope: impl Fn(&[f64; 2]) -> [f64; 2]) -> [f64; 2] {
    let change = slope(&state);
    [state[0] + 0.5 * change[0], state[1] + 0.5 * change[1]]
}

#[accrt::routine]
fn tail(values: &[f64]) -> &[f64] {
    &values[1..]
}

#[accrt::routine]
fn peak<T: Float>(values: &[T]) -> T {
    T::mul_add(values.iter().copied().map(T::abs).fold(T::ZERO, T::max), T::PI, T::powi(values[0], 2))
}

#[accrt::routine]
trait Series {
    fn total(self) -> f64;
}

#[accrt::routine]
impl Series for &[f64] {
    fn total(self) -> f64 {
        self.iter().sum()
    }
}

#[derive(accrt::Value)]
struct Window<'a, T>(&'a [T]);

#[accrt::routine]
trait Sampled<T> {
    fn sample(&self, at: usize) -> T;
}

#[accrt::routine]
impl<'a, T: Copy> Sampled<T> for Window<'a, T> {
    fn sample(&self, at: usize) -> T {
        self.0[at]
    }
}

#[test]
fn calls_keep_rusts_inference_temporaries_and_receivers() {
    twins! {
        fn called(len: usize) -> Vec<[f64; 6]> {
            let (values, mut out) = (noise(len), vec![[0.0; 6]; len]);
            let window = Window(&values[..]);
            #[acc(parallel loop)]
            for i in 0..len {
                let stepped = euler_step([values[i], 1.0], |state| [state[1].abs(), -state[0]])[1];
                let last = tail(tail(&[values[i], 1.0, 2.0 * values[i]]))[0];
                out[i] = [stepped, last, peak(&values[..=i]), values[..i].total(), values.total(), window.sample(i)];
            }
            out
        }
    }
    assert_agree!(called(9));
}
