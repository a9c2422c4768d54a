//! Reductions into whole arrays, and into single elements.

use crate::oracle::{noise, ramp};
use accrt::Array;

twins! {
    fn binned(values: &[i64], bins: usize) -> (Vec<i64>, [u8; 4], Vec<f64>) {
        let (mut sums, mut most, mut halves) = (vec![3; bins], [9_u8; 4], vec![-0.0; bins + 1]);
        #[acc(parallel loop reduction(+: sums, halves) reduction(max: most))]
        for i in 0..values.len() {
            let bin = values[i] as usize * 7 % bins;
            sums[bin] += values[i];
            halves[bin] -= 0.5 * values[i] as f64;
            most[i % 3] = most[i % 3].max(values[i] as u8);
        }
        (sums, most, halves)
    }

    fn column_sums(values: &[f64], columns: usize) -> Vec<f64> {
        let mut sums = vec![1.0; columns];
        #[acc(parallel loop reduction(+: sums))]
        for row in 0..values.len() / columns {
            for column in 0..columns {
                sums[column] += values[row * columns + column];
            }
        }
        sums
    }

    /// Early rows make more updates than there are bins, and late ones fewer.
    fn pairs_by_distance(places: &[i64], bins: usize) -> (Vec<u64>, Vec<i64>) {
        let (mut counts, mut least) = (vec![1; bins], vec![i64::MAX; bins + 3]);
        #[acc(parallel loop reduction(+: counts) reduction(min: least))]
        for i in 0..places.len() {
            for j in i + 1..places.len() {
                let bin = places[i].abs_diff(places[j]) as usize % bins;
                counts[bin] += 1;
                least[bin] = least[bin].min(places[i] - j as i64);
            }
        }
        (counts, least)
    }

    /// A device holds so little of each array that the others may lie within its length.
    fn starts_of_long_arrays(n: usize, used: usize) -> (Vec<f64>, Vec<u64>, Vec<u64>) {
        let (mut sums, mut most, mut bits) = (vec![0.0; 1000], vec![0; 1000], vec![0; 1000]);
        #[acc(parallel loop reduction(+: sums) reduction(max: most) reduction(^: bits))]
        for i in 0..n {
            for k in 0..used {
                sums[k] += 1.0;
                most[k] = most[k].max(i as u64);
                bits[k + 500] ^= (i * k) as u64;
            }
        }
        (sums, most, bits)
    }

    fn middle_of_a_long_array(n: usize) -> Vec<u32> {
        let mut counts = vec![1_u32; 1000];
        #[acc(parallel loop reduction(+: counts))]
        for _ in 0..n {
            counts[500] += 2;
        }
        counts
    }

    fn into_elements(values: &Array<f64>, results: &mut Array<f64>, at: usize) {
        #[acc(parallel loop reduction(+: results[at]))]
        for i in 0..values.len() {
            results[at] += values[i];
        }
        #[acc(parallel loop reduction(max: results[0]))]
        for i in 0..values.len() {
            results[0] = results[0].max(values[i]);
        }
    }
}

#[test]
fn short_and_long_arrays_are_reduced_element_by_element() {
    for (len, bins) in [(0, 5), (3, 5), (9000, 5), (9000, 65), (9000, 20_000)] {
        assert_agree!(binned(&ramp(len), bins));
    }
}

#[test]
fn elements_that_no_iteration_updates_keep_their_values() {
    assert_agree!(middle_of_a_long_array(5000));
}

#[test]
fn a_short_float_array_has_the_same_bits_on_any_number_of_threads() {
    let values = noise(140_000);
    let sums = [1, 2, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| column_sums(&values, 7))
    });
    assert_eq!(sums, [(); 3].map(|()| sums[0].clone()));
    let plain = column_sums::plain(&values, 7);
    assert!(sums[0].iter().zip(plain).all(|(sum, plain)| (sum - plain).abs() < 1e-10));
}

#[test]
fn a_reduction_merges_into_its_element() {
    let values = Array::from_iter((0..5000).map(f64::from));
    for start in [1.5, 1e9, f64::NAN] {
        let (mut found, mut expected) = (Array::from(vec![start; 3]), Array::from(vec![start; 3]));
        into_elements(&values, &mut found, 2);
        into_elements::plain(&values, &mut expected, 2);
        crate::oracle::assert_identical(found.to_vec(), expected.to_vec());
    }
}

#[test]
fn a_reduction_into_an_element_stays_on_the_device() {
    let (values, mut results) = (Array::from(vec![2.0; 100]), Array::zeros(2));
    let before = accrt::stats().bytes_to_host;
    (0..3).for_each(|_| into_elements(&values, &mut results, 1));
    assert_eq!(accrt::stats().bytes_to_host, before);
    assert_eq!(results.to_vec(), [2.0, 600.0]);
}

#[test]
fn a_reduction_into_a_missing_element_panics() {
    let message = crate::oracle::panic_of(|| into_elements(&Array::zeros(9), &mut Array::zeros(2), 2));
    assert_eq!(message.lines().next(), Some("index out of bounds: the len is 2 but the index is 2"));
}

#[test]
fn an_inner_loop_may_make_any_number_of_updates() {
    for (n, bins) in [(9, 65), (150, 101), (301, 700)] {
        assert_agree!(pairs_by_distance(&Vec::from_iter((0..n).map(|at| at * at % 1009)), bins));
    }
}

#[test]
fn arrays_that_are_used_in_part_keep_their_updates_apart() {
    // It is up to the allocator which lies after which.
    for used in [8, 8, 3, 3, 20, 20, 70, 70] {
        assert_agree!(starts_of_long_arrays(64 * 1100 / used, used));
    }
}
