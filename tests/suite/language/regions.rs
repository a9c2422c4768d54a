//! `parallel`, `kernels` and `serial` regions, triangular nests, and the clauses about variables.

use crate::oracle::{noise, panic_of, ramp};
use accrt::Array;

twins! {
    fn forced(len: usize) -> Vec<usize> {
        let (mut now, mut next) = (vec![0; len], vec![0; len]);
        #[acc(kernels)]
        {
            for step in 0..3 {
                for i in 0..len {
                    next[i] = now[(i + 1) % len] + step * i;
                }
                std::mem::swap(&mut now, &mut next);
            }
        }
        now
    }

    fn in_parallel(values: &[i64]) -> (Vec<i64>, i64) {
        let (mut doubled, mut sum) = (vec![0; values.len()], 5);
        #[acc(parallel copyin(values) copyout(doubled) reduction(+: sum))]
        {
            let factor = values[0] + 1;
            #[acc(loop gang vector)]
            for i in 0..values.len() {
                doubled[i] = factor * values[i];
            }
            #[acc(loop seq)]
            for round in 0..2 {
                #[acc(loop independent)]
                for i in 0..values.len() {
                    sum += doubled[values.len() - 1 - i] * round;
                }
            }
        }
        (doubled, sum)
    }

    #[allow(deprecated, reason = "one of the loops is told to run in sequence")]
    fn in_kernels(values: &[i64], n: usize) -> (Vec<i64>, i64, i64, i64) {
        let (mut table, mut sum, mut most, mut last) = (vec![0; n * n], 0, i64::MIN, 0);
        #[acc(kernels)]
        {
            for _ in 0..2 {
                for j in 0..n {
                    for i in 0..n {
                        table[j * n + i] += values[j] * values[i];
                    }
                }
            }
            for i in 1..n {
                table[i] += table[i - 1];
            }
            for value in &table {
                sum += value;
                most = most.max(*value);
            }
            for i in 0..n {
                last = last * 3 % 1000 + table[i];
                table[i] = last;
            }
        }
        (table, sum, most, last)
    }

    fn in_serial(values: &mut Array<f64>, scale: &mut f64) -> (Vec<f64>, f64, usize) {
        let mut count = 0;
        #[acc(serial)]
        {
            *scale /= values[0];
            while count < values.len() && values[count] < 0.9 {
                values[count] *= *scale;
                count += 1;
            }
        }
        #[acc(serial loop)]
        for i in 1..values.len() {
            values[i] += values[i - 1];
        }
        (values.to_vec(), *scale, count)
    }

    fn triangles(n: usize) -> (Vec<usize>, usize) {
        let (mut table, mut sum) = (vec![0; n * n], 0);
        #[acc(parallel loop collapse(2) reduction(+: sum))]
        for j in 0..n {
            for i in 0..=j {
                table[j * n + i] = j * i;
                sum += i;
            }
        }
        #[acc(parallel loop gang)]
        for j in 0..n {
            #[acc(loop worker)]
            for i in j + 1..n {
                table[j * n + i] = table[i * n + j] + 1;
            }
        }
        #[acc(parallel loop tile(*, *))]
        for j in 0..n {
            for i in 0..n {
                table[j * n + i] += i;
            }
        }
        (table, sum)
    }

    fn with_privates(values: &[f64]) -> Vec<f64> {
        let (mut results, mut scratch, weight) = (vec![0.0; values.len()], [0.0; 3], 0.25);
        let mut total = 0.0;
        #[acc(parallel loop private(scratch, total) firstprivate(weight))]
        for i in 0..values.len() {
            total = 0.0;
            for k in 0..3 {
                scratch[k] = values[(i + k) % values.len()] * weight;
                total += scratch[k];
            }
            results[i] = total + scratch[i % 3];
        }
        let _ = total;
        results
    }
}

#[test]
fn a_parallel_region_runs_its_loops_in_order() {
    assert_agree!(in_parallel(&ramp(50)));
}

#[test]
fn a_kernels_region_finds_reductions_and_dependences() {
    assert_agree!(in_kernels(&ramp(9), 9));
}

#[test]
fn a_serial_region_may_write_anything() {
    assert_agree!(in_serial(&mut Array::from(noise(50)), &mut 3.0));
}

#[test]
fn an_inner_range_may_depend_on_the_outer_counter() {
    for n in [0, 1, 40] {
        assert_agree!(triangles(n));
    }
}

#[test]
fn each_iteration_has_its_own_privates() {
    assert_agree!(with_privates(&noise(50)));
}

#[test]
fn the_element_of_a_reduction_may_not_be_read_in_the_loop() {
    #[accrt::offload]
    fn scaled_sum(results: &mut Array<i64>, into: usize, factor: usize) {
        #[acc(parallel loop reduction(+: results[into]))]
        for i in 0..9 {
            results[into] += i * results[factor];
        }
    }
    let mut results = Array::from(vec![1, 2]);
    scaled_sum(&mut results, 0, 1);
    assert_eq!(results.to_vec(), [73, 2]);
    let message = panic_of(|| scaled_sum(&mut results, 1, 1));
    assert!(message.contains("are not independent") && message.contains("`results`"), "{message}");
}

#[test]
fn the_element_of_a_reduction_is_kept_apart_even_where_nothing_collides() {
    #[accrt::offload]
    fn running_totals(totals: &mut [i64], values: &mut [i64], shown: usize) {
        #[acc(parallel loop auto reduction(+: totals[0]))]
        for value in values {
            totals[0] += *value;
            *value = totals[shown];
        }
    }
    #[accrt::offload]
    fn sum_and_maximum(results: &mut [i64], at: usize) {
        #[acc(parallel loop reduction(+: results[0]) reduction(max: results[at]))]
        for i in 0..9 {
            results[0] += i;
            results[at] = results[at].max(i);
        }
    }
    let (mut results, mut values) = ([0, 5], [1]);
    running_totals(&mut results, &mut values, 1);
    sum_and_maximum(&mut results, 1);
    assert_eq!((results, values), ([37, 8], [5]));
    for len in [1, 4] {
        assert!(panic_of(|| running_totals(&mut results, &mut vec![1; len], 0)).contains("reduces into `totals[0]`"));
    }
    assert!(panic_of(|| sum_and_maximum(&mut results, 0)).contains("reduces into `results[0]`"));
}

#[test]
fn a_loop_that_swaps_arrays_between_loops_stays_on_the_host() {
    assert_agree!(forced(9));
}
