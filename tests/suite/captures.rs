//! What a loop takes from around it: variables, fields, lengths, constants and type parameters.

use crate::oracle::{assert_identical, noise};
use accrt::{Array, Value};
use std::ops::{Add, Mul};

const OFFSET: usize = 2;
const WEIGHTS: [f64; 3] = [0.25, 0.5, 0.25];
static GAIN: f64 = 1.5;

struct Settings {
    scale: f64,
    window: (usize, usize),
}

#[allow(non_upper_case_globals)]
const k_B: f64 = 1.38e-23;
#[allow(non_upper_case_globals)]
const range_end: f64 = 9.0;

twins! {
    fn with_lower_case_constants(range: std::ops::Range<f64>) -> [f64; 3] {
        let mut out = [0.0; 3];
        #[acc(parallel loop)]
        for i in 0..3 {
            out[i] = k_B * i as f64 + range.end / range_end;
        }
        out
    }

    fn constants(values: &[f64]) -> Vec<f64> {
        const LOCAL: i8 = -3;
        let mut out = vec![0.0; values.len()];
        #[acc(parallel loop)]
        for i in OFFSET..values.len() {
            for k in 0..WEIGHTS.len() {
                out[i] += WEIGHTS[k] * values[i + k - OFFSET] * GAIN;
            }
            out[i] = out[i].min(f64::INFINITY).max(f64::NAN) * std::f64::consts::PI - LOCAL as f64 / u128::MAX as f64;
        }
        out
    }

    fn referenced(values: &[f64], scale: &f64, shift: &usize) -> Vec<f64> {
        let mut out = vec![0.0; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() - shift {
            out[i + shift] = *scale - values[i] * scale;
        }
        out
    }

    fn indirect(settings: &Settings, bias: &f64, grid: &Array<f64, 2>) -> Vec<f64> {
        let mut out = vec![0.0; grid.len()];
        #[acc(parallel loop)]
        for i in 0..out.len() {
            if i >= settings.window.0 && i < out.len() - settings.window.1 {
                let columns = grid.shape()[1];
                out[i] = grid[[i / columns, i % columns]] * settings.scale + *bias + grid.shape()[0] as f64;
            }
        }
        out
    }

    fn every_width(small: (bool, i8, u16, f32), large: (i64, f64, i128, u128)) -> Vec<u128> {
        let mut out = vec![0; 3];
        #[acc(parallel loop)]
        for i in 0..3 {
            let narrow = small.0 as u128 ^ small.1 as u128 ^ (small.2 as u128) << 8 ^ (small.3.to_bits() as u128) << 24;
            out[i] = (narrow ^ large.0 as u128 ^ large.1.to_bits() as u128 ^ large.2 as u128 ^ large.3) >> i;
        }
        out
    }
}

#[test]
fn an_operator_takes_a_reference_to_a_number() {
    assert_agree!(referenced(&noise(40), &1.5, &3));
}

#[test]
fn constants_and_statics_keep_their_values() {
    assert_agree!(constants(&noise(40)));
}

#[test]
fn fields_referents_and_extents_are_read_afresh_at_each_launch() {
    for (scale, window, shape) in [(2.0, (1, 2), [5, 7]), (-0.5, (0, 9), [7, 5])] {
        let grid = Array::from(noise(35)).reshape(shape);
        assert_agree!(indirect(&Settings { scale, window }, &scale.exp(), &grid));
    }
}

#[test]
fn scalars_of_every_width_arrive_whole() {
    assert_agree!(every_width((true, -2, 0xbeef, -1.5), (i64::MIN + 5, 0.1, i128::MIN / 3, u128::MAX / 7)));
}

trait Stencil {
    const REACH: usize;
}

struct Smoother<const GAIN: i32> {
    input: Vec<i32>,
    output: Vec<i32>,
    bias: i32,
    total: i32,
}

impl<const GAIN: i32> Stencil for Smoother<GAIN> {
    const REACH: usize = GAIN.unsigned_abs() as usize;
}

impl<const GAIN: i32> Smoother<GAIN> {
    #[accrt::offload]
    fn run(&mut self) {
        #[acc(parallel loop reduction(+: self.total))]
        for i in 0..self.input.len() - Self::REACH {
            self.output[i] = GAIN * self.input[i + <Self as Stencil>::REACH] + self.bias;
            self.total += self.output[i];
        }
    }

    fn results() -> (Vec<i32>, i32) {
        let mut smoother = Self { input: vec![1, 2, 3, 4], output: vec![0; 4], bias: 10, total: 100 };
        smoother.run();
        (smoother.output, smoother.total)
    }
}

#[test]
fn each_instance_of_a_method_has_its_own_constants() {
    assert_eq!(Smoother::<1>::results(), (vec![12, 13, 14, 0], 139));
    assert_eq!(Smoother::<-2>::results(), (vec![4, 2, 0, 0], 106));
}

#[accrt::offload]
fn axpy<T: Value + Add<Output = T> + Mul<Output = T>>(a: T, x: &[T], mut y: Vec<T>) -> Vec<T> {
    #[acc(parallel loop)]
    for i in 0..x.len() {
        y[i] = a * x[i] + y[i];
    }
    y
}

#[test]
fn a_generic_function_has_a_kernel_for_each_type() {
    assert_identical(axpy(0.1_f32, &[3.0, 7.0], vec![1.0, 2.0]), vec![0.1 * 3.0 + 1.0, 0.1 * 7.0 + 2.0]);
    assert_identical(axpy(-3_i32, &[3, 7], vec![1, 2]), vec![-8, -19]);
}

#[test]
fn a_constant_may_be_in_lower_case_and_be_named_like_a_field() {
    assert_agree!(with_lower_case_constants(0.0..1e-22));
}
