//! What closures capture, and when they run.

use crate::oracle::{noise, ramp};

#[derive(Clone, Copy, accrt::Value)]
struct Counter(i64);

#[accrt::routine]
impl Counter {
    fn advance(&mut self, by: i64) -> i64 {
        self.0 += by;
        self.0
    }
}

twins! {
    fn moved_twice(values: &[f64], scale: f64) -> Vec<f64> {
        let mut out = vec![0.0; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            let products = (0..3).flat_map(move |j| (0..j).map(move |k| scale * values[k]));
            out[i] = products.sum::<f64>() + scale * values[i];
        }
        out
    }

    fn powers(values: &[i64]) -> Vec<i64> {
        let mut out = vec![0; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            let mut base = values[i];
            let power = move |mut exponent: u32| {
                let mut product = 1;
                while exponent > 0 {
                    (product, exponent) = (product * base, exponent - 1);
                }
                product
            };
            base += 1;
            out[i] = power(3) + base;
        }
        out
    }

    fn thinned(values: &[i64]) -> Vec<[i64; 5]> {
        let mut out = vec![[0; 5]; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            let mut counter = Counter(values[i]);
            let skipped = (1..6).map(|by| counter.advance(by)).skip(2).sum();
            let stepped = (1..7).map(|by| counter.advance(by)).step_by(4).sum();
            let backwards = values.iter().map(|value| value * 2).skip(i).rev().fold(0, |all, one| all * 3 + one);
            let third = values.iter().map(|value| 100 / value).nth(2).unwrap_or(0);
            out[i] = [skipped, stepped, counter.0, backwards, third];
        }
        out
    }
}

#[test]
fn move_closures_may_use_the_same_outer_variable_again() {
    assert_agree!(moved_twice(&noise(9), 1.5));
}

#[test]
fn a_move_closure_may_change_its_own_variables() {
    assert_agree!(powers(&ramp(9)));
}

#[test]
fn a_mapping_runs_for_items_that_are_passed_over() {
    assert_agree!(thinned(&ramp(5)));
    assert_fail_alike!(thinned(&[0, 1, 2, 3]));
}
