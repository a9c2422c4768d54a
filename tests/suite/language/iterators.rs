//! Iterators, as the parallel loop and inside it.

use crate::oracle::{noise, ramp};
use accrt::Array;

twins! {
    fn over_a_matrix(rows: usize) -> Vec<usize> {
        let mut matrix = accrt::Array::<usize, 2>::zeros([rows, 3]);
        let width = |matrix: &[usize]| matrix.len() / rows;
        #[acc(parallel loop)]
        for (at, element) in matrix.iter_mut().enumerate() {
            *element = at;
        }
        let columns = vec![0; 3 * rows];
        #[acc(parallel loop)]
        for row in matrix.chunks_mut(width(&columns)) {
            row.reverse();
        }
        matrix.to_vec()
    }

    fn zipped(x: &[f64], len: usize) -> Vec<f64> {
        let (mut y, z) = (vec![1.0; len], Array::from(noise(35)));
        #[acc(parallel loop)]
        for (i, ((y, &x), z)) in y.iter_mut().zip(x).zip(z.iter().rev()).enumerate().skip(2) {
            *y += i as f64 * x - z;
        }
        y
    }

    fn chunked(values: &[i64], size: usize) -> (Vec<i64>, Vec<i64>) {
        let (mut sums, mut copies) = (vec![0; values.len()], values.to_vec());
        #[acc(parallel loop)]
        for (sum, window) in sums[1..].iter_mut().zip(values.windows(size)) {
            *sum = window.iter().sum::<i64>() * window[size - 1];
        }
        #[acc(parallel loop)]
        for (copy, chunk) in copies.chunks_exact_mut(size).zip(values.chunks(size + 1)) {
            copy.reverse();
            copy[0] += chunk.len() as i64 + chunk.last().unwrap();
        }
        (sums, copies)
    }

    fn whole(values: &[i64], out: &mut Array<i64>) -> i64 {
        let (mut sum, positions) = (0, 2..values.len() as u8);
        #[acc(parallel loop reduction(+: sum))]
        for value in values {
            sum += value;
        }
        #[acc(parallel loop reduction(+: sum))]
        for position in positions {
            sum += values[usize::from(position)];
        }
        #[acc(parallel loop)]
        for (number, own) in (250_u8..).zip(&mut *out).step_by(2).take(3) {
            *own = i64::from(number.wrapping_add(4));
        }
        sum + out.iter().sum::<i64>()
    }

    fn rows(values: &[i64], len: usize) -> Vec<i64> {
        let mut results = vec![0; values.len()];
        #[acc(parallel loop)]
        for (j, (out, row)) in results.chunks_mut(len).zip(values.chunks(len)).enumerate() {
            #[acc(loop vector)]
            for (out, value) in out.iter_mut().zip(row) {
                *out = value * j as i64;
            }
        }
        results
    }

    fn adapted(values: &[f64]) -> Vec<[f64; 8]> {
        let mut results = vec![[0.0; 8]; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            let (before, after) = values.split_at(i);
            let positive = || after.iter().filter(|value| **value > 0.0);
            results[i] = [
                before.iter().zip(after).map(|(a, b)| a * b).sum(),
                positive().rev().skip(1).take(3).fold(1.0, |total, value| total / 2.0 + value),
                positive().enumerate().map(|(at, value)| at as f64 * value).sum::<f64>(),
                f64::from(u8::from(before.iter().any(|&value| value > 0.9)) + 2 * u8::from(positive().all(|value| *value < 0.9))),
                after.iter().copied().reduce(f64::max).unwrap_or(0.0),
                before.iter().chain(after.iter().step_by(3)).take_while(|value| **value > -0.9).product(),
                (0..i).rev().step_by(2).flat_map(|j| j..=i).filter_map(|j| values.get(2 * j)).count() as f64,
                positive().position(|value| *value > 0.5).map_or(-1.0, |at| at as f64),
            ];
        }
        results
    }

    fn left_early(values: &[i64]) -> Vec<(i64, Option<(usize, i64)>)> {
        let mut results = vec![(0, None); values.len()];
        #[acc(parallel loop)]
        for (i, result) in results.iter_mut().enumerate() {
            let mut seen = 0;
            for value in values.iter().map(|value| value * 7 % 11).filter(|value| value % 2 == 1) {
                match value {
                    3 => continue,
                    _ if seen > i as i64 => break,
                    _ => seen += value,
                }
            }
            (1..4).for_each(|step| seen *= step);
            *result = (seen, values[..i].iter().map(|value| value * 5 % 7).enumerate().min_by_key(|(_, value)| *value));
        }
        results
    }

    fn with_effects(values: &[i64]) -> Vec<i64> {
        let mut results = vec![0; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            let mut running = 0;
            let sums = values.iter().map(|value| {
                running += value;
                running
            });
            results[i] = sums.skip(i).take(2).sum::<i64>() + running;
        }
        results
    }
}

#[test]
fn a_zip_ends_with_its_shortest() {
    for (x, y) in [(0, 5), (1, 5), (30, 40), (40, 30), (50, 50)] {
        assert_agree!(zipped(&noise(x), y));
    }
}

#[test]
fn chunks_and_windows_leave_out_what_rust_does() {
    for (len, size) in [(2, 3), (30, 1), (31, 4)] {
        assert_agree!(chunked(&ramp(len), size));
    }
    assert_fail_alike_on_the_host(|| chunked(&ramp(9), 0), || chunked::plain(&ramp(9), 0));
}

fn assert_fail_alike_on_the_host<T>(offloaded: impl FnOnce() -> T, plain: impl FnOnce() -> T) {
    assert_eq!(crate::oracle::panic_of(offloaded), crate::oracle::panic_of(plain));
}

#[test]
fn slices_arrays_and_ranges_are_iterators_too() {
    assert_agree!(whole(&ramp(30), &mut Array::zeros(5)));
}

#[test]
fn an_inner_iterator_may_be_a_vector_loop() {
    assert_agree!(rows(&ramp(250), 70));
}

#[test]
fn adaptors_chain_inside_a_body() {
    assert_agree!(adapted(&noise(40)));
}

#[test]
fn a_loop_over_an_adaptor_may_be_left_or_continued() {
    assert_agree!(left_early(&ramp(30)));
}

#[test]
fn skipped_items_still_have_their_effects() {
    assert_agree!(with_effects(&ramp(9)));
}

#[test]
fn an_array_of_any_rank_is_iterated_flat_and_a_size_may_come_from_host_code() {
    assert_agree!(over_a_matrix(5));
}

#[test]
fn a_refusal_names_the_items_that_collide() {
    #[accrt::offload]
    fn mark(targets: &[usize], marks: &mut [bool]) {
        #[acc(parallel loop)]
        for &target in targets {
            marks[target] = !marks[target];
        }
    }
    let message = crate::oracle::panic_of(|| mark(&[2, 0, 2], &mut [false; 3]));
    assert!(message.contains("(item 0)") && message.contains("(item 2)"), "{message}");
}
